//! Square systems, and the inverses and powers built on them.

use super::Field;
use crate::routines::dense::{self, Task};
use crate::{Array, Result};

/// The part of each matrix that [`Array::solve_triangular`] reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Triangle {
    /// The diagonal and what is below it.
    Lower,
    /// The diagonal and what is above it.
    Upper,
    /// What is below the diagonal, which counts as ones.
    UnitLower,
    /// What is above the diagonal, which counts as ones.
    UnitUpper,
}

/// # Linear systems
///
/// The [`linalg`](crate::linalg) module says how these take a batch, and how they fail.
impl<T: Field> Array<T> {
    /// The `x` of `self × x = b`, by LU with partial pivoting.
    ///
    /// A `b` with one axis is a vector. Any other holds matrices, whose batch axes broadcast with this
    /// array's.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice, ErrorKind};
    /// let device = ArrayDevice::cpu();
    /// let a = Array::<f32>::from_nested(&device, &[[[2.0, 0.0], [0.0, 4.0]], [[1.0, 2.0], [2.0, 4.0]]])?;
    /// let error = a.solve(&Array::from_nested(&device, &[1.0, 1.0])?)?.eval().unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::Singular);
    /// assert_eq!(error.to_string(), "solve: matrix 1 of the batch is singular: pivot 1 is zero");
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    pub fn solve(&self, b: &Self) -> Result<Self> {
        (self.expr.solve("solve", Task::Solve, &b.expr)).map(Self::from_expr)
    }

    /// [`solve`](Self::solve) for a triangle of each matrix. The rest is not read.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice};
    /// use cuda_array::linalg::Triangle;
    ///
    /// let a = Array::<f64>::from_nested(&ArrayDevice::cpu(), &[[2.0, 9.0], [1.0, 1.0]])?;
    /// let b = Array::from_nested(a.device(), &[2.0, 3.0])?;
    /// assert_eq!(a.solve_triangular(Triangle::Lower, &b)?.to_vec()?, [1.0, 2.0]);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    #[doc(alias = "trsm")]
    pub fn solve_triangular(&self, triangle: Triangle, b: &Self) -> Result<Self> {
        let name = "solve_triangular";
        let read = match triangle {
            Triangle::Lower => dense::Triangle::Lower,
            Triangle::Upper => dense::Triangle::Upper,
            Triangle::UnitLower => dense::Triangle::UnitLower,
            Triangle::UnitUpper => {
                self.expr.sides(name, &b.expr)?;
                // With its rows and columns reversed, the triangle is a lower one.
                let rows = if b.rank() == 1 { -1 } else { -2 };
                let x = self
                    .flip([-2, -1])?
                    .solve_triangular(Triangle::UnitLower, &b.flip(rows)?)?;
                return x.flip(rows);
            }
        };
        (self.expr.solve(name, Task::Substitute(read), &b.expr)).map(Self::from_expr)
    }

    /// [`solve`](Self::solve) for the matrices whose [`cholesky`](Self::cholesky) factors these are.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice};
    /// let a = Array::<f64>::from_nested(&ArrayDevice::cpu(), &[[4.0, 2.0], [2.0, 5.0]])?;
    /// let b = Array::from_nested(a.device(), &[8.0, 12.0])?;
    /// assert_eq!(a.cholesky()?.cholesky_solve(&b)?.to_vec()?, [1.0, 2.0]);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    #[doc(alias = "cho_solve", alias = "potrs")]
    pub fn cholesky_solve(&self, b: &Self) -> Result<Self> {
        // A batch of factors makes a batch of each vector, which would then pass for a matrix.
        if b.rank() == 1 {
            return self.cholesky_solve(&b.insert_axis(1)?)?.slice_axis(-1, 0);
        }
        let halfway = self.solve_triangular(Triangle::Lower, b)?;
        self.adjoint()?.solve_triangular(Triangle::Upper, &halfway)
    }

    /// The inverse of each matrix. For a system, [`solve`](Self::solve) is quicker and more accurate.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice};
    /// let a = Array::<f64>::from_nested(&ArrayDevice::cpu(), &[[1.0, 2.0], [0.0, 4.0]])?;
    /// assert_eq!(a.inverse()?.to_vec()?, [1.0, -0.5, 0.0, 0.25]);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    #[doc(alias = "inv")]
    pub fn inverse(&self) -> Result<Self> {
        self.inverse_as("inverse")
    }

    fn inverse_as(&self, name: &'static str) -> Result<Self> {
        let (_, n) = self.expr.squares(name)?;
        let identity = self.expr.identities([n, n])?;
        (self.expr.solve(name, Task::Solve, &identity)).map(Self::from_expr)
    }

    /// Each matrix to a whole power, by repeated squaring. A negative one is that of the inverse.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice};
    /// let fibonacci = Array::<f64>::from_nested(&ArrayDevice::cpu(), &[[1.0, 1.0], [1.0, 0.0]])?;
    /// assert_eq!(fibonacci.matrix_power(10)?.to_vec()?, [89.0, 55.0, 55.0, 34.0]);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    pub fn matrix_power(&self, power: i64) -> Result<Self> {
        let (_, n) = self.expr.squares("matrix_power")?;
        let base = match power {
            0 => return self.expr.identities([n, n]).map(Self::from_expr),
            1.. => self.clone(),
            _ => self.inverse_as("matrix_power")?,
        };
        let (power, mut result) = (power.unsigned_abs(), base.clone());
        for bit in (0..power.ilog2()).rev() {
            result = result.matmul(&result)?;
            if power >> bit & 1 == 1 {
                result = result.matmul(&base)?;
            }
        }
        Ok(result)
    }
}
