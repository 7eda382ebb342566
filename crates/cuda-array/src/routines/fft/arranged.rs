//! Fixes how an array lies in memory between two generated passes.

use smallvec::smallvec;

use crate::backend::{Backend, Storage};
use crate::error::Result;
use crate::routines::{Call, Routine, Signature, Signatures};

/// Gives its input, which is thereby stored in its own row-major order. Without it, a pass would
/// store its lines one after another, and the next could find no neighbours to read together.
#[derive(Debug)]
pub(crate) struct Arranged;

impl Routine for Arranged {
    fn outputs(&self, inputs: &[Signature]) -> Signatures {
        smallvec![inputs[0].clone()]
    }

    fn passes_slices(&self, _: usize, _: usize, _: usize) -> bool {
        true
    }

    fn work(&self, _: &[Signature]) -> u64 {
        0
    }

    fn describe(&self, call: &Call) -> String {
        format!("arrangement as {:?}", call.inputs[0].signature.shape)
    }

    /// The planner makes its step an alias, so this is only for the last step of an `eval_into`.
    fn fall_back(
        &self,
        _: &Call,
        _: &dyn Backend,
        inputs: &mut [Storage],
        outputs: &mut [Option<Storage>],
    ) -> Result<()> {
        outputs[0] = Some(inputs[0].clone());
        Ok(())
    }
}
