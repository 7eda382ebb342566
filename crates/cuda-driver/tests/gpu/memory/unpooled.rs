//! Memory from outside the context's pool: user pools and virtual memory. Also pointer attributes.

use cuda_driver::ErrorKind::{InvalidArgument, OutOfMemory};
use cuda_driver::MemoryKind;
use test_support::{Outcome, register};

use super::{counting, times};
use crate::fixture::{Gpu, assert_all, assert_fails, assert_same};

fn a_user_pool_has_its_own_limit_and_statistics() -> Outcome {
    let gpu = Gpu::new()?;
    let (stream, pool) = (&gpu.streams[0], gpu.context.new_pool()?);
    let before = gpu.context.pool().usage()?.used;
    pool.set_limit(Some(6000))?;
    let first = stream.alloc_from::<u32>(&pool, 1000)?;
    assert_fails(
        stream.alloc_from::<u32>(&pool, 1000),
        OutOfMemory,
        &["6000", "4000"],
    );
    assert_eq!(
        (pool.usage()?.used, gpu.context.pool().usage()?.used),
        (4000, before)
    );
    drop(first);
    stream.synchronize()?;
    pool.trim(0)?;
    let usage = pool.usage()?;
    assert_eq!((usage.used, usage.peak, usage.reserved), (0, 4000, 0));

    let mut survivor = stream.alloc_from::<u32>(&pool, 1500)?;
    drop(pool);
    stream.fill(&mut survivor, 8)?;
    assert_all(&stream.download(&survivor)?, 8);
    Ok(())
}

fn a_virtual_buffer_grows_in_place() -> Outcome {
    let gpu = Gpu::new()?;
    let [stream, other, _] = &gpu.streams;
    let mut buffer = gpu.context.reserve::<u32>(1 << 36)?;
    let address = buffer.as_raw();
    assert_eq!((buffer.len(), buffer.mapped_bytes()), (0, 0));
    buffer.resize(1000)?;
    let page = buffer.mapped_bytes();
    stream.upload_into(&counting(1000), &mut buffer)?;
    let x = stream.upload(&counting(1000))?;
    let graph = stream.capture(|stream| gpu.axpy(stream, 1, &x, &mut buffer))?;

    buffer.resize(page + 1)?;
    assert_eq!(
        (buffer.as_raw(), buffer.mapped_bytes()),
        (address, 5 * page)
    );
    graph.launch(stream)?;
    other.fill(buffer.slice_mut(1000..), 7)?;
    let all = other.download(&buffer)?;
    assert_same(&all[..1000], &times(2, &counting(1000)));
    assert_all(&all[1000..], 7);
    assert_fails(buffer.resize(10), InvalidArgument, &["graph"]);
    Ok(())
}

fn shrinking_waits_and_gives_pages_back() -> Outcome {
    let gpu = Gpu::new()?;
    let stream = &gpu.streams[0];
    let mut buffer = gpu.context.reserve::<u32>(1 << 37)?;
    buffer.resize(10)?;
    let page = buffer.mapped_bytes();
    buffer.resize(page)?;
    let mut tail = stream.alloc(100)?;
    gpu.stall(stream, 10)?;
    stream.fill(&mut buffer, 3)?;
    stream.copy(buffer.slice(page - 100..), &mut tail)?;
    buffer.resize(5)?;
    assert_eq!(buffer.mapped_bytes(), page);
    assert_all(&stream.download(&tail)?, 3);

    assert_fails(buffer.resize((1 << 37) + 1), InvalidArgument, &["reserved"]);
    assert_fails(buffer.resize(1 << 37), OutOfMemory, &["only"]);
    assert_eq!(stream.download(&buffer)?, [3; 5]);
    gpu.context.reserve::<u32>(0)?.resize(0)?;
    Ok(())
}

fn pointers_are_described() -> Outcome {
    let gpu = Gpu::new()?;
    let context = &gpu.context;
    let (device, pinned) = (
        gpu.streams[0].alloc::<u8>(1000)?,
        context.alloc_pinned::<u8>(1000)?,
    );
    for (start, kind) in [
        (device.as_raw(), MemoryKind::Device),
        (pinned.as_raw(), MemoryKind::Host),
    ] {
        let info = context
            .pointer_info(start + 999)?
            .ok_or("an unknown address")?;
        assert_eq!(
            (info.kind, info.ordinal, info.range.start),
            (kind, 0, start)
        );
        assert!(info.range.end >= start + 1000, "{info:?}");
    }
    assert_eq!(context.pointer_info((&raw const gpu).addr() as u64)?, None);
    assert_eq!(context.pointer_info(0)?, None);
    Ok(())
}

fn a_buffer_changes_its_type_or_is_handed_back() -> Outcome {
    let stream = &Gpu::new()?.streams[0];
    let words = stream.upload(&[1.0f32.to_bits(), 2.0f32.to_bits(), 0])?;
    let words = words
        .into_cast::<u64>()
        .err()
        .ok_or("12 bytes became u64s")?;
    let floats = words
        .into_cast::<f32>()
        .map_err(|_| "the cast was refused")?;
    assert_eq!(stream.download(&floats)?, [1.0, 2.0, 0.0]);
    Ok(())
}

register!(needs: [Gpu, Nvrtc];
    a_user_pool_has_its_own_limit_and_statistics,
    a_virtual_buffer_grows_in_place,
    shrinking_waits_and_gives_pages_back,
    pointers_are_described,
    a_buffer_changes_its_type_or_is_handed_back,
);
