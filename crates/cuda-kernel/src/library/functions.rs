//! The free functions of `std`, which the macros know by their full paths.

use cuda_kernel_macros::library;

use crate::Numeric;

/// What has their companions.
#[derive(Debug)]
pub enum Std {}

#[library(Number, for Std)]
trait StdFunctions {
    fn swap<T: Copy>(a: &mut T, b: &mut T) {
        (*a, *b) = (*b, *a);
    }

    fn replace<T: Copy>(place: &mut T, value: T) -> T {
        let old = *place;
        *place = value;
        old
    }

    fn min<T: Numeric + Ord>(a: T, b: T) -> T {
        a.min(b)
    }

    fn max<T: Numeric + Ord>(a: T, b: T) -> T {
        a.max(b)
    }

    fn from_fn<T, const N: usize, F: FnMut(usize) -> T>(make: F) -> [T; N] {
        [(); N].indices().map(make)
    }
}
