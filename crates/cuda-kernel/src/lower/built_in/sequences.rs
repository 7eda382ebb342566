//! Iterators. A sequence is a description, from which come its length and the item at any number.

use cuda_kernel_ir::ScalarType::{I32, U32, U64};

use crate::describe::tree::Operator::{Add, Div, Eq, Le, Lt, Mul, Sub};
use crate::describe::types::Type;
use crate::lower::flow::Counting;
use crate::lower::number::{Number, Range};
use crate::lower::value::{Adaptor, Kind, Value};
use crate::lower::{Flow, Lowering};

pub(super) const RANGE: Kind = Kind::Range {
    has_start: true,
    has_end: true,
    is_closed: false,
};

pub(super) fn adapted(adaptor: Adaptor, fields: impl Into<Vec<Value>>) -> Value {
    Value::Record(Kind::Sequence(adaptor), fields.into())
}

/// The ends of a range, and whether the last is included.
fn ends(sequence: &Value) -> Option<(&Number, &Number, bool)> {
    match sequence {
        Value::Record(Kind::Range { is_closed, .. }, ends) => match &ends[..] {
            [Value::Number(start), Value::Number(end)] => Some((start, end, *is_closed)),
            _ => None,
        },
        _ => None,
    }
}

fn is_filtered(sequence: &Value) -> bool {
    matches!(sequence, Value::Record(Kind::Sequence(adaptor), fields) if matches!(adaptor, Adaptor::Filter | Adaptor::FilterMap) || is_filtered(&fields[0]))
}

impl Lowering {
    /// What `into_iter` gives.
    fn sequence(&mut self, items: Value) -> Flow<Value> {
        Ok(match items {
            Value::Reference(_) => adapted(
                Adaptor::Elements,
                [Value::Reference(self.innermost(items)?)],
            ),
            _ if items.is_array() => adapted(Adaptor::Values, [items]),
            _ => items,
        })
    }

    pub(super) fn sequence_method(
        &mut self,
        name: &str,
        made: &Type,
        mut arguments: Vec<Value>,
    ) -> Flow<Value> {
        let adaptor = match (name, &mut arguments[..], made) {
            ("into_iter", [items], _) => return self.sequence(items.clone()),
            ("sum" | "product", [items], &Type::Scalar(ty)) => {
                // A sum of floats starts at -0.
                let zero = if ty.is_float() {
                    Number::from_word(ty, 1 << (8 * ty.size() - 1))
                } else {
                    Number::whole(ty, 0)
                };
                let (start, operator) = if name == "sum" {
                    (zero, Add)
                } else {
                    (Number::whole(ty, 1), Mul)
                };
                let total = self.stored(&start.into(), false)?;
                self.for_each(items.clone(), &mut |this, item| {
                    let next = this
                        .load(&total)
                        .and_then(|so_far| this.primitive(so_far, operator, item))?;
                    this.assign(&total, &next)
                })?;
                return self.load(&total);
            }
            ("contains", [range, number], _) => {
                let Some((start, end, is_closed)) = ends(range) else {
                    return self.unknown(name);
                };
                let number = self
                    .target(number.clone())
                    .and_then(|number| self.as_number(number))?;
                let (is_above, is_below) = (
                    self.compare(start, Le, &number),
                    self.compare(&number, if is_closed { Le } else { Lt }, end),
                );
                return Ok(self.connect(&is_above, true, &is_below).into());
            }
            ("step_by", [_, Value::Number(step)], _) => {
                let is_positive = self.compare(&Number::size(0), Lt, step);
                self.require(&is_positive, |_| "assertion failed: step != 0".into(), &[])?;
                Adaptor::StepBy
            }
            ("zip", [_, other], _) => {
                *other = self.sequence(other.clone())?;
                Adaptor::Zip
            }
            ("skip", ..) => Adaptor::Skip,
            ("take", ..) => Adaptor::Take,
            ("map", ..) => Adaptor::Map,
            ("filter", ..) => Adaptor::Filter,
            ("filter_map", ..) => Adaptor::FilterMap,
            ("rev", ..) => Adaptor::Rev,
            ("enumerate", ..) => Adaptor::Enumerate,
            ("copied" | "cloned", ..) => Adaptor::Copied,
            _ => return self.unknown(name),
        };
        Ok(adapted(adaptor, arguments))
    }

    /// `end - start` as a `u64`, or 0 if that is negative.
    fn distance(&mut self, start: &Number, end: &Number) -> Number {
        let end = self.extreme(start, false, end);
        let (start, end) = (self.cast(start, U64), self.cast(&end, U64));
        self.wrapping(&end, Sub, &start)
    }

    fn pieces(&mut self, len: &Number, size: &Number) -> Number {
        let (zero, one) = (Number::size(0), Number::size(1));
        let (is_empty, last) = (self.compare(len, Eq, &zero), self.wrapping(len, Sub, &one));
        let before_last = self.wrapping(&last, Div, size);
        let count = self.wrapping(&before_last, Add, &one);
        self.select(&is_empty, &zero, &count)
    }

