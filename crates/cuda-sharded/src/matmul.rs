//! Matrix products, whose result is split by rows.

use cuda_array::{Array, Number};

use crate::Sharded;
use crate::error::{Result, refuse};
use crate::layout::{Layout, join};

impl<T: Number> Sharded<T> {
    /// This matrix split by rows, and the layout of its product with a matrix or vector of shape `right`.
    fn rows_times(&self, right: &[usize]) -> Result<(Self, Layout)> {
        let shape = match (self.shape(), right) {
            (&[rows, inner], &[same, ref columns @ ..]) if inner == same && columns.len() <= 1 => {
                [&[rows], columns].concat()
            }
            (left, _) => {
                refuse!("matmul: shapes {left:?} and {right:?} are not [m, k] and [k, n] or [k]")
            }
        };
        Ok((self.reshard(0)?, Layout::new(self.ranks(), &shape, 0)?))
    }

    /// The product of this matrix and a matrix or vector that every rank has. If this is split by rows,
    /// nothing is sent.
    pub fn matmul_whole(&self, right: &Array<T>) -> Result<Self> {
        let (left, layout) = self.rows_times(right.shape())?;
        layout.computing(&|| left.local.matmul(right))
    }

    /// The product of this matrix and a sharded matrix or vector, split by rows. Each shard of `right` visits
    /// each rank in turn, so that none holds more than one beside its own. A left matrix that is split by
    /// columns is resharded first.
    ///
    /// ```
    /// # use cuda_sharded::{Ranks, Sharded, cuda_array::ArrayDevice};
    /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
    /// let (a, b) = (Sharded::full(ranks, [6, 4], 0, 1.0f32)?, Sharded::full(ranks, [4, 5], 1, 2.0)?);
    /// assert_eq!(a.matmul(&b)?.min()?.item()?, 8.0);
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    pub fn matmul(&self, right: &Self) -> Result<Self> {
        let ranks = self.ranks();
        if ranks != right.ranks() {
            refuse!("matmul: arrays of different sets of ranks do not mix");
        }
        let (rank, size) = (ranks.rank(), ranks.size());
        if size == 1 {
            return self.matmul_whole(&right.local);
        }
        let (left, layout) = self.rows_times(right.shape())?;
        let (left, mut visitor) = (left.local.eval()?, right.local.eval()?);
        let mut sum = Array::zeros(ranks.device(), layout.local_shape())?;
        let mut columns = vec![sum.clone(); size];
        for step in 0..size {
            let owner = (rank + size - step) % size;
            if step > 0 {
                let outgoing = vec![((rank + 1) % size, visitor)];
                let incoming = [((rank + size - 1) % size, right.layout.shape_of(owner))];
                let what = format_args!("matmul of {:?} and {}", self.shape(), right.layout);
                visitor = ranks.exchange(what, outgoing, &incoming)?.remove(0);
            }
            if right.axis() == 0 {
                let product = left
                    .slice_axis(1, right.layout.range_of(owner))?
                    .matmul(&visitor)?;
                sum = sum.try_add(product)?.eval()?;
            } else {
                columns[owner] = left.matmul(&visitor)?.eval()?;
            }
        }
        layout.holding(if right.axis() == 0 {
            sum
        } else {
            join(1, &columns)?
        })
    }
}
