//! The error that every library's error converts to.

use std::{fmt, io};

use crate::ErrorKind;

/// What application code returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error of any managed-cuda crate, or of a file. `?` converts to it.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// From the driver API, from a library that shares its error type, such as cuBLAS, or from a raw call.
    #[cfg(feature = "driver")]
    #[error(transparent)]
    Driver(#[from] cuda_driver::Error),
    /// From compiling.
    #[cfg(feature = "nvrtc")]
    #[error(transparent)]
    Nvrtc(#[from] cuda_nvrtc::Error),
    /// From linking.
    #[cfg(feature = "jitlink")]
    #[error(transparent)]
    JitLink(#[from] cuda_jitlink::Error),
    /// From a Fourier transform.
    #[cfg(feature = "fft")]
    #[error(transparent)]
    Fft(#[from] cuda_fft::CudaFftError),
    /// From a lazy array.
    #[cfg(feature = "array")]
    #[error(transparent)]
    Array(#[from] cuda_array::Error),
    /// From building a kernel's source.
    #[cfg(feature = "array")]
    #[error(transparent)]
    KernelBuilder(#[from] cuda_kernel_builder::Error),
    /// From a kernel written in Rust.
    #[cfg(feature = "kernel")]
    #[error(transparent)]
    Kernel(#[from] cuda_kernel::Error),
    /// From a sharded array.
    #[cfg(feature = "sharded")]
    #[error(transparent)]
    Sharded(#[from] cuda_sharded::Error),
    /// From the application's own input or output.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        match self {
            #[cfg(feature = "driver")]
            Self::Driver(error) => error.kind(),
            #[cfg(feature = "nvrtc")]
            Self::Nvrtc(error) => error.kind(),
            #[cfg(feature = "jitlink")]
            Self::JitLink(error) => error.kind(),
            #[cfg(feature = "fft")]
            Self::Fft(error) => error.kind(),
            #[cfg(feature = "array")]
            Self::Array(error) => error.kind(),
            #[cfg(feature = "array")]
            Self::KernelBuilder(error) => error.kind(),
            #[cfg(feature = "kernel")]
            Self::Kernel(error) => error.kind(),
            #[cfg(feature = "sharded")]
            Self::Sharded(error) => error.kind(),
            Self::Io(_) => ErrorKind::Io,
        }
    }
}

/// Lets `?` work on the functions of [`sys`](crate::sys).
///
/// ```
/// use managed_cuda::{ErrorKind, Result, sys};
///
/// fn allocate() -> Result<()> {
///     let code = sys::driver::CUresult::CUDA_ERROR_OUT_OF_MEMORY;
///     Ok(Err(sys::Error::Status { function: "cuMemAlloc_v2", code })?)
/// }
/// assert_eq!(allocate().unwrap_err().kind(), ErrorKind::OutOfMemory);
/// ```
#[cfg(feature = "driver")]
impl<S: cuda_sys::Status> From<cuda_sys::Error<S>> for Error {
    fn from(error: cuda_sys::Error<S>) -> Self {
        Self::Driver(error.into())
    }
}

#[cfg(feature = "array")]
impl<T> From<cuda_array::FromBufferError<T>> for Error {
    fn from(refusal: cuda_array::FromBufferError<T>) -> Self {
        Self::Array(refusal.into())
    }
}

/// So that the step of a [`Loop`](cuda_array::Loop) can call functions that return this error.
#[cfg(feature = "array")]
impl From<Error> for cuda_array::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Array(error) => error,
            other => Self::other(other.kind(), Box::new(other)),
        }
    }
}

/// The message, since this is what `unwrap` and a failing `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
