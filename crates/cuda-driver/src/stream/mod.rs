//! Streams, and the one way to enqueue work on them.

mod address;
pub(crate) mod attachment;
mod attribute;
mod callback;
mod completion;
mod event;
mod host;
mod raw_work;
mod values;

use std::ops::RangeInclusive;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::{fmt, mem};

pub use address::AddressGuard;
pub use attribute::{FenceDomain, L2Window};
pub use completion::Completion;
use cuda_sys::driver::{self as sys, CUstream, CUstream_flags};
pub use event::Event;
pub use host::HostBuffers;
pub(crate) use host::HostFunction;
pub use values::{Until, ValueOp, Word, WordMut, WordValue};

use crate::error::refuse;
use crate::graph::Capture;
use crate::order::{Span, Timeline};
use crate::raw::{is_ready, output};
use crate::{Context, DeviceBuffer, Error, ErrorKind, GreenContext, Result};

/// A queue of device work, which runs in order and alongside that of other streams.
///
/// Streams order themselves: work waits for whatever other streams did earlier to the memory that
/// it uses. Clones are the same stream. Dropping the last one does not block or cancel anything.
#[derive(Clone)]
pub struct Stream(Arc<Shared>);

struct Shared {
    context: Context,
    timeline: Arc<Timeline>,
    owned: bool,
    /// The graph that this stream's work goes into, instead of running.
    capture: Option<Arc<Capture>>,
    /// The share of the GPU that it is confined to.
    green: Option<GreenContext>,
    attachments: attachment::Attachments,
    /// What [`with_scratch`](crate::library::with_scratch) last lent.
    scratch: Mutex<Option<DeviceBuffer<u8>>>,
    /// Small buffers that are ready for a library's next results.
    results: Mutex<Vec<DeviceBuffer<u8>>>,
    /// Whether one has been set, so that forks and captures have to take them over.
    has_attributes: AtomicBool,
}

impl Context {
    /// A new stream, which does not synchronise with the legacy default stream.
    ///
    /// The driver may first wait for the device, so make streams ahead of work that waits for the host.
    #[doc(alias = "cuStreamCreate")]
    pub fn new_stream(&self) -> Result<Stream> {
        // SAFETY: the call writes one handle.
        let raw =
            self.with_current(|| output(|raw| unsafe { sys::cuStreamCreate(raw, NON_BLOCKING) }))?;
        // SAFETY: the stream is new and of this context.
        Ok(unsafe { Stream::adopt(self, raw, true) })
    }

    /// A new stream with a priority from [`stream_priorities`](Self::stream_priorities).
    #[doc(alias = "cuStreamCreateWithPriority")]
    pub fn new_stream_with_priority(&self, priority: i32) -> Result<Stream> {
        Stream::create(self, None, priority)
    }

    /// The priorities that streams can have. Lower numbers run first, and 0 is the default.
    #[doc(alias = "cuCtxGetStreamPriorityRange")]
    pub fn stream_priorities(&self) -> Result<RangeInclusive<i32>> {
        let (mut last, mut first) = (0, 0);
        self.with_current(|| {
            // SAFETY: the call writes two integers.
            Ok(unsafe { sys::cuCtxGetStreamPriorityRange(&mut last, &mut first) }?)
        })?;
        Ok(first..=last)
    }

    fn create_stream(&self, green: Option<&GreenContext>, priority: i32) -> Result<CUstream> {
        if let Some(green) = green {
            return green.create_stream(priority);
        }
        self.with_current(|| {
            // SAFETY: the call writes one handle.
            output(|raw| unsafe { sys::cuStreamCreateWithPriority(raw, NON_BLOCKING, priority) })
        })
    }
}

const NON_BLOCKING: u32 = CUstream_flags::CU_STREAM_NON_BLOCKING.0;

impl Stream {
    /// # Safety
    /// `raw` is a stream of `context` that outlives the result, which destroys it if `owned`.
    pub(crate) unsafe fn adopt(context: &Context, raw: CUstream, owned: bool) -> Self {
        let timeline = context.0.new_timeline(raw);
        Self(Arc::new(Shared {
            context: context.clone(),
            timeline,
            owned,
            capture: None,
            green: None,
            attachments: Default::default(),
            scratch: Mutex::default(),
            results: Mutex::default(),
            has_attributes: false.into(),
        }))
    }

    pub(crate) fn create(
        context: &Context,
        green: Option<&GreenContext>,
        priority: i32,
    ) -> Result<Self> {
        let allowed = context.stream_priorities()?;
        if !allowed.contains(&priority) {
            refuse!("stream priority {priority} is outside this device's {allowed:?}");
        }
        Ok(Self(Arc::new(Shared {
            context: context.clone(),
            timeline: context
                .0
                .new_timeline(context.create_stream(green, priority)?),
            owned: true,
            capture: None,
            green: green.cloned(),
            attachments: Default::default(),
            scratch: Mutex::default(),
            results: Mutex::default(),
            has_attributes: false.into(),
        })))
    }

    /// The green context that made it, if one did.
    pub fn green_context(&self) -> Option<&GreenContext> {
        self.0.green.as_ref()
    }

