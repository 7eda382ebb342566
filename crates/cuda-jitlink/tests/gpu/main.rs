//! Linked code, run on a GPU.

use cuda_driver::{Context, InOut, Kernel};
use cuda_jitlink::{Linker, Options, Output};
use cuda_nvrtc::{
    Arch,
    Output::{Cubin, LtoIr, Ptx},
    Program,
};
use test_support::Outcome;

const CALLER: &str = r#"extern __device__ int polynomial(int);
    extern "C" __global__ void apply(int* x, size_t n) {
        size_t i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) x[i] = polynomial(x[i]);
    }"#;
const HELPER: &str = "__constant__ int c[2] = {3, 7}; __device__ int polynomial(int x) { return c[0] * x * x + c[1]; }";

fn main() {
    test_support::main()
}

fn link_and_run(inputs: [cuda_nvrtc::Output; 2], output: Output) -> Outcome {
    let context = Context::new(0)?;
    let arch = Arch::of(context.device())?;
    let mut linker = Linker::new();
    for (source, kind) in [CALLER, HELPER].into_iter().zip(inputs) {
        let options = cuda_nvrtc::Options::new()
            .arch(arch)
            .output(kind)
            .relocatable(true);
        linker.add_compiled("part", &Program::new(source).compile(&options)?)?;
    }
    let module = linker
        .link(&Options::new(arch).output(output))?
        .load(&context)?;
    let apply: Kernel<(InOut<i32>, usize)> = module.kernel("apply")?;

    let stream = context.new_stream()?;
    let host: Vec<i32> = (-500..500).collect();
    let mut x = stream.upload(&host)?;
    // SAFETY: the kernel touches the first `n` elements.
    unsafe { apply.launch(&stream, apply.cover(host.len())?, (&mut x, host.len())) }?;
    assert_eq!(
        stream.download(&x)?,
        host.iter().map(|x| 3 * x * x + 7).collect::<Vec<_>>()
    );
    Ok(())
}

fn two_modules_link_with_lto() -> Outcome {
    link_and_run([LtoIr, LtoIr], Output::Cubin)
}

fn a_cubin_calls_into_ptx() -> Outcome {
    link_and_run([Cubin, Ptx], Output::Cubin)
}

fn linked_ptx_runs() -> Outcome {
    if cuda_jitlink::version()? > cuda_driver::driver_version()? {
        return test_support::skip("nvJitLink is newer than the driver");
    }
    link_and_run([LtoIr, LtoIr], Output::Ptx)
}

fn a_kernel_launches_another_through_the_device_runtime() -> Outcome {
    let source = "__global__ void child(int* x) { atomicAdd(x, 1); }
        __global__ void parent(int* x) { child<<<6, 7>>>(x); }";
    let context = Context::new(0)?;
    let (arch, stream) = (Arch::of(context.device())?, context.new_stream()?);
    for kind in [LtoIr, Cubin] {
        let options = cuda_nvrtc::Options::new()
            .arch(arch)
            .output(kind)
            .relocatable(true);
        let mut linker = Linker::new();
        linker.add_compiled("kernels", &Program::new(source).compile(&options)?)?;
        let linked = linker.add_device_runtime()?.link(&Options::new(arch))?;
        let parent: Kernel<(InOut<i32>,)> = linked.load(&context)?.kernel("parent")?;
        let mut x = stream.zeros(1)?;
        // SAFETY: each thread of the child adds atomically to the one element.
        unsafe { parent.launch(&stream, cuda_driver::LaunchConfig::new(1, 1), (&mut x,)) }?;
        assert_eq!(stream.download(&x)?, [42]);
    }
    Ok(())
}

test_support::register!(needs: [Gpu, Nvrtc, NvJitLink];
    two_modules_link_with_lto,
    a_cubin_calls_into_ptx,
    linked_ptx_runs,
    a_kernel_launches_another_through_the_device_runtime,
);
