//! The rows of the operations on one value.

use super::maths::integer::Whole;
use super::maths::{Precision, arithmetic, complex, inverse, real};
use super::table::{Loop, Table, Yields, each_one};
use crate::ScalarType;
use crate::types::{Kind, kind};

operations! {
    /// An operation on one value.
    ///
    /// Sums, products, quotients and square roots of floats are correctly rounded, with subnormals
    /// (on OpenCL devices that offer it). The other maths functions are within the few units in
    /// the last place that the manual of arrays states for each, over the whole range. Zeros,
    /// infinities, NaN and branch cuts follow C99, with its Annex G for complex numbers. Which NaN
    /// an operation gives is not specified.
    pub enum UnaryOp: each_one(operand);

    /// `-x`. Integers wrap, unsigned ones too.
    Neg -> Same {
        Signed | Unsigned: "($T)(0 - ($U)$A)" => |x| x.wrapping_neg(),
        Float: "-$A" => |x| -x,
        Complex: "$MAKE(-$A.x, -$A.y)" => |[x, y]| [-x, -y],
    }
    /// The magnitude, which is real for a complex number. Integers wrap (`MIN` stays `MIN`).
    Abs -> Real {
        Signed: "$A < 0 ? ($T)(0 - ($U)$A) : $A" => |x| x.max(x.wrapping_neg()),
        Unsigned: "$A" => |x| x,
        Float: "fabs($A)" => F::abs,
        Complex: "$real_hypot($A.x, $A.y)" => |[x, y]| real::hypot(x, y),
    }
    /// -1, 0 or 1, and for a complex number `z / |z|`. A zero or NaN gives itself.
    Sign -> Same {
        Signed: "$A > 0 ? ($T)1 : $A < 0 ? ($T)-1 : $A" => |x| x.clamp(!T::zero(), T::one()),
        Unsigned: "$A != 0" => |x| x.min(T::one()),
        Float: "$A > 0 ? ($T)1 : $A < 0 ? ($T)-1 : $A" => real::sign,
        Complex: "$sign($A)" => complex::sign,
    }
    /// Logical not of a `Bool`, bitwise not of an integer.
    Not -> Same {
        Bool: "!$A" => |x| x ^ 1,
        Signed | Unsigned: "($T)~$A" => |x| !x,
    }
    /// The square root. That of a complex number has a real part that is not negative.
    Sqrt -> Same {
        Float: "$sqrt($A)" => F::sqrt,
        Complex: "$sqrt($A)" => complex::sqrt,
    }
    /// The cube root.
    Cbrt -> Same {
        Float: "$cbrt($A)" => real::cbrt,
    }
    /// `e^x`
    Exp -> Same {
        Float: "exp($A)" => F::exp,
        Complex: "$exp($A)" => complex::exp,
    }
    /// `2^x`
    Exp2 -> Same {
        Float: "$exp2($A)" => real::exp2,
    }
    /// `e^x - 1`
    ExpM1 -> Same {
        Float: "expm1($A)" => F::exp_m1,
        Complex: "$exp_m1($A)" => complex::exp_m1,
    }
    /// The natural logarithm. That of a complex number has an imaginary part from -π to π.
    Ln -> Same {
        Float: "log($A)" => F::ln,
        Complex: "$ln($A)" => complex::ln,
    }
    /// The logarithm to base 2.
    Log2 -> Same {
        Float: "$log2($A)" => real::log2,
        Complex: "$log($A, $LOG2_E)" => complex::log2,
    }
    /// The logarithm to base 10.
    Log10 -> Same {
        Float: "$log10($A)" => real::log10,
        Complex: "$log($A, $LOG10_E)" => complex::log10,
    }
    /// `ln(1 + x)`
    Ln1p -> Same {
        Float: "log1p($A)" => F::ln_1p,
        Complex: "$ln_1p($A)" => complex::ln_1p,
    }
    /// The sine.
    Sin -> Same {
        Float: "sin($A)" => F::sin,
        Complex: "$sin($A)" => complex::sin,
    }
    /// The cosine.
    Cos -> Same {
        Float: "cos($A)" => F::cos,
        Complex: "$cos($A)" => complex::cos,
    }
    /// The tangent.
    Tan -> Same {
        Float: "tan($A)" => F::tan,
        Complex: "$tan($A)" => complex::tan,
    }
    /// The inverse sine.
    Asin -> Same {
        Float: "asin($A)" => F::asin,
        Complex: "$asin($A)" => inverse::asin,
    }
    /// The inverse cosine.
    Acos -> Same {
        Float: "acos($A)" => F::acos,
        Complex: "$acos($A)" => inverse::acos,
    }
    /// The inverse tangent.
    Atan -> Same {
        Float: "atan($A)" => F::atan,
        Complex: "$atan($A)" => inverse::atan,
    }
    /// The hyperbolic sine.
    Sinh -> Same {
        Float: "sinh($A)" => F::sinh,
        Complex: "$hyperbolic($A, true)" => complex::sinh,
    }
    /// The hyperbolic cosine.
    Cosh -> Same {
        Float: "cosh($A)" => F::cosh,
        Complex: "$hyperbolic($A, false)" => complex::cosh,
    }
    /// The hyperbolic tangent.
    Tanh -> Same {
        Float: "$tanh($A)" => F::tanh,
        Complex: "$tanh($A)" => complex::tanh,
    }
    /// The inverse hyperbolic sine.
    Asinh -> Same {
        Float: "asinh($A)" => F::INVERSE_HYPERBOLIC[0],
        Complex: "$asinh($A)" => inverse::asinh,
    }
    /// The inverse hyperbolic cosine.
    Acosh -> Same {
        Float: "acosh($A)" => real::acosh,
        Complex: "$acosh($A)" => inverse::acosh,
    }
    /// The inverse hyperbolic tangent.
    Atanh -> Same {
        Float: "atanh($A)" => F::INVERSE_HYPERBOLIC[2],
        Complex: "$atanh($A)" => inverse::atanh,
    }
    /// Rounds down.
    Floor -> Same {
        Float: "floor($A)" => F::floor,
    }
    /// Rounds up.
    Ceil -> Same {
        Float: "ceil($A)" => F::ceil,
    }
    /// Rounds to the nearest integer, ties to even, as NumPy does; a complex number part by part.
    Round -> Same {
        Float: "rint($A)" => F::round_even,
        Complex: "$MAKE(rint($A.x), rint($A.y))" => |z| z.map(F::round_even),
    }
    /// Rounds toward zero.
    Trunc -> Same {
        Float: "trunc($A)" => F::trunc,
    }
    /// Whether a float, or either part of a complex number, is NaN.
    IsNan -> Bool {
        Float: "isnan($A) != 0" => |x| u8::from(x.is_nan()),
        Complex: "isnan($A.x) || isnan($A.y)" => |[x, y]| u8::from(x.is_nan() | y.is_nan()),
    }
    /// Whether a float, or either part of a complex number, is infinite.
    IsInfinite -> Bool {
        Float: "isinf($A) != 0" => |x| u8::from(x.is_infinite()),
        Complex: "$is_infinite($A)" => |z| u8::from(arithmetic::is_infinite(z)),
    }
    /// Whether a float, or both parts of a complex number, are finite.
    IsFinite -> Bool {
        Float: "isfinite($A) != 0" => |x| u8::from(x.is_finite()),
        Complex: "$is_finite($A)" => |z| u8::from(arithmetic::is_finite(z)),
    }
    /// The real part of a complex number.
    Real -> Real {
        Complex: "$A.x" => |[x, _]| x,
    }
    /// The imaginary part of a complex number.
    Imag -> Real {
        Complex: "$A.y" => |[_, y]| y,
    }
    /// The conjugate of a complex number.
    Conj -> Same {
        Complex: "$MAKE($A.x, -$A.y)" => |[x, y]| [x, -y],
    }
    /// The angle of a complex number, from -π to π.
    Arg -> Real {
        Complex: "atan2($A.y, $A.x)" => |[x, y]| y.atan2(x),
    }
    /// The error function.
    Erf -> Same {
        Float: "erf($A)" => |x| F::of(libm::erf(x.widened())),
    }
    /// The natural logarithm of the magnitude of the gamma function.
    LnGamma -> Same {
        Float: "lgamma($A)" => |x| F::of(libm::lgamma(x.widened())),
    }
}
