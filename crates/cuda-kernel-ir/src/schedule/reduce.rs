//! Entries that combine the points along some axes.
//!
//! Each result is shared by a power of two of threads, its *team*, which stride through the values
//! and then combine theirs in a tree. Neighbouring threads follow whichever way memory runs: along
//! the reduced axes (*rows*), or across the results (*columns*). If that gives too few groups, the
//! values are cut into chunks, and a second entry reduces the chunks' results. No step is atomic,
//! so the order of combination is fixed.
//!
//! A staged kernel comes here if no point needs a result. It may then store at every point as it
//! goes, and the member that ends up with the results computes the other outputs from them.

use super::accumulator::Accumulator;
use super::arguments::Grid;
use super::combine::{Combining, gather_result, share_result};
use super::items::Items;
use super::teams::{PATCH, Teams, divide};
use super::writer::{Counter, Unrolled, Writer, index};
use crate::ScalarType;
use crate::fused::{FusedKernel, Load, Operation, Output, Pass};
use crate::launch::Buffer;
use crate::thread::{Build, Expr, Name, Rounds, Type, Unroll};

/// Builds the entry. If it leaves a result for each chunk, also returns the kernel that ends them.
pub(super) fn write(writer: &mut Writer<'_>, may_cut: bool) -> (Grid, Option<Pass>) {
    let teams = divide(writer.analysis, may_cut);
    let accumulators = Accumulator::all(writer.kernel, teams.widths().0);
    place_thread(writer, &teams);
    accumulators.iter().for_each(|one| one.start(writer));
    let items = accumulate(writer, &teams, &accumulators);
    let all = Vec::from_iter(&accumulators);
    match Combining::of(writer.analysis, teams.columns, teams.threads) {
        Combining::Warps => share_result(writer, &teams, &all),
        Combining::Tree if teams.threads > 1 => gather_result(writer, &teams, &all),
        Combining::Tree => {}
    }
    store(writer, &teams, &accumulators, items);
    let grid = Grid {
        groups: teams.tiles * teams.chunks,
        threads: teams.threads,
    };
    let second =
        (teams.chunks > 1).then(|| second_round(writer.analysis.continued, &teams, &accumulators));
    (grid, second)
}

/// Ends an entry whose threads have each taken some of the values of one result, if it reduces at
/// all. Returns the pass that combines the groups' totals.
pub(super) fn combine_groups(
    writer: &mut Writer<'_>,
    grid: Grid,
    accumulators: &[Accumulator],
) -> Option<Pass> {
    if accumulators.is_empty() {
        return None;
    }
    let teams = Teams {
        columns: false,
        kept: Vec::new(),
        reduced: (0..writer.kernel.domain.len()).collect(),
        strip_row: None,
        count: 1,
        width: 1,
        threads: grid.threads,
        team: grid.threads,
        chunk: 0,
        chunks: grid.groups,
        tiles: 1,
    };
    for (name, value) in [
        ("k", 0),
        ("results", 1),
        ("chunks", 0),
        ("team", grid.threads),
    ] {
        writer.define(name, Expr::whole(Type::Index, value as u64));
    }
    writer.define("chunk", index("group"));
    writer.define("member", index("thread"));
    share_result(writer, &teams, &Vec::from_iter(accumulators));
    store(
        writer,
        &teams,
        accumulators,
        Items::of_one_run(1, teams.axis(), Vec::new()),
    );
    (teams.chunks > 1).then(|| second_round(writer.analysis.continued, &teams, accumulators))
}

/// Defines the thread's first result `k`, its rank `member` in its team, and its `chunk`.
fn place_thread(writer: &mut Writer<'_>, teams: &Teams) {
    let [group, thread] = ["group", "thread"].map(index);
    match (teams.chunks, teams.columns) {
        (1, _) => {
            writer.define("tile", group);
            writer.define("chunk", Expr::whole(Type::Index, 0));
        }
        (_, true) => writer.split(&group, ("tiles", teams.tiles), "chunk", "tile"),
        (chunks, false) => writer.split(&group, ("chunks", chunks), "tile", "chunk"),
    }
    let in_group = teams.threads / teams.team;
    writer.arguments.index("team", teams.team as u64);
    writer.arguments.index("teams", in_group as u64);
    let (fast, slow, count, size) = match teams.columns {
        true => ("own", "member", "teams", in_group),
        false => ("member", "own", "team", teams.team),
    };
    let shift = writer
        .arguments
        .value(Name::from(count).and("log2"), size.ilog2());
    writer.define(fast, &thread & (index(count) - 1));
    writer.define(slow, thread >> shift);
    let run = index("tile") * index("teams") + index("own");
    writer.define("k", run * teams.widths().0);
}

