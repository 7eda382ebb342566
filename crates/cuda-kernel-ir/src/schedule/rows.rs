//! Entries that keep each row of a [staged](crate::fused::Stages) kernel in the registers of a team.
//!
//! A member has a fixed number of items, which between the members cover the row. Level by level it
//! computes what the next reductions need, and the team combines those so that every member has the
//! results. A value that a later level needs again stays in registers. So memory is read and
//! written once, however many reductions there are.

use super::accumulator::Accumulator;
use super::analysis::Analysis;
use super::arguments::Grid;
use super::combine::{Combining, share_result};
use super::items::Items;
use super::reduce::result_position;
use super::teams::{Teams, orient};
use super::writer::{Counter, Scope, Unrolled, Writer, index, value_name};
use crate::fused::{Stages, ValueId};
use crate::launch::Buffer;
use crate::thread::{Build, Expr, Memory, Name, Place, Space, Type};
use crate::{Dialect, ScalarType};

/// The bytes that each thread should have on their way from memory.
const BYTES_IN_FLIGHT: usize = 64;
/// The bytes of a row that a thread can hold while a compute unit stays well filled.
const HELD_BYTES: usize = 144;
/// The most instructions, roughly, that unrolling may lead to.
const UNROLLED_COST: usize = 6000;
/// The numbers of items that a member may have. Each is a source of its own, so a small kernel has few.
const COUNTS: &[usize] = &[1, 2, 3, 4, 6, 8, 10, 12, 16, 20, 24, 28, 32, 36];
const SMALL_COUNTS: &[usize] = &[4, 16, 32];
/// The largest group of a CUDA device, and the largest whose threads can hold twice [`HELD_BYTES`].
const CUDA_THREADS: [usize; 2] = [1024, 512];
/// How many points before its use a load from the cache is made.
const POINTS_AHEAD: usize = 4;
/// The bytes that memory moves at once.
const SECTOR: usize = 32;

/// What is done for one level.
struct Level {
    /// The values that are computed at each point, and those that come from earlier levels.
    computed: Vec<ValueId>,
    taken: Vec<ValueId>,
    /// The outputs that get an element for each point.
    outputs: Vec<usize>,
}

pub(super) struct Rows<'a> {
    stages: &'a Stages,
    levels: Vec<Level>,
    teams: Teams,
    /// How many items are live in every member. They need no branch, so their work can overlap.
    full: usize,
    /// How many groups should share a compute unit, so that one loads while another computes.
    pub(super) residents: u32,
}

fn levels(analysis: &Analysis<'_>, stages: &Stages) -> Vec<Level> {
    let kernel = analysis.kernel;
    let mut done = vec![false; stages.steady.len()];
    let level = |level: usize| {
        let all = &kernel.structure.outputs;
        let is_due = |&n: &usize| all[n].per_point && stages.levels[all[n].value] == level;
        let outputs = Vec::from_iter((0..all.len()).filter(is_due));
        let reduced =
            (stages.reductions_at(level + 1)).map(|id| kernel.operation(id).operands()[0]);
        let roots = reduced.chain(outputs.iter().map(|&number| all[number].value));
        let cone = kernel.cone(roots, |value| stages.steady[value] || done[value]);
        let moving = cone.into_iter().filter(|&value| !stages.steady[value]);
        let (taken, computed): (Vec<_>, Vec<_>) = moving.partition(|&value| done[value]);
        computed.iter().for_each(|&value| done[value] = true);
        Level {
            computed,
            taken,
            outputs,
        }
    };
    (0..=stages.depth).map(level).collect()
}

/// Whether a value is a load that brings new data for each row, rather than what the cache holds.
fn is_streamed(analysis: &Analysis<'_>, value: ValueId) -> bool {
    let kernel = analysis.kernel;
    analysis.load(value).is_some_and(|load| {
        let address = &kernel.forms[load.address];
        kernel.kept() == 0 || (0..kernel.kept()).any(|axis| address.step(axis) != 0)
    })
}

fn is_taken(levels: &[Level], value: ValueId) -> bool {
    levels.iter().any(|level| level.taken.contains(&value))
}

