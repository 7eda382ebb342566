//! Generated transforms.

use std::sync::OnceLock;

use cuda_driver::{Context, DeviceAttribute, DeviceSliceMut};
use cuda_kernel_ir::Profile;
use cuda_kernel_ir::fft::{Limits, Transform};
use smallvec::SmallVec;

use super::Cuda;
use crate::backend::Storage;
use crate::error::Result;
use crate::routines::fft::{Generator, Lengths};

pub(super) struct Transforms {
    limits: Limits,
    lengths: Lengths,
    /// Whether cuFFT loads. Without it, every transform is generated.
    has_library: OnceLock<bool>,
}

impl Transforms {
    pub(super) fn new(context: &Context) -> Result<Self> {
        let most = |attribute| -> Result<usize> {
            Ok(context.device().attribute(attribute)?.unsigned_abs() as usize)
        };
        let opted_in = most(DeviceAttribute::MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        let limits = Limits {
            threads: most(DeviceAttribute::MAX_THREADS_PER_BLOCK)?,
            shared_bytes: most(DeviceAttribute::MAX_SHARED_MEMORY_PER_BLOCK)?.max(opted_in),
            registers: most(DeviceAttribute::MAX_REGISTERS_PER_BLOCK)?,
        };
        Ok(Self {
            limits,
            lengths: Lengths::default(),
            has_library: OnceLock::new(),
        })
    }
}

impl Generator for Cuda {
    fn profile(&self) -> &Profile {
        &self.shared.profile
    }

    fn limits(&self) -> Limits {
        self.shared.transforms.limits
    }

    fn lengths(&self) -> &Lengths {
        &self.shared.transforms.lengths
    }

    fn has_library(&self) -> bool {
        *(self.shared.transforms.has_library).get_or_init(|| cuda_fft::version().is_ok())
    }
}

impl Cuda {
    /// The outputs are aligned as a buffer is, and are those of the last piece.
    pub(super) fn launch_transform(
        &self,
        transform: &Transform,
        inputs: &[Storage],
        outputs: &mut dyn Iterator<Item = DeviceSliceMut<'_, u8>>,
    ) -> Result<()> {
        let (kernels, profile) = (&self.shared.kernels, &self.shared.profile);
        let prepared = kernels.prepare(transform, profile, |generated| self.compile(generated))?;
        let parameters: SmallVec<[_; 4]> = transform.parameters().collect();
        let inputs: SmallVec<[_; 8]> = inputs.iter().collect();
        // SAFETY: the function was generated for this launch. Each piece reads and writes at just
        // the points of the kernel that it was made from, which the plan keeps within the buffers.
        unsafe { self.run_launches(&prepared, &parameters, &inputs, outputs) }
    }
}
