//! Loaded device code.

mod contents;
mod image;
mod library;
mod linker;
mod log;
mod mangling;
mod names;

use std::path::Path;
use std::sync::Arc;
use std::{fmt, fs};

use contents::Contents;
use cuda_sys::driver::{self as sys, CUmod_st, CUmodule, CUresult};
pub(crate) use image::Image;
pub use library::Library;
pub use linker::{LinkedCubin, ModuleLinker};
pub(crate) use log::JitLog;
pub(crate) use mangling::demangle;

use crate::error::refuse;
use crate::order::{Backing, Resource};
use crate::raw::{Handle, output};
use crate::{Context, Error, ErrorKind, Result};

/// Device code that is loaded in a context: kernels and global variables.
///
/// Clones and kernels keep it loaded. The last drop blocks until its launches have finished.
#[derive(Clone)]
pub struct Module {
    raw: Handle<CUmod_st>,
    pub(crate) resource: Resource,
    pub(crate) contents: Arc<Contents>,
}

struct Loaded(Handle<CUmod_st>);

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: the module is ours, and its resource has waited for the work that used it.
        let _ = unsafe { sys::cuModuleUnload(self.0.0) };
    }
}

impl Context {
    /// Has the driver compile and load PTX text. An error carries the compiler's log.
    #[doc(alias = "cuModuleLoadDataEx", alias = "LoadModulePTX")]
    pub fn load_ptx(&self, ptx: &str) -> Result<Module> {
        // SAFETY: the driver checks PTX itself.
        unsafe { self.load_image(&Image::from_ptx(ptx.as_bytes())?) }
    }

    /// Loads a cubin, a fatbin or PTX from bytes of any alignment, such as `include_bytes!` gives.
    /// A relocatable cubin is linked first, by itself.
    ///
    /// # Safety
    /// A cubin or fatbin must be as a CUDA compiler wrote it. Truncation is detected, but the driver
    /// trusts the rest.
    #[doc(alias = "cuModuleLoadData", alias = "cuModuleLoadFatBinary")]
    pub unsafe fn load_binary(&self, bytes: &[u8]) -> Result<Module> {
        let image = Image::new(bytes)?;
        if image.is_relocatable() {
            let mut linker = ModuleLinker::new();
            // SAFETY: as the caller promises.
            match unsafe { linker.add_binary("the cubin", bytes) }?.link(self) {
                // SAFETY: the driver wrote it.
                Ok(linked) => return unsafe { self.load_image(&Image::new(linked.bytes())?) },
                Err(error) => {
                    // The linker refuses a cubin of a later toolkit, which may still load as it is.
                    let contents = Contents::of(&image);
                    if !contents.undefined.is_empty() {
                        return Err(contents.name_undefined(error));
                    }
                }
            }
        }
        // SAFETY: as the caller promises.
        unsafe { self.load_image(&image) }
    }

    /// Loads a `.cubin`, `.fatbin` or `.ptx` file, which is told by its contents.
    ///
    /// # Safety
    /// As for [`load_binary`](Self::load_binary).
    #[doc(alias = "cuModuleLoad")]
    pub unsafe fn load_file(&self, path: impl AsRef<Path>) -> Result<Module> {
        // SAFETY: as the caller promises.
        with_file(path.as_ref(), |bytes| unsafe { self.load_binary(bytes) })
    }

    /// # Safety
    /// The image is text, or as a CUDA compiler wrote it.
    unsafe fn load_image(&self, image: &Image) -> Result<Module> {
        let mut log = JitLog::new();
        let loaded = self.with_reclaim(|| {
            let (mut options, mut values) = log.options();
            let count = options.len() as u32;
            // SAFETY: the image is whole and aligned, and the options point into `log`.
            output(|raw| unsafe {
                sys::cuModuleLoadDataEx(
                    raw,
                    image.as_ptr(),
                    count,
                    options.as_mut_ptr(),
                    values.as_mut_ptr(),
                )
            })
        });
        let contents = Arc::new(Contents::of(image));
        let explain = |error| contents.name_undefined(log.attach(self.name_architecture(error)));
        let raw = Handle(loaded.map_err(explain)?);
        let resource = Resource::exclusive(self, Backing::Owned(Box::new(Loaded(raw))));
        Ok(Module {
            raw,
            resource,
            contents,
        })
    }

    fn name_architecture(&self, error: Error) -> Error {
        match self.device().compute_capability() {
            Ok((major, minor)) if error.is(CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU) => {
                error.noting(format_args!(" (this GPU is sm_{major}{minor})"))
            }
            _ => error,
        }
    }
}

/// Hands a file's contents to `load`, and names the file in any error.
fn with_file<T>(path: &Path, load: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let bytes = fs::read(path).map_err(|error| Error::new(ErrorKind::Io, error.to_string()));
    let loaded = bytes.and_then(|bytes| load(&bytes));
    loaded.map_err(|error| error.during(format_args!("loading {}", path.display())))
}

impl Module {
    /// Borrows a module that other code loaded. It is never unloaded from here.
    ///
    /// # Safety
    /// `raw` must be a module of `context` that stays loaded until this value, its kernels and the
    /// graphs that use them are dropped, and their work has finished.
    pub unsafe fn borrow_raw(context: &Context, raw: CUmodule) -> Result<Self> {
        if raw.is_null() {
            refuse!("the module to borrow is null");
        }
        Ok(Self {
            raw: Handle(raw),
            resource: Resource::exclusive(context, Backing::None),
            contents: Arc::default(),
        })
    }

    /// The driver's handle.
    pub fn as_raw(&self) -> CUmodule {
        self.raw.0
    }

    /// The context that it is loaded in.
    #[inline]
    pub fn context(&self) -> &Context {
        self.resource.context()
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Module({:p} in {:?})", self.as_raw(), self.context())
    }
}
