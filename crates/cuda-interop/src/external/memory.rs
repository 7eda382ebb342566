//! An imported allocation, and the mapping of its ranges.

use std::any::type_name;
use std::fmt;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cuda_driver::bytemuck::Pod;
use cuda_driver::types::ArrayElement;
use cuda_driver::{
    Access, ArrayLayout, Context, CudaArray, Custody, DeviceBuffer, Tracked, refuse,
};
use cuda_sys::driver::{self as sys, CUexternalMemory};

use super::mapping::RELEASED;
use super::{External, ExternalBuffer, ExternalImage, MemoryHandle};
use crate::raw::{Handle, written};
use crate::{Error, ErrorKind, Result};

/// An allocation of another API, in which to map buffers and images.
///
/// What is mapped keeps it alive, and it keeps the memory allocated even if the other API frees it.
/// The [module's example](super) shows one.
#[doc(alias = "CUexternalMemory")]
pub struct ExternalMemory(Tracked<Imported>);

struct Imported {
    raw: Handle<sys::CUextMemory_st>,
    size: usize,
    mapped: Mutex<Mapped>,
}

#[derive(Default)]
struct Mapped {
    /// The address of all of it, from the first buffer on. One mapping serves every buffer, so their
    /// offsets need no alignment but their elements'.
    address: Option<u64>,
    /// The bytes that buffers and images have. Work on two that overlapped would not be ordered.
    taken: Vec<Range<usize>>,
}

impl Imported {
    fn mapped(&self) -> MutexGuard<'_, Mapped> {
        self.mapped.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Imported {
    fn drop(&mut self) {
        // SAFETY: both are ours, and each buffer and image has waited for its work before letting go.
        unsafe {
            let _ = self
                .mapped()
                .address
                .map(|address| sys::cuMemFree_v2(address));
            let _ = sys::cuDestroyExternalMemory(self.raw.0);
        }
    }
}

/// Keeps a range for one buffer or image.
struct Reservation(Tracked<Imported>, Range<usize>);

impl Drop for Reservation {
    fn drop(&mut self) {
        self.0.mapped().taken.retain(|range| *range != self.1);
    }
}

/// The driver's array over a range. It must be dropped with its context current.
struct Image {
    raw: Handle<sys::CUmipmappedArray_st>,
    _bytes: Reservation,
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: the array is ours, and the work that used it has finished.
        let _ = unsafe { sys::cuMipmappedArrayDestroy(self.raw.0) };
    }
}

impl ExternalMemory {
    /// Imports an allocation of `size` bytes, as Vulkan's `allocationSize` gave it.
    ///
    /// It must be on the context's GPU: pass Vulkan's `deviceUUID` to
    /// [`Device::from_uuid`](cuda_driver::Device::from_uuid) to find that. The
    /// [module's example](super) shows the call.
    ///
    /// # Safety
    /// The handle is of its kind, and the allocation has `size` bytes and is not dedicated: the
    /// driver imports a size that is too large. Another import of it counts as the other API.
    ///
    /// # Errors
    /// If the size is 0, or the driver rejects the handle.
    #[doc(alias = "cuImportExternalMemory")]
    pub unsafe fn import(context: &Context, handle: MemoryHandle, size: usize) -> Result<Self> {
        // SAFETY: the caller's promise is the same.
        unsafe { Self::import_as(context, handle, size, false) }
    }

    /// As [`import`](Self::import), for an allocation that was made for one buffer or image, with
    /// `VkMemoryDedicatedAllocateInfo`. [`map_image`](Self::map_image) has an example.
    ///
    /// # Safety
    /// As for `import`, but it is dedicated.
    #[doc(alias = "CUDA_EXTERNAL_MEMORY_DEDICATED")]
    pub unsafe fn import_dedicated(
        context: &Context,
        handle: MemoryHandle,
        size: usize,
    ) -> Result<Self> {
        // SAFETY: the caller's promise is the same.
        unsafe { Self::import_as(context, handle, size, true) }
    }