fn accumulate(writer: &mut Writer<'_>, teams: &Teams, accumulators: &[Accumulator]) -> Items {
    let (kernel, count, along) = (writer.kernel, teams.count, teams.widths().1);
    let [k, r, chunk, member, team] = ["k", "r", "chunk", "member", "team"].map(index);
    let values = kernel.count(&teams.reduced);
    let left_over = values % along as u64;
    let results = writer.arguments.index("results", kernel.count(&teams.kept));
    let in_runs = writer.arguments.index("values", values - left_over);
    let chunk_len = writer.arguments.index("chunk_len", teams.chunk);
    let begin = writer.define("begin", &chunk * &chunk_len);
    let stride = writer.define("stride", &team * along);
    let is_last = (&in_runs - &begin).lt(&chunk_len);
    let end = is_last.select(in_runs.clone(), &begin + chunk_len);
    let end = k.ge(&results).select(Expr::whole(Type::Index, 0), end);
    let end = writer.define("end", end);

    let outputs = &kernel.structure.outputs;
    let written = Vec::from_iter((0..outputs.len()).filter(|&number| outputs[number].per_point));
    let batch = |writer: &mut Writer<'_>, items: &Items| {
        writer.held.clear();
        writer.read_ahead(items, &writer.analysis.reads);
        accumulators.iter().for_each(|one| one.start_batch(writer));
        let position = Unrolled::lanes(along.min(items.width)).advance(r.clone(), 1);
        writer.each_point(
            items,
            |_| {},
            (&written, None),
            |writer| {
                writer.define_varying_values();
                for one in accumulators {
                    one.add_point(writer, &position, teams.strip_row.is_none());
                }
            },
        );
        accumulators.iter().for_each(|one| one.end_batch(writer));
    };
    let next = match Unrolled::items(count).counter() {
        Some(item) => index("first") + item.to(Type::Index) * &stride,
        None => index("first"),
    };
    let variables = match teams.strip_row {
        Some(row) => in_strip(writer, next, row, values),
        None => vec![("r", next)],
    };
    let counters = [("k", &teams.kept), ("r", &teams.reduced)].map(|(name, axes)| Counter {
        name,
        axes: axes.clone(),
    });
    let items = Items {
        count,
        width: teams.width,
        axis: teams.axis(),
        live: index(variables[0].0).lt(&end),
        variables,
        counters: counters.into(),
    };
    let rounds = Rounds::up("first", begin + &member * along, end, stride * count);
    writer.count(rounds.unrolled(Unroll::By(1)), |writer, _| {
        batch(writer, &items)
    });

    if along > 1 && teams.reduced.len() == 1 {
        let rest = writer.arguments.index("rest", left_over);
        let rounds = Rounds::up("n", chunk.equals(0).select(member, &rest), rest, team);
        writer.count(rounds.unrolled(Unroll::By(1)), |writer, n| {
            batch(writer, &items.leftover(("r", in_runs + n), k.lt(results)));
        });
    }
    items
}

/// The variables that make `r` value number `next`, counting down the columns of each whole strip
/// of rows.
fn in_strip(
    writer: &mut Writer<'_>,
    next: Expr,
    row: u64,
    values: u64,
) -> Vec<(&'static str, Expr)> {
    let ([n, within], len) = (["n", "within"].map(index), PATCH * row);
    let strip = writer.divide(&n, "strip_len", len);
    let strip_len = writer.arguments.index("strip_len", len);
    let strips_end = writer.arguments.index("strips_end", values - values % len);
    let row_len = writer.arguments.index("row_len", row);
    let turned = &n - &within + &within % PATCH * row_len + within / PATCH;
    vec![
        ("n", next),
        ("within", &n - strip * strip_len),
        ("r", n.lt(strips_end).select(turned, &n)),
    ]
}

/// Where the result that is number `counted` lies in an output.
pub(super) fn result_position(writer: &mut Writer<'_>, teams: &Teams, counted: Expr) -> Expr {
    if teams.kept.is_sorted() {
        return counted;
    }
    let mut at = writer.coordinate(0);
    for axis in 1..teams.kept.len() {
        at = at * writer.extent(axis) + writer.coordinate(axis);
    }
    at
}

