//! Entries for kernels that read their inputs at neighbouring places, or off the alignment.
//!
//! Most groups take a tile of the [`Interior`], where nothing needs a check. A thread there has a few
//! rows of neighbouring points. It reads the [`Window`] that they need into registers, each element
//! once and in the widest accesses, and the compiler then shares whatever its points compute alike.
//! The last groups take the rest of the domain, its *border*, with a point for each thread.
//!
//! A *line* is the trailing axes, counted as one so that a picture's channels do not cut it short.
//! The axis before them counts rows, and any before that count layers.

use std::ops::Range;

use super::accumulator::Accumulator;
use super::analysis::Analysis;
use super::arguments::Grid;
use super::combine::Combining;
use super::interior::Interior;
use super::items::Items;
use super::pairs;
use super::reduce::combine_groups;
use super::window::{Window, aligned_run};
use super::writer::{Counter, Known, Scope, Unrolled, Writer, index};
use crate::fused::{Form, Pass, ValueId};
use crate::thread::{Build, Expr, Name, Type, WARP};

/// A line takes in further axes while it is shorter than this.
const SHORT_LINE: i64 = 32;
/// The border may have one in this many of the points.
const BORDER_SHARE: i64 = 4;
/// The bytes of one input that each thread should have on their way from memory.
const BYTES_IN_FLIGHT: usize = 64;
/// The rows that a thread should have: the least, the most to fill memory's queues, and the most.
const ROWS: [usize; 3] = [4, 8, 16];
/// From this many points on, taller tiles still fill the device.
const LONG_REDUCTION: u64 = 1 << 21;
/// The most bytes of registers that a thread's windows take.
const WINDOW_BYTES: usize = 512;
/// The most instructions, roughly, that unrolling may lead to.
const UNROLLED_COST: usize = 3400;
/// The threads across a tile: where rows share little, and where they share much.
const ACROSS: [usize; 2] = [128, 32];

pub(super) struct Stencil {
    /// The first axis of a line.
    line: usize,
    /// The extent of each axis before the line and then of the line, with the part that tiles cover.
    spans: Vec<(i64, Range<i64>)>,
    guards: Vec<bool>,
    windows: Vec<Window>,
    /// The outputs that have an element for each point, and how many of those one access stores.
    outputs: Vec<usize>,
    stored_run: usize,
    in_pairs: bool,
    /// The rows and columns of a thread's points, and of a group's threads.
    points: [usize; 2],
    threads: [usize; 2],
}

fn len(range: &Range<i64>) -> i64 {
    range.end - range.start
}

/// The step of each axis in a dense buffer of the domain.
fn dense_steps(domain: &[usize]) -> Vec<i64> {
    let after = |axis: usize| domain[axis + 1..].iter().product::<usize>() as i64;
    (0..domain.len()).map(after).collect()
}

/// The loads that count up along a line. It is `None` if some other read would waste what it fetches.
fn loads_along(
    analysis: &Analysis<'_>,
    interior: &Interior,
    line: usize,
) -> Option<Vec<(ValueId, Form)>> {
    let (kernel, mut loads) = (analysis.kernel, Vec::new());
    let dense = dense_steps(&kernel.domain);
    for &read in &analysis.reads {
        let load = analysis.load(read)?;
        if load.guard.is_some_and(|guard| !interior.guards[guard]) {
            continue;
        }
        let address = interior.affine(&kernel.forms[load.address])?;
        let moves = |axis: usize| address.steps[axis] != 0;
        if address.steps[line..] == dense[line..] {
            loads.push((read, address));
        } else if moves(dense.len() - 1) && moves(dense.len().saturating_sub(2)) {
            return None;
        }
    }
    Some(loads)
}

