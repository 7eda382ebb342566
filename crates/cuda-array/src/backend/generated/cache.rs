//! Finds the compiled functions for a planned kernel, in two steps.
//!
//! A kernel that was seen before, whatever its scalars, is one look-up. One with new shapes or
//! offsets is scheduled again, which takes microseconds, and is printed and compiled only if its
//! thread form is new.

use std::hash::Hash;
use std::sync::Arc;

use cuda_kernel_ir::fused::FusedKernel;
use cuda_kernel_ir::jobs::Job;
use cuda_kernel_ir::launch::{Argument, Buffer, Generated, Launch};
use cuda_kernel_ir::{Profile, Scheduled};
use managed_cuda_lru::{Lru, Size};

use crate::error::{Error, Result};
use crate::key::Key;

/// What each of the two steps may keep alive.
const LIMIT: Size = Size {
    entries: usize::MAX,
    bytes: 128 << 20,
};

/// A generous estimate of the bytes that the code compiled from `source` takes.
fn footprint(source: &str) -> usize {
    (16 << 10) + 16 * source.len()
}

/// Everything needed to run a kernel but its buffers and parameters. `F` is a compiled function.
#[derive(Debug)]
pub(crate) struct Prepared<F> {
    pub(crate) launches: Vec<(F, Launch)>,
    /// The bytes of each temporary buffer.
    pub(crate) scratch: Vec<u64>,
    /// Whether some launch takes the device's [`Record`](super::Record).
    pub(crate) reports: bool,
}

impl<F> Prepared<F> {
    /// `functions` has the function of each launch.
    pub(crate) fn new(functions: Vec<F>, launches: Vec<Launch>, scratch: Vec<u64>) -> Self {
        let mut arguments = launches.iter().flat_map(|launch| &launch.arguments);
        Self {
            reports: arguments.any(|one| matches!(one, Argument::Buffer(Buffer::Record, _))),
            launches: functions.into_iter().zip(launches).collect(),
            scratch,
        }
    }
}

/// A fused kernel or a job.
pub(crate) trait Schedulable {
    /// Adds all that its schedule depends on.
    fn describe(&self, profile: &Profile, key: &mut Key);

    fn schedule(&self, profile: &Profile) -> Result<Scheduled>;
}

impl Schedulable for FusedKernel {
    fn describe(&self, profile: &Profile, key: &mut Key) {
        key.describe(self, profile);
    }

    fn schedule(&self, profile: &Profile) -> Result<Scheduled> {
        cuda_kernel_ir::schedule(self, profile).map_err(|error| Error::new(error.kind(), error))
    }
}

impl Schedulable for Job {
    /// No kernel's key starts with this byte, since no dialect has that number.
    fn describe(&self, profile: &Profile, key: &mut Key) {
        (u8::MAX, profile, self).hash(key);
    }

    fn schedule(&self, profile: &Profile) -> Result<Scheduled> {
        Job::schedule(self, profile).map_err(|error| Error::new(error.kind(), error))
    }
}

#[cfg(feature = "linalg")]
impl Schedulable for crate::backend::written::Written<'_> {
    /// Neither a kernel's key nor a job's starts with this byte.
    fn describe(&self, profile: &Profile, key: &mut Key) {
        (u8::MAX - 1, profile).hash(key);
        (self.key)(key);
    }

    fn schedule(&self, profile: &Profile) -> Result<Scheduled> {
        Ok((self.schedule)(profile))
    }
}

/// The kernels of one back end, and so of one dialect.
#[derive(Debug)]
pub(crate) struct KernelCache<F> {
    by_geometry: Lru<Box<[u8]>, Arc<Prepared<F>>>,
    /// The functions, and their [`footprint`].
    by_unit: Lru<Box<[u8]>, (Vec<F>, usize)>,
}

impl<F: Clone> KernelCache<F> {
    pub(crate) fn new() -> Self {
        Self {
            by_geometry: Lru::new(LIMIT),
            by_unit: Lru::new(LIMIT),
        }
    }

