//! What generators on the device and on the host share: cuRAND's handle, and the cutting of an output
//! into the calls that cuRAND can take.

use std::ops::Range;
use std::ptr;

use cuda_driver::{Result, refuse};
use cuda_sys::curand::{self, curandGenerator_t, curandRngType_t, curandStatus_t};

use crate::GeneratorBuilder;

pub(crate) type RawResult = Result<(), cuda_sys::Error<curandStatus_t>>;

/// cuRAND stores several values at once, without checking their alignment.
pub(crate) const ALIGNMENT: usize = 32;

/// The most values asked of one call. Given 2³², cuRAND writes outside its output.
const MOST_AT_ONCE: usize = 1 << 28;

pub(crate) struct Raw(pub(crate) curandGenerator_t);

// SAFETY: cuRAND generators are tied to no thread.
unsafe impl Send for Raw {}
// SAFETY: `Handle`, or the `&mut` of a host generator, lets one thread at a time into cuRAND with it.
unsafe impl Sync for Raw {}

impl Raw {
    /// `create` is one of cuRAND's two constructors.
    pub(crate) fn create(
        create: unsafe fn(*mut curandGenerator_t, curandRngType_t) -> RawResult,
        settings: &GeneratorBuilder,
    ) -> Result<Self> {
        let mut raw = ptr::null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { create(&mut raw, settings.algorithm.raw()) }?;
        let generator = Self(raw);
        // SAFETY: the generator is live, and no call takes a pointer.
        unsafe {
            if let Some(ordering) = settings.ordering.raw() {
                curand::curandSetGeneratorOrdering(raw, ordering)?;
            }
            if let Some(seed) = settings.seed {
                curand::curandSetPseudoRandomGeneratorSeed(raw, seed)?;
            }
            if settings.algorithm.is_quasi_random() {
                curand::curandSetQuasiRandomGeneratorDimensions(raw, settings.dimensions)?;
            }
            if settings.offset != 0 {
                curand::curandSetGeneratorOffset(raw, settings.offset)?;
            }
            curand::curandGenerateSeeds(raw)?;
        }
        Ok(generator)
    }
}

impl Drop for Raw {
    fn drop(&mut self) {
        // SAFETY: we own the generator. `Handle` drops a device's, context bound, after its last use.
        let _ = unsafe { curand::curandDestroyGenerator(self.0) };
    }
}

/// A generator's settings, and how far it may still go.
pub(crate) struct Sequence {
    pub(crate) settings: GeneratorBuilder,
    /// The points that a quasi-random sequence still has. Past its end, cuRAND would start again.
    points_left: Option<u128>,
}

/// The values of one call to cuRAND.
pub(crate) enum Piece {
    /// They go straight to this range of the output.
    InPlace(Range<usize>),
    Aside(Aside),
}

/// Values that go to aligned spare memory, and are then copied.
pub(crate) struct Aside {
    /// How many to make, of which the last may be dropped.
    pub(crate) len: usize,
    runs: usize,
    run_len: usize,
    /// Where the first run goes, and how far apart they are there.
    start: usize,
    step: usize,
}

impl Aside {
    /// Each range of the spare memory, and the range of the output that it goes to.
    pub(crate) fn runs(&self) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        let from = |start| start..start + self.run_len;
        (0..self.runs)
            .map(move |run| (from(run * self.run_len), from(self.start + run * self.step)))
    }
}

impl Sequence {
    pub(crate) fn new(settings: &GeneratorBuilder) -> Self {
        Self {
            settings: settings.clone(),
            points_left: settings.points(),
        }
    }

    /// Has `generate` fill the `len` values at `address`, by a routine that may make them only `in_pairs`.
    pub(crate) fn advance(
        &mut self,
        address: u64,
        len: usize,
        in_pairs: bool,
        mut generate: impl FnMut(Piece) -> Result<()>,
    ) -> Result<()> {
        let dimensions = self.settings.dimensions as usize;
        if !len.is_multiple_of(dimensions) {
            refuse!(
                "the output holds {len} values, which is not a whole number of points of {dimensions} dimensions"
            );
        }
        let points = len / dimensions;
        if let Some(left) = self.points_left
            && points as u128 > left
        {
            refuse!(
                "this {:?} sequence has {left} points left, but the output holds {points}",
                self.settings.algorithm
            );
        }
        let unit = if in_pairs { 2 } else { 1 };
        let mut done = 0;
        while done < points {
            let mut count = (points - done).min(MOST_AT_ONCE / dimensions);
            let contiguous = dimensions == 1 || count == points;
            if contiguous && count >= unit && address.is_multiple_of(ALIGNMENT as u64) {
                count -= count % unit;
                generate(Piece::InPlace(done..done + count * dimensions))?;
            } else {
                // Some of the points are a run in each dimension's part of the output.
                let runs = if contiguous { 1 } else { dimensions };
                generate(Piece::Aside(Aside {
                    len: (count * dimensions).next_multiple_of(unit),
                    runs,
                    run_len: count * dimensions / runs,
                    start: done,
                    step: points,
                }))?;
            }
            done += count;
            self.points_left = self.points_left.map(|left| left - count as u128);
        }
        Ok(())
    }
}
