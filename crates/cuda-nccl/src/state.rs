//! What a communicator shares with its watchdog and its graphs, and the steps of each of its calls.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, TryLockError};
use std::time::Duration;
use std::{ptr, thread};

use cuda_driver::{Context, Error, ErrorKind, Event, Result, Stream, refuse};
use cuda_sys::nccl::{ncclComm_t, ncclResult_t};

use crate::agreement::{self, Texts};
use crate::deadline::Deadline;
use crate::link::Link;
use crate::lock;
use crate::raw::{Raw, RawResult, explained, is_idle};

/// The longest that a user's thread waits for the communicator to end.
const GRACE: Duration = Duration::from_secs(5);
/// A wait yields for this long before it sleeps, since a sleep takes longer than most calls of NCCL.
const BUSY_WAIT: Duration = Duration::from_micros(300);
/// How far the host may run ahead, in groups. NCCL's own queues have no deadline, and after an abort each
/// kernel that is queued still has to start and give up.
const MOST_UNFINISHED: usize = 32;
pub(crate) const UNFINISHED: &str = "an operation of NCCL did not finish";

pub(crate) struct State {
    pub(crate) link: Link,
    pub(crate) timeout: Mutex<Duration>,
    pub(crate) is_checked: AtomicBool,
    /// Only its identity, so that a stream which keeps this state does not keep the context.
    context: usize,
    /// Held from a comparison until its work is enqueued, so that both happen in one order.
    turn: Mutex<()>,
    /// How many groups have been captured with each peer.
    pub(crate) captured: Mutex<BTreeMap<usize, u64>>,
    pub(crate) raw: Mutex<Raw>,
    pub(crate) work: Mutex<Work>,
    pub(crate) failure: OnceLock<Error>,
    pub(crate) is_dropped: AtomicBool,
    /// Set before an abort, ours or a peer's, ends kernels that have not finished.
    pub(crate) has_cut_work_short: AtomicBool,
    pub(crate) is_ending: AtomicBool,
    pub(crate) has_ended: AtomicBool,
}

/// What has been handed to NCCL, and is not known to be over.
#[derive(Default)]
pub(crate) struct Work {
    /// Those that are being enqueued, or that failed halfway.
    open_calls: usize,
    /// The end of each group or replay, oldest first.
    pub(crate) ends: VecDeque<Arc<Event>>,
    /// How many have finished in all.
    pub(crate) finished: u64,
}

impl Work {
    /// The number of the oldest, if there is any.
    pub(crate) fn oldest(&self) -> Option<u64> {
        (self.open_calls > 0 || !self.ends.is_empty()).then_some(self.finished)
    }
}

impl State {
    pub(crate) fn new(link: Link, context: &Context, timeout: Duration) -> Self {
        Self {
            link,
            timeout: Mutex::new(timeout),
            is_checked: AtomicBool::new(true),
            context: context.as_raw().addr(),
            turn: Mutex::new(()),
            captured: Mutex::default(),
            raw: Mutex::new(Raw(ptr::null_mut())),
            work: Mutex::default(),
            failure: OnceLock::new(),
            is_dropped: AtomicBool::new(false),
            has_cut_work_short: AtomicBool::new(false),
            is_ending: AtomicBool::new(false),
            has_ended: AtomicBool::new(false),
        }
    }

    pub(crate) fn deadline(&self) -> Deadline {
        Deadline::after(*lock(&self.timeout))
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Breaks the communicator for good, and returns the first cause of that.
    pub(crate) fn fail(&self, error: Error) -> Error {
        // A peer's aborted kernel still signals its neighbours, so ours may end with the wrong elements.
        let is_in_doubt = error.kind() == ErrorKind::Io && self.check().is_ok() && self.is_busy();
        self.has_cut_work_short
            .fetch_or(is_in_doubt, Ordering::Release);
        let first = self.failure.get_or_init(|| error).clone();
        // The child of a fork shares the sockets with its parent, whose communicator is not broken.
        if !cuda_sys::process::driver_is_inherited() {
            self.link.close(Some(&first));
        }
        first
    }

    /// Whether some work has not yet been seen to finish.
    fn is_busy(&self) -> bool {
        !lock(&self.work).ends.is_empty()
    }

    /// Comes between seeing that work has finished and trusting it. A peer says that it has failed
    /// before it aborts.
    pub(crate) fn look_for_failed_peers(&self) {
        if self.check().is_ok()
            && self.is_busy()
            && let Some(loss) = self.link.failed_peer()
        {
            self.fail(loss);
        }
    }

    /// Refuses another context, a stream callback and the child of a fork, and breaks nothing.
    pub(crate) fn check_caller(&self, context: &Context) -> Result<()> {
        if context.as_raw().addr() != self.context {
            refuse!("the stream belongs to another context than the communicator");
        }
        context.with_current(|| Ok(()))
    }

    /// The wait has a deadline, since a graph takes the turns of several communicators.
    pub(crate) fn take_turn(&self, context: &Context) -> Result<MutexGuard<'_, ()>> {
        self.check_caller(context)?;
        let mut turn = None;
        self.poll("another thread did not finish its call", &mut || {
            turn = match self.turn.try_lock() {
                Ok(turn) => Some(turn),
                Err(TryLockError::Poisoned(turn)) => Some(turn.into_inner()),
                Err(TryLockError::WouldBlock) => None,
            };
            Ok(turn.is_some())
        })
        .map_err(|error| self.fail(error))?;
        Ok(turn.expect("the wait is over"))
    }

