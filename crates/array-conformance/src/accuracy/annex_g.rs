//! Complex functions of zeros, infinities and NaN, as Annex G of C99 defines them.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, LOG2_E, LOG10_E, PI};

use cuda_array::ArrayDevice;
use cuda_kernel_builder::ScalarType::{self, ComplexF32, ComplexF64};

use super::{Trial, bound, run, same};
use crate::Verdict;
use crate::scalar::{extremes, round, rounding};
use crate::typed::C64;

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// What is required of one part of a result.
#[derive(Clone, Copy, Debug)]
enum Part {
    Is(f64),
    EitherSign(f64),
}
use Part::{EitherSign, Is};

impl Part {
    fn map(self, change: impl Fn(f64) -> f64) -> Self {
        match self {
            Is(x) => Is(change(x)),
            EitherSign(x) => EitherSign(change(x)),
        }
    }

    /// The part with its sign turned if `sign` is negative. The sign of a NaN says nothing.
    fn signed_by(self, sign: f64) -> Self {
        match self {
            Is(x) if sign.is_nan() => EitherSign(x),
            Is(x) => Is(x * sign.signum()),
            open @ EitherSign(_) => open,
        }
    }
}

#[derive(Debug)]
enum Required {
    Parts([Part; 2]),
    /// At least one part is infinite.
    Infinity,
    Zero,
    /// A part is NaN, and neither is infinite.
    Nan,
}

/// The result for an operand that is zero, a pole or not finite.
fn unary(name: &str, x: f64, y: f64) -> [Part; 2] {
    // Each function commutes with the conjugate, and the hyperbolic ones are odd or even.
    let [re, im] = match name {
        "sin" | "tan" | "asin" | "atan" => {
            let [im, re] = unary(&format!("{name}h"), y, x);
            return [re, im];
        }
        "cos" => return unary("cosh", -y, x),
        "sinh" | "tanh" | "asinh" | "atanh" | "sign" => {
            let [re, im] = upper_half(name, x.abs(), y.abs());
            [re.signed_by(x), im]
        }
        "cosh" => {
            let [re, im] = upper_half(name, x.abs(), y.abs());
            [re, im.signed_by(x)]
        }
        "acos" => {
            let [height, angle] = upper_half("acosh", x, y.abs());
            let angle = if x == 0.0 { Is(FRAC_PI_2) } else { angle };
            [angle, height.signed_by(-1.0)]
        }
        "log2" => return unary("ln", x, y).map(|part| part.map(|x| x * LOG2_E)),
        "log10" => return unary("ln", x, y).map(|part| part.map(|x| x * LOG10_E)),
        "exp_m1" | "ln_1p" if x == 0.0 && y == 0.0 => return [EitherSign(0.0), Is(y)],
        "ln_1p" => return unary("ln", x + 1.0, y),
        "exp_m1" => {
            let [re, im] = unary("exp", x, y);
            return [if x == -INF { Is(-1.0) } else { re }, im];
        }
        "abs" => return [Is(x.hypot(y)), Is(0.0)],
        "arg" => return [unary("ln", x, y)[1], Is(0.0)],
        _ => upper_half(name, x, y.abs()),
    };
    [re, im.signed_by(y)]
}

fn upper_half(name: &str, x: f64, y: f64) -> [Part; 2] {
    let towards = |size: f64| [y.cos(), y.sin()].map(|part| Is(size.copysign(part)));
    let left = x.is_sign_negative();
    match (name, x, y) {
        ("sqrt", _, INF) => [Is(INF), Is(INF)],
        ("sqrt", 0.0, 0.0) => [Is(0.0), Is(0.0)],
        ("sqrt", INF, _) => [Is(INF), Is(0.0 * y)],
        ("sqrt", f64::NEG_INFINITY, _) => [Is(0.0 * y), Is(INF)],

        ("ln", 0.0, 0.0) => [Is(-INF), Is(if left { PI } else { 0.0 })],
        ("ln", ..) if x.is_nan() || y.is_nan() => [Is(x.hypot(y)), Is(NAN)],
        ("ln", INF, INF) => [Is(INF), Is(FRAC_PI_4)],
        ("ln", f64::NEG_INFINITY, INF) => [Is(INF), Is(3.0 * FRAC_PI_4)],
        ("ln", _, INF) => [Is(INF), Is(FRAC_PI_2)],
        ("ln", ..) => [Is(INF), Is(if left { PI } else { 0.0 })],

        ("sign" | "asinh" | "atanh", 0.0, 0.0) => [Is(0.0), Is(0.0)],
        ("sign", INF, _) if y.is_finite() => [Is(1.0), Is(0.0)],
        ("sign", _, INF) if x.is_finite() => [Is(0.0), Is(1.0)],
        ("asinh", _, 0.0) => [Is(x), Is(0.0)],
        ("acosh", 0.0, _) if y != INF => [Is(y), Is(FRAC_PI_2)],
        ("asinh" | "acosh", ..) => upper_half("ln", x, y),
        ("atanh", 1.0, 0.0) => [Is(INF), Is(0.0)],
        ("atanh", 0.0 | INF, _) if y.is_nan() => [Is(0.0), Is(NAN)],
        ("atanh", INF, _) | ("atanh", _, INF) => [Is(0.0), Is(FRAC_PI_2)],

        ("exp" | "cosh", 0.0, 0.0) => [Is(1.0), Is(0.0)],
        ("exp", f64::NEG_INFINITY, _) if y.is_finite() => towards(0.0),
        ("exp", f64::NEG_INFINITY, _) => [EitherSign(0.0); 2],
        ("tanh", INF, _) if y.is_finite() => [Is(1.0), Is(0.0 * y.sin() * y.cos())],
        ("tanh", INF, _) => [Is(1.0), EitherSign(0.0)],
        ("exp" | "sinh" | "cosh" | "tanh", _, 0.0) => [Is(x), Is(0.0)],
        ("exp" | "sinh" | "cosh", INF, _) if y.is_finite() => towards(INF),
        ("exp" | "sinh", INF, _) => [EitherSign(INF), Is(NAN)],
        ("cosh", INF, _) if y.is_nan() => [Is(INF), Is(NAN)],
        ("cosh", INF, _) => [EitherSign(INF), Is(NAN)],
        ("sinh", 0.0, _) => [EitherSign(0.0), Is(NAN)],
        ("cosh", 0.0, _) => [Is(NAN), EitherSign(0.0)],
        _ => [Is(NAN); 2],
    }
}

