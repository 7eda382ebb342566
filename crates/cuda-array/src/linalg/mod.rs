//! Linear algebra: the types behind [`Array::solve`] and its kin, sparse matrices and iterative solvers.
//!
//! ```
//! use cuda_array::{Array, ArrayDevice};
//!
//! let device = ArrayDevice::cpu();
//! let a = Array::<f64>::from_nested(&device, &[[2.0, 1.0], [0.0, 4.0]])?;
//! let b = Array::from_nested(&device, &[4.0, 8.0])?;
//! assert_eq!(a.solve(&b)?.to_vec()?, [1.0, 2.0]);
//! assert_eq!(a.determinant()?.item()?, 8.0);
//! # Ok::<(), cuda_array::Error>(())
//! ```
//!
//! A matrix is the last two axes of an array, and any others are a batch. A wrong shape is an error
//! at once. The work is lazy, so what is wrong with the numbers is an error of whatever evaluates it:
//!
//! | [`ErrorKind`](crate::ErrorKind) | when |
//! |---|---|
//! | `NotFinite` | a matrix or a right-hand side holds a NaN or an infinity |
//! | `Singular` | a pivot is exactly zero, or Cholesky's is not positive |
//! | `NoConvergence` | an iteration runs out of steps |
//!
//! To find those, a factorisation waits for the device when it is evaluated, and so cannot be captured.

mod factors;
mod iterative;
mod norms;
mod solve;
mod sparse;
mod spectra;

use std::ops::Add;

use num_complex::Complex;

pub use self::factors::{Lu, Qr};
pub use self::iterative::{Iteration, Operator, Solution};
pub use self::norms::MatrixNorm;
pub use self::solve::Triangle;
pub use self::sparse::{SparseArray, SparseIndex};
pub use self::spectra::{Eigen, HermitianEigen, Svd};
use crate::element::{float_limits, inexact_scalar, type_of};
use crate::{Array, Fourier, Result};

mod sealed {
    use super::Complex;

    pub(crate) trait Sealed {
        fn widen(self) -> Complex<f64>;
        /// A real type takes the real part.
        fn narrow(wide: Complex<f64>) -> Self;
    }
}

/// The types that linear algebra works in: `f32`, `f64`, `Complex<f32>` and `Complex<f64>`.
///
/// ```
/// use cuda_array::linalg::Field;
/// use cuda_array::{Array, Result};
///
/// fn normal_equations<T: Field>(a: &Array<T>, b: &Array<T>) -> Result<Array<T>> {
///     a.adjoint()?.matmul(a)?.solve(&a.adjoint()?.matmul(b)?)
/// }
/// ```
#[expect(private_bounds, reason = "it is sealed")]
pub trait Field: Fourier + Add<Output = Self> + sealed::Sealed {}

macro_rules! fields {
    ($($float:ty),*) => {$(
        impl Field for $float {}
        impl sealed::Sealed for $float {
            fn widen(self) -> Complex<f64> {
                Complex::new(self.into(), 0.0)
            }
            fn narrow(wide: Complex<f64>) -> Self {
                wide.re as $float
            }
        }
        impl Field for Complex<$float> {}
        impl sealed::Sealed for Complex<$float> {
            fn widen(self) -> Complex<f64> {
                Complex::new(self.re.into(), self.im.into())
            }
            fn narrow(wide: Complex<f64>) -> Self {
                Self::new(wide.re as $float, wide.im as $float)
            }
        }
    )*};
}
fields!(f32, f64);

/// The gap above 1.
fn epsilon<T: Field>() -> f64 {
    float_limits(type_of::<T>()).0
}

/// `value` in the type and shape of a floating-point array.
fn like<T>(array: &Array<T>, value: f64) -> Array<T> {
    Array::from_expr(array.expr.filled(inexact_scalar(array.expr.element, value)))
}

fn conjugated<T>(array: &Array<T>) -> Array<T> {
    Array::from_expr(array.expr.conjugated())
}

impl<T: Field> Array<T> {
    /// The conjugate transpose of each matrix, which for real numbers is the transpose.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice, Complex};
    /// let row = Array::from_nested(&ArrayDevice::cpu(), &[[Complex::new(1.0, 2.0), Complex::I]])?;
    /// assert_eq!(row.matmul(&row.adjoint()?)?.item()?, Complex::new(6.0, 0.0));
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    #[doc(alias = "mH")]
    pub fn adjoint(&self) -> Result<Self> {
        self.expr.matrices("adjoint")?;
        Ok(Self::from_expr(self.expr.conjugated().swap_sides()))
    }
}
