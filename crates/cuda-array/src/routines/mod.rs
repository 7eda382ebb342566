//! Work that is no fused kernel: it reads whole buffers, and writes one or more.
//!
//! | word | meaning |
//! |---|---|
//! | [`Routine`] | an operation and its options, such as "a forward transform over two axes". It holds no batch size, so the planner can apply it to a slice |
//! | [`Call`] | a routine with the types, shapes and strides of one use. It is what a back end runs |
//! | wanted | an output that something will read. The others get no buffer |
//! | fallback | how a call is run when the back end answers [`Outcome::NotHere`] |
//!
//! # Adding one
//!
//! 1. Implement [`Routine`] in a folder here. The graph, the planner and the executor need no change.
//! 2. In `graph`, check the user's arguments and record it with `Expr::apply`. If it can also be
//!    written with other array operations, do that where [`Backend::has_routine`] says no, since
//!    those fuse with their neighbours.
//! 3. Give the CPU's [`Backend::run_routine`] a branch for it. It then works on every device.
//! 4. Make it fast with a branch in another back end, or with a [`Routine::fall_back`] that runs
//!    passes of kernels on any of them.

mod call;
#[cfg(feature = "linalg")]
pub(crate) mod dense;
pub(crate) mod fft;
mod jobs;
pub(crate) mod matmul;
mod round_trip;
#[cfg(feature = "linalg")]
pub(crate) mod sparse;
#[cfg(all(test, feature = "cpu"))]
mod tests;
mod update;

use std::any::Any;
use std::fmt::Debug;

use cuda_kernel_ir::fused::Form;
use cuda_kernel_ir::{Scalar, ScalarType};
use smallvec::SmallVec;

pub(crate) use self::call::{Call, Input, Output};
pub(crate) use self::jobs::JobRoutine;
pub(crate) use self::update::Update;
use crate::backend::{Backend, Storage};
use crate::error::Result;
use crate::shape::Dims;

/// The element type and the shape of an input or an output.
#[derive(Clone, Debug)]
pub(crate) struct Signature {
    pub(crate) element: ScalarType,
    pub(crate) shape: Dims,
}

impl Signature {
    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }
}

/// One for each of a routine's inputs, or of its outputs.
pub(crate) type Signatures = SmallVec<[Signature; 2]>;

/// How a routine can take one of its inputs.
#[derive(Clone, Copy)]
pub(crate) enum Reading {
    /// Dense and row-major.
    Dense,
    /// The same, and it gains from overwriting a buffer that nothing else will read.
    Consumed,
    /// Through any view whose shape and address pass this test, as dense ones must.
    Strided(fn(&[usize], &Form) -> bool),
}

/// A back end's answer to a [`Call`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub(crate) enum Outcome {
    /// The work is done or queued.
    Done,
    /// It has no way to run the call, and has touched no buffer.
    NotHere,
}

/// What the graph and the planner need to know of a routine.
///
/// An output's elements must not depend on which others are wanted, because two outputs may come
/// from two calls.
pub(crate) trait Routine: Any + Debug + Send + Sync {
    /// What it makes of these inputs, which its caller has checked.
    fn outputs(&self, inputs: &[Signature]) -> Signatures;

    /// Every element of an output, if some input has none. No back end sees such a call.
    fn when_empty(&self, _output: usize, element: ScalarType) -> Scalar {
        Scalar::zero(element)
    }

    /// How it can take an input.
    fn reading(&self, _input: usize) -> Reading {
        Reading::Dense
    }

    /// Whether slicing an axis of every output is the same as slicing that axis of an input of
    /// this rank, and of each other input that says so. Batch axes are such.
    fn passes_slices(&self, _input: usize, _rank: usize, _axis: usize) -> bool {
        false
    }

    /// Roughly how many simple operations on one element a call takes.
    fn work(&self, inputs: &[Signature]) -> u64;

    /// A few words on a call, for explanations and errors.
    fn describe(&self, call: &Call) -> String;

    /// The job that its fallback runs, if it is one.
    #[cfg(feature = "cuda")]
    fn job(&self, _: &Call) -> Option<cuda_kernel_ir::jobs::Job> {
        None
    }

    /// Runs a call that `backend` would not, on the terms of [`Backend::run_routine`].
    ///
    /// By default the buffers make a round trip to the CPU.
    fn fall_back(
        &self,
        call: &Call,
        backend: &dyn Backend,
        inputs: &mut [Storage],
        outputs: &mut [Option<Storage>],
    ) -> Result<()> {
        round_trip::run(call, backend, inputs, outputs)
    }
}

impl dyn Routine {
    /// The routine, if it is an `R`.
    pub(crate) fn downcast<R: Routine>(&self) -> Option<&R> {
        (self as &dyn Any).downcast_ref()
    }
}
