//! A large copy, cut into pieces that the lanes claim one by one.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::Transfer;

/// The largest piece of all but a long upload, which is also the size of a huge page.
pub(super) const CHUNK_BYTES: usize = 2 << 20;
const SMALLEST_PIECE: usize = 256 << 10;
/// From this size on an upload is long, and has pieces of two chunks. With smaller ones, the gaps
/// between them cost a tenth of the bus's rate.
const LONG_UPLOAD_BYTES: usize = 64 << 20;
/// Its first pieces grow by the smallest one each, so that the bus starts early.
const GROWING_PIECES: usize = 2 * CHUNK_BYTES / SMALLEST_PIECE;

impl Transfer {
    pub(super) fn is_long_upload(&self) -> bool {
        self.to_device && self.bytes >= LONG_UPLOAD_BYTES
    }
}

pub(super) struct Work {
    pub(super) transfer: Transfer,
    piece: usize,
    /// How much shorter than the others the first piece is.
    skew: usize,
    claimed: AtomicUsize,
}

impl Work {
    pub(super) fn new(transfer: Transfer, lanes: usize) -> Self {
        let (piece, skew) = if !transfer.to_device && transfer.bytes >= lanes * CHUNK_BYTES {
            // The destination may be untouched. Two threads that fault on one huge page both clear
            // a page for it, so each gets whole ones.
            (CHUNK_BYTES, transfer.host.0.addr() % CHUNK_BYTES)
        } else {
            let piece = (transfer.bytes / (4 * lanes)).next_multiple_of(4096);
            (piece.clamp(SMALLEST_PIECE, CHUNK_BYTES), 0)
        };
        Self {
            transfer,
            piece,
            skew,
            claimed: AtomicUsize::new(0),
        }
    }

    /// The offset and length of the next piece. Except in a long upload, the last comes first: like the
    /// first, it lies on small pages, whose faults would hold up the end of the copy.
    pub(super) fn claim(&self) -> Option<(usize, usize)> {
        let end = self.skew + self.transfer.bytes;
        let turn = self.claimed.fetch_add(1, Ordering::Relaxed);
        if self.transfer.is_long_upload() {
            let start = |turn: usize| {
                let grown = turn.min(GROWING_PIECES);
                (grown * (grown + 1) / 2 + (turn - grown) * GROWING_PIECES) * SMALLEST_PIECE
            };
            return (start(turn) < end)
                .then(|| (start(turn), start(turn + 1).min(end) - start(turn)));
        }
        let count = end.div_ceil(self.piece);
        (turn < count).then(|| {
            let index = turn.checked_sub(1).unwrap_or(count - 1);
            let start = (index * self.piece).max(self.skew);
            (
                start - self.skew,
                ((index + 1) * self.piece).min(end) - start,
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use std::{iter, ptr};

    use proptest::prelude::*;

    use super::*;
    use crate::raw::Handle;

    proptest! {
        #[test]
        fn the_pieces_cover_a_transfer_once_and_fit_a_chunk(
            host in 1..1usize << 24, bytes in 1..1usize << 28, lanes in 1..=12usize, to_device: bool,
        ) {
            let host = Handle(ptr::without_provenance_mut(host));
            let work = Work::new(Transfer { host, device: 0, bytes, to_device }, lanes);
            let mut pieces: Vec<_> = iter::from_fn(|| work.claim()).collect();
            pieces.sort_unstable();
            let mut next = 0;
            for (offset, len) in pieces {
                let most = CHUNK_BYTES << usize::from(work.transfer.is_long_upload());
                prop_assert!(offset == next && (1..=most).contains(&len));
                next += len;
            }
            prop_assert_eq!(next, bytes);
        }
    }
}
