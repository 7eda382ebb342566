//! Nodes that move elements without computing. Axes arrive resolved.

use std::sync::Arc;

use cuda_kernel_ir::fused::Form;
use cuda_kernel_ir::types::is_half;
use cuda_kernel_ir::{Sampling, Scalar};
use smallvec::{SmallVec, smallvec};

use super::{Expr, Op, Recipe, Sample, View};
use crate::element::is_floating;
use crate::error::{Result, require};
use crate::shape::{Dims, MAX_LEN, Steps, broadcast, checked_len, dense_steps, with_extent};
use crate::slice::{Run, Slice};

/// The source coordinates of a view, each a function of the view's own.
pub(super) type Rows = SmallVec<[Form; 2]>;

/// `offset + step * coordinate[axis]`, in a view of rank `rank`.
pub(super) fn row(rank: usize, axis: usize, step: i64, offset: i64) -> Form {
    let mut steps: Steps = smallvec![0; rank];
    steps[axis] = step;
    Form { offset, steps }
}

pub(super) fn fixed_row(rank: usize, offset: i64) -> Form {
    let steps = smallvec![0; rank];
    Form { offset, steps }
}

impl Expr {
    /// An integer view. Without padding, it must stay inside this node.
    pub(super) fn view(&self, shape: &[usize], rows: Rows, padding: Option<Scalar>) -> Self {
        if let (0, Some(padding)) = (self.len, padding) {
            return Self::constant(&self.device, shape, padding);
        }
        let keeps = |(axis, form): (usize, &Form)| *form == row(shape.len(), axis, 1, 0);
        if shape == &self.shape[..] && rows.iter().enumerate().all(keeps) {
            return self.clone();
        }
        self.derive(shape, Op::View(Arc::new(View { rows, padding })))
    }

    /// The elements of this one-axis node at the positions `place`, which must stay inside it.
    pub(crate) fn strided(&self, shape: &[usize], place: Form) -> Self {
        self.view(shape, smallvec![place], None)
    }

    /// Axis `i` of the result is axis `order[i]`.
    pub(crate) fn permute(&self, order: &[usize]) -> Self {
        let shape: Dims = order.iter().map(|&axis| self.shape[axis]).collect();
        let mut rows: Rows = smallvec![Form::default(); order.len()];
        for (position, &axis) in order.iter().enumerate() {
            rows[axis] = row(order.len(), position, 1, 0);
        }
        self.view(&shape, rows, None)
    }

    /// Undoes [`Expr::permute`].
    pub(super) fn unpermute(&self, order: &[usize]) -> Self {
        let mut inverse: Dims = (0..order.len()).collect();
        inverse.sort_by_key(|&position| order[position]);
        self.permute(&inverse)
    }

    pub(crate) fn broadcast(&self, shape: &[usize]) -> Result<Self> {
        checked_len(shape)?;
        require!(
            broadcast(&self.shape, shape).is_some_and(|both| both[..] == *shape),
            "broadcast: shape {:?} does not broadcast to {shape:?}",
            self.shape
        );
        Ok(self.stretch(shape))
    }

    /// [`Expr::broadcast`] to a shape known to suit.
    pub(super) fn stretch(&self, shape: &[usize]) -> Self {
        if shape == &self.shape[..] {
            return self.clone();
        }
        let (rank, added) = (shape.len(), shape.len() - self.rank());
        let rows = (self.shape.iter().enumerate())
            .map(|(axis, &extent)| row(rank, added + axis, i64::from(extent != 1), 0));
        self.view(shape, rows.collect(), None)
    }

    pub(crate) fn reshape(&self, shape: &[usize]) -> Result<Self> {
        let len = checked_len(shape)?;
        require!(
            len == self.len,
            "reshape: shape {:?} has {} elements, but {shape:?} has {len}",
            self.shape,
            self.len
        );
        Ok(self.relabel(shape))
    }

    /// [`Expr::reshape`] to a shape known to suit.
    pub(crate) fn relabel(&self, shape: &[usize]) -> Self {
        if shape == &self.shape[..] {
            return self.clone();
        }
        let source = self.without_reshape();
        match source.value() {
            Some(storage) => Self::stored(&self.device, self.element, shape, storage.clone()),
            None => source.derive(shape, Op::Reshape),
        }
    }

    /// A node with the same elements in the same order that is not a pending reshape.
    fn without_reshape(&self) -> Self {
        match self.recipe() {
            Some(Recipe {
                op: Op::Reshape,
                mut operands,
            }) => operands.remove(0),
            _ => self.clone(),
        }
    }

    /// A pending node with the same elements.
    pub(crate) fn copied(&self) -> Self {
        self.derive(&self.shape, Op::Reshape)
    }

