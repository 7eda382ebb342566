//! Making a context current around a call, and remembering its first fault.

use std::marker::PhantomData;

use cuda_sys::driver::{self as sys, CUcontext};

use super::{Context, Origin};
use crate::raw::output;
use crate::{Error, Result, process};

/// Puts back the context that was current before.
pub(crate) struct Bound {
    pushed: bool,
    this_thread: PhantomData<*const ()>,
}

/// Makes `raw` current. If the thread had no context and `may_stay`, it stays current afterwards,
/// which makes the next call cheaper. Only a primary context may, as its handle never dangles.
///
/// # Safety
/// `raw` is a live context.
#[inline(always)]
pub(crate) unsafe fn bind(raw: CUcontext, may_stay: bool) -> Result<Bound> {
    // SAFETY: the call writes one handle.
    let current = output(|current| unsafe { sys::cuCtxGetCurrent(current) })?;
    let pushed = current != raw && !(may_stay && current.is_null());
    if current != raw {
        // SAFETY: the context is live.
        unsafe { make_current(raw, pushed) }?;
    }
    Ok(Bound {
        pushed,
        this_thread: PhantomData,
    })
}

/// # Safety
/// `raw` is a live context.
#[inline(never)]
unsafe fn make_current(raw: CUcontext, push: bool) -> Result<()> {
    // SAFETY: as the caller promises.
    Ok(unsafe {
        if push {
            sys::cuCtxPushCurrent_v2(raw)
        } else {
            sys::cuCtxSetCurrent(raw)
        }
    }?)
}

impl Drop for Bound {
    #[inline(always)]
    fn drop(&mut self) {
        #[inline(never)]
        fn pop() {
            // SAFETY: this thread pushed a context, and the call writes one handle.
            let _ = output(|popped| unsafe { sys::cuCtxPopCurrent_v2(popped) });
        }
        if self.pushed {
            pop();
        }
    }
}

impl Context {
    /// Runs a closure with this context current, for raw calls that enqueue nothing.
    /// To enqueue work, use [`Stream::with_raw`](crate::Stream::with_raw).
    ///
    /// After a device fault the closure is not run, and the error names that first fault.
    #[inline(always)]
    #[doc(alias = "cuCtxSetCurrent", alias = "cuCtxPushCurrent")]
    pub fn with_current<R>(&self, calls: impl FnOnce() -> Result<R>) -> Result<R> {
        process::check_may_call()?;
        self.0.fault.check()?;
        let _bound = self.bind()?;
        calls().map_err(|error| self.0.fault.report(self.note_failure(error)))
    }

    #[inline(always)]
    pub(crate) fn bind(&self) -> Result<Bound> {
        // SAFETY: the state keeps the context alive.
        unsafe { bind(self.as_raw(), self.0.origin == Origin::Primary) }
    }

    /// Calls nest, also across contexts, so a fault belongs to the innermost one that it leaves.
    #[cold]
    fn note_failure(&self, error: Error) -> Error {
        self.0.fault.note(self.fault_behind(error))
    }

    /// Releases something from a `Drop`, with this context current, even after a fault.
    /// If the context cannot be made current, `release` is leaked with all that it owns.
    #[inline]
    pub(crate) fn dispose(&self, release: impl FnOnce(&Context) -> Result<()> + Send + 'static) {
        let context = self.clone();
        process::clean_up(move || match context.bind() {
            Ok(_bound) => {
                if let Err(error) = release(&context) {
                    context.note_failure(error);
                    context.0.fault.log_at_exit(context.device());
                }
            }
            Err(_) => std::mem::forget(release),
        });
    }
}
