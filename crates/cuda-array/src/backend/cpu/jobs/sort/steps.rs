//! The steps of a quicksort on vectors: a partition in place, and a bitonic network that
//! sorts up to 16 vectors.

use super::quick::{Key, MOST_SHORT, Steps};
use super::vectors::{Avx2, Avx512, Vector};

/// How many vectors a partition reads from one end before it chooses an end again.
const BATCH: usize = 4;

/// The steps for each kind of vector that the processor has, the widest first.
pub(super) fn available<K: Key>() -> impl Iterator<Item = Steps<K>> {
    macro_rules! steps {
        ($vector:ident, $($feature:tt),+) => {{
            $(#[target_feature(enable = $feature)])+
            fn finish_here<K: Key>(keys: &mut [K]) {
                // SAFETY: the vector's features are enabled.
                unsafe { finish::<$vector<K>>(keys) }
            }
            $(#[target_feature(enable = $feature)])+
            fn partition_here<K: Key>(keys: &mut [K], pivot: K) -> usize {
                // SAFETY: the vector's features are enabled.
                unsafe { partition::<$vector<K>>(keys, pivot) }
            }
            ($(is_x86_feature_detected!($feature))&&+).then_some(Steps {
                short: 16 * $vector::<K>::LANES,
                // SAFETY: the steps are given out only if the processor has the features.
                finish: |keys| unsafe { finish_here(keys) },
                // SAFETY: as above.
                partition: |keys, pivot| unsafe { partition_here(keys, pivot) },
            })
        }};
    }
    let all = [
        steps!(Avx512, "avx512f", "popcnt"),
        steps!(Avx2, "avx2", "popcnt"),
    ];
    all.into_iter().flatten()
}

/// Moves the keys that are below `pivot` to the front, and counts them.
///
/// A batch from each end is put aside, which leaves a gap there. Each vector is then parted and
/// written at the outer end of both gaps, and each gap shrinks by the keys that belong on its side.
///
/// # Safety
/// The processor has the vector's instructions.
#[inline(always)]
unsafe fn partition<V: Vector>(keys: &mut [V::Key], pivot: V::Key) -> usize {
    let (len, batch) = (keys.len(), BATCH * V::LANES);
    let mut aside = [pivot; 3 * BATCH * 16];
    // SAFETY: `aside` is longer than a vector.
    let pivots = unsafe { V::load(aside.as_ptr()) };
    aside[..batch].copy_from_slice(&keys[..batch]);
    aside[batch..2 * batch].copy_from_slice(&keys[batch..][len - 2 * batch..]);

    let start = keys.as_mut_ptr();
    let (mut unread, mut open) = (batch..len - batch, 0..len);
    macro_rules! place {
        ($vector:expr) => {{
            let (parted, below) = $vector.parted(pivots);
            // SAFETY: a vector's room at each end of `open` is within the keys, and has been read.
            unsafe {
                start.add(open.start).cast::<V>().write_unaligned(parted);
                start
                    .add(open.end - V::LANES)
                    .cast::<V>()
                    .write_unaligned(parted);
            }
            open = open.start + below..open.end + below - V::LANES;
        }};
    }
    while unread.len() >= batch {
        // The gaps are two batches together, so widening the narrower leaves a batch in each.
        let is_left = unread.start - open.start <= batch;
        let first = if is_left {
            unread.start
        } else {
            unread.end - batch
        };
        unread.start += usize::from(is_left) * batch;
        unread.end -= usize::from(!is_left) * batch;
        // SAFETY: a batch was unread there.
        let vectors = unsafe { start.add(first).cast::<[V; BATCH]>().read_unaligned() };
        for vector in vectors {
            place!(vector);
        }
    }

    // With the last keys aside too, all of `open` is one gap. A batch is copied, since that is quick.
    // SAFETY: the unread keys end a batch or more before the others do, and `aside` has room.
    unsafe {
        (start.add(unread.start)).copy_to_nonoverlapping(aside[2 * batch..].as_mut_ptr(), batch)
    };
    let (whole, odd) = aside[..open.len()].split_at(open.len() / V::LANES * V::LANES);
    for &key in odd {
        // SAFETY: `open` is not empty, and within the keys.
        unsafe { (*start.add(open.start), *start.add(open.end - 1)) = (key, key) };
        open = open.start + usize::from(key < pivot)..open.end - usize::from(key >= pivot);
    }
    // The gap stays a multiple of a vector, so the two writes are apart or the same.
    for vector in whole.chunks_exact(V::LANES) {
        // SAFETY: the chunk is a vector long.
        let vector = unsafe { V::load(vector.as_ptr()) };
        place!(vector);
    }
    open.start
}

/// Sorts as many keys as 16 vectors hold, or fewer.
///
/// # Safety
/// The processor has the vector's instructions.
#[inline(always)]
unsafe fn finish<V: Vector>(keys: &mut [V::Key]) {
    // SAFETY: as the caller promises.
    unsafe {
        match keys.len().div_ceil(V::LANES) {
            0..=1 => network::<V, 1>(keys),
            2 => network::<V, 2>(keys),
            3..=4 => network::<V, 4>(keys),
            5..=8 => network::<V, 8>(keys),
            _ => network::<V, 16>(keys),
        }
    }
}

/// A bitonic sort of `N` vectors, which the greatest key fills up.
///
/// The network counts down the vectors first and along the lanes second, because comparing two
/// vectors costs less than comparing the lanes of one.
///
/// # Safety
/// The processor has the vector's instructions.
#[inline(always)]
unsafe fn network<V: Vector, const N: usize>(keys: &mut [V::Key]) {
    let mut room = [[V::Key::MAX; MOST_SHORT / 16]; N];
    let room = &mut room.as_flattened_mut()[..N * V::LANES];
    room[..keys.len()].copy_from_slice(keys);
    // SAFETY: `room` is that long, and the caller vouches for the processor.
    let mut all = unsafe { room.as_ptr().cast::<[V; N]>().read_unaligned() };

    // Each merge compares a run with the mirror image of the next, and then at gaps that halve.
    compare_vectors::<V, N, 1, 1>(&mut all);
    compare_vectors::<V, N, 3, 2>(&mut all);
    halving::<V, N, 2>(&mut all);
    compare_vectors::<V, N, 7, 4>(&mut all);
    halving::<V, N, 4>(&mut all);
    compare_vectors::<V, N, 15, 8>(&mut all);
    halving::<V, N, 8>(&mut all);
    for level in 0..V::LANES.ilog2() {
        let bit = 1 << level;
        for n in 0..N.div_ceil(2) {
            let mirrored = all[N - 1 - n].exchanged(2 * bit - 1);
            let [low, high] = all[n].ordered(mirrored);
            all[N - 1 - n] = high.blended(low, bit).exchanged(2 * bit - 1);
            all[n] = low.blended(high, bit);
        }
        for lower in (0..level).rev() {
            for vector in &mut all {
                let [low, high] = vector.ordered(vector.exchanged(1 << lower));
                *vector = low.blended(high, 1 << lower);
            }
        }
        halving::<V, N, 16>(&mut all);
    }

    for _ in 0..N.ilog2() {
        let before = all;
        for n in 0..N / 2 {
            [all[2 * n], all[2 * n + 1]] = before[n].zipped(before[n + N / 2]);
        }
    }
    // SAFETY: `room` is that long.
    unsafe { room.as_mut_ptr().cast::<[V; N]>().write_unaligned(all) };
    keys.copy_from_slice(&room[..keys.len()]);
}

/// Orders each vector `n` that lacks `BIT` with vector `n ^ MASK`, if there is one.
#[inline(always)]
fn compare_vectors<V: Vector, const N: usize, const MASK: usize, const BIT: usize>(
    all: &mut [V; N],
) {
    for n in 0..N {
        if BIT < N && n & BIT == 0 {
            [all[n], all[n ^ MASK]] = all[n].ordered(all[n ^ MASK]);
        }
    }
}

/// Orders vectors at each gap below `RUN`, the widest first.
#[inline(always)]
fn halving<V: Vector, const N: usize, const RUN: usize>(all: &mut [V; N]) {
    if RUN > 8 {
        compare_vectors::<V, N, 8, 8>(all);
    }
    if RUN > 4 {
        compare_vectors::<V, N, 4, 4>(all);
    }
    if RUN > 2 {
        compare_vectors::<V, N, 2, 2>(all);
    }
    compare_vectors::<V, N, 1, 1>(all);
}
