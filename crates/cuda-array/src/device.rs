//! Where arrays live.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::ErrorKind;
use crate::backend::Backend;
use crate::error::{Error, Result};

/// The back end behind an [`ArrayDevice`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// An NVIDIA GPU, through NVRTC, cuFFT and cuBLAS.
    Cuda,
    /// The host's processors.
    Cpu,
    /// A GPU or other processor with an OpenCL driver.
    OpenCl,
}

/// A device that holds arrays and computes them. Cloning it is cheap.
///
/// Opening one device twice gives equal values, whose arrays mix. Arrays of unequal devices meet
/// only after [`Array::to_device`](crate::Array::to_device).
///
/// It parses from `auto`, `cpu`, `cuda`, `cuda:N`, `opencl` or `opencl:N`, which opens the device.
#[derive(Clone)]
pub struct ArrayDevice(Arc<Inner>);

struct Inner {
    kind: DeviceKind,
    backend: Arc<dyn Backend>,
    why_not_cuda: Option<Error>,
}

impl ArrayDevice {
    pub(crate) fn new(kind: DeviceKind, backend: Arc<dyn Backend>) -> Self {
        Self(Arc::new(Inner {
            kind,
            backend,
            why_not_cuda: None,
        }))
    }

    /// CUDA device 0 if it and its libraries are usable, else an OpenCL GPU, else the CPU.
    ///
    /// CUDA is usable if NVRTC makes code that the GPU and its driver can run. Of
    /// several toolkits, such a one is taken, unless the program has used another already.
    ///
    /// [`ArrayDevice::why_not_cuda`] says what was wrong. With the `cpu` feature this never
    /// fails. OpenCL is tried only with the `opencl` feature, which is on by default in
    /// `cuda-array` and off in `managed-cuda`.
    pub fn best() -> Result<Self> {
        let cuda = Self::open(DeviceKind::Cuda, 0);
        let reason = match cuda.and_then(|cuda| cuda.backend().check_libraries().map(|()| cuda)) {
            Ok(cuda) => return Ok(cuda),
            Err(reason) => reason,
        };
        match Self::opencl_gpu().map_or_else(|| Self::open(DeviceKind::Cpu, 0), Ok) {
            Ok(other) => Ok(Self(Arc::new(Inner {
                kind: other.kind(),
                backend: other.0.backend.clone(),
                why_not_cuda: Some(reason),
            }))),
            Err(_) => Err(reason),
        }
    }

    /// The host's processors. They need nothing installed.
    #[cfg(feature = "cpu")]
    pub fn cpu() -> Self {
        static CPU: std::sync::OnceLock<ArrayDevice> = std::sync::OnceLock::new();
        CPU.get_or_init(|| Self::new(DeviceKind::Cpu, crate::backend::cpu::open()))
            .clone()
    }

    /// The CUDA device with this ordinal, or the reason why it cannot be used. It never falls back.
    ///
    /// The device stays open, with its compiled kernels, until the process ends.
    #[cfg(feature = "cuda")]
    pub fn cuda(ordinal: usize) -> Result<Self> {
        use std::sync::{Mutex, PoisonError};

        static OPEN: Mutex<Vec<(usize, ArrayDevice)>> = Mutex::new(Vec::new());
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, device)) = open.iter().find(|(known, _)| *known == ordinal) {
            return Ok(device.clone());
        }
        let device = Self::new(DeviceKind::Cuda, crate::backend::cuda::open(ordinal)?);
        open.push((ordinal, device.clone()));
        Ok(device)
    }

    /// The OpenCL device with this place in [`OpenClDevice::all`](crate::OpenClDevice::all), where
    /// GPUs come first, or the reason why it cannot be used. It never falls back.
    #[cfg(feature = "opencl")]
    pub fn opencl(ordinal: usize) -> Result<Self> {
        let all = crate::OpenClDevice::all()?;
        let device = all.get(ordinal).ok_or_else(|| {
            let known: Vec<_> = all.iter().map(ToString::to_string).collect();
            let message = format!(
                "there is no OpenCL device {ordinal}, only {}",
                known.join(", ")
            );
            Error::new(ErrorKind::NoDevice, message)
        })?;
        device.open()
    }

    /// The first OpenCL GPU that opens.
    fn opencl_gpu() -> Option<Self> {
        #[cfg(feature = "opencl")]
        for device in crate::OpenClDevice::all().ok()? {
            if device.is_gpu()
                && let Ok(open) = device.open()
            {
                return Some(open);
            }
        }
        None
    }

    fn open(kind: DeviceKind, ordinal: usize) -> Result<Self> {
        match (kind, ordinal) {
            #[cfg(feature = "cuda")]
            (DeviceKind::Cuda, _) => Self::cuda(ordinal),
            #[cfg(feature = "cpu")]
            (DeviceKind::Cpu, _) => Ok(Self::cpu()),
            #[cfg(feature = "opencl")]
            (DeviceKind::OpenCl, _) => Self::opencl(ordinal),
            #[allow(unreachable_patterns, reason = "it depends on the features")]
            _ => {
                let feature = format!("{kind:?}").to_lowercase();
                let message = format!("cuda-array was built without its `{feature}` feature");
                Err(Error::new(ErrorKind::Unsupported, message))
            }
        }
    }

    /// Which back end this is.
    pub fn kind(&self) -> DeviceKind {
        self.0.kind
    }

    /// Why [`ArrayDevice::best`] passed CUDA over, if it did and this device came from it.
    pub fn why_not_cuda(&self) -> Option<&Error> {
        self.0.why_not_cuda.as_ref()
    }

    /// Waits for all the work that has been queued, and reports its failure.
    pub fn synchronize(&self) -> Result<()> {
        self.backend().synchronize()
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.0.backend
    }
}

impl FromStr for ArrayDevice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().to_ascii_lowercase();
        let (kind, ordinal) = match name.split_once(':') {
            Some((kind, ordinal)) => (kind, Some(ordinal.parse())),
            None => (&name[..], None),
        };
        match (kind, ordinal) {
            ("auto", None) => Self::best(),
            ("cpu", None) => Self::open(DeviceKind::Cpu, 0),
            ("cuda", None) => Self::open(DeviceKind::Cuda, 0),
            ("cuda", Some(Ok(ordinal))) => Self::open(DeviceKind::Cuda, ordinal),
            ("opencl", None) => Self::open(DeviceKind::OpenCl, 0),
            ("opencl", Some(Ok(ordinal))) => Self::open(DeviceKind::OpenCl, ordinal),
            _ => Err(Error::invalid(format!(
                "{text:?} names no device; the choices are auto, cpu, cuda, cuda:N, opencl and opencl:N"
            ))),
        }
    }
}

impl PartialEq for ArrayDevice {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0.backend, &other.0.backend)
    }
}

impl Eq for ArrayDevice {}

/// The device's name, such as `NVIDIA H100 (CUDA device 0)`.
impl fmt::Display for ArrayDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.backend().name())
    }
}

impl fmt::Debug for ArrayDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ArrayDevice({self})")
    }
}
