//! Divides a reduction among threads and groups.

use super::accumulator::Accumulator;
use super::analysis::Analysis;

/// The bytes that each thread should have on their way from memory.
const BYTES_IN_FLIGHT: usize = 64;
/// The most points in a batch, whose sum is not compensated.
const BATCH_POINTS: usize = 32;
/// Cutting aims at this many groups for each compute unit.
const GROUPS_PER_UNIT: u64 = 16;
/// The fewest batches that make a chunk, or a larger team, worth its tree.
const BATCHES_PER_CHUNK: u64 = 4;
/// The threads side by side across columns.
const COLUMN_THREADS: u64 = 32;
/// The same in the second round, which has no chunks to spread it over the device.
const FINAL_COLUMN_THREADS: u64 = 4;
/// Where loads run along different axes, a group covers this many points along each, so that the
/// cache serves both.
pub(super) const PATCH: u64 = 16;

pub(super) struct Teams {
    pub(super) columns: bool,
    /// The axes, in the order in which they are counted.
    pub(super) kept: Vec<usize>,
    pub(super) reduced: Vec<usize>,
    /// The length of a row, if values are taken down the columns of strips of [`PATCH`] rows.
    pub(super) strip_row: Option<u64>,
    /// The items of one batch, and the points in each.
    pub(super) count: usize,
    pub(super) width: usize,
    pub(super) threads: usize,
    pub(super) team: usize,
    /// The values in each chunk.
    pub(super) chunk: u64,
    pub(super) chunks: u64,
    /// The groups that cover the results once.
    pub(super) tiles: u64,
}

impl Teams {
    /// The width of a run across the results, and along the values.
    pub(super) fn widths(&self) -> (usize, usize) {
        if self.columns {
            (self.width, 1)
        } else {
            (1, self.width)
        }
    }

    pub(super) fn axis(&self) -> usize {
        let axes = if self.columns {
            &self.kept
        } else {
            &self.reduced
        };
        axes[axes.len() - 1]
    }
}

/// Orders the axes by how the loads run, and says whether to work by columns.
pub(super) fn orient(
    analysis: &Analysis<'_>,
    keep_positions: bool,
) -> (Vec<usize>, Vec<usize>, bool) {
    let kernel = analysis.kernel;
    let mut kept: Vec<_> = (0..kernel.kept()).collect();
    let mut reduced: Vec<_> = (kernel.kept()..kernel.domain.len()).collect();
    // What it costs to have neighbouring threads follow an axis: the bytes between their reads.
    let waste = |axis: usize| -> u64 {
        let loads =
            (analysis.addresses()).map(|(node, address)| (kernel.element(node).size(), address));
        let stores = (analysis.stores()).map(|(size, layout)| (size, &kernel.forms[layout]));
        let gaps = loads.chain(stores).map(|(size, address)| {
            let size = size as u64;
            address
                .step(axis)
                .unsigned_abs()
                .saturating_mul(size)
                .clamp(size, 128)
        });
        if kernel.extent(axis) > 1 {
            gaps.sum()
        } else {
            u64::MAX
        }
    };
    let move_best_last = |axes: &mut Vec<usize>| {
        if let Some(best) = (0..axes.len())
            .rev()
            .min_by_key(|&position| waste(axes[position]))
        {
            axes[best..].rotate_left(1);
        }
    };
    if !keep_positions {
        move_best_last(&mut reduced);
    }
    let mut across = kept.clone();
    move_best_last(&mut across);
    let columns = across
        .last()
        .is_some_and(|&axis| waste(axis) < waste(reduced[reduced.len() - 1]));
    if columns {
        kept = across;
    }
    (kept, reduced, columns)
}

