//! Own and green contexts, their settings, and finding a GPU by its identity.

use std::collections::BTreeSet;

use cuda_driver::{
    CachePreference, Context, ContextOptions, Device, DeviceAttribute, DeviceUuid, ErrorKind,
    Kernel, LaunchConfig, Limit, Out, Result, Scheduling, Stream,
};
use test_support::Outcome;

use crate::features::{load, word_of, word_of_each_block};
use crate::fixture::{Gpu, assert_all, assert_fails};

const BLOCKS: u32 = 4096;

fn own(options: ContextOptions) -> Result<Context> {
    Context::create(Device::new(0)?, options)
}

fn an_own_context_runs_work_and_keeps_its_buffers_to_itself() -> Outcome {
    let primary = Context::new(0)?;
    let context = own(ContextOptions::new()
        .scheduling(Scheduling::Block)
        .keep_local_memory(true))?;
    assert_ne!(context, primary);
    assert_eq!(
        (context.scheduling()?, primary.scheduling()?),
        (Scheduling::Block, Scheduling::Auto)
    );
    assert_fails(context.split(1, 8), ErrorKind::Unsupported, &["primary"]);

    let (module, stream) = load(&context)?;
    drop(context);
    assert_eq!(word_of(&module, "right::twin")?, 2);
    let data = stream.upload(&[7u32; 100])?;
    assert_fails(
        primary.new_stream()?.download(&data),
        ErrorKind::InvalidArgument,
        &["another context"],
    );
    assert_all(&stream.download(&data)?, 7);
    Ok(())
}

fn limits_and_preferences_take_effect() -> Outcome {
    let context = own(ContextOptions::new())?;
    for (limit, value) in [
        (Limit::StackSize, 2048),
        (Limit::PrintfBufferSize, 16 << 20),
        (Limit::MallocHeapSize, 64 << 20),
        (Limit::PendingDeviceLaunches, 4096),
        (Limit::L2FetchGranularity, 32),
    ] {
        context.set_limit(limit, value)?;
        assert_eq!(context.limit(limit)?, value, "{limit:?}");
    }
    assert!(
        context
            .set_limit(Limit::StackSize, 1 << 40)
            .unwrap_err()
            .to_string()
            .contains("StackSize")
    );

    let (module, stream) = load(&context)?;
    let allocate: Kernel<(usize, Out<u32>)> = module.kernel("allocate")?;
    let mut succeeded = stream.zeros(1)?;
    // The heap has 8 MiB by default.
    for (bytes, expected) in [(32 << 20, 1), (128 << 20, 0)] {
        // SAFETY: one thread writes one word.
        unsafe { allocate.launch(&stream, LaunchConfig::new(1, 1), (bytes, &mut succeeded)) }?;
        assert_eq!(stream.download(&succeeded)?, [expected], "{bytes} bytes");
    }

    assert_eq!(context.cache_preference()?, CachePreference::None);
    context.set_cache_preference(CachePreference::Shared)?;
    assert_eq!(context.cache_preference()?, CachePreference::Shared);
    if context
        .device()
        .supports(DeviceAttribute::MAX_PERSISTING_L2_CACHE_SIZE)?
    {
        context.set_limit(Limit::PersistingL2Size, 1 << 20)?;
        assert!(context.limit(Limit::PersistingL2Size)? >= 1 << 20);
        context.reset_persisting_l2()?;
    }
    Ok(())
}

fn work_runs_between_starting_and_stopping_the_profiler() -> Outcome {
    let context = Context::new(0)?;
    let (module, _) = load(&context)?;
    assert_eq!(word_of(&module, "left::twin")?, 1);
    context.start_profiler()?;
    assert_eq!(word_of(&module, "right::twin")?, 2);
    context.stop_profiler()?;
    assert_eq!(word_of(&module, "only_child")?, 3);
    Ok(())
}

fn a_gpu_is_found_by_uuid_and_by_pci_id() -> Outcome {
    let device = Device::new(0)?;
    let (uuid, pci) = (device.uuid()?, device.pci_bus_id()?);
    assert_ne!(uuid.to_bytes(), [0; 16]);
    assert_eq!(Device::from_uuid(uuid.to_string().parse()?)?, device);
    assert!(
        pci.to_lowercase().contains(&format!(
            ":{:02x}:",
            device.attribute(DeviceAttribute::PCI_BUS_ID)?
        )),
        "{pci}"
    );
    assert_eq!(
        Device::from_pci_bus_id(&format!("0000{}", pci.to_lowercase()))?,
        device
    );
    assert_fails(
        Device::from_uuid(DeviceUuid::from_bytes([1; 16])),
        ErrorKind::NoDevice,
        &[&uuid.to_string()],
    );
    assert_fails(
        Device::from_pci_bus_id("fffe:ff:1f.7"),
        ErrorKind::NoDevice,
        &[&pci],
    );
    Ok(())
}

