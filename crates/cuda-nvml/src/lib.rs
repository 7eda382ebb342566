//! Safe NVML: what `nvidia-smi` shows of a GPU.
//!
//! ```no_run
//! use cuda_nvml::{Clock, Monitor};
//!
//! let gpu = Monitor::of(cuda_driver::Device::new(0)?)?;
//! println!("{} of {} bytes are free", gpu.memory()?.free, gpu.memory()?.total);
//! println!("{} W at {} MHz", gpu.power_watts()?, gpu.clock_mhz(Clock::Multiprocessor)?);
//! # Ok::<(), cuda_nvml::Error>(())
//! ```
//!
//! It only reads, and creates no CUDA context. A reading that the GPU lacks, or that this user may
//! not take, is an error of the kind [`Unsupported`](ErrorKind::Unsupported).

mod monitor;
mod processes;
mod readings;
mod system;

pub use cuda_driver::{self, Error, ErrorKind, Result};
pub use monitor::Monitor;
pub use processes::Process;
pub use readings::{Clock, Memory, Utilization};
pub use system::driver_release;