    /// A private stream with this one's priority, whose work will go into `capture`.
    pub(crate) fn for_capture(&self, capture: &Arc<Capture>) -> Result<Self> {
        let context = self.context().clone();
        let raw = context.create_stream(self.green_context(), self.priority()?)?;
        let timeline = Timeline::new(Some(raw), &context.0.spare_events);
        Ok(Self(Arc::new(Shared {
            context,
            timeline,
            owned: true,
            capture: Some(capture.clone()),
            green: self.0.green.clone(),
            attachments: Default::default(),
            scratch: Mutex::default(),
            results: Mutex::default(),
            has_attributes: false.into(),
        })))
    }

    /// Borrows a stream that other code made, or a default stream. It is never destroyed from here.
    ///
    /// Work that other code enqueues is ordered only by the stream itself.
    ///
    /// # Safety
    /// `raw` must stay valid until this value and its clones are dropped, and other code must not
    /// capture it meanwhile. The per-thread default stream must be used on one thread only.
    pub unsafe fn borrow_raw(context: &Context, raw: CUstream) -> Result<Self> {
        // SAFETY: the caller keeps the stream valid, and the call writes one handle.
        let owner =
            context.with_current(|| output(|owner| unsafe { sys::cuStreamGetCtx(raw, owner) }))?;
        if owner != context.as_raw() {
            refuse!("stream {raw:p} belongs to context {owner:p}, not to {context:?}");
        }
        // SAFETY: the caller keeps the stream valid.
        Ok(unsafe { Self::adopt(context, raw, false) })
    }

    /// The driver's handle. To enqueue work that uses our buffers, use [`with_raw`](Self::with_raw).
    #[inline]
    pub fn as_raw(&self) -> CUstream {
        self.0.timeline.stream()
    }

    /// The context that it belongs to.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// Whether its work goes into a graph instead of running.
    #[inline]
    pub fn is_capturing(&self) -> bool {
        self.0.capture.is_some()
    }

    /// A number that no other stream of this process has, and by which profilers know it. In a
    /// capture it is that of the stream that the capture began on.
    #[doc(alias = "cuStreamGetId")]
    pub fn id(&self) -> Result<u64> {
        self.context().with_current(|| {
            // SAFETY: the stream is live, and the call writes one integer.
            output(|id| unsafe { sys::cuStreamGetId(self.running().as_raw(), id) })
        })
    }

    /// Its priority. Lower numbers run first.
    #[doc(alias = "cuStreamGetPriority")]
    pub fn priority(&self) -> Result<i32> {
        self.context().with_current(|| {
            // SAFETY: the stream is live, and the call writes one integer.
            output(|priority| unsafe { sys::cuStreamGetPriority(self.as_raw(), priority) })
        })
    }

    /// Blocks until all work enqueued so far has finished, and reports a fault in any of it, or
    /// the panic of a kernel written in Rust.
    #[doc(alias = "cuStreamSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        self.check_not_capturing("waiting for a stream")?;
        let wait = || self.timeline().synchronize();
        (self.0.attachments).after(|| self.context().with_current(wait))
    }

    /// Whether all work enqueued so far has finished. It does not block.
    #[doc(alias = "cuStreamQuery")]
    pub fn is_done(&self) -> Result<bool> {
        self.check_not_capturing("querying a stream")?;
        let ticket = self.timeline().latest();
        // SAFETY: the stream is live.
        let done = self
            .context()
            .with_current(|| is_ready(unsafe { sys::cuStreamQuery(self.as_raw()) }))?;
        if done {
            self.timeline().note_finished(ticket);
        }
        Ok(done)
    }

    #[inline]
    pub(crate) fn timeline(&self) -> &Arc<Timeline> {
        &self.0.timeline
    }

    pub(crate) fn scratch(&self) -> &Mutex<Option<DeviceBuffer<u8>>> {
        &self.0.scratch
    }

    pub(crate) fn results(&self) -> &Mutex<Vec<DeviceBuffer<u8>>> {
        &self.0.results
    }

    #[inline]
    pub(crate) fn capture_state(&self) -> Option<&Arc<Capture>> {
        self.0.capture.as_ref()
    }

    /// This stream, or in a capture the one that it began on.
    #[inline]
    pub(crate) fn running(&self) -> &Stream {
        self.capture_state()
            .map_or(self, |capture| capture.origin())
    }

    #[inline]
    pub(crate) fn check_not_capturing(&self, action: &str) -> Result<()> {
        if self.is_capturing() {
            let message = format!("{action} cannot be captured in a graph; do it before or after");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        Ok(())
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // They are freed in this stream's order, so before the stream closes.
        drop((mem::take(&mut self.scratch), mem::take(&mut self.results)));
        self.attachments.retire(&self.context, &self.timeline);
        let (timeline, ran_work) = (self.timeline.clone(), self.capture.is_none());
        if !self.owned {
            // The owner may destroy the stream as soon as this returns, so nothing can be deferred.
            if crate::process::check_may_call().is_ok() {
                self.context.dispose(move |_| timeline.close());
            }
            self.timeline.abandon();
            return;
        }
        let green = self.green.take();
        self.context.dispose(move |_| {
            if let Some(green) = green.as_ref().filter(|_| ran_work) {
                (green.access().resource).record_use(&timeline, Span::ALL, false);
            }
            let closed = if ran_work { timeline.close() } else { Ok(()) };
            // SAFETY: the stream is ours and closed; the driver lets its work finish.
            unsafe { sys::cuStreamDestroy_v2(timeline.stream()) }?;
            closed
        });
    }
}

impl PartialEq for Stream {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Stream {}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Stream({:p} on GPU {})",
            self.as_raw(),
            self.context().device().ordinal()
        )
    }
}
