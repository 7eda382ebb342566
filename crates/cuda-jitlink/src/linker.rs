//! The list of inputs.

use std::{fs, path::Path};

use cuda_basic_types::ErrorKind;

use crate::{Error, Linked, Options, Result, input::Input, worker};

/// The inputs of a link. It holds copies of them, and can be linked any number of times.
///
/// Code that calls, or is called from, another input must have been compiled as relocatable
/// (`nvcc -rdc=true`) or to LTO-IR. Each input's name is only for messages.
#[doc(alias = "nvJitLinkHandle")]
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Linker {
    inputs: Vec<Input>,
}

impl Linker {
    /// No inputs yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds PTX text. A byte order mark and a final NUL are ignored.
    pub fn add_ptx(&mut self, name: &str, text: &str) -> Result<&mut Self> {
        Ok(self.push(Input::ptx(name, text.as_bytes())?))
    }

    /// Adds the run-time compiler's cubin, PTX or LTO-IR.
    #[cfg(feature = "nvrtc")]
    pub fn add_compiled(
        &mut self,
        name: &str,
        compiled: &cuda_nvrtc::Compiled,
    ) -> Result<&mut Self> {
        if compiled.output() == cuda_nvrtc::Output::OptixIr {
            return Err(Error::invalid(format!(
                "{name} is OptiX-IR, which only OptiX can read"
            )));
        }
        Ok(self.push(Input::recognise(name, compiled.bytes())?))
    }

    /// Adds the device runtime of NVRTC's toolkit, which kernels that launch kernels need.
    ///
    /// ```no_run
    /// use cuda_jitlink::{Linker, Options};
    /// use cuda_nvrtc::{Arch, Output, Program};
    ///
    /// let source = "__global__ void child() {} __global__ void parent() { child<<<1, 1>>>(); }";
    /// let to_ir = cuda_nvrtc::Options::new().arch(Arch::sm(90)).output(Output::LtoIr);
    /// let linked = Linker::new()
    ///     .add_compiled("kernels", &Program::new(source).compile(&to_ir)?)?
    ///     .add_device_runtime()?
    ///     .link(&Options::new(Arch::sm(90)))?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[cfg(feature = "nvrtc")]
    #[doc(alias = "cudadevrt")]
    pub fn add_device_runtime(&mut self) -> Result<&mut Self> {
        let file = cuda_nvrtc::device_runtime();
        let file = file.map_err(|error| Error::new(error.kind(), error.to_string()))?;
        // SAFETY: NVIDIA's tools wrote it.
        unsafe { self.add_file(file) }
    }

    /// Adds a cubin, fatbin, LTO-IR, PTX, or a host object or static library made by nvcc. The
    /// kind is told from the bytes, which need no alignment.
    ///
    /// # Safety
    /// The bytes must be a tool's undamaged output. Truncation is detected, but nvJitLink follows
    /// other offsets in them unchecked.
    #[doc(alias = "nvJitLinkAddData")]
    pub unsafe fn add_binary(&mut self, name: &str, bytes: &[u8]) -> Result<&mut Self> {
        Ok(self.push(Input::recognise(name, bytes)?))
    }

    /// Reads a file and adds it as [`add_binary`](Self::add_binary) does.
    ///
    /// # Safety
    /// As for `add_binary`.
    #[doc(alias = "nvJitLinkAddFile")]
    pub unsafe fn add_file(&mut self, path: impl AsRef<Path>) -> Result<&mut Self> {
        let name = path.as_ref().display().to_string();
        let bytes = fs::read(path)
            .map_err(|cause| Error::new(ErrorKind::Io, format!("cannot read {name}: {cause}")))?;
        Ok(self.push(Input::recognise(&name, &bytes)?))
    }

    /// Links the inputs in the order they were added. A process runs one link at a time.
    ///
    /// If two cubins define one symbol, nvJitLink prints an error and carries on with the first.
    #[doc(alias("nvJitLinkCreate", "nvJitLinkComplete"))]
    pub fn link(&self, options: &Options) -> Result<Linked> {
        if self.inputs.is_empty() {
            return Err(Error::invalid(
                "there is nothing to link: no input was added",
            ));
        }
        worker::link(self.inputs.clone(), options.clone())
    }

    fn push(&mut self, input: Input) -> &mut Self {
        self.inputs.push(input);
        self
    }
}
