//! Reductions that are made of others.

use cuda_array::{Array, Element, Inexact, Ordered};

use crate::{Result, Sharded};

impl<T: Inexact> Sharded<T> {
    /// The [`sum`](Self::sum), divided by the number of elements.
    pub fn mean(&self) -> Result<Array<T>> {
        match self.unrounded() {
            _ if self.ranks().size() == 1 => Ok(self.local.mean(..)?),
            Some(wide) => Ok(wide.mean()?.cast()),
            None => Ok(self.sum()?.try_div(self.number::<T>(self.len()))?),
        }
    }

    /// The [`sum_over`](Self::sum_over) `axes`, divided by the number of its terms.
    ///
    /// ```
    /// # use cuda_sharded::{Ranks, Sharded, cuda_array::ArrayDevice};
    /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
    /// let rows = Sharded::<f64>::uniform(ranks, [8, 5], 0, 1)?;
    /// let centred = &rows - rows.mean_over([1])?.insert_axis(1)?;
    /// assert!(centred.sum_over([1])?.max()?.item()? < 1e-12);
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    pub fn mean_over(&self, axes: impl AsRef<[usize]>) -> Result<Self> {
        let axes = axes.as_ref();
        if let Some(wide) = self.unrounded() {
            return Ok(wide.mean_over(axes)?.cast());
        }
        let sums = self.sum_over(axes)?;
        let terms = self.number::<T>(axes.iter().map(|&axis| self.shape()[axis]).product());
        sums.map_shards(|sums| sums.try_div(terms))
    }

    /// [`Array::variance`] of all elements, in two reductions.
    ///
    /// ```
    /// # use cuda_sharded::{Ranks, Sharded, cuda_array::ArrayDevice};
    /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
    /// let noise = Sharded::<f32>::normal(ranks, [100, 100], 0, 1)?;
    /// assert!((noise.variance(1)?.item()? - 1.0).abs() < 0.1);
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    pub fn variance(&self, correction: usize) -> Result<Array<T::Real>> {
        if self.ranks().size() == 1 {
            return Ok(self.local.variance(.., correction)?);
        }
        if let Some(wide) = self.unrounded() {
            return Ok(wide.variance(correction)?.cast());
        }
        let squares = self.zip_shards(&self.mean()?, |a, mean| Ok(a.try_sub(mean)?.norm_sqr()))?;
        let count = self.number::<T::Real>(self.len().saturating_sub(correction));
        Ok(squares.sum()?.try_div(count)?)
    }

    /// The standard deviation: the square root of the [`variance`](Self::variance).
    pub fn std(&self, correction: usize) -> Result<Array<T::Real>> {
        match self.unrounded() {
            Some(wide) => Ok(wide.std(correction)?.cast()),
            None => Ok(self.variance(correction)?.sqrt()),
        }
    }

    fn number<U: Element>(&self, count: usize) -> Array<U> {
        Array::scalar(self.ranks().device(), count as u64).cast()
    }
}

impl<T: Ordered> Sharded<T> {
    /// The position of the first NaN, or else of the first least element, in row-major order.
    pub fn argmin(&self) -> Result<Array<i64>> {
        self.first_place_of(Self::min, |a| a.argmin(..))
    }

    /// The position of the first NaN, or else of the first greatest element, in row-major order.
    ///
    /// ```
    /// # use cuda_sharded::{Ranks, Sharded, cuda_array::{Array, ArrayDevice}};
    /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
    /// let whole = Array::from_slice(ranks.device(), [2, 2], &[1, 5, 9, 9])?;
    /// assert_eq!(Sharded::from_whole(ranks, &whole, 1)?.argmax()?.item()?, 2);
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    pub fn argmax(&self) -> Result<Array<i64>> {
        self.first_place_of(Self::max, |a| a.argmax(..))
    }

    fn first_place_of(
        &self,
        extreme: fn(&Self) -> Result<Array<T>>,
        alone: fn(&Array<T>) -> cuda_array::Result<Array<i64>>,
    ) -> Result<Array<i64>> {
        if self.ranks().size() == 1 {
            return Ok(alone(&self.local)?);
        }
        let is_found = self.zip_shards(&extreme(self)?, |a, b| {
            a.equal(b)?.try_bitor(a.not_equal(a)?)
        })?;
        let places = Array::arange(self.ranks().device(), 0, self.len() as i64, 1)?;
        is_found
            .select(&places.reshape(self.shape())?, i64::MAX)?
            .min()
    }
}
