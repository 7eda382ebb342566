//! Nodes that compute their elements from nothing but positions.

use std::f64::consts::PI;

use cuda_kernel_ir::ops::maths::Wide;
use cuda_kernel_ir::types::is_half;
use cuda_kernel_ir::{BinaryOp, CompareOp, Distribution, Scalar, ScalarType, UnaryOp};

use super::{Expr, Op};
use crate::device::ArrayDevice;
use crate::element::{computed, float_limits, inexact_scalar, rounded};
use crate::error::{Result, require};
use crate::shape::checked_len;

/// The key of a random stream.
pub(crate) enum Seed {
    Number(u64),
    /// A `u64` of rank 0.
    Array(Expr),
}

impl Expr {
    pub(crate) fn full(device: &ArrayDevice, shape: &[usize], value: Scalar) -> Result<Self> {
        checked_len(shape)?;
        Ok(Self::constant(device, shape, value))
    }

    /// [`Expr::full`] for a shape known to be valid.
    pub(crate) fn constant(device: &ArrayDevice, shape: &[usize], value: Scalar) -> Self {
        Self::new(device, value.scalar_type(), shape, Op::Constant(value), &[])
    }

    /// A constant with this node's shape and device.
    pub(crate) fn filled(&self, value: Scalar) -> Self {
        Self::constant(&self.device, &self.shape, value)
    }

    /// `0..len` as `i64`.
    pub(crate) fn positions(device: &ArrayDevice, len: usize) -> Result<Self> {
        checked_len(&[len])?;
        Ok(Self::new(
            device,
            ScalarType::I64,
            &[len],
            Op::Position,
            &[],
        ))
    }

    pub(crate) fn random(
        device: &ArrayDevice,
        element: ScalarType,
        shape: &[usize],
        distribution: Distribution,
        seed: Seed,
    ) -> Result<Self> {
        if is_half(element) {
            let mut single = Self::random(device, ScalarType::F32, shape, distribution, seed)?;
            // Rounding to the nearest could give 1.
            if distribution == Distribution::Uniform {
                let step = float_limits(element).0 / 2.0;
                let steps = single.with_real(BinaryOp::Div, step).unary(UnaryOp::Floor);
                single = steps.with_real(BinaryOp::Mul, step);
            }
            return Ok(single.cast(element));
        }
        checked_len(shape)?;
        let (number, array) = match seed {
            Seed::Number(number) => (number, None),
            Seed::Array(array) => (0, Some(array.stretch(shape))),
        };
        let op = Op::Random(distribution, number);
        Ok(Self::new(
            device,
            element,
            shape,
            op,
            array.as_ref().as_slice(),
        ))
    }

    /// `start + i * step` for `i` in `0..len`, in the type of `start`.
    pub(crate) fn ramp(
        device: &ArrayDevice,
        len: usize,
        start: Scalar,
        step: Scalar,
    ) -> Result<Self> {
        let index = Self::positions(device, len)?.cast(computed(start.scalar_type()));
        let rise = index.with(BinaryOp::Mul, &index.filled(step).widened());
        let sum = rise.with(BinaryOp::Add, &index.filled(start).widened());
        Ok(sum.cast(start.scalar_type()))
    }

    /// `len` floats from `start` to exactly `end`.
    pub(crate) fn linspace(
        device: &ArrayDevice,
        element: ScalarType,
        (start, end): (f64, f64),
        len: usize,
    ) -> Result<Self> {
        if is_half(element) {
            return Ok(Self::linspace(device, ScalarType::F32, (start, end), len)?.cast(element));
        }
        require!(
            start.is_finite() && end.is_finite(),
            "linspace: the ends {start} and {end} are not both finite"
        );
        let number = |value| inexact_scalar(element, value);
        if len < 2 {
            return Self::full(device, &[len], number(start));
        }
        let line = Line::new(element, start, end, len);
        let index = Self::positions(device, len)?;
        let whole = |n: usize| index.filled(Scalar::from(n as i64));
        let steps = index.with(BinaryOp::Sub, &whole(line.origin)).cast(element);
        let [coarse, fine] = line.parts.map(|[base, step]| {
            (steps.with_real(BinaryOp::Mul, step)).with_real(BinaryOp::Add, base)
        });
        let mut ramp = (coarse.with(BinaryOp::Add, &fine))
            .with_real(BinaryOp::Mul, line.scale)
            .with_real(BinaryOp::Max, start.min(end))
            .with_real(BinaryOp::Min, start.max(end));
        for (at, value) in [(0, start), (len - 1, end)] {
            let is_end = index.compare("linspace", CompareOp::Eq, &whole(at))?;
            ramp = is_end.select(&ramp.filled(number(value)), &ramp)?;
        }
        Ok(ramp)
    }

