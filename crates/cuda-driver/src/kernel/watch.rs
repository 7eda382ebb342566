//! Launches that a profiler or a search for a fault is watching.

use std::ffi::c_void;
use std::sync::Arc;

use super::{Function, Kernel};
use crate::context::launches_block;
use crate::nvtx::{self, Domain};
use crate::{Access, ErrorKind, LaunchConfig, Result, Stream};

static OURS: Domain = Domain::new("managed-cuda");

/// What goes with each launch of a kernel. It is settled when that is loaded, so that a launch tests
/// only one byte.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Watch(u8);

impl Watch {
    pub(super) const NONE: Self = Self(0);
    const WAIT: u8 = 1;
    const RANGE: u8 = 2;

    pub(super) fn new(has_range: bool) -> Self {
        Self(u8::from(launches_block()) * Self::WAIT + u8::from(has_range) * Self::RANGE)
    }

    fn has(self, flag: u8) -> bool {
        self.0 & flag != 0
    }
}

impl<S> Kernel<S> {
    /// Has messages call it `name`. It does nothing once the kernel has been cloned, and is not
    /// promised to stay.
    #[doc(hidden)]
    #[must_use]
    pub fn called(mut self, name: &str) -> Self {
        if let Some(function) = Arc::get_mut(&mut self.function) {
            function.name = name.to_owned();
        }
        self
    }

    /// As [`called`](Self::called), for generated code whose symbol says little. Under a profiler,
    /// each launch is also inside a range of that name.
    #[doc(hidden)]
    #[must_use]
    pub fn labelled(mut self, label: &str) -> Self {
        if let Some(function) = Arc::get_mut(&mut self.function) {
            function.watch = Watch::new(nvtx::is_enabled());
        }
        self.called(label)
    }
}

impl Function {
    /// # Safety
    /// As for [`launch`](Self::launch).
    #[cold]
    pub(super) unsafe fn launch_watched(
        &self,
        stream: &Stream,
        config: &LaunchConfig,
        pointers: &mut [*mut c_void],
        accesses: &[Access<'_>],
    ) -> Result<()> {
        let _range = self.watch.has(Watch::RANGE).then(|| OURS.range(&self.name));
        // SAFETY: as the caller promises.
        let mut launch = || unsafe { self.launch_in_general(stream, config, pointers, accesses) };
        if !self.watch.has(Watch::WAIT) || stream.is_capturing() {
            return launch();
        }
        // A library's kernel or a graph may have left a fault, which is not this kernel's.
        let context = stream.context();
        let before = context.with_current(|| stream.timeline().synchronize());
        before.map_err(|error| error.during(format_args!("before launching `{}`", self.name)))?;
        let wait = |()| {
            stream.synchronize().map_err(|error| match error.kind() {
                ErrorKind::DeviceFault => self.explain_failed_launch(config, error),
                _ => error,
            })
        };
        launch().and_then(wait).inspect_err(|error| {
            if error.kind() == ErrorKind::DeviceFault {
                context.0.fault.blame(&self.name);
            }
        })
    }
}
