//! Contexts: who owns the driver's state on a device, and for how long.

mod bind;
mod fault;
mod gate;
mod green;
mod own;
mod settings;
mod state;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, Weak};

use cuda_sys::driver::{self as sys, CUcontext};
pub(crate) use fault::launches_block;
pub(crate) use gate::ThreadId;
pub use green::GreenContext;
pub use own::{ContextOptions, Scheduling};
pub use settings::{CachePreference, Limit};
pub(crate) use state::{Origin, State};

use crate::error::refuse;
use crate::raw::{lock, output};
use crate::{Device, ErrorKind, Result};

/// Every live context, so that one driver context has one state however often it is asked for.
static LIVE: Mutex<Vec<(usize, Weak<State>)>> = Mutex::new(Vec::new());

/// The use of one GPU. Streams, memory and modules belong to a context and keep it alive.
///
/// Clones share one state. A context works on any thread: each call makes it current as needed,
/// and puts back any other context that was current.
#[derive(Clone)]
pub struct Context(pub(crate) Arc<State>);

/// A device's memory in bytes, over all processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryInfo {
    /// What is free. Memory that a pool keeps for reuse is not.
    pub free: usize,
    /// All of it.
    pub total: usize,
}

impl Context {
    /// The primary context of the GPU with this number, which the CUDA runtime and other libraries
    /// in the process also use. Its flags are left as they are.
    #[doc(alias = "cuDevicePrimaryCtxRetain")]
    pub fn new(ordinal: usize) -> Result<Self> {
        let device = Device::new(ordinal)?;
        // SAFETY: the call writes one handle.
        let raw = output(|raw| unsafe { sys::cuDevicePrimaryCtxRetain(raw, device.as_raw()) })?;
        // SAFETY: the state releases the context that was just retained.
        unsafe { Self::adopt(raw, device, Origin::Primary) }
    }

    /// Borrows a context that other code made. It is never destroyed from here.
    ///
    /// # Safety
    /// `raw` must stay valid until this value, its clones and everything made from them are dropped.
    /// A drop inside a callback, or of an unfinished [`copy_async`](crate::Stream::copy_async), is
    /// completed later and so does not count.
    pub unsafe fn borrow_raw(raw: CUcontext) -> Result<Self> {
        if raw.is_null() {
            refuse!("the context to borrow is null");
        }
        crate::device::initialise()?;
        let (device, is_primary) = {
            // SAFETY: the caller keeps the context valid.
            let _bound = unsafe { bind::bind(raw, false) }?;
            // SAFETY: the call writes one handle.
            let device = Device::from_raw(output(|raw| unsafe { sys::cuCtxGetDevice(raw) })?)?;
            (device, is_primary(raw, device)?)
        };
        if is_primary {
            return Self::new(device.ordinal());
        }
        // SAFETY: the caller keeps the context valid.
        unsafe { Self::adopt(raw, device, Origin::Borrowed) }
    }

    /// Takes over a driver context, and gives it up as `origin` says, on failure too.
    ///
    /// # Safety
    /// `raw` is a context on `device` that stays valid until then.
    pub(crate) unsafe fn adopt(raw: CUcontext, device: Device, origin: Origin) -> Result<Self> {
        let fresh = State::new(raw, device, origin);
        let mut live = lock(&LIVE);
        live.retain(|(_, state)| state.strong_count() > 0);
        let same = live.iter().filter(|(address, _)| *address == raw.addr());
        if let Some(state) = same.filter_map(|(_, state)| state.upgrade()).next() {
            return Ok(Self(state));
        }
        let state = Arc::new(fresh.start()?);
        live.push((raw.addr(), Arc::downgrade(&state)));
        Ok(Self(state))
    }

    /// The driver's handle.
    pub fn as_raw(&self) -> CUcontext {
        self.0.raw.0
    }

    /// A number that no other context of this process has had, and by which profilers know it.
    #[doc(alias = "cuCtxGetId")]
    pub fn id(&self) -> Result<u64> {
        // SAFETY: the context is live, and the call writes one integer.
        self.with_current(|| output(|id| unsafe { sys::cuCtxGetId(self.as_raw(), id) }))
    }

    /// The GPU.
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// Whether it is its GPU's primary context, which the CUDA runtime uses too.
    ///
    /// ```no_run
    /// assert!(cuda_driver::Context::new(0)?.is_primary());
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    pub fn is_primary(&self) -> bool {
        self.0.origin == Origin::Primary
    }

    /// Blocks until all work in the context has finished.
    ///
    /// While a graph is being captured, it waits only for this crate's streams, because waiting for
    /// the whole context would spoil the capture.
    #[doc(alias = "cuCtxSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        self.with_current(|| {
            let pending = self.0.pending_work();
            let Some(_pass) = self.0.gate.try_pass() else {
                return pending
                    .iter()
                    .try_for_each(|(line, ticket)| line.wait(*ticket));
            };
            // SAFETY: the call takes no arguments.
            unsafe { sys::cuCtxSynchronize() }?;
            pending
                .iter()
                .for_each(|(line, ticket)| line.note_finished(*ticket));
            Ok(())
        })
    }

    /// How much of the device's memory is free.
    #[doc(alias = "cuMemGetInfo")]
    pub fn memory_info(&self) -> Result<MemoryInfo> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the call writes two integers.
        self.with_current(|| Ok(unsafe { sys::cuMemGetInfo_v2(&mut free, &mut total) }?))?;
        Ok(MemoryInfo { free, total })
    }

    /// Waits for all work, then gives the memory that the context's pool keeps back to the driver.
    ///
    /// Our own allocations do this when memory runs out. Call it before retrying a raw call that did.
    pub fn reclaim_memory(&self) -> Result<()> {
        self.synchronize()?;
        self.pool().trim(0)
    }

    /// [`with_current`](Self::with_current), for raw calls that allocate outside the pool, such as
    /// those that create a library's handle. If they run out of memory, this
    /// [reclaims](Self::reclaim_memory) what the pool keeps and makes them once more.
    pub fn with_reclaim<R>(&self, mut calls: impl FnMut() -> Result<R>) -> Result<R> {
        match self.with_current(&mut calls) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                self.reclaim_memory()?;
                self.with_current(calls)
            }
            outcome => outcome,
        }
    }

    /// Refuses `what` if it belongs to another context.
    #[inline]
    pub(crate) fn check_owns(&self, owner: &Context, what: &str) -> Result<()> {
        if self != owner {
            refuse!("{what} belongs to another context: {owner:?}, not {self:?}");
        }
        Ok(())
    }
}

/// Whether `raw` is the device's primary context. An inactive one is not started to find out.
fn is_primary(raw: CUcontext, device: Device) -> Result<bool> {
    let (device, mut flags, mut active) = (device.as_raw(), 0, 0);
    // SAFETY: the calls write to locals, and the release matches the retain.
    unsafe {
        sys::cuDevicePrimaryCtxGetState(device, &mut flags, &mut active)?;
        if active == 0 {
            return Ok(false);
        }
        let primary = output(|primary| sys::cuDevicePrimaryCtxRetain(primary, device))?;
        sys::cuDevicePrimaryCtxRelease_v2(device)?;
        Ok(primary == raw)
    }
}

impl PartialEq for Context {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Context {}

impl Hash for Context {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        Arc::as_ptr(&self.0).hash(hasher);
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Context({:p} on GPU {})",
            self.as_raw(),
            self.device().ordinal()
        )
    }
}
