//! Compiles and launches fused kernels and jobs.

use std::sync::atomic::Ordering::Relaxed;

use cuda_driver::{ArgumentList, DeviceSliceMut, Dynamic, LaunchConfig};
use cuda_kernel_ir::fused::FusedKernel;
use cuda_kernel_ir::jobs::Job;
use cuda_kernel_ir::launch::{self, Access, Argument, Generated, compiler_options};
use cuda_kernel_ir::{Profile, Scalar};
use cuda_nvrtc::{Compile, Options, Program};
use smallvec::SmallVec;

use super::Cuda;
use super::buffer::Buffer;
use crate::backend::Storage;
use crate::backend::generated::Prepared;
use crate::error::Result;

/// A compiled entry point.
pub(super) type Function = cuda_driver::Kernel<Dynamic>;

impl Cuda {
    /// Each output has room for [`FusedKernel::len_of`] elements, aligned as `profile` says.
    pub(super) fn launch(
        &self,
        kernel: &FusedKernel,
        profile: &Profile,
        inputs: &[&Storage],
        outputs: &mut dyn Iterator<Item = DeviceSliceMut<'_, u8>>,
    ) -> Result<()> {
        let prepared = self.prepare(kernel, profile)?;
        // SAFETY: the functions were generated for these launches. The plan keeps every load within
        // its input, and the stores fill exactly the outputs and the scratch.
        unsafe { self.run_launches(&prepared, &kernel.parameters, inputs, outputs) }
    }

    pub(super) fn launch_job(
        &self,
        job: &Job,
        inputs: &[&Storage],
        outputs: &mut dyn Iterator<Item = DeviceSliceMut<'_, u8>>,
    ) -> Result<()> {
        let (kernels, profile) = (&self.shared.kernels, &self.shared.profile);
        let prepared = kernels.prepare(job, profile, |generated| self.compile(generated))?;
        // SAFETY: the functions were generated for these launches, the buffers have the lengths that
        // the job gives, and every index that is read from one is checked.
        unsafe { self.run_launches(&prepared, &job.parameters(), inputs, outputs) }
    }

    /// # Safety
    /// Each function takes the arguments of its launch. On that grid it stays within these buffers,
    /// and writes only those that the launch says it does.
    pub(super) unsafe fn run_launches(
        &self,
        prepared: &Prepared<Function>,
        parameters: &[Scalar],
        inputs: &[&Storage],
        outputs: &mut dyn Iterator<Item = DeviceSliceMut<'_, u8>>,
    ) -> Result<()> {
        let scratch = prepared
            .scratch
            .iter()
            .map(|&bytes| self.buffer(bytes as usize));
        let mut scratch = scratch.collect::<Result<Vec<_>>>()?;
        let (home, record) = &*self.home;
        let mut record = match prepared.reports {
            true => Some(record.lend(|bytes| Ok(home.zeros(bytes)?))?),
            false => None,
        };
        let mut writable = SmallVec::<[_; 2]>::new();
        for output in outputs {
            writable.push(output);
        }
        let first_scratch = writable.len();
        for buffer in &mut scratch {
            writable.push(buffer.memory_mut().into());
        }
        let record_slot = writable.len();
        if let Some(Some(record)) = record.as_deref_mut() {
            writable.push((&mut record.buffer).into());
        }

        for (function, launch) in &prepared.launches {
            let mut unused: SmallVec<[_; 4]> = writable.iter_mut().map(Some).collect();
            let mut arguments = ArgumentList::new();
            for argument in &launch.arguments {
                let (slot, access) = match *argument {
                    Argument::Buffer(launch::Buffer::Output(number), access) => (number, access),
                    Argument::Buffer(launch::Buffer::Scratch(number), access) => {
                        (first_scratch + number, access)
                    }
                    Argument::Buffer(launch::Buffer::Record, access) => (record_slot, access),
                    Argument::Buffer(launch::Buffer::Input(number), access) => {
                        assert_eq!(access, Access::Read, "an input is shared");
                        arguments.read(inputs[number].get::<Buffer>().memory());
                        continue;
                    }
                    Argument::Parameter(launch::IS_BACKWARD) => {
                        let is_long =
                            u64::from(launch.groups[0]) > self.shared.profile.compute_units;
                        let turns = &self.shared.is_backward;
                        arguments.value(u32::from(is_long && turns.fetch_not(Relaxed)));
                        continue;
                    }
                    Argument::Parameter(number) => {
                        arguments.bytes(parameters[number].as_bytes());
                        continue;
                    }
                    Argument::Value(value) => {
                        arguments.bytes(value.as_bytes());
                        continue;
                    }
                };
                let memory = unused[slot].take().expect("a launch names a buffer once");
                match access {
                    Access::Read => arguments.read(&*memory),
                    Access::Write | Access::ReadWrite => arguments.write(memory),
                };
            }
            let config = LaunchConfig::new(launch.groups, launch.group_size)
                .shared_bytes(launch.shared_bytes as usize);
            // SAFETY: the caller vouches for the function, and each buffer is declared as it is used.
            unsafe { function.launch(&self.stream, config, &arguments) }?;
        }
        Ok(())
    }

    pub(super) fn compile(&self, generated: &Generated) -> Result<Vec<Function>> {
        let options = compiler_options(generated.dialect)
            .iter()
            .chain(self.shared.compiles_minimal.then_some(&"--minimal"))
            .fold(Options::new(), |all, &one| all.raw(one));
        let program = Program::new(&generated.source).named("fused.cu");
        let module = self
            .stream
            .context()
            .compile_module_with(program, &[], &options)?;
        let functions = generated
            .launches
            .iter()
            .map(|launch| module.module().kernel(launch.entry));
        Ok(functions.collect::<Result<_, _>>()?)
    }
}

#[cfg(feature = "linalg")]
impl crate::backend::written::Compiler for Cuda {
    fn profile(&self) -> Profile {
        self.shared.profile
    }

    unsafe fn run_written(
        &self,
        kernel: &crate::backend::written::Written<'_>,
        inputs: &[&Storage],
        outputs: &mut [Storage],
    ) -> Result<()> {
        let (kernels, profile) = (&self.shared.kernels, &self.shared.profile);
        let prepared = kernels.prepare(kernel, profile, |generated| self.compile(generated))?;
        let outputs = &mut outputs.iter_mut().map(super::buffer::bytes_mut);
        // SAFETY: as the caller promises.
        unsafe { self.run_launches(&prepared, &[], inputs, outputs) }
    }
}

#[cfg(test)]
mod tests {
    use cuda_driver::Context;
    use cuda_kernel_ir::Dialect;

    use super::*;
    use crate::backend::cuda::buffer::bytes_mut;
    use crate::backend::generated::three_launches;

    #[test]
    #[ignore = "needs a GPU"]
    fn launches_get_their_grids_shared_memory_and_buffers() -> Result<()> {
        let cuda = Cuda::on(&Context::new(0)?.new_stream()?)?;
        three_launches::check(
            &*cuda,
            Dialect::Cuda,
            |generated| cuda.compile(generated),
            |prepared, parameters, input, output| {
                let outputs = &mut std::iter::once(bytes_mut(output));
                // SAFETY: the functions were written for these launches and buffers.
                unsafe { cuda.run_launches(prepared, parameters, &[input], outputs) }
            },
        )
    }
}
