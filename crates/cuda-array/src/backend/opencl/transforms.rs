//! Generated transforms.

use cuda_kernel_ir::Profile;
use cuda_kernel_ir::fft::Limits;
use smallvec::SmallVec;

use super::OpenCl;
use crate::backend::Storage;
use crate::error::Result;
use crate::routines::fft::{Fused, Generator, Lengths};
use crate::routines::{Call, Outcome};

impl Generator for OpenCl {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn limits(&self) -> Limits {
        Limits::of(&self.profile)
    }

    fn lengths(&self) -> &Lengths {
        &self.lengths
    }

    fn has_library(&self) -> bool {
        false
    }
}

impl OpenCl {
    /// Runs a call if it is of a generated transform.
    pub(super) fn launch_transform(
        &self,
        call: &Call,
        inputs: &[Storage],
        outputs: &[Option<Storage>],
    ) -> Result<Outcome> {
        let Some(Fused(transform)) = call.routine.downcast() else {
            return Ok(Outcome::NotHere);
        };
        let parameters: SmallVec<[_; 4]> = transform.parameters().collect();
        let inputs: SmallVec<[_; 8]> = inputs.iter().collect();
        let outputs: SmallVec<[_; 2]> = outputs.iter().flatten().cloned().collect();
        self.launch(transform, &parameters, &inputs, &outputs)?;
        Ok(Outcome::Done)
    }
}
