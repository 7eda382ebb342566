//! Safe and fast CUDA for Rust: one dependency, a [`prelude`] and one [`Error`].
//!
//! ```no_run
//! # #[cfg(feature = "nvrtc")]
//! # fn main() -> managed_cuda::Result<()> {
//! use managed_cuda::prelude::*;
//!
//! const SOURCE: &str = r#"
//! __global__ void scale(float factor, float* data, size_t n) {
//!     size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
//!     if (i < n) data[i] *= factor;
//! }"#;
//!
//! let context = Context::new(0)?;
//! let stream = context.new_stream()?;
//! let scale: Kernel<(f32, InOut<f32>, usize)> = context.compile_kernel(SOURCE, "scale")?;
//! let mut data = stream.upload(&[1.0f32, 2.0, 3.0])?;
//! let n = data.len();
//! // SAFETY: the kernel touches the first `n` elements.
//! unsafe { scale.launch(&stream, scale.cover(n)?, (2.0, &mut data, n)) }?;
//! assert_eq!(stream.download(&data)?, [2.0, 4.0, 6.0]);
//! # Ok(())
//! # }
//! # #[cfg(not(feature = "nvrtc"))]
//! # fn main() {}
//! ```
//!
//! # Features
//!
//! Each library is a module and a feature of the same name. None is loaded before it is used.
//!
//! | feature | default | for |
//! |---|---|---|
//! | `driver` | yes | devices, streams, memory, kernels and graphs |
//! | `nvrtc` | yes | compiling CUDA C++ at run time, with a disk cache |
//! | `fft` | yes | cuFFT |
//! | `kernel` | | kernels written in Rust, with a safe launch; with `array`, also on arrays |
//! | `derive` | | `#[derive(KernelValue)]`, for structs that kernels in CUDA C take by value |
//! | `blas` | | cuBLAS |
//! | `blas-lt` | | cuBLASLt, as `blas_lt`: products down to 8 bits, with a bias and an activation |
//! | `solver` | | cuSOLVER, and `blas`: factorisations, solves, SVD and eigenproblems |
//! | `rand` | | cuRAND |
//! | `dnn` | | cuDNN: the layers of neural networks, forward and backward |
//! | `sparse` | | cuSPARSE, and Matrix Market files |
//! | `nccl` | | NCCL: collectives between GPUs |
//! | `npp` | | NPP: image and signal processing |
//! | `jpeg` | | nvJPEG |
//! | `nvml` | | NVML: a GPU's memory, utilisation, power, temperature, clocks and processes |
//! | `jitlink` | | linking device code, with link-time optimisation |
//! | `interop` | | memory shared with NumPy, PyTorch and CuPy through DLPack, and with Vulkan, wgpu and OpenGL |
//! | `array` | | lazy arrays on CUDA and the CPU, and the `kernel_builder` under them |
//! | `files` | | `array`, with `.npy`, `.npz` and safetensors files |
//! | `linalg` | | `array`, with factorisations, solves, sparse matrices and iterative solvers |
//! | `sharded` | | `array`, split across ranks: threads, or with `nccl` also processes |
//! | `opencl` | | `array`, also on OpenCL devices |
//!
//! `fft-callbacks`, `ndarray-017`, `serde` and `mint` turn on those features of the libraries.
//!
//! `nvtx`, which comes with `driver`, has ranges and names for profilers. `sys` has the raw bindings of each library that is turned on, for use inside `Stream::with_raw`.

mod error;
#[cfg(feature = "kernel")]
pub mod kernel;
pub mod prelude;

pub use cuda_basic_types::{self as types, ErrorKind, bytemuck, half, num_complex};
#[cfg(feature = "blas")]
pub use cuda_blas as blas;
#[cfg(feature = "blas-lt")]
pub use cuda_blas_lt as blas_lt;
#[cfg(feature = "dnn")]
pub use cuda_dnn as dnn;
#[cfg(feature = "driver")]
pub use cuda_driver::{self as driver, nvtx};
#[cfg(feature = "fft")]
pub use cuda_fft as fft;
#[cfg(feature = "interop")]
pub use cuda_interop as interop;
#[cfg(feature = "jitlink")]
pub use cuda_jitlink as jitlink;
#[cfg(feature = "jpeg")]
pub use cuda_jpeg as jpeg;
#[cfg(feature = "nccl")]
pub use cuda_nccl as nccl;
#[cfg(feature = "npp")]
pub use cuda_npp as npp;
#[cfg(feature = "nvml")]
pub use cuda_nvml as nvml;
#[cfg(feature = "nvrtc")]
pub use cuda_nvrtc as nvrtc;
#[cfg(feature = "rand")]
pub use cuda_rand as rand;
#[cfg(feature = "sharded")]
pub use cuda_sharded as sharded;
#[cfg(feature = "solver")]
pub use cuda_solver as solver;
#[cfg(feature = "sparse")]
pub use cuda_sparse as sparse;
#[cfg(feature = "driver")]
#[doc(no_inline)]
pub use cuda_sys as sys;
pub use error::{Error, Result};
#[cfg(feature = "array")]
pub use {cuda_array as array, cuda_kernel_builder as kernel_builder};
