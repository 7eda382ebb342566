//! DLPack on a GPU. The other library is raw calls on a stream of its own.

use std::ptr;

use cuda_array::{Array, ArrayDevice, s};
use cuda_driver::{DeviceBuffer, Result, Stream};
use cuda_interop::dlpack::{Abi, Export, Layout, TensorDevice, stream_number};
use cuda_sys::driver::cuMemcpyDtoDAsync_v2;
use test_support::Outcome;

use crate::producer::{GPU, check_strided_arrays, import};
use crate::{FILLS, LEN, fill_slowly, streams};

/// Queues a copy from `source` that our ordering knows nothing of.
fn their_copy(stream: &Stream, source: u64, target: &DeviceBuffer<i32>) -> Result<()> {
    let (to, bytes) = (target.as_raw(), 4 * target.len());
    // SAFETY: the tests keep both ranges allocated until they have waited for the stream.
    (stream.context())
        .with_current(|| Ok(unsafe { cuMemcpyDtoDAsync_v2(to, source, bytes, stream.as_raw()) }?))
}

fn our_work_has_finished_when_the_deleter_has_run() -> Outcome {
    let [ours, theirs] = streams()?;
    let memory = theirs.zeros::<i32>(LEN)?;
    theirs.synchronize()?;
    let (tensor, deletions) = import(GPU, memory.as_raw(), (&[LEN as i64], &[1]), |_| {});
    // SAFETY: the producer's work has finished.
    let mut buffer = unsafe { tensor?.into_buffer::<i32>(&ours) }?;
    fill_slowly(&ours, &mut buffer)?;
    assert_eq!(deletions.count(), 0);
    drop(buffer);
    assert_eq!(deletions.count(), 1);
    assert_eq!(theirs.download(memory.slice(LEN - 4..))?, [FILLS; 4]);
    Ok(())
}

fn each_kind_of_consumer_stream_waits_for_our_work() -> Outcome {
    let [ours, theirs] = streams()?;
    let seen = ours.zeros::<i32>(4)?;
    for number in [None, Some(1), Some(2), Some(stream_number(&theirs))] {
        let raw = ptr::with_exposed_provenance_mut(number.unwrap_or(1) as usize);
        // SAFETY: it is a default stream on this thread, or `theirs`.
        let consumer = unsafe { Stream::borrow_raw(ours.context(), raw) }?;
        let mut buffer = ours.zeros::<i32>(LEN)?;
        let end = buffer.slice(LEN - 4..).as_raw();
        fill_slowly(&ours, &mut buffer)?;
        let export = Export::from_buffer(&ours, buffer, Layout::row_major([LEN])?)?;
        // SAFETY: the stream is live.
        let _tensor = unsafe { export.tensor(Abi::Versioned, number) }?;
        their_copy(&consumer, end, &seen)?;
        consumer.synchronize()?;
        assert_eq!(ours.download(&seen)?, [FILLS; 4], "{number:?}");
    }
    Ok(())
}

fn exported_memory_is_not_reused_under_a_consumers_work() -> Outcome {
    let [ours, theirs] = streams()?;
    let (mut buffer, seen) = (ours.alloc::<i32>(LEN)?, ours.zeros::<i32>(LEN)?);
    ours.fill(&mut buffer, 5)?;
    let address = buffer.as_raw();
    let export = Export::from_buffer(&ours, buffer, Layout::row_major([LEN])?)?;
    // SAFETY: the stream is live.
    let tensor = unsafe { export.tensor(Abi::Legacy, Some(stream_number(&theirs))) }?;
    (0..FILLS).try_for_each(|_| their_copy(&theirs, address, &seen))?;
    drop((export, tensor));
    assert!(theirs.is_done()?);
    let _reused = ours.zeros::<i32>(LEN)?;
    assert_eq!(ours.download(seen.slice(LEN - 4..))?, [5; 4]);
    Ok(())
}

test_support::register!(needs: [Gpu];
    our_work_has_finished_when_the_deleter_has_run,
    each_kind_of_consumer_stream_waits_for_our_work,
    exported_memory_is_not_reused_under_a_consumers_work,
);

fn arrays_read_any_strides_and_never_write() -> Outcome {
    let [ours, theirs] = streams()?;
    let (device, numbers) = (ArrayDevice::from_stream(&ours)?, Vec::from_iter(0..64i32));
    let memory = theirs.upload(&numbers)?;
    theirs.synchronize()?;
    check_strided_arrays(&device, GPU, memory.as_raw())?;

    let tensor = import(GPU, memory.as_raw(), (&[64], &[1]), |_| {}).0?;
    // SAFETY: the numbers are ready, and nothing writes them.
    let mut array = unsafe { tensor.into_array::<i32>(&device) }?;
    array.assign(s![..2], -1)?;
    assert_eq!(array.to_vec()?[..3], [-1, -1, 2]);
    assert_eq!(theirs.download(&memory)?, numbers);
    Ok(())
}

fn an_array_goes_out_and_back_at_one_address() -> Outcome {
    let [ours, theirs] = streams()?;
    let array = Array::from_slice(&ArrayDevice::from_stream(&ours)?, [2, 2], &[1, 2, 3, 4])? * 10;
    let address = cuda_driver::DeviceSlice::<i32>::from(&array.device_elements()?).as_raw();
    let export = Export::from_array(array)?;
    assert_eq!(export.device(), TensorDevice::Cuda(0));
    // SAFETY: the stream is live and is made to wait, and there is one consumer.
    let buffer = unsafe {
        let tensor = export.tensor(Abi::Versioned, Some(stream_number(&theirs)))?;
        tensor.into_buffer::<i32>(&theirs)
    }?;
    drop(export);
    assert_eq!(
        (buffer.as_raw(), theirs.download(&buffer)?),
        (address, vec![10, 20, 30, 40])
    );
    Ok(())
}

test_support::register!(needs: [Gpu, Nvrtc];
    arrays_read_any_strides_and_never_write,
    an_array_goes_out_and_back_at_one_address,
);
