//! Finding kernels, their attributes and occupancy, and launches whose blocks work together.

use cuda_driver::{
    Access, CachePreference, Context, DeviceAttribute,
    ErrorKind::InvalidArgument,
    GraphBuilder, InOut, Kernel, KernelValue, LaunchConfig, Out,
    types::{dim3, float4},
};
use test_support::{Outcome, skip};

use crate::features::{load, word_of, word_of_each_block};
use crate::fixture::{arch_of, assert_all, assert_fails, assert_same};

type Reverse = Kernel<(InOut<u32>, u32)>;
type RollCall = Kernel<(InOut<u32>, Out<u32>)>;

fn kernels_are_listed_and_found_by_plain_name() -> Outcome {
    let (module, _) = load(&Context::new(0)?)?;
    let names = module.kernel_names()?;
    for symbol in ["reverse", "_ZN4left4twinEPj", "_Z10only_childIjEvPT_"] {
        assert!(names.iter().any(|name| name == symbol), "{names:?}");
    }
    for (name, value) in [
        ("_ZN4left4twinEPj", 1),
        ("left::twin", 1),
        ("right::twin", 2),
        ("only_child", 3),
    ] {
        assert_eq!(word_of(&module, name)?, value, "{name}");
    }
    assert_fails(
        word_of(&module, "twin"),
        InvalidArgument,
        &["_ZN4left4twinEPj", "_ZN5right4twinEPj"],
    );
    assert_fails(
        word_of(&module, "absent"),
        InvalidArgument,
        &["`absent`", "roll_call"],
    );
    Ok(())
}