    pub(super) fn item_count(&mut self, sequence: &Value) -> Flow<Number> {
        if let Some((start, end, is_closed)) = ends(sequence) {
            let distance = self.distance(start, end);
            if !is_closed {
                return Ok(distance);
            }
            let has_any = self.compare(start, Le, end);
            let has_any = self.cast(&has_any, U64);
            let (count, wrapped) = self.overflowing(&distance, Add, &has_any);
            self.forbid(
                &wrapped,
                |_| "a range on a device has fewer than 2^64 items".into(),
                &[],
            )?;
            return Ok(count);
        }
        let Value::Record(Kind::Sequence(adaptor), fields) = sequence else {
            return self.unexpected("an iterator");
        };
        let inner = match adaptor {
            Adaptor::Filter | Adaptor::FilterMap => {
                self.unexpected("an iterator of a known length")
            }
            Adaptor::Elements
            | Adaptor::Values
            | Adaptor::Chunks
            | Adaptor::ExactChunks
            | Adaptor::Windows => self
                .innermost(fields[0].clone())
                .and_then(|all| self.len(&all)),
            Adaptor::Stride => self.item_count(&fields[1]),
            _ => self.item_count(&fields[0]),
        }?;
        Ok(match (adaptor, fields.get(1)) {
            (Adaptor::StepBy | Adaptor::Chunks, Some(Value::Number(size))) => {
                self.pieces(&inner, size)
            }
            (Adaptor::ExactChunks, Some(Value::Number(size))) => self.wrapping(&inner, Div, size),
            (Adaptor::Windows, Some(Value::Number(size))) => {
                let overlap = self.wrapping(size, Sub, &Number::size(1));
                self.distance(&overlap, &inner)
            }
            (Adaptor::Skip, Some(Value::Number(skipped))) => self.distance(skipped, &inner),
            (Adaptor::Take, Some(Value::Number(most))) => self.extreme(&inner, true, most),
            (Adaptor::Zip, Some(other)) => self
                .item_count(other)
                .map(|other| self.extreme(&inner, true, &other))?,
            _ => inner,
        })
    }

    /// The item at a number that is below the count.
    pub(super) fn item(&mut self, sequence: &Value, k: &Number) -> Flow<Value> {
        if let Some((start, end, is_closed)) = ends(sequence) {
            let steps = self.cast(k, start.ty);
            let item = self.wrapping(start, Add, &steps);
            self.know(start, 0, &item);
            self.know(&item, (!is_closed).into(), end);
            return Ok(item.into());
        }
        let Value::Record(Kind::Sequence(adaptor), fields) = sequence else {
            return self.unexpected("an iterator");
        };
        let (inner, zero) = (&fields[0], Number::size(0));
        let (number, second) = match fields.get(1) {
            Some(second @ Value::Number(number)) => (number, second),
            second => (&zero, second.unwrap_or(inner)),
        };
        Ok(match adaptor {
            Adaptor::Elements => Value::Reference(
                self.innermost(inner.clone())
                    .and_then(|all| self.element(&all, k))?,
            ),
            Adaptor::Values => self
                .element(&inner.clone().into(), k)
                .and_then(|element| self.load(&element))?,
            Adaptor::Chunks | Adaptor::ExactChunks | Adaptor::Windows => {
                let all = self.innermost(inner.clone())?;
                let start = if *adaptor == Adaptor::Windows {
                    k.clone()
                } else {
                    self.wrapping(k, Mul, number)
                };
                let tail = self
                    .len(&all)
                    .and_then(|len| self.slice(&all, &start, &len))?;
                let size = match adaptor {
                    Adaptor::Chunks => self
                        .len(&tail)
                        .map(|rest| self.extreme(&rest, true, number))?,
                    _ => number.clone(),
                };
                Value::Reference(self.slice(&tail, &zero, &size)?)
            }
            Adaptor::Filter | Adaptor::FilterMap => {
                return self.unexpected("an iterator of a known length");
            }
            Adaptor::Stride => self
                .item(second, k)
                .and_then(|index| self.indexed(inner, index))?,
            Adaptor::StepBy | Adaptor::Skip => {
                let k = self.wrapping(k, if *adaptor == Adaptor::Skip { Add } else { Mul }, number);
                self.item(inner, &k)?
            }
            Adaptor::Rev => {
                let count = self.item_count(inner)?;
                self.know(k, 1, &count);
                let after = self.wrapping(&count, Sub, k);
                let k = self.wrapping(&after, Sub, &Number::size(1));
                self.know(&k, 1, &count);
                self.item(inner, &k)?
            }
            Adaptor::Take => self.item(inner, k)?,
            Adaptor::Zip => Value::tuple([self.item(inner, k)?, self.item(second, k)?]),
            Adaptor::Enumerate => Value::tuple([k.clone().into(), self.item(inner, k)?]),
            Adaptor::Map | Adaptor::Copied => self
                .item(inner, k)
                .and_then(|item| self.changed(*adaptor, second, item))?,
        })
    }

