//! Storage in registers, local memory and shared memory.
//!
//! A slot has a C variable for each number in it, and within arrays a C array. It has no type: its
//! shape grows as values are stored, by a variant or by one more thing that a reference may point
//! to. A loop that read a slot before it grew is lowered again.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use cuda_kernel_ir::ScalarType;
use cuda_kernel_ir::thread::{self, Build, Memory, Space};

use super::aliases::PINNED;
use super::number::{Number, Range, register};
use super::value::{Base, Kind, Place, SHORT, Value, tag};
use super::{Flow, Lowering};
use crate::describe::types::Names;

/// What all the pieces of one slot have in common.
pub(super) struct Home {
    pub(super) space: Space,
    /// Whether every store comes before any load, so that the stored ranges bound the loaded ones.
    pub(super) is_fixed: bool,
    /// When closures were made that can reach it, and are not `move`.
    pub(super) captured_at: RefCell<Vec<usize>>,
    /// When it was last assigned anything but plain data.
    pub(super) replaced_at: Cell<usize>,
    /// Whether a reference that goes through it may have been coerced to skip it.
    pub(super) is_pinned: Cell<bool>,
    pub(super) made_at: usize,
    pub(super) read_at: Cell<usize>,
}

pub(super) struct Slot {
    pub(super) home: Rc<Home>,
    /// How many values it holds, if it is within an array.
    count: Option<usize>,
    /// Whether it is within a `PerThread`.
    pub(super) is_per_thread: bool,
    shape: RefCell<Shape>,
}

#[derive(Clone)]
pub(super) enum Shape {
    Empty,
    Number(thread::Place, ScalarType, Range),
    Record(Kind, Vec<Rc<Slot>>),
    Enum(&'static Names, Rc<Slot>, Vec<Option<Rc<Slot>>>),
    /// The element at `k` of the array at `i` has the index `i * len + k`.
    Array(Rc<Slot>, usize),
    /// The number of the target, and the targets.
    Reference(Rc<Slot>, Vec<Target>),
}

#[derive(Clone)]
pub(super) enum Target {
    /// A copy of a [`Place::Known`].
    Known(Rc<Slot>),
    /// The index, and for a slice the length.
    At(Base, Rc<Slot>, Option<Rc<Slot>>),
}

/// The C variable or element that holds a number.
fn leaf(memory: &thread::Place, at: &Number) -> thread::Place {
    if memory.rank() == 0 {
        memory.clone()
    } else {
        memory.at(&at.expr)
    }
}

impl Slot {
    fn piece(&self) -> Rc<Self> {
        self.times(None)
    }

    fn times(&self, len: Option<usize>) -> Rc<Self> {
        let count = len
            .map(|len| len.saturating_mul(self.count.unwrap_or(1)))
            .or(self.count);
        Rc::new(Self {
            home: self.home.clone(),
            count,
            is_per_thread: self.is_per_thread,
            shape: RefCell::new(Shape::Empty),
        })
    }

    /// Whether there is a record of some kind in it. `None` stands for a reference.
    pub(super) fn holds(&self, is_sought: &dyn Fn(Option<&Kind>) -> bool) -> bool {
        match &*self.shape.borrow() {
            Shape::Empty | Shape::Number(..) => false,
            Shape::Record(kind, fields) => {
                is_sought(Some(kind)) || fields.iter().any(|one| one.holds(is_sought))
            }
            Shape::Enum(_, _, variants) => {
                variants.iter().flatten().any(|one| one.holds(is_sought))
            }
            Shape::Array(element, _) => element.holds(is_sought),
            Shape::Reference(..) => is_sought(None),
        }
    }
}

impl Lowering {
    pub(super) fn new_slot(&mut self, space: Space, is_fixed: bool) -> Rc<Slot> {
        let home = Home {
            space,
            is_fixed,
            made_at: self.tick(),
            captured_at: RefCell::default(),
            replaced_at: Cell::new(0),
            is_pinned: Cell::new(false),
            read_at: Cell::new(0),
        };
        Rc::new(Slot {
            home: Rc::new(home),
            count: None,
            is_per_thread: false,
            shape: RefCell::new(Shape::Empty),
        })
    }

