//! The cuRAND generator, and the one way in which it fills memory.

use std::fmt;

use bytemuck::Pod;
use cuda_driver::library::{Binding, Handle, RawHandle, Setup};
use cuda_driver::{Access, Context, DeviceSliceMut, Result, Stream, refuse};
use cuda_sys::curand::{self, curandGenerator_t};

use crate::routine::Routine;
use crate::sequence::{Piece, Raw, Sequence};
use crate::{Algorithm, GeneratorBuilder};

/// A sequence of random numbers, which it writes to device memory.
///
/// Each call enqueues its work on the stream that it is given and continues the sequence, in
/// program order even across streams. Calls are refused in a graph capture: cuRAND keeps its place
/// on the host, so every replay would give the same numbers.
#[doc(alias = "curandGenerator_t", alias = "CudaRandDevice")]
pub struct Generator {
    handle: Handle<Raw>,
    sequence: Sequence,
    /// The Poisson mean whose table is known to be on the device.
    pub(crate) tabled_mean: Option<f64>,
}

impl RawHandle for Raw {
    unsafe fn bind(&self, to: &Binding) -> Result<()> {
        // SAFETY: the generator and the stream are live.
        Ok(unsafe { curand::curandSetStream(self.0, to.stream()) }?)
    }
}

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
        let setup = Setup::new("setting up a random generator").waits_for_device(true);
        let handle = Handle::create(context, &setup, || {
            Raw::create(curand::curandCreateGenerator, settings)
        })?;
        Ok(Self::wrap(handle, settings))
    }

    /// # Safety
    /// As for [`GeneratorBuilder::adopt_raw`].
    pub(crate) unsafe fn adopt(
        context: &Context,
        raw: curandGenerator_t,
        settings: &GeneratorBuilder,
    ) -> Self {
        Self::wrap(Handle::adopt(context, Raw(raw)), settings)
    }

    fn wrap(handle: Handle<Raw>, settings: &GeneratorBuilder) -> Self {
        Self {
            handle,
            sequence: Sequence::new(settings),
            tabled_mean: None,
        }
    }

    /// The raw generator, which stays ours.
    pub fn as_raw(&self) -> curandGenerator_t {
        self.handle.expose().0
    }

    /// The context that this generator works in.
    pub fn context(&self) -> &Context {
        self.handle.context()
    }

    /// The algorithm.
    pub fn algorithm(&self) -> Algorithm {
        self.sequence.settings.algorithm
    }

    /// How many coordinates each point has; 1 for a pseudo-random generator.
    pub fn dimensions(&self) -> u32 {
        self.sequence.settings.dimensions
    }

    /// Starts again, as a new generator with this seed and the other settings unchanged would.
    pub fn set_seed(&mut self, seed: u64) -> Result<()> {
        *self = self
            .sequence
            .settings
            .clone()
            .seed(seed)
            .build(self.context())?;
        Ok(())
    }

    /// Starts again, as a new generator with this [offset](GeneratorBuilder::offset) and the other
    /// settings unchanged would.
    pub fn set_offset(&mut self, offset: u64) -> Result<()> {
        *self = self
            .sequence
            .settings
            .clone()
            .offset(offset)
            .build(self.context())?;
        Ok(())
    }

    pub(crate) fn fill<T: Pod>(
        &mut self,
        stream: &Stream,
        mut output: DeviceSliceMut<'_, T>,
        routine: &Routine<T>,
    ) -> Result<()> {
        if stream.is_capturing() {
            refuse!(
                "random numbers cannot be captured, since each replay would repeat them; generate them before launching the graph"
            );
        }
        let handle = &self.handle;
        // SAFETY: the routine writes exactly the part, which is aligned and on the generator's device.
        let generate = |part: DeviceSliceMut<'_, T>| unsafe {
            let (address, len) = (part.as_raw(), part.len());
            handle.enqueue(stream, &[Access::write(part)], |raw, _| {
                routine.run(raw, address as _, len)
            })
        };
        let (address, len) = (output.as_raw(), output.len());
        (self.sequence).advance(address, len, routine.in_pairs, |piece| match piece {
            Piece::InPlace(range) => generate(output.slice_mut(range)),
            Piece::Aside(aside) => {
                let mut spare = stream.alloc(aside.len)?;
                generate((&mut spare).into())?;
                (aside.runs())
                    .try_for_each(|(from, to)| stream.copy(spare.slice(from), output.slice_mut(to)))
            }
        })
    }
}

impl fmt::Debug for Generator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Generator")
            .field(&self.sequence.settings)
            .finish()
    }
}
