//! The types that arrays hold, and the classes of them that operations ask for.

use std::fmt::{Debug, Display};

use bytemuck::{NoUninit, Pod};
use cuda_basic_types::half::{bf16, f16};
use cuda_kernel_ir::ops::maths::half;
use cuda_kernel_ir::types::{Tag, is_half, tag};
use cuda_kernel_ir::{Scalar, ScalarType};
use num_complex::Complex;

mod sealed {
    pub(crate) trait Sealed: Sized {
        const TYPE: super::ScalarType;

        fn from_stored(stored: Vec<<Self as super::Element>::Stored>) -> Vec<Self>
        where
            Self: super::Element;

        /// The elements' bytes, if any bytes are valid elements.
        fn bytes_mut(elements: &mut [Self]) -> Option<&mut [u8]>;
    }

    pub(crate) trait Real {
        /// The exact value of an integer.
        fn whole(self) -> Option<i128>;
        fn approximate(self) -> f64;
    }
}

/// What an [`Array`](crate::Array) can hold: `bool`, the 8- to 64-bit integers, `f16`, `bf16`,
/// `f32`, `f64`, `Complex<f32>` and `Complex<f64>`.
#[expect(private_bounds, reason = "it is sealed")]
pub trait Element:
    sealed::Sealed + NoUninit + Default + PartialEq + Debug + Display + Send + Sync
{
    /// The type in a device buffer: `u8` for `bool`, where nonzero is true, and otherwise `Self`.
    type Stored: Pod + Send + Sync;
    /// The type of a sum or product. As in NumPy, integers widen to 64 bits and `bool` to `i64`.
    type Sum: Number;
}

/// Every element type but `bool`.
pub trait Number: Element {
    /// The type of the magnitude: that of a complex number's parts, and otherwise `Self`.
    type Real: Real;
}

/// Every element type but the complex ones.
pub trait Ordered: Element + PartialOrd {}

/// The integers and the real floating-point types.
#[expect(private_bounds, reason = "it is sealed")]
pub trait Real: Number<Real = Self> + Ordered + sealed::Real {}

/// `bool` and the integers, which have `&`, `|`, `^` and `!`.
pub trait Logical: Ordered {}

/// The 8- to 64-bit integers.
pub trait Integer: Real + Logical {}

/// The real and the complex floating-point types.
pub trait Inexact: Number<Sum = Self, Real = <Self as Inexact>::Float> {
    /// The real type of the same precision.
    type Float: Float;
}

/// The real floating-point types: `f16`, `bf16`, `f32` and `f64`.
///
/// The first two are computed in `f32` and rounded after each operation. A reduction, scan, filter or
/// matrix product is one operation.
pub trait Float: Real + Inexact<Float = Self> + Pod {
    /// The nearest value of this type, for constants in generic code.
    ///
    /// ```
    /// use cuda_array::{Array, Float};
    ///
    /// fn half<T: Float>(a: &Array<T>) -> Array<T> {
    ///     a * T::nearest_to(0.5)
    /// }
    /// ```
    fn nearest_to(value: f64) -> Self {
        bytemuck::pod_read_unaligned(inexact_scalar(type_of::<Self>(), value).as_bytes())
    }
}

/// The types that have Fourier transforms and a complex type of their precision: `f32`, `f64`,
/// `Complex<f32>` and `Complex<f64>`. `f16` and `bf16` are no such types.
///
/// ```
/// use cuda_array::{Array, Float, Fourier, Result};
///
/// fn power_spectrum<T: Fourier>(signal: &Array<T>) -> Result<Array<T::Float>> {
///     Ok(signal.fft(-1)?.norm_sqr())
/// }
///
/// fn phases<F: Float + Fourier>(signal: &Array<F>) -> Result<Array<F>> {
///     Ok(signal.rfft(-1)?.arg())
/// }
/// ```
pub trait Fourier: Inexact {
    /// The complex type of the same precision.
    type Complex: Fourier<Float = Self::Float>;
}

macro_rules! numbers {
    ($($number:ty: $variant:ident, $sum:ty, $real:ty;)*) => {$(
        impl sealed::Sealed for $number {
            const TYPE: ScalarType = ScalarType::$variant;
            fn from_stored(stored: Vec<Self>) -> Vec<Self> {
                stored
            }
            fn bytes_mut(elements: &mut [Self]) -> Option<&mut [u8]> {
                Some(bytemuck::cast_slice_mut(elements))
            }
        }
        impl Element for $number {
            type Stored = Self;
            type Sum = $sum;
        }
        impl Number for $number {
            type Real = $real;
        }
    )*};
}
numbers! {
    i8: I8, i64, Self;
    i16: I16, i64, Self;
    i32: I32, i64, Self;
    i64: I64, i64, Self;
    u8: U8, u64, Self;
    u16: U16, u64, Self;
    u32: U32, u64, Self;
    u64: U64, u64, Self;
    f16: F16, Self, Self;
    bf16: BF16, Self, Self;
    f32: F32, Self, Self;
    f64: F64, Self, Self;
    Complex<f32>: ComplexF32, Self, f32;
    Complex<f64>: ComplexF64, Self, f64;
}

