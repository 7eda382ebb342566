//! Streams wait for each other when they must, and only then.

#[path = "../support/soak.rs"]
mod soak;

use std::{mem, panic};

use cuda_driver::{Access, ErrorKind::InvalidArgument, Result};
use cuda_sys::driver as sys;
use soak::Soak;
use test_support::{Outcome, TestDriver, register};

use crate::fixture::{Fixture, STAGED, assert_all, assert_fails, assert_nothing_is_left, calls_of};

const HANDOVER: [&str; 3] = ["cuEventCreate", "cuEventRecord", "cuStreamWaitEvent"];

fn an_undeclared_use_is_seen_to_race() -> Outcome {
    let [a, b, _] = &Fixture::new()?.streams;
    let x = a.zeros::<u8>(1)?;
    // SAFETY: the test driver only pretends to run work at the same time.
    unsafe { b.with_raw(&[], |raw| Ok(sys::cuMemsetD8Async(x.as_raw(), 1, 1, raw)?)) }?;
    b.synchronize()?;
    assert!(TestDriver::get().misuses()[0].contains("races"));
    Ok(())
}

fn one_event_serves_every_earlier_write_and_every_reader() -> Outcome {
    let fixture = Fixture::new()?;
    let [a, b, c] = &fixture.streams;
    let (mut for_b, mut for_c) = (b.alloc(1)?, c.alloc(1)?);
    let (x, y) = (a.zeros(1)?, a.zeros(1)?);
    let first = calls_of(|| fixture.touch(b, &y, &mut for_b))?;
    assert_eq!(first, [&HANDOVER[..], &["cuLaunchKernel"]].concat());
    assert_eq!(
        calls_of(|| fixture.touch(b, &x, &mut for_b))?,
        ["cuLaunchKernel"]
    );
    let third = calls_of(|| fixture.touch(c, &x, &mut for_c))?;
    assert_eq!(third, ["cuStreamWaitEvent", "cuLaunchKernel"]);
    Ok(())
}

fn a_crowd_of_streams_stops_waiting_for_work_that_is_over() -> Outcome {
    let fixture = Fixture::new()?;
    let first = &fixture.streams[0];
    let mut y = first.zeros(1000)?;
    first.synchronize()?;
    let (x, mut waits) = (first.zeros(1)?, 0);
    for index in 0..y.len() {
        let stream = fixture.context.new_stream()?;
        let calls = calls_of(|| fixture.touch(&stream, &x, y.slice_mut(index..=index)))?;
        waits += calls.iter().filter(|c| *c == "cuStreamWaitEvent").count();
    }
    // The test driver calls work finished once it has been asked a few times.
    assert!((1..500).contains(&waits), "{waits} waits");
    Ok(())
}

fn readers_and_disjoint_writers_add_no_calls() -> Outcome {
    let fixture = Fixture::new()?;
    let [a, b, _] = &fixture.streams;
    let (x, mut y) = (a.zeros(4)?, a.zeros(8)?);
    a.synchronize()?;
    let (left, right) = y.split_at_mut(4);
    let calls = calls_of(|| fixture.touch(a, &x, left).and(fixture.touch(b, &x, right)))?;
    assert_eq!(calls, ["cuLaunchKernel"; 2]);
    Ok(())
}

fn work_on_whole_words_waits_for_their_other_bytes() -> Outcome {
    let fixture = Fixture::new()?;
    let [a, b, _] = &fixture.streams;
    for (written, waits) in [(0..4, false), (4..5, true), (11..12, true), (12..16, false)] {
        let mut bytes = a.zeros::<u8>(16)?;
        a.synchronize()?;
        a.fill(bytes.slice_mut(written), 1)?;
        let access = Access::write(bytes.slice_mut(6..9)).in_whole_words();
        // SAFETY: it enqueues nothing.
        let calls = calls_of(|| unsafe { b.with_raw(&[access], |_| Ok(())) })?;
        assert_eq!(calls.iter().any(|it| it == "cuStreamWaitEvent"), waits);
    }
    Ok(())
}

fn a_write_and_a_free_wait_for_two_readers() -> Outcome {
    let fixture = Fixture::new()?;
    let [a, b, c] = &fixture.streams;
    let (mut x, mut y, mut z) = (c.zeros(4)?, a.alloc(4)?, b.alloc(4)?);
    let waits = |calls: Vec<String>| calls.iter().filter(|c| *c == "cuStreamWaitEvent").count();
    fixture
        .touch(a, &x, &mut y)
        .and(fixture.touch(b, &x, &mut z))?;
    assert_eq!(waits(calls_of(|| c.fill(&mut x, 1))?), 2);
    fixture
        .touch(a, &x, &mut y)
        .and(fixture.touch(b, &x, &mut z))?;
    let free = calls_of(|| {
        drop(x);
        Ok(())
    })?;
    assert!(
        !free.iter().any(|call| call.contains("Synchronize")),
        "{free:?}"
    );
    assert!(waits(free) >= 2);
    Ok(())
}

