//! Linear algebra.

#[path = "../linalg/jobs.rs"]
mod jobs;

use benchmarks::{Bench, Result};
use cuda_array::ArrayDevice;

use crate::job::{against_numpy, input, measure};

pub(crate) fn dense(bench: &Bench) -> Result {
    jobs::cases(
        bench,
        &ArrayDevice::cpu(),
        &jobs::DENSE,
        &[4096; 2],
        (1.0, "numpy"),
    )
}

pub(crate) fn small_solve(bench: &Bench) -> Result {
    let (device, shape) = (ArrayDevice::cpu(), jobs::SMALL_SHAPE);
    let row = against_numpy(bench.row());
    jobs::solve(row, &device, &shape)?;
    jobs::cases(bench, &device, &jobs::SMALL, &shape, (1.0, "numpy"))
}

pub(crate) fn small_matmul(bench: &Bench) -> Result {
    let shape = [1_000_000, 3, 3];
    let ((a, x), (b, y)) = (input::<f32>(&shape, 1)?, input::<f32>(&shape, 2)?);
    let expected = |i: usize| {
        (0..3)
            .map(|k| x(i / 3 * 3 + k) * y(i / 9 * 9 + k * 3 + i % 3))
            .sum()
    };
    measure(bench.row(), || a.matmul(&b), expected)
}

pub(crate) fn sparse_cg(bench: &Bench) -> Result {
    let row = against_numpy(bench.row());
    jobs::sparse_cg(row, &ArrayDevice::cpu(), 1024)
}
