//! Ranks as threads on the CPU.

#[path = "../support/compare.rs"]
mod compare;
mod costs;
mod failures;
mod files;
mod results;

use cuda_sharded::cuda_array::ArrayDevice;
use cuda_sharded::{Ranks, Result};

fn on<R: Send>(size: usize, work: &(dyn Fn(&Ranks) -> Result<R> + Sync)) -> Result<Vec<R>> {
    Ranks::run(&vec![ArrayDevice::cpu(); size], work)
}
