//! The representation of kernels inside managed-cuda.
//!
//! This crate is internal and promises nothing: any release may change any item.
//!
//! The array planner and the kernel builder both make a [`fused::FusedKernel`]. [`generate()`] turns
//! it into source text and the [`launch`]es that run it, for a device with some [`Profile`].
//! On the way, a schedule turns it into the statements of one [`thread`], which [`render`] prints.
//! Scans, sorts and scatters are [`jobs`], which are scheduled without a fused kernel.
//! An [`fft`] has fused kernels on either side.
//!
//! The items at the root, other than those steps, are re-exported by `cuda-kernel-builder`, and so
//! are public for good there. What only the workspace needs of them is a free function in their
//! module, never a public method or field.
#![forbid(unsafe_code)]

pub mod error;
pub mod fft;
pub mod fused;
mod generate;
pub mod jobs;
pub mod launch;
pub mod ops;
mod profile;
pub mod render;
pub mod report;
mod schedule;
pub mod thread;
pub mod types;

pub use error::{Error, Result};
pub use generate::generate;
pub use ops::{BinaryOp, CompareOp, Distribution, ReduceOp, Sampling, UnaryOp};
pub use profile::{Dialect, Profile};
pub use schedule::{Scheduled, schedule};
pub use types::{ElementType, Scalar, ScalarType};
