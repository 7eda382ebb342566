//! A kernel while it grows, from its results toward its inputs.

use std::mem;

use cuda_kernel_ir::fused::GuardId;
use cuda_kernel_ir::{ReduceOp, Scalar};
use smallvec::{SmallVec, smallvec};

use super::budget::{Fit, OUTPUTS, REDUCTIONS, Usage};
use super::index::{self, Coordinates, HOME, Indexer, PlaceId, Reached};
use super::layout::{self, Strided};
use super::nodes::{Entry, NodeId, StepId, VisitId};
use crate::graph::{Op, Reduction};
use crate::shape::{Dims, moved_last};

/// How many of a node's latest visits are searched for one to reuse.
pub(super) const RECENT_VISITS: usize = 32;

/// One node, read at one place.
pub(super) struct Visit {
    pub(super) node: NodeId,
    pub(super) place: PlaceId,
    pub(super) role: Role,
    /// The visits whose values the role takes.
    pub(super) operands: [VisitId; 3],
}

/// How a kernel gets the value of a visit.
pub(super) enum Role {
    /// From the node's buffer.
    Load,
    /// By the node's element-wise operation or generator.
    Compute,
    /// It is the operand's value.
    Forward,
    Constant(Scalar),
    /// The operand where the guard holds, else the padding.
    Pad(GuardId, Scalar),
    /// The first operand where the guard holds, else the second.
    Join(GuardId),
    /// From another node's buffer: at these coordinates of a sample, or from this start of a gather.
    Sample(Box<(Strided, Coordinates)>),
}

type Requests = SmallVec<[(NodeId, PlaceId); 3]>;

/// The points that a kernel covers. Results with equal ones can share a kernel.
#[derive(PartialEq)]
pub(super) struct Extent {
    pub(super) shape: Dims,
    /// A bit for each reduced axis.
    pub(super) reduced: u8,
    pub(super) first_pass: bool,
}

impl Extent {
    pub(super) fn new(shape: &[usize], reduction: Option<Reduction>) -> Self {
        Self {
            shape: Dims::from_slice(shape),
            reduced: reduction.map_or(0, |reduction| reduction.axes),
            first_pass: reduction.is_some_and(|reduction| reduction.first_pass),
        }
    }
}

pub(super) struct Draft {
    step: StepId,
    parameter_bytes: usize,
    pub(super) extent: Extent,
    pub(super) points: usize,
    pub(super) indexer: Indexer,
    pub(super) visits: Vec<Visit>,
    /// The node that each output is, the visit that gives it, and how that is reduced.
    pub(super) outputs: SmallVec<[(NodeId, VisitId, Option<ReduceOp>); 1]>,
    pub(super) usage: Usage,
}

/// The size of a draft at some moment.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    indexer: index::Mark,
    outputs: usize,
    usage: Usage,
}

impl Mark {
    pub(super) fn visits(&self) -> usize {
        self.usage.visits
    }
}

impl Draft {
    pub(super) fn new(step: StepId, extent: Extent, parameter_bytes: usize) -> Self {
        let rank = extent.shape.len();
        let reduced: Dims = (0..rank)
            .filter(|axis| extent.reduced >> axis & 1 == 1)
            .collect();
        Self {
            step,
            parameter_bytes,
            points: extent.shape.iter().product(),
            indexer: Indexer::new(&extent.shape, &moved_last(rank, &reduced)),
            extent,
            visits: Vec::with_capacity(8),
            outputs: SmallVec::new(),
            usage: Usage::default(),
        }
    }

    /// Whether one more output and its visit fit.
    pub(super) fn has_room(&self) -> bool {
        let most = if self.extent.reduced == 0 {
            OUTPUTS
        } else {
            REDUCTIONS
        };
        self.outputs.len() < most
            && self.usage.fit(&self.indexer, self.parameter_bytes, false) == Fit::Fits
    }

    pub(super) fn mark(&self) -> Mark {
        Mark {
            indexer: self.indexer.mark(),
            outputs: self.outputs.len(),
            usage: self.usage,
        }
    }

