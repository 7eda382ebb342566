//! Loads and stores in a kernel's buffers, where values lie as they do on the host.

use std::rc::Rc;

use cuda_kernel_ir::ScalarType;
use cuda_kernel_ir::thread::{self, Build, Memory, Name, Space};

use super::number::Number;
use super::value::{Kind, Place, Value};
use super::{Flow, Lowering};
use crate::describe::types::Type;

/// A kernel's parameter. Its indices count numbers if all have one type, and otherwise bytes.
pub(super) struct Buffer {
    pub(super) memory: thread::Place,
    unit: ScalarType,
    /// Whether its numbers have several types.
    pub(super) is_mixed: bool,
}

impl Buffer {
    pub(super) fn new(name: Name, element: &Type, space: Space, is_written: bool) -> Self {
        let (mut first, mut is_mixed) = (None, false);
        element.scalars(&mut |scalar| is_mixed |= *first.get_or_insert(scalar) != scalar);
        let unit = first.filter(|_| !is_mixed).unwrap_or(ScalarType::U8);
        Self {
            memory: Memory::buffer(name, unit, space, is_written).place(),
            unit,
            is_mixed,
        }
    }

    /// The difference of two indices that are this many bytes apart.
    pub(super) fn units(&self, bytes: usize) -> Number {
        Number::size(bytes / self.unit.size())
    }

    fn number(&self, ty: ScalarType, at: &Number) -> thread::Place {
        if ty == self.unit {
            self.memory.at(&at.expr)
        } else {
            self.memory.reinterpreted(&at.expr, ty)
        }
    }

    /// The one access that moves a whole vector, if it is aligned for that.
    fn run(&self, ty: &Type, at: &Number) -> Option<thread::Place> {
        let Type::Record {
            size,
            align,
            fields,
            ..
        } = ty
        else {
            return None;
        };
        let is_lane = |(k, (offset, field)): (usize, &(usize, Rc<Type>))| {
            *offset == k * self.unit.size()
                && matches!(**field, Type::Scalar(scalar) if scalar == self.unit)
        };
        let is_whole = size == align
            && self.memory.memory().space == Space::Global
            && *size <= 16
            && fields.len() > 1
            && fields.iter().enumerate().all(is_lane);
        is_whole.then(|| self.memory.run(&at.expr, fields.len()))
    }
}

impl Lowering {
    fn lanes(&mut self, run: &thread::Place) -> thread::Place {
        let name = self.new_name("lanes");
        self.declare(Memory::fixed(name, run.ty(), Space::Private, &[]))
    }

    pub(super) fn read(&mut self, buffer: &Buffer, ty: &Type, at: &Number) -> Flow<Value> {
        Ok(match ty {
            Type::Scalar(scalar) => self
                .number(*scalar, buffer.number(*scalar, at).load())
                .into(),
            Type::Array(element, len) => self.array_by(*len, &mut |this, k| {
                let at = this.advance(at, k, &buffer.units(element.size()));
                this.read(buffer, element, &at)
            })?,
            Type::Record { names, fields, .. } => {
                let mut values = Vec::new();
                if let Some(run) = buffer.run(ty, at) {
                    let lanes = self.lanes(&run);
                    self.store(&lanes, run.load());
                    values.extend(
                        (0..fields.len())
                            .map(|k| Value::from(self.number(buffer.unit, lanes.lane(k).load()))),
                    );
                }
                for (offset, field) in &fields[values.len()..] {
                    let at = self.advance(at, &Number::size(1), &buffer.units(*offset));
                    values.push(self.read(buffer, field, &at)?);
                }
                Value::Record(names.map_or(Kind::Tuple, Kind::Struct), values)
            }
            Type::Enum(..) => return self.refuse("a buffer cannot hold an enum"),
        })
    }

    pub(super) fn write(
        &mut self,
        buffer: &Buffer,
        ty: &Type,
        at: &Number,
        value: &Value,
    ) -> Flow<()> {
        match (ty, value) {
            _ if !buffer.memory.memory().is_writable() => return self.unexpected("an output"),
            (Type::Scalar(scalar), Value::Number(number)) if *scalar == number.ty => {
                self.store(&buffer.number(*scalar, at), &number.expr);
            }
            (Type::Array(element, len), _) => self.each_index(*len, &mut |this, k| {
                let source = this.element(&Place::from(value.clone()), k)?;
                let (source, at) = (
                    this.load(&source)?,
                    this.advance(at, k, &buffer.units(element.size())),
                );
                this.write(buffer, element, &at, &source)
            })?,
            (Type::Record { fields, .. }, Value::Record(_, values))
                if fields.len() == values.len() =>
            {
                if let Some(run) = buffer.run(ty, at) {
                    let lanes = self.lanes(&run);
                    for (k, value) in values.iter().enumerate() {
                        let number = self.as_number(value.clone())?;
                        self.store(&lanes.lane(k), number.expr);
                    }
                    self.store(&run, lanes.load());
                    return Ok(());
                }
                for ((offset, field), value) in fields.iter().zip(values) {
                    let at = self.advance(at, &Number::size(1), &buffer.units(*offset));
                    self.write(buffer, field, &at, value)?;
                }
            }
            _ => return self.unexpected("a value of the buffer's type"),
        }
        Ok(())
    }

    /// A constant or an argument, whose numbers `next` gives in the order of its words.
    pub(super) fn assemble(
        &mut self,
        ty: &Type,
        next: &mut dyn FnMut(&mut Self, ScalarType) -> Number,
    ) -> Flow<Value> {
        Ok(match ty {
            Type::Scalar(scalar) => next(self, *scalar).into(),
            Type::Array(element, len) => {
                let elements = (0..*len)
                    .map(|_| self.assemble(element, next))
                    .collect::<Flow<_>>()?;
                self.array(elements)?
            }
            Type::Record { names, fields, .. } => {
                let fields = fields.iter().map(|(_, field)| self.assemble(field, next));
                Value::Record(
                    names.map_or(Kind::Tuple, Kind::Struct),
                    fields.collect::<Flow<_>>()?,
                )
            }
            Type::Enum(names, variants) => {
                let (number, mut payloads) = (next(self, ScalarType::U32), Vec::new());
                for (k, fields) in (0..).zip(variants) {
                    let fields: Vec<_> = fields
                        .iter()
                        .map(|field| self.assemble(field, next))
                        .collect::<Flow<_>>()?;
                    payloads.push(
                        number
                            .constant()
                            .is_none_or(|own| own == k)
                            .then(|| Value::tuple(fields)),
                    );
                }
                Value::Enum(names, number, payloads)
            }
        })
    }
}
