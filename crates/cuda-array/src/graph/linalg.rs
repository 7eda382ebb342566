//! Factorisations and solves, over the last two axes.

use cuda_kernel_ir::{CompareOp, UnaryOp};
use smallvec::SmallVec;

use super::Expr;
use crate::device::DeviceKind;
use crate::error::{Error, Result, require};
use crate::routines::dense::small::{Plan, Sizes};
use crate::routines::dense::{Dense, Task};
use crate::shape::{Dims, broadcast, checked_len};

/// Up to this order, it costs less to factorise one matrix for each of a batch of right-hand sides
/// than to put those side by side.
const MOST_REPEATED: usize = 32;

impl Expr {
    /// The batch axes, and the order of each matrix.
    pub(crate) fn squares(&self, name: &str) -> Result<(&[usize], usize)> {
        let (batch, [m, n]) = self.matrices(name)?;
        require!(
            m == n,
            "{name}: the matrices of shape {:?} are not square",
            self.shape
        );
        Ok((batch, n))
    }

    /// Exchanges the last two axes.
    pub(crate) fn swap_sides(&self) -> Self {
        let (rank, mut shape) = (self.rank(), self.shape.clone());
        if shape[rank - 2..].contains(&1) {
            shape.swap(rank - 2, rank - 1);
            return self.relabel(&shape);
        }
        self.permute(&(0..rank - 2).chain([rank - 1, rank - 2]).collect::<Dims>())
    }

    /// The conjugates, which for real numbers are themselves.
    pub(crate) fn conjugated(&self) -> Self {
        match self.element.is_complex() {
            true => self.unary(UnaryOp::Conj),
            false => self.clone(),
        }
    }

    /// Identity matrices of this `size`, with this node's type and batch axes.
    pub(crate) fn identities(&self, size: [usize; 2]) -> Result<Self> {
        let ones = Self::band(&self.device, size, CompareOp::Eq, 0)?.cast(self.element);
        ones.broadcast(&[&self.shape[..self.rank() - 2], &size].concat())
    }

    /// The outputs of a task on this node, and on right-hand `sides` that go with it.
    pub(crate) fn dense(
        &self,
        name: &'static str,
        task: Task,
        sides: Option<&Self>,
    ) -> Result<SmallVec<[Self; 1]>> {
        let (batch, [rows, columns]) = self.matrices(name)?;
        if matches!(task, Task::Qr { full: true } | Task::Svd { full: true }) {
            let longer = if matches!(task, Task::Qr { .. }) {
                rows
            } else {
                rows.max(columns)
            };
            checked_len(&[batch, &[longer; 2]].concat())?;
        }
        let sizes = Sizes {
            count: batch.iter().product(),
            rows,
            columns,
            sides: sides.map_or(0, |sides| sides.shape[batch.len() + 1]),
        };
        let by_library = self.device.kind() == DeviceKind::Cuda
            && Plan::new(task, self.element, sizes, self.device.backend()).is_none();
        let inputs: SmallVec<[&Self; 2]> = [self].into_iter().chain(sides).collect();
        let outputs = Self::apply(
            Dense {
                name,
                task,
                by_library,
            },
            &inputs,
        )
        .into_iter();
        let upright = outputs.map(|output| match by_library && output.rank() == self.rank() {
            true => output.swap_sides(),
            false => output,
        });
        Ok(upright.collect())
    }

    /// `b` as matrices with this node's rows, and the batch axes that the two broadcast to. As in
    /// NumPy, only a `b` with one axis is a vector.
    pub(crate) fn sides(&self, name: &str, b: &Self) -> Result<(Self, Dims)> {
        self.require_same_device(name, b)?;
        let (own, [rows, _]) = self.matrices(name)?;
        let refuse = |why: &str| {
            Error::invalid(format!(
                "{name}: shapes {:?} and {:?} {why}",
                self.shape, b.shape
            ))
        };
        let columns = if b.rank() == 1 {
            b.relabel(&[b.len, 1])
        } else {
            b.clone()
        };
        let (other, [found, _]) = columns.matrices(name)?;
        if found != rows {
            let hint = match b.rank() > 1 && b.shape[b.rank() - 1] == rows {
                true => "; make a batch of vectors columns with `insert_axis(-1)`",
                false => "",
            };
            return Err(refuse(&format!("have {rows} and {found} rows{hint}")));
        }
        let batch = broadcast(own, other)
            .ok_or_else(|| refuse("have batch axes that do not broadcast together"))?;
        Ok((columns, batch))
    }

    /// The `X` of `A X = B`, by a task that solves.
    pub(crate) fn solve(&self, name: &'static str, task: Task, b: &Self) -> Result<Self> {
        let ((own, n), (columns, batch)) = (self.squares(name)?, self.sides(name, b)?);
        let (count, k) = (
            batch.iter().product::<usize>(),
            columns.shape[columns.rank() - 1],
        );
        let shape = [&batch[..], &[n, k]].concat();
        let columns = columns.broadcast(&shape)?;
        let x = if count > 1 && n > MOST_REPEATED && own.iter().all(|&extent| extent == 1) {
            let beside = columns
                .relabel(&[count, n, k])
                .permute(&[1, 0, 2])
                .relabel(&[n, count * k]);
            let x = self
                .relabel(&[n, n])
                .dense(name, task, Some(&beside))?
                .remove(0);
            x.relabel(&[n, count, k]).permute(&[1, 0, 2])
        } else {
            let a = self.broadcast(&[&batch[..], &[n, n]].concat())?;
            a.dense(name, task, Some(&columns))?.remove(0)
        };
        Ok(x.relabel(&shape[..shape.len() - usize::from(b.rank() == 1)]))
    }
}
