//! Ranks as threads of one process, whose elements pass through host memory.
//!
//! In each exchange every rank writes to every other, if only to say what it is doing. So a rank waits
//! only for one that is still running, and needs no deadline.

use std::any::Any;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::{panic, thread};

use cuda_array::{Array, ArrayDevice, Element, ErrorKind};

use super::{Expected, Parcels, Ranks, Transport};
use crate::error::{Error, Result, refuse};

/// Each pair of ranks has two channels.
const MOST_RANKS: usize = 256;

struct Letter {
    label: String,
    /// A `Vec` of elements.
    elements: Option<Box<dyn Any + Send>>,
}

/// The channels to and from each rank. There are none once this rank has failed or left.
#[derive(Default)]
pub(super) struct Mailbox(Mutex<Channels>);

#[derive(Default)]
struct Channels {
    to: Vec<Sender<Letter>>,
    from: Vec<Receiver<Letter>>,
}

impl Mailbox {
    fn channels(&self) -> MutexGuard<'_, Channels> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn exchange<T: Element>(
        &self,
        ranks: &Ranks,
        label: &str,
        outgoing: Parcels<T>,
        incoming: &Expected,
    ) -> Result<Parcels<T>> {
        let mut contents: Vec<Option<Box<dyn Any + Send>>> =
            (0..ranks.size()).map(|_| None).collect();
        for (peer, array) in outgoing {
            contents[peer] = Some(Box::new(array.into_vec()?));
        }
        let mut contents = self.swap(ranks.rank(), label, contents)?;
        let unpack = |(peer, shape): &(usize, Vec<usize>)| {
            let Some(Ok(elements)) = contents[*peer].take().map(|it| it.downcast::<Vec<T>>())
            else {
                refuse!("rank {peer} sent nothing for {label}");
            };
            Ok((*peer, Array::from_slice(ranks.device(), shape, &elements)?))
        };
        incoming.iter().map(unpack).collect()
    }

    fn swap(
        &self,
        rank: usize,
        label: &str,
        contents: Vec<Option<Box<dyn Any + Send>>>,
    ) -> Result<Vec<Option<Box<dyn Any + Send>>>> {
        let lost = |peer| {
            Error::new(
                ErrorKind::Io,
                format_args!("rank {peer} has failed or left, before {label}"),
            )
        };
        let channels = self.channels();
        if channels.to.is_empty() {
            return Err(lost(rank));
        }
        for (to, elements) in channels.to.iter().zip(contents) {
            let label = label.to_owned();
            // A rank that has gone is noticed below.
            let _ = to.send(Letter { label, elements });
        }
        // All are read before any is judged, which keeps the channels in step.
        let letters: Vec<_> = channels.from.iter().map(Receiver::recv).collect();
        let open = |(peer, letter): (usize, Result<Letter, _>)| {
            let Letter {
                label: theirs,
                elements,
            } = letter.map_err(|_| lost(peer))?;
            if theirs != label {
                refuse!(
                    "the ranks disagree: rank {rank} calls {label}, but rank {peer} calls {theirs}"
                );
            }
            Ok(elements)
        };
        letters.into_iter().enumerate().map(open).collect()
    }
}

/// Tells the others when a rank's work ends, by a panic too, whoever still holds its handle.
struct Presence(Ranks);

impl Drop for Presence {
    fn drop(&mut self) {
        match &self.0.0.transport {
            Transport::Threads(mailbox) => *mailbox.channels() = Channels::default(),
            #[cfg(feature = "nccl")]
            Transport::Nccl(_) => {}
        }
    }
}

fn connect(devices: &[ArrayDevice]) -> Result<Vec<Presence>> {
    let size = devices.len();
    if !(1..=MOST_RANKS).contains(&size) {
        refuse!("one process runs from 1 to {MOST_RANKS} ranks, not {size}");
    }
    let mut all: Vec<_> = devices.iter().map(|_| Channels::default()).collect();
    for from in 0..size {
        for to in 0..size {
            let (sender, receiver) = channel();
            all[from].to.push(sender);
            all[to].from.push(receiver);
        }
    }
    let presence = |(rank, channels)| {
        let transport = Transport::Threads(Mailbox(Mutex::new(channels)));
        Presence(Ranks::new(rank, size, &devices[rank], transport))
    };
    Ok(all.into_iter().enumerate().map(presence).collect())
}

impl Ranks {
    /// Runs `work` as one rank for each of up to 256 devices, each on a thread, and returns the results by
    /// rank. The devices may repeat, and be of different kinds. Elements pass through host memory.
    ///
    /// If a rank fails, so do the others' exchanges, and the earliest error is returned. A panic is passed on.
    ///
    /// ```
    /// # use cuda_sharded::{Ranks, Result, Sharded, cuda_array::ArrayDevice};
    /// let rows = Ranks::run(&vec![ArrayDevice::cpu(); 3], |ranks| -> Result<_> {
    ///     Ok(Sharded::<f32>::zeros(ranks, [7, 2], 0)?.local_range())
    /// })?;
    /// assert_eq!(rows, [0..3, 3..5, 5..7]);
    /// # Ok::<(), cuda_sharded::Error>(())
    /// ```
    pub fn run<R: Send, E: From<Error> + Send>(
        devices: &[ArrayDevice],
        work: impl Fn(&Self) -> Result<R, E> + Sync,
    ) -> Result<Vec<R>, E> {
        let first_to_fail = OnceLock::new();
        let run = &|presence: Presence| {
            work(&presence.0).inspect_err(|_| _ = first_to_fail.set(presence.0.rank()))
        };
        let mut outcomes = thread::scope(|scope| -> Result<Vec<_>> {
            let threads = (connect(devices)?.into_iter())
                .map(|presence| thread::Builder::new().spawn_scoped(scope, move || run(presence)))
                .collect::<Result<Vec<_>, _>>()
                .map_err(|error| {
                    Error::new(ErrorKind::Io, format_args!("cannot start a rank: {error}"))
                })?;
            let outcomes = threads.into_iter().map(|thread| thread.join());
            Ok(outcomes
                .map(|it| it.unwrap_or_else(|cause| panic::resume_unwind(cause)))
                .collect())
        })?;
        if let Some(&rank) = first_to_fail.get() {
            outcomes.swap(0, rank);
        }
        outcomes.into_iter().collect()
    }
}
