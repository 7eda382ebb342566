//! Calls a user's closure on the points of a block.

use cuda_kernel_ir::fused::Call;

use super::segments::Segments;

/// Fills the `len` points of a block, of which the call's guard may exclude some.
pub(super) fn call_where_guarded(
    call: &Call,
    segments: &Segments<'_>,
    len: usize,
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
