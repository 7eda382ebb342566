//! A large picture convolved with a small filter.

use benchmarks::{Bench, Result, Row, TargetRatio};
use cuda_array::{Array, Fourier, Mode};

use super::transforms::{against_cpu, random};
use super::{Input, Sampled, Wide, cases, check, ours};

const SIDE: usize = 4096;
const TAPS: usize = 65;

fn inputs() -> Result<(Input<f32>, Input<f32>)> {
    Ok((Input::new(&[SIDE; 2], 1)?, Input::new(&[TAPS; 2], 2)?))
}

fn direct(picture: &Input<f32>, filter: &Input<f32>, index: usize) -> Wide {
    let from = |at: usize, tap: usize| (at + TAPS / 2) as isize - tap as isize;
    let term = |tap| {
        filter.at(tap)
            * picture.padded(
                from(index / SIDE, tap / TAPS),
                from(index % SIDE, tap % TAPS),
            )
    };
    (0..TAPS * TAPS).map(term).sum()
}

pub(crate) fn fftconvolve(bench: &Bench) -> Result {
    let (picture, filter) = inputs()?;
    let row = bench.row().target(TargetRatio::speed_at_least(5.0, "cupy"));
    let build = || picture.array.fft_convolve(&filter.array, Mode::Same);
    ours(row, build, |i| direct(&picture, &filter, i)).measure()?;
    cases(
        bench,
        &[
            ("1920x1080", &|row| variant::<f32>(row, &[1080, 1920], TAPS)),
            ("256_cubed", &|row| variant::<f32>(row, &[256; 3], 9)),
            ("f64", &|row| variant::<f64>(row, &[SIDE; 2], TAPS)),
        ],
    )
}

fn variant<F: Sampled + Fourier>(row: Row<'_>, shape: &[usize], taps: usize) -> Result {
    let inputs = (
        random::<F>(shape, 1)?,
        random::<F>(&vec![taps; shape.len()], 2)?,
    );
    against_cpu(row, &inputs, |x, filter| x.fft_convolve(filter, Mode::Same)).measure()
}

pub(crate) fn fftconvolve_host(bench: &Bench) -> Result {
    let (picture, filter) = inputs()?;
    let upload = |input: &Input<f32>| {
        Array::from_slice(input.array.device(), input.array.shape(), &input.host)
    };
    let work = |_: &mut ()| {
        Ok(upload(&picture)?
            .fft_convolve(&upload(&filter)?, Mode::Same)?
            .to_vec()?)
    };
    let expected = |i| direct(&picture, &filter, i);
    let row = bench.row().target(TargetRatio::speed_at_least(3.0, "cupy"));
    row.contender("ours", (), work, |_, result| check(&result, &expected))
        .measure()
}
