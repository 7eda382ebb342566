//! What decides a generator's sequence.

use cuda_driver::{Context, Result, refuse};
use cuda_sys::curand::{curandOrdering_t, curandRngType_t};

use crate::tables::SOBOL_DIMENSIONS;
use crate::{Generator, HostGenerator};

/// A method of generating numbers.
///
/// The Sobol generators are quasi-random: they have dimensions and no seed, and their points cover
/// a cube more evenly than chance would.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "curandRngType", alias = "GeneratorType")]
pub enum Algorithm {
    /// Philox4x32-10, which is counter-based and so starts at once. A good first choice.
    Philox,
    /// XORWOW, cuRAND's own default.
    Xorwow,
    /// The combined multiple recursive generator MRG32k3a.
    Mrg32k3a,
    /// The Mersenne Twister for graphics processors. It has no offset.
    Mtgp32,
    /// The Mersenne Twister MT19937, in cuRAND's order of results. It has no offset.
    Mt19937,
    /// Sobol points of 32 bits, of which there are 2³². Asking for more is an error.
    Sobol32,
    /// Scrambled Sobol points of 32 bits.
    ScrambledSobol32,
    /// Sobol points of 64 bits.
    Sobol64,
    /// Scrambled Sobol points of 64 bits.
    ScrambledSobol64,
}

impl Algorithm {
    /// Whether this is one of the Sobol generators.
    pub fn is_quasi_random(self) -> bool {
        self.is_64_bit() || matches!(self, Self::Sobol32 | Self::ScrambledSobol32)
    }

    pub(crate) fn is_64_bit(self) -> bool {
        matches!(self, Self::Sobol64 | Self::ScrambledSobol64)
    }

    pub(crate) fn raw(self) -> curandRngType_t {
        match self {
            Self::Philox => curandRngType_t::CURAND_RNG_PSEUDO_PHILOX4_32_10,
            Self::Xorwow => curandRngType_t::CURAND_RNG_PSEUDO_XORWOW,
            Self::Mrg32k3a => curandRngType_t::CURAND_RNG_PSEUDO_MRG32K3A,
            Self::Mtgp32 => curandRngType_t::CURAND_RNG_PSEUDO_MTGP32,
            Self::Mt19937 => curandRngType_t::CURAND_RNG_PSEUDO_MT19937,
            Self::Sobol32 => curandRngType_t::CURAND_RNG_QUASI_SOBOL32,
            Self::ScrambledSobol32 => curandRngType_t::CURAND_RNG_QUASI_SCRAMBLED_SOBOL32,
            Self::Sobol64 => curandRngType_t::CURAND_RNG_QUASI_SOBOL64,
            Self::ScrambledSobol64 => curandRngType_t::CURAND_RNG_QUASI_SCRAMBLED_SOBOL64,
        }
    }
}

/// How the parallel streams of a pseudo-random generator are seeded and laid out in the output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "curandOrdering")]
pub enum Ordering {
    /// cuRAND's default, which is the same on every GPU. Quasi-random generators have no other.
    #[default]
    Default,
    /// What cuRAND finds fastest, which may change between its releases.
    Best,
    /// A seed for each stream, which starts sooner but may correlate them. Only for
    /// [`Xorwow`](Algorithm::Xorwow).
    Seeded,
    /// The order that stays the same in every release of cuRAND.
    Legacy,
    /// Tuned to the GPU, so that different models give different numbers. Not for
    /// [`Mt19937`](Algorithm::Mt19937).
    Dynamic,
}

impl Ordering {
    /// The ordering to ask cuRAND for, if it is not the one that a generator starts with.
    pub(crate) fn raw(self) -> Option<curandOrdering_t> {
        match self {
            Self::Default => None,
            Self::Best => Some(curandOrdering_t::CURAND_ORDERING_PSEUDO_BEST),
            Self::Seeded => Some(curandOrdering_t::CURAND_ORDERING_PSEUDO_SEEDED),
            Self::Legacy => Some(curandOrdering_t::CURAND_ORDERING_PSEUDO_LEGACY),
            Self::Dynamic => Some(curandOrdering_t::CURAND_ORDERING_PSEUDO_DYNAMIC),
        }
    }

    fn suits(self, algorithm: Algorithm) -> bool {
        match self {
            Self::Default => true,
            Self::Best | Self::Legacy => !algorithm.is_quasi_random(),
            Self::Seeded => algorithm == Algorithm::Xorwow,
            Self::Dynamic => !algorithm.is_quasi_random() && algorithm != Algorithm::Mt19937,
        }
    }
}

/// The settings of a [`Generator`] or a [`HostGenerator`], from [`Generator::builder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct GeneratorBuilder {
    pub(crate) algorithm: Algorithm,
    pub(crate) seed: Option<u64>,
    pub(crate) offset: u64,
    pub(crate) ordering: Ordering,
    pub(crate) dimensions: u32,
}

impl GeneratorBuilder {
    pub(crate) fn new(algorithm: Algorithm) -> Self {
        Self {
            algorithm,
            seed: None,
            offset: 0,
            ordering: Ordering::Default,
            dimensions: 1,
        }
    }

