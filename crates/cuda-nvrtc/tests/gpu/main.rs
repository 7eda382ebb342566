//! Compiled kernels, run on a GPU.

mod debugging;
mod nvcc;

use cuda_basic_types::{float4, half::f16, num_complex::Complex};
use cuda_driver::{Context, In, InOut, Kernel, LaunchConfig, Out};
use cuda_nvrtc::{Arch, Cache, CacheStatus, Compile, ErrorKind, Options, Output, Program};
use test_support::{Outcome, Random};

fn main() {
    test_support::main()
}

const AXPY: &str = "namespace la {
    __device__ float4 operator*(float a, float4 v) { return {a * v.x, a * v.y, a * v.z, a * v.w}; }
    __device__ float4 operator+(float4 u, float4 v) { return {u.x + v.x, u.y + v.y, u.z + v.z, u.w + v.w}; }
    template <class T> __global__ void axpy(float a, const T* x, T* y, size_t n) {
        size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
        if (i < n) y[i] = a * x[i] + y[i];
    }
}";

type Axpy<T> = Kernel<(f32, In<T>, InOut<T>, usize)>;

fn check_axpy(kernel: &Axpy<float4>) -> Outcome {
    let stream = kernel.module().context().new_stream()?;
    let host: Vec<float4> = (0..1001)
        .map(|i| float4::new(1.0, 2.0, -3.0, 0.5) * i as f32)
        .collect();
    let (x, mut y) = (stream.upload(&host)?, stream.upload(&host)?);
    // SAFETY: the kernel touches the first `n` elements of each buffer.
    unsafe { kernel.launch(&stream, kernel.cover(x.len())?, (2.0, &x, &mut y, x.len())) }?;
    assert_eq!(
        stream.download(&y)?,
        host.iter().map(|&v| v * 3.0).collect::<Vec<_>>()
    );
    Ok(())
}

fn a_templated_float4_kernel_runs_fresh_and_from_the_cache() -> Outcome {
    let (context, folder) = (Context::new(0)?, tempfile::tempdir()?);
    let options = Options::new().cache(Some(Cache::new(folder.path())));
    for status in [CacheStatus::Miss, CacheStatus::Hit] {
        let module = context.compile_module_with(AXPY, &["la::axpy<float4>"], &options)?;
        let compiled = module.compiled();
        assert_eq!(compiled.cache_status(), &status);
        assert_eq!(
            (compiled.output(), compiled.arch()),
            (Output::Cubin, Arch::of(context.device())?)
        );
        assert_eq!(compiled.lowered_names().count(), 1);
        check_axpy(&module.kernel("la::axpy<float4>")?)?;
    }
    Ok(())
}

fn ptx_for_an_older_architecture_runs() -> Outcome {
    if cuda_nvrtc::version()? > cuda_driver::driver_version()? {
        return test_support::skip("NVRTC is newer than the driver");
    }
    let options = Options::new()
        .arch(Arch::sm(75))
        .output(Output::Ptx)
        .cache(None);
    check_axpy(&Context::new(0)?.compile_kernel_with(AXPY, "la::axpy<float4>", &options)?)
}

fn a_cub_block_reduction_sums_each_block() -> Outcome {
    let source = "#include <cub/block/block_reduce.cuh>
        #include <stdint.h>
        template <int THREADS> __global__ void sums(const int32_t* x, int64_t* out) {
            using Reduce = cub::BlockReduce<int64_t, THREADS>;
            __shared__ typename Reduce::TempStorage storage;
            int64_t sum = Reduce(storage).Sum(x[blockIdx.x * THREADS + threadIdx.x]);
            if (threadIdx.x == 0) out[blockIdx.x] = sum;
        }";
    let context = Context::new(0)?;
    let stream = context.new_stream()?;
    let sums: Kernel<(In<i32>, Out<i64>)> = context.compile_kernel(source, "sums<192>")?;
    let host: Vec<i32> = Random::new(1)
        .f32s(192 * 7)
        .iter()
        .map(|x| (x * 2e9) as i32)
        .collect();
    let (x, mut out) = (stream.upload(&host)?, stream.alloc::<i64>(7)?);
    // SAFETY: each thread reads one element, and each block writes one.
    unsafe { sums.launch(&stream, LaunchConfig::new(7, 192), (&x, &mut out)) }?;
    let expected: Vec<i64> = host
        .chunks(192)
        .map(|block| block.iter().map(|&x| i64::from(x)).sum())
        .collect();
    assert_eq!(stream.download(&out)?, expected);
    Ok(())
}

