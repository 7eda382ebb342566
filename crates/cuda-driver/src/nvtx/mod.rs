//! Ranges, marks and names for Nsight Systems, Nsight Compute and other profilers, through NVTX.
//!
//! Nothing has to be installed or linked. Without a profiler each call only tests a flag, and its
//! name is not formatted, so pass `format_args!` and leave the calls in.
//!
//! ```
//! use cuda_driver::nvtx;
//!
//! for step in 0..3 {
//!     let _step = nvtx::range(format_args!("step {step}"));
//!     // Work that is enqueued here belongs to the range.
//! }
//! nvtx::mark("converged");
//! ```
//!
//! A range covers the host's calls. The profiler itself relates it to the device work that they
//! enqueue, so there is no need to wait for that.

mod tool;

use std::ffi::{c_char, c_void};
use std::fmt::Display;
use std::marker::PhantomData;
use std::sync::OnceLock;

use crate::raw::Handle;
use crate::{Context, Stream};
use tool::Attributes;

/// Whether a profiler is listening.
///
/// ```
/// if cuda_driver::nvtx::is_enabled() {
///     eprintln!("the timings include the profiler's work");
/// }
/// ```
#[inline]
pub fn is_enabled() -> bool {
    tool::is_attached()
}

/// Begins a range on this thread, inside those that are open. It ends when the result is dropped.
#[inline]
#[doc(alias = "nvtxRangePushA", alias = "nvtxRangePop")]
pub fn range(name: impl Display) -> Range {
    // SAFETY: the name is terminated, and the profiler copies it.
    let pushed = with_name(&name, |name| tool::PUSH.call(|push| unsafe { push(name) }));
    Range(pushed.map(|_| Scope::Global), PhantomData)
}

/// Begins a range that may overlap others and end on another thread, as across an `await`.
///
/// ```
/// let request = cuda_driver::nvtx::span("request 17");
/// std::thread::spawn(move || drop(request)).join().unwrap();
/// ```
#[inline]
#[doc(alias = "nvtxRangeStartA", alias = "nvtxRangeEnd")]
pub fn span(name: impl Display) -> Span {
    let id = with_name(&name, |name| {
        // SAFETY: the name is terminated, and the profiler copies it.
        tool::START.call(|start| unsafe { start(name) })
    });
    Span(id.map(|id| (Scope::Global, id)))
}

/// Marks this moment.
#[inline]
#[doc(alias = "nvtxMarkA")]
pub fn mark(name: impl Display) {
    // SAFETY: the name is terminated, and the profiler copies it.
    with_name(&name, |name| tool::MARK.call(|mark| unsafe { mark(name) }));
}

/// Names a stream's row in the timeline.
///
/// ```no_run
/// use cuda_driver::{Context, nvtx};
///
/// let uploads = Context::new(0)?.new_stream()?;
/// nvtx::name_stream(&uploads, "uploads");
/// nvtx::name_context(uploads.context(), "renderer");
/// nvtx::name_thread("loader");
/// # Ok::<(), cuda_driver::Error>(())
/// ```
#[doc(alias = "nvtxNameCuStreamA")]
pub fn name_stream(stream: &Stream, name: impl Display) {
    let raw = stream.as_raw().cast();
    with_name(&name, |name| {
        // SAFETY: the stream is live. The name is terminated, and the profiler copies it.
        tool::NAME_STREAM.call(|set| unsafe { set(raw, name) })
    });
}

/// Names a context.
#[doc(alias = "nvtxNameCuContextA")]
pub fn name_context(context: &Context, name: impl Display) {
    let raw = context.as_raw().cast();
    with_name(&name, |name| {
        // SAFETY: the context is live. The name is terminated, and the profiler copies it.
        tool::NAME_CONTEXT.call(|set| unsafe { set(raw, name) })
    });
}

/// Names this thread, on Linux and Windows.
#[doc(alias = "nvtxNameOsThreadA")]
pub fn name_thread(name: impl Display) {
    with_name(&name, |name| {
        let thread = thread_id()?;
        // SAFETY: the name is terminated, and the profiler copies it.
        tool::NAME_THREAD.call(|set| unsafe { set(thread, name) })
    });
}

fn thread_id() -> Option<u32> {
    #[cfg(windows)]
    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn GetCurrentThreadId() -> u32;
    }
    #[cfg(windows)]
    return Some(GetCurrentThreadId());
    #[cfg(target_os = "linux")]
    // SAFETY: the call takes no arguments.
    return Some(unsafe { libc::syscall(libc::SYS_gettid) } as u32);
    #[cfg(not(any(windows, target_os = "linux")))]
    None
}

