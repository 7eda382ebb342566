//! Device memory from a pool.

use bytemuck::Pod;

use super::{PoolState, Region, byte_size, linear_memory};
use crate::graph::Tenancy;
use crate::{Result, Stream};

/// An owned run of elements in device memory.
///
/// It may be used on any stream of its context. Dropping it does not block: the memory returns to
/// its pool once all work that uses it has finished, and no graph holds it. Only one that was
/// [adopted](Self::adopt_raw) from other code waits for that work.
#[doc(alias = "CudaDeviceVariable")]
pub struct DeviceBuffer<T> {
    region: Region<T>,
    // Dropped last, so that the capture finds the resource given up.
    tenancy: Option<Tenancy>,
}

linear_memory!(DeviceBuffer);

impl<T: Pod> DeviceBuffer<T> {
    pub(crate) fn new(
        stream: &Stream,
        pool: &std::sync::Arc<PoolState>,
        len: usize,
    ) -> Result<Self> {
        let bytes = byte_size::<T>(len)?;
        let tenant = match stream.capture_state() {
            Some(capture) => capture.allocate(stream, pool, bytes)?,
            None => None,
        };
        let (resource, address, tenancy) = match tenant {
            Some(tenant) => tenant,
            None => {
                let (resource, address) = pool.allocate(stream.running(), bytes)?;
                (resource, address, None)
            }
        };
        Ok(Self {
            // SAFETY: the memory is no other buffer's, of this size, and aligned as `byte_size` requires.
            region: unsafe { Region::new(resource, address, len) },
            tenancy,
        })
    }

    /// The same memory as another element type, if its size is a whole number of them.
    /// Otherwise the buffer is handed back; [`DeviceSlice::cast`](crate::DeviceSlice::cast) says why.
    pub fn into_cast<U: Pod>(self) -> Result<DeviceBuffer<U>, Self> {
        let Ok(len) = self.slice(..).cast::<U>().map(|slice| slice.len()) else {
            return Err(self);
        };
        let Region {
            resource, address, ..
        } = self.region;
        Ok(DeviceBuffer {
            // SAFETY: the cast has checked the size and alignment, and the old region is gone.
            region: unsafe { Region::new(resource, address, len) },
            tenancy: self.tenancy,
        })
    }
}

impl<T> DeviceBuffer<T> {
    pub(super) fn outside_pools(region: Region<T>) -> Self {
        Self {
            region,
            tenancy: None,
        }
    }

    /// Whether it is a stretch of a capture's memory, and no allocation of its own.
    #[cfg(unix)]
    pub(super) fn is_tenant(&self) -> bool {
        self.tenancy.is_some()
    }

    /// For `cuda-interop`: whether it was allocated in a capture that has not ended, whose graph may
    /// share its memory with earlier buffers. It is not promised to stay.
    #[doc(hidden)]
    pub fn is_in_capture(&self) -> bool {
        self.tenancy.as_ref().is_some_and(Tenancy::is_listed)
    }

    /// Whether no graph holds it, so that only its owner can change its contents.
    pub fn is_unique(&self) -> bool {
        let resource = &self.region.resource;
        // The count is read first, since a capture that ends gives up its handle.
        resource.is_unique()
            || resource.has_handles(2) && self.tenancy.as_ref().is_some_and(Tenancy::is_listed)
    }
}

impl Stream {
    /// Allocates `len` elements from the context's pool. Their values are unspecified.
    ///
    /// In a capture the allocation happens at once, and every replay uses the same memory. That may
    /// be the memory of buffers which were allocated and dropped earlier in the capture.
    #[doc(alias = "cuMemAlloc", alias = "cuMemAllocAsync")]
    pub fn alloc<T: Pod>(&self, len: usize) -> Result<DeviceBuffer<T>> {
        DeviceBuffer::new(self, &self.context().0.pool, len)
    }

    /// Allocates `len` elements and fills them with zeros.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<DeviceBuffer<T>> {
        let mut buffer = self.alloc(len)?;
        self.fill(&mut buffer, T::zeroed())?;
        Ok(buffer)
    }
}
