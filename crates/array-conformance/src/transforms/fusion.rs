//! Work beside a transform gives what it does on the CPU, in as few steps as it should.

use cuda_array::{
    Array, ArrayDevice, Complex, DeviceKind, FftFilter, FftOptions, Mode, Result, eval_all, s,
};

use super::{enough_points, insist, noise, read, relative_error, stored};
use crate::Verdict;
use crate::compositions::Faults;

type C32 = Complex<f32>;

/// A name, the shape of an entry in the batch, the most steps on a device with room for any line,
/// and an expression of a batch and of one entry.
type Case = (&'static str, &'static [usize], usize, Build);
type Build = fn(&Array<C32>, &Array<C32>) -> Result<Array<C32>>;

fn lengths<const N: usize>(lengths: [usize; N]) -> FftOptions {
    FftOptions::new().lengths(lengths)
}

const FIRST: &[Case] = &[
    ("a filter", &[48], 1, |x, h| (x.fft(-1)? * h).ifft(-1)),
    ("a real filter, padded and cropped", &[33], 1, |x, h| {
        let spectrum = x.real().rfft_with(-1, &lengths([64]))?;
        Ok((spectrum * h).irfft(-1)?.slice(s![.., 3..40])?.cast())
    }),
    (
        "a shifted power spectrum of columns",
        &[12, 5],
        1,
        |x, h| {
            let power = (x * h).fft(1)?.fftshift(1)?.norm_sqr();
            Ok(power.flip(0)?.cast())
        },
    ),
];

const FURTHER: &[Case] = &[
    ("a circular convolution", &[24, 40], 3, |x, h| {
        let product = x.real().rfft([1, 2])? * h.slice(s![.., ..21])?;
        Ok(product.irfft([1, 2])?.cast())
    }),
    ("three axes, there and back", &[6, 20, 9], 5, |x, h| {
        (x.fft([1, 2, 3])? * h).ifft([1, 2, 3])
    }),
    ("a square in real space", &[33], 1, |x, _| {
        let field = x.irfft(-1)?;
        (&field * &field).rfft(-1)
    }),
    ("an odd real filter", &[45], 2, |x, h| {
        let product = x.real().rfft(-1)? * h.slice(s![..23])?;
        Ok(product.irfft_with(-1, &lengths([45]))?.cast())
    }),
    ("frames of bytes", &[300], 1, |x, h| {
        let samples = (x.real() * 200.0).cast::<i8>().cast::<f32>();
        (samples.frames(1, 64, 24)? * h.real().slice(s![..64])?).rfft(-1)
    }),
    ("pairs that are not aligned", &[67], 1, |x, h| {
        let spectrum = x.real().slice(s![.., 1..65])?.rfft(-1)?;
        let back = (spectrum * h.slice(s![..33])?).irfft(-1)?;
        Ok((back.slice(s![.., 1..;-1])? * 2.0).cast())
    }),
    ("every third frequency", &[4, 60], 1, |x, _| {
        x.roll(2, 7)?.ifft(-1)?.slice(s![.., ..;-1, 2..;3])
    }),
    ("lines that are not the input's", &[6, 10], 3, |x, _| {
        let count = x.shape()[0];
        let rows = x.permute([0, 2, 1])?.reshape([count * 4, 15])?;
        Ok(rows
            .fft(-1)?
            .reshape([count, 10, 6])?
            .permute([2, 0, 1])?
            .conj())
    }),
    ("a gather on either side", &[32], 2, |x, h| {
        let order = Array::<i64>::arange(x.device(), 0, 32, 1)? * 5 % 32;
        let order = order.eval()?;
        Ok(x.take(1, &order)?.fft(-1)? * h.take(0, &order)?)
    }),
    ("a spectrum that is read twice", &[40], 2, |x, _| {
        let spectrum = (x * 2.0).fft(-1)?;
        Ok(&spectrum * spectrum.flip(1)?)
    }),
    ("a mean of powers", &[5, 40], 2, |x, h| {
        let power = x.fft(-1)?.norm_sqr() * 0.5;
        Ok((power * h.real()).mean(1)?.cast())
    }),
    ("two spectra", &[40], 2, |x, _| {
        ((x * 2.0).fft(-1)? * x.conj().fft(-1)?).ifft(-1)
    }),
    ("a padded spectrum", &[20], 2, |x, _| {
        (x * 2.0).fft(-1)?.ifft_with(-1, &lengths([50]))
    }),
    ("a long convolution", &[5000], 2, |x, h| {
        x.fft_convolve(&h.slice(s![..17])?, Mode::Full)
    }),
    ("a tiled picture", &[700, 301], 3, |x, h| {
        let (x, taps) = (x.real(), h.real().slice(s![..9, ..4])?);
        let filter = FftFilter::correlation(&taps, x.shape(), Mode::Same, [1, 2])?;
        Ok(filter.apply(&x)?.cast())
    }),
];

