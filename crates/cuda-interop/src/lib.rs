//! Sharing memory with other libraries, without a copy.
//!
//! [`dlpack`] exchanges tensors with NumPy, PyTorch, CuPy and whatever else speaks DLPack. The
//! feature `array` adds the lazy arrays of `cuda-array` to the buffers and vectors that it takes.

pub mod dlpack;

pub use cuda_driver::{self, Error, ErrorKind, Result};
