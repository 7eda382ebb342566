//! Generated kernels, compiled by NVRTC and executed through OpenCL.

mod opencl;
#[path = "../support/mod.rs"]
mod shared;

use cuda_kernel_builder::{ScalarType, Target};
use cuda_nvrtc::{Arch, Options, Program};
use shared::{Case, maps, operations, reductions, samples};
use test_support::Outcome;

fn main() {
    test_support::main()
}

fn compile_with_nvrtc(cases: Vec<Case>) -> Outcome {
    for case in cases {
        let kernel = case.build(Target::cuda())?;
        let options = Options::new().arch(Arch::sm(90)).cache(None);
        let options = kernel
            .compiler_options()
            .fold(options, |all, one| all.raw(one));
        let compiled = Program::new(kernel.source()).compile(&options);
        let compiled =
            compiled.map_err(|error| format!("{}: {error}\n{}", case.name, kernel.source()))?;
        assert_eq!(
            compiled.log().trim(),
            "",
            "{}:\n{}",
            case.name,
            kernel.source()
        );
    }
    Ok(())
}

fn nvrtc_compiles_every_operation_on_every_type() -> Outcome {
    compile_with_nvrtc(operations::catalogue(ScalarType::ALL)?)
}

fn nvrtc_compiles_every_schedule_without_a_warning() -> Outcome {
    let all = [
        maps::flat()?,
        maps::tiled()?,
        reductions::cases()?,
        samples::cases()?,
    ];
    all.into_iter().try_for_each(compile_with_nvrtc)
}

test_support::register!(needs: [Nvrtc];
    nvrtc_compiles_every_operation_on_every_type, nvrtc_compiles_every_schedule_without_a_warning);

fn opencl_runs_flat_maps() -> Outcome {
    opencl::check(&maps::flat()?)
}

fn opencl_runs_tiled_maps() -> Outcome {
    opencl::check(&maps::tiled()?)
}

fn opencl_runs_reductions() -> Outcome {
    opencl::check(&reductions::cases()?)
}

fn opencl_samples_where_f64_would() -> Outcome {
    opencl::check(&samples::cases()?)
}

fn opencl_gives_the_documented_edge_results() -> Outcome {
    opencl::check(&operations::edges()?)
}

fn opencl_runs_every_operation_on_every_type() -> Outcome {
    opencl::check(&operations::catalogue(ScalarType::ALL)?)
}

test_support::register!(needs: [Opencl];
    opencl_runs_flat_maps, opencl_runs_tiled_maps, opencl_runs_reductions,
    opencl_samples_where_f64_would, opencl_gives_the_documented_edge_results,
    opencl_runs_every_operation_on_every_type);
