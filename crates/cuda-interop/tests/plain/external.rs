//! External memory against the test driver. The other API is raw calls on a stream of its own.

use std::fs::File;
use std::os::fd::OwnedFd;

use cuda_driver::{
    ArrayLayout, Context, DeviceBuffer, In, Kernel, LaunchConfig, Out, Result, Stream,
};
use cuda_interop::external::{ExternalMemory, ExternalSemaphore, MemoryHandle, SemaphoreHandle};
use cuda_sys::driver::{self as sys, CUresult};
use test_support::{Outcome, TestDriver};

use crate::ordering::{LEN, streams, their_fill};
use crate::refusals::assert_names;

const THEIRS: &str = "the other API owns";

fn any_file() -> OwnedFd {
    File::open("/dev/null").unwrap().into()
}

fn memory(context: &Context, size: usize) -> Result<ExternalMemory> {
    // SAFETY: the test driver takes any file.
    unsafe { ExternalMemory::import(context, MemoryHandle::OpaqueFd(any_file()), size) }
}

fn timeline(context: &Context) -> Result<ExternalSemaphore> {
    // SAFETY: the test driver takes any file.
    unsafe { ExternalSemaphore::import(context, SemaphoreHandle::TimelineFd(any_file())) }
}

/// The other API waits for the semaphore, fills the memory, and signals.
fn their_turn(
    stream: &Stream,
    semaphore: &ExternalSemaphore,
    address: u64,
    value: u32,
) -> Result<()> {
    let (context, on, raw) = (stream.context(), stream.as_raw(), semaphore.as_raw());
    // SAFETY: the handles are live, and the test driver ignores the values.
    context.with_current(|| unsafe {
        sys::cuWaitExternalSemaphoresAsync(&raw, &Default::default(), 1, on)?;
        their_fill(context, on, address, value)?;
        Ok(sys::cuSignalExternalSemaphoresAsync(
            &raw,
            &Default::default(),
            1,
            on,
        )?)
    })
}

fn a_semaphore_orders_the_other_api_with_our_work_on_any_stream() -> Outcome {
    let [turns, other, theirs] = streams()?;
    let semaphore = timeline(turns.context())?;
    let mut buffer = memory(turns.context(), 4 * LEN)?.map_buffer::<u32>(0, LEN)?;
    let mut seen = other.alloc::<u32>(3)?;
    for frame in 0..3 {
        their_turn(&theirs, &semaphore, buffer.as_raw(), 10 + frame as u32)?;
        // SAFETY: the other API has signalled, and waits for us.
        unsafe { semaphore.wait(&turns, 2 * frame + 1, &[&buffer]) }?;
        other.copy(
            buffer.slice(..1),
            seen.slice_mut(frame as usize..=frame as usize),
        )?;
        other.fill(&mut buffer, 0)?;
        semaphore.signal(&turns, 2 * frame + 2, &[&buffer])?;
    }
    assert_eq!(other.download(&seen)?, [10, 11, 12]);
    Ok(())
}

fn a_release_returns_once_our_work_on_any_stream_is_over() -> Outcome {
    let [turns, other, theirs] = streams()?;
    let mut buffer = memory(turns.context(), 4 * LEN)?.map_buffer::<u32>(0, LEN)?;
    // SAFETY: the other API has no work.
    unsafe { buffer.acquire(&turns) }?;
    other.fill(&mut buffer, 1)?;
    buffer.release(&turns)?;
    their_fill(theirs.context(), theirs.as_raw(), buffer.as_raw(), 2)?;
    // SAFETY: this stream holds the other API's work.
    unsafe { buffer.acquire(&theirs) }?;
    assert_eq!(other.download(&buffer)?, [2; LEN]);
    Ok(())
}

fn each_kind_of_work_is_refused_while_the_other_api_owns_it() -> Outcome {
    const PTX: &str = ".version 7.0 .entry copy(.param .u64 in_x, .param .u64 out_y)";
    let [stream, ..] = streams()?;
    let context = stream.context();
    let kernel: Kernel<(In<u32>, Out<u32>)> = context.load_ptx(PTX)?.kernel("copy")?;
    let (semaphore, mut own) = (timeline(context)?, stream.zeros::<u32>(LEN)?);
    let mut buffer = memory(context, 4 * LEN)?.map_buffer::<u32>(0, LEN)?;
    let graph = stream.capture(|stream| stream.fill(&mut buffer, 1))?;
    for (turn, is_ours) in (1..).zip([false, true, false, true]) {
        match (turn, is_ours) {
            (1, _) => {}
            // SAFETY: the other API has no work.
            (_, true) => unsafe { semaphore.wait(&stream, turn, &[&buffer]) }?,
            (_, false) => semaphore.signal(&stream, turn, &[&buffer])?,
        }
        assert_eq!(buffer.is_acquired(), is_ours);
        // SAFETY: the test driver runs no kernels.
        let mut launch = |buffer: &DeviceBuffer<u32>| unsafe {
            kernel.launch(&stream, LaunchConfig::new(1, 1), (buffer, &mut own))
        };
        // A launch that repeats the one before takes a way of its own.
        let mut outcomes = vec![launch(&buffer), graph.launch(&stream)];
        outcomes.extend([
            stream.fill(&mut buffer, 1),
            stream.upload_into(&[1], buffer.slice_mut(..1)),
            stream.download(&buffer).map(drop),
        ]);
        outcomes.extend([0; 4].map(|_| launch(&buffer)));
        for outcome in outcomes {
            match is_ours {
                true => outcome?,
                false => assert_names(outcome, THEIRS),
            }
        }
    }
    Ok(())
}

