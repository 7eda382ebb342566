//! The back end that needs nothing installed.
//!
//! Kernels are interpreted a block at a time (see [`kernel`]), transforms go to `rustfft` and
//! products to [`matmul`]. Large jobs are spread over rayon's current pool, and every call
//! returns with its work done.

#[cfg(feature = "linalg")]
mod dense;
mod fft;
mod jobs;
mod kernel;
mod matmul;
mod memory;
mod ops;
mod parallel;
#[cfg(feature = "linalg")]
mod sparse;
mod workers;

use std::sync::Arc;

use cuda_basic_types::ErrorKind;
use cuda_kernel_ir::ScalarType;
use cuda_kernel_ir::fused::FusedKernel;
use cuda_kernel_ir::jobs::Job;
use smallvec::SmallVec;

use self::fft::Transforms;
use self::memory::{Buffer, Pool};
use self::workers::Workers;
use super::in_place::Found;
use super::{Backend, HostVec, InPlace, Storage};
use crate::error::{Error, Result};
use crate::routines::fft::{Fft, FftBatch};
use crate::routines::matmul::{Matmul, MatmulBatch};
use crate::routines::{Call, Outcome, Routine};

/// The host's processors and memory.
#[derive(Debug, Default)]
struct CpuBackend {
    pool: Arc<Pool>,
    single: Transforms<f32>,
    double: Transforms<f64>,
}

/// The bytes of one of this back end's buffers, which may be written if it is unshared.
#[cfg(feature = "cuda")]
pub(crate) fn address_of(storage: &mut Storage) -> *mut u8 {
    match storage.get_mut::<Buffer>() {
        Some(buffer) => buffer.bytes_mut().as_mut_ptr(),
        None => storage.get::<Buffer>().bytes().as_ptr().cast_mut(),
    }
}

/// A buffer that reads other code's memory.
pub(crate) fn lent(memory: Box<dyn AsRef<[u8]> + Send + Sync>) -> Storage {
    Buffer::lent(memory)
}

pub(crate) fn open() -> Arc<dyn Backend> {
    workers::note_process();
    Arc::new(CpuBackend::default())
}

impl Backend for CpuBackend {
    fn name(&self) -> String {
        match Workers::current().count() {
            1 => "CPU (1 thread)".into(),
            threads => format!("CPU ({threads} threads)"),
        }
    }

    fn allocate(&self, element: ScalarType, len: usize) -> Result<Storage> {
        Ok(Storage::new(self.pool.allocate(element, len)?))
    }

    fn upload(&self, element: ScalarType, bytes: &[u8]) -> Result<Storage> {
        Ok(stored(element, self.pool.copy_of(element, bytes)?))
    }

    #[cfg(feature = "files")]
    fn adopt(&self, element: ScalarType, host: HostVec) -> Result<Storage> {
        Ok(stored(element, Buffer::unpooled(element, host)))
    }

    fn download(&self, storage: &Storage, bytes: &mut [u8]) -> Result<()> {
        parallel::copy(contents(storage), bytes);
        Ok(())
    }

    fn download_new(&self, storage: Storage, element: ScalarType, _: usize) -> Result<HostVec> {
        let buffer = match storage.try_unwrap::<Buffer>() {
            Ok(buffer) => buffer,
            Err(shared) => self.pool.copy_of(element, contents(&shared))?,
        };
        Ok(buffer.into_host())
    }

    fn run_kernel(
        &self,
        kernel: &FusedKernel,
        inputs: &[&Storage],
        outputs: &mut [Storage],
    ) -> Result<()> {
        let inputs: SmallVec<[_; 8]> = inputs.iter().map(|input| contents(input)).collect();
        let mut outputs: SmallVec<[_; 2]> = outputs.iter_mut().map(contents_mut).collect();
        match kernel.structure.staging {
            None => kernel::run(kernel, &inputs, &mut outputs),
            Some(_) => kernel::run_staged(kernel, &inputs, &mut outputs, &self.pool),
        }
    }