/// The most bytes of registers that one point takes at any time.
fn held_bytes(analysis: &Analysis<'_>, levels: &[Level]) -> usize {
    let size = |&value: &ValueId| analysis.kernel.element(value).size().max(4);
    let at_start = |number: usize| {
        let (earlier, later) = levels.split_at(number);
        let earlier = earlier.iter().flat_map(|level| &level.computed);
        let read = later[0].computed.iter();
        let kept = earlier.filter(|&&value| is_taken(later, value));
        let read = read.filter(|&&value| is_streamed(analysis, value));
        kept.chain(read).map(size).sum::<usize>()
    };
    (0..levels.len()).map(at_start).fold(4, usize::max)
}

impl<'a> Rows<'a> {
    /// How to keep the kernel's rows in registers, if they fit.
    pub(super) fn fit(analysis: &Analysis<'_>, stages: &'a Stages) -> Option<Self> {
        let (kernel, profile) = (analysis.kernel, analysis.profile);
        let accumulators = Accumulator::all(kernel, 1);
        let (kept, reduced, columns) =
            orient(analysis, accumulators.iter().any(Accumulator::has_position));
        let axis = *if columns { &kept } else { &reduced }.last()?;
        if analysis.large && !analysis.all_run_along(axis) {
            return None;
        }
        let levels = levels(analysis, stages);
        let (results, values) = (kernel.count(&kept), kernel.count(&reduced));
        let mut reads = analysis.reads.clone();
        reads.retain(|&value| !stages.steady[value]);

        let bytes = held_bytes(analysis, &levels);
        let most_points = |held: usize| (held / bytes).min(UNROLLED_COST / analysis.cost.max(1));
        let width = match columns {
            true => 1,
            false => analysis.widest_run(axis, &reads, &[], false, most_points(HELD_BYTES)),
        };
        let runs = usize::try_from(values / width as u64).ok()?;
        let sizes = reads.iter().filter(|&&value| is_streamed(analysis, value));
        let run_bytes = width
            * sizes
                .map(|&value| kernel.element(value).size())
                .max()
                .unwrap_or(4);

        // Across columns, a group has at least enough teams for two whole sectors.
        let least_teams = match columns {
            true => (2 * SECTOR / run_bytes)
                .min(32)
                .min(results.next_power_of_two() as usize),
            false => 1,
        };
        let [largest, roomy] = match profile.dialect {
            Dialect::Cuda if profile.group_size == crate::Profile::CUDA.group_size => CUDA_THREADS,
            _ => [profile.group_size; 2],
        };
        let wanted = (BYTES_IN_FLIGHT / run_bytes).min(most_points(HELD_BYTES) / width);
        let wanted = if analysis.large {
            wanted.clamp(1, 16)
        } else {
            SMALL_COUNTS[0]
        };
        let filling = if columns {
            1
        } else {
            (SECTOR / run_bytes).min(runs.div_ceil(4))
        };
        let first = runs.div_ceil(wanted).max(filling).next_power_of_two();
        let first = first.min(profile.group_size / least_teams).max(1);

        let counts = if analysis.large { COUNTS } else { SMALL_COUNTS };
        let try_teams = |most_threads: usize, held: usize| {
            let teams = std::iter::successors(Some(first), |team| Some(2 * team));
            let mut teams = teams.take_while(|team| team * least_teams <= most_threads);
            teams.find_map(|team| {
                let count = *counts.iter().find(|&&count| count * team >= runs)?;
                (count * width <= most_points(held)).then_some((team, count))
            })
        };
        let (team, count) = try_teams(roomy, HELD_BYTES)
            .or_else(|| try_teams(largest, HELD_BYTES))
            .or_else(|| try_teams(roomy, 2 * HELD_BYTES))?;
        let threads = profile.group_size.max(team * least_teams);
        if !Combining::of(analysis, columns, threads).fits(analysis, threads, &accumulators) {
            return None;
        }
        let teams = Teams {
            columns,
            kept,
            reduced,
            strip_row: None,
            count,
            width,
            threads,
            team,
            chunk: values,
            chunks: 1,
            tiles: results.div_ceil((threads / team) as u64),
        };
        let is_paired = threads == roomy && roomy < largest && count * width * bytes <= HELD_BYTES;
        let fewer = counts
            .iter()
            .copied()
            .take_while(|&fewer| fewer < count)
            .last();
        let full = if analysis.large && runs == count * team {
            count
        } else {
            fewer.unwrap_or(0)
        };
        Some(Self {
            stages,
            levels,
            teams,
            full,
            residents: 1 + u32::from(is_paired),
        })
    }

