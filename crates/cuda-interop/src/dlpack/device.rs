//! DLPack's numbers for devices and streams.

use std::{fmt, ptr};

use cuda_driver::{Context, Stream, refuse};
use dlpark::ffi::DLDeviceType;

use crate::{Error, ErrorKind, Result};

pub(super) const NO_ORDER: isize = -1;
const LEGACY_STREAM: isize = 1;

/// Where a tensor's memory is.
///
/// ```
/// use cuda_interop::dlpack::TensorDevice;
///
/// assert_eq!(TensorDevice::from_numbers(2, 1)?, TensorDevice::Cuda(1));
/// assert_eq!(TensorDevice::Cpu.to_numbers(), (1, 0));
/// # Ok::<(), cuda_interop::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "DLDevice")]
pub enum TensorDevice {
    /// Host memory, pinned or not.
    Cpu,
    /// Device or managed memory of the GPU with this ordinal.
    Cuda(usize),
}

impl TensorDevice {
    /// From the type and the id that Python's `__dlpack_device__` returns.
    ///
    /// # Errors
    /// If it is neither the CPU nor CUDA.
    pub fn from_numbers(kind: u32, id: i32) -> Result<Self> {
        match (DLDeviceType(kind), usize::try_from(id)) {
            (DLDeviceType::CPU | DLDeviceType::CUDAHOST, _) => Ok(Self::Cpu),
            (DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED, Ok(id)) => Ok(Self::Cuda(id)),
            _ => Err(Error::new(
                ErrorKind::Unsupported,
                format!(
                    "DLPack's device of type {kind} and id {id} is neither the CPU nor a CUDA GPU"
                ),
            )),
        }
    }

    /// The type and the id for `__dlpack_device__`.
    pub fn to_numbers(self) -> (u32, i32) {
        match self {
            Self::Cpu => (DLDeviceType::CPU.0, 0),
            Self::Cuda(id) => (DLDeviceType::CUDA.0, id.try_into().unwrap_or(i32::MAX)),
        }
    }

    /// The device that `stream` can exchange tensors on.
    pub(super) fn of(stream: &Stream) -> Result<Self> {
        let context = stream.context();
        let ordinal = context.device().ordinal();
        if stream.is_capturing() {
            refuse!("a tensor cannot change hands on a capturing stream; do it before or after");
        }
        if !context.is_primary() {
            refuse!("DLPack names only the primary context of GPU {ordinal}, not {context:?}");
        }
        Ok(Self::Cuda(ordinal))
    }
}

impl fmt::Display for TensorDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("the CPU"),
            Self::Cuda(ordinal) => write!(f, "GPU {ordinal}"),
        }
    }
}

/// What to pass to a producer's `__dlpack__(stream=...)`, which then makes `stream` wait for its work.
///
/// ```no_run
/// let stream = cuda_driver::Context::new(0)?.new_stream()?;
/// assert!(cuda_interop::dlpack::stream_number(&stream) > 2);
/// # Ok::<(), cuda_interop::Error>(())
/// ```
pub fn stream_number(stream: &Stream) -> isize {
    match stream.as_raw().expose_provenance() as isize {
        0 => LEGACY_STREAM,
        handle => handle,
    }
}

/// The stream that a consumer has named, unless it wants no ordering.
///
/// # Safety
/// A number above 2 is a stream that outlives the result, and is not being captured.
pub(super) unsafe fn consumer_stream(
    context: &Context,
    number: Option<isize>,
) -> Result<Option<Stream>> {
    match number.unwrap_or(LEGACY_STREAM) {
        NO_ORDER => Ok(None),
        // The driver's handles for the two default streams are 1 and 2 as well.
        handle @ 1.. => {
            let raw = ptr::with_exposed_provenance_mut(handle as usize);
            // SAFETY: the caller keeps the stream valid.
            unsafe { Stream::borrow_raw(context, raw) }.map(Some)
        }
        other => refuse!(
            "DLPack has no stream {other}: 1 is the legacy default stream, 2 the per-thread one, and -1 none"
        ),
    }
}
