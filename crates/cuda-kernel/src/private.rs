//! What the macros' output names. None of it is promised to stay.

#[cfg(feature = "cuda")]
pub use cuda_driver::Context;

#[cfg(feature = "array")]
pub use crate::DeviceFn;
#[cfg(feature = "cuda")]
pub use crate::LoadedKernel;
pub use crate::describe::types::{Names, Record, Type, Variant, Words, pad};
pub use crate::describe::{
    Body, BuiltIn, Call, Callee, Description, Twin, Witness, family, note, tree,
};
pub use crate::describe::{diverge, inline_cuda, iterable, never, option, result, show};
pub use crate::launch::parameters::{
    Arguments, Atomics, Element, Input, Raced, Share, Tiled, Value, Viewed,
};
pub use crate::launch::scratch::Scratch;
#[cfg(feature = "cuda")]
pub use crate::launch::textures::Textured;
pub use crate::launch::{Definition, as_body, launch};
pub use crate::library::functions::Std;
pub use crate::{DeviceType, Dialect, Domain, Item, Launcher, Result, ops};

/// The companions of the methods of types from other crates.
pub mod methods {
    pub use crate::library::complex::ComplexMethods as _;
    pub use crate::library::functions::StdFunctions as _;
    pub use crate::library::halves::HalfMethods as _;
    pub use crate::library::iterators::{
        IndexedMethods as _, IterableMethods as _, RangeMethods as _, SequenceMethods as _,
    };
    pub use crate::library::numbers::{
        FloatMethods as _, IntegerMethods as _, NumberMethods as _, TruthMethods as _,
    };
    pub use crate::library::options::{BorrowedOptionMethods as _, OptionMethods as _};
    pub use crate::library::order::{
        OrderMethods as _, OrderingMethods as _, PartialOrderMethods as _, TotalOrderMethods as _,
    };
    pub use crate::library::slices::{
        ArrayMethods as _, DivideMethods as _, Indexable as _, SliceMethods as _,
        UncheckedMethods as _,
    };
    pub use crate::library::vectors::{
        FloatVectorMethods as _, SpatialMethods as _, Vector2Methods as _, Vector3Methods as _,
        Vector4Methods as _, VectorMethods as _,
    };
}

/// The macros for users of `managed-cuda`.
pub mod facade {
    #[cfg(feature = "array")]
    #[doc(inline)]
    pub use cuda_kernel_macros::facade_device_fn as device_fn;
    #[doc(inline)]
    pub use cuda_kernel_macros::{
        FacadeDeviceType as DeviceType, facade_device as device, facade_kernel as kernel,
    };
}

/// Keeps the items that need the feature `cuda`, which a procedural macro cannot ask about.
#[cfg(feature = "cuda")]
#[doc(hidden)]
#[macro_export]
macro_rules! __with_cuda {
    ($($items:tt)*) => { $($items)* };
}

#[cfg(not(feature = "cuda"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __with_cuda {
    ($($items:tt)*) => {};
}
pub use __with_cuda as with_cuda;
