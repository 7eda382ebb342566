//! A kernel without its signature: finding it, checking a launch, and making it.

use std::ffi::{CString, c_void};
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};

use cuda_basic_types::dim3;
use cuda_sys::driver::{
    self as sys, CUfunc_st, CUfunction, CUfunction_attribute, CUresult, CUstream,
};

use super::watch::Watch;
use super::{Grouping, sizes};
use crate::error::refuse;
use crate::module::demangle;
use crate::order::enqueue_uncontended;
use crate::raw::{Handle, output};
use crate::{Access, LaunchConfig, Module, Result, Stream};

pub(crate) struct Function {
    pub(crate) raw: Handle<CUfunc_st>,
    pub(crate) module: Module,
    pub(super) symbol: String,
    /// What messages call it.
    pub(crate) name: String,
    pub(crate) max_threads: u32,
    /// `None` if the driver is too old to say.
    pub(crate) param_sizes: Option<Vec<usize>>,
    /// How much dynamic shared memory the driver is known to allow.
    pub(super) allowed_shared: AtomicUsize,
    pub(super) watch: Watch,
}

impl Function {
    pub(crate) fn find(module: &Module, name: &str) -> Result<Self> {
        let symbol = match module.known_kernel(name)? {
            Some(symbol) => symbol.to_owned(),
            None => match Self::with_symbol(module, name) {
                Err(error) if error.is(CUresult::CUDA_ERROR_NOT_FOUND) => {
                    module.listed_kernel(name, error)?
                }
                found => return found,
            },
        };
        match Self::with_symbol(module, &symbol) {
            Err(error) if error.is(CUresult::CUDA_ERROR_NOT_FOUND) => {
                let error =
                    error.during(format_args!("loading the kernel `{}`", demangle(&symbol)));
                Err(module.contents.name_undefined(error))
            }
            found => found,
        }
    }

    fn with_symbol(module: &Module, name: &str) -> Result<Self> {
        let Ok(symbol) = CString::new(name) else {
            refuse!("the kernel name {name:?} holds a NUL");
        };
        module.context().with_current(|| {
            // SAFETY: the module is live, and the call writes one handle.
            let raw = output(|raw| unsafe {
                sys::cuModuleGetFunction(raw, module.as_raw(), symbol.as_ptr())
            })?;
            // SAFETY: the function is of this module.
            unsafe { Self::new(module, raw, name) }
        })
    }

    /// # Safety
    /// `raw` is a function of `module`, whose context is current.
    pub(crate) unsafe fn new(module: &Module, raw: CUfunction, symbol: &str) -> Result<Self> {
        let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
        // SAFETY: the function is live, and the call writes one integer.
        let max_threads =
            output(|value| unsafe { sys::cuFuncGetAttribute(value, attribute, raw) })?;
        // SAFETY: the function is live.
        let param_sizes = unsafe { sizes::of_params(raw, module.contents.param_count(symbol)) }?;
        Ok(Self {
            raw: Handle(raw),
            module: module.clone(),
            symbol: symbol.into(),
            name: demangle(symbol),
            max_threads: max_threads as u32,
            param_sizes,
            allowed_shared: AtomicUsize::new(0),
            watch: Watch::new(false),
        })
    }

    pub(crate) fn check_sizes(&self, given: impl ExactSizeIterator<Item = usize>) -> Result<()> {
        let (Some(sizes), name) = (&self.param_sizes, &self.name) else {
            return Ok(());
        };
        if given.len() != sizes.len() {
            refuse!(
                "kernel `{name}` has {} parameters (of {sizes:?} bytes), but {} were given",
                sizes.len(),
                given.len()
            );
        }
        for (index, (given, &size)) in given.zip(sizes).enumerate() {
            if given != size {
                refuse!(
                    "parameter {} of kernel `{name}` has {size} bytes, but one of {given} was given",
                    index + 1
                );
            }
        }
        Ok(())
    }

    /// A grid over `extent`, with blocks as near to `block` as the kernel allows.
    #[inline]
    pub(crate) fn cover(&self, extent: [usize; 3], mut block: [u32; 3]) -> Result<LaunchConfig> {
        if extent.contains(&0) {
            return Ok(LaunchConfig::NOTHING);
        }
        for axis in [2, 1, 0] {
            let others = block.iter().product::<u32>() / block[axis];
            block[axis] = block[axis].min(self.max_threads / others).max(1);
        }
        let limit = self.module.context().0.limits.grid;
        let grid = [0, 1, 2].map(|axis| extent[axis].div_ceil(block[axis] as usize));
        if (0..3).any(|axis| grid[axis] > limit[axis] as usize) {
            refuse!(
                "covering {extent:?} elements with blocks of {block:?} needs a grid of {grid:?}, and the limit is {limit}"
            );
        }
        Ok(LaunchConfig::new(grid.map(|side| side as u32), block))
    }

