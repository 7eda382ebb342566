//! Stencils of narrow types, and filters beside NPP's. Edges repeat, which is all that NPP offers.

use benchmarks::{Bench, Result, Row, TargetRatio, ensure_close};
use cuda_array::{Array, ArrayDevice, Boundary, Integer, Ordered};
use managed_cuda::npp::{C1, Image, Sample};

use super::{AWKWARD, Input, SQUARE, Sampled, Value, Wide, cases, check, measure_with_copy, ours};

impl<T: Value> Input<T> {
    /// Random whole numbers below 256.
    fn whole(shape: &[usize]) -> Result<Self> {
        let bytes = Array::<u8>::uniform(&ArrayDevice::cuda(0)?, shape, 1)?;
        let array = bytes.cast::<T>().eval()?;
        Ok(Self {
            host: array.to_vec()?,
            array,
        })
    }

    /// The `size` by `size` elements around one, over the first two axes, with the edges repeated.
    fn window(&self, index: usize, size: usize) -> impl Iterator<Item = f64> {
        let shape = self.array.shape();
        let channels: usize = shape[2..].iter().product();
        let (y, x) = (index / channels / shape[1], index / channels % shape[1]);
        (0..size * size).map(move |tap| {
            let near = |at: usize, tap: usize, len: usize| {
                (at + tap).saturating_sub(size / 2).min(len - 1)
            };
            let pixel = near(y, tap / size, shape[0]) * shape[1] + near(x, tap % size, shape[1]);
            self.host[pixel * channels + index % channels].widen().re
        })
    }
}

pub(crate) fn stencil_u8(bench: &Bench) -> Result {
    laplacian::<u8>(
        bench
            .row()
            .target(TargetRatio::speed_at_least(0.85, "copy")),
        SQUARE,
    )?;
    cases(
        bench,
        &[
            ("awkward", &|row| laplacian::<u8>(row, AWKWARD)),
            ("u16", &|row| laplacian::<u16>(row, SQUARE)),
        ],
    )
}

/// The sums wrap.
fn laplacian<T: Value + Integer + From<u8>>(row: Row<'_>, shape: [usize; 2]) -> Result {
    let a = Input::<T>::whole(&shape)?;
    let shifted = |by| a.array.translate(by, T::default());
    let build = || {
        Ok(
            shifted([1, 0])? + shifted([-1, 0])? + shifted([0, 1])? + shifted([0, -1])?
                - &a.array * T::from(4),
        )
    };
    let expected = |index| {
        let (y, x) = ((index / shape[1]) as isize, (index % shape[1]) as isize);
        let at = |y: isize, x: isize| {
            let inside = (y as usize) < shape[0] && (x as usize) < shape[1];
            if inside {
                a.host[y as usize * shape[1] + x as usize].widen().re
            } else {
                0.0
            }
        };
        let exact = at(y - 1, x) + at(y + 1, x) + at(y, x - 1) + at(y, x + 1) - 4.0 * at(y, x);
        exact.rem_euclid(256f64.powi(size_of::<T>() as i32)).into()
    };
    measure_with_copy(ours(row, build, expected), 2 * size_of_val(&a.host[..]))
}

pub(crate) fn gaussian(bench: &Bench) -> Result {
    let a = Input::<f32>::new(&SQUARE, 1)?;
    let stream = a.array.device().stream().ok_or("no stream")?;
    let source = Image::<f32, C1>::upload(stream, &a.host, SQUARE[1], SQUARE[0])?;
    let work = |to: &mut Image<f32, C1>| {
        source.gauss(stream, to, 5)?;
        Ok(stream.synchronize()?)
    };
    // NPP has weights of its own for each size.
    let verify = |to: &mut Image<f32, C1>, ()| {
        let expected = Vec::from_iter((0..SQUARE[1]).map(|index| blurred(&a, index, 5, 1.4).re));
        ensure_close(&to.region(.., ..1)?.download(stream)?, &expected, 1e-2)
    };
    let row = bench.row().target(TargetRatio::speed_at_least(1.5, "npp"));
    blur(row.contender("npp", blank(&a)?, work, verify), &a, 0.5)?;
    cases(
        bench,
        &[
            ("awkward", &|row| {
                blur(row, &Input::<f32>::new(&AWKWARD, 1)?, 0.5)
            }),
            ("f64", &|row| {
                blur(row, &Input::<f64>::new(&SQUARE, 1)?, 0.5)
            }),
            ("channels", &|row| {
                blur(row, &Input::<f32>::new(&[4096, 4096, 3], 1)?, 0.5)
            }),
            ("9x9", &|row| blur(row, &a, 1.0)),
            ("17x17", &|row| blur(row, &a, 2.0)),
        ],
    )
}