/// The axis along which some load runs, if following `followed` would waste most of its reads.
fn crossing_axis(analysis: &Analysis<'_>, followed: usize) -> Option<usize> {
    let domain = &analysis.kernel.domain;
    let strided = analysis
        .addresses()
        .filter(|(_, address)| address.step(followed).unsigned_abs() >= PATCH);
    let mut fastest =
        strided.filter_map(|(_, address)| analysis.axes_by_step(address).first().copied());
    fastest.find(|&axis| analysis.large && axis != followed && domain[axis] as u64 >= PATCH)
}

pub(super) fn divide(analysis: &Analysis<'_>, may_cut: bool) -> Teams {
    let (kernel, profile) = (analysis.kernel, analysis.profile);
    let accumulators = Accumulator::all(kernel, 1);
    let keep_positions = accumulators.iter().any(Accumulator::has_position);
    let (kept, reduced, columns) = orient(analysis, keep_positions);
    let (results, values) = (kernel.count(&kept), kernel.count(&reduced));
    let axis = if columns {
        kept[kept.len() - 1]
    } else {
        reduced[reduced.len() - 1]
    };

    let crossing = crossing_axis(analysis, axis).filter(|_| !columns);
    let strip_row = reduced.iter().position(|&axis| Some(axis) == crossing);
    let strip_row = strip_row.map(|position| kernel.count(&reduced[position + 1..]));

    let sizes = accumulators.iter().map(|one| one.scalar.size());
    let sizes: Vec<_> = sizes.filter(|_| columns).collect();
    let width = analysis.run_width(
        axis,
        &analysis.reads,
        &sizes,
        !columns && reduced.len() == 1,
    );
    let wanted = BYTES_IN_FLIGHT.div_ceil(width * analysis.streamed_bytes(axis).max(1));
    let (across, along) = if columns { (width, 1) } else { (1, width) };
    let mut wanted = wanted.next_power_of_two().min(BATCH_POINTS / width);
    if analysis.large && values <= 4 * along as u64 {
        wanted = wanted.min(4);
    }
    let count = analysis.item_count(width, wanted);

    let bytes: usize = Accumulator::all(kernel, across)
        .iter()
        .map(|one| one.local_bytes() + 1)
        .sum();
    let threads = profile
        .group_size
        .min(1 << (profile.local_bytes / bytes).max(1).ilog2());
    let runs = results.div_ceil(across as u64);
    let batches = values.div_ceil((count * along) as u64);
    // Where the results alone fill the device, a thread is better off with several batches.
    let busy = runs >= profile.compute_units * GROUPS_PER_UNIT;
    let useful = if busy {
        batches.div_ceil(BATCHES_PER_CHUNK)
    } else {
        batches
    };
    let most = match columns {
        true if may_cut => threads as u64 / runs.next_power_of_two().min(COLUMN_THREADS),
        true => threads as u64 / runs.next_power_of_two().min(FINAL_COLUMN_THREADS),
        false if crossing.is_some() && crossing == kept.last().copied() => threads as u64 / PATCH,
        false => threads as u64,
    };
    // The threads of a row share a line of memory, unless one batch covers the row.
    let least = if columns { 1 } else { batches.min(8) };
    let team = useful.max(least).next_power_of_two().min(most).max(1);
    let tiles = runs.div_ceil(threads as u64 / team);

    let rounds = batches.div_ceil(team);
    let wanted = profile.compute_units * GROUPS_PER_UNIT / tiles.max(1);
    let cut = may_cut && results > 0 && wanted >= 3 && rounds >= 4 * BATCHES_PER_CHUNK;
    let rounds_each = if cut {
        // Shorter chunks are better than idle compute units.
        let least = (rounds * tiles / profile.compute_units).clamp(1, BATCHES_PER_CHUNK);
        rounds.div_ceil(wanted).max(least)
    } else {
        rounds.max(1)
    };
    let chunk = rounds_each * team * (count * along) as u64;
    let chunks = rounds.div_ceil(rounds_each).max(1);
    Teams {
        columns,
        kept,
        reduced,
        strip_row,
        count,
        width,
        threads,
        team: team as usize,
        chunk,
        chunks,
        tiles,
    }
}
