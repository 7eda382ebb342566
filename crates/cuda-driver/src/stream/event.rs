//! Points in a stream's work, for timing and for ordering by hand.

use std::time::Duration;

use cuda_sys::driver::{self as sys, CUevent, CUevent_st};

use crate::error::refuse;
use crate::raw::{Handle, is_ready, output};
use crate::{Context, Result, Stream};

/// A point in a stream's work, made by [`Stream::record_event`].
///
/// Work that shares buffers is ordered without events. They are for timing, and for order that no
/// buffer implies.
#[derive(Debug)]
pub struct Event {
    context: Context,
    raw: Handle<CUevent_st>,
    owned: bool,
}

impl Stream {
    /// An event that completes when all work enqueued so far has.
    #[doc(alias = "cuEventRecord", alias = "cuEventCreate")]
    pub fn record_event(&self) -> Result<Event> {
        self.check_not_capturing("recording an event")?;
        self.context().with_current(|| {
            // SAFETY: the call writes one handle.
            let raw = Handle(output(|raw| unsafe { sys::cuEventCreate(raw, 0) })?);
            let event = Event {
                context: self.context().clone(),
                raw,
                owned: true,
            };
            // SAFETY: both handles are live and of this context.
            unsafe { sys::cuEventRecord(raw.0, self.as_raw()) }?;
            Ok(event)
        })
    }

    /// Makes later work on this stream wait for an event, which may be of another context.
    #[doc(alias = "cuStreamWaitEvent")]
    pub fn wait_event(&self, event: &Event) -> Result<()> {
        self.check_not_capturing("waiting for an event")?;
        // SAFETY: waiting touches no memory, and the event need not outlive the call.
        unsafe {
            self.with_raw(&[], |raw| {
                Ok(sys::cuStreamWaitEvent(raw, event.as_raw(), 0)?)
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
            context: context.clone(),
            raw: Handle(raw),
            owned: false,
        })
    }

    /// The driver's handle.
    pub fn as_raw(&self) -> CUevent {
        self.raw.0
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Blocks until the event has completed.
    #[doc(alias = "cuEventSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the event is live.
        self.context
            .with_current(|| Ok(unsafe { sys::cuEventSynchronize(self.as_raw()) }?))
    }

    /// Whether the event has completed. It does not block.
    #[doc(alias = "cuEventQuery")]
    pub fn is_done(&self) -> Result<bool> {
        // SAFETY: the event is live.
        self.context
            .with_current(|| is_ready(unsafe { sys::cuEventQuery(self.as_raw()) }))
    }

    /// The device time from `start` to this event, to about a microsecond. It blocks until both
    /// have completed, and fails if `start` was the later one.
    #[doc(alias = "cuEventElapsedTime", alias = "CudaStopWatch")]
    pub fn elapsed_since(&self, start: &Event) -> Result<Duration> {
        self.context.check_owns(&start.context, "the start event")?;
        start.synchronize()?;
        self.synchronize()?;
        let milliseconds = self.context.with_current(|| {
            // SAFETY: both events are live, and the call writes one number.
            output(|time| unsafe { sys::cuEventElapsedTime(time, start.as_raw(), self.as_raw()) })
        })?;
        match Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3) {
            Ok(time) => Ok(time),
            Err(_) => refuse!(
                "the start event completed {} ms after the end event",
                -milliseconds
            ),
        }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        let raw = self.raw;
        if self.owned {
            // SAFETY: the event is ours, and the driver keeps it for waits that are enqueued.
            self.context
                .dispose(move |_| Ok(unsafe { sys::cuEventDestroy_v2({ raw }.0) }?));
        }
    }
}
