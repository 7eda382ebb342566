//! Linear algebra, against PyTorch and CuPy.

#[path = "../../linalg/jobs.rs"]
mod jobs;

use benchmarks::{Bench, Result, TargetRatio};
use cuda_array::ArrayDevice;

use super::{Input, measure_with_copy, ours};

pub(crate) fn dense(bench: &Bench) -> Result {
    jobs::cases(
        bench,
        &ArrayDevice::cuda(0)?,
        &jobs::DENSE,
        &[4096; 2],
        (0.97, "torch"),
    )
}

pub(crate) fn small_solve(bench: &Bench) -> Result {
    let (device, shape) = (ArrayDevice::cuda(0)?, jobs::SMALL_SHAPE);
    let row = bench
        .row()
        .target(TargetRatio::speed_at_least(2.0, "torch"));
    jobs::solve(row, &device, &shape)?;
    jobs::cases(bench, &device, &jobs::SMALL, &shape, (1.0, "torch"))
}

pub(crate) fn small_matmul(bench: &Bench) -> Result {
    let shape = [1_000_000, 3, 3];
    let (a, b) = (Input::<f32>::new(&shape, 1)?, Input::<f32>::new(&shape, 2)?);
    let expected = |i: usize| {
        (0..3)
            .map(|k| a.at(i / 3 * 3 + k) * b.at(i / 9 * 9 + k * 3 + i % 3))
            .sum()
    };
    let row = bench.row().target(TargetRatio::speed_at_least(0.6, "copy"));
    measure_with_copy(
        ours(row, || a.array.matmul(&b.array), expected),
        3 * size_of_val(&a.host[..]),
    )
}

pub(crate) fn sparse_cg(bench: &Bench) -> Result {
    let row = bench.row().target(TargetRatio::speed_at_least(2.0, "cupy"));
    jobs::sparse_cg(row, &ArrayDevice::cuda(0)?, 2048)
}
