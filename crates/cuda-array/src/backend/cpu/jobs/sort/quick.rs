//! Quicksort of signed keys, whose [`Steps`] use the processor's vectors.

use std::array::from_fn;
use std::ops::{Add, BitAnd, BitXor, Neg, Not};

use bytemuck::Pod;

use crate::backend::cpu::workers::Workers;

/// The shortest part that another thread is offered.
const LEAST_SHARED: usize = 1 << 15;
/// No [`Steps::short`] is more.
pub(super) const MOST_SHORT: usize = 256;

/// `i32` or `i64`.
pub(super) trait Key:
    Pod
    + Ord
    + Send
    + Sync
    + From<i8>
    + Add<Output = Self>
    + BitAnd<Output = Self>
    + BitXor<Output = Self>
    + Neg<Output = Self>
    + Not<Output = Self>
{
    const MIN: Self;
    const MAX: Self;
}

impl Key for i32 {
    const MIN: Self = Self::MIN;
    const MAX: Self = Self::MAX;
}

impl Key for i64 {
    const MIN: Self = Self::MIN;
    const MAX: Self = Self::MAX;
}

/// The two steps of the sort.
#[derive(Clone, Copy)]
pub(super) struct Steps<K> {
    /// The most keys that `finish` sorts. `partition` needs more.
    pub(super) short: usize,
    pub(super) finish: fn(&mut [K]),
    /// Moves the keys that are below a pivot to the front, and counts them.
    pub(super) partition: fn(&mut [K], K) -> usize,
}

impl<K: Key> Steps<K> {
    pub(super) fn sort(&self, keys: &mut [K]) {
        let depth = 2 * keys.len().max(1).ilog2();
        match (keys.len() >= 2 * LEAST_SHARED).then(Workers::current) {
            Some(workers) if workers.count() > 1 => workers.run(|| self.divide(keys, depth, true)),
            _ => self.divide(keys, depth, false),
        }
    }

    /// Pivots that are bad `depth` times leave the rest to a sort that has no bad case.
    fn divide(&self, keys: &mut [K], depth: u32, shares: bool) {
        if keys.len() <= self.short {
            return (self.finish)(keys);
        }
        let Some(depth) = depth.checked_sub(1) else {
            return keys.sort_unstable();
        };
        let pivot = self.pivot(keys);
        match (self.partition)(keys, pivot) {
            0 if pivot == K::MAX => {}
            // The pivot is the least key, so its equals are in place once they are in front.
            0 => {
                let equals = (self.partition)(keys, pivot + K::from(1));
                self.divide(&mut keys[equals..], depth, shares);
            }
            below => {
                let shares = shares && keys.len() >= 2 * LEAST_SHARED;
                let (low, high) = keys.split_at_mut(below);
                let divide = |part| self.divide(part, depth, shares);
                match shares {
                    true => _ = rayon::join(|| divide(low), || divide(high)),
                    false => [low, high].into_iter().for_each(divide),
                }
            }
        }
    }

    /// The median of many samples of a long part, and that of three medians of three of a short one.
    #[inline(never)]
    fn pivot(&self, keys: &[K]) -> K {
        let sample = |number: usize, count: usize| keys[keys.len() / count * number];
        if keys.len() < 64 * self.short {
            let middle = |[a, b, c]: [K; 3]| a.max(b).min(a.min(b).max(c));
            return middle(from_fn(|n| middle(from_fn(|m| sample(3 * m + n, 9)))));
        }
        let samples = &mut [K::MAX; MOST_SHORT][..self.short];
        (samples.iter_mut().zip(0..)).for_each(|(key, number)| *key = sample(number, self.short));
        (self.finish)(samples);
        samples[self.short / 2]
    }
}