fn the_last_of_many_equal_launches_is_waited_for() -> Outcome {
    let fixture = Fixture::new()?;
    let [a, b, _] = &fixture.streams;
    for launches in 1..6 {
        let (mut x, mut y) = (a.zeros(4)?, a.zeros(4)?);
        // An event after each launch lets a wait for an earlier one show as a race.
        let repeat = |x: &_, y: &mut cuda_driver::DeviceBuffer<u32>| {
            (0..launches).try_for_each(|_| {
                let marker = a.zeros::<u32>(1)?;
                b.download(&marker)?;
                fixture.touch(a, x, &mut *y)
            })
        };
        repeat(&x, &mut y)?;
        b.fill(&mut x, 1)?;
        repeat(&x, &mut y)?;
        b.copy(&y, &mut x)?;
        repeat(&x, &mut y)?;
        fixture.touch(a, x.slice(..2), y.slice_mut(..2))?;
        b.fill(&mut y, 2)?;
        repeat(&x, &mut y)?;
    }
    fixture.context.synchronize()?;
    assert_eq!(TestDriver::get().misuses(), [""; 0]);
    Ok(())
}

fn work_that_panics_is_still_waited_for() -> Outcome {
    let [a, b, _] = &Fixture::new()?.streams;
    let mut x = a.zeros::<u32>(1)?;
    a.synchronize()?;
    let address = x.as_raw();
    let enqueue = |raw| -> Result<()> {
        // SAFETY: the call writes exactly `x`.
        unsafe { sys::cuMemsetD32Async(address, 7, 1, raw) }?;
        panic::resume_unwind(Box::new(()))
    };
    // SAFETY: as above.
    let work = || unsafe { a.with_raw(&[Access::write(&mut x)], enqueue) };
    assert!(panic::catch_unwind(panic::AssertUnwindSafe(work)).is_err());
    assert_eq!(b.download(&x)?, [7]);
    Ok(())
}

fn guards_wait_for_the_copies_that_they_conflict_with() -> Outcome {
    let (driver, fixture) = (TestDriver::get(), Fixture::new()?);
    let [a, b, _] = &fixture.streams;
    let (mut pinned, mut x) = (fixture.context.alloc_pinned(4)?, a.alloc::<u32>(4)?);
    pinned.write()?.fill(1);
    a.copy(&pinned, &mut x)?;
    assert_all(&pinned.read()?, 1);
    assert_eq!(
        driver.unfinished_copies(),
        1,
        "a reader need not wait for a reader"
    );
    pinned.write()?.fill(2);
    b.copy(&x, &mut pinned)?;
    assert_all(&pinned.read()?, 1);
    Ok(())
}

fn a_forgotten_guard_keeps_the_device_out() -> Outcome {
    let fixture = Fixture::new()?;
    let [stream, ..] = &fixture.streams;
    let (mut pinned, mut x) = (fixture.context.alloc_pinned(1)?, stream.zeros::<u32>(1)?);
    mem::forget(pinned.read()?);
    stream.copy(&pinned, &mut x)?;
    assert_fails(stream.copy(&x, &mut pinned), InvalidArgument, &["guard"]);
    Ok(())
}

fn a_slice_of_pinned_memory_is_finished_with_on_return() -> Outcome {
    let fixture = Fixture::new()?;
    let [stream, ..] = &fixture.streams;
    for len in [10, STAGED] {
        let mut pinned = fixture.context.alloc_pinned::<u32>(len)?;
        let mut guard = pinned.write()?;
        guard.fill(1);
        let x = stream.upload(&guard)?;
        guard.fill(2);
        stream.download_into(&x, &mut guard)?;
        assert_all(&guard, 1);
    }
    Ok(())
}

fn random_work_never_races_and_matches_the_model() -> Outcome {
    let fixture = Fixture::new()?;
    let launch: &soak::Launch<'_> = &|stream, x, y| fixture.touch(stream, x, y);
    let soak = Soak::new(&fixture.context, 20_000, launch, |_, y| y)?;
    // One thread waits least often, which leaves the most work open to races.
    soak.run(1, 1, 4000)?;
    soak.run(2, 8, 500)?;
    drop(soak);
    drop(fixture);
    assert_nothing_is_left();
    Ok(())
}

register!(needs: [TestDriver];
    an_undeclared_use_is_seen_to_race,
    one_event_serves_every_earlier_write_and_every_reader,
    a_crowd_of_streams_stops_waiting_for_work_that_is_over,
    readers_and_disjoint_writers_add_no_calls,
    work_on_whole_words_waits_for_their_other_bytes,
    a_write_and_a_free_wait_for_two_readers,
    the_last_of_many_equal_launches_is_waited_for,
    work_that_panics_is_still_waited_for,
    guards_wait_for_the_copies_that_they_conflict_with,
    a_forgotten_guard_keeps_the_device_out,
    a_slice_of_pinned_memory_is_finished_with_on_return,
    random_work_never_races_and_matches_the_model,
);
