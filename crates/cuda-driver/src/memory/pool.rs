//! Stream-ordered pools, which keep freed memory for the next allocation.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cuda_sys::driver::{
    self as sys, CUmemAllocationHandleType, CUmemAllocationType, CUmemPool_attribute,
    CUmemPoolHandle_st, CUmemPoolProps, CUmemoryPool,
};

use super::unpooled::location;
use crate::order::{Backing, History, Resource, Span, Timeline};
use crate::raw::{Handle, output};
use crate::{Context, Device, DeviceAttribute, Error, ErrorKind, Result, Stream, process};

/// Where device buffers come from. It keeps freed memory until it is trimmed or memory runs out.
///
/// A context's pool is its own, so the device's default pool, which other libraries use, is left
/// alone. Where the driver has no pools, or cannot create one, every buffer is a plain allocation,
/// whose drop blocks.
#[derive(Clone)]
pub struct MemoryPool {
    pub(crate) state: Arc<PoolState>,
    // Dropped last, so that it outlives the driver's pool.
    pub(crate) context: Context,
}

/// A pool's statistics, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolUsage {
    /// What its live buffers hold.
    pub used: usize,
    /// The most that they have held at once.
    pub peak: usize,
    /// What it has taken from the driver, in use or kept.
    pub reserved: usize,
}

impl Context {
    /// The pool that [`Stream::alloc`] takes from.
    pub fn pool(&self) -> MemoryPool {
        MemoryPool {
            context: self.clone(),
            state: self.0.pool.clone(),
        }
    }
}

impl MemoryPool {
    /// The driver's handle, unless buffers are plain allocations.
    pub fn as_raw(&self) -> Option<CUmemoryPool> {
        self.state.raw.map(|raw| raw.0)
    }

    /// How much it holds.
    #[doc(alias = "cuMemPoolGetAttribute")]
    pub fn usage(&self) -> Result<PoolUsage> {
        let used = self.state.used.load(Ordering::Relaxed);
        let mut reserved = used as u64;
        if let Some(raw) = self.as_raw() {
            let attribute = CUmemPool_attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT;
            let value = (&raw mut reserved).cast();
            self.context.with_current(|| {
                // SAFETY: the pool is live, and this attribute is 64 bits wide.
                Ok(unsafe { sys::cuMemPoolGetAttribute(raw, attribute, value) }?)
            })?;
        }
        let peak = self.state.peak.load(Ordering::Relaxed);
        Ok(PoolUsage {
            used,
            peak,
            reserved: reserved as usize,
        })
    }

    /// Starts measuring [`PoolUsage::peak`] afresh.
    pub fn reset_peak(&self) {
        self.state
            .peak
            .store(self.state.used.load(Ordering::Relaxed), Ordering::Relaxed);
    }

    /// The most bytes that its buffers may hold, if there is a limit.
    pub fn limit(&self) -> Option<usize> {
        Some(self.state.limit.load(Ordering::Relaxed)).filter(|&limit| limit != usize::MAX)
    }

    /// Caps the bytes that its buffers may hold, and that it keeps after a synchronise.
    pub fn set_limit(&self, limit: Option<usize>) -> Result<()> {
        let limit = limit.unwrap_or(usize::MAX);
        self.context.with_current(|| self.state.keep_up_to(limit))?;
        self.state.limit.store(limit, Ordering::Relaxed);
        Ok(())
    }

    /// Gives kept memory back to the driver until it reserves at most `keep` bytes, or only what is
    /// in use. Memory whose last work has not been waited for counts as in use.
    #[doc(alias = "cuMemPoolTrimTo")]
    pub fn trim(&self, keep: usize) -> Result<()> {
        self.context.with_current(|| self.state.trim(keep))
    }
}

impl fmt::Debug for MemoryPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "MemoryPool({:?} in {:?})", self.as_raw(), self.context)
    }
}

pub(crate) struct PoolState {
    raw: Option<Handle<CUmemPoolHandle_st>>,
    limit: AtomicUsize,
    used: AtomicUsize,
    peak: AtomicUsize,
}

impl PoolState {
    /// A pool that makes plain allocations.
    pub(crate) fn plain() -> Self {
        Self {
            raw: None,
            limit: usize::MAX.into(),
            used: 0.into(),
            peak: 0.into(),
        }
    }

    /// Some systems report that they have pools and then refuse to create one.
    pub(crate) fn new(device: Device) -> Result<Self> {
        if !device.supports(DeviceAttribute::MEMORY_POOLS_SUPPORTED)? {
            return Ok(Self::plain());
        }
        match Self::stream_ordered(device, CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE) {
            Err(error) if error.kind() != ErrorKind::DeviceFault => Ok(Self::plain()),
            created => created,
        }
    }

    pub(super) fn stream_ordered(
        device: Device,
        sharing: CUmemAllocationHandleType,
    ) -> Result<Self> {
        let properties = CUmemPoolProps {
            allocType: CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
            handleTypes: sharing,
            location: location(device),
            ..Default::default()
        };
        let mut pool = Self::plain();
        // SAFETY: the call reads the properties and writes one handle.
        let raw = output(|raw| unsafe { sys::cuMemPoolCreate(raw, &properties) })?;
        pool.raw = Some(Handle(raw));
        pool.keep_up_to(usize::MAX)?;
        Ok(pool)
    }

