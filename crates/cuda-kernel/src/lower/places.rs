//! Loading from a place, storing to it, and finding its pieces.

use cuda_kernel_ir::thread::Space;

use super::aliases::PINNED;
use super::number::Number;
use super::slots::Shape;
use super::value::{Base, Kind, Place, Value, tag};
use super::{Flow, Lowering};
use crate::describe::tree::Operator::{Eq, Le, Lt, Sub};
use crate::describe::types::{Names, Type};

/// What a place holds.
pub(super) enum Sort {
    Number,
    /// With the number of fields.
    Record(Kind, usize),
    Enum(&'static Names),
    /// With the length.
    Array(usize),
    Slice,
    Reference,
    /// A slot in which nothing has been stored, as for the elements of an empty array.
    Nothing,
}

type Projection<'a> = &'a mut dyn FnMut(&mut Lowering, &Place) -> Flow<Place>;

impl Lowering {
    pub(super) fn sort(&mut self, place: &Place) -> Sort {
        match place {
            Place::Either(_, options) => self.sort(&options[0]),
            Place::Many(..) => Sort::Slice,
            Place::Known(value) => match &**value {
                Value::Number(_) => Sort::Number,
                Value::Record(kind, fields) => Sort::Record(kind.clone(), fields.len()),
                Value::Enum(names, ..) => Sort::Enum(names),
                Value::List(elements) => Sort::Array(elements.len()),
                Value::Repeat(_, len) => Sort::Array(*len),
                Value::Array(..) => self.sort(&Value::clone(value).into()),
                Value::Reference(_) => Sort::Reference,
            },
            Place::One(Base::Slot(slot), _) => match self.shape(slot) {
                Shape::Empty => Sort::Nothing,
                Shape::Number(..) => Sort::Number,
                Shape::Record(kind, fields) => Sort::Record(kind, fields.len()),
                Shape::Enum(names, ..) => Sort::Enum(names),
                Shape::Array(_, len) => Sort::Array(len),
                Shape::Reference(..) => Sort::Reference,
            },
            Place::One(Base::Buffer(_, ty), _) => match &**ty {
                Type::Scalar(_) => Sort::Number,
                Type::Array(_, len) => Sort::Array(*len),
                Type::Record { names, fields, .. } => {
                    Sort::Record(names.map_or(Kind::Tuple, Kind::Struct), fields.len())
                }
                Type::Enum(..) => Sort::Nothing,
            },
        }
    }

    /// Runs `work` on the option that is chosen, in a branch for each.
    pub(super) fn each_option(
        &mut self,
        place: &Place,
        work: &mut dyn FnMut(&mut Self, &Place) -> Flow<Value>,
    ) -> Flow<Value> {
        let Place::Either(number, options) = place else {
            return work(self, place);
        };
        let (last, others) = options.split_last().expect("a choice has options");
        if others.is_empty() {
            return self.each_option(last, work);
        }
        let is_last = self.compare(number, Eq, &Number::whole(number.ty, others.len() as i128));
        let others = Place::Either(number.clone(), others.to_vec());
        self.branch(&is_last, &mut |this, holds| {
            this.each_option(if holds { last } else { &others }, work)
        })
    }

    /// Finds a piece of every option, which only computes indices.
    fn project(&mut self, place: &Place, piece: Projection<'_>) -> Flow<Place> {
        let Place::Either(number, options) = place else {
            return piece(self, place);
        };
        let options = options.iter().map(|option| self.project(option, piece));
        Ok(Place::Either(number.clone(), options.collect::<Flow<_>>()?))
    }

    pub(super) fn load(&mut self, place: &Place) -> Flow<Value> {
        self.each_option(place, &mut |this, place| match place {
            Place::Known(value) => Ok(Value::clone(value)),
            Place::One(Base::Slot(slot), at) => this.get(slot, at),
            Place::One(Base::Buffer(buffer, ty), at) => this.read(buffer, ty, at),
            _ => this.unexpected("a value with a size"),
        })
    }

