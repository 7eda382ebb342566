//! The loads of one input that are neighbours, and the registers that a thread reads them into.

use std::collections::BTreeSet;
use std::ops::Range;

use super::analysis::{Analysis, RUN_BYTES};
use super::writer::{Unrolled, Writer};
use crate::ElementType;
use crate::fused::{Form, ValueId};
use crate::thread::{Build, Expr, Memory, Name, Place, Space, Type};

/// A load joins a window if it is within this many rows and columns of one that is in it. Where it
/// lies in the window is written in the source, so loads that are far apart must not share one.
const REACH: [i64; 2] = [2, 4];

pub(super) struct Window {
    pub(super) input: usize,
    pub(super) element: ElementType,
    /// The address of row 0 and column 0, for the first point of a thread. It is aligned for a run.
    pub(super) origin: Form,
    /// The step of the address from one row to the next.
    pitch: i64,
    /// The most elements that one access can move.
    pub(super) run: usize,
    /// Each load, and the row and column that it reads for the thread's first point.
    pub(super) taps: Vec<(ValueId, [i64; 2])>,
}

/// The longest run of elements that is aligned at every multiple of these steps.
pub(super) fn aligned_run(analysis: &Analysis<'_>, size: usize, steps: &[i64]) -> usize {
    let movable = analysis.profile.aligned && size.is_power_of_two();
    let most = if movable {
        (RUN_BYTES / size).max(1)
    } else {
        1
    };
    1 << steps
        .iter()
        .fold(most as i64, |all, step| all | step)
        .trailing_zeros()
}

impl Window {
    /// Groups loads whose addresses count up by one from the axis `line` on. The axis before that
    /// counts the rows.
    pub(super) fn group(
        analysis: &Analysis<'_>,
        line: usize,
        mut loads: Vec<(ValueId, Form)>,
    ) -> Vec<Self> {
        let input_of = |load: ValueId| analysis.load(load).expect("a load").input;
        let mut windows = Vec::new();
        while !loads.is_empty() {
            let (first, origin) = loads.remove(0);
            let element = analysis.kernel.element(first);
            let mut window = Self {
                input: input_of(first),
                element,
                pitch: line.checked_sub(1).map_or(0, |axis| origin.steps[axis]),
                run: aligned_run(analysis, element.size(), &origin.steps[..line]),
                origin,
                taps: vec![(first, [0, 0])],
            };
            while let Some((number, at)) =
                loads
                    .iter()
                    .enumerate()
                    .find_map(|(number, (load, address))| {
                        let is_alike =
                            input_of(*load) == window.input && address.steps == window.origin.steps;
                        Some((
                            number,
                            window.place_of(address.offset).filter(|_| is_alike)?,
                        ))
                    })
            {
                window.taps.push((loads.remove(number).0, at));
            }
            window.align();
            windows.push(window);
        }
        windows
    }

    /// The row and column of a load with this offset, if it is near one of the taps.
    fn place_of(&self, offset: i64) -> Option<[i64; 2]> {
        let apart = offset.checked_sub(self.origin.offset)?;
        let row = match self.pitch {
            0 => 0,
            pitch => (apart as f64 / pitch as f64).round() as i64,
        };
        let at = [row, apart.checked_sub(row.checked_mul(self.pitch)?)?];
        let is_near = |tap: &[i64; 2]| (0..2).all(|n| tap[n].abs_diff(at[n]) <= REACH[n] as u64);
        self.taps.iter().any(|(_, tap)| is_near(tap)).then_some(at)
    }

    /// Moves the origin so that it is aligned, and no tap lies before it.
    fn align(&mut self) {
        let least = |n: usize| self.taps.iter().map(|(_, at)| at[n]).fold(0, i64::min);
        let corner = self.origin.offset + least(0) * self.pitch + least(1);
        let spare = corner.rem_euclid(self.run as i64);
        let moved = [-least(0), spare - least(1)];
        self.origin.offset = corner - spare;
        for (_, at) in &mut self.taps {
            *at = [at[0] + moved[0], at[1] + moved[1]];
        }
    }

    /// How many more rows it has than a thread has rows of points.
    pub(super) fn halo(&self) -> usize {
        self.taps
            .iter()
            .map(|(_, at)| at[0] as usize)
            .fold(0, usize::max)
    }

