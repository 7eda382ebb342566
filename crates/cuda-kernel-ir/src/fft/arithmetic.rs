//! Butterflies and roots of unity, as straight-line code. All transforms here are forward ones.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2};

use crate::ScalarType::{self, F32, I32};
use crate::UnaryOp;
use crate::thread::{Build, Expr, Name, Statement};

/// A complex number whose parts are variables, or as cheap.
#[derive(Clone)]
pub(super) struct Complex {
    pub(super) re: Expr,
    pub(super) im: Expr,
}

pub(super) fn negated(x: &Expr) -> Expr {
    x.unary(UnaryOp::Neg)
}

impl Complex {
    pub(super) fn of(value: &Expr) -> Self {
        let (re, im) = (value.part(0), value.part(1));
        Self { re, im }
    }

    /// With its parts exchanged on both sides, a forward transform is an inverse one.
    pub(super) fn swapped(self) -> Self {
        let (im, re) = (self.re, self.im);
        Self { re, im }
    }

    pub(super) fn conjugate(&self) -> Self {
        let (re, im) = (self.re.clone(), negated(&self.im));
        Self { re, im }
    }

    pub(super) fn times_minus_i(&self) -> Self {
        let (re, im) = (self.im.clone(), negated(&self.re));
        Self { re, im }
    }
}

/// The cosine and the sine of `k / n` of a turn, from an angle of at most an eighth.
fn cosine_and_sine(k: usize, n: usize) -> [f64; 2] {
    let quarters = (4 * k + n / 2) / n;
    let angle = FRAC_PI_2 * ((4 * k) as f64 - (quarters * n) as f64) / n as f64;
    let (cosine, sine) = (libm::cos(angle), libm::sin(angle));
    [
        [cosine, sine],
        [-sine, cosine],
        [-cosine, -sine],
        [sine, -cosine],
    ][quarters % 4]
}

/// Statements, each of which defines a variable with a new name.
pub(super) struct Code {
    pub(super) body: Vec<Statement>,
    /// `F32` or `F64`.
    pub(super) real: ScalarType,
    names: usize,
}

impl Build for Code {
    fn statements(&mut self) -> &mut Vec<Statement> {
        &mut self.body
    }
}

impl Code {
    pub(super) fn new(real: ScalarType) -> Self {
        let (body, names) = (Vec::new(), 0);
        Self { body, real, names }
    }

    pub(super) fn name(&mut self) -> Name {
        self.names += 1;
        ("z", self.names).into()
    }

    pub(super) fn keep(&mut self, value: Expr) -> Expr {
        let name = self.name();
        self.define(name, value)
    }

    pub(super) fn number(&self, value: f64) -> Expr {
        match self.real {
            F32 => Expr::constant(value as f32),
            _ => Expr::constant(value),
        }
    }

    pub(super) fn complex(&mut self, re: Expr, im: Expr) -> Complex {
        let (re, im) = (self.keep(re), self.keep(im));
        Complex { re, im }
    }

    pub(super) fn add(&mut self, a: &Complex, b: &Complex) -> Complex {
        self.complex(&a.re + &b.re, &a.im + &b.im)
    }

    pub(super) fn sub(&mut self, a: &Complex, b: &Complex) -> Complex {
        self.complex(&a.re - &b.re, &a.im - &b.im)
    }

    pub(super) fn mul(&mut self, a: &Complex, b: &Complex) -> Complex {
        let re = a.re.mul_add(&b.re, &negated(&(&a.im * &b.im)));
        self.complex(re, a.re.mul_add(&b.im, &(&a.im * &b.re)))
    }

    /// `a * b + c`.
    pub(super) fn mul_add(&mut self, a: &Complex, b: &Complex, c: &Complex) -> Complex {
        let re = a.re.mul_add(&b.re, &negated(&a.im).mul_add(&b.im, &c.re));
        self.complex(re, a.re.mul_add(&b.im, &a.im.mul_add(&b.re, &c.im)))
    }

    /// `a * factor`, plus any `addend`.
    pub(super) fn scale(&mut self, a: &Complex, factor: f64, addend: Option<&Complex>) -> Complex {
        let by = self.number(factor);
        match addend {
            Some(c) => self.complex(a.re.mul_add(&by, &c.re), a.im.mul_add(&by, &c.im)),
            None => self.complex(&a.re * &by, &a.im * &by),
        }
    }

    /// `a * exp(-2πi k/n)`.
    pub(super) fn rotate(&mut self, a: &Complex, k: usize, n: usize) -> Complex {
        if !(8 * k).is_multiple_of(n) {
            let [re, im] = cosine_and_sine(k, n);
            let (re, im) = (self.number(re), self.number(-im));
            return self.mul(a, &Complex { re, im });
        }
        let eighths = 8 * k / n % 8;
        let a = (0..eighths / 2).fold(a.clone(), |a, _| a.times_minus_i());
        if eighths.is_multiple_of(2) {
            return a;
        }
        let diagonal = self.add(&a, &a.times_minus_i());
        self.scale(&diagonal, FRAC_1_SQRT_2, None)
    }

