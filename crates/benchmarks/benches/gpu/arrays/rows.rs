//! Reductions along an axis whose results every element then reads, written out of their parts.

use benchmarks::{Bench, Result, Row, TargetRatio};
use cuda_array::{Array, Float, Keep};

use super::{AWKWARD, Input, SQUARE, Sampled, measure_with_copy, ours};

const EPSILON: f64 = 1e-5;

/// A variant's name, its shape, and the axis that is reduced.
const VARIANTS: [(&str, &[usize], usize); 8] = [
    ("awkward", &AWKWARD, 1),
    ("rows_of_10", &[1 << 22, 10], 1),
    ("rows_of_100", &[1 << 19, 100], 1),
    ("rows_of_768", &[1 << 16, 768], 1),
    ("rows_of_32000", &[2048, 32_000], 1),
    ("long_rows", &[64, 1 << 20], 1),
    ("columns", &SQUARE, 0),
    ("middle", &[256, 512, 512], 1),
];

type Measure = fn(Row<'_>, &[usize], usize) -> Result;

/// The row, and its variants, each of which has to be ahead of both peers.
fn family(bench: &Bench, [single, double]: [Measure; 2]) -> Result {
    let ahead = |peer| TargetRatio::speed_at_least(1.0, peer);
    let variant = |name| {
        bench
            .case(name)
            .target(ahead("torch"))
            .target(ahead("cupy"))
    };
    single(
        bench.row().target(TargetRatio::speed_at_least(0.9, "copy")),
        &SQUARE,
        1,
    )?;
    for (name, shape, axis) in VARIANTS
        .into_iter()
        .filter(|variant| bench.wants(variant.0))
    {
        single(variant(name), shape, axis)?;
    }
    match bench.wants("f64") {
        true => double(variant("f64"), &SQUARE, 1),
        false => Ok(()),
    }
}

pub(crate) fn softmax(bench: &Bench) -> Result {
    family(bench, [shares::<f32>, shares::<f64>])
}

pub(crate) fn layer_norm(bench: &Bench) -> Result {
    family(bench, [normalised::<f32>, normalised::<f64>])
}

/// The elements that are reduced with the one at `index`, and its place among them.
fn line<T: Sampled>(input: &Input<T>, axis: usize, index: usize) -> (Vec<f64>, usize) {
    let shape = input.array.shape();
    let (len, step) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
    let own = index / step % len;
    let values = (0..len).map(|n| input.at(index - own * step + n * step).re);
    (values.collect(), own)
}

fn shares<T: Sampled + Float>(row: Row<'_>, shape: &[usize], axis: usize) -> Result {
    let x = Input::<T>::new(shape, 1)?;
    let build = || {
        let powers = (&x.array - x.array.max(Keep(axis))?).exp();
        Ok(&powers / powers.sum(Keep(axis))?)
    };
    let expected = |index| {
        let (values, own) = line(&x, axis, index);
        (values[own].exp() / values.iter().map(|value| value.exp()).sum::<f64>()).into()
    };
    measure_with_copy(ours(row, build, expected), 2 * size_of_val(&x.host[..]))
}

fn normalised<T: Sampled + Float + From<f32>>(
    row: Row<'_>,
    shape: &[usize],
    axis: usize,
) -> Result {
    let x = Input::<T>::new(shape, 1)?;
    let mut along = vec![1; shape.len() - axis];
    along[0] = shape[axis];
    let (gain, bias) = (Input::<T>::new(&along, 2)?, Input::<T>::new(&along, 3)?);
    let build = || {
        let centred: Array<T> = &x.array - x.array.mean(Keep(axis))?;
        let variance = (&centred * &centred).mean(Keep(axis))?;
        Ok(centred / (variance + T::from(EPSILON as f32)).sqrt() * &gain.array + &bias.array)
    };
    let expected = |index| {
        let (values, own) = line(&x, axis, index);
        let mean_of = |f: &dyn Fn(f64) -> f64| {
            values.iter().map(|&v| f(v)).sum::<f64>() / values.len() as f64
        };
        let mean = mean_of(&|value| value);
        let variance = mean_of(&|value| (value - mean).powi(2));
        gain.at(own) * (values[own] - mean) / (variance + EPSILON).sqrt() + bias.at(own)
    };
    measure_with_copy(ours(row, build, expected), 2 * size_of_val(&x.host[..]))
}
