//! Turning a tuple of arguments into what the driver takes, without leaving the stack.

use std::ffi::c_void;
use std::marker::PhantomData;

use bytemuck::Pod;

use super::param::sealed;
use super::{Function, In, InOut, KernelValue, Out, Param, ParamType, Signature};
use crate::order::Accesses;
use crate::{Access, DeviceSlice, DeviceSliceMut, Result};

/// What arguments report to as they are lowered.
#[allow(missing_debug_implementations)]
pub struct Lowering<'l, 'a: 'l> {
    pub(crate) function: &'l Function,
    pub(crate) accesses: Accesses<'l>,
    pub(crate) arguments: PhantomData<&'l Access<'a>>,
}

pub trait Lower<'a, P> {
    /// What the kernel receives.
    type Raw;

    fn lower(self, lowering: &mut Lowering<'_, 'a>) -> Self::Raw;
}

pub trait LowerAll<'a, S> {
    /// Calls `then` with a pointer to each raw argument.
    fn lower<R>(
        self,
        lowering: &mut Lowering<'_, 'a>,
        then: impl FnOnce(&Lowering<'_, 'a>, &mut [*mut c_void]) -> Result<R>,
    ) -> Result<R>;
}

/// What can be passed for the parameter `P`: the value itself, `&buffer` or a view for [`In`], and
/// `&mut buffer` or a mutable view for [`Out`] and [`InOut`].
///
/// An `Option` of one of those is a null pointer if it is `None`. An empty buffer's may be null too.
///
/// ```no_run
/// # use cuda_driver::{DeviceBuffer, In, InOut, Kernel, Result, Stream};
/// // __global__ void layer(float* x, const float* bias, size_t n) { ... if (bias) x[i] += bias[i]; }
/// fn run(
///     layer: &Kernel<(InOut<f32>, In<f32>, usize)>,
///     stream: &Stream,
///     x: &mut DeviceBuffer<f32>,
///     bias: Option<&DeviceBuffer<f32>>,
/// ) -> Result<()> {
///     let n = bias.map_or(x.len(), |bias| bias.len().min(x.len()));
///     // SAFETY: the kernel touches the first `n` elements of each, and tests `bias` for null.
///     unsafe { layer.launch(stream, layer.cover(n)?, (x, bias, n)) }
/// }
/// ```
pub trait Argument<'a, P>: Lower<'a, P> {}

impl<'a, P, A: Lower<'a, P>> Argument<'a, P> for A {}

/// What can be passed for the signature `S`: a tuple with an [`Argument`] for each parameter, or an
/// [`&ArgumentList`](crate::ArgumentList) for [`Dynamic`](crate::Dynamic).
pub trait Arguments<'a, S>: LowerAll<'a, S> {}

impl<'a, S, A: LowerAll<'a, S>> Arguments<'a, S> for A {}

impl<'a, T: KernelValue> Lower<'a, T> for T {
    type Raw = T;

    #[inline]
    fn lower(self, _: &mut Lowering<'_, 'a>) -> T {
        self
    }
}

macro_rules! pointer_arguments {
    ($($param:ident $view:ident $writes:literal),*) => {$(
        impl<'a, T: Pod, A: Into<$view<'a, T>>> Lower<'a, $param<T>> for A {
            type Raw = u64;

            #[inline]
            fn lower(self, lowering: &mut Lowering<'_, 'a>) -> u64 {
                let view: $view<'a, T> = self.into();
                let view = DeviceSlice::from(view);
                lowering.accesses.push(view.access($writes));
                view.as_raw()
            }
        }

        impl<'a, T: Pod, A: Into<$view<'a, T>>> Lower<'a, $param<T>> for Option<A> {
            type Raw = u64;

            #[inline]
            fn lower(self, lowering: &mut Lowering<'_, 'a>) -> u64 {
                self.map_or(0, |memory| Lower::<'a, $param<T>>::lower(memory, lowering))
            }
        }
    )*};
}

pointer_arguments!(In DeviceSlice false, Out DeviceSliceMut true, InOut DeviceSliceMut true);

macro_rules! tuples {
    () => { tuples!(@one); };
    ($param:ident $argument:ident $value:ident $($rest:ident)*) => {
        tuples!(@one $param $argument $value $($rest)*);
        tuples!($($rest)*);
    };
    (@one $($param:ident $argument:ident $value:ident)*) => {
        impl<$($param: Param),*> sealed::Signature for ($($param,)*) {}

        impl<$($param: Param),*> Signature for ($($param,)*) {
            fn params() -> Vec<ParamType> {
                vec![$($param::param_type()),*]
            }
        }

        impl<'a, $($param: Param, $argument: Argument<'a, $param>),*> LowerAll<'a, ($($param,)*)> for ($($argument,)*) {
            #[inline]
            fn lower<R>(
                self,
                lowering: &mut Lowering<'_, 'a>,
                then: impl FnOnce(&Lowering<'_, 'a>, &mut [*mut c_void]) -> Result<R>,
            ) -> Result<R> {
                let ($($value,)*) = self;
                $(let mut $value = $value.lower(lowering);)*
                then(lowering, &mut [$((&raw mut $value).cast()),*])
            }
        }
    };
}

tuples! {
    P1 A1 a1 P2 A2 a2 P3 A3 a3 P4 A4 a4 P5 A5 a5 P6 A6 a6 P7 A7 a7 P8 A8 a8
    P9 A9 a9 P10 A10 a10 P11 A11 a11 P12 A12 a12 P13 A13 a13 P14 A14 a14 P15 A15 a15 P16 A16 a16
    P17 A17 a17 P18 A18 a18 P19 A19 a19 P20 A20 a20 P21 A21 a21 P22 A22 a22 P23 A23 a23 P24 A24 a24
}
