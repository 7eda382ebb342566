//! The kernel's instructions at the current point.

use super::accumulator::Accumulator;
use super::writer::{Writer, value_name};
use crate::fused::{Gather, Load, Operation, ValueId};
use crate::launch::{Access, Buffer};
use crate::thread::{Build, Expr, Helper, Place};
use crate::{ElementType, ScalarType, report};

impl Writer<'_> {
    /// Defines every value that is the same at all points.
    pub(super) fn define_uniform_values(&mut self) {
        for &node in &self.analysis.used {
            if self.analysis.uniform[node] {
                self.define_value(node);
            }
        }
    }

    /// Defines every value that varies from point to point.
    pub(super) fn define_varying_values(&mut self) {
        for &node in &self.analysis.varying {
            self.define_value(node);
        }
    }

    pub(super) fn define_value(&mut self, id: ValueId) {
        let (name, element) = (value_name(self.kernel, id), self.kernel.element(id));
        let value = match *self.kernel.operation(id) {
            Operation::Parameter(number) => {
                self.arguments.parameter(name, element, number);
                return;
            }
            Operation::Zero => Expr::zero(element),
            Operation::Index(form) => {
                let index = self.form(form);
                self.signed(&index).to(element)
            }
            Operation::Holds(guard) => self.guard(guard).to(element),
            Operation::Load(_) | Operation::Sample(_) => {
                let held = self.held.get(&id).map(Place::load);
                normalised(element, held.unwrap_or_else(|| self.read(id, None)))
            }
            Operation::Gather(gather) => normalised(element, self.gather(id, gather)),
            Operation::Call(ref call) => self.called(id, call),
            Operation::Random(distribution, operands) => {
                let operands = operands.map(|node| self.value(node).to(ScalarType::U64));
                Expr::helper(Helper::Random(distribution, element.scalar), operands)
            }
            Operation::Unary(op, a) => self.value(a).unary(op),
            Operation::Binary(op, [a, b]) => self.value(a).binary(op, &self.value(b)),
            Operation::Compare(op, [a, b]) => self.value(a).compare(op, &self.value(b)),
            Operation::MulAdd([a, b, c]) => self.value(a).mul_add(&self.value(b), &self.value(c)),
            Operation::Cast(a) => self.value(a).cast(element.scalar),
            Operation::Select([a, b, c]) => self.value(a).select(self.value(b), self.value(c)),
            Operation::Reduce(..) => Accumulator::result(self.kernel, id, self.result_lanes),
            Operation::Lane(vector, lane) => self.value(vector).part(lane),
            Operation::Vector(ref lanes) => {
                Expr::compose(element, lanes.iter().map(|&lane| self.value(lane)))
            }
        };
        assert_eq!(value.ty(), element.into(), "the type of value {id}");
        self.define(name, value);
    }

    /// What a load or a sample reads. Where `condition` fails, it touches nothing out of bounds.
    pub(super) fn read(&mut self, id: ValueId, condition: Option<&Expr>) -> Expr {
        match self.kernel.operation(id) {
            Operation::Sample(sample) => self.sample(id, sample),
            &Operation::Load(load) => {
                let stored = self.input(load.input).at(self.form(load.address)).load();
                match self.load_condition(load, condition) {
                    Some(condition) => condition
                        .select(stored, self.padding(load.padding, self.kernel.element(id))),
                    None => stored,
                }
            }
            other => unreachable!("{other:?} reads nothing"),
        }
    }

    /// Its address has 64 bits whatever an index has, since no form spans the input.
    fn gather(&mut self, id: ValueId, gather: Gather) -> Expr {
        use ScalarType::{I64, U32, U64};

        let (name, element) = (value_name(self.kernel, id), self.kernel.element(id));
        let [index, len, step] = gather.operands.map(|operand| self.value(operand));
        let start = self.form(gather.start as usize);
        let start = self.signed(&start).to(U64);
        let at = self.define(name.and("at"), report::position(&index, &len));
        let (mut reads, mut strays) = (at.lt(len.to(U64)), at.ge(len.to(U64)));
        if let Some(guard) = gather.guard.map(|guard| self.guard(guard as usize)) {
            (reads, strays) = (guard.and(reads), guard.and(strays));
        }
        let (word, access) = ("record".into(), Access::ReadWrite);
        let record = (self.arguments).buffer(word, U32.into(), Buffer::Record, access);
        self.when(strays, |writer| {
            report::write(writer, &record, &index, &len)
        });
        let address = (start + at * step.to(U64)).to(I64);
        let stored = self.input(gather.input as usize).at(address).load();
        self.define(name.and("read"), reads.select(stored, Expr::zero(element)))
    }

    /// The condition that both `also` and the load's guard hold, unless there is neither.
    pub(super) fn load_condition(&mut self, load: Load, also: Option<&Expr>) -> Option<Expr> {
        match (also, load.guard.map(|guard| self.guard(guard))) {
            (Some(also), Some(guard)) => Some(also.and(guard)),
            (also, guard) => guard.or_else(|| also.cloned()),
        }
    }
}

/// Any nonzero byte in memory is true, but a `Bool` value is 0 or 1.
fn normalised(element: ElementType, stored: Expr) -> Expr {
    if element.scalar != ScalarType::Bool {
        return stored;
    }
    let parts = stored.parts().into_iter();
    Expr::compose(
        element,
        parts.map(|part| part.differs(0).to(ScalarType::Bool)),
    )
}
