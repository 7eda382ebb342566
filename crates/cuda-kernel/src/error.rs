//! The crate's error.

use std::fmt;
use std::sync::Arc;

use cuda_basic_types::ErrorKind;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a kernel could not be launched, or how it panicked. The message names the kernel.
#[derive(Clone)]
pub struct Error(Arc<Inner>);

struct Inner {
    kind: ErrorKind,
    /// The message, or an error of a back end, which this one stands for.
    cause: Box<dyn std::error::Error + Send + Sync>,
}

impl Error {
    /// The class of the failure, for deciding what to do about it.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    #[cold]
    pub(crate) fn new(
        kind: ErrorKind,
        cause: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        let cause = cause.into();
        Self(Arc::new(Inner { kind, cause }))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.cause.fmt(f)
    }
}

/// The message, since this is what `unwrap` and a failing `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.cause.source()
    }
}

macro_rules! back_end_errors {
    ($($feature:literal $error:ty),*) => {$(
        #[cfg(feature = $feature)]
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                Self::new(error.kind(), error)
            }
        }
    )*};
}
back_end_errors!("cuda" cuda_driver::Error, "cuda" cuda_nvrtc::Error, "array" cuda_array::Error);

/// For closures that must return the driver's error.
#[cfg(feature = "cuda")]
impl From<Error> for cuda_driver::Error {
    fn from(error: Error) -> Self {
        let own = error.0.cause.downcast_ref::<Self>().cloned();
        own.unwrap_or_else(|| Self::new(error.kind(), error.to_string()))
    }
}
