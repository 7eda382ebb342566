//! Finding a few elements of a sorted row in linear time, without sorting it.
//!
//! One pass counts the leading bits of the keys, which tells what the sought elements begin with.
//! A second keeps the elements that begin so, and those are searched.

use std::sync::OnceLock;

use bytemuck::{cast_slice, cast_slice_mut};
use cuda_kernel_ir::jobs::Sort;

use super::{Bits, COST, LEAST_PIECE, Order};
use crate::backend::cpu::parallel::for_ranges;
use crate::backend::cpu::workers::Workers;

/// A shorter row is sorted as quickly as its counts are cleared.
pub(super) const SHORTEST: usize = 1 << 18;
const LEADING_BITS: usize = 16;

/// Gives each row of `output` what [`Sort::only`] asks for.
pub(super) fn place_in_rows<B: Bits>(job: &Sort, nth: usize, input: &[u8], output: &mut [u8]) {
    let order = Order::new(job.element, job.descending);
    let rows = cast_slice::<_, B>(input).chunks(job.len);
    for (row, output) in rows.zip(cast_slice_mut(output).chunks_mut(job.len)) {
        place(order, row, nth, output);
    }
}

fn place<B: Bits>(order: Order, row: &[B], nth: usize, output: &mut [B]) {
    let (last, next) = (row.len() - 1, (nth + 1).min(row.len() - 1));
    let key = |bits: &B| order.key(*bits);
    let shift = (8 * size_of::<B>()).saturating_sub(LEADING_BITS);
    let leading = |bits: &B| usize::from((key(bits) >> shift) as u16);

    let counted = map_pieces(row, |piece| {
        let mut counts = vec![0; 1 << LEADING_BITS];
        let counting = piece.iter().inspect(|bits| counts[leading(bits)] += 1);
        (counting.copied().max_by_key(key), counts)
    });
    let greatest = counted.iter().filter_map(|piece| piece.0).max_by_key(key);
    // How many elements begin with each value or less.
    let mut so_far = 0;
    let ends = Vec::from_iter((0..1 << LEADING_BITS).map(|value| {
        so_far += counted.iter().map(|piece| piece.1[value]).sum::<usize>();
        so_far
    }));
    let [low, high] = [nth, next].map(|rank| ends.partition_point(|&end| end <= rank));
    let first = low.checked_sub(1).map_or(0, |before| ends[before]);

    let is_near = |bits: &B| (low..=high).contains(&leading(bits));
    let mut end = first;
    for kept in map_pieces(row, |piece| {
        Vec::from_iter(piece.iter().copied().filter(is_near))
    }) {
        output[end..][..kept.len()].copy_from_slice(&kept);
        end += kept.len();
    }
    let (_, _, above) = output[first..end].select_nth_unstable_by_key(nth - first, key);
    if let Some(least) = above.iter().copied().min_by_key(key) {
        output[next] = least;
    }
    output[last] = greatest.expect("the row is not empty");
}

/// Maps a piece of `row` for each thread.
fn map_pieces<B: Bits, R: Send + Sync>(row: &[B], work: impl Fn(&[B]) -> R + Sync) -> Vec<R> {
    let len = row.len().div_ceil(Workers::current().count());
    let pieces = Vec::from_iter(
        row.chunks(len.max(LEAST_PIECE))
            .map(|it| (it, OnceLock::new())),
    );
    for_ranges(pieces.len(), COST * LEAST_PIECE, &|range| {
        for (piece, result) in &pieces[range] {
            result.get_or_init(|| work(piece));
        }
    });
    let results = pieces.into_iter().map(|(_, result)| result.into_inner());
    results.flatten().collect()
}
