//! Tiled convolution against the sum that defines it.

use cuda_array::{Array, ArrayDevice, Complex, FftFilter, Mode};

use crate::Outcome;

type C = Complex<f64>;

fn noise(shape: [usize; 2], seed: u64) -> Array<C> {
    let part = |seed| Array::<f64>::normal(&ArrayDevice::cpu(), shape, seed).unwrap();
    Array::from_parts(&part(seed), part(seed + 100)).unwrap()
}

/// Compares a sample of the elements, and all of the first and last ones.
#[track_caller]
fn assert_convolves(result: &Array<C>, signal: &Array<C>, filter: &Array<C>, mode: Mode) {
    let (n, m) = (signal.shape(), filter.shape());
    let size = [0, 1].map(|axis| match mode {
        Mode::Full => n[axis] + m[axis] - 1,
        Mode::Same => n[axis],
        _ => n[axis].abs_diff(m[axis]) + 1,
    });
    assert_eq!(result.shape(), size);
    let start = [0, 1].map(|axis| (n[axis] + m[axis] - 1 - size[axis]) / 2);
    let [result, signal, filter] = [result, signal, filter].map(|x| x.to_vec().unwrap());
    for at in (0..result.len()).filter(|at| at % 7 == 0 || *at < 50 || at + 50 > result.len()) {
        let (y, x) = (at / size[1] + start[0], at % size[1] + start[1]);
        let terms = filter.iter().enumerate().filter_map(|(tap, weight)| {
            let (y, x) = (y.checked_sub(tap / m[1])?, x.checked_sub(tap % m[1])?);
            (y < n[0] && x < n[1]).then(|| signal[y * n[1] + x] * weight)
        });
        let error = (terms.sum::<C>() - result[at]).norm();
        assert!(
            error < 1e-10,
            "{n:?} with {m:?}, {mode:?}: element {at} is off by {error}"
        );
    }
}

#[test]
fn every_mode_matches_the_direct_sum_whether_tiled_or_not() -> Outcome {
    let sizes = [
        ([1, 1], [1, 1]),
        ([5, 9], [2, 4]),
        ([3, 4], [6, 7]),
        ([3, 2101], [2, 6]),
        ([2101, 1], [9, 1]),
    ];
    for (n, m) in sizes {
        let (signal, filter) = (noise(n, 1), noise(m, 2));
        for mode in [Mode::Full, Mode::Same, Mode::Valid] {
            assert_convolves(&signal.fft_convolve(&filter, mode)?, &signal, &filter, mode);
            let mirrored = filter.flip(..)?.conj();
            assert_convolves(
                &signal.fft_correlate(&filter, mode)?,
                &signal,
                &mirrored,
                mode,
            );
            let (signal, filter) = (signal.real(), filter.real());
            let real = signal.fft_convolve(&filter, mode)?;
            assert_convolves(&real.cast(), &signal.cast(), &filter.cast(), mode);
        }
    }
    Ok(())
}

#[test]
fn a_kept_spectrum_serves_any_batch() -> Outcome {
    let filter = noise([1, 5], 3);
    let prepared = FftFilter::convolution(&filter.remove_axis(0)?, [40], Mode::Same, 0)?;
    for rows in [1, 3] {
        let signal = noise([rows, 40], 4);
        assert_eq!(crate::steps(&prepared.apply(&signal)?), 5);
        assert_convolves(&prepared.apply(&signal)?, &signal, &filter, Mode::Same);
    }
    Ok(())
}

#[test]
fn a_kept_correlation_matches_fft_correlate() -> Outcome {
    let (signal, filter) = (noise([6, 41], 7), noise([3, 4], 8));
    let mirrored = filter.flip(..)?.conj();
    for mode in [Mode::Full, Mode::Same, Mode::Valid] {
        let kept = FftFilter::correlation(&filter, signal.shape(), mode, ..)?.apply(&signal)?;
        assert_eq!(
            kept.to_vec()?,
            signal.fft_correlate(&filter, mode)?.to_vec()?
        );
        assert_convolves(&kept, &signal, &mirrored, mode);
    }
    Ok(())
}

#[test]
fn a_bank_of_filters_broadcasts_along_any_axis() -> Outcome {
    let (signal, bank) = (noise([30, 1], 5), noise([4, 3], 6));
    let result = signal.fft_convolve_over(&bank, Mode::Full, 0)?;
    assert_convolves(&result, &signal, &bank, Mode::Full);
    Ok(())
}
