//! The iterators that device code has. Short of a filter, each knows its length and can find any
//! item by its number. So every loop over one is a loop with a counter.

use std::cmp::Ordering;
use std::iter::{
    Cloned, Copied, Enumerate, Filter, FilterMap, Map, Product, Rev, Skip, StepBy, Sum, Take, Zip,
};
use std::ops::{Range, RangeInclusive};
use std::{array, slice};

use cuda_kernel_macros::library;

use crate::device::numbers::Integer;
use crate::ops::Real;
use crate::{Numeric, Stride};

pub trait Sequence: Iterator {}

/// A sequence whose length is known beforehand.
#[diagnostic::on_unimplemented(
    message = "device code cannot reverse `{Self}`",
    note = "call `rev` before `filter`"
)]
pub trait Counted: Sequence {}

/// A sequence whose items have no effects, so that skipping one is like making it.
#[diagnostic::on_unimplemented(
    message = "device code cannot skip or pair the items of `{Self}`",
    note = "call `map` and `filter` last, after `zip`, `step_by`, `skip` and `take`"
)]
pub trait Indexed: Counted {}

#[diagnostic::on_unimplemented(
    message = "device code cannot loop over `{Self}`",
    note = "loop over a range with an end, a slice or an array, or use `while`"
)]
pub trait Iterable: IntoIterator {}

impl<I: Sequence> Iterable for I {}
impl<T> Iterable for &[T] {}
impl<T> Iterable for &mut [T] {}
impl<T, const N: usize> Iterable for [T; N] {}
impl<T, const N: usize> Iterable for &[T; N] {}
impl<T, const N: usize> Iterable for &mut [T; N] {}

macro_rules! indexed {
    ($([$($generics:tt)*] $sequence:ty,)*) => {$(
        impl<$($generics)*> Sequence for $sequence where Self: Iterator {}
        impl<$($generics)*> Counted for $sequence where Self: Iterator {}
        impl<$($generics)*> Indexed for $sequence where Self: Iterator {}
    )*};
}
indexed! {
    [T: Integer] Range<T>,
    [T: Integer] RangeInclusive<T>,
    [T] slice::Iter<'_, T>,
    [T] slice::IterMut<'_, T>,
    [T] slice::Chunks<'_, T>,
    [T] slice::ChunksMut<'_, T>,
    [T] slice::ChunksExact<'_, T>,
    [T] slice::ChunksExactMut<'_, T>,
    [T] slice::Windows<'_, T>,
    [T] Stride<'_, T>,
    [T, const N: usize] array::IntoIter<T, N>,
    [I: Indexed] StepBy<I>,
    [I: Indexed] Skip<I>,
    [I: Indexed] Take<I>,
    [A: Indexed, B: Indexed] Zip<A, B>,
}

macro_rules! adaptors {
    ($($adaptor:ident)*) => {$(
        impl<I: Sequence> Sequence for $adaptor<I> where Self: Iterator {}
        impl<I: Counted> Counted for $adaptor<I> where Self: Iterator {}
        impl<I: Indexed> Indexed for $adaptor<I> where Self: Iterator {}
    )*};
}
adaptors!(Rev Enumerate Copied Cloned);

impl<I: Sequence, F> Sequence for Map<I, F> where Self: Iterator {}
impl<I: Counted, F> Counted for Map<I, F> where Self: Iterator {}
impl<I: Sequence, F> Sequence for Filter<I, F> where Self: Iterator {}
impl<I: Sequence, F> Sequence for FilterMap<I, F> where Self: Iterator {}

pub trait Interval<T> {}

impl<T> Interval<T> for Range<T> {}
impl<T> Interval<T> for RangeInclusive<T> {}

#[library(Sequence, for R)]
trait RangeMethods<T: Numeric, R: Interval<T>> {
    fn contains(&self, number: &T) -> bool;
}

#[library(Sequence, for I)]
trait IterableMethods<I: Iterable> {
    fn into_iter(self) -> I::IntoIter;
}

#[library(Sequence, for I)]
trait IndexedMethods<I: Indexed> {
    fn step_by(self, step: usize) -> StepBy<I>;
    fn skip(self, count: usize) -> Skip<I>;
    fn take(self, count: usize) -> Take<I>;
    fn zip<J: Iterable<IntoIter: Indexed>>(self, other: J) -> Zip<I, J::IntoIter>;
}

