//! Uploads, downloads, copies, fills and pinned memory.

use std::{fmt::Debug, mem, thread};

use cuda_driver::{ErrorKind::InvalidArgument, Result, Stream, bytemuck::Pod};
use test_support::{Outcome, Random, register, skip};

use crate::fixture::{Gpu, LARGE, assert_all, assert_fails, assert_same};

fn every_size_round_trips_at_odd_offsets_and_spares_its_neighbours() -> Outcome {
    let [stream, ..] = &Gpu::new()?.streams;
    let data = Random::new(1).bytes((67 << 20) + 8);
    for around in [
        2,
        4096,
        64 << 10,
        256 << 10,
        1 << 20,
        2 << 20,
        12 << 20,
        50 << 20,
        67 << 20,
    ] {
        for len in around - 1..=around + 1 {
            let (data, mut buffer) = (&data[3..3 + len], stream.zeros::<u8>(len + 6)?);
            stream.upload_into(data, buffer.slice_mut(5..5 + len))?;
            assert_same(&stream.download(&buffer)?, &[&[0; 5], data, &[0]].concat());
            let mut back = vec![7; len + 2];
            stream.download_into(buffer.slice(5..5 + len), &mut back[1..=len])?;
            assert_same(&back, &[&[7], data, &[7]].concat());
        }
    }
    Ok(())
}

fn unequal_lengths_are_refused_and_change_nothing() -> Outcome {
    let [stream, ..] = &Gpu::new()?.streams;
    let (five, mut four) = (stream.upload(&[5u32; 5])?, stream.upload(&[4u32; 4])?);
    let mut host = [1; 4];
    for refused in [
        stream.copy(&five, &mut four),
        stream.upload_into(&[5; 5], &mut four),
        stream.download_into(&five, &mut host),
    ] {
        assert_fails(refused, InvalidArgument, &["has 5", "has 4"]);
    }
    assert_eq!((stream.download(&four)?, host), (vec![4; 4], [1; 4]));
    Ok(())
}

fn a_size_that_overflows_is_refused() -> Outcome {
    let Gpu {
        context,
        streams: [stream, ..],
        ..
    } = &Gpu::new()?;
    let len = usize::MAX / 8 + 2;
    assert_fails(stream.alloc::<u64>(len), InvalidArgument, &["overflows"]);
    assert_fails(
        context.alloc_pinned::<u64>(len),
        InvalidArgument,
        &["overflows"],
    );
    Ok(())
}

fn empty_buffers_work_everywhere() -> Outcome {
    let gpu = Gpu::new()?;
    let [stream, other, _] = &gpu.streams;
    let (empty, mut zeros) = (stream.upload::<u32>(&[])?, stream.zeros::<u32>(0)?);
    let mut pinned = gpu.context.alloc_pinned::<u32>(0)?;
    other.copy(&empty, &mut pinned)?;
    gpu.axpy(other, 1, &empty, &mut zeros)?;
    assert!(stream.download(&zeros)?.is_empty() && pinned.write()?.is_empty());
    Ok(gpu.context.synchronize()?)
}

fn more_than_two_to_the_32_elements_are_right_to_the_last() -> Outcome {
    const LEN: usize = (1 << 32) + 4099;
    let gpu = Gpu::new()?;
    if gpu.context.memory_info()?.free < 3 * LEN {
        return skip("needs 12 GiB of device memory");
    }
    let [stream, ..] = &gpu.streams;
    let marks = [0, (1 << 31) + 1, (1 << 32) - 1, 1 << 32, LEN - 1];
    let mut host = vec![0u8; LEN];
    (1..).zip(marks).for_each(|(mark, at)| host[at] = mark);
    let (mut first, mut second) = (stream.upload(&host)?, stream.alloc(LEN)?);
    stream.copy(&first, &mut second)?;
    stream.fill(&mut first, 9)?;
    assert_eq!(stream.download(first.slice(LEN - 2..))?, [9, 9]);
    let back = stream.download(&second)?;
    assert_eq!(
        marks.map(|at| [back[at], back[at.max(2) - 1]]),
        marks.map(|at| [host[at], host[at.max(2) - 1]])
    );
    Ok(())
}

fn fills_with<T: Pod + PartialEq + Debug>(stream: &Stream, value: T) -> Result<()> {
    for len in [1, 2, 3, 1000, 100_003] {
        let mut buffer = stream.zeros::<T>(len + 2)?;
        stream.fill(buffer.slice_mut(1..=len), value)?;
        let expected = [vec![T::zeroed()], vec![value; len], vec![T::zeroed()]].concat();
        assert_same(&stream.download(&buffer)?, &expected);
    }
    Ok(())
}