    pub(super) fn write(&self, writer: &mut Writer<'_>) -> Grid {
        let (kernel, teams) = (writer.kernel, &self.teams);
        let items = self.place_thread(writer);
        let accumulators = Accumulator::all(kernel, 1);
        let mut of_row = Scope {
            counters: items.counters.clone(),
            ..Scope::default()
        };
        for (number, level) in self.levels.iter().enumerate() {
            writer.scope = of_row;
            for &value in &writer.analysis.used {
                let is_due = self.stages.steady[value] && self.stages.levels[value] == number;
                if is_due && !writer.analysis.uniform[value] {
                    writer.define_value(value);
                }
            }
            of_row = std::mem::take(&mut writer.scope);

            let is_due = |one: &&Accumulator| self.stages.levels[one.number] == number + 1;
            let due = Vec::from_iter(accumulators.iter().filter(is_due));
            if !due.is_empty() || !level.outputs.is_empty() {
                self.write_level(writer, &items, level, &due);
            }
            share_result(writer, teams, &due);
        }

        let outputs = kernel.structure.outputs.iter().enumerate();
        let outputs = Vec::from_iter(outputs.filter(|(_, output)| !output.per_point));
        if !outputs.is_empty() {
            writer.scope = of_row;
            writer.when(index("member").equals(0).and(is_real()), |writer| {
                let at = result_position(writer, teams, index("k"));
                for (number, output) in outputs {
                    let buffer =
                        writer.output(kernel.element(output.value), Buffer::Output(number));
                    writer.store(&buffer.at(&at), writer.value(output.value));
                }
            });
        }
        Grid {
            groups: teams.tiles,
            threads: teams.threads,
        }
    }

    /// Defines the thread's row `k` and its rank `member` in its team.
    ///
    /// A team beyond the last row computes that row again and stores nothing. So every thread comes
    /// to every barrier, and no closure or gather sees a value that is made up.
    fn place_thread(&self, writer: &mut Writer<'_>) -> Items {
        let (kernel, teams) = (writer.kernel, &self.teams);
        let [group, thread] = ["group", "thread"].map(index);
        let in_group = teams.threads / teams.team;
        let mut size = |name: &'static str, size: usize| match writer.analysis.large {
            true => writer.define(name, Expr::whole(Type::Index, size as u64)),
            false => writer.arguments.index(name, size as u64),
        };
        let (team, side_by_side) = (size("team", teams.team), size("teams", in_group));
        let (fast, slow, count) = match teams.columns {
            true => ("own", "member", &side_by_side),
            false => ("member", "own", &team),
        };
        writer.define(fast, &thread & (count - 1));
        writer.define(slow, thread / count);
        let results = writer.arguments.index("results", kernel.count(&teams.kept));
        let row = writer.define("row", group * side_by_side + index("own"));
        let is_real = writer.define("is_real", row.lt(&results));
        writer.define("k", is_real.select(row, results - 1));

