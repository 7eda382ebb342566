//! The errors of this crate, as the driver's error type.

use cuda_driver::{Error, ErrorKind};
use cuda_sys::curand::curandStatus_t as Status;

pub(crate) type RawResult = Result<(), cuda_sys::Error<Status>>;

#[cold]
pub(crate) fn library(error: cuda_sys::Error<Status>) -> Error {
    Error::from_library(error, |status| (kind_of(status), status.0))
}

fn kind_of(status: Status) -> ErrorKind {
    match status {
        Status::CURAND_STATUS_ALLOCATION_FAILED => ErrorKind::OutOfMemory,
        Status::CURAND_STATUS_TYPE_ERROR
        | Status::CURAND_STATUS_OUT_OF_RANGE
        | Status::CURAND_STATUS_LENGTH_NOT_MULTIPLE => ErrorKind::InvalidArgument,
        Status::CURAND_STATUS_ARCH_MISMATCH => ErrorKind::Unsupported,
        _ => ErrorKind::Library,
    }
}

/// Returns an [`ErrorKind::InvalidArgument`] error unless a condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            let kind = cuda_driver::ErrorKind::InvalidArgument;
            return Err(cuda_driver::Error::new(kind, format!($($message)*)));
        }
    };
}
pub(crate) use require;