    /// A new private place that holds a value.
    pub(super) fn stored(&mut self, value: &Value, is_fixed: bool) -> Flow<Place> {
        let slot = self.new_slot(Space::Private, is_fixed);
        self.put(&slot, &Number::size(0), value)?;
        Ok(Place::One(Base::Slot(slot), Number::size(0)))
    }

    /// A slot's shape, for code that depends on it.
    pub(super) fn shape(&mut self, slot: &Slot) -> Shape {
        slot.home.read_at.set(self.tick());
        slot.shape.borrow().clone()
    }

    /// Makes a slot an array if it is empty, and returns the slot of its elements.
    pub(super) fn elements_of(&mut self, slot: &Slot, len: usize) -> Flow<Rc<Slot>> {
        let mut shape = slot.shape.borrow_mut();
        if let Shape::Empty = *shape {
            *shape = Shape::Array(slot.times(Some(len)), len);
        }
        match &*shape {
            Shape::Array(elements, own) if *own == len => Ok(elements.clone()),
            _ => self.unexpected("arrays of one length"),
        }
    }

    /// An array of these elements.
    pub(super) fn array(&mut self, elements: Vec<Value>) -> Flow<Value> {
        if elements.len() <= SHORT {
            return Ok(Value::List(elements));
        }
        let (slot, at) = (self.new_slot(Space::Private, true), Number::size(0));
        self.put(&slot, &at, &Value::List(elements))?;
        Ok(Value::Array(slot, at))
    }

    /// An array with an element for each index, which is made in a loop.
    pub(super) fn array_by(
        &mut self,
        len: usize,
        make: &mut dyn FnMut(&mut Self, &Number) -> Flow<Value>,
    ) -> Flow<Value> {
        if len <= SHORT {
            return Ok(Value::List(
                (0..len)
                    .map(|k| make(self, &Number::size(k)))
                    .collect::<Flow<_>>()?,
            ));
        }
        let slot = self.new_slot(Space::Private, true);
        let elements = self.elements_of(&slot, len)?;
        self.each_index(len, &mut |this, k| {
            let element = make(this, k)?;
            this.put(&elements, k, &element)
        })?;
        Ok(Value::Array(slot, Number::size(0)))
    }

    /// The shape that a slot takes for its first value, which is not an array.
    fn first_shape(&mut self, slot: &Slot, value: &Value) -> Shape {
        match value {
            Value::Number(number) => {
                // Shared memory has subscripts, through which an atomic can see a float's bits.
                let count = slot
                    .count
                    .or((slot.home.space == Space::Shared).then_some(1));
                let lengths = Vec::from_iter(count.map(|count| count.max(1)));
                let letters = if slot.home.space == Space::Shared {
                    "shared"
                } else {
                    "slot"
                };
                let memory = Memory::fixed(
                    self.new_name(letters),
                    register(number.ty),
                    slot.home.space,
                    &lengths,
                );
                self.declarations.push(memory.clone());
                Shape::Number(memory.place(), number.ty, self.range(number))
            }
            Value::Record(Kind::PerThread, _) => {
                let (home, shape) = (slot.home.clone(), RefCell::new(Shape::Empty));
                Shape::Record(
                    Kind::PerThread,
                    vec![Rc::new(Slot {
                        home,
                        count: slot.count,
                        is_per_thread: true,
                        shape,
                    })],
                )
            }
            Value::Record(kind, fields) => {
                Shape::Record(kind.clone(), fields.iter().map(|_| slot.piece()).collect())
            }
            Value::Enum(names, _, variants) => {
                Shape::Enum(names, slot.piece(), vec![None; variants.len()])
            }
            _ => Shape::Reference(slot.piece(), Vec::new()),
        }
    }

