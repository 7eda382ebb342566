//! Stream attributes, launches that overlap, null pointers, address guards and rare queries.

use cuda_driver::{
    AtomicOperation, DeviceAttribute, DeviceBuffer, FenceDomain, GraphBuilder, In, InOut, Kernel,
    L2Window, LaunchConfig, Location, Out, Result, Scheduling, Stream,
};
use cuda_sys::driver as sys;
use test_support::{Outcome, register};

use crate::fixture::{Gpu, assert_all};

const LEN: usize = 1 << 16;

fn attributes_read_back_and_pass_to_forks_and_captures() -> Outcome {
    let gpu = Gpu::new()?;
    let stream = gpu.context.new_stream_with_priority(-1)?;
    let read = |stream: &Stream| -> Result<_> {
        Ok((
            stream.l2_window()?,
            stream.scheduling()?,
            stream.fence_domain()?,
            stream.priority()?,
        ))
    };
    assert_eq!(
        read(&stream)?,
        (None, Scheduling::Auto, FenceDomain::Default, -1)
    );
    let (table, x, mut y) = (
        stream.zeros::<u32>(LEN)?,
        stream.upload(&vec![2; LEN])?,
        stream.zeros(LEN)?,
    );
    let window = Some(L2Window::persisting(&table).hit_ratio(0.5));
    stream.set_l2_window(window)?;
    stream.set_scheduling(Scheduling::Block)?;
    stream.set_fence_domain(FenceDomain::Remote)?;
    let expected = (window, Scheduling::Block, FenceDomain::Remote, -1);
    assert_eq!(
        (read(&stream)?, read(&stream.fork()?)?),
        (expected, expected)
    );
    let graph = stream.capture(|stream| {
        assert_eq!(stream.fork()?.l2_window()?, window);
        gpu.axpy(stream, 1, &x, &mut y)
    })?;
    // A window outlives its memory harmlessly.
    drop(table);
    gpu.context.reclaim_memory()?;
    graph.launch(&stream)?;
    gpu.axpy(&stream, 1, &x, &mut y)?;
    stream.set_l2_window(Some(L2Window::streaming(&x)))?;
    assert_eq!(stream.l2_window()?, Some(L2Window::streaming(&x)));
    gpu.axpy(&stream, 1, &x, &mut y)?;
    stream.set_l2_window(None)?;
    assert_eq!(stream.l2_window()?, None);
    assert_all(&stream.download(&y)?, 6);
    Ok(gpu.context.reset_persisting_l2()?)
}

/// Runs two kernels on a stream, in a capture and from a builder. Says which times the second started early.
fn overlaps_of(gpu: &Gpu, config: LaunchConfig) -> Result<Vec<bool>> {
    let ([stream, ..], module, one) = (&gpu.streams, gpu.flow_kernels()?, LaunchConfig::new(1, 1));
    let kernel = |name| module.kernel::<(InOut<u64>,)>(name);
    let (lead, trail) = (kernel("lead")?, kernel("trail")?);
    let mut times = stream.zeros::<u64>(3)?;
    let mut builder = GraphBuilder::new(&gpu.context)?;
    // SAFETY: one thread of each touches three elements, and the second waits for the first beforehand.
    let pair = |stream: &Stream, times: &mut DeviceBuffer<u64>| unsafe {
        lead.launch(stream, one, (&mut *times,))?;
        trail.launch(stream, config, (times,))
    };
    // SAFETY: as above.
    unsafe {
        builder.add_kernel(&lead, one, (&mut times,))?;
        builder.add_kernel(&trail, config, (&mut times,))?;
    }
    let graphs = [
        stream.capture(|stream| pair(stream, &mut times))?,
        builder.build()?,
    ];
    // Here the second also follows the marker of a temporary, which the capture edits out.
    let with_marker = stream.capture(|main| {
        let side = main.fork()?;
        drop(side.zeros::<u32>(1)?);
        let mut scratch = side.alloc::<u32>(1)?;
        // SAFETY: as above.
        unsafe {
            lead.launch(main, one, (&mut times,))?;
            trail.launch_with(
                main,
                config,
                (&mut times,),
                &[cuda_driver::Access::write(&mut scratch)],
            )
        }
    })?;
    let mut overlaps = Vec::new();
    for graph in [None, Some(&graphs[0]), Some(&graphs[1]), Some(&with_marker)] {
        match graph {
            None => pair(stream, &mut times),
            Some(graph) => graph.launch(stream),
        }?;
        let [ended, started, seen] = stream.download(&times)?[..] else {
            unreachable!()
        };
        assert_eq!(seen, ended);
        overlaps.push(started < ended);
    }
    Ok(overlaps[..3].to_vec())
}

fn an_overlapping_launch_sees_what_the_previous_one_wrote() -> Outcome {
    let gpu = Gpu::new()?;
    if gpu.context.device().compute_capability()? < (9, 0) {
        return test_support::skip("overlapping launches need compute capability 9.0");
    }
    assert_eq!(overlaps_of(&gpu, LaunchConfig::new(1, 1))?, [false; 3]);
    overlaps_of(&gpu, LaunchConfig::new(1, 1).overlapping_previous())?;
    Ok(())
}

