//! Memory of another context, usually on another GPU.

use bytemuck::Pod;
use cuda_sys::driver::{self as sys, CUresult, CUstream};

use super::unpooled::permission;
use crate::error::refuse;
use crate::raw::{RawResult, output};
use crate::transfer::check_lengths;
use crate::{
    Access, Context, Device, DeviceSlice, DeviceSliceMut, Error, ErrorKind, MemoryKind, MemoryPool,
    Result, Stream, process,
};

impl Device {
    /// Whether this GPU can map the memory of `peer`. A GPU is not its own peer.
    #[doc(alias = "cuDeviceCanAccessPeer")]
    pub fn can_access_peer(self, peer: Device) -> Result<bool> {
        process::check_may_call()?;
        // SAFETY: the call writes one integer.
        let ask =
            |can: &mut _| unsafe { sys::cuDeviceCanAccessPeer(can, self.as_raw(), peer.as_raw()) };
        Ok(self != peer && output(ask)? != 0)
    }

    fn check_can_access(self, peer: Device) -> Result<()> {
        if self.can_access_peer(peer)? {
            return Ok(());
        }
        let message = format!(
            "GPU {} cannot map GPU {} as a peer, which needs two GPUs joined by NVLink or one PCIe \
             root; peer copies work without it",
            self.ordinal(),
            peer.ordinal()
        );
        Err(Error::new(ErrorKind::Unsupported, message))
    }
}

fn unless(harmless: CUresult, result: RawResult) -> Result<()> {
    match result {
        Err(error) if error.code() != Some(harmless) => Err(error.into()),
        _ => Ok(()),
    }
}

impl Context {
    /// Maps the memory of `peer`, its own pool included, for this context's GPU. Peer copies then
    /// go directly instead of through the host. It works one way, and may be repeated.
    #[doc(alias = "cuCtxEnablePeerAccess")]
    pub fn enable_peer_access(&self, peer: &Context) -> Result<()> {
        self.device().check_can_access(peer.device())?;
        let already = CUresult::CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
        self.with_current(|| {
            // SAFETY: both contexts are live.
            unless(already, unsafe {
                sys::cuCtxEnablePeerAccess(peer.as_raw(), 0)
            })
        })?;
        peer.pool().enable_peer_access(self.device())
    }

    /// Blocks until what a network card has written to this GPU's memory, by GPUDirect RDMA, can be seen by
    /// later work. Call it after the card reports a write as complete. On a device that orders such writes
    /// itself it does nothing.
    #[doc(alias = "cuFlushGPUDirectRDMAWrites")]
    pub fn flush_remote_writes(&self) -> Result<()> {
        let target = sys::CUflushGPUDirectRDMAWritesTarget::CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX;
        let scope = sys::CUflushGPUDirectRDMAWritesScope::CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_OWNER;
        // SAFETY: the call takes no pointers.
        self.with_current(|| Ok(unsafe { sys::cuFlushGPUDirectRDMAWrites(target, scope) }?))
    }

    /// Undoes [`enable_peer_access`](Self::enable_peer_access), for every library in the process.
    ///
    /// # Safety
    /// No unfinished work, ours or another library's, may rely on the mapping.
    #[doc(alias = "cuCtxDisablePeerAccess")]
    pub unsafe fn disable_peer_access(&self, peer: &Context) -> Result<()> {
        self.device().check_can_access(peer.device())?;
        let never = CUresult::CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
        // SAFETY: both contexts are live, and nothing relies on the mapping.
        unsafe {
            self.with_current(|| unless(never, sys::cuCtxDisablePeerAccess(peer.as_raw())))?;
            peer.pool().disable_peer_access(self.device())
        }
    }
}

impl MemoryPool {
    /// Maps this pool's buffers, present and future, for another GPU.
    #[doc(alias = "cuMemPoolSetAccess")]
    pub fn enable_peer_access(&self, device: Device) -> Result<()> {
        self.set_access(device, true)
    }

    /// Undoes [`enable_peer_access`](Self::enable_peer_access).
    ///
    /// # Safety
    /// No unfinished work on `device` may rely on the mapping.
    pub unsafe fn disable_peer_access(&self, device: Device) -> Result<()> {
        self.set_access(device, false)
    }