    pub(super) fn put(&mut self, slot: &Slot, at: &Number, value: &Value) -> Flow<()> {
        if value.is_array() {
            return self.put_array(slot, at, value);
        }
        if matches!(*slot.shape.borrow(), Shape::Empty) {
            *slot.shape.borrow_mut() = self.first_shape(slot, value);
        }
        let shape = slot.shape.borrow().clone();
        match (shape, value) {
            (Shape::Number(memory, ty, range), Value::Number(number)) if ty == number.ty => {
                self.store(&leaf(&memory, at), &number.expr);
                *slot.shape.borrow_mut() =
                    Shape::Number(memory, ty, range.hull(self.range(number)));
            }
            (Shape::Record(own, slots), Value::Record(kind, fields))
                if own == *kind && slots.len() == fields.len() =>
            {
                // Each round has the same variables, and a slot knows only of its first closure.
                if let (Kind::Closure(.., first), Kind::Closure(code, _, made_at)) = (&own, kind)
                    && !code.moves
                    && !fields.is_empty()
                    && (first != made_at || self.outlasts(&slot.home, *made_at))
                {
                    return self.refuse(
                        "this closure outlives the variables that it uses; make the closure `move`",
                    );
                }
                for (slot, field) in slots.iter().zip(fields) {
                    self.put(slot, at, field)?;
                }
            }
            (Shape::Enum(own, number, mut slots), Value::Enum(names, chosen, variants))
                if own == *names =>
            {
                self.put(&number, at, &chosen.clone().into())?;
                for (payload, fields) in slots.iter_mut().zip(variants) {
                    let Some(fields) = fields else { continue };
                    if payload.is_none() {
                        self.note_growth(&slot.home);
                    }
                    self.put(payload.get_or_insert_with(|| slot.piece()), at, fields)?;
                }
                *slot.shape.borrow_mut() = Shape::Enum(own, number, slots);
            }
            (Shape::Reference(..), Value::Reference(place)) => {
                self.each_option(place, &mut |this, place| {
                    this.put_reference(slot, at, place).map(|()| Value::UNIT)
                })?;
            }
            _ => return self.unexpected("values of one type"),
        }
        Ok(())
    }

    fn put_array(&mut self, slot: &Slot, at: &Number, array: &Value) -> Flow<()> {
        let source = Place::from(array.clone());
        let len = self.array_len(&source)?;
        let (elements, first) = (
            self.elements_of(slot, len)?,
            self.advance(&Number::size(0), at, &Number::size(len)),
        );
        let mut copy = |this: &mut Self, k: &Number| {
            let (element, at) = (
                this.element(&source, k)?,
                this.advance(&first, k, &Number::size(1)),
            );
            let element = this.load(&element)?;
            this.put(&elements, &at, &element)
        };
        match array {
            Value::List(_) => (0..len).try_for_each(|k| copy(self, &Number::size(k))),
            _ => self.each_index(len, &mut copy),
        }
    }

