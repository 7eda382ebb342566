//! Points in a stream's work, for timing and for ordering by hand.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::time::Duration;

use cuda_sys::driver::{
    self as sys, CUevent, CUevent_record_flags, CUevent_st, CUevent_wait_flags, CUresult,
};

use crate::error::refuse;
use crate::order::{Backing, Resource};
use crate::raw::{Handle, RawResult, is_ready, output};
use crate::{Access, Context, Result, Stream};

/// A point in a stream's work, made by [`Stream::record_event`] or [`Context::new_event`].
///
/// Work that shares buffers is ordered without events. They are for timing, and for order that no
/// buffer implies. A graph keeps the events that it records or waits for.
pub struct Event {
    raw: Handle<CUevent_st>,
    resource: Resource,
    owned: bool,
}

// A panic cannot leave one half changed.
impl UnwindSafe for Event {}
impl RefUnwindSafe for Event {}

struct Created(Handle<CUevent_st>);

impl Drop for Created {
    fn drop(&mut self) {
        // SAFETY: the event is ours, no graph has it, and the driver keeps it for enqueued waits.
        let _ = unsafe { sys::cuEventDestroy_v2(self.0.0) };
    }
}

impl Context {
    /// An event to [`record`](Event::record) later, and any number of times. Until then it counts as
    /// complete, and has no time.
    #[doc(alias = "cuEventCreate")]
    pub fn new_event(&self) -> Result<Event> {
        // SAFETY: the call writes the handle of a new event.
        unsafe { Event::adopt(self, |raw| sys::cuEventCreate(raw, 0)) }
    }
}

impl Stream {
    /// An event that completes when all work enqueued so far has. In a capture, use [`Event::record`].
    #[doc(alias = "cuEventRecord", alias = "cuEventCreate")]
    pub fn record_event(&self) -> Result<Event> {
        self.check_not_capturing("recording a new event")
            .map_err(|error| {
                error.noting(", or have each replay record one with `Event::record`")
            })?;
        let event = self.context().new_event()?;
        event.record(self).map(|()| event)
    }

    /// Makes later work on this stream wait for an event, which may be of another context.
    ///
    /// In a capture, each replay waits for what the event stands for by then. That needs an event of
    /// this context that is not borrowed.
    #[doc(alias = "cuStreamWaitEvent")]
    pub fn wait_event(&self, event: &Event) -> Result<()> {
        let (access, flags) = match self.is_capturing() {
            true => (
                Some(event.in_graph(false)?),
                CUevent_wait_flags::CU_EVENT_WAIT_EXTERNAL,
            ),
            false => (None, CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT),
        };
        // SAFETY: waiting touches no memory, and only a graph needs the event after the call.
        unsafe {
            self.with_raw(access.as_slice(), |raw| {
                Ok(sys::cuStreamWaitEvent(raw, event.as_raw(), flags.0)?)
            })
        }
    }
}

impl Event {
    /// Borrows an event that other code made. It is never destroyed from here.
    ///
    /// # Safety
    /// `raw` must be an event of `context` that stays valid until this value is dropped.
    pub unsafe fn borrow_raw(context: &Context, raw: CUevent) -> Result<Self> {
        if raw.is_null() {
            refuse!("the event to borrow is null");
        }
        Ok(Self {
            raw: Handle(raw),
            resource: Resource::event(context, Backing::None),
            owned: false,
        })
    }

    /// # Safety
    /// `create` must write the handle of an event of `context` that is then ours to destroy.
    pub(crate) unsafe fn adopt(
        context: &Context,
        create: impl FnOnce(&mut CUevent) -> RawResult,
    ) -> Result<Self> {
        let raw = Handle(context.with_current(|| output(create))?);
        Ok(Self {
            raw,
            resource: Resource::event(context, Backing::Owned(Box::new(Created(raw)))),
            owned: true,
        })
    }

    /// Makes the event stand for all work enqueued on `stream` so far. Waits that are already
    /// enqueued keep their meaning.
    ///
    /// In a capture, each replay records it. So events can time a part of a graph:
    ///
    /// ```no_run
    /// # let context = cuda_driver::Context::new(0)?;
    /// # let stream = context.new_stream()?;
    /// let (start, end) = (context.new_event()?, context.new_event()?);
    /// let mut x = stream.alloc::<f32>(1 << 20)?;
    /// let graph = stream.capture(|stream| {
    ///     start.record(stream)?;
    ///     stream.fill(&mut x, 1.0)?;
    ///     end.record(stream)
    /// })?;
    /// graph.launch(&stream)?;
    /// println!("the fill took {:?}", end.elapsed_since(&start)?);
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "cuEventRecord", alias = "cuEventRecordWithFlags")]
    pub fn record(&self, stream: &Stream) -> Result<()> {
        stream.context().check_owns(self.context(), "the event")?;
        let event = self.as_raw();
        if !stream.is_capturing() {
            // SAFETY: both handles are live and of this context.
            let record = || Ok(unsafe { sys::cuEventRecord(event, stream.as_raw()) }?);
            return self.context().with_current(record);
        }
        let flags = CUevent_record_flags::CU_EVENT_RECORD_EXTERNAL.0;
        // SAFETY: recording touches no memory, and the graph keeps the event.
        unsafe {
            stream.with_raw(&[self.in_graph(true)?], |raw| {
                Ok(sys::cuEventRecordWithFlags(event, raw, flags)?)
            })
        }
    }

    /// What a node declares that records it, or else waits for it.
    pub(crate) fn in_graph(&self, records: bool) -> Result<Access<'_>> {
        if !self.owned {
            refuse!(
                "a graph cannot keep a borrowed event alive; use one from `Context::new_event`"
            );
        }
        Ok(Access::whole(&self.resource, records))
    }

    /// The driver's handle.
    pub fn as_raw(&self) -> CUevent {
        self.raw.0
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        self.resource.context()
    }

    /// Blocks until the event has completed.
    #[doc(alias = "cuEventSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the event is live.
        self.context()
            .with_current(|| Ok(unsafe { sys::cuEventSynchronize(self.as_raw()) }?))
    }

    /// Whether the event has completed. It does not block.
    #[doc(alias = "cuEventQuery")]
    pub fn is_done(&self) -> Result<bool> {
        // SAFETY: the event is live.
        self.context()
            .with_current(|| is_ready(unsafe { sys::cuEventQuery(self.as_raw()) }))
    }

    /// The device time from `start` to this event, to about a microsecond. It blocks until both
    /// have completed, and fails if `start` was the later one.
    #[doc(alias = "cuEventElapsedTime", alias = "CudaStopWatch")]
    pub fn elapsed_since(&self, start: &Event) -> Result<Duration> {
        self.context()
            .check_owns(start.context(), "the start event")?;
        start.synchronize()?;
        self.synchronize()?;
        let milliseconds =
            self.context()
                .with_current(|| {
                    // SAFETY: both events are live, and the call writes one number.
                    output(|time| unsafe {
                        sys::cuEventElapsedTime(time, start.as_raw(), self.as_raw())
                    })
                })
                .map_err(
                    |error| match error.is(CUresult::CUDA_ERROR_INVALID_HANDLE) {
                        true => error
                            .noting("; or one of the events was never recorded, or has no timing"),
                        false => error,
                    },
                )?;
        match Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3) {
            Ok(time) => Ok(time),
            Err(_) => refuse!(
                "the start event completed {} ms after the end event",
                -milliseconds
            ),
        }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event({:p} in {:?})", self.as_raw(), self.context())
    }
}
