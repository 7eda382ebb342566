//! Sorts a tile in shared memory.
//!
//! What is sorted is a *word* for each element: up to 16 bits of its key, above four that a
//! round counts in and 12 for its place in the tile.
//! So the code is the same for every type, and elements move once, afterwards.
//!
//! Each round takes four bits. A thread counts its items' 16 values in the nibbles of one number,
//! and spreads those over eight *counters*, whose halves are for values 8 apart. The counters lie
//! in order of value and then of thread, so their running sum is where each thread's items go.

use crate::Dialect;
use crate::ScalarType::{U32, U64};
use crate::jobs::group::GroupSum;
use crate::jobs::passes::{Body, Steps, Tile, thread};
use crate::thread::{Build, Expr, Place, Rounds, Type, Unroll};

/// As many as a nibble counts.
pub(super) const ITEMS: usize = 15;
/// The shared memory for each thread: its words, its counters and its part of a group's scan.
pub(super) const BYTES_EACH: usize = 4 * (ITEMS + COUNTERS + 2);
/// The part of a key that sorts after every other, for the places beyond a tile's last element.
pub(super) const BEYOND: i32 = 0xffff;
/// With fewer groups on a compute unit, it would idle at their barriers.
pub(super) const RESIDENTS: u32 = 4;
const COUNTERS: usize = 8;

pub(super) struct Ranker {
    tile: Tile,
    /// A word for each place of the tile.
    pub(super) words: Place,
    counters: Place,
    across: GroupSum,
}

pub(super) fn word(part: Expr, place: &Expr) -> Expr {
    part.to(U32) << 16 | place.to(U32)
}

/// The place that a word came from.
pub(super) fn origin(word: Expr) -> Expr {
    (word & 0xfff).to(Type::Index)
}

impl Ranker {
    pub(super) fn declare(body: &mut Body, tile: Tile, dialect: Dialect) -> Self {
        Self {
            tile,
            words: body.shared("words", U32, tile.len()),
            counters: body.shared("counters", U32, COUNTERS * tile.threads),
            across: GroupSum::declare(body, "ranks", U32.into(), tile.threads, dialect),
        }
    }

    /// Where a counter lies. In a full group, those of each warp are shuffled among eight banks, so
    /// that neither threads side by side nor threads eight counters apart meet in one.
    fn swizzled(&self, number: Expr) -> Expr {
        match self.tile.threads {
            256 => &number ^ (&number >> 5 & 7),
            _ => number,
        }
    }

    /// Sorts the words, stably, by the lowest `bits` of their keys' parts, rounded up to a multiple
    /// of 4. There is at least one. It starts and ends with a barrier.
    pub(super) fn sort(&self, body: &mut Body, bits: Expr) {
        let threads = self.tile.threads;
        body.barrier();
        let rounds = Rounds::up("shift", Expr::whole(U32, 16), bits.to(U32) + 16, 4);
        body.count(rounds.unrolled(Unroll::By(1)), |body, shift| {
            let own = body.registers("own", U32, ITEMS);
            let seen = body.mutable("seen", Expr::zero(U64));
            let value = |u: &Expr| own.at(u).load() >> &shift & 15;
            body.each(ITEMS, |body, u| {
                body.store(&own.at(&u), self.words.at(thread() * ITEMS + &u).load());
                let nibble = body.define("nibble", value(&u) * 4);
                let earlier = (seen.load() >> &nibble).to(U32) << 12 & 0xf000;
                body.store(&own.at(&u), own.at(&u).load() & 0xffff_0fffu64 | earlier);
                body.store(&seen, seen.load() + (Expr::whole(U64, 1) << nibble));
            });
            let column = body.define("column", self.swizzled(thread()));
            let counter = |row: Expr| self.counters.at(row.to(Type::Index) * threads + &column);
            body.each(COUNTERS, |body, u| {
                let count = |half: Expr| half.to(U32) >> (&u * 4) & 15;
                let both = count(seen.load()) | count(seen.load() >> 32) << 16;
                body.store(&counter(u), both);
            });
            body.barrier();

            let raked = |u: &Expr| self.counters.at(self.swizzled(thread() * COUNTERS + u));
            let partial = body.registers("partial", U32, COUNTERS);
            let sum = body.mutable("sum", Expr::zero(U32));
            body.each(COUNTERS, |body, u| {
                body.store(&partial.at(&u), sum.load());
                body.store(&sum, sum.load() + raked(&u).load());
            });
            let [before, all] = self.across.run(body, &sum.load());
            // The upper halves come after all the lower ones.
            let before = body.define("before", before + (all << 16));
            body.each(COUNTERS, |body, u| {
                body.store(&raked(&u), &before + partial.at(&u).load());
            });
            body.barrier();

            body.each(ITEMS, |body, u| {
                let value = body.define("value", value(&u));
                let start = counter(&value & 7).load() >> ((value & 8) * 2) & 0xffff;
                let to = start + (own.at(&u).load() >> 12 & 15);
                body.store(&self.words.at(to), own.at(u).load());
            });
            body.barrier();
        });
    }
}
