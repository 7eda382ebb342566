//! Starting NVML, and the forms that its answers take.

use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicBool, Ordering};

use cuda_sys::nvml::{self as sys, nvmlReturn_t};

use crate::Result;

pub(crate) type Status = Result<(), cuda_sys::Error<nvmlReturn_t>>;

/// NVML counts its starts, and this one is never undone, so handles stay valid.
pub(crate) fn start() -> Result<()> {
    static STARTED: AtomicBool = AtomicBool::new(false);
    if !STARTED.load(Ordering::Acquire) {
        // SAFETY: the call takes no arguments, and any threads may make it, any number of times.
        unsafe { sys::nvmlInit_v2() }?;
        STARTED.store(true, Ordering::Release);
    }
    Ok(())
}

/// The value that `query` writes.
pub(crate) fn answer<T: Default>(query: impl FnOnce(&mut T) -> Status) -> Result<T> {
    let mut value = T::default();
    query(&mut value)?;
    Ok(value)
}

/// The string that `query` writes to a buffer of the given length.
pub(crate) fn text(query: impl FnOnce(*mut c_char, u32) -> Status) -> Result<String> {
    const LONGEST: u32 = sys::NVML_DEVICE_NAME_V2_BUFFER_SIZE;
    let mut bytes = [0u8; LONGEST as usize + 1];
    query(bytes.as_mut_ptr().cast(), LONGEST)?;
    let text = CStr::from_bytes_until_nul(&bytes).unwrap_or_default();
    Ok(text.to_string_lossy().into_owned())
}

/// The release of the display driver, such as `580.65.06`.
///
/// ```no_run
/// println!("driver {}", cuda_nvml::driver_release()?);
/// # Ok::<(), cuda_nvml::Error>(())
/// ```
#[doc(alias = "nvmlSystemGetDriverVersion")]
pub fn driver_release() -> Result<String> {
    start()?;
    // SAFETY: the call writes at most `len` bytes.
    text(|bytes, len| unsafe { sys::nvmlSystemGetDriverVersion(bytes, len) })
}
