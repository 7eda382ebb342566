//! Element-wise functions.

use cuda_kernel_ir::{BinaryOp, CompareOp, UnaryOp};
use num_complex::Complex;

use super::{Array, Operand};
use crate::element::{Element, Float, Fourier, Inexact, Number, Ordered, Promote, scalar, type_of};
use crate::error::Result;

macro_rules! unary {
    ($($(#[$doc:meta])+ $method:ident -> $result:ty = $op:ident;)*) => {$(
        $(#[$doc])+
        pub fn $method(&self) -> Array<$result> {
            Array::from_expr(self.expr.unary(UnaryOp::$op))
        }
    )*};
}

macro_rules! binary {
    ($($(#[$doc:meta])+ $method:ident -> $result:ty = $build:ident($op:expr);)*) => {$(
        $(#[$doc])+
        pub fn $method(&self, other: impl Operand<Element: Promote<T>>) -> Result<Array<$result>> {
            let other = self.operand::<T>(other);
            self.expr.$build(stringify!($method), $op, &other).map(Array::from_expr)
        }
    )*};
}

impl<T: Element> Array<T> {
    /// Converts each element, as Rust's `as` does.
    ///
    /// Integers wrap. A float becomes an integer by rounding toward zero and saturating, and NaN
    /// becomes 0. Anything but zero is `true`. A complex number gives its real part.
    #[doc(alias = "astype")]
    pub fn cast<U: Element>(&self) -> Array<U> {
        Array::from_expr(self.expr.cast(type_of::<U>()))
    }

    binary! {
        /// Where `self == other`.
        equal -> bool = compare(CompareOp::Eq);
        /// Where `self != other`, which is so if either is NaN.
        not_equal -> bool = compare(CompareOp::Ne);
    }
}

impl<T: Ordered> Array<T> {
    binary! {
        /// Where `self < other`.
        less -> bool = compare(CompareOp::Lt);
        /// Where `self <= other`.
        less_equal -> bool = compare(CompareOp::Le);
        /// Where `self > other`.
        greater -> bool = compare(CompareOp::Gt);
        /// Where `self >= other`.
        greater_equal -> bool = compare(CompareOp::Ge);
        /// The lesser of each pair, or NaN if either is.
        minimum -> T = binary(BinaryOp::Min);
        /// The greater of each pair, or NaN if either is.
        maximum -> T = binary(BinaryOp::Max);
    }

    /// Raises elements to `low`, then lowers them to `high`. NaN stays NaN. For bounds that are
    /// arrays, use [`clip`](Array::clip).
    pub fn clamp(&self, low: T, high: T) -> Self {
        let [low, high] = [low, high].map(|bound| self.expr.filled(scalar(bound)));
        Self::from_expr(
            self.expr
                .with(BinaryOp::Max, &low)
                .with(BinaryOp::Min, &high),
        )
    }
}

impl Array<bool> {
    /// `yes` where this is true and `no` elsewhere. All three broadcast together.
    #[doc(alias = "where")]
    pub fn select<T: Element>(
        &self,
        yes: impl Operand<Element = T>,
        no: impl Operand<Element = T>,
    ) -> Result<Array<T>> {
        let (yes, no) = (self.operand::<T>(yes), self.operand::<T>(no));
        self.expr.select(&yes, &no).map(Array::from_expr)
    }
}

impl<T: Number> Array<T> {
    unary! {
        /// The magnitude. A signed integer's `MIN` stays `MIN`.
        abs -> T::Real = Abs;
        /// -1, 0 or 1, and for a complex number `z / |z|`. A zero or NaN gives itself.
        sign -> T = Sign;
    }

    binary! {
        /// Raises to a power. Integers wrap, and a negative power of one is 0 unless it is 1 or -1.
        ///
        /// A complex 0 gives 1 for the power 0, 0 for a power whose real part is above 0, and else NaN.
        pow -> T = binary(BinaryOp::Pow);
    }

    /// The matrix product over the last two axes, with the others broadcast, as NumPy's `matmul`.
    ///
    /// A one-dimensional factor is a row on the left and a column on the right. Transposed and
    /// sliced factors are not copied where BLAS can read them as they lie.
    #[doc(alias = "dot", alias = "gemm")]
    pub fn matmul(&self, other: &Self) -> Result<Self> {
        self.expr.matmul(&other.expr).map(Self::from_expr)
    }
}

/// A complex result is the principal value, and the sign of a zero picks the side of a branch cut.
///
/// ```
/// # use cuda_array::{Array, ArrayDevice, Complex};
/// let z = Array::scalar(&ArrayDevice::cpu(), Complex::new(2.0f64, -0.0));
/// let angle = z.acos().item()?;
/// assert!(angle.re == 0.0 && (angle.im - 2f64.acosh()).abs() < 1e-15);
/// # Ok::<(), cuda_array::Error>(())
/// ```
impl<T: Inexact> Array<T> {
    unary! {
        /// The square root; for a complex number, the principal one.
        sqrt -> T = Sqrt;
        /// `e` to the power of each element.
        exp -> T = Exp;
        /// The natural logarithm.
        ln -> T = Ln;
        /// The sine, of radians.
        sin -> T = Sin;
        /// The cosine, of radians.
        cos -> T = Cos;
        /// The tangent, of radians.
        tan -> T = Tan;
        /// The hyperbolic sine.
        sinh -> T = Sinh;
        /// The hyperbolic cosine.
        cosh -> T = Cosh;
        /// The hyperbolic tangent.
        tanh -> T = Tanh;
        /// `exp(x) - 1`, accurate near 0.
        exp_m1 -> T = ExpM1;
        /// The logarithm to base 2.
        log2 -> T = Log2;
        /// The logarithm to base 10.
        log10 -> T = Log10;
        /// `ln(1 + x)`, accurate near 0.
        ln_1p -> T = Ln1p;
        /// The inverse sine.
        asin -> T = Asin;
        /// The inverse cosine.
        acos -> T = Acos;
        /// The inverse tangent.
        atan -> T = Atan;
        /// The inverse hyperbolic sine.
        asinh -> T = Asinh;
        /// The inverse hyperbolic cosine.
        acosh -> T = Acosh;
        /// The inverse hyperbolic tangent.
        atanh -> T = Atanh;
        /// Rounds each part to the nearest whole number, with ties to the even one, as NumPy does.
        round -> T = Round;
        /// Where the element, or either part of it, is NaN.
        is_nan -> bool = IsNan;
        /// Where the element, or either part of it, is infinite.
        is_infinite -> bool = IsInfinite;
        /// Where the element is neither infinite nor NaN.
        is_finite -> bool = IsFinite;
    }

    /// The squared magnitude, which needs no square root.
    pub fn norm_sqr(&self) -> Array<T::Real> {
        Array::from_expr(self.expr.norm_sqr())
    }
}

impl<T: Float> Array<T> {
    unary! {
        /// The cube root.
        cbrt -> T = Cbrt;
        /// 2 to the power of each element.
        exp2 -> T = Exp2;
        /// The error function.
        erf -> T = Erf;
        /// The natural logarithm of the magnitude of the gamma function.
        #[doc(alias = "gammaln", alias = "ln_gamma")]
        lgamma -> T = LnGamma;
        /// Rounds down.
        floor -> T = Floor;
        /// Rounds up.
        ceil -> T = Ceil;
        /// Rounds toward zero.
        trunc -> T = Trunc;
    }

    binary! {
        /// The angle of the point whose ordinate is `self` and whose abscissa is `other`.
        atan2 -> T = binary(BinaryOp::Atan2);
        /// `sqrt(self² + other²)`, without overflow.
        hypot -> T = binary(BinaryOp::Hypot);
        /// The magnitude of `self` with the sign of `other`.
        copysign -> T = binary(BinaryOp::CopySign);
    }

    /// `self * factor + term` with one rounding. The operators never contract by themselves.
    #[doc(alias = "fma")]
    pub fn mul_add(
        &self,
        factor: impl Operand<Element = T>,
        term: impl Operand<Element = T>,
    ) -> Result<Self> {
        let (factor, term) = (self.operand::<T>(factor), self.operand::<T>(term));
        self.expr.mul_add(&factor, &term).map(Self::from_expr)
    }
}

impl<T: Float + Fourier> Array<T> {
    binary! {
        /// The number next to `self` in the direction of `other`.
        #[doc(alias = "nextafter")]
        next_after -> T = binary(BinaryOp::NextAfter);
    }

    /// `exp(i * self)`: the points of the unit circle at these angles.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice, Complex};
    /// let turns = Array::from_slice(&ArrayDevice::cpu(), [2], &[0.0, 0.25])?;
    /// let phases = (turns * std::f64::consts::TAU).cis().to_vec()?;
    /// assert!(phases[0] == Complex::ONE && (phases[1] - Complex::I).norm_sqr() < 1e-30);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    #[doc(alias = "from_polar", alias = "polar")]
    pub fn cis(&self) -> Array<Complex<T>> {
        let [re, im] = [UnaryOp::Cos, UnaryOp::Sin].map(|op| self.expr.unary(op));
        Array::from_expr(re.with(BinaryOp::Complex, &im))
    }
}

impl<F: Float + Fourier> Array<Complex<F>> {
    /// The complex numbers with these real and imaginary parts, which broadcast together.
    #[doc(alias = "complex")]
    pub fn from_parts(real: &Array<F>, imag: impl Operand<Element = F>) -> Result<Self> {
        let imag = real.operand::<F>(imag);
        real.expr
            .binary("from_parts", BinaryOp::Complex, &imag)
            .map(Self::from_expr)
    }

    unary! {
        /// The real parts.
        real -> F = Real;
        /// The imaginary parts.
        imag -> F = Imag;
        /// The conjugates.
        conj -> Complex<F> = Conj;
        /// The angles, from -π to π.
        #[doc(alias = "angle")]
        arg -> F = Arg;
    }
}
