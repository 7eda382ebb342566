//! Entries that store a value for every point.
//!
//! Most run *flat*: threads count through the output, and divide to find their coordinates. Where
//! that would waste what a read fetches (transposes, stencils, rotations), a group takes a *tile*:
//! some rows along one axis, by some columns that count through all the later axes.

use super::analysis::RUN_BYTES;
use super::arguments::Grid;
use super::items::Items;
use super::tile::{Tile, choose, columns_after, row_width, stored_sizes};
use super::writer::{Counter, Unrolled, Writer, index};
use crate::thread::{Build, Expr, Memory, Rounds, Space};

/// The bytes that each thread of a flat entry should have on their way from memory.
const BYTES_IN_FLIGHT: usize = 32;

pub(super) fn write(writer: &mut Writer<'_>) -> Grid {
    match choose(writer.analysis) {
        Some(tile) => write_tiled(writer, &tile),
        None => write_flat(writer),
    }
}

fn write_flat(writer: &mut Writer<'_>) -> Grid {
    let (analysis, kernel) = (writer.analysis, writer.kernel);
    let (threads, axis) = (analysis.profile.group_size, kernel.domain.len() - 1);
    let width = row_width(analysis, &analysis.reads);
    let stored: usize = stored_sizes(analysis).iter().sum();
    let for_reads = BYTES_IN_FLIGHT.div_ceil(width * analysis.streamed_bytes(axis).max(1));
    let wanted = for_reads.max(RUN_BYTES / (width * stored));
    let count = match analysis.large {
        true => analysis.item_count(width, wanted.next_power_of_two()),
        false => 1,
    };

    let [group, thread, x] = ["group", "thread", "x"].map(index);
    let (points, per_group) = (kernel.points(), threads * count * width);
    let left_over = points % width as u64;
    let in_runs = writer.arguments.index("points", points - left_over);
    let first = &group * per_group + &thread * width;
    let items = Items {
        count,
        width,
        axis,
        variables: vec![("x", Unrolled::items(count).advance(first, threads * width))],
        live: x.lt(&in_runs),
        counters: vec![Counter {
            name: "x",
            axes: (0..=axis).collect(),
        }],
    };
    writer.read_ahead(&items, &analysis.reads);
    store(writer, &items, &x);

    if width > 1 && axis == 0 {
        let rest = writer.arguments.index("rest", left_over);
        writer.held.clear();
        writer.when(group.equals(0), |writer| {
            writer.count(Rounds::up("n", thread, width, threads), |writer, n| {
                store(writer, &items.leftover(("x", in_runs + &n), n.lt(rest)), &x);
            });
        });
    }
    Grid {
        groups: points.div_ceil(per_group as u64),
        threads,
    }
}

fn write_tiled(writer: &mut Writer<'_>, tile: &Tile) -> Grid {
    let (analysis, kernel) = (writer.analysis, writer.kernel);
    let (axis, width) = (tile.axis, tile.width);
    let (threads, last) = (analysis.profile.group_size, kernel.domain.len() - 1);
    let (height, length) = (kernel.extent(axis), columns_after(analysis, axis));
    let tiles_down = height.div_ceil(tile.rows as u64);
    let tiles_across = length.div_ceil(tile.columns as u64);

    let [group, thread, band, z, y, x] = ["group", "thread", "band", "z", "y", "x"].map(index);
    writer.split(&group, ("tiles_across", tiles_across), "band", "tile_x");
    if axis == 0 {
        writer.define("tile_y", band);
    } else {
        writer.split(&band, ("tiles_down", tiles_down), "z", "tile_y");
    }
    let height = writer.arguments.index("height", height);
    let length = writer.arguments.index("length", length);
    let rows_before = if axis == 0 {
        y.clone()
    } else {
        z * &height + &y
    };

    let across = tile.columns / width;
    let count = tile.rows * tile.columns / (threads * width);
    let row = match tile.adjacent {
        true => Unrolled::items(count).advance(&thread / across * count, 1),
        false => Unrolled::items(count).advance(&thread / across, threads / across),
    };
    let counters = [
        ("z", 0..axis),
        ("y", axis..axis + 1),
        ("x", axis + 1..last + 1),
    ];
    let counters = counters.map(|(name, axes)| Counter {
        name,
        axes: axes.collect(),
    });
    let items = Items {
        count,
        width,
        axis: last,
        variables: in_tile(tile, row, &thread % across * width),
        live: y.lt(height).and(x.lt(&length)),
        counters: counters.into(),
    };

    let mut direct = analysis.reads.clone();
    direct.retain(|node| !tile.staged.contains(node));
    if tile.staged.is_empty() {
        writer.read_ahead(&items, &direct);
    } else {
        let run = analysis.run_width(axis, &tile.staged, &[], false);
        let run = run.min(count * width);
        let (down, count) = (tile.rows / run, count * width / run);
        let column = Unrolled::items(count).advance(&thread / down, threads / down);
        let turned = Items {
            count,
            width: run,
            axis,
            variables: in_tile(tile, thread % down * run, column),
            ..items.clone()
        };
        writer.hold(&turned, &tile.staged);
        writer.read_ahead(&items, &direct);
        turn(writer, tile, &turned);
    }
    store(writer, &items, &(rows_before * length + x));
    let layers: u64 = (0..axis).map(|axis| kernel.extent(axis)).product();
    Grid {
        groups: layers * tiles_down * tiles_across,
        threads,
    }
}

/// The variables of an item that starts at this row and column of the group's tile.
fn in_tile(tile: &Tile, row: Expr, column: Expr) -> Vec<(&'static str, Expr)> {
    vec![
        ("row", row),
        ("column", column),
        ("y", index("tile_y") * tile.rows + index("row")),
        ("x", index("tile_x") * tile.columns + index("column")),
    ]
}

/// Passes the staged reads, held as `turned`, to the threads that compute with them.
fn turn(writer: &mut Writer<'_>, tile: &Tile, turned: &Items) {
    // The odd length spreads a row over the memory banks.
    let lengths = [tile.columns, tile.rows + 1];
    let declare = |&node: &usize| {
        let element = writer.kernel.element(node);
        writer.declare(Memory::fixed(
            ("tile", node),
            element,
            Space::Shared,
            &lengths,
        ))
    };
    let shared: Vec<_> = tile.staged.iter().map(declare).collect();
    let [row, column] = ["row", "column"].map(index);
    let row_given = turned.lanes().advance(row.clone(), 1);
    let column_taken = Unrolled::lanes(tile.width).advance(column.clone(), 1);
    writer.each_live_item(turned, |writer| {
        writer.each_lane(turned, |writer| {
            for (&node, shared) in tile.staged.iter().zip(shared) {
                writer.store(
                    &shared.at(&column).at(&row_given),
                    writer.held[&node].load(),
                );
                writer.held.insert(node, shared.at(&column_taken).at(&row));
            }
        });
    });
    writer.barrier();
}

/// Computes each item and stores it at `position` of the outputs.
fn store(writer: &mut Writer<'_>, items: &Items, position: &Expr) {
    let outputs = Vec::from_iter(0..writer.kernel.structure.outputs.len());
    writer.each_live_item(items, |writer| {
        let runs = writer.compute_runs(items, &outputs, Writer::define_varying_values);
        writer.store_runs(items, &outputs, runs, position);
    });
}