macro_rules! reals {
    ($($real:ty),*) => {$(
        impl Ordered for $real {}
        impl Real for $real {}
        impl sealed::Real for $real {
            fn whole(self) -> Option<i128> {
                type_of::<Self>().is_integer().then_some(self as i128)
            }
            fn approximate(self) -> f64 {
                self as f64
            }
        }
    )*};
}
reals!(i8, i16, i32, i64, u8, u16, u32, u64, f32, f64);

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Logical for $integer {}
        impl Integer for $integer {}
    )*};
}
integers!(i8, i16, i32, i64, u8, u16, u32, u64);

macro_rules! floats {
    ($($float:ty),*) => {$(
        impl Float for $float {}
        impl Inexact for $float {
            type Float = Self;
        }
        impl Fourier for $float {
            type Complex = Complex<$float>;
        }
        impl Inexact for Complex<$float> {
            type Float = $float;
        }
        impl Fourier for Complex<$float> {
            type Complex = Self;
        }
    )*};
}
floats!(f32, f64);

macro_rules! halves {
    ($($half:ty),*) => {$(
        impl Ordered for $half {}
        impl Real for $half {}
        impl Float for $half {}
        impl Inexact for $half {
            type Float = Self;
        }
        impl sealed::Real for $half {
            fn whole(self) -> Option<i128> {
                None
            }
            fn approximate(self) -> f64 {
                self.into()
            }
        }
    )*};
}
halves!(f16, bf16);

impl sealed::Sealed for bool {
    const TYPE: ScalarType = ScalarType::Bool;
    fn from_stored(stored: Vec<u8>) -> Vec<Self> {
        stored.into_iter().map(|byte| byte != 0).collect()
    }
    fn bytes_mut(_: &mut [Self]) -> Option<&mut [u8]> {
        None
    }
}
impl Element for bool {
    type Stored = u8;
    type Sum = i64;
}
impl Ordered for bool {}
impl Logical for bool {}

/// An element type that mixes into arithmetic on `T`: `T` itself, and a float in a complex array.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not mix into an array of `{T}`",
    label = "this must be a `{T}`, or an array of them",
    note = "convert an array with `.cast::<{T}>()`, or choose by a mask with `mask.select(a, b)`",
    note = "a real array meets a complex number only once it is cast, as with `.cast::<Complex<{T}>>()`",
    note = "write a number in the array's type: `2.0` for floats, and `T::nearest_to(0.5)` where `T: Float`"
)]
pub trait Promote<T>: Element {}

impl<T: Element> Promote<T> for T {}
impl Promote<Complex<f32>> for f32 {}
impl Promote<Complex<f64>> for f64 {}

pub(crate) const fn type_of<T: Element>() -> ScalarType {
    T::TYPE
}

pub(crate) fn scalar<T: Element>(value: T) -> Scalar {
    Scalar::from_bytes(T::TYPE, bytemuck::bytes_of(&value)).expect("the size of its own type")
}

/// Whether this is a real floating-point type of any size.
pub(crate) fn is_floating(element: ScalarType) -> bool {
    element.is_float() || is_half(element)
}

/// The type in which an element's arithmetic is done.
#[inline]
pub(crate) fn computed(element: ScalarType) -> ScalarType {
    if is_half(element) {
        ScalarType::F32
    } else {
        element
    }
}

/// The value of a half.
pub(crate) fn single(value: Scalar) -> f32 {
    let bits = bytemuck::pod_read_unaligned(value.as_bytes());
    match value.scalar_type() == ScalarType::F16 {
        true => half::from_f16(bits),
        false => half::from_bf16(bits),
    }
}

/// `value` rounded to a real or complex floating-point type.
pub(crate) fn inexact_scalar(element: ScalarType, value: f64) -> Scalar {
    use Tag::*;

    match tag(element) {
        F16 => scalar(f16::from_bits(half::to_f16(half::to_odd(value)))),
        BF16 => scalar(bf16::from_bits(half::to_bf16(half::to_odd(value)))),
        F32 => scalar(value as f32),
        F64 => scalar(value),
        ComplexF32 => scalar(Complex::new(value as f32, 0.0)),
        ComplexF64 => scalar(Complex::new(value, 0.0)),
        Bool | I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64 => unreachable!("{element} is exact"),
    }
}

/// The nearest number that a floating-point type holds.
pub(crate) fn rounded(element: ScalarType, value: f64) -> f64 {
    use Tag::*;

    match tag(element) {
        F16 => half::from_f16(half::to_f16(half::to_odd(value))).into(),
        BF16 => half::from_bf16(half::to_bf16(half::to_odd(value))).into(),
        F32 | ComplexF32 => f64::from(value as f32),
        F64 | ComplexF64 => value,
        Bool | I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64 => unreachable!("{element} is exact"),
    }
}

/// A floating-point type's gap above 1, and its least normal number.
pub(crate) fn float_limits(element: ScalarType) -> (f64, f64) {
    use Tag::*;

    match tag(element) {
        F16 => (f16::EPSILON.into(), f16::MIN_POSITIVE.into()),
        BF16 => (bf16::EPSILON.into(), bf16::MIN_POSITIVE.into()),
        F32 | ComplexF32 => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
        F64 | ComplexF64 => (f64::EPSILON, f64::MIN_POSITIVE),
        Bool | I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64 => unreachable!("{element} is exact"),
    }
}
