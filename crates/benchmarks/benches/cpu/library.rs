//! Transforms, convolutions and matrix products.

use benchmarks::{Bench, Result, Row, ensure_close};
use cuda_array::{Array, ArrayDevice, Complex, Float, Mode};

use crate::job::{N, against_numpy, check, input, measure};
use crate::views::padded;

const TAPS: usize = 65;

pub(crate) fn fft(bench: &Bench) -> Result {
    let (a, x) = input::<f32>(&[1 << 20], 1)?;
    let signal = a.cast::<Complex<f32>>().eval()?;
    transform(bench.case("c2c"), || signal.fft(0), [1, 1 << 20], &x)?;
    let (a, x) = input::<f32>(&[N, N], 1)?;
    transform(bench.case("r2c"), || a.rfft([0, 1]), [N, N], &x)
}

/// Times a transform of real numbers, and checks one frequency against the sum that defines it.
fn transform<'a>(
    row: Row<'a>,
    build: impl Fn() -> cuda_array::Result<Array<Complex<f32>>> + 'a,
    [height, width]: [usize; 2],
    element: &'a dyn Fn(usize) -> f64,
) -> Result {
    let work = move |(): &mut ()| Ok(build()?.eval()?);
    let row = row.contender("ours", (), work, move |(), result| {
        let (down, across) = (5 % height, 77);
        let waves = |len: usize, frequency: usize| -> Vec<Complex<f64>> {
            let angles = (0..len)
                .map(|at| -std::f64::consts::TAU * (at * frequency % len) as f64 / len as f64);
            angles
                .map(|angle| Complex::new(angle.cos(), angle.sin()))
                .collect()
        };
        let (u, v) = (waves(height, down), waves(width, across));
        let sum: Complex<f64> = (0..height * width)
            .map(|i| u[i / width] * v[i % width] * element(i))
            .sum();
        let actual = result.to_vec()?[down * (result.len() / height) + across];
        ensure_close(&[actual.re, actual.im], &[sum.re, sum.im], 1e-3)
    });
    against_numpy(row).measure()
}

fn convolved(picture: impl Fn(usize) -> f64, filter: impl Fn(usize) -> f64, index: usize) -> f64 {
    let (row, column) = ((index / N + TAPS / 2) as i64, (index % N + TAPS / 2) as i64);
    let term = |tap| {
        filter(tap)
            * padded(
                &picture,
                row - (tap / TAPS) as i64,
                column - (tap % TAPS) as i64,
            )
    };
    (0..TAPS * TAPS).map(term).sum()
}

pub(crate) fn fftconvolve(bench: &Bench) -> Result {
    let ((a, x), (filter, y)) = (input::<f32>(&[N, N], 1)?, input::<f32>(&[TAPS, TAPS], 2)?);
    measure(
        bench.row(),
        || a.fft_convolve(&filter, Mode::Same),
        |i| convolved(&x, &y, i),
    )
}

pub(crate) fn fftconvolve_host(bench: &Bench) -> Result {
    let ((a, x), (filter, y)) = (input::<f32>(&[N, N], 1)?, input::<f32>(&[TAPS, TAPS], 2)?);
    let (device, a, filter) = (ArrayDevice::cpu(), a.into_vec()?, filter.into_vec()?);
    let work = |(): &mut ()| {
        let filter = Array::from_slice(&device, [TAPS, TAPS], &filter)?;
        let result = Array::from_slice(&device, [N, N], &a)?.fft_convolve(&filter, Mode::Same)?;
        Ok(result.into_vec()?)
    };
    let row = bench.row().contender("ours", (), work, |(), result| {
        check(&result, |i| convolved(&x, &y, i))
    });
    against_numpy(row).measure()
}

pub(crate) fn matmul(bench: &Bench) -> Result {
    product::<f32>(bench.row(), [2048; 3], false)?;
    product::<f64>(bench.case("f64"), [2048; 3], false)?;
    product::<f32>(bench.case("odd"), [1001, 1003, 999], false)?;
    product::<f32>(bench.case("transposed"), [2048; 3], true)?;
    product::<f32>(bench.case("vector"), [N, N, 1], false)
}

/// Times `[m, k] × [k, n]`, perhaps with a transposed view as the second factor.
fn product<T: Float + Into<f64>>(row: Row<'_>, [m, k, n]: [usize; 3], transposed: bool) -> Result {
    let (stored, [down, across]) = if transposed {
        ([n, k], [1, k])
    } else {
        ([k, n], [n, 1])
    };
    let ((a, x), (b, y)) = (input::<T>(&[m, k], 1)?, input::<T>(&stored, 2)?);
    let b = if transposed { b.transpose() } else { b };
    let expected = |i| {
        (0..k)
            .map(|l| x(i / n * k + l) * y(l * down + i % n * across))
            .sum()
    };
    measure(row, || a.matmul(&b), expected)
}
