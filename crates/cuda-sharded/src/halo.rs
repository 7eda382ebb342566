//! Shifts, stencils and filters, for which a rank needs positions that others hold.
//!
//! A rank's **window** is its range of the sharded axis, moved or widened. It is made of **runs**: stretches
//! that each lie in one shard, or beyond the edge. With 6 positions on 2 ranks and a halo of 2 that wraps, the
//! window of rank 0 is the runs `4..6` of rank 1, `0..3` of its own, and `3..5` of rank 1. Every rank can work
//! out every window, so none has to ask.

use std::collections::BTreeMap;
use std::ops::Range;

use cuda_array::{Array, Boundary, Element, Inexact, Number, Ordered};

use crate::Sharded;
use crate::error::{Result, refuse};
use crate::layout::{Layout, join};

/// No array is longer.
const WIDEST_HALO: usize = 1 << 48;

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Forward,
    Backward,
    /// The same position again and again.
    Stay,
}

struct Run {
    /// The rank that holds it and the range within that shard, or none for padding.
    source: Option<(usize, Range<usize>)>,
    step: Step,
    len: usize,
}

/// The position that coordinate `i` stands for on an axis of `n`, where it goes next, and for how long.
fn fold(i: i64, n: i64, boundary: Boundary) -> (Option<i64>, Step, i64) {
    let until_inside = if i < 0 { -i } else { i64::MAX };
    let (period, turn) = match boundary {
        _ if (0..n).contains(&i) => return (Some(i), Step::Forward, n - i),
        Boundary::Zero => return (None, Step::Stay, until_inside),
        Boundary::Wrap => (n, 0),
        Boundary::Reflect => (2 * n, 2 * n - 1),
        Boundary::Mirror if n > 1 => (2 * n - 2, 2 * n - 2),
        _ => return (Some(i.clamp(0, n - 1)), Step::Stay, until_inside),
    };
    match i.rem_euclid(period) {
        phase if phase < n => (Some(phase), Step::Forward, n - phase),
        phase => (Some(turn - phase), Step::Backward, period - phase),
    }
}

/// The window of `rank`, whose start and end are moved by `reach`. An empty shard has none.
fn runs(layout: &Layout, rank: usize, reach: [i64; 2], boundary: Boundary) -> Vec<Run> {
    let (own, mut runs) = (layout.range_of(rank), Vec::new());
    let (mut i, end) = (own.start as i64 + reach[0], own.end as i64 + reach[1]);
    while i < end && !own.is_empty() {
        let (position, step, len) = fold(i, layout.extent() as i64, boundary);
        let mut len = len.min(end - i) as usize;
        let source = position.map(|position| {
            let owner = layout.owner(position as usize);
            let shard = layout.range_of(owner);
            let at = position as usize - shard.start;
            let range = match step {
                Step::Stay => return (owner, at..at + 1),
                Step::Forward => at..shard.len().min(at + len),
                Step::Backward => (at + 1).saturating_sub(len)..at + 1,
            };
            len = range.len();
            (owner, range)
        });
        runs.push(Run { source, step, len });
        i += len as i64;
    }
    runs
}

impl<T: Element> Sharded<T> {
    /// This rank's window, in which `padding` stands for what [`Boundary::Zero`] puts beyond the edge.
    fn window(&self, reach: [i64; 2], boundary: Boundary, padding: T) -> Result<Array<T>> {
        let (layout, axis, rank) = (&self.layout, self.axis(), self.ranks().rank());
        let mut outgoing = Vec::new();
        for peer in (0..self.ranks().size()).filter(|&peer| peer != rank) {
            let sources = runs(layout, peer, reach, boundary)
                .into_iter()
                .filter_map(|run| run.source);
            let parts = (sources.filter(|(owner, _)| *owner == rank))
                .map(|(_, range)| self.local.slice_axis(axis, range))
                .collect::<Result<Vec<_>, _>>()?;
            if !parts.is_empty() {
                outgoing.push((peer, join(axis, &parts)?));
            }
        }
        let own = runs(layout, rank, reach, boundary);
        let mut lengths = BTreeMap::new();
        for (owner, range) in own
            .iter()
            .filter_map(|run| run.source.as_ref())
            .filter(|it| it.0 != rank)
        {
            *lengths.entry(*owner).or_insert(0) += range.len();
        }
        let incoming: Vec<_> = lengths
            .iter()
            .map(|(&peer, &len)| (peer, layout.stretch(len)))
            .collect();
        let what = format_args!("a window of {reach:?} ({boundary:?}) on {layout}");
        let arrived = layout.ranks.exchange(what, outgoing, &incoming)?;

        // Each rank's parcel, and how much of it has been used.
        let mut parcels: BTreeMap<_, _> = lengths
            .into_keys()
            .zip(arrived.into_iter().map(|it| (it, 0)))
            .collect();
        let mut parts = vec![self.local.slice_axis(axis, 0..0)?];
        for Run { source, step, len } in own {
            let part = match source {
                None => Array::scalar(self.ranks().device(), padding),
                Some((owner, range)) => match parcels.get_mut(&owner) {
                    None => self.local.slice_axis(axis, range)?,
                    Some((parcel, used)) => {
                        *used += range.len();
                        parcel.slice_axis(axis, *used - range.len()..*used)?
                    }
                },
            };
            parts.push(match step {
                Step::Forward => part,
                Step::Backward => part.flip(axis)?,
                Step::Stay => part.broadcast(layout.stretch(len))?,
            });
        }
        join(axis, &parts)
    }

