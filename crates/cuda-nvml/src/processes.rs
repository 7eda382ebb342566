//! The processes that use a GPU.
//!
//! These are the `_v2` calls, whose record is the same in every driver of CUDA 12 and 13.

use cuda_sys::nvml::{self as sys, nvmlDevice_t, nvmlProcessInfo_v2_t, nvmlReturn_t};

use crate::system::Status;
use crate::{Monitor, Result};

/// Room for the processes that start between two calls.
const SPARE: u32 = 16;
const ATTEMPTS: usize = 8;

type Query = unsafe fn(nvmlDevice_t, *mut u32, *mut nvmlProcessInfo_v2_t) -> Status;

/// A process with a context on a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Process {
    /// Its id. Inside a container this may be the host's id for it.
    pub id: u32,
    /// The bytes of device memory that it holds. Windows' display driver model does not tell.
    pub memory: Option<u64>,
}

impl Monitor {
    /// The processes that have a CUDA context on it.
    ///
    /// ```no_run
    /// # let gpu = cuda_nvml::Monitor::all()?[0];
    /// let largest = gpu.compute_processes()?.into_iter().max_by_key(|process| process.memory);
    /// # Ok::<(), cuda_nvml::Error>(())
    /// ```
    #[doc(alias = "nvmlDeviceGetComputeRunningProcesses")]
    pub fn compute_processes(self) -> Result<Vec<Process>> {
        self.processes(sys::nvmlDeviceGetComputeRunningProcesses_v2)
    }

    /// The processes that have a context of a graphics API on it.
    ///
    /// ```no_run
    /// # let gpu = cuda_nvml::Monitor::all()?[0];
    /// let draws = !gpu.graphics_processes()?.is_empty();
    /// # Ok::<(), cuda_nvml::Error>(())
    /// ```
    #[doc(alias = "nvmlDeviceGetGraphicsRunningProcesses")]
    pub fn graphics_processes(self) -> Result<Vec<Process>> {
        self.processes(sys::nvmlDeviceGetGraphicsRunningProcesses_v2)
    }

    fn processes(self, query: Query) -> Result<Vec<Process>> {
        let too_few = Some(nvmlReturn_t::NVML_ERROR_INSUFFICIENT_SIZE);
        let (mut count, mut records) = (0u32, Vec::new());
        for attempt in 1..=ATTEMPTS {
            count = count.saturating_add(SPARE);
            records.resize(count as usize, nvmlProcessInfo_v2_t::default());
            // SAFETY: the handle is valid, and the call writes at most `count` records.
            match unsafe { query(self.as_raw(), &mut count, records.as_mut_ptr()) } {
                Ok(()) => break,
                Err(error) if error.code() == too_few && attempt < ATTEMPTS => {}
                Err(error) => return Err(error.into()),
            }
        }
        let process = |record: &nvmlProcessInfo_v2_t| Process {
            id: record.pid,
            memory: Some(record.usedGpuMemory).filter(|&bytes| bytes != u64::MAX),
        };
        Ok(records.iter().take(count as usize).map(process).collect())
    }
}
