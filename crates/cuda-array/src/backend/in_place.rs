//! An element-wise kernel that writes a stretch of a buffer, and may read other stretches of it.

use std::ops::Range;

use cuda_kernel_ir::ScalarType;
use cuda_kernel_ir::fused::{Form, FusedKernel, Operation};
use cuda_kernel_ir::jobs::{Job, Paste, PasteAxis, Pasted};
use smallvec::{SmallVec, smallvec};

use super::{Backend, Storage};
use crate::error::Result;

/// As many neighbouring elements of a buffer as the kernel has points.
pub(crate) struct Stretch {
    /// `None` stands for the target, of which there must be no second handle.
    pub(crate) storage: Option<Storage>,
    pub(crate) first: usize,
}

/// The work of an assignment such as `a[i] = a[i - 1] * 0.5 + b[i]`.
pub(crate) struct InPlace {
    /// It has one axis and one output, and loads each input once, as if that were only its stretch.
    pub(crate) kernel: FusedKernel,
    pub(crate) inputs: SmallVec<[Stretch; 4]>,
    /// The target's type and length, and the first element that is written.
    pub(crate) element: ScalarType,
    pub(crate) len: usize,
    pub(crate) first: usize,
}

/// Where the bytes of an input lie, once the part that is written has been cut out of the target.
pub(super) enum Found<'a> {
    Elsewhere(&'a Storage, Range<usize>),
    Before(Range<usize>),
    After(Range<usize>),
}

impl InPlace {
    /// The bytes of the target that are written, unless some of them are also read.
    pub(super) fn written_apart(&self) -> Option<Range<usize>> {
        let (count, size) = (self.kernel.domain[0], self.element.size());
        let mut own = self.inputs.iter().filter(|input| input.storage.is_none());
        own.all(|input| input.first.abs_diff(self.first) >= count)
            .then(|| self.first * size..(self.first + count) * size)
    }

    /// Finds an input that is [apart](Self::written_apart) from what is written.
    pub(super) fn find(&self, number: usize) -> Found<'_> {
        let (count, size) = (
            self.kernel.domain[0],
            self.kernel.structure.inputs[number].size(),
        );
        let bytes = |first: usize| first * size..(first + count) * size;
        match self.inputs[number] {
            Stretch {
                storage: Some(ref other),
                first,
            } => Found::Elsewhere(other, bytes(first)),
            Stretch { first, .. } if first < self.first => Found::Before(bytes(first)),
            Stretch { first, .. } => Found::After(bytes(first - self.first - count)),
        }
    }

    /// Computes the new elements in a buffer of their own, and copies them to the target.
    pub(super) fn run_through_copy(
        &mut self,
        backend: &(impl Backend + ?Sized),
        target: &mut Storage,
    ) -> Result<()> {
        let (count, kernel) = (self.kernel.output_len(), &mut self.kernel);
        for instruction in &mut kernel.structure.instructions {
            if let Operation::Load(load) = &mut instruction.operation
                && let first @ 1.. = self.inputs[load.input].first
            {
                load.address = kernel.forms.len();
                kernel.forms.push(Form {
                    offset: first as i64,
                    ..kernel.forms[0].clone()
                });
            }
        }
        let inputs = self.inputs.iter();
        let inputs: SmallVec<[&Storage; 4]> = inputs
            .map(|input| input.storage.as_ref().unwrap_or(target))
            .collect();
        let mut values = [backend.allocate(self.element, count)?];
        backend.run_kernel(kernel, &inputs, &mut values)?;
        drop(inputs);
        let paste = Job::Paste(Paste {
            element: self.element,
            len: self.len,
            start: self.first,
            source: Pasted::Input {
                len: count,
                start: 0,
            },
            axes: smallvec![PasteAxis {
                len: count,
                from: 1,
                to: 1
            }],
        });
        backend.run_job(&paste, &[&values[0]], std::slice::from_mut(target))
    }
}