fn attributes_are_those_of_the_source() -> Outcome {
    let context = Context::new(0)?;
    let reverse: Reverse = load(&context)?.0.kernel("reverse")?;
    let found = reverse.attributes()?;
    let limit = context
        .device()
        .attribute(DeviceAttribute::MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize;
    assert!(
        (1000..=1024).contains(&found.static_shared_bytes) && (4..=128).contains(&found.registers),
        "{found:?}"
    );
    assert_eq!(
        found.static_shared_bytes + found.max_dynamic_shared_bytes,
        limit
    );
    assert_eq!(
        (found.binary_arch, found.local_bytes),
        (arch_of(&context)?, 0)
    );
    assert_eq!(
        (found.required_cluster, found.shared_carveout),
        (None, None)
    );
    assert_eq!(reverse.max_threads_per_block(), 512);

    reverse.set_shared_carveout(Some(50))?;
    assert_eq!(reverse.attributes()?.shared_carveout, Some(50));
    reverse.set_shared_carveout(None)?;
    assert_fails(
        reverse.set_shared_carveout(Some(101)),
        InvalidArgument,
        &["101"],
    );

    reverse.set_cache_preference(CachePreference::Shared)?;
    let roomy = reverse.blocks_per_multiprocessor(32, 8 << 10)?;
    reverse.set_cache_preference(CachePreference::L1)?;
    let tight = reverse.blocks_per_multiprocessor(32, 8 << 10)?;
    assert!(
        tight < roomy,
        "{tight} blocks with the L1 preferred, {roomy} with shared memory"
    );
    Ok(())
}

fn all_of_the_shared_memory_can_be_used() -> Outcome {
    let (module, stream) = load(&Context::new(0)?)?;
    let reverse: Reverse = module.kernel("reverse")?;
    let most = reverse.attributes()?.max_dynamic_shared_bytes;
    for bytes in [400, most, 400] {
        let mut host: Vec<u32> = (0..bytes as u32 / 4).collect();
        let mut data = stream.upload(&host)?;
        let config = LaunchConfig::new(1, 512).shared_bytes(bytes);
        // SAFETY: the kernel touches `n` words of the buffer and of shared memory.
        unsafe { reverse.launch(&stream, config, (&mut data, host.len() as u32)) }?;
        host.reverse();
        assert_same(&stream.download(&data)?, &host);
    }
    let refused = reverse.blocks_per_multiprocessor(32, most + 1);
    assert_fails(
        refused,
        InvalidArgument,
        &[&(most + 1).to_string(), &most.to_string()],
    );
    Ok(())
}

fn occupancy_follows_threads_and_shared_memory() -> Outcome {
    let context = Context::new(0)?;
    let attribute = |attribute| context.device().attribute(attribute).map(i32::unsigned_abs);
    let threads = attribute(DeviceAttribute::MAX_THREADS_PER_MULTIPROCESSOR)?;
    let reverse: Reverse = load(&context)?.0.kernel("reverse")?;
    assert_eq!(reverse.blocks_per_multiprocessor(512, 0)?, threads / 512);

    let bytes = reverse.shared_bytes_available(128, 2)?;
    assert_eq!(reverse.blocks_per_multiprocessor(128, bytes)?, 2);
    assert_eq!(reverse.blocks_per_multiprocessor(128, bytes + 1)?, 1);
    assert_fails(
        reverse.shared_bytes_available(512, 100),
        InvalidArgument,
        &["not 100"],
    );

    let full = reverse.fill_device(|_| 0)?;
    assert_eq!(
        full,
        LaunchConfig::new(
            attribute(DeviceAttribute::MULTIPROCESSOR_COUNT)? * threads / 512,
            512
        )
    );
    let most = reverse.attributes()?.max_dynamic_shared_bytes;
    let hungry = reverse.fill_device(|threads| if threads <= 96 { 0 } else { most + 1 })?;
    assert!(hungry.block().x <= 96, "{hungry}");
    assert_fails(
        reverse.fill_device(|_| usize::MAX),
        InvalidArgument,
        &["no block"],
    );
    Ok(())
}

fn a_padded_struct_with_a_pointer_arrives_by_value() -> Outcome {
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Padded {
        flag: bool,
        scale: f64,
        offset: i16,
        data: u64,
        bias: float4,
    }
    // SAFETY: it has the layout of the kernel's struct.
    unsafe impl KernelValue for Padded {}

    let (module, stream) = load(&Context::new(0)?)?;
    let unpack: Kernel<(i8, Padded, Out<f64>)> = module.kernel("unpack")?;
    let (data, mut out) = (stream.upload(&[10u32, 20, 30])?, stream.zeros(1)?);
    let padded = Padded {
        flag: true,
        scale: 1.5,
        offset: 2,
        data: data.as_raw(),
        bias: float4::new(0.0, 0.0, 0.0, 0.25),
    };
    // SAFETY: one thread reads one declared element and writes one.
    unsafe {
        unpack.launch_with(
            &stream,
            LaunchConfig::new(1, 1),
            (100, padded, &mut out),
            &[Access::read(&data)],
        )
    }?;
    assert_eq!(stream.download(&out)?, [145.25]);
    Ok(())
}

fn a_cooperative_grid_synchronises_directly_and_in_graphs() -> Outcome {
    let context = Context::new(0)?;
    let (module, stream) = load(&context)?;
    let roll_call: RollCall = module.kernel("roll_call")?;
    // One block a multiprocessor also fits beside compute-sanitizer's instrumentation.
    let blocks = context
        .device()
        .attribute(DeviceAttribute::MULTIPROCESSOR_COUNT)?
        .unsigned_abs();
    let config = LaunchConfig::new(blocks, 64).cooperative();
    let (mut count, mut seen) = (stream.zeros(1)?, stream.zeros(blocks as usize)?);

    // SAFETY: there is a word for the count, and one for each block.
    let mut launch =
        |stream: &_| unsafe { roll_call.launch(stream, config, (&mut count, &mut seen)) };
    launch(&stream)?;
    stream.capture(launch)?.launch(&stream)?;
    assert_all(&stream.download(&seen)?, 2 * blocks);

    let mut builder = GraphBuilder::new(&context)?;
    // SAFETY: as above.
    let node = unsafe { builder.add_kernel(&roll_call, config, (&mut count, &mut seen)) }?;
    let mut graph = builder.build()?;
    graph.launch(&stream)?;
    assert_all(&stream.download(&seen)?, 3 * blocks);

    // SAFETY: as above.
    let mut update =
        |config| unsafe { graph.update_kernel(node, &roll_call, config, (&mut count, &mut seen)) };
    assert_fails(
        update(LaunchConfig::new(1, 64)),
        InvalidArgument,
        &["cooperative"],
    );
    update(LaunchConfig::new(2, 64).cooperative())?;
    graph.launch(&stream)?;
    assert_all(&stream.download(seen.slice(..2))?, 3 * blocks + 2);
    Ok(())
}

fn a_cooperative_grid_may_fill_the_device_and_no_more() -> Outcome {
    let (module, stream) = load(&Context::new(0)?)?;
    let roll_call: RollCall = module.kernel("roll_call")?;
    let full = roll_call.fill_device(|_| 0)?.cooperative();
    let blocks = full.grid().x;
    let (mut count, mut seen) = (stream.zeros(1)?, stream.zeros(blocks as usize + 1)?);
    // SAFETY: there is a word for the count, and one for each block.
    let mut launch = |config| unsafe { roll_call.launch(&stream, config, (&mut count, &mut seen)) };
    let too_large = launch(LaunchConfig::new(blocks + 1, full.block()).cooperative());
    assert_fails(
        too_large,
        InvalidArgument,
        &[&format!("holds {blocks} such blocks")],
    );
    launch(full)?;
    assert_all(&stream.download(seen.slice(..blocks as usize))?, blocks);
    Ok(())
}

fn blocks_of_a_cluster_read_each_others_shared_memory() -> Outcome {
    let context = Context::new(0)?;
    if !context.device().supports(DeviceAttribute::CLUSTER_LAUNCH)? {
        return skip("the GPU has no clusters");
    }
    let (module, stream) = load(&context)?;
    let (neighbour, paired) = (
        module.kernel("neighbour")?,
        module.kernel::<(Out<u32>,)>("paired")?,
    );
    let expected = |size: u32| -> Vec<u32> {
        (0..3 * size)
            .map(|i| i - i % size + (i + 1) % size)
            .collect()
    };
    let in_clusters = |size: u32| LaunchConfig::new(3 * size, 1).cluster(size);
    assert_eq!(
        word_of_each_block(&neighbour, &stream, in_clusters(4))?,
        expected(4)
    );
    assert!(
        neighbour.max_active_clusters(in_clusters(2))?
            > neighbour.max_active_clusters(in_clusters(8))?
    );

    let largest = neighbour.max_cluster_size(LaunchConfig::new(48, 1))?;
    assert!(largest >= 8, "{largest}");
    assert_eq!(
        word_of_each_block(&neighbour, &stream, in_clusters(largest))?,
        expected(largest)
    );

    assert_eq!(
        paired.attributes()?.required_cluster,
        Some(dim3::new(2, 1, 1))
    );
    assert_eq!(
        word_of_each_block(&paired, &stream, LaunchConfig::new(6, 1))?,
        expected(2)
    );

    let (mut builder, mut out) = (GraphBuilder::new(&context)?, stream.zeros(12)?);
    // SAFETY: there is a word for each block.
    unsafe { builder.add_kernel(&neighbour, in_clusters(4), (&mut out,)) }?;
    builder.build()?.launch(&stream)?;
    assert_eq!(stream.download(&out)?, expected(4));

    for cluster in [0, 4] {
        let uneven = word_of_each_block(
            &neighbour,
            &stream,
            LaunchConfig::new(6, 1).cluster(cluster),
        );
        assert_fails(uneven, InvalidArgument, &["whole number of clusters"]);
    }
    Ok(())
}

test_support::register!(needs: [Gpu, Nvrtc];
    kernels_are_listed_and_found_by_plain_name,
    attributes_are_those_of_the_source,
    all_of_the_shared_memory_can_be_used,
    occupancy_follows_threads_and_shared_memory,
    a_padded_struct_with_a_pointer_arrives_by_value,
    a_cooperative_grid_synchronises_directly_and_in_graphs,
    blocks_of_a_cluster_read_each_others_shared_memory,
);
test_support::register!(needs: [Gpu, Nvrtc]; a_cooperative_grid_may_fill_the_device_and_no_more);
