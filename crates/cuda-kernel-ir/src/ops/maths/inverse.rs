//! The inverse trigonometric and hyperbolic functions of a complex number, on the terms of
//! [`complex`](super::complex).

use super::arithmetic::is_infinite;
use super::complex::sqrt;
use super::constants::{LN_2, PI, ROOT};
use super::real::hypot;
use super::{Parts, Precision};

/// The real part of the inverse sine or `cosine`, and the magnitude of the imaginary part that they
/// share. It uses Kahan's square roots of `1 - z` and `1 + z`, whose products never cancel.
fn arc<F: Precision>([x, y]: Parts<F>, cosine: bool) -> Parts<F> {
    let (y, [half, one, two]) = (y.abs(), [0.5, 1.0, 2.0].map(F::of));
    let [angle, height] = if x.abs() > ROOT.get() || y > ROOT.get() {
        let angle = if cosine { y.atan2(x) } else { x.atan2(y) };
        [
            angle,
            hypot(half * x, half * y).ln() + two * LN_2.get().high,
        ]
    } else {
        let ([a, b], [c, d]) = (sqrt([one - x, y]), sqrt([one + x, y]));
        let angle = match cosine {
            true => two * a.atan2(c),
            false => x.atan2(a.mul_add(c, b * d)),
        };
        [angle, F::INVERSE_HYPERBOLIC[0](a.mul_add(d, b * c))]
    };
    match (x.is_zero(), cosine) {
        (false, _) => [angle, height],
        (true, false) => [x, height],
        (true, true) => [half * PI.get().high, height],
    }
}

/// The inverse sine, whose real part is from -π/2 to π/2.
pub fn asin<F: Precision>(z: Parts<F>) -> Parts<F> {
    let [angle, height] = arc(z, false);
    [angle, height.copysign(z[1])]
}

/// The inverse cosine, whose real part is from 0 to π.
pub fn acos<F: Precision>(z: Parts<F>) -> Parts<F> {
    let [angle, height] = arc(z, true);
    [angle, height.copysign(-z[1])]
}

/// The inverse hyperbolic sine.
pub fn asinh<F: Precision>([x, y]: Parts<F>) -> Parts<F> {
    let [im, re] = asin([y, x]);
    [re, im]
}

/// The inverse hyperbolic cosine, whose real part is not negative.
pub fn acosh<F: Precision>(z: Parts<F>) -> Parts<F> {
    let [angle, height] = arc(z, true);
    [height, angle.copysign(z[1])]
}

/// The inverse hyperbolic tangent.
pub fn atanh<F: Precision>(z: Parts<F>) -> Parts<F> {
    let ([x, y], [quarter, half, one]) = (z.map(F::abs), [0.25, 0.5, 1.0].map(F::of));
    let upright = if y.is_nan() { y } else { half * PI.get().high };
    let [length, angle] = if is_infinite(z) {
        [F::zero(), upright]
    } else if x + y > ROOT.get() {
        let size = hypot(half * x, half * y);
        [quarter * x / size / size, upright]
    } else {
        let length = if x.is_zero() {
            x
        } else if x == one && y < ROOT.get::<F>().recip() {
            half * (LN_2.get::<F>().high - y.ln())
        } else {
            quarter * (F::of(4.0) * x / (one - x).mul_add(one - x, y * y)).ln_1p()
        };
        [
            length,
            half * (y + y).atan2((-y).mul_add(y, (one - x) * (one + x))),
        ]
    };
    [length.copysign(z[0]), angle.copysign(z[1])]
}

/// The inverse tangent.
pub fn atan<F: Precision>([x, y]: Parts<F>) -> Parts<F> {
    let [im, re] = atanh([y, x]);
    [re, im]
}
