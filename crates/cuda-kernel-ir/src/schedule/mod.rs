//! Decides which thread computes which points of a fused kernel, and builds the [`Unit`] for it.
//!
//! | word | meaning |
//! |---|---|
//! | kernel | always the [`FusedKernel`]; what is built from it are *entries* |
//! | point | one set of coordinates in the kernel's domain |
//! | run | neighbouring points whose elements one access moves; `v` numbers its *lanes* |
//! | item | one of a thread's runs; `u` numbers them |
//! | live | within the domain, which the last groups overhang |
//! | counter | a variable that counts through some axes, and is divided to give their coordinates |
//! | held | read ahead into registers, so that many reads are in flight at once |
//! | tile | the rows and columns that one group computes |
//! | staged | read down a tile's columns, and handed along its rows through shared memory |
//! | team | the threads that share one result of a reduction; each is a *member* |
//! | batch | the items that a member reads, and then adds up, in one round |
//! | chunk | the values of a result that one team takes; a second entry combines the chunks |
//!
//! Take `a + b` over 1,000,003 `f32`s. `analysis` finds that both loads count up by one from an
//! aligned start, so a run has 4 lanes. `tile` sees no use for a tile, so `map` runs flat. One run
//! from each input puts enough bytes in flight, so a thread has one item: it starts at
//! `x = group * 1024 + thread * 4`, and is live if `x < points`. `items` holds the two runs, `values`
//! adds their lanes, and `map` stores the sums as a run. Group 0 also takes the 3 points that fill
//! no run. `arguments` has meanwhile noted that `points` is 1,000,000 and `rest` is 3, and makes a
//! launch of 977 groups of 256 threads.
//!
//! A number reaches an entry only as such an argument, so kernels that differ only in their numbers
//! have the same source.
//!
//! Each module uses only those before it: `analysis`, `arguments`, `writer`, `indexes`, `sample`,
//! `calls`, `accumulator`, `values`, `items`; then `tile` and `map`, or `teams`, `combine`, `reduce`
//! and `rows`, or `interior`, `window`, `pairs` and `stencil`; then `prologue`, and last `entries`, which chooses among them.

mod accumulator;
mod analysis;
mod arguments;
mod calls;
mod combine;
mod entries;
mod indexes;
mod interior;
mod items;
mod map;
mod pairs;
mod piece;
mod prologue;
mod reduce;
mod rows;
mod sample;
mod stencil;
mod teams;
mod tile;
mod turn;
mod values;
mod window;
mod writer;

use self::analysis::Analysis;
pub(crate) use self::analysis::NARROW;
use self::entries::Entries;
pub(crate) use self::piece::{PieceFunction, piece_functions};
pub(crate) use self::writer::{input_name, value_name};
use crate::error::{Result, unsupported};
use crate::fused::FusedKernel;
use crate::launch::Launch;
use crate::thread::Unit;
use crate::{Dialect, Profile, ScalarType};

/// The entries that compute a kernel, and how to run them.
#[derive(Debug)]
pub struct Scheduled {
    /// The entries and what they call, which are all that the source is printed from.
    pub unit: Unit,
    /// There are none if the outputs are empty.
    pub launches: Vec<Launch>,
    /// The bytes of each temporary buffer.
    pub scratch: Vec<u64>,
}

/// The first half of [`generate`](crate::generate()), for a caller that may have the source already.
///
/// # Errors
/// As for that.
pub fn schedule(kernel: &FusedKernel, profile: &Profile) -> Result<Scheduled> {
    let callees = calls::named(kernel)?;
    let analysis = Analysis::new(kernel, &callees, profile);
    let mut elements = analysis.used.iter().map(|&node| kernel.element(node));
    if let Some(element) =
        elements.find(|element| !profile.has_f64 && element.scalar.real() == ScalarType::F64)
    {
        let message =
            format!("the kernel computes with {element}, but the device has no double precision");
        return Err(unsupported(message));
    }

    let Entries { list, scratch } = Entries::of(&analysis)?;
    let (entries, mut launches): (Vec<_>, Vec<_>) = list.into_iter().unzip();
    launches.retain(|launch| launch.groups[0] > 0);
    let index = analysis.index_type();
    let called = callees.into_iter().map(|callee| callee.function);
    let functions = called.chain(entries).collect();
    let mut scheduled = Scheduled {
        unit: Unit { index, functions },
        launches,
        scratch,
    };
    if kernel.structure.turns && profile.dialect == Dialect::Cuda {
        turn::add(&mut scheduled);
    }
    Ok(scheduled)
}
