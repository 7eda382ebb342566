//! A context's limits, its cache, and the profiler.

use cuda_sys::driver::{self as sys, CUfunc_cache, CUlimit};

use super::Context;
use crate::raw::output;
use crate::{DeviceAttribute, Result};

/// A resource that a context sets aside. Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// Each thread's stack. The driver grows it by itself except for recursion.
    StackSize = 0,
    /// The buffer for `printf`. Set it before any kernel that prints has run.
    PrintfBufferSize = 1,
    /// The heap for `malloc` in kernels. Set it before any kernel that allocates has run.
    MallocHeapSize = 2,
    /// How deeply nested a grid may be and still wait for its children. Before compute capability 9.0.
    DeviceSyncDepth = 3,
    /// How many launches from kernels may be waiting.
    PendingDeviceLaunches = 4,
    /// A hint for how much the L2 cache fetches at a time, up to 128.
    L2FetchGranularity = 5,
    /// The part of the L2 cache that is kept for persisting accesses.
    PersistingL2Size = 6,
}

/// How to divide on-chip memory between shared memory and the L1 cache. It is a hint.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "CUfunc_cache")]
pub enum CachePreference {
    /// As the driver chooses.
    #[default]
    None = 0,
    /// More shared memory.
    Shared = 1,
    /// More L1 cache.
    L1 = 2,
    /// As much of each.
    Equal = 3,
}

impl CachePreference {
    pub(crate) fn to_raw(self) -> CUfunc_cache {
        CUfunc_cache(self as u32)
    }
}

impl Context {
    /// The value of a limit.
    #[doc(alias = "cuCtxGetLimit")]
    pub fn limit(&self, limit: Limit) -> Result<usize> {
        let raw = CUlimit(limit as u32);
        // SAFETY: the call writes one integer.
        let value = self.with_current(|| output(|value| unsafe { sys::cuCtxGetLimit(value, raw) }));
        value.map_err(|error| error.during(format_args!("reading the limit {limit:?}")))
    }

    /// Sets a limit, which the driver may round. It may wait for earlier work, so it is refused
    /// during a graph capture. On the primary context this also affects other libraries.
    #[doc(alias = "cuCtxSetLimit")]
    pub fn set_limit(&self, limit: Limit, value: usize) -> Result<()> {
        // SAFETY: the call takes no pointers.
        let set = || Ok(unsafe { sys::cuCtxSetLimit(CUlimit(limit as u32), value) }?);
        self.between_captures("this", set)
            .map_err(|error| error.during(format_args!("setting the limit {limit:?} to {value}")))
    }

    /// The preference for kernels that have none of their own.
    #[doc(alias = "cuCtxGetCacheConfig")]
    pub fn cache_preference(&self) -> Result<CachePreference> {
        let mut raw = CUfunc_cache::CU_FUNC_CACHE_PREFER_NONE;
        // SAFETY: the call writes one integer.
        self.with_current(|| Ok(unsafe { sys::cuCtxGetCacheConfig(&mut raw) }?))?;
        let known = [
            CachePreference::Shared,
            CachePreference::L1,
            CachePreference::Equal,
        ];
        Ok(known
            .into_iter()
            .find(|one| one.to_raw() == raw)
            .unwrap_or_default())
    }

    /// Sets the preference for kernels that have none of their own.
    #[doc(alias = "cuCtxSetCacheConfig")]
    pub fn set_cache_preference(&self, preference: CachePreference) -> Result<()> {
        // SAFETY: the call takes no pointers.
        self.with_current(|| Ok(unsafe { sys::cuCtxSetCacheConfig(preference.to_raw()) }?))
    }

    /// How many multiprocessors its kernels can use. That is all of the device's, unless the context
    /// was given a share of them under MPS.
    #[doc(
        alias = "cuCtxGetExecAffinity",
        alias = "cuDeviceGetExecAffinitySupport"
    )]
    pub fn multiprocessors(&self) -> Result<u32> {
        let (device, kind) = (
            self.device(),
            sys::CUexecAffinityType::CU_EXEC_AFFINITY_TYPE_SM_COUNT,
        );
        // SAFETY: each call writes one value, and this kind of affinity is a count.
        self.with_current(|| unsafe {
            match output(|has| sys::cuDeviceGetExecAffinitySupport(has, kind, device.as_raw()))? {
                0 => Ok(device.attribute(DeviceAttribute::MULTIPROCESSOR_COUNT)? as u32),
                _ => Ok(output(|share| sys::cuCtxGetExecAffinity(share, kind))?
                    .param
                    .smCount
                    .val),
            }
        })
    }

    /// Whether the driver loads each kernel only when it is first needed, as it does unless
    /// `CUDA_MODULE_LOADING` is `EAGER`. Loading can wait for the device.
    #[doc(alias = "cuModuleGetLoadingMode")]
    pub fn loads_lazily(&self) -> Result<bool> {
        let mut mode = sys::CUmoduleLoadingMode::CU_MODULE_EAGER_LOADING;
        // SAFETY: the call writes one integer.
        self.with_current(|| Ok(unsafe { sys::cuModuleGetLoadingMode(&mut mode) }?))?;
        Ok(mode == sys::CUmoduleLoadingMode::CU_MODULE_LAZY_LOADING)
    }

    /// Lets the L2 cache evict the lines that were marked as persisting.
    #[doc(alias = "cuCtxResetPersistingL2Cache")]
    pub fn reset_persisting_l2(&self) -> Result<()> {
        // SAFETY: the call takes no arguments.
        self.with_current(|| Ok(unsafe { sys::cuCtxResetPersistingL2Cache() }?))
    }

    /// Has an attached profiler start collecting, as with `ncu --profile-from-start off` or
    /// `nsys profile -c cudaProfilerApi`. Without one it does nothing.
    #[doc(alias = "cuProfilerStart")]
    pub fn start_profiler(&self) -> Result<()> {
        // SAFETY: the call takes no arguments.
        self.with_current(|| Ok(unsafe { sys::cuProfilerStart() }?))
    }

    /// Has an attached profiler stop collecting.
    #[doc(alias = "cuProfilerStop")]
    pub fn stop_profiler(&self) -> Result<()> {
        // SAFETY: the call takes no arguments.
        self.with_current(|| Ok(unsafe { sys::cuProfilerStop() }?))
    }
}
