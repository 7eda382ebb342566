//! What the report says about each GPU.

use std::fmt;

use cuda_driver::{Device, DeviceAttribute, Result};
use serde_json::{Map, Value, json};

use super::{readings, row};

pub(super) struct Gpu {
    pub(super) device: Device,
    /// 61 for sm_61.
    pub(super) capability: u32,
    name: String,
    /// Each property's JSON key, its label, and its value if the driver or NVML gave one.
    properties: Vec<(&'static str, &'static str, Value)>,
}

impl Gpu {
    /// At least one, or the reason why there is none.
    pub(super) fn all() -> Result<Vec<Self>> {
        Device::new(0)?;
        Device::all()?.into_iter().map(Self::new).collect()
    }

    fn new(device: Device) -> Result<Self> {
        let (major, minor) = device.compute_capability()?;
        let number = |attribute| json!(device.attribute(attribute).ok());
        let flag = |attribute| json!(device.supports(attribute).ok());
        let mut properties = vec![
            (
                "compute_capability",
                "capability",
                json!(format!("{major}.{minor}")),
            ),
            (
                "memory_mib",
                "memory, MiB",
                json!(device.total_memory()? >> 20),
            ),
            (
                "multiprocessors",
                "multiprocessors",
                number(DeviceAttribute::MULTIPROCESSOR_COUNT),
            ),
            (
                "shared_bytes_per_block",
                "shared, bytes",
                number(DeviceAttribute::MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
            ),
            (
                "l2_bytes",
                "L2 cache, bytes",
                number(DeviceAttribute::L2_CACHE_SIZE),
            ),
            (
                "uuid",
                "UUID",
                json!(device.uuid().ok().map(|uuid| uuid.to_string())),
            ),
            ("pci_bus_id", "PCI bus id", json!(device.pci_bus_id().ok())),
            (
                "memory_pools",
                "memory pools",
                flag(DeviceAttribute::MEMORY_POOLS_SUPPORTED),
            ),
            (
                "concurrent_managed_access",
                "managed memory",
                flag(DeviceAttribute::CONCURRENT_MANAGED_ACCESS),
            ),
            (
                "clusters",
                "clusters",
                flag(DeviceAttribute::CLUSTER_LAUNCH),
            ),
            (
                "watchdog",
                "watchdog",
                flag(DeviceAttribute::KERNEL_EXEC_TIMEOUT),
            ),
        ];
        properties.extend(readings::of(device));
        Ok(Self {
            device,
            capability: major * 10 + minor,
            name: device.name()?,
            properties,
        })
    }

    pub(super) fn to_json(&self) -> Value {
        let identity = [
            ("ordinal", json!(self.device.ordinal())),
            ("name", json!(self.name)),
        ];
        let properties = self
            .properties
            .iter()
            .map(|(key, _, value)| (*key, value.clone()));
        let fields = identity.into_iter().chain(properties);
        Value::Object(Map::from_iter(
            fields.map(|(key, value)| (key.to_owned(), value)),
        ))
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "GPU {}: {}", self.device.ordinal(), self.name)?;
        self.properties
            .iter()
            .try_for_each(|(_, label, value)| match value {
                Value::Null => row(f, label, "unknown"),
                Value::Bool(yes) => row(f, label, if *yes { "yes" } else { "no" }),
                Value::String(text) => row(f, label, text),
                number => row(f, label, number),
            })
    }
}