fn multiprocessors_used(locate: &Kernel<(Out<u32>,)>, stream: &Stream) -> Result<BTreeSet<u32>> {
    Ok(
        word_of_each_block(locate, stream, LaunchConfig::new(BLOCKS, 1))?
            .into_iter()
            .collect(),
    )
}

fn green_contexts_run_on_separate_multiprocessors() -> Outcome {
    let context = Context::new(0)?;
    let total = context
        .device()
        .attribute(DeviceAttribute::MULTIPROCESSOR_COUNT)?
        .unsigned_abs();
    let locate = load(&context)?.0.kernel("locate")?;
    let (parts, rest) = context.split(2, 8)?;
    assert_eq!(parts.len(), 2);
    let mut all = BTreeSet::new();
    for green in parts.iter().chain(&rest) {
        let stream = green.new_stream()?;
        let used = multiprocessors_used(&locate, &stream)?;
        assert_eq!(used.len(), green.multiprocessors() as usize, "{green:?}");
        assert!(used.is_disjoint(&all), "{used:?} meets {all:?}");
        assert_eq!(multiprocessors_used(&locate, &stream.fork()?)?, used);
        all.extend(used);
    }
    assert_eq!(all.len(), total as usize);
    for (count, size) in [(0, 8), (1, 0), (1, total + 1), (total, 1)] {
        assert_fails(
            context.split(count, size),
            ErrorKind::InvalidArgument,
            &[&total.to_string()],
        );
    }
    Ok(())
}

fn a_graph_keeps_the_green_context_that_it_was_captured_in() -> Outcome {
    let context = Context::new(0)?;
    let (module, ordinary) = load(&context)?;
    let locate = module.kernel("locate")?;
    let green = context.split(1, 8)?.0.remove(0).new_stream()?;
    let expected = multiprocessors_used(&locate, &green)?;
    let mut out = ordinary.zeros::<u32>(BLOCKS as usize)?;
    // compute-sanitizer does not see that a green context's node follows the allocation on its stream.
    ordinary.synchronize()?;
    // SAFETY: there is a word for each block.
    let graph = green.capture(|stream| unsafe {
        locate.launch(stream, LaunchConfig::new(BLOCKS, 1), (&mut out,))
    })?;
    drop(green);
    graph.launch(&ordinary)?;
    drop(graph);
    assert_eq!(BTreeSet::from_iter(ordinary.download(&out)?), expected);
    Ok(())
}

fn green_streams_are_ordered_with_others_and_may_be_dropped_at_once() -> Outcome {
    let gpu = Gpu::new()?;
    let ordinary = &gpu.streams[0];
    let (x, mut y) = (ordinary.upload(&[1u32; 1000])?, ordinary.zeros(1000)?);
    for _ in 0..2 {
        let streams = gpu
            .context
            .split(2, 8)?
            .0
            .iter()
            .map(|green| green.new_stream())
            .collect::<Result<Vec<_>>>()?;
        for stream in &streams {
            gpu.stall(stream, 5)?;
            gpu.axpy(stream, 1, &x, &mut y)?;
            gpu.axpy(ordinary, 10, &x, &mut y)?;
        }
        let scratch = streams[0].upload(&[100u32; 1000])?;
        gpu.axpy(&streams[1], 1, &scratch, &mut y)?;
    }
    assert_all(&ordinary.download(&y)?, 244);
    Ok(())
}

test_support::register!(needs: [Gpu, Nvrtc];
    work_runs_between_starting_and_stopping_the_profiler,
    a_gpu_is_found_by_uuid_and_by_pci_id,
    green_contexts_run_on_separate_multiprocessors,
    a_graph_keeps_the_green_context_that_it_was_captured_in,
    green_streams_are_ordered_with_others_and_may_be_dropped_at_once,
    an_own_context_runs_work_and_keeps_its_buffers_to_itself,
    limits_and_preferences_take_effect,
);
