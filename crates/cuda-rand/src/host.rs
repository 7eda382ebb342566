//! Generators that run on the CPU.

use std::fmt;

use bytemuck::Pod;
use cuda_driver::{Error, ErrorKind, Result};
use cuda_sys::curand;

use crate::routine::Routine;
use crate::sequence::{ALIGNMENT, Piece, Raw, Sequence};
use crate::{Algorithm, Bits, Float, Generator, GeneratorBuilder};

/// A [`Generator`] that runs on the calling thread and fills slices. It needs cuRAND, but no GPU.
///
/// The same settings and calls give the [`bits`](Self::bits) that a `Generator` gives, so it can check
/// or replay what ran on a GPU. Floats can differ by rounding, for `Mtgp32` as much as an `f32`'s.
///
/// ```no_run
/// use cuda_rand::{Algorithm, HostGenerator};
///
/// let mut noise = vec![0.0f32; 1001];
/// HostGenerator::new(Algorithm::Philox, 42)?.normal(&mut noise, 0.0, 1.0)?;
/// # Ok::<(), cuda_rand::Error>(())
/// ```
#[doc(alias = "CudaRandHost")]
pub struct HostGenerator {
    raw: Raw,
    sequence: Sequence,
}

impl HostGenerator {
    /// A pseudo-random generator with a seed. For other settings, use [`Generator::builder`] and
    /// [`build_on_host`](GeneratorBuilder::build_on_host).
    pub fn new(algorithm: Algorithm, seed: u64) -> Result<Self> {
        Generator::builder(algorithm).seed(seed).build_on_host()
    }

    pub(crate) fn create(settings: &GeneratorBuilder) -> Result<Self> {
        Ok(Self {
            raw: Raw::create(curand::curandCreateGeneratorHost, settings)?,
            sequence: Sequence::new(settings),
        })
    }

    /// The algorithm.
    pub fn algorithm(&self) -> Algorithm {
        self.sequence.settings.algorithm
    }

    /// How many coordinates each point has; 1 for a pseudo-random generator.
    pub fn dimensions(&self) -> u32 {
        self.sequence.settings.dimensions
    }

    /// As [`Generator::uniform`].
    pub fn uniform<T: Float>(&mut self, output: &mut [T]) -> Result<()> {
        self.fill(output, &Routine::uniform())
    }

    /// As [`Generator::normal`].
    pub fn normal<T: Float>(&mut self, output: &mut [T], mean: T, std_dev: T) -> Result<()> {
        self.fill(
            output,
            &Routine::gaussian(self.algorithm(), false, mean, std_dev)?,
        )
    }

    /// As [`Generator::log_normal`].
    pub fn log_normal<T: Float>(&mut self, output: &mut [T], mean: T, std_dev: T) -> Result<()> {
        self.fill(
            output,
            &Routine::gaussian(self.algorithm(), true, mean, std_dev)?,
        )
    }

    /// As [`Generator::poisson`].
    pub fn poisson(&mut self, output: &mut [u32], lambda: f64) -> Result<()> {
        self.fill(output, &Routine::poisson(lambda)?)
    }

    /// As [`Generator::bits`].
    pub fn bits<T: Bits>(&mut self, output: &mut [T]) -> Result<()> {
        self.fill(output, &Routine::bits(self.algorithm())?)
    }

    fn fill<T: Pod>(&mut self, output: &mut [T], routine: &Routine<T>) -> Result<()> {
        let raw = &self.raw;
        // SAFETY: the generator is borrowed exclusively, and the routine writes exactly the aligned part.
        let generate =
            |part: &mut [T]| unsafe { routine.run(raw, part.as_mut_ptr().cast(), part.len()) };
        let (address, len) = (output.as_ptr().addr() as u64, output.len());
        (self.sequence).advance(address, len, routine.in_pairs, |piece| match piece {
            Piece::InPlace(range) => generate(&mut output[range]),
            Piece::Aside(aside) => {
                let mut room = Vec::new();
                room.try_reserve_exact(aside.len + ALIGNMENT).map_err(|_| {
                    let message = format!("the host has no room for {} more values", aside.len);
                    Error::new(ErrorKind::OutOfMemory, message)
                })?;
                room.resize(aside.len + ALIGNMENT, T::zeroed());
                let skipped = room.as_ptr().addr().wrapping_neg() % ALIGNMENT / size_of::<T>();
                let spare = &mut room[skipped..][..aside.len];
                generate(spare)?;
                (aside.runs()).for_each(|(from, to)| output[to].copy_from_slice(&spare[from]));
                Ok(())
            }
        })
    }
}

impl fmt::Debug for HostGenerator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("HostGenerator")
            .field(&self.sequence.settings)
            .finish()
    }
}
