//! Host functions are ordered by the buffers that they reach.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use cuda_driver::GraphBuilder;
use test_support::{Outcome, register};

use crate::fixture::{Gpu, assert_all};

const LEN: usize = 1 << 16;

fn slowly_double((from, to): (&[u32], &mut [u32])) {
    thread::sleep(Duration::from_millis(10));
    to.iter_mut()
        .zip(from)
        .for_each(|(to, from)| *to = 2 * from);
}

fn one_runs_between_the_work_of_other_streams() -> Outcome {
    let gpu = Gpu::new()?;
    let [a, b, c] = &gpu.streams;
    let (mut pinned, mut managed) = (
        gpu.context.alloc_pinned(LEN)?,
        gpu.context.alloc_managed(LEN)?,
    );
    let (mut registered, empty) = (
        gpu.context.register(&mut vec![0; LEN])?,
        gpu.context.alloc_pinned::<u64>(0)?,
    );
    gpu.stall(a, 20)?;
    a.fill(&mut pinned, 3)?;
    b.run_on_host((&pinned, &mut managed), slowly_double)?;
    c.run_on_host(((&managed, &mut registered), &empty), |(pair, empty)| {
        assert!(empty.is_empty());
        slowly_double(pair);
    })?;
    a.fill(&mut pinned, 100)?;
    assert_all(&a.download(&registered)?, 12);
    b.run_on_host((&pinned, &mut managed), slowly_double)?;
    drop(pinned);
    assert_all(&managed.read()?, 200);
    Ok(())
}

fn each_replay_calls_a_captured_one_and_the_last_graph_drops_it() -> Outcome {
    let gpu = Gpu::new()?;
    let [stream, other, _] = &gpu.streams;
    let (mut input, mut y) = (gpu.context.alloc_pinned(LEN)?, stream.zeros(LEN)?);
    let witness = Arc::new(());
    let (held, mut round) = (witness.clone(), 0);
    let graph = stream.capture(|main| {
        main.fork()?.run_on_host(&mut input, move |input| {
            let _held = &held;
            round += 1;
            input.fill(round);
        })?;
        gpu.axpy(main, 1, &input, &mut y)
    })?;
    let clone = graph.try_clone()?;
    drop(input);
    graph.launch(stream)?;
    clone.launch(other)?;
    drop(graph);
    clone.launch(stream)?;
    assert_all(&stream.download(&y)?, 1 + 2 + 3);
    drop(clone);
    assert_eq!(Arc::strong_count(&witness), 1);
    Ok(())
}

fn a_builders_one_is_placed_by_its_buffers_and_can_be_replaced() -> Outcome {
    let gpu = Gpu::new()?;
    let [stream, ..] = &gpu.streams;
    let (mut from, mut to) = (
        gpu.context.alloc_pinned(LEN)?,
        gpu.context.alloc_pinned(LEN)?,
    );
    let mut y = stream.zeros::<u32>(LEN)?;
    let mut builder = GraphBuilder::new(&gpu.context)?;
    builder.add_fill(&mut from, 4)?;
    let node = builder.add_host_with((&from, &mut to), slowly_double)?;
    builder.add_copy(&to, &mut y)?;
    let mut graph = builder.build()?;
    graph.launch(stream)?;
    graph.update_host(node, &mut to, |to| to.fill(1))?;
    assert_all(&stream.download(&y)?, 8);
    graph.launch(stream)?;
    assert_all(&stream.download(&y)?, 1);
    Ok(())
}

register!(needs: [Gpu, Nvrtc];
    one_runs_between_the_work_of_other_streams,
    each_replay_calls_a_captured_one_and_the_last_graph_drops_it,
    a_builders_one_is_placed_by_its_buffers_and_can_be_replaced,
);
