//! Operators: the user's own, and those of numbers, vectors and complex numbers.

use super::number::Number;
use super::places::Sort;
use super::value::{Kind, Place, Value};
use super::{Flow, Lowering};
use crate::describe::Callee;
use crate::describe::tree::Expr;
use crate::describe::tree::Operator::{self, Add, BitXor, Div, Eq, Mul, Ne, Sub};
use crate::describe::types::COMPLEX;

impl Lowering {
    pub(super) fn unary(
        &mut self,
        operand: &'static Expr,
        negates: bool,
        note: usize,
    ) -> Flow<Value> {
        let (value, callee) = (self.uncoerced(operand)?, self.callee(note)?);
        if !matches!(callee, Callee::Primitive) {
            return self.call_function(callee, vec![value]);
        }
        let checks = self.frame().checks_overflow;
        match self.target(value)? {
            Value::Number(number) if negates => self.negate(&number, checks).map(Value::from),
            Value::Number(number) => Ok(self.invert(&number).into()),
            Value::Record(kind, bits) if kind.half().is_some() => {
                let sign = Number::whole(cuda_kernel_ir::ScalarType::U16, 0x8000);
                Ok(Value::Record(
                    kind,
                    vec![self.primitive(bits[0].clone(), BitXor, sign.into())?],
                ))
            }
            vector => {
                let (kind, lanes) = self.lanes_of(vector)?;
                let lanes = lanes
                    .iter()
                    .map(|lane| self.negate(lane, false).map(Value::from));
                Ok(Value::Record(kind, lanes.collect::<Flow<_>>()?))
            }
        }
    }

    pub(super) fn binary(
        &mut self,
        left: &'static Expr,
        operator: Operator,
        right: &'static Expr,
        note: usize,
    ) -> Flow<Value> {
        let (a, b) = (self.uncoerced(left)?, self.uncoerced(right)?);
        let is_equal = match (self.callee(note)?, operator) {
            (Callee::Primitive, Eq | Ne) => self.equal(&a.into(), &b.into())?,
            (Callee::Primitive, _) => return self.primitive(a, operator, b),
            (callee, Eq | Ne) => {
                let is_equal = self.call_function(
                    callee,
                    [a, b].map(|side| Value::Reference(side.into())).into(),
                )?;
                self.as_number(is_equal)?
            }
            (callee, _) => return self.call_function(callee, vec![a, b]),
        };
        Ok(if operator == Eq {
            is_equal
        } else {
            self.not(&is_equal)
        }
        .into())
    }

    /// `target += source` and the like.
    pub(super) fn update(
        &mut self,
        target: &'static Expr,
        operator: Operator,
        source: &'static Expr,
        note: usize,
    ) -> Flow<Value> {
        let callee = self.callee(note)?;
        if !matches!(callee, Callee::Primitive) {
            let arguments = vec![
                Value::Reference(self.place(target, true)?),
                self.uncoerced(source)?,
            ];
            return self.call_function(callee, arguments);
        }
        let (b, place) = (self.uncoerced(source)?, self.place(target, true)?);
        let a = self.load(&place)?;
        let result = self.primitive(a, operator, b)?;
        self.assign(&place, &result).map(|()| Value::UNIT)
    }

    /// The numbers in a vector or a complex number.
    pub(super) fn lanes_of(&mut self, value: Value) -> Flow<(Kind, Vec<Number>)> {
        let Value::Record(kind, lanes) = value else {
            return self.unexpected("a vector");
        };
        Ok((kind, self.numbers(lanes)?))
    }

    pub(super) fn primitive(&mut self, a: Value, operator: Operator, b: Value) -> Flow<Value> {
        let (kind, a, b) = match (self.target(a)?, self.target(b)?) {
            (Value::Number(a), Value::Number(b)) => {
                let checks = self.frame().checks_overflow;
                return self.arithmetic(&a, operator, &b, checks).map(Value::from);
            }
            (Value::Record(kind, bits), b) if kind.half().is_some() => {
                let [a, b] = [Value::Record(kind.clone(), bits), b].map(|half| self.widened(half));
                return self
                    .primitive(a, operator, b)
                    .map(|result| self.narrowed(result, &kind));
            }
            (Value::Number(a), b) => self.lanes_of(b).map(|(kind, b)| (kind, vec![a], b))?,
            (a, Value::Number(b)) => self.lanes_of(a).map(|(kind, a)| (kind, a, vec![b]))?,
            (a, b) => {
                let ((kind, a), (_, b)) = (self.lanes_of(a)?, self.lanes_of(b)?);
                (kind, a, b)
            }
        };
        let lanes = if kind == Kind::Struct(COMPLEX) {
            self.complex(&a, operator, &b)?.into()
        } else {
            // The lanes of integer vectors wrap.
            let mut lane = |k: usize| match (&a[k % a.len()], &b[k % b.len()]) {
                (a, b) if operator == Div && a.ty.is_integer() => self.divide(a, Div, b, false),
                (a, b) => self.arithmetic(a, operator, b, false),
            };
            (0..a.len().max(b.len()))
                .map(&mut lane)
                .collect::<Flow<Vec<_>>>()?
        };
        Ok(Value::Record(
            kind,
            lanes.into_iter().map(Value::from).collect(),
        ))
    }

