//! How a marked function describes itself: an untyped [`tree`], and [`note`]s of what rustc
//! inferred. `cuda-kernel-macros` explains the code that uses these items.
#![allow(missing_docs, missing_debug_implementations)]

pub mod note;
pub mod tree;
pub(crate) mod types;

use std::marker::PhantomData;

use self::note::Note;
use self::types::{DeviceType, Type};
use crate::library::iterators::Iterable;
use crate::ops::Real;

/// One function, with its generic parameters filled in.
pub struct Description {
    pub(crate) tree: &'static tree::Function,
    pub(crate) notes: Vec<Note>,
}

impl Description {
    /// # Safety
    /// The tree and its notes are those of a body that rustc has borrow-checked.
    pub unsafe fn new(tree: &'static tree::Function, notes: Vec<Note>) -> Self {
        Self { tree, notes }
    }
}

/// What a call or an operator resolved to.
#[derive(Clone, Copy)]
pub enum Callee {
    /// An operator on numbers, vectors and the like.
    Primitive,
    /// A method that the lowering knows by its name, and the type that it makes.
    BuiltIn(Family, fn() -> Type),
    Function(fn() -> Description),
    /// Something that cannot run on a device, for this reason.
    Refused(&'static str),
}

/// A type that stands for a [`Callee`].
pub trait Twin {
    const CALLEE: Callee;
}

macro_rules! families {
    ($($family:ident)*) => {
        /// The kinds of receivers that built-in methods have.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Family { $($family,)* }

        /// A type for each family.
        pub mod family {$(
            pub enum $family {}

            impl<T: super::DeviceType> super::Twin for super::BuiltIn<$family, T> {
                const CALLEE: super::Callee = super::Callee::BuiltIn(super::Family::$family, T::describe);
            }
        )*}
    };
}
families!(Number Half Vector Slice Sequence View Atomic Thread Block Unchecked Texture);

pub struct BuiltIn<F, T>(PhantomData<(F, T)>);

/// The twin of a function with the parameters `P` and the result `R`, which `F` describes.
pub struct Described<P, R, F>(PhantomData<(Body<P, R>, F)>);

impl<P, R, F: Fn(Body<P, R>) -> Description> Twin for Described<P, R, F> {
    const CALLEE: Callee = Callee::Function(|| conjure::<F>()(Body::new()));
}

/// The one value of a closure that captures nothing.
pub(crate) fn conjure<F>() -> F {
    const { assert!(size_of::<F>() == 0, "a description captures nothing") };
    // SAFETY: the macros pass only closures without captures, which have no bytes to be invalid.
    unsafe { std::mem::zeroed() }
}

/// What a companion returns: the result of its original, and its twin.
pub struct Call<R, T>(PhantomData<(R, T)>);

impl<P, R, F: Fn(Body<P, R>) -> Description> Call<R, Described<P, R, F>> {
    pub fn new(_arguments: P, _checked: impl FnOnce(P) -> R, _describe: F) -> Self {
        never()
    }
}

/// Takes a [`Call`] apart. Unlike type parameters, this lets the result be coerced.
pub trait Returns {
    type Result;
    type Twin;
}

impl<R, T> Returns for Call<R, T> {
    type Result = R;
    type Twin = T;
}

/// Gives a twin the types of its function's parameters and result.
pub struct Body<P, R>(PhantomData<fn(P) -> R>);

impl<P, R> Body<P, R> {
    #[expect(clippy::new_without_default, reason = "only the macros call it")]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    pub fn is(self, _twin: impl FnOnce(P) -> R) {}

    pub fn callee<F: Fn(Self) -> Description>(
        self,
        _checked: impl FnOnce(P) -> R,
        _describe: F,
    ) -> Callee {
        Described::<P, R, F>::CALLEE
    }
}

/// Takes on the type of an expression in a twin.
pub struct Witness<T>(PhantomData<fn(T) -> T>);

impl<T> Clone for Witness<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Witness<T> {}

impl<T> Witness<T> {
    #[expect(clippy::new_without_default, reason = "only the macros call it")]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    pub fn tie(self, value: T) -> T {
        value
    }

    pub fn place<'a>(self, _: &T) -> &'a mut T {
        never()
    }

    pub fn call<C: Returns<Twin = T>>(self, _: C) -> C::Result {
        never()
    }

    pub fn callee(self) -> Callee
    where
        T: Twin,
    {
        T::CALLEE
    }
}

pub fn diverge() -> ! {
    unreachable!("companions and twins do not run")
}

pub fn never<T>() -> T {
    diverge()
}

pub fn result<C: Returns>(_: C) -> C::Result {
    never()
}

pub fn option<T>(value: Option<T>) -> Option<T> {
    value
}

pub fn iterable<I: Iterable>(items: I) -> I {
    items
}

pub fn show<T: Real>(_: &T) {}

/// Makes `cuda!` need an `unsafe` block.
///
/// # Safety
/// As for that macro.
#[inline]
pub unsafe fn inline_cuda<T>(_operands: T) {}
