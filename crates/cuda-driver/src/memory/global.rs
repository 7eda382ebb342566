//! A module's `__device__` and `__constant__` variables.

use std::ffi::CString;

use bytemuck::Pod;
use cuda_sys::driver::{self as sys, CUresult};

use super::{Region, linear_memory};
use crate::error::refuse;
use crate::{DeviceSlice, Module, Result};

/// A `__device__`, `__constant__` or `__managed__` variable, as a run of elements.
///
/// Copy to and from it as with any buffer. It keeps its module loaded, and each use is ordered with
/// every launch of the module's kernels, on whichever stream.
pub struct ModuleGlobal<T> {
    region: Region<T>,
}

linear_memory!(ModuleGlobal);

impl Module {
    /// The variable with this symbol, or with this name in the source, such as `weights` or
    /// `ns::weights`, if the module has only one of that name. A scalar or struct has one element.
    ///
    /// ```no_run
    /// # fn set(module: &cuda_driver::Module, stream: &cuda_driver::Stream) -> cuda_driver::Result<()> {
    /// // namespace blur { __constant__ float weights[3]; }
    /// let mut weights = module.global::<f32>("blur::weights")?;
    /// stream.upload_into(&[0.25, 0.5, 0.25], &mut weights)?;
    /// # Ok(())
    /// # }
    /// ```
    #[doc(
        alias = "cuModuleGetGlobal",
        alias = "cudaMemcpyToSymbol",
        alias = "SetConstantVariable"
    )]
    pub fn global<T: Pod>(&self, name: &str) -> Result<ModuleGlobal<T>> {
        let during =
            |error: crate::Error| error.during(format_args!("finding the global `{name}`"));
        let bytes = self.global_bytes(name).map_err(during)?;
        let elements = bytes.cast::<T>().map_err(during)?;
        Ok(ModuleGlobal {
            // SAFETY: the cast has checked the size and alignment. A second region of the variable
            // does no harm: every use of a module is exclusive, and the host never maps it.
            region: unsafe {
                Region::new(self.resource.clone(), elements.as_raw(), elements.len())
            },
        })
    }

    fn global_bytes(&self, name: &str) -> Result<DeviceSlice<'_, u8>> {
        let Ok(name) = CString::new(self.global_symbol(name)?) else {
            refuse!("a name cannot hold a NUL");
        };
        let (mut address, mut bytes) = (0, 0);
        let found = self.context().with_current(|| {
            // SAFETY: the module is loaded, and the call writes two integers.
            Ok(unsafe {
                sys::cuModuleGetGlobal_v2(&mut address, &mut bytes, self.as_raw(), name.as_ptr())
            }?)
        });
        match found {
            // SAFETY: the variable lives as long as the module is loaded.
            Ok(()) => Ok(unsafe { DeviceSlice::new(&self.resource, address, bytes) }),
            Err(error) if error.is(CUresult::CUDA_ERROR_NOT_FOUND) => {
                Err(self.explain_absent_global(error))
            }
            Err(error) => Err(error),
        }
    }
}
