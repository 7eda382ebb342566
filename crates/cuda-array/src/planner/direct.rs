//! A short cut for small element-wise expressions, where planning would cost a good part of a
//! launch. They have no views and fit any kernel, so there is nothing to decide. The kernel is the
//! one that [`schedule`](super::schedule) would give.
//!
//! The source of an assignment may also read stretches of buffers, such as rows: see [`in_place`].

use std::cmp::Reverse;

use cuda_kernel_ir::fused::{Form, FusedKernel, Instruction, Load, Operation, Output, ValueId};
use smallvec::SmallVec;

use super::checkpoint;
use super::emit::element_wise;
use super::step::Inputs;
use crate::backend::{InPlace, Storage, Stretch};
use crate::graph::{Expr, Op, View};

/// The most nodes, which also bounds the depth of the calls.
const MAX_NODES: usize = 24;
/// Room for this many instructions is a small allocation, which is quicker than a larger one.
const USUAL_NODES: usize = 16;

/// The work that writes `source` to the evaluated `target`, from element `first` on, if `source` is
/// such an expression. Nothing else may hold its pending nodes, so that dropping it ends their hold on
/// the target.
pub(crate) fn in_place(source: &Expr, target: &Expr, first: usize) -> Option<InPlace> {
    let (own, mut inputs, mut firsts) = (target.value()?, Inputs::new(), Firsts::new());
    let mut work = InPlace {
        kernel: FusedKernel::default(),
        inputs: SmallVec::new(),
        element: target.element,
        len: target.len,
        first,
    };
    if source.value().is_some()
        || !Direct::fill(source, &mut work.kernel, &mut inputs, Some(&mut firsts))
    {
        return None;
    }
    for (storage, &first) in inputs.into_iter().zip(&firsts) {
        let storage = (!storage.is(own)).then_some(storage);
        work.inputs.push(Stretch { storage, first });
    }
    Some(work)
}

/// Where a view of `shape` starts in `source`, if its elements lie there side by side and in order.
fn view_start(view: &View, shape: &[usize], source: &Expr) -> Option<usize> {
    let address = |term: &dyn Fn(&Form) -> i64| {
        let rows = view.rows.iter().zip(&source.shape);
        rows.fold(0, |outer, (row, &extent)| outer * extent as i64 + term(row))
    };
    if view.padding.is_some() {
        return None;
    }
    let mut dense = 1;
    for (axis, &extent) in shape.iter().enumerate().rev() {
        if extent > 1 && address(&|row| row.step(axis)) != dense {
            return None;
        }
        dense *= extent as i64;
    }
    Some(address(&|row| row.offset) as usize)
}

/// The first element that is read of each input.
type Firsts = SmallVec<[usize; 4]>;

/// Fills an empty kernel and its inputs.
pub(super) struct Direct<'a> {
    kernel: &'a mut FusedKernel,
    inputs: &'a mut Inputs,
    /// Present for the source of an assignment.
    firsts: Option<&'a mut Firsts>,
    /// The address of the node that each instruction computes.
    nodes: [usize; MAX_NODES],
    entered: usize,
    /// For each instruction, the generation that it gives a new user. See [`checkpoint`].
    generations: [u8; MAX_NODES],
    /// The new nodes that may outlive the root's recipe, with their generations.
    survivors: SmallVec<[(Expr, u8); 2]>,
}

impl<'a> Direct<'a> {
    /// Whether `root` is such an expression. If not, the kernel and the inputs are left unfinished.
    pub(super) fn plan(root: &Expr, kernel: &'a mut FusedKernel, inputs: &'a mut Inputs) -> bool {
        Self::fill(root, kernel, inputs, None)
    }

    fn fill(
        root: &Expr,
        kernel: &'a mut FusedKernel,
        inputs: &'a mut Inputs,
        firsts: Option<&'a mut Firsts>,
    ) -> bool {
        kernel.structure.instructions.reserve_exact(USUAL_NODES);
        let mut direct = Self {
            kernel,
            inputs,
            firsts,
            nodes: [0; MAX_NODES],
            entered: 0,
            generations: [0; MAX_NODES],
            survivors: SmallVec::new(),
        };
        let Some(value) = direct.value(root) else {
            return false;
        };
        for (node, generation) in &direct.survivors {
            node.history.set_generation(*generation);
        }
        let Self { kernel, inputs, .. } = direct;
        kernel.domain.push(root.len);
        if !inputs.is_empty() {
            kernel.forms.push(Form::default());
            kernel.forms[0].steps.push(i64::from(root.len > 1));
        }
        kernel.structure.outputs.push(Output::new(value, None));
        true
    }

