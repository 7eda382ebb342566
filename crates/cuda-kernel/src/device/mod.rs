//! The types that kernels are written with, as they run on the CPU.
//!
//! `#[library]` gives each method a companion with the very same signature, so what the borrow
//! checker proves of the CPU's code holds for the device's.

pub(crate) mod atomic;
pub(crate) mod block;
mod collective;
pub(crate) mod numbers;
pub(crate) mod parts;
pub(crate) mod random;
#[cfg(feature = "cuda")]
pub(crate) mod sampled;
pub(crate) mod thread;
pub(crate) mod unchecked;
pub(crate) mod view;
