//! Finding a GPU, and its names.

use std::ffi::CString;

use cuda_driver::{Device, DeviceUuid};
use cuda_sys::nvml::{self as sys, nvmlDevice_t, nvmlReturn_t};

use crate::system::{answer, start, text};
use crate::{Error, ErrorKind, Result};

/// A GPU or MIG instance as NVML sees it. Each of its methods takes a new reading.
///
/// ```no_run
/// for gpu in cuda_nvml::Monitor::all()? {
///     println!("{} ({}): {} C", gpu.name()?, gpu.uuid()?, gpu.temperature_celsius()?);
/// }
/// # Ok::<(), cuda_nvml::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[doc(alias = "nvmlDevice_t")]
pub struct Monitor(nvmlDevice_t);

// SAFETY: NVML is thread-safe, and a handle is valid until a shutdown that never comes.
unsafe impl Send for Monitor {}
// SAFETY: as for `Send`.
unsafe impl Sync for Monitor {}

impl Monitor {
    /// Every GPU that this process may use. NVML ignores `CUDA_VISIBLE_DEVICES` and has an order of
    /// its own, so use [`of`](Self::of) for a CUDA device.
    #[doc(alias = "nvmlDeviceGetCount", alias = "nvmlDeviceGetHandleByIndex")]
    pub fn all() -> Result<Vec<Self>> {
        start()?;
        // SAFETY: the call writes one number.
        let count = answer(|count| unsafe { sys::nvmlDeviceGetCount_v2(count) })?;
        // SAFETY: the call writes one handle.
        let open = |index| answer(|raw| unsafe { sys::nvmlDeviceGetHandleByIndex_v2(index, raw) });
        // The count includes GPUs that a container or a cgroup keeps from us.
        (0..count)
            .map(|index| open(index).map(Self))
            .filter(|found| !failed_with(found, nvmlReturn_t::NVML_ERROR_NO_PERMISSION))
            .collect()
    }

    /// That of a CUDA device, which is matched by its UUID.
    ///
    /// ```no_run
    /// let context = cuda_driver::Context::new(0)?;
    /// let gpu = cuda_nvml::Monitor::of(context.device())?;
    /// # Ok::<(), cuda_nvml::Error>(())
    /// ```
    pub fn of(device: Device) -> Result<Self> {
        Self::from_uuid(device.uuid()?)
    }

    /// The GPU or MIG instance with this identifier. It does not load the CUDA driver.
    ///
    /// ```no_run
    /// let gpu = cuda_nvml::Monitor::from_uuid("GPU-00112233-4455-6677-8899-aabbccddeeff".parse()?)?;
    /// # Ok::<(), cuda_nvml::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`NoDevice`](ErrorKind::NoDevice), if there is none.
    #[doc(alias = "nvmlDeviceGetHandleByUUID")]
    pub fn from_uuid(uuid: DeviceUuid) -> Result<Self> {
        start()?;
        // The bytes do not tell which of the two it is.
        for prefix in ["GPU", "MIG"] {
            let name = uuid.to_string().replace("GPU", prefix);
            let name = CString::new(name).expect("a UUID has no zero byte");
            // SAFETY: the name is terminated, and the call writes one handle.
            let found = answer(|raw| unsafe { sys::nvmlDeviceGetHandleByUUID(name.as_ptr(), raw) });
            if !failed_with(&found, nvmlReturn_t::NVML_ERROR_NOT_FOUND) {
                return (found.map(Self)).map_err(|error| error.during(format!("finding {uuid}")));
            }
        }
        let message = format!("NVML knows no {uuid}; `nvidia-smi -L` lists those that it does");
        Err(Error::new(ErrorKind::NoDevice, message))
    }

    /// Its product name, such as `NVIDIA H200`.
    #[doc(alias = "nvmlDeviceGetName")]
    pub fn name(self) -> Result<String> {
        // SAFETY: the handle is valid, and the call writes at most `len` bytes.
        text(|bytes, len| unsafe { sys::nvmlDeviceGetName(self.0, bytes, len) })
    }

    /// Its unique identifier, by which [`Device::from_uuid`] finds it.
    #[doc(alias = "nvmlDeviceGetUUID")]
    pub fn uuid(self) -> Result<DeviceUuid> {
        // SAFETY: the handle is valid, and the call writes at most `len` bytes.
        text(|bytes, len| unsafe { sys::nvmlDeviceGetUUID(self.0, bytes, len) })?.parse()
    }

    /// NVML's handle, for the calls that this crate does not wrap.
    pub fn as_raw(self) -> nvmlDevice_t {
        self.0
    }
}

fn failed_with<T>(outcome: &Result<T>, status: nvmlReturn_t) -> bool {
    (outcome.as_ref()).is_err_and(|error| error.library_code() == Some(status.0))
}
