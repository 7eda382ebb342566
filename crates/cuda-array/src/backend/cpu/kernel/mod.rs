//! Runs a fused kernel without compiling it.
//!
//! The domain is cut into boxes of a few thousand points ([`blocking`]). For each box, every
//! instruction runs as one vectorised loop from registers to a register ([`machine`]), where a
//! register is a buffer small enough to stay in the nearest cache. So the cost of interpreting is
//! shared by a block, and main memory is read and written once, as in compiled code.

mod accumulator;
mod blocking;
mod call;
mod gather;
mod machine;
mod reduce;
mod register;
mod sample;
mod schedule;
mod segments;
mod staged;
mod strided;
#[cfg(test)]
mod tests;

use cuda_kernel_ir::fused::FusedKernel;
use smallvec::SmallVec;

use self::machine::{Machine, OutputBuffer};
use self::schedule::Schedule;
pub(super) use self::staged::run as run_staged;
pub(super) use self::strided::copy_box;
use super::parallel::for_ranges;
use crate::error::Result;

/// Runs a kernel that is not staged.
pub(super) fn run(kernel: &FusedKernel, inputs: &[&[u8]], outputs: &mut [&mut [u8]]) -> Result<()> {
    let schedule = Schedule::new(kernel, inputs)?;
    let outputs = outputs.iter_mut().zip(&kernel.structure.outputs);
    let buffers: SmallVec<[_; 2]> = outputs
        .map(|(bytes, output)| OutputBuffer::new(bytes, output, kernel))
        .collect();
    if kernel.structure.reduced_axes > 0 {
        reduce::run(&schedule, &buffers)?;
    } else {
        map(&schedule, &buffers);
    }
    schedule.failure.get().cloned().map_or(Ok(()), Err)
}

fn map<'a>(schedule: &'a Schedule<'a>, buffers: &[OutputBuffer<'a>]) {
    let blocking = &schedule.blocking;
    for_ranges(blocking.kept_blocks, schedule.block_cost(), &|blocks| {
        let mut machine = Machine::new(schedule);
        for index in blocks {
            // SAFETY: each block is run once, and no two share a point.
            unsafe { machine.run_into(&blocking.block(index, 0), buffers) };
        }
    });
}
