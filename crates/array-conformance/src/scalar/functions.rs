//! What each element-wise method of `Array` is documented to give.

use std::cmp::Ordering::{Equal, Greater, Less};
use std::f64::consts::{FRAC_2_SQRT_PI, LOG2_E, LOG10_E, PI, TAU};

use cuda_kernel_builder::ScalarType;

use super::{Estimate, Value, is_single, round, rounding};
use crate::typed::C64;

/// How many units in the last place a maths function may be off: OpenCL's bound for `pow`.
const ULPS: f64 = 16.0;

/// The method called `name`, on operands of type `element`.
pub(crate) fn apply(name: &str, element: ScalarType, operands: &[Value]) -> Estimate {
    let (a, b) = (operands[0], operands[operands.len().min(2) - 1]);
    if let Some(value) = choose(name, a, b, operands) {
        return value.into();
    }
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => Value::Int(integer(name, element, a, b)).into(),
        (Value::Real(a), Value::Real(b)) => real(name, element, a, b, operands),
        _ => complex(name, element, a.complex(), b.complex()),
    }
}

/// The methods that compare, or that pick an operand.
fn choose(name: &str, a: Value, b: Value, operands: &[Value]) -> Option<Value> {
    let z = a.complex();
    let order = || match (a, b) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(&b)),
        _ => z.re.partial_cmp(&b.complex().re),
    };
    Some(match name {
        "equal" => (a == b).into(),
        "not_equal" => (a != b).into(),
        "less" => (order() == Some(Less)).into(),
        "less_equal" => matches!(order(), Some(Less | Equal)).into(),
        "greater" => (order() == Some(Greater)).into(),
        "greater_equal" => matches!(order(), Some(Greater | Equal)).into(),
        "minimum" if z.is_nan() || order() == Some(Less) => a,
        "maximum" if z.is_nan() || order() == Some(Greater) => a,
        "minimum" | "maximum" => b,
        "is_nan" => z.is_nan().into(),
        "is_infinite" => (z.re.is_infinite() || z.im.is_infinite()).into(),
        "is_finite" => z.is_finite().into(),
        "select" if operands[2].int() != 0 => a,
        "select" => b,
        _ => return None,
    })
}

fn integer(name: &str, element: ScalarType, a: i128, b: i128) -> i128 {
    let shift = b.rem_euclid(8 * element.size() as i128);
    match name {
        "neg" => -a,
        "abs" => a.abs(),
        "sign" => a.signum(),
        "not" if element == ScalarType::Bool => 1 - a,
        "not" => !a,
        "add" => a + b,
        "sub" => a - b,
        "mul" => a.wrapping_mul(b),
        "div" => a.checked_div(b).unwrap_or(0),
        "rem" => a.checked_rem(b).unwrap_or(0),
        "and" => a & b,
        "or" => a | b,
        "xor" => a ^ b,
        "shl" => a << shift,
        "shr" => a >> shift,
        "pow" if b < 0 && a.abs() != 1 => 0,
        "pow" => (0..64).rev().fold(1i128, |power, bit| {
            let factor = if b.abs() >> bit & 1 == 1 { a } else { 1 };
            power.wrapping_mul(power).wrapping_mul(factor)
        }),
        _ => unreachable!("no {name} of integers"),
    }
}

fn real(name: &str, element: ScalarType, a: f64, b: f64, operands: &[Value]) -> Estimate {
    // Rounding these to `f64` first does not change what they round to in `f32`.
    Value::Real(match name {
        "neg" => -a,
        "abs" => a.abs(),
        "sign" if a == 0.0 => a,
        "sign" => a.signum(),
        "sqrt" => a.sqrt(),
        "norm_sqr" => a * a,
        "floor" => a.floor(),
        "ceil" => a.ceil(),
        "round" => a.round_ties_even(),
        "trunc" => a.trunc(),
        "add" => a + b,
        "sub" => a - b,
        "mul" => a * b,
        "div" => a / b,
        "rem" => a % b,
        // Which NaN a step gives is open, and so is its sign.
        "copysign" if b.is_nan() => return Estimate::OPEN,
        "copysign" => a.copysign(b),
        "from_parts" => return Value::Complex(C64::new(a, b)).into(),
        "mul_add" => match (operands[2].complex().re, is_single(element)) {
            (c, true) => (a as f32).mul_add(b as f32, c as f32).into(),
            (c, false) => a.mul_add(b, c),
        },
        "erf" => {
            return Estimate::near(
                Value::Real(erf(a)),
                2.0 * ULPS * rounding(element, erf(a).abs()),
            );
        }
        // The terms of its series cancel, so the error does not shrink with the result.
        "lgamma" if lgamma(a).is_finite() => {
            let error = ULPS * rounding(element, lgamma(a).abs().max(64.0));
            return Estimate::near(Value::Real(lgamma(a)), error);
        }
        "lgamma" => lgamma(a),
        _ => return approximate(element, maths(name, a, b)),
    })
    .into()
}

