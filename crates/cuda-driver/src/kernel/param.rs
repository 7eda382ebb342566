//! The types that make up a kernel's signature.

use std::any::TypeId;
use std::marker::PhantomData;

use bytemuck::Pod;
use cuda_basic_types::half::{bf16, f16};
use cuda_basic_types::num_complex::Complex;
use cuda_basic_types::*;

/// A type that a kernel can take by value.
///
/// It is implemented for `bool`, the numbers, the vector types and arrays of these. For a
/// `#[repr(C)]` struct, which may have padding, derive it with the `derive` feature or implement it.
///
/// # Safety
/// The type's layout must be that of the C type that it stands for, and it must hold no host
/// pointers or references.
pub unsafe trait KernelValue: Copy + 'static {
    /// The derive names it, so that it can implement no other trait that is imported under this name.
    #[doc(hidden)]
    const IS_KERNEL_VALUE: () = ();
}

// SAFETY: a C `bool` is one byte that is 0 or 1.
unsafe impl KernelValue for bool {}
// SAFETY: a C struct that holds one array is laid out as that array.
unsafe impl<T: KernelValue, const N: usize> KernelValue for [T; N] {}

/// A parameter that points to elements which the kernel only reads: `const T*`.
#[derive(Debug)]
pub struct In<T>(PhantomData<T>);

/// A parameter that points to elements which the kernel only writes: `T*`.
#[derive(Debug)]
pub struct Out<T>(PhantomData<T>);

/// A parameter that points to elements which the kernel reads and writes: `T*`.
#[derive(Debug)]
pub struct InOut<T>(PhantomData<T>);

/// What a Rust type is to CUDA C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ValueType {
    /// `bool`.
    Bool,
    /// A number, a vector or a complex number.
    Builtin {
        /// The type of one lane.
        scalar: ScalarKind,
        /// The number of lanes, which is 1 for a number.
        lanes: usize,
    },
    /// Anything else, of which only the size is known.
    Struct {
        /// The size in bytes.
        size: usize,
    },
}

macro_rules! builtin_values {
    ($($type:ty),* $(,)?) => {
        // SAFETY: cuda-basic-types lays these out as CUDA does.
        $(unsafe impl KernelValue for $type {})*

        fn builtin(id: TypeId) -> Option<ValueType> {
            const TABLE: &[(TypeId, ScalarKind, usize)] =
                &[$((TypeId::of::<$type>(), <$type>::SCALAR, <$type>::CHANNELS)),*];
            let found = TABLE.iter().find(|entry| entry.0 == id);
            found.map(|&(_, scalar, lanes)| ValueType::Builtin { scalar, lanes })
        }
    };
}

builtin_values! {
    i8, u8, i16, u16, i32, u32, i64, u64, isize, usize, SizeT, size_t,
    f8e4m3, f8e5m2, f16, bf16, f32, f64, Complex<f32>, Complex<f64>, half2, bfloat162, dim3,
    char1, char2, char3, char4, uchar1, uchar2, uchar3, uchar4,
    short1, short2, short3, short4, ushort1, ushort2, ushort3, ushort4,
    int1, int2, int3, int4, uint1, uint2, uint3, uint4,
    long1, long2, long3, long4, long4_16a, long4_32a,
    ulong1, ulong2, ulong3, ulong4, ulong4_16a, ulong4_32a,
    longlong1, longlong2, longlong3, longlong4, longlong4_16a, longlong4_32a,
    ulonglong1, ulonglong2, ulonglong3, ulonglong4, ulonglong4_16a, ulonglong4_32a,
    float1, float2, float3, float4, double1, double2, double3, double4, double4_16a, double4_32a,
}

impl ValueType {
    /// Describes `T`.
    pub fn of<T: 'static>() -> Self {
        if TypeId::of::<T>() == TypeId::of::<bool>() {
            return Self::Bool;
        }
        builtin(TypeId::of::<T>()).unwrap_or(Self::Struct {
            size: size_of::<T>(),
        })
    }

    /// The size in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::Bool => 1,
            Self::Builtin { scalar, lanes } => scalar.size() * lanes,
            Self::Struct { size } => size,
        }
    }
}

/// One parameter of a [`Signature`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ParamType {
    /// A value.
    Value(ValueType),
    /// A pointer to a buffer's elements.
    Pointer {
        /// Their type.
        element: ValueType,
        /// Whether the kernel may write them.
        writes: bool,
    },
}

impl ParamType {
    /// The size of the argument in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::Value(value) => value.size(),
            Self::Pointer { .. } => size_of::<u64>(),
        }
    }
}

pub(crate) mod sealed {
    pub trait Param {}

    pub(crate) trait Signature {
        const IS_DYNAMIC: bool = false;
    }
}

/// A type that can stand in a [`Signature`]: a [`KernelValue`], [`In`], [`Out`] or [`InOut`].
pub trait Param: sealed::Param {
    /// Describes it.
    fn param_type() -> ParamType;
}

impl<T: KernelValue> sealed::Param for T {}

impl<T: KernelValue> Param for T {
    fn param_type() -> ParamType {
        ParamType::Value(ValueType::of::<T>())
    }
}

macro_rules! pointer_params {
    ($($name:ident $writes:literal),*) => {$(
        impl<T: Pod> sealed::Param for $name<T> {}

        impl<T: Pod> Param for $name<T> {
            fn param_type() -> ParamType {
                ParamType::Pointer { element: ValueType::of::<T>(), writes: $writes }
            }
        }
    )*};
}

pointer_params!(In false, Out true, InOut true);

/// A kernel's parameters: a tuple of up to 24 [`Param`]s, or [`Dynamic`](crate::Dynamic).
#[expect(
    private_bounds,
    reason = "seals the trait, and keeps the items inside private"
)]
pub trait Signature: sealed::Signature {
    /// The parameters, in order. [`Dynamic`](crate::Dynamic) has none.
    fn params() -> Vec<ParamType>;

    /// Whether this is [`Dynamic`](crate::Dynamic), whose parameters are known only at launch.
    fn is_dynamic() -> bool {
        Self::IS_DYNAMIC
    }
}