    /// Refuses a launch that cannot run, and opts in to the shared memory or cluster that it needs.
    #[inline]
    pub(crate) fn check_config(&self, config: &LaunchConfig) -> Result<()> {
        let (limits, name) = (&self.module.context().0.limits, &self.name);
        if !within(&config.grid, &limits.grid) {
            refuse!(
                "the grid {} of kernel `{name}` is outside (1; 1; 1) to {}",
                config.grid,
                limits.grid
            );
        }
        if !within(&config.block, &limits.block) {
            refuse!(
                "the block {} of kernel `{name}` is outside (1; 1; 1) to {}",
                config.block,
                limits.block
            );
        }
        if config.block.volume() > self.max_threads.into() {
            refuse!(
                "the block {} has {} threads, but kernel `{name}` allows {}",
                config.block,
                config.block.volume(),
                self.max_threads
            );
        }
        if config.grouping != Grouping::NONE {
            self.check_grouping(config)?;
        }
        self.allow_shared(config.shared_bytes)
    }

    /// Running a kernel counts as reading its module.
    #[inline]
    pub(crate) fn access(&self) -> Access<'_> {
        Access::whole(&self.module.resource, false)
    }

    /// # Safety
    /// `pointers` are to arguments of the kernel's sizes, with which it touches only `accesses`.
    pub(crate) unsafe fn launch(
        &self,
        stream: &Stream,
        config: &LaunchConfig,
        pointers: &mut [*mut c_void],
        accesses: &[Access<'_>],
    ) -> Result<()> {
        if self.watch != Watch::NONE {
            // SAFETY: as the caller promises.
            return unsafe { self.launch_watched(stream, config, pointers, accesses) };
        }
        if self.is_ordinary(config) && !stream.is_capturing() {
            let context = stream.context();
            // SAFETY: as the caller promises.
            let call = || unsafe { self.launch_ordinary(stream.as_raw(), config, pointers) };
            let enqueue =
                || enqueue_uncontended(context, stream.timeline(), accesses, call).transpose();
            match context.with_current(enqueue) {
                Ok(Some(())) => return Ok(()),
                Ok(None) => {}
                Err(error) => return Err(self.explain_failed_launch(config, error)),
            }
        }
        // SAFETY: as the caller promises.
        unsafe { self.launch_in_general(stream, config, pointers, accesses) }
    }

    /// Whether [`check_config`](Self::check_config) would accept it and has nothing to set up.
    #[inline(always)]
    fn is_ordinary(&self, config: &LaunchConfig) -> bool {
        let (LaunchConfig { grid, block, .. }, limits) = (config, &self.module.context().0.limits);
        within(grid, &limits.grid)
            && within(block, &limits.block)
            && block.volume() <= self.max_threads.into()
            && config.shared_bytes <= self.allowed_shared.load(Ordering::Acquire)
            && config.grouping == Grouping::NONE
    }

    /// # Safety
    /// As for [`launch`](Self::launch), with a checked `config`, once the accesses are ordered.
    #[inline(always)]
    unsafe fn launch_ordinary(
        &self,
        stream: CUstream,
        config: &LaunchConfig,
        pointers: &mut [*mut c_void],
    ) -> Result<()> {
        let LaunchConfig {
            grid,
            block,
            shared_bytes,
            ..
        } = *config;
        // SAFETY: as the caller promises. The driver copies the arguments before it returns.
        Ok(unsafe {
            sys::cuLaunchKernel(
                self.raw.0,
                grid.x,
                grid.y,
                grid.z,
                block.x,
                block.y,
                block.z,
                shared_bytes as u32,
                stream,
                pointers.as_mut_ptr(),
                ptr::null_mut(),
            )
        }?)
    }

    /// # Safety
    /// As for [`launch`](Self::launch).
    #[inline(never)]
    pub(super) unsafe fn launch_in_general(
        &self,
        stream: &Stream,
        config: &LaunchConfig,
        pointers: &mut [*mut c_void],
        accesses: &[Access<'_>],
    ) -> Result<()> {
        if config.is_empty {
            return Ok(());
        }
        self.check_config(config)?;
        // SAFETY: as the caller promises. The driver copies the arguments before it returns.
        let launched = unsafe {
            stream.with_raw(accesses, |stream| {
                if config.grouping == Grouping::NONE {
                    return self.launch_ordinary(stream, config, pointers);
                }
                let launch = |raw: &_| {
                    sys::cuLaunchKernelEx(raw, self.raw.0, pointers.as_mut_ptr(), ptr::null_mut())
                };
                Ok(config.with_raw(stream, launch)?)
            })
        };
        launched.map_err(|error| self.explain_failed_launch(config, error))
    }
}

/// Whether each side of `size` is from 1 to that of `limit`.
#[inline(always)]
fn within(size: &dim3, limit: &dim3) -> bool {
    size.x.wrapping_sub(1) < limit.x
        && size.y.wrapping_sub(1) < limit.y
        && size.z.wrapping_sub(1) < limit.z
}
