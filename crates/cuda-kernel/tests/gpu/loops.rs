//! Loops that are left where a counter wraps past its start, which NVIDIA's compilers get wrong.
#![forbid(unsafe_code)]

use cuda_array::ArrayDevice;
use cuda_kernel::Dialect;
use cuda_kernel::prelude::*;
use cuda_nvrtc::{Arch, Options, Output, Program};
use test_support::Outcome;

use crate::support::{agree, array, zeros};

#[device]
fn squares<const FORM: u8>(x: &[f32], start: u64) -> Option<f32> {
    // With one round, a sum that starts here has no addition.
    let (mut sum, mut at) = (-0.0, start);
    match FORM {
        0 => {
            for (k, x) in x.iter().enumerate() {
                start.checked_add(k as u64)?;
                sum += x * x;
            }
        }
        1 => {
            for k in 0..100 {
                start.checked_add(k)?;
                sum += k as f32 * x[0];
            }
        }
        _ => {
            while at < x.len() as u64 {
                sum += at.checked_sub(start)? as f32 * x[0];
                at = at.wrapping_add(1);
            }
        }
    }
    Some(sum)
}

#[kernel]
fn wrapping<const FORM: u8>(_: Thread, x: &[f32], start: u64, out: &mut f32) {
    *out = squares::<FORM>(x, start).unwrap_or(-1.0);
}

fn every_round_runs(device: &ArrayDevice) -> Outcome {
    let found = agree(device, |device| {
        let (x, mut out) = (array(device, &[2.0; 10])?, zeros(device, 1)?);
        let mut found = Vec::new();
        for start in [3, u64::MAX - 5] {
            wrapping::launch::<0>(device, Domain::cover(1), (&x, start, &mut out))?;
            found.push(out.item()?);
            wrapping::launch::<1>(device, Domain::cover(1), (&x, start, &mut out))?;
            found.push(out.item()?);
            wrapping::launch::<2>(device, Domain::cover(1), (&x, start, &mut out))?;
            found.push(out.item()?);
        }
        Ok(found)
    })?;
    assert_eq!(found, [40.0, 9900.0, 42.0, -1.0, -1.0, 0.0]);
    Ok(())
}

fn nvrtc_keeps_the_later_rounds() -> Outcome {
    let options = Options::new().arch(Arch::sm(75)).output(Output::Ptx);
    let options = options.cache(None).raw("--fmad=false");
    for source in [
        wrapping::source::<0>,
        wrapping::source::<1>,
        wrapping::source::<2>,
    ] {
        let compiled = Program::new(source(Dialect::Cuda)?).compile(&options)?;
        let ptx = compiled.ptx().ok_or("no PTX")?;
        assert!(ptx.contains("add.rn.f32"), "{ptx}");
    }
    Ok(())
}

on_devices!(every_round_runs);
test_support::register!(needs: [Nvrtc]; nvrtc_keeps_the_later_rounds);
