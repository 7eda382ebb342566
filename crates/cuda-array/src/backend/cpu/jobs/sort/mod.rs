//! Sorts and searches, on the bits of the elements.
//!
//! The sort here goes by digits, and takes any type on any processor. Where there are vector
//! instructions for it, a quicksort of `keys` is several times as fast.

#[cfg(target_arch = "x86_64")]
mod keys;
#[cfg(target_arch = "x86_64")]
mod quick;
mod select;
#[cfg(target_arch = "x86_64")]
mod steps;
#[cfg(target_arch = "x86_64")]
mod vectors;

use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use cuda_kernel_ir::jobs::{Search, Sort};
use cuda_kernel_ir::ops::identity;
use cuda_kernel_ir::types::{Kind, kind};
use cuda_kernel_ir::{ReduceOp, ScalarType};

use crate::backend::cpu::memory::Pool;
use crate::backend::cpu::parallel::{Shared, for_ranges, try_for_ranges};
use crate::backend::cpu::workers::Workers;
use crate::element::is_floating;
use crate::error::Result;

/// A row is sorted by comparisons if it has at most this many elements for each byte of one.
const COMPARED_PER_BYTE: usize = 24;
/// The shortest piece of a row that a thread is woken for.
const LEAST_PIECE: usize = 1 << 16;
/// About how many simple operations sorting takes for each element.
const COST: usize = 32;

trait Bits: Pod + Into<u64> + Send + Sync {}

impl<B: Pod + Into<u64> + Send + Sync> Bits for B {}

/// Gives the bits of an element a key, whose order is the sort's.
#[derive(Clone, Copy)]
struct Order {
    /// The sign bit and the bits of infinity, for a float.
    float: Option<(u64, u64)>,
    flip: u64,
}

impl Order {
    fn new(element: ScalarType, descending: bool) -> Self {
        let sign = 1u64 << (8 * element.size() - 1);
        let greatest = identity(ReduceOp::Min, element);
        let bytes = greatest.as_bytes().iter().rev();
        let infinity = bytes.fold(0, |high, &byte| high << 8 | u64::from(byte));
        let signed = if kind(element) == Kind::Signed {
            sign
        } else {
            0
        };
        Self {
            float: is_floating(element).then_some((sign, infinity)),
            flip: signed ^ if descending { sign - 1 + sign } else { 0 },
        }
    }

    /// Both zeros have one key, and every NaN has the greatest.
    #[inline(always)]
    fn key(self, bits: impl Bits) -> u64 {
        let bits: u64 = bits.into();
        let Some((sign, infinity)) = self.float else {
            return bits ^ self.flip;
        };
        let size = bits & (sign - 1);
        let number = std::hint::select_unpredictable(bits >= sign, sign - size, sign + size);
        (if size <= infinity {
            number
        } else {
            sign - 1 + sign
        }) ^ self.flip
    }
}

macro_rules! by_size {
    ($element:expr, $function:ident $arguments:tt) => {
        match $element.size() {
            1 => $function::<u8> $arguments,
            2 => $function::<u16> $arguments,
            4 => $function::<u32> $arguments,
            _ => $function::<u64> $arguments,
        }
    };
}

pub(super) fn search(job: &Search, inputs: &[&[u8]], found: &mut [i64]) {
    fn search_as<B: Bits>(job: &Search, inputs: &[&[u8]], found: &mut [i64]) {
        let [row, values]: [&[B]; 2] = [0, 1].map(|n| cast_slice(inputs[n]));
        let (order, found) = (Order::new(job.element, false), Shared::new(found));
        for_ranges(job.count, 8 * (job.len.ilog2() as usize + 1), &|range| {
            // SAFETY: each call has its own range.
            let found = unsafe { found.part(range.clone()) };
            for (found, &value) in found.iter_mut().zip(&values[range]) {
                let end = u128::from(order.key(value)) + u128::from(job.after);
                *found = row.partition_point(|&met| u128::from(order.key(met)) < end) as i64;
            }
        });
    }
    by_size!(job.element, search_as(job, inputs, found));
}

pub(super) fn run(job: &Sort, input: &[u8], outputs: &mut [&mut [u8]], pool: &Pool) -> Result<()> {
    if let Some(nth) = job.only.filter(|_| job.len >= select::SHORTEST) {
        use select::place_in_rows;
        by_size!(job.element, place_in_rows(job, nth, input, outputs[0]));
        return Ok(());
    }
    #[cfg(target_arch = "x86_64")]
    if keys::try_sort(job, input, outputs).is_some() {
        return Ok(());
    }
    by_size!(job.element, sort_as(job, input, outputs, pool))
}

/// A row's elements and their positions. The positions are empty if they are not wanted.
type Side<'a, B> = (&'a mut [B], &'a mut [i64]);

