//! Objects that one thread uses at a time.

use std::sync::{Mutex, PoisonError};

use cuda_driver::Result;

/// Those that no thread is using. There are as many as have been needed at once.
pub(super) struct Idle<T>(Mutex<Vec<T>>);

impl<T> Idle<T> {
    pub(super) fn new() -> Self {
        Self(Mutex::default())
    }

    pub(super) fn lend<R>(
        &self,
        make: impl FnOnce() -> Result<T>,
        work: impl FnOnce(&mut T) -> Result<R>,
    ) -> Result<R> {
        let idle = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = idle().pop();
        let mut lent = kept.map_or_else(make, Ok)?;
        let outcome = work(&mut lent);
        idle().push(lent);
        outcome
    }
}
