//! The walk over a tree.

use std::mem;
use std::rc::Rc;

use cuda_kernel_ir::ScalarType::{self, F64, I32};
use cuda_kernel_ir::thread::{self, Build, Space};

use super::number::Number;
use super::places::Sort;
use super::value::{Base, Kind, Place, Value, tag};
use super::{Flow, Lowering, Stop};
use crate::describe::note::Note;
use crate::describe::tree::{Expr, Literal, Message, Operator, Statement};
use crate::describe::{Callee, Description};

/// Each name and each slot takes a tick, and a compiler takes minutes over this many.
const MOST_TICKS: usize = 4_000_000;

impl Lowering {
    pub(super) fn description(&mut self) -> Rc<Description> {
        self.frame().description.clone()
    }

    pub(super) fn callee(&mut self, note: usize) -> Flow<Callee> {
        match self.description().notes[note] {
            Note::Callee(Callee::Refused(why)) => self.refuse(why),
            Note::Callee(callee) => Ok(callee),
            _ => self.unexpected("a function"),
        }
    }

    fn number_type(&mut self, note: usize) -> Flow<ScalarType> {
        match self.description().notes[note] {
            Note::Number(ty) => Ok(ty),
            _ => self.unexpected("a number"),
        }
    }

    /// The length or the depth that a note holds.
    pub(super) fn count_in(&mut self, note: usize) -> Flow<usize> {
        match self.description().notes[note] {
            Note::Length(count) | Note::Depth(count) => Ok(count),
            _ => self.unexpected("a length"),
        }
    }

    pub(super) fn constant(&mut self, note: usize) -> Flow<Value> {
        let description = self.description();
        let Note::Constant(ty, words) = &description.notes[note] else {
            return self.unexpected("a constant");
        };
        let mut words = words.iter();
        self.assemble(ty, &mut |_, scalar| {
            Number::from_word(scalar, *words.next().expect("a word for each number"))
        })
    }

