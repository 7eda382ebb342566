//! Assignments in one launch.

use std::iter;

use cuda_driver::DeviceSlice;
use cuda_kernel_ir::Profile;
use smallvec::SmallVec;

use super::Cuda;
use super::buffer::{Buffer, bytes_mut};
use super::interop::ALIGNMENT;
use crate::backend::in_place::Found;
use crate::backend::{InPlace, Storage};
use crate::error::Result;

impl Cuda {
    /// The kernel is given the stretches themselves, so every row of a loop has one schedule.
    pub(super) fn launch_in_place(&self, work: &mut InPlace, target: &mut Storage) -> Result<()> {
        let Some(written) = work.written_apart() else {
            return work.run_through_copy(self, target);
        };
        let (before, rest) = bytes_mut(target).split_at(written.start);
        let (output, after) = rest.split_at(written.len());
        let inputs = (0..work.inputs.len()).map(|number| match work.find(number) {
            Found::Elsewhere(other, bytes) => other.get::<Buffer>().memory().slice(bytes),
            Found::Before(bytes) => before.slice(bytes),
            Found::After(bytes) => after.slice(bytes),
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
