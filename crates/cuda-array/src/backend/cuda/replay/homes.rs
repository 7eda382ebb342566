//! The fixed buffers of a loop's graph, and how each step's results find their way into them.
//!
//! A graph's steps start from the buffers that they must end in. So the kernel that makes a part of the
//! last state is given that part's *home* as its output, provided that nothing still needs what it holds.
//! A part that has not arrived by then is copied, which takes a step that only exchanges its arrays, say.

use cuda_driver::DeviceBuffer;

use super::super::Cuda;
use super::super::buffer::Buffer;
use crate::backend::{Backend, Storage};
use crate::error::Result;
use crate::planner::{Room, Script, Size};

pub(super) struct Homes {
    /// Each is here unless a script has it.
    free: Vec<Option<Storage>>,
    /// The home that each slot of the present step should have.
    wishes: Vec<Option<usize>>,
}

pub(super) fn home_of(storage: &Storage) -> Option<usize> {
    storage.get::<Buffer>().fixed
}

impl Room for Homes {
    fn allocate(&mut self, backend: &dyn Backend, slot: usize, size: Size) -> Result<Storage> {
        match self.wishes[slot].and_then(|home| self.free[home].take()) {
            Some(storage) => Ok(storage),
            None => backend.allocate(size.0, size.1),
        }
    }

    fn release(&mut self, mut storage: Storage) {
        if let Some(home) = home_of(&storage).filter(|_| storage.is_unshared()) {
            self.free[home] = Some(storage);
        }
    }

    /// No other graph has seen a buffer that only the script holds.
    fn may_overwrite(&self, _: &dyn Backend, storage: &mut Storage) -> bool {
        storage.is_unshared()
    }
}

impl Homes {
    pub(super) fn new(cuda: &Cuda, sizes: impl Iterator<Item = Size>) -> Result<Self> {
        let free = sizes.enumerate().map(|(home, (element, len))| {
            let mut buffer = Buffer::new(cuda.stream.alloc(element.size() * len)?);
            buffer.fixed = Some(home);
            Ok(Some(Storage::new(buffer)))
        });
        Ok(Self {
            free: free.collect::<Result<_>>()?,
            wishes: Vec::new(),
        })
    }

    pub(super) fn get(&self, home: usize) -> &Storage {
        self.free[home].as_ref().expect("no step is running")
    }

    pub(super) fn memory(&self, home: usize) -> &DeviceBuffer<u8> {
        self.get(home).get::<Buffer>().memory()
    }

    pub(super) fn get_mut(&mut self, home: usize) -> &mut Storage {
        self.free[home].as_mut().expect("no step is running")
    }

    /// The state that lies in these homes, for [`advance`](Self::advance).
    pub(super) fn take(&mut self, homes: &[usize]) -> Vec<Storage> {
        let taken = homes.iter().map(|&home| self.free[home].take());
        taken
            .map(|home| home.expect("no step is running"))
            .collect()
    }

    /// Takes some steps from `state`, and leaves each part in its one of `targets`. Returns false if a home was
    /// lost, because a routine replaced it with a buffer of its own.
    pub(super) fn advance(
        &mut self,
        backend: &dyn Backend,
        script: &Script,
        mut state: Vec<Storage>,
        (steps, targets): (usize, &[usize]),
    ) -> Result<bool> {
        for wishes in wishes(script, steps, targets) {
            self.wishes = wishes;
            script.run(backend, self, &mut state)?;
        }
        let is_astray: Vec<bool> = (state.iter().zip(targets))
            .map(|(storage, &target)| home_of(storage) != Some(target))
            .collect();
        let astray = || (0..targets.len()).filter(|&part| is_astray[part]);
        for part in astray() {
            let (home, (element, len)) = (home_of(&state[part]), script.parts()[part]);
            if astray().any(|other| Some(targets[other]) == home) {
                let mut aside = backend.allocate(element, len)?;
                backend.copy(&state[part], &mut aside, element, len)?;
                self.release(std::mem::replace(&mut state[part], aside));
            }
        }
        for part in astray() {
            let Some(home) = &mut self.free[targets[part]] else {
                return Ok(false);
            };
            let (element, len) = script.parts()[part];
            backend.copy(&state[part], home, element, len)?;
        }
        state.into_iter().for_each(|storage| self.release(storage));
        Ok(self.free.iter().all(Option::is_some))
    }
}

/// For each step, the home that each slot should have.
fn wishes(script: &Script, steps: usize, targets: &[usize]) -> Vec<Vec<Option<usize>>> {
    let mut all = vec![vec![None; script.slots()]; steps];
    let lineages: Vec<_> = (0..targets.len())
        .map(|part| script.lineage(part))
        .collect();
    let is_passed_on = |part: usize| lineages.iter().any(|slots| slots.last() == Some(&part));
    for (part, &home) in targets.iter().enumerate() {
        let mut wish = |step: usize, slots: &[usize]| {
            for &slot in slots {
                all[step][slot].get_or_insert(home);
            }
        };
        let mut from = part;
        for step in (0..steps).rev() {
            wish(step, &lineages[from]);
            match lineages[from].last() {
                Some(&earlier) if earlier < targets.len() => from = earlier,
                _ => break,
            }
        }
        // A part that is made anew at each step alternates between its home and one other buffer.
        let is_new = lineages[part]
            .last()
            .is_some_and(|&slot| slot >= targets.len());
        if is_new && !is_passed_on(part) {
            (0..steps)
                .rev()
                .step_by(2)
                .for_each(|step| wish(step, &lineages[part]));
        }
    }
    all
}