/// The annex's rules for products and quotients, and the manual's for powers.
fn binary(name: &str, a: C64, b: C64) -> Option<Required> {
    let infinite = |z: C64| z.re.is_infinite() || z.im.is_infinite();
    let zero = |z: C64| z == C64::ZERO;
    let nonzero = |z: C64| infinite(z) || z.is_finite() && !zero(z);
    let exactly = |re| Required::Parts([Is(re), EitherSign(0.0)]);
    let real_power = b.im == 0.0 && b.re.is_finite();
    Some(match name {
        "mul" if infinite(a) && nonzero(b) || infinite(b) && nonzero(a) => Required::Infinity,
        "mul" if zero(a) && b.is_finite() || zero(b) && a.is_finite() => Required::Zero,
        "div" if infinite(a) && b.is_finite() || nonzero(a) && zero(b) => Required::Infinity,
        "div" if a.is_finite() && infinite(b) || zero(a) && nonzero(b) => Required::Zero,
        "div" if zero(a) && zero(b) || infinite(a) && infinite(b) => Required::Nan,
        // A real divisor divides each part, and the one beside a NaN may overflow.
        "div" if b.im == 0.0 && b.re.abs() < 1.0 && a.is_nan() => return None,
        "pow" if zero(b) => exactly(1.0),
        "pow" if zero(a) && b.re > 0.0 => Required::Zero,
        "pow" if zero(a) => Required::Nan,
        "pow" if infinite(a) && real_power && b.re > 0.0 => Required::Infinity,
        "pow" if infinite(a) && real_power => Required::Zero,
        _ if (a.is_nan() || b.is_nan()) && !infinite(a) && !infinite(b) => Required::Nan,
        _ => return None,
    })
}

fn trials(element: ScalarType) -> Vec<Trial<Required>> {
    let [least, greatest] = extremes(element);
    let grid = |sizes: &[f64]| -> Vec<C64> {
        let parts: Vec<f64> = sizes.iter().flat_map(|&x| [x, -x]).chain([NAN]).collect();
        let row = |&re| parts.iter().map(move |&im| C64::new(re, im));
        parts.iter().flat_map(row).collect()
    };
    let trial = |name, cases| Trial {
        name,
        element,
        cases,
    };
    let mut edges = grid(&[0.0, least, 1.0, 2.0, 4.0, 1000.0, greatest, INF]);
    edges.retain(|z| !z.is_finite() || *z == C64::ZERO);
    let names = [
        "abs", "arg", "sqrt", "exp", "ln", "sin", "cos", "tan", "sinh", "cosh", "tanh", "asin",
        "acos", "atan", "asinh", "acosh", "atanh", "exp_m1", "ln_1p", "log2", "log10", "sign",
    ];
    let of_one = names.map(|name| {
        let case = |z: &C64| (vec![*z], Required::Parts(unary(name, z.re, z.im)));
        let poles = match name {
            "atanh" | "ln_1p" => &[C64::new(-1.0, 0.0), C64::new(-1.0, -0.0)][..],
            "atan" => &[C64::new(0.0, 1.0), C64::new(-0.0, -1.0)],
            _ => &[],
        };
        trial(name, edges.iter().chain(poles).map(case).collect())
    });
    let edges = grid(&[0.0, least, 2.0, greatest, INF]);
    let of_two = ["mul", "div", "pow"].map(|name| {
        let pairs = edges
            .iter()
            .flat_map(|&a| edges.iter().map(move |&b| (a, b)));
        let case = |(a, b)| Some((vec![a, b], binary(name, a, b)?));
        trial(name, pairs.filter_map(case).collect())
    });
    of_one.into_iter().chain(of_two).collect()
}

/// Every complex function, of every combination of zeros, infinities, NaN and finite parts.
pub fn complex_functions_follow_annex_g(device: &ArrayDevice) -> Verdict {
    let trials = [ComplexF32, ComplexF64].into_iter().flat_map(trials);
    run(device, &trials.collect::<Vec<_>>(), |trial, required, z| {
        let Trial { name, element, .. } = *trial;
        let holds = |part: Part, actual: f64| match part {
            // A multiple of π.
            Is(x) | EitherSign(x) if x.is_finite() && x.fract() != 0.0 => {
                let actual = if matches!(part, Is(_)) {
                    actual
                } else {
                    actual.abs()
                };
                (actual - round(element, x)).abs()
                    <= bound(name, element) * rounding(element, x.abs())
            }
            Is(x) => same(actual, x),
            EitherSign(x) => same(actual.abs(), x.abs()),
        };
        let infinite = z.re.is_infinite() || z.im.is_infinite();
        let right = match *required {
            Required::Parts([re, im]) => holds(re, z.re) && holds(im, z.im),
            Required::Infinity => infinite,
            Required::Zero => z == C64::ZERO,
            Required::Nan => z.is_nan() && !infinite,
        };
        (!right).then(|| format!("not {required:?}"))
    })
}
