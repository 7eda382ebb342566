//! Captured graphs keep what they use, and replay in order.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use cuda_driver::{
    Error,
    ErrorKind::{InvalidArgument, Unsupported},
    Result,
};
use test_support::{Outcome, register};

use crate::fixture::{Gpu, assert_all, assert_fails};

const LEN: usize = 1 << 20;

fn a_graph_outlives_its_inputs_and_its_module() -> Outcome {
    let gpu = Gpu::new()?;
    let stream = gpu.context.new_stream()?;
    let (x, mut y) = (stream.upload(&vec![2; LEN])?, stream.zeros(LEN)?);
    let graph = stream.capture(|stream| {
        let mut scratch = stream.zeros(LEN)?;
        gpu.axpy(stream, 3, &x, &mut scratch)?;
        gpu.axpy(stream, 1, &scratch, &mut y)
    })?;
    drop((gpu, x));
    for _ in 0..3 {
        stream.fill(&mut stream.alloc::<u32>(4 * LEN)?, 99)?;
        graph.launch(&stream)?;
    }
    assert_all(&stream.download(&y)?, 18);
    Ok(())
}

fn replays_are_ordered_against_other_streams() -> Outcome {
    let gpu = Gpu::new()?;
    let [a, b, c] = &gpu.streams;
    let (mut x, mut y) = (a.zeros(LEN)?, a.zeros(LEN)?);
    let graph = a.capture(|stream| gpu.axpy(stream, 1, &x, &mut y))?;
    gpu.stall(a, 20)?;
    a.fill(&mut x, 5)?;
    graph.launch(b)?;
    c.fill(&mut x, 100)?;
    graph.launch(a)?;
    assert_all(&c.download(&y)?, 105);
    Ok(())
}

fn branches_of_a_capture_order_themselves() -> Outcome {
    let gpu = Gpu::new()?;
    let [stream, ..] = &gpu.streams;
    let (mut x, mut y, mut z) = (stream.zeros(LEN)?, stream.zeros(LEN)?, stream.zeros(LEN)?);
    let graph = stream.capture(|main| {
        let side = main.fork()?;
        gpu.stall(&side, 10)?;
        side.fill(&mut x, 2)?;
        gpu.axpy(main, 3, &x, &mut y)?;
        gpu.axpy(&side, 1, &y, &mut z)
    })?;
    graph.launch(stream)?;
    assert_all(&stream.download(&z)?, 6);
    Ok(())
}

fn a_failed_capture_leaves_the_stream_usable() -> Outcome {
    let gpu = Gpu::new()?;
    let [stream, ..] = &gpu.streams;
    let mut x = stream.upload(&[1u32])?;
    let download = stream.capture(|stream| {
        stream.fill(&mut x, 2)?;
        stream.download(&x).map(drop)
    });
    assert_fails(download, Unsupported, &["cannot be captured"]);
    let panicked = catch_unwind(AssertUnwindSafe(|| {
        stream.capture(|stream| -> Result<()> {
            stream.fork()?.fill(&mut x, 3)?;
            resume_unwind(Box::new(()))
        })
    }));
    assert!(panicked.is_err());
    gpu.context.synchronize()?;
    assert_eq!(stream.download(&x)?, [1]);
    Ok(())
}

fn the_context_can_wait_and_free_during_a_capture() -> Outcome {
    let gpu = Gpu::new()?;
    let [stream, other, _] = &gpu.streams;
    let mut x = stream.zeros::<u32>(LEN)?;
    let graph = stream.capture(|stream| {
        stream.fill(&mut x, 1)?;
        drop((
            other.upload(&vec![0u32; LEN])?,
            gpu.context.alloc_pinned::<u8>(1)?,
        ));
        gpu.context.reclaim_memory()?;
        Ok::<_, Error>(())
    })?;
    graph.launch(stream)?;
    assert_all(&stream.download(&x)?, 1);
    Ok(())
}

fn a_replay_that_would_race_with_a_guard_is_refused() -> Outcome {
    let gpu = Gpu::new()?;
    let [stream, ..] = &gpu.streams;
    let (x, mut pinned) = (stream.upload(&[7u32])?, gpu.context.alloc_pinned(1)?);
    let graph = stream.capture(|stream| stream.copy(&x, &mut pinned))?;
    let guard = pinned.read()?;
    assert_fails(graph.launch(stream), InvalidArgument, &["guard"]);
    drop(guard);
    graph.launch(stream)?;
    assert_eq!(*pinned.read()?, [7]);
    Ok(())
}

fn ten_thousand_replays_take_no_more_memory() -> Outcome {
    let gpu = Gpu::new()?;
    let [stream, ..] = &gpu.streams;
    let (x, mut y) = (stream.upload(&[1; 64])?, stream.zeros(64)?);
    let graph = stream.capture(|stream| gpu.axpy(stream, 1, &x, &mut y))?;
    let before = gpu.context.pool().usage()?;
    (0..10_000).try_for_each(|round| graph.launch(&gpu.streams[round % 3]))?;
    assert_all(&stream.download(&y)?, 10_000);
    assert_eq!(gpu.context.pool().usage()?, before);
    Ok(())
}

register!(needs: [Gpu, Nvrtc];
    a_graph_outlives_its_inputs_and_its_module,
    replays_are_ordered_against_other_streams,
    branches_of_a_capture_order_themselves,
    a_failed_capture_leaves_the_stream_usable,
    the_context_can_wait_and_free_during_a_capture,
    a_replay_that_would_race_with_a_guard_is_refused,
);
register!(needs: [Gpu, Nvrtc]; ten_thousand_replays_take_no_more_memory);
