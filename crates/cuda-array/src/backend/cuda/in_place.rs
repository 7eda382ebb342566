//! Assignments in one launch.

use cuda_driver::{Access, ArgumentList, LaunchConfig};
use cuda_kernel_ir::Profile;
use cuda_kernel_ir::launch::{self, Argument};
use smallvec::SmallVec;

use super::Cuda;
use super::buffer::{Buffer, bytes_mut};
use super::interop::ALIGNMENT;
use crate::backend::in_place::Found;
use crate::backend::{InPlace, Storage};
use crate::error::Result;

impl Cuda {
    /// The kernel is given the addresses of the stretches, so every row of a loop has one schedule.
    /// Whole buffers are declared, or each row would lengthen their histories.
    pub(super) fn launch_in_place(&self, work: &mut InPlace, target: &mut Storage) -> Result<()> {
        let Some(written) = work.written_apart() else {
            return work.run_through_copy(self, target);
        };
        let own = target.get::<Buffer>().memory();
        let mut accesses = SmallVec::<[Access<'_>; 4]>::new();
        let mut inputs = SmallVec::<[u64; 4]>::new();
        for number in 0..work.inputs.len() {
            let stretch = match work.find(number) {
                Found::Elsewhere(other, bytes) => {
                    let memory = other.get::<Buffer>().memory();
                    accesses.push(Access::read(memory));
                    memory.slice(bytes)
                }
                Found::Before(bytes) => own.slice(bytes),
                Found::After(bytes) => own.slice(written.end..).slice(bytes),
            };
            inputs.push(stretch.as_raw());
        }
        let output = own.slice(written).as_raw();
        let profile = Profile {
            aligned: (inputs.iter().chain([&output])).all(|at| at.is_multiple_of(ALIGNMENT)),
            ..self.shared.profile
        };
        let prepared = self.prepare(&work.kernel, &profile)?;
        let ([(function, launch)], false) = (&prepared.launches[..], prepared.reports) else {
            drop(accesses);
            return work.run_through_copy(self, target);
        };

        let mut arguments = ArgumentList::new();
        for argument in &launch.arguments {
            match *argument {
                Argument::Buffer(launch::Buffer::Input(number), _) => {
                    arguments.value(inputs[number])
                }
                Argument::Buffer(launch::Buffer::Output(_), _) => arguments.value(output),
                Argument::Buffer(other, _) => unreachable!("a lone launch has no {other:?}"),
                Argument::Parameter(number) => {
                    arguments.bytes(work.kernel.parameters[number].as_bytes())
                }
                Argument::Value(value) => arguments.bytes(value.as_bytes()),
            };
        }
        accesses.push(Access::write(bytes_mut(target)));
        let config = LaunchConfig::new(launch.groups, launch.group_size)
            .shared_bytes(launch.shared_bytes as usize);
        // SAFETY: the function was generated for this launch. It reads and writes only the stretches,
        // which lie within the declared buffers, and it reads none that it writes.
        Ok(unsafe { function.launch_with(&self.stream, config, &arguments, &accesses) }?)
    }
}
