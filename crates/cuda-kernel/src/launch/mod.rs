//! From a call of `launch` to a back end.
#![allow(missing_debug_implementations)]

#[cfg(feature = "array")]
mod arrays;
pub(crate) mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
pub(crate) mod domain;
mod list;
#[cfg(feature = "cuda")]
pub(crate) mod loaded;
pub(crate) mod parameters;
pub(crate) mod report;
pub(crate) mod scratch;
#[cfg(feature = "cuda")]
pub(crate) mod textures;

use std::any::TypeId;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cuda_kernel_ir::Dialect;

use self::cpu::{First, Native};
use self::domain::Domain;
use self::list::List;
use self::parameters::{Arguments, Parameters, Role};
use crate::Result;
use crate::describe::types::Type;
use crate::describe::{Callee, conjure};
use crate::lower::{Lowered, lower};

/// The name of every kernel in its source.
pub(crate) const ENTRY: &str = "rust_kernel";

mod sealed {
    pub trait Sealed {}
}

/// Where a kernel can be launched.
///
/// | launcher | inputs and outputs | a panic is returned by |
/// |---|---|---|
/// | [`Cpu`](crate::Cpu) | slices, arrays and `Vec`s | the launch |
/// | `Stream` | device buffers and their slices | the stream's next `synchronize`, `completion` or download |
/// | `ArrayDevice` | `Array`s | on CUDA the next read or `synchronize`, and otherwise the launch |
pub trait Launcher: sealed::Sealed + Sized {
    #[doc(hidden)]
    type Memory<'a>;

    #[doc(hidden)]
    type Ready<'s>
    where
        Self: 's;

    /// Does what needs no arguments. No call then comes between listing those and launching, so the
    /// compiler knows the list's lengths and roles, and folds its loops away.
    #[doc(hidden)]
    fn ready(&self, kernel: &Definition, domain: Domain) -> Result<Self::Ready<'_>>;

    #[doc(hidden)]
    fn run(
        &self,
        ready: Self::Ready<'_>,
        launch: (&Definition, Domain),
        list: &mut List<'_, Self>,
        native: Native<'_>,
    ) -> Result<()>;
}

/// A kernel, with its generic parameters filled in.
pub struct Definition {
    id: TypeId,
    pub(crate) name: &'static str,
    /// The names of its parameters after the first.
    labels: &'static [&'static str],
    /// The sides of a block, unless it is a thread kernel.
    pub(crate) sides: Option<[usize; 2]>,
    /// Whether CUDA's compiler may trade accuracy for speed.
    pub(crate) fast_math: bool,
    pub(crate) parameters: fn() -> Vec<(Role, Type)>,
    pub(crate) callee: fn() -> Callee,
}

/// A kernel, and whether it is lowered for one axis.
type Key = (TypeId, bool);

/// Every kernel that has been lowered. A kernel's *ticket* is its position here.
static LOWERED: Mutex<Vec<((Key, Dialect), &'static Lowered)>> = Mutex::new(Vec::new());

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Definition {
    /// `C` is a type of this kernel's own.
    #[inline]
    pub fn new<F: First, P: Parameters, C: Fn() -> Callee + 'static>(
        name: &'static str,
        labels: &'static [&'static str],
        fast_math: bool,
        _: C,
    ) -> Self {
        let (id, callee) = (TypeId::of::<C>(), || conjure::<C>()());
        Self {
            id,
            name,
            labels,
            sides: F::SIDES,
            fast_math,
            parameters: P::describe,
            callee,
        }
    }

    /// The source for a domain with one axis.
    pub fn source(&self, dialect: Dialect) -> Result<String> {
        let (_, lowered) = self.lowered(self.key(Domain::cover(1)), dialect)?;
        Ok(lowered.source.clone())
    }

    #[inline]
    fn key(&self, domain: Domain) -> Key {
        (self.id, domain.is_flat(self))
    }

    /// Its ticket, and its source.
    fn lowered(&self, key: Key, dialect: Dialect) -> Result<(u32, &'static Lowered)> {
        let find = |all: &[(_, &'static Lowered)]| {
            (0..)
                .zip(all)
                .find(|(_, one)| one.0 == (key, dialect))
                .map(|(ticket, one)| (ticket, one.1))
        };
        if let Some(found) = find(&lock(&LOWERED)) {
            return Ok(found);
        }
        let lowered = lower(self, key.1, dialect)?;
        let mut all = lock(&LOWERED);
        if find(&all).is_none() {
            all.push(((key, dialect), Box::leak(Box::new(lowered))));
        }
        Ok(find(&all).expect("it was just added"))
    }
}

/// Gives a closure the signature that [`launch`] needs, so that it can stand outside the `unsafe` block.
#[inline]
pub fn as_body<F: First, P: Parameters, B: for<'n> Fn(F::Native<'n>, P::Native<'n>)>(body: B) -> B {
    body
}

/// What every kernel's `launch` calls. `body` is the kernel's function.
///
/// # Safety
/// `kernel` was made for `F` and `P`, from the description of a function with those parameters.
#[inline]
pub unsafe fn launch<'a, L: Launcher, F: First, P: Parameters>(
    on: &L,
    kernel: &Definition,
    domain: Domain,
    arguments: impl Arguments<'a, L, P>,
    body: impl for<'n> Fn(F::Native<'n>, P::Native<'n>) + Sync,
) -> Result<()> {
    // The CPU trusts what the definition says of the block.
    assert_eq!(kernel.sides, F::SIDES);
    let ready = on.ready(kernel, domain)?;
    let mut list = List::new();
    list.start();
    let kept = arguments.pass(&mut list)?;
    on.run(ready, (kernel, domain), &mut list, &|job| {
        cpu::run_blocks::<F, P>(job, &kept, &body)
    })
}
