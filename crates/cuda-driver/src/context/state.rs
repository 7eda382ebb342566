//! What the clones of a context share, and its teardown.

use std::mem;
use std::sync::{Arc, Mutex, Weak};

use cuda_basic_types::dim3;
use cuda_sys::driver::{self as sys, CUcontext, CUctx_st, CUstream, CUstream_flags};

use super::bind::bind;
use super::fault::Fault;
use super::gate::Gate;
use crate::graph::Setter;
use crate::memory::PoolState;
use crate::order::{SpareEvents, Ticket, Timeline};
use crate::raw::{Handle, lock, output};
use crate::transfer::Staging;
use crate::{Device, DeviceAttribute, Error, Result, process};

/// Where a driver context came from, which decides how it is given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Primary,
    Owned,
    Borrowed,
}

/// The device's limits that every launch or allocation is checked against.
#[derive(Default)]
pub(crate) struct Limits {
    pub(crate) grid: dim3,
    pub(crate) block: dim3,
    pub(crate) memory: usize,
}

/// Nothing in here may hold a `Context`, or the state would never be dropped.
pub(crate) struct State {
    pub(crate) raw: Handle<CUctx_st>,
    pub(crate) device: Device,
    pub(crate) origin: Origin,
    pub(crate) limits: Limits,
    pub(crate) fault: Fault,
    pub(super) gate: Gate,
    pub(crate) pool: Arc<PoolState>,
    pub(crate) staging: Staging,
    /// The stream that frees what several streams used, so that none of them waits for another.
    pub(crate) janitor: Arc<Timeline>,
    pub(crate) spare_events: Arc<SpareEvents>,
    /// Loaded when a graph first needs it.
    pub(crate) setter: Mutex<Option<Setter>>,
    timelines: Mutex<Vec<Weak<Timeline>>>,
}

impl State {
    /// Makes no driver call, so that dropping it is the one way that a context is given up.
    pub(super) fn new(raw: CUcontext, device: Device, origin: Origin) -> Self {
        let spare_events = Arc::<SpareEvents>::default();
        Self {
            raw: Handle(raw),
            device,
            origin,
            limits: Limits::default(),
            fault: Fault::default(),
            gate: Gate::default(),
            pool: Arc::new(PoolState::plain()),
            staging: Staging::default(),
            janitor: Timeline::new(None, &spare_events),
            spare_events,
            setter: Mutex::default(),
            timelines: Mutex::default(),
        }
    }

    pub(super) fn start(mut self) -> Result<Self> {
        use DeviceAttribute as A;
        let device = self.device;
        let sides = |[x, y, z]: [A; 3]| {
            let side = |attribute| device.attribute(attribute).map(|side| side as u32);
            Ok::<_, Error>(dim3::new(side(x)?, side(y)?, side(z)?))
        };
        self.limits = Limits {
            grid: sides([A::MAX_GRID_DIM_X, A::MAX_GRID_DIM_Y, A::MAX_GRID_DIM_Z])?,
            block: sides([A::MAX_BLOCK_DIM_X, A::MAX_BLOCK_DIM_Y, A::MAX_BLOCK_DIM_Z])?,
            memory: device.total_memory()?,
        };
        // SAFETY: the context is live until this state is dropped.
        let _bound = unsafe { bind(self.raw.0, false) }?;
        self.pool = Arc::new(PoolState::new(device)?);
        let flags = CUstream_flags::CU_STREAM_NON_BLOCKING.0;
        // SAFETY: the call writes one handle.
        let janitor = output(|stream| unsafe { sys::cuStreamCreate(stream, flags) })?;
        self.janitor = self.new_timeline(janitor);
        Ok(self)
    }

    /// Starts following a stream that runs work, as opposed to capturing it.
    pub(crate) fn new_timeline(&self, stream: CUstream) -> Arc<Timeline> {
        let timeline = Timeline::new(Some(stream), &self.spare_events);
        let mut timelines = lock(&self.timelines);
        if timelines.len() == timelines.capacity() {
            timelines.retain(|timeline| timeline.strong_count() > 0);
            // Room for as many again, so that the next sweep is not soon.
            let live = timelines.len();
            timelines.reserve(live);
        }
        timelines.push(Arc::downgrade(&timeline));
        timeline
    }

    /// The latest work of every stream.
    pub(super) fn pending_work(&self) -> Vec<(Arc<Timeline>, Ticket)> {
        let timelines = lock(&self.timelines);
        let live = timelines.iter().filter_map(Weak::upgrade);
        live.map(|timeline| (timeline.clone(), timeline.latest()))
            .collect()
    }
}

impl Drop for State {
    fn drop(&mut self) {
        let (raw, device, origin) = (self.raw, self.device, self.origin);
        let (staging, fault) = (mem::take(&mut self.staging), mem::take(&mut self.fault));
        let pool = mem::replace(&mut self.pool, Arc::new(PoolState::plain()));
        let janitor = mem::replace(&mut self.janitor, Timeline::new(None, &self.spare_events));
        let spare_events = self.spare_events.clone();
        let setter = mem::take(&mut self.setter);
        process::clean_up(move || {
            let raw = { raw }.0;
            // SAFETY: the context is given up only below.
            if let Ok(_bound) = unsafe { bind(raw, false) } {
                staging.release();
                if let Some(stream) = janitor.abandon() {
                    // SAFETY: the stream is live, and is never captured.
                    unsafe { fault.log_if_unreported(device, stream) };
                    // SAFETY: the stream is ours, and nothing can reach it any more.
                    let _ = unsafe { sys::cuStreamDestroy_v2(stream) };
                }
                if let Some(setter) = lock(&setter).take() {
                    setter.unload();
                }
                drop((janitor, pool));
                spare_events.release();
            }
            // SAFETY: this matches the call that gave us the context, whose resources are all gone.
            let _ = unsafe {
                match origin {
                    Origin::Primary => sys::cuDevicePrimaryCtxRelease_v2(device.as_raw()),
                    Origin::Owned => sys::cuCtxDestroy_v2(raw),
                    Origin::Borrowed => Ok(()),
                }
            };
        });
    }
}
