//! Fourier transforms, by a library or by generated kernels.
//!
//! Padding, cropping, scaling and moving the axes last are done by the kernels on either side. Where
//! the [`Route`] allows it, the planner makes one [`Fused`] step of those and the transform.

mod arranged;
mod batch;
mod fused;
mod route;

pub(crate) use cuda_kernel_ir::fft::Kind as FftKind;
use smallvec::smallvec;

pub(crate) use self::arranged::Arranged;
pub(crate) use self::batch::FftBatch;
pub(crate) use self::fused::Fused;
#[cfg(any(feature = "cuda", feature = "opencl"))]
pub(crate) use self::route::Lengths;
pub(crate) use self::route::{Generator, Route};
use super::{Call, Reading, Routine, Signature, Signatures};
use crate::shape::with_extent;

/// An unscaled transform over the trailing axes of its one input.
///
/// A half spectrum that goes to a library has Hermitian symmetry up to rounding. What rounding leaves
/// in imaginary parts that should be zero is to be ignored, not refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fft {
    pub(crate) kind: FftKind,
    /// How many axes: one to three, each at least 2 long.
    pub(crate) axes: usize,
    /// The length of the last. For a real transform it is that of the real side.
    pub(crate) last: usize,
    pub(crate) route: Route,
}

impl Routine for Fft {
    fn outputs(&self, inputs: &[Signature]) -> Signatures {
        let Signature { element, shape } = &inputs[0];
        let (element, last) = match self.kind {
            FftKind::Forward | FftKind::Inverse => (*element, self.last),
            FftKind::RealToComplex => (element.complex().unwrap_or(*element), self.last / 2 + 1),
            FftKind::ComplexToReal => (element.real(), self.last),
        };
        let shape = with_extent(shape, shape.len() - 1, last);
        smallvec![Signature { element, shape }]
    }

    fn reading(&self, _: usize) -> Reading {
        Reading::Consumed
    }

    fn passes_slices(&self, _: usize, rank: usize, axis: usize) -> bool {
        axis < rank - self.axes
    }

    fn work(&self, inputs: &[Signature]) -> u64 {
        4 * self.outputs(inputs)[0].len() as u64
    }

    fn describe(&self, call: &Call) -> String {
        let FftBatch { lengths, batch, .. } = self.batch(&call.inputs[0].signature);
        format!("{:?} FFT of {lengths:?}, batch {batch}", self.kind)
    }
}
