//! Rearrangements that are made of views. Axes arrive resolved.

use cuda_kernel_ir::ScalarType::{self, I64};
use cuda_kernel_ir::{BinaryOp, CompareOp, Scalar};

use super::Expr;
use super::view::{Rows, row};
use crate::device::ArrayDevice;
use crate::error::{Error, Result};
use crate::shape::{Dims, checked_len, with_extent};
use crate::slice::Run;

impl Expr {
    pub(crate) fn zeros(device: &ArrayDevice, element: ScalarType, shape: &[usize]) -> Self {
        Self::constant(device, shape, Scalar::zero(element))
    }

    /// Combines an `i64` node with a number.
    pub(super) fn with_whole(&self, op: BinaryOp, value: i64) -> Self {
        debug_assert_eq!(self.element, I64);
        self.with(op, &self.filled(value.into()))
    }

    /// The coordinate along `axis` of each element of a valid shape, as `i64`.
    pub(super) fn coordinates(device: &ArrayDevice, shape: &[usize], axis: usize) -> Result<Self> {
        Ok(Self::positions(device, shape[axis])?.along(shape, axis))
    }

    /// This row laid along `axis` of `shape`, and repeated along the others.
    pub(crate) fn along(&self, shape: &[usize], axis: usize) -> Self {
        self.view(
            shape,
            [row(shape.len(), axis, 1, 0)].into_iter().collect(),
            None,
        )
    }

    pub(crate) fn flatten(&self) -> Self {
        self.relabel(&[self.len])
    }

    /// A reshape in which one extent may be -1, for whatever is left.
    pub(crate) fn reshape_inferring(&self, extents: &[isize]) -> Result<Self> {
        let given = extents.iter().filter(|&&extent| extent != -1);
        let known = given.clone().try_fold(1usize, |product, &extent| {
            product.checked_mul(usize::try_from(extent).ok()?)
        });
        let rest = match (extents.len() - given.count(), known) {
            (0, Some(_)) => 0,
            (1, Some(known @ 1..)) if self.len.is_multiple_of(known) => self.len / known,
            _ => {
                return Err(Error::invalid(format!(
                    "reshape_inferring: no one extent in place of a -1 in {extents:?} gives the {} \
                     elements of shape {:?}",
                    self.len, self.shape
                )));
            }
        };
        let extents = extents
            .iter()
            .map(|&extent| extent.try_into().unwrap_or(rest));
        self.reshape(&extents.collect::<Dims>())
    }

    /// The batch axes, and the rows and columns of each matrix.
    pub(crate) fn matrices(&self, name: &str) -> Result<(&[usize], [usize; 2])> {
        let refusal = || {
            Error::invalid(format!(
                "{name}: shape {:?} has fewer than the two axes of a matrix",
                self.shape
            ))
        };
        let (batch, &size) = self.shape.split_last_chunk().ok_or_else(refusal)?;
        Ok((batch, size))
    }

    /// Whether each element's column less its row compares so with `offset`.
    pub(crate) fn band(
        device: &ArrayDevice,
        shape: [usize; 2],
        op: CompareOp,
        offset: isize,
    ) -> Result<Self> {
        checked_len(&shape)?;
        let [down, across] = [0, 1].map(|axis| Self::coordinates(device, &shape, axis));
        let gap = across?.with(BinaryOp::Sub, &down?);
        gap.compare("band", op, &gap.filled((offset as i64).into()))
    }

    /// The elements in a [band](Expr::band) of each matrix, and zeros elsewhere.
    pub(crate) fn triangle(&self, name: &str, op: CompareOp, offset: isize) -> Result<Self> {
        let (_, shape) = self.matrices(name)?;
        Self::band(&self.device, shape, op, offset)?
            .select(self, &self.filled(Scalar::zero(self.element)))
    }

    /// The diagonal `offset` above the main one of each matrix.
    pub(crate) fn diagonal(&self, offset: isize) -> Result<Self> {
        let (_, [height, width]) = self.matrices("diagonal")?;
        let skipped = |sign: isize| {
            if offset.signum() == sign {
                offset.unsigned_abs()
            } else {
                0
            }
        };
        let (top, left) = (skipped(-1).min(height), skipped(1).min(width));
        let rank = self.rank() - 1;
        let shape = with_extent(
            &self.shape[..rank],
            rank - 1,
            (height - top).min(width - left),
        );
        let mut rows: Rows = (0..rank - 1).map(|axis| row(rank, axis, 1, 0)).collect();
        rows.extend([top, left].map(|first| row(rank, rank - 1, 1, first as i64)));
        Ok(self.view(&shape, rows, None))
    }

    /// Repeats `axis`: all of it `times` times over, or `each` element that often.
    pub(crate) fn repeated(&self, axis: usize, times: usize, each: bool) -> Result<Self> {
        let shape = with_extent(&self.shape, axis, self.shape[axis].saturating_mul(times));
        if checked_len(&shape)? == 0 {
            return Ok(Self::zeros(&self.device, self.element, &shape));
        }
        let at = axis + usize::from(each);
        let [before, after] =
            [&self.shape[..at], &self.shape[at..]].map(|part| part.iter().product());
        let copies = self
            .relabel(&[before, 1, after])
            .stretch(&[before, times, after]);
        Ok(if times == 1 {
            self.clone()
        } else {
            copies.relabel(&shape)
        })
    }

    /// NumPy's `tile`.
    pub(crate) fn tile(&self, times: &[usize]) -> Result<Self> {
        let mut shape = self.shape.clone();
        shape.insert_many(
            0,
            std::iter::repeat_n(1, times.len().saturating_sub(self.rank())),
        );
        let mut axes = (0..shape.len()).rev().zip(times.iter().rev());
        axes.try_fold(self.reshape(&shape)?, |so_far, (axis, &times)| {
            so_far.repeated(axis, times, false)
        })
    }

    /// The difference of each element along `axis` from the one before.
    pub(crate) fn difference(&self, axis: usize) -> Self {
        let len = self.shape[axis].saturating_sub(1);
        let [earlier, later] = [0, 1].map(|first| self.slice_axis(axis, Run::range(first, len)));
        later.with(BinaryOp::Sub, &earlier)
    }
}
