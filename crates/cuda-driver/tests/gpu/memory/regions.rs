//! Pitched buffers and copies of regions.

use cuda_driver::ErrorKind::{InvalidArgument, Unsupported};
use cuda_driver::types::float3;
use cuda_driver::{LaunchConfig, Out, bytemuck::Pod};
use test_support::{Outcome, register};

use super::{counting, kernels};
use crate::fixture::{Gpu, assert_all, assert_fails, assert_same};

/// The elements of a packed `width` x `height` x any volume whose (x, y, z) are `inside`.
pub(super) fn select<T: Copy>(
    all: &[T],
    width: usize,
    height: usize,
    inside: impl Fn(usize, usize, usize) -> bool,
) -> Vec<T> {
    let chosen =
        (0..all.len()).filter(|i| inside(i % width, i / width % height, i / width / height));
    chosen.map(|i| all[i]).collect()
}

fn a_kernel_indexes_by_the_stride() -> Outcome {
    let gpu = Gpu::new()?;
    let stream = &gpu.streams[0];
    let mut volume = stream.alloc_pitched::<float3>((7, 5, 3))?;
    let stride = volume.stride();
    assert_eq!(
        (stride, volume.pitch(), volume.as_raw() % 512),
        (128, 1536, 0)
    );
    let kernel = kernels(&gpu.context)?.kernel::<(Out<float3>, usize)>("number_pitched")?;
    // SAFETY: there is one thread for each element.
    unsafe {
        kernel.launch(
            stream,
            LaunchConfig::new(1, (7, 5, 3)),
            (volume.padded_mut(), stride),
        )
    }?;
    let expected: Vec<_> = (0..105)
        .map(|i| float3::new((i % 7) as f32, (i / 7 % 5) as f32, (i / 35) as f32))
        .collect();
    assert_same(&stream.download_region(&volume)?, &expected);
    Ok(())
}

fn a_box_moves_between_different_pitches() -> Outcome {
    let gpu = Gpu::new()?;
    let [first, second, third] = &gpu.streams;
    let values = counting(131 * 9 * 5);
    let mut volume = first.alloc_pitched((131, 9, 5))?;
    let mut flat = second.zeros::<u32>(33 * 7 * 4)?;
    gpu.stall(first, 10)?;
    first.upload_region(&values, &mut volume)?;

    let source = volume.region().window(100..111, 2..5)?.layers(3..)?;
    let target = flat.slice_mut(..).into_region((31, 7, 4), 33)?;
    second.copy_region(source, target.window(1..12, 4..)?.layers(1..3)?)?;

    let flat = third.download(&flat)?;
    let expected = select(&values, 131, 9, |x, y, z| {
        (100..111).contains(&x) && (2..5).contains(&y) && z >= 3
    });
    let inside = |x, y, z| (1..12).contains(&x) && y >= 4 && (1..3).contains(&z);
    assert_same(&select(&flat, 33, 7, inside), &expected);
    assert_all(&select(&flat, 33, 7, |x, y, z| !inside(x, y, z)), 0);
    let mut direct = vec![0; expected.len()];
    third.download_region_into(source, &mut direct)?;
    assert_same(&direct, &expected);
    Ok(())
}

fn a_column_of_odd_bytes_is_copied_through_pinned_memory_in_a_graph() -> Outcome {
    let gpu = Gpu::new()?;
    let (stream, rows) = (&gpu.streams[0], 70_001);
    let values: Vec<u8> = (0..rows * 7).map(|i| (i % 251) as u8).collect();
    let (table, mut column) = (stream.upload(&values)?, stream.alloc::<u8>(rows)?);
    let mut host = gpu.context.alloc_pinned::<u8>(2 * rows)?;
    let graph = stream.capture(|stream| {
        let source = table.slice(3..).into_region((1, rows), 7)?;
        assert_fails(stream.download_region(source), Unsupported, &["borrowed"]);
        stream.copy_region(source, column.slice_mut(..).into_region((1, rows), 1)?)?;
        stream.copy_region(
            column.slice(..).into_region((1, rows), 1)?,
            host.slice_mut(1..).into_region((1, rows), 2)?,
        )
    })?;
    graph.launch(stream)?;
    assert_same(
        &select(&host.read()?, 2, rows, |x, _, _| x == 1),
        &select(&values, 7, rows, |x, _, _| x == 3),
    );
    Ok(())
}

