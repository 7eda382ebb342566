//! Fixed checks of gathers, scatters, scans, sorts and filters, at sizes that reach each of their
//! schedules.

use cuda_array::{Array, ArrayDevice, Boundary, ErrorKind, s};
use cuda_kernel_builder::ScalarType::{self, *};

use crate::Verdict;
pub use crate::assignments::*;
pub use crate::compositions::*;
use crate::draw::Filling::{self, Coarse, Edges, Fine};
pub use crate::halves::*;
use crate::operations;
use crate::suite::{ensure, for_each};
pub use crate::sums::*;

/// The names of some operations, their input, and how many times each is applied to it.
type Case<'a> = (&'a str, ScalarType, &'a [usize], Filling, usize);

fn check(device: &ArrayDevice, cases: &[Case<'_>]) -> Verdict {
    for_each(
        device,
        cases,
        |program, &(names, element, shape, filling, times)| {
            let x = program.input(element, shape, filling)?;
            let all = names.split(' ').map(operations::named);
            for operation in all.filter(|operation| operation.types.contains(&element)) {
                program.turn = 0;
                let mut added = 0;
                for _ in 0..20 * times {
                    if added < times {
                        added += usize::from(operation.add_to(program, x)?.is_some());
                    }
                }
            }
            Ok(())
        },
    )
}

const INDEXING: &str = "take take_along_axis assign put add_at compress";
const SCANS: &str = "cumulative_sum cumulative_product cumulative_min cumulative_max recurrence";
const SORTS: &str = "sort argsort top_k top_k_positions";
const SETS: &str = "median quantile searchsorted searchsorted_right is_in unique unique_indices \
                    unique_counts unique_inverse nonzero";
const COUNTS: &str = "bincount bincount_weighted histogram histogram_weighted";
const FILTERS: &str = "pad_with affine_with correlate gaussian_filter uniform_filter median_filter \
                       minimum_filter maximum_filter";

/// One of each kind of kernel, for a device that is slow to compile.
pub fn each_kind_of_job_matches(device: &ArrayDevice) -> Verdict {
    let cases: &[Case<'_>] = &[
        ("take assign put add_at compress", F32, &[9001], Coarse, 1),
        ("cumulative_sum", F32, &[2, 20_011], Coarse, 1),
        ("top_k_positions", F32, &[2, 8001], Edges, 1),
        ("argsort searchsorted", I16, &[50, 101], Fine, 1),
        ("bincount", F32, &[9001], Coarse, 1),
    ];
    check(device, cases)
}

/// Tables, rows and scalars as targets, with few indices and with many that repeat.
pub fn gathers_and_scatters_match(device: &ArrayDevice) -> Verdict {
    let cases: &[Case<'_>] = &[
        (INDEXING, F32, &[70_001], Coarse, 2),
        (INDEXING, U8, &[300, 244], Fine, 2),
        (INDEXING, I64, &[7, 500, 5], Fine, 3),
        (INDEXING, ComplexF64, &[33, 21], Coarse, 2),
        (INDEXING, I16, &[3, 0], Coarse, 1),
    ];
    check(device, cases)
}

/// Short and long rows, and columns that are whole or cut.
pub fn scans_match(device: &ArrayDevice) -> Verdict {
    let cases: &[Case<'_>] = &[
        (SCANS, F32, &[70_001], Coarse, 1),
        (SCANS, F64, &[3, 9001], Fine, 2),
        (SCANS, I8, &[9001, 3], Fine, 2),
        (SCANS, ComplexF32, &[2, 150, 37], Coarse, 3),
        (SCANS, Bool, &[5, 3841], Fine, 1),
        (SCANS, F32, &[600, 15], Edges, 2),
        (SCANS, U32, &[0, 1], Fine, 2),
    ];
    check(device, cases)
}

/// Rows that share a tile, fill one, and take many, with ties, NaN and both zeros.
pub fn sorts_match(device: &ArrayDevice) -> Verdict {
    let cases: &[Case<'_>] = &[
        (SORTS, F32, &[20_001], Fine, 1),
        (SORTS, F32, &[2, 3841], Edges, 2),
        (SORTS, F64, &[3, 4000], Edges, 1),
        (SORTS, U64, &[2, 3840], Fine, 1),
        (SORTS, I8, &[9001], Fine, 1),
        (SORTS, I16, &[77, 101], Fine, 1),
        (SORTS, Bool, &[1, 5000], Fine, 2),
        (SORTS, I32, &[4, 0], Fine, 2),
        ("sort argsort", U32, &[70_001], Fine, 1),
        ("argsort", U16, &[140_000], Fine, 1),
    ];
    check(device, cases)
}

/// Quantiles, searches, distinct values, counts and histograms.
pub fn what_builds_on_sorts_and_counts_matches(device: &ArrayDevice) -> Verdict {
    let cases: &[Case<'_>] = &[
        (SETS, F32, &[3, 1500], Edges, 1),
        (SETS, F64, &[6, 7], Fine, 2),
        (SETS, I8, &[4001], Fine, 1),
        (SETS, Bool, &[1], Fine, 1),
        (SETS, F32, &[0], Fine, 1),
        (COUNTS, F32, &[20_001], Coarse, 2),
        (COUNTS, F64, &[30, 30], Edges, 1),
        (COUNTS, I32, &[999], Coarse, 2),
        (COUNTS, F32, &[0], Fine, 1),
    ];
    check(device, cases)
}

/// Every boundary, with windows that are even, odd and larger than the array.
pub fn filters_match(device: &ArrayDevice) -> Verdict {
    let cases: &[Case<'_>] = &[
        (FILTERS, F32, &[13, 10], Fine, 4),
        (FILTERS, U8, &[5, 1, 6], Fine, 4),
        (FILTERS, ComplexF64, &[9], Fine, 4),
        (FILTERS, F64, &[6, 7], Edges, 1),
    ];
    check(device, cases)
}

/// Windows that take scans, along the last axis and another, against each window on its own.
pub fn long_windows_match(device: &ArrayDevice) -> Verdict {
    const LEN: usize = 700;
    let values = Vec::from_iter((0..2 * LEN).map(|n| (n * n * 31 % 100_003) as f64 - 50_000.0));
    let run = |size: usize, axis: usize| -> cuda_array::Result<_> {
        let turn = |a: Array<f64>| if axis == 0 { a.transpose() } else { a };
        let a = turn(Array::from_slice(device, [2, LEN], &values)?);
        let sums = a.uniform_filter_over(size, Boundary::Wrap, axis)? * size as f64;
        let least = a.minimum_filter_over(size, Boundary::Wrap, axis)?;
        Ok([turn(sums.round()).to_vec()?, turn(least).to_vec()?])
    };
    for (size, axis) in [(129, 1), (350, 0), (1000, 1)] {
        let window = |n: usize| {
            let row = values[n / LEN * LEN..][..LEN].iter().copied().cycle();
            row.skip((n + 2 * LEN - size / 2) % LEN).take(size)
        };
        let sums = (0..2 * LEN).map(|n| window(n).sum()).collect();
        let least = (0..2 * LEN).map(|n| window(n).fold(f64::MAX, f64::min));
        let what = format!("windows of {size} along axis {axis}");
        ensure(&what, run(size, axis), [sums, least.collect()])?;
    }
    Ok(())
}

/// Rows that the CPU does not sort: distinct values, few values, and one NaN.
pub fn long_quantiles_match(device: &ArrayDevice) -> Verdict {
    const LEN: usize = 300_000;
    let shuffled = || (0..LEN).map(|n| (n * 7919 % LEN) as f32 - 1000.0);
    let halves = (0..LEN).map(|n| [8.0, -4.0][n % 2]);
    let spoilt = shuffled().map(|x| if x == 5.0 { f32::NAN } else { x });
    let values = Vec::from_iter(shuffled().chain(halves).chain(spoilt));
    for (q, expected) in [
        (0.0, [-1000.0, -4.0]),
        (0.25, [73_999.75, -4.0]),
        (0.5, [148_999.5, 2.0]),
        (1.0, [298_999.0, 8.0]),
    ] {
        let run = || -> cuda_array::Result<_> {
            let a = Array::from_slice(device, [3, LEN], &values)?;
            let found = a.quantile(1, q)?.to_vec()?;
            Ok(([found[0], found[1]], found[2].is_nan()))
        };
        ensure(&format!("the quantile {q}"), run(), (expected, true))?;
    }
    Ok(())
}

/// No other thread may use `device` meanwhile, since any read could meet the failure.
pub fn a_stray_index_fails_one_read(device: &ArrayDevice) -> Verdict {
    let run = || -> cuda_array::Result<Verdict> {
        let mut a = Array::from_slice(device, [5], &[1f32, 2.0, 3.0, 4.0, 5.0])?;
        let indices = |index: i32| Array::from_slice(device, [2], &[0, index]);
        let [far, low, last] = [indices(5)?, indices(-6)?, indices(-1)?];
        let huge = Array::from_slice(device, [1], &[u64::MAX])?;
        let outcomes = [
            (a.take(0, &far)?.sum(..)?.item().map(drop), "index 5 "),
            (a.take(0, &huge)?.to_vec().map(drop), "807 or more "),
            (
                (a.put(0, &low, 1.0)).and_then(|()| device.synchronize()),
                "index -6 ",
            ),
            (last.bincount(5)?.to_vec().map(drop), "index -1 "),
        ];
        for (outcome, words) in outcomes {
            let names_both = |error: &cuda_array::Error| {
                let text = error.to_string();
                error.kind() == ErrorKind::InvalidArgument
                    && text.contains(words)
                    && text.ends_with("length 5")
            };
            if !outcome.as_ref().is_err_and(names_both) {
                return Ok(Err(format!("a stray {words}gave {outcome:?}")));
            }
        }
        Ok(ensure(
            "a later read",
            a.take(0, &last)?.to_vec(),
            vec![1.0, 5.0],
        ))
    };
    run().map_err(|error| error.to_string())?
}

/// Rows of thousands of tiles, whose carries come from several levels.
pub fn long_scans_match_and_repeat(device: &ArrayDevice) -> Verdict {
    const LEN: usize = 4_200_000;
    let run = || -> cuda_array::Result<[bool; 3]> {
        let numbers = Array::<u32>::uniform(device, [2, LEN], 3)?.eval()?;
        let (sums, first) = (numbers.cumulative_sum(1)?, s![.., ..1]);
        let steps = Array::concatenate(1, &[sums.slice(first)?, sums.diff(1)?])?;
        let ones = Array::<f32>::ones(device, [LEN])?.cumulative_sum(0)?;
        let counts = Array::arange(device, 1.0, LEN as f32 + 1.0, 1.0)?;
        let again = || numbers.cast::<f32>().cumulative_sum(1);
        Ok([
            steps.equal(numbers.cast::<u64>())?.all(..)?.item()?,
            ones.equal(counts)?.all(..)?.item()?,
            again()?.equal(again()?)?.all(..)?.item()?,
        ])
    };
    ensure(
        "whole sums, sums of ones and a second run",
        run(),
        [true; 3],
    )
}

/// It needs about 30 GB of the device's memory.
pub fn jobs_work_beyond_32_bits(device: &ArrayDevice) -> Verdict {
    const LEN: i64 = (1 << 32) + 1000;
    let run = || -> cuda_array::Result<Vec<Verdict>> {
        let ends = Array::from_slice(device, [3], &[3, LEN - 2, -1])?;
        let at_ends = |array: &Array<u8>| array.take(0, &ends)?.to_vec();
        let mut a = Array::<u8>::ones(device, [LEN as usize])?;
        a.assign(s![-2..-1], 7)?;
        a.assign(s![-4..-3], 9)?;
        a.put(0, &ends.slice(s![..1])?, 0)?;
        a.assign(s![-4..-3], a.slice(s![-2..-1])? - 6)?;
        let mask = a.not_equal(1)?;
        let mut verdicts = vec![
            ensure("assign, put and take", at_ends(&a), vec![0, 7, 1]),
            ensure(
                "cumulative_max",
                at_ends(&a.cumulative_max(0)?),
                vec![1, 7, 7],
            ),
            ensure(
                "bincount",
                a.bincount(8)?.slice(s![..2])?.to_vec(),
                vec![1, LEN - 2],
            ),
            ensure("nonzero", mask.nonzero()?[0].to_vec(), vec![3, LEN - 2]),
            ensure(
                "compress",
                a.compress(&!mask).map(|kept| kept.len()),
                LEN as usize - 2,
            ),
        ];
        let sorted = a.sort(0)?.eval()?;
        verdicts.extend([
            ensure("sort", at_ends(&sorted), vec![1, 1, 7]),
            ensure(
                "searchsorted",
                sorted.searchsorted(&a.slice(s![-2])?)?.item(),
                LEN - 1,
            ),
        ]);
        Ok(verdicts)
    };
    let verdicts = run().map_err(|error| error.to_string())?;
    let faults: Vec<_> = verdicts.into_iter().filter_map(Result::err).collect();
    ensure("beyond 2^32", Ok(faults), vec![])
}
