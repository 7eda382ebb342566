//! A stable radix sort of rows.
//!
//! Rows that fit a tile are sorted in shared memory, as many at once as fit. A longer row takes a
//! round for each *digit* of its keys, from the lowest: one pass counts each tile's digits, a scan
//! down the tiles adds up those counts, and a last pass sorts each tile by the digit and moves each
//! run of equal digits to its place.

mod rank;

use self::rank::{BEYOND, BYTES_EACH, ITEMS, RESIDENTS, Ranker, origin, word};
use super::group::GroupSum;
use super::keys::{key, key_type};
use super::passes::{Body, Pass, Passes, Steps, Tile, group, index, lesser, moved, thread};
use super::{Lines, Scan, ScanOp};
use crate::ScalarType::{self, I64, U32, U64};
use crate::error::unsupported;
use crate::launch::Buffer::{self, Input, Output};
use crate::thread::{Atomic, Build, Expr, Place, Rounds, Type, Unroll};
use crate::{BinaryOp, Profile, Result, Scheduled};

/// Sorts each row of the input. Equal elements keep their order, and NaN counts as the greatest.
///
/// The outputs are the elements and then their `i64` positions in their rows, as far as they are
/// wanted.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Sort {
    /// The type of the elements, which has an order.
    pub element: ScalarType,
    /// The number of rows.
    pub rows: usize,
    /// The length of each.
    pub len: usize,
    /// Whether the greatest come first.
    pub descending: bool,
    /// Whether the elements are wanted.
    pub elements: bool,
    /// Whether the positions are.
    pub positions: bool,
    /// If given, only this element of each sorted row, the next and the last will be read, and no
    /// position. A device may leave the rest undone.
    pub only: Option<usize>,
}

/// The input of a pass, and how to get keys from it.
struct Keys {
    element: ScalarType,
    buffer: Place,
    flip: Expr,
}

impl Keys {
    fn new(job: &Sort, pass: &mut Pass<'_>, from: Buffer) -> Self {
        let flip = u64::from(job.descending) * (u64::MAX >> (64 - 8 * job.element.size()));
        Self {
            element: job.element,
            buffer: pass.read("elements", moved(job.element), from),
            flip: pass.value("flip", flip).to(key_type(job.element)),
        }
    }

    /// The part of the key of an element's bits that `mask` covers, `shift` bits up.
    fn part(&self, bits: &Expr, shift: &Expr, mask: usize) -> Expr {
        ((key(self.element, bits) ^ &self.flip) >> shift).to(U32) & mask
    }
}

/// One round of the sort of long rows.
#[derive(Clone, Copy)]
struct Round {
    tile: Tile,
    /// The width of a digit, and where it lies in the key.
    bits: usize,
    shift: usize,
    from: Buffer,
}

/// The tile of a long row that a group takes.
struct Share {
    keys: Keys,
    shift: Expr,
    len: Expr,
    tiles: Expr,
    round: Round,
}

impl Share {
    fn new(job: &Sort, pass: &mut Pass<'_>, round: Round) -> Self {
        Self {
            keys: Keys::new(job, pass, round.from),
            shift: pass.index("key_shift", round.shift),
            len: pass.index("len", job.len),
            tiles: pass.index("tiles", job.len.div_ceil(round.tile.len())),
            round,
        }
    }

    /// Defines where the row starts, where the tile starts in it, and how many elements it has.
    /// Those are read into the registers that are returned too.
    fn read(&self, body: &mut Body) -> ([Expr; 3], Place) {
        let tile = self.round.tile;
        let row = body.define("row", group() / &self.tiles * &self.len);
        let start = body.define("start", group() % &self.tiles * tile.len());
        let count = body.define("count", lesser(&self.len - &start, index(tile.len())));
        let held = body.registers("held", key_type(self.keys.element), ITEMS);
        body.striped(tile, |body, u, slot| {
            let read = self.keys.buffer.at(&row + &start + &slot).load();
            let read = read.to(key_type(self.keys.element));
            body.store(&held.at(u), slot.lt(&count).select(read, 0));
        });
        ([row, start, count], held)
    }

    fn digit(&self, bits: &Expr) -> Expr {
        self.keys
            .part(bits, &self.shift, (1 << self.round.bits) - 1)
    }
}

impl Sort {
    pub(super) fn schedule(&self, profile: &Profile) -> Result<Scheduled> {
        let mut passes = Passes::new(profile, self.rows * self.len);
        let threads = passes.threads(BYTES_EACH + 4 * ITEMS + 3 * passes.index_type().size());
        let tile = Tile {
            threads,
            items: ITEMS,
        };
        if self.len <= tile.len() {
            self.short_rows(&mut passes, tile)?;
        } else if threads > 1 {
            self.long_rows(&mut passes, tile)?;
        } else {
            return Err(unsupported("a sort needs groups of two threads".into()));
        }
        Ok(passes.finish())
    }

    fn positions_output(&self) -> Buffer {
        Output(self.elements.into())
    }

