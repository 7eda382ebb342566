//! Takes the first work on a transform's result out of a kernel that cannot be a piece.
//!
//! A sum of `norm_sqr()` needs only real numbers, which are half the bytes to store and to load.

use super::Piece;
use crate::fused::{FusedKernel, Operation, Output};

/// Splits `kernel` in two, if all that it needs of each of the `len` elements of `input` is one
/// smaller value. The first kernel maps the elements to those, and the second reads them instead.
pub fn narrowed(kernel: &FusedKernel, input: usize, len: usize) -> Option<[FusedKernel; 2]> {
    let instructions = &kernel.structure.instructions;
    let given = Piece::only_load(kernel, input)?;

    // What is computed from the element and from uniform values alone.
    let mut is_early = Vec::<bool>::new();
    for instruction in instructions {
        use Operation::{Binary, Cast, Compare, MulAdd, Select, Unary};
        let operands = instruction.operation.operands();
        is_early.push(match instruction.operation {
            Operation::Load(load) => load.input == input,
            Unary(..) | Binary(..) | Compare(..) | MulAdd(_) | Cast(_) | Select(_) => {
                !instruction.uniform
                    && (operands.iter()).all(|&it| is_early[it] || kernel.is_uniform(it))
            }
            _ => false,
        });
    }
    let late = (instructions.iter().zip(&is_early)).filter(|(_, early)| !**early);
    let outputs = kernel.structure.outputs.iter();
    let mut needed = (late.flat_map(|(late, _)| late.operation.operands().iter().copied()))
        .chain(outputs.flat_map(|output| [output.value].into_iter().chain(output.position)))
        .filter(|&value| is_early[value]);
    let value = needed.next()?;
    let (element, wide) = (kernel.element(value), kernel.structure.inputs[input]);
    if element.size() >= wide.size() || needed.any(|other| other != value) {
        return None;
    }

    let (mut first, mut second) = (Piece::copy(wide.scalar, len), kernel.clone());
    let own = first.structure.instructions.remove(0).operation;
    first.parameters.clone_from(&kernel.parameters);
    for (id, instruction) in instructions[..=value].iter().enumerate() {
        let operation = match instruction.operation {
            Operation::Load(_) if is_early[id] => own.clone(),
            ref operation if is_early[id] || instruction.uniform => operation.clone(),
            _ => Operation::Zero,
        };
        let mut instruction = instruction.clone();
        instruction.uniform = !is_early[id];
        instruction.operation = operation;
        first.structure.instructions.push(instruction);
    }
    first.structure.outputs[0] = Output::new(value, None);

    second.structure.inputs[input] = element;
    for (id, instruction) in second.structure.instructions.iter_mut().enumerate() {
        if id == value {
            instruction.operation = Operation::Load(given);
        } else if is_early[id] {
            (instruction.operation, instruction.uniform) = (Operation::Zero, true);
        }
    }
    Some([first, second])
}
