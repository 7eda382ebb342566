//! Moving an array between layouts, and to and from one rank.

use cuda_array::{Array, Element};

use crate::error::{Result, refuse};
use crate::halo::SMALL_ARRAY;
use crate::layout::{Layout, join};
use crate::{Ranks, Sharded};

impl<T: Element> Sharded<T> {
    /// The same array, split along `axis`. Each element that changes rank is sent once.
    ///
    /// ```
    /// # use cuda_sharded::{Ranks, Sharded, cuda_array::ArrayDevice};
    /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
    /// let columns = Sharded::<f32>::uniform(ranks, [6, 8], 0, 1)?.reshard(1)?;
    /// let sorted = columns.map_shards(|columns| columns.sort(0))?;
    /// assert_eq!(sorted.axis(), 1);
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    #[doc(alias = "all_to_all")]
    pub fn reshard(&self, axis: usize) -> Result<Self> {
        if self.shape().get(axis) == Some(&1) && axis != self.axis() && self.len() > SMALL_ARRAY {
            refuse!(
                "reshard: axis {axis} of shape {:?} has length 1, so one rank would get the whole array; use `gather` for that",
                self.shape()
            );
        }
        self.reshard_for("reshard", axis)
    }

    /// The same as a step of `operation`, which the ranks then compare too.
    pub(crate) fn reshard_for(&self, operation: &str, axis: usize) -> Result<Self> {
        self.layout.check_axes("reshard", &[axis])?;
        let (old, new) = (&self.layout, self.layout.along(axis));
        if axis == old.axis || old.ranks.size() == 1 {
            return new.holding(self.local.clone());
        }
        self.local.compute()?;
        let (mut outgoing, mut incoming) = (Vec::new(), Vec::new());
        for peer in 0..old.ranks.size() {
            outgoing.push((peer, self.local.slice_axis(axis, new.range_of(peer))?));
            incoming.push((peer, old.resized(axis, new.range().len()).shape_of(peer)));
        }
        let parts = (old.ranks).exchange(
            format_args!("{operation} of {old} to axis {axis}"),
            outgoing,
            &incoming,
        )?;
        new.holding(join(old.axis, &parts)?)
    }

    /// The whole array on `root`, and `None` on the other ranks. Over NCCL it waits for the device.
    ///
    /// ```
    /// # use cuda_sharded::{Ranks, Sharded, cuda_array::ArrayDevice};
    /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
    /// if let Some(whole) = Sharded::full(ranks, [3], 0, 7u8)?.gather(0)? {
    ///     assert_eq!(whole.to_vec()?, [7, 7, 7]);
    /// }
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    pub fn gather(&self, root: usize) -> Result<Option<Array<T>>> {
        let (layout, ranks) = (&self.layout, self.ranks());
        check_root(ranks, root)?;
        let senders = if ranks.rank() == root {
            ranks.size()
        } else {
            0
        };
        let incoming: Vec<_> = (0..senders)
            .map(|peer| (peer, layout.shape_of(peer)))
            .collect();
        let outgoing = vec![(root, self.local.clone())];
        let parts = ranks.exchange(
            format_args!("gather of {layout} to rank {root}"),
            outgoing,
            &incoming,
        )?;
        ranks.confirm()?;
        (senders > 0).then(|| join(layout.axis, &parts)).transpose()
    }

    /// The whole array on every rank, which suits a small one. Over NCCL it waits for the device.
    ///
    /// ```
    /// # use cuda_sharded::{Ranks, Sharded, cuda_array::ArrayDevice};
    /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
    /// let table = Sharded::<f64>::uniform(ranks, [1000, 3], 0, 1)?;
    /// let centred = &table - &table.mean_over([0])?.all_gather()?;
    /// assert!(centred.sum()?.item()?.abs() < 1e-9);
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    pub fn all_gather(&self) -> Result<Array<T>> {
        self.replicate(&format!("all_gather of {}", self.layout))
    }

    /// Splits an array that only `root` has. Every rank gives its shape, and the others' `whole` is ignored.
    ///
    /// ```
    /// # use cuda_sharded::{Ranks, Sharded, cuda_array::{Array, ArrayDevice}};
    /// # let ranks = &Ranks::single(&ArrayDevice::cpu());
    /// let whole = (ranks.rank() == 0).then(|| Array::from_slice(ranks.device(), [3], &[1, 2, 3]));
    /// let spread = Sharded::scatter(ranks, [3], 0, whole.transpose()?.as_ref(), 0)?;
    /// assert_eq!(spread.max()?.item()?, 3);
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    pub fn scatter(
        ranks: &Ranks,
        shape: impl AsRef<[usize]>,
        axis: usize,
        whole: Option<&Array<T>>,
        root: usize,
    ) -> Result<Self> {
        let layout = Layout::new(ranks, shape.as_ref(), axis)?;
        check_root(ranks, root)?;
        let mut outgoing = Vec::new();
        if ranks.rank() == root {
            let Some(whole) =
                whole.filter(|it| it.shape() == layout.shape && it.device() == ranks.device())
            else {
                refuse!(
                    "scatter: {ranks:?} must give an array of shape {:?} on its device, not {whole:?}",
                    layout.shape
                );
            };
            for peer in 0..ranks.size() {
                outgoing.push((peer, whole.slice_axis(axis, layout.range_of(peer))?));
            }
        }
        let incoming = [(root, layout.local_shape())];
        let mut parts = ranks.exchange(
            format_args!("scatter of {layout} from rank {root}"),
            outgoing,
            &incoming,
        )?;
        // The root's shard must not keep the whole alive.
        layout.holding(parts.remove(0).eval()?)
    }

    /// The whole on every rank, as a step of `operation`.
    pub(crate) fn replicate(&self, operation: &str) -> Result<Array<T>> {
        let (layout, peers) = (&self.layout, 0..self.ranks().size());
        if peers.len() > 1 {
            self.local.compute()?;
        }
        let outgoing = peers
            .clone()
            .map(|peer| (peer, self.local.clone()))
            .collect();
        let incoming: Vec<_> = peers.map(|peer| (peer, layout.shape_of(peer))).collect();
        let parts = layout
            .ranks
            .exchange(format_args!("{operation}"), outgoing, &incoming)?;
        layout.ranks.confirm()?;
        join(layout.axis, &parts)
    }
}

fn check_root(ranks: &Ranks, root: usize) -> Result<()> {
    if root >= ranks.size() {
        refuse!("there is no rank {root} of {}", ranks.size());
    }
    Ok(())
}
