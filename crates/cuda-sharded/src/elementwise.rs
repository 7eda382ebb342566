//! Element-wise work, which sends nothing and stays lazy.

use std::ops;

use cuda_array::{Array, Element, Number, broadcast_shapes};

use crate::Sharded;
use crate::error::{Result, refuse};
use crate::layout::Layout;

pub(crate) trait Sealed<T> {
    /// Its whole shape, and the part of it that meets this rank's shard of `layout`.
    fn beside(&self, layout: &Layout) -> Result<(&[usize], Array<T>)>;
}

/// The second operand of element-wise work: a number, an [`Array`] that every rank has, or a [`Sharded`]
/// array that is split along the same axis, counted from the last. Shapes broadcast, except that the sharded
/// axis cannot grow.
#[expect(private_bounds, reason = "it is sealed")]
pub trait Operand<T>: Sealed<T> {}

impl<T: Element> Operand<T> for T {}
impl<T: Element> Sealed<T> for T {
    fn beside(&self, layout: &Layout) -> Result<(&[usize], Array<T>)> {
        Ok((&[], Array::scalar(layout.ranks.device(), *self)))
    }
}

impl<T: Element> Operand<T> for &Array<T> {}
impl<T: Element> Sealed<T> for &Array<T> {
    fn beside(&self, layout: &Layout) -> Result<(&[usize], Array<T>)> {
        let shape = self.shape();
        let part = match (shape.len() + layout.axis).checked_sub(layout.shape.len()) {
            Some(axis) if shape[axis] == layout.extent() => {
                self.slice_axis(axis, layout.range())?
            }
            Some(axis) if shape[axis] != 1 => {
                refuse!("shape {shape:?} does not broadcast into {layout}")
            }
            _ => (*self).clone(),
        };
        Ok((shape, part))
    }
}

impl<T: Element> Operand<T> for Sharded<T> {}
impl<T: Element> Sealed<T> for Sharded<T> {
    fn beside(&self, layout: &Layout) -> Result<(&[usize], Array<T>)> {
        let own = &self.layout;
        if own.ranks != layout.ranks {
            refuse!("arrays of different sets of ranks do not mix");
        }
        if own.shape.len() - own.axis != layout.shape.len() - layout.axis
            || own.extent() != layout.extent()
        {
            refuse!("the shards of {layout} and of {own} do not line up; `reshard` one of them");
        }
        Ok((&own.shape, self.local.clone()))
    }
}

impl<T: Element> Operand<T> for &Sharded<T> {}
impl<T: Element> Sealed<T> for &Sharded<T> {
    fn beside(&self, layout: &Layout) -> Result<(&[usize], Array<T>)> {
        (**self).beside(layout)
    }
}

impl<T: Element> Sharded<T> {
    /// Applies `operation` to this rank's shard, whose shape it must keep. It sees no other shard, so it
    /// should be element-wise, or work only along other axes, as a sort or a scan can.
    ///
    /// ```
    /// # use cuda_sharded::{Ranks, Sharded, cuda_array::ArrayDevice};
    /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
    /// let a = Sharded::<f32>::uniform(ranks, [8, 8], 0, 1)?;
    /// assert!(a.map_shards(|a| a.exp().less(3.0))?.all()?.item()?);
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    pub fn map_shards<U>(
        &self,
        operation: impl FnOnce(&Array<T>) -> cuda_array::Result<Array<U>>,
    ) -> Result<Sharded<U>> {
        self.layout.clone().holding(operation(&self.local)?)
    }

    /// [`map_shards`](Self::map_shards) with a second operand, of which `operation` gets the matching part.
    ///
    /// ```
    /// # use cuda_sharded::{Ranks, Sharded, cuda_array::{Array, ArrayDevice}};
    /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
    /// let floors = Array::from_slice(ranks.device(), [2, 1], &[-1, 5])?;
    /// let raised = Sharded::<i32>::zeros(ranks, [2, 3], 0)?.zip_shards(&floors, |a, b| a.maximum(b))?;
    /// assert_eq!(raised.sum()?.item()?, 15);
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    pub fn zip_shards<U, V>(
        &self,
        other: impl Operand<U>,
        operation: impl FnOnce(&Array<T>, &Array<U>) -> cuda_array::Result<Array<V>>,
    ) -> Result<Sharded<V>> {
        let (shape, part) = other.beside(&self.layout)?;
        (self.broadcast(&[self.shape(), shape])?).holding(operation(&self.local, &part)?)
    }

