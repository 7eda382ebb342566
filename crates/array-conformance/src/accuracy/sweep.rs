//! Finite operands of every size, against mpmath.

use std::collections::BTreeMap;
use std::{env, fs};

use cuda_array::ArrayDevice;
use cuda_kernel_builder::ScalarType;

use super::{Trial, bound, bounds, run, same};
use crate::Verdict;
use crate::scalar::{extremes, is_single, rounding};
use crate::typed::C64;

/// `reference/generate.py` describes the format.
const VALUES: &[u8] = include_bytes!("../../reference/values.bin");

/// The real functions that give a small whole number wherever that is the nearest to their result.
const KEEP_WHOLE: [&str; 8] = [
    "div", "sqrt", "cbrt", "exp2", "log2", "log10", "pow", "hypot",
];

/// The result of a function, to a two-hundredth of an ulp.
struct Exact {
    rounded: C64,
    /// What rounding lost of each part, in ulp.
    lost: [f64; 2],
    /// A smaller result has the ulp of this one.
    floor: f64,
}

fn parse(mut bytes: &'static [u8]) -> Option<Vec<Trial<Exact>>> {
    let mut trials = Vec::new();
    while !bytes.is_empty() {
        let line = bytes.split_off(..=bytes.iter().position(|&byte| byte == b'\n')?)?;
        let mut words = str::from_utf8(line).ok()?.split_whitespace();
        let (name, type_name) = (words.next()?, words.next()?);
        let element = *ScalarType::ALL.iter().find(|e| e.name() == type_name)?;
        let mut number = || words.next()?.parse::<usize>().ok();
        let (count, operand_parts, result_parts) = (number()?, number()?, number()?);
        let size = element.real().size();
        let part = |bytes: &[u8]| match is_single(element) {
            true => f32::from_le_bytes(bytes.try_into().expect("four bytes")).into(),
            false => f64::from_le_bytes(bytes.try_into().expect("eight bytes")),
        };
        let value = |bytes: &[u8]| {
            C64::new(
                part(&bytes[..size]),
                bytes.get(size..2 * size).map_or(0.0, part),
            )
        };
        let case = |_| {
            let operands = bytes.split_off(..operand_parts * size)?;
            let rounded = value(bytes.split_off(..result_parts * size)?);
            let lost = bytes.split_off(..result_parts)?;
            let lost = [0, 1].map(|n| lost.get(n).map_or(0.0, |&n| f64::from(n as i8) / 200.0));
            let operands: Vec<_> = operands.chunks(element.size()).map(value).collect();
            let cancels = name == "lgamma" && operands[0].re < 0.0;
            let floor = if cancels { 16.0 } else { 0.0 };
            Some((
                operands,
                Exact {
                    rounded,
                    lost,
                    floor,
                },
            ))
        };
        let cases = (0..count).map(case).collect::<Option<_>>()?;
        trials.push(Trial {
            name,
            element,
            cases,
        });
    }
    Some(trials)
}

/// The gap between the numbers of a type at the magnitude of `x`.
fn ulp(element: ScalarType, x: f64) -> f64 {
    let power_of_two = f64::from_bits(x.abs().min(f64::MAX).to_bits() & f64::INFINITY.to_bits());
    let least = rounding(element, 0.0);
    let epsilon = rounding(element, 1.0);
    (power_of_two * epsilon).max(least)
}

impl Exact {
    /// The ulp of a part.
    fn unit(&self, element: ScalarType, part: usize) -> f64 {
        let rounded = [self.rounded.re, self.rounded.im][part];
        // Rounding may have reached a power of two from below, where the gap is half as wide.
        match self.lost[part] * rounded.signum() < 0.0 {
            true => ulp(element, rounded.abs().next_down()),
            false => ulp(element, rounded),
        }
    }

    /// The larger error of the two parts, each in its own ulp. An infinity or NaN must be the
    /// same, and so must the sign of a zero.
    fn error_by_parts(&self, element: ScalarType, actual: C64) -> f64 {
        let error = |part: usize, actual_part: f64, rounded: f64| {
            let both_zero = actual_part == 0.0 && rounded == 0.0;
            match actual_part.is_finite() && rounded.is_finite() && !both_zero {
                true => {
                    let unit = self.unit(element, part);
                    let error = ((actual_part - rounded) / unit - self.lost[part]).abs();
                    error * (unit / ulp(element, self.floor)).min(1.0)
                }
                false if same(actual_part, rounded) => 0.0,
                false => f64::INFINITY,
            }
        };
        error(0, actual.re, self.rounded.re).max(error(1, actual.im, self.rounded.im))
    }

