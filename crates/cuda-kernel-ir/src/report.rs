//! How a kernel tells the host of an index that is outside its axis, or of a closure's panic.
//!
//! A device has one record of [`WORDS`] `u32`s, which start as zeros. The first thread to meet such
//! an index claims the record and fills it, and the host reads it when it next waits.
//! A panic has words of its own, which are claimed in the same way.

use std::fmt;

use crate::ScalarType::{I64, U32, U64};
use crate::fused::messages;
use crate::thread::{Atomic, Build, Expr, Place};

/// The length of a record: whether it is claimed, the halves of the index and of the length, and
/// then the words of a panic.
pub const WORDS: usize = PANIC + 2 + 2 * MOST_SHOWN;
/// Where a panic starts: its site or 0, its callee's ticket, and the halves of each value shown.
const PANIC: usize = 5;
const MOST_SHOWN: usize = 8;

/// An index, and the length of the axis that it is outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stray {
    /// The index. An unsigned one that does not fit is the greatest that does.
    pub index: i64,
    /// The length.
    pub len: u64,
}

impl Stray {
    /// What a record holds, if it has been claimed.
    pub fn of([claimed, a, b, c, d, ..]: [u32; WORDS]) -> Option<Self> {
        (claimed != 0).then(|| Self {
            index: join(a, b) as i64,
            len: join(c, d),
        })
    }
}

impl fmt::Display for Stray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { index, len } = *self;
        let more = if index == i64::MAX { " or more" } else { "" };
        write!(f, "index {index}{more} is outside an axis of length {len}")
    }
}

impl std::error::Error for Stray {}

fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// The message of the panic that a record holds, if it has one.
pub fn panic_in(words: &[u32; WORDS]) -> Option<String> {
    let (site, ticket) = (words[PANIC], words[PANIC + 1]);
    let messages = messages(ticket).filter(|_| site != 0)?;
    let halves = words[PANIC + 2..].chunks_exact(2);
    let shown = Vec::from_iter(halves.map(|pair| join(pair[0], pair[1])));
    Some(messages(site, &shown))
}

/// Adds the statements that report a panic at `site`, unless that is 0 or another has been.
pub fn write_panic(
    body: &mut impl Build,
    record: &Place,
    ticket: Expr,
    site: Expr,
    shown: &[Expr],
) {
    assert!(shown.len() <= MOST_SHOWN, "a panic shows {shown:?}");
    body.when(site.differs(0), |body| {
        let unclaimed = Atomic::ExchangeIf(Expr::whole(U32, 0));
        let before = body.atomic("before", unclaimed, &record.at(PANIC), site);
        body.when(before.equals(0), |body| {
            body.store(&record.at(PANIC + 1), ticket);
            for (word, number) in (PANIC + 2..).step_by(2).zip(shown) {
                store_halves(body, record, word, number);
            }
        });
    });
}

fn store_halves(body: &mut impl Build, record: &Place, word: usize, number: &Expr) {
    body.store(&record.at(word), number.to(U32));
    body.store(&record.at(word + 1), (number >> 32).to(U32));
}

/// The `u64` position that an `i64` index names, counting a negative one from the end. It is below
/// `len` only if the index is inside.
pub(crate) fn position(index: &Expr, len: &Expr) -> Expr {
    index.to(U64) + index.lt(0).select(len.to(U64), 0)
}

/// Adds the statements that report a stray index, unless another has been.
pub(crate) fn write(body: &mut impl Build, record: &Place, index: &Expr, len: &Expr) {
    debug_assert_eq!(index.ty(), I64.into());
    let claimed = body.atomic("claimed", Atomic::Exchange, &record.at(0), 1);
    body.when(claimed.equals(0), |body| {
        for (word, number) in [(1, index.to(U64)), (3, len.to(U64))] {
            store_halves(body, record, word, &number);
        }
    });
}
