//! The crate's error type.

use std::fmt;

use cuda_basic_types::ErrorKind;
use cuda_sys::nvjitlink::nvJitLinkResult as Code;

/// The result of this crate's calls.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an input was refused or a link failed. The message includes the linker's log.
#[derive(thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    log: Option<String>,
}

impl Error {
    /// The class of failure. An unresolved symbol or bad PTX is [`ErrorKind::Compilation`].
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The linker's diagnostics, if it ran and gave any.
    #[doc(alias = "nvJitLinkGetErrorLog")]
    pub fn log(&self) -> Option<&str> {
        self.log.as_deref()
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            log: None,
        }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    pub(crate) fn library(cause: cuda_sys::Error<Code>) -> Self {
        let kind = match &cause {
            cuda_sys::Error::Missing(_) => ErrorKind::Unsupported,
            cuda_sys::Error::Status { code, .. } => match *code {
                Code::NVJITLINK_ERROR_PTX_COMPILE
                | Code::NVJITLINK_ERROR_NVVM_COMPILE
                | Code::NVJITLINK_ERROR_FINALIZE
                // This is how an unresolved symbol is reported.
                | Code::NVJITLINK_ERROR_INTERNAL => ErrorKind::Compilation,
                Code::NVJITLINK_ERROR_OUTDATED_LIBRARY
                | Code::NVJITLINK_ERROR_UNSUPPORTED_ARCH => ErrorKind::Unsupported,
                Code::NVJITLINK_ERROR_THREADPOOL => ErrorKind::Library,
                _ => ErrorKind::InvalidArgument,
            },
            _ => ErrorKind::NotInstalled,
        };
        Self::new(kind, cause.to_string())
    }

    /// Says what was being done, and attaches the log.
    pub(crate) fn during(mut self, action: &str, log: String) -> Self {
        self.message = format!("cannot {action}: {}", self.message);
        if !log.is_empty() {
            self.message = format!("{}\n{log}", self.message);
            if log.contains("'__cudaCDP") {
                self = self
                    .with_help("a kernel that launches kernels needs Linker::add_device_runtime");
            }
            self.log = Some(log);
        }
        self
    }

    pub(crate) fn with_help(mut self, help: &str) -> Self {
        self.message = format!("{}\nhelp: {help}", self.message);
        self
    }
}

// `unwrap` and `main` print this form, and a log full of `\n` escapes cannot be read.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.kind, self.message)
    }
}
