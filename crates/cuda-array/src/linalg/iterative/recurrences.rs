//! The methods that keep a few vectors: conjugate gradients and BiCGSTAB.
//!
//! Each step computes `go`, which says whether it is still wanted and possible. Where it is not, the
//! step has length zero and leaves the rest of the state as it is, so the check finds the cause.

use super::run::{Run, read};
use crate::linalg::{Field, conjugated, like};
use crate::loops::evaluated;
use crate::{Array, ErrorKind, Loop, LoopState, Result};

/// Takes the steps between two checks.
enum Stepper<S> {
    Unused,
    Traced(Box<Loop<S>>),
    /// An operator needs elements, as one that launches a kernel does.
    Plain,
}

impl<S: LoopState> Stepper<S> {
    /// `step` is the same at each call.
    fn take(&mut self, count: usize, state: S, step: impl Fn(S) -> Result<S>) -> Result<S> {
        if let Self::Unused = self {
            let traced = Loop::new(state.clone(), |state, _| step(state));
            *self = traced.map_or(Self::Plain, |traced| Self::Traced(Box::new(traced)));
        }
        let Self::Traced(traced) = self else {
            return (0..count).try_fold(state, |state, _| evaluated(step(state)?));
        };
        traced.set_state(state)?;
        traced.run(count).cloned()
    }
}

fn dot<T: Field>(a: &Array<T>, b: &Array<T>) -> Result<Array<T>> {
    (conjugated(a) * b).sum(..)
}

fn real_dot<T: Field>(a: &Array<T>, b: &Array<T>) -> Result<Array<T::Float>> {
    (conjugated(a) * b).cast::<T::Float>().sum(..)
}

fn squares<T: Field>(a: &Array<T>) -> Result<Array<T::Float>> {
    a.norm_sqr().sum(..)
}

pub(super) fn conjugate_gradients<T: Field>(
    run: &mut Run<'_, '_, T>,
    r: Array<T>,
) -> Result<Array<T>> {
    let is_plain = run.settings.preconditioner.is_none();
    // The preconditioned residual, and the products of the residual with itself and with that.
    let measure = |run: &Run<'_, '_, T>, r: &Array<T>| -> Result<_> {
        let (z, rr) = (run.precondition(r)?, squares(r)?);
        let rz = if is_plain {
            rr.clone()
        } else {
            real_dot(r, &z)?
        };
        Ok((z, rr, rz))
    };
    let (x, (p, rr, rz)) = (like(&r, 0.0), measure(run, &r)?);
    let (zero, goal) = (T::Float::default(), like(&rr, run.goal * run.goal));
    let none = like(&rr, 0.0).eval()?;
    let mut state = ([x, r, p], [rr, rz, none.clone(), none.clone()]);
    let mut stepper = Stepper::Unused;
    loop {
        let queued = run.steps_to_check();
        state = stepper.take(queued, state, |([x, r, p], [rr, before, _, taken])| {
            let q = run.apply(&p)?;
            let pq = real_dot(&p, &q)?;
            let go = rr.greater(&goal)? & pq.greater(zero)? & before.greater(zero)?;
            let alpha = go.select(&before / &pq, zero)?.cast::<T>();
            let (x, r) = (x + &p * &alpha, r - q * alpha);
            let (z, rr, rz) = measure(run, &r)?;
            let p = go.select(z + &p * (&rz / before).cast::<T>(), p)?;
            Ok(([x, r, p], [rr, rz, pq, taken + go.cast::<T::Float>()]))
        })?;
        let [rr, rz, pq, taken] = read(state.1.each_ref())?;
        state.1[3] = none.clone();
        run.require_finite([rr, rz, pq])?;
        if rr.sqrt() > run.goal && (pq <= 0.0 || rz <= 0.0) {
            let what = if rz <= 0.0 {
                "preconditioner"
            } else {
                "matrix"
            };
            let problem = format_args!(
                "the {what} is not positive definite: it is singular, or else indefinite, which `gmres` allows"
            );
            return Err(run.failure(ErrorKind::Singular, problem));
        }
        if !run.advance(taken as usize, queued, rr.sqrt()) {
            return Ok(state.0[0].clone());
        }
    }
}

/// A breakdown, where a divisor is zero, ends the round. The next has another shadow.
pub(super) fn bicgstab<T: Field>(run: &mut Run<'_, '_, T>, r: Array<T>) -> Result<Array<T>> {
    let (shadow, zero) = (r.clone(), T::default());
    let (rr, rho) = (squares(&r)?, dot(&r, &r)?);
    let (goal, none) = (like(&rr, run.goal * run.goal), like(&rr, 0.0).eval()?);
    let mut state = ([like(&r, 0.0), r.clone(), r, rho], [rr, none.clone()]);
    let mut stepper = Stepper::Unused;
    loop {
        let queued = run.steps_to_check();
        state = stepper.take(queued, state, |([x, r, p, rho], [rr, taken])| {
            let y = run.precondition(&p)?;
            let v = run.apply(&y)?;
            let along = dot(&shadow, &v)?;
            let go = rr.greater(&goal)? & rho.not_equal(zero)? & along.not_equal(zero)?;
            let alpha = go.select(&rho / along, zero)?;
            let s = &r - &v * &alpha;
            let z = run.precondition(&s)?;
            let t = run.apply(&z)?;
            let tt = squares(&t)?.cast::<T>();
            let omega = (&go & tt.not_equal(zero)?).select(dot(&t, &s)? / tt, zero)?;
            let (x, r) = (x + (y * &alpha + z * &omega), s - t * &omega);

            let (turns, next) = (omega.not_equal(zero)?, dot(&shadow, &r)?);
            let beta = (&next / &rho) * (alpha / &omega);
            let p = turns.select(&r + (&p - v * omega) * beta, p)?;
            let (rr, rho) = (squares(&r)?, turns.select(next, zero)?);
            Ok(([x, r, p, rho], [rr, taken + go.cast::<T::Float>()]))
        })?;
        let [rr, taken] = read(state.1.each_ref())?;
        state.1[1] = none.clone();
        run.require_finite([rr])?;
        if !run.advance(taken as usize, queued, rr.sqrt()) {
            return Ok(state.0[0].clone());
        }
    }
}
