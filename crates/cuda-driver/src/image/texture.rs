//! Cached, filtered reads from a kernel.

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr;

use cuda_basic_types::ArrayElement;
use cuda_sys::driver::{self as sys, CUDA_RESOURCE_DESC, CUarray_format, CUresourcetype};

use super::object::{Object, describe_array, kernel_object};
use crate::error::refuse;
use crate::memory::Place;
use crate::raw::output;
use crate::{
    Access, Context, CudaArray, DeviceAttribute, DeviceRegion, DeviceSlice, Result, Sampler,
};

/// A `cudaTextureObject_t`, through which a kernel samples elements of `T`.
///
/// Name `Texture<T>` in the kernel's signature and pass `&texture`. It keeps its memory alive but
/// does not borrow it: write new contents at any time, and each launch is ordered as a read of them.
/// A kernel must not write the elements that it samples.
///
/// ```no_run
/// use cuda_driver::{ArrayLayout, Context, Filter, Sampler, Texture};
///
/// # fn main() -> cuda_driver::Result<()> {
/// let context = Context::new(0)?;
/// let mut array = context.alloc_array::<f32>(ArrayLayout::new_2d(640, 480))?;
/// let texture = Texture::new(&array, Sampler::new().filter(Filter::Linear))?;
/// context.new_stream()?.upload_region(&vec![0.5; 640 * 480], &mut array)?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
#[doc(alias = "CudaTexObject")]
pub struct Texture<T> {
    object: Object,
    element: PhantomData<fn(T) -> T>,
}

kernel_object!(Texture, "cudaTextureObject_t", texture, writes: false);

impl<T: ArrayElement> Texture<T> {
    /// A texture of a CUDA array, with all of its levels.
    #[doc(alias = "cuTexObjectCreate")]
    pub fn new(array: &CudaArray<T>, sampler: Sampler) -> Result<Self> {
        let layout = array.layout();
        let mut source = describe_array(array.as_raw());
        if let Some(whole) = array.as_raw_mipmapped() {
            if !sampler.has(sys::CU_TRSF_NORMALIZED_COORDINATES) {
                refuse!("a texture of a mipmapped array needs `normalized_coordinates`");
            }
            source.resType = CUresourcetype::CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
            source.res.mipmap.hMipmappedArray = whole;
        }
        if sampler.has(sys::CU_TRSF_SEAMLESS_CUBEMAP) && !layout.is_cubemap() {
            refuse!("only a cubemap can be seamless, not {layout}");
        }
        // SAFETY: the description is of this array.
        unsafe {
            Self::create(
                Access::whole(&array.resource, false),
                &source,
                sampler,
                (layout.plain_axes(), layout.levels()),
            )
        }
    }