    /// Compares `texts` with the peers'. From then on they count on this rank, so any failure is for good.
    pub(crate) fn agree(&self, texts: &Texts) -> Result<()> {
        if !self.is_checked.load(Ordering::Relaxed) {
            return Ok(());
        }
        agreement::agree(&self.link, texts, self.deadline()).map_err(|error| self.fail(error))
    }

    /// Runs `calls`, which put NCCL's work on `stream`, and gives that work a deadline.
    pub(crate) fn enqueue(
        &self,
        stream: &Stream,
        calls: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let oldest = lock(&self.work)
            .ends
            .iter()
            .nth_back(MOST_UNFINISHED - 1)
            .cloned();
        if let Some(oldest) = oldest.filter(|_| !stream.is_capturing()) {
            (self.poll(UNFINISHED, &mut || oldest.is_done())).map_err(|error| self.fail(error))?;
        }
        self.watch_over(&mut || {
            calls()?;
            let end = (!stream.is_capturing()).then(|| stream.record_event());
            end.transpose()
        })
    }

    /// `calls` return the end of their work on the GPU, if they have any.
    pub(crate) fn watch_over(
        &self,
        calls: &mut dyn FnMut() -> Result<Option<Event>>,
    ) -> Result<()> {
        {
            // Under the lock, so that the watchdog's last look finds whatever passes the check.
            let mut work = lock(&self.work);
            self.check()?;
            work.open_calls += 1;
        }
        let end = calls().map_err(|error| self.fail(error))?;
        let mut work = lock(&self.work);
        // The abort may have come first, and then an event that is done proves nothing.
        self.check()?;
        work.open_calls -= 1;
        match end {
            Some(end) => work.ends.push_back(Arc::new(end)),
            None => work.finished += 1,
        }
        Ok(())
    }

    /// Makes calls with the communicator, and waits until NCCL has done their work on the host.
    pub(crate) fn call(&self, calls: &mut dyn FnMut(&mut ncclComm_t) -> RawResult) -> Result<()> {
        let mut raw = lock(&self.raw);
        // The watchdog takes the communicator only after a failure or a drop.
        self.check()?;
        let outcome = calls(&mut raw.0);
        // SAFETY: it is locked.
        let settled = unsafe { self.settle(raw.0, outcome) };
        drop(raw);
        settled.map_err(|error| {
            let error = self.fail(self.blame(error));
            // NCCL's own thread may still be about to launch, and the abort stops it.
            self.await_end();
            error
        })
    }

    /// # Safety
    /// The caller has `raw` to itself, and it is live or null.
    pub(crate) unsafe fn settle(&self, raw: ncclComm_t, outcome: RawResult) -> Result<()> {
        match outcome {
            Ok(())
            | Err(cuda_sys::Error::Status {
                code: ncclResult_t::ncclInProgress,
                ..
            }) => {}
            Err(error) => return Err(explained(error)),
        }
        // SAFETY: the caller's promise.
        let mut is_done = || unsafe { is_idle(raw) };
        self.poll("NCCL did not reach the other ranks", &mut is_done)
    }

    /// Waits for `is_done`, a failure or the deadline.
    pub(crate) fn poll(&self, what: &str, is_done: &mut dyn FnMut() -> Result<bool>) -> Result<()> {
        let (deadline, busy) = (self.deadline(), Deadline::after(BUSY_WAIT));
        while !is_done()? {
            self.check()?;
            if deadline.has_passed() {
                return Err(deadline.missed(what));
            }
            match busy.has_passed() {
                true => thread::sleep(BUSY_WAIT / 3),
                false => thread::yield_now(),
            }
        }
        self.check()
    }

    pub(crate) fn await_end(&self) {
        let grace = Deadline::after(GRACE);
        while !self.has_ended.load(Ordering::Acquire) && !grace.has_passed() {
            thread::sleep(Duration::from_millis(1));
        }
    }

    /// NCCL's own errors do not say which rank has gone.
    pub(crate) fn blame(&self, error: Error) -> Error {
        match self.link.lost_peer() {
            Some(loss) => error.during(loss).of_kind(ErrorKind::Io),
            None => error,
        }
    }
}
