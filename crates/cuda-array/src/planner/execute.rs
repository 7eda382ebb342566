//! Runs plans.

use cuda_kernel_ir::fused::FusedKernel;
use smallvec::SmallVec;

use super::direct::Direct;
use super::prepare::{Purpose, plan};
use super::step::{Destination, Inputs, Plan, Source, Step, Work};
use crate::ErrorKind;
use crate::backend::{Backend, Storage};
use crate::error::Result;
use crate::graph::Expr;

/// Gives each of `roots`, which are on one device, its buffer.
///
/// Every node that is stored on the way keeps its buffer and forgets its operands, so a failure
/// loses nothing, and memory is freed as the steps go.
pub(crate) fn evaluate(roots: &[&Expr]) -> Result<()> {
    if let [root] = roots
        && (!is_pending(root) || evaluate_directly(root)?)
    {
        return Ok(());
    }
    let mut pending = SmallVec::<[&Expr; 4]>::new();
    for &root in roots.iter().filter(|root| is_pending(root)) {
        match root.len {
            0 => root.publish(root.device.backend().allocate(root.element, 0)?),
            _ => pending.push(root),
        }
    }
    let Some(backend) = pending.first().map(|root| root.device.backend()) else {
        return Ok(());
    };
    let run = |plan: Plan| {
        let mut runner = Runner::new(backend, &plan);
        plan.steps.into_iter().try_for_each(|step| runner.run(step))
    };
    let first = plan(&pending, Purpose::Evaluate)?;
    let could_take_less = first.looks_ahead;
    match run(first) {
        Err(error) if could_take_less && error.kind() == ErrorKind::OutOfMemory => {
            run(plan(&pending, Purpose::Retry)?)
        }
        outcome => outcome,
    }
}

/// A traced node is left alone, so that a step may call what evaluates its arrays.
fn is_pending(root: &Expr) -> bool {
    root.value().is_none() && !root.is_traced()
}

/// Evaluates a small element-wise expression, and returns whether `root` was one.
fn evaluate_directly(root: &Expr) -> Result<bool> {
    let (mut kernel, mut inputs) = (FusedKernel::default(), Inputs::new());
    if root.len == 0 || !Direct::plan(root, &mut kernel, &mut inputs) {
        return Ok(false);
    }
    let backend = root.device.backend();
    let mut output = backend.allocate(root.element, root.len)?;
    run_kernel(backend, &kernel, &inputs, std::slice::from_mut(&mut output))?;
    root.publish(output);
    Ok(true)
}

fn run_kernel(
    backend: &dyn Backend,
    kernel: &FusedKernel,
    inputs: &[Storage],
    outputs: &mut [Storage],
) -> Result<()> {
    let inputs: SmallVec<[&Storage; 8]> = inputs.iter().collect();
    backend.run_kernel(kernel, &inputs, outputs)
}

/// The node's buffer, which is unshared if nothing else held it or the node.
pub(crate) fn into_storage(expr: Expr) -> Result<Storage> {
    expr.require_untraced()?;
    evaluate(&[&expr])?;
    Ok(expr.value().expect("just evaluated").clone())
}

/// Runs on `backend` all but the step that writes the elements of `expr`, and gives that to `last`,
/// unless there are no elements.
///
/// `expr` stays pending. If the steps are `captured`, which means only recorded, so does every node.
pub(crate) fn evaluate_into(
    expr: &Expr,
    backend: &dyn Backend,
    captured: bool,
    last: impl FnOnce(&Work, Inputs) -> Result<()>,
) -> Result<()> {
    expr.require_untraced()?;
    if expr.len == 0 {
        return Ok(());
    }
    let plan_for = |purpose| match plan(&[expr], purpose)? {
        evaluated if evaluated.steps.is_empty() => plan(&[&expr.copied()], purpose),
        plan => Ok(plan),
    };
    let run_all_but_last = |mut plan: Plan| -> Result<_> {
        let mut runner = Runner::new(backend, &plan);
        let Step { work, inputs, .. } = plan.steps.pop().expect("a pending node has a step");
        (plan.steps.into_iter()).try_for_each(|step| runner.run(step))?;
        Ok((work, runner.take(inputs)))
    };
    let first = plan_for(if captured {
        Purpose::Capture
    } else {
        Purpose::Write
    })?;
    let could_take_less = first.looks_ahead;
    let (work, inputs) = match run_all_but_last(first) {
        Err(error) if could_take_less && error.kind() == ErrorKind::OutOfMemory => {
            run_all_but_last(plan_for(Purpose::Capture)?)
        }
        outcome => outcome,
    }?;
    last(&work, inputs)
}

struct Runner<'a> {
    backend: &'a dyn Backend,
    /// For each node, how many steps have yet to read it, and its buffer until the last does.
    results: Vec<(usize, Option<Storage>)>,
}

impl<'a> Runner<'a> {
    fn new(backend: &'a dyn Backend, plan: &Plan) -> Self {
        if plan.steps.len() > 1 && !plan.is_known {
            let computed = plan.steps.iter().filter(|step| !step.is_alias);
            backend.compile_ahead(&mut computed.map(|step| &step.work));
        }
        let mut results = Vec::new();
        for source in plan.steps.iter().flat_map(|step| &step.inputs) {
            if let &Source::Computed(node) = source {
                results.resize(plan.nodes, (0, None));
                results[node].0 += 1;
            }
        }
        Self { backend, results }
    }

    fn take(&mut self, sources: SmallVec<[Source; 4]>) -> Inputs {
        let inputs = sources.into_iter().map(|source| match source {
            Source::Stored(storage) => storage,
            Source::Computed(node) => {
                let (readers, storage) = &mut self.results[node];
                *readers -= 1;
                let storage = if *readers == 0 {
                    storage.take()
                } else {
                    storage.clone()
                };
                storage.expect("an earlier step's output")
            }
        });
        inputs.collect()
    }

    fn run(&mut self, step: Step) -> Result<()> {
        let inputs = self.take(step.inputs);
        let outputs = match step.is_alias {
            true => inputs,
            false => self.compute(&step.work, inputs, &step.outputs)?,
        };
        for (destination, storage) in step.outputs.into_iter().zip(outputs) {
            if let Some((1.., slot)) = destination.id.and_then(|id| self.results.get_mut(id)) {
                *slot = Some(storage.clone());
            }
            for keeper in destination.keepers {
                keeper.publish(storage.clone());
            }
        }
        Ok(())
    }

    fn compute(
        &self,
        work: &Work,
        mut inputs: Inputs,
        destinations: &[Destination],
    ) -> Result<Inputs> {
        let mut outputs = Inputs::new();
        for &Destination { element, len, .. } in destinations {
            outputs.push(self.backend.allocate(element, len)?);
        }
        work.run(self.backend, &mut inputs, &mut outputs)?;
        Ok(outputs)
    }
}

impl Work {
    /// Fills `outputs`, which are unshared. A routine may replace them, and overwrite an unshared input.
    pub(super) fn run(
        &self,
        backend: &dyn Backend,
        inputs: &mut [Storage],
        outputs: &mut Inputs,
    ) -> Result<()> {
        match self {
            Self::Kernel(kernel) => run_kernel(backend, kernel, inputs, outputs),
            Self::Routine(call) => {
                *outputs = call.run_into(backend, inputs, std::mem::take(outputs))?;
                Ok(())
            }
        }
    }
}
