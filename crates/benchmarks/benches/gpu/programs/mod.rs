//! Sixteen whole programs, each written as a NumPy user would first write it.
//!
//! `peers/programs.py` has the same ones for CuPy and JAX, on the same inputs. Each of those compares its
//! result with ours.

mod data;
mod grids;
mod learning;

use std::time::Instant;

use benchmarks::{Bench, Result, TargetRatio};
use cuda_array::{Array, ArrayDevice};

type Floats = Array<f32>;

struct Program {
    name: &'static str,
    inputs: &'static [&'static [usize]],
    run: fn(&[Floats]) -> cuda_array::Result<Floats>,
}

macro_rules! programs {
    ($($module:ident::$name:ident($($shape:expr),+);)*) => {&[$(Program {
        name: stringify!($name),
        inputs: &[$(&$shape),+],
        run: |inputs| $module::$name(inputs.try_into().expect("an input for each shape")),
    }),*]};
}

const PROGRAMS: &[Program] = programs! {
    grids::jacobi([2048, 2048]);
    grids::heat([256, 256, 256]);
    grids::cavity([1024, 1024]);
    data::n_body([4096, 3], [4096]);
    grids::mandelbrot([2048], [2048, 1]);
    grids::floyd_warshall([2048, 2048]);
    data::radial_histogram([4096, 4096]);
    data::sparse_product([1 << 24], [1 << 24], [1 << 24], [1 << 20]);
    data::k_means([1 << 19, 16]);
    data::welch([1 << 24]);
    data::equalise([4096, 4096]);
    data::monte_carlo([1]);
    learning::perceptron([8192, 1024], [1024, 4096], [4096], [4096, 1024], [1024]);
    learning::convolution([16, 64, 58, 58], [64, 64, 3, 3]);
    learning::principal_components([1 << 17, 256]);
    learning::gaussian_process([4096, 4], [1024, 4]);
};

/// The most elements of a result that the peers compare.
const COMPARED: usize = 1 << 14;

/// A number from 0 to 1 that depends on nothing but its place, so that Python can make it too.
fn noise(place: usize, input: usize) -> f32 {
    let mut bits = (place as u32).wrapping_add((input as u32 + 1) << 28);
    for _ in 0..3 {
        bits = (bits ^ bits >> 15).wrapping_mul(0x9E37_79B1);
    }
    (bits >> 8) as f32 / (1 << 24) as f32
}

impl Program {
    fn upload(&self) -> Result<Vec<Floats>> {
        let (device, mut inputs) = (ArrayDevice::cuda(0)?, Vec::new());
        for (input, shape) in self.inputs.iter().enumerate() {
            let values = (0..shape.iter().product()).map(|place| noise(place, input));
            inputs.push(Array::from_slice(&device, shape, &Vec::from_iter(values))?);
        }
        device.synchronize()?;
        Ok(inputs)
    }

    fn finish(&self, inputs: &[Floats]) -> Result<Floats> {
        let result = (self.run)(inputs)?.eval()?;
        result.device().synchronize()?;
        Ok(result)
    }
}

pub(crate) fn programs(bench: &Bench) -> Result {
    for program in PROGRAMS.iter().filter(|it| bench.wants(it.name)) {
        let inputs = program.upload()?;
        let share = |(): &mut (), result: Floats| {
            let stride = result.len().div_ceil(COMPARED) | 1;
            let sample = Vec::from_iter(result.to_vec()?.into_iter().step_by(stride));
            bench.share(program.name, &sample)
        };
        (bench.case(program.name))
            .target(TargetRatio::speed_at_least(1.0, "cupy"))
            .contender("ours", (), |()| program.finish(&inputs), share)
            .measure()?;
    }
    (bench.row())
        .target(TargetRatio::speed_at_least(4.0, "cupy"))
        .target(TargetRatio::speed_at_least(1.3, "jax"))
        .report_mean_of_cases()
}

/// In a new process with empty caches, from inputs on the device to the first result.
pub(crate) fn first_run(bench: &Bench) -> Result {
    if let Some(name) = bench.child_argument() {
        let program = (PROGRAMS.iter().find(|it| it.name == name)).ok_or("no such program")?;
        let inputs = program.upload()?;
        let start = Instant::now();
        let _result = program.finish(&inputs)?;
        return Bench::answer(start.elapsed());
    }
    for program in PROGRAMS.iter().filter(|it| bench.wants(it.name)) {
        let time = bench.time_child(program.name, tempfile::tempdir()?.path())?;
        bench.case(program.name).report([("ours", vec![time])])?;
    }
    (bench.row())
        .target(TargetRatio::speed_at_least(1.0, "jax"))
        .report_mean_of_cases()
}