    fn at<T>(
        &mut self,
        line: u32,
        column: u32,
        inside: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<T> {
        let (function, outer) = (self.frame().description.tree, self.position);
        if !function.is_library {
            self.position = crate::launch::report::Position {
                file: function.file,
                line,
                column,
            };
        }
        if self.clock > MOST_TICKS {
            return self.refuse("the kernel is too large once every call is inlined");
        }
        let result = inside(self);
        self.position = outer;
        result
    }

    fn values(&mut self, all: &'static [Expr]) -> Flow<Vec<Value>> {
        all.iter().map(|one| self.value(one)).collect()
    }

    pub(super) fn condition(&mut self, expr: &'static Expr) -> Flow<Number> {
        let value = self.value(expr)?;
        self.as_number(value)
    }

    /// The place that an expression names, or a temporary, which `is_mutable` lets change.
    pub(super) fn place(&mut self, expr: &'static Expr, is_mutable: bool) -> Flow<Place> {
        match *expr {
            Expr::At(line, column, inner) => {
                self.at(line, column, |this| this.place(inner, is_mutable))
            }
            Expr::Variable(number) => {
                let place = self.frame().variables[number].clone();
                place.map_or_else(|| self.unexpected("a variable of this function"), Ok)
            }
            Expr::Field(whole, name) => {
                let whole = self.place(whole, is_mutable)?;
                let whole = self.innermost(whole)?;
                self.named_field(&whole, name)
            }
            Expr::Index(whole, index) => {
                let first = self.followed.len();
                let whole = self.place(whole, is_mutable)?;
                let whole = self.innermost(whole)?;
                let (followed, before) = (self.followed[first..].to_vec(), self.clock);
                let index = self.value(index)?;
                // Rust follows a reference to an array only after the index.
                if followed.iter().any(|home| home.replaced_at.get() > before) {
                    return self.refuse("this index assigns to what it indexes; compute it first");
                }
                let reference = match self.sort(&whole) {
                    Sort::Record(Kind::PerThread, _) if !self.is_uniform => {
                        // Any other index has an `impl Index` of the user's, with any output.
                        if !matches!(index, Value::Record(Kind::Position, _)) {
                            return self.unexpected("a `Thread` as the index");
                        }
                        return self.field(&whole, 0);
                    }
                    Sort::Record(Kind::View, _) => self.in_view(&whole, index, true)?,
                    _ => self.subscript(&whole, index, true)?,
                };
                self.pointee(&reference.into())?
                    .map_or_else(|| self.unexpected("an element"), Ok)
            }
            Expr::Deref(pointer, note) => {
                // Coercions have skipped the layers beyond the depth of the pointer's type.
                let pointer = self.place(pointer, false)?;
                let mut layers = self.layers(pointer)?;
                match layers.len().checked_sub(self.count_in(note)?) {
                    Some(position) if (1..layers.len()).contains(&position) => {
                        Ok(layers.swap_remove(position))
                    }
                    _ => self.unexpected("a reference"),
                }
            }
            _ => {
                let value = self.uncoerced(expr)?;
                self.variable(value, is_mutable && !matches!(expr, Expr::Borrow(..)))
            }
        }
    }

    /// A new place for a value.
    pub(super) fn variable(&mut self, value: Value, is_mutable: bool) -> Flow<Place> {
        // These are `mut` only for the sake of what they point to, and a slot would hide what that is.
        let is_handle = match &value {
            Value::Record(Kind::Closure(code, ..), _) => {
                !code.moves || code.captures.iter().all(|capture| !capture.is_mutable)
            }
            Value::Record(kind, _) => *kind == Kind::Shared,
            _ => false,
        };
        match is_mutable && !is_handle {
            true => self.stored(&value, false),
            false => Ok(value.into()),
        }
    }

    pub(super) fn value(&mut self, expr: &'static Expr) -> Flow<Value> {
        let value = self.uncoerced(expr)?;
        self.pin(&value).map(|()| value)
    }

    /// A value that is used at once, or that goes to a variable which coerces it.
    pub(super) fn uncoerced(&mut self, expr: &'static Expr) -> Flow<Value> {
        Ok(match *expr {
            Expr::At(line, column, inner) => self.at(line, column, |this| this.uncoerced(inner))?,
            Expr::Variable(_) | Expr::Field(..) | Expr::Index(..) | Expr::Deref(..) => {
                let place = self.place(expr, false)?;
                self.load(&place)?
            }
            Expr::Literal(literal, note) => {
                Number::literal(literal, self.number_type(note)?).into()
            }
            Expr::CastLiteral(literal, note) => {
                let ty = match (literal, self.number_type(note)?) {
                    (Literal::Whole(_), ty) if ty.is_float() => I32,
                    (Literal::Float(..), ty) if !ty.is_float() => F64,
                    (_, ty) => ty,
                };
                Number::literal(literal, ty).into()
            }
            Expr::Constant(note) => self.constant(note)?,
            Expr::Ignored => return self.unexpected("a value"),
            Expr::Tuple(fields) => Value::tuple(self.values(fields)?),
            Expr::Array(elements) => {
                let elements = self.values(elements)?;
                self.array(elements)?
            }
            Expr::Repeat(element, note) => {
                Value::Repeat(Rc::new(self.value(element)?), self.count_in(note)?)
            }
            Expr::Record(note, name, fields, base) => self.record(note, name, fields, base)?,
            Expr::None => Value::option(None),
            Expr::Some(fields) => Value::option(Some(self.value(&fields[0].1)?)),
            Expr::Range(start, end, is_closed) => {
                let kind = Kind::Range {
                    has_start: start.is_some(),
                    has_end: end.is_some(),
                    is_closed,
                };
                Value::Record(
                    kind,
                    start
                        .into_iter()
                        .chain(end)
                        .map(|side| self.value(side))
                        .collect::<Flow<_>>()?,
                )
            }
            Expr::Borrow(target, is_mutable) => {
                let place = self.place(target, is_mutable)?;
                Value::Reference(match self.sort(&place) {
                    // Coerced or not, it goes on pointing to what this does now.
                    Sort::Reference if !is_mutable => self.load(&place)?.into(),
                    _ => place,
                })
            }
            Expr::Cast(operand, note) => {
                let (value, ty) = (self.value(operand)?, self.number_type(note)?);
                self.cast_value(value, ty)?.into()
            }
            Expr::Negate(operand, note) => self.unary(operand, true, note)?,
            Expr::Not(operand, note) => self.unary(operand, false, note)?,
            Expr::Binary(left, operator, right, note) => {
                self.binary(left, operator, right, note)?
            }
            Expr::Logical(left, is_and, right) => {
                let first = self.condition(left)?;
                self.logical(&first, is_and, right)?.into()
            }
            Expr::Assign(target, source) => {
                let value = self.value(source)?;
                self.distribute(target, value).map(|()| Value::UNIT)?
            }
            Expr::Update(target, operator, source, note) => {
                self.update(target, operator, source, note)?
            }
            Expr::Call(note, name, arguments) => {
                let (callee, arguments) = (self.callee(note)?, self.arguments(arguments)?);
                self.call_named(callee, name, arguments)?
            }
            Expr::Method(note, name, receiver, arguments) => {
                self.method(note, name, receiver, arguments)?
            }
            Expr::CallClosure(closure, arguments) => {
                let (closure, arguments) = (self.place(closure, false)?, self.values(arguments)?);
                self.call_closure(&closure, &arguments)?
            }
            Expr::Closure(closure) => self.closure(closure)?,
            Expr::Inline(text, given, note) => {
                let operand = |(name, value): &'static (_, _)| Ok((*name, self.condition(value)?));
                let operands = given.iter().map(operand).collect::<Flow<Vec<_>>>()?;
                let result = note.map(|note| self.number_type(note)).transpose()?;
                self.inline_cuda(text, &operands, result)?
            }
            Expr::Panic(message) => {
                let values = self.shown(message)?;
                self.panic(message.format, &values)?
            }
            Expr::Print(message) => {
                let values = self.shown(message)?;
                self.print(message.format, &values).map(|()| Value::UNIT)?
            }
            _ => self.control(expr)?,
        })
    }

    fn control(&mut self, expr: &'static Expr) -> Flow<Value> {
        match *expr {
            Expr::Block(statements, last) => {
                statements
                    .iter()
                    .try_for_each(|statement| self.statement(statement))?;
                self.value(last)
            }
            Expr::If(condition, then, otherwise) => {
                let condition = self.condition(condition)?;
                self.branch(&condition, &mut |this, holds| {
                    this.value(if holds { then } else { otherwise })
                })
            }
            Expr::IfLet(pattern, source, then, otherwise) => {
                let source = self.place(source, false)?;
                self.if_matches(pattern, &source, &mut |this, holds| {
                    this.value(if holds { then } else { otherwise })
                })
            }
            Expr::Match(source, arms) => {
                let source = self.place(source, false)?;
                self.choose(&source, arms)
            }
            Expr::Loop(body) => {
                let body =
                    self.inner_loop(|this| this.loop_body(&mut |this| this.value(body).map(drop)))?;
                self.push(thread::Statement::Loop(
                    [vec![thread::Statement::Progress], body].concat(),
                ));
                Err(Stop::Diverged)
            }
            Expr::For(pattern, items, body) => {
                let items = self.value(items)?;
                self.for_each(items, &mut |this, item| {
                    this.bind(pattern, &item.into())?;
                    this.value(body).map(drop)
                })?;
                Ok(Value::UNIT)
            }
            Expr::Labelled(exit, body) => self.labelled(exit, &mut |this| this.value(body)),
            Expr::Leave(exit, result) => {
                let result = self.value(result)?;
                self.leave(exit, &result)
            }
            Expr::Try(option, exit) => {
                let option = self.value(option)?.into();
                let (is_some, fields) = self.variant(&option, 1)?;
                self.branch(
                    &is_some,
                    &mut |this, holds| match fields.as_ref().filter(|_| holds) {
                        Some(fields) => this.field(fields, 0).and_then(|value| this.load(&value)),
                        None => this.leave(exit, &Value::option(None)),
                    },
                )
            }
            _ => unreachable!("`uncoerced` handles the other expressions"),
        }
    }

    fn statement(&mut self, statement: &'static Statement) -> Flow<()> {
        match statement {
            Statement::Do(expr) => self.value(expr).map(drop),
            Statement::Declare(pattern) => {
                pattern.variables(&mut |variable| {
                    let slot = self.new_slot(Space::Private, false);
                    self.frame().variables[variable] =
                        Some(Place::One(Base::Slot(slot), Number::size(0)));
                });
                Ok(())
            }
            Statement::Let(pattern, source, otherwise) => {
                let source = self.place(source, false)?;
                if let Some(otherwise) = otherwise {
                    let differs = self
                        .matches(pattern, &source)
                        .map(|holds| self.not(&holds))?;
                    self.only_if(&differs, &mut |this| this.value(otherwise).map(drop))?;
                }
                self.bind(pattern, &source)
            }
        }
    }

    /// Assigns to a place, or to each of a tuple of them.
    fn distribute(&mut self, target: &'static Expr, value: Value) -> Flow<()> {
        match (target, value) {
            (Expr::Ignored, _) => Ok(()),
            (Expr::Tuple(targets), Value::Record(Kind::Tuple, fields)) => {
                if targets.iter().any(|one| matches!(one, Expr::Range(..))) {
                    return self.refuse("write `_` for each field that `..` skips");
                }
                targets
                    .iter()
                    .zip(fields)
                    .try_for_each(|(target, field)| self.distribute(target, field))
            }
            (_, value) => {
                let place = self.place(target, true)?;
                self.assign(&place, &value)
            }
        }
    }

    fn record(
        &mut self,
        note: usize,
        name: &str,
        given: &'static [(&str, Expr)],
        base: Option<&'static Expr>,
    ) -> Flow<Value> {
        let Note::Record(names) = self.description().notes[note] else {
            return self.unexpected("a struct");
        };
        let variant = self.variant_named(names, name)?;
        let mut values = given
            .iter()
            .map(|(_, field)| self.value(field))
            .collect::<Flow<Vec<_>>>()?;
        let base = base.map(|base| self.place(base, false)).transpose()?;
        let mut fields = Vec::new();
        for (position, name) in names.variants[variant].fields.iter().enumerate() {
            fields.push(
                match (given.iter().position(|(own, _)| own == name), &base) {
                    (Some(own), _) => mem::replace(&mut values[own], Value::UNIT),
                    (None, Some(base)) => self
                        .field(base, position)
                        .and_then(|field| self.load(&field))?,
                    (None, None) => return self.unexpected(&format!("the field `{name}`")),
                },
            );
        }
        Ok(if names.is_enum {
            Value::variant(names, variant, fields)
        } else {
            Value::Record(Kind::Struct(names), fields)
        })
    }

    fn cast_value(&mut self, value: Value, ty: ScalarType) -> Flow<Number> {
        let Value::Enum(names, number, _) = value else {
            let number = self.as_number(value)?;
            return Ok(self.cast(&number, ty));
        };
        let mut result = Number::whole(ty, names.variants[0].value);
        for (position, variant) in names.variants.iter().enumerate().skip(1) {
            let is_this = self.compare(&number, Operator::Eq, &tag(position));
            result = self.select(&is_this, &Number::whole(ty, variant.value), &result);
        }
        Ok(result)
    }

    fn shown(&mut self, message: &'static Message) -> Flow<Vec<Number>> {
        let number = |this: &mut Self, expr| {
            let value = this.uncoerced(expr).and_then(|value| this.target(value))?;
            let value = this.widened(value);
            this.as_number(value)
        };
        message
            .values
            .iter()
            .map(|expr| number(self, expr))
            .collect()
    }
}
