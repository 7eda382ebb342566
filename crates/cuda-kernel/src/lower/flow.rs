//! Branches, exits and loops.

use std::cell::Cell;
use std::mem;
use std::rc::Rc;

use cuda_kernel_ir::thread::{Build, Expr, Name, Rounds, Space, Statement, Unroll};

use super::facts::{Known, connected};
use super::number::{Number, Range};
use super::slots::{Home, Slot};
use super::value::Value;
use super::{Flow, Lowering, Stop};
use crate::describe::tree;

/// How often a loop is lowered before its slots must have stopped growing.
const MOST_PASSES: usize = 32;

/// The end of a labelled expression.
pub(super) struct Exit {
    label: Name,
    result: Rc<Slot>,
    is_taken: Cell<bool>,
}

/// A loop whose body is being lowered.
pub(super) struct OpenLoop {
    pub(super) started_at: usize,
    pub(super) is_stale: bool,
}

/// Statements in a list of their own, with their value unless they diverge, and what they proved.
pub(super) struct Apart<T> {
    pub(super) statements: Vec<Statement>,
    pub(super) value: Option<T>,
    known: Vec<Known>,
}

/// The counter of a loop goes from `start` by `step` while it is below `end`, and cannot overflow.
pub(super) struct Counting {
    pub(super) start: Number,
    pub(super) end: Number,
    pub(super) step: Number,
}

pub(super) type Round<'a> = &'a mut dyn FnMut(&mut Lowering, &Number) -> Flow<()>;

/// Whether an expression is small enough to be lowered on trial.
fn is_plain(expr: &tree::Expr) -> bool {
    use tree::Expr::*;
    match *expr {
        Literal(..) | CastLiteral(..) | Constant(_) | Variable(_) => true,
        At(.., inner)
        | Field(inner, _)
        | Cast(inner, _)
        | Not(inner, _)
        | Method(.., inner, []) => is_plain(inner),
        Binary(a, _, b, _) => is_plain(a) && is_plain(b),
        _ => false,
    }
}

