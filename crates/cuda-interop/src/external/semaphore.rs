//! Semaphores, which order another API's work with ours and pass memory between the two.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use cuda_driver::{Context, Custody, Stream, Tracked, refuse};
use cuda_sys::driver::{self as sys, CUexternalSemaphore};

use super::mapping::{RELEASED, check_can_take};
use super::memory::not_imported;
use super::{Mapping, SemaphoreHandle};
use crate::raw::{Handle, written};
use crate::{Error, ErrorKind, Result};

/// A semaphore or fence of another API, which streams wait for and signal.
///
/// A **timeline** holds a number that only rises, and its calls take a value. A **binary** one is
/// signalled and waited for in turn, and its calls take `None`. Dropping it blocks until our waits
/// and signals have run. The [module's example](super) shows one.
#[doc(alias = "CUexternalSemaphore")]
pub struct ExternalSemaphore {
    /// Calls count as reading it, since a wait must not hold up a later signal on another stream.
    handle: Tracked<Imported>,
    /// The last value that we signalled. Signals count as writing it, so they run in program order.
    signalled: Tracked<AtomicU64>,
    is_timeline: bool,
}

struct Imported(Handle<sys::CUextSemaphore_st>);

impl Drop for Imported {
    fn drop(&mut self) {
        // SAFETY: the semaphore is ours, and our waits and signals have run.
        let _ = unsafe { sys::cuDestroyExternalSemaphore(self.0.0) };
    }
}

impl ExternalSemaphore {
    /// Imports a semaphore that was made on the context's GPU.
    ///
    /// # Safety
    /// The handle is of its kind: a timeline's is not given as a binary one's, nor the reverse.
    ///
    /// # Errors
    /// If the driver rejects the handle.
    #[doc(alias = "cuImportExternalSemaphore")]
    pub unsafe fn import(context: &Context, handle: SemaphoreHandle) -> Result<Self> {
        let is_timeline = handle.is_timeline();
        let (description, handle) = handle.describe();
        let raw = context.with_current(|| {
            // SAFETY: the handle is open, the caller vouches for it, and the call writes a new one.
            let import = |raw| unsafe { sys::cuImportExternalSemaphore(raw, &description) };
            handle.import(|| written(import)).map_err(|error| {
                not_imported(
                    error,
                    context,
                    format_args!("a {} semaphore", kind(is_timeline)),
                )
            })
        })?;
        Ok(Self {
            handle: Tracked::new(context, Imported(Handle(raw))),
            signalled: Tracked::new(context, AtomicU64::new(0)),
            is_timeline,
        })
    }

    /// Makes `stream` wait until the semaphore has reached `value`, and takes `mappings` from the
    /// other API. It does not block. Our work on them, on any stream, follows the wait.
    ///
    /// A timeline may be waited for before its signal is submitted. Until then, whatever waits for
    /// the whole GPU blocks too, such as loading a module or freeing memory outside a pool.
    ///
    /// ```no_run
    /// # use cuda_interop::{cuda_driver::Stream, external::*};
    /// # fn take(stream: &Stream, binary: &ExternalSemaphore, depth: &ExternalImage<f32>) -> cuda_interop::Result<()> {
    /// // SAFETY: the submission that renders the image signals the semaphore.
    /// unsafe { binary.wait(stream, None, &[depth]) }?;
    /// let distances = stream.download_region(depth)?;
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Safety
    /// The other API's work on the mappings has finished when the semaphore reaches the value, and it
    /// starts no more until we have given them back. A binary semaphore's signal has been submitted,
    /// and nothing else waits for that signal.
    ///
    /// # Errors
    /// If we own a mapping already, the value does not suit the semaphore's kind, or the stream is
    /// capturing or of another context. Nothing has then been enqueued.
    #[doc(alias = "cuWaitExternalSemaphoresAsync")]
    pub unsafe fn wait(
        &self,
        stream: &Stream,
        value: impl Into<Option<u64>>,
        mappings: &[&dyn Mapping],
    ) -> Result<()> {
        let mut wait = sys::CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS::default();
        wait.params.fence.value = self.check(stream, value.into())?;
        let mut custodies = mappings.iter().map(|mapping| mapping.custody());
        (custodies.clone()).try_for_each(|custody| check_can_take(custody, stream))?;
        Custody::before_waiting(stream)?;
        // SAFETY: the wait uses only the semaphore, and the caller vouches for its signal.
        unsafe {
            stream.with_raw(&[self.handle.read()], |raw| {
                Ok(sys::cuWaitExternalSemaphoresAsync(
                    &self.as_raw(),
                    &wait,
                    1,
                    raw,
                )?)
            })
        }?;
        custodies.try_for_each(|custody| custody.take_back(stream))
    }

