//! Generated transforms with the kernels beside them, as one step.

use cuda_kernel_ir::Scalar;
use cuda_kernel_ir::fft::Transform;

use crate::backend::Backend;
use crate::error::{Error, Result};
use crate::routines::{Call, Routine, Signature, Signatures};

/// Only the planner makes one, and only for a [`Generator`](super::Generator). Its call lists no
/// inputs, because the pieces know how to read them.
#[derive(Clone, Debug)]
pub(crate) struct Fused(pub(crate) Transform);

impl Fused {
    /// The same with other values for some parameters, unless it has those already.
    pub(crate) fn with_parameters(
        &self,
        values: impl Iterator<Item = (usize, Scalar)> + Clone,
    ) -> Option<Self> {
        let is_new = |(at, new): (usize, Scalar)| {
            (self.0.parameters().nth(at)).is_none_or(|old| old.as_bytes() != new.as_bytes())
        };
        let mut changed = values.clone().any(is_new).then(|| self.clone())?;
        for (at, new) in values {
            let pieces = changed.0.pieces.iter_mut();
            let mut parameters = pieces.flat_map(|piece| &mut piece.kernel.parameters);
            *parameters.nth(at).expect("a parameter of some piece") = new;
        }
        Some(changed)
    }

    /// The source text of a call, if it is of this routine.
    pub(crate) fn source(call: &Call, backend: &dyn Backend) -> Result<Option<String>> {
        let both = call.routine.downcast().zip(backend.fft_generator());
        let Some((Self(transform), generator)) = both else {
            return Ok(None);
        };
        let profile = generator.profile();
        let scheduled = transform.schedule(profile);
        let scheduled = scheduled.map_err(|error| Error::new(error.kind(), error))?;
        Ok(Some(scheduled.print(profile.dialect).source))
    }
}

impl Routine for Fused {
    fn outputs(&self, _: &[Signature]) -> Signatures {
        unreachable!("no node is a fused transform")
    }

    fn work(&self, _: &[Signature]) -> u64 {
        unreachable!("no node is a fused transform")
    }

    fn describe(&self, _: &Call) -> String {
        let kinds: Vec<_> = (self.0.kinds.iter())
            .map(|kind| format!("{kind:?}"))
            .collect();
        let (kinds, len, lines) = (kinds.join(" and "), self.0.len, self.0.lines());
        format!("kernel with {kinds} FFT of [{len}], batch {lines}")
    }
}
