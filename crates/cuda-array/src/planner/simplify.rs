//! Leaves out of a plan the quotients and the copies that it does not need.

use cuda_kernel_ir::fused::{Form, FusedKernel, Operation, Quotient};

use super::index::Derived;

/// Adds the quotients that some form uses, and takes the others' steps out of every form.
pub(super) fn add_used_quotients(kernel: &mut FusedKernel, quotients: &[Derived]) {
    for (number, (dividend, divisor, fold)) in quotients.iter().enumerate().rev() {
        let column = kernel.domain.len() + number;
        if kernel.forms.iter().all(|form| form.steps[column] == 0) {
            kernel.remove_column(column);
            continue;
        }
        let dividend = kernel.push_form(dividend.widened(kernel.forms[0].steps.len()));
        kernel.structure.quotients.insert(
            0,
            Quotient {
                dividend,
                fold: *fold,
            },
        );
        kernel.divisors.insert(0, *divisor);
    }
}

/// Whether the kernel copies the start of its one input to its one output.
pub(super) fn is_plain_copy(kernel: &FusedKernel) -> bool {
    let structure = &kernel.structure;
    let (1, Operation::Load(load)) = (structure.instructions.len(), kernel.operation(0)) else {
        return false;
    };
    let Form { offset, steps } = &kernel.forms[load.address];
    load.guard.is_none()
        && (structure.outputs.len(), structure.reduced_axes, *offset) == (1, 0, 0)
        && (steps[..] == [1] || kernel.domain[..] == [1])
}
