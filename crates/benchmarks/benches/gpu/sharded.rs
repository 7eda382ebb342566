//! A sharded array on one rank, against the same work on a plain array.

use benchmarks::{Bench, Result, TargetRatio, ensure_close};
use cuda_array::{Array, ArrayDevice, Boundary};
use cuda_sharded::{Ranks, Sharded};

const SIDE: usize = 512;
/// The positions of the first axis at which the results are compared.
const CHECKED: [usize; 3] = [0, 1, SIDE - 1];

type Ours = fn(&Sharded<f32>) -> cuda_sharded::Result<Sharded<f32>>;
type Plain = fn(&Array<f32>) -> cuda_array::Result<Array<f32>>;

fn neighbours(u: &Array<f32>) -> cuda_array::Result<Array<f32>> {
    let along = |axis| -> cuda_array::Result<_> { Ok(u.roll(axis, 1)? + u.roll(axis, -1)?) };
    Ok(along(0)? + along(1)? + along(2)?)
}

const CUBE: &[usize] = &[SIDE; 3];
const CASES: [(&str, &[usize], Ours, Plain); 6] = [
    (
        "elementwise",
        CUBE,
        |a| Ok(a * a + 2.0),
        |a| Ok(a * a + 2.0),
    ),
    ("sum", CUBE, |a| (a * a).sum_over([0]), |a| (a * a).sum(0)),
    (
        "sweep",
        CUBE,
        |u| Ok((u.with_halo(1, Boundary::Wrap, neighbours)? - u) / 6.0),
        |u| Ok((neighbours(u)? - u) / 6.0),
    ),
    (
        "gaussian",
        CUBE,
        |a| a.gaussian_filter(1.0, Boundary::Reflect),
        |a| a.gaussian_filter(1.0, Boundary::Reflect),
    ),
    (
        "fft",
        CUBE,
        |a| a.rfft([0, 1, 2])?.irfft([0, 1, 2], SIDE),
        |a| a.rfft(..)?.irfft(..),
    ),
    ("matmul", &[4096; 2], |a| a.matmul(a), |a| a.matmul(a)),
];

fn sample(result: &Array<f32>) -> Result<Vec<f64>> {
    let rows = CHECKED.map(|at| result.slice_axis(0, at)?.cast::<f64>().to_vec());
    Ok(rows
        .into_iter()
        .collect::<cuda_array::Result<Vec<_>>>()?
        .concat())
}

pub(crate) fn sharded(bench: &Bench) -> Result {
    let device = ArrayDevice::cuda(0)?;
    let ranks = Ranks::single(&device);
    for (name, shape, ours, plain) in CASES.into_iter().filter(|case| bench.wants(case.0)) {
        let split = Sharded::uniform(&ranks, shape, 0, 1)?.eval()?;
        let (whole, expected) = (split.local(), sample(&plain(split.local())?.eval()?)?);
        let finish = |result: &Array<f32>| -> Result<_> {
            let result = result.eval()?;
            device.synchronize()?;
            Ok(result)
        };
        let check = |_: &mut (), result| ensure_close(&sample(&result)?, &expected, 1e-5);
        (bench.case(name))
            .target(TargetRatio::time_at_most(1.03, "plain"))
            .contender("ours", (), |_| finish(ours(&split)?.local()), check)
            .contender("plain", (), |_| finish(&plain(whole)?), check)
            .measure()?;
    }
    Ok(())
}
