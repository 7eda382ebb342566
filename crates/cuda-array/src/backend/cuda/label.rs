//! What a profiler and the message of a fault call a fused kernel.

use std::sync::Arc;

use cuda_kernel_ir::Profile;
use cuda_kernel_ir::fused::{FusedKernel, Operation};

use super::Cuda;
use super::launch::Function;
use crate::backend::generated::Prepared;
use crate::error::Result;

/// More would not fit a profiler's column.
const MOST_WORDS: usize = 8;

impl Cuda {
    /// The launches of `kernel`. Their functions are labelled as they are compiled.
    #[inline]
    pub(super) fn prepare(
        &self,
        kernel: &FusedKernel,
        profile: &Profile,
    ) -> Result<Arc<Prepared<Function>>> {
        self.shared.kernels.prepare(kernel, profile, |generated| {
            let (label, functions) = (label(kernel), self.compile(generated)?);
            let launches = functions.into_iter().zip(&generated.launches).enumerate();
            let labelled = launches.map(|(index, (function, launch))| match index {
                0 => function.labelled(&label),
                _ => function.labelled(&format!("{label} ({})", launch.entry)),
            });
            Ok(labelled.collect())
        })
    }
}

/// The type of the result and each kind of operation, as in `f32: mul add sum`. Kernels of different
/// shapes share their code, so it has no shape. Nor has it any sign that `ncu --nvtx-include` reads.
fn label(kernel: &FusedKernel) -> String {
    let (needed, outputs) = (kernel.needed(), &kernel.structure.outputs);
    let values = (0..needed.len()).filter(|&value| needed[value]);
    let mut words = distinct(values.filter_map(|value| word(kernel.operation(value))));
    if words.len() > MOST_WORDS {
        words.splice(MOST_WORDS.., ["...".to_owned()]);
    }
    let reductions = outputs.iter().filter_map(|output| output.reduction);
    words.extend(distinct(reductions.map(|op| name(&op))));
    if words.is_empty() {
        let reads = !kernel.structure.inputs.is_empty();
        words.push(if reads { "copy" } else { "fill" }.to_owned());
    }
    format!(
        "{}: {}",
        kernel.output_element(&outputs[0]),
        words.join(" ")
    )
}

fn word(operation: &Operation) -> Option<String> {
    Some(match operation {
        Operation::Unary(op, _) => name(op),
        Operation::Binary(op, _) => name(op),
        Operation::Compare(op, _) => name(op),
        Operation::Reduce(op, _) => name(op),
        Operation::Random(distribution, _) => name(distribution),
        Operation::Sample(_) => "sample".to_owned(),
        Operation::Gather(_) => "gather".to_owned(),
        Operation::Call(_) => "closure".to_owned(),
        Operation::MulAdd(_) => "mul_add".to_owned(),
        Operation::Cast(_) => "cast".to_owned(),
        Operation::Select(_) => "select".to_owned(),
        _ => return None,
    })
}

fn name(op: &dyn std::fmt::Debug) -> String {
    format!("{op:?}").to_lowercase()
}

fn distinct(words: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = Vec::new();
    for word in words {
        if !seen.contains(&word) {
            seen.push(word);
        }
    }
    seen
}

#[test]
fn a_label_has_each_needed_operation_once() {
    use cuda_kernel_ir::fused::Output;
    use cuda_kernel_ir::{BinaryOp, ReduceOp, ScalarType, UnaryOp};

    let (mut kernel, element) = (FusedKernel::default(), ScalarType::F32.into());
    let zero = kernel.push(element, Operation::Zero);
    kernel.push(element, Operation::Unary(UnaryOp::Sqrt, zero));
    let ops = [BinaryOp::Mul, BinaryOp::Add, BinaryOp::Mul];
    let last = ops.into_iter().fold(zero, |value, op| {
        kernel.push(element, Operation::Binary(op, [value; 2]))
    });
    kernel.structure.outputs.push(Output::new(zero, None));
    assert_eq!(label(&kernel), "f32: fill");
    kernel.structure.outputs[0] = Output::new(last, Some(ReduceOp::Sum));
    assert_eq!(label(&kernel), "f32: mul add sum");
}
