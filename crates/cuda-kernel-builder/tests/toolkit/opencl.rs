//! Runs built kernels on the first OpenCL device.

use std::ptr::null_mut;

use cuda_kernel_builder::{Argument, Kernel, Target};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::kernel::set_kernel_arg;
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, ClMem};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;
use test_support::Outcome;

use crate::shared::{Case, Result, check_all};

pub(crate) fn check(cases: &[Case]) -> Outcome {
    let device = Device::new(
        *get_all_devices(CL_DEVICE_TYPE_ALL)?
            .first()
            .ok_or("no device")?,
    );
    let context = Context::from_device(&device)?;
    let queue = CommandQueue::create_default(&context, 0)?;
    check_all(cases, Target::opencl(), &|kernel, inputs, outputs| {
        run(&context, &queue, kernel, inputs, outputs)
    })
}

fn run(
    context: &Context,
    queue: &CommandQueue,
    kernel: &Kernel,
    inputs: &[Vec<u8>],
    mut outputs: Vec<Vec<u8>>,
) -> Result<Vec<Vec<u8>>> {
    let program = Program::create_and_build_from_source(
        context,
        kernel.source(),
        &kernel.compiler_options().collect::<Vec<_>>().join(" "),
    )?;
    // SAFETY: the call copies from the vector, whose length it is given.
    let upload = |bytes: &Vec<u8>| unsafe {
        Buffer::<u8>::create(
            context,
            CL_MEM_COPY_HOST_PTR,
            bytes.len(),
            bytes.as_ptr().cast_mut().cast(),
        )
    };
    let upload_all = |all: &[Vec<u8>]| all.iter().map(upload).collect::<opencl3::Result<Vec<_>>>();
    let scratch: Vec<_> = kernel
        .scratch()
        .iter()
        .map(|&len| vec![0xff; len as usize])
        .collect();
    let (read, written, scratch) = (
        upload_all(inputs)?,
        upload_all(&outputs)?,
        upload_all(&scratch)?,
    );

    for launch in kernel.launches() {
        let function = opencl3::kernel::Kernel::create(&program, launch.entry())?;
        for (position, argument) in (0..).zip(launch.arguments()) {
            let handle = |buffer: &Buffer<u8>| (buffer.get() as usize).to_ne_bytes().to_vec();
            let bytes = match *argument {
                Argument::Input(number) => handle(&read[number]),
                Argument::Output(number) => handle(&written[number]),
                Argument::Scratch(number) => handle(&scratch[number]),
                Argument::Parameter(number) => kernel.parameters()[number].as_bytes().to_vec(),
                Argument::Value(value) => value.as_bytes().to_vec(),
                other => return Err(format!("an unknown argument {other:?}").into()),
            };
            // SAFETY: the bytes are a live buffer's handle or a value, as the function declares.
            let status = unsafe {
                set_kernel_arg(function.get(), position, bytes.len(), bytes.as_ptr().cast())
            };
            status.map_err(|code| format!("argument {position}: error {code}"))?;
        }
        let local = launch.group_size() as usize;
        let global = local * launch.groups() as usize;
        // SAFETY: each case's buffers have the sizes that its views and outputs declare.
        unsafe {
            queue.enqueue_nd_range_kernel(function.get(), 1, null_mut(), &global, &local, &[])
        }?;
    }
    for (buffer, bytes) in written.iter().zip(&mut outputs) {
        // SAFETY: the lengths are equal, and the call blocks.
        unsafe { queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, bytes, &[]) }?;
    }
    Ok(outputs)
}
