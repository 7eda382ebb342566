//! A copy into a strided part of a buffer.

use std::hash::{Hash, Hasher};

use smallvec::{SmallVec, smallvec};

use super::passes::{Passes, moved};
use crate::launch::Buffer::{Input, Output};
use crate::launch::{Access, Argument};
use crate::thread::{Build, Type};
use crate::{Profile, Result, Scalar, ScalarType, Scheduled};

/// Copies a box of elements to the output, and leaves the rest of that as it is.
#[derive(Clone, Debug)]
pub struct Paste {
    /// The type of both buffers.
    pub element: ScalarType,
    /// The length of the output.
    pub len: usize,
    /// Where the box starts in the output.
    pub start: usize,
    /// Where its elements come from.
    pub source: Pasted,
    /// Outermost first. No two points have one place in the output.
    pub axes: SmallVec<[PasteAxis; 4]>,
}

/// What a [`Paste`] writes.
#[derive(Clone, Copy, Debug)]
pub enum Pasted {
    /// The elements of the one input, which has `len`, from `start` on.
    #[expect(missing_docs, reason = "the variant names them")]
    Input { len: usize, start: usize },
    /// The output's own elements from this one on, none of which is written. There is no input.
    Own(usize),
    /// This at every point. There is no input.
    Value(Scalar),
}

/// One axis of a [`Paste`].
#[derive(Clone, Copy, Debug, Hash)]
pub struct PasteAxis {
    /// The number of points along it.
    pub len: usize,
    /// Its step in the source.
    pub from: i64,
    /// Its step in the output.
    pub to: i64,
}

/// The starts and the value are parameters, so that a loop over rows has one schedule.
impl Hash for Paste {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let source = std::mem::discriminant(&self.source);
        (self.element, self.reach(), source, &self.axes).hash(state);
    }
}

impl Paste {
    /// The length of the longer buffer.
    fn reach(&self) -> usize {
        match self.source {
            Pasted::Input { len, .. } => self.len.max(len),
            Pasted::Own(_) | Pasted::Value(_) => self.len,
        }
    }

    pub(super) fn parameters(&self) -> SmallVec<[Scalar; 2]> {
        let source = match self.source {
            Pasted::Input { start, .. } | Pasted::Own(start) => (start as u64).into(),
            Pasted::Value(value) => {
                Scalar::from_bytes(moved(self.element), value.as_bytes()).expect("one element")
            }
        };
        smallvec![(self.start as u64).into(), source]
    }

    pub(super) fn schedule(&self, profile: &Profile) -> Result<Scheduled> {
        let (mut passes, element) = (Passes::new(profile, self.reach()), moved(self.element));
        let mut pass = passes.flat("paste", self.axes.iter().map(|axis| axis.len).product());
        let (source, target) = match self.source {
            Pasted::Input { .. } => (
                Some(pass.read("source", element, Input(0))),
                pass.write("target", element, Output(0)),
            ),
            Pasted::Own(_) => {
                let both = pass.buffer("target", element, Output(0), Access::ReadWrite);
                (Some(both.clone()), both)
            }
            Pasted::Value(_) => (None, pass.write("target", element, Output(0))),
        };
        let start = pass.argument("start", ScalarType::U64.into(), Argument::Parameter(0));
        let given = match source {
            Some(_) => pass.argument(
                "source_start",
                ScalarType::U64.into(),
                Argument::Parameter(1),
            ),
            None => pass.argument("value", element.into(), Argument::Parameter(1)),
        };
        let axes = self.axes.iter().enumerate().map(|(number, axis)| {
            let numbers = [
                ("len", axis.len),
                ("from", axis.from as usize),
                ("to", axis.to as usize),
            ];
            numbers.map(|(word, value)| pass.index((word, number), value))
        });
        let axes: Vec<_> = axes.collect();
        pass.run_each(|body, mut rest| {
            let (mut from, mut to) = (super::passes::index(0), start.to(Type::Index));
            for (number, [len, from_step, to_step]) in axes.iter().enumerate().rev() {
                let mut at = rest.clone();
                if number > 0 {
                    rest = body.define(("outer", number), &rest / len);
                    at = body.define(("i", number), at - &rest * len);
                }
                (from, to) = (from + &at * from_step, to + &at * to_step);
            }
            let read = source.map(|source| source.at(given.to(Type::Index) + from).load());
            body.store(&target.at(to), read.unwrap_or(given));
        })?;
        Ok(passes.finish())
    }
}
