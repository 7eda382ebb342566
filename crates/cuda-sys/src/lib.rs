//! Raw bindings to the CUDA libraries, loaded at run time.
//!
//! This crate builds with no toolkit and links no CUDA library. A program that uses it starts on
//! any machine, and works with whichever CUDA 12.x or 13.x it finds there. Most programs want the
//! safe crates on top of it, which `managed-cuda` gathers.
//!
//! ```no_run
//! # #[cfg(feature = "driver")] {
//! use managed_cuda_sys::driver;
//!
//! let mut count = 0;
//! // SAFETY: the only pointer is to a local.
//! match unsafe { driver::cuInit(0).and_then(|()| driver::cuDeviceGetCount(&mut count)) } {
//!     Ok(()) => println!("{count} devices"),
//!     Err(error) => eprintln!("{error}"),
//! }
//! # }
//! ```
//!
//! # The bindings
//!
//! Each library is a module behind a feature of the same name, such as `nvrtc` or `cufft`. Only
//! `driver` is on by default. [`Component`] lists them all.
//!
//! - A function has its symbol's name and its C parameters, and the safety contract that NVIDIA
//!   documents for it. It returns an [`Error`] if the library cannot be loaded, if the library is
//!   too old to have the function, or if the status is not success.
//! - A C enum is an integer newtype with constants, since a newer library may return new values.
//! - A struct's `Default` is all zeros.
//!
//! # Finding the libraries
//!
//! A library is loaded by the first call that needs it, from the first of:
//!
//! 1. `MANAGED_CUDA_LIB_<NAME>`, which names one file, with no fallback. `NAME` is the feature's
//!    name in capitals.
//! 2. `MANAGED_CUDA_HOME`, which names one toolkit, with no fallback.
//! 3. A copy that is already loaded in the process.
//! 4. `CUDA_HOME` and `CUDA_PATH`.
//! 5. NVIDIA's wheels in the active virtualenv, then the active conda environment.
//! 6. Where the system loader finds it, except in the working directory.
//! 7. The usual install folders.
//!
//! The driver is sought in 1, 3, 6 and 7 only, and never in a `stubs` folder. The toolkit's libraries
//! all come from one toolkit: the first that has the first library asked for, preferring a CUDA
//! release that the driver and the GPU can run. A library that NVIDIA ships apart from the toolkit
//! may lie in any of these places, but must be for that release. [`Component::locate`] tells the file.
//!
//! # Exit
//!
//! A process may exit while other threads are inside these functions. See [`guard_exit`].

// With no library's feature on, only the loader is left.
#![cfg_attr(
    not(all(feature = "driver", feature = "cufft")),
    allow(dead_code, unused_macros)
)]

#[macro_use]
mod tables;

#[cfg(feature = "driver")]
mod driver_constants;
mod error;
mod exit;
#[doc(hidden)]
pub mod facts;
mod fork;
mod library;
mod load;
mod rows;
mod search;
mod status;
mod symbol;
mod system;
mod this_host;
mod tool;
mod version;

#[allow(missing_docs, nonstandard_style, unreachable_pub, dead_code)]
mod shared {
    include!("generated/shared.rs");
}

pub use error::{Error, LoadError, LoadErrorKind, MissingFunction};
pub use exit::{Exiting, guard_exit};
pub use library::Library;
pub use rows::*;
pub use status::{Status, StatusKind};
#[doc(hidden)]
pub use symbol::Symbol;
pub use version::Version;

/// What `cuda-driver` must know of exits, forks and profilers. It may change in any release.
#[doc(hidden)]
pub mod process {
    pub use crate::exit::{is_exiting, run_callback};
    pub use crate::fork::{driver_is_inherited, is_child, note_driver_started};
    pub use crate::tool::load_tool;
}
