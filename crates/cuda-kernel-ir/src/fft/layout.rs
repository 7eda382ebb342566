//! Chooses the stages of a transform, the threads that share a line, and the lines of a group.

use super::Transform;
use super::piece::NEAR;
use crate::{Dialect, Profile, ScalarType};

/// The largest prime that is a radix.
pub const LARGEST_PRIME: usize = 13;
/// The largest radix. One thread can always transform this many points by itself.
const LARGEST_RADIX: usize = 16;
/// The bytes that one pass over the banks of shared memory moves, and a line of the cache holds.
const BANK_BYTES: usize = 128;
/// The fewest bytes that move between the caches.
const SECTOR_BYTES: usize = 32;
/// The threads that a group has if its lines are short.
const USUAL_THREADS: usize = 128;

/// The most that one group can have. Other kernels keep to the lower limits of a [`Profile`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Limits {
    /// Threads.
    pub threads: usize,
    /// Bytes of shared memory.
    pub shared_bytes: usize,
    /// Registers of 32 bits.
    pub registers: usize,
}

impl Limits {
    /// Those of a device of which only the profile is known.
    pub fn of(profile: &Profile) -> Self {
        Self {
            threads: profile.group_size,
            // NVIDIA's OpenCL keeps a few bytes of what it reports.
            shared_bytes: profile.local_bytes.saturating_sub(64).min(128 << 10),
            registers: 64 << 10,
        }
    }

    /// Whether one group can transform a line of this length, which may have a `real` side.
    pub fn fits(&self, len: usize, real: bool, complex: ScalarType) -> bool {
        let core = core_len(len, real);
        let has_room = || {
            core <= LARGEST_RADIX * self.threads
                && (core + 1) * complex.size() <= self.shared_bytes
                // Half of the registers hold the points.
                && core * complex.size() <= 2 * self.registers
        };
        len >= 2 && is_smooth(len) && (len <= LARGEST_RADIX || has_room())
    }
}

/// Whether a positive length has no prime factor above [`LARGEST_PRIME`].
pub fn is_smooth(mut len: usize) -> bool {
    len >>= len.trailing_zeros();
    for factor in [3, 5, 7, 11, LARGEST_PRIME] {
        while len.is_multiple_of(factor) {
            len /= factor;
        }
    }
    len == 1
}

/// Whether real points go through the core in pairs.
pub(super) fn is_packed(len: usize, real: bool) -> bool {
    real && len.is_multiple_of(2) && len > LARGEST_RADIX
}

fn core_len(len: usize, real: bool) -> usize {
    len >> u32::from(is_packed(len, real))
}

pub(super) struct Layout {
    pub(super) packed: bool,
    /// The core's length.
    pub(super) len: usize,
    /// The stages of the first round. Each further round takes them in the opposite order.
    pub(super) radices: Vec<usize>,
    pub(super) members: usize,
    /// The lines in a bundle, and the bundles in a group.
    pub(super) bundle: usize,
    pub(super) bundles: usize,
    /// The elements of shared memory for each line, or 0 if none is needed.
    pub(super) pitch: usize,
    /// See [`Function::residents`](crate::thread::Function::residents).
    pub(super) residents: u32,
    /// How many elements of one line lie in different banks.
    banks: usize,
}