        let counters = [("k", &teams.kept), ("r", &teams.reduced)];
        let counters = counters.map(|(name, axes)| Counter {
            name,
            axes: axes.clone(),
        });
        writer.arguments.index("values", teams.chunk);
        let one = Items::of_one_run(teams.width, teams.axis(), counters.into());
        let first = Expr::whole(ScalarType::I32, 0);
        self.numbered(
            &one,
            teams.count,
            Unrolled::items(teams.count).counter().unwrap_or(first),
        )
    }

    /// `count` items like these, of which the current one is the member's item `number`.
    fn numbered(&self, like: &Items, count: usize, number: Expr) -> Items {
        let run = index("member") + number.to(Type::Index) * index("team");
        Items {
            count,
            variables: vec![("r", run * like.width)],
            live: number.lt(self.full).or(index("r").lt(index("values"))),
            ..like.clone()
        }
    }

    /// Declares registers for loads that the cache serves, and fills the first. Returns what each
    /// item starts with: it loads for a later one, so that it need not wait for its own.
    fn read_late<'b>(
        &'b self,
        writer: &mut Writer<'_>,
        items: &'b Items,
        loads: &'b [ValueId],
    ) -> impl FnOnce(&mut Writer<'_>) + use<'a, 'b> {
        let all = writer.declare_held(items, loads);
        let rounds = Unrolled::items(items.count);
        // A large group has no registers to spare.
        let spare = usize::from(self.teams.threads <= writer.analysis.profile.group_size);
        let ahead = (spare * POINTS_AHEAD)
            .div_ceil(items.width)
            .min(items.count);
        let fill = move |writer: &mut Writer<'_>, all: &[Place], count: usize, number: Expr| {
            let place = |all: &Place| {
                if items.count > 1 {
                    all.at(&number)
                } else {
                    all.clone()
                }
            };
            let places = all.iter().map(place).collect();
            writer.fill_held(&self.numbered(items, count, number), loads, places);
        };
        if !loads.is_empty() {
            let first = Expr::whole(ScalarType::I32, 0);
            fill(
                writer,
                &all,
                ahead,
                Unrolled::items(ahead).counter().unwrap_or(first),
            );
        }
        move |writer: &mut Writer<'_>| {
            if let Some(item) = rounds
                .counter()
                .filter(|_| ahead < items.count && !loads.is_empty())
            {
                let later = item + ahead;
                writer.when(later.lt(items.count), |writer| fill(writer, &all, 1, later));
            }
            for (&load, all) in loads.iter().zip(&all) {
                writer.note_held(items, load, rounds.pick(all));
            }
        }
    }

    fn write_level(
        &self,
        writer: &mut Writer<'_>,
        items: &Items,
        level: &Level,
        due: &[&Accumulator],
    ) {
        let (analysis, kernel) = (writer.analysis, writer.kernel);
        let rounds = [Unrolled::items(items.count), items.lanes()];
        let memory = |value: ValueId| {
            let lengths = [rounds[0].lengths(), rounds[1].lengths()].concat();
            let name = Name::from(("kept", value));
            Memory::fixed(name, kernel.element(value), Space::Private, &lengths)
        };
        let kept =
            |value: ValueId| -> Place { rounds[1].pick(&rounds[0].pick(&memory(value).place())) };
        let mut left = level.computed.clone();
        left.retain(|&value| is_taken(&self.levels, value));
        for &value in &left {
            writer.declare(memory(value));
        }

        let loads = level
            .computed
            .iter()
            .filter(|&&value| analysis.load(value).is_some());
        let (streamed, cached): (Vec<_>, Vec<_>) =
            loads.partition(|&&value| is_streamed(analysis, value));
        writer.read_ahead(items, &streamed);
        for one in due {
            one.start(writer);
            one.start_batch(writer);
        }
        let position = items.lanes().advance(index("r"), 1);
        let stores = (&level.outputs[..], Some(is_real()));
        let start = self.read_late(writer, items, &cached);
        writer.each_point(items, start, stores, |writer| {
            for &value in &level.taken {
                writer.define(value_name(kernel, value), kept(value).load());
            }
            level
                .computed
                .iter()
                .for_each(|&value| writer.define_value(value));
            left.iter()
                .for_each(|&value| writer.store(&kept(value), writer.value(value)));
            due.iter()
                .for_each(|one| one.add_point(writer, &position, true));
        });
        due.iter().for_each(|one| one.end_batch(writer));
    }
}

/// Whether the thread's team has a row of its own.
fn is_real() -> Expr {
    Expr::variable("is_real", Type::Truth)
}