fn approximate(element: ScalarType, x: f64) -> Estimate {
    let size = if x.is_finite() { x.abs() } else { 0.0 };
    Estimate::near(Value::Real(x), ULPS * rounding(element, size))
}

fn maths(name: &str, a: f64, b: f64) -> f64 {
    // The standard library's inverse hyperbolic functions overflow or cancel near their limits.
    let (large, size) = (a.abs() > 1e100, a.abs());
    match name {
        "cbrt" => a.cbrt(),
        "exp" => a.exp(),
        "exp2" => a.exp2(),
        "exp_m1" => a.exp_m1(),
        "ln" => a.ln(),
        "log2" => a.log2(),
        "log10" => a.log10(),
        "ln_1p" => a.ln_1p(),
        "sin" => a.sin(),
        "cos" => a.cos(),
        "tan" => a.tan(),
        "asin" => a.asin(),
        "acos" => a.acos(),
        "atan" => a.atan(),
        "sinh" => a.sinh(),
        "cosh" => a.cosh(),
        "tanh" => a.tanh(),
        "asinh" if large => (size.ln() + 2f64.ln()).copysign(a),
        "asinh" => (size + a * a / (1.0 + a.hypot(1.0))).ln_1p().copysign(a),
        "acosh" if large || a < 1.0 => {
            if a < 1.0 {
                f64::NAN
            } else {
                a.ln() + 2f64.ln()
            }
        }
        "acosh" => (a - 1.0 + ((a - 1.0) * (a + 1.0)).sqrt()).ln_1p(),
        "atanh" => (a.ln_1p() - (-a).ln_1p()) / 2.0,
        "pow" => a.powf(b),
        "atan2" => a.atan2(b),
        "hypot" => a.hypot(b),
        _ => unreachable!("no {name} of floats"),
    }
}

/// By a series whose terms all have the sign of `x`.
fn erf(x: f64) -> f64 {
    if x.abs() > 6.0 {
        return x.signum();
    }
    let nested = |sum: f64, n: i32| 1.0 + sum * 2.0 * (x * x) / f64::from(2 * n + 1);
    x * ((1..150).rev().fold(1.0, nested) * (-(x * x)).exp() * FRAC_2_SQRT_PI)
}

/// By Stirling's series, with the recurrence below 20 and the reflection formula below 0.
fn lgamma(x: f64) -> f64 {
    match x {
        _ if x.is_infinite() || x <= 0.0 && x.fract() == 0.0 => f64::INFINITY,
        ..0.0 => {
            let gap = (x - x.round()).abs();
            (gap * PI / (gap * PI).sin()).ln() - gap.ln() - lgamma(1.0 - x)
        }
        ..20.0 => {
            lgamma(x + 20.0) - (1..20).map(|n| x + f64::from(n)).product::<f64>().ln() - x.ln()
        }
        _ => {
            let divisors = [1188.0, -1680.0, 1260.0, -360.0, 12.0];
            let tail = divisors
                .iter()
                .fold(0.0, |sum, by| sum / (x * x) + 1.0 / by);
            (x - 0.5) * (x.ln() - 1.0) + (TAU.ln() - 1.0) / 2.0 + tail / x
        }
    }
}

