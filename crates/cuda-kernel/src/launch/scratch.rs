//! The parameter `Shared<[T]>`, whose argument is its length.
#![allow(missing_docs)]

use std::cell::UnsafeCell;
use std::marker::PhantomData;

use cuda_basic_types::ErrorKind;
use cuda_basic_types::bytemuck::{Pod, Zeroable};

use super::Launcher;
use super::cpu::Span;
use super::list::List;
use super::parameters::{Argument, Parameter, Role};
use crate::{Atomic, AtomicNumber, DeviceType, Error, Racy, Result, Shared, Thread};

/// More elements, and more bytes, than any device has room for.
pub(crate) const MOST_SCRATCH: usize = 1 << 22;

#[diagnostic::on_unimplemented(
    message = "a kernel's parameter cannot be a `Shared` of `{Self}`",
    note = "use `Shared<[T]>` where `T` is `Pod`, or for a fixed size call `block.shared(..)`"
)]
pub trait Zeros: 'static {
    type Item: DeviceType;

    fn zeros(len: usize) -> Box<Self>;
}

macro_rules! zeros {
    ($($element:ty: $bound:ident, $wrap:expr;)*) => {$(
        impl<T: DeviceType + $bound> Zeros for [$element] {
            type Item = T;

            fn zeros(len: usize) -> Box<Self> {
                (0..len).map(|_| <T as Zeroable>::zeroed()).map($wrap).collect()
            }
        }
    )*};
}
zeros! {
    T: Pod, std::convert::identity;
    Atomic<T>: AtomicNumber, Atomic::new;
    Racy<T>: Pod, |zero| Racy(UnsafeCell::new(zero));
}

pub struct Scratch<S: ?Sized>(PhantomData<S>);

impl<S: Zeros + ?Sized> Parameter for Scratch<S> {
    const ROLE: Role = Role::Scratch;
    type Item = S::Item;
    type Kept = usize;
    type Native<'n> = Shared<S>;

    unsafe fn native<'n>(&len: &usize, _: Span, _: &Thread) -> Self::Native<'n> {
        Shared(S::zeros(len))
    }
}

impl<'a, L: Launcher, S: Zeros + ?Sized> Argument<'a, L, Scratch<S>> for usize {
    #[inline(always)]
    fn pass(self, list: &mut List<'a, L>) -> Result<usize> {
        let size = size_of::<S::Item>();
        if self > MOST_SCRATCH / size.max(1) {
            let message = format!("no block has shared memory for {self} elements of {size} bytes");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        list.words.push(self as u64);
        list.shared_bytes = Some(self * size);
        Ok(self)
    }
}
