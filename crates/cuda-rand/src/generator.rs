//! The cuRAND generator, and the one way in which it fills memory.

use std::ffi::c_void;
use std::{fmt, ptr};

use bytemuck::Pod;
use cuda_driver::{Access, Context, DeviceSliceMut, Result, Stream, Tracked};
use cuda_sys::curand::{self, curandGenerator_t};

use crate::error::{self, RawResult, require};
use crate::{Algorithm, GeneratorBuilder};

/// A sequence of random numbers, which it writes to device memory.
///
/// Each call enqueues its work on the stream that it is given and continues the sequence, in
/// program order even across streams. Calls are refused in a graph capture: cuRAND keeps its place
/// on the host, so every replay would give the same numbers.
#[doc(alias = "curandGenerator_t", alias = "CudaRandDevice")]
pub struct Generator {
    handle: Tracked<Handle>,
    settings: GeneratorBuilder,
    /// The points that a quasi-random sequence still has. Past its end, cuRAND would start again.
    points_left: Option<u128>,
}

struct Handle(curandGenerator_t);

// SAFETY: cuRAND generators are tied to no thread.
unsafe impl Send for Handle {}
// SAFETY: the generator is used only through `&mut Generator`.
unsafe impl Sync for Handle {}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: we own the generator, and `Tracked` drops it, context bound, after its last use.
        let _ = unsafe { curand::curandDestroyGenerator(self.0) };
    }
}

/// cuRAND stores several values at once, without checking their alignment.
const ALIGNMENT: u64 = 32;

/// The most values asked of one call. Given 2³², cuRAND writes outside its output.
const MOST_AT_ONCE: usize = 1 << 28;

/// A cuRAND function that writes a number of values to an address.
pub(crate) type Routine<'a> = &'a dyn Fn(curandGenerator_t, *mut c_void, usize) -> RawResult;

impl Generator {
    /// A pseudo-random generator with a seed, and otherwise the default settings.
    #[doc(alias = "curandCreateGenerator")]
    pub fn new(context: &Context, algorithm: Algorithm, seed: u64) -> Result<Self> {
        Self::builder(algorithm).seed(seed).build(context)
    }

    /// Starts a quasi-random generator, or one with an offset or another ordering.
    pub fn builder(algorithm: Algorithm) -> GeneratorBuilder {
        GeneratorBuilder::new(algorithm)
    }

    pub(crate) fn create(context: &Context, settings: &GeneratorBuilder) -> Result<Self> {
        let make = || {
            let mut raw = ptr::null_mut();
            // SAFETY: the pointer is to a local.
            unsafe { curand::curandCreateGenerator(&mut raw, settings.algorithm.raw()) }
                .map_err(error::library)?;
            let handle = Handle(raw);
            Self::set_up(&handle, settings).map_err(error::library)?;
            // cuRAND has set up its state on the default stream, for which our streams do not wait.
            // SAFETY: the null stream is always valid.
            unsafe { cuda_sys::driver::cuStreamSynchronize(ptr::null_mut()) }?;
            Ok(handle)
        };
        let action = "setting up a random generator";
        let handle = context.with_reclaim(|| context.between_captures(action, make))?;
        Ok(Self::wrap(context, handle, settings))
    }

    fn set_up(&Handle(raw): &Handle, settings: &GeneratorBuilder) -> RawResult {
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
            curand::curandGenerateSeeds(raw)
        }
    }

    /// # Safety
    /// As for [`GeneratorBuilder::adopt_raw`].
    pub(crate) unsafe fn adopt(
        context: &Context,
        raw: curandGenerator_t,
        settings: &GeneratorBuilder,
    ) -> Self {
        Self::wrap(context, Handle(raw), settings)
    }

    fn wrap(context: &Context, handle: Handle, settings: &GeneratorBuilder) -> Self {
        Self {
            handle: Tracked::new(context, handle),
            settings: settings.clone(),
            points_left: settings.points(),
        }
    }

    /// The raw generator, which stays ours.
    pub fn as_raw(&self) -> curandGenerator_t {
        self.handle.0
    }

    /// The context that this generator works in.
    pub fn context(&self) -> &Context {
        self.handle.context()
    }

    /// The algorithm.
    pub fn algorithm(&self) -> Algorithm {
        self.settings.algorithm
    }

    /// How many coordinates each point has; 1 for a pseudo-random generator.
    pub fn dimensions(&self) -> u32 {
        self.settings.dimensions
    }

    /// Starts again, as a new generator with this seed and the other settings unchanged would.
    pub fn set_seed(&mut self, seed: u64) -> Result<()> {
        *self = self.settings.clone().seed(seed).build(self.context())?;
        Ok(())
    }

    /// Starts again, as a new generator with this [offset](GeneratorBuilder::offset) and the other
    /// settings unchanged would.
    pub fn set_offset(&mut self, offset: u64) -> Result<()> {
        *self = self.settings.clone().offset(offset).build(self.context())?;
        Ok(())
    }

    /// Fills `output` by `routine`, which may make its values only `in_pairs`.
    ///
    /// # Safety
    /// `routine` writes as many `T`s as it is asked to, and nothing else.
    pub(crate) unsafe fn fill<T: Pod>(
        &mut self,
        stream: &Stream,
        mut output: DeviceSliceMut<'_, T>,
        in_pairs: bool,
        routine: Routine<'_>,
    ) -> Result<()> {
        let (len, dimensions) = (output.len(), self.dimensions() as usize);
        require!(
            len.is_multiple_of(dimensions),
            "the output holds {len} values, which is not a whole number of points of {dimensions} dimensions"
        );
        require!(
            !stream.is_capturing(),
            "random numbers cannot be captured, since each replay would repeat them; generate them before launching the graph"
        );
        let points = len / dimensions;
        if let Some(left) = self.points_left {
            require!(
                points as u128 <= left,
                "this {:?} sequence has {left} points left, but the output holds {points}",
                self.algorithm()
            );
        }
        let (handle, raw) = (&self.handle, self.as_raw());
        // SAFETY: as the caller promises.
        let generate = |part: DeviceSliceMut<'_, T>| unsafe {
            let (address, len) = (part.as_raw(), part.len());
            stream.with_raw(&[handle.write(), Access::write(part)], |stream| {
                curand::curandSetStream(raw, stream.cast())
                    .and_then(|()| routine(raw, address as _, len))
                    .map_err(error::library)
            })
        };
        let unit = if in_pairs { 2 } else { 1 };
        let mut done = 0;
        while done < points {
            let mut count = (points - done).min(MOST_AT_ONCE / dimensions);
            let contiguous = dimensions == 1 || count == points;
            if contiguous && count >= unit && output.as_raw().is_multiple_of(ALIGNMENT) {
                count -= count % unit;
                generate(output.slice_mut(done..done + count * dimensions))?;
            } else {
                let mut spare = stream.alloc((count * dimensions).next_multiple_of(unit))?;
                generate((&mut spare).into())?;
                // Some of the points are a run in each dimension's part of the output.
                let run = if contiguous {
                    count * dimensions
                } else {
                    count
                };
                let runs = spare.slice(..count * dimensions).chunks(run);
                for (start, values) in (done..).step_by(points).zip(runs) {
                    stream.copy(values, output.slice_mut(start..start + run))?;
                }
            }
            done += count;
            self.points_left = self.points_left.map(|left| left - count as u128);
        }
        Ok(())
    }
}

impl fmt::Debug for Generator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Generator").field(&self.settings).finish()
    }
}
