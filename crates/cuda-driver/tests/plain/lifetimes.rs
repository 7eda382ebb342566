//! Whatever is dropped, in whatever order, nothing leaks and nothing goes too early.

use std::{
    any::Any,
    mem,
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use cuda_driver::{
    Context, DeviceBuffer, DeviceSlice, DeviceSliceMut, Error, Event, Graph, Kernel, MemoryPool,
    Module, PinnedBuffer, Result, Stream, Tracked,
};
use test_support::{Outcome, TestDriver, register};

use crate::fixture::{Fixture, STAGED, Touch, assert_nothing_is_left, calls_of};

const _: fn() = || {
    fn shared_between_threads<T: Send + Sync>() {}
    shared_between_threads::<(Context, Stream, Event, Module, Kernel<Touch>, Graph, Error)>();
    shared_between_threads::<(DeviceBuffer<u8>, PinnedBuffer<u8>, MemoryPool, Tracked<u8>)>();
    shared_between_threads::<(DeviceSlice<'_, u8>, DeviceSliceMut<'_, u8>)>();
};

/// Six handles, all with unfinished work that ties them together.
fn busy_handles() -> Result<Vec<Box<dyn Any + Send>>> {
    let fixture = Fixture::new()?;
    let [a, b, _] = fixture.streams.clone();
    let (mut x, mut pinned) = (a.upload(&[1])?, fixture.context.alloc_pinned(1)?);
    let graph = a.capture(|stream| fixture.touch(stream, &pinned, &mut x))?;
    graph.launch(&b)?;
    fixture.touch(&a, &x, &mut pinned)?;
    let others = (b.record_event()?, fixture.context.pool(), fixture.kernel);
    Ok(vec![
        Box::new(a),
        Box::new(b),
        Box::new(x),
        Box::new(pinned),
        Box::new(graph),
        Box::new(others),
    ])
}

fn every_drop_order_releases_everything() -> Outcome {
    for order in 0..720 {
        let (mut handles, mut digits) = (busy_handles()?, order);
        for left in (1..=handles.len()).rev() {
            handles.swap_remove(digits % left);
            digits /= left;
        }
        assert_eq!(TestDriver::get().live(), [""; 0], "order {order}");
    }
    Ok(())
}

fn handles_drop_on_other_threads_at_once() -> Outcome {
    for _ in 0..20 {
        let handles = busy_handles()?.into_iter();
        thread::scope(|scope| handles.for_each(|one| drop(scope.spawn(|| drop(one)))));
        assert_nothing_is_left();
    }
    Ok(())
}

fn staging_memory_goes_with_the_context() -> Outcome {
    let stream = Context::new(0)?.new_stream()?;
    stream.download(&stream.upload(&vec![1; STAGED])?)?;
    stream.upload(&[1])?;
    drop(stream);
    assert_nothing_is_left();
    Ok(())
}

fn forgetting_pinned_memory_in_a_copy_only_leaks() -> Outcome {
    let stream = Context::new(0)?.new_stream()?;
    let mut pinned = stream.context().alloc_pinned::<u8>(100)?;
    stream.copy(&stream.zeros(100)?, &mut pinned)?;
    mem::forget(pinned);
    drop(stream);
    assert_eq!(TestDriver::get().pinned_bytes(), 100);
    Ok(())
}

fn a_graph_keeps_what_it_uses_until_it_is_dropped() -> Outcome {
    let (driver, fixture) = (TestDriver::get(), Fixture::new()?);
    let stream = fixture.context.new_stream()?;
    let (x, mut y, plan) = (stream.zeros(1)?, stream.zeros(1)?, Arc::new(()));
    let tracked = Tracked::new(&fixture.context, plan.clone());
    let graph = stream.capture(|stream| {
        // SAFETY: nothing is enqueued.
        unsafe { stream.with_raw(&[tracked.write()], |_| Ok(())) }?;
        fixture.touch(&stream.fork()?, &x, &mut y)
    })?;
    assert!(!x.is_unique());
    drop((fixture, x, y, tracked));
    graph.launch(&stream)?;
    assert_eq!((driver.device_bytes(), Arc::strong_count(&plan)), (8, 2));
    drop(graph);
    assert_eq!((driver.device_bytes(), Arc::strong_count(&plan)), (0, 1));
    Ok(())
}

fn a_handle_dropped_in_a_capture_is_destroyed_after_it() -> Outcome {
    let (stream, plan) = (Context::new(0)?.new_stream()?, Arc::new(()));
    let mut x = stream.zeros::<u32>(1)?;
    stream.capture(|stream| {
        drop(Tracked::new(stream.context(), plan.clone()));
        assert_eq!(Arc::strong_count(&plan), 2);
        stream.fill(&mut x, 1)
    })?;
    assert_eq!(Arc::strong_count(&plan), 1);
    Ok(())
}

fn no_capture_begins_while_a_handle_is_being_destroyed() -> Outcome {
    /// Reports the start and the end of a slow drop, in which it drops another handle.
    struct Slow(mpsc::Sender<()>, Option<Tracked<()>>);
    impl Drop for Slow {
        fn drop(&mut self) {
            self.0.send(()).unwrap();
            thread::sleep(Duration::from_millis(200));
            drop(self.1.take());
            self.0.send(()).unwrap();
        }
    }
    let context = Context::new(0)?;
    let (stream, other) = (context.new_stream()?, context.new_stream()?);
    for postponed in [false, true] {
        let (report, progress) = mpsc::channel();
        let handle = Tracked::new(&context, Slow(report, Some(Tracked::new(&context, ()))));
        let release = move || {
            drop(handle);
            Ok::<_, Error>(())
        };
        thread::scope(|scope| -> Outcome {
            scope.spawn(|| match postponed {
                true => other.capture(|_| release()).map(drop),
                false => release(),
            });
            progress.recv()?;
            stream.capture(|_| -> Outcome { Ok(progress.try_recv()?) })?;
            Ok(())
        })?;
    }
    Ok(())
}

fn a_pool_that_outlives_its_context_handle_is_destroyed_first() -> Outcome {
    let pool = Context::new(0)?.pool();
    let calls = calls_of(|| {
        drop(pool);
        Ok(())
    })?;
    let place = |name: &str| {
        calls
            .iter()
            .position(|call| call.starts_with(name))
            .unwrap()
    };
    assert!(
        place("cuMemPoolDestroy") < place("cuDevicePrimaryCtxRelease"),
        "{calls:?}"
    );
    Ok(())
}

fn a_stream_that_escapes_its_capture_is_refused_and_freed() -> Outcome {
    let stream = Context::new(0)?.new_stream()?;
    let (mut x, mut escaped) = (stream.zeros::<u32>(1)?, Vec::new());
    stream.capture(|stream| {
        stream
            .fork()
            .map(|fork| escaped.extend([fork, stream.clone()]))
    })?;
    for escaped in escaped {
        assert!(escaped.fill(&mut x, 1).is_err() && escaped.fork().is_err());
    }
    drop((x, stream));
    assert_nothing_is_left();
    Ok(())
}

register!(needs: [TestDriver];
    every_drop_order_releases_everything,
    handles_drop_on_other_threads_at_once,
    staging_memory_goes_with_the_context,
    forgetting_pinned_memory_in_a_copy_only_leaks,
    a_graph_keeps_what_it_uses_until_it_is_dropped,
    a_handle_dropped_in_a_capture_is_destroyed_after_it,
    no_capture_begins_while_a_handle_is_being_destroyed,
    a_pool_that_outlives_its_context_handle_is_destroyed_first,
    a_stream_that_escapes_its_capture_is_refused_and_freed,
);
