//! The plan of a loop's step, in a form that can be run any number of times.
//!
//! Buffers lie in numbered *slots*. The first slots are the state's parts as the step begins, and each
//! other is written once. The last action to read a slot empties it.

use std::mem;

use cuda_kernel_ir::ScalarType;
use cuda_kernel_ir::fused::Operation;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::prepare::{Purpose, plan};
use super::step::{Inputs, Source, Work};
use crate::backend::{Backend, Storage};
use crate::error::Result;
use crate::graph::{Expr, Traced};
use crate::routines::Update;

/// A kernel with fewer points than this finds all its inputs in a GPU's cache, whichever way it goes.
const TURNING_POINTS: u64 = 1 << 20;

/// The type and the number of a buffer's elements.
pub(crate) type Size = (ScalarType, usize);

/// Where a script gets its buffers. By default that is the back end's pool.
pub(crate) trait Room {
    fn allocate(&mut self, backend: &dyn Backend, _slot: usize, size: Size) -> Result<Storage> {
        backend.allocate(size.0, size.1)
    }

    /// Takes a handle that is no longer needed.
    fn release(&mut self, _: Storage) {}

    fn may_overwrite(&self, backend: &dyn Backend, storage: &mut Storage) -> bool {
        backend.may_overwrite(storage)
    }
}

pub(crate) struct Pool;

impl Room for Pool {}

#[derive(Clone)]
enum Operand {
    /// The same at every step.
    Constant(Storage),
    Slot(usize),
    /// A slot that nothing reads afterwards.
    Spent(usize),
}

impl Operand {
    fn slot(&self) -> Option<usize> {
        match *self {
            Self::Constant(_) => None,
            Self::Slot(slot) | Self::Spent(slot) => Some(slot),
        }
    }

    fn take(&self, slots: &mut [Option<Storage>]) -> Storage {
        let storage = match *self {
            Self::Constant(ref storage) => return storage.clone(),
            Self::Slot(slot) => slots[slot].clone(),
            Self::Spent(slot) => slots[slot].take(),
        };
        storage.expect("a slot is written before it is read")
    }
}

struct Action {
    work: Work,
    inputs: SmallVec<[Operand; 4]>,
    /// The slots that it writes.
    outputs: std::ops::Range<usize>,
}

impl Action {
    fn update(&self) -> Option<&Update> {
        match &self.work {
            Work::Routine(call) => call.routine.downcast(),
            Work::Kernel(_) => None,
        }
    }

    fn reads(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().filter_map(Operand::slot)
    }

    fn run(
        &self,
        backend: &dyn Backend,
        room: &mut dyn Room,
        sizes: &[Size],
        mut inputs: Inputs,
    ) -> Result<Inputs> {
        let mut outputs = Inputs::new();
        if let Some(update) = self.update()
            && room.may_overwrite(backend, &mut inputs[0])
        {
            outputs.push(inputs.remove(0));
            update.run(backend, &inputs, &mut outputs[0])?;
        } else {
            for slot in self.outputs.clone() {
                outputs.push(room.allocate(backend, slot, sizes[slot])?);
            }
            self.work.run(backend, &mut inputs, &mut outputs)?;
        }
        inputs.into_iter().for_each(|input| room.release(input));
        Ok(outputs)
    }
}

/// What takes a state to the next.
pub(crate) struct Script {
    actions: Vec<Action>,
    /// The parts of the next state.
    results: Vec<Operand>,
    /// One for each slot.
    sizes: Vec<Size>,
    /// Whether anything reads each part of the state.
    is_read: Vec<bool>,
}

impl Script {
    /// Plans `next`, which is made from the `placeholders` and has their sizes. What does not depend on
    /// them is run now.
    pub(crate) fn new(placeholders: &[Expr], next: &[Expr]) -> Result<Self> {
        let backend = placeholders[0].device.backend();
        let stored = |storage: &Storage| match Traced::position(placeholders, storage) {
            Some(part) => Operand::Slot(part),
            None => Operand::Constant(storage.clone()),
        };
        let mut roots: FxHashMap<usize, Operand> = (next.iter())
            .filter_map(|root| Some((root.address(), stored(root.value()?))))
            .collect();
        let pending = next
            .iter()
            .filter(|root| !roots.contains_key(&root.address()));
        let mut plan = plan(&pending.collect::<Vec<_>>(), Purpose::Trace)?;
        for step in &mut plan.steps {
            if let Work::Kernel(kernel) = &mut step.work {
                kernel.structure.turns = kernel.points() >= TURNING_POINTS;
            }
        }
        let run = plan.steps.iter().filter(|step| !step.is_alias);
        backend.compile_ahead(&mut run.map(|step| &step.work));

        let mut sizes: Vec<Size> = (placeholders.iter())
            .map(|part| (part.element, part.len))
            .collect();
        let (mut actions, mut computed) = (Vec::new(), vec![None; plan.nodes]);
        for step in plan.steps {
            let inputs = step.inputs.iter().map(|source| match source {
                Source::Stored(storage) => stored(storage),
                &Source::Computed(node) => {
                    Option::clone(&computed[node]).expect("an earlier step's output")
                }
            });
            let mut action = Action {
                work: step.work,
                inputs: inputs.collect(),
                outputs: sizes.len()..sizes.len() + step.outputs.len(),
            };
            sizes.extend(step.outputs.iter().map(|one| (one.element, one.len)));
            let outputs = if step.is_alias {
                mem::take(&mut action.inputs)
            } else if action.reads().next().is_none() {
                let inputs = action.inputs.iter().map(|input| input.take(&mut []));
                let outputs = action.run(backend, &mut Pool, &sizes, inputs.collect())?;
                outputs.into_iter().map(Operand::Constant).collect()
            } else {
                let slots = action.outputs.clone().map(Operand::Slot).collect();
                actions.push(action);
                slots
            };
            for (destination, output) in step.outputs.iter().zip(outputs) {
                for root in &destination.keepers {
                    roots.insert(root.address(), output.clone());
                }
                if let Some(id) = destination.id {
                    computed[id] = Some(output);
                }
            }
        }
        // Another thread may have evaluated a root that does not depend on the state.
        let results = next.iter().map(|root| match roots.get(&root.address()) {
            Some(operand) => operand.clone(),
            None => stored(root.value().expect("a root that needs no step")),
        });
        let mut script = Self {
            actions,
            results: results.collect(),
            sizes,
            is_read: Vec::new(),
        };
        script.put_updates_last();
        script.mark_last_reads();
        Ok(script)
    }