    /// Sorts a tile by each 16 bits of its keys, and last by the number of the row.
    fn short_rows(&self, passes: &mut Passes<'_>, tile: Tile) -> Result<()> {
        let (together, key_bits) = (
            (tile.len() / self.len).min(self.rows),
            8 * self.element.size(),
        );
        let (parts, dialect) = (key_bits.div_ceil(16), passes.profile.dialect);
        let mut pass = passes.pass("sort", self.rows.div_ceil(together), tile.threads);
        pass.residents = RESIDENTS;
        let keys = Keys::new(self, &mut pass, Input(0));
        let sorted = (self.elements).then(|| pass.write("sorted", moved(self.element), Output(0)));
        let positions = (self.positions).then(|| pass.write("order", I64, self.positions_output()));
        let [total, len, span, rounds, row_bits] = [
            ("total", self.rows * self.len),
            ("len", self.len),
            ("span", together * self.len),
            ("rounds", parts + usize::from(together > 1)),
            ("row_bits", together.next_power_of_two().ilog2() as usize),
        ]
        .map(|(name, number)| pass.index(name, number));
        pass.run(|body| {
            let ranker = Ranker::declare(body, tile, dialect);
            let start = body.define("start", group() * &span);
            let count = body.define("count", lesser(total - &start, span));
            body.striped(tile, |body, _, slot| {
                body.store(&ranker.words.at(&slot), word(index(BEYOND as usize), &slot));
            });
            let rounds = Rounds::up("part", index(0), rounds, 1).unrolled(Unroll::By(1));
            body.count(rounds, |body, part| {
                body.striped(tile, |body, _, slot| {
                    body.when(slot.lt(&count), |body| {
                        let place = ranker.words.at(slot);
                        let from = body.define("from", origin(place.load()));
                        let bits = body.define("bits", keys.buffer.at(&start + &from).load());
                        let of_key = keys.part(&bits, &(&part * 16), 0xffff);
                        let next = part.lt(parts).select(of_key, (&from / &len).to(U32));
                        body.store(&place, word(next, &from));
                    });
                });
                ranker.sort(
                    body,
                    part.lt(parts).select(index(key_bits.min(16)), row_bits),
                );
            });
            body.striped(tile, |body, _, slot| {
                body.when(slot.lt(count), |body| {
                    let from = body.define("from", origin(ranker.words.at(&slot).load()));
                    let to = body.define("to", &start + slot);
                    if let Some(sorted) = sorted {
                        body.store(&sorted.at(&to), keys.buffer.at(&start + &from).load());
                    }
                    if let Some(positions) = positions {
                        body.store(&positions.at(to), (from % len).to(I64));
                    }
                });
            });
        })
    }

    fn long_rows(&self, passes: &mut Passes<'_>, tile: Tile) -> Result<()> {
        // A digit has no more values than a group has threads.
        let (bits, word) = (tile.threads.ilog2() as usize, passes.index_type());
        let (total, rounds) = (
            self.rows * self.len,
            (8 * self.element.size()).div_ceil(bits),
        );
        let sum = Scan {
            op: ScanOp::Fold(BinaryOp::Add),
            from: word,
            element: word,
            lines: Lines::along(&[self.rows, self.len.div_ceil(tile.len()), tile.threads], 1),
        };
        let [counts, sums] = [(); 2].map(|()| passes.scratch(word, sum.lines.total()));
        let mut room =
            |element, is_used: bool| passes.scratch(element, if is_used { total } else { 1 });
        // Rounds go back and forth, and the last writes the first of each pair.
        let elements = [
            if self.elements {
                Output(0)
            } else {
                room(self.element, true)
            },
            room(self.element, rounds > 1),
        ];
        let order = [2, 1].map(|least| room(word, self.positions && rounds > least));

        let mut from = Input(0);
        for number in 0..rounds {
            let (side, shift) = ((rounds - 1 - number) % 2, number * bits);
            let round = Round {
                tile,
                bits,
                shift,
                from,
            };
            self.count(passes, round, counts)?;
            sum.add_to(passes, &[counts], sums)?;
            let order = [order[1 - side], order[side]];
            self.spread(passes, round, [sums, elements[side]], order)?;
            from = elements[side];
        }
        Ok(())
    }

    /// Writes how many of each tile's elements have each digit.
    fn count(&self, passes: &mut Passes<'_>, round: Round, to: Buffer) -> Result<()> {
        let (tile, word) = (round.tile, passes.index_type());
        let groups = self.rows * self.len.div_ceil(tile.len());
        let mut pass = passes.pass("sort_count", groups, tile.threads);
        let share = Share::new(self, &mut pass, round);
        let table = pass.write("table", word, to);
        pass.run(|body| {
            let counts = body.shared("counts", U32, tile.threads);
            let ([_, _, count], held) = share.read(body);
            body.store(&counts.at(thread()), 0);
            body.barrier();
            body.striped(tile, |body, u, slot| {
                body.when(slot.lt(count), |body| {
                    body.atomic(
                        "old",
                        Atomic::Add,
                        &counts.at(share.digit(&held.at(u).load())),
                        1,
                    );
                });
            });
            body.barrier();
            let own = table.at(group() * tile.threads + thread());
            body.store(&own, counts.at(thread()).load().to(word));
        })
    }

