//! Writes a draft, or the drafts of a bundle, out as a fused kernel.
//!
//! An operation that the kernel already has on the same operands is not added again. Two scalars
//! never count as the same, since a kernel must not depend on their values.

use cuda_kernel_ir::fused::{
    Call, Form, FormId, FusedKernel, Gather, GuardId, Load, Operation, Output, Sample, Sampler,
    Staging, ValueId,
};
use cuda_kernel_ir::{Scalar, ScalarType};
use smallvec::{SmallVec, smallvec};

use super::draft::{Draft, Role, Visit};
use super::frame::{Columns, Frame, Grain};
use super::index::{Derived, Indexer, PlaceId, intern};
use super::nodes::{Entry, NodeId};
use super::simplify;
use super::step::Origins;
use crate::graph::Op;
use crate::shape::Dims;

const MAPPED: &str = "every coordinate has a column";

struct Emitter<'a> {
    nodes: &'a [Entry],
    kernel: FusedKernel,
    origins: Origins,
    /// The number of the kernel's coordinates.
    width: usize,
    /// For each value, where its first user is or would be.
    first_users: SmallVec<[Option<ValueId>; 16]>,
    /// In a bundle, each node that has a value at an address under a guard.
    known: Vec<(Key, ValueId)>,

    /// These are of the current draft. In a bundle its coordinates and guards have other numbers.
    indexer: &'a Indexer,
    columns: Option<Columns>,
    guards: SmallVec<[GuardId; 8]>,
    /// The form that is each place's address, once something uses it.
    addresses: SmallVec<[Option<FormId>; 8]>,
}

type Key = (NodeId, Option<GuardId>, Form);
type Values = SmallVec<[ValueId; 16]>;
/// A kernel, and the nodes that its inputs and scalars come from.
type Emitted = (FusedKernel, Origins);

pub(super) fn kernel(nodes: &[Entry], draft: &Draft) -> Emitted {
    let mut emitter = Emitter::new(nodes, draft, draft.indexer.width());
    let values = emitter.draft(draft, None);
    let outputs = (draft.outputs.iter())
        .map(|&(_, visit, reduction)| Output::new(values[usize::from(visit)], reduction));
    emitter.kernel.structure.outputs = outputs.collect();
    emitter.kernel.structure.reduced_axes = draft.extent.reduced.count_ones() as u8;
    emitter.finish(draft.indexer.domain.clone(), &draft.indexer.quotients)
}

/// The kernel of a bundle. Its outputs are those of the drafts that are still stored.
pub(super) fn staged(nodes: &[Entry], drafts: &[&Draft], frame: &Frame) -> Emitted {
    let (domain, mut quotients) = (frame.domain(), Vec::new());
    let columns = Vec::from_iter(drafts.iter().map(|draft| {
        let mut columns = frame.columns(draft);
        for (dividend, divisor, fold) in &draft.indexer.quotients {
            let quotient = (columns.apply(dividend).expect(MAPPED), *divisor, *fold);
            columns
                .0
                .push(Some(domain.len() + intern(&mut quotients, quotient)));
        }
        columns
    }));

    let mut emitter = Emitter::new(nodes, drafts[0], domain.len() + quotients.len());
    let (mut storable, mut layout) = (Vec::new(), Form::default());
    for (draft, columns) in drafts.iter().zip(columns) {
        let (values, grain) = (
            emitter.draft(draft, Some(columns)),
            frame.output_grain(draft),
        );
        let (per_point, address) = (grain == Grain::Point, frame.address(grain));
        for &(node, visit, reduction) in &draft.outputs {
            let mut value = values[usize::from(visit)];
            if let Some(op) = reduction {
                value = emitter.push(nodes[node].expr.element, Operation::Reduce(op, [value; 2]));
            }
            emitter.known.push(((node, None, address.clone()), value));
            if nodes[node].stored {
                let output = Output {
                    per_point,
                    ..Output::new(value, None)
                };
                emitter.kernel.structure.outputs.push(output);
            } else if per_point {
                storable.push(value);
            }
        }
        if per_point {
            layout = address;
        }
    }
    storable.sort_unstable();
    let layout = emitter.kernel.push_form(layout.widened(emitter.width));
    emitter.kernel.structure.staging = Some(Box::new(Staging { layout, storable }));
    emitter.kernel.structure.reduced_axes = frame.reduced_axes();
    emitter.finish(domain, &quotients)
}

