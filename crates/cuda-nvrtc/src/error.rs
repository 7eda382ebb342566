//! The crate's error type.

use std::{io, path::Path};

use cuda_basic_types::ErrorKind;
use cuda_sys::nvrtc::nvrtcResult;

/// The result of this crate's calls.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a program could not be read, compiled or loaded. The message includes the compiler's log.
#[derive(thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    log: Option<String>,
}

impl Error {
    /// The class of failure. Mistakes in the source are [`ErrorKind::Compilation`].
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The compiler's diagnostics, if it ran and rejected the program.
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

    pub(crate) fn io(action: &str, path: &Path, cause: &io::Error) -> Self {
        Self::new(
            ErrorKind::Io,
            format!("cannot {action} {}: {cause}", path.display()),
        )
    }

    pub(crate) fn load(cause: cuda_sys::LoadError) -> Self {
        Self::new(ErrorKind::NotInstalled, cause.to_string())
    }

    pub(crate) fn nvrtc(cause: cuda_sys::Error<nvrtcResult>) -> Self {
        let kind = match &cause {
            cuda_sys::Error::Missing(_) => ErrorKind::Unsupported,
            cuda_sys::Error::Status { code, .. } => match *code {
                nvrtcResult::NVRTC_ERROR_COMPILATION => ErrorKind::Compilation,
                nvrtcResult::NVRTC_ERROR_OUT_OF_MEMORY => ErrorKind::OutOfMemory,
                nvrtcResult::NVRTC_ERROR_INVALID_OPTION
                | nvrtcResult::NVRTC_ERROR_INVALID_INPUT
                | nvrtcResult::NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID => ErrorKind::InvalidArgument,
                _ => ErrorKind::Library,
            },
            _ => ErrorKind::NotInstalled,
        };
        Self::new(kind, cause.to_string())
    }

    /// Attaches the log of a failed compilation of `name`.
    pub(crate) fn with_log(mut self, name: &str, log: String) -> Self {
        self.message = match self.kind {
            ErrorKind::Compilation => format!("cannot compile {name}:\n{log}"),
            _ => format!("cannot compile {name}: {}\n{log}", self.message),
        };
        self.log = Some(log);
        self
    }

    pub(crate) fn with_help(mut self, help: Option<String>) -> Self {
        if let Some(help) = help {
            self.message = format!("{}\nhelp: {help}", self.message);
        }
        self
    }
}

// `unwrap` and `main` print this form, and a log full of `\n` escapes cannot be read.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}: {}", self.kind, self.message)
    }
}
