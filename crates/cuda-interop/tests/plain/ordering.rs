//! The other library's work is raw calls, whose races with ours the test driver reports.

use std::sync::mpsc;
use std::thread;

use cuda_driver::{Context, DeviceBuffer, Result, Stream};
use cuda_interop::dlpack::{Abi, Export, Layout, stream_number};
use cuda_sys::driver::{CUresult, CUstream, cuMemsetD32Async};
use test_support::{Outcome, TestDriver};

use crate::host::inspect;
use crate::producer::{GPU, import};

pub(crate) const LEN: usize = 64;

pub(crate) fn streams() -> Result<[Stream; 3]> {
    let context = Context::new(0)?;
    Ok([
        context.new_stream()?,
        context.new_stream()?,
        context.new_stream()?,
    ])
}

/// Writes `LEN` words, unknown to our ordering.
pub(crate) fn their_fill(
    context: &Context,
    stream: CUstream,
    address: u64,
    value: u32,
) -> Result<()> {
    // SAFETY: the tests keep the stream and the memory.
    context.with_current(|| Ok(unsafe { cuMemsetD32Async(address, value, LEN, stream) }?))
}

fn an_import_follows_the_stream_that_the_producer_was_given() -> Outcome {
    let [given, other, _] = streams()?;
    let memory = given.alloc::<i32>(LEN)?;
    their_fill(given.context(), given.as_raw(), memory.as_raw(), 7)?;
    let tensor = import(GPU, memory.as_raw(), (&[LEN as i64], &[1]), |_| {}).0?;
    // SAFETY: the producer's work is on the stream.
    let buffer = unsafe { tensor.into_buffer::<i32>(&given) }?;
    assert_eq!(buffer.as_raw(), memory.as_raw());
    assert_eq!(other.download(&buffer)?, [7; LEN]);
    Ok(())
}

fn the_deleter_runs_after_our_last_work_and_our_last_graph() -> Outcome {
    let [given, other, theirs] = streams()?;
    let memory = given.alloc::<i32>(LEN)?;
    let (tensor, deletions) = import(GPU, memory.as_raw(), (&[LEN as i64], &[1]), |_| {});
    // SAFETY: the producer has no work.
    let mut buffer = unsafe { tensor?.into_buffer::<i32>(&given) }?;
    let graph = other.capture(|stream| stream.fill(&mut buffer, 1))?;
    drop(buffer);
    graph.launch(&other)?;
    assert_eq!(deletions.count(), 0);
    drop(graph);
    assert_eq!(deletions.count(), 1);
    their_fill(theirs.context(), theirs.as_raw(), memory.as_raw(), 2)?;
    Ok(theirs.synchronize()?)
}

fn a_consumer_waits_for_our_work_unless_it_declines() -> Outcome {
    let [writer, exporter, theirs] = streams()?;
    for (number, raw, races) in [
        (Some(stream_number(&theirs)), theirs.as_raw(), false),
        (None, std::ptr::without_provenance_mut(1), false),
        (Some(-1), theirs.as_raw(), true),
    ] {
        let buffer = writer.zeros::<i32>(LEN)?;
        let address = buffer.as_raw();
        let export = Export::from_buffer(&exporter, buffer, Layout::row_major([LEN])?)?;
        // SAFETY: the stream is live.
        let _tensor = unsafe { export.tensor(Abi::Versioned, number) }?;
        their_fill(theirs.context(), raw, address, 3)?;
        assert_eq!(!TestDriver::get().misuses().is_empty(), races, "{number:?}");
        assert_eq!(
            inspect(&export, |raw| (raw.device, raw.data)),
            (GPU, address)
        );
    }
    Ok(())
}

fn exported_memory_is_freed_after_the_consumers_work_or_never() -> Outcome {
    let ([ours, theirs, _], driver) = (streams()?, TestDriver::get());
    for wait_fails in [false, true] {
        let buffer = ours.zeros::<i32>(LEN)?;
        let address = buffer.as_raw();
        let export = Export::from_buffer(&ours, buffer, Layout::row_major([LEN])?)?;
        // SAFETY: the stream is live.
        let tensor = unsafe { export.tensor(Abi::Legacy, Some(stream_number(&theirs))) }?;
        drop(export);
        their_fill(theirs.context(), theirs.as_raw(), address, 3)?;
        driver.fail(
            "cuCtxSynchronize",
            CUresult::CUDA_ERROR_UNKNOWN,
            wait_fails.into(),
        );
        driver.calls();
        drop(tensor);
        let freed = driver
            .calls()
            .iter()
            .any(|call| call.starts_with("cuMemFree"));
        assert_eq!(freed, !wait_fails);
    }
    Ok(())
}

/// A deleter of Python's waits for the interpreter's lock, which a thread may hold as it begins a capture.
fn memory_that_is_passed_on_is_deleted_where_a_capture_can_begin() -> Outcome {
    struct Deleter(Stream, mpsc::Sender<()>);
    impl Drop for Deleter {
        fn drop(&mut self) {
            let capture = || self.0.capture(|_| Result::<()>::Ok(())).map(drop);
            thread::scope(|scope| scope.spawn(capture).join().unwrap().unwrap());
            self.1.send(()).unwrap();
        }
    }
    let [ours, other, _] = streams()?;
    let memory = ours.alloc::<i32>(LEN)?;
    for is_put_off in [false, true] {
        let (sender, deleted) = mpsc::channel();
        let deleter = Deleter(other.clone(), sender);
        // SAFETY: `memory` outlives it, and has no work.
        let buffer = unsafe {
            DeviceBuffer::<i32>::adopt_raw(ours.context(), memory.as_raw(), LEN, deleter)
        }?;
        let export = Export::from_buffer(&ours, buffer, Layout::row_major([LEN])?)?;
        match is_put_off {
            false => drop(export),
            true => drop(ours.capture(|_| -> Result<()> {
                drop(export);
                Ok(())
            })?),
        }
        deleted.recv()?;
    }
    Ok(())
}

test_support::register!(needs: [TestDriver];
    memory_that_is_passed_on_is_deleted_where_a_capture_can_begin,
    an_import_follows_the_stream_that_the_producer_was_given,
    the_deleter_runs_after_our_last_work_and_our_last_graph,
    a_consumer_waits_for_our_work_unless_it_declines,
    exported_memory_is_freed_after_the_consumers_work_or_never,
);
