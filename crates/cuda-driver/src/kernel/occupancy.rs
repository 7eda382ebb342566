//! How many of a kernel's blocks fit on the device at once.

use std::ffi::c_int;
use std::ptr;

use cuda_sys::driver::{self as sys, CUfunction, CUlaunchConfig};

use super::{Function, Kernel};
use crate::error::refuse;
use crate::raw::{RawResult, output};
use crate::{DeviceAttribute, LaunchConfig, Result};

const WARP: u32 = 32;

impl<S> Kernel<S> {
    /// How many blocks of `threads`, each with `shared_bytes` of dynamic shared memory, one
    /// multiprocessor holds at once.
    #[doc(alias = "cuOccupancyMaxActiveBlocksPerMultiprocessor")]
    pub fn blocks_per_multiprocessor(&self, threads: u32, shared_bytes: usize) -> Result<u32> {
        self.function
            .blocks_per_multiprocessor(threads, shared_bytes)
    }

    /// The block size that keeps most threads running, in a grid that just fills the device.
    ///
    /// It suits a grid-stride loop, and can be made [`cooperative`](LaunchConfig::cooperative).
    /// `shared_bytes` gives the dynamic shared memory for a number of threads: `|_| 0` for none.
    #[doc(alias = "cuOccupancyMaxPotentialBlockSize")]
    pub fn fill_device(&self, shared_bytes: impl Fn(u32) -> usize) -> Result<LaunchConfig> {
        self.function.fill_device(&shared_bytes)
    }

    /// The most dynamic shared memory, in bytes, with which a multiprocessor still holds `blocks`
    /// blocks of `threads`.
    #[doc(alias = "cuOccupancyAvailableDynamicSMemPerBlock")]
    pub fn shared_bytes_available(&self, threads: u32, blocks: u32) -> Result<usize> {
        let most = self.blocks_per_multiprocessor(threads, 0)?;
        if !(1..=most).contains(&blocks) {
            refuse!(
                "a multiprocessor holds 1 to {most} blocks of {threads} threads of `{}`, not {blocks}",
                self.function.name
            );
        }
        // Searching keeps the answer consistent with `blocks_per_multiprocessor`.
        let (mut fits, mut too_much) = (0, self.function.most_dynamic_shared()? + 1);
        while too_much - fits > 1 {
            let middle = fits.midpoint(too_much);
            if self.blocks_per_multiprocessor(threads, middle)? >= blocks {
                fits = middle;
            } else {
                too_much = middle;
            }
        }
        Ok(fits)
    }

    /// How many of `config`'s clusters the device holds at once.
    #[doc(alias = "cuOccupancyMaxActiveClusters")]
    pub fn max_active_clusters(&self, config: LaunchConfig) -> Result<u32> {
        self.function
            .ask_about_clusters(&config, sys::cuOccupancyMaxActiveClusters)
    }

    /// The most blocks that a cluster can have, with `config`'s block and shared memory. Every
    /// device with clusters allows 8 if they fit.
    #[doc(alias = "cuOccupancyMaxPotentialClusterSize")]
    pub fn max_cluster_size(&self, config: LaunchConfig) -> Result<u32> {
        self.function.require_clusters()?;
        self.function.allow_large_clusters()?;
        self.function
            .ask_about_clusters(&config, sys::cuOccupancyMaxPotentialClusterSize)
    }
}

impl Function {
    fn blocks_per_multiprocessor(&self, threads: u32, shared_bytes: usize) -> Result<u32> {
        self.check_config(&LaunchConfig::new(1, threads).shared_bytes(shared_bytes))?;
        let blocks = self.module.context().with_current(|| {
            // SAFETY: the function is live, and the call writes one integer.
            output(|blocks| unsafe {
                sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(
                    blocks,
                    self.raw.0,
                    threads as c_int,
                    shared_bytes,
                )
            })
        })?;
        Ok(blocks.unsigned_abs())
    }

    /// How many such blocks the whole device holds.
    pub(super) fn resident_blocks(&self, threads: u32, shared_bytes: usize) -> Result<u32> {
        let multiprocessors = self
            .module
            .context()
            .device()
            .attribute(DeviceAttribute::MULTIPROCESSOR_COUNT)?;
        Ok(self.blocks_per_multiprocessor(threads, shared_bytes)? * multiprocessors.unsigned_abs())
    }

    /// The driver's own search takes a C callback with no user data, which no closure can be.
    fn fill_device(&self, shared_bytes: &dyn Fn(u32) -> usize) -> Result<LaunchConfig> {
        let room = self.most_dynamic_shared()?;
        let mut best = (0, None);
        let smallest = WARP.min(self.max_threads);
        for threads in (smallest..=self.max_threads).step_by(WARP as usize) {
            let bytes = shared_bytes(threads);
            if bytes <= room {
                let blocks = self.resident_blocks(threads, bytes)?;
                if blocks > 0 && blocks * threads >= best.0 {
                    best = (
                        blocks * threads,
                        Some(LaunchConfig::new(blocks, threads).shared_bytes(bytes)),
                    );
                }
            }
        }
        let Some(config) = best.1 else {
            refuse!(
                "no block of `{}` fits: {smallest} threads ask for {} bytes of shared memory, and there is room for {room}",
                self.name,
                shared_bytes(smallest)
            );
        };
        Ok(config)
    }

    fn ask_about_clusters(
        &self,
        config: &LaunchConfig,
        ask: unsafe fn(*mut c_int, CUfunction, *const CUlaunchConfig) -> RawResult,
    ) -> Result<u32> {
        self.require_clusters()?;
        self.check_config(config)?;
        // SAFETY: the function is live, the config outlives the call, and it writes one integer.
        let call = |raw: &CUlaunchConfig| output(|count| unsafe { ask(count, self.raw.0, raw) });
        let count = self
            .module
            .context()
            .with_current(|| config.with_raw(ptr::null_mut(), call));
        count.map(c_int::unsigned_abs).map_err(|error| {
            error.during(format_args!(
                "fitting clusters of `{}` with {config}",
                self.name
            ))
        })
    }
}