    /// Moves each tile's elements, and their positions from one buffer of `order` to the other. The
    /// first round makes up the positions, and the last writes them to the output instead.
    fn spread(
        &self,
        passes: &mut Passes<'_>,
        round: Round,
        [sums, to]: [Buffer; 2],
        order: [Buffer; 2],
    ) -> Result<()> {
        let (tile, word_type, element) = (round.tile, passes.index_type(), moved(self.element));
        let groups = self.rows * self.len.div_ceil(tile.len());
        let dialect = passes.profile.dialect;
        let mut pass = passes.pass("sort_spread", groups, tile.threads);
        pass.residents = RESIDENTS;
        let share = Share::new(self, &mut pass, round);
        let (sums, sorted) = (
            pass.read("sums", word_type, sums),
            pass.write("sorted", element, to),
        );
        let positions = self.positions.then(|| {
            let before = pass.read("order_before", word_type, order[0]);
            let after = pass.write("order_after", word_type, order[1]);
            (
                before,
                after,
                pass.write("order", I64, self.positions_output()),
            )
        });
        pass.run(|body| {
            let ranker = Ranker::declare(body, tile, dialect);
            let staged = body.shared("staged", U32, tile.len());
            let starts = body.shared("starts", Type::Index, tile.threads);
            let across = GroupSum::declare(body, "digits", Type::Index, tile.threads, dialect);
            let ([row, start, count], held) = share.read(body);

            // An element goes after the row's lesser digits and the earlier tiles' equal ones. Its
            // place in the sorted tile already counts the tile's own lesser digits.
            let sum = |tile_number: Expr| {
                sums.at(tile_number * tile.threads + thread())
                    .load()
                    .to(Type::Index)
            };
            let earlier = body.define("equal", start.gt(0).select(sum(group() - 1), 0));
            let all = sum((group() / &share.tiles + 1) * &share.tiles - 1);
            let others = body.define("others", all - (sum(group()) - &earlier));
            let [lesser_digits, _] = across.run(body, &others);
            body.store(&starts.at(thread()), &row + lesser_digits + earlier);

            body.striped(tile, |body, u, slot| {
                let digit = slot
                    .lt(&count)
                    .select(share.digit(&held.at(u).load()), BEYOND);
                body.store(&ranker.words.at(&slot), word(digit, &slot));
            });
            stage(body, tile, &staged, &held, 0);
            ranker.sort(body, index(round.bits));
            // Ranking leaves no registers for the upper halves, but the cache still has them. The
            // positions are written anew, or the compiler would keep those instead.
            if element.size() == 8 {
                body.striped(tile, |body, u, slot| {
                    let at = &row + &start + lesser(slot, &count - 1);
                    body.store(&held.at(u), share.keys.buffer.at(at).load());
                });
            }

            // Takes items whose low halves are staged, and gives each to `store` with its new place.
            let place = |body: &mut Body, held: &Place, store: &dyn Fn(&mut Body, Expr, Expr)| {
                let is_wide = held.at(0).ty() == U64.into();
                let taken = |slot: &Expr| staged.at(origin(ranker.words.at(slot).load())).load();
                body.block(None, |body| {
                    let low = is_wide.then(|| {
                        let low = body.registers("low", U32, ITEMS);
                        body.striped(tile, |body, u, slot| body.store(&low.at(u), taken(&slot)));
                        body.barrier();
                        stage(body, tile, &staged, held, 32);
                        body.barrier();
                        low
                    });
                    body.striped(tile, |body, u, slot| {
                        body.when(slot.lt(&count), |body| {
                            let first = starts.at(ranker.words.at(&slot).load() >> 16).load();
                            let to = body.define("to", first + &slot);
                            let join =
                                |low: Place| taken(&slot).to(U64) << 32 | low.at(u).load().to(U64);
                            store(body, to, low.map_or_else(|| taken(&slot), join));
                        });
                    });
                });
            };
            place(body, &held, &|body, to, bits| {
                body.store(&sorted.at(to), bits.to(element))
            });
            if let Some((before, after, result)) = positions {
                let held = body.registers("positions", word_type, ITEMS);
                body.striped(tile, |body, u, slot| {
                    let known = slot.lt(&count).and(share.shift.gt(0));
                    let own = before.at(&row + &start + &slot).load();
                    body.store(
                        &held.at(u),
                        known.select(own, (&start + slot).to(word_type)),
                    );
                });
                body.barrier();
                stage(body, tile, &staged, &held, 0);
                body.barrier();
                let is_last = (&share.shift + round.bits).ge(8 * element.size());
                place(body, &held, &|body, to, position| {
                    body.either(
                        is_last.clone(),
                        |body| body.store(&result.at(&to), position.to(I64)),
                        |body| body.store(&after.at(&to), &position),
                    );
                });
            }
        })
    }
}

/// Puts 32 bits of each striped item in shared memory, from which any thread can take them.
fn stage(body: &mut Body, tile: Tile, staged: &Place, held: &Place, shift: usize) {
    body.striped(tile, |body, u, slot| {
        body.store(&staged.at(slot), (held.at(u).load() >> shift).to(U32));
    });
}