fn sort_as<B: Bits>(
    job: &Sort,
    input: &[u8],
    outputs: &mut [&mut [u8]],
    pool: &Pool,
) -> Result<()> {
    let (input, len, order) = (
        cast_slice::<_, B>(input),
        job.len,
        Order::new(job.element, job.descending),
    );
    let mut outputs = outputs.iter_mut();
    let mut next = |wanted: bool| {
        outputs
            .by_ref()
            .take(wanted.into())
            .next()
            .map(|out| &mut **out)
    };
    let elements = next(job.elements).map(|out| Shared::<B>::new(cast_slice_mut(out)));
    let positions = next(job.positions).map(|out| Shared::<i64>::new(cast_slice_mut(out)));

    let threads = if len < 2 * LEAST_PIECE {
        1
    } else {
        Workers::current().count()
    };
    let pieces = if job.rows >= 2 * threads {
        1
    } else {
        threads.min(len / LEAST_PIECE).max(1)
    };
    let is_short = len <= COMPARED_PER_BYTE * size_of::<B>();
    let rows = |rows: Range<usize>| {
        let mut unwanted = pool.scratch::<B>(if job.elements { 0 } else { len })?;
        let mut spare = pool.scratch::<B>(len)?;
        let mut spare_positions = pool.scratch::<i64>(if job.positions { len } else { 0 })?;
        let (mut pairs, mut counts) = (Vec::new(), vec![[0; 256]; pieces]);
        for row in rows.map(|row| row * len..(row + 1) * len) {
            // SAFETY: each row is sorted once.
            let result = unsafe {
                (
                    (elements.as_ref()).map_or(&mut unwanted[..], |all| all.part(row.clone())),
                    (positions.as_ref()).map_or(&mut [][..], |all| all.part(row.clone())),
                )
            };
            match is_short {
                true => by_comparing(order, &input[row], result, &mut pairs),
                false => {
                    let sides = [result, (&mut spare[..], &mut spare_positions[..])];
                    by_digits(order, &input[row], sides, &mut counts);
                }
            }
        }
        Ok(())
    };
    match pieces {
        1 => try_for_ranges(job.rows, COST * len, &rows),
        _ => rows(0..job.rows),
    }
}

fn by_comparing<B: Bits>(order: Order, row: &[B], result: Side<'_, B>, pairs: &mut Vec<u128>) {
    pairs.clear();
    let numbered = row.iter().zip(0..);
    pairs.extend(numbered.map(|(&bits, at)| u128::from(order.key(bits)) << 64 | at));
    pairs.sort_unstable();
    (result.0.iter_mut().zip(&*pairs)).for_each(|(slot, &pair)| *slot = row[pair as usize]);
    (result.1.iter_mut().zip(&*pairs)).for_each(|(slot, &pair)| *slot = pair as i64);
}

/// Sorts by each byte of the keys, from the lowest, back and forth between the sides so as to end on
/// the first. There is a list of counts for each piece of the row that a thread takes.
fn by_digits<B: Bits>(
    order: Order,
    row: &[B],
    mut sides: [Side<'_, B>; 2],
    counts: &mut [[usize; 256]],
) {
    let (len, pieces) = (row.len(), counts.len());
    let piece = |number: usize| len * number / pieces..len * (number + 1) / pieces;
    for byte in 0..size_of::<B>() {
        let [first, second] = &mut sides;
        let (to, from) = match (size_of::<B>() - byte) % 2 {
            1 => (first, &*second),
            _ => (second, &*first),
        };
        let (elements, positions) = if byte == 0 {
            (row, &[][..])
        } else {
            (&*from.0, &*from.1)
        };
        let digit = move |bits: B| usize::from((order.key(bits) >> (8 * byte)) as u8);

        let lists = Shared::new(&mut *counts);
        for_ranges(pieces, COST * len, &|numbers| {
            for number in numbers {
                let mut own = [0; 256];
                elements[piece(number)]
                    .iter()
                    .for_each(|&bits| own[digit(bits)] += 1);
                // SAFETY: each piece has its own list.
                unsafe { lists.part(number..number + 1)[0] = own };
            }
        });
        let mut start = 0;
        for value in 0..256 {
            for list in &mut *counts {
                start += std::mem::replace(&mut list[value], start);
            }
        }

        let (has_positions, counts) = (!to.1.is_empty(), &*counts);
        let to = (Shared::new(&mut *to.0), Shared::new(&mut *to.1));
        for_ranges(pieces, COST * len, &|numbers| {
            for number in numbers {
                let (mut next, digit) = (counts[number], digit);
                for (&bits, at) in elements[piece(number)].iter().zip(piece(number)) {
                    let slot = &mut next[digit(bits)];
                    let place = *slot..*slot + 1;
                    *slot += 1;
                    // SAFETY: the counts give each element a place of its own.
                    unsafe {
                        *to.0.address(place.clone()) = bits;
                        if has_positions {
                            *to.1.address(place) = positions.get(at).map_or(at as i64, |&n| n);
                        }
                    }
                }
            }
        });
    }
}
