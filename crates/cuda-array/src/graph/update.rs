//! Changes to part of an array.
//!
//! These are done at once, not recorded. A node is a value, so a change is made to the caller's node
//! and its buffer only if nothing else holds them, and otherwise to a copy. Only in a loop's step is a
//! change recorded, as an [`Update`].

use std::slice;
use std::sync::Arc;

use cuda_kernel_ir::jobs::{Job, Lines, Paste, PasteAxis, Pasted, Scatter, Source};
use cuda_kernel_ir::types::row;
use smallvec::{SmallVec, smallvec};

use super::{Expr, Op, View};
use crate::backend::{Backend, Storage};
use crate::error::{Result, require};
use crate::planner;
use crate::routines::Update;
use crate::shape::{Dims, Steps, broadcast, dense_steps};
use crate::slice::{Run, Slice};

/// How many of a source's pending nodes are searched for views of the target.
const SEARCHED_NODES: usize = 256;

/// The first of the elements that `runs` take from `shape`, if they lie side by side and in order.
fn stretch_start(runs: &[Run], shape: &[usize]) -> Option<usize> {
    let (mut first, mut stride, mut count) = (0, 1, 1);
    for (run, &extent) in runs.iter().zip(shape).rev() {
        let len = run.len.unwrap_or(1);
        if len > 1 && (run.step != 1 || count != stride) {
            return None;
        }
        (first, stride, count) = (first + run.first * stride, stride * extent, count * len);
    }
    Some(first)
}

/// Where a view of `shape` starts in a buffer of shape `base`, and its step along each axis.
fn address(view: &View, shape: &[usize], base: &[usize]) -> (usize, Steps) {
    let (mut start, mut steps) = (0, Steps::from_elem(0, shape.len()));
    for (row, stride) in view.rows.iter().zip(dense_steps(base)) {
        start += row.offset * stride;
        for axis in (0..shape.len()).filter(|&axis| shape[axis] > 1) {
            steps[axis] += row.step(axis) * stride;
        }
    }
    (start as usize, steps)
}

/// Whether, along some axis of its source, a view of `shape` lies wholly to one side of `runs`.
fn lies_apart(view: &View, shape: &[usize], runs: &[Run]) -> bool {
    let widen = |(low, high): (i64, i64), (step, len): (i64, usize)| {
        let span = step * (len as i64 - 1);
        (low + span.min(0), high + span.max(0))
    };
    view.rows.iter().zip(runs).any(|(row, run)| {
        let axes = (0..shape.len()).map(|axis| (row.step(axis), shape[axis]));
        let (read, first) = (axes.fold((row.offset, row.offset), widen), run.first as i64);
        let written = widen((first, first), (run.step, run.len.unwrap_or(1)));
        read.1 < written.0 || written.1 < read.0
    })
}

impl Expr {
    /// This node without leading axes of extent 1 beyond the rank of `shape`, to which it must
    /// broadcast.
    fn fitted(self, name: &str, shape: &[usize]) -> Result<Self> {
        if self.shape[..] == *shape {
            return Ok(self);
        }
        let (extra, own) = self.shape.split_at(self.rank().saturating_sub(shape.len()));
        require!(
            extra.iter().all(|&extent| extent == 1)
                && broadcast(own, shape).is_some_and(|both| both[..] == *shape),
            "{name}: values of shape {:?} do not broadcast to the {shape:?} that they are for",
            self.shape
        );
        Ok(self.relabel(own))
    }