    /// An index with a reference to its element.
    fn indexed(&mut self, all: &Value, index: Value) -> Flow<Value> {
        let (all, k) = (self.innermost(all.clone())?, self.as_number(index.clone())?);
        Ok(Value::tuple([
            index,
            Value::Reference(self.element(&all, &k)?),
        ]))
    }

    /// What `map` or `copied` makes of an item.
    fn changed(&mut self, adaptor: Adaptor, closure: &Value, item: Value) -> Flow<Value> {
        match (adaptor, item) {
            (Adaptor::Map, item) => self.call_closure(&closure.clone().into(), &[item]),
            (_, Value::Reference(place)) => self.load(&place),
            _ => self.unexpected("a reference"),
        }
    }

    /// The counter of a loop whose items are the counter itself, if that cannot overflow.
    fn counting(&mut self, range: &Value, step: &Number) -> Option<Counting> {
        let (start, end, is_closed) = ends(range)?;
        let (closed, last) = (i128::from(is_closed), self.range(end).high);
        let ty = match start.ty {
            ty if ty.size() >= 4 => ty,
            ty => {
                if ty.is_signed_integer() {
                    I32
                } else {
                    U32
                }
            }
        };
        let step_range = self.range(step);
        if !step_range.fits(ty) || !Range::new(0, last + closed - 1 + step_range.high).fits(ty) {
            return None;
        }
        let [start, end, step] = [start, end, step].map(|number| self.cast(number, ty));
        Some(Counting {
            start,
            end: self.wrapping(&end, Add, &Number::whole(ty, closed)),
            step,
        })
    }

    pub(in crate::lower) fn for_each(
        &mut self,
        items: Value,
        visit: &mut dyn FnMut(&mut Self, Value) -> Flow<()>,
    ) -> Flow<()> {
        let (sequence, one) = (self.sequence(items)?, Number::size(1));
        let (range, step) = match &sequence {
            Value::Record(Kind::Sequence(adaptor), fields) => match (adaptor, &fields[..]) {
                (Adaptor::StepBy, [range, Value::Number(step)]) => (range, step),
                (Adaptor::Filter, [inner, closure]) => {
                    return self.for_each(inner.clone(), &mut |this, item| {
                        let keeps = this.call_closure(
                            &closure.clone().into(),
                            &[Value::Reference(item.clone().into())],
                        )?;
                        let keeps = this.as_number(keeps)?;
                        this.only_if(&keeps, &mut |this| visit(this, item.clone()))
                    });
                }
                (Adaptor::FilterMap, [inner, closure]) => {
                    return self.for_each(inner.clone(), &mut |this, item| {
                        let option = this.call_closure(&closure.clone().into(), &[item])?;
                        let (is_some, Some(fields)) = this.variant(&option.into(), 1)? else {
                            return Ok(());
                        };
                        this.only_if(&is_some, &mut |this| {
                            let item = this.field(&fields, 0).and_then(|item| this.load(&item))?;
                            visit(this, item)
                        })
                    });
                }
                (Adaptor::Enumerate, [inner]) if is_filtered(inner) => {
                    let count = self.stored(&Number::size(0).into(), false)?;
                    return self.for_each(inner.clone(), &mut |this, item| {
                        let k = this.load_number(&count)?;
                        let next = this.wrapping(&k, Add, &one);
                        this.assign(&count, &next.into())?;
                        visit(this, Value::tuple([k.into(), item]))
                    });
                }
                (Adaptor::Map, [inner, closure]) | (Adaptor::Copied, [inner @ closure]) => {
                    return self.for_each(inner.clone(), &mut |this, item| {
                        this.changed(*adaptor, closure, item)
                            .and_then(|item| visit(this, item))
                    });
                }
                (Adaptor::Stride, [all, indices]) => {
                    return self.for_each(indices.clone(), &mut |this, index| {
                        this.indexed(all, index).and_then(|item| visit(this, item))
                    });
                }
                _ => (&sequence, &one),
            },
            range => (range, &one),
        };
        if let (Some(counting), Some((start, ..))) = (self.counting(range, step), ends(range)) {
            return self.user_loop(&counting, &mut |this, counter| {
                let item = this.cast(counter, start.ty);
                visit(this, item.into())
            });
        }
        let counting = Counting {
            start: Number::size(0),
            end: self.item_count(&sequence)?,
            step: one.clone(),
        };
        self.user_loop(&counting, &mut |this, k| {
            this.item(&sequence, k).and_then(|item| visit(this, item))
        })
    }
}
