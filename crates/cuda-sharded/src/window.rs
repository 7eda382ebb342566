//! Shifts and slices, for which a rank needs positions that others hold.
//!
//! A rank's **window** is the range of the sharded axis that it needs, and one that passes an end of the axis
//! goes on at the other. It is made of **runs**, which each lie in one shard. With 6 positions on 2 ranks, the
//! window `-2..5` of rank 0 is the runs `4..6` of rank 1, `0..3` of its own, and `3..5` of rank 1. Every rank can
//! work out every window, so none has to ask.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use cuda_array::{Array, Element};

use crate::Sharded;
use crate::error::{Result, refuse};
use crate::layout::{Layout, join};

pub(crate) type Window = Range<i64>;

/// `range`, with its start and its end moved.
pub(crate) fn moved(range: Range<usize>, start: i64, end: i64) -> Window {
    range.start as i64 + start..range.end as i64 + end
}

/// The part of `window` that passes no end of an axis.
pub(crate) fn clipped(window: Window, extent: usize) -> Window {
    window.start.clamp(0, extent as i64)..window.end.clamp(0, extent as i64)
}

/// Each run's rank, and its range within that rank's shard.
fn runs(layout: &Layout, mut window: Window) -> impl Iterator<Item = (usize, Range<usize>)> {
    std::iter::from_fn(move || {
        let position = (!window.is_empty()).then_some(window.start)?;
        let position = position.rem_euclid(layout.extent() as i64) as usize;
        let owner = layout.owner(position);
        let shard = layout.range_of(owner);
        let len = (shard.end - position).min((window.end - window.start) as usize);
        window.start += len as i64;
        Some((owner, position - shard.start..position - shard.start + len))
    })
}

impl<T: Element> Sharded<T> {
    /// The elements of this rank's window. `windows` gives each rank's, and those of an empty axis are empty.
    pub(crate) fn window(
        &self,
        what: fmt::Arguments<'_>,
        windows: &dyn Fn(usize) -> Window,
    ) -> Result<Array<T>> {
        let (layout, axis, rank) = (&self.layout, self.axis(), self.ranks().rank());
        let mut outgoing = Vec::new();
        for peer in (0..self.ranks().size()).filter(|&peer| peer != rank) {
            let parts = (runs(layout, windows(peer)).filter(|(owner, _)| *owner == rank))
                .map(|(_, range)| self.local.slice_axis(axis, range))
                .collect::<Result<Vec<_>, _>>()?;
            if !parts.is_empty() {
                outgoing.push((peer, join(axis, &parts)?));
            }
        }
        let mut lengths = BTreeMap::new();
        for (owner, range) in runs(layout, windows(rank)).filter(|run| run.0 != rank) {
            *lengths.entry(owner).or_insert(0) += range.len();
        }
        let incoming: Vec<_> = (lengths.iter())
            .map(|(&peer, &len)| (peer, layout.stretch(len)))
            .collect();
        let what = format_args!("{what} of {layout}");
        let arrived = layout.ranks.exchange(what, outgoing, &incoming)?;

        // Each rank's parcel, and how much of it has been used.
        let mut parcels: BTreeMap<_, _> = (lengths.into_keys())
            .zip(arrived.into_iter().map(|parcel| (parcel, 0)))
            .collect();
        let mut parts = vec![self.local.slice_axis(axis, 0..0)?];
        for (owner, range) in runs(layout, windows(rank)) {
            parts.push(match parcels.get_mut(&owner) {
                None => self.local.slice_axis(axis, range)?,
                Some((parcel, used)) => {
                    *used += range.len();
                    parcel.slice_axis(axis, *used - range.len()..*used)?
                }
            });
        }
        join(axis, &parts)
    }

    /// Moves the elements by one offset for each axis, as [`Array::translate`] does.
    pub fn translate(&self, offsets: impl AsRef<[isize]>, padding: T) -> Result<Self> {
        let (layout, mut offsets) = (&self.layout, offsets.as_ref().to_vec());
        if offsets.len() != self.shape().len() {
            refuse!(
                "translate: offsets {offsets:?} need one number for each axis of shape {:?}",
                self.shape()
            );
        }
        let mut local = self.local.clone();
        if offsets[self.axis()] != 0 && self.ranks().size() > 1 {
            let extent = layout.extent();
            let by = (std::mem::take(&mut offsets[self.axis()]) as i64)
                .clamp(-(extent as i64), extent as i64);
            let windows = |rank| clipped(moved(layout.range_of(rank), -by, -by), extent);
            let inside = self.window(format_args!("translate by {by}"), &windows)?;
            let beyond = layout.stretch(layout.range().len() - inside.shape()[self.axis()]);
            let mut parts = [inside, Array::full(self.ranks().device(), beyond, padding)?];
            if by > 0 {
                parts.reverse();
            }
            local = join(self.axis(), &parts)?;
        }
        (layout.clone()).computing(&|| local.translate(&offsets, padding))
    }

    /// Moves the elements along `axis`, and brings those that leave in at the other end.
    ///
    /// ```
    /// # use cuda_sharded::{Ranks, Sharded, cuda_array::{Array, ArrayDevice}};
    /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
    /// let a = Sharded::from_whole(ranks, &Array::from_slice(ranks.device(), [3], &[1, 2, 3])?, 0)?;
    /// assert_eq!(a.roll(0, 1)?.gather(0)?.unwrap().to_vec()?, [3, 1, 2]);
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    pub fn roll(&self, axis: usize, by: isize) -> Result<Self> {
        let layout = &self.layout;
        layout.check_axes("roll", &[axis])?;
        if axis != self.axis() || self.ranks().size() == 1 {
            return layout.clone().computing(&|| self.local.roll(axis, by));
        }
        let back = -(by as i64).rem_euclid(layout.extent().max(1) as i64);
        let windows = |rank| moved(layout.range_of(rank), back, back);
        (layout.clone()).holding(self.window(format_args!("roll by {by}"), &windows)?)
    }

    /// These positions of `axis`. A slice of the sharded axis is split evenly again, which moves elements.
    ///
    /// ```
    /// # use cuda_sharded::{Ranks, Sharded, cuda_array::ArrayDevice};
    /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
    /// let volume = Sharded::<f32>::uniform(ranks, [64, 64, 64], 0, 1)?;
    /// let plane = volume.slice_axis(2, 32..33)?.gather(0)?;
    /// assert_eq!(plane.unwrap().shape(), [64, 64, 1]);
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    pub fn slice_axis(&self, axis: usize, range: Range<usize>) -> Result<Self> {
        self.layout.check_axes("slice_axis", &[axis])?;
        if range.start > range.end || range.end > self.shape()[axis] {
            refuse!(
                "slice_axis: shape {:?} has no positions {range:?} along axis {axis}",
                self.shape()
            );
        }
        let (layout, by) = (self.layout.resized(axis, range.len()), range.start as i64);
        let local = match axis == self.axis() {
            true => {
                let windows = |rank| moved(layout.range_of(rank), by, by);
                self.window(format_args!("the slice {range:?}"), &windows)?
            }
            false => self.local.slice_axis(axis, range)?,
        };
        layout.holding(local)
    }
}
