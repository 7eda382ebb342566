//! What device code has of `core`, `num-complex` and the vector types.
//!
//! On the CPU a kernel calls the real methods. These stand for them on a device, so each has the
//! real one's signature or a stricter one, and must give its results and its panics.

pub(crate) mod complex;
pub(crate) mod functions;
pub(crate) mod halves;
pub(crate) mod iterators;
pub(crate) mod numbers;
pub(crate) mod options;
pub(crate) mod order;
pub(crate) mod slices;
pub(crate) mod vectors;
