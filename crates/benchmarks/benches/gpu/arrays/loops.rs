//! Loops of many small steps. Like JAX's compiled function, each is traced before the timing starts.

use benchmarks::{Bench, Result, Row, TargetRatio, ensure_close};
use cuda_array::{Array, ArrayDevice, Loop, LoopState, eval_all};

use super::{Input, cases};

const CG_STEPS: usize = 200;
const ODE_STEPS: usize = 1000;

/// The solution, the residual, the direction, and the residual's squared length.
type Cg = (Array<f64>, Array<f64>, Array<f64>, Array<f64>);

/// The 5-point Laplacian, with zeros around the square.
fn poisson(p: &Array<f64>) -> cuda_array::Result<Array<f64>> {
    let at = |y, x| p.translate([y, x], 0.0);
    Ok(p * 4.0 - at(1, 0)? - at(-1, 0)? - at(0, 1)? - at(0, -1)?)
}

fn cg_step((x, r, p, rr): Cg) -> cuda_array::Result<Cg> {
    let q = poisson(&p)?;
    let alpha = &rr / (&p * &q).sum(..)?;
    let (x, r) = (x + &p * &alpha, r - q * alpha);
    let new = (&r * &r).sum(..)?;
    let p = &r + p * (&new / rr);
    Ok((x, r, p, new))
}

fn cg_start(device: &ArrayDevice, b: &Array<f64>) -> cuda_array::Result<Cg> {
    let b = b.to_device(device)?;
    let (x, rr) = (b.zeros_like().eval()?, (&b * &b).sum(..)?.eval()?);
    Ok((x, b.clone(), b, rr))
}

fn cg_plain(mut state: Cg) -> cuda_array::Result<Cg> {
    for _ in 0..CG_STEPS {
        state = cg_step(state)?;
        eval_all(&[&state.0, &state.1, &state.2, &state.3])?;
    }
    Ok(state)
}

/// Work that runs a loop from `start`, and waits.
fn rerun<S: LoopState>(start: &S, steps: usize) -> impl FnMut(&mut Loop<S>) -> Result<S> {
    move |traced| {
        traced.restart(start.clone())?;
        let state = traced.run(steps)?.clone();
        ArrayDevice::cuda(0)?.synchronize()?;
        Ok(state)
    }
}

/// How the steps of conjugate gradients are taken.
#[derive(Clone, Copy)]
enum Way {
    Counted,
    /// With a test of the residual at each step, which never passes.
    Until,
    /// Traced anew for each run.
    Once,
    Plain,
}

fn cg(row: Row<'_>, side: usize, way: Way) -> Result {
    let b = Input::<f64>::new(&[side; 2], 1)?.array;
    let (device, start) = (b.device(), cg_start(b.device(), &b)?);
    let expected = cg_plain(cg_start(&ArrayDevice::cpu(), &b)?)?.0.into_vec()?;
    let check = |state: Cg| ensure_close(&state.0.to_vec()?, &expected, 1e-6);
    let trace = || Loop::new(start.clone(), |state, _| cg_step(state));
    let traced = match way {
        Way::Counted => trace()?,
        Way::Until => trace()?.until(|state, _| state.3.less(1e-200))?,
        Way::Once | Way::Plain => {
            let work = |(): &mut ()| {
                let state = match way {
                    Way::Once => trace()?.run(CG_STEPS)?.clone(),
                    _ => cg_plain(start.clone())?,
                };
                device.synchronize()?;
                Ok(state)
            };
            return (row.contender("ours", (), work, |_, state| check(state))).measure();
        }
    };
    let work = rerun(&start, CG_STEPS);
    (row.contender("ours", traced, work, |_, state| check(state))).measure()
}

fn ahead_of_jax<'a>(bench: &'a Bench, speed: f64) -> Row<'a> {
    bench
        .row()
        .target(TargetRatio::speed_at_least(speed, "jax"))
}

pub(crate) fn cg_small(bench: &Bench) -> Result {
    cg(ahead_of_jax(bench, 1.2), 256, Way::Counted)?;
    let until = |row: Row<'_>| {
        let row = row.target(TargetRatio::speed_at_least(1.0, "jax"));
        cg(row, 256, Way::Until)
    };
    cases(
        bench,
        &[
            ("until", &until),
            ("traced_each_time", &|row| cg(row, 256, Way::Once)),
            ("plain", &|row| cg(row, 256, Way::Plain)),
        ],
    )
}

pub(crate) fn cg_large(bench: &Bench) -> Result {
    cg(ahead_of_jax(bench, 1.2), 2048, Way::Counted)
}

/// Euler's method on 64 Lorenz systems.
pub(crate) fn ode_tiny(bench: &Bench) -> Result {
    let [x, y, z] = [1, 2, 3].map(|seed| Input::<f32>::new(&[64], seed));
    let inputs = [x?, y?, z?];
    let last_x = |system: usize| {
        let start = inputs.each_ref().map(|one| f64::from(one.host[system]));
        let [x, ..] = (0..ODE_STEPS).fold(start, |[x, y, z], _| {
            let [dx, dy, dz] = [10.0 * (y - x), x * (28.0 - z) - y, x * y - 8.0 / 3.0 * z];
            [x + 0.001 * dx, y + 0.001 * dy, z + 0.001 * dz]
        });
        x as f32
    };
    let expected: Vec<f32> = (0..64).map(last_x).collect();

    let start = inputs.map(|input| input.array);
    let traced = Loop::new(start.clone(), |[x, y, z], _| {
        let (dx, dy) = (10.0 * (&y - &x), &x * (28.0 - &z) - &y);
        let dz = &x * &y - 8.0 / 3.0 * &z;
        Ok([x + dx * 0.001, y + dy * 0.001, z + dz * 0.001])
    })?;
    let check = |_: &mut _, [x, ..]: [Array<f32>; 3]| ensure_close(&x.to_vec()?, &expected, 1e-3);
    (ahead_of_jax(bench, 3.0).contender("ours", traced, rerun(&start, ODE_STEPS), check)).measure()
}
