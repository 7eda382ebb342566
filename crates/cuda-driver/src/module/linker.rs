//! The linker inside the driver.

use std::ffi::{CString, c_void};
use std::path::Path;
use std::{fmt, ptr, slice};

use cuda_sys::driver::{self as sys, CUjit_option as JitOption, CUlinkState};

use super::{Image, JitLog, with_file};
use crate::error::refuse;
use crate::raw::output;
use crate::{Context, ErrorKind, Module, Result};

/// Joins PTX and relocatable binaries (`nvcc -rdc=true`) into one cubin, with only the driver.
///
/// It holds copies of its inputs, whose names are only for messages. For link-time optimisation, or
/// to link without a GPU, use the cuda-jitlink crate.
#[derive(Default)]
#[doc(alias = "CUlinkState", alias = "CudaLinker")]
pub struct ModuleLinker {
    inputs: Vec<(CString, Image)>,
    options: Vec<(JitOption, u32)>,
}

/// The cubin that a [`ModuleLinker`] made.
#[derive(Clone)]
pub struct LinkedCubin {
    bytes: Vec<u8>,
    log: String,
}

impl ModuleLinker {
    /// No inputs yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds PTX text.
    #[doc(alias = "cuLinkAddData")]
    pub fn add_ptx(&mut self, name: &str, ptx: &str) -> Result<&mut Self> {
        let image = Image::from_ptx(ptx.as_bytes()).map_err(|error| error.during(name))?;
        Ok(self.push(name, image))
    }

    /// Adds a cubin, a fatbin, PTX, or a host object or static library made by nvcc.
    ///
    /// # Safety
    /// A binary must be whole and as the tool wrote it, since the driver trusts its headers.
    pub unsafe fn add_binary(&mut self, name: &str, bytes: &[u8]) -> Result<&mut Self> {
        let image = Image::for_linking(bytes).map_err(|error| error.during(name))?;
        Ok(self.push(name, image))
    }

    /// Reads a file and adds it as [`add_binary`](Self::add_binary) does.
    ///
    /// # Safety
    /// As for [`add_binary`](Self::add_binary).
    #[doc(alias = "cuLinkAddFile")]
    pub unsafe fn add_file(&mut self, path: impl AsRef<Path>) -> Result<&mut Self> {
        let path = path.as_ref();
        Ok(self.push(
            &path.to_string_lossy(),
            with_file(path, Image::for_linking)?,
        ))
    }

    /// Caps the registers of each thread in the PTX inputs.
    pub fn max_registers(&mut self, count: u32) -> &mut Self {
        self.set(JitOption::CU_JIT_MAX_REGISTERS, count)
    }

    /// Whether to optimise the PTX inputs. On by default.
    pub fn optimize(&mut self, on: bool) -> &mut Self {
        self.set(JitOption::CU_JIT_OPTIMIZATION_LEVEL, if on { 4 } else { 0 })
    }

    /// Keeps debug information.
    pub fn debug(&mut self, on: bool) -> &mut Self {
        self.set(JitOption::CU_JIT_GENERATE_DEBUG_INFO, on.into())
    }

    /// Keeps source lines for profilers and compute-sanitizer.
    pub fn line_info(&mut self, on: bool) -> &mut Self {
        self.set(JitOption::CU_JIT_GENERATE_LINE_INFO, on.into())
    }

    /// Puts each kernel's use of registers and memory in the [log](LinkedCubin::log).
    pub fn verbose(&mut self, on: bool) -> &mut Self {
        self.set(JitOption::CU_JIT_LOG_VERBOSE, on.into())
    }

