//! The parts of a block kernel that differ between threads.

use std::mem;
use std::rc::Rc;

use cuda_kernel_ir::thread::{Build, Space, Statement, Unroll};

use super::flow::{Counting, Round};
use super::number::Number;
use super::slots::Slot;
use super::value::{Base, Kind, Place, Value};
use super::{Flow, Lowering, Stop};
use crate::describe::tree::Operator::Eq;

impl Lowering {
    /// Adds a phase, and returns this thread's result. A panic leaves only the phase.
    pub(super) fn phase(
        &mut self,
        inside: &mut dyn FnMut(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        if !self.is_uniform {
            return self.refuse("a phase cannot start inside another");
        }
        let (label, result) = (self.new_name("phase"), self.new_slot(Space::Private, true));
        let outer = mem::replace(&mut self.reporting.exit, label);
        (self.is_uniform, self.phase_began_at) = (false, self.tick());
        let body = self.inner_loop(|this| this.apart(inside))?;
        let returns = body.value.is_some();
        let body = self.merging(body, &result)?;
        (self.is_uniform, self.phase_began_at, self.reporting.exit) = (true, 0, outer);
        self.phases.push(label);
        self.push(Statement::Block(Some(label), body));
        if !returns {
            // Every thread has panicked.
            self.push(Statement::Leave(outer));
            return Err(Stop::Diverged);
        }
        self.get(&result, &Number::size(0))
    }

    /// Has an effect happen once: in uniform code, only the block's first thread runs it.
    pub(super) fn once(&mut self, effect: &mut dyn FnMut(&mut Self) -> Flow<()>) -> Flow<()> {
        if !self.is_uniform {
            return effect(self);
        }
        let is_first = self.compare(&self.geometry.rank.clone(), Eq, &Number::size(0));
        self.phase(&mut |this| this.only_if(&is_first, effect).map(|()| Value::UNIT))
            .map(drop)
    }

    /// As [`once`](Self::once), and gives every thread the result.
    pub(super) fn once_for_all(
        &mut self,
        effect: &mut dyn FnMut(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        if !self.is_uniform {
            return effect(self);
        }
        let (result, at) = (self.new_slot(Space::Shared, false), Number::size(0));
        self.once(&mut |this| {
            let value = effect(this)?;
            this.put(&result, &at, &value)
        })?;
        self.get(&result, &at)
    }

    /// A `Shared` of what a slot holds.
    pub(super) fn shared(slot: Rc<Slot>) -> Value {
        Value::Record(
            Kind::Shared,
            vec![Value::Reference(Place::One(
                Base::Slot(slot),
                Number::size(0),
            ))],
        )
    }

    /// Puts a value in new shared memory. The threads share the work of filling an array.
    pub(super) fn share(&mut self, value: &Value) -> Flow<Value> {
        let whole = self.new_slot(Space::Shared, false);
        let (mut slot, mut source, mut count) = (whole.clone(), value.clone(), 1usize);
        while let Value::Repeat(element, len) = source.clone() {
            (slot, source, count) = (
                self.elements_of(&slot, len)?,
                Value::clone(&element),
                count.saturating_mul(len),
            );
        }
        self.fill(Number::size(count.min(1 << 32)), &mut |this, at| {
            this.put(&slot, at, &source)
        })?;
        Ok(Self::shared(whole))
    }

    /// Adds a phase in which the threads share the rounds from 0 to `end`, which is at most 2³².
    pub(super) fn fill(&mut self, end: Number, round: Round<'_>) -> Flow<()> {
        let (start, step) = (
            self.geometry.rank.clone(),
            Number::size(self.geometry.threads()),
        );
        let counting = Counting { start, end, step };
        self.phase(&mut |this| {
            let whole = this.counted(&counting, Unroll::Freely, round)?;
            this.push(whole);
            Ok(Value::UNIT)
        })
        .map(drop)
    }
}
