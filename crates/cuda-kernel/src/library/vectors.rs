//! The vector types with two to four lanes, and their methods.

use std::mem::offset_of;
use std::ops::Mul;

use cuda_basic_types::*;
use cuda_kernel_macros::library;

use crate::describe::types::{Names, Record, Type, Words, names};
use crate::ops::Primitive;
use crate::{DeviceType, Floating, Item, Numeric};

pub trait Vector: DeviceType + Primitive + Mul<Output = Self> {
    type Lane: Numeric;
    type Lanes: DeviceType;
}

pub trait Width<const N: usize>: Vector {}

macro_rules! vectors {
    ($($lane:ty: $two:ident $three:ident $four:ident,)*) => {$(
        vectors!(@one $two $lane, 2, x y);
        vectors!(@one $three $lane, 3, x y z);
        vectors!(@one $four $lane, 4, x y z w);
    )*};
    (@one $name:ident $lane:ty, $width:literal, $($field:ident)*) => {
        impl Vector for $name {
            type Lane = $lane;
            type Lanes = [$lane; $width];
        }
        impl Width<$width> for $name {}
        impl Primitive for $name {}
        impl Item for $name {}
        impl Record for $name {
            const NAMES: &'static Names = names!($name { $($field)* });
        }
        // SAFETY: the description is exact.
        unsafe impl DeviceType for $name {
            const WORDS: usize = $width;
            fn describe() -> Type {
                Type::of_struct::<Self>(vec![$((offset_of!(Self, $field), <$lane>::describe())),*])
            }
            #[inline]
            fn flatten(&self, words: &mut Words) {
                self.to_array().flatten(words);
            }
        }
    };
}
vectors! {
    i8: char2 char3 char4, u8: uchar2 uchar3 uchar4, i16: short2 short3 short4,
    u16: ushort2 ushort3 ushort4, i32: int2 int3 int4, u32: uint2 uint3 uint4,
    i64: longlong2 longlong3 longlong4, u64: ulonglong2 ulonglong3 ulonglong4,
    f32: float2 float3 float4, f64: double2 double3 double4,
}

#[library(Vector, for V)]
trait VectorMethods<V: Vector> {
    #[makes(V)]
    fn splat(value: V::Lane) -> V;
    fn to_array(self) -> V::Lanes;

    fn default() -> V {
        V::splat(<V::Lane>::ZERO)
    }
}

#[library(Vector, for V)]
trait Vector2Methods<V: Width<2>> {
    #[makes(V)]
    fn new(x: V::Lane, y: V::Lane) -> V;
}

#[library(Vector, for V)]
trait Vector3Methods<V: Width<3>> {
    #[makes(V)]
    fn new(x: V::Lane, y: V::Lane, z: V::Lane) -> V;
}

#[library(Vector, for V)]
trait Vector4Methods<V: Width<4>> {
    #[makes(V)]
    fn new(x: V::Lane, y: V::Lane, z: V::Lane, w: V::Lane) -> V;
}

#[library(Vector, for V)]
trait FloatVectorMethods<V: Vector<Lane = T, Lanes = [T; N]>, T: Floating, const N: usize> {
    fn dot(self, other: V) -> T;
    #[makes(V)]
    fn from_lanes(lanes: [T; N]) -> V;

    fn wide_length(self) -> f64 {
        let lanes = self.to_array().map(|lane| lane.to_f64());
        let squares: f64 = lanes.into_iter().map(|lane| lane * lane).sum();
        match (f64::MIN_POSITIVE..=f64::MAX).contains(&squares) {
            true => squares.sqrt(),
            false => lanes
                .into_iter()
                .fold(0.0f64, |length, lane| length.hypot(lane)),
        }
    }

    fn length(self) -> T {
        T::from_f64(self.wide_length())
    }

    fn normalize(self) -> V {
        let length = self.wide_length();
        V::from_lanes(
            self.to_array()
                .map(|lane| T::from_f64(lane.to_f64() / length)),
        )
    }
}

#[library(Vector, for V)]
trait SpatialMethods<V: Width<3, Lane = T, Lanes = [T; 3]>, T: Floating> {
    fn cross(self, other: V) -> V {
        let ([a, b, c], [x, y, z]) = (self.to_array(), other.to_array());
        V::new(b * z - c * y, c * x - a * z, a * y - b * x)
    }
}
