//! Stencils and filters, which run on a shard with a **halo**: some more positions at each end.

use cuda_array::{
    Array, Boundary, Element, Inexact, Number, Ordered, gaussian_radius, window_margins,
};

use crate::Sharded;
use crate::error::{Result, refuse};
use crate::layout::join;
use crate::window::{Window, clipped, moved};

/// An array of up to this many elements may be all in one rank's halo.
pub(crate) const SMALL_ARRAY: usize = 1 << 20;
/// A halo that goes round the array is as many runs as it has laps.
const MOST_LAPS: usize = 1024;

/// The positions of a halo before and after the shard.
type Margins = (usize, usize);
type Local<'a, T, U> = &'a dyn Fn(&Array<T>) -> cuda_array::Result<Array<U>>;

impl<T: Element> Sharded<T> {
    fn check_halo(&self, (before, after): Margins) -> Result<()> {
        let (layout, halo) = (&self.layout, before.max(after));
        let len = self.len();
        let is_everywhere = halo > 0 && before.saturating_add(after) >= layout.extent().max(1) - 1;
        if is_everywhere && len > SMALL_ARRAY {
            refuse!(
                "a halo of {halo} needs the whole of {layout} on one rank; `reshard` it along a longer axis"
            );
        }
        if len > 0 && halo / MOST_LAPS > layout.extent() {
            refuse!(
                "a halo of {halo} is too wide for {layout}: the limit is {MOST_LAPS} times the axis"
            );
        }
        Ok(())
    }

    /// This rank's shard with its halo, and the window that this is. Unless it wraps, it stops at the ends
    /// of the array, and has all that `boundary` repeats beyond them. There is none without elements.
    fn widened(&self, margins: Margins, boundary: Boundary) -> Result<Option<(Array<T>, Window)>> {
        let layout = &self.layout;
        if self.is_empty() {
            return Ok(None);
        }
        let windows = |rank| {
            let own = layout.range_of(rank);
            let wide = moved(own.clone(), -(margins.0 as i64), margins.1 as i64);
            match boundary {
                _ if own.is_empty() => 0..0,
                Boundary::Wrap => wide,
                // A mirror reaches one further, which matters only if the first margin is the wider.
                Boundary::Mirror => {
                    clipped(wide.start..wide.end.max(1 - wide.start), layout.extent())
                }
                _ => clipped(wide, layout.extent()),
            }
        };
        let what = format_args!("a halo of {margins:?} ({boundary:?})");
        let (elements, window) = (self.window(what, &windows)?, windows(self.ranks().rank()));
        Ok((!window.is_empty()).then_some((elements, window)))
    }

    /// Applies `operation` to `wide`, which starts at position `start`, and keeps this rank's shard of the result.
    fn apply<U: Element>(
        &self,
        wide: Option<(Array<T>, i64)>,
        operation: Local<'_, T, U>,
    ) -> Result<Sharded<U>> {
        let Some((wide, start)) = wide else {
            return Sharded::zeros(self.ranks(), self.shape(), self.axis());
        };
        let result = operation(&wide)?;
        if result.shape() != wide.shape() {
            refuse!(
                "with_halo: the operation turned shape {:?} into {:?}; keep the shape, since the halo is cut off afterwards",
                wide.shape(),
                result.shape()
            );
        }
        let own = moved(self.local_range(), -start, -start);
        let local = result.slice_axis(self.axis(), own.start as usize..own.end as usize)?;
        self.layout.clone().holding(local)
    }

    /// Applies `operation` to the shard with `halo` more positions at each end of the sharded axis, and cuts
    /// those off the result, which must have the same shape. So a whole stencil takes one exchange.
    ///
    /// `boundary` fills the halo at the two ends of the array. The other axes' edges are up to `operation`.
    ///
    /// ```
    /// # use cuda_sharded::{Ranks, Sharded, cuda_array::{ArrayDevice, Boundary}};
    /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
    /// let ones = Sharded::full(ranks, [4], 0, 1)?;
    /// let neighbours = ones.with_halo(1, Boundary::Zero, |a| Ok(a.roll(0, 1)? + a.roll(0, -1)?))?;
    /// assert_eq!(neighbours.gather(0)?.unwrap().to_vec()?, [1, 2, 2, 1]);
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    #[doc(alias = "stencil")]
    pub fn with_halo<U: Element>(
        &self,
        halo: usize,
        boundary: Boundary,
        operation: impl Fn(&Array<T>) -> cuda_array::Result<Array<U>>,
    ) -> Result<Sharded<U>> {
        self.apply(self.padded(halo, boundary)?, &operation)
    }

