//! Batches of copies, host functions and address guards take part in the order.

use cuda_driver::ErrorKind::InvalidArgument;
use cuda_driver::{Context, DeviceBuffer, Stream};
use cuda_sys::driver as sys;
use test_support::{Outcome, TestDriver, register};

use crate::fixture::{Fixture, assert_fails, calls_of};

fn a_batch_is_one_call_where_the_driver_has_it() -> Outcome {
    let gpu = Fixture::new()?;
    let [a, b, c] = &gpu.streams;
    let (mut x, mut y) = (a.zeros::<u32>(6)?, a.zeros(6)?);
    let swap = |stream: &Stream, x: &DeviceBuffer<u32>, y: &mut DeviceBuffer<u32>| {
        let (low, high) = y.split_at_mut(3);
        stream.copy_batch([(x.slice(3..), low), (x.slice(..3), high)])
    };
    for (version, expected) in [
        (12_080, &["cuMemcpyBatchAsync"][..]),
        (12_060, &["cuMemcpyAsync"; 2]),
    ] {
        TestDriver::get().set_version(version);
        a.fill(&mut y, 0)?;
        a.upload_into(&[1, 2, 3, 4, 5, 6], &mut x)?;
        let mut calls = calls_of(|| swap(b, &x, &mut y))?;
        calls.retain(|call| call.starts_with("cuMem"));
        assert_eq!(calls, expected);
        c.fill(&mut x, 9)?;
        assert_eq!(c.download(&y)?, [4, 5, 6, 1, 2, 3]);
    }
    TestDriver::get().set_version(13_000);
    a.capture(|stream| swap(stream, &x, &mut y))?.launch(b)?;
    assert_eq!(c.download(&y)?, [9; 6]);
    Ok(())
}

fn a_batch_with_a_bad_pair_copies_nothing() -> Outcome {
    let gpu = Fixture::new()?;
    let [stream, ..] = &gpu.streams;
    let (x, mut y) = (stream.upload(&[1u32; 4])?, stream.zeros(4)?);
    let foreign = Context::new(1)?.new_stream()?.zeros::<u32>(2)?;
    for version in [13_000, 12_000] {
        TestDriver::get().set_version(version);
        for (second, phrase) in [
            (x.slice(..1), "copy 1 of the batch"),
            (foreign.slice(..), "another context"),
        ] {
            let copies = [x.slice(..2), second]
                .into_iter()
                .zip(y.slice_mut(..).chunks(2));
            assert_fails(stream.copy_batch(copies), InvalidArgument, &[phrase]);
        }
    }
    stream.copy_batch([(x.slice(..0), y.slice_mut(..0))])?;
    assert_eq!(stream.download(&y)?, [0; 4]);
    Ok(())
}

fn a_host_function_sees_finished_copies_and_keeps_guards_out() -> Outcome {
    let gpu = Fixture::new()?;
    let [a, b, c] = &gpu.streams;
    let (mut from, mut to) = (
        gpu.context.alloc_pinned::<u32>(2)?,
        gpu.context.alloc_pinned(2)?,
    );
    a.copy(&a.upload(&[1, 2])?, &mut from)?;
    b.run_on_host((&from, &mut to), |(from, to)| {
        to.copy_from_slice(&[from[1], from[0]])
    })?;
    assert_eq!(*to.read()?, [2, 1]);
    let graph = a.capture(|stream| stream.run_on_host(&mut to, |to| to[0] += 10))?;
    let guard = to.read()?;
    assert_fails(graph.launch(c), InvalidArgument, &["guard"]);
    drop(guard);
    graph.launch(c)?;
    assert_eq!(*to.read()?, [12, 1]);
    Ok(())
}

fn work_under_an_address_guard_is_waited_for() -> Outcome {
    let gpu = Fixture::new()?;
    let [a, b, c] = &gpu.streams;
    let (x, mut y) = (a.upload(&[5u32, 6])?, a.zeros::<u32>(3)?);
    {
        let (from, to) = (b.address(&x)?, b.address_mut(y.slice_mut(1..))?);
        // SAFETY: the copy is on the guards' stream, and stays inside their memory.
        let copy = || Ok(unsafe { sys::cuMemcpyAsync(to.get(), from.get(), 8, b.as_raw()) }?);
        gpu.context.with_current(copy)?;
    }
    drop(x);
    assert_eq!(c.download(&y)?, [0, 5, 6]);
    Ok(())
}

register!(needs: [TestDriver];
    a_batch_is_one_call_where_the_driver_has_it,
    a_batch_with_a_bad_pair_copies_nothing,
    a_host_function_sees_finished_copies_and_keeps_guards_out,
    work_under_an_address_guard_is_waited_for,
);
