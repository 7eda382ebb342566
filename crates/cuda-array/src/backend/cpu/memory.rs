//! Host buffers, and a pool that spares large ones their page faults.

use std::mem;
use std::sync::{Arc, Weak};

use bytemuck::Zeroable;
use cuda_kernel_ir::ScalarType;
use managed_cuda_lru::{Size, Spares};

use super::parallel;
use crate::backend::{HostVec, Storage};
use crate::error::Result;

/// The most that the pool keeps of freed buffers.
const POOL: Size = Size {
    entries: 64,
    bytes: 512 << 20,
};
/// The system's allocator reuses smaller buffers well by itself.
const LEAST_POOLED_BYTES: usize = 1 << 20;

/// Freed buffers, by word size and length in bytes.
#[derive(Debug)]
pub(super) struct Pool(Spares<(usize, usize), HostVec>);

impl Default for Pool {
    fn default() -> Self {
        Self(Spares::new(POOL))
    }
}

/// An array's elements.
pub(super) struct Buffer {
    host: HostVec,
    word_size: usize,
    /// Dangling for a buffer that is too small to keep.
    pool: Weak<Pool>,
    /// Other code's memory, which is read in place of `host`.
    lent: Option<Box<dyn AsRef<[u8]> + Send + Sync>>,
}

impl Pool {
    /// Room for `len` elements with any contents.
    pub(super) fn allocate(self: &Arc<Self>, element: ScalarType, len: usize) -> Result<Buffer> {
        let (word_size, bytes) = (HostVec::word_size(element), len * element.size());
        let (kept, pool) = match bytes >= LEAST_POOLED_BYTES {
            true => (self.0.take((word_size, bytes)), Arc::downgrade(self)),
            false => (None, Weak::new()),
        };
        let host = match kept {
            Some(host) => host,
            None => self.fresh(element, len)?,
        };
        Ok(Buffer {
            host,
            word_size,
            pool,
            lent: None,
        })
    }

    pub(super) fn copy_of(self: &Arc<Self>, element: ScalarType, bytes: &[u8]) -> Result<Buffer> {
        let mut buffer = self.allocate(element, bytes.len() / element.size())?;
        parallel::copy(bytes, buffer.bytes_mut());
        Ok(buffer)
    }

    /// Zeroed working space, which does not come back to the pool.
    pub(super) fn scratch<T: Zeroable>(&self, len: usize) -> Result<Vec<T>> {
        self.with_reclaim(|| crate::host::zeroed(len))
    }

    fn fresh(&self, element: ScalarType, len: usize) -> Result<HostVec> {
        let mut host = self.with_reclaim(|| HostVec::zeroed(element, len))?;
        prefer_huge_pages(host.bytes_mut());
        Ok(host)
    }

    /// Tries a second time after giving up the freed buffers.
    pub(super) fn with_reclaim<T>(&self, allocate: impl Fn() -> Result<T>) -> Result<T> {
        allocate().or_else(|_| {
            self.0.clear();
            allocate()
        })
    }
}

impl Buffer {
    #[cfg(feature = "files")]
    pub(super) fn unpooled(element: ScalarType, host: HostVec) -> Self {
        Self {
            host,
            word_size: HostVec::word_size(element),
            pool: Weak::new(),
            lent: None,
        }
    }

    pub(super) fn lent(memory: Box<dyn AsRef<[u8]> + Send + Sync>) -> Storage {
        Storage::lent(Self {
            host: HostVec::Align1(Vec::new()),
            word_size: 1,
            pool: Weak::new(),
            lent: Some(memory),
        })
    }

    pub(super) fn bytes(&self) -> &[u8] {
        match &self.lent {
            None => self.host.bytes(),
            Some(memory) => (**memory).as_ref(),
        }
    }

    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        self.host.bytes_mut()
    }

    pub(super) fn into_host(mut self) -> HostVec {
        self.pool = Weak::new();
        self.take()
    }

    fn take(&mut self) -> HostVec {
        mem::replace(&mut self.host, HostVec::Align1(Vec::new()))
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Some(pool) = self.pool.upgrade() {
            let bytes = self.bytes().len();
            pool.0.put((self.word_size, bytes), self.take(), bytes);
        }
    }
}

/// The size of a cache line.
pub(super) const LINE: usize = 64;

/// Asks for `bytes` bytes to be brought into the cache. The address need not be valid.
#[inline(always)]
pub(super) fn prefetch<T>(start: *const T, bytes: usize) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let mut offset = 0;
        while offset < bytes {
            // SAFETY: every x86-64 processor has the instruction, and it never faults.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_byte_add(offset).cast()) };
            offset += LINE;
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (start, bytes);
}

/// Makes the first touch of a large buffer take one fault for 2 MiB, not one for each 4 KiB.
#[cfg(target_os = "linux")]
pub(super) fn prefer_huge_pages(bytes: &mut [u8]) {
    const HUGE_PAGE: usize = 2 << 20;
    let skip = bytes.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    let len = bytes.len().saturating_sub(skip) / HUGE_PAGE * HUGE_PAGE;
    if len > 0 {
        // SAFETY: the range is whole pages within `bytes`, and the advice changes no contents.
        // Where it is refused, the pages simply stay small.
        unsafe { libc::madvise(bytes[skip..].as_mut_ptr().cast(), len, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn prefer_huge_pages(_: &mut [u8]) {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_freed_buffer_is_reused_only_at_its_own_size_and_alignment() -> Result<()> {
        let pool = Arc::<Pool>::default();
        pool.allocate(ScalarType::F32, 1 << 18)?.bytes_mut()[0] = 7;
        assert_eq!(pool.allocate(ScalarType::F64, 1 << 17)?.bytes()[0], 0);
        assert_eq!(pool.allocate(ScalarType::F32, 1 << 19)?.bytes()[0], 0);
        assert_eq!(pool.allocate(ScalarType::I32, 1 << 18)?.bytes()[0], 7);
        Ok(())
    }
}