fn fills_stay_inside_their_window() -> Outcome {
    fn check<T: Pod + PartialEq + std::fmt::Debug>(gpu: &Gpu, value: T) -> Outcome {
        for (top, bottom) in [(0, 6), (1, 4)] {
            let stream = &gpu.streams[0];
            let mut volume = stream.alloc_pitched::<T>((21, 6, 3))?;
            stream.fill_region(&mut volume, T::zeroed())?;
            stream.fill_region(volume.region_mut().window(3..20, top..bottom)?, value)?;
            let inside =
                |i: usize| (3..20).contains(&(i % 21)) && (top..bottom).contains(&(i / 21 % 6));
            let expected: Vec<T> = (0..378)
                .map(|i| if inside(i) { value } else { T::zeroed() })
                .collect();
            assert_same(&stream.download_region(&volume)?, &expected);
        }
        Ok(())
    }
    let gpu = Gpu::new()?;
    check(&gpu, 7u8)?;
    check(&gpu, 0x0102u16)?;
    check(&gpu, 1.5f32)?;
    check(&gpu, [1u8, 2, 3])?;
    check(&gpu, 0x0102_0304_0506_0708u64)
}

fn large_regions_travel_in_pieces() -> Outcome {
    let gpu = Gpu::new()?;
    let stream = &gpu.streams[0];
    for (width, height, depth) in [(3001, 2900, 2), (1001, 1000, 11)] {
        let values = counting(width * height * depth);
        let mut volume = stream.alloc_pitched((width, height, depth))?;
        stream.upload_region(&values, &mut volume)?;
        let last_row = (height * depth - 1) * volume.stride();
        let tail = stream.download(volume.padded().slice(last_row..last_row + width))?;
        assert_same(&tail, &values[values.len() - width..]);
        assert_same(&stream.download_region(&volume)?, &values);
    }
    Ok(())
}

fn bad_regions_are_refused_and_empty_ones_succeed() -> Outcome {
    let gpu = Gpu::new()?;
    let stream = &gpu.streams[0];
    let (a, mut b) = (
        stream.alloc_pitched::<u32>((4, 6))?,
        stream.alloc_pitched::<u32>((6, 4))?,
    );
    assert_fails(
        stream.copy_region(&a, &mut b),
        InvalidArgument,
        &["4 x 6", "6 x 4"],
    );
    assert_fails(
        stream.upload_region(&[0; 23], &mut b),
        InvalidArgument,
        &["23", "24"],
    );
    assert_fails(
        a.region().window(.., 2..7),
        InvalidArgument,
        &["rows", "2..7"],
    );
    assert_fails(
        a.padded().slice(..23).into_region((4, 5), 5),
        InvalidArgument,
        &["24", "23"],
    );
    assert_fails(
        a.padded().into_region((4, 2), 3),
        InvalidArgument,
        &["3 apart"],
    );
    for extent in [(usize::MAX, 1), (1 << 40, 1 << 40)] {
        assert_fails(
            stream.alloc_pitched::<u32>(extent),
            InvalidArgument,
            &["overflows"],
        );
    }
    stream.copy_region(
        a.region().window(4.., ..2)?,
        b.region_mut().window(..0, 2..)?,
    )?;
    assert!(
        stream
            .download_region(&stream.alloc_pitched::<u32>((5, 0))?)?
            .is_empty()
    );
    Ok(())
}

register!(needs: [Gpu, Nvrtc];
    a_kernel_indexes_by_the_stride,
    a_box_moves_between_different_pitches,
    a_column_of_odd_bytes_is_copied_through_pinned_memory_in_a_graph,
    fills_stay_inside_their_window,
    bad_regions_are_refused_and_empty_ones_succeed,
);
register!(needs: [Gpu, Nvrtc]; large_regions_travel_in_pieces);