    /// The symmetric window `Σ terms[k] h^k`, where `h = sin²(πi / (len - 1))`. Unlike a sum of
    /// cosines, this does not cancel near the ends, so it is never negative.
    pub(crate) fn cosine_window(
        device: &ArrayDevice,
        element: ScalarType,
        len: usize,
        terms: &[f64],
    ) -> Result<Self> {
        if is_half(element) {
            return Ok(Self::cosine_window(device, ScalarType::F32, len, terms)?.cast(element));
        }
        if len < 2 {
            return Self::full(device, &[len], inexact_scalar(element, 1.0));
        }
        // Measuring from the nearer end makes the two halves equal to the last bit.
        let index = Self::positions(device, len)?;
        let distance = index.with(BinaryOp::Min, &index.flip(&[0])).cast(element);
        let angle = distance.with_real(BinaryOp::Mul, PI / (len - 1) as f64);
        let sine = angle.unary(UnaryOp::Sin);
        let hann = sine.with(BinaryOp::Mul, &sine);
        let mut window = hann.filled(inexact_scalar(element, terms[terms.len() - 1]));
        for &term in terms.iter().rev().skip(1) {
            window = (window.with(BinaryOp::Mul, &hann)).with_real(BinaryOp::Add, term);
        }
        Ok(window)
    }

    /// The frequency of each element of a transform of length `len`, or of its first half.
    pub(crate) fn frequencies(
        device: &ArrayDevice,
        element: ScalarType,
        len: usize,
        spacing: f64,
        half: bool,
    ) -> Result<Self> {
        if is_half(element) {
            return Ok(
                Self::frequencies(device, ScalarType::F32, len, spacing, half)?.cast(element),
            );
        }
        require!(
            len > 0 && spacing.is_finite() && spacing != 0.0,
            "fftfreq: the length ({len}) and the spacing ({spacing}) must be finite and not 0"
        );
        let mut index = Self::positions(device, if half { len / 2 + 1 } else { len })?;
        if !half {
            let number = |n: usize| index.filled(Scalar::from(n as i64));
            let positive = index.compare("fftfreq", CompareOp::Lt, &number(len.div_ceil(2)))?;
            index = positive.select(&index, &index.with(BinaryOp::Sub, &number(len)))?;
        }
        // A spacing such as `1.0 / 49.0` stands for a whole rate, though its inverse is not whole.
        let rate = spacing.recip().round();
        let step = match rate.recip() == spacing {
            true => Wide::new(rate) / Wide::new(len as f64),
            false => Wide::new(1.0) / Wide::product(len as f64, spacing),
        };
        let high = rounded(element, step.high);
        let low = Some(step.high - high + step.low).filter(|low| low.is_finite());
        let index = index.cast(element);
        let rest = index.with_real(BinaryOp::Mul, low.unwrap_or(0.0));
        index.mul_add(&index.filled(inexact_scalar(element, high)), &rest)
    }
}

/// Evenly spaced numbers, in a form that a device computes with little more than one rounding.
///
/// Element `i` is `scale` times the sum of `base + (i - origin) step` over the two parts. The first
/// part has so few digits that it is exact, and the second is so small that its error is negligible.
/// Both run the same way, so their sum never turns back.
struct Line {
    /// The element nearest to zero. Counting from there, nothing cancels.
    origin: usize,
    /// A power of two that keeps the parts from overflow and underflow.
    scale: f64,
    /// The base and the step of each part.
    parts: [[f64; 2]; 2],
}

impl Line {
    fn new(element: ScalarType, start: f64, end: f64, len: usize) -> Self {
        let (epsilon, least_normal) = float_limits(element);
        let largest = start.abs().max(end.abs()).max(least_normal);
        let scale = f64::from_bits(largest.to_bits() & f64::INFINITY.to_bits());
        let (first, last, intervals) = (start / scale, end / scale, (len - 1) as f64);
        // For a constant this is NaN or infinite, and any origin will do.
        let origin = ((first / (first - last) * intervals).round() as usize).min(len - 1);
        let (before, after) = (origin as f64, intervals - origin as f64);
        let sum = Wide::product(first, after) + Wide::product(last, before);
        // Ends such as -0.3 and 0.7 are rounded, and may miss the zero that was meant by that much.
        let are_whole = start.fract() == 0.0 && end.fract() == 0.0;
        let meets_zero = !are_whole && sum.high.abs() <= epsilon * first.abs() * after;
        let base = if meets_zero { Wide::new(0.0) } else { sum };
        let [base, step] = [base, Wide::sum(last, -first)].map(|total| {
            let exact = total / Wide::new(intervals);
            let (grain, near) = (2.0 * epsilon, exact.rounded());
            let coarse = (near / grain).trunc() * grain;
            [coarse, exact.high - coarse + exact.low]
        });
        Self {
            origin,
            scale,
            parts: [0, 1].map(|part| [base[part], step[part]]),
        }
    }
}