/// Calls `then` with `name` as a C string, if a profiler is listening.
#[inline]
fn with_name<R>(name: &dyn Display, then: impl FnOnce(*const c_char) -> Option<R>) -> Option<R> {
    #[cold]
    fn terminate(name: &dyn Display) -> String {
        name.to_string().replace('\0', " ") + "\0"
    }
    if !is_enabled() {
        return None;
    }
    let name = terminate(name);
    then(name.as_ptr().cast())
}

/// A group of ranges and marks with a row of its own, which a profiler can pick or leave out.
/// A library should keep its ranges in one.
///
/// ```
/// use cuda_driver::nvtx::Domain;
///
/// static SOLVER: Domain = Domain::new("solver").color(0x76b900);
///
/// let _range = SOLVER.range("smoothing");
/// SOLVER.mark("restart");
/// ```
#[derive(Debug)]
#[doc(alias = "nvtxDomainCreateA")]
pub struct Domain {
    name: &'static str,
    color: Option<u32>,
    raw: OnceLock<Handle<c_void>>,
}

impl Domain {
    /// The domain with this name. The profiler learns of it when it is first used.
    pub const fn new(name: &'static str) -> Self {
        Self {
            name,
            color: None,
            raw: OnceLock::new(),
        }
    }

    /// Gives its ranges and marks the colour `0xRRGGBB`.
    #[must_use]
    pub const fn color(mut self, rgb: u32) -> Self {
        self.color = Some(rgb);
        self
    }

    /// As [`range`].
    #[inline]
    pub fn range(&self, name: impl Display) -> Range {
        let pushed = self.describe(&name, |raw, attributes| {
            // SAFETY: the domain is the profiler's, and it copies the attributes.
            tool::DOMAIN_PUSH.call(|push| unsafe { push(raw.0, attributes) })?;
            Some(Scope::Domain(raw))
        });
        Range(pushed, PhantomData)
    }

    /// As [`span`].
    #[inline]
    pub fn span(&self, name: impl Display) -> Span {
        Span(self.describe(&name, |raw, attributes| {
            // SAFETY: the domain is the profiler's, and it copies the attributes.
            let id = tool::DOMAIN_START.call(|start| unsafe { start(raw.0, attributes) })?;
            Some((Scope::Domain(raw), id))
        }))
    }

    /// As [`mark`].
    #[inline]
    pub fn mark(&self, name: impl Display) {
        self.describe(&name, |raw, attributes| {
            // SAFETY: the domain is the profiler's, and it copies the attributes.
            tool::DOMAIN_MARK.call(|mark| unsafe { mark(raw.0, attributes) })
        });
    }

    /// A domain is never destroyed, so its ranges need not borrow it. Null is the global one.
    #[inline]
    fn describe<R>(
        &self,
        name: &dyn Display,
        then: impl FnOnce(Handle<c_void>, &Attributes) -> Option<R>,
    ) -> Option<R> {
        let create = || {
            // SAFETY: the name is terminated, and the profiler copies it.
            let create = |name| tool::DOMAIN_CREATE.call(|create| unsafe { create(name) });
            Handle(with_name(&self.name, create).unwrap_or_default())
        };
        with_name(name, |name| {
            then(
                *self.raw.get_or_init(create),
                &Attributes::new(name, self.color),
            )
        })
    }
}

#[derive(Clone, Copy, Debug)]
enum Scope {
    Global,
    Domain(Handle<c_void>),
}

/// An open [`range`]. Ranges nest, so dropping one ends the innermost that its thread has open.
#[derive(Debug)]
#[must_use = "the range ends when this is dropped; bind it to a name such as `_range`"]
pub struct Range(Option<Scope>, PhantomData<*const ()>);

impl Drop for Range {
    #[inline]
    fn drop(&mut self) {
        #[cold]
        fn pop(scope: Scope) {
            match scope {
                // SAFETY: this thread pushed a range.
                Scope::Global => tool::POP.call(|pop| unsafe { pop() }),
                // SAFETY: this thread pushed a range in that domain.
                Scope::Domain(raw) => tool::DOMAIN_POP.call(|pop| unsafe { pop(raw.0) }),
            };
        }
        if let Some(scope) = self.0 {
            pop(scope);
        }
    }
}

/// An open [`span`], which ends when it is dropped.
#[derive(Debug)]
#[must_use = "the span ends when this is dropped; bind it to a name such as `_span`"]
pub struct Span(Option<(Scope, u64)>);

impl Drop for Span {
    #[inline]
    fn drop(&mut self) {
        #[cold]
        fn end(scope: Scope, id: u64) {
            match scope {
                // SAFETY: the profiler gave this number, and it is ended once.
                Scope::Global => tool::END.call(|end| unsafe { end(id) }),
                // SAFETY: likewise, in that domain.
                Scope::Domain(raw) => tool::DOMAIN_END.call(|end| unsafe { end(raw.0, id) }),
            };
        }
        if let Some((scope, id)) = self.0 {
            end(scope, id);
        }
    }
}
