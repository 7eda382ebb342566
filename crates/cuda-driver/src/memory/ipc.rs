//! Memory and events that two processes share.

use bytemuck::{Pod, cast};
use cuda_sys::driver::{
    self as sys, CUevent_flags, CUipcEventHandle, CUipcMem_flags, CUipcMemHandle,
};

use super::unpooled::PlainBlock;
use super::{Region, byte_size, linear_memory};
use crate::error::refuse;
use crate::order::{Backing, Resource};
use crate::raw::output;
use crate::{Context, DeviceAttribute, Event, Result, Stream};

/// The driver packs smaller allocations into blocks of this size, and shares a block whole.
const SHARED_BLOCK: usize = 2 << 20;

/// Device memory that another process can map, or that another process exported.
///
/// Each process orders its own work on it. Between processes, order it with an [`IpcEvent`] or by
/// synchronising. Dropping it waits for this process's work.
pub struct IpcBuffer<T> {
    pub(super) region: Region<T>,
}

linear_memory!(IpcBuffer);

/// Another process's memory. It must be dropped with its context current.
struct Imported(u64);

impl Drop for Imported {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and all work that used it has finished.
        let _ = unsafe { sys::cuIpcCloseMemHandle(self.0) };
    }
}

impl Context {
    /// Allocates `len` elements that can be exported, which pooled memory cannot. Their values are
    /// unspecified. It takes a multiple of 2 MiB, so that no other allocation is shared with it.
    pub fn alloc_ipc<T: Pod>(&self, len: usize) -> Result<IpcBuffer<T>> {
        let bytes = byte_size::<T>(len)?.max(1).next_multiple_of(SHARED_BLOCK);
        // SAFETY: the call writes one address.
        let allocate = || output(|address| unsafe { sys::cuMemAlloc_v2(address, bytes) });
        let address = self
            .allocating(allocate)
            .map_err(|error| error.during(format_args!("allocating {bytes} bytes to share")))?;
        let resource = Resource::new(self, Backing::Owned(Box::new(PlainBlock(address))));
        // SAFETY: the block is new, large enough and aligned.
        let region = unsafe { Region::new(resource, address, len) };
        Ok(IpcBuffer { region })
    }

    /// Refuses to take `bytes` of an imported allocation that has fewer.
    pub(super) fn check_imported(&self, address: u64, bytes: usize) -> Result<()> {
        let end = self.pointer_info(address)?.map_or(0, |info| info.range.end);
        let size = end.saturating_sub(address);
        if bytes as u64 > size {
            refuse!("{bytes} bytes were to be imported, but the allocation has {size}");
        }
        Ok(())
    }

    /// An event that can be exported. It counts as complete until it is first recorded.
    pub fn new_ipc_event(&self) -> Result<IpcEvent> {
        self.check_supports(
            DeviceAttribute::IPC_EVENT_SUPPORTED,
            "an inter-process event",
        )?;
        let flags =
            CUevent_flags::CU_EVENT_INTERPROCESS.0 | CUevent_flags::CU_EVENT_DISABLE_TIMING.0;
        // SAFETY: the call writes the handle of a new event.
        unsafe { Event::adopt(self, |raw| sys::cuEventCreate(raw, flags)) }.map(IpcEvent)
    }
}

impl<T: Pod> IpcBuffer<T> {
    /// The bytes of a `cudaIpcMemHandle_t`, to send to another process along with the length.
    ///
    /// # Safety
    /// This buffer must outlive every import, and the processes must keep their work on it from racing.
    #[doc(alias = "cuIpcGetMemHandle")]
    pub unsafe fn export(&self) -> Result<[u8; 64]> {
        // SAFETY: this is the start of an allocation, and the call writes one handle.
        let export = || output(|handle| unsafe { sys::cuIpcGetMemHandle(handle, self.as_raw()) });
        Ok(cast(self.context().with_current(export)?.reserved))
    }

    /// Maps the first `len` elements of memory that another process exported. It is refused if the
    /// allocation is smaller.
    ///
    /// # Safety
    /// `handle` must be an exported one, whose memory stays allocated until this buffer and the
    /// graphs that use it are dropped. The processes, and any two imports of one handle, must keep
    /// their work on it from racing.
    #[doc(alias = "cuIpcOpenMemHandle")]
    pub unsafe fn import(context: &Context, handle: [u8; 64], len: usize) -> Result<Self> {
        let bytes = byte_size::<T>(len)?;
        let handle = CUipcMemHandle {
            reserved: cast(handle),
        };
        let flags = CUipcMem_flags::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS.0;
        let imported = context.with_current(|| {
            // SAFETY: the caller vouches for the handle, and the call writes one address.
            let opened =
                output(|address| unsafe { sys::cuIpcOpenMemHandle_v2(address, handle, flags) });
            let imported = Imported(opened.map_err(|error| error.noting(IMPORT_RULES))?);
            context.check_imported(imported.0, bytes).map(|()| imported)
        })?;
        let address = imported.0;
        let resource = Resource::new(context, Backing::Owned(Box::new(imported)));
        // SAFETY: the extent has been checked, and the caller keeps it allocated.
        let region = unsafe { Region::new(resource, address, len) };
        Ok(Self { region })
    }
}

const IMPORT_RULES: &str =
    "; a handle can be imported only by another process, while its exporter lives";

/// An event that one process records and another waits for. It has no timing.
#[derive(Debug)]
pub struct IpcEvent(Event);

impl IpcEvent {
    /// The bytes of a `cudaIpcEventHandle_t`, to send to another process.
    ///
    /// # Safety
    /// This event must outlive every import.
    #[doc(alias = "cuIpcGetEventHandle")]
    pub unsafe fn export(&self) -> Result<[u8; 64]> {
        // SAFETY: the event is live, and the call writes one handle.
        let export =
            || output(|handle| unsafe { sys::cuIpcGetEventHandle(handle, self.0.as_raw()) });
        Ok(cast(self.0.context().with_current(export)?.reserved))
    }

    /// Opens an event that another process exported.
    ///
    /// # Safety
    /// `handle` must be an exported one, whose event outlives the result and the graphs that use it.
    #[doc(alias = "cuIpcOpenEventHandle")]
    pub unsafe fn import(context: &Context, handle: [u8; 64]) -> Result<Self> {
        let handle = CUipcEventHandle {
            reserved: cast(handle),
        };
        // SAFETY: the caller vouches for the handle, and the call writes a new one.
        unsafe { Event::adopt(context, |raw| sys::cuIpcOpenEventHandle(raw, handle)) }
            .map(Self)
            .map_err(|error| error.noting(IMPORT_RULES))
    }

    /// Makes the event stand for all work enqueued on `stream` so far.
    ///
    /// A wait sees only what was recorded before it, so tell the other process after this returns.
    pub fn record(&self, stream: &Stream) -> Result<()> {
        stream.check_not_capturing("recording an event")?;
        self.0.record(stream)
    }

    /// The event, for [`Stream::wait_event`], [`Event::synchronize`] and [`Event::is_done`].
    pub fn as_event(&self) -> &Event {
        &self.0
    }
}