fn store(writer: &mut Writer<'_>, teams: &Teams, accumulators: &[Accumulator], items: Items) {
    let (width, cut) = (teams.widths().0, teams.chunks > 1);
    let items = Items { width, ..items };
    let [k, chunk, member, results] = ["k", "chunk", "member", "results"].map(index);
    let one_result = |writer: &mut Writer<'_>| {
        let mut at = result_position(writer, teams, items.lanes().advance(k.clone(), 1));
        if cut && teams.columns {
            at = chunk * &results + at;
        } else if cut {
            at = at * index("chunks") + chunk;
        } else if writer.kernel.layout().is_some() {
            writer.result_lanes = width;
            return store_computed(writer, &at);
        }
        let mut scratch = (0..).map(Buffer::Scratch);
        for (number, one) in accumulators.iter().enumerate() {
            let total = (cut || !one.has_position()).then(|| (one.scalar, one.total()));
            let position = one
                .has_position()
                .then(|| (ScalarType::I64, one.position()));
            for (scalar, own) in total.into_iter().chain(position) {
                let buffer = scratch.next().filter(|_| cut);
                let buffer = writer.output(scalar.into(), buffer.unwrap_or(Buffer::Output(number)));
                writer.store(&buffer.at(&at), own.load().to(scalar));
            }
        }
    };
    writer.when(member.equals(0).and(k.lt(&results)), |writer| {
        writer.each_lane(&items, one_result);
    });
}

/// Computes what a staged kernel makes of its results, and stores that.
fn store_computed(writer: &mut Writer<'_>, at: &Expr) {
    let (analysis, kernel) = (writer.analysis, writer.kernel);
    let outputs = kernel.structure.outputs.iter().enumerate();
    let outputs = outputs.filter(|(_, output)| !output.per_point);
    let reduces = |value| matches!(kernel.operation(value), Operation::Reduce(..));
    writer.held.clear();
    for value in kernel.cone(outputs.clone().map(|(_, output)| output.value), reduces) {
        if !analysis.uniform[value] {
            writer.define_value(value);
        }
    }
    for (number, output) in outputs {
        let buffer = writer.output(kernel.element(output.value), Buffer::Output(number));
        writer.store(&buffer.at(at), writer.value(output.value));
    }
}

/// The pass that reduces the chunks' results, from the buffers that [`store`] fills. It is the first
/// with the chunks for its reduced axis, and with loads of those buffers before all else.
fn second_round(first: &FusedKernel, teams: &Teams, accumulators: &[Accumulator]) -> Pass {
    let (results, chunks) = (first.count(&teams.kept) as i64, teams.chunks as i64);
    let is_staged = first.layout().is_some();
    let mut kernel = if is_staged {
        first.clone()
    } else {
        FusedKernel::default()
    };
    if is_staged {
        kernel.drop_reduced_axes();
    } else {
        kernel.domain.push(results as usize);
    }
    let axis = kernel.domain.len();
    kernel.insert_axis(axis, chunks as usize);
    kernel.structure.reduced_axes = 1;
    let mut address = kernel.row_address();
    let apart = if teams.columns {
        1
    } else if results > 1 {
        chunks
    } else {
        0
    };
    address.steps.iter_mut().for_each(|step| *step *= apart);
    address.steps[axis] = if teams.columns { results } else { 1 };
    let address = kernel.push_form(address);

    let mut inputs = Vec::from_iter((0..kernel.structure.inputs.len()).map(Buffer::Input));
    let mut later = std::mem::take(&mut kernel.structure.instructions);
    let mut load = |scalar: ScalarType| {
        let load = Load {
            input: inputs.len(),
            address,
            guard: None,
            padding: None,
        };
        kernel.structure.inputs.push(scalar.into());
        let value = kernel.push(scalar.into(), Operation::Load(load));
        inputs.push(Buffer::Scratch(value));
        value
    };
    let partial = |one: &Accumulator| {
        (
            load(one.scalar),
            one.has_position().then(|| load(ScalarType::I64)),
        )
    };
    let partials = Vec::from_iter(accumulators.iter().map(partial));

    let (structure, mut outputs) = (&mut kernel.structure, Vec::new());
    let shift = structure.instructions.len();
    let operands = later
        .iter_mut()
        .flat_map(|one| one.operation.operands_mut());
    operands.for_each(|operand| *operand += shift);
    for (number, output) in std::mem::take(&mut structure.outputs)
        .into_iter()
        .enumerate()
    {
        if !output.per_point {
            structure
                .outputs
                .push(Output::new(output.value + shift, None));
            outputs.push(Buffer::Output(number));
        }
    }
    for (one, (value, position)) in accumulators.iter().zip(partials) {
        if is_staged {
            later[one.number].operation =
                Operation::Reduce(one.op, [value, position.unwrap_or(value)]);
        } else {
            structure.outputs.push(Output {
                position,
                ..Output::new(value, Some(one.op))
            });
            outputs.push(Buffer::Output(one.number));
        }
    }
    structure.instructions.extend(later);
    Pass {
        kernel,
        inputs,
        outputs,
    }
}