/// compute-sanitizer runs one kernel at a time.
fn an_overlapping_launch_starts_early_on_a_stream_and_in_a_capture() -> Outcome {
    let gpu = Gpu::new()?;
    if gpu.context.device().compute_capability()? < (9, 0) {
        return test_support::skip("overlapping launches need compute capability 9.0");
    }
    let overlaps = overlaps_of(&gpu, LaunchConfig::new(1, 1).overlapping_previous())?;
    assert_eq!(overlaps, [true, true, false]);
    Ok(())
}

fn none_is_a_null_pointer() -> Outcome {
    let gpu = Gpu::new()?;
    let [a, b, _] = &gpu.streams;
    let kernel: Kernel<(In<u32>, Out<u32>, Out<u32>)> = gpu.flow_kernels()?.kernel("first_or")?;
    let (mut x, mut out, mut spare) = (a.zeros(1)?, a.zeros(1)?, a.zeros(1)?);
    gpu.stall(a, 20)?;
    a.fill(&mut x, 7)?;
    for (is_given, expected) in [(true, (7, 5)), (false, (99, 0))] {
        b.fill(&mut spare, 0)?;
        let arguments = (
            is_given.then_some(&x),
            &mut out,
            is_given.then(|| spare.slice_mut(..)),
        );
        // SAFETY: one thread touches the first element of each buffer that is not null.
        unsafe { kernel.launch(b, LaunchConfig::new(1, 1), arguments) }?;
        assert_eq!((a.download(&out)?[0], a.download(&spare)?[0]), expected);
    }
    Ok(())
}

fn raw_work_under_address_guards_is_ordered_and_can_be_recorded() -> Outcome {
    let gpu = Gpu::new()?;
    let [a, b, c] = &gpu.streams;
    let raw_copy = |stream: &Stream, x: &DeviceBuffer<u32>, y: &mut DeviceBuffer<u32>| {
        let (from, to) = (stream.address(x)?, stream.address_mut(y)?);
        gpu.stall(stream, 10)?;
        // SAFETY: the copy is on the guards' stream, and stays inside their memory.
        let copy =
            || Ok(unsafe { sys::cuMemcpyAsync(to.get(), from.get(), 4 * LEN, stream.as_raw()) }?);
        gpu.context.with_current(copy)
    };
    let (mut x, mut y) = (a.zeros(LEN)?, a.zeros(LEN)?);
    gpu.stall(a, 30)?;
    a.fill(&mut x, 1)?;
    raw_copy(b, &x, &mut y)?;
    c.fill(&mut x, 2)?;
    assert_all(&c.download(&y)?, 1);
    let recorder = a.begin_capture()?;
    raw_copy(recorder.stream(), &x, &mut y)?;
    drop(x);
    let graph = std::thread::spawn(|| recorder.end()).join().unwrap()?;
    a.fill(&mut a.alloc::<u32>(LEN)?, 9)?;
    graph.launch(b)?;
    assert_all(&c.download(&y)?, 2);
    Ok(())
}

fn identities_and_capabilities_are_reported() -> Outcome {
    let gpu = Gpu::new()?;
    let ([a, b, _], context, device) = (&gpu.streams, &gpu.context, gpu.context.device());
    assert!(a.id()? != b.id()? && a.id()? == a.clone().id()?);
    let other = cuda_driver::Context::create(device, Default::default())?;
    assert_ne!(context.id()?, other.id()?);
    assert_eq!(
        context.multiprocessors()?,
        device.attribute(DeviceAttribute::MULTIPROCESSOR_COUNT)? as u32
    );
    let is_eager = std::env::var("CUDA_MODULE_LOADING").is_ok_and(|mode| mode == "EAGER");
    assert_eq!(context.loads_lazily()?, !is_eager);
    assert!(context.pool().is_mapped_for(device)?);
    // The first bit says that the host can flush.
    if device.attribute(DeviceAttribute::GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS)? & 1 == 1 {
        context.flush_remote_writes()?;
    }
    if cuda_driver::driver_version()? >= (13, 0) {
        let (parts, _) = context.split(2, 8)?;
        assert_ne!(parts[0].id()?, parts[1].id()?);
        let add = device.native_atomics(Location::Host, AtomicOperation::Add)?;
        assert!(add.scalar_32 || !device.supports(DeviceAttribute::HOST_NATIVE_ATOMIC_SUPPORTED)?);
    }
    Ok(())
}

register!(needs: [Gpu, Nvrtc];
    attributes_read_back_and_pass_to_forks_and_captures,
    an_overlapping_launch_sees_what_the_previous_one_wrote,
    none_is_a_null_pointer,
    raw_work_under_address_guards_is_ordered_and_can_be_recorded,
    identities_and_capabilities_are_reported,
);
register!(needs: [Gpu, Nvrtc], isolated, heavy; an_overlapping_launch_starts_early_on_a_stream_and_in_a_capture);
