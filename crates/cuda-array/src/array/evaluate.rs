//! Deciding when the work happens.

use smallvec::SmallVec;

use super::Array;
use crate::error::Result;
use crate::graph::Expr;
use crate::host::require_room;
use crate::planner::{self, Explanation};

mod sealed {
    pub(crate) trait Sealed {
        fn erased(&self) -> super::Array<()>;
    }
}

/// An [`Array`] of any element type.
#[expect(private_bounds, reason = "it is sealed")]
pub trait AnyArray: sealed::Sealed {}

impl<T> AnyArray for Array<T> {}

impl<T> sealed::Sealed for Array<T> {
    fn erased(&self) -> Array<()> {
        Array::from_expr(self.expr.clone())
    }
}

impl<T> Array<T> {
    /// Computes the array, unless that has been done, and returns a clone of it.
    ///
    /// The array and all its clones then hold the elements and let go of what they were made
    /// from, so a loop that evaluates each step runs in flat memory. On a GPU this only queues the
    /// work: [`ArrayDevice::synchronize`](crate::ArrayDevice::synchronize) and every read wait for it.
    pub fn eval(&self) -> Result<Self> {
        planner::evaluate(&[&self.expr])?;
        Ok(self.clone())
    }

    /// [`eval`](Array::eval) as a statement, which returns nothing.
    pub fn compute(&self) -> Result<()> {
        planner::evaluate(&[&self.expr])
    }

    /// Whether the array holds its elements, or the work that makes them has been queued.
    pub fn is_evaluated(&self) -> bool {
        self.expr.value().is_some() && !self.expr.is_traced()
    }

    /// What [`eval`](Array::eval) would do, with the kernels' source. It compiles and runs nothing.
    pub fn explain(&self) -> Result<Explanation> {
        Explanation::of(&[&self.expr])
    }
}

/// Evaluates several arrays of one device together.
///
/// What they share is computed once. Results of one shape, and reductions of one shape over the
/// same axes, come from one pass over their inputs.
pub fn eval_all(arrays: &[&dyn AnyArray]) -> Result<()> {
    with_roots("eval_all", arrays, planner::evaluate)
}

/// What [`eval_all`] would do, with the kernels' source. It compiles and runs nothing.
pub fn explain_all(arrays: &[&dyn AnyArray]) -> Result<Explanation> {
    with_roots("explain_all", arrays, Explanation::of)
}

pub(crate) fn erased(array: &dyn AnyArray) -> Expr {
    array.erased().expr
}

fn with_roots<R>(
    name: &str,
    arrays: &[&dyn AnyArray],
    then: fn(&[&Expr]) -> Result<R>,
) -> Result<R> {
    require_room(name, arrays.len().saturating_mul(4 * size_of::<Expr>()))?;
    let roots: SmallVec<[Expr; 4]> = arrays.iter().map(|&array| erased(array)).collect();
    for root in &roots {
        roots[0].require_same_device(name, root)?;
    }
    then(&roots.iter().collect::<SmallVec<[&Expr; 4]>>())
}
