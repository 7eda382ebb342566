//! Events in graphs, disabled nodes, clones, uploads and whole-graph updates.

use std::time::Duration;

use cuda_driver::ErrorKind::{InvalidArgument, Unsupported};
use cuda_driver::{GraphBuilder, Result, Stream};
use test_support::{Outcome, register};

use crate::fixture::{Gpu, assert_all, assert_fails};

const LEN: usize = 1 << 16;

fn events_time_a_part_of_each_replay() -> Outcome {
    let gpu = Gpu::new()?;
    let [stream, ..] = &gpu.streams;
    let [start, middle, end] = [(); 3].map(|()| gpu.context.new_event().unwrap());
    assert!(start.is_done()?);
    assert_fails(
        end.elapsed_since(&start),
        InvalidArgument,
        &["never recorded"],
    );
    let forgotten = gpu.context.new_event()?;
    let graph = stream.capture(|stream| {
        start.record(stream)?;
        gpu.stall(stream, 10)?;
        middle.record(stream)?;
        forgotten.record(stream)?;
        gpu.stall(stream, 20)?;
        end.record(stream)
    })?;
    drop(forgotten);
    for _ in 0..2 {
        let before = stream.record_event()?;
        graph.launch(stream)?;
        assert!(middle.elapsed_since(&start)? >= Duration::from_millis(9));
        assert!(end.elapsed_since(&middle)? >= Duration::from_millis(19));
        start.elapsed_since(&before)?;
    }
    Ok(())
}

fn a_replay_waits_for_an_event_from_outside_or_from_its_own_branch() -> Outcome {
    let gpu = Gpu::new()?;
    let [a, b, _] = &gpu.streams;
    let [outer, inner, end] = [(); 3].map(|()| gpu.context.new_event().unwrap());
    let graph = b.capture(|main| {
        let side = main.fork()?;
        side.wait_event(&outer)?;
        gpu.stall(&side, 10)?;
        inner.record(&side)?;
        main.wait_event(&inner)?;
        end.record(main)
    })?;
    for _ in 0..2 {
        gpu.stall(a, 30)?;
        outer.record(a)?;
        graph.launch(b)?;
        assert!(end.elapsed_since(&outer)? >= Duration::from_millis(9));
    }
    Ok(())
}

fn a_wait_follows_the_record_in_a_child_graph() -> Outcome {
    let gpu = Gpu::new()?;
    let [stream, ..] = &gpu.streams;
    let [inner, end] = [(); 2].map(|()| gpu.context.new_event().unwrap());
    let child = stream.capture(|stream| {
        gpu.stall(stream, 20)?;
        inner.record(stream)
    })?;
    let mut builder = GraphBuilder::new(&gpu.context)?;
    builder.add_child(&child)?;
    let (wait, record) = (
        builder.add_event_wait(&inner)?,
        builder.add_event_record(&end)?,
    );
    builder.add_dependency(wait, record)?;
    let (graph, start) = (builder.build()?, stream.record_event()?);
    graph.launch(stream)?;
    assert!(end.elapsed_since(&start)? >= Duration::from_millis(19));
    Ok(())
}

fn a_builders_event_nodes_can_be_given_other_events() -> Outcome {
    let gpu = Gpu::new()?;
    let [a, b, _] = &gpu.streams;
    let [unused, awaited, recorded] = [(); 3].map(|()| gpu.context.new_event().unwrap());
    let mut builder = GraphBuilder::new(&gpu.context)?;
    let wait = builder.add_event_wait(&gpu.context.new_event()?)?;
    let record = builder.add_event_record(&unused)?;
    builder.add_dependency(wait, record)?;
    let mut graph = builder.build()?;
    graph.update_event(wait, &awaited)?;
    graph.update_event(record, &recorded)?;
    for graph in [&graph, &graph.try_clone()?] {
        gpu.stall(a, 30)?;
        awaited.record(a)?;
        graph.launch(b)?;
        recorded.elapsed_since(&awaited)?;
    }
    assert_fails(
        unused.elapsed_since(&awaited),
        InvalidArgument,
        &["never recorded"],
    );
    Ok(())
}