    pub(super) fn load_number(&mut self, place: &Place) -> Flow<Number> {
        let value = self.load(place)?;
        self.as_number(value)
    }

    pub(super) fn assign(&mut self, place: &Place, value: &Value) -> Flow<()> {
        if value.holds_kind(&|kind| kind == Some(&Kind::Shared)) {
            return self.refuse("a `Shared` cannot be assigned or swapped; swap references to it, or index an array of two");
        }
        let is_more = |kind: Option<&Kind>| !matches!(kind, Some(Kind::Tuple | Kind::Struct(_)));
        let is_plain = !value.holds_kind(&is_more);
        let mut store = |this: &mut Self, place: &Place| {
            if let Place::One(Base::Slot(slot), _) = place
                && (!is_plain || slot.holds(&is_more))
            {
                if slot.home.is_pinned.get() {
                    return this.refuse(PINNED);
                }
                this.note_replacement(&slot.home);
            }
            match place {
                Place::One(Base::Slot(slot), at) if !slot.home.is_fixed => match slot.home.space {
                    // Each thread has a copy of a uniform variable, and they must stay equal.
                        Space::Private if slot.home.made_at < this.phase_began_at && !slot.is_per_thread => {
                            this.refuse("threads can only share the writing of an output or of shared memory; put this array in `block.shared`")
                        }
                        Space::Private => this.put(slot, at, value),
                    _ => this.once(&mut |this| this.put(slot, at, value)),
                },
                Place::One(Base::Buffer(buffer, ty), at) => {
                    this.once(&mut |this| this.write(buffer, ty, at, value))
                }
                _ => this.refuse("a device cannot assign to a closure, or to a part of a temporary; bind that with `let mut` first"),
            }?;
            Ok(Value::UNIT)
        };
        self.each_option(place, &mut store).map(drop)
    }

    /// What a place points to, if it holds a reference or a `Shared`.
    pub(super) fn pointee(&mut self, place: &Place) -> Flow<Option<Place>> {
        let pointer = match self.sort(place) {
            Sort::Reference => place.clone(),
            Sort::Record(Kind::Shared, _) => self.field(place, 0)?,
            _ => return Ok(None),
        };
        self.note_followed(&pointer);
        match self.load(&pointer)? {
            Value::Reference(target) => Ok(Some(target)),
            _ => self.unexpected("a reference"),
        }
    }

    /// Follows every reference.
    pub(super) fn innermost(&mut self, place: impl Into<Place>) -> Flow<Place> {
        let mut place = place.into();
        while let Some(target) = self.pointee(&place)? {
            place = target;
        }
        Ok(place)
    }

    /// A value, or what it finally points to.
    pub(super) fn target(&mut self, value: Value) -> Flow<Value> {
        let place = self.innermost(value)?;
        self.load(&place)
    }

    pub(super) fn field(&mut self, place: &Place, position: usize) -> Flow<Place> {
        self.project(place, &mut |this, place| {
            let found = match place {
                Place::Known(value) => match &**value {
                    Value::Record(_, fields) => {
                        fields.get(position).map(|field| field.clone().into())
                    }
                    _ => None,
                },
                Place::One(Base::Slot(slot), at) => match this.shape(slot) {
                    Shape::Record(_, fields) => fields
                        .get(position)
                        .map(|field| Place::One(Base::Slot(field.clone()), at.clone())),
                    _ => None,
                },
                Place::One(Base::Buffer(buffer, ty), at) => match &**ty {
                    Type::Record { fields, .. } => fields.get(position).map(|(offset, field)| {
                        let at = this.advance(at, &Number::size(1), &buffer.units(*offset));
                        Place::One(Base::Buffer(buffer.clone(), field.clone()), at)
                    }),
                    _ => None,
                },
                _ => None,
            };
            found.map_or_else(|| this.unexpected("a struct or a tuple"), Ok)
        })
    }

