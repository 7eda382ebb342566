//! The kinds of parameters, and what can be passed for each.
#![allow(missing_docs, missing_debug_implementations)]

use std::marker::PhantomData;
use std::slice;

use cuda_basic_types::bytemuck::Pod;

use super::Launcher;
use super::cpu::Span;
use super::list::List;
use crate::describe::types::{DeviceType, Type};
use crate::{Atomic, AtomicNumber, Racy, Result, Thread, Tile, View};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Value,
    Input,
    /// With its rank.
    View(usize),
    Element,
    Share,
    Tile,
    /// Atomics, or elements for `unsafe` code.
    Everyones,
    /// Shared memory of the launch's size.
    Scratch,
    Texture,
}

impl Role {
    #[inline]
    pub(crate) fn writes(self) -> bool {
        !matches!(
            self,
            Self::Value | Self::Input | Self::View(_) | Self::Texture
        )
    }
}

/// Memory that a launcher can read elements of `T` from.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an input of `{T}` for a launch on `{L}`",
    note = "pass `&` of a slice to `Cpu`, of a device buffer to a `Stream`, and of an `Array` to an `ArrayDevice`"
)]
pub trait Reads<'a, L: Launcher, T> {
    /// The memory, and the number of elements.
    fn read(self) -> Result<(L::Memory<'a>, usize)>;
}

/// Memory that a launcher can write elements of `T` to.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an output of `{T}` for a launch on `{L}`",
    note = "pass `&mut` of a slice to `Cpu`, of a device buffer to a `Stream`, and of an `Array` to an `ArrayDevice`"
)]
pub trait Writes<'a, L: Launcher, T> {
    /// The memory, and the number of elements.
    fn write(self) -> Result<(L::Memory<'a>, usize)>;
}

/// One kind of parameter.
pub trait Parameter {
    const ROLE: Role;
    /// The value, or the type of an element.
    type Item: DeviceType;
    /// What the CPU needs of the argument besides its memory.
    type Kept: Sync;
    type Native<'n>;

    /// What the body gets on the CPU.
    ///
    /// # Safety
    /// `span` is this parameter's memory, which has been divided for the thread's grid and lasts
    /// for `'n`. This is called once for each block.
    unsafe fn native<'n>(kept: &Self::Kept, span: Span, thread: &Thread) -> Self::Native<'n>;
}

pub trait Argument<'a, L: Launcher, P: Parameter> {
    fn pass(self, list: &mut List<'a, L>) -> Result<P::Kept>;
}

pub struct Value<T>(PhantomData<T>);

impl<T: DeviceType> Parameter for Value<T> {
    const ROLE: Role = Role::Value;
    type Item = T;
    type Kept = T;
    type Native<'n> = T;

    #[inline]
    unsafe fn native<'n>(kept: &T, _: Span, _: &Thread) -> Self::Native<'n> {
        *kept
    }
}

impl<'a, L: Launcher, T: DeviceType> Argument<'a, L, Value<T>> for T {
    #[inline(always)]
    fn pass(self, list: &mut List<'a, L>) -> Result<T> {
        self.flatten(&mut list.words);
        Ok(self)
    }
}

pub struct Viewed<T, const R: usize>(PhantomData<T>);

impl<T: DeviceType + Pod, const R: usize> Parameter for Viewed<T, R> {
    const ROLE: Role = Role::View(R);
    type Item = T;
    type Kept = [usize; R];
    type Native<'n> = View<'n, T, R>;

    #[inline]
    unsafe fn native<'n>(&extents: &[usize; R], span: Span, thread: &Thread) -> Self::Native<'n> {
        // SAFETY: as the caller promises.
        let elements = unsafe { Input::native(&(), span, thread) };
        View { elements, extents }
    }
}

impl<'a, L: Launcher, T: DeviceType + Pod, const R: usize, A: Reads<'a, L, T>>
    Argument<'a, L, Viewed<T, R>> for (A, [usize; R])
{
    #[inline(always)]
    fn pass(self, list: &mut List<'a, L>) -> Result<[usize; R]> {
        list.add(Role::View(R), self.0.read()?);
        self.1.flatten(&mut list.words);
        Ok(self.1)
    }
}

