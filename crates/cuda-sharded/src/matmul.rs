//! Matrix products, whose result is split by rows.
//!
//! The work of `[m, k]` by `[k, n]` can be shared out along `m`, `n` or `k`. The matrix that lacks that axis then
//! goes to every rank, a shard at a time: the right operand, the left one, or partial sums of the result.

use cuda_array::{Array, Number};

use crate::Sharded;
use crate::error::{Result, refuse};
use crate::layout::{Layout, join};
use crate::reduce::is_half;

#[derive(Clone, Copy)]
enum Share {
    Rows,
    Columns,
    Inner,
}

/// The way that sends least. The operands are split along `axes`, and a right one with none is on every rank.
fn cheapest(left: &[usize], right: &[usize], axes: (usize, Option<usize>), ranks: usize) -> Share {
    let [m, k, n] = [left[0], left[1], *right.get(1).unwrap_or(&1)].map(|len| len as u128);
    // In units of (p - 1) / p elements: a reshard sends 1 for each element, and a visit to every rank p.
    let p = ranks as u128;
    let left_along = |axis| u128::from(axes.0 != axis) * m * k;
    let right_along = |axis| u128::from(axes.1.is_some_and(|own| own != axis)) * k * n;
    let ways = [
        (
            Share::Rows,
            Some(left_along(0) + axes.1.map_or(0, |_| p * k * n)),
        ),
        (
            Share::Inner,
            Some(left_along(1) + right_along(0) + p * m * n),
        ),
        (
            Share::Columns,
            (right.len() == 2).then(|| right_along(1) + p * m * k + m * n),
        ),
    ];
    let least = ways
        .into_iter()
        .min_by_key(|way| way.1.unwrap_or(u128::MAX));
    least.expect("there are three").0
}

impl<T: Number> Sharded<T> {
    /// The layout of its product with a matrix or vector of shape `right`.
    fn times(&self, right: &[usize]) -> Result<Layout> {
        match (self.shape(), right) {
            (&[rows, inner], &[same, ref columns @ ..]) if inner == same && columns.len() <= 1 => {
                Layout::new(self.ranks(), &[&[rows], columns].concat(), 0)
            }
            (left, _) => {
                refuse!("matmul: shapes {left:?} and {right:?} are not [m, k] and [k, n] or [k]")
            }
        }
    }

    /// The product of this matrix and a matrix or vector that every rank has, split by rows. If this is split
    /// by rows, nothing is sent.
    ///
    /// ```
    /// # use cuda_sharded::{Ranks, Sharded, cuda_array::{Array, ArrayDevice}};
    /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
    /// let (points, weights) = (Sharded::full(ranks, [99, 4], 0, 1.0f32)?, Array::full(ranks.device(), [4], 0.5)?);
    /// assert_eq!(points.matmul_whole(&weights)?.max()?.item()?, 2.0);
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    pub fn matmul_whole(&self, right: &Array<T>) -> Result<Self> {
        let (ranks, result) = (self.ranks(), self.times(right.shape())?);
        match cheapest(
            self.shape(),
            right.shape(),
            (self.axis(), None),
            ranks.size(),
        ) {
            Share::Inner if ranks.size() > 1 => {
                self.shared_along(Share::Inner, &Self::from_whole(ranks, right, 0)?, result)
            }
            _ => {
                let left = self.reshard(0)?;
                result.computing(&|| left.local.matmul(right))
            }
        }
    }

    /// The product of this matrix and a sharded matrix or vector, split by rows.
    ///
    /// One of the three matrices travels to every rank, a shard at a time, and it is the one that costs least.
    /// So the product of a tall matrix's transpose with itself sends only small partial results.
    ///
    /// ```
    /// # use cuda_sharded::{Ranks, Sharded, cuda_array::ArrayDevice};
    /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
    /// let tall = Sharded::full(ranks, [1000, 4], 0, 1.0f32)?;
    /// assert_eq!(tall.permute([1, 0])?.matmul(&tall)?.min()?.item()?, 1000.0);
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    pub fn matmul(&self, right: &Self) -> Result<Self> {
        let ranks = self.ranks();
        if ranks != right.ranks() {
            refuse!("matmul: arrays of different sets of ranks do not mix");
        }
        if ranks.size() == 1 {
            return self.matmul_whole(&right.local);
        }
        let (result, axes) = (
            self.times(right.shape())?,
            (self.axis(), Some(right.axis())),
        );
        self.shared_along(
            cheapest(self.shape(), right.shape(), axes, ranks.size()),
            right,
            result,
        )
    }

    fn shared_along(&self, share: Share, right: &Self, result: Layout) -> Result<Self> {
        // A sum of partial products is rounded to a 16-bit float only once.
        match (share, is_half::<T>()) {
            (Share::Rows, false) => self.by_rows::<T>(right, result),
            (Share::Rows, true) => self.by_rows::<f32>(right, result),
            (Share::Inner, false) => self.by_inner::<T>(right, result),
            (Share::Inner, true) => self.by_inner::<f32>(right, result),
            (Share::Columns, _) => {
                let (left, right) = (right.permute([1, 0])?, self.permute([1, 0])?);
                let turned = left.shared_along(Share::Rows, &right, left.times(right.shape())?)?;
                turned.permute([1, 0])?.reshard(0)
            }
        }
    }

    /// Each shard of `right` visits each rank in turn, so that none holds more than two.
    fn by_rows<Sum: Number>(&self, right: &Self, result: Layout) -> Result<Self> {
        let (ranks, left) = (self.ranks(), self.reshard(0)?.local.eval()?);
        let (rank, size, mut visitor) = (ranks.rank(), ranks.size(), right.local.eval()?);
        let mut sum = Array::<Sum>::zeros(ranks.device(), result.local_shape())?;
        let mut columns = vec![sum.cast(); size];
        for step in 0..size {
            let owner = (rank + size - step) % size;
            if step > 0 {
                let outgoing = vec![((rank + 1) % size, visitor)];
                let incoming = [((rank + size - 1) % size, right.layout.shape_of(owner))];
                let what = format_args!("matmul of {} and {}", self.layout, right.layout);
                visitor = ranks.exchange(what, outgoing, &incoming)?.remove(0);
            }
            if right.axis() == 0 {
                let part = left.slice_axis(1, right.layout.range_of(owner))?;
                sum = (sum.try_add(part.cast::<Sum>().matmul(&visitor.cast())?)?).eval()?;
            } else {
                columns[owner] = left.matmul(&visitor)?.eval()?;
            }
        }
        result.holding(match right.axis() {
            0 => sum.cast(),
            _ => join(1, &columns)?,
        })
    }

    /// Each rank makes its share of each rank's rows, and sends it there.
    fn by_inner<Sum: Number>(&self, right: &Self, result: Layout) -> Result<Self> {
        let ranks = self.ranks();
        let (rank, size) = (ranks.rank(), ranks.size());
        let ours = self.reshard(1)?.local.eval()?.cast::<Sum>();
        let theirs = right.reshard(0)?.local.cast::<Sum>().eval()?;
        let mut sum = Array::zeros(ranks.device(), result.local_shape())?;
        for step in 0..size {
            let (to, from) = ((rank + step) % size, (rank + size - step) % size);
            let outgoing = vec![(
                to,
                ours.slice_axis(0, result.range_of(to))?.matmul(&theirs)?,
            )];
            let what = format_args!("matmul of {} and {}", self.layout, right.layout);
            let share = ranks.exchange(what, outgoing, &[(from, result.local_shape())])?;
            sum = sum.try_add(&share[0])?.eval()?;
        }
        result.holding(sum.cast())
    }
}