    /// Goes back to `mark`, since which only `visit` has been fused. No other draft has grown.
    pub(super) fn rewind(&mut self, nodes: &mut [Entry], visit: VisitId, mark: Mark) {
        let fused = &mut self.visits[usize::from(visit)];
        fused.operands = [0; 3];
        if let Role::Sample(sample) = mem::replace(&mut fused.role, Role::Load) {
            nodes[sample.0.node].readers.pop();
        }
        for added in self.visits.drain(mark.visits()..) {
            nodes[added.node].visits.pop();
        }
        self.indexer.rewind(mark.indexer);
        self.outputs.truncate(mark.outputs);
        self.usage = mark.usage;
    }

    pub(super) fn add_output(
        &mut self,
        nodes: &mut [Entry],
        node: NodeId,
        visit: VisitId,
        reduction: Option<ReduceOp>,
    ) {
        nodes[node].stored = true;
        self.usage.arguments += 1;
        self.outputs.push((node, visit, reduction));
    }

    /// The visit of `node` at the kernel's own points.
    pub(super) fn request_home(&mut self, nodes: &mut [Entry], node: NodeId) -> VisitId {
        self.request(nodes, node, HOME)
    }

    fn request(&mut self, nodes: &mut [Entry], node: NodeId, place: PlaceId) -> VisitId {
        let entry = &mut nodes[node];
        let mut recent = entry.visits.iter().rev().take(RECENT_VISITS);
        let here = |&&(step, visit): &&(StepId, VisitId)| {
            step == self.step && self.visits[usize::from(visit)].place == place
        };
        if let Some(&(_, visit)) = recent.find(here) {
            return visit;
        }
        let visit = self.visits.len() as VisitId;
        self.visits.push(Visit {
            node,
            place,
            role: Role::Load,
            operands: [0; 3],
        });
        entry.visits.push((self.step, visit));
        add_request(&mut self.usage, entry);
        visit
    }

    /// Makes the kernel compute a visit instead of loading it, if there is room or `force` is set.
    pub(super) fn fuse(&mut self, nodes: &mut [Entry], visit: VisitId, force: bool) -> Fit {
        let Visit { node, place, .. } = self.visits[usize::from(visit)];
        let mark = self.indexer.mark();
        let Some((role, requests)) = self.expand(nodes, node, place) else {
            self.indexer.rewind(mark);
            return Fit::Refused;
        };
        let usage = self.usage_with(&nodes[node], &role, requests.is_empty());
        let mut most = usage;
        requests
            .iter()
            .for_each(|&(operand, _)| add_request(&mut most, &nodes[operand]));
        // A constant or a generator takes no more room than the load that it replaces.
        let generated = matches!(role, Role::Compute) && requests.is_empty();
        if !(force || generated) {
            let fit = most.fit(&self.indexer, self.parameter_bytes, nodes[node].is_light());
            if fit != Fit::Fits {
                self.indexer.rewind(mark);
                return fit;
            }
        }

        self.usage = usage;
        if let Role::Sample(sample) = &role {
            nodes[sample.0.node].readers.push(self.step);
        }
        let mut operands = [0; 3];
        for (slot, (operand, place)) in operands.iter_mut().zip(requests) {
            *slot = self.request(nodes, operand, place);
        }
        self.visits[usize::from(visit)] = Visit {
            node,
            place,
            role,
            operands,
        };
        Fit::Fits
    }

    /// The usage once a load of `entry` has become `role`, not counting its operands.
    fn usage_with(&self, entry: &Entry, role: &Role, is_leaf: bool) -> Usage {
        let mut usage = self.usage;
        match role {
            Role::Sample(sample) => {
                let (rank, columns) = (sample.0.address.steps.len(), sample.1.len() + 1);
                usage.arguments += 1;
                usage.forms += columns - 1;
                usage.numbers += rank * (columns + 2) + 1;
                return usage;
            }
            Role::Join(_) => usage.joins += 1,
            Role::Forward => usage.forwarded += 1,
            _ => {}
        }
        if let Some(Op::Call(callee)) = &entry.op {
            // Besides its captures, it may take a ticket and the record.
            usage.numbers += callee.captures().len() + 2;
        }
        usage.loads -= usize::from(!matches!(entry.op, Some(Op::Constant(_))));
        usage.arguments -= usize::from(!is_leaf && !matches!(role, Role::Pad(..)));
        usage
    }

