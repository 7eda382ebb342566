//! The end of a wait.

use std::fmt;
use std::time::{Duration, Instant};

use cuda_driver::{Error, ErrorKind};

/// It keeps the time allowed, for messages.
#[derive(Clone, Copy)]
pub(crate) struct Deadline {
    start: Instant,
    allowed: Duration,
}

impl Deadline {
    pub(crate) fn after(allowed: Duration) -> Self {
        let start = Instant::now();
        Self { start, allowed }
    }

    pub(crate) fn has_passed(self) -> bool {
        self.start.elapsed() >= self.allowed
    }

    /// Never zero, which sockets refuse.
    pub(crate) fn left(self) -> Duration {
        (self.allowed.saturating_sub(self.start.elapsed())).max(Duration::from_millis(1))
    }

    pub(crate) fn missed(self, what: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Io, format!("{what} within {:?}", self.allowed))
    }
}
