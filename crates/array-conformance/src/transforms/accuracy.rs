//! Each direction on its own, against the defining sum.

use std::f64::consts::FRAC_PI_2;

use cuda_array::{Array, ArrayDevice, Complex, DeviceKind, FftOptions, Float, Fourier, Result, s};

use super::{enough_points, insist, noise, read, relative_error, stored};
use crate::Verdict;
use crate::compositions::Faults;
use crate::typed::C64;

/// About this many results of each transform are compared.
const SAMPLES: usize = 600;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Direction {
    Fft,
    Ifft,
    Rfft,
    Irfft,
}
use Direction::*;

/// `exp(2πi k/n)` for each `k`, from angles so small that their rounding does not count.
fn roots(n: usize) -> Vec<C64> {
    let root = |k: usize| {
        let quarters = (4 * k + n / 2) / n;
        let rest = (4 * k) as f64 - (quarters * n) as f64;
        C64::cis(FRAC_PI_2 * rest / n as f64) * C64::I.powu(quarters as u32)
    };
    (0..n).map(root).collect()
}

/// Result `k` of a line, by a compensated sum.
fn defining_sum(direction: Direction, line: &[C64], roots: &[C64], k: usize) -> C64 {
    let (n, mut total, mut lost) = (roots.len(), C64::ZERO, C64::ZERO);
    for (j, &x) in line.iter().enumerate() {
        let root = roots[j * k % n];
        let term = match direction {
            Fft => x * root.conj(),
            Ifft => x * root,
            Rfft => root.conj() * x.re,
            Irfft if j == 0 || 2 * j == n => (x.re * root.re).into(),
            Irfft => (2.0 * (x * root).re).into(),
        } - lost;
        let sum = total + term;
        (total, lost) = (sum, (sum - total) - term);
    }
    total
        / if matches!(direction, Ifft | Irfft) {
            n as f64
        } else {
            1.0
        }
}

fn check<F>(
    device: &ArrayDevice,
    direction: Direction,
    len: usize,
    faults: &mut Faults,
) -> Result<()>
where
    F: Float + Fourier,
    Complex<F>: Fourier,
{
    let side = |is_half: bool| if is_half { len / 2 + 1 } else { len };
    let (taken, given) = (side(direction == Irfft), side(direction == Rfft));
    let lines = SAMPLES.div_ceil(given);
    let values = noise(lines * taken, len as u64);
    let roots = roots(len);
    let places = (0..lines * given).step_by((lines * given / SAMPLES) | 1);
    let sum = |at: usize| {
        defining_sum(
            direction,
            &values[at / given * taken..][..taken],
            &roots,
            at % given,
        )
    };
    let expected: Vec<_> = places.map(|at| (at, sum(at))).collect();

    // The repetition gives the transform something to fuse with.
    let error = |repeats: usize| -> Result<(f64, bool)> {
        fn run<T: Fourier, U: Fourier>(
            input: Array<T>,
            repeats: usize,
            transform: impl Fn(&Array<T>) -> Result<Array<U>>,
        ) -> Result<(Vec<C64>, bool)> {
            let input = input.broadcast([repeats, input.shape()[0], input.shape()[1]])?;
            let output = insist(|| transform(&input))?;
            let is_generated = output.explain()?.to_string().contains("kernel with");
            Ok((read(&output.eval()?.slice(s![-1])?)?, is_generated))
        }
        let (shape, options) = ([lines, taken], FftOptions::new().lengths([len]));
        let complex = || stored::<Complex<F>>(device, &shape, &values);
        let (actual, is_generated) = match direction {
            Fft => run(complex()?, repeats, |x| x.fft(-1)),
            Ifft => run(complex()?, repeats, |x| x.ifft(-1)),
            Rfft => run(stored::<F>(device, &shape, &values)?, repeats, |x| {
                x.rfft(-1)
            }),
            Irfft => run(complex()?, repeats, |x| x.irfft_with(-1, &options)),
        }?;
        let pairs = expected.iter().map(|&(at, sum)| (actual[at], sum));
        Ok((relative_error(pairs), is_generated))
    };

    let epsilon = if size_of::<F>() == 4 {
        f32::EPSILON.into()
    } else {
        f64::EPSILON
    };
    let (ours, is_generated) = error(enough_points(device).div_ceil(lines * len).max(2))?;
    let mut bound = epsilon * (1.0 + 0.3 * (len as f64).log2());
    if device.kind() == DeviceKind::Cuda && is_generated {
        // So few points go to cuFFT. Below a rounding or two, the ratio says nothing.
        if let (library, false) = error(1)? {
            bound = (2.0 * library).max(epsilon / 2.0);
        }
    } else {
        bound *= 2.0;
    }
    let must_be_generated = device.kind() == DeviceKind::OpenCl && len > 1;
    if ours.is_nan() || ours > bound || (must_be_generated && !is_generated) {
        let bits = 8 * size_of::<F>();
        faults.0.push(format!(
            "{direction:?} of {len} in f{bits} is off by {ours:.2e}, against a bound of {bound:.2e} \
             (generated: {is_generated})"
        ));
    }
    Ok(())
}

/// Checks each case on one of a few threads, since most of the time goes to compiling.
fn check_all(device: &ArrayDevice, cases: &[(Direction, usize, bool)]) -> Verdict {
    // Under compute-sanitizer, planning an FFT deadlocks with another thread's module load.
    let threads = if std::env::var_os("MANAGED_CUDA_SKIP_HEAVY").is_some() {
        1
    } else {
        4
    };
    let share = |first: usize| {
        Faults::of(|faults| {
            let mut own = cases.iter().skip(first).step_by(threads);
            own.try_for_each(|&(direction, len, double)| match double {
                true => check::<f64>(device, direction, len, faults),
                false => check::<f32>(device, direction, len, faults),
            })
        })
    };
    let faults: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..threads)
            .map(|it| scope.spawn(move || share(it)))
            .collect();
        (threads.into_iter())
            .filter_map(|it| it.join().unwrap().err())
            .collect()
    });
    faults.is_empty().then_some(()).ok_or(faults.join("\n"))
}

/// Every radix and both ways with real points, in a few kernels.
pub fn each_kind_of_transform_is_accurate(device: &ArrayDevice) -> Verdict {
    let cases = [
        (Fft, 13 * 11, false),
        (Ifft, 16 * 15, true),
        (Rfft, 2 * 14 * 9, false),
        (Irfft, 2 * 12 * 10, false),
        (Rfft, 35, true),
        (Irfft, 15, false),
    ];
    check_all(device, &cases)
}

/// Lengths of one to four stages, with large primes, and too long for one group.
pub fn transforms_of_many_lengths_are_accurate(device: &ArrayDevice) -> Verdict {
    let lengths = [
        1, 2, 3, 8, 13, 16, 17, 18, 49, 64, 97, 100, 243, 256, 360, 625, 1000, 1001, 1024, 1080,
        1331, 1920, 2197, 2401, 4093, 4096, 6000, 8192, 15_625, 16_384, 40_000,
    ];
    let cases = (0..).zip(lengths).flat_map(|(number, len)| {
        let directions = (0..).zip([Fft, Ifft, Rfft, Irfft]);
        directions.map(move |(turn, direction)| (direction, len, (number + turn) % 3 == 0))
    });
    check_all(device, &cases.collect::<Vec<_>>())
}
