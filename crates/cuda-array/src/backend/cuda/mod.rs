//! The CUDA back end: generated kernels through NVRTC, some transforms through cuFFT and matrix
//! products through cuBLAS, all queued on one stream.

mod ahead;
pub(crate) mod buffer;
#[cfg(feature = "linalg")]
mod dense;
mod elements;
mod in_place;
mod interop;
mod label;
mod launch;
mod refusal;
mod replay;
mod routines;
mod transforms;

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use cuda_blas::Blas;
use cuda_driver::{Context, DeviceAttribute, DeviceBuffer, Stream};
use cuda_fft::PlanCache;
use cuda_kernel_ir::fused::FusedKernel;
use cuda_kernel_ir::jobs::Job;
use cuda_kernel_ir::{Profile, ScalarType};
use smallvec::SmallVec;

use self::buffer::{Buffer, Spares, bytes_mut};
pub use self::elements::DeviceElements;
pub(crate) use self::interop::lent;
pub use self::refusal::FromBufferError;
use super::generated::{KernelCache, Record, generate, planner_bytes};
use super::{Backend, HostVec, InPlace, Replay, Storage};
use crate::error::{Error, Result};
use crate::planner::Script;
use crate::routines::fft::{Fft, Generator};
use crate::routines::matmul::Matmul;
use crate::routines::{Call, Outcome, Routine};

struct Cuda {
    stream: Stream,
    shared: Arc<Shared>,
    /// The stream and the record of the arrays' own device, even while `stream` is a caller's.
    home: Arc<(Stream, Record<DeviceBuffer<u8>>)>,
}

/// What all the streams of a context have in common.
struct Shared {
    name: String,
    profile: Profile,
    /// Whether NVRTC has `--minimal`, which spares it the declarations of textures and of the runtime.
    compiles_minimal: bool,
    kernels: KernelCache<launch::Function>,
    plans: PlanCache,
    transforms: transforms::Transforms,
    blas: OnceLock<Blas>,
    /// Whether cuBLAS is installed. Without it, products are fused kernels.
    has_blas: OnceLock<bool>,
    #[cfg(feature = "linalg")]
    solver: OnceLock<cuda_solver::Solver>,
    spares: Arc<Spares>,
    /// Which way the next long launch goes, of those that can turn.
    is_backward: AtomicBool,
}

/// The device with this ordinal, on a stream of its own.
pub(crate) fn open(ordinal: usize) -> Result<Arc<dyn Backend>> {
    Ok(Cuda::on(&Context::new(ordinal)?.new_stream()?)?)
}

impl Cuda {
    /// The one back end of a stream.
    fn on(stream: &Stream) -> Result<Arc<Self>> {
        static OPEN: Mutex<Vec<Weak<Cuda>>> = Mutex::new(Vec::new());
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        open.retain(|known| known.strong_count() > 0);
        let mut shared = None;
        for known in open.iter().filter_map(Weak::upgrade) {
            if known.stream == *stream {
                return Ok(known);
            } else if known.stream.context() == stream.context() {
                shared = Some(known.shared.clone());
            }
        }
        let shared = match shared {
            Some(shared) => shared,
            None => Arc::new(Shared::new(stream.context())?),
        };
        let cuda = Arc::new(Self {
            stream: stream.clone(),
            shared,
            home: Arc::new((stream.clone(), Record::default())),
        });
        open.push(Arc::downgrade(&cuda));
        Ok(cuda)
    }

    /// The same device, with its work queued on another stream of its context.
    fn on_stream(&self, stream: &Stream) -> Self {
        Self {
            stream: stream.clone(),
            shared: self.shared.clone(),
            home: self.home.clone(),
        }
    }

    /// Fails if some kernel has met an index that is outside its axis.
    fn check_record(&self) -> Result<()> {
        let (stream, record) = &*self.home;
        record.check(
            |buffer, bytes| {
                Ok(stream
                    .download_into(buffer, bytes)
                    .map(|()| !buffer.is_unique())?)
            },
            |buffer, zeros| Ok(stream.upload_into(zeros, buffer)?),
        )
    }
}

impl Shared {
    fn new(context: &Context) -> Result<Self> {
        let compiles_minimal = cuda_nvrtc::version()? >= (12, 4);
        let device = context.device();
        let units = device.attribute(DeviceAttribute::MULTIPROCESSOR_COUNT)?;
        Ok(Self {
            name: format!("{} (CUDA device {})", device.name()?, device.ordinal()),
            profile: Profile::CUDA.with_compute_units(units.unsigned_abs()),
            compiles_minimal,
            kernels: KernelCache::new(),
            plans: PlanCache::new(context),
            transforms: transforms::Transforms::new(context)?,
            blas: OnceLock::new(),
            has_blas: OnceLock::new(),
            #[cfg(feature = "linalg")]
            solver: OnceLock::new(),
            spares: Arc::default(),
            is_backward: AtomicBool::new(false),
        })
    }
}

