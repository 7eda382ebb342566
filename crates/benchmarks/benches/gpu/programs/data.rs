//! Programs on particles, pictures and signals.

use cuda_array::{Array, Boundary, Keep, Random, Result, eval_all};

use super::Floats;

pub(super) fn n_body([start, masses]: &[Floats; 2]) -> Result<Floats> {
    let (mut x, mut v) = (start.clone(), start.zeros_like());
    for _ in 0..10 {
        let apart = x.insert_axis(0)? - x.insert_axis(1)?;
        let squares = apart.square().sum(-1)? + 0.01;
        let pull = masses / (&squares * squares.sqrt());
        v += (apart * pull.insert_axis(2)?).sum(1)? * 1e-3;
        x += &v * 1e-3;
        eval_all(&[&x, &v])?;
    }
    Ok(v)
}

/// The mean of each ring of a picture.
pub(super) fn radial_histogram([picture]: &[Floats; 1]) -> Result<Floats> {
    let side = picture.shape()[0] as f32;
    let x = Array::arange(picture.device(), 0.0, side, 1.0)? - side / 2.0;
    let rings = (x.square().insert_axis(1)? + x.square()).sqrt();
    let rings = rings.cast::<i32>().flatten();
    let bins = (side / 2f32.sqrt()) as usize + 1;
    let sums = rings.bincount_weighted(bins, &picture.flatten())?;
    Ok(sums / rings.bincount(bins)?.cast::<f32>())
}

/// The power method, on a matrix that is a list of its entries.
pub(super) fn sparse_product([rows, columns, values, start]: &[Floats; 4]) -> Result<Floats> {
    let [rows, columns] = [rows, columns].map(|at| (at * start.len() as f32).cast::<i32>());
    eval_all(&[&rows, &columns])?;
    let mut x = start.clone();
    for _ in 0..10 {
        let mut y = x.zeros_like();
        y.add_at(0, &rows, values * x.take(0, &columns)?)?;
        x = (&y / y.square().sum(..)?.sqrt()).eval()?;
    }
    Ok(x)
}

pub(super) fn k_means([points]: &[Floats; 1]) -> Result<Floats> {
    let mut centres = points.slice_axis(0, ..32)?;
    for _ in 0..10 {
        let distances = (points.insert_axis(1)? - &centres).square().sum(-1)?;
        let labels = distances.argmin(1)?;
        let mut sums = centres.zeros_like();
        sums.add_at(0, &labels, points)?;
        centres = (sums / labels.bincount(32)?.insert_axis(1)?.cast::<f32>()).eval()?;
    }
    Ok(centres)
}

pub(super) fn welch([signal]: &[Floats; 1]) -> Result<Floats> {
    let frames = signal.frames(0, 1024, 512)?;
    let level = &frames - frames.mean(Keep(-1))?;
    let spectra = (level * Array::<f32>::hann(signal.device(), 1024)?).rfft(-1)?;
    spectra.norm_sqr().mean(0)
}

pub(super) fn equalise([picture]: &[Floats; 1]) -> Result<Floats> {
    let bytes = (picture * 256.0).cast::<u8>();
    let clean = bytes.median_filter(3, Boundary::Nearest)?;
    let below = clean.flatten().bincount(256)?.cumulative_sum(0)?;
    let table = (below * 255 / clean.len() as i64).cast::<u8>();
    Ok(table.take(0, &clean)?.cast())
}

/// Three percentiles of the mean price along each path.
pub(super) fn monte_carlo([volatility]: &[Floats; 1]) -> Result<Floats> {
    let shocks = Random::new(volatility.device(), 1).normal::<f32>([1 << 18, 256])?;
    let returns = shocks * (volatility * 0.01 + 0.01) + 1e-4;
    let means = (returns.cumulative_sum(1)?.exp() * 100.0).mean(1)?;
    let [low, middle, high] = [0.05, 0.5, 0.95].map(|share| means.quantile(.., share));
    Array::stack(0, &[low?, middle?, high?])
}
