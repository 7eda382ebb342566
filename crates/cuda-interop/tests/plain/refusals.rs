//! What is wrong with a tensor is named, and its deleter still runs once.

use std::fmt::Debug;

use cuda_array::{ArrayDevice, Complex};
use cuda_driver::{Context, ContextOptions, Device};
use cuda_interop::Result;
use cuda_interop::dlpack::{Abi, Export, Layout};
use test_support::Outcome;

use crate::host::address;
use crate::ordering::streams;
use crate::producer::{CPU, GPU, Raw, import};

#[track_caller]
pub(crate) fn assert_names<T: Debug>(outcome: Result<T>, words: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(words), "{message:?} lacks {words:?}");
}

fn a_wrong_field_is_named() -> Outcome {
    type Change = fn(&mut Raw);
    let changes: [(Change, &str); 10] = [
        (|raw| raw.version = [2, 0], "expected 1, got 2"),
        (|raw| raw.device = [10, 0], "type 10"),
        (|raw| raw.device = [2, 1], "on GPU 1, not on the CPU"),
        (|raw| (raw.code, raw.bits) = (2, 64), "float64, not int32"),
        (|raw| raw.lanes = 4, "4 lanes of int32"),
        (|raw| raw.flags = 1, "read-only"),
        (|raw| raw.byte_offset = 2, "4-byte alignment"),
        (|raw| raw.byte_offset = u64::MAX, "address space"),
        (|raw| raw.data = 0, "address space"),
        (|raw| raw.rank = -1, "-1"),
    ];
    let mut numbers = [0i32; 4];
    for (change, words) in changes {
        let (tensor, deletions) = import(CPU, address(&mut numbers), (&[2], &[1]), change);
        // SAFETY: it is refused.
        assert_names(
            tensor.and_then(|it| unsafe { it.into_host_buffer::<i32>() }),
            words,
        );
        assert_eq!(deletions.count(), 1, "{words}");
    }
    Ok(())
}

fn a_shape_or_a_bool_that_no_array_can_have_is_named() -> Outcome {
    let (mut numbers, cpu) = ([2i32; 4], ArrayDevice::cpu());
    let data = address(&mut numbers);
    for (axes, words) in [
        ((&[-2][..], &[1][..]), "-2"),
        ((&[3], &[i64::MIN]), "overflows"),
        ((&[1 << 25, 1 << 25], &[0, 0]), "too large"),
        ((&[1; 9], &[1; 9]), "9 axes"),
    ] {
        let (tensor, deletions) = import(CPU, data, axes, |_| {});
        // SAFETY: nothing writes the numbers.
        assert_names(
            tensor.and_then(|it| unsafe { it.into_array::<i32>(&cpu) }),
            words,
        );
        assert_eq!(deletions.count(), 1, "{words}");
    }
    let bools = import(CPU, data, (&[4], &[1]), |raw| (raw.code, raw.bits) = (6, 8)).0?;
    // SAFETY: as above.
    assert_names(unsafe { bools.into_array::<bool>(&cpu) }, "neither 0 nor 1");
    Ok(())
}

fn a_layout_stays_inside_its_memory() -> Outcome {
    assert_names(Layout::strided([2, 3], [1], 0), "a stride for each axis");
    assert_names(
        Layout::strided([3], [-2], 3),
        "4 elements back from offset 3",
    );
    assert_names(Layout::row_major([usize::MAX, 2]), "overflows");
    let layout = Layout::strided([2], [3], 1)?;
    assert_names(
        Export::from_vec(vec![0u8; 4], layout.clone()),
        "needs 5 elements, but there are 4",
    );
    let export = Export::from_vec(vec![0u8; 5], layout)?;
    // SAFETY: it is refused.
    assert_names(
        unsafe { export.tensor(Abi::Versioned, Some(1)) },
        "takes no stream",
    );
    Ok(())
}

test_support::register!(needs: [];
    a_wrong_field_is_named,
    a_shape_or_a_bool_that_no_array_can_have_is_named,
    a_layout_stays_inside_its_memory,
);

fn a_tensor_must_lie_in_one_allocation_of_the_streams_gpu() -> Outcome {
    let stream = Context::new(0)?.new_stream()?;
    let other = Context::new(1)?.new_stream()?.zeros::<i32>(64)?;
    let own = stream.zeros::<i32>(64)?;
    for (device, data, len, words) in [
        ([2, 1], other.as_raw(), 64, "on GPU 1, not on GPU 0"),
        (GPU, other.as_raw(), 64, "is on GPU 1"),
        (GPU, own.as_raw(), 1 << 20, "its allocation ends"),
    ] {
        let (tensor, deletions) = import(device, data, (&[len], &[1]), |_| {});
        // SAFETY: it is refused.
        assert_names(unsafe { tensor?.into_buffer::<i32>(&stream) }, words);
        assert_eq!(deletions.count(), 1);
    }
    Ok(())
}

fn an_export_refuses_other_contexts_graphs_and_odd_streams() -> Outcome {
    let (stream, layout) = (Context::new(0)?.new_stream()?, Layout::row_major([4])?);
    let own = Context::create(Device::new(0)?, ContextOptions::new())?.new_stream()?;
    assert_names(
        Export::from_buffer(&own, own.zeros::<i32>(4)?, layout.clone()),
        "primary context",
    );

    let mut held = stream.zeros::<i32>(4)?;
    let _graph = stream.capture(|stream| stream.fill(&mut held, 1))?;
    assert_names(
        Export::from_buffer(&stream, held, layout.clone()),
        "a graph holds",
    );

    let export = Export::from_buffer(&stream, stream.zeros::<i32>(4)?, layout)?;
    let foreign = cuda_interop::dlpack::stream_number(&own);
    for (number, words) in [
        (0, "no stream 0"),
        (-2, "no stream -2"),
        (foreign, "belongs to context"),
    ] {
        // SAFETY: the one stream among them is live.
        assert_names(
            unsafe { export.tensor(Abi::Versioned, Some(number)) },
            words,
        );
    }
    Ok(())
}

/// The buffer has the memory of an earlier one, which each replay would write under the consumer.
fn an_export_refuses_a_buffer_of_an_unfinished_capture() -> Outcome {
    let ([stream, other, _], layout) = (streams()?, Layout::row_major([4])?);
    stream.capture(|capturing| -> Result<()> {
        let earlier = capturing.zeros::<i32>(4)?.as_raw();
        let buffer = capturing.alloc::<i32>(4)?;
        assert_eq!(buffer.as_raw(), earlier);
        assert_names(Export::from_buffer(&other, buffer, layout), "a capture");
        Ok(())
    })?;
    Ok(())
}

fn an_export_refuses_complex_numbers_that_a_gpu_cannot_load() -> Outcome {
    let [stream, ..] = streams()?;
    let memory = stream.alloc::<i32>(4)?;
    let tensor = import(GPU, memory.as_raw() + 4, (&[2], &[1]), |_| {}).0?;
    // SAFETY: the producer has no work.
    let buffer = unsafe { tensor.into_buffer::<i32>(&stream) }?;
    let buffer = buffer.into_cast::<Complex<f32>>().unwrap();
    assert_names(
        Export::from_buffer(&stream, buffer, Layout::row_major([1])?),
        "8-byte alignment",
    );
    Ok(())
}

test_support::register!(needs: [TestDriver];
    an_export_refuses_a_buffer_of_an_unfinished_capture,
    an_export_refuses_complex_numbers_that_a_gpu_cannot_load,
    a_tensor_must_lie_in_one_allocation_of_the_streams_gpu,
    an_export_refuses_other_contexts_graphs_and_odd_streams,
);
