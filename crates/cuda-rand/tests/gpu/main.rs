//! The generators on a GPU: known sequences, repeatability and moments.

mod adoption;
mod causes;
mod device_api;
mod distributions;
mod host;
mod limits;
mod sequences;

use cuda_driver::{Context, DeviceBuffer, Stream};
use cuda_rand::Algorithm::{self, *};
use cuda_rand::{Generator, GeneratorBuilder, Result};
use test_support::Outcome;

const PSEUDO: [Algorithm; 5] = [Philox, Xorwow, Mrg32k3a, Mtgp32, Mt19937];
const QUASI: [Algorithm; 4] = [Sobol32, ScrambledSobol32, Sobol64, ScrambledSobol64];

fn main() {
    test_support::main()
}

fn new_stream() -> Result<Stream> {
    Context::new(0)?.new_stream()
}

/// `len` values, as `fill` leaves them.
fn draw<T: bytemuck::Pod>(
    stream: &Stream,
    len: usize,
    fill: impl FnOnce(&mut DeviceBuffer<T>) -> Result<()>,
) -> Result<Vec<T>> {
    let mut output = stream.zeros(len)?;
    fill(&mut output)?;
    stream.download(&output)
}

fn settings(algorithm: Algorithm) -> GeneratorBuilder {
    let builder = Generator::builder(algorithm);
    if algorithm.is_quasi_random() {
        builder
    } else {
        builder.seed(7)
    }
}

/// Runs `check` for each algorithm, and reports all that fail.
fn for_each(
    algorithms: &[&[Algorithm]],
    mut check: impl FnMut(Algorithm, &Stream, &mut Vec<String>) -> Result<()>,
) -> Outcome {
    let (stream, mut report) = (new_stream()?, String::new());
    for algorithm in algorithms.concat() {
        let mut faults = Vec::new();
        if let Err(error) = check(algorithm, &stream, &mut faults) {
            faults.push(error.to_string());
        }
        report.extend(
            faults
                .iter()
                .map(|fault| format!("\n{algorithm:?}: {fault}")),
        );
    }
    if report.is_empty() {
        Ok(())
    } else {
        Err(report.into())
    }
}
