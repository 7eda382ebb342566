//! Computes a stencil of bytes two points at a time, one in each half of a word.
//!
//! A GPU moves bytes faster than it can take them apart one by one. The two points of a pair lie half
//! a thread's columns apart, so neighbouring pairs share what neighbouring points would. A sum may
//! outgrow its byte, and is cut back only when it could reach the other half.

use rustc_hash::FxHashMap;

use super::analysis::Analysis;
use super::window::Window;
use super::writer::{Unrolled, Writer, value_name};
use crate::ScalarType::{U8, U32};
use crate::fused::{Operation, ValueId};
use crate::launch::Buffer;
use crate::thread::{Build, Expr, Helper, Memory, Name, Place, Space, Type};
use crate::{BinaryOp, Dialect};

/// The fewest columns of a thread: a word for each half.
pub(super) const LEAST_COLUMNS: usize = 8;
const BYTE: u32 = 0xff;
const HALF: u32 = 0xffff;

/// Two values, each in the low byte of a half.
#[derive(Clone)]
struct Pair {
    word: Expr,
    /// The most that a half can hold.
    most: u32,
}

fn in_both(half: u32) -> Expr {
    Expr::constant(half << 16 | half)
}

/// The bytes of two words that the four digits of `picks` name, the lowest last.
fn pick(low: &Expr, high: &Expr, picks: u32) -> Expr {
    Expr::helper(
        Helper::PickBytes,
        [low.clone(), high.clone(), Expr::constant(picks)],
    )
}

impl Pair {
    fn cut(&self) -> Self {
        let word = if self.most > BYTE {
            &self.word & in_both(BYTE)
        } else {
            self.word.clone()
        };
        Self { word, most: BYTE }
    }

    /// `factor` is the second operand alone, if it is the same at every point.
    fn combine(op: BinaryOp, [mut a, mut b]: [Self; 2], factor: Option<Expr>) -> Option<Self> {
        // A difference borrows a multiple of 256 for each half.
        while matches!(op, BinaryOp::Add | BinaryOp::Sub) && a.most + b.most + BYTE > HALF {
            let larger = if a.most > b.most { &mut a } else { &mut b };
            *larger = larger.cut();
        }
        let (borrowed, ones) = (
            b.most.next_multiple_of(BYTE + 1),
            (a.most.max(b.most) + 1).next_power_of_two() - 1,
        );
        let ordered = |helper| (Expr::helper(helper, [a.cut().word, b.cut().word]), BYTE);
        let (word, most) = match op {
            BinaryOp::Add => (&a.word + &b.word, a.most + b.most),
            BinaryOp::Sub => (&a.word + in_both(borrowed) - &b.word, a.most + borrowed),
            BinaryOp::Mul => (a.cut().word * factor?, BYTE * BYTE),
            BinaryOp::Min => ordered(Helper::LesserHalves),
            BinaryOp::Max => ordered(Helper::GreaterHalves),
            BinaryOp::And => (&a.word & &b.word, a.most.min(b.most)),
            BinaryOp::Or => (&a.word | &b.word, ones),
            BinaryOp::Xor => (&a.word ^ &b.word, ones),
            _ => return None,
        };
        Some(Self { word, most })
    }
}

/// Adds to `block` the pair of each value from those of the taps, if all operations have a way.
fn compute(
    analysis: &Analysis<'_>,
    block: &mut impl Build,
    mut pairs: FxHashMap<ValueId, Pair>,
) -> Option<Vec<Expr>> {
    let kernel = analysis.kernel;
    let alone = |value: ValueId| {
        (analysis.uniform[value]).then(|| Expr::variable(value_name(kernel, value), U8).to(U32))
    };
    let pair = |pairs: &FxHashMap<ValueId, Pair>, value: ValueId| match alone(value) {
        Some(byte) => Some(Pair {
            word: byte * in_both(1),
            most: BYTE,
        }),
        None => pairs.get(&value).cloned(),
    };
    for &value in &analysis.varying {
        match *kernel.operation(value) {
            _ if kernel.element(value) != U8.into() => return None,
            Operation::Load(_) if pairs.contains_key(&value) => {}
            Operation::Binary(op, [mut a, mut b]) => {
                if op == BinaryOp::Mul && analysis.uniform[a] {
                    (a, b) = (b, a);
                }
                let result = Pair::combine(op, [pair(&pairs, a)?, pair(&pairs, b)?], alone(b))?;
                let word = block.define(value_name(kernel, value), result.word);
                pairs.insert(value, Pair { word, ..result });
            }
            _ => return None,
        }
    }
    let outputs = kernel.structure.outputs.iter();
    outputs
        .map(|output| Some(pairs.get(&output.value)?.word.clone()))
        .collect()
}

