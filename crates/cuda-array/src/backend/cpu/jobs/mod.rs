//! Scans, sorts, scatters and the other [`Job`]s, as plain loops.

mod scan;
mod scatter;
mod sort;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use cuda_kernel_ir::jobs::{Compact, Job, Paste, Pasted};

use super::kernel::copy_box;
use super::memory::Pool;
use super::parallel::{Shared, for_ranges};
use crate::error::Result;
use crate::shape::{Dims, Steps};

pub(super) fn run(
    job: &Job,
    inputs: &[&[u8]],
    outputs: &mut [&mut [u8]],
    pool: &Pool,
) -> Result<()> {
    match job {
        Job::Compact(job) => compact(job, inputs, outputs[0]),
        Job::Paste(job) => paste(job, inputs, outputs[0]),
        Job::Scan(job) => scan::run(job, inputs, outputs[0])?,
        Job::Scatter(job) => scatter::run(job, inputs, outputs[0])?,
        Job::Search(job) => sort::search(job, inputs, cast_slice_mut(outputs[0])),
        Job::Sort(job) => sort::run(job, inputs[0], outputs, pool)?,
    }
    Ok(())
}

fn paste(job: &Paste, inputs: &[&[u8]], target: &mut [u8]) {
    let (size, bytes, target) = (job.element.size(), target.len(), target.as_mut_ptr());
    let (source, source_bytes, source_start) = match job.source {
        Pasted::Input { start, .. } => (inputs[0].as_ptr(), inputs[0].len(), start),
        Pasted::Own(start) => (target.cast_const(), bytes, start),
        Pasted::Value(ref value) => (value.as_bytes().as_ptr(), value.as_bytes().len(), 0),
    };
    let extents: Dims = job.axes.iter().map(|axis| axis.len).collect();
    let from: Steps = job.axes.iter().map(|axis| axis.from).collect();
    let to: Steps = job.axes.iter().map(|axis| axis.to).collect();
    for (start, steps, bytes) in [(source_start, &from, source_bytes), (job.start, &to, bytes)] {
        let reaches = (extents.iter().zip(steps)).map(|(&len, step)| (len as i64 - 1) * step);
        let ends =
            [i64::min, i64::max].map(|side| reaches.clone().map(|n| side(n, 0)).sum::<i64>());
        let inside = 0..(bytes / size) as i64;
        assert!(
            ends.iter()
                .all(|end| inside.contains(&(start as i64 + end)))
        );
    }
    let (source, target) = (
        source.wrapping_add(source_start * size),
        target.wrapping_add(job.start * size),
    );
    // SAFETY: the least and the greatest address of each side were checked, and a paste reads no
    // element that it writes.
    unsafe { copy_box(size, &extents, (source, &from), (target, &to)) };
}

fn compact(job: &Compact, inputs: &[&[u8]], out: &mut [u8]) {
    fn elements<T: Pod + Send + Sync>(inputs: &[&[u8]], out: &mut [u8]) {
        let values: &[T] = cast_slice(inputs[2]);
        keep(inputs, cast_slice_mut(out), |at| values[at]);
    }
    match job.element.map(|element| element.size()) {
        None => keep(inputs, cast_slice_mut(out), |at| at as i64),
        Some(1) => elements::<u8>(inputs, out),
        Some(2) => elements::<u16>(inputs, out),
        Some(4) => elements::<u32>(inputs, out),
        Some(8) => elements::<[u32; 2]>(inputs, out),
        Some(_) => elements::<[u64; 2]>(inputs, out),
    }
}

fn keep<T: Send>(inputs: &[&[u8]], out: &mut [T], value: impl Fn(usize) -> T + Sync) {
    let (mask, counts, out) = (inputs[0], cast_slice::<_, i64>(inputs[1]), Shared::new(out));
    assert!(counts.is_sorted());
    for_ranges(counts.len(), Compact::CHUNK, &|chunks| {
        let before = |chunk: usize| chunk.checked_sub(1).map_or(0, |n| counts[n] as usize);
        // SAFETY: the counts never fall, so each range of chunks has its own part.
        let out = unsafe { out.part(before(chunks.start)..before(chunks.end)) };
        let (mut at, mut kept) = (chunks.start * Compact::CHUNK, 0);
        // Storing every element, and moving on only after those that are kept, needs no branch.
        while kept < out.len() {
            out[kept] = value(at);
            kept += usize::from(mask[at] != 0);
            at += 1;
        }
    });
}
