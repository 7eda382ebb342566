//! Rows of 32- or 64-bit elements, sorted as signed keys in the memory of the result.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytemuck::{cast_slice, cast_slice_mut, pod_read_unaligned};
use cuda_kernel_ir::ReduceOp;
use cuda_kernel_ir::jobs::Sort;
use cuda_kernel_ir::ops::identity;
use cuda_kernel_ir::types::{Kind, kind};

use super::COST;
use super::quick::{Key, Steps};
use super::steps::available;
use crate::backend::cpu::ops::vectorised;
use crate::backend::cpu::parallel::{Shared, for_ranges};

/// Sorts, unless the job or the processor does not suit.
pub(super) fn try_sort(job: &Sort, input: &[u8], outputs: &mut [&mut [u8]]) -> Option<()> {
    match (job.element.size(), job.positions) {
        (4, false) => elements::<i32>(job, available().next()?, input, outputs[0]),
        (8, false) => elements::<i64>(job, available().next()?, input, outputs[0]),
        (4, true) if u32::try_from(job.len).is_ok() => {
            with_positions(job, available().next()?, cast_slice(input), outputs);
        }
        _ => return None,
    }
    Some(())
}

/// Turns the bits of an element into a key, and back.
#[derive(Clone, Copy)]
struct Coding<K> {
    /// The bits of infinity, for a float.
    infinity: Option<K>,
    flip: K,
}

impl<K: Key> Coding<K> {
    fn new(job: &Sort) -> Self {
        let (zero, kind) = (K::from(0), kind(job.element));
        let shift = if kind == Kind::Unsigned { K::MIN } else { zero };
        let greatest = pod_read_unaligned(identity(ReduceOp::Min, job.element).as_bytes());
        Self {
            infinity: (kind == Kind::Float).then_some(greatest),
            flip: if job.descending { !shift } else { shift },
        }
    }

    /// Both zeros have one key, and every NaN has the greatest.
    #[inline(always)]
    fn key(self, bits: K) -> K {
        let size = bits & K::MAX;
        self.flip
            ^ match self.infinity {
                Some(infinity) if size > infinity => K::MAX,
                Some(_) if bits != size => -size,
                _ => bits,
            }
    }

    /// Undoes [`Coding::key`], but for -0 and NaN.
    #[inline(always)]
    fn bits(self, key: K) -> K {
        match key ^ self.flip {
            number if self.infinity.is_some() && number < K::from(0) => -number ^ K::MIN,
            number => number,
        }
    }
}

/// Calls `work` for pieces of `all`, with where each starts, on as many threads as gain.
fn in_pieces<T: Send>(all: &mut [T], work: impl Fn(usize, &mut [T]) + Sync) {
    let (len, all) = (all.len(), Shared::new(all));
    for_ranges(len, 2, &|range| {
        // SAFETY: each call has its own range.
        work(range.start, unsafe { all.part(range) })
    });
}

fn elements<K: Key>(job: &Sort, steps: Steps<K>, input: &[u8], output: &mut [u8]) {
    let (coding, input) = (Coding::new(job), cast_slice::<_, K>(input));
    let output = Shared::new(cast_slice_mut(output));
    for_ranges(job.rows, COST * job.len, &|rows| {
        for row in rows.map(|row| row * job.len..(row + 1) * job.len) {
            // SAFETY: each row is sorted once.
            let keys = unsafe { output.part(row.clone()) };
            sort_row(coding, steps, &input[row], keys);
        }
    });
}

/// Only zeros and NaNs have equal keys and different bits, so only they can show that a quicksort is
/// not stable. If a row has such, they are copied from it again, in their order.
fn sort_row<K: Key>(coding: Coding<K>, steps: Steps<K>, row: &[K], keys: &mut [K]) {
    let loses_bits = AtomicBool::new(false);
    in_pieces(keys, |first, keys| {
        let loses = vectorised(
            #[inline(always)]
            || {
                let (coding, mut loses) = (coding, false);
                for (key, &bits) in keys.iter_mut().zip(&row[first..]) {
                    *key = coding.key(bits);
                    loses |= coding.bits(*key) != bits;
                }
                loses
            },
        );
        if loses {
            loses_bits.store(true, Relaxed);
        }
    });
    steps.sort(keys);
    let shared = [K::from(0), K::MAX].map(|bits| coding.key(bits));
    let starts = (loses_bits.into_inner())
        .then(|| shared.map(|key| keys.partition_point(|&other| other < key)));
    in_pieces(keys, |_, keys| {
        vectorised(
            #[inline(always)]
            move || {
                keys.iter_mut()
                    .for_each(move |key| *key = coding.bits(*key))
            },
        );
    });
    let Some(mut next) = starts else { return };
    for &bits in row {
        if let Some(run) = shared.iter().position(|&key| key == coding.key(bits)) {
            keys[next[run]] = bits;
            next[run] += 1;
        }
    }
}

/// Sorts each key with its position in the lower half of one number, so no two are equal.
fn with_positions(job: &Sort, steps: Steps<i64>, input: &[i32], outputs: &mut [&mut [u8]]) {
    let (coding, (positions, elements)) = (
        Coding::new(job),
        outputs.split_last_mut().expect("positions"),
    );
    let positions = Shared::<i64>::new(cast_slice_mut(positions));
    let elements = (elements.first_mut()).map(|all| Shared::<i32>::new(cast_slice_mut(all)));
    for_ranges(job.rows, COST * job.len, &|rows| {
        for start in rows.map(|row| row * job.len) {
            // SAFETY: each row is sorted once.
            let pairs = unsafe { positions.part(start..start + job.len) };
            let row = &input[start..];
            in_pieces(pairs, |first, pairs| {
                for (pair, at) in pairs.iter_mut().zip(first..) {
                    *pair = i64::from(coding.key(row[at])) << 32 | at as i64;
                }
            });
            steps.sort(pairs);
            in_pieces(pairs, |first, pairs| {
                pairs.iter_mut().for_each(|pair| *pair &= 0xffff_ffff);
                if let Some(elements) = &elements {
                    // SAFETY: these are the elements of this piece of this row.
                    let sorted =
                        unsafe { elements.part(start + first..start + first + pairs.len()) };
                    (sorted.iter_mut().zip(pairs)).for_each(|(slot, at)| *slot = row[*at as usize]);
                }
            });
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<K: Key + std::fmt::Debug>(from_bits: fn(u64) -> K) {
        let scrambled = |n: u64| (n * n).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let patterns: [&dyn Fn(u64) -> K; 4] = [
            &|n| from_bits(scrambled(n)),
            &|n| [K::MIN, K::from(0), K::MAX][(scrambled(n) >> 40) as usize % 3],
            &|n| from_bits(n << 32),
            &|_| K::MAX,
        ];
        for (steps, pattern) in available::<K>().flat_map(|steps| patterns.map(|one| (steps, one)))
        {
            for len in (0..600)
                .step_by(7)
                .chain([steps.short, steps.short + 1, 17_000])
            {
                let mut keys: Vec<K> = (0..len as u64).map(pattern).collect();
                let mut expected = keys.clone();
                expected.sort_unstable();
                steps.sort(&mut keys);
                assert_eq!(keys, expected);
            }
        }
    }

    #[test]
    fn every_kind_of_vector_sorts_random_repeated_and_ordered_keys() {
        check(|bits| (bits >> 32) as i32);
        check(|bits| bits as i64);
    }
}
