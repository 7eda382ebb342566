//! The tables that kernels need for cuRAND's device API.

use std::{fmt, ptr, slice};

use cuda_driver::library::{Handle, RawHandle, Setup};
use cuda_driver::{Access, Context, KernelValue, Result};
use cuda_sys::curand::{self, curandDirectionVectorSet_t as Set, curandDiscreteDistribution_t};

use crate::Bits;
use crate::routine::check_poisson_mean;

pub(crate) const SOBOL_DIMENSIONS: usize = 20_000;

/// What `curand_init` takes to start a Sobol sequence of `u32` or `u64` in a kernel, for each of 20,000
/// dimensions. The tables are in host memory, and need no GPU: upload the dimensions that you use.
///
/// ```no_run
/// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
/// let tables = cuda_rand::SobolTables::<u32>::scrambled()?;
/// // Dimension `d` starts with `curand_init(directions + 32 * d, scramble[d], offset, &state)`.
/// let directions = stream.upload(&tables.directions()[..3 * 32])?;
/// let scramble = stream.upload(&tables.scramble_constants()[..3])?;
/// # Ok::<(), cuda_rand::Error>(())
/// ```
#[derive(Clone, Copy)]
#[doc(
    alias = "curandGetDirectionVectors32",
    alias = "curandGetDirectionVectors64"
)]
#[doc(
    alias = "curandGetScrambleConstants32",
    alias = "curandGetScrambleConstants64"
)]
pub struct SobolTables<T: 'static> {
    directions: &'static [T],
    scramble_constants: &'static [T],
}

impl<T: Bits> SobolTables<T> {
    /// The tables of [`Sobol32`](crate::Algorithm::Sobol32) or [`Sobol64`](crate::Algorithm::Sobol64).
    pub fn plain() -> Result<Self> {
        let sets = [
            Set::CURAND_DIRECTION_VECTORS_32_JOEKUO6,
            Set::CURAND_DIRECTION_VECTORS_64_JOEKUO6,
        ];
        Ok(Self {
            directions: Self::directions_of(sets)?,
            scramble_constants: &[],
        })
    }

    /// The tables of their scrambled forms.
    pub fn scrambled() -> Result<Self> {
        let sets = [
            Set::CURAND_SCRAMBLED_DIRECTION_VECTORS_32_JOEKUO6,
            Set::CURAND_SCRAMBLED_DIRECTION_VECTORS_64_JOEKUO6,
        ];
        let mut first = ptr::null_mut::<T>();
        // SAFETY: each call writes one pointer, to a constant of its width for each dimension. They are
        // part of the library, which is never unloaded.
        let scramble_constants = unsafe {
            match size_of::<T>() {
                4 => curand::curandGetScrambleConstants32((&raw mut first).cast()),
                _ => curand::curandGetScrambleConstants64((&raw mut first).cast()),
            }?;
            slice::from_raw_parts(first, SOBOL_DIMENSIONS)
        };
        Ok(Self {
            directions: Self::directions_of(sets)?,
            scramble_constants,
        })
    }

    fn directions_of([narrow, wide]: [Set; 2]) -> Result<&'static [T]> {
        let (mut first, bits) = (ptr::null_mut::<T>(), 8 * size_of::<T>());
        // SAFETY: each call writes one pointer, to a vector for each bit of each dimension. They are part
        // of the library, which is never unloaded.
        unsafe {
            match size_of::<T>() {
                4 => curand::curandGetDirectionVectors32((&raw mut first).cast(), narrow),
                _ => curand::curandGetDirectionVectors64((&raw mut first).cast(), wide),
            }?;
            Ok(slice::from_raw_parts(first, SOBOL_DIMENSIONS * bits))
        }
    }

    /// The direction vectors, one dimension after another. Each has as many as `T` has bits.
    pub fn directions(&self) -> &'static [T] {
        self.directions
    }

    /// One for each dimension, or none for a plain sequence.
    pub fn scramble_constants(&self) -> &'static [T] {
        self.scramble_constants
    }
}

impl<T> fmt::Debug for SobolTables<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.scramble_constants.is_empty() {
            "plain"
        } else {
            "scrambled"
        };
        write!(f, "SobolTables({kind}, of {} bits)", 8 * size_of::<T>())
    }
}

/// A Poisson distribution in device memory, from which kernels draw with `curand_discrete`.
///
/// ```no_run
/// use cuda_rand::{PoissonAddress, PoissonTable};
/// # use cuda_driver::{Kernel, LaunchConfig, Out};
/// # let context = cuda_driver::Context::new(0)?;
/// # let (stream, module) = (context.new_stream()?, context.load_ptx("")?);
/// // __global__ void arrivals(curandDiscreteDistribution_t table, unsigned* out)
/// let arrivals: Kernel<(PoissonAddress, Out<u32>)> = module.kernel("arrivals")?;
/// let (table, mut out) = (PoissonTable::new(&context, 4.5)?, stream.alloc(256)?);
/// let arguments = (table.address(), &mut out);
/// // SAFETY: each thread reads the table and writes its own element.
/// unsafe { arrivals.launch_with(&stream, LaunchConfig::new(1, 256), arguments, &[table.access()]) }?;
/// # Ok::<(), cuda_rand::Error>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "curandDiscreteDistribution_t")]
pub struct PoissonTable(Handle<Distribution>);

/// A kernel's `curandDiscreteDistribution_t`, from [`PoissonTable::address`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct PoissonAddress(u64);

// SAFETY: the C type is a pointer to device memory.
unsafe impl KernelValue for PoissonAddress {}

#[derive(Debug)]
struct Distribution(curandDiscreteDistribution_t);

// SAFETY: it is an address on the device, which the host only frees.
unsafe impl Send for Distribution {}
// SAFETY: as for `Send`.
unsafe impl Sync for Distribution {}

impl RawHandle for Distribution {
    const OVERLAPS: bool = true;
}

impl Drop for Distribution {
    fn drop(&mut self) {
        // SAFETY: the table is ours, and `Handle` drops it, context bound, after its last use.
        let _ = unsafe { curand::curandDestroyDistribution(self.0) };
    }
}

impl PoissonTable {
    /// Builds the table for a mean above 0 and at most 400,000. From 2,000 on, cuRAND draws from a normal
    /// distribution instead. This waits for the device, so it is refused inside a capture.
    #[doc(alias = "curandCreatePoissonDistribution")]
    pub fn new(context: &Context, lambda: f64) -> Result<Self> {
        check_poisson_mean(lambda)?;
        let setup = Setup::new("building a Poisson table").waits_for_device(true);
        let handle = Handle::create(context, &setup, || {
            let mut raw = ptr::null_mut();
            // SAFETY: the pointer is to a local.
            unsafe { curand::curandCreatePoissonDistribution(lambda, &mut raw) }?;
            Ok(Distribution(raw))
        });
        handle.map(Self)
    }

    /// What to pass to a kernel, whose launch must declare [`access`](Self::access).
    pub fn address(&self) -> PoissonAddress {
        PoissonAddress(self.as_raw().addr() as u64)
    }

    /// cuRAND's handle, which stays ours.
    pub fn as_raw(&self) -> curandDiscreteDistribution_t {
        self.0.get().0
    }

    /// A read of the table, which keeps it alive for the work that declares it.
    pub fn access(&self) -> Access<'_> {
        self.0.access()
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        self.0.context()
    }
}