    /// Whether its buffers are mapped for this GPU, as they always are for their own. Plain allocations
    /// follow the context's peer access, which is not asked.
    #[doc(alias = "cuMemPoolGetAccess")]
    pub fn is_mapped_for(&self, device: Device) -> Result<bool> {
        let Some(raw) = self.as_raw() else {
            return Ok(device == self.context.device());
        };
        let mut access = permission(device, false);
        let none = access.flags;
        self.context.with_current(|| {
            // SAFETY: the pool is live, and the call reads the location and writes the flags.
            Ok(unsafe { sys::cuMemPoolGetAccess(&mut access.flags, raw, &mut access.location) }?)
        })?;
        Ok(access.flags != none)
    }

    fn set_access(&self, device: Device, granted: bool) -> Result<()> {
        device.check_can_access(self.context.device())?;
        // Plain allocations follow the context's peer access.
        let Some(raw) = self.as_raw() else {
            return Ok(());
        };
        self.context.with_current(|| {
            // SAFETY: the pool is live, and the call reads one description.
            Ok(unsafe { sys::cuMemPoolSetAccess(raw, &permission(device, granted), 1) }?)
        })
    }
}

impl Stream {
    /// Enqueues a copy between two contexts, one of which is this stream's. It is ordered with the
    /// work on both buffers, and is faster after [`Context::enable_peer_access`].
    #[doc(alias = "cuMemcpyPeerAsync", alias = "PeerCopyToDevice")]
    pub fn copy_peer<'a, T: Pod>(
        &self,
        source: impl Into<DeviceSlice<'a, T>>,
        destination: impl Into<DeviceSliceMut<'a, T>>,
    ) -> Result<()> {
        let (source, destination) = (source.into(), destination.into());
        if source.context() == destination.context() {
            return self.copy(source, destination);
        }
        check_lengths(source.len(), destination.len())?;
        let (source, destination) = (source.access(false), Access::write(destination));
        let (from, to) = (source.resource.context(), destination.resource.context());
        let (read, written, bytes) = (
            source.span.start,
            destination.span.start,
            source.span.bytes(),
        );
        let on_device = |context: &Context, address| {
            let info = context.pointer_info(address)?;
            Ok::<_, Error>(info.is_some_and(|info| info.kind == MemoryKind::Device))
        };
        let copy = |stream| {
            let between_devices = on_device(from, read)? && on_device(to, written)?;
            let (to, from) = (to.as_raw(), from.as_raw());
            // SAFETY: the buffers are equally long, and both are ordered around this closure.
            Ok(unsafe {
                match between_devices {
                    true => sys::cuMemcpyPeerAsync(written, to, read, from, bytes, stream),
                    false => sys::cuMemcpyAsync(written, read, bytes, stream),
                }
            }?)
        };
        // SAFETY: the copy touches only the two accesses.
        unsafe { self.copy_across(source, destination, copy) }
    }

    /// # Safety
    /// `copy` enqueues work on the stream that it is given, which touches only the two accesses.
    pub(crate) unsafe fn copy_across(
        &self,
        source: Access<'_>,
        destination: Access<'_>,
        copy: impl FnOnce(CUstream) -> Result<()>,
    ) -> Result<()> {
        self.check_not_capturing("a copy between contexts")?;
        let (from, to) = (source.resource.context(), destination.resource.context());
        let (near, far) = match self.context() {
            own if own == from => (source, destination),
            own if own == to => (destination, source),
            own => refuse!("a copy from {from:?} to {to:?} cannot run in {own:?}"),
        };
        if source.span.bytes() == 0 {
            return Ok(());
        }

        // A stream of the other context stands in for the copy there: it waits for the far
        // buffer's earlier work, and the buffer's later work waits for it.
        let proxy = far.resource.context().new_stream()?;
        let copy = || {
            self.wait_event(&proxy.record_event()?)?;
            copy(self.as_raw())?;
            self.record_event()
                .and_then(|done| proxy.wait_event(&done))
                .or_else(|error| self.synchronize().and(Err(error)))
        };

        // SAFETY: each stream's work covers the copy, which touches only the two accesses.
        unsafe { Stream::with_raw_all(&[(self, &[near]), (&proxy, &[far])], |_| copy()) }
    }
}