    /// Gives `mappings` to the other API, and sets the semaphore to `value` once `stream` and all
    /// our work on them, on any stream, have finished. It does not block.
    ///
    /// ```no_run
    /// # use cuda_interop::{cuda_driver::Stream, external::*};
    /// # fn give(stream: &Stream, timeline: &ExternalSemaphore, a: &ExternalBuffer<f32>, b: &ExternalImage<u8>)
    /// # -> cuda_interop::Result<()> {
    /// timeline.signal(stream, 7, &[a, b])?;
    /// assert!(stream.download(a).is_err());
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    /// If we do not own a mapping, the value does not suit the semaphore's kind or is not above the
    /// last that we signalled, or the stream is capturing or of another context. Nothing has then
    /// changed hands.
    #[doc(alias = "cuSignalExternalSemaphoresAsync")]
    pub fn signal(
        &self,
        stream: &Stream,
        value: impl Into<Option<u64>>,
        mappings: &[&dyn Mapping],
    ) -> Result<()> {
        let value = self.check(stream, value.into())?;
        let mut given = 0;
        let outcome = (mappings.iter())
            .try_for_each(|mapping| {
                mapping
                    .custody()
                    .lend(stream, RELEASED)
                    .map(|()| given += 1)
            })
            .and_then(|()| self.enqueue_signal(stream, value));
        if outcome.is_err() {
            for mapping in &mappings[..given] {
                // If this fails too, work on it stays refused.
                let _ = mapping.custody().take_back(stream);
            }
        }
        outcome
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        self.handle.context()
    }

    /// The driver's handle. Raw work that uses it must have finished before it is dropped.
    pub fn as_raw(&self) -> CUexternalSemaphore {
        self.handle.0.0
    }

    fn enqueue_signal(&self, stream: &Stream, value: u64) -> Result<()> {
        let mut signal = sys::CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS::default();
        signal.params.fence.value = value;
        // No two threads are in here at once.
        let enqueue = |raw| {
            let last = self.signalled.load(Ordering::Relaxed);
            if self.is_timeline && value <= last {
                refuse!("a timeline only rises, so it cannot be set to {value} after {last}");
            }
            // SAFETY: the semaphore and the stream are live, and the call reads one of each list.
            unsafe { sys::cuSignalExternalSemaphoresAsync(&self.as_raw(), &signal, 1, raw) }?;
            self.signalled.store(value, Ordering::Relaxed);
            Ok(())
        };
        // SAFETY: the signal uses only the semaphore.
        unsafe { stream.with_raw(&[self.handle.read(), self.signalled.write()], enqueue) }
    }

    /// The value to pass to the driver.
    fn check(&self, stream: &Stream, value: Option<u64>) -> Result<u64> {
        if stream.context() != self.context() {
            refuse!(
                "{self:?} belongs to another context than the stream's, {:?}",
                stream.context()
            );
        }
        if stream.is_capturing() {
            let message = "a graph cannot capture an external semaphore; wait before its launch, \
                           and signal after it";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        match (self.is_timeline, value) {
            (true, None) => refuse!("a timeline semaphore needs a value"),
            (false, Some(value)) => {
                refuse!("a binary semaphore takes `None`, not the value {value}")
            }
            _ => Ok(value.unwrap_or(0)),
        }
    }
}

fn kind(is_timeline: bool) -> &'static str {
    if is_timeline { "timeline" } else { "binary" }
}

impl fmt::Debug for ExternalSemaphore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "ExternalSemaphore({} in {:?})",
            kind(self.is_timeline),
            self.context()
        )
    }
}
