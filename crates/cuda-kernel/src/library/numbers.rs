//! The methods of numbers and of `bool`.

use cuda_kernel_macros::library;

use crate::describe::types::Scalar;
use crate::device::numbers::Integer;
use crate::{Floating, Numeric};

#[library(Number, for T)]
trait NumberMethods<T: Numeric> {
    fn min(self, other: T) -> T;
    fn max(self, other: T) -> T;
    fn abs(self) -> T;
    #[makes(T)]
    fn from<S: Scalar>(value: S) -> T
    where
        T: From<S>;
    #[makes(U)]
    fn into<U: Numeric + From<T>>(self) -> U;
    #[makes(T)]
    fn from_f64(value: f64) -> T;
    #[makes(T)]
    fn from_usize(value: usize) -> T;
    #[makes(f64)]
    fn to_f64(self) -> f64;

    fn default() -> T {
        T::ZERO
    }

    fn clamp(self, low: T, high: T) -> T {
        assert!(
            low <= high,
            "min > max, or either was NaN. min = {low:?}, max = {high:?}"
        );
        if self < low {
            low
        } else if self > high {
            high
        } else {
            self
        }
    }
}

#[library(Number, for bool)]
trait TruthMethods {
    fn then_some<T>(self, value: T) -> Option<T> {
        if self { Some(value) } else { None }
    }

    fn then<T, F: FnOnce() -> T>(self, make: F) -> Option<T> {
        if self { Some(make()) } else { None }
    }
}

#[library(Number, for T)]
trait IntegerMethods<T: Integer> {
    fn wrapping_add(self, other: T) -> T;
    fn wrapping_sub(self, other: T) -> T;
    fn wrapping_mul(self, other: T) -> T;
    fn wrapping_shl(self, by: u32) -> T;
    fn wrapping_shr(self, by: u32) -> T;
    fn overflowing_add(self, other: T) -> (T, bool);
    fn overflowing_sub(self, other: T) -> (T, bool);
    fn overflowing_mul(self, other: T) -> (T, bool);
    #[makes(T::Unsigned)]
    fn cast_unsigned(self) -> T::Unsigned;
    #[makes(T)]
    fn from_unsigned(bits: T::Unsigned) -> T;
    /// The bits, with zeros above them.
    fn widened_bits(self) -> u64;

    fn wrapping_neg(self) -> T {
        T::ZERO.wrapping_sub(self)
    }

    fn checked_add(self, other: T) -> Option<T> {
        let (sum, overflows) = self.overflowing_add(other);
        (!overflows).then_some(sum)
    }

    fn checked_sub(self, other: T) -> Option<T> {
        let (difference, overflows) = self.overflowing_sub(other);
        (!overflows).then_some(difference)
    }

    fn checked_mul(self, other: T) -> Option<T> {
        let (product, overflows) = self.overflowing_mul(other);
        (!overflows).then_some(product)
    }

    fn saturating_add(self, other: T) -> T {
        self.checked_add(other).unwrap_or(if other < T::ZERO {
            T::LEAST
        } else {
            T::GREATEST
        })
    }

    fn saturating_sub(self, other: T) -> T {
        self.checked_sub(other).unwrap_or(if other < T::ZERO {
            T::GREATEST
        } else {
            T::LEAST
        })
    }

    fn saturating_mul(self, other: T) -> T {
        let is_negative = (self < T::ZERO) != (other < T::ZERO);
        self.checked_mul(other)
            .unwrap_or(if is_negative { T::LEAST } else { T::GREATEST })
    }

    fn abs_diff(self, other: T) -> T::Unsigned {
        self.max(other)
            .wrapping_sub(self.min(other))
            .cast_unsigned()
    }

    fn unsigned_abs(self) -> T::Unsigned {
        self.abs_diff(T::ZERO)
    }

    fn signum(self) -> T {
        if self < T::ZERO {
            !T::ZERO
        } else {
            self.min(T::ONE)
        }
    }

    fn pow(self, exponent: u32) -> T {
        let (mut result, mut base, mut rest) = (T::ONE, self, exponent);
        while rest > 0 {
            if rest & 1 == 1 {
                result *= base;
            }
            rest >>= 1;
            if rest > 0 {
                base *= base;
            }
        }
        result
    }

    fn div_ceil(self, other: T) -> T {
        let quotient = self / other;
        if self % other > T::ZERO {
            quotient + T::ONE
        } else {
            quotient
        }
    }

    fn next_multiple_of(self, other: T) -> T {
        let rest = self % other;
        if rest == T::ZERO {
            self
        } else {
            self + (other - rest)
        }
    }

    fn is_multiple_of(self, other: T) -> bool {
        if other == T::ZERO {
            self == T::ZERO
        } else {
            self % other == T::ZERO
        }
    }

    fn div_euclid(self, other: T) -> T {
        let quotient = self / other;
        if self % other >= T::ZERO {
            quotient
        } else if other > T::ZERO {
            quotient - T::ONE
        } else {
            quotient + T::ONE
        }
    }

