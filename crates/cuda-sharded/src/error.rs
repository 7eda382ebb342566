//! The crate's error.

use std::fmt;

use cuda_array::ErrorKind;

/// What can fail here returns this.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refusal, a lost rank, or the failure of an array, a file or NCCL.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self { kind, message }
    }

    /// The broad cause. For a lost rank it is [`Io`](ErrorKind::Io).
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl From<cuda_array::Error> for Error {
    fn from(error: cuda_array::Error) -> Self {
        Self::new(error.kind(), error)
    }
}

#[cfg(feature = "nccl")]
impl From<cuda_nccl::Error> for Error {
    fn from(error: cuda_nccl::Error) -> Self {
        Self::new(error.kind(), error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind)
    }
}

impl std::error::Error for Error {}

/// Returns an `InvalidArgument` with this message.
macro_rules! refuse {
    ($($message:tt)+) => {
        return Err($crate::Error::new($crate::ErrorKind::InvalidArgument, format_args!($($message)+)))
    };
}
pub(crate) use refuse;
