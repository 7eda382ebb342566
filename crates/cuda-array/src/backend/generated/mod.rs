//! What the back ends that compile source share: a cache of the compiled functions, and the
//! record in which kernels report an index.

mod cache;
mod record;
#[cfg(test)]
mod snapshots;
#[cfg(test)]
pub(super) mod three_launches;
mod transform;

use cuda_kernel_ir::Profile;
use cuda_kernel_ir::fused::FusedKernel;
use cuda_kernel_ir::launch::Generated;

pub(crate) use self::cache::{KernelCache, Prepared, Schedulable};
pub(crate) use self::record::Record;
use crate::error::Result;

/// The source and the launches of `kernel`.
pub(crate) fn generate(kernel: &FusedKernel, profile: &Profile) -> Result<Generated> {
    Ok(kernel.schedule(profile)?.print(profile.dialect))
}

/// The bytes of arguments that the planner may count on, on a device that takes `device_bytes`.
///
/// A schedule adds numbers of its own, and passes up to three for each extent and divisor.
pub(crate) const fn planner_bytes(device_bytes: usize) -> usize {
    device_bytes - 192
}
