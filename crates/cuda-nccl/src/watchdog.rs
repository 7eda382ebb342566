//! The life of NCCL's communicator: made without blocking, watched by a thread, and ended by that thread.
//!
//! Ending one can block for as long as a peer or a graph likes, which is why no user's thread does it.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, TryLockError};
use std::time::Duration;
use std::{mem, ptr, thread};

use cuda_driver::{Context, Error, ErrorKind, Event, Result, Stream, refuse};
use cuda_sys::nccl::{self, ncclComm_t, ncclConfig_t, ncclResult_t, ncclUniqueId};

use crate::agreement::{self, Texts};
use crate::deadline::Deadline;
use crate::link::Link;
use crate::lock;

const WATCH_INTERVAL: Duration = Duration::from_millis(10);
/// The longest that a user's thread waits for the communicator to end.
const GRACE: Duration = Duration::from_secs(5);
/// How long work may stand still once a peer is lost. One that exited after its last operation has done its part.
const AFTER_A_LOSS: Duration = Duration::from_secs(1);
/// A wait yields for this long before it sleeps, since a sleep takes longer than most calls of NCCL.
const BUSY_WAIT: Duration = Duration::from_micros(300);

pub(crate) type RawResult = std::result::Result<(), cuda_sys::Error<ncclResult_t>>;

/// Null before it is made, and once the watchdog has taken it.
struct Raw(ncclComm_t);

// SAFETY: any thread may use a communicator, one at a time.
unsafe impl Send for Raw {}

/// What a communicator shares with its watchdog and its graphs.
pub(crate) struct State {
    pub(crate) link: Link,
    pub(crate) timeout: Mutex<Duration>,
    pub(crate) is_checked: AtomicBool,
    /// Only its identity, so that a stream which keeps this state does not keep the context.
    context: usize,
    /// Held from a comparison until its work is enqueued, so that both happen in one order.
    turn: Mutex<()>,
    raw: Mutex<Raw>,
    work: Mutex<Work>,
    failure: OnceLock<Error>,
    has_cut_work_short: AtomicBool,
    is_dropped: AtomicBool,
    has_ended: AtomicBool,
}

/// What has been handed to NCCL, and is not known to be over.
#[derive(Default)]
struct Work {
    /// Those that are being enqueued, or that failed halfway.
    open_calls: usize,
    /// The end of each group or replay, oldest first.
    ends: VecDeque<Arc<Event>>,
    /// How many have finished in all.
    finished: u64,
}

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
        let state = Arc::new(State {
            link,
            timeout: Mutex::new(timeout),
            is_checked: AtomicBool::new(true),
            context: context.as_raw().addr(),
            turn: Mutex::new(()),
            raw: Mutex::new(Raw(ptr::null_mut())),
            work: Mutex::default(),
            failure: OnceLock::new(),
            has_cut_work_short: AtomicBool::new(false),
            is_dropped: AtomicBool::new(false),
            has_ended: AtomicBool::new(false),
        });
        let (shared, context) = (state.clone(), context.clone());
        (thread::Builder::new().name("cuda-nccl watchdog".into()))
            .spawn(move || shared.watch(&context))
            .map_err(|error| {
                Error::new(ErrorKind::Io, format!("cannot start a thread: {error}"))
            })?;
        let this = Self(state);
        let (rank, size) = (this.0.link.rank as c_int, this.0.link.size() as c_int);
        let mut config = config();
        // SAFETY: the configuration is whole, and `raw` stays in place for as long as the watchdog runs.
        let mut start =
            |raw: &mut _| unsafe { nccl::ncclCommInitRankConfig(raw, size, id, rank, &mut config) };
        this.0
            .watch_over(&mut || this.0.call(&mut start).map(|()| None))?;
        Ok(this)
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.0.is_dropped.store(true, Ordering::Release);
        self.0.await_end();
    }
}

