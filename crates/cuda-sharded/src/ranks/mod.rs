//! The set of ranks, and the one way in which elements pass between them.

#[cfg(feature = "nccl")]
mod nccl;
mod threads;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cuda_array::{Array, ArrayDevice, Element};

use crate::Result;

/// One rank's handle on all of them. Clones are the same rank, which one thread at a time should use.
///
/// ```
/// use cuda_sharded::{Ranks, cuda_array::ArrayDevice};
///
/// let ranks = Ranks::single(&ArrayDevice::cpu());
/// assert_eq!((ranks.rank(), ranks.size()), (0, 1));
/// ```
#[derive(Clone)]
pub struct Ranks(Arc<Inner>);

struct Inner {
    rank: usize,
    size: usize,
    device: ArrayDevice,
    transport: Transport,
    exchanges: AtomicU64,
    bytes_sent: AtomicU64,
}

enum Transport {
    Threads(threads::Mailbox),
    #[cfg(feature = "nccl")]
    Nccl(cuda_nccl::Communicator),
}

/// Arrays by the rank that each is for, or that each came from. A rank occurs at most once.
pub(crate) type Parcels<T> = Vec<(usize, Array<T>)>;
/// The shapes to expect, by the rank that sends each.
pub(crate) type Expected = [(usize, Vec<usize>)];

impl Ranks {
    fn new(rank: usize, size: usize, device: &ArrayDevice, transport: Transport) -> Self {
        Self(Arc::new(Inner {
            rank,
            size,
            device: device.clone(),
            transport,
            exchanges: AtomicU64::new(0),
            bytes_sent: AtomicU64::new(0),
        }))
    }

    /// The only rank, which holds the whole of each array.
    pub fn single(device: &ArrayDevice) -> Self {
        Self::new(
            0,
            1,
            device,
            Transport::Threads(threads::Mailbox::default()),
        )
    }

    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.0.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// The device of this rank's shards.
    pub fn device(&self) -> &ArrayDevice {
        &self.0.device
    }

    /// The bytes of elements that this rank has sent to others.
    pub fn bytes_sent(&self) -> u64 {
        self.0.bytes_sent.load(Relaxed)
    }

    /// Waits for this rank's device. Over NCCL it has a deadline, and fails from the time that a rank is lost.
    pub fn synchronize(&self) -> Result<()> {
        self.confirm()?;
        Ok(self.device().synchronize()?)
    }

    /// Fails unless all that this rank has received is whole.
    pub(crate) fn confirm(&self) -> Result<()> {
        match &self.0.transport {
            Transport::Threads(_) => Ok(()),
            #[cfg(feature = "nccl")]
            Transport::Nccl(communicator) => nccl::confirm(communicator, self.device()),
        }
    }

    /// Sends `outgoing`, and returns an array for each of `incoming`. The ranks compare `what`. An array
    /// for this rank stays lazy, and an empty one is not sent.
    pub(crate) fn exchange<T: Element>(
        &self,
        what: fmt::Arguments<'_>,
        mut outgoing: Parcels<T>,
        incoming: &Expected,
    ) -> Result<Vec<Array<T>>> {
        let own = outgoing
            .iter()
            .find(|(peer, _)| *peer == self.rank())
            .cloned();
        outgoing.retain(|(peer, array)| *peer != self.rank() && !array.is_empty());
        let mut remote = incoming.to_vec();
        remote.retain(|(peer, shape)| *peer != self.rank() && !shape.contains(&0));
        let mut arrived = std::collections::BTreeMap::from_iter(own);
        if self.size() > 1 {
            let elements: usize = outgoing.iter().map(|(_, array)| array.len()).sum();
            let (step, element) = (
                self.0.exchanges.fetch_add(1, Relaxed),
                std::any::type_name::<T>(),
            );
            let label = format!("{what}, in {element}, as exchange {step}");
            arrived.extend(match &self.0.transport {
                Transport::Threads(mailbox) => mailbox.exchange(self, &label, outgoing, &remote)?,
                #[cfg(feature = "nccl")]
                Transport::Nccl(communicator) => {
                    nccl::exchange(communicator, self.device(), &label, outgoing, &remote)?
                }
            });
            self.0
                .bytes_sent
                .fetch_add((elements * size_of::<T>()) as u64, Relaxed);
        }
        let collect = |(peer, shape): &(usize, Vec<usize>)| match arrived.remove(peer) {
            Some(array) => Ok(array),
            None => Ok(Array::zeros(self.device(), shape)?),
        };
        incoming.iter().map(collect).collect()
    }
}

/// Whether they are the same rank of the same set.
impl PartialEq for Ranks {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Ranks {}

impl fmt::Debug for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "rank {} of {} on {}",
            self.rank(),
            self.size(),
            self.device()
        )
    }
}
