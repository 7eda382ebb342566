//! The sharded array, and the ways to make one that need no exchange.

use std::fmt;
use std::ops::Range;

use cuda_array::{Array, Element, Float, Real};

use crate::layout::Layout;
use crate::{Ranks, Result};

/// An array that is split along one axis, of which each rank holds a stretch.
///
/// The stretches differ in length by at most one, with the longer first, and may be empty. Like an
/// [`Array`], it is a lazy value that is cheap to clone. Axes count from 0.
///
/// ```
/// # use cuda_sharded::{Ranks, Sharded, cuda_array::ArrayDevice};
/// # let ranks = &Ranks::single(&ArrayDevice::cpu());
/// let field = Sharded::<f32>::uniform(ranks, [64, 32], 0, 1)?;
/// let squares = (&field * &field).eval()?;
/// assert_eq!(squares.shape(), [64, 32]);
/// assert_eq!(squares.local().shape(), [squares.local_range().len(), 32]);
/// # Ok::<(), cuda_sharded::Error>(())
/// ```
#[must_use = "this is a new, lazy array"]
pub struct Sharded<T> {
    pub(crate) layout: Layout,
    pub(crate) local: Array<T>,
}

impl<T> Sharded<T> {
    /// The array of `shape` whose shard here is what `make` gives for a range of `axis`.
    ///
    /// ```
    /// # use cuda_sharded::{Ranks, Sharded, cuda_array::{Array, ArrayDevice}};
    /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
    /// let squares = Sharded::from_fn(ranks, [5], 0, |range| {
    ///     let values: Vec<_> = range.map(|i| (i * i) as u32).collect();
    ///     Array::from_slice(ranks.device(), [values.len()], &values)
    /// })?;
    /// assert_eq!(squares.sum()?.item()?, 30);
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    pub fn from_fn(
        ranks: &Ranks,
        shape: impl AsRef<[usize]>,
        axis: usize,
        make: impl FnOnce(Range<usize>) -> cuda_array::Result<Array<T>>,
    ) -> Result<Self> {
        let layout = Layout::new(ranks, shape.as_ref(), axis)?;
        let local = make(layout.range())?;
        layout.holding(local)
    }

    /// The shape of the whole.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// The number of elements of the whole.
    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }

    /// Whether the whole has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The axis along which it is split.
    pub fn axis(&self) -> usize {
        self.layout.axis
    }

    /// The ranks that hold it.
    pub fn ranks(&self) -> &Ranks {
        &self.layout.ranks
    }

    /// This rank's shard.
    pub fn local(&self) -> &Array<T> {
        &self.local
    }

    /// The positions along [`axis`](Self::axis) that this rank holds.
    pub fn local_range(&self) -> Range<usize> {
        self.layout.range()
    }

    /// Computes this rank's shard, as [`Array::eval`] does. In a loop, do so at each step.
    pub fn eval(&self) -> Result<Self> {
        self.local.compute()?;
        Ok(self.clone())
    }
}

impl<T: Element> Sharded<T> {
    /// This rank's part of an array that every rank describes alike. Of an element-wise expression that
    /// has not been evaluated, only that part is ever computed.
    ///
    /// ```
    /// # use cuda_sharded::{Ranks, Sharded, cuda_array::{Array, ArrayDevice}};
    /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
    /// let x = Array::<f32>::linspace(ranks.device(), 0.0, 1.0, 1 << 16)?;
    /// let distance = Sharded::from_whole(ranks, &x.insert_axis(1)?.hypot(&x)?, 0)?;
    /// assert_eq!(distance.shape(), [1 << 16, 1 << 16]);
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    pub fn from_whole(ranks: &Ranks, whole: &Array<T>, axis: usize) -> Result<Self> {
        Self::from_fn(ranks, whole.shape(), axis, |range| {
            whole.slice_axis(axis, range)
        })
    }

    /// An array that is `value` everywhere.
    pub fn full(ranks: &Ranks, shape: impl AsRef<[usize]>, axis: usize, value: T) -> Result<Self> {
        Self::from_whole(ranks, &Array::full(ranks.device(), shape, value)?, axis)
    }

    /// An array of zeros.
    pub fn zeros(ranks: &Ranks, shape: impl AsRef<[usize]>, axis: usize) -> Result<Self> {
        Self::full(ranks, shape, axis, T::default())
    }

    /// Converts each element, as [`Array::cast`] does.
    pub fn cast<U: Element>(&self) -> Sharded<U> {
        let (layout, local) = (self.layout.clone(), self.local.cast());
        Sharded { layout, local }
    }

    /// Adds an axis of length 1, which then has this number.
    pub fn insert_axis(&self, axis: usize) -> Result<Self> {
        let (local, mut layout) = (self.local.insert_axis(axis)?, self.layout.clone());
        layout.shape.insert(axis, 1);
        layout.axis += usize::from(axis <= layout.axis);
        layout.holding(local)
    }

    /// Axis `i` of the result is axis `order[i]` of this. The sharded axis moves with its elements, so
    /// nothing is sent.
    pub fn permute(&self, order: impl AsRef<[usize]>) -> Result<Self> {
        let order = order.as_ref();
        let local = self.local.permute(order)?;
        let shape: Vec<_> = order.iter().map(|&axis| self.shape()[axis]).collect();
        let axis = order
            .iter()
            .take_while(|&&axis| axis != self.axis())
            .count();
        Layout::new(self.ranks(), &shape, axis)?.holding(local)
    }
}

impl<T: Real> Sharded<T> {
    /// The numbers of [`Array::uniform`], whatever the number of ranks.
    pub fn uniform(
        ranks: &Ranks,
        shape: impl AsRef<[usize]>,
        axis: usize,
        seed: u64,
    ) -> Result<Self> {
        Self::from_whole(ranks, &Array::uniform(ranks.device(), shape, seed)?, axis)
    }
}

impl<T: Float> Sharded<T> {
    /// The numbers of [`Array::normal`], whatever the number of ranks.
    pub fn normal(
        ranks: &Ranks,
        shape: impl AsRef<[usize]>,
        axis: usize,
        seed: u64,
    ) -> Result<Self> {
        Self::from_whole(ranks, &Array::normal(ranks.device(), shape, seed)?, axis)
    }
}

impl<T> Clone for Sharded<T> {
    fn clone(&self) -> Self {
        Self {
            layout: self.layout.clone(),
            local: self.local.clone(),
        }
    }
}

impl<T> fmt::Debug for Sharded<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Sharded({}, {:?})", self.layout, self.ranks())
    }
}
