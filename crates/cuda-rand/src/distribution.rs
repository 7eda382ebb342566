//! The distributions.

use std::ptr;

use bytemuck::Pod;
use cuda_driver::{DeviceSliceMut, Result, Stream};

use crate::Generator;
use crate::routine::Routine;

mod sealed {
    pub trait Sealed {}

    impl Sealed for f32 {}
    impl Sealed for f64 {}
    impl Sealed for u32 {}
    impl Sealed for u64 {}
}

/// `f32` or `f64`.
pub trait Float: Pod + Into<f64> + sealed::Sealed {}

impl Float for f32 {}
impl Float for f64 {}

/// `u32` or `u64`.
pub trait Bits: Pod + sealed::Sealed {}

impl Bits for u32 {}
impl Bits for u64 {}

/// # Distributions
///
/// An output may have any length, except that a quasi-random generator writes whole points. One
/// that does not start at a multiple of 32 bytes, as every buffer does, is filled through a
/// temporary copy, with the same numbers.
impl Generator {
    /// Fills `output` with numbers spread evenly over `(0, 1]`: never 0, and possibly 1.
    #[doc(alias = "curandGenerateUniform")]
    pub fn uniform<'a, T: Float>(
        &mut self,
        stream: &Stream,
        output: impl Into<DeviceSliceMut<'a, T>>,
    ) -> Result<()> {
        self.fill(stream, output.into(), &Routine::uniform())
    }

    /// Fills `output` with normally distributed numbers.
    ///
    /// A pseudo-random generator makes them in pairs, and for an odd length drops the last.
    #[doc(alias = "curandGenerateNormal", alias = "gaussian")]
    pub fn normal<'a, T: Float>(
        &mut self,
        stream: &Stream,
        output: impl Into<DeviceSliceMut<'a, T>>,
        mean: T,
        std_dev: T,
    ) -> Result<()> {
        let routine = Routine::gaussian(self.algorithm(), false, mean, std_dev)?;
        self.fill(stream, output.into(), &routine)
    }

    /// Fills `output` with numbers whose logarithms are [normal](Self::normal), with this mean and
    /// standard deviation.
    #[doc(alias = "curandGenerateLogNormal")]
    pub fn log_normal<'a, T: Float>(
        &mut self,
        stream: &Stream,
        output: impl Into<DeviceSliceMut<'a, T>>,
        mean: T,
        std_dev: T,
    ) -> Result<()> {
        let routine = Routine::gaussian(self.algorithm(), true, mean, std_dev)?;
        self.fill(stream, output.into(), &routine)
    }

    /// Fills `output` with Poisson counts whose mean is `lambda`, which is above 0 and at most
    /// 400,000. A call with another `lambda` than the last builds a table, and blocks until it is done.
    #[doc(alias = "curandGeneratePoisson")]
    pub fn poisson<'a>(
        &mut self,
        stream: &Stream,
        output: impl Into<DeviceSliceMut<'a, u32>>,
        lambda: f64,
    ) -> Result<()> {
        let (routine, output) = (Routine::poisson(lambda)?, output.into());
        let is_ready = self.tabled_mean == Some(lambda) || output.is_empty();
        if is_ready || stream.is_capturing() {
            return self.fill(stream, output, &routine);
        }
        // cuRAND copies a table on the default stream and launches its kernel without waiting for
        // that. On any other stream, the kernel could follow pointers that have not arrived.
        // SAFETY: the default stream is always valid, and cannot be captured.
        let default = unsafe { Stream::borrow_raw(stream.context(), ptr::null_mut()) }?;
        self.tabled_mean = None;
        stream.synchronize()?;
        self.fill(&default, output, &routine)?;
        default.synchronize()?;
        self.tabled_mean = Some(lambda);
        Ok(())
    }

    /// Fills `output` with the generator's raw values.
    ///
    /// A pseudo-random generator makes a `u64` of two 32-bit values, the low half first. A Sobol
    /// generator gives only its own width.
    #[doc(alias = "curandGenerate", alias = "curandGenerateLongLong")]
    pub fn bits<'a, T: Bits>(
        &mut self,
        stream: &Stream,
        output: impl Into<DeviceSliceMut<'a, T>>,
    ) -> Result<()> {
        self.fill(stream, output.into(), &Routine::bits(self.algorithm())?)
    }
}