impl Stencil {
    /// How to run a kernel that reduces all of its axes or none, if windows gain anything.
    pub(super) fn fit(analysis: &Analysis<'_>) -> Option<Self> {
        let kernel = analysis.kernel;
        let (domain, reduces) = (&kernel.domain, kernel.structure.reduced_axes > 0);
        if !analysis.large || analysis.reads.is_empty() || (reduces && kernel.kept() > 0) {
            return None;
        }
        let (dense, all) = (dense_steps(domain), &kernel.structure.outputs);
        let is_dense =
            |(_, layout): (usize, usize)| kernel.forms[layout].significant_steps() == dense;
        if !analysis.stores().all(is_dense)
            || Accumulator::all(kernel, 1)
                .iter()
                .any(Accumulator::has_position)
        {
            return None;
        }
        let interior = Interior::of(kernel)?;
        let mut line = domain.len() - 1;
        while line > 0
            && dense[line - 1] < SHORT_LINE
            && len(&interior.bounds[line]) == domain[line] as i64
        {
            line -= 1;
        }
        let windows = Window::group(analysis, line, loads_along(analysis, &interior, line)?);

        let outputs =
            Vec::from_iter((0..all.len()).filter(|&number| !reduces || all[number].per_point));
        let stored = Vec::from_iter(
            outputs
                .iter()
                .map(|&number| kernel.element(all[number].value).size()),
        );
        let stored_runs = stored
            .iter()
            .map(|&size| aligned_run(analysis, size, &dense[..line]));
        let run = windows
            .iter()
            .map(|window| window.run)
            .chain(stored_runs.clone())
            .min()?;
        let plain = analysis.widest_run(
            domain.len() - 1,
            &analysis.reads,
            &stored,
            domain.len() == 1,
            usize::MAX,
        );
        if run <= plain && windows.iter().all(|window| window.taps.len() == 1) {
            return None;
        }

        let widest = windows.iter().map(|window| window.element.size()).max()?;
        let in_pairs = run >= pairs::LEAST_COLUMNS && pairs::suits(analysis, &windows);
        let (size, columns) = ((line > 0).then_some(widest), run.max(4 / widest));
        let points = Self::points(
            analysis,
            &windows,
            size,
            [columns, 1 + usize::from(in_pairs)],
        );
        let mut spans = Vec::from_iter((0..=line).map(|axis| {
            let (bounds, scale) = (
                &interior.bounds[axis],
                if axis == line { dense[line] } else { 1 },
            );
            (
                domain[axis] as i64 * scale,
                bounds.start * scale..bounds.end * scale,
            )
        }));
        let columns = &mut spans[line].1;
        columns.start = (columns.start as u64).next_multiple_of(points[1] as u64) as i64;
        for ((_, span), &each) in spans.iter_mut().rev().zip(points.iter().rev()) {
            span.end -= len(span).rem_euclid(each as i64);
        }
        let covered: i64 = spans.iter().map(|(_, span)| len(span).max(0)).product();
        let all_points = kernel.points() as i64;
        if all_points - covered > all_points / BORDER_SHARE || len(&spans[line].1) < SHORT_LINE / 2
        {
            return None;
        }

        let group = analysis.profile.group_size;
        let shares_rows = windows.iter().any(|window| window.halo() > 2);
        let in_line = (len(&spans[line].1) as usize / points[1]).next_power_of_two();
        let across = match line {
            0 => group,
            _ => {
                let down = (len(&spans[line - 1].1) as usize / points[0]).next_power_of_two();
                ACROSS[usize::from(shares_rows)]
                    .min(in_line)
                    .max(group / down)
                    .min(group)
            }
        };
        Some(Self {
            line,
            spans,
            guards: interior.guards,
            windows,
            outputs,
            stored_run: stored_runs.fold(points[1], usize::min),
            in_pairs: in_pairs && points[1] >= pairs::LEAST_COLUMNS,
            points,
            threads: [group / across, across],
        })
    }

    /// The rows and columns of points that take the fewest reads each, of those that a thread can
    /// afford. There are rows if `size`, that of an element, is given. It computes `at_once` together.
    fn points(
        analysis: &Analysis<'_>,
        windows: &[Window],
        size: Option<usize>,
        [columns, at_once]: [usize; 2],
    ) -> [usize; 2] {
        let taps: usize = windows.iter().map(|window| window.taps.len()).sum();
        // A tap is a register, and costs nothing more.
        let cost = analysis.cost.saturating_sub(5 * taps).max(1);
        let halo = windows.iter().map(Window::halo).fold(0, usize::max);
        let filling = |size: usize| (BYTES_IN_FLIGHT / (columns * size)).clamp(ROWS[0], ROWS[1]);
        let rows = size.map_or(1, |size| filling(size).max(halo).min(ROWS[2]));
        // With nothing to store, much of a group's time goes to combining its totals.
        let only_reduces =
            analysis.stores().next().is_none() && analysis.kernel.structure.reduced_axes > 0;
        let rows =
            match size.is_some() && only_reduces && analysis.kernel.points() >= LONG_REDUCTION {
                true => rows.max(ROWS[1]),
                false => rows,
            };
        let up_to = |most: usize| (0..=most.ilog2()).map(|power| 1 << power);
        let shapes =
            up_to(rows).flat_map(|rows| up_to(columns).map(move |columns| [rows, columns]));
        let priced = shapes
            .filter(|shape| shape[0] * shape[1] * cost <= UNROLLED_COST * at_once)
            .filter_map(|shape| {
                let needs = windows.iter().map(|window| window.needs(shape));
                let [bytes, reads] =
                    needs.fold([0; 2], |all, own| [all[0] + own[0], all[1] + own[1]]);
                (bytes <= WINDOW_BYTES * at_once)
                    .then_some((1024 * reads / (shape[0] * shape[1]), shape))
            });
        priced.min().map_or([1, 1], |(_, shape)| shape)
    }

