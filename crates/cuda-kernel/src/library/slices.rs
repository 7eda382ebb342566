//! The methods of slices and arrays.

use std::cmp::Ordering;
use std::slice::{
    Chunks, ChunksExact, ChunksExactMut, ChunksMut, Iter, IterMut, SliceIndex, Windows,
};

use cuda_kernel_macros::library;

use crate::describe::never;
use crate::device::numbers::Integer;
use crate::{ByPosition, ByWarp, Divide, Numeric, PerThread, Strided, View};

/// What device code can index.
pub trait Indexable {
    /// Only twins call it, which are not borrow-checked.
    fn index_on_device(&self) -> &mut Self {
        never()
    }
}

impl<T> Indexable for [T] {}
impl<T, const N: usize> Indexable for [T; N] {}
impl<T, const R: usize> Indexable for View<'_, T, R> {}
impl<T> Indexable for PerThread<T> {}

#[library(Slice, for [T])]
trait SliceMethods<T> {
    fn len(&self) -> usize;
    fn get<I: SliceIndex<[T]>>(&self, index: I) -> Option<&I::Output>;
    fn get_mut<I: SliceIndex<[T]>>(&mut self, index: I) -> Option<&mut I::Output>;
    fn iter(&self) -> Iter<'_, T>;
    fn iter_mut(&mut self) -> IterMut<'_, T>;
    fn chunks(&self, len: usize) -> Chunks<'_, T>;
    fn chunks_mut(&mut self, len: usize) -> ChunksMut<'_, T>;
    fn chunks_exact(&self, len: usize) -> ChunksExact<'_, T>;
    fn chunks_exact_mut(&mut self, len: usize) -> ChunksExactMut<'_, T>;
    fn windows(&self, len: usize) -> Windows<'_, T>;
    fn split_at(&self, middle: usize) -> (&[T], &[T]);
    fn split_at_mut(&mut self, middle: usize) -> (&mut [T], &mut [T]);

    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn first(&self) -> Option<&T> {
        self.get(0)
    }

    fn last(&self) -> Option<&T> {
        self.get(self.len().wrapping_sub(1))
    }

    fn contains(&self, sought: &T) -> bool
    where
        T: Numeric,
    {
        self.iter().any(|element| *element == *sought)
    }

    fn swap(&mut self, a: usize, b: usize)
    where
        T: Copy,
    {
        (self[a], self[b]) = (self[b], self[a]);
    }

    fn reverse(&mut self)
    where
        T: Copy,
    {
        for k in 0..self.len() / 2 {
            self.swap(k, self.len() - 1 - k);
        }
    }

    /// An insertion sort, which is stable as the real one is.
    fn sort_by<F: FnMut(&T, &T) -> Ordering>(&mut self, mut compare: F)
    where
        T: Copy,
    {
        for end in 1..self.len() {
            for k in (0..end).rev() {
                if compare(&self[k + 1], &self[k]) != Ordering::Less {
                    break;
                }
                self.swap(k, k + 1);
            }
        }
    }

    fn sort(&mut self)
    where
        T: Integer,
    {
        self.sort_by(|a, b| a.cmp(b));
    }

    fn sort_unstable(&mut self)
    where
        T: Integer,
    {
        self.sort();
    }

    fn fill(&mut self, value: T)
    where
        T: Copy,
    {
        for element in self {
            *element = value;
        }
    }

    fn copy_from_slice(&mut self, source: &[T])
    where
        T: Copy,
    {
        let (from, to) = (source.len(), self.len());
        assert!(
            from == to,
            "copy_from_slice: source slice length ({from}) does not match destination slice length ({to})"
        );
        for (element, value) in self.iter_mut().zip(source) {
            *element = *value;
        }
    }
}

#[library(Unchecked, for [T])]
trait UncheckedMethods<T> {
    unsafe fn get_unchecked(&self, index: usize) -> &T;
    unsafe fn get_unchecked_mut(&mut self, index: usize) -> &mut T;
}

#[library(Slice, for [T; N])]
trait ArrayMethods<T, const N: usize> {
    fn map<F: FnMut(T) -> U, U>(self, change: F) -> [U; N];
    /// Only this library calls it.
    fn indices(&self) -> [usize; N];
}

#[library(Slice, for S)]
trait DivideMethods<S: Divide + ?Sized> {
    fn by_position(&mut self) -> ByPosition<'_, S::Item>;
    fn by_warp(&mut self) -> ByWarp<'_, S::Item>;
    fn strided(&mut self) -> Strided<'_, S::Item>;
}