    /// The distance in the plane, in ulp of the magnitude. An infinity counts as the greatest number.
    fn error_by_magnitude(&self, element: ScalarType, actual: C64) -> f64 {
        let [_, greatest] = extremes(element);
        let finite = |x: f64| x.clamp(-greatest, greatest);
        let unit = ulp(element, finite(self.rounded.norm()));
        let parts = [(actual.re, self.rounded.re), (actual.im, self.rounded.im)];
        let overflows = self.rounded.is_infinite();
        let [re, im] = [0, 1].map(|part| match parts[part] {
            (actual, _) if actual.is_nan() => f64::INFINITY,
            // Beside a part that overflows, the magnitude is unknown.
            (_, rounded) if overflows && rounded.is_finite() => 0.0,
            (actual, rounded) => {
                let lost = self.lost[part] * (self.unit(element, part) / unit);
                (finite(actual) - finite(rounded)) / unit - lost
            }
        });
        re.hypot(im)
    }

    /// Whether the result is clearly nearest to a whole number that the manual calls small.
    fn is_small_and_whole(&self, element: ScalarType) -> bool {
        let small = if is_single(element) { 12 } else { 32 };
        let x = self.rounded.re;
        x.fract() == 0.0 && (1.0..2f64.powi(small)).contains(&x.abs()) && self.lost[0].abs() < 0.49
    }
}

/// Every function is within its bound, from the least subnormal numbers to the greatest.
pub fn functions_stay_within_their_bounds(device: &ArrayDevice) -> Verdict {
    let bytes = match env::var_os("MANAGED_CUDA_TEST_VALUES") {
        Some(path) => fs::read(&path)
            .map_err(|error| format!("{}: {error}", path.display()))?
            .leak(),
        None => VALUES,
    };
    let trials = parse(bytes).ok_or("the values are not what reference/generate.py writes")?;
    for (name, element, bound) in bounds::all() {
        let swept = |trial: &Trial<_>| (trial.name, trial.element) == (name, element);
        // Correctly rounded results are checked to the bit by the rest of the suite.
        if bound > 0.5 && !trials.iter().any(swept) {
            return Err(format!("there are no values for {name} of {element}"));
        }
    }
    let mut worst = BTreeMap::<_, BTreeMap<_, f64>>::new();
    let verdict = run(device, &trials, |trial, exact, actual| {
        let Trial { name, element, .. } = *trial;
        let error = match element.is_complex()
            && matches!(name, "mul" | "div" | "pow" | "exp_m1" | "ln_1p")
        {
            true => exact.error_by_magnitude(element, actual),
            false => exact.error_by_parts(element, actual),
        };
        let record = worst.entry(name).or_default().entry(element.name());
        let record = record.or_default();
        *record = record.max(error);
        let (real, rounded) = (element.is_float(), exact.rounded);
        let fault = if error > bound(name, element) {
            format!("{error:.2} ulp")
        } else if real
            && KEEP_WHOLE.contains(&name)
            && exact.is_small_and_whole(element)
            && actual != rounded
        {
            "not whole".into()
        } else if real && leaves_range(name, actual.re) {
            "out of range".into()
        } else {
            return None;
        };
        Some(format!("not ({:?}, {:?}): {fault}", rounded.re, rounded.im))
    });
    for (name, errors) in worst {
        println!("the largest errors of {name} on {device}: {errors:.2?}");
    }
    verdict
}

/// Whether a result lies where the function never does, so that its inverse would give NaN.
fn leaves_range(name: &str, result: f64) -> bool {
    match name {
        "sin" | "cos" | "tanh" | "erf" => result.abs() > 1.0,
        "cosh" => result < 1.0,
        "exp_m1" => result < -1.0,
        "exp" | "exp2" | "acos" | "acosh" => result < 0.0,
        _ => false,
    }
}
