//! Sorts, searches, quantiles and counts.

use std::ops::RangeInclusive;

use super::Array;
use crate::axes::{Position, ReduceAxes, reduce_axes, resolve_axis, signed};
use crate::element::{Element, Float, Integer, Ordered, Real};
use crate::error::{Result, require};
use crate::graph::Expr;
use crate::slice::Run;

/// An array's distinct values and where they are, from [`Array::unique_all`]. The sort
/// is done, and each part is a lazy step from it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unique<T> {
    /// The values, in order.
    pub values: Array<T>,
    /// The row-major position at which each first occurs.
    pub indices: Array<i64>,
    /// How often each occurs.
    pub counts: Array<i64>,
    /// For each element of the array, the position of its value in `values`.
    pub inverse: Array<i64>,
}

/// Sorts are stable, so equal elements keep their order. NaN is greater than any number, and the two
/// zeros are equal.
impl<T: Ordered> Array<T> {
    fn sorted(&self, name: &str, axis: i128, descending: bool) -> Result<[Expr; 2]> {
        Ok(self
            .expr
            .sort(resolve_axis(name, axis, self.shape())?, descending))
    }

    /// A new array with each line along `axis` in ascending order.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice};
    /// let a = Array::from_nested(&ArrayDevice::cpu(), &[[3, 1, 2], [0, 5, 0]])?;
    /// assert_eq!(a.sort(-1)?.to_vec()?, [1, 2, 3, 0, 0, 5]);
    /// assert_eq!(a.argsort(-1)?.to_vec()?, [1, 2, 0, 0, 2, 1]);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    pub fn sort(&self, axis: impl Position) -> Result<Self> {
        let [sorted, _] = self.sorted("sort", signed(axis), false)?;
        Ok(Self::from_expr(sorted))
    }

    /// The positions along `axis` that [`sort`](Array::sort) takes its elements from.
    pub fn argsort(&self, axis: impl Position) -> Result<Array<i64>> {
        let [_, positions] = self.sorted("argsort", signed(axis), false)?;
        Ok(Array::from_expr(positions))
    }

    /// The `k` greatest elements along `axis`, from the greatest down, and their positions. With all
    /// of the axis, it is a stable sort in descending order.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice};
    /// let scores = Array::from_slice(&ArrayDevice::cpu(), [4], &[2, 9, 4, 9])?;
    /// let (best, classes) = scores.top_k(0, 3)?;
    /// assert_eq!((best.to_vec()?, classes.to_vec()?), (vec![9, 9, 4], vec![1, 3, 2]));
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    #[doc(alias = "topk", alias = "descending")]
    pub fn top_k(&self, axis: impl Position, k: usize) -> Result<(Self, Array<i64>)> {
        let axis = resolve_axis("top_k", signed(axis), self.shape())?;
        require!(
            k <= self.shape()[axis],
            "top_k: axis {axis} of shape {:?} has fewer than {k} elements",
            self.shape()
        );
        let both = self.expr.sort(axis, true);
        let [values, positions] = both.map(|all| all.slice_axis(axis, Run::range(0, k)));
        Ok((Self::from_expr(values), Array::from_expr(positions)))
    }

    /// For each of `values`, how many elements of this sorted row are less.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice};
    /// # let device = ArrayDevice::cpu();
    /// let edges = Array::from_slice(&device, [3], &[10, 20, 30])?;
    /// let values = Array::from_slice(&device, [2], &[20, 99])?;
    /// assert_eq!(edges.searchsorted(&values)?.to_vec()?, [1, 3]);
    /// assert_eq!(edges.searchsorted_right(&values)?.to_vec()?, [2, 3]);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    pub fn searchsorted(&self, values: &Self) -> Result<Array<i64>> {
        (self.expr.search("searchsorted", &values.expr, false)).map(Array::from_expr)
    }

    /// For each of `values`, how many elements of this sorted row are less or equal.
    #[doc(alias = "digitize", alias = "bucketize")]
    pub fn searchsorted_right(&self, values: &Self) -> Result<Array<i64>> {
        (self.expr.search("searchsorted_right", &values.expr, true)).map(Array::from_expr)
    }

    /// Whether each element equals some element of `others`.
    #[doc(alias = "isin")]
    pub fn is_in(&self, others: &Self) -> Result<Array<bool>> {
        self.expr.is_in(&others.expr).map(Array::from_expr)
    }

    /// The distinct elements, in order. All NaNs count as one, as in `np.unique`.
    ///
    /// Since the result's length depends on them, this sorts the elements and waits.
    #[doc(alias = "unique_values")]
    pub fn unique(&self) -> Result<Self> {
        self.expr.unique().map(Self::from_expr)
    }

    /// [`unique`](Array::unique), with where and how often each value occurs.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice};
    /// let found = Array::from_slice(&ArrayDevice::cpu(), [4], &[7, 3, 7, 7])?.unique_all()?;
    /// assert_eq!(found.values.to_vec()?, [3, 7]);
    /// assert_eq!(found.counts.to_vec()?, [1, 3]);
    /// assert_eq!(found.inverse.to_vec()?, [1, 0, 1, 1]);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    #[doc(alias = "unique_counts", alias = "unique_inverse")]
    pub fn unique_all(&self) -> Result<Unique<T>> {
        let [values, indices, counts, inverse] = self.expr.unique_all()?;
        Ok(Unique {
            values: Self::from_expr(values),
            indices: Array::from_expr(indices),
            counts: Array::from_expr(counts),
            inverse: Array::from_expr(inverse),
        })
    }
}

