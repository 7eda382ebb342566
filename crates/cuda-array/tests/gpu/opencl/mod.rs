//! What is particular to the OpenCL back end: choosing a device, its limits and its errors.
//!
//! These run on the first OpenCL device, which is PoCL where there is no GPU.

mod devices;
mod limits;
#[cfg(target_os = "linux")]
mod process;

use cuda_array::{Array, ArrayDevice, ErrorKind, OpenClDevice, Result};
use test_support::{Outcome, Random, relative_l2_error};

fn first_device() -> Result<OpenClDevice> {
    Ok(OpenClDevice::all()?.remove(0))
}

/// Checks that `compute` gives the same on `device` as on the CPU, for random input of `shape`.
fn agrees_with_the_cpu(
    device: &ArrayDevice,
    shape: &[usize],
    compute: impl Fn(Array<f32>) -> Result<Array<f32>>,
) -> Outcome {
    let values = Random::new(1).f32s(shape.iter().product());
    let on = |device| compute(Array::from_slice(device, shape, &values)?)?.to_vec();
    let error = relative_l2_error(&on(device)?, &on(&ArrayDevice::cpu())?);
    assert!(error < 1e-5, "{shape:?}: relative error {error:.2e}");
    Ok(())
}

/// PoCL takes a second to compile each of these, so there are few.
fn rows_and_stencils_match_the_cpu() -> Outcome {
    let device = first_device()?.open()?;
    crate::programs::rows::check(&device, crate::programs::rows::SMALL, 1..4)?;
    Ok(crate::stencils::check(&device, 0..2)?)
}

test_support::register!(needs: [Opencl]; rows_and_stencils_match_the_cpu);

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, kind: ErrorKind, words: &str) {
    let error = outcome.err().expect(words);
    assert!(
        error.kind() == kind && error.to_string().contains(words),
        "{error:?}"
    );
}