    /// Applies `slices` to the axes from `first` on.
    pub(crate) fn select_slices(&self, first: usize, slices: &[Slice]) -> Result<Self> {
        Ok(self.slice(&self.resolve_slices("slice", first, slices)?))
    }

    /// A run for each axis: one of `slices` from axis `first` on, and otherwise all of it.
    pub(super) fn resolve_slices(
        &self,
        name: &str,
        first: usize,
        slices: &[Slice],
    ) -> Result<SmallVec<[Run; 4]>> {
        require!(
            first + slices.len() <= self.rank(),
            "{name}: {} slices are too many for shape {:?}",
            slices.len(),
            self.shape
        );
        let mut runs = SmallVec::new();
        for (axis, &extent) in self.shape.iter().enumerate() {
            runs.push(match slices.get(axis.wrapping_sub(first)) {
                Some(slice) => slice.resolve(axis, &self.shape)?,
                None => Run::range(0, extent),
            });
        }
        Ok(runs)
    }

    /// Takes one run from each axis.
    fn slice(&self, runs: &[Run]) -> Self {
        let rank = runs.iter().filter(|run| run.len.is_some()).count();
        let (mut shape, mut rows) = (Dims::new(), Rows::new());
        for run in runs {
            let mut form = fixed_row(rank, run.first as i64);
            if let Some(len) = run.len {
                form.steps[shape.len()] = run.step;
                shape.push(len);
            }
            rows.push(form);
        }
        self.view(&shape, rows, None)
    }

    /// Takes `pick(axis, extent)` from each axis for which it gives a run, and all of the others.
    pub(crate) fn slice_by(&self, pick: impl Fn(usize, usize) -> Option<Run>) -> Self {
        let runs = (self.shape.iter().enumerate())
            .map(|(axis, &extent)| pick(axis, extent).unwrap_or(Run::range(0, extent)));
        self.slice(&runs.collect::<SmallVec<[Run; 4]>>())
    }

    pub(crate) fn slice_axis(&self, axis: usize, run: Run) -> Self {
        self.slice_by(|each, _| (each == axis).then_some(run))
    }

    pub(crate) fn flip(&self, axes: &[usize]) -> Self {
        self.slice_by(|axis, extent| axes.contains(&axis).then(|| Run::reversed(extent)))
    }

    /// A box of `shape` in which this node's origin lies at `origin`.
    pub(super) fn place(&self, shape: &[usize], origin: &[i64], padding: Scalar) -> Self {
        let rows = (origin.iter().enumerate()).map(|(axis, at)| row(shape.len(), axis, 1, -at));
        self.view(shape, rows.collect(), Some(padding))
    }

    /// Crops or pads with zeros at the far end of each axis.
    pub(super) fn resize(&self, shape: &[usize]) -> Self {
        let origin: Steps = smallvec![0; shape.len()];
        self.place(shape, &origin, Scalar::zero(self.element))
    }

    pub(crate) fn translate(&self, offsets: &[isize], padding: Scalar) -> Result<Self> {
        self.require_one_per_axis("translate", "offsets", offsets.len())?;
        let origin: Steps = (offsets.iter().zip(&self.shape))
            .map(|(&offset, &extent)| (offset as i64).clamp(-(extent as i64), extent as i64))
            .collect();
        Ok(self.place(&self.shape, &origin, padding))
    }

    pub(crate) fn pad(&self, widths: &[(usize, usize)], padding: Scalar) -> Result<Self> {
        self.require_one_per_axis("pad", "pairs of widths", widths.len())?;
        let shape: Dims = (widths.iter().zip(&self.shape))
            .map(|(&(before, after), extent)| extent.saturating_add(before).saturating_add(after))
            .collect();
        checked_len(&shape)?;
        let origin: Steps = widths.iter().map(|&(before, _)| before as i64).collect();
        Ok(self.place(&shape, &origin, padding))
    }

    /// Moves elements `by` places toward the end of `axis`, wrapping around.
    pub(crate) fn roll(&self, axis: usize, by: i64) -> Self {
        let extent = self.shape[axis].max(1) as i64;
        match ((extent - by.rem_euclid(extent)) % extent) as usize {
            0 => self.clone(),
            shift => self.derive(&self.shape, Op::Rotate { axis, shift }),
        }
    }

    /// Replaces `axis` with two: the frame, and the place within it.
    pub(crate) fn frames(&self, axis: usize, len: usize, hop: usize) -> Result<Self> {
        let extent = self.shape[axis];
        require!(
            len > 0 && hop > 0,
            "frames: the length ({len}) and the hop ({hop}) must be at least 1"
        );
        let count = extent.checked_sub(len).map_or(0, |rest| rest / hop + 1);
        let mut shape = with_extent(&self.shape, axis, len);
        shape.insert(axis, count);
        checked_len(&shape)?;
        let mut rows: Rows = (0..self.rank())
            .map(|each| row(shape.len(), each + usize::from(each >= axis), 1, 0))
            .collect();
        rows[axis].steps[axis] = hop.min(extent) as i64;
        Ok(self.view(&shape, rows, None))
    }

