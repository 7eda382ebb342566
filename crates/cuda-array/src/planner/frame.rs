//! The coordinates that the drafts of a [bundle](super::bundle) have in common.

use cuda_kernel_ir::fused::Form;
use smallvec::SmallVec;

use super::draft::{Draft, Extent};
use crate::shape::{Dims, dense_steps, moved_last};

/// A shape without its extents of 1, and which of its axes are reduced.
#[derive(Clone, PartialEq)]
pub(super) struct Frame {
    shape: Dims,
    /// A bit for each reduced axis.
    reduced: u8,
}

/// What a draft or one of its outputs has an element for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Grain {
    Point,
    Row,
}

/// For each of a draft's coordinates, the kernel's that it is, unless it is always 0.
pub(super) struct Columns(pub(super) SmallVec<[Option<usize>; 8]>);

fn long_axes(shape: &[usize]) -> impl Iterator<Item = usize> {
    (0..shape.len()).filter(|&axis| shape[axis] > 1)
}

/// The axes in the order in which a kernel counts them.
fn reduced_last(rank: usize, reduced: u8) -> Dims {
    let axes = (0..rank).filter(|axis| reduced >> axis & 1 == 1);
    moved_last(rank, &axes.collect::<Dims>())
}

impl Frame {
    /// The frame of a draft that reduces.
    pub(super) fn of(extent: &Extent) -> Option<Self> {
        let bits = long_axes(&extent.shape).map(|axis| extent.reduced >> axis & 1);
        (extent.reduced != 0).then(|| Self {
            shape: long_axes(&extent.shape)
                .map(|axis| extent.shape[axis])
                .collect(),
            reduced: bits.zip(0..).map(|(bit, axis)| bit << axis).sum(),
        })
    }

    pub(super) fn points(&self) -> usize {
        self.shape.iter().product()
    }

    pub(super) fn reduced_axes(&self) -> u8 {
        self.reduced.count_ones() as u8
    }

    /// The number of axes that are not reduced.
    pub(super) fn kept(&self) -> usize {
        self.shape.len() - usize::from(self.reduced_axes())
    }

    fn order(&self) -> Dims {
        reduced_last(self.shape.len(), self.reduced)
    }

    pub(super) fn domain(&self) -> Dims {
        self.order().iter().map(|&axis| self.shape[axis]).collect()
    }

    /// What a draft's points are to the frame, if they are anything.
    pub(super) fn grain(&self, draft: &Draft) -> Option<Grain> {
        let shape = &draft.extent.shape;
        let is = |own: &[usize]| long_axes(shape).map(|axis| &shape[axis]).eq(own);
        if is(&self.shape) {
            Some(Grain::Point)
        } else {
            is(&self.domain()[..self.kept()]).then_some(Grain::Row)
        }
    }

    /// What the outputs of a draft that has a grain are to the frame.
    pub(super) fn output_grain(&self, draft: &Draft) -> Grain {
        match draft.extent.reduced == 0 && draft.points == self.points() {
            true => Grain::Point,
            false => Grain::Row,
        }
    }

    /// Where each point finds its element in a buffer of this grain.
    pub(super) fn address(&self, grain: Grain) -> Form {
        let dense = dense_steps(&self.shape);
        let steps = match grain {
            Grain::Point => self.order().iter().map(|&axis| dense[axis]).collect(),
            Grain::Row => dense_steps(&self.domain()[..self.kept()]),
        };
        Form { offset: 0, steps }
    }

    /// The columns of a draft that has a grain, without those of its quotients.
    pub(super) fn columns(&self, draft: &Draft) -> Columns {
        let (Extent { shape, reduced, .. }, order) = (&draft.extent, self.order());
        let column = |&axis: &usize| {
            let long = long_axes(shape).position(|each| each == axis)?;
            match draft.points == self.points() {
                true => order.iter().position(|&each| each == long),
                false => Some(long),
            }
        };
        Columns(
            reduced_last(shape.len(), *reduced)
                .iter()
                .map(column)
                .collect(),
        )
    }
}

impl Columns {
    /// A draft's form in the kernel's coordinates, without trailing zeros. It is `None` if the form
    /// uses a quotient that has no column.
    pub(super) fn apply(&self, form: &Form) -> Option<Form> {
        let mut moved = Form {
            offset: form.offset,
            ..Form::default()
        };
        for (own, &step) in form
            .steps
            .iter()
            .enumerate()
            .filter(|(_, step)| **step != 0)
        {
            if let Some(column) = *self.0.get(own)? {
                moved.steps.resize(moved.steps.len().max(column + 1), 0);
                moved.steps[column] += step;
            }
        }
        Some(moved)
    }
}
