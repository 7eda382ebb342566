//! Which pictures of a batch go to the hardware engines, and which to the lanes.
//!
//! The two round a little differently, so the choice rests on the batch and the number of threads,
//! and never on timing.

/// The files that a feeder hands over at once. It waits for each feed, so small ones leave engines idle.
pub(super) const FEED: usize = 64;
/// One thread cannot stage small files as fast as the engines decode them.
const MOST_FEEDERS: usize = 4;
/// The files that a thread screens at a time.
const SCREENED: usize = 4;
/// How many times as long a lane takes for a picture as one engine does.
const LANE_SLOWNESS: usize = 6;

/// What can decode a picture well.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fit {
    Lane,
    Engines,
    /// The engines, or a lane that leaves the Huffman coding to the GPU.
    Either,
}

/// What a thread does at a time, by the pictures' indexes.
#[derive(Debug, PartialEq)]
pub(super) enum Share {
    Feed(Vec<usize>),
    /// Asks whether the engines take these, so that their feeder need not.
    Screen(Vec<usize>),
    Lane(usize),
}

/// Divides pictures, each with the length of its file, in the order in which threads should start.
/// The lanes get as many as they can finish before the engines do.
pub(super) fn shares(pictures: &[(Fit, usize)], threads: usize, engines: usize) -> Vec<Share> {
    let of = |fit| Vec::from_iter((0..pictures.len()).filter(|&at| pictures[at].0 == fit));
    let bytes = |at: &usize| pictures[*at].1;
    let [mut laned, mut fed, mut either] = [Fit::Lane, Fit::Engines, Fit::Either].map(of);
    let feeders = ((fed.len() + either.len()).div_ceil(FEED)).clamp(1, MOST_FEEDERS.min(threads));
    let lanes = threads - feeders;

    either.sort_by_key(|at| std::cmp::Reverse(bytes(at)));
    let mut fed_bytes = (fed.iter().chain(&either).map(bytes)).fold(0, usize::saturating_add);
    let mut longest = laned.iter().map(bytes).max().unwrap_or(0);
    while let Some(shortest) = either.last().filter(|_| lanes > 0) {
        (fed_bytes, longest) = (fed_bytes - bytes(shortest), longest.max(bytes(shortest)));
        let turns = (laned.len() + 1).div_ceil(lanes);
        if longest.saturating_mul(turns * LANE_SLOWNESS * engines) > fed_bytes {
            break;
        }
        laned.extend(either.pop());
    }
    fed.extend(either);

    let feeds = fed.chunks(fed.len().div_ceil(feeders).max(1));
    // A feeder screens its own files from the first on.
    let screened = fed
        .rchunks(SCREENED)
        .take(fed.len().saturating_sub(1) / SCREENED);
    (feeds.map(|feed| Share::Feed(feed.to_vec())))
        .chain(screened.map(|files| Share::Screen(files.to_vec())))
        .chain(laned.into_iter().map(Share::Lane))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What goes to the lanes, having checked that each picture is decoded once.
    fn laned(pictures: &[(Fit, usize)], threads: usize) -> Vec<usize> {
        let (mut fed, mut laned) = (Vec::new(), Vec::new());
        for share in shares(pictures, threads, 7) {
            match share {
                Share::Feed(feed) => fed.extend(feed),
                Share::Screen(files) => assert!(files.iter().all(|at| fed.contains(at))),
                Share::Lane(at) => laned.push(at),
            }
        }
        fed.extend(&laned);
        fed.sort_unstable();
        assert_eq!(fed, Vec::from_iter(0..pictures.len()));
        laned
    }

    #[test]
    fn lanes_take_only_what_they_finish_before_the_engines() {
        let count = |fit, len, threads| laned(&vec![(fit, 500); len], threads).len();
        assert_eq!(count(Fit::Either, 0, 12), 0);
        assert_eq!(count(Fit::Either, 42, 12), 0);
        assert_eq!(count(Fit::Either, 64, 12), 11);
        assert_eq!(count(Fit::Either, 64, 1), 0);
        assert_eq!(count(Fit::Either, 1000, 12), 8 * 20);
        assert_eq!(count(Fit::Engines, 1000, 12), 0);
        assert_eq!(count(Fit::Lane, 5, 1), 5);
    }

    #[test]
    fn a_long_file_stays_with_the_engines() {
        let mut pictures = [(Fit::Either, 5000); 20];
        (pictures[3].1, pictures[8]) = (400, (Fit::Lane, 400));
        assert_eq!(laned(&pictures, 12), [8, 3]);
    }

    #[test]
    fn one_picture_needs_one_thread() {
        assert_eq!(shares(&[(Fit::Either, 500)], 12, 7), [Share::Feed(vec![0])]);
    }
}
