//! Compile CUDA C++ at run time with NVRTC.
//!
//! A [`Program`] is source text, its in-memory headers and the names to look up in it.
//! [`Options`] say how to compile it. The result, [`Compiled`], holds the machine code or PTX,
//! the warnings and the lowered names. No GPU is needed when the architecture is given.
//!
//! ```no_run
//! use cuda_nvrtc::{Arch, Options, Program};
//!
//! let source = "template <class T> __global__ void fill(T* out) { out[threadIdx.x] = T(VALUE); }";
//! let compiled = Program::new(source)
//!     .name_expression("fill<float>")
//!     .compile(&Options::new().arch(Arch::sm(90)).define("VALUE", 7))?;
//! println!("{:?}: {} bytes", compiled.lowered_name("fill<float>"), compiled.bytes().len());
//! # Ok::<(), cuda_nvrtc::Error>(())
//! ```
//!
//! With the `driver` feature, which is on by default, the `Compile` trait goes from source to a
//! loaded, type-checked kernel in one call: `context.compile_kernel(source, "saxpy")`.
//!
//! # Includes
//! `#include "x.h"` looks beside the including file, then among the in-memory headers, the
//! [include folders](Options::include_dir) and the toolkit's folders, which are found by
//! themselves. The working directory is never searched. NVRTC has no C library, so this crate
//! supplies `stdint.h`, `limits.h`, `math.h` and a few more. As with nvcc, their names, such as
//! `INFINITY`, need no `#include`.
//!
//! # The cache
//! Results are kept on disk (see [`Cache`]), keyed on the source, every header it reaches, the
//! options and the compiler. A hit does not load NVRTC.

mod arch;
mod cache;
mod codegen;
mod compile;
mod compiled;
#[cfg(feature = "driver")]
mod driver;
mod error;
mod help;
mod include;
mod nvrtc;
mod options;
mod program;
mod runtime;
mod text;

pub use arch::Arch;
pub use cache::{Cache, CacheStatus, CacheUsage};
pub use compiled::Compiled;
pub use cuda_basic_types::ErrorKind;
#[cfg(feature = "driver")]
pub use cuda_driver;
#[cfg(feature = "driver")]
pub use driver::{Compile, CompiledModule, check_can_compile_for};
pub use error::{Error, Result};
pub use include::toolkit_include_dirs;
pub use nvrtc::{supported_archs, version};
pub use options::{Options, Output, Standard};
pub use program::Program;
pub use runtime::device_runtime;
