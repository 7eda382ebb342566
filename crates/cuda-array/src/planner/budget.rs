//! How large one kernel may grow. An expression that needs more is cut.

use super::draft::Draft;
use super::index::{Derived, Indexer};

/// Nodes in a kernel, counted once for each place where they are read. It bounds compile time.
const VISITS: usize = 224;
/// Further visits for light operations, most of which become no instruction.
const LIGHT_VISITS: usize = 128;
/// How many of those other operations may use, once that many have become none.
const FORWARDED: usize = 64;
/// Loads in a kernel. It bounds the registers that a thread needs.
const LOADS: usize = 64;
/// Divisions of coordinates, and those with folds, which cost less.
const QUOTIENTS: usize = 12;
const DERIVED: usize = 48;
/// Concatenations in a kernel. Every point pays for every part.
const JOINS: usize = 15;
/// Outputs of a kernel that does not reduce. It is enough for a cut through a 5 × 5 median.
pub(super) const OUTPUTS: usize = 32;
/// Outputs of a kernel that reduces. Each takes an accumulator and shared memory.
pub(super) const REDUCTIONS: usize = 16;
/// A draft closes once it loads this many values that the kernel before it uses too.
const BORROWED: usize = 6;
/// Bytes of arguments left for the back end's own.
const SPARE_BYTES: usize = 256;

/// Whether a draft can take one more node.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fit {
    Fits,
    /// It has grown too large, and should be cut.
    Full,
    /// It cannot take this node, and cutting it would not help.
    Refused,
}

/// What a kernel holds besides its indexing. A visit that is not fused yet counts as a load, so
/// it is always possible to stop.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub(super) visits: usize,
    /// The visits that became no instruction.
    pub(super) forwarded: usize,
    pub(super) loads: usize,
    /// Buffers and scalars.
    pub(super) arguments: usize,
    pub(super) joins: usize,
    /// The forms and the other numbers of samplers.
    pub(super) forms: usize,
    pub(super) numbers: usize,
    /// Loads of values that the kernel which writes them uses too.
    pub(super) borrowed: usize,
    /// Whether the draft has been cut.
    pub(super) cut: bool,
}

impl Usage {
    /// Whether a kernel is within bounds once it has taken a node, which may be `light`.
    ///
    /// Only light nodes may use the last eighth of each bound, or join a closed draft. Otherwise
    /// each view of an input that a full kernel reads would have to be copied.
    pub(super) fn fit(&self, indexer: &Indexer, parameter_bytes: usize, light: bool) -> Fit {
        let is_closed = self.cut || self.borrowed >= BORROWED;
        if (is_closed && !light) || self.joins > JOINS || !are_few(indexer.quotients.iter()) {
            return Fit::Refused;
        }
        let share = |limit: usize| if light { limit } else { limit - limit / 8 };
        let numbers = self.numbers_with(indexer);
        let fits = self.visits <= VISITS + LIGHT_VISITS
            && (light || self.visits - self.forwarded.min(FORWARDED) <= VISITS)
            && self.loads <= share(LOADS)
            && 8 * numbers + 16 * self.arguments <= share(parameter_bytes - SPARE_BYTES);
        match (fits, is_closed) {
            (true, _) => Fit::Fits,
            (false, false) => Fit::Full,
            (false, true) => Fit::Refused,
        }
    }

    /// Whether one kernel is within bounds if it does the work of several drafts.
    pub(super) fn fit_together<'a>(
        drafts: impl Iterator<Item = &'a Draft> + Clone,
        parameter_bytes: usize,
    ) -> bool {
        let total = |of: fn(&Draft) -> usize| drafts.clone().map(of).sum::<usize>();
        let bytes = total(|draft| {
            8 * draft.usage.numbers_with(&draft.indexer) + 16 * draft.usage.arguments
        });
        total(|draft| draft.usage.visits) <= VISITS
            && total(|draft| draft.usage.loads) <= LOADS
            && total(|draft| draft.usage.joins) <= JOINS
            && bytes <= parameter_bytes - SPARE_BYTES
            && are_few(drafts.flat_map(|draft| &draft.indexer.quotients))
    }

    fn numbers_with(&self, indexer: &Indexer) -> usize {
        self.forms * (indexer.width() + 1) + indexer.numbers + indexer.domain.len() + self.numbers
    }
}

fn are_few<'a>(quotients: impl Iterator<Item = &'a Derived> + Clone) -> bool {
    quotients.clone().count() <= DERIVED
        && quotients.filter(|(_, _, fold)| fold.is_none()).count() <= QUOTIENTS
}