    /// Whether [`prepare`](Self::prepare) would have to schedule it.
    #[cfg(feature = "cuda")]
    pub(crate) fn lacks(&self, kernel: &impl Schedulable, profile: &Profile) -> bool {
        let mut key = Key::default();
        kernel.describe(profile, &mut key);
        self.by_geometry.get(key.bytes()).is_none()
    }

    /// The key of its thread form, if that would have to be compiled.
    #[cfg(feature = "cuda")]
    pub(crate) fn lacking_unit(
        &self,
        kernel: &impl Schedulable,
        profile: &Profile,
    ) -> Option<Box<[u8]>> {
        let unit = kernel.schedule(profile).ok()?.unit.key();
        self.by_unit.get(&unit[..]).is_none().then_some(unit)
    }

    /// `compile` returns the function of each launch. No lock is held while it runs.
    pub(crate) fn prepare(
        &self,
        kernel: &impl Schedulable,
        profile: &Profile,
        compile: impl FnOnce(&Generated) -> Result<Vec<F>>,
    ) -> Result<Arc<Prepared<F>>> {
        let mut key = Key::default();
        kernel.describe(profile, &mut key);
        let key = key.bytes();
        if let Some(prepared) = self.by_geometry.get(key) {
            return Ok(prepared);
        }

        let scheduled = kernel.schedule(profile)?;
        let unit = scheduled.unit.key();
        let (prepared, bytes) = match self.by_unit.get(&unit[..]) {
            Some((functions, bytes)) => (
                Prepared::new(functions, scheduled.launches, scheduled.scratch),
                bytes,
            ),
            None => {
                let generated = scheduled.print(profile.dialect);
                let bytes = footprint(&generated.source);
                let compiled = (compile(&generated)?, bytes);
                let kept = bytes + unit.len();
                let (functions, _) = self.by_unit.get_or_insert(unit, compiled, kept);
                (
                    Prepared::new(functions, generated.launches, generated.scratch),
                    bytes,
                )
            }
        };
        let (key, bytes) = (key.into(), bytes + key.len());
        Ok(self
            .by_geometry
            .get_or_insert(key, Arc::new(prepared), bytes))
    }
}

impl Key {
    /// Adds all of a kernel but the values of its scalars.
    pub(super) fn describe(&mut self, kernel: &FusedKernel, profile: &Profile) {
        let FusedKernel {
            structure,
            domain,
            forms,
            divisors,
            extents,
            parameters,
            samplers,
        } = kernel;
        (profile, structure, domain, divisors, extents).hash(self);
        (forms.len(), parameters.len()).hash(self);
        forms
            .iter()
            .for_each(|form| (form.offset, &form.steps).hash(self));
        parameters
            .iter()
            .for_each(|scalar| scalar.scalar_type().hash(self));
        for one in samplers {
            (&one.coordinates, &one.shape, &one.strides, one.offset).hash(self);
            one.matrix
                .iter()
                .for_each(|entry| entry.to_bits().hash(self));
        }
    }
}

#[cfg(test)]
mod tests {
    use cuda_kernel_ir::fused::Output;

    use super::*;

    #[test]
    fn new_scalars_and_lengths_compile_nothing() -> Result<()> {
        let mut kernel = FusedKernel::default();
        let value = kernel.push_parameter(0f32.into());
        kernel.structure.outputs.push(Output::new(value, None));
        let (cache, mut compiles) = (KernelCache::new(), 0);
        for number in 0..1000 {
            kernel.parameters = smallvec::smallvec![(number as f32).into()];
            kernel.domain = smallvec::smallvec![100 + number % 10];
            cache.prepare(&kernel, &Profile::CUDA, |generated| {
                compiles += 1;
                Ok(vec![(); generated.launches.len()])
            })?;
        }
        assert_eq!(compiles, 1);
        Ok(())
    }
}
