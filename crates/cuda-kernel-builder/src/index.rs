//! Integer functions of a point's coordinates, and bounds on them.

use crate::{KernelBuilder, ScalarType, Term};
use cuda_kernel_ir::error::invalid;
use cuda_kernel_ir::fused::{Form, FormId, GuardId, MAX_INDEX, Operation, Quotient, Steps};
use cuda_kernel_ir::{Error, Result, require};

/// An affine function of the coordinates of a point, and of [quotients](Self::quotient) of such
/// functions. Unlike a [`Term`], the builder can see how it moves through memory.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Index<'k> {
    pub(crate) builder: &'k KernelBuilder,
    pub(crate) form: FormId,
}

/// The condition that some indexes are each within a range that starts at 0.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Guard<'k> {
    pub(crate) builder: &'k KernelBuilder,
    pub(crate) id: GuardId,
}

impl KernelBuilder {
    /// The point's coordinate along each axis of the domain.
    pub fn coordinates(&self) -> Vec<Index<'_>> {
        (0..self.rank)
            .map(|axis| self.checked_index(self.unit(axis)))
            .collect()
    }

    /// `offset + Σ index × factor`. Its size must stay within 2⁶².
    pub fn index<'k>(
        &'k self,
        offset: i64,
        terms: impl IntoIterator<Item = (Index<'k>, i64)>,
    ) -> Index<'k> {
        self.checked_index(self.combine(offset, &mut terms.into_iter()))
    }

    fn combine(
        &self,
        mut offset: i64,
        terms: &mut dyn Iterator<Item = (Index<'_>, i64)>,
    ) -> Result<FormId> {
        let mut steps = Steps::new();
        for (index, factor) in terms {
            self.require_same(index.builder)?;
            let form = &self.fused.borrow().forms[index.form];
            steps.resize(steps.len().max(form.steps.len()), 0);
            let sums = steps.iter_mut().zip(&form.steps);
            for (sum, part) in sums.chain([(&mut offset, &form.offset)]) {
                let added = part
                    .checked_mul(factor)
                    .and_then(|part| part.checked_add(*sum));
                *sum = added.ok_or_else(too_large)?;
            }
        }
        self.push_form(Form { offset, steps })
    }

    fn push_form(&self, mut form: Form) -> Result<FormId> {
        form.steps.truncate(form.significant_steps().len());
        match self.ranges.borrow().reach(&form) <= MAX_INDEX {
            true => Ok(self.fused.borrow_mut().push_form(form)),
            false => Err(too_large()),
        }
    }

    fn unit(&self, coordinate: usize) -> Result<FormId> {
        let steps = (0..=coordinate)
            .map(|n| i64::from(n == coordinate))
            .collect();
        self.push_form(Form { offset: 0, steps })
    }

    fn checked_index(&self, form: Result<FormId>) -> Index<'_> {
        match self.note(form) {
            Some(form) => Index {
                builder: self,
                form,
            },
            None => self.index(0, []),
        }
    }
}

fn too_large() -> Error {
    invalid("an index can exceed 2^62 in size".into())
}

impl<'k> Index<'k> {
    /// The index divided by a positive number and rounded down. Where the index is negative the
    /// result may be anything, so guard what depends on it there.
    pub fn quotient(self, divisor: u64) -> Self {
        let divide = || {
            require!(
                (1..=MAX_INDEX).contains(&divisor),
                "an index can be divided by 1 to 2^62, not by {divisor}"
            );
            let mut fused = self.builder.fused.borrow_mut();
            let coordinate = fused.domain.len() + fused.structure.quotients.len();
            fused.structure.quotients.push(Quotient {
                fold: None,
                dividend: self.form,
            });
            fused.divisors.push(divisor as i64);
            let dividend = &fused.forms[self.form];
            self.builder
                .ranges
                .borrow_mut()
                .add_quotient(dividend, divisor as i64);
            drop(fused);
            self.builder.unit(coordinate)
        };
        self.builder.checked_index(divide())
    }

    /// The condition `0 <= self < extent`, and that `parent` holds.
    pub fn within(self, extent: u64, parent: Option<Guard<'k>>) -> Guard<'k> {
        let builder = self.builder;
        let parent =
            parent.filter(|parent| builder.note(builder.require_same(parent.builder)).is_some());
        let (parent, extent) = (
            parent.map(|parent| parent.id),
            extent.min(MAX_INDEX + 1) as i64,
        );
        let id = builder
            .fused
            .borrow_mut()
            .push_guard(parent, self.form, extent);
        Guard { builder, id }
    }

    /// The index as an `I64` term.
    pub fn term(self) -> Term<'k> {
        self.builder
            .term(ScalarType::I64.into(), Operation::Index(self.form))
    }
}

impl<'k> Guard<'k> {
    /// The condition as a `Bool` term.
    pub fn term(self) -> Term<'k> {
        self.builder
            .term(ScalarType::Bool.into(), Operation::Holds(self.id))
    }
}
