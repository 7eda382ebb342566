//! The life of NCCL's communicator: made without blocking, watched by a thread, and ended by that thread.
//!
//! Ending one can block for as long as a peer or a graph likes, which is why no user's thread does it.

use std::collections::VecDeque;
use std::ffi::{CStr, c_int};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use std::{mem, ptr, thread};

use cuda_driver::{Context, Error, ErrorKind, Event, Result};
use cuda_sys::nccl::{self, ncclComm_t, ncclConfig_t, ncclResult_t, ncclUniqueId};

use crate::link::{Deadline, Link};
use crate::lock;

const WATCH_INTERVAL: Duration = Duration::from_millis(10);
/// The longest that a user's thread waits for the communicator to end.
const GRACE: Duration = Duration::from_secs(5);

pub(crate) type RawResult = std::result::Result<(), cuda_sys::Error<ncclResult_t>>;

/// Null before it is made, and once the watchdog has taken it.
struct Raw(ncclComm_t);

// SAFETY: any thread may use a communicator, one at a time.
unsafe impl Send for Raw {}

/// What a communicator shares with its watchdog.
pub(crate) struct State {
    pub(crate) link: Link,
    pub(crate) timeout: Mutex<Duration>,
    raw: Mutex<Raw>,
    /// The end of each unfinished group, oldest first.
    pending: Mutex<VecDeque<Event>>,
    failure: OnceLock<Error>,
    is_dropped: AtomicBool,
    has_ended: AtomicBool,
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
            raw: Mutex::new(Raw(ptr::null_mut())),
            pending: Mutex::default(),
            failure: OnceLock::new(),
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
        this.0.call(&mut |raw| unsafe {
            nccl::ncclCommInitRankConfig(raw, size, id, rank, &mut config)
        })?;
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
        self.link.close();
        first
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
            let error = self.fail(error);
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
        let deadline = self.deadline();
        let mut pause = Duration::from_micros(1);
        while !is_done()? {
            self.check()?;
            if deadline.has_passed() {
                return Err(deadline.missed(what));
            }
            thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_micros(500));
        }
        self.check()
    }

    /// Gives the work before `end` a deadline.
    pub(crate) fn expect(&self, end: Event) {
        lock(&self.pending).push_back(end);
    }

    fn await_end(&self) {
        let grace = Deadline::after(GRACE);
        while !self.has_ended.load(Ordering::Acquire) && !grace.has_passed() {
            thread::sleep(Duration::from_millis(1));
        }
    }

    fn watch(&self, context: &Context) {
        let mut oldest = None;
        while self.failure.get().is_none() && !self.is_dropped.load(Ordering::Acquire) {
            match self.inspect(&mut oldest) {
                Ok(()) => thread::sleep(WATCH_INTERVAL),
                Err(error) => drop(self.fail(error)),
            }
        }
        self.link.close();
        let mut raw = mem::replace(&mut lock(&self.raw).0, ptr::null_mut());
        let mut end = || {
            self.end(mem::replace(&mut raw, ptr::null_mut()));
            Ok(())
        };
        // After a device fault the context is refused, but the peers must still be let go.
        let _ = context.with_current(&mut end).or_else(|_| end());
        self.has_ended.store(true, Ordering::Release);
    }

    /// `oldest` is the group being waited for, whose time runs from the end of the one before it.
    fn inspect(&self, oldest: &mut Option<(Event, Deadline)>) -> Result<()> {
        // A thread that holds the lock is asking the same.
        if let Ok(raw) = self.raw.try_lock()
            && !raw.0.is_null()
        {
            is_idle(raw.0)?;
        }
        loop {
            if let Some((end, deadline)) = oldest
                && !end.is_done()?
            {
                return match deadline.has_passed() {
                    true => Err(deadline.missed("an operation of NCCL did not finish")),
                    false => Ok(()),
                };
            }
            let next = lock(&self.pending).pop_front();
            *oldest = next.map(|end| (end, self.deadline()));
            if oldest.is_none() {
                return Ok(());
            }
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
    let error = Error::from(error);
    // SAFETY: the communicator is not used, and may be null.
    match unsafe { nccl::ncclGetLastError(ptr::null_mut()) } {
        // SAFETY: it points to a static buffer that ends in a zero.
        Ok(text) if !text.is_null() => match unsafe { CStr::from_ptr(text) }.to_bytes().to_vec() {
            text if text.is_empty() => error,
            text => error.noting(format_args!(
                "NCCL last said: {}",
                String::from_utf8_lossy(&text).trim()
            )),
        },
        _ => error,
    }
}