    /// The layout of a result whose operands have these shapes, of which one is its own.
    fn broadcast(&self, shapes: &[&[usize]]) -> Result<Layout> {
        let shape = broadcast_shapes(shapes)?;
        let axis = self.axis() + shape.len() - self.shape().len();
        let ranks = self.ranks().clone();
        Ok(Layout { ranks, shape, axis })
    }
}

impl Sharded<bool> {
    /// Takes `yes` where this is true, and `no` elsewhere.
    ///
    /// ```
    /// # use cuda_sharded::{Ranks, Sharded, cuda_array::ArrayDevice};
    /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
    /// let a = Sharded::<f32>::normal(ranks, [8, 8], 0, 1)?;
    /// let magnitudes = a.map_shards(|a| a.less(0.0))?.select(-&a, &a)?;
    /// assert!(magnitudes.min()?.item()? >= 0.0);
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    #[doc(alias = "where")]
    pub fn select<T: Element>(
        &self,
        yes: impl Operand<T>,
        no: impl Operand<T>,
    ) -> Result<Sharded<T>> {
        let (yes, no) = (yes.beside(&self.layout)?, no.beside(&self.layout)?);
        (self.broadcast(&[self.shape(), yes.0, no.0])?).holding(self.local.select(yes.1, no.1)?)
    }
}

impl<T: Number> ops::Neg for &Sharded<T> {
    type Output = Sharded<T>;
    fn neg(self) -> Sharded<T> {
        let (layout, local) = (self.layout.clone(), -&self.local);
        Sharded { layout, local }
    }
}

impl<T: Number> ops::Neg for Sharded<T> {
    type Output = Self;
    fn neg(self) -> Self {
        -&self
    }
}

/// An operator with a number of each listed type on its left.
macro_rules! number_first {
    ($trait:ident $method:ident: $($number:ty),*) => {$(
        impl ops::$trait<&Sharded<$number>> for $number {
            type Output = Sharded<$number>;
            #[inline]
            fn $method(self, other: &Sharded<$number>) -> Sharded<$number> {
                let (layout, local) = (other.layout.clone(), ops::$trait::$method(self, &other.local));
                Sharded { layout, local }
            }
        }

        impl ops::$trait<Sharded<$number>> for $number {
            type Output = Sharded<$number>;
            #[inline]
            fn $method(self, other: Sharded<$number>) -> Sharded<$number> {
                ops::$trait::$method(self, &other)
            }
        }
    )*};
}

macro_rules! operators {
    ($($trait:ident $method:ident $fallible:ident;)*) => {$(
        /// Panics where [`zip_shards`](Sharded::zip_shards) would fail.
        impl<T: Number, R: Operand<T>> ops::$trait<R> for &Sharded<T> {
            type Output = Sharded<T>;
            #[track_caller]
            fn $method(self, other: R) -> Sharded<T> {
                match self.zip_shards(other, |a, b| a.$fallible(b)) {
                    Ok(result) => result,
                    Err(error) => panic!("{error}"),
                }
            }
        }

        impl<T: Number, R: Operand<T>> ops::$trait<R> for Sharded<T> {
            type Output = Self;
            #[track_caller]
            fn $method(self, other: R) -> Self {
                ops::$trait::$method(&self, other)
            }
        }

        number_first!($trait $method: f32, f64, i8, i16, i32, i64, u8, u16, u32, u64);
    )*};
}
operators! {
    Add add try_add;
    Sub sub try_sub;
    Mul mul try_mul;
    Div div try_div;
}
