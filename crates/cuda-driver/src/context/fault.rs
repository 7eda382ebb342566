//! A context's first fatal fault: which kernel caused it, and whether anyone was told.

use std::ffi::c_int;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, Once, OnceLock};

use cuda_sys::driver::{self as sys, CUstream};

use crate::raw::lock;
use crate::{Device, Error, ErrorKind, process};

/// Whether each launch waits for its kernel. The variable is the driver's, so that the kernels of
/// other libraries wait too.
pub(crate) fn launches_block() -> bool {
    static BLOCK: LazyLock<bool> = LazyLock::new(|| {
        std::env::var_os("CUDA_LAUNCH_BLOCKING").is_some_and(|value| value == "1")
    });
    *BLOCK
}

#[derive(Default)]
pub(crate) struct Fault {
    first: OnceLock<Error>,
    kernel: OnceLock<String>,
    is_told: Arc<AtomicBool>,
}

impl Fault {
    /// The error of any call after the fault, if there has been one.
    #[inline(always)]
    pub(super) fn check(&self) -> Result<(), Error> {
        match self.first.get() {
            Some(first) => Err(self.report(self.after(first))),
            None => Ok(()),
        }
    }

    /// Remembers `error` if it is the first fault, and returns what to tell the caller.
    pub(super) fn note(&self, mut error: Error) -> Error {
        if !error.claim_fault() {
            return error;
        }
        // The other codes are for faults of the hardware and the system.
        let is_a_kernels = error
            .code()
            .is_some_and(|code| (700..=721).contains(&code.as_raw()));
        if is_a_kernels && !launches_block() {
            error = error.noting(
                ". Any earlier launch may be the cause; set CUDA_LAUNCH_BLOCKING=1 to learn which",
            );
        }
        match self.first.set(error.clone()) {
            Ok(()) => error,
            Err(_) => self.first.get().map_or(error, |first| self.after(first)),
        }
    }

    /// Notes that `error` goes to a caller, as that of a `Drop` does not.
    #[cold]
    pub(super) fn report(&self, error: Error) -> Error {
        if error.kind() == ErrorKind::DeviceFault && self.first.get().is_some() {
            self.is_told.store(true, Relaxed);
        }
        error
    }

    /// Has later errors name this kernel, unless another was named first.
    pub(crate) fn blame(&self, kernel: &str) {
        self.kernel.get_or_init(|| kernel.to_owned());
    }

    #[cold]
    fn after(&self, first: &Error) -> Error {
        let place = self.kernel.get().map(|name| format!(" in `{name}`"));
        let place = place.unwrap_or_default();
        (first.clone()).during(format_args!(
            "the context is unusable after an earlier fault{place}"
        ))
    }

    /// Logs a fault that no call has returned. It does not wait for work that is still running.
    ///
    /// # Safety
    /// `stream` is a live stream of the current context, and is not capturing.
    pub(super) unsafe fn log_if_unreported(self, device: Device, stream: CUstream) {
        if self.first.get().is_none() {
            // SAFETY: as the caller promises. Every stream reports a fault.
            let _ = unsafe { sys::cuStreamQuery(stream) }.map_err(|error| self.note(error.into()));
        }
        if let Some(untold) = self.untold(device) {
            untold.log();
        }
    }

    /// Has the exit log a fault that a `Drop` has met, unless it is reported or logged by then. The
    /// context may never be dropped, as that of an array device is not.
    #[cold]
    pub(super) fn log_at_exit(&self, device: Device) {
        static UNTOLD: Mutex<Vec<Untold>> = Mutex::new(Vec::new());
        unsafe extern "C" {
            safe fn atexit(handler: extern "C" fn()) -> c_int;
        }
        extern "C" fn log_all() {
            // A thread that has been stopped, or left behind by a fork, may hold the lock.
            if let Ok(all) = UNTOLD.try_lock() {
                process::contain(|| all.iter().for_each(Untold::log));
            }
        }

        let Some(new) = self.untold(device) else {
            return;
        };
        static HANDLER: Once = Once::new();
        HANDLER.call_once(|| _ = atexit(log_all));
        let mut all = lock(&UNTOLD);
        all.retain(|old| !old.is_told.load(Relaxed) && !Arc::ptr_eq(&old.is_told, &new.is_told));
        all.push(new);
    }

    fn untold(&self, device: Device) -> Option<Untold> {
        let (fault, gpu) = (self.first.get()?, device.ordinal());
        Some(Untold {
            message: format!("GPU {gpu} had a fault that no call reported: {fault}"),
            is_told: self.is_told.clone(),
        })
    }
}

/// What to say about a fault, if no one has been told by then.
struct Untold {
    message: String,
    is_told: Arc<AtomicBool>,
}

impl Untold {
    fn log(&self) {
        if self.is_told.swap(true, Relaxed) {
            return;
        }
        if log::max_level() == log::LevelFilter::Off {
            // With no logger, the program would seem to have succeeded.
            let _ = writeln!(io::stderr(), "managed-cuda: {}", self.message);
        } else {
            log::error!("{}", self.message);
        }
    }
}
