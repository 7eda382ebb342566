//! Sharded arrays over real NCCL, and across kinds of device, against the single array on the CPU.

#[path = "../support/compare.rs"]
mod compare;
#[path = "../../../cuda-nccl/tests/gpu/job.rs"]
mod job;

use cuda_sharded::cuda_array::{Array, ArrayDevice, Boundary};
use cuda_sharded::{Ranks, Result, Sharded};
use test_support::{Outcome, register};

use crate::compare::{close, same};

fn main() {
    test_support::main()
}

/// On three ranks the first axis is uneven, and the last leaves a shard empty.
const SHAPE: [usize; 3] = [7, 6, 2];

fn every_kind_of_exchange(ranks: &Ranks) -> Result<()> {
    let whole = Array::<f64>::uniform(&ArrayDevice::cpu(), SHAPE, 1)?;
    let a = Sharded::<f64>::uniform(ranks, SHAPE, 0, 1)?.eval()?;
    same(&a.reshard(2)?, &whole);
    let stencil = |a: &Array<f64>| Ok(a.roll(0, 1)? - a.roll(0, -1)?);
    same(&a.with_halo(1, Boundary::Wrap, stencil)?, &stencil(&whole)?);
    close(&a.sum()?, &whole.sum(..)?, "sum");
    same(&a.rfft([0, 1])?, &whole.rfft([0, 1])?);

    let gathered = a.gather(1)?;
    gathered
        .iter()
        .for_each(|found| close(found, &whole, "gather"));
    same(
        &Sharded::scatter(ranks, SHAPE, 0, gathered.as_ref(), 1)?,
        &whole,
    );

    let (matrix, expected) = (a.sum_over([2])?, whole.sum(2)?);
    same(
        &matrix.matmul(&matrix.permute([1, 0])?)?,
        &expected.matmul(&expected.transpose())?,
    );
    Ok(())
}

fn three_processes_over_nccl_match_the_single_array() -> Outcome {
    job::on_ranks(3, |world, _| {
        let ranks = Ranks::from_communicator(world, &ArrayDevice::cuda(0)?)?;
        Ok(every_kind_of_exchange(&ranks)?)
    })
}

fn threads_on_the_gpu_and_the_cpu_match_the_single_array() -> Outcome {
    let devices = [
        ArrayDevice::cpu(),
        ArrayDevice::cuda(0)?,
        ArrayDevice::cpu(),
    ];
    Ranks::run(&devices, every_kind_of_exchange)?;
    Ok(())
}

register!(needs: [Gpu, Nvrtc, Cufft, Nccl]; three_processes_over_nccl_match_the_single_array);
register!(needs: [Gpu, Nvrtc, Cufft]; threads_on_the_gpu_and_the_cpu_match_the_single_array);