fn fill_takes_elements_of_any_size() -> Outcome {
    let [stream, ..] = &Gpu::new()?.streams;
    fills_with(stream, 7u8)?;
    fills_with(stream, 0x0102u16)?;
    fills_with(stream, [1u8, 2, 3])?;
    fills_with(stream, -1.5f32)?;
    fills_with(stream, std::f64::consts::PI)?;
    Ok(fills_with(stream, [1.0f32, 2.0, 3.0, 4.0, 5.0])?)
}

fn a_borrowed_slice_is_free_as_soon_as_its_upload_returns() -> Outcome {
    let gpu = Gpu::new()?;
    let [stream, ..] = &gpu.streams;
    // A hundred small uploads are more than the staging slots.
    for (len, count) in [(100, 100), (LARGE, 2)] {
        let mut host = vec![0; len];
        gpu.stall(stream, 20)?;
        let upload = |round| {
            host.fill(round);
            stream.upload(&host)
        };
        let buffers = (0..count).map(upload).collect::<Result<Vec<_>>>()?;
        for (round, buffer) in (0..).zip(&buffers) {
            assert_all(&stream.download(buffer)?, round);
        }
    }
    Ok(())
}

fn many_threads_share_the_staging_memory() -> Outcome {
    let context = &Gpu::new()?.context;
    let round_trips = |seed| {
        let (stream, mut random) = (context.new_stream()?, Random::new(seed));
        for len in [10, 100_000, 2_000_003] {
            let data = random.u32s(len);
            assert_same(&stream.download(&stream.upload(&data)?)?, &data);
        }
        Ok(())
    };
    let outcome: Result<()> = thread::scope(|scope| {
        let threads: Vec<_> = (0..20)
            .map(|seed| scope.spawn(move || round_trips(seed)))
            .collect();
        threads.into_iter().try_for_each(|one| one.join().unwrap())
    });
    Ok(outcome?)
}

fn guards_of_pinned_memory_wait_for_its_copies() -> Outcome {
    let gpu = Gpu::new()?;
    let [stream, ..] = &gpu.streams;
    let (mut pinned, mut device) = (gpu.context.alloc_pinned(LARGE)?, stream.alloc(LARGE)?);
    assert_all(&pinned.read()?, 0);
    pinned.write()?.fill(1);
    gpu.stall(stream, 30)?;
    stream.copy(&pinned, &mut device)?;
    pinned.write()?.fill(2);
    gpu.stall(stream, 30)?;
    stream.copy(&device, &mut pinned)?;
    assert_all(&pinned.read()?, 1);
    Ok(())
}

fn pinned_memory_outlives_its_copy_when_dropped_or_forgotten() -> Outcome {
    let gpu = Gpu::new()?;
    let [stream, ..] = &gpu.streams;
    for (value, discard) in [(1, drop as fn(_)), (2, mem::forget)] {
        let (mut pinned, mut device) = (gpu.context.alloc_pinned(LARGE)?, stream.alloc(LARGE)?);
        pinned.write()?.fill(value);
        gpu.stall(stream, 30)?;
        stream.copy(&pinned, &mut device)?;
        discard(pinned);
        let _successor = gpu.context.alloc_pinned::<u32>(LARGE)?;
        assert_all(&stream.download(&device)?, value);
    }
    Ok(())
}

fn a_kernel_takes_pinned_memory() -> Outcome {
    let gpu = Gpu::new()?;
    let [stream, ..] = &gpu.streams;
    let mut pinned = gpu.context.alloc_pinned::<u32>(3)?;
    gpu.stall(stream, 10)?;
    gpu.axpy(stream, 2, &stream.upload(&[1, 2, 3])?, &mut pinned)?;
    assert_eq!(*pinned.read()?, [2, 4, 6]);
    Ok(())
}

register!(needs: [Gpu, Nvrtc];
    every_size_round_trips_at_odd_offsets_and_spares_its_neighbours,
    unequal_lengths_are_refused_and_change_nothing,
    a_size_that_overflows_is_refused,
    empty_buffers_work_everywhere,
    fill_takes_elements_of_any_size,
    a_borrowed_slice_is_free_as_soon_as_its_upload_returns,
    many_threads_share_the_staging_memory,
    guards_of_pinned_memory_wait_for_its_copies,
    a_kernel_takes_pinned_memory,
);
register!(needs: [Gpu, Nvrtc], heavy; more_than_two_to_the_32_elements_are_right_to_the_last);
// What is forgotten would keep the context's state alive for later tests.
register!(needs: [Gpu, Nvrtc], isolated; pinned_memory_outlives_its_copy_when_dropped_or_forgotten);
