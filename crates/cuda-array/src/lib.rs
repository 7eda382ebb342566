//! Lazy N-dimensional arrays that fuse into kernels for CUDA, OpenCL and the CPU.
//!
//! An [`Array`] is a value with NumPy's axis order, broadcasting and FFT conventions.
//! Operations on it are only recorded. When a result is needed, the arithmetic, the views and the
//! reductions behind it become as few kernels as is sensible, with no `unsafe` in your code.
//!
//! ```
//! use cuda_array::{Array, ArrayDevice, Keep};
//!
//! let device = ArrayDevice::best()?; // CUDA if it is usable, else an OpenCL GPU or the CPU
//! let a = Array::<f32>::from_nested(&device, &[[1.0, 2.0, 3.0], [4.0, 6.0, 8.0]])?;
//! let centred = (&a - a.mean(Keep(1))?).transpose() * 2.0;
//! assert_eq!(centred.to_vec()?, [-2.0, -4.0, 0.0, 0.0, 2.0, 4.0]);
//! println!("{}", a.tanh().sum(..)?.explain()?); // one kernel, and its source
//! # Ok::<(), cuda_array::Error>(())
//! ```
//!
//! Fusion is invisible: every operation means what it would if its input had been computed first.
//! Scalars, shapes, offsets and matrices are kernel arguments, so new values compile nothing.
//!
//! # Features
//!
//! | feature | adds |
//! |---|---|
//! | `cpu` (default) | the CPU back end, which needs nothing installed |
//! | `cuda` (default) | the CUDA back end, and exchange with `DeviceBuffer` |
//! | `opencl` (default) | the OpenCL back end, whose library is loaded at run time |
//! | `files` | `.npy`, `.npz` and safetensors files |
//! | `linalg` | factorisations, solves, sparse matrices and iterative solvers |
//! | `ndarray-017` | copies to and from `ndarray` 0.17 |
// Each back end uses a part of the routines.
#![cfg_attr(
    not(all(feature = "cpu", feature = "cuda")),
    allow(dead_code, unused_imports)
)]

mod array;
mod axes;
mod backend;
mod device;
mod element;
mod error;
#[cfg(feature = "files")]
mod files;
#[cfg(all(feature = "cpu", feature = "cuda"))]
#[doc(hidden)]
pub mod foreign;
mod graph;
mod host;
mod key;
#[cfg(feature = "linalg")]
pub mod linalg;
mod loops;
mod planner;
mod routines;
mod shape;
mod slice;

pub use cuda_basic_types::ErrorKind;
pub use cuda_basic_types::half::{self, bf16, f16};
#[cfg(feature = "cuda")]
pub use cuda_driver;
pub use cuda_kernel_ir::Sampling;
pub use num_complex::{self, Complex};

pub use crate::array::{
    AnyArray, Array, FftFilter, Nested, Operand, Random, ShortTimeFft, Unique, broadcast_shapes,
    eval_all, explain_all,
};
pub use crate::axes::{Axes, Keep, Position, ReduceAxes};
#[cfg(feature = "cuda")]
pub use crate::backend::cuda::{DeviceElements, FromBufferError};
#[cfg(feature = "opencl")]
pub use crate::backend::opencl::OpenClDevice;
pub use crate::device::{ArrayDevice, DeviceKind};
pub use crate::element::{
    Element, Float, Fourier, Inexact, Integer, Logical, Number, Ordered, Promote, Real,
};
pub use crate::error::{Error, Result};
#[cfg(feature = "files")]
pub use crate::files::{
    Archive, NpyReader, NpyWriter, save_npz, save_npz_compressed, save_safetensors,
};
pub use crate::graph::{Boundary, DctType, FftOptions, Mode, Norm};
#[doc(hidden)]
pub use crate::graph::{gaussian_radius, window_margins};
pub use crate::loops::{Loop, LoopState};
pub use crate::planner::Explanation;
pub use crate::shape::MAX_RANK;
pub use crate::slice::Slice;

#[cfg(doctest)]
#[doc = include_str!("../tests/compile_fail.md")]
struct CompileFail;
