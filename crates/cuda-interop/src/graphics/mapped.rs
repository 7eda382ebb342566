//! A registered object, and the guard that has it mapped.

use std::fmt;
use std::marker::PhantomData;

use cuda_driver::{Context, Custody, Stream, Tracked, refuse};
use cuda_sys::driver::{self as sys, CUgraphicsResource, CUresult};

use crate::raw::Handle;
use crate::views::views;
use crate::{Error, ErrorKind, Result};

/// Each buffer or array over the object holds this, since a graph may keep their handles.
pub(super) type Registered = Tracked<Unregister>;

pub(super) struct Unregister(Handle<sys::CUgraphicsResource_st>);

impl Drop for Unregister {
    fn drop(&mut self) {
        // SAFETY: the registration is ours, and all work that used it has finished.
        let _ = unsafe { sys::cuGraphicsUnregisterResource(self.0.0) };
    }
}

/// A registered object, which maps to an `M`.
pub(super) struct Object<M> {
    /// What it was last mapped to.
    memory: Option<(M, Custody)>,
    registered: Registered,
    /// The stream that it is mapped on, if it is.
    stream: Option<Stream>,
    /// The error of work on it when it is not.
    refusal: &'static str,
}

impl<M> Object<M> {
    /// # Safety
    /// `raw` is null, or an unmapped resource of `context` that is then ours to unregister.
    pub(super) unsafe fn new(
        context: &Context,
        raw: CUgraphicsResource,
        refusal: &'static str,
    ) -> Result<Self> {
        if raw.is_null() {
            refuse!("the graphics resource is null");
        }
        Ok(Self {
            memory: None,
            registered: Tracked::new(context, Unregister(Handle(raw))),
            stream: None,
            refusal,
        })
    }

    pub(super) fn context(&self) -> &Context {
        self.registered.context()
    }

    pub(super) fn as_raw(&self) -> CUgraphicsResource {
        self.registered.0.0
    }

    /// `locate` is given what the object was last mapped to, and returns the memory that it is in
    /// now unless that is the same. Memory that is left behind stays lent, so its graphs are refused.
    pub(super) fn map(
        &mut self,
        stream: &Stream,
        locate: impl FnOnce(&Registered, Option<&M>) -> Result<Option<(M, Custody)>>,
    ) -> Result<Mapped<'_, M>> {
        if stream.is_capturing() {
            let message = "a graph cannot capture the mapping of a graphics resource; map it first";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        // Its last guard may have been forgotten, or have failed to unmap it.
        self.unmap()?;
        Custody::before_waiting(stream)?;
        self.enqueue(stream, sys::cuGraphicsMapResources)?;
        self.stream = Some(stream.clone());
        // From here on, a failure unmaps it.
        let mapped = Mapped(self, PhantomData);
        let old = mapped.0.memory.as_ref().map(|(memory, _)| memory);
        if let Some(moved) = locate(&mapped.0.registered, old)? {
            mapped.0.memory = Some(moved);
        }
        let (_, custody) = mapped.0.memory.as_ref().expect(LOCATED);
        custody.take_back(stream)?;
        Ok(mapped)
    }

    fn unmap(&mut self) -> Result<()> {
        let Some(stream) = &self.stream else {
            return Ok(());
        };
        stream.context().with_current(|| match &self.memory {
            Some((_, custody)) if !custody.is_lent() => custody.lend(stream, self.refusal),
            _ => Ok(()),
        })?;
        self.enqueue(stream, sys::cuGraphicsUnmapResources)?;
        self.stream = None;
        Ok(())
    }

    fn enqueue(&self, stream: &Stream, call: Transition) -> Result<()> {
        let mut raw = self.as_raw();
        // SAFETY: the call reads one handle, which is live and declared.
        let outcome =
            unsafe { stream.with_raw(&[self.registered.write()], |on| Ok(call(1, &mut raw, on)?)) };
        let no_context = CUresult::CUDA_ERROR_INVALID_GRAPHICS_CONTEXT.0;
        outcome.map_err(|error| match error.code() {
            Some(code) if code.as_raw() == no_context => {
                error.noting("; its OpenGL context must be current on this thread")
            }
            _ => error,
        })
    }
}

/// The call that maps resources, or the one that unmaps them.
type Transition =
    unsafe fn(u32, *mut CUgraphicsResource, sys::CUstream) -> Result<(), cuda_sys::Error<CUresult>>;

const LOCATED: &str = "the first mapping has found its memory";

impl<M> Drop for Object<M> {
    fn drop(&mut self) {
        let _ = self.unmap();
    }
}

/// A graphics API's buffer or image while we own it, as a [`DeviceBuffer`](cuda_driver::DeviceBuffer)
/// or a [`CudaArray`](cuda_driver::CudaArray).
///
/// Pass `&` or `&mut` of it wherever one of those goes, on any stream. Dropping it is
/// [`unmap`](Self::unmap) without the error. If it is forgotten, the object stays mapped until it is
/// next mapped or is dropped. The [module's example](super) shows one.
#[must_use = "dropping it unmaps the object at once"]
pub struct Mapped<'a, M>(&'a mut Object<M>, PhantomData<ThisThread>);

/// It is `Sync` and not `Send`.
type ThisThread = std::sync::MutexGuard<'static, ()>;

views!(Mapped<'_>);

impl<M> Mapped<'_, M> {
    /// Gives it back. The graphics API's later commands wait for all our work on it, on any stream,
    /// and for the stream that it was mapped on.
    ///
    /// # Errors
    /// If the OpenGL context is no longer current. The next `map` then tries again.
    #[doc(alias = "cuGraphicsUnmapResources")]
    pub fn unmap(self) -> Result<()> {
        std::mem::ManuallyDrop::new(self).0.unmap()
    }

    fn memory(&self) -> &M {
        &self.0.memory.as_ref().expect(LOCATED).0
    }

    fn memory_mut(&mut self) -> &mut M {
        &mut self.0.memory.as_mut().expect(LOCATED).0
    }
}

impl<M> Drop for Mapped<'_, M> {
    fn drop(&mut self) {
        let _ = self.0.unmap();
    }
}

impl<M: fmt::Debug> fmt::Debug for Mapped<'_, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Mapped").field(self.memory()).finish()
    }
}
