//! Interleaves the lines of a buffer that one transform writes and the next reads across.
//!
//! The side that goes across must hold as many lines as fill a sector, which is four in `f32`. If they
//! are long, only two such groups share a compute unit, and it idles while both wait for memory. With
//! the buffer's lines interleaved in pairs, two lines on either side fill a sector.

use smallvec::smallvec;

use super::{Piece, Transform};
use crate::ScalarType::ComplexF32;
use crate::fused::{Form, FormId, Operation, Quotient};

/// The fewest complex points in a line of the side that goes across, for which this gains.
const LEAST_POINTS: usize = 2048;

/// The two transforms with the output of `writer` interleaved, and its new length, if that gains. It
/// is the `reader`'s input number `input`.
pub fn interleaved(
    writer: &Transform,
    reader: &Transform,
    input: usize,
) -> Option<([Transform; 2], usize)> {
    let (last, first) = (writer.pieces.last()?, &reader.pieces[0]);
    let store = last.store().filter(|store| store.guard.is_none())?;
    let load = Piece::only_load(&first.kernel, input)?;
    let sides = [(last, store.address), (first, load.address)];
    let along = sides
        .iter()
        .position(|&(piece, address)| has_steps(piece, address, [piece.kernel.domain[1], 1]))?;
    let (lines, points) = (
        sides[along].0.kernel.domain[0],
        sides[along].0.kernel.domain[1],
    );
    let (across, address) = sides[1 - along];
    let gains = across.kernel.domain[..] == [points, lines]
        && has_steps(across, address, [1, points])
        && lines >= LEAST_POINTS
        && first.kernel.structure.inputs[input] == ComplexF32.into()
        && [writer, reader].iter().all(|one| {
            one.limits
                .fits(2 * one.len, one.kinds[0].is_real(), ComplexF32)
        });
    if !gains {
        return None;
    }

    let mut both = [writer.clone(), reader.clone()];
    let [writer, reader] = &mut both;
    pair(
        writer.pieces.last_mut()?,
        store.input,
        usize::from(along == 1),
        points,
    );
    pair(
        &mut reader.pieces[0],
        input,
        usize::from(along == 0),
        points,
    );
    Some((both, lines.next_multiple_of(2) * points))
}

fn has_steps(piece: &Piece, address: FormId, steps: [usize; 2]) -> bool {
    let form = &piece.kernel.forms[address];
    form.offset == 0 && form.significant_steps() == steps.map(|step| step as i64)
}

/// Gives the loads of `input` the interleaved address. The piece's `axis` counts the buffer's lines, which
/// have `points` each.
fn pair(piece: &mut Piece, input: usize, axis: usize, points: usize) {
    let kernel = &mut piece.kernel;
    let width = kernel.domain.len() + kernel.divisors.len() + 1;
    (kernel.forms.iter_mut()).for_each(|form| form.steps.resize(width, 0));
    let (offset, mut steps) = (0, smallvec![0; width]);
    steps[axis] = 1;
    let mut form = Form { offset, steps };
    let line = kernel.push_form(form.clone());
    kernel.structure.quotients.push(Quotient::of(line));
    kernel.divisors.push(2);

    // With `pair = line / 2`, it is `2 * points * pair + 2 * point + (line - 2 * pair)`.
    (form.steps[1 - axis], form.steps[width - 1]) = (2, 2 * points as i64 - 2);
    let address = kernel.push_form(form);
    for instruction in &mut kernel.structure.instructions {
        if let Operation::Load(load) = &mut instruction.operation
            && load.input == input
        {
            load.address = address;
        }
    }
    piece.interleaved = Some(input);
}
