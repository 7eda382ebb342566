//! Compiles and launches the kernels of `cuda-kernel`.

use std::any::Any;
use std::sync::Arc;

use cuda_kernel_ir::launch::{Generated, Launch};
use cuda_kernel_ir::{Dialect, Profile};

use super::guard::guarded;
use super::queue::Value;
use super::{OpenCl, launch};
use crate::foreign::Argument;
use crate::{ArrayDevice, Error, ErrorKind, Result};

/// A kernel on an OpenCL device.
#[allow(missing_debug_implementations)]
pub struct Function {
    device: ArrayDevice,
    function: Arc<launch::Function>,
    group_size: [u32; 3],
}

fn back_end(device: &ArrayDevice) -> Result<&OpenCl> {
    let backend: &dyn Any = device.backend();
    backend
        .downcast_ref()
        .ok_or_else(|| Error::invalid(format!("{device} is not an OpenCL device")))
}

impl Function {
    /// Compiles an entry whose groups have this size.
    pub fn compile(
        device: &ArrayDevice,
        source: &str,
        entry: &'static str,
        group_size: [u32; 3],
    ) -> Result<Self> {
        let (opencl, refuse) = (back_end(device)?, |why: String| {
            Err(Error::new(
                ErrorKind::Unsupported,
                format!("{device} {why}"),
            ))
        });
        if !opencl.profile.has_f64 && source.contains("cl_khr_fp64") {
            return refuse("has no double precision".into());
        }
        let launch = Launch {
            entry,
            groups: [1; 3],
            group_size,
            shared_bytes: 0,
            arguments: Vec::new(),
        };
        let threads = launch.threads();
        let generated = Generated {
            dialect: Dialect::OpenCl,
            source: source.into(),
            launches: vec![launch],
            scratch: Vec::new(),
        };
        let function = guarded(|| opencl.compile(&generated))?.remove(0);
        if threads > function.max_group_size {
            return refuse(format!(
                "runs it in blocks of at most {} threads, not {threads}",
                function.max_group_size
            ));
        }
        Ok(Self {
            device: device.clone(),
            function,
            group_size,
        })
    }

    /// The device that it was compiled for.
    pub fn device(&self) -> &ArrayDevice {
        &self.device
    }

    /// The limits of a device.
    pub fn profile(device: &ArrayDevice) -> Result<Profile> {
        Ok(back_end(device)?.profile)
    }

    /// Queues it.
    ///
    /// # Safety
    /// It takes these arguments, whose arrays are on its device. With this many groups it stays
    /// within them, and writes only outputs.
    pub unsafe fn launch(&self, groups: [u32; 3], arguments: &[Argument<'_>]) -> Result<()> {
        let opencl = back_end(&self.device)?;
        let values = arguments.iter().map(|argument| match argument {
            Argument::Bytes(bytes) => Value::Bytes(bytes),
            Argument::Local(bytes) => Value::Local(*bytes),
            Argument::Buffer(elements) => Value::Buffer(elements.storage().get()),
        });
        let (values, grid): (Vec<_>, _) = (values.collect(), (groups, self.group_size));
        // SAFETY: as the caller promises.
        opencl.with_reclaim(|| unsafe { opencl.queue.launch(&self.function.kernel, &values, grid) })
    }
}