    /// The schoolbook formulas, which round as `num-complex` does. A real operand has one part.
    fn complex(
        &mut self,
        left: &[Number],
        operator: Operator,
        right: &[Number],
    ) -> Flow<[Number; 2]> {
        if !left[0].ty.is_float() || !matches!(operator, Add | Sub | Mul | Div) {
            return self.refuse(
                "complex numbers on a device are of floats, and have `+`, `-`, `*` and `/`",
            );
        }
        let zero = Number::whole(left[0].ty, 0);
        let mut op = |a: &Number, operator, b: &Number| self.arithmetic(a, operator, b, false);
        let mut products = |[a, b]: [&Number; 2], between, [c, d]: [&Number; 2]| {
            let (first, second) = (op(a, Mul, b)?, op(c, Mul, d)?);
            op(&first, between, &second)
        };
        let (parts, divisor) = match (left, operator, right) {
            ([a, b], Mul, [c, d]) => {
                return Ok([
                    products([a, c], Sub, [b, d])?,
                    products([a, d], Add, [b, c])?,
                ]);
            }
            ([a, b], Div, [c, d]) => (
                [
                    products([a, c], Add, [b, d])?,
                    products([b, c], Sub, [a, d])?,
                ],
                products([c, c], Add, [d, d])?,
            ),
            ([a], Div, [c, d]) => {
                let divisor = products([c, c], Add, [d, d])?;
                ([op(a, Mul, c)?, op(a, Mul, d)?], divisor)
            }
            ([a, b], _, [c, d]) => return Ok([op(a, operator, c)?, op(b, operator, d)?]),
            ([a, b], Add | Sub, [c]) => return Ok([op(a, operator, c)?, b.clone()]),
            ([a, b], _, [c]) => return Ok([op(a, operator, c)?, op(b, operator, c)?]),
            ([a], Add, [c, d]) => return Ok([op(a, Add, c)?, d.clone()]),
            ([a], Sub, [c, d]) => return Ok([op(a, Sub, c)?, op(&zero, Sub, d)?]),
            ([a], _, [c, d]) => return Ok([op(a, Mul, c)?, op(a, Mul, d)?]),
            _ => unreachable!("a complex number has two parts"),
        };
        let [re, im] = [op(&parts[0], Div, &divisor)?, op(&parts[1], Div, &divisor)?];
        Ok([
            re,
            if left.len() == 1 {
                op(&zero, Sub, &im)?
            } else {
                im
            },
        ])
    }

    /// Whether two places hold equal values, as a derived `==` has it.
    pub(super) fn equal(&mut self, a: &Place, b: &Place) -> Flow<Number> {
        let (a, b) = (self.innermost(a.clone())?, self.innermost(b.clone())?);
        let mut all = Number::truth(!matches!(self.sort(&a), Sort::Enum(_)));
        match self.sort(&a) {
            Sort::Record(kind, _) if kind.half().is_some() => {
                let (a, b) = (self.load(&a)?, self.load(&b)?);
                all = self
                    .primitive(a, Eq, b)
                    .and_then(|same| self.as_number(same))?;
            }
            Sort::Record(_, count) => {
                for position in 0..count {
                    let (a, b) = (self.field(&a, position)?, self.field(&b, position)?);
                    let same = self.equal(&a, &b)?;
                    all = self.connect(&all, true, &same);
                }
            }
            Sort::Array(len) => {
                let so_far = self.stored(&all.into(), false)?;
                self.each_index(len, &mut |this, k| {
                    let (a, b) = (this.element(&a, k)?, this.element(&b, k)?);
                    let (same, before) = (this.equal(&a, &b)?, this.load_number(&so_far)?);
                    let still = this.connect(&before, true, &same);
                    this.assign(&so_far, &still.into())
                })?;
                all = self.load_number(&so_far)?;
            }
            Sort::Enum(names) => {
                for variant in 0..names.variants.len() {
                    let ((is_a, Some(a)), (is_b, Some(b))) =
                        (self.variant(&a, variant)?, self.variant(&b, variant)?)
                    else {
                        continue;
                    };
                    let both = self.connect(&is_a, true, &is_b);
                    let same = self.short_circuit(&both, true, &mut |this| this.equal(&a, &b))?;
                    all = self.connect(&all, false, &same);
                }
            }
            _ => {
                let (a, b) = (self.load_number(&a)?, self.load_number(&b)?);
                all = self.arithmetic(&a, Eq, &b, false)?;
            }
        }
        Ok(all)
    }
}
