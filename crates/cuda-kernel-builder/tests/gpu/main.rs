//! Generated CUDA kernels, executed on a GPU.

#[path = "../support/mod.rs"]
mod shared;

use cuda_driver::{ArgumentList, Context, Dynamic, LaunchConfig, Stream};
use cuda_kernel_builder::{Argument, Kernel, ScalarType, Target};
use cuda_nvrtc::{Compile, Options};
use shared::{Case, Result, maps, operations, reductions, samples};
use test_support::Outcome;

fn main() {
    test_support::main()
}

fn run(
    stream: &Stream,
    kernel: &Kernel,
    inputs: &[Vec<u8>],
    outputs: &[Vec<u8>],
) -> Result<Vec<Vec<u8>>> {
    let options = kernel
        .compiler_options()
        .fold(Options::new(), |all, one| all.raw(one));
    let module = stream
        .context()
        .compile_module_with(kernel.source(), &[], &options)?;
    let upload = |all: &[Vec<u8>]| {
        all.iter()
            .map(|bytes| stream.upload(bytes))
            .collect::<cuda_driver::Result<Vec<_>>>()
    };
    let scratch: Vec<_> = kernel
        .scratch()
        .iter()
        .map(|&len| vec![0xff; len as usize])
        .collect();
    let buffers = [upload(inputs)?, upload(outputs)?, upload(&scratch)?];
    for launch in kernel.launches() {
        let mut arguments = ArgumentList::new();
        for argument in launch.arguments() {
            match *argument {
                Argument::Input(number) => arguments.value(buffers[0][number].as_raw()),
                Argument::Output(number) => arguments.value(buffers[1][number].as_raw()),
                Argument::Scratch(number) => arguments.value(buffers[2][number].as_raw()),
                Argument::Parameter(number) => {
                    arguments.bytes(kernel.parameters()[number].as_bytes())
                }
                Argument::Value(value) => arguments.bytes(value.as_bytes()),
                other => return Err(format!("an unknown argument {other:?}").into()),
            };
        }
        let function = module.module().kernel::<Dynamic>(launch.entry())?;
        // SAFETY: each case's buffers have the sizes that its views and outputs declare. All work
        // is on one stream, and is finished before they are dropped.
        unsafe {
            function.launch(
                stream,
                LaunchConfig::new(launch.groups(), launch.group_size()),
                &arguments,
            )
        }?;
    }
    buffers[1]
        .iter()
        .map(|output| Ok(stream.download(output)?))
        .collect()
}

fn check(cases: &[Case]) -> Outcome {
    let stream = Context::new(0)?.new_stream()?;
    shared::check_all(cases, Target::cuda(), &|kernel, inputs, outputs| {
        run(&stream, kernel, inputs, &outputs)
    })
}

fn flat_maps_are_right() -> Outcome {
    check(&maps::flat()?)
}

fn tiled_maps_are_right() -> Outcome {
    check(&maps::tiled()?)
}

fn reductions_are_right() -> Outcome {
    check(&reductions::cases()?)
}

fn samples_are_where_f64_would_put_them() -> Outcome {
    check(&samples::cases()?)
}

fn edge_results_are_as_documented() -> Outcome {
    check(&operations::edges()?)
}

fn every_operation_runs_on_floats() -> Outcome {
    check(&operations::catalogue(&[ScalarType::F32])?)
}

test_support::register!(needs: [Gpu, Nvrtc];
    flat_maps_are_right, tiled_maps_are_right, reductions_are_right,
    samples_are_where_f64_would_put_them, edge_results_are_as_documented,
    every_operation_runs_on_floats);
