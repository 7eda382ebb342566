//! Block kernels: phases, parts, shuffles, reductions and atomics.
#![forbid(unsafe_code)]

use cuda_array::ArrayDevice;
use cuda_kernel::Dialect;
use cuda_kernel::prelude::*;
use test_support::{Outcome, Random};

use crate::support::{agree, array, zeros};

#[kernel]
fn histogram(block: &mut Block<256>, bytes: &[u8], bins: &[Atomic<u32>]) {
    let local = block.shared_atomics([0u32; 256]);
    block.threads(|t| {
        for i in t.grid_stride(bytes.len()) {
            local[bytes[i] as usize].fetch_add(1);
        }
    });
    block.threads(|t| {
        bins[t.rank()].fetch_add(local[t.rank()].load());
    });
}

#[kernel]
fn block_sums<T: Numeric>(block: &mut Block<256>, x: &[T], total: &mut T) {
    let mut sum = block.threads(|t| t.grid_stride(x.len()).fold(T::ZERO, |s, i| s + x[i]));
    for mask in [16, 8, 4, 2, 1] {
        let other = block.shuffle_xor(&sum, mask);
        block.each(&mut sum, |t, sum| *sum += other[t]);
    }
    let mut warps = block.shared([T::ZERO; 8]);
    block.each(warps.by_warp(), |t, slot| *slot = sum[t]);
    *total = warps.iter().fold(T::ZERO, |s, &w| s + w);
}

#[kernel]
fn matmul<T: Floating, const N: usize>(
    block: &mut Block<N, N>,
    a: View<T, 2>,
    b: View<T, 2>,
    c: Tile<T>,
) {
    let mut left = block.shared([[T::ZERO; N]; N]);
    let mut right = block.shared([[T::ZERO; N]; N]);
    let mut sum = block.threads(|_| T::ZERO);
    for k in (0..a.shape()[1]).step_by(N) {
        block.each((left.by_position(), right.by_position()), |t, (l, r)| {
            *l = *a.get([t.y(), k + t.local_x()]).unwrap_or(&T::ZERO);
            *r = *b.get([k + t.local_y(), t.x()]).unwrap_or(&T::ZERO);
        });
        block.each(&mut sum, |t, sum| {
            for i in 0..N {
                *sum = left[t.local_y()][i].mul_add(right[i][t.local_x()], *sum);
            }
        });
    }
    block.each(c, |t, c| *c = sum[t]);
}

fn a_histogram_counts_every_byte(device: &ArrayDevice) -> Outcome {
    let (bytes, mut expected) = (Random::new(1).bytes(100_003), vec![0; 256]);
    bytes.iter().for_each(|&byte| expected[byte as usize] += 1);
    let found = agree(device, |device| {
        let mut bins = zeros(device, 256)?;
        histogram::launch(
            device,
            Domain::fill_device(),
            (&array(device, &bytes)?, &mut bins),
        )?;
        Ok(bins.to_vec()?)
    })?;
    assert_eq!(found, expected);
    Ok(())
}

fn a_sum_by_shuffles_rounds_alike(device: &ArrayDevice) -> Outcome {
    let x = Random::new(2).f32s(50_001);
    let found = agree(device, |device| {
        let (mut partial, mut total) = (zeros(device, 37)?, zeros(device, 1)?);
        block_sums::launch::<f32>(
            device,
            Domain::blocks(37),
            (&array(device, &x)?, &mut partial),
        )?;
        block_sums::launch::<f32>(device, Domain::blocks(1), (&partial, &mut total))?;
        Ok(total.to_vec()?)
    })?;
    assert!((found[0] as f64 - x.iter().map(|&x| x as f64).sum::<f64>()).abs() < 0.01);
    Ok(())
}

fn a_tiled_product_handles_ragged_edges(device: &ArrayDevice) -> Outcome {
    let (m, k, n) = (35, 50, 21);
    let (a, b) = (Random::new(3).f32s(m * k), Random::new(4).f32s(k * n));
    let found = agree(device, |device| {
        let (a, b, mut c) = (
            array(device, &a)?.reshape([m, k])?,
            array(device, &b)?,
            zeros(device, m * n)?,
        );
        matmul::launch::<f32, 16>(device, Domain::cover_2d(n, m), (&a, (&b, [k, n]), &mut c))?;
        Ok(c.to_vec()?)
    })?;
    let expected = (0..m * n).map(|at| {
        (0..k).fold(0.0, |sum, i| {
            a[at / n * k + i].mul_add(b[i * n + at % n], sum)
        })
    });
    assert_eq!(found, Vec::from_iter(expected));
    Ok(())
}

#[device]
fn rotate(block: &mut Block<32, 2>, from: &[u32], to: &mut [u32]) {
    block.each(to.strided(), |_, own| {
        own.for_each(|(i, slot)| *slot = from[(i + 37) % from.len()] ^ i as u32)
    });
}

