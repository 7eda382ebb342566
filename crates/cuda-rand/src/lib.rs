//! Pseudo- and quasi-random numbers on the GPU, through cuRAND, with no `unsafe`.
//!
//! ```no_run
//! use cuda_driver::Context;
//! use cuda_rand::{Algorithm, Generator};
//!
//! let context = Context::new(0)?;
//! let stream = context.new_stream()?;
//!
//! let mut noise = stream.alloc::<f32>(1001)?;
//! Generator::new(&context, Algorithm::Philox, 42)?.normal(&stream, &mut noise, 0.0, 1.0)?;
//!
//! // 256 points that cover a cube evenly: every x, then every y, then every z.
//! let mut points = stream.alloc::<f64>(3 * 256)?;
//! let mut sobol = Generator::builder(Algorithm::Sobol64).dimensions(3).build(&context)?;
//! sobol.uniform(&stream, &mut points)?;
//! # Ok::<(), cuda_driver::Error>(())
//! ```
//!
//! A [`HostGenerator`] fills slices on the CPU. [`SobolTables`] and [`PoissonTable`] are for kernels
//! that use cuRAND's device API.
//!
//! The same settings and the same calls give the same numbers. None of the generators is fit for
//! cryptography. cuRAND is loaded on first use. Errors are [`cuda_driver::Error`]s.

mod distribution;
mod generator;
mod host;
mod routine;
mod sequence;
mod settings;
mod tables;

pub use cuda_driver::{self, Error, ErrorKind, Result};

pub use distribution::{Bits, Float};
pub use generator::Generator;
pub use host::HostGenerator;
pub use settings::{Algorithm, GeneratorBuilder, Ordering};
pub use tables::{PoissonAddress, PoissonTable, SobolTables};
