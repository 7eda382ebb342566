//! External buffers and semaphores, with Vulkan as the other API.

use std::fs::{self, File};

use ash::vk;
use cuda_array::{Array, ArrayDevice};
use cuda_interop::external::{ExternalMemory, ExternalSemaphore, MemoryHandle, SemaphoreHandle};
use test_support::Outcome;

use crate::vulkan::vulkan;
use crate::{FILLS, LEN, fill_slowly, streams};

pub(crate) const THEIRS: &str = "the other API owns";

/// Each side is slow and works on streams that the semaphore's knows nothing of, so a missing wait shows.
fn buffers_go_back_and_forth_through_each_kind_of_semaphore() -> Outcome {
    let (vulkan, [turns, writer, reader]) = (vulkan!(), streams()?);
    let (context, bytes) = (turns.context(), 4 * LEN as u64);
    for kind in [vk::SemaphoreType::TIMELINE, vk::SemaphoreType::BINARY] {
        let is_timeline = kind == vk::SemaphoreType::TIMELINE;
        let shared = vulkan.buffer(8 * LEN + 20, is_timeline);
        let memory = vulkan.import(context, &shared)?;
        let mut source = memory.map_buffer::<i32>(12, LEN)?;
        let target = memory.map_buffer::<i32>(20 + 4 * LEN, LEN)?;
        let (to_them, ours) = vulkan.semaphore(context, kind)?;
        let (to_us, theirs) = vulkan.semaphore(context, kind)?;
        // SAFETY: Vulkan has no work yet.
        unsafe { source.acquire(&turns).and(target.acquire(&turns)) }?;

        for frame in 1..=3 {
            let value = is_timeline.then_some(frame);
            fill_slowly(&writer, &mut source)?;
            writer.fill(source.slice_mut(LEN - 1..), -(frame as i32))?;
            ours.signal(&turns, value, &[&source, &target])?;
            assert!(
                reader
                    .download(&target)
                    .unwrap_err()
                    .to_string()
                    .contains(THEIRS)
            );

            let copy = [vk::BufferCopy {
                src_offset: 12,
                dst_offset: 20 + bytes,
                size: bytes,
            }];
            // SAFETY: both ranges are inside the buffer, and apart.
            vulkan.submit(
                Some((to_them, frame)),
                Some((to_us, frame)),
                |commands| unsafe {
                    for junk in 0..16 {
                        vulkan.device.cmd_fill_buffer(
                            commands,
                            shared.raw,
                            20 + bytes,
                            bytes,
                            junk,
                        );
                        vulkan.barrier(commands, &[]);
                    }
                    vulkan
                        .device
                        .cmd_copy_buffer(commands, shared.raw, shared.raw, &copy);
                },
            );
            // SAFETY: that submission signals it, and is Vulkan's last until our next signal.
            unsafe { theirs.wait(&turns, value, &[&source, &target]) }?;
            assert_eq!(
                reader.download(target.slice(LEN - 2..))?,
                [FILLS, -(frame as i32)]
            );
        }
        vulkan.finish();
    }
    Ok(())
}

fn a_graph_runs_only_while_we_own_its_buffer() -> Outcome {
    let (vulkan, [stream, other]) = (vulkan!(), streams()?);
    let shared = vulkan.buffer(4 * LEN, false);
    let mut buffer = vulkan
        .import(stream.context(), &shared)?
        .map_buffer::<i32>(0, LEN)?;
    let graph = stream.capture(|stream| fill_slowly(stream, &mut buffer))?;
    assert!(
        graph
            .launch(&other)
            .unwrap_err()
            .to_string()
            .contains(THEIRS)
    );

    // SAFETY: Vulkan has no work yet.
    unsafe { buffer.acquire(&stream) }?;
    graph.launch(&other)?;
    buffer.release(&stream)?;
    assert!(
        graph
            .launch(&other)
            .unwrap_err()
            .to_string()
            .contains(THEIRS)
    );
    let (mut last, end) = (
        [0],
        [vk::BufferCopy::default()
            .src_offset(4 * LEN as u64 - 4)
            .size(4)],
    );
    // SAFETY: both buffers hold the word.
    vulkan.through_host(&mut last, None, |commands, host| unsafe {
        vulkan
            .device
            .cmd_copy_buffer(commands, shared.raw, host, &end);
    });
    assert_eq!(last, [FILLS as u32]);
    Ok(())
}

