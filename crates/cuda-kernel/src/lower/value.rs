//! Values and places.

use std::rc::Rc;

use super::buffers::Buffer;
use super::number::Number;
use super::slots::Slot;
use crate::describe::types::{Names, OPTION, Type};
use crate::describe::{Description, tree};

/// An array of up to this many elements needs no memory until it is changed.
pub(super) const SHORT: usize = 4;

#[derive(Clone)]
pub(super) enum Value {
    Number(Number),
    Record(Kind, Vec<Value>),
    /// The variant's number, and a tuple of the fields of each variant that it can be.
    Enum(&'static Names, Number, Vec<Option<Value>>),
    /// An array of at most [`SHORT`] elements.
    List(Vec<Value>),
    /// An array of equal elements.
    Repeat(Rc<Value>, usize),
    /// An array in a slot that no longer changes, at this index.
    Array(Rc<Slot>, Number),
    Reference(Place),
}

/// What a record is. The comments give the fields.
#[derive(Clone)]
pub(super) enum Kind {
    Tuple,
    Struct(&'static Names),
    /// Those of its start and its end that it has.
    Range {
        has_start: bool,
        has_end: bool,
        is_closed: bool,
    },
    /// Each capture, or unless it moves them a reference to each. The number says when it was made.
    Closure(&'static tree::Closure, Rc<Description>, usize),
    /// None: a `Thread`, a `Block` or a `Tile`, whose position is the geometry's.
    Position,
    /// A reference to the value.
    Shared,
    /// This thread's value.
    PerThread,
    /// The slice, and the extents.
    View,
    /// The slice of the whole domain.
    Tile,
    /// Its handle.
    Texture,
    Sequence(Adaptor),
    /// The slice.
    Parts(Division),
}

/// The comments give the fields.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Adaptor {
    /// A reference to a slice.
    Elements,
    /// An array.
    Values,
    /// A reference to a slice, and the length of a chunk.
    Chunks,
    ExactChunks,
    Windows,
    /// A reference to a slice, and a sequence of its indices.
    Stride,
    /// A sequence and a number.
    StepBy,
    Skip,
    Take,
    /// Two sequences.
    Zip,
    /// A sequence and a closure.
    Map,
    Filter,
    FilterMap,
    /// A sequence.
    Rev,
    Enumerate,
    Copied,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Division {
    ByRow,
    ByWarp,
    Strided,
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Struct(a), Self::Struct(b)) => a == b,
            (Self::Closure(a, ..), Self::Closure(b, ..)) => std::ptr::eq(*a, *b),
            (Self::Sequence(a), Self::Sequence(b)) => a == b,
            (Self::Parts(a), Self::Parts(b)) => a == b,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

#[derive(Clone)]
pub(super) enum Place {
    /// A value that never changes, and so needs no address.
    Known(Rc<Value>),
    /// What lies at an index.
    One(Base, Number),
    /// A slice: the index of its first element, and its length.
    Many(Base, Number, Number),
    /// The option that a number chooses. They need not be in one address space.
    Either(Number, Vec<Place>),
}

/// Memory that holds values of one type at several indices.
#[derive(Clone)]
pub(super) enum Base {
    Slot(Rc<Slot>),
    Buffer(Rc<Buffer>, Rc<Type>),
}

impl PartialEq for Base {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Slot(a), Self::Slot(b)) => Rc::ptr_eq(a, b),
            (Self::Buffer(a, x), Self::Buffer(b, y)) => Rc::ptr_eq(a, b) && Rc::ptr_eq(x, y),
            _ => false,
        }
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        Self::Number(number)
    }
}

impl From<Value> for Place {
    fn from(value: Value) -> Self {
        match value {
            Value::Array(slot, at) => Self::One(Base::Slot(slot), at),
            _ => Self::Known(Rc::new(value)),
        }
    }
}

impl Value {
    pub(super) const UNIT: Self = Self::Record(Kind::Tuple, Vec::new());

    pub(super) fn tuple(fields: impl Into<Vec<Self>>) -> Self {
        Self::Record(Kind::Tuple, fields.into())
    }

    pub(super) fn variant(names: &'static Names, number: usize, fields: Vec<Self>) -> Self {
        let mut variants = vec![None; names.variants.len()];
        variants[number] = Some(Self::tuple(fields));
        Self::Enum(names, tag(number), variants)
    }

    pub(super) fn option(value: Option<Self>) -> Self {
        Self::variant(OPTION, value.is_some().into(), Vec::from_iter(value))
    }

    /// Whether it, or anything in it that is not behind a reference, is of some kind.
    pub(super) fn holds(&self, is_sought: &dyn Fn(&Self) -> bool) -> bool {
        is_sought(self)
            || match self {
                Self::Record(_, all) | Self::List(all) => {
                    all.iter().any(|one| one.holds(is_sought))
                }
                Self::Enum(_, _, variants) => {
                    variants.iter().flatten().any(|one| one.holds(is_sought))
                }
                Self::Repeat(element, _) => element.holds(is_sought),
                Self::Number(_) | Self::Array(..) | Self::Reference(_) => false,
            }
    }

    /// As [`Slot::holds`].
    pub(super) fn holds_kind(&self, is_sought: &dyn Fn(Option<&Kind>) -> bool) -> bool {
        self.holds(&|piece| match piece {
            Self::Record(kind, _) => is_sought(Some(kind)),
            Self::Array(slot, _) => slot.holds(is_sought),
            Self::Reference(_) => is_sought(None),
            _ => false,
        })
    }

    pub(super) fn is_array(&self) -> bool {
        matches!(self, Self::List(_) | Self::Repeat(..) | Self::Array(..))
    }
}

/// The number of a variant or of an option.
pub(super) fn tag(number: usize) -> Number {
    Number::whole(cuda_kernel_ir::ScalarType::U32, number as i128)
}