    unsafe fn import_as(
        context: &Context,
        handle: MemoryHandle,
        size: usize,
        is_dedicated: bool,
    ) -> Result<Self> {
        if !(1..=isize::MAX as usize).contains(&size) {
            refuse!("external memory cannot have {size} bytes");
        }
        let (description, handle) = handle.describe(size, is_dedicated);
        let raw = context.with_current(|| {
            // SAFETY: the handle is open, the caller vouches for it, and the call writes a new one.
            let import = |raw| unsafe { sys::cuImportExternalMemory(raw, &description) };
            handle.import(|| written(import)).map_err(|error| {
                not_imported(error, context, format_args!("{size} bytes of memory"))
            })
        })?;
        let (raw, mapped) = (Handle(raw), Mutex::default());
        Ok(Self(Tracked::new(context, Imported { raw, size, mapped })))
    }

    /// A buffer of `len` elements that starts `offset` bytes into it. The other API owns it at first.
    ///
    /// ```no_run
    /// # fn map(memory: &cuda_interop::external::ExternalMemory) -> cuda_interop::Result<()> {
    /// let vertices = memory.map_buffer::<[f32; 3]>(0, 100)?;
    /// let indices = memory.map_buffer::<u16>(1200, 300)?;
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    /// If it is misaligned, reaches past the end, or overlaps a buffer or image that is still in use.
    #[doc(alias = "cuExternalMemoryGetMappedBuffer")]
    pub fn map_buffer<T: Pod>(&self, offset: usize, len: usize) -> Result<ExternalBuffer<T>> {
        let (name, alignment) = (type_name::<T>(), align_of::<T>());
        if !offset.is_multiple_of(alignment) {
            refuse!("offset {offset} lacks the {alignment}-byte alignment of {name}");
        }
        let end = offset.saturating_add(len.saturating_mul(size_of::<T>()));
        let bytes = self.reserve(offset..end, format_args!("{len} elements of {name}"))?;
        let address = self.address()? + offset as u64;
        // SAFETY: the reservation keeps these bytes mapped and from other buffers, and work is
        // refused until the other API has given them up.
        let buffer = unsafe { DeviceBuffer::adopt_raw(self.context(), address, len, bytes) }?;
        Ok(External::new(
            Custody::of_lent(Access::read(&buffer), RELEASED),
            buffer,
        ))
    }

