//! Random values, each a function of a seed and its own number.

use std::f64::consts::TAU;

use cuda_kernel_ir::types::{Tag, tag};
use cuda_kernel_ir::{Distribution, ScalarType};

use super::loops::{simd1, simd2};
use super::{Op, Real, maths};

/// An operation from `i64` counters to the values that they have in the stream `seed`. Without one, the
/// second operand has the seeds.
pub(crate) fn random(
    distribution: Distribution,
    element: ScalarType,
    seed: Option<u64>,
) -> Option<Op> {
    use Distribution::{Normal, Uniform};
    use Tag::*;

    macro_rules! from_words {
        (|$words:pat_param| $value:expr) => {
            match seed {
                Some(seed) => simd1(
                    #[inline(always)]
                    move |counter: u64| {
                        let $words = philox(counter, seed);
                        $value
                    },
                ),
                None => simd2(
                    #[inline(always)]
                    |counter: u64, seed: u64| {
                        let $words = philox(counter, seed);
                        $value
                    },
                ),
            }
        };
    }
    Some(match (distribution, tag(element)) {
        (Uniform, I8 | U8) => from_words!(|[a, _]| a as u8),
        (Uniform, I16 | U16) => from_words!(|[a, _]| a as u16),
        (Uniform, I32 | U32) => from_words!(|[a, _]| a as u32),
        (Uniform, I64 | U64) => from_words!(|[a, _]| a),
        (Uniform, F32) => from_words!(|[a, _]| unit_f32(a)),
        (Uniform, F64) => from_words!(|[a, _]| unit_f64(a)),
        (Normal, F32) => {
            from_words!(|[a, b]| radius(unit_f32(a)) * maths::cos(TAU as f32 * unit_f32(b)))
        }
        (Normal, F64) => from_words!(|[a, b]| radius(unit_f64(a)) * (TAU * unit_f64(b)).cos()),
        (_, Bool | I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64 | F32 | F64)
        | (_, ComplexF32 | ComplexF64 | F16 | BF16) => return None,
    })
}

/// Philox4x32-10, with the four words in two pairs, the earlier word low.
#[inline(always)]
fn philox(counter: u64, seed: u64) -> [u64; 2] {
    let mut x = [counter as u32, (counter >> 32) as u32, 0, 0];
    let mut key = [seed as u32, (seed >> 32) as u32];
    let mut round = 0;
    while round < 10 {
        let (a, b) = (x[0] as u64 * 0xd251_1f53, x[2] as u64 * 0xcd9e_8d57);
        x = [
            (b >> 32) as u32 ^ x[1] ^ key[0],
            b as u32,
            (a >> 32) as u32 ^ x[3] ^ key[1],
            a as u32,
        ];
        key = [
            key[0].wrapping_add(0x9e37_79b9),
            key[1].wrapping_add(0xbb67_ae85),
        ];
        round += 1;
    }
    [
        (x[1] as u64) << 32 | x[0] as u64,
        (x[3] as u64) << 32 | x[2] as u64,
    ]
}

#[inline(always)]
fn unit_f32(bits: u64) -> f32 {
    (bits >> 40) as i32 as f32 / (1 << 24) as f32
}

#[inline(always)]
fn unit_f64(bits: u64) -> f64 {
    (bits >> 11) as i64 as f64 / (1u64 << 53) as f64
}

#[inline(always)]
fn radius<F: Real>(unit: F) -> F {
    (F::of(-2.0) * maths::ln(F::one() - unit)).sqrt()
}

#[cfg(test)]
mod tests {
    #[test]
    fn philox_gives_its_published_answer_for_zero() {
        assert_eq!(
            super::philox(0, 0),
            [0xe169_c58d_6627_e8d5, 0x9b00_dbd8_bc57_ac4c]
        );
    }
}
