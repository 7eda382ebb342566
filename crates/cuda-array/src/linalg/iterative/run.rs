//! What the methods share: the rounds, the count of steps, and the failures.

use std::fmt::Display;

use cuda_kernel_ir::BinaryOp;

use super::{Iteration, Operator, Solution};
use crate::error::require;
use crate::linalg::{Field, epsilon};
use crate::{Array, DeviceKind, Error, ErrorKind, Float, Result};

/// Takes steps from a residual of length 1, and returns the correction.
pub(super) type Method<T> = fn(&mut Run<'_, '_, T>, Array<T>) -> Result<Array<T>>;

pub(super) struct Run<'r, 'a, T> {
    name: &'static str,
    pub(super) settings: Iteration<'a, T>,
    a: &'r dyn Operator<T>,
    max_steps: usize,
    check_every: usize,
    steps: usize,
    /// The residual at the start of the round.
    start: f64,
    pub(super) goal: f64,
}

/// Waits for some arrays of rank 0.
pub(super) fn read<F: Float, const N: usize>(numbers: [&Array<F>; N]) -> Result<[f64; N]> {
    let values = Array::stack(0, numbers)?.into_vec()?;
    Ok(std::array::from_fn(|at| values[at].approximate()))
}

fn item<F: Float>(number: &Array<F>) -> Result<f64> {
    Ok(number.item()?.approximate())
}

fn with_real<T>(array: &Array<T>, op: BinaryOp, value: f64) -> Array<T> {
    Array::from_expr(array.expr.with_real(op, value))
}

/// Waits for the Euclidean length, in which no square overflows or vanishes.
fn length<T: Field>(vector: &Array<T>) -> Result<f64> {
    if vector.is_empty() {
        return Ok(0.0);
    }
    let largest = item(&vector.abs().max(..)?)?;
    if largest == 0.0 || !largest.is_finite() {
        return Ok(largest);
    }
    let squares = with_real(vector, BinaryOp::Div, largest)
        .norm_sqr()
        .sum(..)?;
    Ok(largest * item(&squares)?.sqrt())
}

impl<'r, 'a, T: Field> Run<'r, 'a, T> {
    pub(super) fn solve(
        name: &'static str,
        settings: Iteration<'a, T>,
        a: &'r dyn Operator<T>,
        b: &Array<T>,
        method: Method<T>,
    ) -> Result<Solution<T>> {
        let tolerance = settings.tolerance;
        require!(
            (0.0..).contains(&tolerance),
            "{name}: the tolerance must be at least 0, not {tolerance}"
        );
        let usual = if b.device().kind() == DeviceKind::Cpu {
            1
        } else {
            16
        };
        let check_every = settings.check_every.unwrap_or(usual);
        require!(check_every > 0, "{name}: `check_every` must be at least 1");
        require!(settings.restart > 0, "{name}: `restart` must be at least 1");
        let usual = b.len().saturating_mul(10).clamp(1000, 100_000);
        let mut run = Self {
            name,
            max_steps: settings.max_steps.unwrap_or(usual),
            // Single precision counts this far exactly.
            check_every: check_every.min(1 << 24),
            settings,
            a,
            steps: 0,
            start: f64::INFINITY,
            goal: 0.0,
        };
        run.rounds(&b.eval()?, method)
    }

