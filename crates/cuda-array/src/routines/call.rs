//! One use of a routine, as a back end sees it.

use std::fmt;
use std::sync::Arc;

use cuda_kernel_ir::fused::Form;
use smallvec::SmallVec;

use super::{Outcome, Routine, Signature};
use crate::backend::{Backend, Storage};
use crate::error::Result;

/// A routine, and all about its buffers but their contents. No input is empty.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub(crate) routine: Arc<dyn Routine>,
    pub(crate) inputs: SmallVec<[Input; 2]>,
    /// All of the routine's. At least one is wanted.
    pub(crate) outputs: SmallVec<[Output; 1]>,
}

#[derive(Clone, Debug)]
pub(crate) struct Input {
    pub(crate) signature: Signature,
    /// Where each element lies in the buffer, with a step for each axis.
    pub(crate) address: Form,
    /// The number of elements in the buffer.
    pub(crate) buffer_len: usize,
}

/// It is dense and row-major.
#[derive(Clone, Debug)]
pub(crate) struct Output {
    pub(crate) signature: Signature,
    /// An empty output never is.
    pub(crate) wanted: bool,
}

impl Call {
    /// Runs the call on `backend`, or else by the routine's fallback, and returns the buffers of
    /// the wanted outputs in order.
    pub(crate) fn run(
        &self,
        backend: &dyn Backend,
        inputs: &mut [Storage],
    ) -> Result<SmallVec<[Storage; 4]>> {
        let wanted = self.outputs.iter().filter(|output| output.wanted);
        let room = wanted.map(|one| backend.allocate(one.signature.element, one.signature.len()));
        self.run_into(backend, inputs, room.collect::<Result<_>>()?)
    }

    /// The same, given an unshared buffer for each wanted output. It may return others in their place.
    pub(crate) fn run_into(
        &self,
        backend: &dyn Backend,
        inputs: &mut [Storage],
        room: SmallVec<[Storage; 4]>,
    ) -> Result<SmallVec<[Storage; 4]>> {
        let mut room = room.into_iter();
        let outputs = (self.outputs.iter()).map(|output| output.wanted.then(|| room.next())?);
        let mut outputs: SmallVec<[_; 4]> = outputs.collect();
        if backend.run_routine(self, inputs, &mut outputs)? == Outcome::NotHere {
            self.routine
                .fall_back(self, backend, inputs, &mut outputs)?;
        }
        Ok(outputs.into_iter().flatten().collect())
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.routine.describe(self))
    }
}