    fn value(&mut self, expr: &Expr) -> Option<ValueId> {
        let done = &self.nodes[..self.kernel.structure.instructions.len()];
        if let Some(known) = done.iter().position(|&node| node == expr.address()) {
            return Some(known);
        }
        self.entered += 1;
        if self.entered > MAX_NODES {
            return None;
        }
        let (is_root, mut generation) = (self.entered == 1, 0);
        let operation = match expr.value() {
            Some(storage) => self.load(expr, storage, 0),
            // Locks are taken from users to operands only, so holding this one cannot deadlock.
            None => {
                let earlier = expr.history.generation();
                if earlier >= checkpoint::EARLY || self.firsts.is_some() && expr.handles() > 1 {
                    return None;
                }
                let recipe = expr.lock();
                let recipe = recipe.as_ref()?;
                let operation = match (&recipe.op, &recipe.operands[..]) {
                    (Op::View(view), [source]) if self.firsts.is_some() => {
                        let first = view_start(view, &expr.shape, source)?;
                        self.load(source, source.value()?, first)
                    }
                    (op, operands) => self.compute(op, operands, &mut generation)?,
                };
                if earlier > 0 {
                    generation = earlier + 1;
                } else if !is_root && expr.handles() > 1 && !recipe.operands.is_empty() {
                    self.survivors.push((expr.clone(), generation.max(1)));
                }
                operation
            }
        };
        let element = expr.element.into();
        // Only an operation on earlier values can be written twice, and never the root.
        let is_same = |one: &Instruction| one.operation == operation && one.element == element;
        if !is_root
            && let Some(&operand) = operation.operands().iter().max()
            && let Some(after) = self.kernel.structure.instructions[operand + 1..]
                .iter()
                .position(is_same)
        {
            let same = operand + 1 + after;
            self.generations[same] = self.generations[same].max(generation);
            return Some(same);
        }
        let value = self.kernel.push(element, operation);
        self.nodes[value] = expr.address();
        self.generations[value] = generation;
        Some(value)
    }

    fn load(&mut self, expr: &Expr, storage: &Storage, first: usize) -> Operation {
        self.inputs.push(storage.clone());
        self.kernel.structure.inputs.push(expr.element.into());
        if let Some(firsts) = &mut self.firsts {
            firsts.push(first);
        }
        Operation::Load(Load {
            input: self.inputs.len() - 1,
            address: 0,
            guard: None,
            padding: None,
        })
    }

    /// Raises `generation` to what the operands give.
    fn compute(&mut self, op: &Op, operands: &[Expr], generation: &mut u8) -> Option<Operation> {
        if let Op::Constant(value) = op {
            self.kernel.parameters.push(*value);
            return Some(Operation::Parameter(self.kernel.parameters.len() - 1));
        }
        let (mut values, mut order) = ([0; 3], [0, 1, 2]);
        element_wise(op, values)?;
        let order = &mut order[..operands.len()];
        order.sort_by_key(|&operand| Reverse(operands[operand].order_depth()));
        for &operand in &*order {
            values[operand] = self.value(&operands[operand])?;
            *generation = self.generations[values[operand]].max(*generation);
        }
        element_wise(op, values)
    }
}

#[cfg(all(test, feature = "cpu"))]
mod tests {
    use super::*;
    use crate::planner::prepare::{Purpose, plan};
    use crate::planner::step::Work;
    use crate::{Array, ArrayDevice};

    fn direct(array: &Array<f32>) -> Option<FusedKernel> {
        let mut kernel = FusedKernel::default();
        Direct::plan(&array.expr, &mut kernel, &mut Inputs::new()).then_some(kernel)
    }

    #[test]
    fn the_short_cut_gives_the_scheduled_kernel_or_none() -> crate::Result<()> {
        for shape in [&[][..], &[1, 1], &[2, 1, 3]] {
            let constant = Array::full(&ArrayDevice::cpu(), shape, 2.0f32)?;
            let (a, b) = (constant.sin().eval()?, constant.cos().eval()?);
            let shared = &a * &b;
            let chosen = a.less(&shared)?.select(&b, shared.mul_add(3.0, &shared)?)?;
            for array in [
                constant.exp(),
                (&a * &a + &a).tanh(),
                a.exp() * a.exp(),
                1.0 - chosen.cast::<u8>().cast::<f32>(),
            ] {
                let Work::Kernel(scheduled) =
                    &plan(&[&array.expr], Purpose::Explain)?.steps[0].work
                else {
                    panic!("not a kernel");
                };
                assert_eq!(
                    format!("{:?}", direct(&array).unwrap()),
                    format!("{scheduled:?}")
                );
            }
            assert!(direct(&(0..MAX_NODES).fold(a.clone(), |x, _| -x)).is_none());
            assert!(direct(&-a.broadcast([2, 2, 2, 3])?).is_none());
        }
        Ok(())
    }
}
