//! Functions of one complex number. Each part of a result is accurate by itself unless it says that
//! it can cancel, no step overflows or underflows before the result does, and zeros, infinities and NaN
//! follow Annex G of C99.

use super::arithmetic::{direction, is_infinite};
use super::constants::{
    EXP_STEEP, LN_2, LOG2_E, LOG10_E, MAX, RESCALE, RESCALE_ROOT, ROOT, STEEP, TINY,
};
use super::real::{by_size, hypot};
use super::{Parts, Precision, Wide};

/// The square root whose real part is not negative.
#[inline(always)]
pub fn sqrt<F: Precision>([x, y]: Parts<F>) -> Parts<F> {
    let (size, up) = (x.abs() + y.abs(), RESCALE.get::<F>());
    let [scale, back] = match (size > ROOT.get(), size < ROOT.get::<F>().recip()) {
        (true, _) => [up.recip(), RESCALE_ROOT.get()],
        (false, true) => [up, RESCALE_ROOT.get::<F>().recip()],
        (false, false) => [F::one(); 2],
    };
    let (across, upward) = (x.abs() * scale, y * scale);
    let long = (F::of(0.5) * (across + hypot(across, upward))).sqrt() * back;
    let short = if long.is_zero() {
        long
    } else {
        y.abs() / (long + long)
    };
    match (y.is_infinite(), x < F::zero()) {
        (true, _) => [y.abs(), y],
        (false, true) => [short, long.copysign(y)],
        (false, false) => [long, short.copysign(y)],
    }
}

/// `factor share e^x` for `x` above [`STEEP`], where `e^x` alone may overflow.
fn times_steep_exp<F: Precision>(factor: F, share: F, x: F) -> F {
    let (steep, step) = (STEEP.get::<F>(), EXP_STEEP.get::<F>());
    match (factor * (share * step), x - steep) {
        (factor, x) if x > steep => factor * step * (x - steep).min(steep).exp(),
        (factor, x) => factor * x.exp(),
    }
}

/// `z e^x`, for `z` on the unit circle.
#[inline(always)]
pub(super) fn times_exp<F: Precision>(z: Parts<F>, x: F) -> Parts<F> {
    if x > STEEP.get() {
        return z.map(|part| times_steep_exp(part, F::one(), x));
    }
    let length = x.exp();
    [z[0] * length, z[1] * length]
}

/// `e^z`
pub fn exp<F: Precision>([x, y]: Parts<F>) -> Parts<F> {
    if y.is_zero() {
        [x.exp(), y]
    } else if y.is_finite() || !x.is_infinite() {
        times_exp([y.cos(), y.sin()], x)
    } else if x > F::zero() {
        [x, F::nan()]
    } else {
        [F::zero(); 2]
    }
}

/// The logarithm whose imaginary part is from -π to π.
#[inline(always)]
pub fn ln<F: Precision>([x, y]: Parts<F>) -> Parts<F> {
    let [long, short] = by_size(x, y);
    let (square, half) = (long.mul_add(long, short * short), F::of(0.5));
    let length = if square >= half && square <= F::of(2.0) {
        // Near the unit circle, all that counts is how far the square is from 1.
        let rise = Wide::product(short, short);
        let excess = (Wide::product(long, long) + -F::one() + rise.high + rise.low).high;
        // What the sum loses is divided by it, for which `2 - square` is near enough.
        let square = F::one() + excess;
        half * (square.ln() + (excess - (square - F::one())) * (F::of(2.0) - square))
    } else if square >= TINY.get() && square <= MAX.get() {
        half * square.ln()
    } else {
        let shift = if long < F::one() { -64 } else { 1 };
        let length = hypot(long.ldexp(-shift), short.ldexp(-shift));
        F::of(shift.into()).mul_add(LN_2.get().high, length.ln())
    };
    [length, y.atan2(x)]
}

/// `e^z - 1`. Its real part can cancel.
pub fn exp_m1<F: Precision>([x, y]: Parts<F>) -> Parts<F> {
    let [re, im] = exp([x, y]);
    if x.abs() < F::one() {
        let fall = F::of(2.0) * (F::of(0.5) * y).sin().powi(2);
        return [x.exp_m1().mul_add(F::one() - fall, -fall), im];
    }
    [re - F::one(), im]
}