fn a_wait_for_a_later_signal_holds_up_neither_the_host_nor_earlier_work() -> Outcome {
    let (vulkan, [waiter, other]) = (vulkan!(), streams()?);
    let (raw, timeline) = vulkan.semaphore(waiter.context(), vk::SemaphoreType::TIMELINE)?;
    let mut earlier = waiter.zeros::<i32>(4)?;
    // A first download pins memory, which waits for the whole GPU.
    waiter.download(&earlier)?;
    waiter.fill(&mut earlier, 7)?;
    // SAFETY: it is a timeline, and no memory changes hands.
    unsafe { timeline.wait(&waiter, 2, &[]) }?;
    assert_eq!(other.download(&earlier)?, [7; 4]);
    assert!(!waiter.is_done()?);

    timeline.signal(&other, 1, &[])?;
    vulkan.submit(Some((raw, 1)), Some((raw, 2)), |_| {});
    waiter.synchronize()?;
    vulkan.finish();
    Ok(())
}

fn memory_outlives_its_exporter_and_is_then_given_up() -> Outcome {
    let (vulkan, [stream]) = (vulkan!(), streams()?);
    let round = || -> Outcome {
        let shared = vulkan.buffer(4 * LEN, false);
        let mut buffer = vulkan
            .import(stream.context(), &shared)?
            .map_buffer::<i32>(0, LEN)?;
        let address = buffer.as_raw();
        // SAFETY: Vulkan has no work, and does not use either again.
        unsafe {
            vulkan.device.destroy_buffer(shared.raw, None);
            vulkan.device.free_memory(shared.memory, None);
            buffer.acquire(&stream)?;
        }
        stream.fill(&mut buffer, 3)?;
        assert_eq!(stream.download(buffer.slice(LEN - 2..))?, [3, 3]);
        fill_slowly(&stream, &mut buffer)?;
        drop(buffer);
        assert_eq!(stream.context().pointer_info(address)?, None);
        Ok(())
    };
    round()?;
    let open = open_files();
    (0..8).try_for_each(|_| round())?;
    assert!(open_files() < open + 8);
    Ok(())
}

fn open_files() -> usize {
    fs::read_dir("/proc/self/fd").unwrap().count()
}

/// A build with debug assertions aborts if a descriptor is closed twice.
fn a_wrong_file_or_size_is_named() -> Outcome {
    let (vulkan, [stream]) = (vulkan!(), streams()?);
    let (context, file) = (stream.context(), || File::open("/dev/null").map(Into::into));
    let (uuid, mut shared) = (
        context.device().uuid()?.to_string(),
        vulkan.buffer(1 << 22, false),
    );
    shared.size *= 2;
    // SAFETY: the driver rejects these.
    let (memory, semaphore) = unsafe {
        (
            ExternalMemory::import(context, MemoryHandle::OpaqueFd(file()?), 4096),
            ExternalSemaphore::import(context, SemaphoreHandle::TimelineFd(file()?)),
        )
    };
    let overstated = (vulkan.import(context, &shared)).and_then(|it| it.map_buffer::<u8>(0, 1));
    for (error, words) in [
        (memory.unwrap_err(), ["4096 bytes of memory", &uuid]),
        (semaphore.unwrap_err(), ["a timeline semaphore", &uuid]),
        (overstated.unwrap_err(), ["8388608 bytes", "may be smaller"]),
    ] {
        assert!(
            words.iter().all(|it| error.to_string().contains(it)),
            "{error}"
        );
    }
    assert_eq!(stream.download(&stream.zeros::<u8>(1)?)?, [0]);
    Ok(())
}

test_support::register!(needs: [Gpu];
    buffers_go_back_and_forth_through_each_kind_of_semaphore,
    a_graph_runs_only_while_we_own_its_buffer,
    a_wait_for_a_later_signal_holds_up_neither_the_host_nor_earlier_work,
    memory_outlives_its_exporter_and_is_then_given_up,
    a_wrong_file_or_size_is_named,
);

fn an_array_is_evaluated_into_a_buffer_that_we_own() -> Outcome {
    let (vulkan, [stream, other]) = (vulkan!(), streams()?);
    let shared = vulkan.buffer(20, false);
    let mut buffer = vulkan
        .import(stream.context(), &shared)?
        .map_buffer::<i32>(4, 4)?;
    let tens = Array::from_slice(&ArrayDevice::from_stream(&other)?, [2, 2], &[1, 2, 3, 4])? * 10;
    assert!(
        tens.eval_into(&stream, &mut buffer)
            .unwrap_err()
            .to_string()
            .contains(THEIRS)
    );
    // SAFETY: Vulkan has no work yet.
    unsafe { buffer.acquire(&stream) }?;
    tens.eval_into(&other, &mut buffer)?;
    buffer.release(&stream)?;
    let (mut seen, copy) = ([0; 4], [vk::BufferCopy::default().src_offset(4).size(16)]);
    // SAFETY: both buffers hold the words.
    vulkan.through_host(&mut seen, None, |commands, host| unsafe {
        vulkan
            .device
            .cmd_copy_buffer(commands, shared.raw, host, &copy);
    });
    assert_eq!(seen, [10, 20, 30, 40]);
    Ok(())
}

test_support::register!(needs: [Gpu, Nvrtc]; an_array_is_evaluated_into_a_buffer_that_we_own);
