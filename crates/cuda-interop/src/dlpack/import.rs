//! A producer's tensor as a buffer.

use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};
use std::{fmt, slice};

use cuda_driver::bytemuck::Pod;
use cuda_driver::{Access, DeviceBuffer, Stream, refuse};

use super::{DataType, Layout, Tensor, TensorDevice};
use crate::Result;

impl Tensor {
    /// The memory of a tensor on a GPU, from its lowest element to its highest. Take its
    /// [`layout`](Self::layout) first.
    ///
    /// Our work on it, on any stream, follows what `stream` holds now. Dropping the buffer waits for
    /// that work and then calls the deleter, or leaves both to the last graph that uses it.
    ///
    /// ```no_run
    /// # use cuda_interop::{cuda_driver::Stream, dlpack::Tensor};
    /// # fn clear(tensor: Tensor, stream: &Stream) -> cuda_interop::Result<()> {
    /// assert!(tensor.layout().is_row_major());
    /// // SAFETY: the producer was given `stream_number(stream)`, and waits until we return.
    /// let mut buffer = unsafe { tensor.into_buffer::<f32>(stream) }?;
    /// stream.fill(&mut buffer, 0.0)
    /// # }
    /// ```
    ///
    /// # Safety
    /// The producer's work on the memory has finished, or `stream` waits for it. Until the deleter is
    /// called, no other code or buffer writes the memory, nor reads what we write. That includes
    /// the gaps between strided elements, wherever our work touches them.
    ///
    /// # Errors
    /// If it is on another device than `stream`, of another type, read-only or misaligned, or
    /// reaches past its allocation.
    pub unsafe fn into_buffer<T: DataType + Pod>(self, stream: &Stream) -> Result<DeviceBuffer<T>> {
        let (start, len) = (
            self.start::<T>(TensorDevice::of(stream)?)?,
            self.layout().span(),
        );
        self.check_writable()?;
        // SAFETY: the caller's promise is the same.
        unsafe { self.adopt(stream, start, len) }
    }

    /// A buffer that owns this tensor, and counts as last written on `stream`.
    ///
    /// # Safety
    /// As for [`into_buffer`](Self::into_buffer), of these `len` elements.
    pub(super) unsafe fn adopt<T: Pod>(
        self,
        stream: &Stream,
        start: usize,
        len: usize,
    ) -> Result<DeviceBuffer<T>> {
        // SAFETY: the tensor keeps the memory allocated, and the caller keeps other code from it.
        let mut buffer =
            unsafe { DeviceBuffer::adopt_raw(stream.context(), start as u64, len, self) }?;
        count_as_written(stream, &mut buffer)?;
        Ok(buffer)
    }

    /// The memory of a tensor on the CPU, from its lowest element to its highest.
    ///
    /// ```
    /// # use cuda_interop::dlpack::{Abi, Export, Layout};
    /// # let export = Export::from_vec(vec![1, 2, 3], Layout::row_major([3])?)?;
    /// # let tensor = unsafe { export.tensor(Abi::Versioned, None) }?;
    /// // SAFETY: nothing else uses the memory meanwhile.
    /// let mut buffer = unsafe { tensor.into_host_buffer::<i32>() }?;
    /// buffer.reverse();
    /// assert_eq!(*buffer, [3, 2, 1]);
    /// # Ok::<(), cuda_interop::Error>(())
    /// ```
    ///
    /// # Safety
    /// That memory is initialised, and nothing else uses it until the buffer is dropped. That
    /// includes the gaps between strided elements.
    ///
    /// # Errors
    /// If it is on a GPU, of another type, read-only or misaligned.
    pub unsafe fn into_host_buffer<T: DataType + Pod>(self) -> Result<HostBuffer<T>> {
        let start = self.host_start()?;
        self.check_writable()?;
        Ok(HostBuffer {
            start,
            tensor: self,
        })
    }

    pub(super) fn host_start<T: DataType>(&self) -> Result<NonNull<T>> {
        let start = ptr::with_exposed_provenance_mut(self.start::<T>(TensorDevice::Cpu)?);
        Ok(NonNull::new(start).unwrap_or(NonNull::dangling()))
    }

    fn check_writable(&self) -> Result<()> {
        if self.is_read_only() {
            refuse!("{self:?} is read-only, so it can be an array but not a buffer");
        }
        Ok(())
    }
}

/// Makes `stream` wait for all earlier work on `buffer`, and all later work wait for `stream`.
pub(super) fn count_as_written<T>(stream: &Stream, buffer: &mut DeviceBuffer<T>) -> Result<()> {
    // SAFETY: nothing is enqueued.
    unsafe { stream.with_raw(&[Access::write(buffer)], |_| Ok(())) }
}

/// A producer's host memory, as a slice. Dropping it calls the deleter.
///
/// [`Tensor::into_host_buffer`] makes one.
pub struct HostBuffer<T> {
    start: NonNull<T>,
    tensor: Tensor,
}

// SAFETY: it has the memory to itself, as a `Box<[T]>` does.
unsafe impl<T: Send> Send for HostBuffer<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for HostBuffer<T> {}

impl<T> HostBuffer<T> {
    /// Where the tensor's elements lie in the slice.
    pub fn layout(&self) -> &Layout {
        self.tensor.layout()
    }
}

impl<T> Deref for HostBuffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the tensor keeps these aligned elements, which nothing else uses.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.layout().span()) }
    }
}

impl<T> DerefMut for HostBuffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`, and the tensor is not read-only.
        unsafe { slice::from_raw_parts_mut(self.start.as_ptr(), self.layout().span()) }
    }
}

impl<T> fmt::Debug for HostBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("HostBuffer").field(&self.tensor).finish()
    }
}