/// The configuration of NCCL 2.16, which ends after `blocking`. Later releases fill in the rest.
fn config() -> ncclConfig_t {
    // SAFETY: it holds integers and pointers, which may be zero.
    let mut config: ncclConfig_t = unsafe { mem::zeroed() };
    config.size = mem::offset_of!(ncclConfig_t, minCTAs);
    config.magic = 0xcafe_beef;
    config.version = 2_16_05;
    // A call that blocks cannot be given a deadline.
    config.blocking = 0;
    // It lies in that release's padding. This value means "not set".
    config.cgaClusterSize = c_int::MIN;
    config
}

impl State {
    pub(crate) fn deadline(&self) -> Deadline {
        Deadline::after(*lock(&self.timeout))
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Breaks the communicator for good, and returns the first cause of that.
    pub(crate) fn fail(&self, error: Error) -> Error {
        let first = self.failure.get_or_init(|| error).clone();
        // The child of a fork shares the sockets with its parent, whose communicator is not broken.
        if !cuda_sys::process::driver_is_inherited() {
            self.link.close(Some(&first));
        }
        first
    }

    /// Whether it has failed, and ended kernels that had not finished.
    pub(crate) fn has_cut_work_short(&self) -> bool {
        self.has_cut_work_short.load(Ordering::Acquire)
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
        self.watch_over(&mut || {
            calls()?;
            let end = (!stream.is_capturing()).then(|| stream.record_event());
            end.transpose()
        })
    }

    /// `calls` return the end of their work on the GPU, if they have any.
    fn watch_over(&self, calls: &mut dyn FnMut() -> Result<Option<Event>>) -> Result<()> {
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
        let settled = self.settle(raw.0, outcome);
        drop(raw);
        settled.map_err(|error| {
            let error = self.fail(self.blame(error));
            // NCCL's own thread may still be about to launch, and the abort stops it.
            self.await_end();
            error
        })
    }

    fn settle(&self, raw: ncclComm_t, outcome: RawResult) -> Result<()> {
        match outcome {
            Ok(())
            | Err(cuda_sys::Error::Status {
                code: ncclResult_t::ncclInProgress,
                ..
            }) => {}
            Err(error) => return Err(explained(error)),
        }
        self.poll("NCCL did not reach the other ranks", &mut || is_idle(raw))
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

    fn await_end(&self) {
        let grace = Deadline::after(GRACE);
        while !self.has_ended.load(Ordering::Acquire) && !grace.has_passed() {
            thread::sleep(Duration::from_millis(1));
        }
    }

    fn watch(&self, context: &Context) {
        let mut stall = None;
        while self.failure.get().is_none() && !self.is_dropped.load(Ordering::Acquire) {
            match self.inspect(&mut stall) {
                Ok(()) => thread::sleep(WATCH_INTERVAL),
                Err(error) => drop(self.fail(error)),
            }
        }
        self.link.close(self.failure.get());
        if self.check().is_err() && !matches!(self.oldest_work(), Ok(None)) {
            self.has_cut_work_short.store(true, Ordering::Release);
        }
        let mut raw = mem::replace(&mut lock(&self.raw).0, ptr::null_mut());
        let mut end = || {
            self.end(mem::replace(&mut raw, ptr::null_mut()));
            Ok(())
        };
        // After a device fault the context is refused, but the peers must still be let go.
        let _ = context.with_current(&mut end).or_else(|_| end());
        // Events hold the context, and a stream of that context may hold this state.
        let ends = mem::take(&mut lock(&self.work).ends);
        drop(ends);
        self.has_ended.store(true, Ordering::Release);
    }

    /// Forgets what has finished, and returns the number of the oldest work that has not.
    fn oldest_work(&self) -> Result<Option<u64>> {
        loop {
            let work = lock(&self.work);
            let (number, is_calling) = (work.finished, work.open_calls > 0);
            let Some(end) = work.ends.front().cloned() else {
                return Ok(is_calling.then_some(number));
            };
            drop(work);
            if !end.is_done()? {
                return Ok(Some(number));
            }
            let mut work = lock(&self.work);
            work.ends.pop_front();
            work.finished += 1;
        }
    }

    /// The time of each piece of work runs from the end of the one before it.
    fn inspect(&self, stall: &mut Option<Stall>) -> Result<()> {
        // A thread that holds the lock is asking the same.
        if let Ok(raw) = self.raw.try_lock()
            && !raw.0.is_null()
        {
            is_idle(raw.0).map_err(|error| self.blame(error))?;
        }
        let Some(finished) = self.oldest_work()? else {
            return Ok(());
        };
        stall.take_if(|stall| stall.finished != finished);
        let stall = stall.get_or_insert_with(|| Stall {
            finished,
            deadline: self.deadline(),
            after_a_loss: None,
        });
        // Between the GPUs of one host, NCCL itself never learns that a peer has gone.
        if let Some(loss) = self.link.lost_peer()
            && (stall
                .after_a_loss
                .get_or_insert(Deadline::after(AFTER_A_LOSS)))
            .has_passed()
        {
            return Err(loss);
        }
        // A call that is still being made keeps its own deadline.
        match stall.deadline.has_passed() && !lock(&self.work).ends.is_empty() {
            true => Err(stall.deadline.missed("an operation of NCCL did not finish")),
            false => Ok(()),
        }
    }

    /// NCCL's own errors do not say which rank has gone.
    fn blame(&self, error: Error) -> Error {
        match self.link.lost_peer() {
            Some(loss) => error.during(loss).of_kind(ErrorKind::Io),
            None => error,
        }
    }

    fn end(&self, raw: ncclComm_t) {
        if raw.is_null() {
            return;
        }
        // A finished send may still be on its way to the peer, and an abort would lose it.
        // SAFETY: the communicator is live, and no other thread has it any more.
        let is_flushed = self.check().is_ok()
            && self
                .settle(raw, unsafe { nccl::ncclCommFinalize(raw) })
                .is_ok();
        let _ = match is_flushed {
            // SAFETY: as above, and this is its last use.
            true => unsafe { nccl::ncclCommDestroy(raw) },
            // SAFETY: likewise.
            false => unsafe { nccl::ncclCommAbort(raw) },
        };
    }
}

/// Whether NCCL has no work left on the host. The caller has `raw` to itself, and it is live.
fn is_idle(raw: ncclComm_t) -> Result<bool> {
    let mut code = ncclResult_t::ncclSuccess;
    // SAFETY: see above.
    unsafe { nccl::ncclCommGetAsyncError(raw, &mut code) }?;
    match code {
        ncclResult_t::ncclSuccess => Ok(true),
        ncclResult_t::ncclInProgress => Ok(false),
        _ => Err(explained(cuda_sys::Error::Status {
            function: "ncclCommGetAsyncError",
            code,
        })),
    }
}

/// Adds NCCL's last warning, which says more than its status.
pub(crate) fn explained(error: cuda_sys::Error<ncclResult_t>) -> Error {
    // SAFETY: the communicator is not used, and may be null.
    let text = unsafe { nccl::ncclGetLastError(ptr::null_mut()) }.unwrap_or(ptr::null());
    // SAFETY: it is a static buffer whose last byte is always zero. Other threads of NCCL may be writing
    // it, so each byte is read once.
    let byte = |at| unsafe { (*text.add(at).cast::<AtomicU8>()).load(Ordering::Relaxed) };
    let bytes = (0..).take_while(|_| !text.is_null()).map(byte);
    let bytes: Vec<_> = bytes.take_while(|&byte| byte != 0).collect();
    match String::from_utf8_lossy(&bytes).trim() {
        "" => error.into(),
        text => Error::from(error).noting(format_args!("; NCCL last said: {text}")),
    }
}
