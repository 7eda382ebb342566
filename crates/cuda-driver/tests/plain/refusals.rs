//! What is refused before it reaches the device, and how an old driver or device is named.

use cuda_driver::ErrorKind::{InvalidArgument, Unsupported};
use cuda_driver::{
    AtomicOperation, Context, Device, Event, GraphBuilder, L2Window, LaunchConfig, Location, Until,
    ValueOp,
};
use cuda_sys::driver::CUdevice_attribute as Attribute;
use test_support::{Outcome, TestDriver, register};

use crate::fixture::{Fixture, assert_fails, assert_nothing_is_left};

fn operations_on_values_are_checked() -> Outcome {
    let gpu = Fixture::new()?;
    let [stream, ..] = &gpu.streams;
    let (narrow, wide) = (
        gpu.context.new_signal(1u32)?,
        gpu.context.new_signal(1u64 << 40)?,
    );
    narrow.clone().store(7);
    assert_eq!((narrow.load(), wide.load()), (7, 1 << 40));
    let mut words = stream.zeros::<u32>(2)?;
    assert_fails(
        stream.write_value(words.slice_mut(..), 1),
        InvalidArgument,
        &["one element, not 2"],
    );
    assert_fails(
        stream.write_value(words.slice_mut(..1), 1),
        InvalidArgument,
        &["pooled memory"],
    );
    assert_fails(
        stream.wait_value(&narrow, Until::AnySet(0)),
        InvalidArgument,
        &["never end"],
    );
    assert_fails(
        stream.write_value(&wide, 1),
        Unsupported,
        &["64_BIT_STREAM_MEM_OPS"],
    );
    assert_fails(
        stream.wait_value(&narrow, Until::AnyClear(1)),
        Unsupported,
        &["WAIT_VALUE_NOR"],
    );
    TestDriver::get().set_attribute(
        Attribute::CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR,
        1,
    );
    assert_fails(
        stream.wait_value(&narrow, Until::AnyClear(0)),
        InvalidArgument,
        &["never end"],
    );
    let many = [ValueOp::write(&narrow, 0); 256];
    assert_fails(
        stream.run_value_ops(&many),
        InvalidArgument,
        &["at most 255", "not 256"],
    );
    stream.run_value_ops(&[])?;
    assert_fails(
        GraphBuilder::new(&gpu.context)?.add_value_ops(&[]),
        InvalidArgument,
        &["at least one"],
    );
    let foreign = Context::new(1)?.new_signal(0u32)?;
    assert_fails(
        stream.write_value(&foreign, 1),
        InvalidArgument,
        &["another context"],
    );
    Ok(())
}

fn l2_windows_and_overlapping_launches_are_checked() -> Outcome {
    let (gpu, driver) = (Fixture::new()?, TestDriver::get());
    let [stream, ..] = &gpu.streams;
    let (x, mut y) = (stream.zeros::<u32>(64)?, stream.zeros(64)?);
    let set = |ratio| stream.set_l2_window(Some(L2Window::persisting(&x).hit_ratio(ratio)));
    assert_fails(set(f32::NAN), InvalidArgument, &["from 0 to 1, not NaN"]);
    assert_fails(set(1.0), Unsupported, &["compute capability 8.0"]);
    driver.set_attribute(
        Attribute::CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE,
        255,
    );
    assert_fails(set(1.0), InvalidArgument, &["256 bytes", "limit of 255"]);
    let config = LaunchConfig::new(1, 1).overlapping_previous();
    // SAFETY: the test driver runs no kernels.
    let mut launch = || unsafe { gpu.kernel.launch(stream, config, (0.0, &x, &mut y, 4)) };
    assert_fails(
        launch(),
        Unsupported,
        &["overlaps", "compute capability 9.0"],
    );
    driver.set_attribute(Attribute::CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, 1);
    driver.set_version(12_010);
    assert_fails(launch(), Unsupported, &["overlaps", "CUDA 12.3"]);
    Ok(())
}

