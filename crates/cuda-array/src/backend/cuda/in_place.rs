//! Assignments in one launch.

use std::iter;

use cuda_driver::DeviceSlice;
use cuda_kernel_ir::Profile;
use smallvec::SmallVec;

use super::Cuda;
use super::buffer::{Buffer, bytes_mut};
use super::interop::ALIGNMENT;
use crate::backend::{InPlace, Storage};
use crate::error::Result;

impl Cuda {
    /// The kernel is given the stretches themselves, so every row of a loop has one schedule.
    pub(super) fn launch_in_place(&self, work: InPlace, target: &mut Storage) -> Result<()> {
        let (count, size) = (work.kernel.output_len(), work.element.size());
        let mut own = work.inputs.iter().filter(|input| input.storage.is_none());
        // Some thread would read what another has written.
        if own.any(|input| input.first.abs_diff(work.first) < count) {
            return work.run_through_copy(self, target);
        }
        let (start, end) = (work.first * size, (work.first + count) * size);
        let (before, rest) = bytes_mut(target).split_at(start);
        let (output, after) = rest.split_at(end - start);
        let stretches = work.inputs.iter().zip(&work.kernel.structure.inputs);
        let inputs = stretches.map(|(input, ty)| {
            let (first, bytes) = (input.first * ty.size(), count * ty.size());
            match &input.storage {
                Some(other) => other.get::<Buffer>().memory().slice(first..first + bytes),
                None if first < start => before.slice(first..first + bytes),
                None => after.slice(first - end..first - end + bytes),
            }
        });
        let inputs: SmallVec<[DeviceSlice<'_, u8>; 4]> = inputs.collect();
        let mut addresses = (inputs.iter().map(DeviceSlice::as_raw)).chain([output.as_raw()]);
        let profile = Profile {
            aligned: addresses.all(|address| address.is_multiple_of(ALIGNMENT)),
            ..self.shared.profile
        };
        let input = |number: usize| inputs[number];
        self.launch(&work.kernel, &profile, &input, &mut iter::once(output))
    }
}
