//! The time and the device memory of an expression, beside those of one a tenth its size.

use benchmarks::{Bench, Result, Row, TargetRatio};
use cuda_array::Array;
use cuda_driver::Context;

use super::{Input, check};

pub(crate) fn array_growth(bench: &Bench) -> Result {
    for (case, sizes) in [
        ("elements", [(1 << 27, 2), ((1 << 27) / 10, 2)]),
        ("nodes", [(1 << 20, 2000), (1 << 20, 200)]),
    ] {
        if bench.wants(case) {
            // Tenfold, and a fifth more for noise.
            let mut row = bench
                .case(case)
                .target(TargetRatio::time_at_most(12.0, "tenth"));
            for (name, (len, steps)) in ["ours", "tenth"].into_iter().zip(sizes) {
                row = recurrence(row, name, Input::new(&[len], 1)?, steps)?;
            }
            row.measure()?;
        }
    }
    Ok(())
}

/// Adds a contender that evaluates all the steps at once, and the most memory that takes.
fn recurrence<'a>(row: Row<'a>, name: &str, input: Input<f32>, steps: usize) -> Result<Row<'a>> {
    let run = move |input: &mut Input<f32>| -> Result<Array<f32>> {
        let x = &input.array;
        let result = (0..steps).fold(x.clone(), |y, _| y * 0.5 + x).eval()?;
        x.device().synchronize()?;
        Ok(result)
    };
    let (pool, mut input) = (Context::new(0)?.pool(), input);
    // An array of a new size frees the spare buffers, which would hide allocations.
    let _new = Array::<u8>::zeros(input.array.device(), [100_000 + steps])?.eval()?;
    pool.reset_peak();
    let before = pool.usage()?.used;
    drop(run(&mut input)?);
    let peak = (pool.usage()?.peak - before) as f64 / f64::from(1 << 20);

    let gain = 2.0 - 0.5f64.powi(steps as i32);
    let row = row.figure(&format!("{name}_peak_mib"), peak);
    Ok(row.contender(name, input, run, move |input, result| {
        check(&result.to_vec()?, &|i| input.at(i) * gain)
    }))
}
