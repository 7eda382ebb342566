//! The OpenCL back end: generated kernels on one in-order queue. It has no library, so matrix
//! products and transforms are such kernels too.

mod device;
#[cfg(feature = "cuda")]
pub(crate) mod foreign;
mod guard;
mod handle;
mod launch;
mod memory;
#[cfg(target_os = "linux")]
mod privileged;
mod queue;
mod transforms;

use std::sync::Arc;

use cuda_kernel_ir::fused::FusedKernel;
use cuda_kernel_ir::jobs::Job;
use cuda_kernel_ir::{Profile, ScalarType};
use opencl3::context::Context;

pub use self::device::OpenClDevice;
use self::guard::guarded;
use self::handle::failure;
use self::launch::Function;
use self::memory::Pool;
use self::queue::Queue;
use super::generated::{KernelCache, Record, generate, planner_bytes};
use super::{Backend, Storage};
use crate::routines::fft::{Generator, Lengths};
use crate::routines::{Call, Outcome};
use crate::{Error, ErrorKind, Result};

#[derive(Debug)]
struct OpenCl {
    device: OpenClDevice,
    profile: Profile,
    kernels: KernelCache<Arc<Function>>,
    lengths: Lengths,
    record: Record<Storage>,
    pool: Arc<Pool>,
    queue: Queue,
    context: Context,
}

impl OpenCl {
    fn new(device: OpenClDevice) -> Result<Self> {
        let context = Context::from_device(&device.facts.device)
            .map_err(|code| failure(format_args!("open {device}"), code))?;
        Ok(Self {
            profile: device.profile(),
            kernels: KernelCache::new(),
            lengths: Lengths::default(),
            record: Record::default(),
            pool: Arc::default(),
            queue: Queue::new(&context, &device)?,
            context,
            device,
        })
    }

    fn fill(&self, bytes: &[u8], output: &mut Storage) -> Result<()> {
        let buffer = output.get_mut().expect("an unshared buffer");
        self.with_reclaim(|| self.queue.write(bytes, buffer))
    }

    /// Fails if some kernel has met an index that is outside its axis.
    fn check_record(&self) -> Result<()> {
        self.record.check(
            |record, bytes| guarded(|| self.queue.read(record.get(), bytes)).map(|()| false),
            |record, zeros| self.fill(zeros, record),
        )
    }
}

impl Backend for OpenCl {
    fn name(&self) -> String {
        self.device.to_string()
    }

    fn allocate(&self, element: ScalarType, len: usize) -> Result<Storage> {
        if element.real() == ScalarType::F64 && !self.device.has_f64() {
            let device = &self.device;
            let message = format!("{device} has no double precision, so no arrays of {element}");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        Ok(Storage::new(self.buffer(len * element.size())?))
    }

    fn upload(&self, element: ScalarType, bytes: &[u8]) -> Result<Storage> {
        let mut storage = self.allocate(element, bytes.len() / element.size())?;
        self.fill(bytes, &mut storage)?;
        Ok(storage)
    }

    fn download(&self, storage: &Storage, bytes: &mut [u8]) -> Result<()> {
        guarded(|| self.queue.read(storage.get(), bytes))?;
        self.check_record()
    }

    fn run_kernel(
        &self,
        kernel: &FusedKernel,
        inputs: &[&Storage],
        outputs: &mut [Storage],
    ) -> Result<()> {
        self.launch(kernel, &kernel.parameters, inputs, outputs)
    }

    fn run_job(&self, job: &Job, inputs: &[&Storage], outputs: &mut [Storage]) -> Result<()> {
        self.launch(job, &job.parameters(), inputs, outputs)
    }

    fn run_routine(
        &self,
        call: &Call,
        inputs: &mut [Storage],
        outputs: &mut [Option<Storage>],
    ) -> Result<Outcome> {
        self.launch_transform(call, inputs, outputs)
    }

    fn source(&self, kernel: &FusedKernel) -> Result<Option<String>> {
        Ok(Some(generate(kernel, &self.profile)?.source))
    }

    fn synchronize(&self) -> Result<()> {
        guarded(|| self.queue.finish())?;
        self.check_record()
    }

    #[cfg(feature = "linalg")]
    fn compiler(&self) -> Option<&dyn super::written::Compiler> {
        Some(self)
    }

    fn fft_generator(&self) -> Option<&dyn Generator> {
        Some(self)
    }

    fn parameter_bytes(&self) -> usize {
        planner_bytes(self.device.limits.parameter_bytes)
    }
}
