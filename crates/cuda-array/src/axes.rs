//! Ways to name axes.

use std::ops::{Range, RangeFull};

use crate::error::{Result, require};
use crate::shape::Dims;

mod sealed {
    pub(crate) trait Position: Copy {
        fn signed(self) -> i128;
    }

    pub(crate) trait Axes {
        fn each(&self, rank: usize, visit: &mut dyn FnMut(i128));
    }

    pub(crate) trait ReduceAxes {
        const KEEP: bool;
        fn axes(&self) -> &impl super::Axes;
    }
}

/// The number of an axis, or a place along one: a `usize`, `isize` or `i32`.
///
/// A negative number counts from the end, so -1 is the last.
#[expect(private_bounds, reason = "it is sealed")]
pub trait Position: sealed::Position {}

/// A list of distinct axes: `..` for all, one [`Position`], a range, or an array, slice or vector.
#[expect(private_bounds, reason = "it is sealed")]
pub trait Axes: sealed::Axes {}

/// The axes of a reduction: any [`Axes`], which are removed, or [`Keep`] of them.
#[expect(private_bounds, reason = "it is sealed")]
pub trait ReduceAxes: sealed::ReduceAxes {}

/// Reduces over these axes but keeps them with extent 1, so that the result broadcasts against
/// the input. It is NumPy's `keepdims`.
#[doc(alias = "keepdims")]
#[derive(Clone, Copy, Debug)]
pub struct Keep<A>(pub A);

macro_rules! positions {
    ($($integer:ty),*) => {$(
        impl Position for $integer {}
        impl sealed::Position for $integer {
            fn signed(self) -> i128 {
                self as i128
            }
        }
        impl Axes for $integer {}
        impl sealed::Axes for $integer {
            fn each(&self, _: usize, visit: &mut dyn FnMut(i128)) {
                visit(*self as i128);
            }
        }
    )*};
}
positions!(usize, isize, i32);

macro_rules! lists {
    ($([$($generics:tt)*] $list:ty),*) => {$(
        impl<P: Position, $($generics)*> Axes for $list {}
        impl<P: Position, $($generics)*> sealed::Axes for $list {
            fn each(&self, _: usize, visit: &mut dyn FnMut(i128)) {
                self.iter().for_each(|axis| visit(axis.signed()));
            }
        }
    )*};
}
lists!([][P], [const N: usize] [P; N], [] Vec<P>);

impl<A: Axes + ?Sized> Axes for &A {}
impl<A: Axes + ?Sized> sealed::Axes for &A {
    fn each(&self, rank: usize, visit: &mut dyn FnMut(i128)) {
        (**self).each(rank, visit);
    }
}

impl Axes for RangeFull {}
impl sealed::Axes for RangeFull {
    fn each(&self, rank: usize, visit: &mut dyn FnMut(i128)) {
        (0..rank as i128).for_each(visit);
    }
}

impl Axes for Range<usize> {}
impl sealed::Axes for Range<usize> {
    fn each(&self, rank: usize, visit: &mut dyn FnMut(i128)) {
        // One more than the rank is enough to be refused.
        (self.clone().take(rank + 1)).for_each(|axis| visit(axis as i128));
    }
}

impl<A: Axes> ReduceAxes for A {}
impl<A: Axes> sealed::ReduceAxes for A {
    const KEEP: bool = false;
    fn axes(&self) -> &impl Axes {
        self
    }
}

impl<A: Axes> ReduceAxes for Keep<A> {}
impl<A: Axes> sealed::ReduceAxes for Keep<A> {
    const KEEP: bool = true;
    fn axes(&self) -> &impl Axes {
        &self.0
    }
}

/// A position as a signed number.
pub(crate) fn signed(position: impl Position) -> i128 {
    position.signed()
}

/// The axis of `shape` that `axis` names. `operation` starts the error's message.
pub(crate) fn resolve_axis(operation: &str, axis: i128, shape: &[usize]) -> Result<usize> {
    let rank = shape.len() as i128;
    require!(
        (-rank..rank).contains(&axis),
        "{operation}: there is no axis {axis} in shape {shape:?}"
    );
    Ok(axis.rem_euclid(rank) as usize)
}

/// The distinct axes of `shape` that `axes` names, in the order given.
pub(crate) fn resolve_axes(operation: &str, axes: &dyn Axes, shape: &[usize]) -> Result<Dims> {
    let mut given = smallvec::SmallVec::<[i128; 8]>::new();
    axes.each(shape.len(), &mut |axis| given.push(axis));
    let mut resolved = Dims::new();
    for &axis in &given {
        let axis = resolve_axis(operation, axis, shape)?;
        require!(
            !resolved.contains(&axis),
            "{operation}: axes {given:?} name axis {axis} of shape {shape:?} twice"
        );
        resolved.push(axis);
    }
    Ok(resolved)
}

/// The axes of a reduction, and whether they are kept.
pub(crate) fn reduce_axes<A: ReduceAxes>(axes: &A) -> (&dyn Axes, bool) {
    (axes.axes(), A::KEEP)
}