/// `ln(1 + z)`. Its real part can cancel.
pub fn ln_1p<F: Precision>([x, y]: Parts<F>) -> Parts<F> {
    let ([length, angle], half) = (ln([F::one() + x, y]), F::of(0.5));
    match x.abs() < half && y.abs() < F::one() {
        true => [half * y.mul_add(y, x.mul_add(x, x + x)).ln_1p(), angle],
        false => [length, angle],
    }
}

/// The logarithm to base 2.
pub fn log2<F: Precision>(z: Parts<F>) -> Parts<F> {
    ln(z).map(|part| part * LOG2_E.get().high)
}

/// The logarithm to base 10.
pub fn log10<F: Precision>(z: Parts<F>) -> Parts<F> {
    ln(z).map(|part| part * LOG10_E.get().high)
}

/// `z / |z|`. A zero gives itself, and an infinite part beside a finite one gives ±1.
pub fn sign<F: Precision>(z @ [x, y]: Parts<F>) -> Parts<F> {
    let size = x.abs() + y.abs();
    let [x, y] = match size {
        _ if size.is_zero() => return z,
        _ if is_infinite(z) && (x.is_finite() || y.is_finite()) => direction(z),
        _ if size > MAX.get() => z.map(|part| part * F::of(0.5)),
        _ if size < ROOT.get::<F>().recip() => z.map(|part| part * RESCALE.get()),
        _ => z,
    };
    let length = hypot(x, y);
    match length.is_infinite() {
        true => [F::nan(); 2],
        false => [x / length, y / length],
    }
}

/// `(sinh x cos y, cosh x sin y)` if `odd`, and otherwise `(cosh x cos y, sinh x sin y)`.
#[inline(always)]
fn hyperbolic<F: Precision>([x, y]: Parts<F>, odd: bool) -> Parts<F> {
    let ordered = |sinh, cosh| if odd { [sinh, cosh] } else { [cosh, sinh] };
    let ([cos, sin], steep) = ([y.cos(), y.sin()], x.abs() > STEEP.get());
    let [first, second] = match steep {
        true => ordered(x.signum(), F::one()),
        false => ordered(x.sinh(), x.cosh()),
    };
    let z = [first * cos, second * sin];
    if y.is_finite() && steep {
        z.map(|part| times_steep_exp(part, F::of(0.5), x.abs()))
    } else if y.is_finite() {
        [z[0], if y.is_zero() && x.is_nan() { y } else { z[1] }]
    } else if x.is_zero() {
        ordered(x, F::nan())
    } else {
        [
            if x.is_infinite() {
                first * x.abs()
            } else {
                z[0]
            },
            z[1],
        ]
    }
}

/// The hyperbolic sine.
pub fn sinh<F: Precision>(z: Parts<F>) -> Parts<F> {
    hyperbolic(z, true)
}

/// The hyperbolic cosine.
pub fn cosh<F: Precision>(z: Parts<F>) -> Parts<F> {
    hyperbolic(z, false)
}

/// The hyperbolic tangent.
pub fn tanh<F: Precision>([x, y]: Parts<F>) -> Parts<F> {
    let (cos, sin) = (y.cos(), y.sin());
    if x.abs() > F::of(20.0) {
        let rise = F::of(4.0) * sin * cos * (F::of(-2.0) * x.abs()).exp();
        return match (y.is_finite(), x.is_infinite()) {
            (true, _) => [x.signum(), rise],
            (false, true) => [x.signum(), F::zero()],
            (false, false) => [F::nan(); 2],
        };
    }
    let sinh = x.sinh();
    let (cosh, divisor) = ((sinh * sinh + F::one()).sqrt(), sinh * sinh + cos * cos);
    let rise = if y.is_zero() { y } else { sin * cos / divisor };
    [sinh * cosh / divisor, rise]
}

/// The sine.
pub fn sin<F: Precision>([x, y]: Parts<F>) -> Parts<F> {
    let [im, re] = sinh([y, x]);
    [re, im]
}

/// The cosine.
pub fn cos<F: Precision>([x, y]: Parts<F>) -> Parts<F> {
    cosh([-y, x])
}

/// The tangent.
pub fn tan<F: Precision>([x, y]: Parts<F>) -> Parts<F> {
    let [im, re] = tanh([y, x]);
    [re, im]
}
