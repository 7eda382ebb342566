//! Registered textures and renderbuffers.

use std::any::type_name;
use std::fmt;

use cuda_driver::types::ArrayElement;
use cuda_driver::{Context, CudaArray, Custody, Stream, refuse};
use cuda_sys::driver::{self as sys, CUgraphicsRegisterFlags, CUgraphicsResource};

use super::mapped::{Object, Registered};
use super::{Mapped, gl};
use crate::Result;
use crate::raw::written;

const UNMAPPED: &str = "the mapping that this image came from has ended; map it, and make its \
                        textures, surfaces and graphs again";

const RULES: &str = "it must have storage of 1, 2 or 4 channels of 8, 16 or 32 bits, unsigned if \
                     normalised and with one sample, and the target must be its own: \
                     GL_TEXTURE_2D, _2D_ARRAY, _3D, _CUBE_MAP, _RECTANGLE or GL_RENDERBUFFER";

/// A graphics API's texture or renderbuffer, registered as texels of `T`: `uchar4` for `GL_RGBA8`,
/// `f32` for `GL_R32F`, and so on.
///
/// It is unregistered when it and the textures, surfaces and graphs made from it are gone, which
/// waits for their work.
///
/// ```no_run
/// # use cuda_interop::{cuda_driver::{Stream, types::uchar4}, graphics::GraphicsImage};
/// # fn paint(stream: &Stream, texture: u32) -> cuda_interop::Result<()> {
/// const GL_TEXTURE_2D: u32 = 0x0de1;
/// // SAFETY: the texture outlives this, and OpenGL leaves it alone meanwhile.
/// let mut image = unsafe { GraphicsImage::<uchar4>::from_gl(stream.context(), texture, GL_TEXTURE_2D) }?;
/// let mut mapped = image.map(stream)?;
/// stream.upload_region(&[uchar4::new(255, 0, 0, 255); 64], mapped.region_mut().window(..8, ..8)?)?;
/// mapped.unmap()
/// # }
/// ```
#[doc(alias = "CudaOpenGLImageInteropResource")]
pub struct GraphicsImage<T>(Object<CudaArray<T>>);

impl<T: ArrayElement> GraphicsImage<T> {
    /// Registers the OpenGL texture or renderbuffer with this name. `target` is `GL_TEXTURE_2D`,
    /// `GL_TEXTURE_2D_ARRAY`, `GL_TEXTURE_3D`, `GL_TEXTURE_CUBE_MAP`, `GL_TEXTURE_RECTANGLE` or
    /// `GL_RENDERBUFFER`.
    ///
    /// # Safety
    /// The target is the image's own: the driver accepts any texture's. OpenGL does not use the
    /// image while it is mapped, and neither does another registration. It keeps its storage,
    /// and its context lives, until it is unregistered.
    ///
    /// # Errors
    /// If this thread has no OpenGL context on an NVIDIA GPU, that has no such image, or its format
    /// is packed, compressed or for depth.
    #[doc(alias = "cuGraphicsGLRegisterImage")]
    pub unsafe fn from_gl(context: &Context, image: u32, target: u32) -> Result<Self> {
        let flags = CUgraphicsRegisterFlags::CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST.0;
        // SAFETY: the driver checks the name and the target, and writes one handle.
        let call = |raw| unsafe { sys::cuGraphicsGLRegisterImage(raw, image, target, flags) };
        let what = format_args!("image {image} as target {target:#06x}");
        // SAFETY: it is new, and the caller's promise is the same.
        unsafe { Self::from_raw(context, gl::register(context, what, RULES, call)?) }
    }

    /// Takes over an image that a raw call has registered, as
    /// [`GraphicsBuffer::from_raw`](super::GraphicsBuffer::from_raw) shows.
    ///
    /// # Safety
    /// `raw` is registered in `context`, is neither mapped nor read-only, and is then ours to
    /// unregister. Its API keeps to the rules of [`from_gl`](Self::from_gl).
    pub unsafe fn from_raw(context: &Context, raw: CUgraphicsResource) -> Result<Self> {
        // SAFETY: the caller's promise is the same.
        unsafe { Object::new(context, raw, UNMAPPED) }.map(Self)
    }

