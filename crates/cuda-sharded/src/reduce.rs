//! Reductions: each rank reduces its shard, and only those partial results are sent.

use std::any::TypeId;

use cuda_array::{Array, Element, Keep, Ordered, bf16, f16};

use crate::Sharded;
use crate::error::{Result, refuse};
use crate::layout::Layout;

type Reduce<T, U> = fn(&Array<T>, &[usize]) -> cuda_array::Result<Array<U>>;

/// A reduction over some axes, in the forms that it is needed in.
struct Reduction<T, U> {
    name: &'static str,
    /// Of a shard that has all that is reduced.
    alone: Reduce<T, U>,
    /// Of a shard to a partial result. It keeps the axes, with length 1.
    first: Reduce<T, U>,
    /// Of partial results, likewise.
    then: Reduce<U, U>,
}

/// Whether arrays of this type compute in `f32`, and round once for each operation.
pub(crate) fn is_half<T: Element>() -> bool {
    [TypeId::of::<f16>(), TypeId::of::<bf16>()].contains(&TypeId::of::<T>())
}

impl<T: Element> Sharded<T> {
    /// The same in `f32`, if partial results in `T` would be rounded once too often.
    pub(crate) fn unrounded(&self) -> Option<Sharded<f32>> {
        is_half::<T>().then(|| self.cast())
    }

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

    /// Every rank refuses what the whole array would, such as the least of no elements, even one whose
    /// empty shard is never reduced.
    fn check_terms<U: Element>(&self, axes: &[usize], reduce: Reduce<T, U>) -> Result<()> {
        if self.is_empty() {
            let _ = reduce(&Array::zeros(self.ranks().device(), self.shape())?, axes)?;
        }
        Ok(())
    }

    fn reduce<U: Element>(&self, how: Reduction<T, U>) -> Result<Array<U>> {
        let axes: Vec<_> = (0..self.shape().len()).collect();
        if self.ranks().size() == 1 {
            return Ok((how.alone)(&self.local, &axes)?);
        }
        self.check_terms(&axes, how.alone)?;
        let what = format!("{} of {}", how.name, self.layout);
        let partials = self.partials(&axes, how.first)?.replicate(&what)?;
        Ok((how.then)(&partials, &axes)?.reshape([])?)
    }

    fn reduce_over<U: Element>(&self, axes: &[usize], how: Reduction<T, U>) -> Result<Sharded<U>> {
        let (name, is_local) = (how.name, !axes.contains(&self.axis()));
        self.layout.check_axes(name, axes)?;
        self.check_terms(axes, how.alone)?;
        let kept: Vec<_> = (0..self.shape().len())
            .filter(|axis| !axes.contains(axis))
            .collect();
        let Some(&longest) = kept.iter().rev().max_by_key(|&&axis| self.shape()[axis]) else {
            refuse!(
                "{name}_over: no axis of shape {:?} is left to shard; use `{name}`",
                self.shape()
            );
        };
        let split = if is_local { self.axis() } else { longest };
        let layout = Layout {
            ranks: self.ranks().clone(),
            shape: kept.iter().map(|&axis| self.shape()[axis]).collect(),
            axis: kept.partition_point(|&axis| axis < split),
        };
        if is_local || self.ranks().size() == 1 {
            return layout.computing(&|| (how.alone)(&self.local, axes));
        }
        let partials = self.partials(axes, how.first)?.reshard_for(name, split)?;
        let shape = layout.local_shape();
        layout.computing(&|| (how.then)(&partials.local, &[self.axis()])?.reshape(&shape))
    }
}

/// The forms of the reduction that `Array` has by this name.
macro_rules! reduction {
    ($name:ident) => {
        Reduction {
            name: stringify!($name),
            alone: |a, axes| a.$name(axes),
            first: |a, axes| a.$name(Keep(axes)),
            then: |a, axes| Ok(a.$name(Keep(axes))?.cast()),
        }
    };
}

macro_rules! reductions {
    ($($(#[$doc:meta])+ $name:ident, $over:ident -> $result:ty $(, by $widen:ident)?;)*) => {$(
        $(#[$doc])+
        ///
        /// Every rank gets an array of no axes, made from the same partial results in the same order. Over NCCL
        /// it waits for the device.
        pub fn $name(&self) -> Result<Array<$result>> {
            $(if let Some(wide) = self.$widen() {
                return Ok(wide.$name()?.cast());
            })?
            self.reduce(reduction!($name))
        }

        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") over some of the axes.")]
        /// If they include the sharded one, the result is split along its longest axis. Otherwise nothing is sent.
        pub fn $over(&self, axes: impl AsRef<[usize]>) -> Result<Sharded<$result>> {
            $(if let Some(wide) = self.$widen() {
                return Ok(wide.$over(axes.as_ref())?.cast());
            })?
            self.reduce_over(axes.as_ref(), reduction!($name))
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
        sum, sum_over -> T::Sum, by unrounded;
        /// The product of all elements.
        product, product_over -> T::Sum, by unrounded;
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