    fn run_job(&self, job: &Job, inputs: &[&Storage], outputs: &mut [Storage]) -> Result<()> {
        let inputs: SmallVec<[_; 3]> = inputs.iter().map(|input| contents(input)).collect();
        let mut outputs: SmallVec<[_; 2]> = outputs.iter_mut().map(contents_mut).collect();
        jobs::run(job, &inputs, &mut outputs, &self.pool)
    }

    fn run_in_place(&self, work: &mut InPlace, target: &mut Storage) -> Result<()> {
        let Some(written) = work.written_apart() else {
            return work.run_through_copy(self, target);
        };
        let (before, rest) = contents_mut(target).split_at_mut(written.start);
        let (output, after) = rest.split_at_mut(written.len());
        let mut inputs = SmallVec::<[&[u8]; 4]>::new();
        for number in 0..work.inputs.len() {
            inputs.push(match work.find(number) {
                Found::Elsewhere(other, bytes) => &contents(other)[bytes],
                Found::Before(bytes) => &before[bytes],
                Found::After(bytes) => &after[bytes],
            });
        }
        kernel::run(&work.kernel, &inputs, &mut [output])
    }

    fn has_routine(&self, routine: &dyn Routine) -> bool {
        routine.downcast::<Fft>().is_some() || routine.downcast::<Matmul>().is_some()
    }

    fn run_routine(
        &self,
        call: &Call,
        inputs: &mut [Storage],
        outputs: &mut [Option<Storage>],
    ) -> Result<Outcome> {
        #[cfg(feature = "linalg")]
        if let Some(batch) = crate::routines::dense::DenseBatch::of(call) {
            return dense::run(call, &batch, inputs, outputs).map(|()| Outcome::Done);
        } else if let (Some(sizes), [Some(output)]) = (
            crate::routines::sparse::SparseSizes::of(call),
            &mut *outputs,
        ) {
            sparse::run(
                sizes,
                call.outputs[0].signature.element,
                inputs,
                contents_mut(output),
            );
            return Ok(Outcome::Done);
        }
        if let (Some(fft), [Some(output)]) = (FftBatch::of(call), &mut *outputs) {
            let output = contents_mut(output);
            match fft.double {
                false => self.single.run(&fft, &mut inputs[0], output, &self.pool)?,
                true => self.double.run(&fft, &mut inputs[0], output, &self.pool)?,
            }
        } else if let (Some(product), [Some(output)]) = (MatmulBatch::of(call), outputs) {
            let (left, right) = (contents(&inputs[0]), contents(&inputs[1]));
            matmul::run(&product, left, right, contents_mut(output))?;
        } else {
            return Ok(Outcome::NotHere);
        }
        Ok(Outcome::Done)
    }

    fn source(&self, _: &FusedKernel) -> Result<Option<String>> {
        Ok(None)
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }
}

/// Elements that come from outside.
fn stored(element: ScalarType, mut buffer: Buffer) -> Storage {
    if element == ScalarType::Bool {
        // Every operation relies on a truth value being 0 or 1.
        for byte in buffer.bytes_mut() {
            *byte = u8::from(*byte != 0);
        }
    }
    Storage::new(buffer)
}

fn contents(storage: &Storage) -> &[u8] {
    storage.get::<Buffer>().bytes()
}

fn contents_mut(storage: &mut Storage) -> &mut [u8] {
    let buffer = storage.get_mut::<Buffer>();
    buffer.expect("an unshared buffer").bytes_mut()
}

/// The error for an operation that this back end has no loop for.
#[cold]
fn unsupported(operation: &dyn std::fmt::Debug, element: ScalarType) -> Error {
    let message = format!("the CPU back end cannot run {operation:?} for {element}");
    Error::new(ErrorKind::Unsupported, message)
}