impl Backend for Cuda {
    fn name(&self) -> String {
        self.shared.name.clone()
    }

    fn check_libraries(&self) -> Result<()> {
        cuda_nvrtc::check_can_compile_for(self.stream.context().device())?;
        Ok(())
    }

    fn allocate(&self, element: ScalarType, len: usize) -> Result<Storage> {
        Ok(Storage::new(self.buffer(len * element.size())?))
    }

    fn upload(&self, _: ScalarType, bytes: &[u8]) -> Result<Storage> {
        let mut buffer = self.buffer(bytes.len())?;
        self.stream.upload_into(bytes, buffer.memory_mut())?;
        Ok(Storage::new(buffer))
    }

    fn download(&self, storage: &Storage, bytes: &mut [u8]) -> Result<()> {
        let memory = storage.get::<Buffer>().memory();
        self.stream.download_into(memory, bytes)?;
        self.check_record()
    }

    fn download_new(&self, storage: Storage, element: ScalarType, _: usize) -> Result<HostVec> {
        let (stream, bytes) = (&self.stream, storage.get::<Buffer>().memory().slice(..));
        let host = match HostVec::word_size(element) {
            1 => HostVec::Align1(stream.download(bytes)?),
            2 => HostVec::Align2(stream.download(bytes.cast()?)?),
            4 => HostVec::Align4(stream.download(bytes.cast()?)?),
            _ => HostVec::Align8(stream.download(bytes.cast()?)?),
        };
        self.check_record().map(|()| host)
    }

    fn compile_ahead(&self, plan: &mut dyn Iterator<Item = &crate::planner::Work>) {
        self.compile_missing(plan);
    }

    fn run_kernel(
        &self,
        kernel: &FusedKernel,
        inputs: &[&Storage],
        outputs: &mut [Storage],
    ) -> Result<()> {
        self.launch(
            kernel,
            &self.shared.profile,
            inputs,
            &mut outputs.iter_mut().map(bytes_mut),
        )
    }

    fn run_job(&self, job: &Job, inputs: &[&Storage], outputs: &mut [Storage]) -> Result<()> {
        self.launch_job(job, inputs, &mut outputs.iter_mut().map(bytes_mut))
    }

    fn run_in_place(&self, work: &mut InPlace, target: &mut Storage) -> Result<()> {
        self.launch_in_place(work, target)
    }

    /// A graph that holds the memory reads it in each replay.
    fn may_overwrite(&self, storage: &mut Storage) -> bool {
        (storage.get_mut::<Buffer>()).is_some_and(|buffer| buffer.memory().is_unique())
    }

    fn replay(&self, script: &Script, stops: bool) -> Option<Box<dyn Replay>> {
        Some(Box::new(replay::Steps::new(script, stops)?))
    }

    fn has_routine(&self, routine: &dyn Routine) -> bool {
        routine.downcast::<Fft>().is_some()
            || (routine.downcast::<Matmul>().is_some() && self.has_blas())
    }

    fn run_routine(
        &self,
        call: &Call,
        inputs: &mut [Storage],
        outputs: &mut [Option<Storage>],
    ) -> Result<Outcome> {
        #[cfg(feature = "linalg")]
        if let Some(batch) = crate::routines::dense::DenseBatch::of(call).filter(|it| it.by_library)
        {
            return self
                .run_dense(&batch, inputs, outputs)
                .map(|()| Outcome::Done);
        }
        let outputs = outputs.iter_mut().map(|slot| slot.as_mut().map(bytes_mut));
        self.call(call, inputs, &mut outputs.collect::<SmallVec<[_; 2]>>())
    }

    #[cfg(feature = "linalg")]
    fn compiler(&self) -> Option<&dyn super::written::Compiler> {
        Some(self)
    }

    fn fft_generator(&self) -> Option<&dyn Generator> {
        Some(self)
    }

    fn is_capturing(&self) -> bool {
        self.stream.is_capturing()
    }

    fn source(&self, kernel: &FusedKernel) -> Result<Option<String>> {
        Ok(Some(generate(kernel, &self.shared.profile)?.source))
    }

    fn synchronize(&self) -> Result<()> {
        self.stream.synchronize()?;
        self.check_record()
    }

    fn parameter_bytes(&self) -> usize {
        planner_bytes(4096)
    }
}

impl fmt::Debug for Cuda {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {:?}", self.shared.name, self.stream)
    }
}

macro_rules! library_errors {
    ($($error:ty),*) => {$(
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                Self::new(error.kind(), error)
            }
        }
    )*};
}
library_errors!(
    cuda_driver::Error,
    cuda_nvrtc::Error,
    cuda_fft::CudaFftError
);
