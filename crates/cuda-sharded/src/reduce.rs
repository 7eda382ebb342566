//! Reductions: each rank reduces its shard, and only those partial results are sent.

use cuda_array::{Array, Element, Fourier, Keep, Ordered};

use crate::Sharded;
use crate::error::{Result, refuse};
use crate::layout::Layout;

/// A reduction over some axes that keeps them, with length 1.
type Reduce<T, U> = fn(&Array<T>, &[usize]) -> cuda_array::Result<Array<U>>;

impl<T: Element> Sharded<T> {
    /// Each shard reduced over `axes`. Where those include the sharded axis, each rank with a shard that is
    /// not empty has one position of it.
    fn partials<U: Element>(&self, axes: &[usize], reduce: Reduce<T, U>) -> Result<Sharded<U>> {
        let mut layout = self.layout.clone();
        axes.iter().for_each(|&axis| layout.shape[axis] = 1);
        if axes.contains(&self.axis()) {
            layout.shape[self.axis()] = self.layout.extent().min(self.ranks().size());
        }
        layout.computing(&|| reduce(&self.local, axes))
    }

    fn reduce<U: Element>(
        &self,
        name: &str,
        first: Reduce<T, U>,
        then: Reduce<U, U>,
    ) -> Result<Array<U>> {
        let axes: Vec<_> = (0..self.shape().len()).collect();
        let mut result = self
            .partials(&axes, first)?
            .replicate(&format!("{name} of {}", self.layout))?;
        if result.len() != 1 {
            result = then(&result, &axes)?;
        }
        Ok(result.reshape([])?)
    }

    fn reduce_over<U: Element>(
        &self,
        name: &str,
        axes: &[usize],
        first: Reduce<T, U>,
        then: Reduce<U, U>,
    ) -> Result<Sharded<U>> {
        self.layout.check_axes(name, axes)?;
        let kept: Vec<_> = (0..self.shape().len())
            .filter(|axis| !axes.contains(axis))
            .collect();
        let Some(&first_kept) = kept.first() else {
            refuse!(
                "{name}_over: no axis of shape {:?} is left to shard; use `{name}`",
                self.shape()
            );
        };
        let mut result = self.partials(axes, first)?;
        if axes.contains(&self.axis()) {
            result = result.reshard(first_kept)?;
            if result.shape()[self.axis()] != 1 {
                result = result.partials(&[self.axis()], then)?;
            }
        }
        let shape: Vec<_> = kept.iter().map(|&axis| self.shape()[axis]).collect();
        let layout = Layout::new(
            self.ranks(),
            &shape,
            kept.partition_point(|&axis| axis < result.axis()),
        )?;
        let local = result.local.reshape(layout.local_shape())?;
        layout.holding(local)
    }
}

macro_rules! reductions {
    ($($(#[$doc:meta])+ $name:ident, $over:ident -> $result:ty;)*) => {$(
        $(#[$doc])+
        ///
        /// Every rank gets an array of no axes, made from the same partial results in the same order. Over NCCL
        /// it waits for the device.
        pub fn $name(&self) -> Result<Array<$result>> {
            self.reduce(stringify!($name), |a, axes| a.$name(Keep(axes)), |a, axes| Ok(a.$name(Keep(axes))?.cast()))
        }

        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") over some of the axes.")]
        /// If they include the sharded one, the result is split along its first axis. Otherwise nothing is sent.
        pub fn $over(&self, axes: impl AsRef<[usize]>) -> Result<Sharded<$result>> {
            self.reduce_over(
                stringify!($name),
                axes.as_ref(),
                |a, axes| a.$name(Keep(axes)),
                |a, axes| Ok(a.$name(Keep(axes))?.cast()),
            )
        }
    )*};
}

impl<T: Element> Sharded<T> {
    reductions! {
        /// The sum of all elements.
        ///
        /// ```
        /// # use cuda_sharded::{Ranks, Sharded, cuda_array::ArrayDevice};
        /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
        /// let twos = Sharded::full(ranks, [5, 3], 0, 2u8)?;
        /// assert_eq!(twos.sum()?.item()?, 30);
        /// assert_eq!(twos.sum_over([0])?.shape(), [3]);
        /// # Ok::<(), cuda_sharded::Error>(())
        /// ```
        sum, sum_over -> T::Sum;
        /// The product of all elements.
        product, product_over -> T::Sum;
    }
}

impl<T: Ordered> Sharded<T> {
    reductions! {
        /// The least element, or NaN if there is one.
        min, min_over -> T;
        /// The greatest element, or NaN if there is one.
        max, max_over -> T;
    }
}

impl Sharded<bool> {
    reductions! {
        /// Whether any element is true.
        any, any_over -> bool;
        /// Whether every element is true.
        all, all_over -> bool;
    }
}

impl<T: Fourier> Sharded<T> {
    /// The [`sum`](Self::sum), divided by the number of elements.
    pub fn mean(&self) -> Result<Array<T>> {
        Ok(self
            .sum()?
            .try_div(self.count(self.shape().iter().product()))?)
    }

    /// The [`sum_over`](Self::sum_over) `axes`, divided by the number of its terms.
    pub fn mean_over(&self, axes: impl AsRef<[usize]>) -> Result<Self> {
        let sums = self.sum_over(&axes)?;
        let terms = self.count(
            axes.as_ref()
                .iter()
                .map(|&axis| self.shape()[axis])
                .product(),
        );
        sums.map_shards(|sums| sums.try_div(terms))
    }

    fn count(&self, terms: usize) -> Array<T> {
        Array::scalar(self.ranks().device(), terms as u64).cast()
    }
}
