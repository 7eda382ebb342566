//! Sharing memory with other libraries and with graphics APIs, without a copy.
//!
//! | module | shares |
//! |---|---|
//! | [`dlpack`] | tensors with NumPy, PyTorch, CuPy and whatever else speaks DLPack |
//! | [`external`] | memory and semaphores that Vulkan, wgpu or Direct3D 12 has exported |
//! | [`graphics`] | OpenGL's buffers and textures, and what raw calls register of Direct3D 11 |
//!
//! The feature `array` adds the lazy arrays of `cuda-array` to the buffers and vectors that DLPack takes.

pub mod dlpack;
pub mod external;
pub mod graphics;
mod raw;
mod views;

pub use cuda_driver::{self, Error, ErrorKind, Result};