    /// How to compute `node` at `place`, and what that needs. `None` if its indexes would overflow.
    fn expand(
        &mut self,
        nodes: &[Entry],
        node: NodeId,
        place: PlaceId,
    ) -> Option<(Role, Requests)> {
        let Entry {
            expr, op, operands, ..
        } = &nodes[node];
        let shape_of = |operand: usize| &nodes[operands[operand]].expr.shape[..];
        let (reached, padding) = match op.as_ref().expect("a pending node") {
            Op::Reshape => (Reached::Inside(place), None),
            Op::View(view) => (
                self.indexer.view(place, &expr.shape, view, shape_of(0))?,
                view.padding,
            ),
            &Op::Rotate { axis, shift } => {
                (self.indexer.rotate(place, &expr.shape, axis, shift)?, None)
            }
            Op::Extend(extension) => (
                self.indexer
                    .extend(place, &expr.shape, extension, shape_of(0))?,
                None,
            ),
            &Op::Concatenate(axis) => {
                let (before, after) = (shape_of(0)[axis], shape_of(1)[axis]);
                let head = self.indexer.part(place, &expr.shape, axis, (0, before))?;
                let tail = self
                    .indexer
                    .part(place, &expr.shape, axis, (before, after))?;
                return Some(join([head, tail], operands, Scalar::zero(expr.element)));
            }
            Op::Sample(_) => {
                let coordinates = self.indexer.coordinates(place, &expr.shape)?;
                let source = layout::strided(nodes, operands[0]);
                return Some((
                    Role::Sample(Box::new((source, coordinates))),
                    Requests::new(),
                ));
            }
            Op::Gather(gather) => {
                let own = self.indexer.coordinates(place, &expr.shape)?;
                let source = layout::strided(nodes, operands[0]);
                let steps = source.address.steps.iter().zip(gather.follows);
                let terms =
                    steps.filter_map(|(&step, axis)| Some((step, &own[usize::from(axis?)])));
                let start = self.indexer.combine(source.address.offset, terms)?;
                let role = Role::Sample(Box::new((source, smallvec![start])));
                return Some((role, smallvec![(operands[1], place)]));
            }
            _ => {
                let requests = operands.iter().map(|&operand| (operand, place));
                return Some((Role::Compute, requests.collect()));
            }
        };
        let padding = || padding.expect("only a padded view leaves its source");
        Some(match reached {
            Reached::Inside(place) => (Role::Forward, smallvec![(operands[0], place)]),
            Reached::Guarded(guard, place) => {
                (Role::Pad(guard, padding()), smallvec![(operands[0], place)])
            }
            Reached::Outside => (Role::Constant(padding()), Requests::new()),
        })
    }
}

fn add_request(usage: &mut Usage, entry: &Entry) {
    usage.visits += 1;
    usage.arguments += 1;
    usage.loads += usize::from(!matches!(entry.op, Some(Op::Constant(_))));
}

/// Reads the two parts of a concatenation, or the only one that can be reached.
fn join(parts: [Reached; 2], operands: &[NodeId], unused: Scalar) -> (Role, Requests) {
    use Reached::{Guarded, Inside, Outside};
    match parts {
        [Guarded(guard, head), Guarded(_, tail)] => (
            Role::Join(guard),
            smallvec![(operands[0], head), (operands[1], tail)],
        ),
        [Inside(head), _] | [Guarded(_, head), Outside] => {
            (Role::Forward, smallvec![(operands[0], head)])
        }
        [_, Inside(tail) | Guarded(_, tail)] => (Role::Forward, smallvec![(operands[1], tail)]),
        // Only points that an outer guard already hides come here, so any value will do.
        [Outside, Outside] => (Role::Constant(unused), Requests::new()),
    }
}