    /// The seed of a pseudo-random generator; 0 by default.
    #[doc(alias = "curandSetPseudoRandomGeneratorSeed")]
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// How many raw values, or quasi-random points, to skip at the start of the sequence.
    #[doc(alias = "curandSetGeneratorOffset")]
    pub fn offset(mut self, offset: u64) -> Self {
        self.offset = offset;
        self
    }

    /// The order of a pseudo-random generator's results.
    #[doc(alias = "curandSetGeneratorOrdering")]
    pub fn ordering(mut self, ordering: Ordering) -> Self {
        self.ordering = ordering;
        self
    }

    /// How many coordinates a quasi-random point has: 1, the default, to 20,000.
    ///
    /// An output holds whole points: the first coordinate of each, then the second of each, and so on.
    #[doc(alias = "curandSetQuasiRandomGeneratorDimensions")]
    pub fn dimensions(mut self, dimensions: u32) -> Self {
        self.dimensions = dimensions;
        self
    }

    /// Loads cuRAND if need be, creates the generator, and waits until its state is set up.
    ///
    /// # Errors
    /// If a setting does not suit the algorithm, or this thread is capturing a graph.
    pub fn build(&self, context: &Context) -> Result<Generator> {
        self.check()?;
        Generator::create(context, self)
    }

    /// Creates a generator that runs on the CPU. It needs cuRAND, but no GPU.
    ///
    /// # Errors
    /// If a setting does not suit the algorithm, or the ordering is [`Dynamic`](Ordering::Dynamic).
    #[doc(alias = "curandCreateGeneratorHost")]
    pub fn build_on_host(&self) -> Result<HostGenerator> {
        self.check()?;
        if self.ordering == Ordering::Dynamic {
            refuse!("the Dynamic ordering depends on a GPU, so a host generator cannot have it");
        }
        HostGenerator::create(self)
    }

    /// Takes ownership of a generator made elsewhere, which carries on from where it is. After an
    /// error the generator is still the caller's.
    ///
    /// # Safety
    /// `raw` is a live device generator with these settings and no unfinished work. It was created
    /// in `context` by the cuRAND that this process has loaded, and nothing else uses it from now on.
    pub unsafe fn adopt_raw(
        &self,
        context: &Context,
        raw: cuda_sys::curand::curandGenerator_t,
    ) -> Result<Generator> {
        self.check()?;
        if raw.is_null() {
            refuse!("the generator to adopt is null");
        }
        // SAFETY: as the caller promises.
        Ok(unsafe { Generator::adopt(context, raw, self) })
    }

    /// How many points a quasi-random sequence has from its offset on.
    pub(crate) fn points(&self) -> Option<u128> {
        let bits = if self.algorithm.is_64_bit() { 64 } else { 32 };
        let left = (1u128 << bits).saturating_sub(self.offset.into());
        self.algorithm.is_quasi_random().then_some(left)
    }

    fn check(&self) -> Result<()> {
        let Self {
            algorithm,
            offset,
            ordering,
            dimensions,
            ..
        } = *self;
        let quasi = algorithm.is_quasi_random();
        if quasi && self.seed.is_some() {
            refuse!(
                "{algorithm:?} is quasi-random, so it takes no seed; use Generator::builder, and an offset for other points"
            );
        }
        if !quasi && dimensions != 1 {
            refuse!("{algorithm:?} is pseudo-random, so it cannot have {dimensions} dimensions");
        }
        if !(1..=SOBOL_DIMENSIONS).contains(&(dimensions as usize)) {
            refuse!("{algorithm:?} has 1 to {SOBOL_DIMENSIONS} dimensions, not {dimensions}");
        }
        if offset != 0 && matches!(algorithm, Algorithm::Mtgp32 | Algorithm::Mt19937) {
            refuse!(
                "{algorithm:?} cannot skip to offset {offset}; Philox, Xorwow and Mrg32k3a can"
            );
        }
        if quasi && !algorithm.is_64_bit() && offset > u64::from(u32::MAX) {
            refuse!(
                "{algorithm:?} has 2^32 points, so offset {offset} is past its end; use a 64-bit Sobol generator"
            );
        }
        if !ordering.suits(algorithm) {
            refuse!("{algorithm:?} has no {ordering:?} ordering");
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use cuda_driver::ErrorKind;

    use super::Algorithm::*;
    use super::*;

    #[test]
    fn settings_that_do_not_suit_the_algorithm_are_refused() {
        let new = GeneratorBuilder::new;
        for (settings, words) in [
            (new(Sobol32).seed(0), "no seed"),
            (new(Philox).dimensions(2), "cannot have 2 dimensions"),
            (new(Sobol64).dimensions(0), "not 0"),
            (new(Sobol64).dimensions(20_001), "not 20001"),
            (new(Mt19937).offset(1), "cannot skip"),
            (new(ScrambledSobol32).offset(1 << 32), "past its end"),
            (new(Philox).ordering(Ordering::Seeded), "no Seeded ordering"),
            (
                new(Sobol32).ordering(Ordering::Legacy),
                "no Legacy ordering",
            ),
        ] {
            let error = settings.check().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidArgument);
            assert!(error.to_string().contains(words), "{error}");
        }
        assert!(
            new(Sobol64)
                .dimensions(20_000)
                .offset(1 << 32)
                .check()
                .is_ok()
        );
    }
}
