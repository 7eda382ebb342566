//! Host functions that run in a stream's order.

use std::ffi::c_void;

use cuda_sys::driver::{self as sys, CUresult, CUstream};

use crate::process::{self, Job};
use crate::{Access, Result, Stream};

impl Stream {
    /// Has a driver thread run `callback` after the work enqueued so far. Later work waits for it.
    ///
    /// Keep it short, since callbacks may run one at a time. Inside it, this crate's calls fail, its
    /// drops are done later on another thread, and a panic goes no further. After a device fault
    /// the callback is dropped without being run. To reach a buffer, or in a capture, use
    /// [`run_on_host`](Self::run_on_host).
    #[doc(alias = "cuLaunchHostFunc", alias = "cuStreamAddCallback")]
    pub fn enqueue_callback(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        self.enqueue_job(&[], callback)
    }

    /// Runs `callback` once, as work that has these accesses.
    pub(super) fn enqueue_job(
        &self,
        accesses: &[Access<'_>],
        callback: impl FnOnce() + Send + 'static,
    ) -> Result<()> {
        // Should the stream be dropped, the context finds this work through its timeline.
        let timeline = self.timeline().clone();
        let job: Job = Box::new(move || {
            callback();
            drop(timeline);
        });
        self.check_not_capturing("a callback that runs once")?;
        let job = Box::into_raw(Box::new(job));
        // Unlike `cuLaunchHostFunc`, this calls back after a fault too, so the job is not leaked.
        // SAFETY: the driver calls `run` exactly once if it accepts the job, and otherwise never.
        unsafe {
            self.with_raw(accesses, |raw| {
                Ok(sys::cuStreamAddCallback(raw, Some(run), job.cast(), 0)?)
            })
            .inspect_err(|_| drop(Box::from_raw(job)))
        }
    }
}

/// # Safety
/// `job` is a boxed `Job`, which is given up.
unsafe extern "C" fn run(_: CUstream, status: CUresult, job: *mut c_void) {
    // SAFETY: as the caller promises.
    let job = *unsafe { Box::from_raw(job.cast::<Job>()) };
    process::run_as_callback(move || {
        if status == CUresult::CUDA_SUCCESS {
            job();
        } else {
            process::clean_up(move || drop(job));
        }
    });
}