    pub(crate) fn assign(&mut self, slices: &[Slice], value: Self) -> Result<()> {
        self.require_same_device("assign", &value)?;
        let runs = self.resolve_slices("assign", 0, slices)?;
        let mut shape = Dims::new();
        runs.iter()
            .flat_map(|run| run.len)
            .for_each(|len| shape.push(len));
        let source = value.fitted("assign", &shape)?;
        let count: usize = shape.iter().product();
        if count == 0 {
            return Ok(());
        }
        if 2 * count > self.len && runs.iter().all(|run| run.step == 1) {
            let whole = self.around(&runs, &source.stretch(&shape));
            planner::evaluate(&[&whole])?;
            *self = whole;
            return Ok(());
        }

        let is_direct = source.len == count && !self.is_traced() && !source.is_traced();
        if let Some(first) = stretch_start(&runs, &self.shape).filter(|_| is_direct) {
            planner::evaluate(&[self])?;
            if let Some(work) = &mut planner::in_place(&source, self, first) {
                drop(source);
                return self.overwrite(|backend, target| backend.run_in_place(work, target));
            }
        }

        let source_shape = source.shape.clone();
        let (pasted, steps, input) = self.pasted(source, &runs);
        let mut paste = Paste {
            element: self.element,
            len: self.len,
            start: 0,
            source: pasted,
            axes: SmallVec::new(),
        };
        let own_steps = steps.into_iter().zip(&source_shape);
        let mut from = std::iter::repeat_n(0, shape.len() - source_shape.len())
            .chain(own_steps.map(|(step, &extent)| if extent == 1 { 0 } else { step }));
        for (run, step) in runs.iter().zip(dense_steps(&self.shape)) {
            paste.start += run.first * step as usize;
            let Some(len) = run.len else { continue };
            let (from, to) = (from.next().unwrap_or(0), run.step * step);
            match paste.axes.last_mut() {
                _ if len == 1 => {}
                Some(last) if (last.from, last.to) == (from * len as i64, to * len as i64) => {
                    let len = last.len * len;
                    *last = PasteAxis { len, from, to };
                }
                _ => paste.axes.push(PasteAxis { len, from, to }),
            }
        }
        drop(from);
        self.change(&Job::Paste(paste), input.into_iter().collect())
    }

    /// How a paste into `runs` gets the elements of `source`, its step along each of their axes, and its
    /// input. A number or a slice of a buffer, as a boundary condition is, needs no kernel of its own.
    fn pasted(&self, source: Self, runs: &[Run]) -> (Pasted, Steps, Option<Self>) {
        let input = |len, start| Pasted::Input { len, start };
        let recipe = source.recipe();
        match recipe.as_ref().map(|it| (&it.op, &it.operands[..])) {
            Some((&Op::Constant(value), _)) => {
                return (Pasted::Value(value), smallvec![0; source.rank()], None);
            }
            Some((Op::View(view), [base])) if view.padding.is_none() => {
                let (start, steps) = address(view, &source.shape, &base.shape);
                // A slice of the target that the program still holds must get its own elements.
                if base.address() == self.address() {
                    if source.handles() == 1 && lies_apart(view, &source.shape, runs) {
                        return (Pasted::Own(start), steps, None);
                    }
                } else if let Some(storage) = base.value()
                    && self.value().is_none_or(|own| !own.is(storage))
                {
                    return (input(base.len, start), steps, Some(base.clone()));
                }
            }
            _ => {}
        }
        (
            input(source.len, 0),
            dense_steps(&source.shape),
            Some(source),
        )
    }

    /// `inside` in the box that `runs` mark, with this node's elements around it. That is one pass,
    /// into which `inside` fuses.
    fn around(&self, runs: &[Run], inside: &Self) -> Self {
        let range = |axis: usize| Run::range(runs[axis].first, runs[axis].len.unwrap_or(1));
        let shape: Dims = runs.iter().map(|run| run.len.unwrap_or(1)).collect();
        let grow = |middle: Self, axis: usize| {
            let slab = self.slice_by(|each, _| (each < axis).then(|| range(each)));
            let (first, end) = (runs[axis].first, runs[axis].first + shape[axis]);
            let before = slab.slice_axis(axis, Run::range(0, first));
            let after = slab.slice_axis(axis, Run::range(end, self.shape[axis] - end));
            Self::join(&[before, middle, after], axis)
        };
        (0..self.rank()).rev().fold(inside.relabel(&shape), grow)
    }

