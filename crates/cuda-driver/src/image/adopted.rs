//! For `cuda-interop`: CUDA arrays over another API's images. None of it is promised to stay.

use cuda_basic_types::ArrayElement;
use cuda_sys::driver::{self as sys, CUDA_ARRAY3D_DESCRIPTOR, CUarray, CUmipmappedArray};

use super::array::Handles;
use crate::order::{Backing, Resource};
use crate::raw::{Handle, output};
use crate::{ArrayLayout, Context, CudaArray, Result};

impl ArrayLayout {
    /// The driver's description of its first level, if such an array can exist.
    #[doc(hidden)]
    pub fn to_raw<T: ArrayElement>(&self) -> Result<CUDA_ARRAY3D_DESCRIPTOR> {
        (self.check()).map_err(|error| error.during(self))?;
        Ok(self.describe(T::FORMAT, T::CHANNELS))
    }
}

impl<T: ArrayElement> CudaArray<T> {
    /// An array that `owner` keeps, as for [`adopt_levels`](Self::adopt_levels).
    ///
    /// # Safety
    /// As there, for `raw`.
    #[doc(hidden)]
    pub unsafe fn adopt_level(
        context: &Context,
        raw: CUarray,
        owner: impl Send + Sync + 'static,
    ) -> Result<Self> {
        let resource = Resource::new(context, Backing::Owned(Box::new(owner)));
        // SAFETY: the resource keeps it valid.
        let mut array = unsafe { Self::borrow_raw(context, raw) }?;
        array.resource = resource;
        Ok(array)
    }

    /// The first `levels` levels of `whole`, which must hold `T`. One level makes a plain array.
    /// `owner` is dropped once the array, all that was made from it and their work are gone.
    ///
    /// # Safety
    /// `whole` is an array of `context`. It stays valid, and free of conflicting use, until then.
    #[doc(hidden)]
    pub unsafe fn adopt_levels(
        context: &Context,
        whole: CUmipmappedArray,
        levels: usize,
        owner: impl Send + Sync + 'static,
    ) -> Result<Self> {
        // First, so that a failure too drops the owner with the context current.
        let resource = Resource::new(context, Backing::Owned(Box::new(owner)));
        let level = |level: usize| {
            // SAFETY: the caller keeps the array valid, and the call writes one handle.
            let get = |array: &mut _| unsafe {
                sys::cuMipmappedArrayGetLevel(array, whole, level as u32)
            };
            (context.with_current(|| output(get).map(Handle)))
                .map_err(|error| error.during(format_args!("finding level {level} of the image")))
        };
        // SAFETY: a level is valid for as long as the whole is.
        let mut array = unsafe { Self::borrow_raw(context, level(0)?.0) }?;
        if levels != 1 {
            array.layout = array.layout.mipmapped(levels);
            array.layout.to_raw::<T>()?;
            array.handles = Handles {
                mipmapped: Some(Handle(whole)),
                levels: (0..levels).map(level).collect::<Result<_>>()?,
            };
        }
        array.resource = resource;
        Ok(array)
    }
}
