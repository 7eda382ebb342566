//! The coordinates, forms and guards of the current point.
//!
//! Indexes are unsigned and wrap. So none can overflow at a point beyond the domain, and one
//! comparison checks both ends of a range.

use super::writer::{Counter, Known, Writer, index};
use crate::ScalarType;
use crate::fused::{Fold, FormId, GuardId};
use crate::thread::{Build, Expr, Helper, Name, Type};

impl Writer<'_> {
    /// An index as the signed integer of its width.
    pub(super) fn signed(&self, index: &Expr) -> Expr {
        index.to(match self.analysis.wide {
            true => ScalarType::I64,
            false => ScalarType::I32,
        })
    }

    /// `dividend / divisor` by a multiplication, which is exact while the dividend's top bit is 0.
    /// The arguments for it are named after `name`.
    pub(super) fn divide(&mut self, dividend: &Expr, name: impl Into<Name>, divisor: u64) -> Expr {
        let (name, divisor) = (name.into(), u128::from(divisor.max(1)));
        let shift = divisor.next_power_of_two().ilog2();
        let bits = 8 * self.analysis.index_type().size();
        let magic = (((1 << shift) - divisor) << bits) / divisor + 1;
        let magic = self.arguments.index(name.and("magic"), magic as u64);
        let shift = self.arguments.value(name.and("shift"), shift);
        Expr::helper(Helper::Divide, [dividend.clone(), magic, shift])
    }

    fn fold(&mut self, fold: Fold, x: &Expr, name: Name, len: i64) -> Expr {
        let (len, (slope, offsets)) = (self.arguments.index(name.and("len"), len), fold.lines());
        let [below, above] = offsets.map(|[times, constant]| {
            let whole = |number: i64| Expr::whole(Type::Index, number);
            x * whole(slope) + &len * whole(times) + whole(constant)
        });
        x.lt(&len)
            .select(x.clone(), self.signed(x).lt(0).select(below, above))
    }

    /// Defines the quotient and the remainder of a division by the argument `name`.
    pub(super) fn split(
        &mut self,
        dividend: &Expr,
        (name, divisor): (&'static str, u64),
        quotient: &'static str,
        remainder: &'static str,
    ) {
        let divided = self.divide(dividend, name, divisor);
        let divisor = self.arguments.index(name, divisor);
        let quotient = self.define(quotient, divided);
        self.define(remainder, dividend - quotient * divisor);
    }

    /// The extent of an axis, as an argument.
    pub(super) fn extent(&mut self, axis: usize) -> Expr {
        self.arguments
            .index(("extent", axis), self.kernel.extent(axis))
    }

    /// An axis's coordinate, or a quotient.
    pub(super) fn coordinate(&mut self, coordinate: usize) -> Expr {
        let (kernel, name) = (self.kernel, ("i", coordinate));
        if !self.scope.known.insert(Known::Coordinate(coordinate)) {
            return index(name);
        }
        if let Some(number) = coordinate.checked_sub(kernel.domain.len()) {
            let (quotient, divisor) = (kernel.structure.quotients[number], kernel.divisors[number]);
            let dividend = self.form(quotient.dividend);
            let quotient = match quotient.fold {
                Some(fold) => self.fold(fold, &dividend, name.into(), divisor),
                None => self.divide(&dividend, name, divisor as u64),
            };
            return self.define(name, quotient);
        }
        let mut counters = self.scope.counters.iter();
        let counter = counters.find(|counter| counter.axes.contains(&coordinate));
        self.define_coordinates(&counter.expect("every axis is counted").clone());
        index(name)
    }

    fn define_coordinates(&mut self, counter: &Counter) {
        let mut rest = index(counter.name);
        for (position, &axis) in counter.axes.iter().enumerate().rev() {
            let mut coordinate = rest.clone();
            if position > 0 {
                let extent = self.extent(axis);
                let outer = self.divide(&rest, ("extent", axis), self.kernel.extent(axis));
                rest = self.define(("outer", axis), outer);
                coordinate = coordinate - &rest * extent;
            }
            if let Some((_, lanes)) = self.scope.lanes.filter(|lanes| lanes.0 == axis) {
                coordinate = lanes.advance(coordinate, 1);
            }
            self.define(("i", axis), coordinate);
            self.scope.known.insert(Known::Coordinate(axis));
        }
    }

    pub(super) fn form(&mut self, id: FormId) -> Expr {
        if !self.scope.known.insert(Known::Form(id)) {
            return index(("f", id));
        }
        let form = &self.kernel.forms[id];
        let owner = *self
            .step_owners
            .entry(form.significant_steps())
            .or_insert(id);
        let mut terms = Vec::new();
        for (coordinate, &step) in form.steps.iter().enumerate() {
            match step {
                0 => {}
                1 => terms.push(self.coordinate(coordinate)),
                _ => {
                    let name = Name::from(("step", owner)).and(("", coordinate));
                    terms.push(self.coordinate(coordinate) * self.arguments.index(name, step));
                }
            }
        }
        terms.push(self.arguments.index(("offset", id), form.offset));
        let sum = terms.into_iter().reduce(|sum, term| sum + term);
        self.define(("f", id), sum.expect("the offset is a term"))
    }

    pub(super) fn guard(&mut self, id: GuardId) -> Expr {
        let holds = |id: GuardId| Expr::variable(("g", id), Type::Truth);
        let guards = &self.kernel.structure.guards;
        let chain = std::iter::successors(Some(id), |&id| guards[id].parent);
        let missing = chain.take_while(|&id| self.scope.known.insert(Known::Guard(id)));
        for id in missing.collect::<Vec<_>>().into_iter().rev() {
            let form = self.form(guards[id].form);
            let inside = form.lt(self.arguments.index(("limit", id), self.kernel.extents[id]));
            let condition = match guards[id].parent {
                Some(parent) => holds(parent).and(inside),
                None => inside,
            };
            self.define(("g", id), condition);
        }
        holds(id)
    }
}
