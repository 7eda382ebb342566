//! NCCL's handle, its configuration and its errors.

use std::ffi::c_int;
use std::sync::atomic::{AtomicU8, Ordering};
use std::{mem, ptr};

use cuda_driver::{Error, Result};
use cuda_sys::nccl::{self, ncclComm_t, ncclConfig_t, ncclResult_t};

pub(crate) type RawResult = std::result::Result<(), cuda_sys::Error<ncclResult_t>>;

/// Null before it is made, and once the watchdog has taken it.
pub(crate) struct Raw(pub(crate) ncclComm_t);

// SAFETY: any thread may use a communicator, one at a time.
unsafe impl Send for Raw {}

/// The configuration of NCCL 2.16, which ends after `blocking`. Later releases fill in the rest.
pub(crate) fn config() -> ncclConfig_t {
    // SAFETY: it holds integers and pointers, which may be zero.
    let mut config: ncclConfig_t = unsafe { mem::zeroed() };
    config.size = mem::offset_of!(ncclConfig_t, minCTAs);
    config.magic = 0xcafe_beef;
    config.version = 2_16_05;
    // A call that blocks cannot be given a deadline.
    config.blocking = 0;
    // It lies in that release's padding. This value means "not set".
    config.cgaClusterSize = c_int::MIN;
    config
}

/// Whether NCCL has no work left on the host.
///
/// # Safety
/// The caller has `raw` to itself, and it is live or null.
pub(crate) unsafe fn is_idle(raw: ncclComm_t) -> Result<bool> {
    let mut code = ncclResult_t::ncclSuccess;
    // SAFETY: the caller's promise.
    unsafe { nccl::ncclCommGetAsyncError(raw, &mut code) }?;
    match code {
        ncclResult_t::ncclSuccess => Ok(true),
        ncclResult_t::ncclInProgress => Ok(false),
        _ => Err(explained(cuda_sys::Error::Status {
            function: "ncclCommGetAsyncError",
            code,
        })),
    }
}

/// Adds NCCL's last warning, which says more than its status.
pub(crate) fn explained(error: cuda_sys::Error<ncclResult_t>) -> Error {
    // SAFETY: the communicator is not used, and may be null.
    let text = unsafe { nccl::ncclGetLastError(ptr::null_mut()) }.unwrap_or(ptr::null());
    // SAFETY: it is a static buffer whose last byte is always zero. Other threads of NCCL may be writing
    // it, so each byte is read once.
    let byte = |at| unsafe { (*text.add(at).cast::<AtomicU8>()).load(Ordering::Relaxed) };
    let bytes = (0..).take_while(|_| !text.is_null()).map(byte);
    let bytes: Vec<_> = bytes.take_while(|&byte| byte != 0).collect();
    match String::from_utf8_lossy(&bytes).trim() {
        "" => error.into(),
        text => Error::from(error).noting(format_args!("; NCCL last said: {text}")),
    }
}
