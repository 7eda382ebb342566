//! Finding faults on a GPU, and passing the sanitizer when there are none.

use std::process::Command;

use cuda_driver::{Context, Kernel, LaunchConfig, Module, Out};
use cuda_nvrtc::{Compile, ErrorKind, Options};
use test_support::{Outcome, in_child, rerun, rerun_command, skip};

use crate::nvcc::{loadable, result_of};

const SOURCE: &str = "namespace ns {
    __device__ int value = 42;
    __global__ void good(int* out) { *out = value; }
    template <class T> __global__ void bad(T* out) { out[1ull << 40] = 1; }
}";

fn a_blocking_launch_names_the_kernel_that_faults() -> Outcome {
    if !in_child() {
        return rerun(&[("CUDA_LAUNCH_BLOCKING", "1")]).map(drop);
    }
    let context = Context::new(0)?;
    let module = context.compile_module(SOURCE, &["ns::good", "ns::bad<int>"])?;
    let good = module.kernel("ns::good")?;
    assert_eq!(result_of(&good)?, 42);
    let first = result_of(&module.module().kernel("bad")?).unwrap_err();
    assert_eq!(first.kind(), ErrorKind::DeviceFault);
    assert!(
        first.to_string().starts_with("launching `ns::bad<int>`"),
        "{first}"
    );
    let later = result_of(&good).unwrap_err();
    assert!(
        later.to_string().contains("fault in `ns::bad<int>`"),
        "{later}"
    );
    Ok(())
}

fn a_fault_that_nothing_waited_for_is_printed() -> Outcome {
    if !in_child() {
        let printed = String::from_utf8(rerun_command().output()?.stderr)?;
        assert!(
            printed.contains("no call reported") && printed.contains("ILLEGAL_ADDRESS"),
            "{printed}"
        );
        return Ok(());
    }
    let stream = Context::new(0)?.new_stream()?;
    let bad: Kernel<(Out<i32>,)> = stream.context().compile_kernel(SOURCE, "ns::bad<int>")?;
    // SAFETY: the address is far from any memory, so the kernel faults and changes nothing.
    Ok(unsafe { bad.launch(&stream, LaunchConfig::new(1, 1), (&mut stream.zeros(1)?,)) }?)
}

fn a_correct_program_passes_the_sanitizer_with_no_option() -> Outcome {
    if in_child() {
        let context = Context::new(0)?;
        for options in loadable()? {
            let compiled = context.compile_module_with(SOURCE, &[], &options)?;
            assert_eq!(compiled.module().global::<i32>("value")?.len(), 1);
            assert_eq!(result_of(&compiled.module().kernel("good")?)?, 42);
        }
        return Ok(());
    }
    let (own, mut sanitizer) = (rerun_command(), Command::new("compute-sanitizer"));
    sanitizer
        .args(["--error-exitcode", "9"])
        .arg(own.get_program());
    for (name, value) in own.get_envs() {
        match value {
            Some(value) => sanitizer.env(name, value),
            None => sanitizer.env_remove(name),
        };
    }
    let Ok(output) = sanitizer.output() else {
        return skip("compute-sanitizer is not on PATH");
    };
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success() && printed.contains("ERROR SUMMARY: 0 errors"),
        "{printed}"
    );
    Ok(())
}

/// A borrowed module has no image, so there the driver alone is asked.
fn the_image_and_the_driver_agree_on_parameters() -> Outcome {
    let source = "struct Empty {}; struct alignas(64) Wide { char bytes[BYTES]; };
        __global__ void none() {}
        __global__ void unused(char, double, Empty) {}
        static __global__ void wide(char a, const __grid_constant__ Wide b, char* c) { *c = b.bytes[a]; }
        template <class... T> __global__ void many(T...) {}";
    let many = format!("many<{}>", ["short"; 300].join(", "));
    let kernels = [("none", 0), ("unused", 3), ("wide", 3), (&many, 300)];
    let context = Context::new(0)?;
    if cuda_driver::driver_version()?.min(cuda_nvrtc::version()?) < (12, 4) {
        return skip("listing parameters needs CUDA 12.4");
    }
    let special = [Options::new().debug(true), Options::new().relocatable(true)];
    for options in loadable()?.into_iter().chain(special) {
        for options in [64, 8192].map(|bytes| options.clone().define("BYTES", bytes)) {
            let compiled =
                context.compile_module_with(source, &kernels.map(|(name, _)| name), &options)?;
            // SAFETY: `compiled` keeps it loaded.
            let borrowed = unsafe { Module::borrow_raw(&context, compiled.module().as_raw()) }?;
            for (name, count) in kernels {
                let symbol = compiled.compiled().lowered_name(name).unwrap();
                let refusal =
                    |module: &Module| module.kernel::<(u8,)>(symbol).unwrap_err().to_string();
                let own = refusal(compiled.module());
                assert!(own.contains(&format!("has {count} parameters")), "{own}");
                assert_eq!(own, refusal(&borrowed));
            }
        }
    }
    Ok(())
}

test_support::register!(needs: [Gpu, Nvrtc]; the_image_and_the_driver_agree_on_parameters);
test_support::register!(needs: [Gpu, Nvrtc], heavy;
    a_blocking_launch_names_the_kernel_that_faults,
    a_fault_that_nothing_waited_for_is_printed,
    a_correct_program_passes_the_sanitizer_with_no_option,
);