    fn keep_up_to(&self, bytes: usize) -> Result<()> {
        let Some(raw) = self.raw else { return Ok(()) };
        let (attribute, mut bytes) = (
            CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
            bytes as u64,
        );
        // SAFETY: the pool is live, and this attribute is 64 bits wide.
        Ok(unsafe { sys::cuMemPoolSetAttribute(raw.0, attribute, (&raw mut bytes).cast()) }?)
    }

    fn trim(&self, keep: usize) -> Result<()> {
        let Some(raw) = self.raw else { return Ok(()) };
        // SAFETY: the pool is live.
        Ok(unsafe { sys::cuMemPoolTrimTo(raw.0, keep) }?)
    }

    /// Allocates in the order of `stream`, which is not capturing.
    pub(crate) fn allocate(
        self: &Arc<Self>,
        stream: &Stream,
        bytes: usize,
    ) -> Result<(Resource, u64)> {
        let context = stream.context();
        if bytes == 0 {
            return Ok((Resource::new(context, Backing::None), 0));
        }
        let allocate = || {
            let share = Share::take(self, bytes, context.0.limits.memory)?;
            let address = match self.ask_driver(stream, bytes) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                    context.reclaim_memory()?;
                    self.trim(0)?;
                    self.ask_driver(stream, bytes)
                }
                result => result,
            }?;
            self.peak
                .fetch_max(self.used.load(Ordering::Relaxed), Ordering::Relaxed);
            let resource = Resource::new(context, Backing::Pooled(PooledBlock { address, share }));
            resource.record_use(stream.timeline(), Span::sized(address, bytes), true);
            Ok((resource, address))
        };
        context
            .with_current(allocate)
            .map_err(|error| error.during(format_args!("allocating {bytes} bytes")))
    }

    fn ask_driver(&self, stream: &Stream, bytes: usize) -> Result<u64> {
        // SAFETY: the pool and stream are live, and the calls write one address.
        output(|address| unsafe {
            match self.raw {
                Some(pool) => sys::cuMemAllocFromPoolAsync(address, bytes, pool.0, stream.as_raw()),
                None => sys::cuMemAlloc_v2(address, bytes),
            }
        })
    }
}

impl Drop for PoolState {
    fn drop(&mut self) {
        if let Some(raw) = self.raw {
            // SAFETY: the pool is ours, and the driver keeps it until its enqueued frees are done.
            process::clean_up(move || drop(unsafe { sys::cuMemPoolDestroy({ raw }.0) }));
        }
    }
}

/// Bytes that count against a pool's limit.
struct Share {
    pool: Arc<PoolState>,
    bytes: usize,
}

impl Share {
    fn take(pool: &Arc<PoolState>, bytes: usize, device_memory: usize) -> Result<Self> {
        let out_of_memory = |reason| Error::new(ErrorKind::OutOfMemory, reason);
        if bytes > device_memory {
            return Err(out_of_memory(format!(
                "the device has only {device_memory} bytes"
            )));
        }
        let limit = pool.limit.load(Ordering::Relaxed);
        let add = |used: usize| used.checked_add(bytes).filter(|&total| total <= limit);
        match pool
            .used
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, add)
        {
            Ok(_) => Ok(Self {
                pool: pool.clone(),
                bytes,
            }),
            Err(used) => Err(out_of_memory(format!(
                "the pool is limited to {limit} bytes, of which {used} are in use"
            ))),
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.pool.used.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// One allocation of a pool.
pub(crate) struct PooledBlock {
    address: u64,
    share: Share,
}

impl PooledBlock {
    pub(crate) fn frees_in_stream_order(&self) -> bool {
        self.share.pool.raw.is_some()
    }

    /// Frees the block after all of its uses, or leaks it if they cannot be waited for.
    pub(crate) fn free(self, context: &Context, history: &History<Arc<Timeline>>) -> Result<()> {
        if !self.frees_in_stream_order() {
            history
                .uses()
                .try_for_each(|old| old.queue.wait(old.ticket))?;
            // SAFETY: the block is ours, and all work that used it has finished.
            return Ok(unsafe { sys::cuMemFree_v2(self.address) }?);
        }
        // SAFETY: the block is ours, and each use below orders the stream after all work on it.
        let free = |stream| unsafe { sys::cuMemFreeAsync(self.address, stream) };

        // With one stream left using it, the block can be reused there at once.
        let mut pending = history
            .uses()
            .filter(|old| !old.queue.is_known_finished(old.ticket));
        if let Some(user) = pending.next().or_else(|| history.uses().last())
            && pending.all(|old| Arc::ptr_eq(&old.queue, &user.queue))
            && let Some(freed) = user.queue.while_open(free)
        {
            return Ok(freed?);
        }
        let janitor = &context.0.janitor;
        for old in history.uses() {
            janitor.follow(&old.queue, old.ticket)?;
        }
        free(janitor.stream())?;
        janitor.advance();
        Ok(())
    }
}