    pub(super) fn named_field(&mut self, place: &Place, name: &str) -> Flow<Place> {
        let position = match self.sort(place) {
            Sort::Record(Kind::Tuple, _) => name.parse().ok(),
            Sort::Record(Kind::Struct(names), _) => {
                names.variants[0].fields.iter().position(|own| *own == name)
            }
            Sort::Record(Kind::Range { .. }, count) => {
                Some(if name == "start" { 0 } else { count - 1 })
            }
            _ => None,
        };
        match position {
            Some(position) => self.field(place, position),
            None => self.unexpected(&format!("a value with the field `{name}`")),
        }
    }

    /// Whether an enum is a variant, and that variant's fields unless it cannot be.
    pub(super) fn variant(
        &mut self,
        place: &Place,
        variant: usize,
    ) -> Flow<(Number, Option<Place>)> {
        let number = self.each_option(place, &mut |this, place| match place {
            Place::Known(value) => match &**value {
                Value::Enum(_, number, _) => Ok(number.clone().into()),
                _ => this.unexpected("an enum"),
            },
            Place::One(Base::Slot(slot), at) => match this.shape(slot) {
                Shape::Enum(_, number, variants) => {
                    this.get_tag(&number, &variants, at).map(Value::from)
                }
                _ => this.unexpected("an enum"),
            },
            _ => this.unexpected("an enum"),
        })?;
        let number = self.as_number(number)?;
        Ok(match self.payload(place, variant) {
            Some(fields) => (self.compare(&number, Eq, &tag(variant)), Some(fields)),
            None => (Number::truth(false), None),
        })
    }

    pub(super) fn payload(&mut self, place: &Place, variant: usize) -> Option<Place> {
        match place {
            Place::Known(value) => match &**value {
                Value::Enum(_, _, variants) => variants.get(variant)?.clone().map(Place::from),
                _ => None,
            },
            Place::One(Base::Slot(slot), at) => match self.shape(slot) {
                Shape::Enum(_, _, variants) => Some(Place::One(
                    Base::Slot(variants.get(variant)?.clone()?),
                    at.clone(),
                )),
                _ => None,
            },
            Place::Either(number, options) => {
                // An option that cannot be this variant is not chosen where the fields are used.
                let all: Vec<_> = options
                    .iter()
                    .map(|option| self.payload(option, variant))
                    .collect();
                let any = all.iter().flatten().next()?.clone();
                Some(Place::Either(
                    number.clone(),
                    all.into_iter()
                        .map(|one| one.unwrap_or_else(|| any.clone()))
                        .collect(),
                ))
            }
            _ => None,
        }
    }

    pub(super) fn array_len(&mut self, place: &Place) -> Flow<usize> {
        match self.sort(place) {
            Sort::Array(len) => Ok(len),
            _ => self.unexpected("an array"),
        }
    }

    /// The length of an array or a slice.
    pub(super) fn len(&mut self, place: &Place) -> Flow<Number> {
        let len = self.each_option(place, &mut |this, place| match place {
            Place::Many(_, _, len) => Ok(len.clone().into()),
            _ => Ok(Number::size(this.array_len(place)?).into()),
        })?;
        self.as_number(len)
    }

    /// The base of the elements of an array or a slice, and the index of the one at `k`.
    pub(super) fn locate(&mut self, place: &Place, k: &Number) -> Flow<(Base, Number)> {
        let (base, first) = match place {
            Place::Many(base, first, _) => (base.clone(), first.clone()),
            Place::Known(array) => {
                let place = self.stored(array, true)?;
                return self.locate(&place, k);
            }
            Place::One(Base::Slot(slot), at) => match self.shape(slot) {
                Shape::Array(elements, len) => (
                    Base::Slot(elements),
                    self.advance(&Number::size(0), at, &Number::size(len)),
                ),
                _ => return self.unexpected("an array or a slice"),
            },
            Place::One(Base::Buffer(buffer, ty), at) => match &**ty {
                Type::Array(element, _) => {
                    (Base::Buffer(buffer.clone(), element.clone()), at.clone())
                }
                _ => return self.unexpected("an array or a slice"),
            },
            Place::Either(..) => return self.unexpected("one array or slice"),
        };
        let stride = match &base {
            Base::Slot(_) => Number::size(1),
            Base::Buffer(buffer, element) => buffer.units(element.size()),
        };
        let at = self.advance(&first, k, &stride);
        Ok((base, at))
    }

