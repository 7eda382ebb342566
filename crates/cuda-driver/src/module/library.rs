//! Device code that is loaded once for every context.

use std::ffi::c_void;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::{fmt, ptr};

use cuda_sys::driver::{self as sys, CUjit_option, CUlib_st, CUlibrary};

use super::{Contents, Image, JitLog, names, with_file};
use crate::order::{Backing, Resource};
use crate::raw::{Handle, lock, output};
use crate::{Context, Module, Result, device, process};

/// Device code that belongs to no context, and gives a [`Module`] in any of them, on any GPU that it
/// has code for.
///
/// Clones are the same library. It keeps alive each context that it was asked for a module in.
#[derive(Clone)]
pub struct Library {
    loaded: Arc<Loaded>,
    /// The driver has one module for each context, so its globals must have one history.
    modules: Arc<Mutex<Vec<Module>>>,
}

type Options = ([CUjit_option; 2], [Handle<c_void>; 2]);

struct Loaded {
    raw: Handle<CUlib_st>,
    contents: Arc<Contents>,
    /// The driver compiles PTX when a context first needs it, and may write here then.
    log: Option<JitLog>,
    /// The options that name the log. They are outputs too: the driver writes its length there.
    options: Option<Box<Options>>,
    /// Held while a context gets its module, which writes the log and may wait for the device.
    loading: Mutex<()>,
}

impl Drop for Loaded {
    fn drop(&mut self) {
        let (raw, log) = (self.raw, (self.log.take(), self.options.take()));
        process::clean_up(move || {
            // SAFETY: the library is ours, and each of its modules has waited for its work.
            let _ = unsafe { sys::cuLibraryUnload({ raw }.0) };
            drop(log);
        });
    }
}

impl Library {
    /// Loads PTX text. The driver may not compile it until [`module`](Self::module) is called.
    #[doc(alias = "cuLibraryLoadData")]
    pub fn from_ptx(ptx: &str) -> Result<Self> {
        // SAFETY: the driver checks PTX itself.
        unsafe { Self::load(&Image::from_ptx(ptx.as_bytes())?) }
    }

    /// Loads a cubin, a fatbin or PTX.
    ///
    /// # Safety
    /// As for [`Context::load_binary`].
    pub unsafe fn from_binary(bytes: &[u8]) -> Result<Self> {
        // SAFETY: as the caller promises.
        unsafe { Self::load(&Image::new(bytes)?) }
    }

    /// Loads a `.cubin`, `.fatbin` or `.ptx` file.
    ///
    /// # Safety
    /// As for [`Context::load_binary`].
    #[doc(alias = "cuLibraryLoadFromFile")]
    pub unsafe fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        // SAFETY: as the caller promises.
        with_file(path.as_ref(), |bytes| unsafe { Self::from_binary(bytes) })
    }

    /// # Safety
    /// The image is text, or as a CUDA compiler wrote it.
    unsafe fn load(image: &Image) -> Result<Self> {
        device::initialise()?;
        let mut log = JitLog::new();
        let (names, values) = log.options();
        let mut options = Box::new((names, values.map(Handle)));
        // SAFETY: the driver copies the whole, aligned image. The log and the options live as long
        // as the library.
        let raw = output(|raw| unsafe {
            sys::cuLibraryLoadData(
                raw,
                image.as_ptr(),
                options.0.as_mut_ptr(),
                options.1.as_mut_ptr().cast(),
                names.len() as u32,
                ptr::null_mut(),
                ptr::null_mut(),
                0,
            )
        });
        let raw = Handle(raw.map_err(|error| log.attach(error))?);
        Ok(Self {
            loaded: Arc::new(Loaded {
                raw,
                contents: Arc::new(Contents::of(image)),
                log: Some(log),
                options: Some(options),
                loading: Mutex::default(),
            }),
            modules: Arc::default(),
        })
    }

    /// Its kernels and globals in `context`. Each context has its own copy of the globals, except
    /// `__managed__` ones, whose uses in different contexts are not ordered.
    #[doc(
        alias = "cuLibraryGetModule",
        alias = "cuLibraryGetKernel",
        alias = "cuLibraryGetGlobal"
    )]
    pub fn module(&self, context: &Context) -> Result<Module> {
        process::check_may_call()?;
        let find = |modules: &[Module]| {
            let mut modules = modules.iter();
            modules.find(|module| module.context() == context).cloned()
        };
        if let Some(module) = find(&lock(&self.modules)) {
            return Ok(module);
        }
        let _loading = lock(&self.loaded.loading);
        if let Some(module) = find(&lock(&self.modules)) {
            return Ok(module);
        }
        // SAFETY: the library is live, and the call writes one handle.
        let raw = context
            .with_current(|| output(|raw| unsafe { sys::cuLibraryGetModule(raw, self.as_raw()) }));
        let explain = |error| {
            self.loaded
                .log
                .iter()
                .fold(context.name_architecture(error), |error, log| {
                    log.attach(error)
                })
        };
        let module = Module {
            raw: Handle(raw.map_err(explain)?),
            resource: Resource::exclusive(context, Backing::Owned(Box::new(self.loaded.clone()))),
            contents: self.loaded.contents.clone(),
        };
        lock(&self.modules).push(module.clone());
        Ok(module)
    }

    /// The symbols of its kernels, sorted. Needs a driver for CUDA 12.4.
    #[doc(alias = "cuLibraryEnumerateKernels")]
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        process::check_may_call()?;
        // SAFETY: the library is live, and these are the driver's calls for its kernels.
        unsafe {
            names::list(
                self.as_raw(),
                sys::cuLibraryGetKernelCount,
                sys::cuLibraryEnumerateKernels,
                sys::cuKernelGetName,
            )
        }
    }

    /// The driver's handle.
    pub fn as_raw(&self) -> CUlibrary {
        self.loaded.raw.0
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Library({:p})", self.as_raw())
    }
}