    /// Whether a group has the shared memory to combine its totals.
    pub(super) fn has_room(&self, analysis: &Analysis<'_>) -> bool {
        let (all, threads) = (
            Accumulator::all(analysis.kernel, 1),
            analysis.profile.group_size,
        );
        Combining::of(analysis, false, threads).fits(analysis, threads, &all)
    }

    /// Builds the entry. If it reduces, also returns the pass that combines its groups' results.
    pub(super) fn write(&self, writer: &mut Writer<'_>) -> (Grid, Option<Pass>) {
        let accumulators = Accumulator::all(writer.kernel, 1);
        for one in &accumulators {
            one.start(writer);
            one.start_batch(writer);
        }
        let compute = |writer: &mut Writer<'_>| {
            writer.define_varying_values();
            (accumulators.iter()).for_each(|one| one.add_point(writer, &index("x"), true));
        };

        let threads = self.threads[0] * self.threads[1];
        let tiles: u64 = (0..=self.line).map(|level| self.tiles(level)).product();
        let first_border = writer.arguments.index("tiles", tiles);
        writer.either(
            index("group").lt(&first_border),
            |writer| self.write_tile(writer, compute),
            |writer| {
                let counted = (index("group") - &first_border) * threads + index("thread");
                self.write_border(writer, counted, compute);
            },
        );
        let groups = tiles + (self.border(0) as u64).div_ceil(threads as u64);
        let grid = Grid { groups, threads };
        accumulators.iter().for_each(|one| one.end_batch(writer));
        (grid, combine_groups(writer, grid, &accumulators))
    }

    /// How many tiles lie along one of the spans.
    fn tiles(&self, level: usize) -> u64 {
        let side = (level + 1)
            .checked_sub(self.line)
            .map_or(1, |n| self.points[n] * self.threads[n]);
        ((len(&self.spans[level].1) + self.idle(level)) as u64).div_ceil(side as u64)
    }

    /// How far before a span its first tile starts. Along a line, that gives each warp whole lines of
    /// the cache.
    fn idle(&self, level: usize) -> i64 {
        let warp = self.points[1] * self.threads[1].min(WARP);
        if level == self.line {
            self.spans[level].1.start % warp as i64
        } else {
            0
        }
    }

    /// The points that no tile covers, in the box of the spans from `level` on.
    fn border(&self, level: usize) -> i64 {
        let spans = self.spans[level..].iter();
        spans.clone().map(|span| span.0).product::<i64>()
            - spans.map(|span| len(&span.1)).product::<i64>()
    }

    /// Defines the thread's first coordinate along each span, and says whether it has any points.
    fn place_thread(&self, writer: &mut Writer<'_>) -> (Vec<Expr>, Expr) {
        let (thread, across) = (index("thread"), self.threads[1]);
        let (mut rest, mut corner, mut live) = (index("group"), Vec::new(), None::<Expr>);
        for (level, (_, span)) in self.spans.iter().enumerate().rev() {
            let (name, mut tile) = (Name::from(("corner", level)), rest.clone());
            if level > 0 {
                let outer = writer.divide(&rest, name.and("tiles"), self.tiles(level));
                rest = writer.define(name.and("outer"), outer);
                tile = tile - &rest * writer.arguments.index(name.and("tiles"), self.tiles(level));
            }
            if let Some(n) = (level + 1).checked_sub(self.line) {
                let own = if n == 0 {
                    &thread / across
                } else {
                    &thread % across
                };
                tile = (tile * self.threads[n] + own) * self.points[n];
                if level == self.line {
                    // It wraps for the idle threads, which puts them beyond the span.
                    tile = tile - writer.arguments.index("idle", self.idle(level));
                }
                tile = writer.define(name.and("inside"), tile);
                let inside = tile.lt(writer.arguments.index(("span", level), len(span)));
                live = Some(live.map_or(inside.clone(), |live| live.and(inside)));
            }
            let first = writer.arguments.index(("first", level), span.start);
            corner.insert(0, writer.define(name, tile + first));
        }
        (corner, live.expect("there is a line"))
    }

    fn write_tile(&self, writer: &mut Writer<'_>, compute: impl Fn(&mut Writer<'_>)) {
        let (line, rank) = (self.line, writer.kernel.domain.len());
        let (corner, live) = self.place_thread(writer);
        let rows = Unrolled::items(self.points[0]);
        let pieces = Unrolled::pieces(self.points[1] / self.stored_run);
        let run = Items::of_one_run(self.stored_run, rank - 1, Vec::new());
        let zero = || Expr::whole(Type::Index, 0);
        let piece = pieces.advance(zero(), self.stored_run);
        let point = [
            rows.advance(zero(), 1),
            run.lanes().advance(piece.clone(), 1),
        ];
        let mut at = corner.clone();
        at[line] = &at[line] + &point[1];
        if line > 0 {
            at[line - 1] = rows.advance(at[line - 1].clone(), 1);
        }

        let one_point = |writer: &mut Writer<'_>| {
            let counters = vec![Counter {
                name: "x",
                axes: (line..rank).collect(),
            }];
            writer.scope = Scope {
                counters,
                ..Scope::default()
            };
            writer.define("x", at[line].clone());
            for (axis, coordinate) in at[..line].iter().enumerate() {
                writer.define(("i", axis), coordinate.clone());
                writer.scope.known.insert(Known::Coordinate(axis));
            }
            for (guard, &holds) in self.guards.iter().enumerate() {
                writer.define(("g", guard), Expr::truth(holds));
                writer.scope.known.insert(Known::Guard(guard));
            }
            compute(writer);
        };
        writer.when(live, |writer| {
            let mut starts = Vec::new();
            for (number, window) in self.windows.iter().enumerate() {
                let name = Name::from(("window", number));
                let mut start = &corner[line]
                    + writer
                        .arguments
                        .index(name.and("origin"), window.origin.offset);
                for (axis, &step) in window.origin.steps[..line].iter().enumerate() {
                    start = start
                        + &corner[axis] * writer.arguments.index(name.and(("step", axis)), step);
                }
                starts.push((name, writer.define(name.and("start"), start)));
            }
            let mut position = None::<Expr>;
            let last = &corner[line] + &piece;
            for (level, own) in at[..line].iter().cloned().chain([last]).enumerate() {
                position = Some(match position {
                    Some(outer) => {
                        outer
                            * writer
                                .arguments
                                .index(("whole", level), self.spans[level].0)
                            + own
                    }
                    None => own,
                });
            }
            let position = position.expect("there is a line");
            if self.in_pairs {
                return pairs::write(writer, &self.windows, &starts, self.points, &position);
            }
            for (window, start) in self.windows.iter().zip(&starts) {
                window.read(writer, start, self.points, &point);
            }
            writer.unroll(rows, |writer| {
                writer.unroll(pieces, |writer| {
                    let runs = writer.compute_runs(&run, &self.outputs, one_point);
                    writer.store_runs(&run, &self.outputs, runs, &position);
                });
            });
        });
        writer.held.clear();
    }

    /// Computes the point of the border that is number `counted`, if there are that many.
    fn write_border(
        &self,
        writer: &mut Writer<'_>,
        counted: Expr,
        compute: impl Fn(&mut Writer<'_>),
    ) {
        let rank = writer.kernel.domain.len();
        let counted = writer.define("counted", counted);
        let border = writer.arguments.index("border", self.border(0));
        writer.when(counted.lt(border), |writer| {
            let position = self.find_border(writer, 0, counted);
            let x = writer.define("x", position);
            let counters = vec![Counter {
                name: "x",
                axes: (0..rank).collect(),
            }];
            let point = Items::of_one_run(1, rank - 1, counters);
            let runs = writer.compute_runs(&point, &self.outputs, compute);
            writer.store_runs(&point, &self.outputs, runs, &x);
        });
    }

    /// Where a point of the border lies in the box of the spans from `level` on. First come the
    /// whole slices outside this span, and then the borders of the slices within it.
    fn find_border(&self, writer: &mut Writer<'_>, level: usize, counted: Expr) -> Expr {
        let (name, (extent, span)) = (Name::from(("edge", level)), &self.spans[level]);
        let first = writer.arguments.index(("first", level), span.start);
        let skipped = writer.arguments.index(("span", level), len(span));
        let outside = |slice: &Expr| slice.lt(&first).select(slice.clone(), slice + &skipped);
        if level == self.line {
            return outside(&counted);
        }
        let slice: i64 = self.spans[level + 1..].iter().map(|span| span.0).product();
        let in_slices = writer
            .arguments
            .index(name.and("slices"), (extent - len(span)) * slice);
        let slice = writer.arguments.index(name.and("slice"), slice);
        let inner = writer
            .arguments
            .index(name.and("inner"), self.border(level + 1));
        let position = writer.mutable(name, Expr::whole(Type::Index, 0));
        writer.either(
            counted.lt(&in_slices),
            |writer| {
                let number = writer.define(name.and("number"), &counted / &slice);
                writer.store(&position, (outside(&number) - &number) * &slice + &counted);
            },
            |writer| {
                let rest = writer.define(name.and("rest"), &counted - &in_slices);
                let within = self.find_border(writer, level + 1, &rest % &inner);
                writer.store(&position, (&first + rest / &inner) * &slice + within);
            },
        );
        position.load()
    }
}