    /// The element at an index that is within bounds.
    pub(super) fn element(&mut self, place: &Place, k: &Number) -> Flow<Place> {
        self.project(place, &mut |this, place| {
            if let Place::Known(array) = place {
                match (&**array, k.constant()) {
                    (Value::Repeat(element, _), _) => return Ok(Value::clone(element).into()),
                    (Value::List(all), Some(k)) if k < all.len() as i128 => {
                        return Ok(all[k as usize].clone().into());
                    }
                    (Value::List(all), _) if !all.is_empty() => {
                        return Ok(Place::Either(
                            k.clone(),
                            all.iter().cloned().map(Place::from).collect(),
                        ));
                    }
                    _ => {}
                }
            }
            this.locate(place, k).map(|(base, at)| Place::One(base, at))
        })
    }

    /// The elements of a range that is within bounds.
    pub(super) fn slice(&mut self, place: &Place, start: &Number, end: &Number) -> Flow<Place> {
        self.know(start, 0, end);
        let len = self.wrapping(end, Sub, start);
        self.project(place, &mut |this, place| {
            this.locate(place, start)
                .map(|(base, at)| Place::Many(base, at, len.clone()))
        })
    }

    /// The elements of all rows of a slice of arrays.
    pub(super) fn flattened(&mut self, rows: &Place) -> Flow<Place> {
        self.project(rows, &mut |this, rows| {
            let (zero, count) = (Number::size(0), this.len(rows)?);
            let first = this.element(rows, &zero)?;
            let (width, (base, at)) = (this.len(&first)?, this.locate(&first, &zero)?);
            Ok(Place::Many(base, at, this.advance(&zero, &count, &width)))
        })
    }

    /// What an index or a range selects of a slice. `is_checked` makes it a panic to be outside,
    /// and otherwise that gives `None`.
    pub(super) fn subscript(
        &mut self,
        place: &Place,
        index: Value,
        is_checked: bool,
    ) -> Flow<Value> {
        let len = self.len(place)?;
        let Value::Record(
            Kind::Range {
                has_start,
                has_end,
                is_closed,
            },
            ends,
        ) = index
        else {
            let k = self.as_number(index)?;
            if is_checked {
                let k = self.check_index(&k, &len)?;
                return self.element(place, &k).map(Value::Reference);
            }
            let is_inside = self.compare(&k, Lt, &len);
            return self.option_if(&is_inside, &mut |this| {
                this.element(place, &k).map(Value::Reference)
            });
        };
        let ends = self.numbers(ends)?;
        let start = if has_start {
            ends[0].clone()
        } else {
            Number::size(0)
        };
        let last = if has_end { &ends[ends.len() - 1] } else { &len };
        let end = self.advance(last, &Number::size(is_closed.into()), &Number::size(1));
        let (fits, is_ordered) = (
            self.compare(last, if is_closed { Lt } else { Le }, &len),
            self.compare(&start, Le, &end),
        );
        let is_inside = self.connect(&fits, true, &is_ordered);
        if is_checked {
            let format = |v: &[_]| format!("range {}..{} is outside length {}", v[0], v[1], v[2]);
            self.require(
                &is_inside,
                format,
                &[start.clone(), end.clone(), len.clone()],
            )?;
            return self.slice(place, &start, &end).map(Value::Reference);
        }
        self.option_if(&is_inside, &mut |this| {
            this.slice(place, &start, &end).map(Value::Reference)
        })
    }

    pub(super) fn option_if(
        &mut self,
        condition: &Number,
        make: &mut dyn FnMut(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        self.branch(condition, &mut |this, holds| {
            Ok(Value::option(holds.then(|| make(this)).transpose()?))
        })
    }
}