    /// `put`, or `add_at` if it `adds`.
    pub(crate) fn scatter(
        &mut self,
        axis: usize,
        indices: Self,
        value: Self,
        adds: bool,
    ) -> Result<()> {
        let name = if adds { "add_at" } else { "put" };
        self.require_same_device(name, &value)?;
        let shape = self.indexed_shape(name, axis, &indices)?;
        let (source, values) = match value.fitted(name, &shape)? {
            _ if shape.contains(&0) => return Ok(()),
            one if one.len == 1 => (Source::Same, one),
            many => (Source::Each, many.stretch(&shape)),
        };
        // Devices add atomically only to numbers of 32 bits or more.
        if adds && self.element.size() < 4 {
            let wide = row(self.element).compute;
            let mut sums = self.cast(wide);
            sums.scatter(axis, indices, values.cast(wide), true)?;
            let result = sums.cast(self.element);
            planner::evaluate(&[&result])?;
            *self = result;
            return Ok(());
        }
        let job = Job::Scatter(Scatter {
            element: self.element,
            lines: Lines::along(&self.shape, axis),
            index: indices.element,
            count: indices.len,
            wraps: true,
            source,
            adds,
        });
        self.change(&job, smallvec![indices, values])
    }

    /// Runs a job whose output starts as this node's elements. If it fails, they stay as they were.
    fn change(&mut self, job: &Job, sources: SmallVec<[Self; 2]>) -> Result<()> {
        if self.is_traced() || sources.iter().any(|source| source.is_traced()) {
            let inputs: SmallVec<[&Self; 3]> = [&*self].into_iter().chain(&sources).collect();
            let changed = Self::apply(Update(job.clone()), &inputs).remove(0);
            drop(inputs);
            *self = changed;
            return Ok(());
        }
        planner::evaluate(&[self])?;
        let views = self.views_in(&sources);
        let mut inputs = SmallVec::<[Storage; 2]>::new();
        for source in &sources {
            inputs.push(planner::into_storage(source.clone())?);
        }
        // A view that the program still holds would force a copy of all. Its own is less.
        let held: SmallVec<[_; 4]> = views.iter().filter(|view| view.handles() > 1).collect();
        let lens = held.iter().map(|view| view.len);
        if lens.fold(0, usize::saturating_add) < self.len {
            held.iter()
                .try_for_each(|view| planner::evaluate(&[view]))?;
        }
        drop(held);
        drop(views);

        let inputs: SmallVec<[&Storage; 2]> = inputs.iter().collect();
        self.overwrite(|backend, target| backend.run_job(job, &inputs, slice::from_mut(target)))
    }

    /// Lets `write` change the buffer of this evaluated node, or a copy if something else holds it.
    fn overwrite(
        &mut self,
        write: impl FnOnce(&dyn Backend, &mut Storage) -> Result<()>,
    ) -> Result<()> {
        if Arc::get_mut(&mut self.0).is_none() {
            let storage = self.value().expect("an evaluated node").clone();
            *self = Self::stored(&self.device, self.element, &self.shape, storage);
        }
        let node = Arc::get_mut(&mut self.0).expect("the only handle");
        let storage = node.value.get_mut().expect("an evaluated node");
        let backend = node.device.backend();
        backend.unshare(storage, node.element, node.len)?;
        write(backend, storage)
    }

    /// The pending views of this evaluated node that `sources` are made from.
    fn views_in(&self, sources: &[Self]) -> SmallVec<[Self; 4]> {
        let mut views = SmallVec::new();
        let mut seen = SmallVec::<[usize; 16]>::new();
        let mut waiting: SmallVec<[Self; 8]> = sources.iter().cloned().collect();
        while let Some(node) = waiting.pop().filter(|_| seen.len() < SEARCHED_NODES) {
            let Some(recipe) = node.recipe().filter(|_| !seen.contains(&node.address())) else {
                continue;
            };
            seen.push(node.address());
            let reads_it = |operand: &Self| operand.address() == self.address();
            if matches!(recipe.op, Op::View(_) | Op::Gather(_)) && reads_it(&recipe.operands[0]) {
                views.push(node);
            }
            waiting.extend(recipe.operands);
        }
        views
    }
}
