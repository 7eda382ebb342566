//! Products and quotients of complex numbers: a plain formula, and a careful one for the operands
//! that it cannot take. Infinities follow Annex G of C99.

use super::constants::{MAX, NORMAL, TINY};
use super::{Parts, Precision, Wide};

/// Whether both parts are finite.
#[inline(always)]
pub fn is_finite<F: Precision>([x, y]: Parts<F>) -> bool {
    (x.abs() <= MAX.get()) & (y.abs() <= MAX.get())
}

/// Whether either part is infinite.
#[inline(always)]
pub fn is_infinite<F: Precision>([x, y]: Parts<F>) -> bool {
    x.is_infinite() | y.is_infinite()
}

/// The product, if this is finite.
#[inline(always)]
pub fn quick_mul<F: Precision>([a, b]: Parts<F>, [c, d]: Parts<F>) -> Parts<F> {
    [a * c - b * d, a * d + b * c]
}

/// The product.
pub fn mul<F: Precision>(left: Parts<F>, right: Parts<F>) -> Parts<F> {
    let (product, [a, b], [c, d]) = (quick_mul(left, right), left, right);
    if is_finite(product) {
        product
    } else if is_finite(left) && is_finite(right) {
        [scaled_dot(a, c, -b, d), scaled_dot(a, d, b, c)].map(|(x, exponent)| x.ldexp(exponent))
    } else if !is_infinite(product) && (is_infinite(left) || is_infinite(right)) {
        quick_mul(direction(left), direction(right)).map(|x| x * F::infinity())
    } else {
        product
    }
}

/// The quotient by Smith's method, or NaN if a step of that would leave the normal numbers.
#[inline(always)]
pub fn quick_div<F: Precision>([a, b]: Parts<F>, [c, d]: Parts<F>) -> Parts<F> {
    let flat = c.abs() >= d.abs();
    let [long, short] = if flat { [c, d] } else { [d, c] };
    let ratio = short / long;
    let (divisor, size) = (long + short * ratio, a.abs() + b.abs());
    let [x, y] = match flat {
        true => [a + b * ratio, b - a * ratio],
        false => [a * ratio + b, b * ratio - a],
    };
    let is_normal = |x: F| (x >= TINY.get()) & (x <= MAX.get());
    let safe = is_normal(divisor.abs())
        & (is_normal(size) | size.is_zero())
        & ((ratio.abs() >= NORMAL.get()) | short.is_zero());
    let divisor = if safe { divisor } else { F::nan() };
    [x / divisor, y / divisor]
}

/// The quotient.
pub fn div<F: Precision>(top: Parts<F>, bottom: Parts<F>) -> Parts<F> {
    let (quotient, [a, b], [c, d]) = (quick_div(top, bottom), top, bottom);
    if !quotient[0].is_nan() {
        quotient
    } else if d.is_zero() {
        // Adding 0 makes either zero positive.
        top.map(|x| x / (c + F::zero()))
    } else if is_finite(top) && is_finite(bottom) {
        let (divisor, below) = scaled_dot(c, c, d, d);
        [scaled_dot(a, c, b, d), scaled_dot(b, c, -a, d)]
            .map(|(x, above)| (x / divisor).ldexp(above - below))
    } else if is_infinite(top) && is_finite(bottom) {
        quick_mul(direction(top), [c, -d]).map(|x| x * F::infinity())
    } else if is_finite(top) && is_infinite(bottom) {
        quick_mul(top, direction([c, -d])).map(|x| F::zero().copysign(x))
    } else {
        [F::nan(); 2]
    }
}

/// An infinity as parts of size 1 and 0; any other number as it is, but with 0 for NaN.
pub(super) fn direction<F: Precision>(z: Parts<F>) -> Parts<F> {
    z.map(|x| match x {
        _ if x.is_infinite() => F::one().copysign(x),
        _ if x.is_nan() || is_infinite(z) => F::zero().copysign(x),
        _ => x,
    })
}

/// `(m, e)` such that `a b + c d` is `m 2^e`, for finite numbers of any size.
fn scaled_dot<F: Precision>(a: F, b: F, c: F, d: F) -> (F, i32) {
    let [(a, i), (b, j), (c, k), (d, l)] = [a, b, c, d].map(F::frexp);
    let size = |product: F, exponent| if product.is_zero() { -9999 } else { exponent };
    let (first, second) = (size(a * b, i + j), size(c * d, k + l));
    let exponent = first.max(second);
    let product = Wide::product(c.ldexp(second - exponent), d);
    let sum = a.ldexp(first - exponent).mul_add(b, product.high) + product.low;
    (sum, exponent)
}
