//! Device memory that processes share through a file descriptor.

use std::ffi::{c_int, c_void};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr;

use bytemuck::Pod;
use cuda_sys::driver::{
    self as sys, CUmemAllocationHandleType, CUmemAllocationProp, CUmemRangeHandleType,
};

use super::growable::{AddressRange, properties};
use super::{Region, byte_size, linear_memory};
use crate::order::{Backing, Resource};
use crate::raw::{RawResult, output};
use crate::{Context, DeviceAttribute, Error, ErrorKind, Result};

pub(super) const DESCRIPTOR: CUmemAllocationHandleType =
    CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

/// Device memory that other processes, or other APIs, map through a file descriptor. It exists on Unix.
///
/// Unlike an [`IpcBuffer`](crate::IpcBuffer)'s, the memory lives until its last mapping and descriptor
/// are gone, so any process may exit first. Each buffer orders only its own work. Dropping it waits for that.
///
/// ```no_run
/// # use std::os::fd::AsFd;
/// # use cuda_driver::ShareableBuffer;
/// # let context = cuda_driver::Context::new(0)?;
/// # let stream = context.new_stream()?;
/// let mut ours = context.alloc_shareable::<f32>(1024)?;
/// stream.fill(&mut ours, 1.0)?;
/// stream.synchronize()?;
/// // SAFETY: the one write has finished, and both sides only read from now on.
/// let descriptor = unsafe { ours.export() }?; // send it over a Unix socket, or let a child inherit it
/// // SAFETY: as above.
/// let theirs = unsafe { ShareableBuffer::<f32>::import(&context, descriptor.as_fd(), 1024) }?;
/// # Ok::<(), cuda_driver::Error>(())
/// ```
pub struct ShareableBuffer<T> {
    region: Region<T>,
    mapped_bytes: usize,
}

linear_memory!(ShareableBuffer);

impl Context {
    /// Allocates `len` elements that can be exported, in whole pages (usually of 2 MiB). Their values
    /// are unspecified.
    #[doc(alias = "cuMemCreate")]
    pub fn alloc_shareable<T: Pod>(&self, len: usize) -> Result<ShareableBuffer<T>> {
        let properties = CUmemAllocationProp {
            requestedHandleTypes: DESCRIPTOR,
            ..properties(self.device())
        };
        // SAFETY: the call reads the properties, and writes the handle of new memory of this size.
        let created = unsafe {
            ShareableBuffer::map(self, len, |memory, bytes| {
                sys::cuMemCreate(memory, bytes, &properties, 0)
            })
        };
        created.map_err(|error| error.during(format_args!("allocating {len} elements to share")))
    }

    pub(super) fn check_shares_descriptors(&self) -> Result<()> {
        let attribute = DeviceAttribute::HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED;
        self.check_supports(attribute, "sharing memory through a file descriptor")
    }
}

