//! Takes the checks of indices out of innermost loops, where they keep compilers from unrolling.
//!
//! Such a loop is lowered twice. The fast version runs if a test before it passes, and otherwise the
//! checked one does, so a panic is the same as ever.
//!
//! - An index that is made of sums and products of the counter and of numbers from before the loop
//!   only grows with the counter. So the test is of its last value, computed without overflow.
//! - In a safe loop that only reads, any other index is clamped instead. If one was too large, the
//!   variables are put back and the checked version runs.

use cuda_kernel_ir::ScalarType::U64;
use cuda_kernel_ir::thread::{self, Build, Space, Statement, Unroll};

use super::arithmetic::exact_range;
use super::flow::{Counting, Round};
use super::number::{Number, Origin, Range};
use super::value::Place;
use super::{Flow, Lowering};
use crate::describe::tree::Operator::{Le, Lt, Sub};

/// Operands up to this size leave room for a few products of two in 64 bits.
const SMALL: i128 = 1 << 31;
/// The depth of the formulas that are examined.
const DEEPEST: usize = 8;

#[derive(Clone, Default)]
pub(super) struct Versioning {
    /// Numbers with a lower id are from before the loop.
    started_at: usize,
    counter: usize,
    /// Whether growing indices go unchecked.
    is_fast: bool,
    /// Where the fast version clamps other indices, whether all have been within bounds.
    all_inside: Option<Place>,
    /// The growing indices and the others, each with its length.
    growing: Vec<[Number; 2]>,
    others: Vec<[Number; 2]>,
    has_loop: bool,
    /// Whether it has `unsafe` code, which may count on a check that clamping would put off.
    is_trusting: bool,
}

impl Versioning {
    /// The range of an index if no operand is above `limit`, provided that no step of it can wrap.
    fn range(&self, index: &Number, limit: i128, depth: usize) -> Option<Range> {
        if index.id < self.started_at || index.id == self.counter {
            return Some(Range::new(
                0,
                if index.constant().is_some() {
                    index.range.high
                } else {
                    index.range.high.min(limit)
                },
            ));
        }
        let Origin::Formula(operator, a, b) = index.origin.as_deref()? else {
            return None;
        };
        let depth = depth.checked_sub(1)?;
        let (a, b) = (self.range(a, limit, depth)?, self.range(b, limit, depth)?);
        exact_range(a, *operator, b, 64).filter(|range| range.fits(U64))
    }

    /// The greatest size of operands for which an index grows with the counter.
    fn limit(&self, index: &Number) -> Option<i128> {
        [u64::MAX.into(), SMALL]
            .into_iter()
            .find(|&limit| self.range(index, limit, DEEPEST).is_some())
    }
}

/// The private variables that statements store to, if they can be run again: they do not leave,
/// cannot loop for ever, and change nothing else.
fn changed_variables(
    statements: &[Statement],
    labels: &[thread::Name],
    changed: &mut Vec<thread::Place>,
) -> bool {
    statements.iter().all(|statement| match statement {
        Statement::Let(..) | Statement::Declare(_) => true,
        Statement::Store(place, _) => {
            let (memory, is_lanes) = (
                place.memory(),
                matches!(place.memory().ty, thread::Type::Run(..)),
            );
            if !is_lanes && !changed.iter().any(|known| known.memory() == memory) {
                changed.push(place.clone());
            }
            memory.space == Space::Private && memory.rank() == 0
        }
        Statement::Block(label, body) => {
            changed_variables(body, &[labels, label.as_slice()].concat(), changed)
        }
        Statement::If(_, then, otherwise) => {
            changed_variables(then, labels, changed)
                && changed_variables(otherwise, labels, changed)
        }
        Statement::For(_, body) => changed_variables(body, labels, changed),
        Statement::Leave(label) => labels.contains(label),
        _ => false,
    })
}

impl Lowering {
    /// Panics unless an index is below a length. Returns the index to use.
    pub(super) fn check_index(&mut self, index: &Number, len: &Number) -> Flow<Number> {
        let is_open = !self.proves(index, 1, len) && !self.proves(len, 0, index);
        if let Some(version) = self
            .versioning
            .as_mut()
            .filter(|version| is_open && len.id < version.started_at)
        {
            let is_growing = version.limit(index).is_some();
            (if is_growing {
                &mut version.growing
            } else {
                &mut version.others
            })
            .push([index.clone(), len.clone()]);
            if is_growing && version.is_fast {
                self.know(index, 1, len);
                return Ok(index.clone());
            } else if let Some(all_inside) = version.all_inside.clone() {
                let (so_far, is_inside) =
                    (self.load_number(&all_inside)?, self.compare(index, Lt, len));
                let still = self.connect(&so_far, true, &is_inside);
                self.assign(&all_inside, &still.into())?;
                return Ok(self.select(&is_inside, index, &Number::size(0)));
            }
        }
        let is_inside = self.compare(index, Lt, len);
        let format = |v: &[_]| format!("index {} is outside length {}", v[0], v[1]);
        self.require(&is_inside, format, &[index.clone(), len.clone()])?;
        Ok(index.clone())
    }