    /// The shard with a halo that goes on beyond the ends of the array, and where that starts.
    fn padded(&self, halo: usize, boundary: Boundary) -> Result<Option<(Array<T>, i64)>> {
        self.check_halo((halo, halo))?;
        let Some((inside, window)) = self.widened((halo, halo), boundary)? else {
            return Ok(None);
        };
        let (axis, wanted) = (
            self.axis(),
            moved(self.local_range(), -(halo as i64), halo as i64),
        );
        let [before, after] =
            [window.start - wanted.start, wanted.end - window.end].map(|n| n as usize);
        let mut widths = vec![(0, 0); inside.rank()];
        widths[axis] = (before, after);
        // Padding is a gather, so only the ends are taken from it.
        let padded = inside.pad_with(widths, boundary)?;
        let end = before + inside.shape()[axis];
        let parts = [
            padded.slice_axis(axis, ..before)?,
            inside,
            padded.slice_axis(axis, end..)?,
        ];
        Ok(Some((join(axis, &parts)?, wanted.start)))
    }

    /// A filter that reaches as far as `margins`, and itself treats the edges as `boundary` says.
    fn filter(
        &self,
        margins: Margins,
        boundary: Boundary,
        filter: Local<'_, T, T>,
    ) -> Result<Self> {
        self.check_halo(margins)?;
        if self.ranks().size() == 1 || margins == (0, 0) {
            return self.map_shards(filter);
        }
        let wide = self.widened(margins, boundary)?;
        self.apply(wide.map(|(wide, window)| (wide, window.start)), filter)
    }
}

impl<T: Number> Sharded<T> {
    /// [`Array::correlate`], with `weights` that every rank has.
    pub fn correlate(&self, weights: &Array<T>, boundary: Boundary) -> Result<Self> {
        // The weights lie along the last axes.
        let along = (weights.rank() + self.axis()).checked_sub(self.shape().len());
        let size = along.map_or(1, |axis| weights.shape()[axis]);
        self.filter(window_margins(size), boundary, &|a| {
            a.correlate(weights, boundary)
        })
    }
}

impl<T: Inexact> Sharded<T> {
    /// [`Array::gaussian_filter`].
    ///
    /// ```
    /// # use cuda_sharded::{Ranks, Sharded, cuda_array::{ArrayDevice, Boundary}};
    /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
    /// let soft = Sharded::<f32>::uniform(ranks, [32, 32], 0, 1)?.gaussian_filter(2.0, Boundary::Wrap)?;
    /// assert!(soft.max()?.item()? < 0.8);
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    pub fn gaussian_filter(&self, sigma: f64, boundary: Boundary) -> Result<Self> {
        let radius = gaussian_radius(sigma)?;
        self.filter((radius, radius), boundary, &|a| {
            a.gaussian_filter(sigma, boundary)
        })
    }

    /// [`Array::uniform_filter`].
    pub fn uniform_filter(&self, size: usize, boundary: Boundary) -> Result<Self> {
        self.filter(window_margins(size), boundary, &|a| {
            a.uniform_filter(size, boundary)
        })
    }
}

impl<T: Ordered> Sharded<T> {
    /// [`Array::median_filter`].
    pub fn median_filter(&self, size: usize, boundary: Boundary) -> Result<Self> {
        self.filter(window_margins(size), boundary, &|a| {
            a.median_filter(size, boundary)
        })
    }

    /// [`Array::minimum_filter`].
    pub fn minimum_filter(&self, size: usize, boundary: Boundary) -> Result<Self> {
        self.filter(window_margins(size), boundary, &|a| {
            a.minimum_filter(size, boundary)
        })
    }

    /// [`Array::maximum_filter`].
    pub fn maximum_filter(&self, size: usize, boundary: Boundary) -> Result<Self> {
        self.filter(window_margins(size), boundary, &|a| {
            a.maximum_filter(size, boundary)
        })
    }
}