#[library(Sequence, for I)]
trait SequenceMethods<I: Sequence> {
    fn rev(self) -> Rev<I>
    where
        I: Counted + DoubleEndedIterator;
    fn enumerate(self) -> Enumerate<I>;
    fn copied<'a, T: Copy + 'a>(self) -> Copied<I>
    where
        I: Iterator<Item = &'a T>;
    fn cloned<'a, T: Numeric + 'a>(self) -> Cloned<I>
    where
        I: Iterator<Item = &'a T>;
    fn map<B, F: Fn(I::Item) -> B>(self, change: F) -> Map<I, F>;
    fn filter<F: Fn(&I::Item) -> bool>(self, keeps: F) -> Filter<I, F>;
    fn filter_map<B, F: Fn(I::Item) -> Option<B>>(self, change: F) -> FilterMap<I, F>;
    #[makes(S)]
    fn sum<S: Numeric + Sum<I::Item>>(self) -> S;
    #[makes(S)]
    fn product<S: Numeric + Product<I::Item>>(self) -> S;

    fn fold<B, F: FnMut(B, I::Item) -> B>(self, start: B, mut step: F) -> B {
        let mut folded = start;
        for item in self {
            folded = step(folded, item);
        }
        folded
    }

    fn count(self) -> usize {
        self.fold(0usize, |count, _| count.wrapping_add(1))
    }

    fn reduce<F: FnMut(I::Item, I::Item) -> I::Item>(self, mut combine: F) -> Option<I::Item> {
        self.fold(None, |so_far, item| match so_far {
            Some(so_far) => Some(combine(so_far, item)),
            None => Some(item),
        })
    }

    fn min(self) -> Option<I::Item>
    where
        I::Item: Ord + Real,
    {
        self.reduce(|least, item| if item < least { item } else { least })
    }

    fn max(self) -> Option<I::Item>
    where
        I::Item: Ord + Real,
    {
        self.reduce(|greatest, item| if item < greatest { greatest } else { item })
    }

    fn min_by<F: FnMut(&I::Item, &I::Item) -> Ordering>(self, mut compare: F) -> Option<I::Item> {
        self.reduce(|a, b| {
            if compare(&a, &b) == Ordering::Greater {
                b
            } else {
                a
            }
        })
    }

    fn max_by<F: FnMut(&I::Item, &I::Item) -> Ordering>(self, mut compare: F) -> Option<I::Item> {
        self.reduce(|a, b| {
            if compare(&a, &b) == Ordering::Greater {
                a
            } else {
                b
            }
        })
    }

    fn min_by_key<K: Integer, F: Fn(&I::Item) -> K>(self, key: F) -> Option<I::Item> {
        let keyed = self.map(|item| (key(&item), item));
        Some(keyed.min_by(|a, b| a.0.cmp(&b.0))?.1)
    }

    fn max_by_key<K: Integer, F: Fn(&I::Item) -> K>(self, key: F) -> Option<I::Item> {
        let keyed = self.map(|item| (key(&item), item));
        Some(keyed.max_by(|a, b| a.0.cmp(&b.0))?.1)
    }

    fn for_each<F: FnMut(I::Item)>(self, mut visit: F) {
        for item in self {
            visit(item);
        }
    }

    fn any<F: FnMut(I::Item) -> bool>(self, mut holds: F) -> bool {
        for item in self {
            if holds(item) {
                return true;
            }
        }
        false
    }

    fn all<F: FnMut(I::Item) -> bool>(self, mut holds: F) -> bool {
        !self.any(|item| !holds(item))
    }

    fn find<F: FnMut(&I::Item) -> bool>(self, mut holds: F) -> Option<I::Item> {
        for item in self {
            if holds(&item) {
                return Some(item);
            }
        }
        None
    }

    fn position<F: FnMut(I::Item) -> bool>(self, mut holds: F) -> Option<usize> {
        for (position, item) in self.enumerate() {
            if holds(item) {
                return Some(position);
            }
        }
        None
    }
}