    /// Keeps the loop that is being lowered from running on after an index was out of bounds.
    pub(super) fn forbid_clamping(&mut self) {
        if let Some(version) = &mut self.versioning {
            version.is_trusting = true;
        }
    }

    /// Lowers a loop inside one that might have had two versions.
    pub(super) fn inner_loop<T>(&mut self, inside: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let outer = self.versioning.take();
        let result = inside(self);
        self.versioning = outer.map(|outer| Versioning {
            has_loop: true,
            ..outer
        });
        result
    }

    /// One version of a loop, and the checks that it met.
    fn version(
        &mut self,
        counting: &Counting,
        plan: Versioning,
        round: Round<'_>,
    ) -> Flow<(Statement, Versioning)> {
        let started_at = self.tick();
        let whole = self.counted(counting, Unroll::Freely, &mut |this, counter| {
            this.versioning = Some(Versioning {
                started_at,
                counter: counter.id,
                ..plan.clone()
            });
            round(this, counter)
        })?;
        Ok((whole, self.versioning.take().unwrap_or_default()))
    }

    /// Adds a loop of the kernel's own.
    pub(super) fn user_loop(&mut self, counting: &Counting, round: Round<'_>) -> Flow<()> {
        if self.proves(&counting.end, 0, &counting.start) {
            return Ok(());
        }
        self.inner_loop(|this| {
            let (checked, seen) = this.version(counting, Versioning::default(), round)?;
            if !seen.has_loop && !this.is_uniform {
                if !seen.others.is_empty()
                    && !seen.is_trusting
                    && this.clamped(counting, &checked, round)?
                {
                    return Ok(());
                } else if !seen.growing.is_empty() {
                    let (fast, seen) = this.version(
                        counting,
                        Versioning {
                            is_fast: true,
                            ..Versioning::default()
                        },
                        round,
                    )?;
                    let is_safe = this.precondition(counting, &seen);
                    this.push(Statement::If(
                        is_safe.expr,
                        vec![fast],
                        vec![rolled(checked)],
                    ));
                    return Ok(());
                }
            }
            this.push(checked);
            Ok(())
        })
    }

    /// Adds the loop with a version that clamps, unless that could not be undone.
    fn clamped(
        &mut self,
        counting: &Counting,
        checked: &Statement,
        round: Round<'_>,
    ) -> Flow<bool> {
        let all_inside = self.stored(&Number::truth(true).into(), false)?;
        let plan = Versioning {
            is_fast: true,
            all_inside: Some(all_inside.clone()),
            ..Versioning::default()
        };
        let (earlier, mut changed) = (self.declarations.len(), Vec::new());
        let (fast, seen) = self.version(counting, plan, round)?;
        if !changed_variables(std::slice::from_ref(&fast), &[], &mut changed) {
            return Ok(false);
        }
        changed.retain(|place| !self.declarations[earlier..].contains(place.memory()));
        let mut restore = Vec::new();
        for place in changed {
            let name = self.new_name("saved");
            restore.push(Statement::Store(
                place.clone(),
                self.define(name, place.load()),
            ));
        }
        restore.push(rolled(checked.clone()));
        let is_safe = self.precondition(counting, &seen);
        self.push(Statement::If(is_safe.expr.clone(), vec![fast], Vec::new()));
        let all_inside = self.load_number(&all_inside)?;
        self.push(Statement::If(
            !is_safe.expr.and(all_inside.expr),
            restore,
            Vec::new(),
        ));
        Ok(true)
    }

    /// Whether every growing index stays within bounds, and every other has an element to fall on.
    fn precondition(&mut self, counting: &Counting, seen: &Versioning) -> Number {
        self.has_versions = true;
        let end = self.cast(&counting.end, U64);
        let (last, mut tests) = (self.wrapping(&end, Sub, &Number::size(1)), Vec::new());
        for [index, len] in &seen.growing {
            let limit = Number::whole(U64, seen.limit(index).expect("it grows"));
            let greatest = self.last_value(index, seen, [&last, &limit], &mut tests);
            tests.push(self.compare(&greatest, Lt, len));
        }
        for [_, len] in seen.others.iter().filter(|_| seen.all_inside.is_some()) {
            tests.push(self.compare(&Number::size(0), Lt, len));
        }
        tests.iter().fold(Number::truth(true), |all, test| {
            self.connect(&all, true, test)
        })
    }

    fn last_value(
        &mut self,
        index: &Number,
        seen: &Versioning,
        ends @ [last, limit]: [&Number; 2],
        tests: &mut Vec<Number>,
    ) -> Number {
        let operand = match index.origin.as_deref() {
            _ if index.constant().is_some() => return index.clone(),
            _ if index.id == seen.counter => last,
            Some(Origin::Formula(operator, a, b)) if index.id >= seen.started_at => {
                let [a, b] = [a, b].map(|operand| self.last_value(operand, seen, ends, tests));
                return self.wrapping(&a, *operator, &b);
            }
            _ => index,
        };
        tests.push(self.compare(operand, Le, limit));
        operand.clone()
    }
}

/// The checked version seldom runs, and unrolling it would cost the fast one registers.
fn rolled(mut checked: Statement) -> Statement {
    if let Statement::For(rounds, _) = &mut checked {
        rounds.unroll = Unroll::By(1);
    }
    checked
}
