//! The box around the middle of a domain in which no edge is met.
//!
//! There each guard has one answer, each quotient one value, and each fold leaves its operand as it
//! is. So every form is an affine function of the domain's coordinates alone.

use std::ops::Range;

use crate::fused::{Form, FusedKernel};

pub(super) struct Interior {
    /// The coordinates along each axis. None is empty.
    pub(super) bounds: Vec<Range<i64>>,
    /// Whether each guard holds.
    pub(super) guards: Vec<bool>,
    middle: Vec<i64>,
    /// What each quotient is.
    quotients: Vec<Form>,
}

impl Interior {
    /// The interior, unless some edge runs across several axes. The domain must have a point.
    pub(super) fn of(kernel: &FusedKernel) -> Option<Self> {
        let extents = kernel.domain.iter().map(|&extent| extent as i64);
        let mut interior = Self {
            bounds: extents.clone().map(|extent| 0..extent).collect(),
            guards: Vec::new(),
            middle: extents.map(|extent| extent / 2).collect(),
            quotients: Vec::new(),
        };
        for (quotient, &divisor) in kernel.structure.quotients.iter().zip(&kernel.divisors) {
            let dividend = interior.affine(&kernel.forms[quotient.dividend])?;
            let whole = interior.at_middle(&dividend).div_euclid(divisor.into());
            let first = whole * i128::from(divisor);
            interior.confine(&dividend, first..first + i128::from(divisor))?;
            interior.quotients.push(match quotient.fold {
                Some(_) => (whole == 0).then_some(dividend)?,
                None => Form {
                    offset: whole.try_into().ok()?,
                    ..Form::default()
                },
            });
        }
        for (guard, &extent) in kernel.structure.guards.iter().zip(&kernel.extents) {
            let mut holds = guard.parent.is_none_or(|parent| interior.guards[parent]);
            if holds {
                let (form, extent) = (interior.affine(&kernel.forms[guard.form])?, extent.into());
                let (value, far) = (interior.at_middle(&form), i128::from(u64::MAX));
                let sides = [0..extent, -far..0, extent..far];
                holds = sides[0].contains(&value);
                interior.confine(&form, sides.into_iter().find(|side| side.contains(&value))?)?;
            }
            interior.guards.push(holds);
        }
        Some(interior)
    }

    /// A form as it is within the interior, with a step for each axis.
    pub(super) fn affine(&self, form: &Form) -> Option<Form> {
        let rank = self.bounds.len();
        let mut sum = form.widened(rank);
        for (quotient, &factor) in self.quotients.iter().zip(form.steps.iter().skip(rank)) {
            sum.offset = sum
                .offset
                .checked_add(quotient.offset.checked_mul(factor)?)?;
            for (step, own) in sum.steps.iter_mut().zip(&quotient.steps) {
                *step = step.checked_add(own.checked_mul(factor)?)?;
            }
        }
        Some(sum)
    }

    fn at_middle(&self, form: &Form) -> i128 {
        let terms = form.steps.iter().zip(&self.middle);
        terms.fold(form.offset.into(), |sum, (&step, &at)| {
            sum + i128::from(step) * i128::from(at)
        })
    }

    /// Shrinks the box until an affine form stays within `values`, as it does at the middle.
    fn confine(&mut self, form: &Form, values: Range<i128>) -> Option<()> {
        let mut moving = (0..self.bounds.len()).filter(|&axis| form.steps[axis] != 0);
        let Some(axis) = moving.next() else {
            return Some(());
        };
        if moving.next().is_some() {
            return None;
        }
        let (value, step) = (self.at_middle(form), i128::from(form.steps[axis]));
        let mut room = [value - values.start, values.end - 1 - value].map(|room| room / step.abs());
        if step < 0 {
            room.reverse();
        }
        let (middle, bounds) = (i128::from(self.middle[axis]), &mut self.bounds[axis]);
        bounds.start = (middle - room[0]).max(bounds.start.into()) as i64;
        bounds.end = (middle + room[1] + 1).min(bounds.end.into()) as i64;
        Some(())
    }
}
