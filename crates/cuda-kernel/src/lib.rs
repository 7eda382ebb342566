//! GPU kernels in stable Rust, with a safe launch.
//!
//! A function marked [`#[kernel]`](kernel) is checked by rustc like any other. On the [`Cpu`] it
//! runs as it is, under your debugger. For a device, it becomes CUDA C or OpenCL C when it is first
//! launched, with Rust's results and Rust's panics.
//!
//! ```
//! use cuda_kernel::prelude::*;
//!
//! #[kernel]
//! fn saxpy<T: Floating>(t: Thread, a: T, x: &[T], y: &mut T) {
//!     *y = a.mul_add(x[t.index()], *y);
//! }
//!
//! let (x, mut y) = ([1.0, 2.0, 3.0], [10.0; 3]);
//! saxpy::launch::<f32>(&Cpu::new(), Domain::cover(3), (2.0, &x, &mut y))?;
//! assert_eq!(y, [12.0, 14.0, 16.0]);
//! # Ok::<(), cuda_kernel::Error>(())
//! ```
//!
//! `launch` also takes a CUDA `Stream` with device buffers, or an `ArrayDevice` with arrays.
//!
//! # Who may write what
//!
//! The first parameter is a [`Thread`] or a [`&mut Block<X, Y>`](Block), and a [`Domain`] says how
//! many there are. The launch divides each output among them, so none can write another's.
//!
//! | parameter | argument | the body gets |
//! |---|---|---|
//! | a [`DeviceType`] | the value | a copy |
//! | `&[T]` | `&buffer` | all of it |
//! | [`View<T, R>`](View) | `(&buffer, shape)` | all of it, by coordinates |
//! | `&mut T` | `&mut buffer` | this thread's or block's element |
//! | `&mut [T]` | `&mut buffer` | this thread's or block's equal share |
//! | [`Tile<T>`](Tile) | `&mut buffer` | this block's rectangle of the domain |
//! | [`&[Atomic<T>]`](Atomic) | `&mut buffer` | all of it, to update atomically |
//! | [`&[Racy<T>]`](Racy) | `&mut buffer` | all of it, for `unsafe` code |
//! | [`Shared<[T]>`](Shared) | a length | that many zeros in this block's shared memory |
//! | `Sampled<T, R>` | `&texture` | its filtered values |
//!
//! # What a kernel can call
//!
//! Functions, `impl` blocks and traits marked [`#[device]`](device), also from other crates, and
//! the usual methods of numbers, slices, iterators and `Option`. Anything else is a compile error,
//! such as "no method named `to_vec_on_device`". The manual's page on Rust kernels has the list.
//!
//! # Features
//!
//! | feature | adds |
//! |---|---|
//! | `cuda` (default) | launches on a `Stream`, and so in graphs; textures |
//! | `array` | launches on an `ArrayDevice`: CUDA, OpenCL or the CPU; `map` and `zip_map` for arrays |
// Only a device needs what the lowering says of a kernel's arguments and failures.
#![cfg_attr(not(feature = "array"), allow(dead_code))]

#[cfg(not(target_pointer_width = "64"))]
compile_error!("a kernel's `usize` has 64 bits, so the host's must too");
#[cfg(not(target_endian = "little"))]
compile_error!("a device is little-endian, so the host must be too");

extern crate self as cuda_kernel;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
mod describe;
mod device;
mod error;
mod launch;
mod library;
mod lower;
#[cfg(feature = "array")]
mod map;
pub mod ops;

pub use cuda_basic_types::{self as types, ErrorKind};
pub use cuda_kernel_ir::Dialect;
#[cfg(feature = "array")]
pub use cuda_kernel_macros::device_fn;
pub use cuda_kernel_macros::{DeviceType, device, kernel};

pub use crate::describe::types::DeviceType;
pub use crate::device::atomic::{Atomic, AtomicNumber};
pub use crate::device::block::{Block, PerThread, Shared};
pub use crate::device::numbers::{Arithmetic, Floating, Numeric};
pub use crate::device::parts::{ByPosition, ByWarp, Divide, Item, Parts, Stride, Strided, Tile};
pub use crate::device::random::Random;
#[cfg(feature = "cuda")]
pub use crate::device::sampled::{Sampled, Texel};
pub use crate::device::thread::Thread;
pub use crate::device::unchecked::Racy;
pub use crate::device::view::View;
pub use crate::error::{Error, Result};
pub use crate::launch::Launcher;
pub use crate::launch::cpu::Cpu;
pub use crate::launch::domain::Domain;
#[cfg(feature = "cuda")]
pub use crate::launch::loaded::LoadedKernel;
#[cfg(feature = "array")]
pub use crate::map::{DeviceFn, MapElements};

/// The names that most kernels need: `use cuda_kernel::prelude::*`.
pub mod prelude {
    pub use cuda_basic_types::half::{bf16, f16};
    pub use cuda_basic_types::num_complex::Complex;
    pub use cuda_basic_types::prelude::*;

    pub use crate::{
        Atomic, Block, Cpu, DeviceType, Divide, Domain, Floating, Numeric, PerThread, Shared,
        Thread, Tile, View, device, kernel,
    };
    #[cfg(feature = "array")]
    pub use crate::{MapElements, device_fn};
}
