//! The errors of this crate, as the driver's error type.

use std::fmt::{Debug, Display};

use cuda_driver::{Error, ErrorKind, Result};
use cuda_sys::cublas::cublasStatus_t as Status;

pub(crate) type RawResult = std::result::Result<(), cuda_sys::Error<Status>>;

#[cold]
pub(crate) fn library(error: cuda_sys::Error<Status>) -> Error {
    Error::from_library(error, |status| (kind_of(status), status.0))
}

fn kind_of(status: Status) -> ErrorKind {
    match status {
        Status::CUBLAS_STATUS_ALLOC_FAILED => ErrorKind::OutOfMemory,
        Status::CUBLAS_STATUS_INVALID_VALUE => ErrorKind::InvalidArgument,
        Status::CUBLAS_STATUS_ARCH_MISMATCH | Status::CUBLAS_STATUS_NOT_SUPPORTED => {
            ErrorKind::Unsupported
        }
        _ => ErrorKind::Library,
    }
}

#[cold]
pub(crate) fn invalid(message: impl Display) -> Error {
    Error::new(ErrorKind::InvalidArgument, message.to_string())
}

/// Refuses operands whose sizes do not fit together, naming each with its size.
pub(crate) fn sizes_agree(
    agree: bool,
    routine: &str,
    rule: &str,
    operands: &[(&str, &dyn Debug)],
) -> Result<()> {
    if agree {
        return Ok(());
    }
    let sizes: Vec<_> = operands
        .iter()
        .map(|(name, size)| format!("{name} is {size:?}"))
        .collect();
    let sizes = sizes.join(", ");
    Err(invalid(format_args!("{routine} needs {rule}, but {sizes}")))
}