fn half_complex_and_bool_arguments_arrive() -> Outcome {
    let source = "#include <cuda_fp16.h>
        #include <math.h>
        extern \"C\" __global__ void pack(bool flag, __half h, double2 z, double* out) {
            out[0] = flag; out[1] = __half2float(h); out[2] = z.x; out[3] = z.y; out[4] = -INFINITY;
        }";
    let context = Context::new(0)?;
    let stream = context.new_stream()?;
    let pack: Kernel<(bool, f16, Complex<f64>, Out<f64>)> =
        context.compile_kernel(source, "pack")?;
    let mut out = stream.zeros::<f64>(5)?;
    let arguments = (true, f16::from_f32(1.5), Complex::new(2.25, -4.0), &mut out);
    // SAFETY: one thread writes five elements.
    unsafe { pack.launch(&stream, LaunchConfig::new(1, 1), arguments) }?;
    assert_eq!(
        stream.download(&out)?,
        [1.0, 1.5, 2.25, -4.0, f64::NEG_INFINITY]
    );
    Ok(())
}

fn mismatches_are_refused_before_any_launch() -> Outcome {
    let context = Context::new(0)?;
    let module = context.compile_module(AXPY, &["la::axpy<float>", "la::axpy<float4>"])?;
    let _: Axpy<f32> = module.kernel("la::axpy<float>")?;
    let name = "la::axpy<float>";
    for (error, expected) in [
        (
            module
                .kernel::<(i32, In<f32>, InOut<f32>, usize)>(name)
                .unwrap_err(),
            "parameter 1",
        ),
        (
            module
                .kernel::<(f64, In<f32>, InOut<f32>, usize)>(name)
                .unwrap_err(),
            "`f64`",
        ),
        (
            module
                .kernel::<(f32, In<float4>, InOut<f32>, usize)>(name)
                .unwrap_err(),
            "`In<float4>`",
        ),
        (
            module
                .kernel::<(f32, In<f32>, InOut<f32>)>(name)
                .unwrap_err(),
            "has 4 parameters",
        ),
        (
            module.kernel::<()>("la::axpy<int>").unwrap_err(),
            "\"la::axpy<float4>\"",
        ),
    ] {
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        assert!(error.to_string().contains(expected), "{error}");
    }
    Ok(())
}

fn code_that_the_gpu_cannot_load_is_refused() -> Outcome {
    let context = Context::new(0)?;
    let arch = Arch::of(context.device())?;
    let program = Program::new("extern \"C\" __global__ void k() {}");
    let ir = program.compile(&Options::new().arch(arch).output(Output::LtoIr).cache(None))?;
    assert!(
        ir.load(&context)
            .unwrap_err()
            .to_string()
            .contains("cuda-jitlink")
    );

    let other = Arch::sm(if arch.number() / 10 == 8 { 90 } else { 80 });
    let error = context
        .compile_kernel_with::<()>(&program, "k", &Options::new().arch(other))
        .unwrap_err();
    assert!(error.to_string().contains(&arch.to_string()), "{error}");
    Ok(())
}

test_support::register!(needs: [Gpu, Nvrtc];
    a_templated_float4_kernel_runs_fresh_and_from_the_cache,
    ptx_for_an_older_architecture_runs,
    a_cub_block_reduction_sums_each_block,
    half_complex_and_bool_arguments_arrive,
    mismatches_are_refused_before_any_launch,
);
test_support::register!(needs: [Gpu, Nvrtc]; code_that_the_gpu_cannot_load_is_refused);
