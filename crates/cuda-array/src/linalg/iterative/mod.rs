//! Solvers that need only products with the matrix.
//!
//! | word | meaning |
//! |---|---|
//! | residual | `b - A x`; as a number, its length over that of `b` |
//! | round | one run of a method, from the true residual scaled to length 1, which gives a correction to `x` |
//! | goal | the length at which a round's own residual is short enough |
//! | check | a read of a few numbers, which is the only wait for the device |
//!
//! A method's own residual drifts from the true one, so the solver computes that after each round, and
//! starts another if need be. Between checks the device decides whether to take each step, so the steps
//! after the goal change nothing, and the result does not depend on how often the host looks.

mod gmres;
mod recurrences;
mod run;

use std::fmt;

use self::run::Run;
use super::{Field, SparseArray, epsilon};
use crate::{Array, Result};

/// A linear map from arrays to arrays of the same shape: a `&SparseArray`, a dense `&Array`, or a
/// closure such as `|x: &Array<f64>| Ok(x * 2.0)`.
#[doc(alias = "LinearOperator")]
pub trait Operator<T> {
    /// The product with `x`. It may stay lazy, and should not wait for the device.
    ///
    /// It must be the same function of `x` each time, since a method may trace it once for many steps, as
    /// a [`Loop`](crate::Loop) does. One that needs the elements of `x` is called at each step instead.
    fn apply(&self, x: &Array<T>) -> Result<Array<T>>;
}

impl<T: Field> Operator<T> for &SparseArray<T> {
    fn apply(&self, x: &Array<T>) -> Result<Array<T>> {
        self.matmul(x)
    }
}

impl<T: Field> Operator<T> for &Array<T> {
    fn apply(&self, x: &Array<T>) -> Result<Array<T>> {
        self.matmul(x)
    }
}

impl<T, F: Fn(&Array<T>) -> Result<Array<T>>> Operator<T> for F {
    fn apply(&self, x: &Array<T>) -> Result<Array<T>> {
        self(x)
    }
}

/// The settings of an iterative solve of `A x = b`, and its methods.
///
/// `b` may have any shape that the operator takes, and counts as one vector. The *residual* is the length
/// of `b - A x` over that of `b`.
///
/// ```
/// use cuda_array::linalg::Iteration;
/// use cuda_array::{Array, ArrayDevice};
///
/// // A heated rod with cold ends, without a matrix.
/// let heat = Array::full(&ArrayDevice::cpu(), [9], 2.0)?;
/// let rod = |u: &Array<f64>| Ok(u * 2.0 - u.translate([1], 0.0)? - u.translate([-1], 0.0)?);
/// let solution = Iteration::new().tolerance(1e-10).conjugate_gradients(rod, &heat)?;
/// assert_eq!((solution.steps(), solution.x().max(..)?.item()?.round()), (5, 25.0));
/// # Ok::<(), cuda_array::Error>(())
/// ```
///
/// # Errors
/// | [`ErrorKind`](crate::ErrorKind) | when |
/// |---|---|
/// | `NoConvergence` | the steps run out, or the residual stops falling; see [`accept_last`](Self::accept_last) |
/// | `NotFinite` | `b` or a product holds a NaN or an infinity |
/// | `Singular` | conjugate gradients find the matrix or the preconditioner not positive definite |
#[must_use]
pub struct Iteration<'a, T> {
    tolerance: f64,
    max_steps: Option<usize>,
    check_every: Option<usize>,
    restart: usize,
    accept_last: bool,
    initial: Option<Array<T>>,
    preconditioner: Option<Box<dyn Operator<T> + 'a>>,
    progress: Box<dyn FnMut(usize, f64) + 'a>,
}

impl<T: Field> Default for Iteration<'_, T> {
    fn default() -> Self {
        Self {
            tolerance: epsilon::<T>().sqrt(),
            max_steps: None,
            check_every: None,
            restart: 30,
            accept_last: false,
            initial: None,
            preconditioner: None,
            progress: Box::new(|_, _| {}),
        }
    }
}

impl<'a, T: Field> Iteration<'a, T> {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The residual to reach. The default is the root of the type's epsilon: 3.5e-4 in single precision,
    /// and 1.5e-8 in double.
    #[doc(alias = "rtol")]
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The most steps. The default is ten for each unknown, but from 1,000 to 100,000.
    #[doc(alias = "maxiter")]
    pub fn max_steps(self, steps: usize) -> Self {
        Self {
            max_steps: Some(steps),
            ..self
        }
    }

