//! Batches of copies give what single copies would.

use cuda_driver::{ArrayLayout, Context, DeviceBuffer, PinnedBuffer, Result, Stream};
use test_support::{Outcome, register};

use crate::fixture::{Gpu, assert_same};

const ROWS: usize = 1000;
const WIDTH: usize = 37;

fn a_batch_gathers_rows_in_order_with_other_streams() -> Outcome {
    let gpu = Gpu::new()?;
    let [a, b, c] = &gpu.streams;
    let values: Vec<u32> = (0..(ROWS * WIDTH) as u32).collect();
    let expected: Vec<u32> = values.chunks(WIDTH).rev().flatten().copied().collect();
    let (source, mut table) = (a.upload(&values)?, a.zeros(values.len())?);
    let (mut device, mut host) = (
        a.zeros(values.len())?,
        gpu.context.alloc_pinned(values.len())?,
    );
    let gather = |stream: &Stream,
                  table: &DeviceBuffer<u32>,
                  device: &mut DeviceBuffer<u32>,
                  host: &mut PinnedBuffer<u32>| {
        let rows = (0..ROWS)
            .rev()
            .map(|row| table.slice(row * WIDTH..(row + 1) * WIDTH));
        let places = device
            .slice_mut(..)
            .chunks(WIDTH)
            .chain(host.slice_mut(..).chunks(WIDTH));
        stream.copy_batch(rows.cycle().zip(places))
    };
    let graph = a.capture(|stream| gather(stream, &table, &mut device, &mut host))?;
    // SAFETY: the legacy default stream is always valid, and cannot be captured.
    let legacy = unsafe { Stream::borrow_raw(&gpu.context, std::ptr::null_mut()) }?;
    for stream in [Some(b), Some(&legacy), None] {
        a.fill(&mut device, 0)?;
        a.fill(&mut host, 0)?;
        gpu.stall(a, 20)?;
        a.copy(&source, &mut table)?;
        match stream {
            Some(stream) => gather(stream, &table, &mut device, &mut host),
            None => graph.launch(b),
        }?;
        c.fill(&mut table, 0)?;
        assert_same(&c.download(&device)?, &expected);
        assert_same(&host.read()?, &expected);
    }
    Ok(())
}

/// The elements of a 6 x 5 x 4 volume that counts from 0, in a box of it.
fn counted(x: std::ops::Range<u16>, y: std::ops::Range<u16>, z: std::ops::Range<u16>) -> Vec<u16> {
    let row = |z: u16, y: u16| x.clone().map(move |x| (z * 5 + y) * 6 + x);
    z.flat_map(|z| y.clone().flat_map(move |y| row(z, y)))
        .collect()
}

fn volume(
    stream: &Stream,
) -> Result<(cuda_driver::PitchedBuffer<u16>, cuda_driver::CudaArray<u16>)> {
    let mut pitched = stream.alloc_pitched((6, 5, 4))?;
    let mut array = stream.context().alloc_array(ArrayLayout::new_3d(6, 5, 4))?;
    stream.upload_region(&counted(0..6, 0..5, 0..4), &mut pitched)?;
    stream.copy_region(&pitched, &mut array)?;
    Ok((pitched, array))
}

fn a_batch_copies_boxes_between_pitched_memory_and_arrays() -> Outcome {
    let gpu = Gpu::new()?;
    let [a, b, _] = &gpu.streams;
    let ((pitched, array), (_, mut target)) = (volume(a)?, volume(a)?);
    let mut packed = a.zeros::<u16>(2 * 12)?;
    let (low, high) = packed.split_at_mut(12);
    b.copy_region_batch([
        (
            pitched.region().window(1..4, 2..4)?.layers(1..3)?,
            low.into_region((3, 2, 2), 3)?,
        ),
        (
            array.region().window(3..6, 1..3)?.layers(2..4)?,
            high.into_region((3, 2, 2), 3)?,
        ),
        (
            pitched.region().window(..2, ..3)?.layers(..2)?,
            target.region_mut().window(4.., 2..)?.layers(2..)?,
        ),
    ])?;
    assert_eq!(
        a.download(&packed)?,
        [counted(1..4, 2..4, 1..3), counted(3..6, 1..3, 2..4)].concat()
    );
    assert_eq!(
        a.download_region(target.region().window(4.., 2..)?.layers(2..)?)?,
        counted(0..2, 0..3, 0..2)
    );
    assert_eq!(
        a.download_region(target.region().window(..4, ..)?)?,
        counted(0..4, 0..5, 0..4)
    );
    Ok(())
}

fn boxes_are_copied_between_contexts() -> Outcome {
    let gpu = Gpu::new()?;
    let [near, ..] = &gpu.streams;
    let far = Context::create(gpu.context.device(), Default::default())?.new_stream()?;
    gpu.stall(near, 20)?;
    let (pitched, array) = volume(near)?;
    let mut there = far.alloc_pitched::<u16>((3, 2, 2))?;
    let mut host = far.context().alloc_pinned::<u16>(12)?;
    for (stream, source) in [(&far, pitched.region()), (near, array.region())] {
        let part = source.window(1..4, 2..4)?.layers(1..3)?;
        far.fill_region(&mut there, 0)?;
        stream.copy_region_peer(part, &mut there)?;
        stream.copy_region_peer(part, host.slice_mut(..).into_region((3, 2, 2), 3)?)?;
        assert_eq!(far.download_region(&there)?, counted(1..4, 2..4, 1..3));
        assert_eq!(*host.read()?, counted(1..4, 2..4, 1..3));
    }
    Ok(())
}

register!(needs: [Gpu, Nvrtc];
    a_batch_gathers_rows_in_order_with_other_streams,
    a_batch_copies_boxes_between_pitched_memory_and_arrays,
    boxes_are_copied_between_contexts,
);
