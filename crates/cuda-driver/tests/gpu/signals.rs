//! Streams wait for values, and write them.

use std::fmt::Debug;
use std::thread;
use std::time::Duration;

use cuda_driver::ErrorKind::InvalidArgument;
use cuda_driver::{
    GraphBuilder, Kernel, LaunchConfig, Result, Signal, Stream, Until, ValueOp, WordValue,
};
use test_support::{Outcome, register};

use crate::fixture::{Gpu, assert_fails};

/// Checks that the stream is held until `go` gets `value`. A failure ends the wait first.
fn assert_held_until<T: WordValue>(stream: &Stream, go: &Signal<T>, value: T) -> Result<()> {
    thread::sleep(Duration::from_millis(10));
    let was_done = stream.is_done();
    go.store(value);
    stream.synchronize()?;
    assert!(!was_done?);
    Ok(())
}

fn a_wait_ends_when_the_host_stores_a_fitting_value() -> Outcome {
    fn check<T: WordValue + Debug + PartialEq>(
        stream: &Stream,
        cases: &[(T, Until<T>, T)],
    ) -> Result<()> {
        let context = stream.context();
        for (&(before, until, after), is_batch) in
            cases.iter().flat_map(|case| [(case, false), (case, true)])
        {
            let (go, done) = (context.new_signal(before)?, context.new_signal(before)?);
            if is_batch {
                stream.run_value_ops(&[ValueOp::wait(&go, until), ValueOp::write(&done, after)])?;
            } else {
                stream.wait_value(&go, until)?;
                stream.write_value(&done, after)?;
            }
            assert_held_until(stream, &go, after)?;
            assert_eq!(done.load(), after);
        }
        Ok(())
    }
    let gpu = Gpu::new()?;
    let [stream, ..] = &gpu.streams;
    let narrow = [
        (4, Until::AtLeast(5), 6),
        (u32::MAX, Until::AtLeast(1), 1),
        (9, Until::Equal(5), 5),
        (0b100, Until::AnySet(0b011), 0b110),
        (0b011, Until::AnyClear(0b011), !0b001),
    ];
    check(stream, &narrow)?;
    let wide = [
        (5, Until::AtLeast(1 << 40), 1 << 41),
        (1 << 40, Until::AnyClear(1u64 << 40), 7),
    ];
    Ok(check(stream, &wide)?)
}

fn a_kernel_or_a_word_of_a_buffer_ends_a_wait() -> Outcome {
    let gpu = Gpu::new()?;
    let [a, b, _] = &gpu.streams;
    let raise: Kernel<(Signal<u32>, u32)> = gpu.flow_kernels()?.kernel("raise")?;
    let (go, mut words) = (gpu.context.new_signal(0)?, gpu.context.alloc_ipc::<u64>(3)?);
    a.fill(&mut words, 0)?;
    gpu.stall(a, 20)?;
    // SAFETY: one thread stores to the signal, once.
    unsafe { raise.launch(a, LaunchConfig::new(1, 1), (&go, 3)) }?;
    b.wait_value(&go, Until::Equal(3))?;
    b.write_value(words.slice_mut(1..2), 1 << 33)?;
    b.synchronize()?;
    assert_eq!(go.load(), 3);
    a.wait_value(words.slice(1..2), Until::Equal(1 << 33))?;
    assert_eq!(a.download(&words)?, [0, 1 << 33, 0]);
    let mut pinned = gpu.context.alloc_pinned::<u32>(1)?;
    a.write_value(pinned.slice_mut(..), 9)?;
    assert_eq!(*pinned.read()?, [9]);
    let mut managed = gpu.context.alloc_managed::<u32>(1)?;
    assert_fails(
        a.write_value(managed.slice_mut(..), 1),
        InvalidArgument,
        &["managed memory"],
    );
    Ok(())
}

fn work_from_before_a_wait_can_be_read_during_it() -> Outcome {
    let gpu = Gpu::new()?;
    let [stream, ..] = &gpu.streams;
    let (go, x) = (gpu.context.new_signal(0u32)?, stream.upload(&[7u32])?);
    let mut pinned = gpu.context.alloc_pinned::<u32>(1)?;
    stream.copy(&x, &mut pinned)?;
    stream.wait_value(&go, Until::Equal(1))?;
    let read = pinned.read().map(|values| values[0]);
    go.store(1);
    assert_eq!(read?, 7);
    Ok(())
}

fn graphs_wait_and_write_at_each_replay() -> Outcome {
    let gpu = Gpu::new()?;
    let [stream, ..] = &gpu.streams;
    let (go, done) = (gpu.context.new_signal(0u32)?, gpu.context.new_signal(0u32)?);
    let captured = stream.capture(|stream| {
        stream.wait_value(&go, Until::Equal(1))?;
        stream.run_value_ops(&[ValueOp::write(&go, 0), ValueOp::write(&done, 5)])
    })?;
    for _ in 0..2 {
        captured.launch(stream)?;
        assert_held_until(stream, &go, 1)?;
        assert_eq!((go.load(), done.load()), (0, 5));
    }
    let operations = |until, value| [ValueOp::wait(&go, until), ValueOp::write(&done, value)];
    let mut builder = GraphBuilder::new(&gpu.context)?;
    let node = builder.add_value_ops(&operations(Until::Equal(2), 6))?;
    let mut graph = builder.build()?;
    graph.launch(stream)?;
    assert_held_until(stream, &go, 2)?;
    assert_eq!(done.load(), 6);
    let shorter = graph.update_value_ops(node, &[ValueOp::write(&done, 0)]);
    assert_fails(shorter, InvalidArgument, &["cannot change the number"]);
    graph.update_value_ops(node, &operations(Until::AtLeast(3), 7))?;
    graph.launch(stream)?;
    assert_held_until(stream, &go, 4)?;
    assert_eq!(done.load(), 7);
    Ok(())
}

// Under compute-sanitizer, a wait for a value blocks the host.
register!(needs: [Gpu, Nvrtc], isolated, heavy;
    a_wait_ends_when_the_host_stores_a_fitting_value,
    a_kernel_or_a_word_of_a_buffer_ends_a_wait,
    work_from_before_a_wait_can_be_read_during_it,
    graphs_wait_and_write_at_each_replay,
);