    /// The steps between looks at the residual, each of which waits for the device. The default is 16,
    /// and 1 on the CPU. It does not change the result.
    pub fn check_every(self, steps: usize) -> Self {
        Self {
            check_every: Some(steps),
            ..self
        }
    }

    /// The steps after which [`gmres`](Self::gmres) starts afresh. The default is 30.
    pub fn restart(self, steps: usize) -> Self {
        Self {
            restart: steps,
            ..self
        }
    }

    /// Returns the last `x` in place of an error when the tolerance is not reached.
    pub fn accept_last(self) -> Self {
        Self {
            accept_last: true,
            ..self
        }
    }

    /// The first guess. The default is zero.
    #[doc(alias = "x0")]
    pub fn initial(self, x: &Array<T>) -> Self {
        Self {
            initial: Some(x.clone()),
            ..self
        }
    }

    /// An operator that is roughly the inverse of the matrix, such as a division by its diagonal.
    ///
    /// ```
    /// # use cuda_array::linalg::{Iteration, SparseArray};
    /// # use cuda_array::{Array, ArrayDevice};
    /// let a = SparseArray::from_triplets(&ArrayDevice::cpu(), [2, 2], &[0, 1], &[0, 1], &[1.0, 1e6])?;
    /// let (b, diagonal) = (Array::full(a.device(), [2], 1.0)?, a.diagonal()?);
    /// let jacobi = |r: &Array<f64>| r.try_div(&diagonal);
    /// assert_eq!(Iteration::new().preconditioner(jacobi).bicgstab(&a, &b)?.steps(), 1);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    pub fn preconditioner(self, operator: impl Operator<T> + 'a) -> Self {
        Self {
            preconditioner: Some(Box::new(operator)),
            ..self
        }
    }

    /// Is told the steps so far and the residual, at the start, at each look and at the end.
    #[doc(alias = "callback")]
    pub fn progress(self, report: impl FnMut(usize, f64) + 'a) -> Self {
        Self {
            progress: Box::new(report),
            ..self
        }
    }

    /// Conjugate gradients, for a Hermitian positive definite matrix and preconditioner. A step takes
    /// one product.
    #[doc(alias = "cg")]
    pub fn conjugate_gradients(self, a: impl Operator<T>, b: &Array<T>) -> Result<Solution<T>> {
        Run::solve(
            "conjugate_gradients",
            self,
            &a,
            b,
            recurrences::conjugate_gradients,
        )
    }

    /// BiCGSTAB, for any matrix. A step takes two products, and the residual may rise on the way.
    pub fn bicgstab(self, a: impl Operator<T>, b: &Array<T>) -> Result<Solution<T>> {
        Run::solve("bicgstab", self, &a, b, recurrences::bicgstab)
    }

    /// Restarted GMRES, for any matrix. A step takes one product, and keeps one more vector until the
    /// [`restart`](Self::restart). The residual never rises.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice, linalg::Iteration};
    /// let turn = Array::<f32>::from_nested(&ArrayDevice::cpu(), &[[0.0, -1.0], [1.0, 0.0]])?;
    /// let solution = Iteration::new().gmres(&turn, &Array::from_nested(turn.device(), &[1.0, 0.0])?)?;
    /// assert_eq!(solution.x().to_vec()?, [0.0, -1.0]);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    pub fn gmres(self, a: impl Operator<T>, b: &Array<T>) -> Result<Solution<T>> {
        Run::solve("gmres", self, &a, b, gmres::gmres)
    }
}

impl<T> fmt::Debug for Iteration<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Iteration")
            .field("tolerance", &self.tolerance)
            .field("max_steps", &self.max_steps)
            .finish_non_exhaustive()
    }
}

/// What an [`Iteration`] found.
#[derive(Clone, Debug)]
pub struct Solution<T: Field> {
    x: Array<T>,
    steps: usize,
    residual: f64,
}

impl<T: Field> Solution<T> {
    /// The solution, with the shape of `b`.
    pub fn x(&self) -> &Array<T> {
        &self.x
    }

    /// The steps that were taken.
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// The length of `b - A x` over that of `b`, computed from `x` itself.
    pub fn residual(&self) -> f64 {
        self.residual
    }
}