    /// For each row, the columns that a thread with this many rows and columns of points reads.
    pub(super) fn cells(&self, [rows, columns]: [usize; 2]) -> Vec<BTreeSet<usize>> {
        let rows = if self.pitch == 0 { 1 } else { rows };
        let mut cells = vec![BTreeSet::new(); self.halo() + rows];
        for &(_, [row, column]) in &self.taps {
            for cells in &mut cells[row as usize..][..rows] {
                cells.extend((column as usize..).take(columns));
            }
        }
        cells
    }

    /// The bytes of registers that such a thread needs, and a measure of the cache's work for it.
    pub(super) fn needs(&self, shape: [usize; 2]) -> [usize; 2] {
        let (runs, size) = (self.rows(shape).concat(), self.element.size());
        let held: usize = runs.iter().map(Range::len).sum();
        [held * size.max(4), held * size + RUN_BYTES * runs.len()]
    }

    /// For each row, the runs that such a thread reads.
    pub(super) fn rows(&self, shape: [usize; 2]) -> Vec<Vec<Range<usize>>> {
        let runs = |columns| Self::runs(columns, self.run.min(shape[1]));
        self.cells(shape).iter().map(runs).collect()
    }

    /// Covers exactly these columns with the fewest aligned runs.
    fn runs(columns: &BTreeSet<usize>, most: usize) -> Vec<Range<usize>> {
        let mut runs = Vec::<Range<usize>>::new();
        while let Some(&start) = columns.range(runs.last().map_or(0, |run| run.end)..).next() {
            let mut len = 1 << (most | start).trailing_zeros();
            while columns.range(start..start + len).count() < len {
                len /= 2;
            }
            runs.push(start..start + len);
        }
        runs
    }

    /// The address of a row, given that of row 0.
    pub(super) fn row_start(
        &self,
        writer: &mut Writer<'_>,
        name: Name,
        start: &Expr,
        row: Expr,
    ) -> Expr {
        match self.pitch {
            0 => start.clone(),
            pitch => start + row * writer.arguments.index(name.and("pitch"), pitch),
        }
    }

    /// Where each tap lies in `all`, for the thread's point in this row and column.
    pub(super) fn taps_in(
        &self,
        all: &Place,
        point: &[Expr; 2],
    ) -> impl Iterator<Item = (ValueId, Place)> {
        self.taps.iter().map(move |&(load, [row, column])| {
            let row = if self.pitch == 0 {
                all.at(0)
            } else {
                all.at(&point[0] + row as usize)
            };
            (load, row.at(&point[1] + column as usize))
        })
    }

    /// Reads the window that has this name and start, and holds each tap. `point` is the row and the
    /// column of the current point among the thread's, which has `shape` of them.
    pub(super) fn read(
        &self,
        writer: &mut Writer<'_>,
        (name, start): &(Name, Expr),
        shape: [usize; 2],
        point: &[Expr; 2],
    ) {
        let rows = self.rows(shape);
        let across = rows.iter().flatten().map(|run| run.end).fold(1, usize::max);
        let all = writer.declare(Memory::fixed(
            *name,
            self.element,
            Space::Private,
            &[rows.len(), across],
        ));
        let input = writer.input(self.input);
        let mut first_row = 0;
        for alike in rows.chunk_by(|a, b| a == b) {
            let rounds = Unrolled::items(alike.len());
            let row = rounds.advance(Expr::whole(Type::Index, first_row as u64), 1);
            let start = self.row_start(writer, *name, start, row.clone());
            writer.unroll(rounds, |writer| {
                for run in alike[0].iter().cloned() {
                    Self::read_run(
                        writer,
                        &input.run(&start + run.start, run.len()),
                        &all.at(&row),
                        run,
                    );
                }
            });
            first_row += alike.len();
        }
        writer.held.extend(self.taps_in(&all, point));
    }

    fn read_run(writer: &mut Writer<'_>, from: &Place, row: &Place, columns: Range<usize>) {
        let lanes = Unrolled::lanes(columns.len());
        let to = row.at(lanes.advance(Expr::whole(Type::Index, columns.start as u64), 1));
        match lanes.counter() {
            None => writer.store(&to, from.load()),
            Some(lane) => writer.block(None, |writer| {
                let run = writer.mutable("run", from.load());
                writer.unroll(lanes, |writer| writer.store(&to, run.lane(lane).load()));
            }),
        }
    }
}