macro_rules! buffers {
    ($($marker:ident: $role:ident, $bound:ident, $access:ident::$method:ident, $native:ty, |$first:ident, $len:pat_param, $thread:pat_param| $make:expr;)*) => {$(
        pub struct $marker<T>(PhantomData<T>);

        impl<T: DeviceType + $bound> Parameter for $marker<T> {
            const ROLE: Role = Role::$role;
            type Item = T;
            type Kept = ();
            type Native<'n> = $native;

            #[inline]
            unsafe fn native<'n>((): &(), span: Span, $thread: &Thread) -> Self::Native<'n> {
                let ($first, $len) = (span.first.cast::<T>(), span.len);
                // SAFETY: the lengths fit the grid, so this is within the memory. An input is never
                // written, cells are shared as such, and of other outputs no two blocks get the same.
                unsafe { $make }
            }
        }

        impl<'a, L: Launcher, T: DeviceType + $bound, A: $access<'a, L, T>> Argument<'a, L, $marker<T>> for A {
            #[inline(always)]
            fn pass(self, list: &mut List<'a, L>) -> Result<()> {
                list.add(Role::$role, self.$method()?);
                Ok(())
            }
        }
    )*};
}
buffers! {
    Input: Input, Pod, Reads::read, &'n [T], |first, len, _| slice::from_raw_parts(first, len);
    Atomics: Everyones, AtomicNumber, Writes::write, &'n [Atomic<T>], |first, len, _| slice::from_raw_parts(first.cast(), len);
    Raced: Everyones, Pod, Writes::write, &'n [Racy<T>], |first, len, _| slice::from_raw_parts(first.cast(), len);
    Element: Element, Pod, Writes::write, &'n mut T, |first, _, thread| &mut *first.add(thread.block_index);
    Share: Share, Pod, Writes::write, &'n mut [T], |first, len, thread| slice::from_raw_parts_mut(first.add(thread.block_index * len), len);
    Tiled: Tile, Pod, Writes::write, Tile<'n, T>, |first, _, thread| {
        let ([width, height, _], [across, down]) = (thread.grid.extent, thread.grid.sides);
        let (x, y) = (thread.block[0] * across, thread.block[1] * down);
        let corner = first.add((thread.z() * height + y) * width + x);
        Tile { corner, pitch: width, size: [across.min(width - x), down.min(height - y)], elements: PhantomData }
    };
}

/// A tuple of [`Parameter`]s.
pub trait Parameters {
    type Kept: Sync;
    type Native<'n>;

    fn describe() -> Vec<(Role, Type)>;

    /// # Safety
    /// As for [`Parameter::native`], with a span for each buffer in order.
    unsafe fn native<'n>(kept: &Self::Kept, spans: &[Span], thread: &Thread) -> Self::Native<'n>;
}

/// A tuple with an argument for each parameter.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple with an argument for each of the kernel's parameters after the first",
    note = "a single argument is written `(argument,)`"
)]
pub trait Arguments<'a, L: Launcher, P: Parameters> {
    fn pass(self, list: &mut List<'a, L>) -> Result<P::Kept>;
}

macro_rules! tuples {
    ([$($done:tt)*]) => { tuples!(@one $($done)*); };
    ([$($done:tt)*] $next:tt $($rest:tt)*) => {
        tuples!(@one $($done)*);
        tuples!([$($done)* $next] $($rest)*);
    };
    (@one $(($field:tt $parameter:ident $argument:ident))*) => {
        #[allow(unused, clippy::unused_unit, reason = "the empty tuple uses nothing")]
        impl<$($parameter: Parameter),*> Parameters for ($($parameter,)*) {
            type Kept = ($($parameter::Kept,)*);
            type Native<'n> = ($($parameter::Native<'n>,)*);

            fn describe() -> Vec<(Role, Type)> {
                vec![$(($parameter::ROLE, $parameter::Item::describe())),*]
            }

            #[inline]
            unsafe fn native<'n>(kept: &Self::Kept, spans: &[Span], thread: &Thread) -> Self::Native<'n> {
                let mut spans = spans.iter();
                let mut next = |role: Role| if matches!(role, Role::Value | Role::Scratch) { Span::NONE } else { *spans.next().expect("a span") };
                // SAFETY: as the caller promises.
                unsafe { ($($parameter::native(&kept.$field, next($parameter::ROLE), thread),)*) }
            }
        }

        #[allow(unused, reason = "the empty tuple uses nothing")]
        impl<'a, L: Launcher, $($parameter: Parameter, $argument: Argument<'a, L, $parameter>),*>
            Arguments<'a, L, ($($parameter,)*)> for ($($argument,)*)
        {
            #[inline(always)]
            fn pass(self, list: &mut List<'a, L>) -> Result<($($parameter::Kept,)*)> {
                Ok(($({
                    list.position = $field;
                    <$argument as Argument<'a, L, $parameter>>::pass(self.$field, list)?
                },)*))
            }
        }
    };
}
tuples! {
    [] (0 P0 A0) (1 P1 A1) (2 P2 A2) (3 P3 A3) (4 P4 A4) (5 P5 A5) (6 P6 A6) (7 P7 A7) (8 P8 A8) (9 P9 A9)
    (10 P10 A10) (11 P11 A11) (12 P12 A12) (13 P13 A13) (14 P14 A14) (15 P15 A15)
}
