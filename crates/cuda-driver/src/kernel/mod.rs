//! Kernels with typed signatures.

mod argument;
mod attribute;
mod config;
mod dynamic;
mod function;
mod grouping;
mod occupancy;
mod param;
mod sizes;
mod watch;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

pub use argument::{Argument, Arguments};
pub(crate) use argument::{Lower, Lowering};
pub use attribute::KernelAttributes;
pub use config::LaunchConfig;
use cuda_sys::driver::CUfunction;
pub use dynamic::{ArgumentList, Dynamic};
pub(crate) use function::Function;
pub(crate) use grouping::Grouping;
pub(crate) use param::sealed;
pub use param::{In, InOut, KernelValue, Out, Param, ParamType, Signature, ValueType};

use crate::order::Accesses;
use crate::{Access, Module, Result, Stream};

/// A device function, with its parameters as a tuple `S` such as `(f32, In<f32>, InOut<f32>, u32)`.
///
/// It keeps its module loaded, and is cheap to clone.
#[doc(alias = "CudaKernel")]
pub struct Kernel<S> {
    pub(crate) function: Arc<Function>,
    signature: PhantomData<fn(S)>,
}

impl Module {
    /// The kernel with this symbol. A C++ kernel is also found by its name in the source, such as
    /// `scale`, `ns::scale` or `scale<float, 4>`, if the module has only one of that name.
    ///
    /// The number and sizes of its parameters are checked against `S`; see [`Kernel::is_checked`].
    #[doc(alias = "cuModuleGetFunction")]
    pub fn kernel<S: Signature>(&self, name: &str) -> Result<Kernel<S>> {
        Kernel::new(Function::find(self, name)?)
    }
}

impl<S: Signature> Kernel<S> {
    pub(crate) fn new(function: Function) -> Result<Self> {
        if !S::IS_DYNAMIC {
            function.check_sizes(S::params().iter().map(|param| param.size()))?;
        }
        Ok(Self {
            function: Arc::new(function),
            signature: PhantomData,
        })
    }

    /// Enqueues the kernel. `arguments` is a tuple with a value for each value parameter, `&buffer`
    /// or a view for each [`In`], and `&mut buffer` or a mutable view for each [`Out`] and [`InOut`].
    ///
    /// # Safety
    /// With these arguments and this grid, the kernel must stay inside its buffers, write only those
    /// passed as mutable, and be free of data races, also on its module's globals. Its parameters
    /// must be those of `S`, as far as that was not checked.
    #[inline]
    #[doc(alias = "cuLaunchKernel", alias = "Run")]
    pub unsafe fn launch<'a>(
        &self,
        stream: &Stream,
        config: LaunchConfig,
        arguments: impl Arguments<'a, S>,
    ) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { self.launch_with(stream, config, arguments, &[]) }
    }

    /// As [`launch`](Self::launch), for a kernel that also reaches memory through addresses inside
    /// its arguments. `indirect` declares that memory, so that it is ordered and kept alive.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch), with `indirect` counted among the buffers.
    #[inline]
    pub unsafe fn launch_with<'a>(
        &self,
        stream: &Stream,
        config: LaunchConfig,
        arguments: impl Arguments<'a, S>,
        indirect: &[Access<'a>],
    ) -> Result<()> {
        self.lower(arguments, indirect, |pointers, accesses| {
            // SAFETY: as the caller promises; the pointers are to arguments of the checked sizes.
            unsafe { self.function.launch(stream, &config, pointers, accesses) }
        })
    }

    /// A launch for `cuda-kernel`, which has its arguments laid out already. It is not promised to stay.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch). `pointers` are to arguments of the kernel's sizes, and
    /// `accesses` are all its buffers and its own [`access`](Self::access), less what the stream's
    /// attachment keeps and no other work writes.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn launch_pointers(
        &self,
        stream: &Stream,
        config: &LaunchConfig,
        pointers: &mut [*mut std::ffi::c_void],
        accesses: &[Access<'_>],
    ) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { self.function.launch(stream, config, pointers, accesses) }
    }

    /// What running it does to its module.
    #[doc(hidden)]
    #[inline]
    pub fn access(&self) -> Access<'_> {
        self.function.access()
    }

    /// Calls `then` with a pointer to each raw argument, and with all that the launch accesses.
    #[inline]
    pub(crate) fn lower<'a, R>(
        &self,
        arguments: impl Arguments<'a, S>,
        indirect: &[Access<'a>],
        then: impl FnOnce(&mut [*mut std::ffi::c_void], &[Access<'_>]) -> Result<R>,
    ) -> Result<R> {
        let mut lowering = Lowering {
            function: &self.function,
            accesses: Accesses::new(),
            arguments: PhantomData,
        };
        lowering.accesses.push(self.function.access());
        for access in indirect {
            lowering.accesses.push(*access);
        }
        arguments.lower(&mut lowering, |lowering, pointers| {
            then(pointers, &lowering.accesses)
        })
    }
}

impl<S> Kernel<S> {
    /// A one-dimensional grid with at least one thread for each of `count` elements.
    ///
    /// The last block may have threads to spare, so the kernel must check its index. For a count of
    /// 0, launching does nothing.
    #[inline]
    pub fn cover(&self, count: usize) -> Result<LaunchConfig> {
        self.function.cover([count, 1, 1], [256, 1, 1])
    }

    /// A grid with at least one thread for each element of a picture: `x` runs over `width` and `y`
    /// over `height`.
    pub fn cover_2d(&self, width: usize, height: usize) -> Result<LaunchConfig> {
        self.function.cover([width, height, 1], [32, 8, 1])
    }

    /// A grid with at least one thread for each element of a volume.
    pub fn cover_3d(&self, width: usize, height: usize, depth: usize) -> Result<LaunchConfig> {
        self.function.cover([width, height, depth], [32, 4, 2])
    }

    /// Its symbol in its module.
    #[expect(clippy::misnamed_getters, reason = "the field `name` is for messages")]
    pub fn name(&self) -> &str {
        &self.function.symbol
    }

    /// Whether the driver could list its parameters, which needs CUDA 12.4.
    pub fn is_checked(&self) -> bool {
        self.function.param_sizes.is_some()
    }

    /// The most threads that one of its blocks can have on this device.
    pub fn max_threads_per_block(&self) -> u32 {
        self.function.max_threads
    }

    /// The module that it is in.
    pub fn module(&self) -> &Module {
        &self.function.module
    }

    /// The driver's handle.
    pub fn as_raw(&self) -> CUfunction {
        self.function.raw.0
    }
}

impl<S> Clone for Kernel<S> {
    fn clone(&self) -> Self {
        Self {
            function: self.function.clone(),
            signature: PhantomData,
        }
    }
}

impl<S> fmt::Debug for Kernel<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({} in {:?})", self.function.name, self.module())
    }
}
