//! The second operand of an element-wise operation.

use super::Array;
use crate::element::{Element, scalar, type_of};
use crate::graph::Expr;

mod sealed {
    pub(crate) trait Sealed {
        /// The operand as an array of any type. A number takes the shape and device of `like`.
        fn into_array<U>(self, like: &super::Array<U>) -> super::Array<()>;
    }
}

/// An array, a reference to one, or a single number that stands for every element.
#[expect(private_bounds, reason = "it is sealed")]
pub trait Operand: sealed::Sealed + Sized {
    /// The type of the number or of the array's elements.
    type Element: Element;
}

impl<T: Element> Operand for T {
    type Element = T;
}

impl<T: Element> sealed::Sealed for T {
    fn into_array<U>(self, like: &Array<U>) -> Array<()> {
        Array::from_expr(like.expr.filled(scalar(self)))
    }
}

impl<T: Element> Operand for Array<T> {
    type Element = T;
}

impl<T: Element> sealed::Sealed for Array<T> {
    fn into_array<U>(self, _: &Array<U>) -> Array<()> {
        Array::from_expr(self.expr)
    }
}

impl<T: Element> Operand for &Array<T> {
    type Element = T;
}

impl<T: Element> sealed::Sealed for &Array<T> {
    fn into_array<U>(self, _: &Array<U>) -> Array<()> {
        Array::from_expr(self.expr.clone())
    }
}

impl<U> Array<U> {
    /// The node for an operand beside this array, with elements of type `T`.
    pub(super) fn operand<T: Element>(&self, operand: impl Operand) -> Expr {
        let expr = operand.into_array(self).expr;
        if expr.element == type_of::<T>() {
            expr
        } else {
            expr.cast(type_of::<T>())
        }
    }
}