    /// Links for the context's GPU. An error carries the linker's log.
    #[doc(alias = "cuLinkCreate", alias = "cuLinkComplete")]
    pub fn link(&self, context: &Context) -> Result<LinkedCubin> {
        if self.inputs.is_empty() {
            refuse!("there is nothing to link: no input was added");
        }
        let (mut errors, mut notes) = (JitLog::new(), JitLog::new());
        let (mut options, mut values) = (Vec::new(), Vec::new());
        for (option, value) in [errors.options(), notes.info_options()] {
            options.extend(option);
            values.extend(value);
        }
        for &(option, value) in &self.options {
            options.push(option);
            values.push(ptr::without_provenance_mut(value as usize));
        }
        // SAFETY: the values are numbers, or point to the logs, which outlive the call.
        let bytes = context.with_current(|| unsafe { self.run(&mut options, &mut values) });
        match bytes {
            Ok(bytes) => Ok(LinkedCubin {
                bytes,
                log: notes.text(),
            }),
            Err(error) => {
                let error = errors.attach(context.name_architecture(error));
                // The driver has no code of its own for an unresolved symbol.
                let unspecific = error.kind() == ErrorKind::Library
                    || error.function() == Some("cuLinkComplete")
                        && error.kind() == ErrorKind::InvalidArgument;
                Err(if unspecific && !errors.text().is_empty() {
                    error.of_kind(ErrorKind::Compilation)
                } else {
                    error
                })
            }
        }
    }

    /// # Safety
    /// Each value is valid for its option.
    unsafe fn run(&self, options: &mut [JitOption], values: &mut [*mut c_void]) -> Result<Vec<u8>> {
        // SAFETY: both arrays have that many entries, and outlive the session.
        let session = Session(output(|state| unsafe {
            sys::cuLinkCreate_v2(
                options.len() as u32,
                options.as_mut_ptr(),
                values.as_mut_ptr(),
                state,
            )
        })?);
        for (name, image) in &self.inputs {
            let (data, none) = (image.as_ptr().cast_mut(), ptr::null_mut());
            // SAFETY: the driver only reads the image, which is text or was vouched for.
            let added = unsafe {
                sys::cuLinkAddData_v2(
                    session.0,
                    image.kind,
                    data,
                    image.len,
                    name.as_ptr(),
                    0,
                    none,
                    ptr::null_mut(),
                )
            };
            added.map_err(|error| {
                crate::Error::from(error).during(format_args!("adding {}", name.to_string_lossy()))
            })?;
        }
        let (mut cubin, mut len) = (ptr::null_mut(), 0);
        // SAFETY: on success, the session holds `len` bytes at `cubin`.
        unsafe {
            sys::cuLinkComplete(session.0, &mut cubin, &mut len)?;
            Ok(slice::from_raw_parts(cubin.cast::<u8>(), len).to_vec())
        }
    }

    fn push(&mut self, name: &str, image: Image) -> &mut Self {
        self.inputs.push((
            CString::new(name.replace('\0', " ")).unwrap_or_default(),
            image,
        ));
        self
    }

    fn set(&mut self, option: JitOption, value: u32) -> &mut Self {
        self.options.retain(|(other, _)| *other != option);
        self.options.push((option, value));
        self
    }
}

struct Session(CUlinkState);

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: the session is ours, and is not used again.
        let _ = unsafe { sys::cuLinkDestroy(self.0) };
    }
}

impl LinkedCubin {
    /// Loads it into a context on a GPU of the same architecture.
    pub fn load(&self, context: &Context) -> Result<Module> {
        // SAFETY: the bytes are as the driver wrote them.
        unsafe { context.load_binary(&self.bytes) }
    }

    /// The cubin, as it would be stored in a file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The linker's warnings, and what [`verbose`](ModuleLinker::verbose) asked for.
    pub fn log(&self) -> &str {
        &self.log
    }
}

impl fmt::Debug for ModuleLinker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.inputs.iter().map(|(name, _)| name).collect();
        write!(f, "ModuleLinker({names:?})")
    }
}

impl fmt::Debug for LinkedCubin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LinkedCubin({} bytes)", self.bytes.len())
    }
}
