//! Compiles and launches fused kernels and jobs.

use std::ffi::CString;
use std::ptr;
use std::sync::Arc;

use cuda_kernel_ir::launch::{Argument, Buffer, Generated, compiler_options};
use cuda_kernel_ir::{Scalar, ScalarType};
use opencl3::kernel::{self, CL_KERNEL_WORK_GROUP_SIZE};
use opencl3::program::{self, CL_PROGRAM_BUILD_LOG};
use smallvec::SmallVec;

use super::OpenCl;
use super::guard::guarded;
use super::handle::{Handle, failure};
use super::queue::Value;
use crate::backend::generated::{Prepared, Schedulable};
use crate::backend::{Backend, Storage};
use crate::{Error, ErrorKind, Result};

/// A compiled entry point, which keeps its program alive.
#[derive(Debug)]
pub(super) struct Function {
    pub(super) kernel: Handle,
    /// It can be below the device's, for a kernel that needs many registers.
    pub(super) max_group_size: usize,
}

impl OpenCl {
    pub(super) fn launch(
        &self,
        kernel: &impl Schedulable,
        parameters: &[Scalar],
        inputs: &[&Storage],
        outputs: &[Storage],
    ) -> Result<()> {
        let prepared = self.prepare(kernel)?;
        // SAFETY: the functions were generated for these launches. The plan keeps every load within
        // its input and every store within the outputs and the scratch, or the kernel checks it.
        unsafe { self.run_launches(&prepared, parameters, inputs, outputs) }
    }

    /// The queue runs in order, so no buffer's access needs to be declared.
    ///
    /// # Safety
    /// Each function takes the arguments of its launch. On that grid it stays within these buffers,
    /// and writes no input.
    unsafe fn run_launches(
        &self,
        prepared: &Prepared<Arc<Function>>,
        parameters: &[Scalar],
        inputs: &[&Storage],
        outputs: &[Storage],
    ) -> Result<()> {
        let scratch = prepared
            .scratch
            .iter()
            .map(|&bytes| self.buffer(bytes as usize));
        let scratch = scratch.collect::<Result<Vec<_>>>()?;
        let zeros = |bytes| self.upload(ScalarType::U8, &vec![0; bytes]);
        let record = prepared
            .reports
            .then(|| self.record.lend(zeros))
            .transpose()?;
        let record = record.as_deref().and_then(Option::as_ref);
        for (function, launch) in &prepared.launches {
            let arguments = launch.arguments.iter().map(|argument| match argument {
                Argument::Buffer(Buffer::Input(number), _) => Value::Buffer(inputs[*number].get()),
                Argument::Buffer(Buffer::Output(number), _) => {
                    Value::Buffer(outputs[*number].get())
                }
                Argument::Buffer(Buffer::Scratch(number), _) => Value::Buffer(&scratch[*number]),
                Argument::Buffer(Buffer::Record, _) => {
                    Value::Buffer(record.expect("a kernel that reports").buffer.get())
                }
                Argument::Parameter(number) => Value::Bytes(parameters[*number].as_bytes()),
                Argument::Value(value) => Value::Bytes(value.as_bytes()),
            });
            let shared =
                (launch.shared_bytes > 0).then_some(Value::Local(launch.shared_bytes as usize));
            let arguments: SmallVec<[_; 16]> = arguments.chain(shared).collect();
            let grid = (launch.groups, launch.group_size);
            // SAFETY: the caller vouches for the function.
            self.with_reclaim(|| unsafe { self.queue.launch(&function.kernel, &arguments, grid) })?;
        }
        Ok(())
    }

    fn prepare(&self, kernel: &impl Schedulable) -> Result<Arc<Prepared<Arc<Function>>>> {
        self.prepare_with(kernel, |generated| guarded(|| self.compile(generated)))
    }

    /// Builds the kernel again with smaller groups for as long as the compiler asks for that.
    fn prepare_with(
        &self,
        kernel: &impl Schedulable,
        compile: impl Fn(&Generated) -> Result<Vec<Arc<Function>>>,
    ) -> Result<Arc<Prepared<Arc<Function>>>> {
        let mut profile = self.profile;
        loop {
            let prepared = self.kernels.prepare(kernel, &profile, &compile)?;
            let mut sizes = (prepared.launches.iter())
                .map(|(function, launch)| (launch.threads(), function.max_group_size));
            match sizes.find(|(threads, most)| threads > most) {
                None => return Ok(prepared),
                Some((_, most)) if most < profile.group_size => {
                    profile = profile.with_max_group_size(most);
                }
                Some((threads, most)) => {
                    let device = &self.device;
                    let message = format!(
                        "a kernel needs groups of {threads} threads, but {device} gives it {most}"
                    );
                    return Err(Error::new(ErrorKind::Unsupported, message));
                }
            }
        }
    }

