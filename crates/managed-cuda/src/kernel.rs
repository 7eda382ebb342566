//! Kernels written in Rust, with a safe launch: all of [`cuda_kernel`], which has the guide.
//!
//! ```
//! use managed_cuda::kernel::prelude::*;
//!
//! #[kernel]
//! fn square(t: Thread, out: &mut usize) {
//!     *out = t.index() * t.index();
//! }
//!
//! let mut out = [0; 4];
//! square::launch(&Cpu::new(), Domain::cover(4), (&mut out,))?;
//! assert_eq!(out, [0, 1, 4, 9]);
//! # Ok::<(), managed_cuda::Error>(())
//! ```

// These macros find the library through this crate, so that it is the user's only dependency.
#[cfg(feature = "array")]
pub use cuda_kernel::__private::facade::device_fn;
pub use cuda_kernel::__private::facade::{DeviceType, device, kernel};
pub use cuda_kernel::*;

/// The names that most kernels need: `use managed_cuda::kernel::prelude::*`.
pub mod prelude {
    #[cfg(feature = "array")]
    pub use cuda_kernel::__private::facade::device_fn;
    pub use cuda_kernel::__private::facade::{DeviceType, device, kernel};
    pub use cuda_kernel::prelude::*;
}
