//! Memory in the opaque layout that the texture units read fastest.

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;

use cuda_basic_types::{ArrayElement, ArrayFormat};
use cuda_sys::driver::{
    self as sys, CUarray, CUarray_st, CUmipmappedArray, CUmipmappedArray_st, CUresult,
};

use super::ArrayLayout;
use crate::error::refuse;
use crate::memory::{Area, Place, whole_region};
use crate::order::{Backing, Resource};
use crate::raw::{Handle, output};
use crate::{Context, DeviceRegion, DeviceRegionMut, Extent, Result};

/// A row, picture, volume or cubemap, perhaps layered or mipmapped, that kernels reach through a
/// [`Texture`](crate::Texture) or [`Surface`](crate::Surface).
///
/// Fill and read it with [`Stream::upload_region`](crate::Stream::upload_region) and its kin. Its
/// memory is freed when it and its textures, surfaces and graphs are gone, which waits for their work.
#[doc(
    alias = "CudaArray2D",
    alias = "CudaArray3D",
    alias = "CudaMipmappedArray"
)]
pub struct CudaArray<T> {
    pub(super) resource: Resource,
    pub(super) layout: ArrayLayout,
    pub(super) handles: Handles,
    element: PhantomData<fn(T) -> T>,
}

whole_region!(CudaArray);

#[derive(Clone)]
pub(super) struct Handles {
    /// The owner of the levels, if there is one.
    pub(super) mipmapped: Option<Handle<CUmipmappedArray_st>>,
    pub(super) levels: Vec<Handle<CUarray_st>>,
}

/// It must be dropped with its context current.
struct Owned(Handles);

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the array is ours, and its resource has waited for the work that used it.
        let _ = unsafe {
            match self.0.mipmapped {
                Some(mipmapped) => sys::cuMipmappedArrayDestroy(mipmapped.0),
                None => sys::cuArrayDestroy(self.0.levels[0].0),
            }
        };
    }
}

fn create(layout: &ArrayLayout, format: ArrayFormat, channels: usize) -> Result<Owned> {
    let (descriptor, count) = (layout.describe(format, channels), layout.levels() as u32);
    // SAFETY: each call reads the descriptor or a live handle, and writes one handle.
    unsafe {
        if !layout.is_mipmapped() {
            let array = output(|array| sys::cuArray3DCreate_v2(array, &descriptor))?;
            return Ok(Owned(Handles {
                mipmapped: None,
                levels: vec![Handle(array)],
            }));
        }
        let whole = output(|whole| sys::cuMipmappedArrayCreate(whole, &descriptor, count))?;
        let mut owned = Owned(Handles {
            mipmapped: Some(Handle(whole)),
            levels: Vec::new(),
        });
        for level in 0..count {
            let array = output(|array| sys::cuMipmappedArrayGetLevel(array, whole, level))?;
            owned.0.levels.push(Handle(array));
        }
        Ok(owned)
    }
}

impl Context {
    /// Allocates a CUDA array. Its values are unspecified.
    #[doc(
        alias = "cuArrayCreate",
        alias = "cuArray3DCreate",
        alias = "cuMipmappedArrayCreate"
    )]
    pub fn alloc_array<T: ArrayElement>(&self, layout: ArrayLayout) -> Result<CudaArray<T>> {
        let owned = self.create_array(&layout, T::FORMAT, T::CHANNELS)?;
        Ok(CudaArray {
            handles: owned.0.clone(),
            resource: Resource::new(self, Backing::Owned(Box::new(owned))),
            layout,
            element: PhantomData,
        })
    }

    fn create_array(
        &self,
        layout: &ArrayLayout,
        format: ArrayFormat,
        channels: usize,
    ) -> Result<Owned> {
        let created = layout
            .check()
            .and_then(|()| self.allocating(|| create(layout, format, channels)));
        created.map_err(|mut error| {
            if error.is(CUresult::CUDA_ERROR_INVALID_VALUE) {
                error = error.noting(format_args!(
                    "; this GPU has {}",
                    layout.limits(self.device())
                ));
            }
            error.during(format_args!("allocating {layout}"))
        })
    }
}

impl<T: ArrayElement> CudaArray<T> {
    /// Borrows an array that other code made, such as a mapped graphics resource or one level of a
    /// mipmap. It is refused unless it holds `T`, and is never destroyed from here.
    ///
    /// # Safety
    /// `raw` must be an array of `context`. It must stay valid, and free of conflicting use by other
    /// code, until this value and all that was made from it are dropped and their work has finished.
    #[doc(alias = "cuArray3DGetDescriptor")]
    pub unsafe fn borrow_raw(context: &Context, raw: CUarray) -> Result<Self> {
        // SAFETY: the caller keeps the array valid, and the call writes one descriptor.
        let describe = || output(|found| unsafe { sys::cuArray3DGetDescriptor_v2(found, raw) });
        let found = context.with_current(describe)?;
        let (format, channels) = (found.Format, found.NumChannels as usize);
        if (format.0, channels) != (T::FORMAT.as_raw(), T::CHANNELS) {
            refuse!(
                "the array holds {channels} channel(s) of {format:?}, not {}",
                T::CUDA_NAME
            );
        }
        Ok(Self {
            resource: Resource::new(context, Backing::None),
            layout: ArrayLayout::from_descriptor(&found),
            handles: Handles {
                mipmapped: None,
                levels: vec![Handle(raw)],
            },
            element: PhantomData,
        })
    }
}

impl<T> CudaArray<T> {
    /// Its shape.
    pub fn layout(&self) -> ArrayLayout {
        self.layout
    }

    /// The size of its first level in elements. Layers and faces count as depth.
    pub fn extent(&self) -> Extent {
        self.layout.extent(0)
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        self.resource.context()
    }

    /// The driver's handle of its first level. Raw work that uses it must declare [`DeviceRegion::access`].
    pub fn as_raw(&self) -> CUarray {
        self.handles.levels[0].0
    }

    /// The driver's handle of all its levels, if it is mipmapped.
    pub fn as_raw_mipmapped(&self) -> Option<CUmipmappedArray> {
        self.handles.mipmapped.map(|whole| whole.0)
    }

    /// A view of its first level, from which to select a part.
    pub fn region(&self) -> DeviceRegion<'_, T> {
        self.level(0).expect("every array has a level")
    }

    /// A mutable view of its first level, from which to select a part.
    pub fn region_mut(&mut self) -> DeviceRegionMut<'_, T> {
        DeviceRegionMut(self.region())
    }

    /// A view of one mipmap level. Nothing fills the smaller levels by itself.
    #[doc(alias = "cuMipmappedArrayGetLevel")]
    pub fn level(&self, level: usize) -> Result<DeviceRegion<'_, T>> {
        Ok(DeviceRegion::new(Area {
            resource: &self.resource,
            place: Place::Array {
                array: self.handle(level)?,
                level: level as u64,
                origin: [0; 3],
            },
            extent: self.layout.extent(level),
            element_size: size_of::<T>(),
        }))
    }

    /// A mutable view of one mipmap level.
    pub fn level_mut(&mut self, level: usize) -> Result<DeviceRegionMut<'_, T>> {
        self.level(level).map(DeviceRegionMut)
    }

    pub(super) fn handle(&self, level: usize) -> Result<Handle<CUarray_st>> {
        match self.handles.levels.get(level) {
            Some(&array) => Ok(array),
            None => refuse!("there is no level {level} in {}", self.layout),
        }
    }
}

impl<T> fmt::Debug for CudaArray<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CudaArray<{}>({})", type_name::<T>(), self.layout)
    }
}
