//! Sums that are quicker as something other than a reduction.
//!
//! A sum over a few coordinates is a few additions, which fuse with what reads them.
//!
//! A sum of short vectors, each times a costly number, is a sum for each coordinate. On a GPU those
//! share a kernel, which then computes the number only once.
//!
//! A sum of products may be a matrix product. In `(a[:, :, None] * b[None, :, :]).sum(1)`, `a` is the same
//! all along the last axis and `b` all along the first. Each element is then used many times, and a fused
//! kernel would load it each time.

use cuda_kernel_ir::{BinaryOp, ReduceOp, Scalar};

use super::reduce::Over;
use super::{Expr, Op, Recipe};
use crate::device::DeviceKind;
use crate::routines::matmul::Matmul;
use crate::shape::Dims;
use crate::slice::Run;

/// The most terms that are written out, and the longest chain of operations in one, which is written
/// out with it.
const MOST_WRITTEN: usize = 4;
const MOST_DEPTH: u32 = 6;
/// Below this many elements, planning the terms takes longer than a launch of their own.
const LEAST_WRITTEN_LEN: usize = 1 << 16;

/// With fewer products in all, one fused kernel takes no longer than the copies and the library's call.
const LEAST_TERMS: usize = 1 << 22;
/// The least rows, columns and terms of a sum, below which a library's tiles are mostly padding.
const LEAST_SIDE: usize = 16;
/// A library adds the terms of a sum in one run, so a longer one would lose digits that a reduction keeps.
const MOST_INNER: usize = 1 << 16;
/// The most elements of a factor, since it may have to be stored.
const MOST_STORED: usize = 1 << 28;

/// A factor without its broadcast.
struct Factor {
    expr: Expr,
    /// The axes of the product along which it changes.
    axes: Dims,
}

impl Factor {
    fn of(stretched: &Expr) -> Option<Self> {
        let Op::View(view) = stretched.recipe()?.op else {
            return None;
        };
        let changes = |&axis: &usize| {
            stretched.shape[axis] > 1 && view.rows.iter().any(|row| row.steps[axis] != 0)
        };
        let axes: Dims = (0..stretched.rank()).filter(changes).collect();
        let first = |axis, _| (!axes.contains(&axis)).then(|| Run::range(0, 1));
        let shape: Dims = axes.iter().map(|&axis| stretched.shape[axis]).collect();
        let expr = stretched.slice_by(first).relabel(&shape);
        Some(Self { expr, axes })
    }
}

fn letters(axes: impl IntoIterator<Item = usize>) -> String {
    (axes.into_iter().map(|axis| char::from(b'a' + axis as u8))).collect()
}

impl Expr {
    /// The sum of this node over some axes, if there is a better way to it than a reduction.
    pub(super) fn sum_in_another_form(&self, over: &Over) -> Option<Self> {
        self.written_out(over)
            .or_else(|| self.by_coordinates(over))
            .or_else(|| self.as_matrix_product(over))
    }

    fn written_out(&self, over: &Over) -> Option<Self> {
        let &[axis] = &over.axes[..] else {
            return None;
        };
        let suits = (2..=MOST_WRITTEN).contains(&over.count)
            && self.len >= LEAST_WRITTEN_LEN
            && self.element.real().is_float()
            && self.order_depth() <= MOST_DEPTH;
        if !suits {
            return None;
        }
        let mut terms = (0..over.count).map(|at| self.slice_axis(axis, Run::range(at, 1)));
        // A reduction starts from zero, so its sum of negative zeros is positive.
        let first = terms.next()?;
        let first = first.with(BinaryOp::Add, &first.filled(Scalar::zero(self.element)));
        let sum = terms.fold(first, |sum, term| sum.with(BinaryOp::Add, &term));
        Some(sum.relabel(&over.shape))
    }

    fn by_coordinates(&self, over: &Over) -> Option<Self> {
        let last = self.rank().checked_sub(1)?;
        let suits = (2..=MOST_WRITTEN).contains(&self.shape[last])
            && !over.axes.contains(&last)
            && over.count >= LEAST_SIDE
            && self.device.kind() != DeviceKind::Cpu
            && self.len >= LEAST_WRITTEN_LEN
            && self.element.real().is_float();
        let recipe = self.recipe().filter(|_| suits)?;
        let is_shared = |factor: &Self| {
            factor.recipe().is_some_and(|it| {
                matches!(&it.op, Op::View(view) if view.rows.iter().all(|row| row.step(last) == 0))
                    && it.operands[0].len == self.len / self.shape[last]
                    && it.operands[0].recipe().is_some()
            })
        };
        let scales = matches!(recipe.op, Op::Binary(BinaryOp::Mul | BinaryOp::Div));
        if !scales || !recipe.operands.iter().any(is_shared) {
            return None;
        }
        let one = over.of_one_coordinate();
        let sum = |at| (self.slice_axis(last, Run::range(at, 1))).fold(ReduceOp::Sum, &one, false);
        let sums = Vec::from_iter((0..self.shape[last]).map(sum));
        Some(Self::join(&sums, over.shape.len() - 1))
    }

    fn as_matrix_product(&self, over: &Over) -> Option<Self> {
        let suits = self.len >= LEAST_TERMS && (LEAST_SIDE..=MOST_INNER).contains(&over.count);
        if !suits || !self.element.real().is_float() {
            return None;
        }
        let Some(Recipe {
            op: Op::Binary(BinaryOp::Mul),
            operands,
        }) = self.recipe()
        else {
            return None;
        };
        let [left, right] = [Factor::of(&operands[0])?, Factor::of(&operands[1])?];
        let (mut rows, mut columns, mut kept) = (1, 1, Dims::new());
        for axis in (0..self.rank()).filter(|&axis| self.shape[axis] > 1) {
            let is_summed = over.axes.contains(&axis);
            match [&left, &right].map(|factor| factor.axes.contains(&axis)) {
                [true, true] => {}
                [true, false] if !is_summed => rows *= self.shape[axis],
                [false, true] if !is_summed => columns *= self.shape[axis],
                _ => return None,
            }
            kept.extend((!is_summed).then_some(axis));
        }
        let gains = rows.min(columns) >= LEAST_SIDE
            && left.expr.len.max(right.expr.len) <= MOST_STORED
            && self.device.backend().has_routine(&Matmul);
        if !gains {
            return None;
        }
        let [a, b, c] = [left.axes, right.axes, kept].map(letters);
        let product = Self::einsum(&format!("{a},{b}->{c}"), &[left.expr, right.expr]).ok()?;
        Some(product.relabel(&over.shape))
    }
}
