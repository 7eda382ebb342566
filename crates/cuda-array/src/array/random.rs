//! Many random arrays from one seed.

use cuda_kernel_ir::{BinaryOp, Distribution};

use super::Array;
use crate::device::ArrayDevice;
use crate::element::{Float, Real, type_of};
use crate::error::Result;
use crate::graph::{Expr, Seed};

/// Draws any number of independent random arrays from one seed, as NumPy's `default_rng` does.
///
/// The same seed and the same order of calls give the same arrays, on any device. To draw in the step of a
/// [`Loop`](crate::Loop), make it a part of the state.
///
/// ```
/// # use cuda_array::{ArrayDevice, Random};
/// let mut random = Random::new(&ArrayDevice::cpu(), 7);
/// let (x, y) = (random.uniform::<f32>([100_000])?, random.uniform::<f32>([100_000])?);
/// let inside = (x.square() + y.square()).less(1.0)?.average(..)?.item()?;
/// assert!((4.0 * inside - std::f64::consts::PI).abs() < 0.02);
/// # Ok::<(), cuda_array::Error>(())
/// ```
#[doc(alias = "default_rng")]
#[derive(Clone, Debug)]
pub struct Random {
    device: ArrayDevice,
    /// The counter is this, plus the array if there is one.
    number: u64,
    array: Option<Array<u64>>,
}

/// SplitMix64, which gives no number twice: the counter's step, and each shift and factor that mixes it.
const STEP: u64 = 0x9e37_79b9_7f4a_7c15;
const ROUNDS: [(u64, u64); 3] = [
    (30, 0xbf58_476d_1ce4_e5b9),
    (27, 0x94d0_49bb_1331_11eb),
    (31, 1),
];

impl Random {
    /// A source of arrays on `device`.
    pub fn new(device: &ArrayDevice, seed: u64) -> Self {
        Self {
            device: device.clone(),
            number: seed,
            array: None,
        }
    }

    /// The next array of [`Array::uniform`] numbers.
    pub fn uniform<T: Real>(&mut self, shape: impl AsRef<[usize]>) -> Result<Array<T>> {
        let (seed, kind) = (self.next_seed(), Distribution::Uniform);
        Expr::random(&self.device, type_of::<T>(), shape.as_ref(), kind, seed).map(Array::from_expr)
    }

    /// The next array of [`Array::normal`] numbers.
    pub fn normal<T: Float>(&mut self, shape: impl AsRef<[usize]>) -> Result<Array<T>> {
        let (seed, kind) = (self.next_seed(), Distribution::Normal);
        Expr::random(&self.device, type_of::<T>(), shape.as_ref(), kind, seed).map(Array::from_expr)
    }

    /// Each is the key of its own Philox stream.
    fn next_seed(&mut self) -> Seed {
        self.number = self.number.wrapping_add(STEP);
        if self.array.is_none() {
            let mix = |z: u64, (shift, factor): (u64, u64)| (z ^ z >> shift).wrapping_mul(factor);
            return Seed::Number(ROUNDS.into_iter().fold(self.number, mix));
        }
        Seed::Array(
            ROUNDS
                .into_iter()
                .fold(self.counter(), |z, (shift, factor)| {
                    let z = z.with(
                        BinaryOp::Xor,
                        &z.with(BinaryOp::Shr, &z.filled(shift.into())),
                    );
                    match factor {
                        1 => z,
                        _ => z.with(BinaryOp::Mul, &z.filled(factor.into())),
                    }
                }),
        )
    }

    /// The counter, as a `u64` of rank 0.
    pub(crate) fn counter(&self) -> Expr {
        let number = Expr::constant(&self.device, &[], self.number.into());
        match &self.array {
            Some(array) if self.number == 0 => array.expr.clone(),
            Some(array) => array.expr.with(BinaryOp::Add, &number),
            None => number,
        }
    }

    pub(crate) fn count_from(&mut self, counter: Expr) {
        (self.number, self.array) = (0, Some(Array::from_expr(counter)));
    }
}
