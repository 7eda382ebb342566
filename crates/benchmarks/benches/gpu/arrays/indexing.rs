//! Assignments, gathers, masks, counts, scans and sorts.

use benchmarks::{Bench, Result, Row, TargetRatio, ensure_equal};
use cuda_array::{Array, ArrayDevice, Element, s};

use super::{Input, SQUARE, Wide, cases, check, evaluator, ours};

const LEN: usize = 1 << 26;

/// Random whole numbers below `end`, and a copy on the host.
fn below<T: Element>(end: u32) -> Result<(Array<T>, Vec<T>)> {
    let array = (Array::<u32>::uniform(&ArrayDevice::cuda(0)?, [LEN], 7)? % end).cast::<T>();
    Ok((array.eval()?, array.to_vec()?))
}

fn at_least<'a>(bench: &'a Bench, speed: f64, peer: &str) -> Row<'a> {
    bench.row().target(TargetRatio::speed_at_least(speed, peer))
}

fn ahead_of_torch(row: Row<'_>) -> Row<'_> {
    row.target(TargetRatio::speed_at_least(1.0, "torch"))
}

pub(crate) fn row_update(bench: &Bench) -> Result {
    update_rows::<4096>(at_least(bench, 3.0, "cupy"))?;
    cases(bench, &[("odd", &update_rows::<4095>)])
}

/// Each of 200 rows becomes half of the one before, plus a row of another array.
fn update_rows<const SIDE: usize>(row: Row<'_>) -> Result {
    let (start, b) = (
        Input::<f32>::new(&[SIDE; 2], 1)?,
        Input::<f32>::new(&[SIDE; 2], 2)?,
    );
    let work = |a: &mut Array<f32>| {
        for row in 1..=200 {
            a.assign(
                s![row],
                a.slice(s![row - 1])? * 0.5 + b.array.slice(s![row])?,
            )?;
        }
        Ok(a.device().synchronize()?)
    };
    let expected = |at: usize| match at / SIDE {
        row @ ..=200 => (1..=row).fold(start.at(at % SIDE), |y, n| {
            y * 0.5 + b.at(n * SIDE + at % SIDE)
        }),
        _ => start.at(at),
    };
    let verify = |a: &mut Array<f32>, ()| check(&a.to_vec()?, &expected);
    (row.contender("ours", start.array.clone(), work, verify)).measure()
}

pub(crate) fn cumulative_sum(bench: &Bench) -> Result {
    let along = |row: Row<'_>, shape: &[usize], axis: usize| {
        let a = Input::<f32>::new(shape, 1)?;
        let (len, step) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
        let mut sums: Vec<f64> = a.host.iter().map(|&x| x.into()).collect();
        for at in (0..sums.len()).filter(|at| at / step % len > 0) {
            sums[at] += sums[at - step];
        }
        let row = row.bytes(8 * sums.len());
        ours(row, || a.array.cumulative_sum(axis), |at| sums[at].into()).measure()
    };
    along(at_least(bench, 1.15, "torch"), &[LEN], 0)?;
    cases(
        bench,
        &[
            ("rows", &|row| along(ahead_of_torch(row), &SQUARE, 1)),
            ("rows_of_16", &|row| {
                along(ahead_of_torch(row), &[LEN / 16, 16], 1)
            }),
            ("columns", &|row| along(ahead_of_torch(row), &SQUARE, 0)),
        ],
    )
}

pub(crate) fn sort(bench: &Bench) -> Result {
    let a = Input::<f32>::new(&[LEN], 1)?;
    // A check by sorting on the host would take longer than all the rest.
    let is_sorted = |sorted: &[f32], len: usize| {
        let sum = |row: &[f32]| row.iter().map(|x| u64::from(x.to_bits())).sum::<u64>();
        let mut rows = sorted.chunks(len).zip(a.host.chunks(len));
        ensure_equal(
            &[rows.all(|(new, old)| new.is_sorted() && sum(new) == sum(old))],
            &[true],
        )
    };
    let rows_of = |row: Row<'_>, len: usize| {
        let rows = a.array.reshape([LEN / len, len])?;
        let verify = |_: &mut (), sorted: Array<f32>| is_sorted(&sorted.to_vec()?, len);
        (row.contender("ours", (), evaluator(|| rows.sort(1)), verify)).measure()
    };
    let case = |name| {
        bench
            .case(name)
            .target(TargetRatio::speed_at_least(0.9, "cupy"))
    };
    rows_of(at_least(bench, 0.9, "cupy"), LEN)?;
    rows_of(case("rows"), 8192)?;
    rows_of(case("rows_of_128"), 128)?;
    // The lower digits are random too, but too small to change what the numbers round to.
    let noise = Array::<f64>::uniform(a.array.device(), [LEN], 2)? * 1e-8 + 1.0;
    let wide = (a.array.cast::<f64>() * noise).eval()?;
    let verify = |_: &mut (), sorted: Array<f64>| is_sorted(&sorted.cast().to_vec()?, LEN);
    (case("f64").contender("ours", (), evaluator(|| wide.sort(0)), verify)).measure()?;
    let verify =
        |_: &mut (), order: Array<i64>| is_sorted(&a.array.take(0, &order)?.to_vec()?, LEN);
    (case("argsort").contender("ours", (), evaluator(|| a.array.argsort(0)), verify)).measure()
}

pub(crate) fn take(bench: &Bench) -> Result {
    let (a, (indices, at)) = (Input::<f32>::new(&[LEN], 1)?, below::<i64>(LEN as u32)?);
    let row = at_least(bench, 0.98, "cupy");
    ours(row, || a.array.take(0, &indices), |n| a.at(at[n] as usize)).measure()?;
    let table = |row: Row<'_>| {
        let (bytes, host) = below::<u8>(256)?;
        let table = (!Array::<i32>::arange(bytes.device(), 0, 256, 1)?.cast::<u8>()).eval()?;
        ours(
            row,
            || table.take(0, &bytes),
            |n| f64::from(!host[n]).into(),
        )
        .measure()
    };
    cases(bench, &[("table", &table)])
}

pub(crate) fn compress(bench: &Bench) -> Result {
    let a = Input::<f32>::new(&[LEN], 1)?;
    let mask = a.array.less(0.5)?.eval()?;
    let kept: Vec<f32> = a.host.iter().copied().filter(|&x| x < 0.5).collect();
    let verify = |_: &mut (), result: Array<f32>| ensure_equal(&result.to_vec()?, &kept);
    let work = evaluator(|| a.array.compress(&mask));
    (at_least(bench, 1.3, "torch").contender("ours", (), work, verify)).measure()
}

pub(crate) fn bincount(bench: &Bench) -> Result {
    let count = |row: Row<'_>, end: u32| {
        let ((labels, host), mut counts) = (below::<i32>(end)?, [0.0; 1024]);
        host.iter().for_each(|&label| counts[label as usize] += 1.0);
        ours(row, || labels.bincount(1024), |bin| Wide::from(counts[bin])).measure()
    };
    count(at_least(bench, 4.0, "torch"), 1024)?;
    cases(bench, &[("equal", &|row| count(ahead_of_torch(row), 1))])
}