impl Layout {
    pub(super) fn choose(transform: &Transform, profile: &Profile) -> Self {
        let (real, size) = (transform.kinds[0].is_real(), transform.complex.size());
        let mut limits = transform.limits;
        if profile.dialect == Dialect::OpenCl {
            // Its compiler may have asked for smaller groups.
            limits.threads = limits.threads.min(profile.group_size);
        }
        let (packed, len) = (
            is_packed(transform.len, real),
            core_len(transform.len, real),
        );
        let room = limits.shared_bytes / size;
        let (radices, members) = match len < room {
            true => stages(len, size, limits.threads),
            false => (vec![len], 1),
        };
        let exchanges = packed || radices.len() > 1;
        let most_lines = (limits.threads / members)
            .min(if exchanges {
                room / (len + 1)
            } else {
                usize::MAX
            })
            .min((2 * limits.registers / (len * size)).max(1));

        let wanted = match Crossing::of(transform) {
            Crossing::None => 1,
            Crossing::Minor => (256 / members).clamp(SECTOR_BYTES / 2 / size, SECTOR_BYTES / size),
            Crossing::Some => (256 / members).clamp(SECTOR_BYTES / size, 2 * SECTOR_BYTES / size),
            Crossing::All => (512 / members).clamp(2 * SECTOR_BYTES / size, BANK_BYTES / size),
        };
        let bundle = 1 << wanted.min(most_lines).ilog2();
        let idle = |bundles: &usize| {
            let threads = bundles * bundle * members;
            let used = 32 * threads / threads.next_multiple_of(32);
            (
                31usize.saturating_sub(used),
                threads.abs_diff(USUAL_THREADS),
            )
        };
        let most_bundles = (most_lines / bundle).min(5 * USUAL_THREADS / 2 / (bundle * members));
        let bundles = (1..=most_bundles).min_by_key(idle).unwrap_or(1);

        let mut layout = Self {
            packed,
            len,
            radices,
            members,
            bundle,
            bundles,
            pitch: 0,
            residents: 1,
            banks: (BANK_BYTES / (size * bundle)).max(1),
        };
        if exchanges {
            layout.pitch = room / layout.lines();
            layout.pitch = layout.least_pitch(transform.kinds.len());
        }
        let held = (layout.radices.iter()).map(|&radix| radix * layout.butterflies(radix));
        let registers = held.max().unwrap_or(1) * size / 4 + 8 * size / 2;
        let by_registers = limits.registers / (registers * layout.threads().next_multiple_of(32));
        let by_memory = room / layout.shared_len().max(1);
        let by_threads = limits.threads / layout.threads().next_multiple_of(32);
        layout.residents = by_registers.min(by_memory).min(by_threads).clamp(1, 16) as u32;
        layout
    }

    /// The lines of a group.
    pub(super) fn lines(&self) -> usize {
        self.bundle * self.bundles
    }

    pub(super) fn threads(&self) -> usize {
        self.lines() * self.members
    }

    pub(super) fn shared_len(&self) -> usize {
        self.lines() * self.pitch
    }

    /// How many butterflies of a stage each member takes. The last may be one too many.
    pub(super) fn butterflies(&self, radix: usize) -> usize {
        (self.len / radix).div_ceil(self.members)
    }

    pub(super) fn radices_of(&self, round: usize) -> Vec<usize> {
        let mut radices = self.radices.clone();
        if round % 2 == 1 {
            radices.reverse();
        }
        radices
    }

    /// The unused elements after each `span * radix` in the exchange that follows a stage, where the
    /// earlier stages' radices multiply to `span`. It is the least that spreads accesses best.
    pub(super) fn padding(&self, span: usize, radix: usize) -> usize {
        let run = span * radix;
        let passes = |address: &dyn Fn(usize) -> usize| -> usize {
            let starts = (0..self.members.min(64)).step_by(self.banks);
            let each = starts.map(|start| {
                let mut counts = [0; BANK_BYTES / 8];
                for member in start..(start + self.banks).min(self.members) {
                    counts[address(member) % self.banks] += 1;
                }
                counts.into_iter().max().unwrap_or(0)
            });
            each.sum()
        };
        let cost = |&padding: &usize| {
            passes(&|member| member / span * (run + padding) + member % span)
                + passes(&|member| member + member / run * padding)
        };
        let fits = |padding: &usize| self.len / run * (run + padding) <= self.pitch;
        let choices = (0..self.banks.min(run / 4 + 2)).filter(fits);
        choices.min_by_key(cost).unwrap_or(0)
    }

    /// The pitch that the exchanges need, given that `self.pitch` is the most that there can be.
    fn least_pitch(&self, rounds: usize) -> usize {
        let mut pitch = self.len + usize::from(self.packed);
        for radices in (0..rounds).map(|round| self.radices_of(round)) {
            let mut span = 1;
            for &radix in &radices[..radices.len() - 1] {
                pitch = pitch.max(self.len + self.len / (span * radix) * self.padding(span, radix));
                span *= radix;
            }
        }
        // Each bundle then starts in the bank after those of the members before it.
        let mut larger = (pitch..=self.pitch).take(self.banks);
        let spread = larger.find(|pitch| pitch % self.banks == self.members % self.banks);
        spread.filter(|_| self.bundles > 1).unwrap_or(pitch)
    }
}

