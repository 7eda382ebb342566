//! Launches whose blocks work together: cooperative grids, clusters, and kernels that overlap.

use cuda_basic_types::dim3;
use cuda_sys::driver::{
    CUfunction_attribute as Attribute, CUlaunchAttribute, CUlaunchAttributeID as Id,
    CUlaunchConfig, CUresult, CUstream,
};
use smallvec::SmallVec;

use super::Function;
use crate::device::require_driver;
use crate::error::refuse;
use crate::{DeviceAttribute, Error, LaunchConfig, Result};

/// The most blocks in a cluster that every device with clusters can run.
const PORTABLE_CLUSTER_BLOCKS: u128 = 8;

/// Which blocks of a launch are certain to run at the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Grouping {
    pub(crate) cooperative: bool,
    pub(crate) cluster: Option<dim3>,
    /// Whether they may start before the previous kernel has ended.
    pub(crate) overlaps: bool,
}

impl Grouping {
    pub(crate) const NONE: Self = Self {
        cooperative: false,
        cluster: None,
        overlaps: false,
    };

    /// What a builder's node keeps of it. Its edges are ordinary ones.
    pub(crate) fn of_node(self) -> Self {
        Self {
            overlaps: false,
            ..self
        }
    }

    pub(crate) fn attributes(self) -> SmallVec<[CUlaunchAttribute; 2]> {
        let new = |id| CUlaunchAttribute {
            id,
            ..Default::default()
        };
        let mut attributes = SmallVec::new();
        if self.cooperative {
            let mut attribute = new(Id::CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
            attribute.value.cooperative = 1;
            attributes.push(attribute);
        }
        if let Some(dim3 { x, y, z }) = self.cluster {
            let mut attribute = new(Id::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
            attribute.value.clusterDim.x = x;
            attribute.value.clusterDim.y = y;
            attribute.value.clusterDim.z = z;
            attributes.push(attribute);
        }
        if self.overlaps {
            let mut attribute = new(Id::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
            attribute.value.programmaticStreamSerializationAllowed = 1;
            attributes.push(attribute);
        }
        attributes
    }
}

impl LaunchConfig {
    /// Calls `then` with the driver's form of a config that has been checked.
    pub(crate) fn with_raw<R>(
        &self,
        stream: CUstream,
        then: impl FnOnce(&CUlaunchConfig) -> R,
    ) -> R {
        let mut attributes = self.grouping.attributes();
        then(&CUlaunchConfig {
            gridDimX: self.grid.x,
            gridDimY: self.grid.y,
            gridDimZ: self.grid.z,
            blockDimX: self.block.x,
            blockDimY: self.block.y,
            blockDimZ: self.block.z,
            sharedMemBytes: self.shared_bytes as u32,
            hStream: stream,
            attrs: attributes.as_mut_ptr(),
            numAttrs: attributes.len() as u32,
        })
    }
}

impl Function {
    pub(super) fn check_grouping(&self, config: &LaunchConfig) -> Result<()> {
        if config.grouping.cooperative {
            let device = self.module.context().device();
            device.require(
                DeviceAttribute::COOPERATIVE_LAUNCH,
                "a cooperative launch needs compute capability 6.0",
            )?;
        }
        if config.grouping.overlaps {
            // It came with clusters, and has no attribute of its own.
            self.module.context().device().require(
                DeviceAttribute::CLUSTER_LAUNCH,
                "a launch that overlaps the previous one needs compute capability 9.0",
            )?;
            require_driver((12, 3), "a launch that overlaps the previous one")?;
        }
        let Some(cluster) = config.grouping.cluster else {
            return Ok(());
        };
        self.require_clusters()?;
        if (0..3).any(|axis| cluster[axis] == 0 || !config.grid[axis].is_multiple_of(cluster[axis]))
        {
            refuse!(
                "the grid {} of kernel `{}` is not a whole number of clusters of {cluster}",
                config.grid,
                self.name
            );
        }
        if cluster.volume() > PORTABLE_CLUSTER_BLOCKS {
            self.allow_large_clusters()?;
        }
        Ok(())
    }

    pub(super) fn require_clusters(&self) -> Result<()> {
        let device = self.module.context().device();
        device.require(
            DeviceAttribute::CLUSTER_LAUNCH,
            "clusters need compute capability 9.0",
        )
    }

    pub(super) fn allow_large_clusters(&self) -> Result<()> {
        self.set_attribute(
            Attribute::CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
            1,
        )
    }

    /// Says what was launched, and what would have fitted.
    #[cold]
    pub(super) fn explain_failed_launch(&self, config: &LaunchConfig, error: Error) -> Error {
        let error = error.during(format_args!("launching `{}` with {config}", self.name));
        if error.is(CUresult::CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE)
            && let Ok(blocks) =
                self.resident_blocks(config.block.volume() as u32, config.shared_bytes)
        {
            return error.noting(format_args!(
                "; the whole device holds {blocks} such blocks"
            ));
        }
        error
    }
}