    fn rem_euclid(self, other: T) -> T {
        let rest = self % other;
        if rest >= T::ZERO {
            rest
        } else if other < T::ZERO {
            rest.wrapping_sub(other)
        } else {
            rest + other
        }
    }

    fn is_power_of_two(self) -> bool {
        self != T::ZERO && self & (self - T::ONE) == T::ZERO
    }

    fn count_ones(self) -> u32 {
        let bits = self.widened_bits();
        let pairs = bits.wrapping_sub((bits >> 1) & 0x5555_5555_5555_5555);
        let nibbles = (pairs & 0x3333_3333_3333_3333) + ((pairs >> 2) & 0x3333_3333_3333_3333);
        let bytes = (nibbles + (nibbles >> 4)) & 0x0f0f_0f0f_0f0f_0f0f;
        (bytes.wrapping_mul(0x0101_0101_0101_0101) >> 56) as u32
    }

    fn count_zeros(self) -> u32 {
        (!self).count_ones()
    }

    fn trailing_zeros(self) -> u32 {
        (!self & self.wrapping_sub(T::ONE)).count_ones()
    }

    fn leading_zeros(self) -> u32 {
        let filled = (0..6).fold(self.widened_bits(), |bits, step| bits | bits >> (1 << step));
        T::BITS - filled.count_ones()
    }

    fn ilog2(self) -> u32 {
        assert!(
            self > T::ZERO,
            "argument of integer logarithm must be positive"
        );
        T::BITS - 1 - self.leading_zeros()
    }

    fn next_power_of_two(self) -> T {
        if self <= T::ONE {
            T::ONE
        } else {
            (T::GREATEST >> (self - T::ONE).leading_zeros()) + T::ONE
        }
    }

    fn rotate_left(self, by: u32) -> T {
        let bits = self.cast_unsigned();
        T::from_unsigned(bits.wrapping_shl(by) | bits.wrapping_shr(by.wrapping_neg()))
    }

    fn rotate_right(self, by: u32) -> T {
        self.rotate_left(by.wrapping_neg())
    }
}

#[library(Number, for T)]
trait FloatMethods<T: Floating> {
    fn sqrt(self) -> T;
    fn cbrt(self) -> T;
    fn floor(self) -> T;
    fn ceil(self) -> T;
    fn round_ties_even(self) -> T;
    fn trunc(self) -> T;
    fn exp(self) -> T;
    fn exp2(self) -> T;
    fn exp_m1(self) -> T;
    fn ln(self) -> T;
    fn log2(self) -> T;
    fn log10(self) -> T;
    fn ln_1p(self) -> T;
    fn sin(self) -> T;
    fn cos(self) -> T;
    fn tan(self) -> T;
    fn asin(self) -> T;
    fn acos(self) -> T;
    fn atan(self) -> T;
    fn sinh(self) -> T;
    fn cosh(self) -> T;
    fn tanh(self) -> T;
    fn asinh(self) -> T;
    fn acosh(self) -> T;
    fn atanh(self) -> T;
    fn is_nan(self) -> bool;
    fn is_finite(self) -> bool;
    fn is_infinite(self) -> bool;
    fn powf(self, exponent: T) -> T;
    fn atan2(self, other: T) -> T;
    fn hypot(self, other: T) -> T;
    fn copysign(self, sign: T) -> T;
    fn mul_add(self, factor: T, addend: T) -> T;
    fn to_bits(self) -> T::Bits;
    fn from_bits(bits: T::Bits) -> T;

    fn recip(self) -> T {
        T::ONE / self
    }

    fn fract(self) -> T {
        self - self.trunc()
    }

    fn round(self) -> T {
        let whole = self.trunc();
        if (self - whole).abs() * (T::ONE + T::ONE) >= T::ONE {
            whole + T::ONE.copysign(self)
        } else {
            whole
        }
    }

    fn signum(self) -> T {
        if self.is_nan() {
            T::NAN
        } else {
            T::ONE.copysign(self)
        }
    }

    fn is_sign_negative(self) -> bool {
        T::ONE.copysign(self) < T::ZERO
    }

    fn is_sign_positive(self) -> bool {
        !self.is_sign_negative()
    }

    fn sin_cos(self) -> (T, T) {
        (self.sin(), self.cos())
    }

    fn to_radians(self) -> T {
        self * (T::PI / T::from_usize(180))
    }

    fn rem_euclid(self, other: T) -> T {
        let rest = self % other;
        if rest < T::ZERO {
            rest + other.abs()
        } else {
            rest
        }
    }

    fn powi(self, exponent: i32) -> T {
        let (mut result, mut base, mut rest) = (T::ONE, self, exponent.unsigned_abs());
        while rest > 0 {
            if rest & 1 == 1 {
                result *= base;
            }
            rest >>= 1;
            base *= base;
        }
        if exponent < 0 { result.recip() } else { result }
    }
}