/// Which accesses find their neighbours in memory in the next line, rather than at the next point.
enum Crossing {
    None,
    /// Only some between two rounds, or those of a buffer whose lines are interleaved.
    Minor,
    Some,
    All,
}

impl Crossing {
    fn of(transform: &Transform) -> Self {
        let last = transform.pieces.len() - 1;
        let (mut minor, mut across, mut along) = (false, false, false);
        for (number, piece) in transform.pieces.iter().enumerate() {
            for load in piece.loads() {
                let form = &piece.kernel.forms[load.address];
                let [line, point] = [0, 1].map(|axis| form.step(axis).unsigned_abs());
                let is_given = Some(load.input) == piece.given;
                if Some(load.input) == piece.interleaved {
                    minor = true;
                    continue;
                }
                if line == 0 || point == 0 || (is_given && number < last) {
                    continue;
                }
                match (line < point && line <= NEAR, is_given || number == 0) {
                    (true, true) => across = true,
                    (true, false) => minor = true,
                    (false, _) => along = true,
                }
            }
        }
        let is_interleaved = transform.pieces.iter().any(|it| it.interleaved.is_some());
        match (across, along) {
            (true, false) if !is_interleaved => Self::All,
            (true, _) => Self::Some,
            (false, _) if minor => Self::Minor,
            (false, _) => Self::None,
        }
    }
}

/// The cheapest radices for a core whose elements have `size` bytes, and the members of a line.
fn stages(len: usize, size: usize, most_threads: usize) -> (Vec<usize>, usize) {
    let mut all = Vec::new();
    factorisations(len, &mut Vec::new(), &mut all);
    let cost = |radices: &[usize], members: usize| {
        let held = |radix: usize| radix * (len / radix).div_ceil(members);
        let points = radices.iter().map(|&radix| held(radix)).max().unwrap_or(1);
        let work: usize = (radices.iter().map(|&radix| held(radix) * stage_cost(radix))).sum();
        // Many points take too many registers, and few keep too little on its way from memory.
        let awkward =
            4 * points.saturating_sub(LARGEST_RADIX) + 3 * (96 / size).saturating_sub(points);
        // Few members read and write too little of a long line at once.
        let scattered = match (members * size, len * size) {
            (..SECTOR_BYTES, line) if line > SECTOR_BYTES => 200 * SECTOR_BYTES / (members * size),
            (run, line) if run < 2 * SECTOR_BYTES && line > BANK_BYTES => 60,
            _ => 0,
        };
        work * members * (100 + awkward + scattered)
    };
    let choices = all.iter().flat_map(|radices| {
        let counts = radices.iter().map(|radix| len / radix);
        let members = counts.flat_map(|count| (1..=4).map(move |each| count.div_ceil(each)));
        members.map(move |members| (radices, members.min(most_threads)))
    });
    let best = choices.min_by_key(|&(radices, members)| cost(radices, members));
    let (radices, members) = best.expect("a smooth length has factors");
    (radices.clone(), members)
}

/// Roughly the instructions that a stage takes for each point, with its twiddles and its exchange.
fn stage_cost(radix: usize) -> usize {
    const BUTTERFLY: [usize; LARGEST_RADIX + 1] =
        [0, 0, 2, 4, 4, 7, 6, 10, 7, 10, 9, 14, 8, 16, 12, 11, 10];
    BUTTERFLY[radix] + 14 + 16 / radix
}

/// Adds each way to go on from `chosen` to `len` more, with no radix above the one before it.
fn factorisations(len: usize, chosen: &mut Vec<usize>, all: &mut Vec<Vec<usize>>) {
    if len == 1 {
        return all.push(chosen.clone());
    }
    let largest = chosen.last().copied().unwrap_or(LARGEST_RADIX);
    for radix in (2..=largest).rev().filter(|&one| len.is_multiple_of(one)) {
        // Two small stages are better made one, unless they are the only ones.
        if chosen.len() < 2 || radix * largest > LARGEST_RADIX {
            chosen.push(radix);
            factorisations(len / radix, chosen, all);
            chosen.pop();
        }
    }
}
