//! A change to part of an array, in a loop's step, where it cannot be made at once.

use cuda_kernel_ir::jobs::Job;
use smallvec::smallvec;

use super::{Call, Routine, Signature, Signatures};
use crate::backend::{Backend, Storage};
use crate::error::Result;

/// The first input after a job has changed it. The others are the job's inputs.
///
/// A [script](crate::planner::Script) runs it in place if nothing else needs the old elements.
#[derive(Debug)]
pub(crate) struct Update(pub(crate) Job);

impl Update {
    pub(crate) fn run(
        &self,
        backend: &dyn Backend,
        sources: &[Storage],
        target: &mut Storage,
    ) -> Result<()> {
        let sources: smallvec::SmallVec<[&Storage; 2]> = sources.iter().collect();
        backend.run_job(&self.0, &sources, std::slice::from_mut(target))
    }
}

impl Routine for Update {
    fn outputs(&self, inputs: &[Signature]) -> Signatures {
        smallvec![inputs[0].clone()]
    }

    fn work(&self, inputs: &[Signature]) -> u64 {
        inputs.iter().map(|input| input.len() as u64).sum()
    }

    fn describe(&self, call: &Call) -> String {
        format!("update of part of {:?}", call.inputs[0].signature.shape)
    }

    fn fall_back(
        &self,
        call: &Call,
        backend: &dyn Backend,
        inputs: &mut [Storage],
        outputs: &mut [Option<Storage>],
    ) -> Result<()> {
        let (own, target) = (&call.inputs[0].signature, outputs[0].as_mut());
        let target = target.expect("the one output is wanted");
        backend.copy(&inputs[0], target, own.element, own.len())?;
        self.run(backend, &inputs[1..], target)
    }
}
