//! `Ordering`, and the comparisons that give one.

use std::cmp::Ordering;

use cuda_kernel_macros::library;

use crate::describe::types::{Names, Record, Type, Variant, Words};
use crate::device::numbers::Integer;
use crate::ops::Primitive;
use crate::{DeviceType, Floating, Item, Numeric};

const fn variant(name: &'static str, own: Ordering) -> Variant {
    let (fields, value) = (&[], own as i128);
    Variant {
        name,
        fields,
        value,
    }
}

impl Primitive for Ordering {}
impl Item for Ordering {}
impl Record for Ordering {
    const NAMES: &'static Names = &Names {
        is_enum: true,
        variants: &[
            variant("Less", Self::Less),
            variant("Equal", Self::Equal),
            variant("Greater", Self::Greater),
        ],
    };
}

// SAFETY: its one word is the number of its variant.
unsafe impl DeviceType for Ordering {
    const WORDS: usize = 1;
    fn describe() -> Type {
        Type::Enum(Self::NAMES, vec![vec![], vec![], vec![]])
    }
    fn flatten(&self, words: &mut Words) {
        words.push((*self as i64 + 1) as u64);
    }
}

#[library(Number, for Ordering)]
trait OrderingMethods {
    fn then(self, other: Ordering) -> Ordering {
        if self == Ordering::Equal { other } else { self }
    }

    fn reverse(self) -> Ordering {
        0i8.cmp(&(self as i8))
    }
}

#[library(Number, for T)]
trait PartialOrderMethods<T: Numeric> {
    fn partial_cmp(&self, other: &T) -> Option<Ordering> {
        if self < other {
            Some(Ordering::Less)
        } else if self > other {
            Some(Ordering::Greater)
        } else {
            (self == other).then_some(Ordering::Equal)
        }
    }
}

#[library(Number, for T)]
trait OrderMethods<T: Integer> {
    fn cmp(&self, other: &T) -> Ordering {
        self.partial_cmp(other).unwrap_or(Ordering::Equal)
    }
}

#[library(Number, for T)]
trait TotalOrderMethods<T: Floating> {
    fn total_cmp(&self, other: &T) -> Ordering {
        let (a, b) = (self.to_bits(), other.to_bits());
        let by_bits = a.partial_cmp(&b).unwrap_or(Ordering::Equal);
        // The bits of a negative number are the greater, and grow as it falls.
        match self.is_sign_negative() || other.is_sign_negative() {
            true => by_bits.reverse(),
            false => by_bits,
        }
    }
}
