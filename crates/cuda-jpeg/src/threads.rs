//! Sharing a batch among threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

/// Maps `items` in order, on a thread for each of `workers`, of which there is at least one.
///
/// The threads are not a pool's, since a pool runs other jobs while it waits, and those could need
/// the buffers that the caller has claimed.
pub(crate) fn map<'a, W: Send, T: Sync, R: Send>(
    workers: &mut [W],
    items: &'a [T],
    work: impl Fn(&mut W, &'a T) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let drain = |worker: &mut W| {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        Vec::from_iter(indices.map_while(|at| Some((at, work(worker, items.get(at)?)))))
    };
    let count = workers.len().min(items.len());
    let mut results = on_threads(&mut workers[..count], &drain);
    results.sort_unstable_by_key(|&(at, _)| at);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Runs `drain` for each worker, and for the first on this thread. Starting a thread takes as long as
/// checking a few files, so each new one starts half of the rest.
fn on_threads<W: Send, R: Send>(
    workers: &mut [W],
    drain: &(impl Fn(&mut W) -> Vec<R> + Sync),
) -> Vec<R> {
    if workers.len() < 2 {
        return workers.iter_mut().flat_map(drain).collect();
    }
    let (own, others) = workers.split_at_mut(workers.len() / 2);
    thread::scope(|scope| {
        // The share of a thread that cannot start falls to the rest.
        let started = thread::Builder::new().spawn_scoped(scope, || on_threads(others, drain));
        let mut results = on_threads(own, drain);
        if let Ok(thread) = started {
            results.extend(thread.join().unwrap_or_else(|it| panic::resume_unwind(it)));
        }
        results
    })
}