    /// The view whose source coordinates are `matrix × [view coordinates, 1]`.
    pub(crate) fn affine(
        &self,
        matrix: &[&[f64]],
        shape: &[usize],
        sampling: Sampling,
        padding: Scalar,
    ) -> Result<Self> {
        let entries = self.check_affine(matrix, shape, sampling)?;
        if self.len == 0 {
            return Ok(Self::constant(&self.device, shape, padding));
        }
        Ok(match self.integer_rows(matrix, shape) {
            Some(rows) => self.view(shape, rows, Some(padding)),
            None if sampling == Sampling::Linear && is_half(self.element) => {
                let padding = crate::element::single(padding).into();
                self.unrounded(|own| own.affine(matrix, shape, sampling, padding))?
            }
            None => {
                let sample = Sample {
                    matrix: entries,
                    sampling,
                    padding,
                };
                self.derive(shape, Op::Sample(Arc::new(sample)))
            }
        })
    }

    /// The entries of a matrix that suits [`Expr::affine`].
    pub(super) fn check_affine(
        &self,
        matrix: &[&[f64]],
        shape: &[usize],
        sampling: Sampling,
    ) -> Result<Arc<[f64]>> {
        checked_len(shape)?;
        let columns = shape.len() + 1;
        require!(
            matrix.len() == self.rank() && matrix.iter().all(|row| row.len() == columns),
            "affine: a view of shape {shape:?} into shape {:?} needs {} rows of {columns} entries, \
             but the matrix is {matrix:?}",
            self.shape,
            self.rank()
        );
        let entries: Arc<[f64]> = matrix.concat().into();
        require!(
            entries.iter().all(|entry| entry.is_finite()),
            "affine: the matrix {matrix:?} has an entry that is not finite"
        );
        require!(
            sampling != Sampling::Linear || is_floating(self.element.real()),
            "linear sampling needs floating-point elements, not {}; `cast` the array first",
            self.element
        );
        Ok(entries)
    }

    /// The matrix as integers, if it has only whole entries and `f64` sums of them are exact.
    fn integer_rows(&self, matrix: &[&[f64]], shape: &[usize]) -> Option<Rows> {
        let mut address = 0.0;
        let rows = matrix
            .iter()
            .zip(dense_steps(&self.shape))
            .map(|(entries, stride)| {
                let (&offset, steps) = entries.split_last()?;
                let terms = steps
                    .iter()
                    .zip(shape)
                    .map(|(step, &n)| step.abs() * n as f64);
                address += (offset.abs() + terms.sum::<f64>()) * stride as f64;
                let whole = entries.iter().all(|entry| entry.fract() == 0.0);
                (whole && address <= 16.0 * MAX_LEN as f64).then(|| Form {
                    offset: offset as i64,
                    steps: steps.iter().map(|&step| step as i64).collect(),
                })
            });
        rows.collect()
    }

    /// Resamples to `shape`.
    pub(crate) fn scale(&self, shape: &[usize], sampling: Sampling) -> Result<Self> {
        self.require_one_per_axis("scale", "extents", shape.len())?;
        require!(
            self.len > 0 || shape.contains(&0),
            "scale: shape {:?} has no elements to fill {shape:?} with",
            self.shape
        );
        let rows = self
            .shape
            .iter()
            .zip(shape)
            .enumerate()
            .map(|(axis, (&old, &new))| {
                let (old, new) = (old as f64, new as f64);
                let mut row = vec![0.0; shape.len() + 1];
                row[axis] = match sampling {
                    _ if new < 2.0 => 0.0,
                    // A ratio that was rounded down would fall short of each whole coordinate.
                    Sampling::Truncate if (old / new).mul_add(new, -old) < 0.0 => {
                        (old / new).next_up()
                    }
                    Sampling::Truncate => old / new,
                    _ => (old - 1.0) / (new - 1.0),
                };
                row
            });
        let rows: Vec<_> = rows.collect();
        let rows: Vec<_> = rows.iter().map(Vec::as_slice).collect();
        self.affine(&rows, shape, sampling, Scalar::zero(self.element))
    }

    pub(crate) fn require_one_per_axis(&self, name: &str, what: &str, given: usize) -> Result<()> {
        require!(
            given == self.rank(),
            "{name}: shape {:?} needs {} {what}, but got {given}",
            self.shape,
            self.rank()
        );
        Ok(())
    }
}
