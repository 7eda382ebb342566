//! What the tests share: a context with three streams, the kernels of `fixture.cu`, and assertions.

use std::{error::Error, sync::OnceLock};

use cuda_driver::{
    Context, DeviceSlice, DeviceSliceMut, In, InOut, Kernel, LaunchConfig, Module, Result, Stream,
};
use cuda_nvrtc::{Arch, Compiled, Options, Output, Program};

pub(crate) use crate::assertions::*;

pub(crate) const SOURCE: &str = include_str!("fixture.cu");
/// 64 MiB of `u32`: a copy this long loses any race that it is left open to.
pub(crate) const LARGE: usize = 16 << 20;

pub(crate) type Axpy = (u32, In<u32>, InOut<u32>, usize);

pub(crate) fn compile(arch: u32, output: Output) -> Result<Compiled, cuda_nvrtc::Error> {
    Program::new(SOURCE).compile(&Options::new().arch(Arch::sm(arch)).output(output))
}

/// The number in the name of the context's architecture: 90 for `sm_90`.
pub(crate) fn arch_of(context: &Context) -> Result<u32> {
    let (major, minor) = context.device().compute_capability()?;
    Ok(10 * major + minor)
}

pub(crate) struct Gpu {
    pub(crate) context: Context,
    pub(crate) streams: [Stream; 3],
    pub(crate) module: Module,
    spin: Kernel<(u64,)>,
    axpy: Kernel<Axpy>,
}

impl Gpu {
    pub(crate) fn new() -> Result<Self, Box<dyn Error>> {
        Self::within(Context::new(0)?)
    }

    pub(crate) fn within(context: Context) -> Result<Self, Box<dyn Error>> {
        static CUBIN: OnceLock<Compiled> = OnceLock::new();
        let arch = arch_of(&context)?;
        let cubin = CUBIN.get_or_init(|| compile(arch, Output::Cubin).unwrap());
        // SAFETY: NVRTC wrote it.
        let module = unsafe { context.load_binary(cubin.bytes()) }?;
        Ok(Self {
            streams: [
                context.new_stream()?,
                context.new_stream()?,
                context.new_stream()?,
            ],
            spin: module.kernel("spin")?,
            axpy: module.kernel("axpy")?,
            module,
            context,
        })
    }

    /// The kernels of `flow.cu`.
    pub(crate) fn flow_kernels(&self) -> Result<Module> {
        static CUBIN: OnceLock<Compiled> = OnceLock::new();
        let options = Options::new().arch(Arch::sm(arch_of(&self.context)?));
        let compile = || {
            Program::new(include_str!("flow.cu"))
                .compile(&options)
                .unwrap()
        };
        // SAFETY: NVRTC wrote it.
        unsafe { self.context.load_binary(CUBIN.get_or_init(compile).bytes()) }
    }

    /// Holds back a stream's later work, so that work which fails to wait for it runs first.
    pub(crate) fn stall(&self, stream: &Stream, milliseconds: u64) -> Result<()> {
        let nanoseconds = milliseconds * 1_000_000;
        // SAFETY: the kernel touches no memory.
        unsafe {
            self.spin
                .launch(stream, LaunchConfig::new(1, 1), (nanoseconds,))
        }
    }

    /// `y += a * x`, wrapping.
    pub(crate) fn axpy<'a>(
        &self,
        stream: &Stream,
        a: u32,
        x: impl Into<DeviceSlice<'a, u32>>,
        y: impl Into<DeviceSliceMut<'a, u32>>,
    ) -> Result<()> {
        let (x, y) = (x.into(), y.into());
        let n = x.len().min(y.len());
        // SAFETY: the kernel touches the first `n` elements of each.
        unsafe { self.axpy.launch(stream, self.axpy.cover(n)?, (a, x, y, n)) }
    }
}
