//! Numbers that many threads update at once.

use std::cell::UnsafeCell;
use std::fmt;
use std::ops::{Add, BitAnd, BitOr, BitXor, Sub};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use cuda_basic_types::bytemuck::{bytes_of, cast};
use cuda_kernel_macros::library;

use crate::Numeric;

mod sealed {
    pub trait Sealed: Sized {
        fn plus(self, other: Self) -> Self;
        fn minus(self, other: Self) -> Self;

        /// Replaces the number unless `change` gives `None`, and returns what it was.
        ///
        /// # Safety
        /// The place is valid, and only accessed atomically meanwhile.
        unsafe fn update(place: *mut Self, change: impl Fn(Self) -> Option<Self>) -> Self;
    }
}

/// What an [`Atomic`] can hold: an integer or a float of 32 or 64 bits.
pub trait AtomicNumber: Numeric + sealed::Sealed {}

macro_rules! atomic_numbers {
    ($($($number:ty: $cell:ty),* => $plus:ident $minus:ident;)*) => {$($(
        impl AtomicNumber for $number {}

        impl sealed::Sealed for $number {
            #[inline]
            fn plus(self, other: Self) -> Self {
                self.$plus(other)
            }
            #[inline]
            fn minus(self, other: Self) -> Self {
                self.$minus(other)
            }
            #[inline]
            unsafe fn update(place: *mut Self, change: impl Fn(Self) -> Option<Self>) -> Self {
                // SAFETY: as the caller promises. On a 64-bit host, both types have one alignment.
                let cell = unsafe { <$cell>::from_ptr(place.cast()) };
                let (Ok(old) | Err(old)) = cell.fetch_update(Relaxed, Relaxed, |old| change(cast(old)).map(cast));
                cast(old)
            }
        }
    )*)*};
}
atomic_numbers! {
    i32: AtomicU32, u32: AtomicU32, i64: AtomicU64, u64: AtomicU64, usize: AtomicU64 => wrapping_add wrapping_sub;
    f32: AtomicU32, f64: AtomicU64 => add sub;
}

/// A number that any thread may update. Each update is one step, and orders no other access.
///
/// A parameter `&[Atomic<T>]` takes a mutable buffer of `T`. With [`store`](Self::store), that is
/// also the way to write to computed positions.
///
/// ```
/// use cuda_kernel::prelude::*;
///
/// #[kernel]
/// fn tally(t: Thread, votes: &[u8], counts: &[Atomic<u32>]) {
///     counts[votes[t.index()] as usize].fetch_add(1);
/// }
///
/// let mut counts = [0; 3];
/// tally::launch(&Cpu::new(), Domain::cover(4), (&[2, 0, 2, 2], &mut counts))?;
/// assert_eq!(counts, [1, 0, 3]);
/// # Ok::<(), cuda_kernel::Error>(())
/// ```
#[repr(transparent)]
pub struct Atomic<T>(UnsafeCell<T>);

// SAFETY: every access through a shared reference is atomic.
unsafe impl<T: AtomicNumber> Sync for Atomic<T> {}

impl<T: AtomicNumber> Atomic<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    #[inline]
    fn change(&self, change: impl Fn(T) -> Option<T>) -> T {
        // SAFETY: every access through a shared reference comes through here.
        unsafe { T::update(self.0.get(), change) }
    }
}

/// Those that return a number return what the atomic held before.
#[library(Atomic)]
impl<T: AtomicNumber> Atomic<T> {
    /// Reads it.
    #[inline]
    pub fn load(&self) -> T {
        self.change(|_| None)
    }

    /// Writes it. Of several threads that do, any one prevails.
    #[inline]
    pub fn store(&self, value: T) {
        self.swap(value);
    }

    /// Replaces it.
    #[inline]
    #[doc(alias = "atomicExch")]
    pub fn swap(&self, value: T) -> T {
        self.change(|_| Some(value))
    }

    /// Replaces it if it has the bits of `current`.
    #[inline]
    #[doc(alias = "atomicCAS")]
    pub fn compare_and_swap(&self, current: T, new: T) -> T {
        self.change(|old| (bytes_of(&old) == bytes_of(&current)).then_some(new))
    }

    /// Adds to it. Integers wrap. In a buffer, CUDA takes a subnormal `f32` as zero.
    #[inline]
    #[doc(alias = "atomicAdd")]
    pub fn fetch_add(&self, value: T) -> T {
        self.change(|old| Some(old.plus(value)))
    }

    /// Subtracts from it, as [`fetch_add`](Self::fetch_add) adds.
    #[inline]
    pub fn fetch_sub(&self, value: T) -> T {
        self.change(|old| Some(old.minus(value)))
    }
}

/// These are for integers.
#[library(Atomic)]
impl<T: AtomicNumber + Ord + BitAnd<Output = T> + BitOr<Output = T> + BitXor<Output = T>>
    Atomic<T>
{
    /// Keeps the lesser.
    #[inline]
    pub fn fetch_min(&self, value: T) -> T {
        self.change(|old| (value < old).then_some(value))
    }

    /// Keeps the greater.
    #[inline]
    pub fn fetch_max(&self, value: T) -> T {
        self.change(|old| (value > old).then_some(value))
    }

    /// Keeps the bitwise and.
    #[inline]
    pub fn fetch_and(&self, value: T) -> T {
        self.change(|old| Some(old & value))
    }

    /// Keeps the bitwise or.
    #[inline]
    pub fn fetch_or(&self, value: T) -> T {
        self.change(|old| Some(old | value))
    }

    /// Keeps the bitwise exclusive or.
    #[inline]
    pub fn fetch_xor(&self, value: T) -> T {
        self.change(|old| Some(old ^ value))
    }
}

impl<T: AtomicNumber> fmt::Debug for Atomic<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.load(), f)
    }
}
