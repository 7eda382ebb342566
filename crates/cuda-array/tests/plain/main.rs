//! The front end and the planner, on the CPU back end.
#![cfg(feature = "cpu")]

#[cfg(target_os = "linux")]
mod cap_on_memory;
mod convolution;
mod cpu;
mod cuts;
mod devices;
mod errors;
mod exchange;
#[cfg(feature = "files")]
mod files;
#[cfg(target_os = "linux")]
mod fork;
mod fusion;
mod growth;
mod indexing;
#[cfg(feature = "linalg")]
#[path = "../linalg/mod.rs"]
mod linalg;
#[cfg(feature = "linalg")]
mod linear_algebra;
mod loops;
mod memory;
mod parts;
#[path = "../programs/mod.rs"]
mod programs;
mod ranges;
mod reuse;
mod rows;
mod tally;
mod tracing;

use cuda_array::{Array, ArrayDevice, ErrorKind};

use self::tally::Tally;

type Outcome = cuda_array::Result<()>;

/// An evaluated array of 0, 1, 2, ... in row-major order.
fn counting(shape: &[usize]) -> Array<f32> {
    let elements: Vec<f32> = (0..shape.iter().product())
        .map(|n: usize| n as f32)
        .collect();
    Array::from_slice(&ArrayDevice::cpu(), shape, &elements).unwrap()
}

#[track_caller]
fn refused<T>(result: cuda_array::Result<T>, words: &str) {
    let error = result.map(drop).unwrap_err();
    assert!(error.to_string().contains(words), "{error}");
    assert_eq!(error.kind(), ErrorKind::InvalidArgument, "{error}");
}

fn steps<T>(array: &Array<T>) -> usize {
    array.explain().unwrap().step_count()
}
