//! What a device must be able to do: hold dense buffers and run kernels, jobs and routines.
//!
//! Calls may come from many threads at once. A back end may queue work and return, provided that
//! work takes effect in the order of the calls and that dropping a [`Storage`] with work queued on
//! it is safe. Nothing of size zero reaches a back end, except through [`Backend::allocate`].
//!
//! An index that is outside its axis fails the call that meets it, or else the next that waits.

#[cfg(feature = "cpu")]
pub(crate) mod cpu;
#[cfg(feature = "cuda")]
pub(crate) mod cuda;
#[cfg(any(feature = "cuda", feature = "opencl"))]
mod generated;
mod in_place;
#[cfg(feature = "opencl")]
pub(crate) mod opencl;
mod storage;
#[cfg(feature = "linalg")]
pub(crate) mod written;

use std::any::Any;
use std::fmt::Debug;

use cuda_kernel_ir::ScalarType;
use cuda_kernel_ir::fused::{Form, FusedKernel, Load, Operation, Output};
use cuda_kernel_ir::jobs::Job;
use smallvec::smallvec;

pub(crate) use self::in_place::{InPlace, Stretch};
pub(crate) use self::storage::{HostVec, Storage};
use crate::error::Result;
use crate::planner::Script;
use crate::routines::fft::Generator;
use crate::routines::{Call, Outcome, Routine};

/// One device, with its caches. Sizes in bytes have been checked to fit an `isize`.
pub(crate) trait Backend: Any + Debug + Send + Sync {
    /// The device's name for people, such as `NVIDIA H100 (CUDA device 0)`.
    fn name(&self) -> String;

    /// Fails if a library that is loaded on first use, such as the compiler, does not suit the device.
    fn check_libraries(&self) -> Result<()> {
        Ok(())
    }

    /// Room for `len` elements with any contents. Lack of memory is an error, never an abort.
    fn allocate(&self, element: ScalarType, len: usize) -> Result<Storage>;

    /// A buffer that holds a copy of `bytes`, which are aligned for `element`.
    fn upload(&self, element: ScalarType, bytes: &[u8]) -> Result<Storage>;

    /// [`Backend::upload`] of a vector that is no longer needed.
    #[cfg(feature = "files")]
    fn adopt(&self, element: ScalarType, host: HostVec) -> Result<Storage> {
        self.upload(element, host.bytes())
    }

    /// Waits for the buffer and copies all of it to `bytes`, which are aligned for its elements.
    fn download(&self, storage: &Storage, bytes: &mut [u8]) -> Result<()>;

    /// Waits for the buffer and returns its `len` elements in a new vector.
    ///
    /// The default fills a zeroed vector. Override it where the first touch of the pages can be
    /// made cheaper, or where the buffer is a vector that nothing else holds.
    fn download_new(&self, storage: Storage, element: ScalarType, len: usize) -> Result<HostVec> {
        let mut host = HostVec::zeroed(element, len)?;
        self.download(&storage, host.bytes_mut())?;
        Ok(host)
    }

    /// Hears of all the steps of a plan before the first is run, so that it can compile them together.
    fn compile_ahead(&self, _: &mut dyn Iterator<Item = &crate::planner::Work>) {}

    /// Runs a fused kernel.
    ///
    /// `inputs` match `structure.inputs`. `outputs` match `structure.outputs`, have
    /// [`FusedKernel::len_of`] elements each, and are unshared, so [`Storage::get_mut`] succeeds.
    fn run_kernel(
        &self,
        kernel: &FusedKernel,
        inputs: &[&Storage],
        outputs: &mut [Storage],
    ) -> Result<()>;

    /// Runs a job on the buffers that it describes. The outputs are unshared.
    fn run_job(&self, job: &Job, inputs: &[&Storage], outputs: &mut [Storage]) -> Result<()>;

    /// Changes a stretch of `target`, which is unshared. All that is read is read first.
    fn run_in_place(&self, work: &mut InPlace, target: &mut Storage) -> Result<()> {
        work.run_through_copy(self, target)
    }

    /// Whether nothing but this handle can read the buffer from now on.
    fn may_overwrite(&self, storage: &mut Storage) -> bool {
        storage.is_unshared()
    }

