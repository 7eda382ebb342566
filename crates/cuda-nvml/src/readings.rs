//! A GPU's memory, load, power, temperature and clocks.

use cuda_sys::nvml::{self as sys, nvmlClockType_t, nvmlTemperatureSensors_t};

use crate::system::answer;
use crate::{Monitor, Result};

const DIE: nvmlTemperatureSensors_t = nvmlTemperatureSensors_t::NVML_TEMPERATURE_GPU;

/// A GPU's memory in bytes, over all processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Memory {
    /// All that is installed.
    pub total: u64,
    /// What the driver and the firmware keep for themselves.
    pub reserved: u64,
    /// What is allocated. That includes the freed memory which a pool keeps.
    pub used: u64,
    /// What is neither reserved nor allocated.
    pub free: u64,
}

/// How busy a GPU was in its last sample period, which is up to a second long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Utilization {
    /// The percentage of the time in which some kernel ran, however small.
    pub kernels: u32,
    /// The percentage of the time in which device memory was read or written.
    pub memory: u32,
}

/// One of a GPU's clocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Clock {
    /// That of the graphics engine.
    Graphics,
    /// That of the multiprocessors, which run kernels.
    Multiprocessor,
    /// That of device memory.
    Memory,
    /// That of the video encoder and decoder.
    Video,
}

impl Clock {
    fn raw(self) -> nvmlClockType_t {
        match self {
            Self::Graphics => nvmlClockType_t::NVML_CLOCK_GRAPHICS,
            Self::Multiprocessor => nvmlClockType_t::NVML_CLOCK_SM,
            Self::Memory => nvmlClockType_t::NVML_CLOCK_MEM,
            Self::Video => nvmlClockType_t::NVML_CLOCK_VIDEO,
        }
    }
}

impl Monitor {
    /// How its memory is taken up.
    ///
    /// ```no_run
    /// # let gpu = cuda_nvml::Monitor::all()?[0];
    /// let has_room = gpu.memory()?.free >= 1 << 30;
    /// # Ok::<(), cuda_nvml::Error>(())
    /// ```
    #[doc(alias = "nvmlDeviceGetMemoryInfo")]
    pub fn memory(self) -> Result<Memory> {
        let mut raw = sys::nvmlMemory_v2_t {
            version: sys::nvmlMemory_v2,
            ..Default::default()
        };
        // SAFETY: the handle is valid, and the call writes the struct of that version.
        unsafe { sys::nvmlDeviceGetMemoryInfo_v2(self.as_raw(), &mut raw) }?;
        Ok(Memory {
            total: raw.total,
            reserved: raw.reserved,
            used: raw.used,
            free: raw.free,
        })
    }

    /// How busy it is. A GPU in MIG mode does not tell.
    ///
    /// ```no_run
    /// # let gpu = cuda_nvml::Monitor::all()?[0];
    /// let is_idle = gpu.utilization()?.kernels == 0;
    /// # Ok::<(), cuda_nvml::Error>(())
    /// ```
    #[doc(alias = "nvmlDeviceGetUtilizationRates")]
    pub fn utilization(self) -> Result<Utilization> {
        // SAFETY: the handle is valid, and the call writes one struct.
        let raw: sys::nvmlUtilization_t =
            answer(|raw| unsafe { sys::nvmlDeviceGetUtilizationRates(self.as_raw(), raw) })?;
        Ok(Utilization {
            kernels: raw.gpu,
            memory: raw.memory,
        })
    }

    /// The power that the board draws. Newer GPUs average it over a second.
    ///
    /// ```no_run
    /// # let gpu = cuda_nvml::Monitor::all()?[0];
    /// println!("{:.0} W", gpu.power_watts()?);
    /// # Ok::<(), cuda_nvml::Error>(())
    /// ```
    #[doc(alias = "nvmlDeviceGetPowerUsage")]
    pub fn power_watts(self) -> Result<f64> {
        // SAFETY: the handle is valid, and the call writes one number.
        answer(|value| unsafe { sys::nvmlDeviceGetPowerUsage(self.as_raw(), value) }).map(watts)
    }

    /// The power above which it lowers its clocks.
    ///
    /// ```no_run
    /// # let gpu = cuda_nvml::Monitor::all()?[0];
    /// let share = gpu.power_watts()? / gpu.power_limit_watts()?;
    /// # Ok::<(), cuda_nvml::Error>(())
    /// ```
    #[doc(alias = "nvmlDeviceGetEnforcedPowerLimit")]
    pub fn power_limit_watts(self) -> Result<f64> {
        // SAFETY: the handle is valid, and the call writes one number.
        answer(|value| unsafe { sys::nvmlDeviceGetEnforcedPowerLimit(self.as_raw(), value) })
            .map(watts)
    }

    /// The temperature of the die.
    ///
    /// ```no_run
    /// # let gpu = cuda_nvml::Monitor::all()?[0];
    /// let is_hot = gpu.temperature_celsius()? > 80;
    /// # Ok::<(), cuda_nvml::Error>(())
    /// ```
    #[doc(alias = "nvmlDeviceGetTemperature")]
    pub fn temperature_celsius(self) -> Result<u32> {
        // SAFETY: the handle is valid, and the call writes one number.
        answer(|value| unsafe { sys::nvmlDeviceGetTemperature(self.as_raw(), DIE, value) })
    }

    /// The present rate of a clock.
    ///
    /// ```no_run
    /// # let gpu = cuda_nvml::Monitor::all()?[0];
    /// println!("{} MHz", gpu.clock_mhz(cuda_nvml::Clock::Memory)?);
    /// # Ok::<(), cuda_nvml::Error>(())
    /// ```
    #[doc(alias = "nvmlDeviceGetClockInfo")]
    pub fn clock_mhz(self, clock: Clock) -> Result<u32> {
        // SAFETY: the handle is valid, and the call writes one number.
        answer(|value| unsafe { sys::nvmlDeviceGetClockInfo(self.as_raw(), clock.raw(), value) })
    }

    /// The highest rate of a clock.
    ///
    /// ```no_run
    /// # let gpu = cuda_nvml::Monitor::all()?[0];
    /// let peak = gpu.max_clock_mhz(cuda_nvml::Clock::Multiprocessor)?;
    /// # Ok::<(), cuda_nvml::Error>(())
    /// ```
    #[doc(alias = "nvmlDeviceGetMaxClockInfo")]
    pub fn max_clock_mhz(self, clock: Clock) -> Result<u32> {
        // SAFETY: the handle is valid, and the call writes one number.
        answer(|value| unsafe { sys::nvmlDeviceGetMaxClockInfo(self.as_raw(), clock.raw(), value) })
    }
}

fn watts(milliwatts: u32) -> f64 {
    f64::from(milliwatts) / 1e3
}
