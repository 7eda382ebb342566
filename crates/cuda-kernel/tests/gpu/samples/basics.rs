//! A first sum, a local array, a constant table, and a filter over any kind of memory.

use cuda_array::ArrayDevice;
use cuda_kernel::prelude::*;
use test_support::Outcome;

use crate::support::{agree, array, zeros};

const WEIGHTS: [f32; 5] = [1.0, 4.0, 6.0, 4.0, 1.0];

#[kernel]
fn add(t: Thread, b: &[f32], a: &mut f32) {
    *a += b[t.index()];
}

/// Somewhere that a signal can be read.
#[device]
trait Signal: Copy {
    fn at(self, k: usize) -> f32;
}

#[derive(Clone, Copy, DeviceType)]
struct Ramp(f32);

#[device]
impl Signal for Ramp {
    fn at(self, k: usize) -> f32 {
        self.0 * k as f32
    }
}

#[device]
impl Signal for View<'_, f32, 1> {
    fn at(self, k: usize) -> f32 {
        self.get([k]).copied().unwrap_or_default()
    }
}

#[device]
fn smooth(signal: impl Signal, first: usize) -> f32 {
    let mut window = [0.0; WEIGHTS.len()];
    for (k, slot) in window.iter_mut().enumerate() {
        *slot = signal.at(first + k);
    }
    window
        .iter()
        .zip(WEIGHTS)
        .map(|(x, weight)| x * weight)
        .sum::<f32>()
        / 16.0
}

#[kernel]
fn residual(t: Thread, measured: View<f32, 1>, model: Ramp, out: &mut f32) {
    *out = smooth(measured, t.index()) - smooth(model, t.index());
}

fn a_sum_and_a_filter(device: &ArrayDevice) -> Outcome {
    let found = agree(device, |device| {
        let ramp = array(device, &Vec::from_iter((0..1000).map(|k| k as f32)))?;
        let (mut doubled, mut out) = (ramp.clone(), zeros(device, 1000)?);
        add::launch(device, Domain::cover(1000), (&ramp, &mut doubled))?;
        residual::launch(device, Domain::cover(1000), (&doubled, Ramp(1.0), &mut out))?;
        Ok(out.to_vec()?)
    })?;
    assert_eq!([found[0], found[995]], [2.0, 997.0]);
    Ok(())
}

on_devices!(a_sum_and_a_filter);
nvrtc_compiles!(residual::source);