impl<T: Float> Array<T> {
    /// The middle element, or the mean of the middle two. It is NaN if some element is, or if there
    /// are none.
    pub fn median(&self, axes: impl ReduceAxes) -> Result<Self> {
        let over = self.expr.over("median", reduce_axes(&axes))?;
        self.expr.quantile(&over, None).map(Self::from_expr)
    }

    /// The value that a share `q` of the elements lie below, from 0 to 1. Between two elements it
    /// interpolates linearly, as NumPy does by default. NaN is as in [`median`](Array::median).
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice};
    /// let a = Array::from_slice(&ArrayDevice::cpu(), [4], &[40.0, 10.0, 30.0, 20.0])?;
    /// assert_eq!([a.quantile(.., 0.25)?.item()?, a.median(..)?.item()?], [17.5, 25.0]);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    #[doc(alias = "percentile")]
    pub fn quantile(&self, axes: impl ReduceAxes, q: f64) -> Result<Self> {
        let over = self.expr.over("quantile", reduce_axes(&axes))?;
        self.expr.quantile(&over, Some(q)).map(Self::from_expr)
    }
}

impl<T: Integer> Array<T> {
    /// How often each number below `len` occurs.
    ///
    /// The result has exactly `len` elements, so nothing has to wait for the greatest. A negative
    /// element, or one of `len` or more, fails as an [index](Array::take) outside its axis does.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice};
    /// let labels = Array::from_slice(&ArrayDevice::cpu(), [4], &[2, 0, 2, 2])?;
    /// assert_eq!(labels.bincount(4)?.to_vec()?, [1, 0, 3, 0]);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    pub fn bincount(&self, len: usize) -> Result<Array<i64>> {
        self.expr.count("bincount", len, None).map(Array::from_expr)
    }

    /// [`bincount`](Array::bincount) that sums `weights`, which have this shape, as
    /// [`add_at`](Array::add_at) does.
    pub fn bincount_weighted<W: Element>(
        &self,
        len: usize,
        weights: &Array<W>,
    ) -> Result<Array<W::Sum>> {
        let weights = weights.cast::<W::Sum>().expr;
        (self.expr.count("bincount", len, Some(&weights))).map(Array::from_expr)
    }
}

impl<T: Real> Array<T> {
    /// How many elements lie in each of `bins` equal parts of `range`.
    ///
    /// As in NumPy, a bin has its lower edge, the last has both, and elements that are outside or NaN
    /// are left out. Integers are compared as `f64`. There are at most 2²⁸ bins.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice};
    /// let a = Array::from_slice(&ArrayDevice::cpu(), [5], &[0.0, 0.4, 0.5, 1.0, 7.0])?;
    /// assert_eq!(a.histogram(2, 0.0..=1.0)?.to_vec()?, [2, 2]);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    pub fn histogram(&self, bins: usize, range: RangeInclusive<impl Real>) -> Result<Array<i64>> {
        (self.expr.histogram(bins, ends(range), None)).map(Array::from_expr)
    }

    /// [`histogram`](Array::histogram) that sums `weights`, which have this shape, as
    /// [`add_at`](Array::add_at) does.
    pub fn histogram_weighted<W: Element>(
        &self,
        bins: usize,
        range: RangeInclusive<impl Real>,
        weights: &Array<W>,
    ) -> Result<Array<W::Sum>> {
        let weights = weights.cast::<W::Sum>().expr;
        (self.expr.histogram(bins, ends(range), Some(&weights))).map(Array::from_expr)
    }
}

fn ends<R: Real>(range: RangeInclusive<R>) -> [f64; 2] {
    [*range.start(), *range.end()].map(R::approximate)
}
