//! Assignments, gathers, masks, counts, scans and sorts.

use benchmarks::{Bench, Result, ensure_equal};
use cuda_array::{Array, ArrayDevice, s};

use crate::job::{N, against_numpy, check, input, measure};

/// Random whole numbers below `end`, and a copy of them.
fn below(end: usize) -> Result<(Array<i32>, Vec<i32>)> {
    let array = (Array::<u32>::uniform(&ArrayDevice::cpu(), [N * N], 7)? % end as u32).cast();
    Ok((array.eval()?, array.to_vec()?))
}

/// Each of 200 rows becomes half of the one before, plus a row of another array.
pub(crate) fn row_update(bench: &Bench) -> Result {
    let ((a, x), (b, y)) = (input::<f32>(&[N, N], 1)?, input::<f32>(&[N, N], 2)?);
    let work = |a: &mut Array<f32>| {
        for row in 1..=200 {
            a.assign(s![row], a.slice(s![row - 1])? * 0.5 + b.slice(s![row])?)?;
        }
        Ok(())
    };
    let expected = |at: usize| match at / N {
        row @ ..=200 => (1..=row).fold(x(at % N), |sum, n| sum * 0.5 + y(n * N + at % N)),
        _ => x(at),
    };
    let verify = |a: &mut Array<f32>, ()| check(&a.to_vec()?, expected);
    against_numpy(bench.row().contender("ours", a, work, verify)).measure()
}

pub(crate) fn cumulative_sum(bench: &Bench) -> Result {
    let (a, x) = input::<f32>(&[N, N], 1)?;
    let (all, row, column) = (
        a.flatten(),
        |at: usize| at / N * N..=at,
        |at: usize| (at % N..=at).step_by(N),
    );
    measure(
        bench.row(),
        || all.cumulative_sum(0),
        |at| (0..=at).map(&x).sum(),
    )?;
    measure(
        bench.case("rows"),
        || a.cumulative_sum(1),
        |at| row(at).map(&x).sum(),
    )?;
    measure(
        bench.case("columns"),
        || a.cumulative_sum(0),
        |at| column(at).map(&x).sum(),
    )
}

pub(crate) fn sort(bench: &Bench) -> Result {
    let (a, _) = input::<f32>(&[N, N], 1)?;
    let (all, mut sorted) = (a.flatten(), a.to_vec()?);
    for (name, len) in [("rows_of_128", 128), ("rows", N)] {
        let rows = a.reshape([N * N / len, len])?;
        (sorted.chunks_mut(len)).for_each(|row| row.sort_unstable_by(f32::total_cmp));
        measure(bench.case(name), || rows.sort(1), |at| sorted[at].into())?;
    }
    sorted.sort_unstable_by(f32::total_cmp);
    measure(bench.row(), || all.sort(0), |at| sorted[at].into())?;
    let (wide, _) = input::<f64>(&[N * N], 1)?;
    let mut in_order = wide.to_vec()?;
    in_order.sort_unstable_by(f64::total_cmp);
    measure(bench.case("f64"), || wide.sort(0), |at| in_order[at])?;
    let work = |(): &mut ()| Ok(all.argsort(0)?.eval()?);
    let verify =
        |_: &mut (), order: Array<i64>| ensure_equal(&all.take(0, &order)?.to_vec()?, &sorted);
    against_numpy(bench.case("argsort").contender("ours", (), work, verify)).measure()
}

pub(crate) fn take(bench: &Bench) -> Result {
    let ((a, x), (indices, at)) = (input::<f32>(&[N * N], 1)?, below(N * N)?);
    let indices = indices.cast::<i64>().eval()?;
    measure(bench.row(), || a.take(0, &indices), |n| x(at[n] as usize))?;
    let (bytes, at) = below(256)?;
    let bytes = bytes.cast::<u8>().eval()?;
    let table = (!Array::<i32>::arange(a.device(), 0, 256, 1)?.cast::<u8>()).eval()?;
    measure(
        bench.case("table"),
        || table.take(0, &bytes),
        |n| (255 - at[n]).into(),
    )
}

pub(crate) fn compress(bench: &Bench) -> Result {
    let (a, x) = input::<f32>(&[N * N], 1)?;
    let mask = a.less(0.5)?.eval()?;
    let kept: Vec<_> = (0..N * N).map(x).filter(|&x| x < 0.5).collect();
    measure(bench.row(), || a.compress(&mask), |at| kept[at])
}

pub(crate) fn bincount(bench: &Bench) -> Result {
    for (row, end) in [(bench.row(), 1024), (bench.case("equal"), 1)] {
        let ((labels, host), mut counts) = (below(end)?, [0; 1024]);
        host.iter().for_each(|&label| counts[label as usize] += 1);
        let work = |(): &mut ()| Ok(labels.bincount(1024)?.eval()?);
        let verify = |_: &mut (), result: Array<i64>| ensure_equal(&result.to_vec()?, &counts);
        against_numpy(row.contender("ours", (), work, verify)).measure()?;
    }
    Ok(())
}
