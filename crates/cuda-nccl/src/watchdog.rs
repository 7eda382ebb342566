//! The life of NCCL's communicator: made without blocking, watched by a thread, and ended by that thread.
//!
//! Ending one can block for as long as a peer or a graph likes, which is why no user's thread does it.
//!
//! Any call of the driver may block behind another thread's that waits for a stuck kernel. So the **watchdog**
//! makes none before it aborts, and a second thread, the **observer**, tells it which work has finished.
//!
//! Both count as inside a library for all their life. An exit then waits for them, and the watchdog ends the
//! communicator before NCCL's exit handlers would wait for its kernels.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;
use std::{mem, ptr, thread};

use cuda_driver::{Context, Error, ErrorKind, Result};
use cuda_sys::guard_exit;
use cuda_sys::nccl::{self, ncclComm_t, ncclUniqueId};
use cuda_sys::process::is_exiting;

use crate::deadline::Deadline;
use crate::link::Link;
use crate::lock;
use crate::raw::{config, is_idle};
use crate::state::{State, UNFINISHED};

const INTERVAL: Duration = Duration::from_millis(10);
/// How long the observer has to see the last work finish, once the communicator is to end.
const LAST_LOOK: Duration = Duration::from_millis(200);
/// How long work may stand still once a peer is lost. One that died after its last operation has done its part.
const AFTER_A_LOSS: Duration = Duration::from_secs(1);

/// Since when the same work has been waited for.
struct Stall {
    finished: u64,
    deadline: Deadline,
    after_a_loss: Option<Deadline>,
}

/// Has the watchdog end the communicator when dropped.
pub(crate) struct Watched(pub(crate) Arc<State>);

impl Watched {
    /// `context` is current.
    pub(crate) fn start(
        link: Link,
        id: ncclUniqueId,
        context: &Context,
        timeout: Duration,
    ) -> Result<Self> {
        let state = Arc::new(State::new(link, context, timeout));
        spawn("cuda-nccl watchdog", &state, context, watch)?;
        let this = Self(state);
        spawn("cuda-nccl observer", &this.0, context, observe)?;
        let (state, mut config) = (&this.0, config());
        let (rank, size) = (state.link.rank as c_int, state.link.size() as c_int);
        // SAFETY: the configuration is whole, and `raw` stays in place for as long as the watchdog runs.
        let mut start =
            |raw: &mut _| unsafe { nccl::ncclCommInitRankConfig(raw, size, id, rank, &mut config) };
        state.watch_over(&mut || state.call(&mut start).map(|()| None))?;
        Ok(this)
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.0.is_dropped.store(true, Release);
        self.0.await_end();
    }
}

fn spawn(name: &str, state: &Arc<State>, context: &Context, job: fn(&State)) -> Result<()> {
    let (state, context) = (state.clone(), context.clone());
    let run = move || {
        let bound = context.with_current(|| {
            job(&state);
            Ok(())
        });
        // After a device fault the context is refused, but the peers must still be let go.
        if let Err(error) = bound {
            state.fail(error);
            job(&state);
        }
    };
    match thread::Builder::new()
        .name(name.into())
        .spawn(|| guard_exit(run))
    {
        Ok(_) => Ok(()),
        Err(error) => Err(Error::new(
            ErrorKind::Io,
            format!("cannot start a thread: {error}"),
        )),
    }
}

fn observe(state: &State) {
    while !state.is_ending.load(Acquire) {
        let oldest = lock(&state.work).ends.front().cloned();
        match oldest.as_ref().map(|end| end.is_done()) {
            Some(Ok(true)) => {
                state.look_for_failed_peers();
                let mut work = lock(&state.work);
                work.ends.pop_front();
                work.finished += 1;
            }
            Some(Err(error)) if state.check().is_ok() => drop(state.fail(error)),
            _ => thread::sleep(INTERVAL),
        }
    }
    // Events hold the context, and a stream of that context may hold this state.
    let ends = mem::take(&mut lock(&state.work).ends);
    drop(ends);
}

fn watch(state: &State) {
    let mut stall = None;
    while state.check().is_ok() && !state.is_dropped.load(Acquire) && !is_exiting() {
        match inspect(state, &mut stall) {
            Ok(()) => thread::sleep(INTERVAL),
            Err(error) => drop(state.fail(error)),
        }
    }
    let exit = || Error::new(ErrorKind::Io, "the process is exiting");
    // A drop has waited for the work.
    if !state.is_dropped.load(Acquire) && !has_finished_all(state) {
        state.fail(exit());
        state.has_cut_work_short.store(true, Release);
    }
    state.is_ending.store(true, Release);
    state.link.close(state.failure.get());
    let raw = mem::replace(&mut lock(&state.raw).0, ptr::null_mut());
    if !raw.is_null() {
        // SAFETY: it is live, and no other thread has it any more.
        unsafe { end(state, raw) };
    }
    if is_exiting() {
        // An exit handler must not replay a graph.
        state.fail(exit());
    }
    state.has_ended.store(true, Release);
}

fn has_finished_all(state: &State) -> bool {
    let last_look = Deadline::after(LAST_LOOK);
    while !lock(&state.work).ends.is_empty() && !last_look.has_passed() {
        thread::sleep(INTERVAL / 10);
    }
    lock(&state.work).oldest().is_none()
}

/// The time of each piece of work runs from the end of the one before it.
fn inspect(state: &State, stall: &mut Option<Stall>) -> Result<()> {
    // A thread that holds the lock is asking the same.
    if let Ok(raw) = state.raw.try_lock()
        && !raw.0.is_null()
    {
        // SAFETY: it is locked.
        unsafe { is_idle(raw.0) }.map_err(|error| state.blame(error))?;
    }
    let work = lock(&state.work);
    // A call that is still being made keeps its own deadline.
    let (Some(finished), is_on_device) = (work.oldest(), !work.ends.is_empty()) else {
        return Ok(());
    };
    drop(work);
    stall.take_if(|stall| stall.finished != finished);
    let stall = stall.get_or_insert_with(|| Stall {
        finished,
        deadline: state.deadline(),
        after_a_loss: None,
    });
    // Between the GPUs of one host, NCCL itself never learns that a peer has gone.
    if let Some(loss) = state.link.lost_peer() {
        let patience = stall
            .after_a_loss
            .get_or_insert(Deadline::after(AFTER_A_LOSS));
        if patience.has_passed() {
            return Err(loss);
        }
    }
    match is_on_device && stall.deadline.has_passed() {
        true => Err(stall.deadline.missed(UNFINISHED)),
        false => Ok(()),
    }
}

/// # Safety
/// `raw` is live, and this is its last use.
unsafe fn end(state: &State, raw: ncclComm_t) {
    // SAFETY: the caller's promise.
    unsafe {
        // A finished send may still be on its way to the peer, and an abort would lose it.
        let is_flushed =
            state.check().is_ok() && state.settle(raw, nccl::ncclCommFinalize(raw)).is_ok();
        let _ = match is_flushed {
            true => nccl::ncclCommDestroy(raw),
            false => nccl::ncclCommAbort(raw),
        };
    }
}
