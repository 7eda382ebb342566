//! Calls a user's closure on the points of a block.

use std::sync::OnceLock;

use cuda_kernel_ir::fused::Call;

use super::segments::Segments;
use crate::error::Error;

/// Fills a block. `part` is its runs and its length, if the call's guard may exclude some points.
pub(super) fn run_call(
    call: &Call,
    part: Option<(&Segments<'_>, usize)>,
    operands: [&[u8]; 3],
    out: &mut [u8],
    failure: &OnceLock<Error>,
) {
    let outcome = match part {
        // After a failure the operands may be anything.
        _ if failure.get().is_some() => Ok(()),
        Some(part) => where_guarded(call, part, operands, out),
        None => call.callee.run(operands, out),
    };
    if let Err(message) = outcome {
        _ = failure.set(Error::panicked(message));
    }
}

fn where_guarded(
    call: &Call,
    (segments, len): (&Segments<'_>, usize),
    operands: [&[u8]; 3],
    out: &mut [u8],
) -> Result<(), String> {
    out.fill(0);
    let mut run = |first: usize, count: usize| {
        let part = |bytes: usize| first * (bytes / len)..(first + count) * (bytes / len);
        let (operands, results) = (operands.map(|all| &all[part(all.len())]), part(out.len()));
        call.callee.run(operands, &mut out[results])
    };
    for segment in segments.iter() {
        match (segment.inside(call.guard), segments.stride) {
            (points, _) if points.is_empty() => {}
            (points, 1) => run(segment.at + points.start, points.len())?,
            (mut points, stride) => points.try_for_each(|k| run(segment.at + k * stride, 1))?,
        }
    }
    Ok(())
}
