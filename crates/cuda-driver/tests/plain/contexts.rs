//! Several contexts, ours and other code's.

use std::{ptr::null_mut, thread};

use cuda_driver::{
    Context, ContextOptions, Device,
    ErrorKind::{InvalidArgument, Unsupported},
    ForeignBuffer, LaunchConfig, Result, Stream, TensorLayout, TensorMap,
};
use cuda_sys::driver as sys;
use test_support::{Outcome, TestDriver, register};

use crate::fixture::{Fixture, STAGED, assert_fails, assert_nothing_is_left};

fn use_everything(context: Context) -> Result<()> {
    let fixture = Fixture::within(context)?;
    let [a, b, _] = &fixture.streams;
    let (x, mut pinned) = (
        a.upload(&vec![1; STAGED])?,
        fixture.context.alloc_pinned(1)?,
    );
    a.capture(|stream| fixture.touch(stream, &x, &mut pinned))?
        .launch(b)?;
    b.record_event()?.synchronize()?;
    fixture.context.reclaim_memory()
}

fn a_foreign_stack_of_contexts_is_left_as_it_was() -> Outcome {
    let (device, mut stack) = (Device::new(0)?.as_raw(), [null_mut(); 2]);
    // SAFETY: the pointers are to locals, and the borrowed context outlives its use.
    unsafe {
        stack
            .iter_mut()
            .try_for_each(|context| sys::cuCtxCreate_v2(context, 0, device))?;
        use_everything(Context::new(0)?)?;
        use_everything(Context::borrow_raw(stack[0])?)?;
        for expected in stack.into_iter().rev() {
            let mut popped = null_mut();
            sys::cuCtxPopCurrent_v2(&mut popped)?;
            assert_eq!(popped, expected);
        }
    }
    assert_eq!(TestDriver::get().live(), ["context"; 2]);
    Ok(())
}

fn an_own_context_is_not_left_current_and_goes_with_its_last_resource() -> Outcome {
    let context = Context::create(Device::new(0)?, ContextOptions::new())?;
    let data = context.new_stream()?.upload(&[1, 2])?;
    use_everything(context)?;
    let mut current = null_mut();
    // SAFETY: the pointer is to a local.
    unsafe { sys::cuCtxGetCurrent(&mut current) }?;
    assert!(current.is_null());
    assert_eq!(data.context().new_stream()?.download(&data)?, [1, 2]);
    drop(data);
    assert_nothing_is_left();
    Ok(())
}

fn a_feature_that_the_gpu_or_driver_lacks_says_what_it_needs() -> Outcome {
    use sys::CUdevice_attribute as A;
    for attribute in [
        A::CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH,
        A::CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH,
        A::CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED,
    ] {
        TestDriver::get().set_attribute(attribute, 0);
    }
    let Fixture {
        context,
        streams: [stream, ..],
        kernel,
    } = &Fixture::new()?;
    let (x, mut y, one) = (stream.zeros(4)?, stream.zeros(4)?, LaunchConfig::new(1, 1));
    for (config, needs) in [(one.cooperative(), "6.0"), (one.cluster(1), "9.0")] {
        // SAFETY: the test driver runs no kernels.
        let launched = unsafe { kernel.launch(stream, config, (0.0, &x, &mut y, 0)) };
        assert_fails(launched, Unsupported, &[needs]);
    }
    assert_fails(
        TensorMap::reading(&x, &TensorLayout::tiled(&[4], &[4])),
        Unsupported,
        &["9.0"],
    );
    assert_fails(context.split(1, 8), Unsupported, &["newer CUDA driver"]);
    // SAFETY: the kernel keeps the module loaded.
    let borrowed = unsafe { cuda_driver::Module::borrow_raw(context, kernel.module().as_raw()) }?;
    assert_fails(borrowed.kernel::<()>("absent"), InvalidArgument, &["12.4"]);
    Ok(())
}