    /// Takes it from the graphics API, as an array of its first level with all its layers.
    /// Our work on it, on any stream, waits for the commands that were issued there before.
    ///
    /// The driver may give another array each time, so a texture, surface or graph serves only the
    /// mapping that it was made in. This call waits for the last mapping's work.
    ///
    /// # Errors
    /// If it is a cubemap, its texels are not `T`s, its OpenGL context is not current, or the stream is capturing or
    /// of another context.
    #[doc(alias = "cuGraphicsMapResources")]
    pub fn map(&mut self, stream: &Stream) -> Result<Mapped<'_, CudaArray<T>>> {
        self.map_levels(stream, 1)
    }

    /// As [`map`](Self::map), as a mipmapped array of its first `levels` levels.
    ///
    /// ```no_run
    /// # use cuda_interop::{cuda_driver::Stream, graphics::GraphicsImage};
    /// # fn read(stream: &Stream, image: &mut GraphicsImage<f32>) -> cuda_interop::Result<()> {
    /// let quarter_size = stream.download_region(image.map_levels(stream, 3)?.level(2)?)?;
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    /// Also if it has fewer levels.
    #[doc(alias = "cuGraphicsResourceGetMappedMipmappedArray")]
    pub fn map_levels(
        &mut self,
        stream: &Stream,
        levels: usize,
    ) -> Result<Mapped<'_, CudaArray<T>>> {
        self.map_as(stream, |raw, owner| {
            // SAFETY: it is mapped, and the call writes one handle.
            let whole = written(|whole| unsafe {
                sys::cuGraphicsResourceGetMappedMipmappedArray(whole, raw)
            })?;
            // SAFETY: see `map_as`.
            let array = unsafe { CudaArray::adopt_levels(stream.context(), whole, levels, owner) }?;
            // The driver's array has a cubemap's shape, but copies fail and textures read zeros.
            if array.layout().to_raw::<T>()?.Flags & sys::CUDA_ARRAY3D_CUBEMAP != 0 {
                refuse!(
                    "a cubemap cannot be mapped whole; map one face at a time with `map_layer`"
                );
            }
            Ok(array)
        })
    }

    /// As [`map`](Self::map), as a 2-D array of one level of one layer, or of one face of a cubemap
    /// (+x, -x, +y, -y, +z, -z). A cubemap is mapped only in this way.
    ///
    /// ```no_run
    /// # use cuda_interop::{cuda_driver::Stream, graphics::GraphicsImage};
    /// # fn darken(stream: &Stream, sky: &mut GraphicsImage<f32>) -> cuda_interop::Result<()> {
    /// stream.fill_region(&mut sky.map_layer(stream, 3, 0)?, 0.0)?;
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    /// Also if it has no such layer or level.
    #[doc(alias = "cuGraphicsSubResourceGetMappedArray")]
    pub fn map_layer(
        &mut self,
        stream: &Stream,
        layer: usize,
        level: usize,
    ) -> Result<Mapped<'_, CudaArray<T>>> {
        self.map_as(stream, |raw, owner| {
            let [index, mip] = [layer, level].map(|it| it.try_into().unwrap_or(u32::MAX));
            // SAFETY: it is mapped, the driver checks both numbers, and the call writes one handle.
            let array = written(|array| unsafe {
                sys::cuGraphicsSubResourceGetMappedArray(array, raw, index, mip)
            })
            .map_err(|error| {
                error.during(format_args!(
                    "finding level {level} of layer {layer} of the image"
                ))
            })?;
            // SAFETY: see `map_as`.
            unsafe { CudaArray::adopt_level(stream.context(), array, owner) }
        })
    }

    /// `adopt` runs with the context current, and gives the array its owner. That array is in reach,
    /// and work on it is allowed, only during this mapping, when the graphics API leaves it alone.
    fn map_as(
        &mut self,
        stream: &Stream,
        adopt: impl FnOnce(CUgraphicsResource, Registered) -> Result<CudaArray<T>>,
    ) -> Result<Mapped<'_, CudaArray<T>>> {
        let raw = self.as_raw();
        self.0.map(stream, |registered, _| {
            let array = (registered.context()).with_current(|| adopt(raw, registered.clone()))?;
            let custody = Custody::of_lent(array.region().access(), UNMAPPED);
            Ok(Some((array, custody)))
        })
    }
}

impl<T> GraphicsImage<T> {
    /// The context that it is registered in.
    pub fn context(&self) -> &Context {
        self.0.context()
    }

    /// The driver's handle.
    pub fn as_raw(&self) -> CUgraphicsResource {
        self.0.as_raw()
    }
}

impl<T> fmt::Debug for GraphicsImage<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "GraphicsImage<{}>({:p})",
            type_name::<T>(),
            self.as_raw()
        )
    }
}
