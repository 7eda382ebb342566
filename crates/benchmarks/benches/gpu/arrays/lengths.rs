//! Transforms of many lengths, against cuFFT with a kernel of its own for the scaling.
//!
//! An inverse transform has the least that can fuse with it, so it is where a generated kernel could
//! most easily lose. Each row reports the length at which it does worst.

use std::time::{Duration, Instant};

use benchmarks::{Bench, Result, TargetRatio, ensure_close};
use cuda_array::{Array, ArrayDevice, Complex};
use cuda_driver::DeviceBuffer;
use cuda_driver::bytemuck::cast_slice;
use cuda_fft::{C2cPlan, FftLayout, PlanCache, Scaling};

use super::transforms::random;

type C32 = Complex<f32>;

/// The points of each case.
const POINTS: usize = 1 << 22;
/// More than it takes for a length to get its kernel.
const WARM_UPS: usize = 20;
const SAMPLES: usize = 31;

pub(crate) fn fft_lengths(bench: &Bench) -> Result {
    let smooth = |len: &usize| {
        let strip = |len: usize, prime: usize| {
            let mut quotients = std::iter::successors(Some(len), |len| Some(len / prime));
            quotients.find(|len| len % prime != 0).unwrap_or(1)
        };
        [2, 3, 5, 7, 11, 13].into_iter().fold(*len, strip) == 1
    };
    if let Some(contender) = bench.child_argument() {
        return Bench::answer(each_once(contender == "ours")?);
    }
    if bench.wants("rows") {
        let lengths = (3..=16_384).filter(smooth).step_by(9);
        let lengths = lengths.chain((1..=14).map(|power| 1 << power));
        sweep(bench, "rows", lengths.map(|len| vec![len]))?;
    }
    if bench.wants("planes") {
        let sides = [
            8, 30, 64, 100, 128, 243, 256, 360, 512, 1000, 1024, 1331, 2048, 4096,
        ];
        sweep(bench, "planes", sides.into_iter().map(|side| vec![side; 2]))?;
    }
    if !bench.wants("once") {
        return Ok(());
    }
    let times = ["ours", "cufft"].map(|contender| -> Result<_> {
        let caches = tempfile::tempdir()?;
        Ok((contender, vec![bench.time_child(contender, caches.path())?]))
    });
    let row = bench
        .case("once")
        .target(TargetRatio::time_at_most(1.03, "cufft"));
    row.report(times.into_iter().collect::<Result<Vec<_>>>()?)
}

/// The inverse transform over all axes but the first, as three steps that cannot fuse.
fn by_cufft(plans: &PlanCache, x: &DeviceBuffer<C32>, shape: &[usize]) -> Result<Array<C32>> {
    let device = ArrayDevice::cuda(0)?;
    let stream = device.stream().ok_or("no stream")?;
    let plan: C2cPlan<f32> =
        plans.plan(FftLayout::new(&shape[1..]).batch(shape[0]), Scaling::None)?;
    let mut output = stream.alloc(x.len())?;
    plan.inverse(stream, x, &mut output)?;
    let unscaled = Array::<C32>::from_buffer(&device, shape, output)?;
    Ok(unscaled * (shape[0] as f32 / x.len() as f32))
}

fn timed(build: impl FnOnce() -> Result<Array<C32>>) -> Result<(Duration, Array<C32>)> {
    let start = Instant::now();
    let result = build()?.eval()?;
    result.device().synchronize()?;
    Ok((start.elapsed(), result))
}

fn plans() -> Result<PlanCache> {
    let device = ArrayDevice::cuda(0)?;
    Ok(PlanCache::new(
        device.stream().ok_or("no stream")?.context(),
    ))
}

fn sweep(bench: &Bench, name: &str, cases: impl Iterator<Item = Vec<usize>>) -> Result {
    let (plans, mut results) = (plans()?, Vec::new());
    for lengths in cases {
        let shape = [&[POINTS.div_ceil(lengths.iter().product())], &lengths[..]].concat();
        let x = random::<C32>(&shape, 1)?;
        let (buffer, mut times) = (x.clone().into_buffer()?, [Vec::new(), Vec::new()]);
        for round in 0..WARM_UPS + SAMPLES {
            let (own, ours) = timed(|| Ok(x.ifft(1..shape.len())?))?;
            let (other, theirs) = timed(|| by_cufft(&plans, &buffer, &shape))?;
            if round == WARM_UPS {
                let [ours, theirs] = [ours, theirs]
                    .map(|it| it.flatten().slice(cuda_array::s![..;1021])?.into_vec());
                ensure_close(
                    cast_slice::<_, f32>(&ours?),
                    cast_slice::<_, f32>(&theirs?),
                    1e-5,
                )?;
            }
            if round >= WARM_UPS {
                times[0].push(own);
                times[1].push(other);
            }
        }
        times.iter_mut().for_each(|times| times.sort_unstable());
        let ratio = times[0][SAMPLES / 2].div_duration_f64(times[1][SAMPLES / 2]);
        println!(
            "{lengths:?}: {ratio:.2} of cuFFT's {:?}",
            times[1][SAMPLES / 2]
        );
        results.push((ratio, lengths[0], times));
    }
    let (count, logs) = (results.len() as f64, results.iter().map(|one| one.0.ln()));
    let mean = (logs.sum::<f64>() / count).exp();
    let worst = results.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
    let (_, len, [ours, cufft]) = worst.ok_or("no lengths")?;
    (bench
        .case(name)
        .target(TargetRatio::time_at_most(1.03, "cufft")))
    .figure("lengths", count)
    .figure("worst length", len as f64)
    .figure("geometric mean of the times' ratios", mean)
    .report([("ours", ours), ("cufft", cufft)])
}

/// The time for 1,000 lengths, each used once on 128 rows.
fn each_once(is_ours: bool) -> Result<Duration> {
    let (plans, mut total) = (plans()?, Duration::ZERO);
    for len in 25..1025 {
        let x = random::<C32>(&[128, len], 1)?;
        let buffer = x.clone().into_buffer()?;
        total += match is_ours {
            true => timed(|| Ok(x.ifft(1)?))?.0,
            false => timed(|| by_cufft(&plans, &buffer, x.shape()))?.0,
        };
    }
    Ok(total)
}
