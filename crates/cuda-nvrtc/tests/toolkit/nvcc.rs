//! Source that was written for nvcc.

use cuda_nvrtc::{
    Arch, Cache, CacheStatus, ErrorKind, Options, Output, Program, toolkit_include_dirs,
};
use test_support::{Outcome, skip};

use crate::{Folder, assert_holds, need_release, ptx_options, storing_value};

/// Compiles without a warning, and returns the PTX.
#[track_caller]
fn ptx_of(source: &str, options: &Options) -> String {
    let compiled = Program::new(source).compile(options).unwrap();
    assert_eq!(compiled.log(), "", "{source}");
    compiled.ptx().unwrap().to_owned()
}

#[track_caller]
fn failure_of(source: &str, options: &Options) -> String {
    let error = Program::new(source).compile(options).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Compilation);
    error.to_string()
}

fn the_drivers_header_gives_its_types_from_any_folder() -> Outcome {
    let mut headers = toolkit_include_dirs()?
        .into_iter()
        .map(|dir| dir.join("cuda.h"));
    let Some(header) = headers.find(|header| header.is_file()) else {
        return skip("the toolkit has no cuda.h");
    };
    let other = Folder::new();
    other.write("cuda.h", std::fs::read(header)?);
    let source = storing_value(
        "#include <cuda.h>\n#include <cuda_runtime.h>\n#include <cudaTypedefs.h>\n\
         #define VALUE 100000 + sizeof(CUtensorMap) + CUDA_ERROR_NOT_FOUND",
    );
    for options in [ptx_options(), ptx_options().include_dir(other.path(""))] {
        assert_holds(&ptx_of(&source, &options), "100628");
    }
    let host = failure_of("#include <cuda.h>\nint counter;", &ptx_options());
    assert_holds(&host, "host code at kernel.cu(2)");
    Ok(())
}

fn the_manuals_tensor_map_kernel_needs_no_option() -> Outcome {
    need_release((12, 4), "libcu++ has no tensor copies")?;
    let options = ptx_options().arch(Arch::sm(90));
    let compiled = Program::new(include_str!("../first_tile.cu")).compile(&options)?;
    assert_holds(compiled.ptx().unwrap(), "cp.async.bulk.tensor.2d");
    Ok(())
}

fn headers_of_the_c_library_that_kernels_include_from_habit_are_there() -> Outcome {
    let includes = [
        "memory.h",
        "time.h",
        "ctime",
        "inttypes.h",
        "cinttypes",
        "sys/types.h",
    ];
    let includes: String = includes.map(|name| format!("#include <{name}>\n")).concat();
    let source =
        storing_value(&(includes + "#define VALUE 100000 + sizeof(std::uint16_t) + sizeof(uint)"));
    assert_holds(&ptx_of(&source, &ptx_options()), "100006");
    Ok(())
}

fn what_nvcc_includes_unasked_needs_no_include() -> Outcome {
    let source = "__global__ void k(float* x, uint* n) {
        x[0] = -INFINITY; x[1] = FLT_MAX; x[2] = std::sqrt(x[2]) + M_PI;
        n[0] = INT_MAX; n[1] = uint16_t(n[2]) + std::uint8_t(n[3]);
    }
    #include <math.h>
    #include <cstdint>";
    let ptx = ptx_of(source, &ptx_options());
    for constant in ["-8388608", "2139095039", "2147483647"] {
        assert_holds(&ptx, constant);
    }
    let folder = Folder::new();
    let options = ptx_options().cache(Some(Cache::new(folder.path("cache"))));
    for status in [CacheStatus::Miss, CacheStatus::Hit] {
        assert_eq!(
            Program::new(source).compile(&options)?.cache_status(),
            &status
        );
    }
    let wrong = failure_of(
        "\n__global__ void k(float* x) { *x = NAN + absent; }",
        &ptx_options(),
    );
    assert_holds(&wrong, "kernel.cu(2): error: identifier \"absent\"");
    assert!(!wrong.contains("\"NAN\""), "{wrong}");
    Ok(())
}

fn the_runtimes_functions_that_need_no_linking_need_no_include() -> Outcome {
    need_release((12, 3), "there are no conditional nodes")?;
    let source = "__global__ void k(cudaGraphConditionalHandle more) {
        cudaTriggerProgrammaticLaunchCompletion();
        cudaGridDependencySynchronize();
        cudaGraphSetConditional(more, 1);
    }";
    let options = ptx_options().arch(Arch::sm(90));
    let ptx = ptx_of(source, &options);
    for part in [
        "griddepcontrol.launch_dependents",
        "griddepcontrol.wait",
        "cudaGraphSetConditional",
    ] {
        assert_holds(&ptx, part);
    }
    assert_eq!(
        Program::new(source)
            .compile(&options.output(Output::Cubin))?
            .log(),
        ""
    );
    Ok(())
}

fn source_may_still_define_those_names_itself() -> Outcome {
    let source = storing_value(
        "constexpr int INFINITY = 100001;\ntypedef int uint;\n#define VALUE uint(INFINITY)",
    );
    assert_holds(&ptx_of(&source, &ptx_options()), "100001");
    Ok(())
}

fn host_code_gets_advice_that_works() -> Outcome {
    let kernel = "__global__ void k(int* out) { *out = 100001; }\n";
    for (host, cause) in [
        (
            "int main() { k<<<1, 1>>>(0); }",
            "host code at kernel.cu(2)",
        ),
        ("__host__ void run() {}", "host code at kernel.cu(2)"),
        ("float* buffer;", "host code at kernel.cu(2)"),
        ("#include <iostream>", "iostream is a header for host code"),
    ] {
        let message = failure_of(&format!("{kernel}{host}"), &ptx_options());
        assert_holds(&message, cause);
        assert_holds(&message, "`#ifndef __CUDACC_RTC__`");
        let split = format!("{kernel}#ifndef __CUDACC_RTC__\n{host}\n#endif");
        assert_holds(&ptx_of(&split, &ptx_options()), "100001");
    }
    Ok(())
}

fn code_that_needs_linking_is_told_to_be_relocatable() -> Outcome {
    let options = ptx_options().output(Output::Cubin);
    for source in [
        "__global__ void child() {} __global__ void parent() { child<<<1, 1>>>(); }",
        "extern __device__ void elsewhere(); __global__ void k() { elsewhere(); }",
    ] {
        assert_holds(&failure_of(source, &options), "Options::relocatable");
        Program::new(source).compile(&options.clone().relocatable(true))?;
    }
    Ok(())
}

test_support::register!(needs: [Nvrtc];
    the_drivers_header_gives_its_types_from_any_folder,
    the_manuals_tensor_map_kernel_needs_no_option,
    headers_of_the_c_library_that_kernels_include_from_habit_are_there,
    what_nvcc_includes_unasked_needs_no_include,
    the_runtimes_functions_that_need_no_linking_need_no_include,
    source_may_still_define_those_names_itself,
    host_code_gets_advice_that_works,
    code_that_needs_linking_is_told_to_be_relocatable,
);
