//! Normalisations along an axis, a stencil of bytes, and filters.

use benchmarks::{Bench, Result};
use cuda_array::{Array, ArrayDevice, Boundary, Keep};

use crate::job::{N, input, measure};
use crate::views::padded;

/// The elements of a square array that are reduced along `axis` with the one at `index`.
fn line(
    element: &impl Fn(usize) -> f64,
    axis: usize,
    index: usize,
) -> impl Iterator<Item = f64> + Clone {
    (0..N).map(move |n| element([n * N + index % N, index / N * N + n][axis]))
}

pub(crate) fn softmax(bench: &Bench) -> Result {
    let (a, x) = input::<f32>(&[N, N], 1)?;
    for (row, axis) in [(bench.row(), 1), (bench.case("columns"), 0)] {
        let build = || {
            let powers = (&a - a.max(Keep(axis))?).exp();
            Ok(&powers / powers.sum(Keep(axis))?)
        };
        measure(row, build, |i| {
            x(i).exp() / line(&x, axis, i).map(f64::exp).sum::<f64>()
        })?;
    }
    Ok(())
}

pub(crate) fn layer_norm(bench: &Bench) -> Result {
    let ((a, x), (gain, g), (bias, b)) = (
        input::<f32>(&[N, N], 1)?,
        input::<f32>(&[N], 2)?,
        input::<f32>(&[N], 3)?,
    );
    let build = || {
        let centred = &a - a.mean(Keep(1))?;
        let variance = (&centred * &centred).mean(Keep(1))?;
        Ok(centred / (variance + 1e-5f32).sqrt() * &gain + &bias)
    };
    let expected = |i| {
        let mean = line(&x, 1, i).sum::<f64>() / N as f64;
        let variance = line(&x, 1, i)
            .map(|value| (value - mean).powi(2))
            .sum::<f64>()
            / N as f64;
        (x(i) - mean) / (variance + 1e-5).sqrt() * g(i % N) + b(i % N)
    };
    measure(bench.row(), build, expected)
}

fn bytes() -> Result<(Array<u8>, impl Fn(usize) -> f64)> {
    let array = Array::<u8>::uniform(&ArrayDevice::cpu(), [N, N], 1)?.eval()?;
    let elements = array.to_vec()?;
    Ok((array, move |index: usize| elements[index].into()))
}

pub(crate) fn stencil_u8(bench: &Bench) -> Result {
    let (a, x) = bytes()?;
    let moved = |by: [isize; 2]| a.translate(by, 0);
    let build =
        || Ok(moved([1, 0])? + moved([-1, 0])? + moved([0, 1])? + moved([0, -1])? - &a * 4u8);
    let expected = |i| {
        let at = |down, right| padded(&x, (i / N) as i64 + down, (i % N) as i64 + right);
        (at(1, 0) + at(-1, 0) + at(0, 1) + at(0, -1) - 4.0 * x(i)).rem_euclid(256.0)
    };
    measure(bench.row(), build, expected)
}

/// The `size` by `size` elements around one, with the edges repeated.
fn window(element: impl Fn(usize) -> f64, index: usize, size: usize) -> impl Iterator<Item = f64> {
    let near = move |at: usize, tap: usize| (at + tap).saturating_sub(size / 2).min(N - 1);
    (0..size * size)
        .map(move |tap| element(near(index / N, tap / size) * N + near(index % N, tap % size)))
}

pub(crate) fn gaussian(bench: &Bench) -> Result {
    let (a, x) = input::<f32>(&[N, N], 1)?;
    let bell = |tap: usize| (-2.0 * (tap as f64 - 2.0).powi(2)).exp();
    let expected = |i| {
        let terms = window(&x, i, 5).enumerate();
        let sum: f64 = terms
            .map(|(tap, value)| value * bell(tap / 5) * bell(tap % 5))
            .sum();
        sum / (0..5).map(bell).sum::<f64>().powi(2)
    };
    measure(
        bench.row(),
        || a.gaussian_filter(0.5, Boundary::Nearest),
        expected,
    )
}

pub(crate) fn median(bench: &Bench) -> Result {
    let (a, x) = bytes()?;
    let expected = |i| {
        let mut values = Vec::from_iter(window(&x, i, 3));
        values.sort_by(f64::total_cmp);
        values[4]
    };
    measure(
        bench.row(),
        || a.median_filter(3, Boundary::Nearest),
        expected,
    )
}