fn a_graph_takes_only_events_and_switches_only_nodes_that_it_can() -> Outcome {
    let gpu = Fixture::new()?;
    let [stream, ..] = &gpu.streams;
    let (own, foreign) = (gpu.context.new_event()?, Context::new(1)?.new_event()?);
    // SAFETY: `own` outlives it.
    let borrowed = unsafe { Event::borrow_raw(&gpu.context, own.as_raw()) }?;
    let mut builder = GraphBuilder::new(&gpu.context)?;
    for (event, phrase) in [(&borrowed, "borrowed event"), (&foreign, "another context")] {
        assert_fails(
            stream.capture(|s| event.record(s)),
            InvalidArgument,
            &[phrase],
        );
        assert_fails(
            stream.capture(|s| s.wait_event(event)),
            InvalidArgument,
            &[phrase],
        );
        assert_fails(builder.add_event_wait(event), InvalidArgument, &[phrase]);
    }
    assert_fails(
        stream.capture(|s| s.record_event().map(drop)),
        Unsupported,
        &["Event::record"],
    );
    let nothing = builder.add_fill(&mut stream.alloc::<u8>(0)?, 1)?;
    let mut graph = builder.build()?;
    assert_fails(
        graph.set_enabled(nothing, false),
        InvalidArgument,
        &["only if it does something"],
    );
    assert_fails(
        stream.capture(|s| graph.upload(s)),
        Unsupported,
        &["cannot be captured"],
    );
    let other = Context::new(1)?.new_stream()?;
    assert_fails(
        graph.recapture(&other, |_| Ok(())),
        InvalidArgument,
        &["another context"],
    );
    Ok(())
}

fn a_recorder_says_when_the_work_went_to_the_wrong_stream() -> Outcome {
    {
        let gpu = Fixture::new()?;
        let [stream, ..] = &gpu.streams;
        let mut x = stream.zeros::<u32>(1)?;
        assert_eq!(stream.begin_capture()?.end()?.node_count()?, 0);
        let recorder = stream.begin_capture()?;
        stream.fill(&mut x, 1)?;
        assert_fails(
            recorder.end(),
            InvalidArgument,
            &["the recorder's `stream()`"],
        );
        let recorder = stream.begin_capture()?;
        recorder.stream().fill(&mut x, 2)?;
        drop(recorder);
        gpu.context.between_captures("the test", || Ok(()))?;
        assert_eq!(stream.download(&x)?, [1]);
    }
    assert_nothing_is_left();
    Ok(())
}

#[cfg(unix)]
fn sharing_needs_a_device_that_can() -> Outcome {
    let context = Context::new(0)?;
    assert_fails(
        context.alloc_shareable::<u8>(1),
        Unsupported,
        &["POSIX_FILE_DESCRIPTOR"],
    );
    assert_fails(
        context.new_shareable_pool(),
        Unsupported,
        &["cannot share pools"],
    );
    let stream = context.new_stream()?;
    // SAFETY: it is refused.
    let tenant = stream.capture(|s| unsafe { s.alloc::<u8>(1)?.export() }.map(drop));
    assert_fails(tenant, InvalidArgument, &["allocated in a capture"]);
    Ok(())
}

fn a_link_is_described_in_its_direction() -> Outcome {
    let (a, b) = (Device::new(0)?, Device::new(1)?);
    let (there, back) = (a.link_to(b)?, b.link_to(a)?);
    let fields = |it: cuda_driver::PeerLink| {
        (
            it.performance_rank,
            it.can_access,
            it.has_native_atomics,
            it.can_access_arrays,
        )
    };
    assert_eq!(
        [fields(there), fields(back)],
        [(1, true, false, false), (10, false, true, false)]
    );
    assert_fails(a.link_to(a), InvalidArgument, &["both of these are GPU 0"]);
    // The test driver's mask is the operation's number, 9.
    let swap = || a.native_atomics(Location::Device(b), AtomicOperation::CompareAndSwap);
    assert!(swap().is_ok_and(|it| it.signed && it.scalar_32 && !it.unsigned && !it.scalar_64));
    TestDriver::get().set_version(12_090);
    assert_fails(swap(), Unsupported, &["CUDA 13.0", "is for 12.9"]);
    Ok(())
}

register!(needs: [TestDriver];
    operations_on_values_are_checked,
    l2_windows_and_overlapping_launches_are_checked,
    a_graph_takes_only_events_and_switches_only_nodes_that_it_can,
    a_recorder_says_when_the_work_went_to_the_wrong_stream,
    a_link_is_described_in_its_direction,
);
#[cfg(unix)]
register!(needs: [TestDriver]; sharing_needs_a_device_that_can);