fn a_hand_over_that_fails_changes_no_owner() -> Outcome {
    let [stream, ..] = streams()?;
    let (context, foreign) = (stream.context(), Context::new(1)?.new_stream()?);
    let (shared, semaphore) = (memory(context, 64)?, timeline(context)?);
    let (ours, theirs) = (
        shared.map_buffer::<u8>(0, 32)?,
        shared.map_buffer::<f32>(32, 8)?,
    );
    let elsewhere = memory(foreign.context(), 64)?.map_buffer::<u8>(0, 64)?;
    semaphore.signal(&stream, 5, &[])?;
    for call in [
        "cuSignalExternalSemaphoresAsync",
        "cuWaitExternalSemaphoresAsync",
    ] {
        TestDriver::get().fail(call, CUresult::CUDA_ERROR_UNKNOWN, 1);
    }
    let captured = stream
        .capture(|capturing| semaphore.signal(capturing, 6, &[]))
        .map(drop);
    // SAFETY: the test driver takes any file, and the other API has no work.
    let refusals = unsafe {
        let binary = ExternalSemaphore::import(context, SemaphoreHandle::BinaryFd(any_file()))?;
        ours.acquire(&stream)?;
        [
            (
                semaphore.signal(&stream, 6, &[&ours]),
                "cuSignalExternalSemaphoresAsync",
            ),
            (semaphore.signal(&stream, 5, &[&ours]), "set to 5 after 5"),
            (semaphore.signal(&stream, 6, &[&ours, &theirs]), THEIRS),
            (semaphore.signal(&stream, None, &[&ours]), "needs a value"),
            (semaphore.signal(&foreign, 6, &[]), "another context"),
            (binary.signal(&stream, 6, &[&ours]), "not the value 6"),
            (
                semaphore.wait(&stream, 6, &[&theirs]),
                "cuWaitExternalSemaphoresAsync",
            ),
            (semaphore.wait(&stream, 6, &[&theirs, &ours]), "we own"),
            (
                semaphore.wait(&stream, 6, &[&theirs, &elsewhere]),
                "another context",
            ),
            (ours.acquire(&stream), "we own"),
            (theirs.release(&stream), THEIRS),
            (captured, "cannot capture"),
        ]
    };
    for (outcome, words) in refusals {
        assert_names(outcome, words);
    }
    assert!(ours.is_acquired() && !theirs.is_acquired());
    Ok(semaphore.signal(&stream, 6, &[&ours])?)
}

fn a_mapping_lies_inside_the_memory_and_apart_from_the_others() -> Outcome {
    let [stream, ..] = streams()?;
    assert_names(memory(stream.context(), 0), "0 bytes");
    let shared = memory(stream.context(), 100)?;
    assert_names(shared.map_buffer::<f32>(2, 1), "4-byte alignment");
    assert_names(
        shared.map_buffer::<f32>(4, 25),
        "100 bytes, too few for 25 elements of f32",
    );
    assert_names(shared.map_buffer::<f32>(4, usize::MAX), "too few");
    let square = ArrayLayout::new_2d(8, 8);
    // SAFETY: they are refused.
    unsafe {
        assert_names(
            shared.map_image::<u8>(0..100, square.layered(2).mipmapped(2)),
            "1 level, or all 4",
        );
        assert_names(
            shared.map_image::<f32>(0..100, square),
            "at least 256 bytes",
        );
        assert_names(shared.map_image::<u8>(50..150, square), "too few");
        assert_names(
            shared.map_image::<u8>(0..100, square.mipmapped(5)),
            "1 to 4 mipmap levels",
        );
    }

    let mut first = shared.map_buffer::<u8>(10, 10)?;
    let [next, empty] = [shared.map_buffer::<u8>(20, 80)?, shared.map_buffer(100, 0)?];
    assert_eq!((next.as_raw() - first.as_raw(), empty.len()), (10, 0));
    let graph = stream.capture(|stream| stream.fill(&mut first, 1))?;
    drop(first);
    assert_names(
        shared.map_buffer::<u8>(0, 11),
        "0..11 of the external memory overlap 10..20",
    );
    drop(graph);
    assert_eq!(shared.map_buffer::<u8>(0, 11)?.len(), 11);
    Ok(())
}

fn nothing_is_left_whichever_call_fails() -> Outcome {
    let program = || -> Result<()> {
        let [stream, other, _] = streams()?;
        let semaphore = timeline(stream.context())?;
        let mut buffer = memory(stream.context(), 64)?.map_buffer::<u8>(0, 64)?;
        // SAFETY: the other API has no work.
        unsafe { semaphore.wait(&stream, 0, &[&buffer]) }?;
        other.fill(&mut buffer, 1)?;
        semaphore.signal(&stream, 1, &[&buffer])
    };
    let driver = TestDriver::get();
    for call in [
        "cuImportExternalMemory",
        "cuImportExternalSemaphore",
        "cuExternalMemoryGetMappedBuffer",
        "cuPointerGetAttributes",
        "cuWaitExternalSemaphoresAsync",
        "cuStreamWaitEvent",
        "cuSignalExternalSemaphoresAsync",
    ] {
        driver.fail(call, CUresult::CUDA_ERROR_UNKNOWN, 1);
        assert_names(program(), call);
        assert_eq!(driver.live(), [""; 0], "{call}");
    }
    program()?;
    assert_eq!(driver.live(), [""; 0]);
    Ok(())
}

test_support::register!(needs: [TestDriver];
    a_semaphore_orders_the_other_api_with_our_work_on_any_stream,
    a_release_returns_once_our_work_on_any_stream_is_over,
    each_kind_of_work_is_refused_while_the_other_api_owns_it,
    a_hand_over_that_fails_changes_no_owner,
    a_mapping_lies_inside_the_memory_and_apart_from_the_others,
    nothing_is_left_whichever_call_fails,
);
