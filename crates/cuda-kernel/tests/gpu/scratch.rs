//! Shared memory whose size is an argument.
#![forbid(unsafe_code)]

use cuda_array::ArrayDevice;
use cuda_kernel::ErrorKind;
use cuda_kernel::prelude::*;
use test_support::{Outcome, Random};

use crate::support::{agree, array, panic_of, zeros};

#[kernel]
fn tally(block: &mut Block<64>, x: &[u32], local: Shared<[Atomic<u32>]>, bins: &[Atomic<u32>]) {
    block.threads(|t| {
        t.grid_stride(x.len())
            .for_each(|i| _ = local[x[i] as usize].fetch_add(1))
    });
    block.threads(|t| {
        t.block_stride(local.len())
            .for_each(|i| _ = bins[i].fetch_add(local[i].load()))
    });
}

fn a_histogram_has_any_number_of_bins(device: &ArrayDevice) -> Outcome {
    for len in [1, 1000, 7001] {
        let host = Random::new(1).vec(20_000, |random| random.index(0..len) as u32);
        let (x, mut bins, mut expected) =
            (array(device, &host)?, zeros(device, len)?, vec![0; len]);
        host.iter().for_each(|&bin| expected[bin as usize] += 1);
        tally::launch(device, Domain::fill_device(), (&x, len, &mut bins))?;
        assert_eq!(bins.to_vec()?, expected);
    }
    let (x, mut bins) = (array(device, &[0])?, zeros(device, 1)?);
    let mut launch = |len| tally::launch(device, Domain::blocks(1), (&x, len, &mut bins));
    let message = panic_of(device, launch(0))?.ok_or("no panic")?;
    assert!(
        message.ends_with("index 0 is outside length 0"),
        "{message}"
    );
    let error = launch(usize::MAX).unwrap_err();
    assert!(
        error.kind() == ErrorKind::InvalidArgument
            && error.to_string().contains("no block has shared memory"),
        "{error}"
    );
    Ok(())
}

#[kernel]
fn reverse(block: &mut Block<32>, mut both: Shared<[float2]>, row: &mut [f32]) {
    let (len, (copy, spare)) = (row.len(), both.split_at_mut(row.len()));
    block.each(copy.strided(), |_, own| {
        own.for_each(|(i, slot)| slot.y = row[i])
    });
    spare[0].x += 0.5;
    block.each(row.strided(), |_, own| {
        own.for_each(|(i, out)| *out = copy[len - 1 - i].y + copy[i].x + spare[0].x)
    });
}

fn it_starts_as_zeros_in_each_block(device: &ArrayDevice) -> Outcome {
    let found = agree(device, |device| {
        let mut rows = array(device, &Vec::from_iter((0..30_000).map(|k| k as f32)))?;
        reverse::launch(device, Domain::blocks(300), (101, &mut rows))?;
        Ok(rows.to_vec()?)
    })?;
    assert_eq!([found[0], found[29_999]], [99.5, 29_900.5]);
    let error = reverse::launch(device, Domain::blocks(1), (1 << 19, &mut zeros(device, 1)?));
    // An OpenCL device on a large cache may have room even for this.
    if error.is_err() || device.stream().is_some() {
        let error = error.unwrap_err();
        assert!(error.to_string().contains("4194304 bytes of"), "{error}");
    }
    Ok(())
}

on_devices!(
    a_histogram_has_any_number_of_bins,
    it_starts_as_zeros_in_each_block
);
nvrtc_compiles!(tally::source, reverse::source);