    pub(super) fn compile(&self, generated: &Generated) -> Result<Vec<Arc<Function>>> {
        let terminated = |text: &str| CString::new(text).expect("generated text has no NUL");
        let (facts, device) = (self.device.facts, self.device.facts.device.id());
        let raw = program::create_program_with_source(self.context.get(), &[&generated.source])
            .map_err(|code| failure("take a kernel's source", code))?;
        // SAFETY: the new reference is ours.
        let program = unsafe { Handle::new(raw, program::release_program) };

        // Some compilers print their warnings, hence `-w`.
        let mut options = compiler_options(generated.dialect).join(" ") + " -w";
        if facts.rounds_division {
            options += " -cl-fp32-correctly-rounded-divide-sqrt -DROUNDED_DIVIDE_SQRT";
        }
        let options = terminated(&options);
        if let Err(code) =
            program::build_program(program.raw(), &[device], &options, None, ptr::null_mut())
        {
            let error = failure(format_args!("compile a kernel for {}", self.device), code);
            let log = program::get_program_build_info(program.raw(), device, CL_PROGRAM_BUILD_LOG);
            let log = log.map(String::from).unwrap_or_default();
            let kind = if log.is_empty() {
                error.kind()
            } else {
                ErrorKind::Compilation
            };
            return Err(Error::new(kind, format!("{error}\n{}", log.trim_end())));
        }

        let function = |entry: &str| {
            let raw = kernel::create_kernel(program.raw(), &terminated(entry))?;
            // SAFETY: the new reference is ours.
            let kernel = unsafe { Handle::new(raw, kernel::release_kernel) };
            let size = kernel::get_kernel_work_group_info(raw, device, CL_KERNEL_WORK_GROUP_SIZE)?;
            Ok(Arc::new(Function {
                kernel,
                max_group_size: usize::from(size).max(1),
            }))
        };
        let functions: Result<_, i32> = generated
            .launches
            .iter()
            .map(|launch| function(launch.entry))
            .collect();
        functions.map_err(|code| failure("load a compiled kernel", code))
    }
}

#[cfg(feature = "linalg")]
impl crate::backend::written::Compiler for OpenCl {
    fn profile(&self) -> cuda_kernel_ir::Profile {
        self.profile
    }

    unsafe fn run_written(
        &self,
        kernel: &crate::backend::written::Written<'_>,
        inputs: &[&Storage],
        outputs: &mut [Storage],
    ) -> Result<()> {
        let prepared = self.prepare(kernel)?;
        // SAFETY: as the caller promises.
        unsafe { self.run_launches(&prepared, &[], inputs, outputs) }
    }
}

#[cfg(test)]
mod tests {
    use cuda_kernel_ir::Dialect;

    use super::*;
    use crate::OpenClDevice;
    use crate::backend::generated::three_launches;

    #[test]
    #[ignore = "needs OpenCL"]
    #[cfg(feature = "linalg")]
    fn a_written_kernel_takes_smaller_groups_or_is_refused() -> Result<()> {
        use cuda_kernel_ir::Profile;
        use cuda_kernel_ir::jobs::{Job, Search};

        let opencl = OpenCl::new(OpenClDevice::all()?.remove(0))?;
        let job = Job::Search(Search {
            element: ScalarType::U8,
            len: 9,
            count: 999,
            after: false,
        });
        let stinting = |generated: &Generated| {
            let mut functions = opencl.compile(generated)?;
            Arc::get_mut(&mut functions[0])
                .expect("a new function")
                .max_group_size = 24;
            Ok(functions)
        };
        let threads = |adapts: bool| {
            let kernel = crate::backend::written::Written {
                key: &|key| key.write_u8(adapts.into()),
                schedule: &|profile: &Profile| {
                    let profile = if adapts { profile } else { &opencl.profile };
                    job.schedule(profile).expect("a small job")
                },
            };
            let prepared = opencl.prepare_with(&kernel, stinting);
            prepared
                .map(|it| it.launches[0].1.threads())
                .map_err(|error| error.kind())
        };
        assert_eq!(
            [threads(true), threads(false)],
            [Ok(16), Err(ErrorKind::Unsupported)]
        );
        Ok(())
    }

    #[test]
    #[ignore = "needs OpenCL"]
    fn launches_get_their_grids_shared_memory_and_buffers() -> Result<()> {
        let opencl = OpenCl::new(OpenClDevice::all()?.remove(0))?;
        three_launches::check(
            &opencl,
            Dialect::OpenCl,
            |generated| opencl.compile(generated),
            |prepared, parameters, input, output| {
                let outputs = std::slice::from_ref(output);
                // SAFETY: the functions were written for these launches and buffers.
                unsafe { opencl.run_launches(prepared, parameters, &[input], outputs) }
            },
        )
    }
}
