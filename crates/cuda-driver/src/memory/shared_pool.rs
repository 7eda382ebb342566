//! A pool whose buffers another process can map, with one descriptor for them all.

use std::fmt;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::Arc;

use bytemuck::Pod;
use cuda_sys::driver::{self as sys, CUmemPoolHandle_st, CUmemPoolPtrExportData};

use super::shareable::{DESCRIPTOR, as_handle, new_descriptor, not_exported};
use super::unpooled::PlainBlock;
use super::{PoolState, Region, byte_size};
use crate::error::refuse;
use crate::order::{Backing, Resource};
use crate::raw::{Handle, output};
use crate::{
    Context, DeviceAttribute, DeviceBuffer, Error, ErrorKind, IpcBuffer, MemoryPool, Result,
};

const SHAREABLE: &str =
    "only a pool from `Context::new_shareable_pool`, and its buffers, can be exported";

impl Context {
    /// [`new_pool`](Self::new_pool), for buffers that other processes will map. It exists on Unix.
    ///
    /// ```no_run
    /// # let context = cuda_driver::Context::new(0)?;
    /// # let stream = context.new_stream()?;
    /// let pool = context.new_shareable_pool()?;
    /// let mut frame = stream.alloc_from::<u8>(&pool, 1 << 20)?;
    /// stream.fill(&mut frame, 7)?;
    /// stream.synchronize()?;
    /// // SAFETY: the other process only reads the frame, and is done before it is dropped.
    /// let (descriptor, handle) = unsafe { (pool.export()?, frame.export()?) };
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    pub fn new_shareable_pool(&self) -> Result<MemoryPool> {
        self.check_shares_pools()?;
        let state = self.with_current(|| PoolState::stream_ordered(self.device(), DESCRIPTOR))?;
        Ok(MemoryPool {
            state: Arc::new(state),
            context: self.clone(),
        })
    }

