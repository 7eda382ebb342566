//! The typed face of the graph. Methods here only name types and resolve axes, so that little code
//! is compiled for each element type.

mod arrange;
mod contract;
mod convolve;
mod create;
mod derived;
mod display;
mod elementwise;
mod evaluate;
mod fft;
mod filter;
mod index;
#[cfg(all(feature = "cpu", feature = "cuda"))]
pub(crate) mod lent;
#[cfg(all(feature = "cpu", feature = "cuda"))]
pub(crate) mod map;
#[cfg(feature = "ndarray-017")]
mod ndarray;
mod nested;
mod operand;
mod operators;
mod random;
mod read;
mod reduce;
mod scan;
mod short_time;
mod sort;
mod view;

use std::marker::PhantomData;

pub use self::arrange::broadcast_shapes;
pub use self::convolve::FftFilter;
pub use self::evaluate::{AnyArray, eval_all, explain_all};
pub use self::nested::Nested;
pub use self::operand::Operand;
pub use self::random::Random;
pub use self::short_time::ShortTimeFft;
pub use self::sort::Unique;
#[cfg(feature = "files")]
pub(crate) use self::{evaluate::erased, read::download_new};
use crate::device::ArrayDevice;
use crate::graph::Expr;

/// A lazy, N-dimensional array of [`Element`](crate::Element)s on one device.
///
/// Operations only check their arguments and record themselves. The work happens, fused into as
/// few kernels as is sensible, in [`eval`](Array::eval) or when the elements are read. Every
/// operation means what it would if its input had been computed first.
///
/// An array is a value: [changing](Array::assign) one never changes a clone, or an expression that
/// was built from it. Cloning is cheap and shares the result. Axis order and broadcasting are NumPy's.
///
/// # Panics
/// The operators (`+`, `&` and so on) panic if two shapes do not broadcast together or two devices
/// differ. Each has a form, such as [`try_add`](Array::try_add), that returns the error.
#[must_use = "this is a new, lazy array; to evaluate one without using the result, call `compute`"]
pub struct Array<T> {
    pub(crate) expr: Expr,
    element: PhantomData<fn() -> T>,
}

impl<T> Array<T> {
    /// `expr` has elements of type `T`.
    pub(crate) fn from_expr(expr: Expr) -> Self {
        Self {
            expr,
            element: PhantomData,
        }
    }

    /// The extent of each axis, outermost first.
    pub fn shape(&self) -> &[usize] {
        &self.expr.shape
    }

    /// The number of axes, from 0 to [`MAX_RANK`](crate::MAX_RANK).
    #[doc(alias = "ndim")]
    pub fn rank(&self) -> usize {
        self.expr.rank()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.expr.len
    }

    /// Whether some axis has extent 0.
    pub fn is_empty(&self) -> bool {
        self.expr.len == 0
    }

    /// The device that holds and computes the array.
    pub fn device(&self) -> &ArrayDevice {
        &self.expr.device
    }
}

impl<T> Clone for Array<T> {
    fn clone(&self) -> Self {
        Self::from_expr(self.expr.clone())
    }
}