    /// Moves the elements by one offset for each axis, as [`Array::translate`] does.
    pub fn translate(&self, offsets: impl AsRef<[isize]>, padding: T) -> Result<Self> {
        let mut offsets = offsets.as_ref().to_vec();
        if offsets.len() != self.shape().len() {
            refuse!(
                "translate: offsets {offsets:?} need one number for each axis of shape {:?}",
                self.shape()
            );
        }
        let mut local = self.local.clone();
        if offsets[self.axis()] != 0 && self.ranks().size() > 1 {
            let extent = self.layout.extent() as i64;
            let back = -(std::mem::take(&mut offsets[self.axis()]) as i64).clamp(-extent, extent);
            local = self.window([back, back], Boundary::Zero, padding)?;
        }
        self.layout
            .clone()
            .computing(&|| local.translate(&offsets, padding))
    }

    /// Moves the elements along `axis`, and brings those that leave in at the other end.
    pub fn roll(&self, axis: usize, by: isize) -> Result<Self> {
        self.layout.check_axes("roll", &[axis])?;
        if axis != self.axis() || self.ranks().size() == 1 {
            return self.layout.clone().computing(&|| self.local.roll(axis, by));
        }
        let back = -(by as i64).rem_euclid(self.layout.extent().max(1) as i64);
        self.layout
            .clone()
            .holding(self.window([back, back], Boundary::Wrap, T::default())?)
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
        self.widened(halo, boundary, &operation)
    }

    fn widened<U: Element>(
        &self,
        halo: usize,
        boundary: Boundary,
        operation: Local<'_, T, U>,
    ) -> Result<Sharded<U>> {
        // A halo that goes round the array many times would be as many runs.
        let widest = self
            .layout
            .extent()
            .saturating_mul(64)
            .clamp(64, WIDEST_HALO);
        if halo > widest {
            refuse!(
                "a halo of {halo} is too wide for {}, which takes at most {widest}",
                self.layout
            );
        }
        let window = self.window([-(halo as i64), halo as i64], boundary, T::default())?;
        if self.local_range().is_empty() {
            return Sharded::zeros(self.ranks(), self.shape(), self.axis());
        }
        let result = operation(&window)?;
        if result.shape() != window.shape() {
            refuse!(
                "with_halo: the operation turned shape {:?} into {:?}",
                window.shape(),
                result.shape()
            );
        }
        let inside = halo..halo + self.local_range().len();
        self.layout
            .clone()
            .holding(result.slice_axis(self.axis(), inside)?)
    }

    /// A filter that reaches `halo` positions, and treats the edges as `boundary` says.
    fn filter(&self, halo: usize, boundary: Boundary, filter: Local<'_, T, T>) -> Result<Self> {
        match self.ranks().size() {
            1 => self.map_shards(filter),
            _ => self.widened(halo, boundary, filter),
        }
    }
}

type Local<'a, T, U> = &'a dyn Fn(&Array<T>) -> cuda_array::Result<Array<U>>;

impl<T: Number> Sharded<T> {
    /// [`Array::correlate`], with `weights` that every rank has.
    pub fn correlate(&self, weights: &Array<T>, boundary: Boundary) -> Result<Self> {
        if weights.rank() != self.shape().len() {
            refuse!(
                "correlate: weights of shape {:?} need the axes of shape {:?}",
                weights.shape(),
                self.shape()
            );
        }
        self.filter(weights.shape()[self.axis()] / 2, boundary, &|a| {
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
        self.filter((4.0 * sigma + 0.5) as usize, boundary, &|a| {
            a.gaussian_filter(sigma, boundary)
        })
    }

    /// [`Array::uniform_filter`].
    pub fn uniform_filter(&self, size: usize, boundary: Boundary) -> Result<Self> {
        self.filter(size / 2, boundary, &|a| a.uniform_filter(size, boundary))
    }
}

impl<T: Ordered> Sharded<T> {
    /// [`Array::median_filter`].
    pub fn median_filter(&self, size: usize, boundary: Boundary) -> Result<Self> {
        self.filter(size / 2, boundary, &|a| a.median_filter(size, boundary))
    }

    /// [`Array::minimum_filter`].
    pub fn minimum_filter(&self, size: usize, boundary: Boundary) -> Result<Self> {
        self.filter(size / 2, boundary, &|a| a.minimum_filter(size, boundary))
    }

    /// [`Array::maximum_filter`].
    pub fn maximum_filter(&self, size: usize, boundary: Boundary) -> Result<Self> {
        self.filter(size / 2, boundary, &|a| a.maximum_filter(size, boundary))
    }
}