    fn put_reference(&mut self, slot: &Slot, at: &Number, place: &Place) -> Flow<()> {
        // A reference into a copy of an array would see it change with the next store.
        if let Place::Known(value) = place
            && value.holds(&Value::is_array)
        {
            let place = self.stored(value, true)?;
            return self.put_reference(slot, at, &place);
        }
        if let Place::One(Base::Slot(target), _) = place
            && target.home.is_pinned.get()
            && self.outlasts(&slot.home, target.home.made_at)
        {
            return self.refuse(PINNED);
        }
        let Shape::Reference(number, mut targets) = slot.shape.borrow().clone() else {
            return self.unexpected("a reference");
        };
        let found = targets.iter().position(|target| match (target, place) {
            (Target::Known(_), Place::Known(_)) => true,
            (Target::At(own, _, None), Place::One(base, _))
            | (Target::At(own, _, Some(_)), Place::Many(base, ..)) => own == base,
            _ => false,
        });
        let chosen = found.unwrap_or(targets.len());
        if found.is_none() {
            targets.push(match place {
                Place::One(base, _) => Target::At(base.clone(), slot.piece(), None),
                Place::Many(base, ..) => Target::At(base.clone(), slot.piece(), Some(slot.piece())),
                _ => Target::Known(slot.piece()),
            });
            self.note_growth(&slot.home);
        }
        self.put(&number, at, &tag(chosen).into())?;
        match (&targets[chosen], place) {
            (Target::Known(copy), Place::Known(value)) => self.put(copy, at, value)?,
            (Target::At(_, index, _), Place::One(_, own)) => {
                self.put(index, at, &own.clone().into())?
            }
            (Target::At(_, index, Some(len)), Place::Many(_, first, own)) => {
                self.put(index, at, &first.clone().into())?;
                self.put(len, at, &own.clone().into())?;
            }
            _ => return self.unexpected("one reference"),
        }
        *slot.shape.borrow_mut() = Shape::Reference(number, targets);
        Ok(())
    }

    fn get_number(&mut self, slot: &Rc<Slot>, at: &Number) -> Flow<Number> {
        let value = self.get(slot, at)?;
        self.as_number(value)
    }

    /// The number of a variant, which is one of those that have been stored.
    pub(super) fn get_tag(
        &mut self,
        number: &Slot,
        variants: &[Option<Rc<Slot>>],
        at: &Number,
    ) -> Flow<Number> {
        let ends = [
            variants.iter().position(Option::is_some),
            variants.iter().rposition(Option::is_some),
        ];
        match (self.shape(number), ends) {
            (Shape::Number(memory, ty, _), [Some(low), Some(high)]) => Ok(self.number_in(
                ty,
                leaf(&memory, at).load(),
                Range::new(low as i128, high as i128),
            )),
            _ => self.unexpected("a value that has been stored"),
        }
    }

    pub(super) fn get(&mut self, slot: &Rc<Slot>, at: &Number) -> Flow<Value> {
        Ok(match self.shape(slot) {
            Shape::Empty => return self.unexpected("a value that has been stored"),
            Shape::Number(memory, ty, range) => {
                let range = if slot.home.is_fixed && !ty.is_float() {
                    range
                } else {
                    Range::of(ty)
                };
                self.number_in(ty, leaf(&memory, at).load(), range).into()
            }
            Shape::Record(kind, fields) => Value::Record(
                kind,
                fields
                    .iter()
                    .map(|field| self.get(field, at))
                    .collect::<Flow<_>>()?,
            ),
            Shape::Enum(names, number, variants) => {
                let chosen = self.get_tag(&number, &variants, at)?;
                let variants = variants
                    .iter()
                    .map(|one| one.as_ref().map(|one| self.get(one, at)).transpose());
                Value::Enum(names, chosen, variants.collect::<Flow<_>>()?)
            }
            Shape::Array(..) if slot.home.is_fixed => Value::Array(slot.clone(), at.clone()),
            Shape::Array(elements, len) => self.array_by(len, &mut |this, k| {
                let at = this.advance(k, at, &Number::size(len));
                this.get(&elements, &at)
            })?,
            Shape::Reference(number, targets) => {
                let mut options = Vec::new();
                for target in targets {
                    options.push(match target {
                        Target::Known(copy) => self.get(&copy, at)?.into(),
                        Target::At(base, index, None) => {
                            Place::One(base, self.get_number(&index, at)?)
                        }
                        Target::At(base, index, Some(len)) => Place::Many(
                            base,
                            self.get_number(&index, at)?,
                            self.get_number(&len, at)?,
                        ),
                    });
                }
                Value::Reference(match options.len() {
                    1 => options.remove(0),
                    _ => Place::Either(self.get_number(&number, at)?, options),
                })
            }
        })
    }
}
