//! The cuRAND function behind each distribution, with its parameters checked.

use std::ffi::c_void;
use std::marker::PhantomData;

use cuda_driver::{Result, refuse};
use cuda_sys::curand::{self, curandGenerator_t};

use crate::sequence::{Raw, RawResult};
use crate::{Algorithm, Bits, Float};

/// A call that writes a number of `T`s to an address.
pub(crate) struct Routine<T> {
    call: Box<dyn Fn(curandGenerator_t, *mut c_void, usize) -> RawResult>,
    /// Whether that number must be even.
    pub(crate) in_pairs: bool,
    element: PhantomData<T>,
}

impl<T> Routine<T> {
    fn new(call: impl Fn(curandGenerator_t, *mut c_void, usize) -> RawResult + 'static) -> Self {
        Self {
            call: Box::new(call),
            in_pairs: false,
            element: PhantomData,
        }
    }

    /// # Safety
    /// No one else uses the generator, which is of the algorithm that this was made for. It can write
    /// `len` values at `to`, which is a piece of its [`Sequence`](crate::sequence::Sequence).
    pub(crate) unsafe fn run(&self, generator: &Raw, to: *mut c_void, len: usize) -> Result<()> {
        Ok((self.call)(generator.0, to, len)?)
    }
}

impl<T: Float> Routine<T> {
    pub(crate) fn uniform() -> Self {
        // SAFETY: as the caller of `run` promises; each function writes `len` values of its size.
        Self::new(|raw, to, len| unsafe {
            match size_of::<T>() {
                4 => curand::curandGenerateUniform(raw, to.cast(), len),
                _ => curand::curandGenerateUniformDouble(raw, to.cast(), len),
            }
        })
    }

    pub(crate) fn gaussian(
        algorithm: Algorithm,
        exponentiated: bool,
        mean: T,
        std_dev: T,
    ) -> Result<Self> {
        let (mean, std_dev): (f64, f64) = (mean.into(), std_dev.into());
        if !mean.is_finite() {
            refuse!("a mean must be finite, not {mean}");
        }
        if !std_dev.is_finite() || std_dev < 0.0 {
            refuse!("a standard deviation must be finite and not negative, not {std_dev}");
        }
        let (mean_32, std_dev_32) = (mean as f32, std_dev as f32);
        // SAFETY: as the caller of `run` promises; each function writes `len` values of its size.
        let routine = Self::new(move |raw, to, len| unsafe {
            match (exponentiated, size_of::<T>()) {
                (false, 4) => {
                    curand::curandGenerateNormal(raw, to.cast(), len, mean_32, std_dev_32)
                }
                (false, _) => {
                    curand::curandGenerateNormalDouble(raw, to.cast(), len, mean, std_dev)
                }
                (true, 4) => {
                    curand::curandGenerateLogNormal(raw, to.cast(), len, mean_32, std_dev_32)
                }
                (true, _) => {
                    curand::curandGenerateLogNormalDouble(raw, to.cast(), len, mean, std_dev)
                }
            }
        });
        Ok(Self {
            in_pairs: !algorithm.is_quasi_random(),
            ..routine
        })
    }
}

impl Routine<u32> {
    pub(crate) fn poisson(lambda: f64) -> Result<Self> {
        check_poisson_mean(lambda)?;
        // SAFETY: as the caller of `run` promises; the function writes `len` words.
        Ok(Self::new(move |raw, to, len| unsafe {
            curand::curandGeneratePoisson(raw, to.cast(), len, lambda)
        }))
    }
}

pub(crate) fn check_poisson_mean(lambda: f64) -> Result<()> {
    if !(lambda > 0.0 && lambda <= 400_000.0) {
        refuse!("a Poisson mean must be above 0 and at most 400000, not {lambda}");
    }
    Ok(())
}

impl<T: Bits> Routine<T> {
    pub(crate) fn bits(algorithm: Algorithm) -> Result<Self> {
        let width = 8 * size_of::<T>();
        let own_width = if algorithm.is_64_bit() { 64 } else { 32 };
        if width != own_width && algorithm.is_quasi_random() {
            refuse!("{algorithm:?} gives u{own_width} values, not u{width}");
        }
        // SAFETY: as the caller of `run` promises. A 64-bit generator has a 64-bit output, and any output
        // is whole 32-bit words.
        Ok(Self::new(move |raw, to, len| unsafe {
            match own_width {
                64 => curand::curandGenerateLongLong(raw, to.cast(), len),
                _ => curand::curandGenerate(raw, to.cast(), len * (width / 32)),
            }
        }))
    }
}