    fn rounds(&mut self, b: &Array<T>, method: Method<T>) -> Result<Solution<T>> {
        let (zeros, size) = (Array::zeros(b.device(), b.shape())?, length(b)?);
        if !size.is_finite() {
            return Err(self.failure(
                ErrorKind::NotFinite,
                "the right-hand side holds a NaN or an infinity",
            ));
        }
        let (mut x, mut r) = match self.settings.initial.take() {
            Some(x) if size > 0.0 => {
                let x = self.shaped_like(b, "the first guess", x)?.eval()?;
                let r = b - self.apply(&x)?;
                (x, r)
            }
            _ => (zeros, b.clone()),
        };
        let (tolerance, mut margin) = (self.settings.tolerance, 1.0);
        loop {
            let distance = length(&r.eval()?)?;
            let (steps, residual) = (self.steps, if size > 0.0 { distance / size } else { 0.0 });
            self.require_finite([residual])?;
            (self.settings.progress)(steps, residual);
            let is_over = steps >= self.max_steps || residual >= self.start;
            if residual <= tolerance || is_over && self.settings.accept_last {
                return Ok(Solution { x, steps, residual });
            } else if is_over {
                return Err(self.no_convergence(residual));
            }
            (self.start, self.goal) = (residual, epsilon::<T>().max(margin * tolerance / residual));
            // A round that only just reached its goal has left the true residual short of it.
            margin = 0.5;
            let correction = method(self, with_real(&r, BinaryOp::Div, distance).eval()?)?;
            x = (x + with_real(&correction, BinaryOp::Mul, distance)).eval()?;
            r = b - self.apply(&x)?;
        }
    }

    fn shaped_like(&self, model: &Array<T>, what: &str, array: Array<T>) -> Result<Array<T>> {
        model.expr.require_same_device(self.name, &array.expr)?;
        require!(
            array.shape() == model.shape(),
            "{}: {what} has shape {:?}, but the right-hand side has shape {:?}",
            self.name,
            array.shape(),
            model.shape()
        );
        Ok(array)
    }

    pub(super) fn apply(&self, x: &Array<T>) -> Result<Array<T>> {
        self.shaped_like(x, "the matrix's product", self.a.apply(x)?)
    }

    pub(super) fn precondition(&self, x: &Array<T>) -> Result<Array<T>> {
        match &self.settings.preconditioner {
            Some(inverse) => self.shaped_like(x, "the preconditioner's product", inverse.apply(x)?),
            None => Ok(x.clone()),
        }
    }

    /// How many steps to queue before the next check.
    pub(super) fn steps_to_check(&self) -> usize {
        self.check_every.min(self.max_steps - self.steps)
    }

    /// Counts the steps that were `taken` of those `queued`, after which the round's residual has this
    /// `length`. Returns whether the round goes on.
    pub(super) fn advance(&mut self, taken: usize, queued: usize, length: f64) -> bool {
        self.steps += taken;
        let goes_on = taken == queued && length > self.goal && self.steps < self.max_steps;
        if goes_on {
            (self.settings.progress)(self.steps, length * self.start);
        }
        goes_on
    }

    pub(super) fn failure(&self, kind: ErrorKind, problem: impl Display) -> Error {
        Error::new(kind, format!("{}: {problem}", self.name))
    }

    pub(super) fn require_finite(&self, numbers: impl IntoIterator<Item = f64>) -> Result<()> {
        if numbers.into_iter().all(f64::is_finite) {
            return Ok(());
        }
        let problem = "a NaN or an infinity appeared: the matrix, the preconditioner or the first guess \
                       holds one, or the iteration has diverged";
        Err(self.failure(ErrorKind::NotFinite, problem))
    }

    fn no_convergence(&self, residual: f64) -> Error {
        let (steps, tolerance) = (self.steps, self.settings.tolerance);
        let reached =
            format!("{residual:.2e} after {steps} steps, above the tolerance of {tolerance:.2e}");
        let problem = match steps >= self.max_steps {
            true if residual > self.start => format!(
                "the residual has grown to {reached}; unless that was too few steps, the matrix is \
                 singular or unsuited to this method"
            ),
            true => format!(
                "the residual is still {reached}; raise `max_steps`, or give a preconditioner"
            ),
            false => format!(
                "the residual has stopped falling at {reached}; the matrix is singular, too ill-conditioned \
                 for {}, or unsuited to this method",
                crate::element::type_of::<T>()
            ),
        };
        self.failure(ErrorKind::NoConvergence, problem)
    }
}