    /// `exp(-2πi k/n)` for a `u32` that is at most `most`.
    pub(super) fn root(&mut self, k: &Expr, n: usize, most: usize) -> Complex {
        let quarters = (8 * most > n).then(|| self.keep((k * 4 + n / 2) / n));
        let rest = (quarters.as_ref()).map_or_else(|| k * 4, |quarters| k * 4 - quarters * n);
        let angle = rest.to(I32).to(self.real) * self.number(FRAC_PI_2 / n as f64);
        let x = self.keep(angle);
        let square = self.keep(&x * &x);

        // Taylor's series, up to the first term that no longer counts.
        let largest = FRAC_PI_2 * (4.0 * most as f64 / n as f64).min(0.5);
        let negligible = if self.real == F32 { 4e-9 } else { 8e-18 };
        let mut coefficients = vec![1.0f64];
        while let (power, Some(&last)) = (coefficients.len(), coefficients.last())
            && (power < 4 || last.abs() / power as f64 * largest.powi(power as i32) > negligible)
        {
            coefficients.push(last / power as f64 * if power % 2 == 0 { -1.0 } else { 1.0 });
        }
        let series = |first: usize| {
            let terms = coefficients[first..].iter().step_by(2).rev();
            let terms = terms.map(|&coefficient| self.number(coefficient));
            let sum = terms.reduce(|sum, term| sum.mul_add(&square, &term));
            sum.expect("at least four terms")
        };
        let (cosine, sine) = (series(0), (&x * &square).mul_add(&series(3), &x));
        let near = self.complex(cosine, negated(&sine));
        let Some(quarters) = quarters else {
            return near;
        };

        let choose = |code: &mut Self, bit: usize, then: Complex, otherwise: Complex| {
            let is_set = (&quarters & bit).differs(0);
            let re = is_set.select(then.re, otherwise.re);
            code.complex(re, is_set.select(then.im, otherwise.im))
        };
        let turned = choose(self, 1, near.times_minus_i(), near);
        match 8 * most + 4 >= 3 * n {
            true => choose(self, 2, turned.times_minus_i().times_minus_i(), turned),
            false => turned,
        }
    }

    /// Multiplies point `r` by `exp(-2πi kr/n)`, where `k * points.len() < n`. Two of the factors are
    /// computed afresh, so that none is more than three products away from an exact one.
    pub(super) fn twiddle(&mut self, points: &mut [Complex], k: &Expr, n: usize) {
        let most = n / points.len() - 1;
        let mut powers: Vec<Complex> = Vec::new();
        for (r, point) in points.iter_mut().enumerate().skip(1) {
            let power = match r {
                1 | 4 => self.root(&(k * r), n, most * r),
                2 | 3 => self.mul(&powers[r - 2], &powers[0]),
                _ if r % 4 == 0 => self.mul(&powers[r - 5], &powers[3]),
                _ => self.mul(&powers[r - r % 4 - 1], &powers[r % 4 - 1]),
            };
            *point = self.mul(point, &power);
            powers.push(power);
        }
    }

    /// The transform of a few points.
    pub(super) fn butterfly(&mut self, x: &[Complex]) -> Vec<Complex> {
        let n = x.len();
        let divides = |&factor: &usize| factor < n && n.is_multiple_of(factor);
        let Some(a) = [4, 2, 3].into_iter().find(divides) else {
            return self.prime_butterfly(x);
        };
        // Coprime factors need no twiddles (Good and Thomas).
        let (b, coprime) = (n / a, !(n / a).is_multiple_of(if a == 3 { 3 } else { 2 }));
        let mut inner = Vec::new();
        for j in 0..b {
            let start = if coprime { a * j } else { j };
            let points: Vec<_> = (0..a).map(|i| x[(start + b * i) % n].clone()).collect();
            inner.push(self.butterfly(&points));
        }
        let across = |k: usize| {
            let turns = |j: usize| if coprime { 0 } else { j * k };
            let points = (0..b).map(|j| self.rotate(&inner[j][k], turns(j), n));
            let points: Vec<_> = points.collect();
            self.butterfly(&points)
        };
        let outer: Vec<_> = (0..a).map(across).collect();
        let pick = |k: usize| outer[k % a][if coprime { k % b } else { k / a }].clone();
        (0..n).map(pick).collect()
    }

    /// Points that mirror each other share their cosines and their sines.
    fn prime_butterfly(&mut self, x: &[Complex]) -> Vec<Complex> {
        let n = x.len();
        if let [a, b] = x {
            return vec![self.add(a, b), self.sub(a, b)];
        }
        let pairs =
            (1..=n / 2).map(|j| (j, self.add(&x[j], &x[n - j]), self.sub(&x[j], &x[n - j])));
        let pairs: Vec<_> = pairs.collect();
        let total = (pairs.iter()).fold(x[0].clone(), |total, pair| self.add(&total, &pair.1));
        let mut result = vec![total; n];
        for k in 1..=n / 2 {
            let (mut even, mut odd) = (x[0].clone(), None);
            for (j, sum, difference) in &pairs {
                let [cosine, sine] = cosine_and_sine(j * k % n, n);
                even = self.scale(sum, cosine, Some(&even));
                odd = Some(self.scale(difference, sine, odd.as_ref()));
            }
            let odd = odd.expect("there is a pair").times_minus_i();
            (result[k], result[n - k]) = (self.add(&even, &odd), self.sub(&even, &odd));
        }
        result
    }
}
