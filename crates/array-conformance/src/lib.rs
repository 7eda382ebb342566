//! Checks every back end of `cuda-array` against one naive reference.
//!
//! A program is a list of steps, each of which can be applied to arrays and computed by the
//! reference. It is checked in two ways:
//!
//! - **Step by step.** Each step runs on stored inputs, and is compared with the reference on those
//!   same inputs. So rounding never accumulates, and most results must match to the bit.
//! - **Fused.** The program runs lazily, and must give the same results. A step that may round
//!   differently this time, such as a float sum, is checked within its tolerance and then replaced
//!   by the earlier result, so that what follows is again exact.
//!
//! [`random`] draws programs from seeds, and [`suite`] has fixed ones for edge values and large sizes.
//! [`jobs`] has more for scans, sorts and scatters, and [`transforms`] for Fourier transforms.
//! [`huge`] reads small windows of views that are too large to store.
//! [`loops`] compares traced loops with plain ones.
//!
//! | variable | effect |
//! |---|---|
//! | `MANAGED_CUDA_TEST_SEED=N` | start at this seed, to repeat a failure or to try new programs |
//! | `MANAGED_CUDA_TEST_SECONDS=S` | how long a device runs random programs |
//! | `MANAGED_CUDA_TEST_VALUES=FILE` | sweep the maths functions over other values from `reference/generate.py` |

#[macro_use]
mod typed;

mod accuracy;
mod assignments;
mod compositions;
mod dice;
mod draw;
mod halves;
mod host;
pub mod huge;
pub mod jobs;
pub mod loops;
mod operations;
mod program;
pub mod random;
mod scalar;
pub mod suite;
mod sums;
pub mod transforms;

/// What a check returns. The message says which element of which step of which program is wrong.
pub type Verdict<T = ()> = Result<T, String>;

/// Registers the whole [`suite`] for the device that `$open` gives.
#[macro_export]
macro_rules! conformance_suite {
    (needs: $needs:tt, $open:expr) => {
        $crate::conformance_suite!(@tests $needs, $open, [];
            every_function_handles_edge_values,
            functions_stay_within_their_bounds,
            complex_functions_follow_annex_g,
            whole_results_are_exact,
            interpolation_stays_between_its_neighbours,
            linspace_hits_zero_and_whole_numbers,
            windows_stay_between_zero_and_one,
            every_cast_handles_edge_values,
            constants_keep_their_bits,
            sources_match_their_definitions,
            sampling_reads_the_indexes_that_f64_gives,
            large_views_and_reductions_match,
            large_graphs_are_split
        );
        $crate::conformance_suite!(@tests $needs, $open, [, heavy];
            large_transforms_and_products_match,
            long_sums_are_accurate_and_repeatable
        );
    };
    (@tests $needs:tt, $open:expr, $flags:tt; $($test:ident),*) => {$(
        fn $test() -> test_support::Outcome {
            Ok($crate::suite::$test(&$open)?)
        }
        $crate::conformance_suite!(@register $needs, $flags, $test);
    )*};
    (@register $needs:tt, [$($flags:tt)*], $test:ident) => {
        test_support::register!(needs: $needs $($flags)*; $test);
    };
}

/// Registers all of [`jobs`] that any number of threads can run on the device that `$open` gives.
#[macro_export]
macro_rules! jobs_suite {
    (needs: $needs:tt, $open:expr) => {
        $crate::jobs_suite!($needs, $open;
            gathers_and_scatters_match,
            assignments_read_their_target_first,
            sums_of_broadcast_products_are_matrix_products,
            sums_over_coordinates_fuse,
            assignments_of_plain_slices_match,
            scans_match,
            sorts_match,
            what_builds_on_sorts_and_counts_matches,
            filters_match,
            long_windows_match,
            long_quantiles_match,
            rearrangements_match,
            derived_functions_match,
            contractions_match,
            casts_of_halves_round_to_nearest_even,
            halves_compute_in_single_precision
        );
    };
    ($needs:tt, $open:expr; $($test:ident),*) => {$(
        fn $test() -> test_support::Outcome {
            Ok($crate::jobs::$test(&$open)?)
        }
        test_support::register!(needs: $needs; $test);
    )*};
}

/// Registers all of [`loops`] for the device that `$open` gives.
#[macro_export]
macro_rules! loops_suite {
    (needs: $needs:tt, $open:expr) => {
        $crate::loops_suite!(@tests $needs, $open, [];
            element_wise_loops_match,
            loops_that_move_their_arrays_match,
            loops_with_updates_match,
            loops_with_routines_match,
            loops_draw_what_plain_ones_do
        );
        // The sanitizer of CUDA 13.0 faults in any while node that holds an if node.
        $crate::loops_suite!(@tests $needs, $open, [, heavy]; loops_stop_where_plain_ones_do);
    };
    (@tests $needs:tt, $open:expr, $flags:tt; $($test:ident),*) => {$(
        fn $test() -> test_support::Outcome {
            Ok($crate::loops::$test(&$open)?)
        }
        $crate::conformance_suite!(@register $needs, $flags, $test);
    )*};
}

/// Registers these checks of [`transforms`] for the device that `$open` gives.
#[macro_export]
macro_rules! transforms_suite {
    ($needs:tt, $open:expr; $($test:ident),*) => {$(
        fn $test() -> test_support::Outcome {
            Ok($crate::transforms::$test(&$open)?)
        }
        test_support::register!(needs: $needs; $test);
    )*};
}