impl<T: Pod> ShareableBuffer<T> {
    /// A new descriptor of the memory, to send to another process along with the length. It is closed
    /// when a program is executed.
    ///
    /// # Safety
    /// All who map the memory must keep their work on it from racing.
    #[doc(
        alias = "cuMemExportToShareableHandle",
        alias = "cuMemRetainAllocationHandle"
    )]
    pub unsafe fn export(&self) -> Result<OwnedFd> {
        let address = ptr::without_provenance_mut(self.as_raw() as usize);
        // SAFETY: the address is mapped, the export writes a new descriptor, and the retain is released.
        self.context().with_current(|| unsafe {
            let memory = output(|memory| sys::cuMemRetainAllocationHandle(memory, address))?;
            let exported =
                new_descriptor(|to| sys::cuMemExportToShareableHandle(to, memory, DESCRIPTOR, 0));
            let _ = sys::cuMemRelease(memory);
            exported
        })
    }

    /// A dma-buf of the memory, through which a network card or another device reaches it directly. It
    /// needs [`DeviceAttribute::DMA_BUF_SUPPORTED`].
    ///
    /// # Safety
    /// As for [`export`](Self::export), and the other device must be done before this buffer is dropped.
    #[doc(alias = "cuMemGetHandleForAddressRange")]
    pub unsafe fn export_dma_buf(&self) -> Result<OwnedFd> {
        let (context, kind) = (
            self.context(),
            CUmemRangeHandleType::CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD,
        );
        context.check_supports(DeviceAttribute::DMA_BUF_SUPPORTED, "a dma-buf")?;
        // SAFETY: these are whole mapped pages, and the call writes a new descriptor.
        context.with_current(|| unsafe {
            new_descriptor(|to| {
                sys::cuMemGetHandleForAddressRange(to, self.as_raw(), self.mapped_bytes, kind, 0)
            })
        })
    }

    /// Maps memory that was exported with this length. The descriptor can be closed afterwards.
    ///
    /// # Safety
    /// All who map the memory, and any two imports of it, must keep their work on it from racing.
    #[doc(alias = "cuMemImportFromShareableHandle")]
    pub unsafe fn import(
        context: &Context,
        descriptor: BorrowedFd<'_>,
        len: usize,
    ) -> Result<Self> {
        // SAFETY: the call writes a handle that is ours, and the driver refuses to map beyond its memory.
        let imported = unsafe {
            Self::map(context, len, |memory, _| {
                sys::cuMemImportFromShareableHandle(memory, as_handle(descriptor), DESCRIPTOR)
            })
        };
        imported.map_err(|error| match error.function() {
            Some("cuMemMap") => error
                .of_kind(ErrorKind::InvalidArgument)
                .during(format_args!(
                    "the shared memory was not exported with {len} elements of this size"
                )),
            Some("cuMemImportFromShareableHandle") => not_exported(error, "memory"),
            _ => error,
        })
    }

    /// # Safety
    /// `obtain` writes a handle of memory that is then ours. It is told the bytes that will be mapped.
    unsafe fn map(
        context: &Context,
        len: usize,
        obtain: impl Fn(&mut u64, usize) -> RawResult,
    ) -> Result<Self> {
        let bytes = byte_size::<T>(len)?.max(1);
        context.check_shares_descriptors()?;
        let memory = context.0.limits.memory;
        if bytes > memory {
            let message = format!("the device has only {memory} bytes, not {bytes}");
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        let range = context.allocating(|| {
            let mut range = AddressRange::reserve(context.device(), bytes)?;
            let bytes = range.reserved;
            // SAFETY: the handle is ours, and nothing is mapped yet.
            unsafe { range.append(output(|memory| obtain(memory, bytes))?, bytes) }?;
            Ok(range)
        })?;
        let (address, mapped_bytes) = (range.start, range.reserved);
        let resource = Resource::new(context, Backing::Owned(Box::new(range)));
        Ok(Self {
            // SAFETY: the resource keeps this many bytes mapped, at addresses of their own.
            region: unsafe { Region::new(resource, address, len) },
            mapped_bytes,
        })
    }
}

/// # Safety
/// `export` writes a descriptor that is then ours.
pub(super) unsafe fn new_descriptor(
    export: impl FnOnce(*mut c_void) -> RawResult,
) -> Result<OwnedFd> {
    let raw = output(|raw: &mut c_int| export(ptr::from_mut(raw).cast()))?;
    // SAFETY: as the caller promises.
    let exported = unsafe { OwnedFd::from_raw_fd(raw) };
    // A duplicate is closed on exec, as Rust's descriptors are.
    let failed = |reason| Error::new(ErrorKind::Io, format!("cannot keep a descriptor: {reason}"));
    exported.try_clone().map_err(failed)
}

/// The driver takes the number itself in place of a pointer.
pub(super) fn as_handle(descriptor: BorrowedFd<'_>) -> *mut c_void {
    ptr::without_provenance_mut(descriptor.as_raw_fd() as usize)
}

/// Says what the driver's refusal of a descriptor means, since its code varies.
pub(super) fn not_exported(error: Error, what: &str) -> Error {
    match error.kind() {
        ErrorKind::DeviceFault | ErrorKind::OutOfMemory => error,
        _ => (error.of_kind(ErrorKind::InvalidArgument)).during(format_args!(
            "the descriptor is not of exported CUDA {what} that this GPU can use"
        )),
    }
}