fn two_devices_take_turns_on_one_thread() -> Outcome {
    let streams = [
        Context::new(0)?.new_stream()?,
        Context::new(1)?.new_stream()?,
    ];
    for (stream, other) in [(&streams[0], &streams[1]), (&streams[1], &streams[0])] {
        use_everything(stream.context().clone())?;
        other.wait_event(&stream.record_event()?)?;
    }
    drop(streams);
    assert_nothing_is_left();
    Ok(())
}

fn arguments_of_another_context_are_refused() -> Outcome {
    let (ours, theirs) = (Fixture::new()?, Fixture::within(Context::new(1)?)?);
    let ([here, ..], [there, ..]) = (&ours.streams, &theirs.streams);
    let (x, mut y, mut z) = (there.zeros(STAGED)?, there.zeros(1)?, here.zeros(1)?);
    let graph = there.capture(|stream| stream.fill(&mut y, 1))?;
    for refused in [
        here.copy(&y, &mut z),
        here.fill(&mut y, 1),
        here.upload_into(&[1], &mut y),
        here.download(&x).map(drop),
        ours.touch(here, &x, &mut z),
        ours.touch(there, &x, &mut y),
        here.capture(|stream| stream.fill(&mut y, 1)).map(drop),
        graph.launch(here),
        here.record_event()?
            .elapsed_since(&there.record_event()?)
            .map(drop),
    ] {
        assert_fails(refused, InvalidArgument, &["another context"]);
    }
    // SAFETY: both outlive the calls.
    unsafe {
        let stream = Stream::borrow_raw(&ours.context, there.as_raw());
        assert_fails(stream, InvalidArgument, &["belongs to context"]);
        let memory = ForeignBuffer::<u32>::borrow_raw(&ours.context, x.as_raw(), 1);
        assert_fails(memory, InvalidArgument, &["GPU 1"]);
    }
    Ok(())
}

fn threads_that_race_to_make_and_drop_a_context_share_one_state() -> Outcome {
    let churn = || {
        for _ in 0..100 {
            let context = Context::new(0).unwrap();
            assert_eq!(context, Context::new(0).unwrap());
            context.new_stream().unwrap().zeros::<u8>(1).unwrap();
        }
    };
    thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(churn))));
    assert_nothing_is_left();
    Ok(())
}

fn a_borrowed_stream_may_be_destroyed_before_the_buffers_that_it_used() -> Outcome {
    let context = Context::new(0)?;
    let owner = context.new_stream()?;
    // SAFETY: the borrow ends first.
    let x = unsafe { Stream::borrow_raw(&context, owner.as_raw()) }?.upload(&[1, 2])?;
    drop(owner);
    assert_eq!(context.new_stream()?.download(&x)?, [1, 2]);
    drop((context, x));
    assert_nothing_is_left();
    Ok(())
}

fn a_fork_makes_no_event_in_whichever_context_is_current() -> Outcome {
    let (other, fixture) = (Context::new(1)?, Fixture::new()?);
    let [a, b, _] = &fixture.streams;
    // Handing over an earlier write has `a` record an event after each piece of work.
    let (mut x, _later) = (a.zeros::<u32>(1)?, a.zeros::<u32>(1)?);
    b.fill(&mut x, 1)?;
    let fork = other.with_current(|| a.fork())?;
    assert_eq!(fork.download(&x)?, [1]);
    Ok(())
}

register!(needs: [TestDriver];
    a_foreign_stack_of_contexts_is_left_as_it_was,
    an_own_context_is_not_left_current_and_goes_with_its_last_resource,
    a_feature_that_the_gpu_or_driver_lacks_says_what_it_needs,
    two_devices_take_turns_on_one_thread,
    arguments_of_another_context_are_refused,
    threads_that_race_to_make_and_drop_a_context_share_one_state,
    a_borrowed_stream_may_be_destroyed_before_the_buffers_that_it_used,
    a_fork_makes_no_event_in_whichever_context_is_current,
);
