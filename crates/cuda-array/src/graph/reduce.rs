//! Reductions.

use cuda_kernel_ir::types::is_half;
use cuda_kernel_ir::{BinaryOp, ReduceOp, Scalar, ScalarType, UnaryOp};

use super::{Expr, Op, Reduction};
use crate::axes::{Axes, resolve_axes};
use crate::error::{Result, require};
use crate::shape::Dims;
use crate::shape::with_extent;

/// The axes of one reduction of one shape.
pub(crate) struct Over {
    name: &'static str,
    pub(super) axes: Dims,
    /// The number of elements that make each result.
    pub(super) count: usize,
    /// The result's shape with the axes kept, and as it was asked for.
    kept: Dims,
    pub(super) shape: Dims,
}

impl Over {
    /// The same for one position of the last axis, which is not reduced.
    pub(super) fn of_one_coordinate(&self) -> Self {
        let cut = |shape: &Dims| with_extent(shape, shape.len() - 1, 1);
        Self {
            axes: self.axes.clone(),
            kept: cut(&self.kept),
            shape: cut(&self.shape),
            ..*self
        }
    }
}

impl Expr {
    /// Checks the axes of the reduction called `name`.
    pub(crate) fn over(&self, name: &'static str, (axes, keep): (&dyn Axes, bool)) -> Result<Over> {
        let axes = resolve_axes(name, axes, &self.shape)?;
        let extents = |keep: bool| {
            let extents = self.shape.iter().enumerate();
            extents
                .filter_map(|(axis, &extent)| match axes.contains(&axis) {
                    true => keep.then_some(1),
                    false => Some(extent),
                })
                .collect()
        };
        Ok(Over {
            name,
            count: axes.iter().map(|&axis| self.shape[axis]).product(),
            kept: extents(true),
            shape: extents(keep),
            axes,
        })
    }

    pub(crate) fn reduce(&self, op: ReduceOp, over: &Over) -> Result<Self> {
        if is_half(self.element) {
            return self.unrounded(|own| own.reduce(op, over));
        }
        if op == ReduceOp::Sum
            && let Some(sum) = self.sum_in_another_form(over)
        {
            return Ok(sum);
        }
        if over.count > 0 {
            return Ok(self.fold(op, over, false));
        }
        let truth = self.element == ScalarType::Bool && matches!(over.name, "any" | "all");
        require!(
            truth || matches!(op, ReduceOp::Sum | ReduceOp::Product),
            "{}: axes {:?} of shape {:?} hold no elements",
            over.name,
            over.axes,
            self.shape
        );
        let identity = Scalar::from(matches!(op, ReduceOp::Product | ReduceOp::Min));
        Ok(Self::constant(&self.device, &over.shape, identity).cast(self.element))
    }

    pub(crate) fn mean(&self, over: &Over) -> Result<Self> {
        if is_half(self.element) {
            return self.unrounded(|own| own.mean(over));
        }
        let sum = self.reduce(ReduceOp::Sum, over)?;
        Ok(sum.with_real(BinaryOp::Div, over.count as f64))
    }

    /// The sum of squared distances from the mean, over `count - correction`. Two passes keep it
    /// accurate when the mean is large.
    pub(crate) fn variance(&self, over: &Over, correction: usize) -> Result<Self> {
        if is_half(self.element) {
            return self.unrounded(|own| own.variance(over, correction));
        }
        let deviation = match over.count {
            0 => self.clone(),
            count => {
                let sum = self.fold(ReduceOp::Sum, over, true).relabel(&over.kept);
                let mean = sum.with_real(BinaryOp::Div, count as f64);
                self.with(BinaryOp::Sub, &mean.stretch(&self.shape))
            }
        };
        let sum = deviation.norm_sqr().reduce(ReduceOp::Sum, over)?;
        Ok(sum.with_real(BinaryOp::Div, over.count.saturating_sub(correction) as f64))
    }

    /// `exp` of each element less the greatest of those that are reduced with it, and that greatest.
    /// Where it is not finite, 0 stands in for it.
    fn shifted_exp(&self, over: &Over) -> Result<[Self; 2]> {
        let greatest = match over.count {
            0 => Self::zeros(&self.device, self.element, &over.shape),
            _ => self.fold(ReduceOp::Max, over, true),
        };
        let zero = greatest.filled(Scalar::zero(self.element));
        let shift = greatest.unary(UnaryOp::IsFinite).select(&greatest, &zero)?;
        let lowered = self.with(
            BinaryOp::Sub,
            &shift.relabel(&over.kept).stretch(&self.shape),
        );
        Ok([lowered.unary(UnaryOp::Exp), shift])
    }

    pub(crate) fn log_sum_exp(&self, over: &Over) -> Result<Self> {
        if is_half(self.element) {
            return self.unrounded(|own| own.log_sum_exp(over));
        }
        let [powers, shift] = self.shifted_exp(over)?;
        let sum = powers.reduce(ReduceOp::Sum, over)?;
        Ok(sum.unary(UnaryOp::Ln).with(BinaryOp::Add, &shift))
    }

    pub(crate) fn softmax(&self, over: &Over) -> Result<Self> {
        if is_half(self.element) {
            return self.unrounded(|own| own.softmax(over));
        }
        let [powers, _] = self.shifted_exp(over)?;
        let sum = match over.count {
            0 => return Ok(powers),
            _ => powers.fold(ReduceOp::Sum, over, true),
        };
        Ok(powers.with(BinaryOp::Div, &sum.relabel(&over.kept).stretch(&self.shape)))
    }

    pub(super) fn fold(&self, op: ReduceOp, over: &Over, first_pass: bool) -> Self {
        let positional = matches!(op, ReduceOp::ArgMin | ReduceOp::ArgMax);
        match over.count {
            1 if positional => Self::constant(&self.device, &over.shape, Scalar::from(0i64)),
            1 => self.relabel(&over.shape),
            _ => {
                let element = if positional {
                    ScalarType::I64
                } else {
                    self.element
                };
                let axes = over.axes.iter().fold(0, |bits, axis| bits | 1 << axis);
                let op = Op::Reduce(Reduction {
                    op,
                    axes,
                    first_pass,
                });
                Self::new(&self.device, element, &over.shape, op, &[self])
            }
        }
    }
}
