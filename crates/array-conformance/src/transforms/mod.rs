//! Fixed checks of Fourier transforms at the sizes that are generated, and of what is built on them.

mod accuracy;
mod derived;
mod fusion;

use cuda_array::{Array, ArrayDevice, Complex, DeviceKind, Element, Result};

pub use self::accuracy::*;
pub use self::derived::*;
pub use self::fusion::*;
use crate::dice::Dice;
use crate::typed::C64;

/// Random numbers about zero that an `f32` holds exactly.
fn noise(len: usize, seed: u64) -> Vec<C64> {
    let mut dice = Dice(seed);
    let mut part = || f64::from(dice.f64() as f32);
    (0..len).map(|_| C64::new(part(), part())).collect()
}

/// Such numbers on a device. A real type takes their real parts.
fn stored<T: Element>(device: &ArrayDevice, shape: &[usize], values: &[C64]) -> Result<Array<T>> {
    let single = values
        .iter()
        .map(|z| Complex::new(z.re as f32, z.im as f32));
    let single = Array::from_slice(device, shape, &single.collect::<Vec<_>>())?;
    single.cast::<T>().eval()
}

fn read<T: Element>(array: &Array<T>) -> Result<Vec<C64>> {
    let host = array.to_device(&ArrayDevice::cpu())?;
    host.cast::<C64>().into_vec()
}

/// The size of the differences as a share of that of the expected values.
fn relative_error(pairs: impl Iterator<Item = (C64, C64)>) -> f64 {
    let squares =
        pairs.map(|(actual, expected)| [(actual - expected).norm_sqr(), expected.norm_sqr()]);
    let [error, size] = squares.fold([0.0; 2], |sum, one| [sum[0] + one[0], sum[1] + one[1]]);
    (error / size.max(f64::MIN_POSITIVE)).sqrt()
}

/// How many points make a device prefer a generated kernel to its library.
fn enough_points(device: &ArrayDevice) -> usize {
    if device.kind() == DeviceKind::Cuda {
        1 << 16
    } else {
        1
    }
}

/// Records an expression so often that its lengths get kernels of their own.
fn insist<T>(build: impl Fn() -> Result<T>) -> Result<T> {
    (0..16).try_for_each(|_| build().map(drop))?;
    build()
}