/// The visits, operands first.
fn order(draft: &Draft) -> SmallVec<[usize; 16]> {
    let mut order: SmallVec<[usize; 16]> = (0..draft.visits.len()).collect();
    order.sort_unstable_by_key(|&visit| (draft.visits[visit].node, visit));
    order
}

/// The operation that applies `op` to these values, if it is element-wise and has operands.
pub(super) fn element_wise(op: &Op, [a, b, c]: [ValueId; 3]) -> Option<Operation> {
    Some(match *op {
        Op::Unary(op) => Operation::Unary(op, a),
        Op::Binary(op) => Operation::Binary(op, [a, b]),
        Op::Compare(op) => Operation::Compare(op, [a, b]),
        Op::MulAdd => Operation::MulAdd([a, b, c]),
        Op::Cast => Operation::Cast(a),
        Op::Select => Operation::Select([a, b, c]),
        _ => return None,
    })
}

impl<'a> Emitter<'a> {
    fn new(nodes: &'a [Entry], first: &'a Draft, width: usize) -> Self {
        Self {
            nodes,
            kernel: FusedKernel::default(),
            origins: Origins::default(),
            width,
            first_users: SmallVec::new(),
            known: Vec::new(),
            indexer: &first.indexer,
            columns: None,
            guards: SmallVec::new(),
            addresses: SmallVec::new(),
        }
    }

    /// Adds a draft's instructions, and returns the value of each visit.
    fn draft(&mut self, draft: &'a Draft, columns: Option<Columns>) -> Values {
        (self.indexer, self.columns) = (&draft.indexer, columns);
        self.addresses = smallvec![None; draft.indexer.places.len()];
        self.guards.clear();
        for bound in &draft.indexer.guards {
            let (parent, form) = (
                bound.parent.map(|own| self.guards[own]),
                self.form(&bound.form),
            );
            let mut all = self
                .kernel
                .structure
                .guards
                .iter()
                .zip(&self.kernel.extents);
            let known = all.position(|(known, &extent)| {
                (known.parent, known.form, extent) == (parent, form, bound.extent)
            });
            (self.guards)
                .push(known.unwrap_or_else(|| self.kernel.push_guard(parent, form, bound.extent)));
        }

        let mut values: Values = smallvec![0; draft.visits.len()];
        self.kernel.structure.instructions.reserve(values.len());
        for number in order(draft) {
            let visit = &draft.visits[number];
            let operands = visit.operands.map(|operand| values[usize::from(operand)]);
            let Some(columns) = &self.columns else {
                values[number] = self.visit(visit, operands);
                continue;
            };
            let address = columns.apply(&self.indexer.place(visit.place).address);
            let key = (visit.node, self.guard(visit.place), address.expect(MAPPED));
            let known = self
                .known
                .iter()
                .find(|known| known.0 == key)
                .map(|known| known.1);
            values[number] = known.unwrap_or_else(|| self.visit(visit, operands));
            self.known
                .extend(known.is_none().then_some((key, values[number])));
        }
        values
    }

    fn finish(mut self, domain: Dims, quotients: &[Derived]) -> Emitted {
        self.kernel.domain = domain;
        simplify::add_used_quotients(&mut self.kernel, quotients);
        self.kernel.shrink_domain();
        (self.kernel, self.origins)
    }

    /// Adds an instruction, unless the kernel has it. Only one that follows the first user of each
    /// operand can be the same, so most need no search.
    fn push(&mut self, element: ScalarType, operation: Operation) -> ValueId {
        let value = self.kernel.push(element.into(), operation);
        let instructions = &mut self.kernel.structure.instructions;
        self.first_users.resize(value, None);
        let operands = instructions[value].operation.operands().iter();
        let first = operands
            .map(|&operand| *self.first_users[operand].get_or_insert(value))
            .max();
        let mut earlier = first.unwrap_or(value)..value;
        let Some(same) = earlier.find(|&other| instructions[other] == instructions[value]) else {
            return value;
        };
        instructions.pop();
        same
    }

    fn holds(&mut self, guard: GuardId) -> ValueId {
        (self.kernel).push(
            ScalarType::Bool.into(),
            Operation::Holds(self.guards[guard]),
        )
    }

