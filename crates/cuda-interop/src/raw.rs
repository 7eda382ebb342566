//! The driver's handles, and results by pointer.

use cuda_sys::driver::CUresult;

use crate::Result;

/// A handle of the driver's.
#[derive(Debug)]
pub(crate) struct Handle<T>(pub(crate) *mut T);

// SAFETY: any thread may pass the driver a handle, and doing so is `unsafe` in itself.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Handle<T> {}

/// Makes a call that writes its result.
pub(crate) fn written<T: Default>(
    call: impl FnOnce(*mut T) -> Result<(), cuda_sys::Error<CUresult>>,
) -> Result<T> {
    let mut place = T::default();
    Ok(call(&raw mut place).map(|()| place)?)
}
