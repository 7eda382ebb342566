//! Runs a trace on a state, whatever its Rust type.

use super::trace::{Trace, whole};
use crate::backend::{Backend, Replay, Storage};
use crate::error::Result;
use crate::graph::Expr;
use crate::planner::{self, Pool, Script};

/// A script, and the device's way to repeat it without the host.
struct Runner {
    script: Script,
    /// `None` if the device has none, or could not record this script.
    replay: Option<Box<dyn Replay>>,
}

impl Runner {
    fn new(backend: &dyn Backend, script: Script, stops: bool) -> Self {
        let replay = backend.replay(&script, stops);
        Self { script, replay }
    }

    /// Runs the script `most` times, or if it `stops` until its last part is false. Returns how often.
    fn run(
        &mut self,
        backend: &dyn Backend,
        state: &mut Vec<Storage>,
        (most, stops): (usize, bool),
    ) -> Result<usize> {
        let (script, mut taken, mut first) = (&self.script, 0, Vec::new());
        if let Some(replay) = &mut self.replay
            && most >= replay.fewest()
        {
            match replay.run(backend, script, state, most)? {
                Some((later, steps)) => (first, taken) = (std::mem::replace(state, later), steps),
                None => self.replay = None,
            }
        }
        let mut goes_on = [u8::from(!stops || taken == 0)];
        while taken < most && goes_on != [0] {
            script.run(backend, &mut Pool, state)?;
            taken += 1;
            if stops {
                backend.download(&state[state.len() - 1], &mut goes_on)?;
            }
        }
        // The next run overwrites the replay's own buffers.
        for (part, (storage, first)) in state.iter_mut().zip(first).enumerate() {
            let (element, len) = script.parts()[part];
            if script.lineage(part)[..] == [part] {
                *storage = first;
            } else if self.replay.as_ref().is_some_and(|own| own.holds(storage)) {
                backend.unshare(storage, element, len)?;
            }
        }
        Ok(taken)
    }
}

pub(super) struct Engine {
    trace: Trace,
    /// One step. It is planned by the first run.
    single: Option<Runner>,
    /// Several steps at once and their number, once that has been tried.
    fused: Option<Option<(Runner, usize)>>,
}

impl Engine {
    pub(super) fn new(trace: Trace) -> Self {
        Self {
            trace,
            single: None,
            fused: None,
        }
    }

    pub(super) fn trace(&self) -> &Trace {
        &self.trace
    }

    pub(super) fn into_trace(self) -> Trace {
        self.trace
    }

    /// Whether runs have been repeated without the host.
    pub(super) fn has_replayed(&self) -> bool {
        let fused = self.fused.iter().flatten().map(|(runner, _)| runner);
        let mut replays = (self.single.iter().chain(fused)).flat_map(|runner| &runner.replay);
        replays.any(|replay| replay.is_recorded())
    }

    /// Waits to see whether the condition holds for these arrays, after this many steps.
    pub(super) fn is_over(&self, arrays: &[Expr], steps: usize) -> Result<bool> {
        let number = whole(self.trace.device(), steps);
        let Some(stop) = self.trace.stop_for(&[arrays, &[number]].concat()) else {
            return Ok(false);
        };
        let (backend, mut holds) = (self.trace.device().backend(), [0]);
        backend.download(&planner::into_storage(stop)?, &mut holds)?;
        Ok(holds != [0])
    }

    /// Takes from 1 to `most` steps, of which the first has this number. Returns the arrays after them, and
    /// how many they were.
    pub(super) fn run(
        &mut self,
        arrays: &[Expr],
        first: usize,
        most: usize,
    ) -> Result<(Vec<Expr>, usize)> {
        let (device, stops) = (self.trace.device(), self.trace.stop.is_some());
        let backend = device.backend();
        let single = match &mut self.single {
            Some(single) => single,
            unplanned => {
                let [now, next] = self.trace.carried();
                unplanned.insert(Runner::new(backend, Script::new(&now, &next)?, stops))
            }
        };

        let mut parts = arrays.to_vec();
        parts.extend([first, first.saturating_add(most)].map(|number| whole(device, number)));
        parts.push(Expr::constant(device, &[], true.into()));
        parts.truncate(single.script.parts().len());
        planner::evaluate(&parts.iter().collect::<Vec<_>>())?;
        let state = parts.into_iter().map(planner::into_storage);
        let mut state = state.collect::<Result<Vec<_>>>()?;

        if self.fused.is_none() && most >= FEWEST_FUSED {
            let fused = self.trace.fused(&single.script)?;
            self.fused = Some(fused.map(|(all, count)| (Runner::new(backend, all, false), count)));
        }
        let mut taken = 0;
        if let Some(Some((fused, count))) = &mut self.fused {
            taken = *count * fused.run(backend, &mut state, (most / *count, false))?;
        }
        taken += single.run(backend, &mut state, (most - taken, stops))?;
        let arrays = (arrays.iter().zip(state))
            .map(|(old, storage)| Expr::stored(device, old.element, &old.shape, storage));
        Ok((arrays.collect(), taken))
    }
}

/// Fewer steps than this do not repay planning and compiling several as one.
const FEWEST_FUSED: usize = 16;
