//! What the safe layer adds to the driver's own work.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
};

use cuda_driver::{ArgumentList, Dynamic, LaunchConfig};
use test_support::{Outcome, TestDriver, register};

use crate::fixture::{Fixture, STAGED, assert_same, calls_of};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

/// The test driver is another library with its own allocator, so it is not counted.
struct Counting;

// SAFETY: it passes every request on to `System`.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn a_launch_makes_two_driver_calls_and_no_heap_allocation() -> Outcome {
    let (driver, fixture) = (TestDriver::get(), Fixture::new()?);
    let [stream, ..] = &fixture.streams;
    let dynamic = fixture.kernel.module().kernel::<Dynamic>("touch")?;
    let (x, mut y) = (stream.zeros(8)?, stream.zeros(8)?);
    let (mut z, mut list) = (stream.zeros::<u32>(8)?, ArgumentList::new());
    list.value(1f32).read(&x).write(&mut z).value(32usize);
    // The first launch looks up the driver's function.
    fixture.touch(stream, &x, &mut y)?;
    driver.calls();
    let before = ALLOCATIONS.get();
    for _ in 0..500 {
        fixture.touch(stream, &x, &mut y)?;
        // SAFETY: the test driver runs no kernels.
        unsafe { dynamic.launch(stream, dynamic.cover(8)?, &list) }?;
    }
    assert_eq!(ALLOCATIONS.get(), before);
    let calls = driver.calls();
    assert!(ALLOCATIONS.get() > before, "the allocator counts");
    let calls: Vec<_> = calls.iter().map(String::as_str).collect();
    assert_same(&calls, &["cuCtxGetCurrent", "cuLaunchKernel"].repeat(1000));
    Ok(())
}

fn a_launch_passes_its_shape_and_arguments() -> Outcome {
    let fixture = Fixture::new()?;
    let [stream, ..] = &fixture.streams;
    let (x, mut y) = (stream.zeros(8)?, stream.zeros(8)?);
    let addresses = [x.as_raw() + 4, y.as_raw(), 28].map(u64::to_le_bytes);
    let config = LaunchConfig::new((2, 3, 4), (5, 6, 7)).shared_bytes(8);
    // SAFETY: the test driver runs no kernels.
    unsafe {
        fixture
            .kernel
            .launch(stream, config, (1.5, x.slice(1..), &mut y, 28))
    }?;
    let expected = [
        &1.5f32.to_le_bytes()[..],
        &addresses[0],
        &addresses[1],
        &addresses[2],
    ];
    assert_eq!(
        TestDriver::get().last_launch(),
        format!("[2, 3, 4, 5, 6, 7, 8] {expected:?}")
    );
    Ok(())
}

fn work_on_one_stream_adds_no_calls() -> Outcome {
    let fixture = Fixture::new()?;
    let [stream, ..] = &fixture.streams;
    stream.upload(&[0u8])?;
    let calls = calls_of(|| {
        let (x, mut y) = (stream.upload(&[1, 2])?, stream.zeros(2)?);
        fixture.touch(stream, &x, &mut y)?;
        stream.copy(&x, &mut y)?;
        drop(x);
        stream.download(&y).map(drop)
    })?;
    let expected = "cuMemAllocFromPoolAsync cuMemcpyAsync cuMemAllocFromPoolAsync cuMemsetD32Async \
        cuLaunchKernel cuMemcpyAsync cuMemFreeAsync cuMemcpyAsync cuStreamSynchronize cuMemFreeAsync";
    assert_eq!(calls.join(" "), expected);
    Ok(())
}

fn empty_work_never_reaches_the_driver() -> Outcome {
    let fixture = Fixture::new()?;
    let [a, b, _] = &fixture.streams;
    let calls = calls_of(|| {
        let (x, mut y) = (a.upload::<u32>(&[])?, a.zeros(0)?);
        b.copy(&x, &mut fixture.context.alloc_pinned(0)?)?;
        // SAFETY: nothing is launched.
        unsafe {
            fixture
                .kernel
                .launch(b, fixture.kernel.cover(0)?, (0.0, &x, &mut y, 0))
        }?;
        b.download(&y).map(drop)
    })?;
    assert_eq!(calls, [""; 0]);
    Ok(())
}

fn staging_memory_is_taken_late_bounded_and_reused() -> Outcome {
    let (driver, fixture) = (TestDriver::get(), Fixture::new()?);
    let [stream, ..] = &fixture.streams;
    assert_eq!(driver.pinned_bytes(), 0);
    for round in 0..40 {
        let len = if round % 2 == 0 { 100 } else { STAGED };
        stream.download(&stream.upload(&vec![0u32; len])?)?;
    }
    stream.upload(&vec![0u8; 80 << 20])?;
    assert!((1..=64 << 20).contains(&driver.pinned_bytes()));
    Ok(())
}

fn handles_stay_bounded_while_streams_trade_buffers_for_ever() -> Outcome {
    let (driver, fixture) = (TestDriver::get(), Fixture::new()?);
    let [a, b, _] = &fixture.streams;
    let (constant, mut x) = (a.zeros(1)?, a.zeros(1)?);
    for _ in 0..3000 {
        fixture.touch(a, &constant, &mut x)?;
        fixture.touch(b, &constant, &mut x)?;
        let brief = fixture.context.new_stream()?;
        fixture.touch(&brief, &constant, &mut brief.alloc(1)?)?;
    }
    let live = driver.live().len();
    assert!(live < 1000, "{live} handles are alive");
    Ok(())
}

fn handles_stay_bounded_while_a_graph_is_replayed_for_ever() -> Outcome {
    let (driver, fixture) = (TestDriver::get(), Fixture::new()?);
    let [a, b, _] = &fixture.streams;
    let (x, mut y) = (a.zeros(1)?, a.zeros(1)?);
    let graph = a.capture(|stream| fixture.touch(stream, &x, &mut y))?;
    let replay = |count| (0..count).try_for_each(|round| graph.launch([a, b][round % 2]));
    replay(1000)?;
    let warm = driver.live().len();
    replay(9000)?;
    assert_eq!(driver.live().len(), warm);
    Ok(())
}

register!(needs: [TestDriver];
    a_launch_makes_two_driver_calls_and_no_heap_allocation,
    a_launch_passes_its_shape_and_arguments,
    work_on_one_stream_adds_no_calls,
    empty_work_never_reaches_the_driver,
    staging_memory_is_taken_late_bounded_and_reused,
    handles_stay_bounded_while_streams_trade_buffers_for_ever,
    handles_stay_bounded_while_a_graph_is_replayed_for_ever,
);
