//! Registered buffers.

use std::any::type_name;
use std::fmt;

use cuda_driver::bytemuck::Pod;
use cuda_driver::{Access, Context, Custody, DeviceBuffer, Stream, refuse};
use cuda_sys::driver::{self as sys, CUgraphicsResource};

use super::mapped::Object;
use super::{Mapped, gl};
use crate::Result;

const UNMAPPED: &str = "the graphics API owns this buffer; map it first, and if that has moved it, \
                        make its graphs and textures again";

/// A graphics API's buffer, registered as elements of `T`. The [module's example](super) shows one.
///
/// It is unregistered when it and the graphs and textures that use it are gone, which waits for their work.
#[doc(alias = "CudaOpenGLBufferInteropResource")]
pub struct GraphicsBuffer<T>(Object<DeviceBuffer<T>>);

impl<T: Pod> GraphicsBuffer<T> {
    /// Registers the OpenGL buffer object with this name, which has storage.
    ///
    /// # Safety
    /// OpenGL does not use the buffer while it is mapped, and neither does another registration.
    /// It keeps its storage, and its context lives, until it is unregistered.
    ///
    /// # Errors
    /// If this thread has no OpenGL context on an NVIDIA GPU, or that has no such buffer.
    #[doc(alias = "cuGraphicsGLRegisterBuffer")]
    pub unsafe fn from_gl(context: &Context, buffer: u32) -> Result<Self> {
        let rules = "it must be a buffer of the current context, and have storage";
        // SAFETY: the driver checks the name, and writes one handle.
        let call = |raw| unsafe { sys::cuGraphicsGLRegisterBuffer(raw, buffer, 0) };
        let raw = gl::register(context, format_args!("buffer {buffer}"), rules, call)?;
        // SAFETY: it is new, and the caller's promise is the same.
        unsafe { Self::from_raw(context, raw) }
    }

    /// Takes over a buffer that a raw call has registered, as for Direct3D 11, which has never been run.
    ///
    /// ```no_run
    /// # use cuda_interop::{cuda_driver::Context, graphics::GraphicsBuffer};
    /// # use cuda_sys::driver::{ID3D11Resource, cuGraphicsD3D11RegisterResource};
    /// # unsafe fn share(context: &Context, vertices: *mut ID3D11Resource) -> cuda_interop::Result<()> {
    /// let mut raw = std::ptr::null_mut();
    /// context.with_current(|| Ok(unsafe { cuGraphicsD3D11RegisterResource(&mut raw, vertices, 0) }?))?;
    /// let vertices = unsafe { GraphicsBuffer::<[f32; 4]>::from_raw(context, raw) }?;
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Safety
    /// `raw` is registered in `context`, is neither mapped nor read-only, and is then ours to
    /// unregister. Its API keeps to the rules of [`from_gl`](Self::from_gl).
    pub unsafe fn from_raw(context: &Context, raw: CUgraphicsResource) -> Result<Self> {
        // SAFETY: the caller's promise is the same.
        unsafe { Object::new(context, raw, UNMAPPED) }.map(Self)
    }

    /// Takes it from the graphics API. Our work on it, on any stream, waits for the commands that
    /// were issued there before.
    ///
    /// A graph or texture of it serves later mappings too, unless the driver moves it; its launches
    /// are then refused.
    ///
    /// # Errors
    /// If its size is not a whole number of `T`s, its OpenGL context is not current, or the stream
    /// is capturing or of another context.
    #[doc(
        alias = "cuGraphicsMapResources",
        alias = "cuGraphicsResourceGetMappedPointer"
    )]
    pub fn map(&mut self, stream: &Stream) -> Result<Mapped<'_, DeviceBuffer<T>>> {
        let raw = self.as_raw();
        self.0.map(stream, |registered, old| {
            let (context, mut address, mut bytes) = (registered.context(), 0, 0);
            context.with_current(|| {
                // SAFETY: it is mapped, and the call writes two integers.
                Ok(unsafe {
                    sys::cuGraphicsResourceGetMappedPointer_v2(&mut address, &mut bytes, raw)
                }?)
            })?;
            let (name, size) = (type_name::<T>(), size_of::<T>());
            if size == 0 || !bytes.is_multiple_of(size) {
                refuse!(
                    "the buffer's {bytes} bytes are not a whole number of {name}, which has {size}"
                );
            }
            let len = bytes / size;
            if old.is_some_and(|old| (old.as_raw(), old.len()) == (address, len)) {
                return Ok(None);
            }
            // SAFETY: work is allowed only while it is mapped here, when the graphics API leaves it alone.
            let buffer =
                unsafe { DeviceBuffer::adopt_raw(context, address, len, registered.clone()) }?;
            let custody = Custody::of_lent(Access::read(&buffer), UNMAPPED);
            Ok(Some((buffer, custody)))
        })
    }
}

impl<T> GraphicsBuffer<T> {
    /// The context that it is registered in.
    pub fn context(&self) -> &Context {
        self.0.context()
    }

    /// The driver's handle.
    pub fn as_raw(&self) -> CUgraphicsResource {
        self.0.as_raw()
    }
}

impl<T> fmt::Debug for GraphicsBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "GraphicsBuffer<{}>({:p})",
            type_name::<T>(),
            self.as_raw()
        )
    }
}
