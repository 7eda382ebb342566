//! Finding GPUs and asking about them.

mod attribute;
mod identity;
mod link;

use std::ffi::{CStr, c_int};
use std::sync::atomic::{AtomicBool, Ordering};

pub use attribute::DeviceAttribute;
use cuda_sys::driver::{self as sys, CUdevice, CUresult};
use cuda_sys::process::{is_child, note_driver_started};
pub use identity::DeviceUuid;
pub use link::{AtomicOperation, AtomicSupport, PeerLink};

use crate::raw::output;
use crate::{Error, ErrorKind, Result, process};

/// The newest CUDA version that the installed driver supports, as (major, minor).
#[doc(alias = "cuDriverGetVersion")]
pub fn driver_version() -> Result<(u32, u32)> {
    process::check_may_call()?;
    // SAFETY: the call writes one integer.
    let packed = output(|version| unsafe { sys::cuDriverGetVersion(version) })? as u32;
    Ok((packed / 1000, packed % 1000 / 10))
}

/// Fails if the driver is for a CUDA version before `needed`.
pub(crate) fn require_driver(needed: (u32, u32), feature: &str) -> Result<()> {
    let found = driver_version()?;
    if found >= needed {
        return Ok(());
    }
    let message = format!(
        "{feature} needs a driver for CUDA {}.{}, and this one is for {}.{}; update the driver",
        needed.0, needed.1, found.0, found.1
    );
    Err(Error::new(ErrorKind::Unsupported, message))
}

pub(crate) fn initialise() -> Result<()> {
    static DONE: AtomicBool = AtomicBool::new(false);
    process::check_may_call()?;
    if !DONE.load(Ordering::Acquire) {
        // SAFETY: the call takes no pointers, and may be repeated.
        unsafe { sys::cuInit(0) }.map_err(|error| match sys::library() {
            // This is the driver's answer if the parent initialised it in a way that we did not see.
            Ok(_) if is_child() && error.code() == Some(CUresult::CUDA_ERROR_NOT_INITIALIZED) => {
                process::after_fork()
            }
            Ok(library) => Error::from(error).during(library.path().display()),
            Err(_) => error.into(),
        })?;
        note_driver_started();
        DONE.store(true, Ordering::Release);
    }
    Ok(())
}

/// A GPU. To use it, make a [`Context`](crate::Context).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Device {
    ordinal: usize,
    raw: CUdevice,
}

impl Device {
    /// How many GPUs the driver sees, which may be none.
    #[doc(alias = "cuDeviceGetCount")]
    pub fn count() -> Result<usize> {
        match initialise() {
            Err(error) if error.is(CUresult::CUDA_ERROR_NO_DEVICE) => return Ok(0),
            other => other?,
        }
        // SAFETY: the call writes one integer.
        Ok(output(|count| unsafe { sys::cuDeviceGetCount(count) })? as usize)
    }

    /// The GPU with this number, counted from 0.
    #[doc(alias = "cuDeviceGet")]
    pub fn new(ordinal: usize) -> Result<Self> {
        initialise()?;
        let count = Self::count()?;
        if ordinal >= count {
            let driver = sys::library().map(|library| library.path().display().to_string());
            return Err(Error::new(
                ErrorKind::NoDevice,
                format!(
                    "there is no GPU {ordinal}: the driver ({}) sees {count} devices; \
                     check CUDA_VISIBLE_DEVICES",
                    driver.unwrap_or_default()
                ),
            ));
        }
        // SAFETY: the call writes one handle.
        let raw = output(|raw| unsafe { sys::cuDeviceGet(raw, ordinal as c_int) })?;
        Ok(Self { ordinal, raw })
    }

    /// Every GPU, in order.
    pub fn all() -> Result<Vec<Self>> {
        (0..Self::count()?).map(Self::new).collect()
    }

    /// The GPU behind a driver handle.
    pub fn from_raw(raw: CUdevice) -> Result<Self> {
        let found = Self::all()?.into_iter().find(|device| device.raw == raw);
        found.ok_or_else(|| Error::new(ErrorKind::NoDevice, format!("no GPU has handle {raw}")))
    }

    /// The driver's handle.
    pub fn as_raw(self) -> CUdevice {
        self.raw
    }

    /// Its number among the GPUs that this process sees.
    pub fn ordinal(self) -> usize {
        self.ordinal
    }

    /// The product name, such as `NVIDIA H100 80GB HBM3`.
    #[doc(alias = "cuDeviceGetName")]
    pub fn name(self) -> Result<String> {
        process::check_may_call()?;
        let mut name = [0u8; 256];
        // SAFETY: the call writes at most 255 of the 256 bytes.
        unsafe { sys::cuDeviceGetName(name.as_mut_ptr().cast(), 255, self.raw) }?;
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
        Ok(name.to_string_lossy().into_owned())
    }

    /// The architecture, as (major, minor): (9, 0) is `sm_90`.
    pub fn compute_capability(self) -> Result<(u32, u32)> {
        Ok((
            self.attribute(DeviceAttribute::COMPUTE_CAPABILITY_MAJOR)? as u32,
            self.attribute(DeviceAttribute::COMPUTE_CAPABILITY_MINOR)? as u32,
        ))
    }

    /// The size of its memory in bytes.
    #[doc(alias = "cuDeviceTotalMem")]
    pub fn total_memory(self) -> Result<usize> {
        process::check_may_call()?;
        // SAFETY: the call writes one integer.
        output(|bytes| unsafe { sys::cuDeviceTotalMem_v2(bytes, self.raw) })
    }

    /// One property. Those that say yes or no are 1 or 0.
    #[doc(alias = "cuDeviceGetAttribute")]
    pub fn attribute(self, attribute: DeviceAttribute) -> Result<i32> {
        process::check_may_call()?;
        // SAFETY: the call writes one integer.
        output(|value| unsafe { sys::cuDeviceGetAttribute(value, attribute.0, self.raw) })
            .map_err(|error| error.during(format_args!("reading {attribute:?}")))
    }

    /// Whether a yes-or-no attribute is set. One that the driver is too old to know is not.
    pub fn supports(self, attribute: DeviceAttribute) -> Result<bool> {
        match self.attribute(attribute) {
            Err(error) if error.is(CUresult::CUDA_ERROR_INVALID_VALUE) => Ok(false),
            value => Ok(value? != 0),
        }
    }

    /// Fails unless a yes-or-no attribute is set. `needs` says what the feature needs.
    pub(crate) fn require(self, attribute: DeviceAttribute, needs: &str) -> Result<()> {
        if self.supports(attribute)? {
            return Ok(());
        }
        let (major, minor) = self.compute_capability()?;
        let message = format!(
            "{needs}, and GPU {} (compute capability {major}.{minor}) lacks {attribute:?}",
            self.ordinal
        );
        Err(Error::new(ErrorKind::Unsupported, message))
    }
}