    /// Moves the other readers of an update's target ahead of it where they can go, which spares a copy.
    fn put_updates_last(&mut self) {
        let mut last_reader = vec![0; self.sizes.len()];
        let mut is_stale = true;
        for at in (0..self.actions.len()).rev() {
            let action = &self.actions[at];
            let Some(target) = action.update().and_then(|_| action.inputs[0].slot()) else {
                continue;
            };
            if mem::take(&mut is_stale) {
                for (number, action) in self.actions.iter().enumerate() {
                    action.reads().for_each(|slot| last_reader[slot] = number);
                }
            }
            if last_reader[target] <= at {
                continue;
            }
            let span = &mut self.actions[at..=last_reader[target]];
            let mut follows = vec![false; self.sizes.len()];
            for (number, action) in span.iter().enumerate() {
                let waits = number == 0 || action.reads().any(|slot| follows[slot]);
                follows[action.outputs.clone()].fill(waits);
            }
            span.sort_by_key(|action| follows[action.outputs.start]);
            is_stale = true;
        }
    }

    fn mark_last_reads(&mut self) {
        let mut is_read = vec![false; self.sizes.len()];
        let inputs = self.actions.iter_mut().flat_map(|one| &mut one.inputs);
        for operand in inputs.chain(&mut self.results).rev() {
            if let Some(slot) = operand.slot()
                && !mem::replace(&mut is_read[slot], true)
            {
                *operand = Operand::Spent(slot);
            }
        }
        is_read.truncate(self.results.len());
        self.is_read = is_read;
    }

    /// Takes one step. If it fails, `state` is left empty.
    pub(crate) fn run(
        &self,
        backend: &dyn Backend,
        room: &mut dyn Room,
        state: &mut Vec<Storage>,
    ) -> Result<()> {
        let mut slots = SmallVec::<[Option<Storage>; 32]>::new();
        slots.resize(self.sizes.len(), None);
        for (part, storage) in state.drain(..).enumerate() {
            match self.is_read[part] {
                true => slots[part] = Some(storage),
                false => room.release(storage),
            }
        }
        for action in &self.actions {
            let inputs = action.inputs.iter().map(|input| input.take(&mut slots));
            let outputs = action.run(backend, room, &self.sizes, inputs.collect())?;
            for (slot, output) in action.outputs.clone().zip(outputs) {
                slots[slot] = Some(output);
            }
        }
        state.extend(self.results.iter().map(|result| result.take(&mut slots)));
        (slots.into_iter().flatten()).for_each(|unread| room.release(unread));
        Ok(())
    }

    /// Roughly how many launches a step takes on a GPU, where a reduction often takes two.
    pub(crate) fn launches(&self) -> usize {
        let each = self.actions.iter().map(|action| match &action.work {
            Work::Kernel(kernel) => {
                let operations = kernel.structure.instructions.iter().map(|it| &it.operation);
                let staged = operations.filter(|it| matches!(it, Operation::Reduce(..)));
                1 + usize::from(kernel.structure.reduced_axes > 0) + staged.count()
            }
            Work::Routine(_) => 1,
        });
        each.sum()
    }

    /// The size of each part of the state.
    pub(crate) fn parts(&self) -> &[Size] {
        &self.sizes[..self.results.len()]
    }

    pub(crate) fn slots(&self) -> usize {
        self.sizes.len()
    }

    /// The bytes that a step writes, apart from its updates.
    pub(crate) fn written_bytes(&self) -> usize {
        let whole = self.actions.iter().filter(|one| one.update().is_none());
        let sizes = whole.flat_map(|action| &self.sizes[action.outputs.clone()]);
        sizes.fold(0, |sum, (element, len)| {
            sum.saturating_add(element.size() * len)
        })
    }

    /// Whether a step looks at this part of the state that it is given.
    pub(crate) fn is_read(&self, part: usize) -> bool {
        self.is_read[part]
    }

    /// The slots whose buffer ends up as a part of the next state, from the last to the first: each but
    /// the last is updated in place. The first may be a part of the old state. A constant has none.
    pub(crate) fn lineage(&self, part: usize) -> SmallVec<[usize; 2]> {
        let mut slots: SmallVec<[usize; 2]> = self.results[part].slot().into_iter().collect();
        for action in self
            .actions
            .iter()
            .rev()
            .filter(|one| one.update().is_some())
        {
            if let Operand::Spent(target) = action.inputs[0]
                && slots.last() == Some(&action.outputs.start)
            {
                slots.push(target);
            }
        }
        slots
    }
}
