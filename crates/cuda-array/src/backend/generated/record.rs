//! A device's record of a stray index or a panic. See [`cuda_kernel_ir::report`].

use std::sync::{Mutex, MutexGuard, PoisonError};

use cuda_kernel_ir::report::{Stray, WORDS, panic_in};

use crate::error::{Error, Result};

/// The record in a buffer of type `B`, which is made when a kernel first needs it.
#[derive(Debug)]
pub(crate) struct Record<B>(Mutex<Option<State<B>>>);

#[derive(Debug)]
pub(crate) struct State<B> {
    pub(crate) buffer: B,
    /// Whether a kernel may have written it since the host last looked.
    is_unread: bool,
}

impl<B> Default for Record<B> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<B> Record<B> {
    /// The record, for a kernel that is launched while the guard lives. `zeros` makes the buffer.
    pub(crate) fn lend(
        &self,
        zeros: impl FnOnce(usize) -> Result<B>,
    ) -> Result<MutexGuard<'_, Option<State<B>>>> {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let buffer = match state.take() {
            Some(state) => state.buffer,
            None => zeros(WORDS * size_of::<u32>())?,
        };
        let is_unread = true;
        *state = Some(State { buffer, is_unread });
        Ok(state)
    }

    /// Fails if a kernel has reported either, and then clears the record.
    ///
    /// `read` waits for the buffer and copies it. It returns whether kernels can still write it
    /// without another loan, as those of a graph do.
    pub(crate) fn check(
        &self,
        read: impl FnOnce(&B, &mut [u8]) -> Result<bool>,
        clear: impl FnOnce(&mut B, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(state) = state.as_mut().filter(|state| state.is_unread) else {
            return Ok(());
        };
        let mut words = [0u32; WORDS];
        state.is_unread = read(&state.buffer, bytemuck::cast_slice_mut(&mut words))?;
        let stray = Stray::of(words).map(Error::stray);
        let Some(error) = stray.or_else(|| panic_in(&words).map(Error::panicked)) else {
            return Ok(());
        };
        clear(&mut state.buffer, &[0; WORDS * size_of::<u32>()])?;
        Err(error)
    }
}