impl Lowering {
    pub(super) fn apart<T>(&mut self, inside: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<Apart<T>> {
        let (outer, known) = (mem::take(&mut self.statements), self.known.len());
        let outcome = inside(self);
        let (statements, known) = (
            mem::replace(&mut self.statements, outer),
            self.known.split_off(known),
        );
        match outcome {
            Err(Stop::Refused(error)) => Err(Stop::Refused(error)),
            outcome => Ok(Apart {
                statements,
                value: outcome.ok(),
                known,
            }),
        }
    }

    /// Goes on with statements that are the only way to what follows.
    fn continue_with<T>(&mut self, only: Apart<T>) -> Flow<T> {
        self.statements.extend(only.statements);
        self.known.extend(only.known);
        only.value.ok_or(Stop::Diverged)
    }

    /// The statements of one of several ways to a merge, which end by storing their value.
    pub(super) fn merging(&mut self, way: Apart<Value>, result: &Slot) -> Flow<Vec<Statement>> {
        let whole = self.apart(|this| {
            let value = this.continue_with(way)?;
            this.put(result, &Number::size(0), &value)
        });
        Ok(whole?.statements)
    }

    /// Lowers `arm` for where a condition holds and for where it fails.
    pub(super) fn branch(
        &mut self,
        condition: &Number,
        arm: &mut dyn FnMut(&mut Self, bool) -> Flow<Value>,
    ) -> Flow<Value> {
        if let Some(value) = condition.constant() {
            return arm(self, value == 1);
        }
        let mut side = |this: &mut Self, holds| {
            this.apart(|this| {
                this.assume(condition, holds);
                arm(this, holds)
            })
        };
        let (then, otherwise, test) = (
            side(self, true)?,
            side(self, false)?,
            condition.expr.clone(),
        );
        if then.value.is_none() {
            self.push(Statement::If(test, then.statements, Vec::new()));
            return self.continue_with(otherwise);
        } else if otherwise.value.is_none() {
            self.push(Statement::If(!test, otherwise.statements, Vec::new()));
            return self.continue_with(then);
        }
        let result = self.new_slot(Space::Private, true);
        let (then, otherwise) = (
            self.merging(then, &result)?,
            self.merging(otherwise, &result)?,
        );
        if !then.is_empty() || !otherwise.is_empty() {
            self.push(Statement::If(test, then, otherwise));
        }
        self.get(&result, &Number::size(0))
    }

    /// Adds statements that run where a condition holds.
    pub(super) fn only_if(
        &mut self,
        condition: &Number,
        then: &mut dyn FnMut(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        self.branch(condition, &mut |this, holds| {
            if holds { then(this) } else { Ok(()) }.map(|()| Value::UNIT)
        })
        .map(drop)
    }

    /// `first && second`, or else `first || second`.
    pub(super) fn short_circuit(
        &mut self,
        first: &Number,
        is_and: bool,
        second: &mut dyn FnMut(&mut Self) -> Flow<Number>,
    ) -> Flow<Number> {
        let mut last = Number::truth(is_and);
        let result = self.branch(first, &mut |this, holds| {
            if holds == is_and {
                last = second(this)?;
            }
            Ok(if holds == is_and {
                last.clone()
            } else {
                Number::truth(holds)
            }
            .into())
        })?;
        Ok(connected(self.as_number(result)?, first, is_and, &last))
    }

    /// As [`short_circuit`](Self::short_circuit). An operand that is mere arithmetic is computed in
    /// any case, so that what is learnt of its numbers lasts.
    pub(super) fn logical(
        &mut self,
        first: &Number,
        is_and: bool,
        second: &'static tree::Expr,
    ) -> Flow<Number> {
        if first.constant().is_none() && is_plain(second) {
            let trial = self.apart(|this| this.condition(second))?;
            let mut is_harmless = trial.value.is_some();
            for statement in &trial.statements {
                is_harmless &= matches!(statement, Statement::Let(..));
                statement.accesses(&mut |place, _| is_harmless &= place.memory().rank() == 0);
            }
            if is_harmless {
                return self
                    .continue_with(trial)
                    .map(|second| self.connect(first, is_and, &second));
            }
        }
        self.short_circuit(first, is_and, &mut |this| this.condition(second))
    }

    /// Lowers an expression that the frame's exit with this number leaves.
    pub(super) fn labelled(
        &mut self,
        number: usize,
        inside: &mut dyn FnMut(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        let (label, result) = (self.new_name("end"), self.new_slot(Space::Private, true));
        let exit = Rc::new(Exit {
            label,
            result,
            is_taken: Cell::new(false),
        });
        self.frame().exits[number] = Some(exit.clone());
        let body = self.apart(inside)?;
        if !exit.is_taken.get() {
            return self.continue_with(body);
        }
        let body = self.merging(body, &exit.result)?;
        self.push(Statement::Block(Some(label), body));
        self.get(&exit.result, &Number::size(0))
    }

    pub(super) fn leave<T>(&mut self, number: usize, value: &Value) -> Flow<T> {
        let Some(exit) = self.frame().exits[number].clone() else {
            return self.unexpected("a label");
        };
        self.put(&exit.result, &Number::size(0), value)?;
        exit.is_taken.set(true);
        self.push(Statement::Leave(exit.label));
        Err(Stop::Diverged)
    }

    /// Has each loop lowered again that read a slot in which a later round may find more.
    pub(super) fn note_growth(&mut self, home: &Home) {
        for open in &mut self.loops {
            open.is_stale |= home.made_at < open.started_at && open.started_at < home.read_at.get();
        }
    }

    pub(super) fn loop_body(
        &mut self,
        inside: &mut dyn FnMut(&mut Self) -> Flow<()>,
    ) -> Flow<Vec<Statement>> {
        for _ in 0..MOST_PASSES {
            let started_at = self.tick();
            self.loops.push(OpenLoop {
                started_at,
                is_stale: false,
            });
            let body = self.apart(&mut *inside)?;
            if self.loops.pop().is_some_and(|open| !open.is_stale) {
                return Ok(body.statements);
            }
        }
        self.refuse("a reference to an array of this loop outlives its round; make the array before the loop")
    }

    /// A loop with a counter, which is not yet added.
    pub(super) fn counted(
        &mut self,
        counting: &Counting,
        unroll: Unroll,
        round: Round<'_>,
    ) -> Flow<Statement> {
        let Counting { start, end, step } = counting;
        let name = self.new_name("i");
        let range = Range::new(self.range(start).low, self.range(end).high - 1);
        let counter = match range.low < range.high {
            true => Number {
                range,
                ..Number::unknown(Expr::variable(name, start.ty), start.ty, self.clock)
            },
            false => Number::whole(start.ty, range.low),
        };
        let body = self.loop_body(&mut |this| {
            this.know(start, 0, &counter);
            this.know(&counter, 1, end);
            round(this, &counter)
        })?;
        let rounds = Rounds::up(name, start.expr.clone(), &end.expr, &step.expr).unrolled(unroll);
        Ok(Statement::For(Box::new(rounds), body))
    }

    /// Repeats something for each index of an array.
    pub(super) fn each_index(&mut self, len: usize, round: Round<'_>) -> Flow<()> {
        if len <= super::value::SHORT {
            return (0..len).try_for_each(|k| round(self, &Number::size(k)));
        }
        let counting = Counting {
            start: Number::size(0),
            end: Number::size(len),
            step: Number::size(1),
        };
        let whole = self.counted(&counting, Unroll::Freely, round)?;
        self.push(whole);
        Ok(())
    }
}
