//! Lazy arrays from and to tensors.

use std::ptr::NonNull;
use std::slice;

use cuda_array::foreign::Strided;
use cuda_array::{Array, ArrayDevice, DeviceKind, Element};
use cuda_driver::{Stream, refuse};

use super::export::is_shared;
use super::{DataType, Export, Layout, Tensor, TensorDevice};
use crate::{Error, Result};

/// What the memory of a CUDA array starts at a multiple of.
const ALIGNMENT: usize = 16;

impl Tensor {
    /// An array that reads the tensor's memory in place, with any strides, and never writes it:
    /// `assign` and the like copy it first.
    ///
    /// The deleter is called when no array or unevaluated expression needs the memory any more. On
    /// a GPU, the drop or the evaluation that lets it go first waits for the work that reads it.
    ///
    /// ```
    /// # use cuda_interop::dlpack::{Abi, Export, Layout};
    /// # let export = Export::from_vec(vec![1, 2, 3, 4], Layout::strided([2, 2], [1, 2], 0)?)?;
    /// # let tensor = unsafe { export.tensor(Abi::Versioned, None) }?;
    /// // SAFETY: nothing writes the memory meanwhile.
    /// let array = unsafe { tensor.into_array::<i32>(&cuda_array::ArrayDevice::cpu()) }?;
    /// assert_eq!((array * 10).to_vec()?, [10, 30, 20, 40]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Safety
    /// The producer's writes have finished, or the device's stream waits for them. Nothing writes the
    /// elements until the deleter is called. On the CPU that includes the gaps between them, which
    /// must be initialised.
    ///
    /// # Errors
    /// If it is on another device, of another type or misaligned, has more than 8 axes or reaches past
    /// its allocation on a GPU. On the CPU, the bytes of `bool`s must be 0 or 1.
    pub unsafe fn into_array<T: DataType + Element>(
        self,
        device: &ArrayDevice,
    ) -> Result<Array<T>> {
        let layout = self.layout().clone();
        let mut place = Strided {
            shape: layout.shape(),
            strides: layout.strides(),
            offset: layout.offset(),
        };
        let array = if let Some(stream) = stream_of(device)? {
            let start = self.start::<T>(TensorDevice::of(stream)?)?;
            // A slice may start anywhere, but its allocation starts at a multiple of 256.
            let lead = start % ALIGNMENT;
            place.offset += lead / size_of::<T>();
            let bytes = lead + layout.span() * size_of::<T>();
            // SAFETY: the bytes hold the layout. The array reads only the elements, which the caller
            // keeps as they are.
            unsafe { place.on_cuda(device, self.adopt(stream, start - lead, bytes)?) }
        } else {
            let bytes = HostBytes {
                start: self.host_start::<T>()?.cast(),
                len: layout.span() * size_of::<T>(),
                _tensor: self,
            };
            // SAFETY: it gives the same bytes each time, and they hold the layout.
            unsafe { place.on_host(device, Box::new(bytes)) }
        };
        array.map_err(from_array_error)
    }
}

impl Export {
    /// Evaluates an array and gives up its elements, in row-major order. It does not wait for a GPU.
    ///
    /// A consumer may write them. So they are copied if a clone, another array or a graph still needs
    /// them, or if they are an imported tensor's own.
    ///
    /// ```
    /// use cuda_array::{Array, ArrayDevice};
    ///
    /// let ones = Array::<f32>::ones(&ArrayDevice::cpu(), [2, 3])?;
    /// let export = cuda_interop::dlpack::Export::from_array(ones * 2.0)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If it is on OpenCL or not in a primary context, or evaluating fails.
    pub fn from_array<T: DataType + Element>(array: Array<T>) -> Result<Self> {
        let layout = Layout::row_major(array.shape())?;
        let Some(stream) = stream_of(array.device())?.cloned() else {
            return Self::from_vec(array.into_vec().map_err(from_array_error)?, layout);
        };
        let mut buffer = array.into_buffer().map_err(from_array_error)?;
        if is_shared(&buffer) {
            let mut copy = stream.alloc(buffer.len())?;
            stream.copy(&buffer, &mut copy)?;
            buffer = copy;
        }
        Self::from_stored::<T, _>(&stream, buffer, layout)
    }
}

/// The stream of a CUDA device, or `None` for the CPU.
fn stream_of(device: &ArrayDevice) -> Result<Option<&Stream>> {
    if !matches!(device.kind(), DeviceKind::Cpu | DeviceKind::Cuda) {
        refuse!("tensors are exchanged on CUDA and the CPU, not on {device}");
    }
    Ok(device.stream())
}

fn from_array_error(error: cuda_array::Error) -> Error {
    Error::new(error.kind(), error.to_string())
}

/// The memory of a tensor on the CPU, which nothing writes.
struct HostBytes {
    start: NonNull<u8>,
    len: usize,
    _tensor: Tensor,
}

// SAFETY: the bytes are only read, and any thread may drop a tensor.
unsafe impl Send for HostBytes {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostBytes {}

impl AsRef<[u8]> for HostBytes {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the tensor keeps these bytes, and the caller of `into_array` keeps them unchanged.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}
