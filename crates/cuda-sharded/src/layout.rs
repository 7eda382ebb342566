//! Which rank holds which part of an array.

use std::fmt;
use std::ops::Range;

use cuda_array::{Array, Element};

use crate::error::{Result, refuse};
use crate::{Ranks, Sharded};

/// `shape`, cut along `axis` into a stretch for each rank. They differ in length by at most one, and the
/// longer ones come first.
#[derive(Clone)]
pub(crate) struct Layout {
    pub(crate) ranks: Ranks,
    pub(crate) shape: Vec<usize>,
    pub(crate) axis: usize,
}

impl Layout {
    pub(crate) fn new(ranks: &Ranks, shape: &[usize], axis: usize) -> Result<Self> {
        // The limits of an array's shape hold for the whole, so no size overflows.
        drop(Array::<u8>::zeros(ranks.device(), shape)?);
        let (ranks, shape) = (ranks.clone(), shape.to_vec());
        let layout = Self { ranks, shape, axis };
        layout.check_axes("sharding", &[axis])?;
        Ok(layout)
    }

    pub(crate) fn check_axes(&self, operation: &str, axes: &[usize]) -> Result<()> {
        for (index, axis) in axes.iter().enumerate() {
            if *axis >= self.shape.len() {
                refuse!(
                    "{operation}: there is no axis {axis} in shape {:?}",
                    self.shape
                );
            }
            if axes[..index].contains(axis) {
                refuse!("{operation}: axes {axes:?} name axis {axis} twice");
            }
        }
        Ok(())
    }

    /// The length of the sharded axis.
    pub(crate) fn extent(&self) -> usize {
        self.shape[self.axis]
    }

    pub(crate) fn range_of(&self, rank: usize) -> Range<usize> {
        let (short, longer) = (
            self.extent() / self.ranks.size(),
            self.extent() % self.ranks.size(),
        );
        let start = |rank: usize| rank * short + rank.min(longer);
        start(rank)..start(rank + 1)
    }

    /// The rank that holds this position of the sharded axis.
    pub(crate) fn owner(&self, position: usize) -> usize {
        let (short, longer) = (
            self.extent() / self.ranks.size(),
            self.extent() % self.ranks.size(),
        );
        match position.checked_sub(longer * (short + 1)) {
            None => position / (short + 1),
            Some(rest) => longer + rest / short,
        }
    }

    pub(crate) fn range(&self) -> Range<usize> {
        self.range_of(self.ranks.rank())
    }

    /// The shape of a stretch of `len` positions.
    pub(crate) fn stretch(&self, len: usize) -> Vec<usize> {
        let mut shape = self.shape.clone();
        shape[self.axis] = len;
        shape
    }

    pub(crate) fn shape_of(&self, rank: usize) -> Vec<usize> {
        self.stretch(self.range_of(rank).len())
    }

    pub(crate) fn local_shape(&self) -> Vec<usize> {
        self.shape_of(self.ranks.rank())
    }

    /// The same shape, sharded along `axis`.
    pub(crate) fn along(&self, axis: usize) -> Self {
        Self {
            axis,
            ..self.clone()
        }
    }

    /// The same, with `len` elements along `axis`.
    pub(crate) fn resized(&self, axis: usize, len: usize) -> Self {
        let mut layout = self.clone();
        layout.shape[axis] = len;
        layout
    }

    /// The array of which this rank's shard is `local`.
    pub(crate) fn holding<T>(self, local: Array<T>) -> Result<Sharded<T>> {
        let (found, wanted) = (local.shape(), self.local_shape());
        if found != wanted {
            refuse!(
                "rank {}'s shard of {self} has shape {wanted:?}, not {found:?}",
                self.ranks.rank()
            );
        }
        if local.device() != self.ranks.device() {
            refuse!(
                "a shard of {:?} cannot be on {}",
                self.ranks,
                local.device()
            );
        }
        Ok(Sharded {
            layout: self,
            local,
        })
    }

    /// [`holding`](Self::holding), for an operation that may refuse an empty array: an empty shard is not made by it.
    pub(crate) fn computing<T: Element>(
        self,
        local: &dyn Fn() -> cuda_array::Result<Array<T>>,
    ) -> Result<Sharded<T>> {
        let local = match self.range().is_empty() {
            true => Array::zeros(self.ranks.device(), self.local_shape())?,
            false => local()?,
        };
        self.holding(local)
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} along axis {}", self.shape, self.axis)
    }
}

/// Concatenates one or more arrays, of which many may be empty.
pub(crate) fn join<T: Element>(axis: usize, parts: &[Array<T>]) -> Result<Array<T>> {
    let filled: Vec<_> = parts.iter().filter(|part| part.shape()[axis] > 0).collect();
    Ok(match filled[..] {
        [] => parts[0].clone(),
        [only] => only.clone(),
        _ => Array::concatenate(axis, filled)?,
    })
}
