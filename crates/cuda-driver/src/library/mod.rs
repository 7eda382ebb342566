//! The foundation for wrapping a CUDA library, on which `cuda-fft`, `cuda-blas` and `cuda-rand` stand.
//!
//! Give the library's own handle a type that destroys it in `Drop` and implements [`RawHandle`], and
//! keep it in a [`Handle`]. Each wrapper then checks its arguments, declares its buffers and makes
//! the call:
//!
//! ```no_run
//! use cuda_driver::library::{Binding, Handle, RawHandle, Setup};
//! use cuda_driver::{Access, Context, DeviceSliceMut, Result, Stream, refuse};
//! # mod sort {
//! #     use cuda_driver::Result;
//! #     pub unsafe fn create() -> Result<u32> { Ok(1) }
//! #     pub unsafe fn destroy(_: u32) {}
//! #     pub unsafe fn set_stream<S>(_: u32, _: S) -> Result<()> { Ok(()) }
//! #     pub unsafe fn run(_: u32, _: u64, _: i32) -> Result<()> { Ok(()) }
//! # }
//!
//! struct Raw(u32);
//!
//! impl RawHandle for Raw {
//!     unsafe fn bind(&self, to: &Binding) -> Result<()> {
//!         // SAFETY: the handle and the stream are live.
//!         unsafe { sort::set_stream(self.0, to.stream()) }
//!     }
//! }
//!
//! impl Drop for Raw {
//!     fn drop(&mut self) {
//!         // SAFETY: the handle is ours, and its work has finished.
//!         unsafe { sort::destroy(self.0) }
//!     }
//! }
//!
//! pub struct Sorter(Handle<Raw>);
//!
//! impl Sorter {
//!     pub fn new(context: &Context) -> Result<Self> {
//!         let setup = Setup::new("creating a sorter");
//!         // SAFETY: the call takes no arguments.
//!         Handle::create(context, &setup, || Ok(Raw(unsafe { sort::create() }?))).map(Self)
//!     }
//!
//!     pub fn sort(&self, stream: &Stream, keys: DeviceSliceMut<'_, u32>) -> Result<()> {
//!         let Ok(len) = i32::try_from(keys.len()) else {
//!             refuse!("a sort takes at most {} keys, not {}", i32::MAX, keys.len());
//!         };
//!         let address = keys.as_raw();
//!         // SAFETY: the library touches only the keys, which are declared.
//!         unsafe {
//!             self.0.enqueue(stream, &[Access::write(keys)], |raw, _| sort::run(raw.0, address, len))
//!         }
//!     }
//! }
//! ```
//!
//! # Errors
//!
//! `?` turns the failure of any function of `cuda-sys` into an [`Error`] of the right
//! kind. For a library that you bind yourself, implement [`cuda_sys::Status`] for its status, and
//! return that in a [`cuda_sys::Error::Status`].
//!
//! Libraries give vague statuses for two causes that lie outside them, so those are looked up. After
//! a kernel's fault, the error is that [`DeviceFault`](ErrorKind::DeviceFault). A failure of
//! kind [`Library`](ErrorKind::Library) on a device that is nearly full becomes
//! [`OutOfMemory`](ErrorKind::OutOfMemory), and keeps the library's status.

mod cause;
mod handle;
mod operands;
mod scratch;
mod setup;
mod workspace;

pub use handle::{Binding, Handle, RawHandle};
pub use operands::Operands;
pub use scratch::{new_result, prepare_result, with_scratch};
pub use setup::Setup;
pub use workspace::Workspace;

use crate::{Error, ErrorKind, Result};

/// Makes calls into a library so that none of its exit handlers runs meanwhile. `cuda-sys` guards
/// its own functions, but a library may have been bound by other means.
#[inline]
fn guarded<R>(calls: impl FnOnce() -> Result<R>) -> Result<R> {
    cuda_sys::guard_exit(calls)
        .unwrap_or_else(|exiting| Err(Error::new(ErrorKind::Library, exiting.to_string())))
}
