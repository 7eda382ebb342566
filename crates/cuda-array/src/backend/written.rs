//! Kernels that a routine writes straight in the thread form.

use std::hash::Hasher;

use cuda_kernel_ir::{Profile, Scheduled};

use super::Storage;
use crate::error::Result;

/// Some launches, which are built only if they are not in the cache.
pub(crate) struct Written<'a> {
    /// Adds all that they depend on, but the profile.
    pub(crate) key: &'a dyn Fn(&mut dyn Hasher),
    /// It is called again with smaller groups if OpenCL's compiler asks for those.
    pub(crate) schedule: &'a dyn Fn(&Profile) -> Scheduled,
}

/// A back end that compiles kernels.
pub(crate) trait Compiler {
    /// The limits that they must keep to.
    fn profile(&self) -> Profile;

    /// Runs the launches. The outputs are unshared.
    ///
    /// # Safety
    /// Each stays within these buffers, and uses them only as it declares.
    unsafe fn run_written(
        &self,
        kernel: &Written<'_>,
        inputs: &[&Storage],
        outputs: &mut [Storage],
    ) -> Result<()>;
}
