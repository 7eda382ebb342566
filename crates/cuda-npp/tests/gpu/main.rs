//! Every wrapped function on a GPU, against references that are computed on the host.
//!
//! `generated.rs` lists each operation's types, and a feature's test fails if an operation has no check.
//! Under compute-sanitizer, `MANAGED_CUDA_TEST_TRACE=1` names each case before it runs.

use cuda_driver::{Context, Stream};

include!("generated.rs");

/// What the files of checks share.
mod prelude {
    pub(crate) use cuda_driver::types::half::f16;
    use cuda_driver::types::num_complex::Complex;
    pub(crate) use cuda_npp::*;

    pub(crate) use crate::operands::*;
    pub(crate) use crate::picture::{Resident, Results, Type, Z};
    pub(crate) use crate::rig::*;

    pub(crate) type Ci16 = Complex<i16>;
    pub(crate) type Ci32 = Complex<i32>;
    pub(crate) type Ci64 = Complex<i64>;
    pub(crate) type Cf32 = Complex<f32>;
    pub(crate) type Cf64 = Complex<f64>;
}

macro_rules! cases {
    (() $([$t:ident $c:ident $u:ident $d:ident $x:ident $scaled:tt])*) => {
        &[$(Case(
            [stringify!($t), stringify!($c), stringify!($u), stringify!($d), stringify!($x)],
            &$scaled,
            invoke::<$t, $c, $u, $d, $x>,
        )),*]
    };
}

/// Checks rows of `Operation: call, ... => reference;`.
///
/// Before them come the rig; whether the operands are images or slices, and the key, from which
/// the types of the second operand and the destination follow; the names of the stream, the kit, the two
/// sources and the destination; the kind of reference and the name of its argument; and the `Spec`.
macro_rules! check {
    ($rig:ident, $operands:tt, $names:tt, $kind:ident($place:ident), $spec:expr;
        $($($op:ident: $call:expr),+ => $reference:expr;)*) => {$({
        let reference = check!(@$kind $place $reference);
        $({
            check!(@invoke $op $operands $names $call);
            $rig.check(stringify!($op), &$spec, reference, types_of!($op cases ()));
        })+
    })*};
    (@Samples $place:ident $reference:expr) => { Reference::Samples(|$place| Z::from($reference)) };
    (@Results $place:ident $reference:expr) => {
        Reference::Results(|$place| $reference.into_iter().map(Z::from).collect())
    };
    (@invoke $op:ident [$view:ident $view_mut:ident $second:tt $target:tt $($key:ty),*]
        ($s:ident, $k:ident, $a:ident, $b:ident, $d:ident) $call:expr) => {
        #[allow(unused_variables, unused_mut, clippy::extra_unused_type_parameters)]
        fn invoke<T: Sample, C: Channels, U: Sample, D: Channels, X: Sample>(
            $k: &Kit<'_>,
            destination: &mut Resident,
        ) -> Result<Vec<(Type, Z)>>
        where
            op::$op: Supports<$($key),*>,
        {
            let ($s, $a) = ($k.stream, check!(@view $k.a, $view (T, C)));
            let $b = check!(@view $k.b, $view $second);
            let mut $d = check!(@view destination, $view_mut $target);
            $call?.read($s)
        }
    };
    (@view $memory:expr, $view:ident ()) => { () };
    (@view $memory:expr, slice ($t:ty, $c:ty)) => { $memory.slice::<$t>() };
    (@view $memory:expr, slice_mut ($t:ty, $c:ty)) => { $memory.slice_mut::<$t>() };
    (@view $memory:expr, $view:ident ($t:ty, $c:ty)) => { $memory.$view::<$t, $c>() };
}

/// Registers a feature's checks in each mode.
macro_rules! feature {
    ($feature:literal) => {
        fn every_function_is_right_on_tight_operands() -> test_support::Outcome {
            Rig::run_in_turn($feature, &[Mode::Tight, Mode::Tiny], checks)
        }

        fn every_function_is_right_on_aligned_rows_and_regions() -> test_support::Outcome {
            Rig::run_in_turn($feature, &[Mode::Padded, Mode::Round, Mode::Region], checks)
        }

        fn every_function_is_right_on_several_threads() -> test_support::Outcome {
            Rig::run_at_once($feature, &[Mode::Tight, Mode::Padded], checks)
        }

        test_support::register!(
            needs: [Gpu, Npp];
            every_function_is_right_on_tight_operands,
            every_function_is_right_on_aligned_rows_and_regions,
        );
        test_support::register!(needs: [Gpu, Npp], heavy; every_function_is_right_on_several_threads);
    };
}

mod arithmetic;
#[cfg(feature = "array")]
mod array;
mod color;
mod exchange;
mod filter;
mod geometry;
mod limits;
mod morphology;
mod operands;
mod picture;
mod rig;
mod segmentation;
mod signal;
mod statistics;
mod threshold;
mod usage;

fn main() {
    test_support::main()
}

fn new_stream() -> cuda_npp::Result<Stream> {
    Context::new(0)?.new_stream()
}
