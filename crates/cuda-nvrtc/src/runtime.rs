//! The device runtime, which kernels that launch kernels are linked with.

use std::path::{Path, PathBuf};

use cuda_basic_types::ErrorKind;

use crate::{Error, Result, toolkit_include_dirs};

const FILE: &str = if cfg!(windows) {
    "cudadevrt.lib"
} else {
    "libcudadevrt.a"
};

/// The static library of the device runtime, from the toolkit that NVRTC came from.
///
/// Loading one program adds it unasked. It is for linking several with the driver's linker:
///
/// ```no_run
/// # #[cfg(feature = "driver")] {
/// let mut linker = cuda_driver::ModuleLinker::new();
/// // SAFETY: NVIDIA's tools wrote the file.
/// unsafe { linker.add_file(cuda_nvrtc::device_runtime()?) }?;
/// # }
/// # Ok::<(), cuda_nvrtc::Error>(())
/// ```
#[doc(alias = "cudadevrt")]
pub fn device_runtime() -> Result<PathBuf> {
    // In every layout it is of the same package as the runtime's headers.
    let includes = toolkit_include_dirs()?;
    let roots = includes.iter().filter_map(|include| include.parent());
    let folders: Vec<PathBuf> = roots.flat_map(library_folders).collect();
    let mut files = folders.iter().map(|folder| folder.join(FILE));
    files.find(|file| file.is_file()).ok_or_else(|| {
        let message = format!(
            "the device runtime, {FILE}, is not beside the toolkit's headers, which are in {includes:?}. \
             Install the full toolkit, `pip install 'cuda-toolkit[cudart]'` or the conda package \
             cuda-cudart-static, in NVRTC's version"
        );
        Error::new(ErrorKind::NotInstalled, message)
    })
}

fn library_folders(root: &Path) -> [PathBuf; 4] {
    let debian = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
    ["lib", "lib64", "lib/x64", &debian].map(|folder| root.join(folder))
}
