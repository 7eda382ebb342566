//! From source to a loaded kernel, in a new process with a warm disk cache.

use std::time::{Duration, Instant};

use benchmarks::{Bench, Result, TargetRatio, ensure_equal};
use cuda_driver::{Context, InOut, Kernel};
use cuda_nvrtc::Compile;
use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};

const SOURCE: &str = r#"extern "C" __global__ void scale(float a, float* x, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] *= a;
}"#;
const INPUT: [f32; 3] = [1.0, 2.0, 3.0];
const EXPECTED: [f32; 3] = [2.0, 4.0, 6.0];
/// Each process takes a few hundred milliseconds to make its context, which is not timed.
const PROCESSES: usize = 5;

pub(crate) fn compile_cached(bench: &Bench) -> Result {
    if let Some(contender) = bench.child_argument() {
        let elapsed = if contender == "ours" {
            ours()?
        } else {
            cudarc()?
        };
        return Bench::answer(elapsed);
    }
    let caches = tempfile::tempdir()?;
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..=PROCESSES {
        for (contender, times) in ["ours", "cudarc"].into_iter().zip(&mut times) {
            times.push(bench.time_child(contender, caches.path())?);
        }
    }
    // The first round only fills the caches.
    let cold = times[0][0];
    let [ours, cudarc] = times.map(|times| times[1..].to_vec());
    bench
        .row()
        .target(TargetRatio::speed_at_least(10.0, "cudarc"))
        .figure("ours with a cold cache, ms", cold.as_secs_f64() * 1e3)
        .report([("ours", ours), ("cudarc", cudarc)])
}

fn ours() -> Result<Duration> {
    let context = Context::new(0)?;
    let start = Instant::now();
    let scale: Kernel<(f32, InOut<f32>, u32)> = context.compile_kernel(SOURCE, "scale")?;
    let elapsed = start.elapsed();

    let stream = context.new_stream()?;
    let mut x = stream.upload(&INPUT)?;
    // SAFETY: the kernel touches the first `n` elements.
    unsafe { scale.launch(&stream, scale.cover(3)?, (2.0, &mut x, 3)) }?;
    ensure_equal(&stream.download(&x)?, &EXPECTED)?;
    Ok(elapsed)
}

fn cudarc() -> Result<Duration> {
    let context = CudaContext::new(0)?;
    let start = Instant::now();
    let scale = context
        .load_module(cudarc::nvrtc::compile_ptx(SOURCE)?)?
        .load_function("scale")?;
    let elapsed = start.elapsed();

    let stream = context.default_stream();
    let mut x = stream.clone_htod(&INPUT)?;
    let mut launch = stream.launch_builder(&scale);
    // SAFETY: the kernel touches the first `n` elements.
    unsafe {
        launch
            .arg(&2.0f32)
            .arg(&mut x)
            .arg(&3u32)
            .launch(LaunchConfig::for_num_elems(3))
    }?;
    ensure_equal(&stream.clone_dtoh(&x)?, &EXPECTED)?;
    Ok(elapsed)
}
