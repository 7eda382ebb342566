//! The routines that every back end runs as a [`Job`]: scans, sorts, searches, counts and masks.

use cuda_kernel_ir::ScalarType::{self, I64};
use cuda_kernel_ir::fused::{FusedKernel, Operation, Output};
use cuda_kernel_ir::jobs::{Compact, Job, Lines, Scan, ScanOp, Scatter, Search, Sort, Source};
use smallvec::{SmallVec, smallvec};

use super::{Call, Routine, Signature, Signatures};
use crate::backend::{Backend, Storage};
use crate::error::Result;

/// A job, less the shapes.
#[derive(Debug)]
pub(crate) enum JobRoutine {
    /// Running results of this type along an axis of the inputs, which have one shape.
    Scan(ScanOp, ScalarType, usize),
    /// The input sorted along its last axis, and the positions that its elements came from.
    Sort {
        descending: bool,
        /// As [`Sort::only`].
        only: Option<usize>,
    },
    /// Where each element of the second input would go in the first, which is one sorted row.
    Search { after: bool },
    /// For each number below this, how often the first input has it, or the sum of the second input
    /// where it does.
    Count(usize),
    /// The inputs of a [`Compact`], of whose mask this many elements hold.
    Compact(usize),
}

impl JobRoutine {
    fn job_for(&self, call: &Call) -> Job {
        let first = &call.inputs[0].signature;
        let input = |number: usize| call.inputs.get(number).map(|input| &input.signature);
        match *self {
            Self::Scan(op, element, axis) => Job::Scan(Scan {
                op,
                from: first.element,
                element,
                lines: Lines::along(&first.shape, axis),
            }),
            Self::Sort { descending, only } => {
                let Lines { outer, len, .. } = Lines::along(&first.shape, first.shape.len() - 1);
                Job::Sort(Sort {
                    element: first.element,
                    rows: outer,
                    len,
                    descending,
                    elements: call.outputs[0].wanted,
                    positions: call.outputs[1].wanted,
                    only,
                })
            }
            Self::Search { after } => Job::Search(Search {
                element: first.element,
                len: first.len(),
                count: call.inputs[1].signature.len(),
                after,
            }),
            Self::Count(len) => Job::Scatter(Scatter {
                element: call.outputs[0].signature.element,
                lines: Lines::along(&[len], 0),
                index: first.element,
                count: first.len(),
                wraps: false,
                source: input(1).map_or(Source::One, |_| Source::Each),
                adds: true,
            }),
            Self::Compact(kept) => Job::Compact(Compact {
                element: input(2).map(|values| values.element),
                len: first.len(),
                kept,
            }),
        }
    }
}

impl Routine for JobRoutine {
    fn outputs(&self, inputs: &[Signature]) -> Signatures {
        let of = |element, shape: &[usize]| Signature {
            element,
            shape: shape.into(),
        };
        let or_positions = |number: usize| inputs.get(number).map_or(I64, |input| input.element);
        match *self {
            Self::Scan(_, element, _) => smallvec![of(element, &inputs[0].shape)],
            Self::Sort { .. } => smallvec![inputs[0].clone(), of(I64, &inputs[0].shape)],
            Self::Search { .. } => smallvec![of(I64, &inputs[1].shape)],
            Self::Count(len) => smallvec![of(or_positions(1), &[len])],
            Self::Compact(kept) => smallvec![of(or_positions(2), &[kept])],
        }
    }

    fn passes_slices(&self, input: usize, rank: usize, axis: usize) -> bool {
        match *self {
            Self::Scan(.., along) => axis != along,
            Self::Sort { .. } => axis != rank - 1,
            Self::Search { .. } => input == 1,
            Self::Count(_) | Self::Compact(_) => false,
        }
    }

    fn work(&self, inputs: &[Signature]) -> u64 {
        let longest = inputs.iter().map(Signature::len).max().unwrap_or(0) as u64;
        match self {
            Self::Sort { .. } | Self::Search { .. } => 16 * longest,
            Self::Scan(..) | Self::Count(_) | Self::Compact(_) => 2 * longest,
        }
    }

    fn describe(&self, call: &Call) -> String {
        let shape = &call.inputs[0].signature.shape;
        match self {
            Self::Scan(.., axis) => format!("scan along axis {axis} of {shape:?}"),
            Self::Sort { .. } => format!("sort along the last axis of {shape:?}"),
            Self::Search { .. } => format!("search in {shape:?}"),
            Self::Count(len) => format!("count of {shape:?} in {len} bins"),
            Self::Compact(kept) => format!("choice of {kept} from {shape:?}"),
        }
    }

    #[cfg(feature = "cuda")]
    fn job(&self, call: &Call) -> Option<Job> {
        Some(self.job_for(call))
    }

    fn fall_back(
        &self,
        call: &Call,
        backend: &dyn Backend,
        inputs: &mut [Storage],
        outputs: &mut [Option<Storage>],
    ) -> Result<()> {
        let mut wanted: SmallVec<[_; 2]> = outputs.iter_mut().filter_map(Option::take).collect();
        if let &Self::Count(len) = self {
            let mut zeros = FusedKernel::default();
            let zero = zeros.push(call.outputs[0].signature.element.into(), Operation::Zero);
            zeros.domain.push(len);
            zeros.structure.outputs.push(Output::new(zero, None));
            backend.run_kernel(&zeros, &[], &mut wanted)?;
        }
        let inputs: SmallVec<[&Storage; 3]> = inputs.iter().collect();
        backend.run_job(&self.job_for(call), &inputs, &mut wanted)?;
        let slots = (outputs.iter_mut().zip(&call.outputs)).filter(|(_, output)| output.wanted);
        slots
            .zip(wanted)
            .for_each(|((slot, _), storage)| *slot = Some(storage));
        Ok(())
    }
}