    /// A CUDA array over an image with optimal tiling. The other API owns it at first.
    ///
    /// `bytes` starts where the image is bound, and has the size that
    /// `vkGetImageMemoryRequirements` gives. Vulkan should leave it in the `GENERAL` layout. Map an
    /// image with linear tiling as a buffer.
    ///
    /// ```no_run
    /// # use cuda_interop::cuda_driver::{ArrayLayout, Context, types::uchar4};
    /// # use cuda_interop::external::{ExternalMemory, MemoryHandle};
    /// # fn map(context: &Context, handle: MemoryHandle, size: usize) -> cuda_interop::Result<()> {
    /// let layout = ArrayLayout::new_2d(640, 480).with_surface().with_color_attachment();
    /// // SAFETY: the allocation is for one such image, whose format is `R8G8B8A8_UNORM`.
    /// let mut image = unsafe {
    ///     ExternalMemory::import_dedicated(context, handle, size)?.map_image::<uchar4>(0..size, layout)
    /// }?;
    /// let surface = image.surface(0)?;
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Safety
    /// An image is bound to `bytes`, with this shape, this number of levels and texels of `T`'s size.
    /// The layout is `with_color_attachment` if the image can be rendered to.
    ///
    /// # Errors
    /// If the range reaches past the end, overlaps a buffer or image that is still in use, or is too
    /// short even for the texels alone. An image with layers or faces must have one level, or all
    /// that its size allows.
    #[doc(alias = "cuExternalMemoryGetMappedMipmappedArray")]
    pub unsafe fn map_image<T: ArrayElement>(
        &self,
        bytes: Range<usize>,
        layout: ArrayLayout,
    ) -> Result<ExternalImage<T>> {
        let description = sys::CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC {
            offset: bytes.start as u64,
            arrayDesc: layout.to_raw::<T>()?,
            numLevels: layout.levels() as u32,
            ..Default::default()
        };
        let first = &description.arrayDesc;
        let by_layer = sys::CUDA_ARRAY3D_LAYERED | sys::CUDA_ARRAY3D_CUBEMAP;
        let (levels, all) = (layout.levels(), layout.max_levels());
        // Vulkan leaves room for all the levels in each layer, and CUDA does not.
        if first.Flags & by_layer != 0 && first.Depth > 1 && (2..all).contains(&levels) {
            let message = format!(
                "CUDA and Vulkan lay out {layout} differently; give the image 1 level, or all {all}"
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let least = ([first.Width, first.Height, first.Depth].into_iter())
            .fold(size_of::<T>(), |size, side| {
                size.saturating_mul(side.max(1))
            });
        if bytes.len() < least {
            let name = T::CUDA_NAME;
            refuse!("{layout} of {name} needs at least {least} bytes, but was given {bytes:?}");
        }
        let bytes = self.reserve(bytes, format_args!("{layout}"))?;
        let raw = self.context().with_current(|| {
            // SAFETY: the caller vouches for the description, and the call writes one handle.
            written(|raw| unsafe {
                sys::cuExternalMemoryGetMappedMipmappedArray(raw, self.as_raw(), &description)
            })
            .map_err(|error| error.during(format_args!("mapping {layout} at bytes {:?}", bytes.1)))
        })?;
        let image = Image {
            raw: Handle(raw),
            _bytes: bytes,
        };
        // SAFETY: `image` keeps the array, and work is refused until the other API has given it up.
        let array =
            unsafe { CudaArray::adopt_levels(self.context(), raw, layout.levels(), image) }?;
        Ok(External::new(
            Custody::of_lent(array.region().access(), RELEASED),
            array,
        ))
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        self.0.context()
    }

    /// The driver's handle.
    pub fn as_raw(&self) -> CUexternalMemory {
        self.0.raw.0
    }

    fn reserve(&self, bytes: Range<usize>, what: fmt::Arguments<'_>) -> Result<Reservation> {
        let size = self.size();
        if bytes.end > size {
            refuse!("the external memory has {size} bytes, too few for {what} at bytes {bytes:?}");
        }
        let taken = &mut self.0.mapped().taken;
        let overlaps = |old: &&Range<usize>| old.start.max(bytes.start) < old.end.min(bytes.end);
        if let Some(old) = taken.iter().find(overlaps) {
            refuse!(
                "bytes {bytes:?} of the external memory overlap {old:?}, which are mapped; drop that \
                 buffer or image, with its textures and graphs, or take a view of it"
            );
        }
        taken.push(bytes.clone());
        Ok(Reservation(self.0.clone(), bytes))
    }

    fn address(&self) -> Result<u64> {
        let description = sys::CUDA_EXTERNAL_MEMORY_BUFFER_DESC {
            size: self.size() as u64,
            ..Default::default()
        };
        self.context().with_current(|| {
            let address = &mut self.0.mapped().address;
            if let Some(known) = *address {
                return Ok(known);
            }
            // SAFETY: the importer vouched for the size, and the call writes one address.
            let mapped = written(|address| unsafe {
                sys::cuExternalMemoryGetMappedBuffer(address, self.as_raw(), &description)
            });
            let mapped = mapped.map_err(|error| {
                (error.during(format_args!("mapping {self:?}")))
                    .noting("; the allocation may be smaller than that")
            })?;
            Ok(*address.insert(mapped))
        })
    }
}

/// The driver says no more than "unknown error" of a handle that is another GPU's, or of another kind.
pub(super) fn not_imported(error: Error, context: &Context, what: fmt::Arguments<'_>) -> Error {
    let (ordinal, uuid) = (context.device().ordinal(), context.device().uuid());
    let uuid = uuid.map_or(String::new(), |uuid| format!(" ({uuid})"));
    error
        .during(format_args!("importing {what}"))
        .noting(format_args!(
            "; the handle must be of that kind, and have been exported on GPU {ordinal}{uuid}"
        ))
}

impl fmt::Debug for ExternalMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "ExternalMemory({} bytes in {:?})",
            self.size(),
            self.context()
        )
    }
}
