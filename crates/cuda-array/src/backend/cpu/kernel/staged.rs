//! Runs a staged kernel as plain ones.
//!
//! Where it can, it takes a *slab* of whole rows through all the passes before it starts on the
//! next, so that only the first pass reads main memory and temporaries never leave the cache.

use std::mem;
use std::sync::Arc;

use cuda_kernel_ir::ScalarType;
use cuda_kernel_ir::fused::{Abilities, FusedKernel, Passes, Stages};
use cuda_kernel_ir::launch::Buffer;
use smallvec::SmallVec;

use crate::backend::cpu::memory::Pool;
use crate::backend::cpu::parallel::{Shared, try_for_ranges};
use crate::error::Result;

/// The bytes of a slab's widest value. Its input, a temporary and its output fit the second cache.
const SLAB_BYTES: usize = 256 << 10;
/// A slab may be this many times as large, to hold one row.
const LARGEST_SLAB: usize = 4;
/// The weight of moving a byte within the cache, and to or from main memory.
const BYTE_WEIGHTS: [usize; 2] = [1, 4];

pub(in crate::backend::cpu) fn run(
    kernel: &FusedKernel,
    inputs: &[&[u8]],
    outputs: &mut [&mut [u8]],
    pool: &Arc<Pool>,
) -> Result<()> {
    let Some(height) = slab_height(kernel) else {
        return run_passes(kernel, BYTE_WEIGHTS[1], inputs, outputs, pool);
    };
    let (rows, layout) = (kernel.domain[0], kernel.layout());
    let outputs =
        Vec::from_iter((outputs.iter_mut()).map(|bytes| (bytes.len() / rows, Shared::new(bytes))));
    let cost = kernel.points() as usize / rows * height * kernel.structure.instructions.len();
    try_for_ranges(rows.div_ceil(height), cost, &|slabs| {
        let mut slab = kernel.clone();
        for first in slabs.map(|slab| slab * height) {
            let end = rows.min(first + height);
            slab.domain[0] = end - first;
            let forms = slab.forms.iter_mut().zip(&kernel.forms).enumerate();
            for (_, (form, whole)) in forms.filter(|&(form, _)| Some(form) != layout) {
                form.offset = whole.offset + whole.steps[0] * first as i64;
            }
            // SAFETY: each slab is run once, and has its own rows of each output.
            let parts =
                (outputs.iter()).map(|(row, all)| unsafe { all.part(first * row..end * row) });
            let mut parts: SmallVec<[_; 2]> = parts.collect();
            run_passes(&slab, BYTE_WEIGHTS[0], inputs, &mut parts, pool)?;
        }
        Ok(())
    })
}

/// The extent of a slab along the first axis, if that is kept and outermost in every buffer.
fn slab_height(kernel: &FusedKernel) -> Option<usize> {
    let rank = kernel.domain.len();
    let is_outermost = |steps: &[i64]| {
        steps[0] == 0
            || steps[1..rank]
                .iter()
                .all(|step| step.abs() <= steps[0].abs())
    };
    // Arithmetic on the results alone does not come back to the rows.
    let (stages, mut outputs) = (Stages::of(kernel), kernel.structure.outputs.iter());
    let returns = stages.depth > 1 || outputs.any(|output| output.per_point);
    if !returns || kernel.kept() == 0 || !kernel.forms.iter().all(|form| is_outermost(&form.steps))
    {
        return None;
    }
    let widest = kernel
        .structure
        .instructions
        .iter()
        .map(|one| one.element.size())
        .max()?;
    let layer = (kernel.points() as usize / kernel.domain[0]).saturating_mul(widest);
    (layer <= LARGEST_SLAB * SLAB_BYTES).then(|| (SLAB_BYTES / layer).clamp(1, kernel.domain[0]))
}

fn run_passes(
    kernel: &FusedKernel,
    byte_weight: usize,
    inputs: &[&[u8]],
    outputs: &mut [&mut [u8]],
    pool: &Arc<Pool>,
) -> Result<()> {
    let abilities = Abilities {
        staged: false,
        mixed: false,
        byte_weight,
    };
    let Passes { passes, scratch } = Passes::of(kernel, abilities);
    let words = |&bytes: &u64| pool.allocate(ScalarType::U64, (bytes as usize).div_ceil(8));
    let mut temporaries = scratch.iter().map(words).collect::<Result<Vec<_>>>()?;

    let first_scratch = outputs.len();
    let temporaries = (temporaries.iter_mut().zip(scratch))
        .map(|(one, bytes)| &mut one.bytes_mut()[..bytes as usize]);
    let mut buffers = Vec::from_iter(
        outputs
            .iter_mut()
            .map(|bytes| &mut **bytes)
            .chain(temporaries),
    );
    let slot = |buffer: Buffer| match buffer {
        Buffer::Output(number) => number,
        Buffer::Scratch(number) => first_scratch + number,
        Buffer::Input(_) | Buffer::Record => unreachable!("no pass writes {buffer:?}"),
    };
    for pass in &passes {
        let taken = pass
            .outputs
            .iter()
            .map(|&buffer| mem::take(&mut buffers[slot(buffer)]));
        let mut written: SmallVec<[_; 2]> = taken.collect();
        let read = pass.inputs.iter().map(|&buffer| match buffer {
            Buffer::Input(number) => inputs[number],
            other => &*buffers[slot(other)],
        });
        super::run(
            &pass.kernel,
            &read.collect::<SmallVec<[_; 8]>>(),
            &mut written,
        )?;
        for (&buffer, bytes) in pass.outputs.iter().zip(written) {
            buffers[slot(buffer)] = bytes;
        }
    }
    Ok(())
}
