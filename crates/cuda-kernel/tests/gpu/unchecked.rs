//! `unsafe` device code.
#![expect(unsafe_code, reason = "that is the subject")]

use cuda_array::ArrayDevice;
use cuda_kernel::prelude::*;
use cuda_kernel::{Dialect, ErrorKind, Racy, cuda};
use test_support::Outcome;

use crate::support::{agree, array, panic_of, zeros};

/// # Safety
/// `k` is within `x`.
#[device]
unsafe fn twice_at(x: &[u32], k: usize) -> u32 {
    // SAFETY: as the caller promises.
    unsafe { x.get_unchecked(k).wrapping_mul(2) }
}

/// # Safety
/// `x` and `out` have an element for each thread, and each block's part of `x` is a permutation of its ranks.
#[kernel]
unsafe fn scatter(
    block: &mut Block<64>,
    x: &[u32],
    staged: Shared<[Racy<u32>]>,
    out: &[Racy<u32>],
) {
    // SAFETY: no two threads of a phase have the same index.
    unsafe {
        block.threads(|t| {
            let doubled = twice_at(x, t.index());
            staged[doubled as usize / 2].write(doubled + t.rank() as u32)
        });
        block.threads(|t| out.get_unchecked(t.index()).write(staged[t.rank()].read()));
    }
}

fn threads_write_where_they_like(device: &ArrayDevice) -> Outcome {
    let places = Vec::from_iter((0..192).map(|k| (k * 5 + k / 64) % 64));
    let found = agree(device, |device| {
        let (x, mut out) = (array(device, &places)?, zeros(device, 192)?);
        // SAFETY: 5 has an inverse modulo 64.
        unsafe { scatter::launch(device, Domain::cover(192), (&x, 64, &mut out)) }?;
        Ok(out.to_vec()?)
    })?;
    assert_eq!(found[5], 11);
    Ok(())
}

#[kernel]
fn trusting(_: Thread, indices: &[u64], x: &[u32], sum: &mut u32) {
    let mut total = 0u32;
    for &k in indices {
        total ^= x[k as usize];
        // SAFETY: the line above has checked it.
        total ^= unsafe { twice_at(x, k as usize) };
    }
    *sum = total;
}

fn a_check_comes_before_the_unsafe_code_that_counts_on_it(device: &ArrayDevice) -> Outcome {
    let (indices, x) = (array(device, &[0, 1 << 44])?, array(device, &[1])?);
    let launched = trusting::launch(
        device,
        Domain::cover(1),
        (&indices, &x, &mut zeros(device, 1)?),
    );
    let message = panic_of(device, launched)?.ok_or("no panic")?;
    assert!(message.ends_with("is outside length 1"), "{message}");
    Ok(())
}

#[kernel]
fn intrinsics(block: &mut Block<32>, mask: u64, out: &mut [u32]) {
    // SAFETY: these only compute.
    let count = unsafe { cuda!("return __popcll(mask);", (mask) -> u32 { mask.count_ones() }) };
    block.each(out.by_position(), |t, out| {
        let is_odd = t.rank() % 2 == 1;
        // SAFETY: as above.
        *out = unsafe {
            cuda!(r#"u32 lane; asm("mov.u32 %0, %%laneid;" : "=r"(lane)); return lane * count + is_odd;"#,
                (count, is_odd) -> u32 { t.lane() as u32 * count + is_odd as u32 })
        };
    });
}

fn inline_cuda_runs_only_on_cuda(device: &ArrayDevice) -> Outcome {
    let run = |device: &ArrayDevice| -> cuda_kernel::Result<_> {
        let mut out = cuda_array::Array::zeros(device, [32])?;
        intrinsics::launch(device, Domain::blocks(1), (7 << 40, &mut out))?;
        Ok(out.to_vec()?)
    };
    match device.stream() {
        Some(_) => assert_eq!(agree(device, |device| Ok(run(device)?))?[5], 16),
        None => assert_eq!(run(device).unwrap_err().kind(), ErrorKind::Unsupported),
    }
    Ok(())
}

#[kernel]
fn doubling(t: Thread, x: &[u32], out: &mut u32) {
    // SAFETY: it is never launched.
    *out = unsafe { twice_at(x, t.index()) };
}

fn an_unchecked_index_has_no_check() -> Outcome {
    let source = doubling::source(Dialect::Cuda)?;
    assert!(!source.contains("failed"), "{source}");
    Ok(())
}

on_devices!(
    threads_write_where_they_like,
    a_check_comes_before_the_unsafe_code_that_counts_on_it,
    inline_cuda_runs_only_on_cuda,
);
test_support::register!(needs: []; an_unchecked_index_has_no_check);
nvrtc_compiles!(intrinsics::source, scatter::source);
