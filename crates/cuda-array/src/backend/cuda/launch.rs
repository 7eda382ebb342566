//! Compiles and launches fused kernels.

use cuda_driver::{ArgumentList, DeviceSliceMut, Dynamic, LaunchConfig};
use cuda_kernel_builder as builder;
use cuda_kernel_builder::{Argument, Target};
use cuda_nvrtc::{Compile, Options, Program};
use smallvec::SmallVec;

use super::Cuda;
use super::buffer::Buffer;
use crate::backend::Storage;
use crate::error::Result;
use crate::plan::Kernel;

impl Cuda {
    /// Each output has room for [`Kernel::output_len`] elements, aligned as `target` says.
    pub(super) fn launch(
        &self,
        kernel: &Kernel,
        target: &Target,
        inputs: &[&Storage],
        outputs: &mut dyn Iterator<Item = DeviceSliceMut<'_, u8>>,
    ) -> Result<()> {
        let prepared = self
            .shared
            .kernels
            .prepare(kernel, target, |built| self.compile(built))?;
        let scratch = prepared
            .scratch
            .iter()
            .map(|&bytes| self.buffer(bytes as usize));
        let mut scratch = scratch.collect::<Result<Vec<_>>>()?;
        let mut outputs: SmallVec<[_; 2]> = outputs.map(Some).collect();

        for (round, (function, launch)) in prepared.launches.iter().enumerate() {
            let mut arguments = ArgumentList::new();
            // Each launch takes all the scratch buffers in order, and only the first writes them.
            let mut scratch = scratch.iter_mut().map(Buffer::memory_mut);
            for argument in launch.arguments() {
                match *argument {
                    Argument::Input(number) => {
                        arguments.read(inputs[number].get::<Buffer>().memory())
                    }
                    Argument::Output(number) => {
                        arguments.write(outputs[number].take().expect("one writer for each output"))
                    }
                    Argument::Scratch(_) => match scratch.next().expect("a scratch buffer") {
                        memory if round == 0 => arguments.write(memory),
                        memory => arguments.read(&*memory),
                    },
                    Argument::Parameter(number) => {
                        arguments.bytes(kernel.scalars[number].as_bytes())
                    }
                    Argument::Value(value) => arguments.bytes(value.as_bytes()),
                    other => unreachable!("no planned kernel takes {other:?}"),
                };
            }
            let config = LaunchConfig::new(launch.groups(), launch.group_size());
            // SAFETY: the function was generated for these arguments and this grid. The plan keeps
            // every load within its input, and the stores fill exactly the outputs and the scratch.
            unsafe { function.launch(&self.stream, config, &arguments) }?;
        }
        Ok(())
    }

    fn compile(&self, built: &builder::Kernel) -> Result<Vec<cuda_driver::Kernel<Dynamic>>> {
        let options = built
            .compiler_options()
            .fold(Options::new(), |all, one| all.raw(one));
        let program = Program::new(built.source()).named("fused.cu");
        let module = self
            .stream
            .context()
            .compile_module_with(program, &[], &options)?;
        let functions = built
            .launches()
            .iter()
            .map(|launch| module.module().kernel(launch.entry()));
        Ok(functions.collect::<Result<_, _>>()?)
    }
}