    fn visit(&mut self, visit: &Visit, [a, b, c]: [ValueId; 3]) -> ValueId {
        let Entry {
            expr, op, operands, ..
        } = &self.nodes[visit.node];
        if matches!(visit.role, Role::Compute) && self.nodes[visit.node].scalar().is_some() {
            (self.origins.scalars).push((self.kernel.parameters.len(), visit.node));
        }
        let operation = match (&visit.role, op) {
            (Role::Forward, _) => return a,
            (Role::Load, _) => Operation::Load(Load {
                input: self.input(visit.node),
                address: self.address(visit.place),
                guard: self.guard(visit.place),
                padding: None,
            }),
            (Role::Constant(value), _) | (Role::Compute, Some(Op::Constant(value))) => {
                return self.kernel.push_parameter(*value);
            }
            (&Role::Pad(guard, padding), _) => {
                let outside = self.kernel.push_parameter(padding);
                Operation::Select([self.holds(guard), a, outside])
            }
            (&Role::Join(guard), _) => Operation::Select([self.holds(guard), a, b]),
            (Role::Sample(found), Some(Op::Sample(sample))) => {
                let (source, coordinates) = &**found;
                let sampler = Sampler {
                    coordinates: coordinates.iter().map(|form| self.form(form)).collect(),
                    matrix: sample.matrix.clone(),
                    shape: self.nodes[operands[0]].expr.shape.clone(),
                    strides: source.address.steps.clone(),
                    offset: source.address.offset,
                };
                self.kernel.samplers.push(sampler);
                Operation::Sample(Sample {
                    input: self.input(source.node),
                    sampler: self.kernel.samplers.len() - 1,
                    sampling: sample.sampling,
                    padding: Some(self.kernel.push_parameter(sample.padding)),
                })
            }
            (Role::Sample(found), Some(Op::Gather(gather))) => {
                let ((source, start), axis) = (&**found, usize::from(gather.axis));
                let len = self.nodes[operands[0]].expr.shape[axis] as i64;
                let [len, step] = [len, source.address.steps[axis]]
                    .map(|number| self.kernel.push_parameter(number.into()));
                let guard = self.guard(visit.place);
                Operation::Gather(Gather {
                    input: self.input(source.node) as u32,
                    start: self.form(&start[0]) as u32,
                    guard: guard.map(|guard| guard as u32),
                    operands: [a, len, step],
                })
            }
            (_, Some(Op::Call(callee))) => {
                let first_capture = self.kernel.parameters.len();
                let captures = callee.captures().iter().map(|&word| Scalar::from(word));
                self.kernel.parameters.extend(captures);
                Operation::Call(Box::new(Call {
                    callee: callee.clone(),
                    operands: [a, b, c][..operands.len()].to_vec(),
                    first_capture,
                    guard: self.guard(visit.place),
                }))
            }
            (_, Some(Op::Position)) => Operation::Index(self.address(visit.place)),
            (_, &Some(Op::Random(distribution, seed))) => {
                let seed = match operands.is_empty() {
                    true => self.kernel.push_parameter(seed.into()),
                    false => a,
                };
                let address = self.address(visit.place);
                let counter = self
                    .kernel
                    .push(ScalarType::I64.into(), Operation::Index(address));
                Operation::Random(distribution, [seed, counter])
            }
            (_, op) => (op.as_ref().and_then(|op| element_wise(op, [a, b, c])))
                .expect("any other operation has its own role"),
        };
        self.push(expr.element, operation)
    }

    fn input(&mut self, node: NodeId) -> usize {
        let known = self.origins.inputs.iter().position(|&input| input == node);
        known.unwrap_or_else(|| {
            self.kernel
                .structure
                .inputs
                .push(self.nodes[node].expr.element.into());
            self.origins.inputs.push(node);
            self.origins.inputs.len() - 1
        })
    }

    fn address(&mut self, place: PlaceId) -> FormId {
        let known = self.addresses[usize::from(place)];
        let form = known.unwrap_or_else(|| self.form(&self.indexer.place(place).address));
        *self.addresses[usize::from(place)].insert(form)
    }

    fn guard(&self, place: PlaceId) -> Option<GuardId> {
        self.indexer
            .place(place)
            .guard
            .map(|guard| self.guards[guard])
    }

    /// The drafts of a bundle share equal forms.
    fn form(&mut self, form: &Form) -> FormId {
        let Some(columns) = &self.columns else {
            return self.kernel.push_form(form.widened(self.width));
        };
        let form = columns.apply(form).expect(MAPPED).widened(self.width);
        let known = self.kernel.forms.iter().position(|known| *known == form);
        known.unwrap_or_else(|| self.kernel.push_form(form))
    }
}