    /// A texture for `tex2D` of one layer of a pitched buffer or other linear memory, without a copy.
    ///
    /// Its first element and its pitch must have the device's texture alignments, as every whole
    /// row of a [`PitchedBuffer`](crate::PitchedBuffer) does.
    pub fn from_pitched<'a>(
        region: impl Into<DeviceRegion<'a, T>>,
        sampler: Sampler,
    ) -> Result<Self> {
        use DeviceAttribute as A;
        let area = region.into().area;
        let (context, extent) = (area.resource.context(), area.extent);
        let Place::Linear { address, pitch, .. } = area.place else {
            refuse!("a texture cannot be made of part of a CUDA array; use `Texture::new`");
        };
        if extent.depth != 1 {
            refuse!("a texture of linear memory has one layer, but the region is {extent}");
        }
        check_aligned(context, "address", address, A::TEXTURE_ALIGNMENT)?;
        check_aligned(context, "pitch", pitch as u64, A::TEXTURE_PITCH_ALIGNMENT)?;
        for (what, size, limit) in [
            ("width", extent.width, A::MAXIMUM_TEXTURE2D_LINEAR_WIDTH),
            ("height", extent.height, A::MAXIMUM_TEXTURE2D_LINEAR_HEIGHT),
            ("pitch", pitch, A::MAXIMUM_TEXTURE2D_LINEAR_PITCH),
        ] {
            check_size(what, size, context.device().attribute(limit)? as usize)?;
        }
        let mut source = CUDA_RESOURCE_DESC {
            resType: CUresourcetype::CU_RESOURCE_TYPE_PITCH2D,
            ..Default::default()
        };
        source.res.pitch2D.devPtr = address;
        source.res.pitch2D.format = CUarray_format(T::FORMAT.as_raw());
        source.res.pitch2D.numChannels = T::CHANNELS as u32;
        source.res.pitch2D.width = extent.width;
        source.res.pitch2D.height = extent.height;
        source.res.pitch2D.pitchInBytes = pitch;
        // SAFETY: the description is of this area.
        unsafe { Self::create(area.access(false), &source, sampler, (Some(2), 1)) }
    }

    /// A texture for `tex1Dfetch` of a buffer or view, without a copy. It is read by index, so of
    /// the sampler's options only those that convert values apply.
    pub fn from_linear<'a>(
        memory: impl Into<DeviceSlice<'a, T>>,
        sampler: Sampler,
    ) -> Result<Self> {
        let memory = memory.into();
        if sampler.uses_coordinates() {
            refuse!(
                "a texture of a slice is read by index, with no filter, address mode or coordinates"
            );
        }
        let (context, format, channels) = (
            memory.context(),
            CUarray_format(T::FORMAT.as_raw()),
            T::CHANNELS as u32,
        );
        check_aligned(
            context,
            "address",
            memory.as_raw(),
            DeviceAttribute::TEXTURE_ALIGNMENT,
        )?;
        let device = context.device().as_raw();
        let limit = context.with_current(|| {
            // SAFETY: the call writes one integer.
            output(|limit| unsafe {
                sys::cuDeviceGetTexture1DLinearMaxWidth(limit, format, channels, device)
            })
        })?;
        check_size("length", memory.len(), limit)?;
        let mut source = CUDA_RESOURCE_DESC {
            resType: CUresourcetype::CU_RESOURCE_TYPE_LINEAR,
            ..Default::default()
        };
        source.res.linear.devPtr = memory.as_raw();
        source.res.linear.format = format;
        source.res.linear.numChannels = channels;
        source.res.linear.sizeInBytes = memory.bytes();
        // SAFETY: the description is of this slice.
        unsafe { Self::create(memory.access(false), &source, sampler, (None, 1)) }
    }

    /// For `cuda-kernel`: its axes if it is a plain texture that gives floats, and the addresses of
    /// any linear memory that it reads. It is not promised to stay.
    #[doc(hidden)]
    pub fn float_axes_and_addresses(&self) -> (Option<usize>, Range<u64>) {
        (self.object.float_axes, self.object.addresses())
    }

    /// # Safety
    /// `source` describes elements of `T` inside `memory`.
    unsafe fn create(
        memory: Access<'_>,
        source: &CUDA_RESOURCE_DESC,
        sampler: Sampler,
        (axes, levels): (Option<usize>, usize),
    ) -> Result<Self> {
        let mut sampler = sampler.describe(T::FORMAT, levels)?;
        if axes == Some(1) {
            // Otherwise a linear filter blends the one row with the border above it.
            sampler.addressMode[1] = sys::CUaddress_mode::CU_TR_ADDRESS_MODE_CLAMP;
        }
        // SAFETY: the access keeps the source alive, and the calls are a pair.
        let mut object = unsafe {
            Object::new(
                memory,
                |raw| sys::cuTexObjectCreate(raw, source, &sampler, ptr::null()),
                sys::cuTexObjectDestroy,
            )
        }?;
        object.float_axes = axes.filter(|_| sampler.flags & sys::CU_TRSF_READ_AS_INTEGER == 0);
        Ok(Self {
            object,
            element: PhantomData,
        })
    }
}

fn check_aligned(
    context: &Context,
    what: &str,
    value: u64,
    alignment: DeviceAttribute,
) -> Result<()> {
    let alignment = context.device().attribute(alignment)? as u64;
    if !value.is_multiple_of(alignment) {
        refuse!("a texture's {what} must be a multiple of {alignment} bytes, but is {value:#x}");
    }
    Ok(())
}

fn check_size(what: &str, size: usize, limit: usize) -> Result<()> {
    if !(1..=limit).contains(&size) {
        refuse!("a texture's {what} must be 1 to {limit} on this GPU, but is {size}");
    }
    Ok(())
}
