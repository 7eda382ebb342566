//! The crate's error.

use std::fmt;
use std::sync::Arc;

use cuda_basic_types::ErrorKind;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an array could not be made or computed. The message names the operation and the values.
#[derive(Clone)]
pub struct Error(Arc<Inner>);

struct Inner {
    kind: ErrorKind,
    /// The message, or an error of a back end's library, which this one stands for.
    cause: Box<dyn std::error::Error + Send + Sync>,
}

impl Error {
    /// The class of the failure, for deciding what to do about it.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// `cause` is a message or another error.
    #[cold]
    pub(crate) fn new(
        kind: ErrorKind,
        cause: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        let cause = cause.into();
        Self(Arc::new(Inner { kind, cause }))
    }

    /// An error of another crate, for a closure that has to return this one.
    #[doc(hidden)]
    pub fn other(kind: ErrorKind, cause: Box<dyn std::error::Error + Send + Sync>) -> Self {
        Self::new(kind, cause)
    }

    pub(crate) fn invalid(message: String) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    pub(crate) fn panicked(message: String) -> Self {
        Self::new(ErrorKind::KernelPanic, message)
    }

    pub(crate) fn out_of_host_memory(bytes: usize) -> Self {
        let message = format!("the host has no room for an array of {bytes} bytes");
        Self::new(ErrorKind::OutOfMemory, message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.cause.fmt(f)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.0.kind)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.cause.source()
    }
}

/// Returns an [`ErrorKind::InvalidArgument`] with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::error::Error::invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;