fn blank<T: Value + Sample>(like: &Input<T>) -> Result<Image<T, C1>> {
    let (stream, shape) = (like.array.device().stream(), like.array.shape());
    Ok(Image::zeros(
        stream.ok_or("no stream")?,
        shape[1],
        shape[0],
    )?)
}

fn blurred<T: Value>(a: &Input<T>, index: usize, size: usize, sigma: f64) -> Wide {
    let bell = |tap: usize| (-0.5 * ((tap as f64 - (size / 2) as f64) / sigma).powi(2)).exp();
    let terms = a.window(index, size).enumerate();
    let sum: f64 = terms
        .map(|(tap, value)| value * bell(tap / size) * bell(tap % size))
        .sum();
    (sum / (0..size).map(bell).sum::<f64>().powi(2)).into()
}

fn blur<'a, T: Sampled>(row: Row<'a>, a: &'a Input<T>, sigma: f64) -> Result {
    let build = move || {
        a.array
            .gaussian_filter_over(sigma, Boundary::Nearest, [0, 1])
    };
    let expected = move |index| blurred(a, index, (8.0 * sigma) as usize + 1, sigma);
    measure_with_copy(ours(row, build, expected), 2 * size_of_val(&a.host[..]))
}

pub(crate) fn median(bench: &Bench) -> Result {
    let over_npp = |ratio| TargetRatio::speed_at_least(ratio, "npp");
    beside_npp(bench.row().target(over_npp(2.5)), SQUARE, 3)?;
    cases(
        bench,
        &[
            ("5x5", &|row| {
                beside_npp(row.target(over_npp(1.0)), SQUARE, 5)
            }),
            ("awkward", &|row| {
                beside_npp(row.target(over_npp(1.0)), AWKWARD, 3)
            }),
            ("f32", &|row| {
                middles(row, &Input::<f32>::new(&SQUARE, 1)?, 3)
            }),
        ],
    )
}

fn middle<T: Value>(a: &Input<T>, index: usize, size: usize) -> Wide {
    let mut window = Vec::from_iter(a.window(index, size));
    window.sort_by(f64::total_cmp);
    window[window.len() / 2].into()
}

fn beside_npp(row: Row<'_>, shape: [usize; 2], size: usize) -> Result {
    let a = Input::<u8>::whole(&shape)?;
    let stream = a.array.device().stream().ok_or("no stream")?;
    let source = Image::<u8, C1>::upload(stream, &a.host, shape[1], shape[0])?;
    let work = |to: &mut Image<u8, C1>| {
        source.median(stream, to, (size, size))?;
        Ok(stream.synchronize()?)
    };
    let verify =
        |to: &mut Image<u8, C1>, ()| check(&to.download(stream)?, &|index| middle(&a, index, size));
    middles(row.contender("npp", blank(&a)?, work, verify), &a, size)
}

fn middles<'a, T: Value + Ordered>(row: Row<'a>, a: &'a Input<T>, size: usize) -> Result {
    let build = move || a.array.median_filter(size, Boundary::Nearest);
    let row = ours(row, build, move |index| middle(a, index, size));
    measure_with_copy(row, 2 * size_of_val(&a.host[..]))
}