fn check(device: &ArrayDevice, cases: &[Case], counts_steps: bool) -> Verdict {
    Faults::of(|faults| {
        for &(name, entry, most_steps, build) in cases {
            let len: usize = entry.iter().product();
            let count = (2 * enough_points(device)).div_ceil(len) | 1 | usize::from(len < 999) << 1;
            let values = noise((count + 1) * len, 7);
            let on = |device: &ArrayDevice| {
                let batch = stored(device, &[&[count], entry].concat(), &values[len..])?;
                let one = stored(device, entry, &values[..len])?;
                insist(|| build(&batch, &one))
            };
            let (result, expected) = (on(device)?, read(&on(&ArrayDevice::cpu())?)?);
            let steps = result.explain()?.step_count();
            let error = relative_error(read(&result)?.into_iter().zip(expected));
            if error.is_nan() || error > 2e-6 || (counts_steps && steps > most_steps) {
                faults
                    .0
                    .push(format!("{name} is off by {error:.1e} in {steps} steps"));
            }
        }
        Ok(())
    })
}

/// A few chains that should each be one kernel.
pub fn transforms_fuse_with_their_neighbours(device: &ArrayDevice) -> Verdict {
    check(device, FIRST, true)
}

/// Views of every kind on either side, several axes, and what must not fuse.
pub fn longer_chains_of_transforms_match(device: &ArrayDevice) -> Verdict {
    check(device, FURTHER, true)
}

/// For a device so small that these lines take several passes, one of them by Bluestein's method.
pub fn transforms_beyond_one_group_match(device: &ArrayDevice) -> Verdict {
    check(device, &[("a prime", &[37], 0, |x, _| x.fft(-1))], false)
}

/// A spectrum that the program holds is fused away once, and kept when it is needed again.
pub fn a_spectrum_that_is_needed_again_is_kept(device: &ArrayDevice) -> Verdict {
    Faults::of(|faults| {
        let shape = [enough_points(device).div_ceil(8), 8];
        let x = stored::<C32>(device, &shape, &noise(shape[0] * 8, 1))?;
        let spectrum = x.fft(-1)?;
        let mut transforms = Vec::new();
        for _ in 0..3 {
            let (re, im) = (spectrum.real(), spectrum.imag());
            transforms.push(re.explain()?.to_string().matches("FFT").count());
            eval_all(&[&re, &im])?;
            let joined = read(&Array::from_parts(&re, &im)?)?;
            let error = relative_error(joined.into_iter().zip(read(&x.fft(-1)?)?));
            faults
                .0
                .extend((error > 1e-6).then(|| format!("the parts are off by {error:.1e}")));
        }
        let expected = [1, usize::from(device.kind() != DeviceKind::Cpu), 0];
        let fault = || format!("the reads took {transforms:?} transforms, not {expected:?}");
        faults.0.extend((transforms != expected).then(fault));
        Ok(())
    })
}

/// Compares two results of one round with the CPU's.
fn compare(faults: &mut Faults, round: u64, [found, expected]: [[Vec<Complex<f64>>; 2]; 2]) {
    for (found, expected) in found.into_iter().zip(expected) {
        let error = relative_error(found.into_iter().zip(expected));
        if error.is_nan() || error > 2e-6 {
            faults
                .0
                .push(format!("round {round} is off by {error:.1e}"));
        }
    }
}

/// A chain that comes again takes the first one's plan, but its own buffers and numbers.
pub fn repeated_chains_take_their_own_numbers(device: &ArrayDevice) -> Verdict {
    Faults::of(|faults| {
        let shape = [enough_points(device).div_ceil(8).max(2), 8];
        for round in 0..6u64 {
            let [a, b, c] = [2, 3, 4].map(|period| (1 + round / period) as f32);
            let on = |device: &ArrayDevice| {
                let x = stored::<C32>(device, &shape, &noise(shape[0] * 8, round))?;
                let filtered = ((&x + a).fft(-1)? * b + c).ifft(-1)? - a;
                let powers = ((x * b).fft(-1)?.norm_sqr() + c).sum(1)? * a;
                Ok::<_, cuda_array::Error>([read(&filtered)?, read(&powers.cast::<C32>())?])
            };
            compare(faults, round, [on(device)?, on(&ArrayDevice::cpu())?]);
        }
        Ok(())
    })
}

/// Rows so long that the buffers between the passes are interleaved, with odd and even numbers of lines.
pub fn planes_of_long_rows_match(device: &ArrayDevice) -> Verdict {
    Faults::of(|faults| {
        let rows = enough_points(device).div_ceil(2048).max(16);
        for round in 0..3 {
            let on = |device: &ArrayDevice| {
                let x = stored::<C32>(device, &[rows, 4096], &noise(rows * 4096, round))?;
                let real = (x.real().rfft(..)? * x.slice(s![.., ..2049])?).irfft(..)?;
                let left = x.slice(s![.., ..2048])?;
                let complex = (left.fft(..)? * &left).ifft(..)?;
                Ok::<_, cuda_array::Error>([read(&real.cast::<C32>())?, read(&complex)?])
            };
            compare(faults, round, [on(device)?, on(&ArrayDevice::cpu())?]);
        }
        Ok(())
    })
}