/// What is not associative shows any change in the order of a reduction.
#[kernel]
fn together(block: &mut Block<32, 2>, x: &[u32], tickets: &[Atomic<u64>], row: &mut [u32]) {
    let mix = |a: u32, b: u32| a.wrapping_mul(31).wrapping_add(b);
    let own = block.threads(|t| x[t.index()]);
    let record = block.threads(|t| {
        (
            own[t] as u8,
            [own[t].is_multiple_of(2); 5],
            own[t].is_multiple_of(3).then_some(own[t] as f64),
        )
    });
    let (up, down, at) = (
        block.shuffle_up(&own, 3),
        block.shuffle_down(&record, 37),
        block.shuffle(&own, block.index()),
    );
    let (odd, scanned) = (block.threads(|t| own[t] % 2 == 1), block.scan(&own, mix));
    let (ballot, total) = (block.ballot(&odd), block.reduce(&own, mix));
    let votes = block.any(&odd) as u32 + 2 * block.all(&odd) as u32;

    let (mut ping, mut pong) = (block.shared([0; 100]), block.shared([1; 100]));
    block.each(ping.chunks_mut(3), |t, chunk| chunk.fill(own[t]));
    let (mut from, mut to) = (&mut ping, &mut pong);
    for round in 0..total % 4 + 1 {
        rotate(block, &from[..], &mut to[..]);
        to[round as usize] = mix(from[5], to[99]);
        (from, to) = (to, from);
    }
    // One thread draws the ticket, and all see it.
    let ticket = tickets[block.index()].fetch_add(10) as u32;
    let (head, tail) = row.split_at_mut(64);
    block.each((head.by_position(), tail.iter_mut()), |t, (head, tail)| {
        let (byte, truths, number) = down[t];
        let taken = byte as u32 + truths[4] as u32 + number.unwrap_or(0.5) as u32 / 2;
        *head = [
            up[t], at[t], scanned[t], ballot[t], total, votes, ticket, taken,
        ]
        .into_iter()
        .fold(0, mix);
        *tail = from[t.rank()];
    });
    row[127] = mix(row[3], row[70]);
}

fn threads_of_a_block_work_together(device: &ArrayDevice) -> Outcome {
    let x = Random::new(5).u32s(64 * 6);
    agree(device, |device| {
        let (mut tickets, mut rows) = (
            array(device, &[1u64, 2, 3, 4, 5, 6])?,
            zeros(device, 128 * 6)?,
        );
        together::launch(
            device,
            Domain::cover_3d(64, 2, 3),
            (&array(device, &x)?, &mut tickets, &mut rows),
        )?;
        assert_eq!(tickets.to_vec()?, [11, 12, 13, 14, 15, 16]);
        Ok(rows.to_vec()?)
    })?;
    Ok(())
}

#[kernel]
fn several(block: &mut Block<2>, out: &mut [u32]) {
    let mut all = [1, 2, 3, 4, 5].map(|start| block.shared([start; 2]));
    block.each(all[block.index()].by_position(), |t, own| {
        *own += 10 * t.rank() as u32
    });
    block.each(out.strided(), |_, own| {
        own.for_each(|(i, slot)| *slot = all[i][1])
    });
}

fn each_call_of_shared_has_its_own_memory(device: &ArrayDevice) -> Outcome {
    let mut out = zeros(device, 10)?;
    several::launch(device, Domain::blocks(2), (&mut out,))?;
    assert_eq!(out.to_vec()?, [11, 2, 3, 4, 5, 1, 12, 3, 4, 5]);
    Ok(())
}

#[kernel]
fn updates(t: Thread, whole: &[Atomic<i64>], bits: &[Atomic<u32>], real: &[Atomic<f32>]) {
    let n = t.index() as i64 - 100;
    whole[0].fetch_add(n);
    whole[1].fetch_sub(n * n);
    whole[2].fetch_min(n);
    whole[3].fetch_max(n);
    let mut seen = whole[4].load();
    while let found = whole[4].compare_and_swap(seen, seen + 3)
        && found != seen
    {
        seen = found;
    }
    bits[0].fetch_or(1 << (t.index() % 7));
    bits[1].fetch_and(!(1 << (t.index() % 5)));
    bits[2].fetch_xor(t.index() as u32 * 77);
    real[0].fetch_sub(0.25);
    let own = &real[t.count() - t.index()];
    own.store(own.swap(n as f32) + own.load() + own.compare_and_swap(n as f32, 0.5));
}

fn atomics_lose_no_update(device: &ArrayDevice) -> Outcome {
    let found = agree(device, |device| {
        let (mut whole, mut bits, mut real) = (
            zeros(device, 5)?,
            array(device, &[0, !0, 0u32])?,
            array(device, &[1.0f32; 301])?,
        );
        updates::launch(
            device,
            Domain::cover(300),
            (&mut whole, &mut bits, &mut real),
        )?;
        let others = bits
            .to_vec()?
            .into_iter()
            .chain(real.to_vec()?.into_iter().map(f32::to_bits));
        Ok(whole
            .to_vec()?
            .into_iter()
            .chain(others.map(i64::from))
            .collect())
    })?;
    assert_eq!(found[2..7], [-100, 199, 900, 127, !31u32 as i64]);
    Ok(())
}

fn a_round_of_the_tiled_product_has_two_barriers() -> Outcome {
    let source = matmul::source::<f32, 16>(Dialect::Cuda)?;
    assert_eq!(source.matches("__syncthreads").count(), 2, "{source}");
    Ok(())
}

on_devices!(
    a_histogram_counts_every_byte,
    a_sum_by_shuffles_rounds_alike,
    a_tiled_product_handles_ragged_edges,
    threads_of_a_block_work_together,
    each_call_of_shared_has_its_own_memory,
    atomics_lose_no_update,
);
nvrtc_compiles!(
    histogram::source,
    block_sums::source::<f64>,
    matmul::source::<f32, 16>,
    together::source,
    updates::source
);
test_support::register!(needs: []; a_round_of_the_tiled_product_has_two_barriers);
