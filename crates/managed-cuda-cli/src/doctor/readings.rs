//! What NVML adds to the report on a GPU.

use cuda_driver::Device;
use cuda_nvml::{Clock, Monitor, Result};
use serde_json::{Value, json};

/// Each reading's JSON key, its label, and its value, which is null if NVML has none.
pub(super) fn of(device: Device) -> [(&'static str, &'static str, Value); 8] {
    let monitor = Monitor::of(device).ok();
    let read = |key, label, query: fn(Monitor) -> Result<Value>| {
        let value = monitor.and_then(|monitor| query(monitor).ok());
        (key, label, value.unwrap_or_default())
    };
    [
        read("free_memory_mib", "free memory, MiB", |gpu| {
            Ok(json!(gpu.memory()?.free >> 20))
        }),
        read("utilization_percent", "utilisation, %", |gpu| {
            Ok(json!(gpu.utilization()?.kernels))
        }),
        read("power_watts", "power, W", |gpu| {
            Ok(json!(gpu.power_watts()?))
        }),
        read("power_limit_watts", "power limit, W", |gpu| {
            Ok(json!(gpu.power_limit_watts()?))
        }),
        read("temperature_celsius", "temperature, C", |gpu| {
            Ok(json!(gpu.temperature_celsius()?))
        }),
        read("sm_clock_mhz", "SM clock, MHz", |gpu| {
            Ok(json!(gpu.clock_mhz(Clock::Multiprocessor)?))
        }),
        read("memory_clock_mhz", "memory clock, MHz", |gpu| {
            Ok(json!(gpu.clock_mhz(Clock::Memory)?))
        }),
        read("compute_processes", "CUDA processes", |gpu| {
            Ok(json!(gpu.compute_processes()?.len()))
        }),
    ]
}
