//! From source to a loaded kernel whose parameter types are checked.

mod probe;

use cuda_driver::{Context, Device, ErrorKind, Kernel, Module, ModuleLinker, Signature};

use crate::{Arch, Compiled, Error, Options, Output, Program, Result, codegen::Request};
use probe::Probed;

mod sealed {
    pub trait Sealed {}

    impl Sealed for cuda_driver::Context {}
}

/// Compiles source for a [`Context`]'s GPU and loads it, through the disk cache.
///
/// `source` is text or a [`Program`]. A kernel's name is written as in the source, `extern "C"` or
/// not: `saxpy`, `ns::scale<float4, 2>`.
///
/// ```no_run
/// use cuda_driver::{Context, InOut, Kernel};
/// use cuda_nvrtc::Compile;
///
/// let source = "template <class T> __global__ void scale(T* x, T by) { x[threadIdx.x] *= by; }";
/// let scale: Kernel<(InOut<f32>, f32)> = Context::new(0)?.compile_kernel(source, "scale<float>")?;
/// # Ok::<(), cuda_nvrtc::Error>(())
/// ```
///
/// # The type check
/// The signature `S` is compared with the kernel's declaration. Integers match by width and sign,
/// `void*` matches any buffer, `Complex` matches `float2` and `double2`, structs and enums match
/// by size, and `const` is optional.
pub trait Compile: sealed::Sealed {
    /// Compiles one kernel with the default options.
    fn compile_kernel<S: Signature>(
        &self,
        source: impl Into<Program>,
        name: &str,
    ) -> Result<Kernel<S>> {
        self.compile_kernel_with(source, name, &Options::new())
    }

    /// Compiles one kernel.
    fn compile_kernel_with<S: Signature>(
        &self,
        source: impl Into<Program>,
        name: &str,
        options: &Options,
    ) -> Result<Kernel<S>> {
        self.compile_module_with(source, &[name], options)?
            .kernel(name)
    }

    /// Compiles several kernels at once, with the default options.
    fn compile_module(
        &self,
        source: impl Into<Program>,
        kernels: &[&str],
    ) -> Result<CompiledModule> {
        self.compile_module_with(source, kernels, &Options::new())
    }

    /// Compiles several kernels at once. They share the source's global variables.
    fn compile_module_with(
        &self,
        source: impl Into<Program>,
        kernels: &[&str],
        options: &Options,
    ) -> Result<CompiledModule>;
}

impl Compile for Context {
    fn compile_module_with(
        &self,
        source: impl Into<Program>,
        kernels: &[&str],
        options: &Options,
    ) -> Result<CompiledModule> {
        CompiledModule::new(self, source.into(), kernels, options)
    }
}

impl Compiled {
    /// Loads a cubin or PTX into a context. [Relocatable](Options::relocatable) code is linked
    /// first, with the device runtime if it launches kernels.
    pub fn load(&self, context: &Context) -> cuda_driver::Result<Module> {
        match self.output() {
            Output::Cubin | Output::Ptx if self.calls_device_runtime() => {
                let mut linker = ModuleLinker::new();
                // SAFETY: the bytes are as below, and the library is the toolkit's.
                unsafe {
                    linker
                        .add_binary("the program", self.bytes())?
                        .add_file(crate::device_runtime()?)
                }?;
                linker.link(context)?.load(context)
            }
            // SAFETY: the bytes are NVRTC's own, or come from a cache entry whose checksum holds.
            Output::Cubin | Output::Ptx => unsafe { context.load_binary(self.bytes()) },
            other => Err(cuda_driver::Error::new(
                ErrorKind::InvalidArgument,
                format!(
                    "the driver cannot load {other}; compile to CUBIN or PTX, or link LTO-IR with cuda-jitlink"
                ),
            )),
        }
    }

    fn calls_device_runtime(&self) -> bool {
        // The type of a relocatable ELF file is 1. No other cubin leaves a function undefined.
        if self.output() == Output::Cubin && self.bytes().get(16) != Some(&1) {
            return false;
        }
        // Since CUDA 12 every call has the first prefix, unless a macro asks for the old interface.
        let text = String::from_utf8_lossy(self.bytes());
        ["__cudaCDP", "cudaLaunchDevice"]
            .iter()
            .any(|prefix| text.contains(prefix))
    }
}

/// A loaded module that knows how its kernels were declared.
#[derive(Clone, Debug)]
pub struct CompiledModule {
    module: Module,
    probed: Probed,
}

/// For global variables, as in `module.global::<f32>("ns::weights")`.
impl std::ops::Deref for CompiledModule {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.module
    }
}

impl CompiledModule {
    fn new(
        context: &Context,
        program: Program,
        kernels: &[&str],
        options: &Options,
    ) -> Result<Self> {
        let request = request_for(context.device())?;
        let probed = Probed::compile(program, kernels, options, request)?;
        let module = probed.compiled.load(context)?;
        Ok(Self { module, probed })
    }

    /// One of the kernels that were listed, once `S` has passed [the type check](Compile#the-type-check).
    pub fn kernel<S: Signature>(&self, name: &str) -> Result<Kernel<S>> {
        let params = (!S::is_dynamic()).then(S::params);
        let symbol = self.probed.checked_symbol(name, params.as_deref())?;
        Ok(self.module.kernel(symbol)?.called(name))
    }

    /// The driver's module, for global variables and for kernels by symbol.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The code, the warnings, the lowered names and whether the cache had them.
    pub fn compiled(&self) -> &Compiled {
        &self.probed.compiled
    }
}

impl Program {
    /// Compiles for the architecture in `options` and applies [the type check](Compile#the-type-check)
    /// to the kernel `name`. It needs no GPU, so a test can run it anywhere.
    pub fn check_kernel<S: Signature>(&self, name: &str, options: &Options) -> Result<()> {
        let params = (!S::is_dynamic()).then(S::params);
        let probed = Probed::compile(self.clone(), &[name], options, Request::default())?;
        probed.checked_symbol(name, params.as_deref()).map(drop)
    }
}

/// Fails as a compilation for `device` would, if NVRTC makes no code that it and its driver can run.
#[doc(hidden)]
pub fn check_can_compile_for(device: Device) -> Result<()> {
    let (version, archs) = (crate::version()?, crate::supported_archs()?);
    request_for(device)?.choose(version, &archs).map(drop)
}

fn request_for(device: Device) -> Result<Request> {
    Ok(Request {
        device: Some((Arch::of(device)?, cuda_driver::driver_version()?)),
        ..Request::default()
    })
}

impl Arch {
    /// The architecture of a GPU.
    pub fn of(device: Device) -> Result<Self> {
        let (major, minor) = device.compute_capability()?;
        Ok(Self::sm(10 * major + minor))
    }
}

impl From<cuda_driver::Error> for Error {
    fn from(error: cuda_driver::Error) -> Self {
        Self::new(error.kind(), error.to_string())
    }
}

/// Lets `?` work in closures that return the driver's error.
impl From<Error> for cuda_driver::Error {
    fn from(error: Error) -> Self {
        Self::new(error.kind(), error.to_string())
    }
}