fn complex(name: &str, element: ScalarType, a: C64, b: C64) -> Estimate {
    let r = |x: f64| round(element, x);
    // The accuracy sweep has the operands near the ends of the range, and those beyond.
    let is_plain = |x: &f64| *x == 0.0 || (1e-15..1e15).contains(&x.abs());
    let plain = [a.re, a.im, b.re, b.im].iter().all(is_plain);
    Value::Complex(match name {
        "neg" => -a,
        "conj" => a.conj(),
        "round" => C64::new(a.re.round_ties_even(), a.im.round_ties_even()),
        "sign" if a == C64::ZERO => a,
        "real" => a.re.into(),
        "imag" => a.im.into(),
        "abs" => return approximate(element, a.re.hypot(a.im)),
        "arg" => return approximate(element, a.im.atan2(a.re)),
        "norm_sqr" => (r(a.re * a.re) + r(a.im * a.im)).into(),
        "add" => a + b,
        "sub" => a - b,
        "mul" => {
            let re = r(r(a.re * b.re) - r(a.im * b.im));
            match C64::new(re, r(r(a.re * b.im) + r(a.im * b.re))) {
                product if product.is_finite() => product,
                _ => return Estimate::OPEN,
            }
        }
        // Which zero divides, and so the sign of the infinity, is not documented.
        "div" if b == C64::ZERO || !plain => return Estimate::OPEN,
        "div" if b.re.abs() >= b.im.abs() => {
            let ratio = r(b.im / b.re);
            C64::new(r(a.re + r(a.im * ratio)), r(a.im - r(a.re * ratio)))
                / r(b.re + r(b.im * ratio))
        }
        "div" => {
            let ratio = r(b.re / b.im);
            C64::new(r(r(a.re * ratio) + a.im), r(r(a.im * ratio) - a.re))
                / r(r(b.re * ratio) + b.im)
        }
        "pow" if b == C64::ZERO => C64::ONE,
        "pow" if a == C64::ZERO && b.re > 0.0 => C64::ZERO,
        "pow" if a == C64::ZERO => C64::new(f64::NAN, f64::NAN),
        _ => return complex_maths(name, element, a, b),
    })
    .into()
}

/// By the textbook formulas, which hold only for operands of ordinary size.
fn complex_maths(name: &str, element: ScalarType, a: C64, b: C64) -> Estimate {
    let ordinary = |z: C64| z == C64::ZERO || (1e-9..40.0).contains(&z.l1_norm());
    // The formulas of the inverse functions cancel far out, near 0 and near the branch points.
    let ends = [1.0, -1.0].map(|end| 1.0 / (a * a - end).norm());
    let inverse = (1.0 + a.norm_sqr() + 1.0 / a.norm()) * (1.0 + ends[0] + ends[1]);
    let (z, condition) = match name {
        "sign" => (a / a.norm(), 1.0),
        "exp_m1" => (a.exp() - 1.0, 1.0 + 1.0 / (a.exp() - 1.0).norm()),
        "ln_1p" => ((a + 1.0).ln(), 1.0 + 1.0 / (a + 1.0).ln().norm()),
        "log2" => (a.ln() * LOG2_E, 1.0 + 1.0 / a.ln().norm()),
        "log10" => (a.ln() * LOG10_E, 1.0 + 1.0 / a.ln().norm()),
        // Nor do they heed the sign of a zero on a branch cut, which the sweep checks.
        "asin" | "acos" | "atanh" if a.im == 0.0 && a.re.abs() > 1.0 => return Estimate::OPEN,
        "asinh" | "atan" if a.re == 0.0 && a.im.abs() > 1.0 => return Estimate::OPEN,
        "acosh" if a.im == 0.0 && a.re < 1.0 => return Estimate::OPEN,
        "asin" => (a.asin(), inverse),
        "acos" => (a.acos(), inverse),
        "atan" => (a.atan(), inverse),
        "asinh" => (a.asinh(), inverse),
        "acosh" => (a.acosh(), inverse),
        "atanh" => (a.atanh(), inverse),
        "sqrt" => (a.sqrt(), 1.0),
        "exp" => (a.exp(), 1.0),
        // Near 1, the rounding of the magnitude is all that counts.
        "ln" => (a.ln(), 1.0 + 1.0 / a.ln().norm().max(1e-300)),
        "sin" => (a.sin(), 1.0),
        "cos" => (a.cos(), 1.0),
        "tan" => (a.sin() / a.cos(), 2.0),
        "sinh" => (a.sinh(), 1.0),
        "cosh" => (a.cosh(), 1.0),
        "tanh" => (a.sinh() / a.cosh(), 2.0),
        "pow" => ((b * a.ln()).exp(), 1.0 + b.norm() * (1.0 + a.ln().norm())),
        _ => unreachable!("no {name} of complex numbers"),
    };
    if !(ordinary(a) && ordinary(b) && z.norm() < 1e30 && condition.is_finite()) {
        return Estimate::OPEN;
    }
    let size = condition * z.norm().max(1e-300);
    Estimate::near(Value::Complex(z), ULPS * rounding(element, size))
}
