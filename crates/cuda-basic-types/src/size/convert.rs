//! Conversions between `SizeT` and the integer types.

use core::num::TryFromIntError;

use super::SizeT;

/// `i128` holds every value of every operand type.
pub(super) trait Wide: Copy {
    fn widen(self) -> i128;
    fn truncate(value: i128) -> Self;
}

/// A type that mixes with [`SizeT`]: `SizeT`, `i32`, `u32`, `i64`, `u64`, `isize` or `usize`.
///
/// The trait is sealed.
#[expect(
    private_bounds,
    reason = "seals the trait, and keeps the items inside private"
)]
pub trait SizeOperand: Wide {}

impl SizeOperand for SizeT {}

impl Wide for SizeT {
    #[inline]
    fn widen(self) -> i128 {
        self.0 as i128
    }

    #[inline]
    fn truncate(value: i128) -> Self {
        Self(value as usize)
    }
}

macro_rules! operands {
    ($($int:ty)*) => {$(
        impl SizeOperand for $int {}

        impl Wide for $int {
            #[inline]
            fn widen(self) -> i128 {
                self as i128
            }

            #[inline]
            fn truncate(value: i128) -> Self {
                value as Self
            }
        }
    )*};
}

operands!(i32 u32 i64 u64 isize usize);

impl SizeT {
    /// Converts as a C cast does: `-1` becomes [`SizeT::MAX`].
    pub fn wrapping_from(value: impl SizeOperand) -> Self {
        Self::truncate(value.widen())
    }

    /// Converts as a C cast does, keeping the low bits.
    ///
    /// ```
    /// # use cuda_basic_types::SizeT;
    /// assert_eq!(SizeT::MAX.wrapping_into::<i32>(), -1);
    /// ```
    pub fn wrapping_into<T: SizeOperand>(self) -> T {
        T::truncate(self.widen())
    }
}

macro_rules! lossless {
    ($($from:ty => $to:ty),*) => {$(
        impl From<$from> for $to {
            #[inline]
            fn from(value: $from) -> Self {
                Self::truncate(value.widen())
            }
        }
    )*};
}

lossless!(u32 => SizeT, usize => SizeT, SizeT => usize, SizeT => u64);
#[cfg(target_pointer_width = "64")]
lossless!(u64 => SizeT);

macro_rules! fallible {
    (from $($from:ty)*; into $($into:ty)*) => {
        $(impl TryFrom<$from> for SizeT {
            type Error = TryFromIntError;

            #[inline]
            fn try_from(value: $from) -> Result<Self, TryFromIntError> {
                usize::try_from(value).map(Self)
            }
        })*

        $(impl TryFrom<SizeT> for $into {
            type Error = TryFromIntError;

            #[inline]
            fn try_from(size: SizeT) -> Result<Self, TryFromIntError> {
                Self::try_from(size.0)
            }
        })*
    };
}

fallible!(from i32 i64 isize; into i32 u32 i64 isize);
#[cfg(not(target_pointer_width = "64"))]
fallible!(from u64; into);
