//! What is particular to OpenGL: its GPU, and why it would not share an object.

use std::fmt;

use cuda_driver::{Context, Device};
use cuda_sys::driver::{self as sys, CUGLDeviceList, CUgraphicsResource, CUresult};

use crate::raw::written;
use crate::{Error, Result};

/// The GPU of this thread's OpenGL context. Only there is an object shared without a copy.
///
/// ```no_run
/// let context = cuda_driver::Context::new(cuda_interop::graphics::gl_device()?.ordinal())?;
/// # Ok::<(), cuda_interop::Error>(())
/// ```
///
/// # Errors
/// If no context is current, or it is not on one of CUDA's GPUs.
#[doc(alias = "cuGLGetDevices")]
pub fn gl_device() -> Result<Device> {
    // It starts the driver.
    Device::count()?;
    let (mut count, all) = (0, CUGLDeviceList::CU_GL_DEVICE_LIST_ALL);
    // SAFETY: the call writes the count and at most one device.
    let device = written(|first| unsafe { sys::cuGLGetDevices_v2(&mut count, first, 1, all) });
    let device = device.map_err(|error| error.noting(NO_CONTEXT))?;
    if count == 0 {
        return Err(Error::invalid(format_args!(
            "CUDA finds no GPU for OpenGL{NO_CONTEXT}"
        )));
    }
    Device::from_raw(device)
}

const NO_CONTEXT: &str = "; this thread needs a current OpenGL context on one of CUDA's GPUs, \
                          which integrated graphics or a software renderer is not";

/// Makes a call that registers `what`. `rules` are what the driver asks of such an object.
pub(super) fn register(
    context: &Context,
    what: fmt::Arguments<'_>,
    rules: &str,
    call: impl FnOnce(*mut CUgraphicsResource) -> Result<(), cuda_sys::Error<CUresult>>,
) -> Result<CUgraphicsResource> {
    context.with_current(|| {
        written(call).map_err(|error| {
            let error = error.during(format_args!("registering OpenGL's {what}"));
            match (gl_device().map(Device::ordinal), context.device().ordinal()) {
                (Err(_), _) => error.noting(NO_CONTEXT),
                (Ok(theirs), ours) if theirs != ours => error.noting(format_args!(
                    "; OpenGL is on GPU {theirs} and CUDA on GPU {ours}, and {rules}"
                )),
                _ => error.noting(format_args!("; {rules}")),
            }
        })
    })
}
