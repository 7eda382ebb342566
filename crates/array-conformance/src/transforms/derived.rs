//! Cosine, sine and short-time transforms, by their defining sums.

use std::f64::consts::{PI, SQRT_2, TAU};

use cuda_array::{Array, ArrayDevice, DctType, FftOptions, Fourier, Norm, Result, ShortTimeFft};

use super::{noise, read, relative_error, stored};
use crate::Verdict;
use crate::compositions::Faults;
use crate::typed::C64;

/// Entry `[k, j]` of the matrix of an unscaled transform of `n` points.
fn entry(sine: bool, kind: DctType, [k, j, n]: [usize; 3], is_ortho: bool) -> f64 {
    let end = if is_ortho { SQRT_2 } else { 1.0 };
    // A point that is its own mirror image counts once as an input.
    let (given, taken) = match (sine, kind) {
        (false, DctType::I) => (k == 0 || k == n - 1, j == 0 || j == n - 1),
        (_, DctType::II) => (k == if sine { n - 1 } else { 0 }, false),
        (_, DctType::III) => (false, j == if sine { n - 1 } else { 0 }),
        _ => (false, false),
    };
    let weight = if taken { end } else { 2.0 } / if given { end } else { 1.0 };
    let [k, j, n, shift] = [k, j, n, sine.into()].map(|number| number as f64);
    let half_turns = match kind {
        DctType::I => (k + shift) * (j + shift) / (n - 1.0 + 2.0 * shift),
        DctType::II => (k + shift) * (j + 0.5) / n,
        DctType::III => (k + 0.5) * (j + shift) / n,
        _ => (k + 0.5) * (j + 0.5) / n,
    };
    weight
        * if sine {
            (PI * half_turns).sin()
        } else {
            (PI * half_turns).cos()
        }
}

fn expect_near(faults: &mut Faults, what: &str, actual: Vec<C64>, expected: &[C64]) {
    let is_whole = actual.len() == expected.len();
    let error = relative_error(actual.into_iter().zip(expected.iter().copied()));
    if !is_whole || error.is_nan() || error > 1e-13 {
        faults.0.push(format!("{what} is off by {error:.1e}"));
    }
}

/// Each type down the columns of a matrix, and its inverse.
pub fn cosine_and_sine_transforms_match(device: &ArrayDevice) -> Verdict {
    use DctType::{I, II, III, IV};
    let kinds = [I, II, III, IV].map(|kind| [(false, kind), (true, kind)]);
    let cases = [
        (1, Norm::Ortho),
        (2, Norm::Forward),
        (7, Norm::Ortho),
        (20, Norm::Backward),
    ];
    Faults::of(|faults| {
        for (&(sine, kind), (n, norm)) in kinds
            .as_flattened()
            .iter()
            .flat_map(|one| cases.map(|case| (one, case)))
        {
            let x = stored::<f64>(device, &[n, 3], &noise(3 * n, 5))?;
            let (values, options) = (read(&x)?, FftOptions::new().norm(norm));
            let [forward, inverse] = match sine {
                true => [Array::dst_with, Array::idst_with],
                false => [Array::dct_with, Array::idct_with],
            };
            let (what, y) = (
                format!("{kind:?} of {n}, sine: {sine}"),
                forward(&x, 0, kind, &options),
            );
            if (sine, kind, n) == (false, I, 1) {
                let is_refused = y.is_err_and(|error| error.to_string().contains("at least 2"));
                faults.0.extend((!is_refused).then_some(what));
                continue;
            }
            let period = 2.0 * n as f64
                + if kind != I {
                    0.0
                } else if sine {
                    2.0
                } else {
                    -2.0
                };
            let divisor = match norm {
                Norm::Ortho => period.sqrt(),
                Norm::Forward => period,
                _ => 1.0,
            };
            let term = |at: usize, j| {
                values[3 * j + at % 3] * entry(sine, kind, [at / 3, j, n], norm == Norm::Ortho)
            };
            let sum = |at| (0..n).map(|j| term(at, j)).sum::<C64>() / divisor;
            let y = y?.eval()?;
            expect_near(
                faults,
                &what,
                read(&y)?,
                &Vec::from_iter((0..3 * n).map(sum)),
            );
            let back = read(&inverse(&y, 0, kind, &options)?)?;
            expect_near(faults, &format!("the inverse {what}"), back, &values);
        }
        Ok(())
    })
}

fn check_short_time<T: Fourier<Float = f64>>(
    device: &ArrayDevice,
    [samples, len, hop]: [usize; 3],
    faults: &mut Faults,
) -> Result<()> {
    let what = format!("{samples} samples in frames of {len} by {hop}");
    let signal = stored::<T>(device, &[2, samples], &noise(2 * samples, 3))?;
    let window = Array::<f64>::hamming(device, len)?;
    let (values, weights) = (read(&signal)?, window.to_vec()?);
    let stft = ShortTimeFft::<T>::new(&window, hop)?;
    let spectra = stft.forward(&signal)?.eval()?;

    let bins = if size_of::<T>() == 8 {
        len / 2 + 1
    } else {
        len
    };
    let frames = samples / hop + 1;
    let sum = |at: usize| {
        let (line, frame, k) = (at / bins / frames, at / bins % frames, at % bins);
        let term = |j: usize| {
            let sample = (frame * hop + j)
                .checked_sub(len / 2)
                .filter(|&it| it < samples)?;
            let root = C64::cis(-TAU * (j * k % len) as f64 / len as f64);
            Some(values[line * samples + sample] * weights[j] * root)
        };
        (0..len).filter_map(term).sum::<C64>()
    };
    let expected: Vec<_> = (0..2 * frames * bins).map(sum).collect();
    expect_near(faults, &what, read(&spectra)?, &expected);
    let back = read(&stft.inverse(&spectra, samples)?)?;
    expect_near(faults, &format!("the inverse of {what}"), back, &values);
    Ok(())
}

/// Real and complex signals, with hops that do and do not divide the frames.
pub fn short_time_transforms_match(device: &ArrayDevice) -> Verdict {
    Faults::of(|faults| {
        for sizes in [
            [200, 32, 8],
            [101, 15, 4],
            [3, 16, 1 << 40],
            [0, 4, 2],
            [9, 1, 1],
        ] {
            check_short_time::<f64>(device, sizes, faults)?;
        }
        check_short_time::<C64>(device, [77, 20, 7], faults)?;

        let hann = Array::<f32>::hann(device, 16)?;
        let gappy = ShortTimeFft::<f32>::new(&hann, 16)?;
        let spectra = gappy.forward(&Array::zeros(device, [64])?)?;
        let refusals = [
            (gappy.inverse(&spectra, 64).map(drop), "sample 7 any weight"),
            (gappy.inverse(&spectra, 80).map(drop), "[6, 9] frames"),
            (ShortTimeFft::<f32>::new(&hann, 0).map(drop), "the hop is 0"),
        ];
        for (outcome, words) in refusals {
            if !(outcome.as_ref()).is_err_and(|error| error.to_string().contains(words)) {
                faults.0.push(format!("{outcome:?} does not say {words:?}"));
            }
        }
        Ok(())
    })
}
