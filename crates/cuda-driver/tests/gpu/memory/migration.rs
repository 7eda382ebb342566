//! Managed memory that is attached, prefetched in batches and discarded.

use cuda_driver::ErrorKind::InvalidArgument;
use cuda_driver::{Location, Visibility, driver_version};
use test_support::{Outcome, register, skip};

use crate::fixture::{Gpu, assert_all, assert_fails};

/// 4 MiB of `u32`.
const LEN: usize = 1 << 20;

fn attached_memory_is_refused_to_other_streams() -> Outcome {
    let gpu = Gpu::new()?;
    let [a, b, _] = &gpu.streams;
    let (ones, mut x) = (a.upload(&[1; 1000])?, gpu.context.alloc_managed(1000)?);
    a.attach_managed(&mut x, Visibility::ThisStream)?;
    (0..3).try_for_each(|_| gpu.axpy(a, 1, &ones, &mut x))?;
    assert_fails(
        gpu.axpy(b, 1, &ones, &mut x),
        InvalidArgument,
        &["attached to another stream"],
    );
    b.attach_managed(&mut x, Visibility::Host)?;
    assert_fails(
        gpu.axpy(a, 1, &ones, &mut x),
        InvalidArgument,
        &["attached to the host"],
    );
    assert_all(&x.read()?, 3);
    a.attach_managed(&mut x, Visibility::AllStreams)?;
    gpu.axpy(a, 1, &ones, &mut x)?;
    gpu.axpy(b, 1, &ones, &mut x)?;
    assert_all(&x.read()?, 5);
    Ok(())
}

fn a_batch_of_prefetches_sends_each_range_to_its_place() -> Outcome {
    let gpu = Gpu::new()?;
    let ([stream, ..], device) = (&gpu.streams, Location::Device(gpu.context.device()));
    let (mut x, y) = (
        gpu.context.alloc_managed::<u32>(LEN)?,
        gpu.context.alloc_managed(LEN)?,
    );
    x.write()?.fill(5);
    let ranges = [
        (&x, 0..LEN / 2, device),
        (&x, 9..9, device),
        (&x, LEN / 2..LEN, Location::Host),
        (&y, 0..LEN, device),
    ];
    stream.prefetch_batch(ranges)?;
    stream.synchronize()?;
    let places = [
        x.placement(..LEN / 2)?,
        x.placement(LEN / 2..)?,
        y.placement(..)?,
    ];
    assert_eq!(
        places.map(|it| it.prefetched),
        [device, Location::Host, device].map(Some)
    );
    assert_all(&x.read()?, 5);
    Ok(())
}

fn discarding_a_range_leaves_its_neighbours() -> Outcome {
    let gpu = Gpu::new()?;
    if driver_version()? < (13, 0) {
        return skip("discarding needs a driver for CUDA 13.0");
    }
    let ([stream, ..], device) = (&gpu.streams, Location::Device(gpu.context.device()));
    let mut x = gpu.context.alloc_managed::<u32>(2 * LEN)?;
    let (start, end) = (100_001, 2 * LEN - 100_001);
    for location in [Some(device), Some(Location::Host), None] {
        x.write()?.fill(5);
        match location {
            Some(location) => stream.discard_and_prefetch(&mut x, start..end, location)?,
            // SAFETY: the range is filled before it is read.
            None => unsafe { stream.discard(&mut x, start..end) }?,
        }
        stream.fill(x.slice_mut(start..end), 6)?;
        let all = x.read()?;
        assert_all(&all[..start], 5);
        assert_all(&all[start..end], 6);
        assert_all(&all[end..], 5);
        if location.is_some() {
            assert_eq!(x.placement(LEN / 2..LEN)?.prefetched, location);
        }
    }
    Ok(())
}

register!(needs: [Gpu, Nvrtc];
    attached_memory_is_refused_to_other_streams,
    a_batch_of_prefetches_sends_each_range_to_its_place,
    discarding_a_range_leaves_its_neighbours,
);