    /// Replaces a buffer of `len` elements with a copy, unless it may be overwritten.
    fn unshare(&self, storage: &mut Storage, element: ScalarType, len: usize) -> Result<()> {
        if self.may_overwrite(storage) {
            return Ok(());
        }
        let mut copy = self.allocate(element, len)?;
        if len > 0 {
            self.copy(storage, &mut copy, element, len)?;
        }
        *storage = copy;
        Ok(())
    }

    /// Copies all `len` elements of a buffer to one that is unshared.
    fn copy(
        &self,
        from: &Storage,
        to: &mut Storage,
        element: ScalarType,
        len: usize,
    ) -> Result<()> {
        self.run_kernel(&copying(element, len), &[from], std::slice::from_mut(to))
    }

    /// A way to repeat a loop's script without the host, if there is one that pays. If the script `stops`, its
    /// last parts are the step's number, the number at which to stop, and whether to take another step.
    fn replay(&self, _: &Script, _stops: bool) -> Option<Box<dyn Replay>> {
        None
    }

    /// Whether [`Backend::run_routine`] knows a routine. It is asked when an operation is recorded
    /// that can also be written with others.
    fn has_routine(&self, _: &dyn Routine) -> bool {
        false
    }

    /// Runs a routine, in as many passes as it needs, or leaves it to its fallback.
    ///
    /// An input may be overwritten if and only if [`Storage::get_mut`] succeeds on it, which it
    /// does for a temporary. Each output that the call wants has an unshared buffer, to be filled
    /// or replaced, and each other has none.
    fn run_routine(
        &self,
        _: &Call,
        _: &mut [Storage],
        _: &mut [Option<Storage>],
    ) -> Result<Outcome> {
        Ok(Outcome::NotHere)
    }

    /// The back end, if it compiles kernels.
    #[cfg(feature = "linalg")]
    fn compiler(&self) -> Option<&dyn written::Compiler> {
        None
    }

    /// The back end, if it generates Fourier transforms.
    fn fft_generator(&self) -> Option<&dyn Generator> {
        None
    }

    /// Whether work is only being recorded, so that nothing can be downloaded.
    fn is_capturing(&self) -> bool {
        false
    }

    /// The source text of what [`Backend::run_kernel`] would run, or `None` for a back end that
    /// interprets kernels. It compiles and runs nothing.
    fn source(&self, kernel: &FusedKernel) -> Result<Option<String>>;

    /// Waits for all queued work and reports its failure, if any.
    fn synchronize(&self) -> Result<()>;

    /// The most bytes of arguments that one kernel may take. The planner splits expressions so
    /// that 8 bytes for each buffer and number of a [`FusedKernel`] (16 for a scalar) leave 256 spare.
    fn parameter_bytes(&self) -> usize {
        4096
    }
}

/// Repeats one script on buffers of its own.
pub(crate) trait Replay: Send + Sync {
    /// The fewest steps for which a run pays.
    fn fewest(&self) -> usize;

    /// Takes from 1 to `most` steps, and under a condition all that are due. Returns the state after them
    /// and their number, or `None` if it turns out that it cannot run the script.
    fn run(
        &mut self,
        backend: &dyn Backend,
        script: &Script,
        state: &[Storage],
        most: usize,
    ) -> Result<Option<(Vec<Storage>, usize)>>;

    /// Whether this is one of its own buffers, of which no handle may be left when it runs again.
    fn holds(&self, storage: &Storage) -> bool;

    /// Whether it has run.
    fn is_recorded(&self) -> bool;
}

fn copying(element: ScalarType, len: usize) -> FusedKernel {
    let mut kernel = FusedKernel::default();
    kernel.domain.push(len);
    kernel.structure.inputs.push(element.into());
    let steps = smallvec![i64::from(len > 1)];
    let load = Load {
        input: 0,
        address: kernel.push_form(Form { offset: 0, steps }),
        guard: None,
        padding: None,
    };
    let value = kernel.push(element.into(), Operation::Load(load));
    kernel.structure.outputs.push(Output::new(value, None));
    kernel
}