    fn check_shares_pools(&self) -> Result<()> {
        let kinds = self
            .device()
            .attribute(DeviceAttribute::MEMPOOL_SUPPORTED_HANDLE_TYPES)?;
        if kinds as u32 & DESCRIPTOR.0 == 0 {
            let ordinal = self.device().ordinal();
            let message =
                format!("GPU {ordinal} cannot share pools through file descriptors on this system");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        Ok(())
    }
}

impl MemoryPool {
    /// A new descriptor of a [shareable](Context::new_shareable_pool) pool, for [`ImportedPool::import`] in
    /// another process. It is closed when a program is executed.
    ///
    /// # Safety
    /// Whoever gets it can reach all of the pool's memory, and must touch only exported buffers.
    #[doc(alias = "cuMemPoolExportToShareableHandle")]
    pub unsafe fn export(&self) -> Result<OwnedFd> {
        let Some(pool) = self.as_raw() else {
            refuse!("{SHAREABLE}");
        };
        // SAFETY: the pool is live, and the call writes a new descriptor.
        let export = || unsafe {
            new_descriptor(|to| sys::cuMemPoolExportToShareableHandle(to, pool, DESCRIPTOR, 0))
        };
        self.context.with_current(export).map_err(explain_export)
    }
}

impl<T> DeviceBuffer<T> {
    /// The bytes that name a buffer of a [shareable](Context::new_shareable_pool) pool, to send to another
    /// process for [`ImportedPool::import_buffer`], along with the length.
    ///
    /// # Safety
    /// This buffer must outlive every import. The processes must keep their work on it from racing, and its
    /// allocation is work on its stream too.
    #[doc(alias = "cuMemPoolExportPointer")]
    pub unsafe fn export(&self) -> Result<[u8; 64]> {
        let (context, address) = (self.context(), self.as_raw());
        if self.slice(..).bytes() == 0 || self.is_tenant() {
            refuse!("a buffer that is empty, or was allocated in a capture, cannot be exported");
        }
        // SAFETY: this is the start of an allocation, and the call writes one handle.
        let export = || output(|data| unsafe { sys::cuMemPoolExportPointer(data, address) });
        Ok(context
            .with_current(export)
            .map_err(explain_export)?
            .reserved)
    }
}

fn explain_export(error: Error) -> Error {
    match error.is(sys::CUresult::CUDA_ERROR_INVALID_VALUE) {
        true => error.during(SHAREABLE),
        false => error,
    }
}

/// Another process's [shareable](Context::new_shareable_pool) pool, from which its exported buffers are
/// mapped. Nothing can be allocated from it. It exists on Unix.
///
/// ```no_run
/// # use cuda_driver::{Context, ImportedPool, Result};
/// fn show(context: &Context, descriptor: std::os::fd::BorrowedFd<'_>, handle: [u8; 64]) -> Result<()> {
///     let pool = ImportedPool::import(context, descriptor)?;
///     // SAFETY: the exporter has finished writing the frame, and keeps it until we say that we are done.
///     let frame = unsafe { pool.import_buffer::<u8>(handle, 1 << 20) }?;
///     println!("{:?}", context.new_stream()?.download(frame.slice(..4))?);
///     Ok(())
/// }
/// ```
#[derive(Clone)]
pub struct ImportedPool {
    // Dropped first, so that the resource or a buffer holds the last reference.
    opened: Arc<Opened>,
    resource: Resource,
}

struct Opened(Handle<CUmemPoolHandle_st>);

impl Drop for Opened {
    fn drop(&mut self) {
        // SAFETY: the pool is ours, and its buffers, which each keep it, have been freed.
        let _ = unsafe { sys::cuMemPoolDestroy(self.0.0) };
    }
}

impl ImportedPool {
    /// Opens a pool that another process exported. The descriptor can be closed afterwards.
    #[doc(alias = "cuMemPoolImportFromShareableHandle")]
    pub fn import(context: &Context, descriptor: BorrowedFd<'_>) -> Result<Self> {
        context.check_shares_pools()?;
        // SAFETY: the descriptor is open, the driver checks what it is, and the call writes one handle.
        let import = |pool: &mut _| unsafe {
            sys::cuMemPoolImportFromShareableHandle(pool, as_handle(descriptor), DESCRIPTOR, 0)
        };
        let raw = context
            .with_current(|| output(import).map_err(|error| not_exported(error, "pool memory")))?;
        let opened = Arc::new(Opened(Handle(raw)));
        let resource = Resource::new(context, Backing::Owned(Box::new(opened.clone())));
        Ok(Self { opened, resource })
    }

    /// Maps the first `len` elements of a buffer that was exported from this pool. It is refused if the
    /// allocation is smaller.
    ///
    /// # Safety
    /// As for [`IpcBuffer::import`].
    #[doc(alias = "cuMemPoolImportPointer")]
    pub unsafe fn import_buffer<T: Pod>(
        &self,
        handle: [u8; 64],
        len: usize,
    ) -> Result<IpcBuffer<T>> {
        let (context, bytes) = (self.context(), byte_size::<T>(len)?);
        let mut data = CUmemPoolPtrExportData { reserved: handle };
        let block = context.with_current(|| {
            // SAFETY: the caller vouches for the handle, and the call writes one address.
            let import = |address: &mut _| unsafe {
                sys::cuMemPoolImportPointer(address, self.opened.0.0, &mut data)
            };
            let block = PlainBlock(output(import)?);
            context.check_imported(block.0, bytes).map(|()| block)
        })?;
        let address = block.0;
        let resource = Resource::new(
            context,
            Backing::Owned(Box::new((block, self.opened.clone()))),
        );
        // SAFETY: the extent has been checked, and the caller keeps it allocated.
        let region = unsafe { Region::new(resource, address, len) };
        Ok(IpcBuffer { region })
    }

    /// The context that it was imported into.
    pub fn context(&self) -> &Context {
        self.resource.context()
    }
}

impl fmt::Debug for ImportedPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "ImportedPool({:p} in {:?})",
            self.opened.0.0,
            self.context()
        )
    }
}