fn a_disabled_node_is_skipped_and_a_clone_goes_its_own_way() -> Outcome {
    let gpu = Gpu::new()?;
    let [stream, ..] = &gpu.streams;
    let (mut x, mut y) = (stream.zeros::<u32>(LEN)?, stream.zeros(LEN)?);
    let mut builder = GraphBuilder::new(&gpu.context)?;
    let (fill, copy) = (builder.add_fill(&mut x, 1)?, builder.add_copy(&x, &mut y)?);
    let mut graph = builder.build()?;
    graph.set_enabled(fill, false)?;
    graph.update_fill(fill, &mut x, 2)?;
    let mut clone = graph.try_clone()?;
    assert!(!clone.is_enabled(fill)? && clone.is_enabled(copy)?);
    assert_fails(
        stream.capture(|stream| graph.launch(stream)),
        InvalidArgument,
        &["disabled"],
    );
    stream.fill(&mut x, 7)?;
    for graph in [&graph, &clone] {
        graph.upload(stream)?;
        graph.launch(stream)?;
        assert_all(&stream.download(&y)?, 7);
    }
    clone.set_enabled(fill, true)?;
    graph.set_enabled(fill, true)?;
    graph.update_fill(fill, &mut x, 3)?;
    graph.launch(stream)?;
    assert_all(&stream.download(&y)?, 3);
    drop((graph, x));
    clone.launch(stream)?;
    assert_all(&stream.download(&y)?, 2);
    Ok(())
}

fn an_upload_runs_nothing() -> Outcome {
    let gpu = Gpu::new()?;
    let [a, b, _] = &gpu.streams;
    let mut x = a.zeros::<u32>(LEN)?;
    let graph = a.capture(|stream| stream.fill(&mut x, 1))?;
    graph.upload(a)?;
    assert_all(&a.download(&x)?, 0);
    graph.launch(b)?;
    assert_all(&a.download(&x)?, 1);
    Ok(())
}

fn a_recapture_updates_in_place_while_the_shape_stays() -> Outcome {
    let gpu = Gpu::new()?;
    let [a, b, _] = &gpu.streams;
    let mut y = a.zeros(LEN)?;
    let mut step = |stream: &Stream, value: u32, times: usize| -> Result<()> {
        let mut x = stream.alloc(LEN)?;
        gpu.stall(stream, 5)?;
        stream.fill(&mut x, value)?;
        (0..times).try_for_each(|_| gpu.axpy(stream, 1, &x, &mut y))
    };
    let mut graph = a.capture(|stream| step(stream, 1, 1))?;
    graph.launch(b)?;
    assert!(graph.recapture(a, |stream| step(stream, 10, 1))?);
    graph.launch(b)?;
    graph.try_clone()?.launch(a)?;
    assert!(!graph.recapture(a, |stream| step(stream, 100, 2))?);
    let failed = graph.recapture(a, |stream| stream.synchronize());
    assert_fails(failed, Unsupported, &["cannot be captured"]);
    graph.launch(b)?;
    assert!(graph.recapture(a, |stream| step(stream, 1000, 2))?);
    graph.launch(b)?;
    let looped =
        |stream: &Stream| stream.run_if(stream.new_condition(1)?, |body| step(body, 10_000, 1));
    assert!(!graph.recapture(a, looped)?);
    graph.launch(b)?;
    assert_all(&a.download(&y)?, 12_221);
    Ok(())
}

register!(needs: [Gpu, Nvrtc];
    events_time_a_part_of_each_replay,
    a_replay_waits_for_an_event_from_outside_or_from_its_own_branch,
    a_wait_follows_the_record_in_a_child_graph,
    a_builders_event_nodes_can_be_given_other_events,
    a_disabled_node_is_skipped_and_a_clone_goes_its_own_way,
    an_upload_runs_nothing,
    a_recapture_updates_in_place_while_the_shape_stays,
);
