//! Writes a draft out as a fused kernel.

use cuda_kernel_ir::fused::{
    Call, Form, FormId, FusedKernel, Gather, GuardId, Load, Operation, Output, Sample, Sampler,
    ValueId,
};
use cuda_kernel_ir::{Scalar, ScalarType};
use smallvec::{SmallVec, smallvec};

use super::draft::{Draft, Role, Visit};
use super::index::{Indexer, PlaceId};
use super::nodes::{Entry, NodeId};
use super::simplify;
use crate::graph::Op;

struct Emitter<'a> {
    nodes: &'a [Entry],
    indexer: &'a Indexer,
    kernel: FusedKernel,
    inputs: SmallVec<[NodeId; 8]>,
    /// The form that is each place's address, once something uses it.
    addresses: SmallVec<[Option<FormId>; 8]>,
}

/// The kernel, and the node whose buffer is each of its inputs.
pub(super) fn kernel(nodes: &[Entry], draft: &Draft) -> (FusedKernel, SmallVec<[NodeId; 8]>) {
    let mut emitter = Emitter {
        nodes,
        indexer: &draft.indexer,
        kernel: FusedKernel::default(),
        inputs: SmallVec::new(),
        addresses: smallvec![None; draft.indexer.places.len()],
    };
    for bound in &draft.indexer.guards {
        let (parent, form) = (bound.parent, emitter.form(&bound.form));
        emitter.kernel.push_guard(parent, form, bound.extent);
    }

    let mut values: SmallVec<[ValueId; 16]> = smallvec![0; draft.visits.len()];
    emitter.kernel.structure.instructions.reserve(values.len());
    for visit in order(draft) {
        let operands = draft.visits[visit]
            .operands
            .map(|operand| values[usize::from(operand)]);
        values[visit] = emitter.visit(&draft.visits[visit], operands);
    }

    let Emitter {
        mut kernel, inputs, ..
    } = emitter;
    let outputs = draft
        .outputs
        .iter()
        .map(|&(_, visit, reduction)| Output::new(values[usize::from(visit)], reduction));
    kernel.structure.outputs = outputs.collect();
    kernel.structure.reduced_axes = draft.extent.reduced.count_ones() as u8;
    kernel.domain = draft.indexer.domain.clone();
    simplify::add_used_quotients(&mut kernel, &draft.indexer.quotients);
    simplify::shrink_domain(&mut kernel);
    (kernel, inputs)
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

impl Emitter<'_> {
    fn visit(&mut self, visit: &Visit, [a, b, c]: [ValueId; 3]) -> ValueId {
        let Entry {
            expr, op, operands, ..
        } = &self.nodes[visit.node];
        let operation = match (&visit.role, op) {
            (Role::Forward, _) => return a,
            (Role::Load, _) => Operation::Load(Load {
                input: self.input(visit.node),
                address: self.address(visit.place),
                guard: self.indexer.place(visit.place).guard,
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
                let guard = self.indexer.place(visit.place).guard;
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
                    guard: self.indexer.place(visit.place).guard,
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
        self.kernel.push(expr.element.into(), operation)
    }

    fn holds(&mut self, guard: GuardId) -> ValueId {
        self.kernel
            .push(ScalarType::Bool.into(), Operation::Holds(guard))
    }

    fn input(&mut self, node: NodeId) -> usize {
        let known = self.inputs.iter().position(|&input| input == node);
        known.unwrap_or_else(|| {
            self.kernel
                .structure
                .inputs
                .push(self.nodes[node].expr.element.into());
            self.inputs.push(node);
            self.inputs.len() - 1
        })
    }

    fn address(&mut self, place: PlaceId) -> FormId {
        let known = self.addresses[usize::from(place)];
        let form = known.unwrap_or_else(|| self.form(&self.indexer.place(place).address));
        *self.addresses[usize::from(place)].insert(form)
    }

    fn form(&mut self, form: &Form) -> FormId {
        self.kernel.push_form(form.widened(self.indexer.width()))
    }
}
