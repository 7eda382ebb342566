//! Kernels that are loaded in a CUDA context.

use std::fmt;
use std::sync::{Arc, Mutex, Weak};

use cuda_driver::{Context, DeviceAttribute, Dynamic, Kernel, KernelAttributes};
use cuda_kernel_ir::Dialect;
use cuda_kernel_ir::launch::compiler_options;
use cuda_nvrtc::{Compile, Options, Program};

use super::domain::Domain;
use super::{Definition, ENTRY, Key, lock};
use crate::Result;
use crate::lower::Lowered;

/// A kernel that is compiled and loaded in one CUDA context. `NAME::load` returns it.
///
/// A launch loads its kernel by itself, and the stream or the graph keeps that. Load one to compile
/// it beforehand, to keep it while streams and graphs come and go, or to see what it uses.
///
/// ```no_run
/// use cuda_kernel::prelude::*;
///
/// #[kernel]
/// fn halve(_: Thread, x: &mut f32) {
///     *x *= 0.5;
/// }
///
/// let (context, domain) = (cuda_driver::Context::new(0)?, Domain::cover(1000));
/// let loaded = halve::load(&context, domain)?;
/// println!("{} registers for\n{}", loaded.attributes()?.registers, loaded.source());
///
/// let stream = context.new_stream()?;
/// let mut x = stream.zeros::<f32>(1000)?;
/// let graph = stream.capture(|stream| halve::launch(stream, domain, (&mut x,)))?; // It compiles nothing.
/// # Ok::<(), cuda_kernel::Error>(())
/// ```
#[derive(Clone)]
pub struct LoadedKernel(pub(super) Arc<Loaded>);

pub(super) struct Loaded {
    pub(super) lowered: &'static Lowered,
    pub(super) ticket: u32,
    pub(super) kernel: Kernel<Dynamic>,
    /// The groups that run at once.
    pub(super) resident: usize,
}

/// The kernels that something still has.
static LOADED: Mutex<Vec<(Key, Weak<Loaded>)>> = Mutex::new(Vec::new());

impl LoadedKernel {
    /// The CUDA C that it was compiled from.
    pub fn source(&self) -> &str {
        &self.0.lowered.source
    }

    /// Its use of registers and memory.
    pub fn attributes(&self) -> Result<KernelAttributes> {
        Ok(self.0.kernel.attributes()?)
    }

    /// How many of its threads the device runs at once, if a launch adds no shared memory.
    pub fn resident_threads(&self) -> usize {
        self.0.resident * self.0.lowered.group_size.iter().product::<u32>() as usize
    }
}

impl fmt::Debug for LoadedKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, context) = (self.0.lowered.name, self.0.kernel.module().context());
        write!(f, "LoadedKernel({name} in {context:?})")
    }
}

impl Definition {
    /// What every kernel's `load` calls.
    #[cold]
    pub fn load(&self, context: &Context, domain: Domain) -> Result<LoadedKernel> {
        let key = self.key(domain);
        let others: Vec<_> = lock(&LOADED)
            .iter()
            .filter(|one| one.0 == key)
            .filter_map(|one| one.1.upgrade())
            .collect();
        let is_here = |one: &Arc<Loaded>| one.kernel.module().context() == context;
        if let Some(loaded) = others.into_iter().find(is_here) {
            return Ok(LoadedKernel(loaded));
        }
        let (ticket, lowered) = self.lowered(key, Dialect::Cuda)?;
        let options = match self.fast_math {
            true => &["--use_fast_math"],
            false => compiler_options(Dialect::Cuda),
        };
        let options = options
            .iter()
            .fold(Options::new(), |all, &one| all.raw(one));
        let program = Program::new(&lowered.source).named(format!("{}.cu", self.name));
        let module = context.compile_module_with(program, &[], &options.raw("-w"))?;
        let kernel: Kernel<Dynamic> = module.module().kernel(ENTRY)?.labelled(self.name);
        let each = kernel.blocks_per_multiprocessor(lowered.group_size.iter().product(), 0)?;
        let units = (context.device()).attribute(DeviceAttribute::MULTIPROCESSOR_COUNT)?;
        let loaded = Arc::new(Loaded {
            lowered,
            ticket,
            kernel,
            resident: each.max(1) as usize * units as usize,
        });
        let mut all = lock(&LOADED);
        all.retain(|one| one.1.strong_count() > 0);
        all.push((key, Arc::downgrade(&loaded)));
        Ok(LoadedKernel(loaded))
    }
}