/// Whether the kernel can run in pairs, given runs that are long enough.
pub(super) fn suits(analysis: &Analysis<'_>, windows: &[Window]) -> bool {
    let taps = windows.iter().flat_map(|window| &window.taps);
    let any = taps.map(|&(load, _)| {
        (
            load,
            Pair {
                word: in_both(0),
                most: BYTE,
            },
        )
    });
    analysis.profile.dialect == Dialect::Cuda
        && analysis.kernel.structure.reduced_axes == 0
        && compute(analysis, &mut Vec::new(), any.collect()).is_some()
}

/// Reads a window as words, and returns its pairs by row and by the column of their first point.
fn read(
    writer: &mut Writer<'_>,
    window: &Window,
    (name, start): &(Name, Expr),
    shape: [usize; 2],
) -> Place {
    let (rows, half) = (window.rows(shape), shape[1] / 2);
    let firsts = window.cells([shape[0], half]);
    let across = firsts.iter().flatten().max().map_or(1, |last| last + 1);
    let all = writer.declare(Memory::fixed(
        *name,
        U32,
        Space::Private,
        &[rows.len(), across],
    ));
    let input = writer.input(window.input);
    for (row, (runs, firsts)) in rows.into_iter().zip(firsts).enumerate() {
        writer.block(None, |writer| {
            // For each column, its word, and the digits that pick it with the other of its even pair.
            let mut cells = FxHashMap::default();
            let start =
                window.row_start(writer, *name, start, Expr::whole(Type::Index, row as u64));
            for run in runs {
                let ty = match run.len() {
                    1 => U8.into(),
                    2 => crate::ScalarType::U16.into(),
                    len => Type::run(U32.into(), len / 4),
                };
                let held = writer.mutable(
                    ("run", run.start),
                    input.reinterpreted(&start + run.start, ty).load(),
                );
                for at in 0..run.len() {
                    let word = if run.len() > 4 {
                        held.lane(at / 4)
                    } else {
                        held.clone()
                    };
                    let digits = if run.len() == 1 {
                        0
                    } else {
                        0x10 + 0x11 * (at as u32 & 2)
                    };
                    cells.insert(run.start + at, (word.load().to(U32), digits));
                }
            }
            for column in firsts {
                let ((low, digits), (high, more)) = (&cells[&column], &cells[&(column + half)]);
                let four = pick(low, high, digits | (more + 0x44) << 8);
                let two = pick(&four, &in_both(0), [0x4240, 0x4341][column % 2]);
                writer.store(&all.at(row).at(column), two);
            }
        });
    }
    all
}

/// Computes a thread's points, which have this `shape`, from windows with these names and starts.
/// `position` is where the current row of them starts in the outputs.
pub(super) fn write(
    writer: &mut Writer<'_>,
    windows: &[Window],
    starts: &[(Name, Expr)],
    shape: [usize; 2],
    position: &Expr,
) {
    let (analysis, half) = (writer.analysis, shape[1] / 2);
    let (rows, lanes) = (Unrolled::items(shape[0]), Unrolled::lanes(half));
    let point = [rows, lanes].map(|each| each.advance(Expr::whole(Type::Index, 0), 1));
    let mut taps = FxHashMap::default();
    for (window, start) in windows.iter().zip(starts) {
        let all = read(writer, window, start, shape);
        let pair = |(load, place): (ValueId, Place)| {
            (
                load,
                Pair {
                    word: place.load(),
                    most: BYTE,
                },
            )
        };
        taps.extend(window.taps_in(&all, &point).map(pair));
    }
    writer.unroll(rows, |writer| {
        let count = writer.kernel.structure.outputs.len();
        let all = writer.declare(Memory::fixed("pairs", U32, Space::Private, &[count, half]));
        writer.unroll(lanes, |writer| {
            let results = compute(analysis, writer, taps).expect("the kernel suits");
            for (number, word) in results.into_iter().enumerate() {
                writer.store(&all.at(number).at(&point[1]), word);
            }
        });
        for number in 0..count {
            let ty = Type::run(U32.into(), shape[1] / 4);
            let words = writer.declare(Memory::fixed(
                Name::from(("out", number)).and("run"),
                ty,
                Space::Private,
                &[],
            ));
            for word in 0..half / 4 {
                let pair = |n: usize| all.at(number).at(4 * word + n).load();
                let [first, second] = [0, 2].map(|n| pick(&pair(n), &pair(n + 1), 0x6240));
                writer.store(&words.lane(word), pick(&first, &second, 0x5410));
                writer.store(&words.lane(word + half / 4), pick(&first, &second, 0x7632));
            }
            let buffer = writer.output(U8.into(), Buffer::Output(number));
            writer.store(&buffer.reinterpreted(position, ty), words.load());
        }
    });
}
