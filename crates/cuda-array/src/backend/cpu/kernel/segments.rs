//! A block as straight runs of points, along each of which every form is linear.
//!
//! That turns index arithmetic from work for each point into work for each run: a load is a
//! strided copy, and a guard holds on one interval. A run ends where a quotient steps unevenly
//! or a fold turns.

use std::ops::Range;

use cuda_kernel_ir::fused::{Form, FormId, FusedKernel, GuardId};
use smallvec::SmallVec;

use super::blocking::Block;

/// The runs of the current block, worked out on first need.
pub(super) struct Segments<'a> {
    kernel: &'a FusedKernel,
    lane_axis: usize,
    /// How much each coordinate grows from one point of the latest run to the next.
    motion: Vec<i64>,
    /// The same for each form: in every run, or if some coordinate is folded, for each in turn.
    slopes: Vec<i64>,
    folds: bool,
    /// The step between a run's points within a register.
    pub(super) stride: usize,
    /// Each run's first place in a register, and its length.
    runs: Vec<(usize, usize)>,
    /// For each run, the value of each form at its first point.
    values: Vec<i64>,
    /// For each run, the points at which each guard holds.
    intervals: Vec<Range<usize>>,
}

/// One run.
pub(super) struct Segment<'a> {
    /// The place of its first point in a register.
    pub(super) at: usize,
    pub(super) len: usize,
    slopes: &'a [i64],
    values: &'a [i64],
    intervals: &'a [Range<usize>],
}

impl Segment<'_> {
    /// A form's value at the first point, and its step.
    pub(super) fn line(&self, form: FormId) -> (i64, i64) {
        (self.values[form], self.slopes[form])
    }

    /// The points at which a guard holds. The start is never beyond the end.
    pub(super) fn inside(&self, guard: Option<GuardId>) -> Range<usize> {
        guard.map_or(0..self.len, |guard| self.intervals[guard].clone())
    }
}

impl<'a> Segments<'a> {
    pub(super) fn new(kernel: &'a FusedKernel, lane_axis: usize) -> Self {
        Self {
            kernel,
            lane_axis,
            motion: Vec::new(),
            slopes: Vec::new(),
            folds: (kernel.structure.quotients.iter()).any(|quotient| quotient.fold.is_some()),
            stride: 1,
            runs: Vec::new(),
            values: Vec::new(),
            intervals: Vec::new(),
        }
    }

    /// Forgets the current block.
    pub(super) fn clear(&mut self) {
        if self.folds {
            self.slopes.clear();
        }
        self.runs.clear();
        self.values.clear();
        self.intervals.clear();
    }

    /// The runs of `block`, which must be the same one until [`Segments::clear`].
    pub(super) fn of(&mut self, block: &Block) -> &Self {
        if self.runs.is_empty() {
            self.stride = block.steps[self.lane_axis] as usize;
            let mut point = SmallVec::<[i64; 16]>::from_slice(&block.start[..block.rank]);
            point.resize(block.rank + self.kernel.divisors.len(), 0);
            self.motion.resize(point.len(), 0);
            self.motion[self.lane_axis] = 1;
            self.add_box(block, 0, &mut point, 0);
        }
        self
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Segment<'_>> {
        let (forms, guards) = (self.kernel.forms.len(), self.kernel.extents.len());
        self.runs
            .iter()
            .enumerate()
            .map(move |(run, &(at, len))| Segment {
                at,
                len,
                slopes: &self.slopes[if self.folds { run * forms } else { 0 }..][..forms],
                values: &self.values[run * forms..][..forms],
                intervals: &self.intervals[run * guards..][..guards],
            })
    }

    /// Adds the lines of the block whose coordinates before `axis` are those of `point`.
    fn add_box(&mut self, block: &Block, axis: usize, point: &mut [i64], at: usize) {
        if axis == block.rank {
            return self.add_line(block, point, at);
        }
        let extent = if axis == self.lane_axis {
            1
        } else {
            block.extents[axis]
        };
        for index in 0..extent {
            point[axis] = block.start[axis] + index as i64;
            self.add_box(
                block,
                axis + 1,
                point,
                at + index * block.steps[axis] as usize,
            );
        }
    }

    fn add_line(&mut self, block: &Block, point: &mut [i64], at: usize) {
        let (kernel, total) = (self.kernel, block.extents[self.lane_axis]);
        let mut done = 0;
        while done < total {
            point[self.lane_axis] = block.start[self.lane_axis] + done as i64;
            let mut len = (total - done) as i64;
            for (index, quotient) in kernel.structure.quotients.iter().enumerate() {
                let (form, divisor) = (&kernel.forms[quotient.dividend], kernel.divisors[index]);
                let known = block.rank + index;
                let dividend = form.offset + dot(form, &point[..known]);
                let slope = dot(form, &self.motion[..known]);
                (point[known], self.motion[known]) = match quotient.fold {
                    Some(fold) => {
                        let (value, turn) = fold.apply(dividend, divisor);
                        (value, turn * slope)
                    }
                    None if slope % divisor == 0 => (dividend.div_euclid(divisor), slope / divisor),
                    None => (dividend.div_euclid(divisor), 0),
                };
                // Both kinds are linear between two multiples of the divisor.
                if slope != 0 && (quotient.fold.is_some() || slope % divisor != 0) {
                    let remainder = dividend.rem_euclid(divisor);
                    let room = if slope > 0 {
                        divisor - 1 - remainder
                    } else {
                        remainder
                    };
                    len = len.min(room / slope.abs() + 1);
                }
            }
            self.add_run(point, at + done * self.stride, len as usize);
            done += len as usize;
        }
    }

    fn add_run(&mut self, point: &[i64], at: usize, len: usize) {
        let (kernel, values, intervals) = (self.kernel, self.values.len(), self.intervals.len());
        self.runs.push((at, len));
        if self.folds || self.slopes.is_empty() {
            self.slopes
                .extend(kernel.forms.iter().map(|form| dot(form, &self.motion)));
        }
        let slopes = &self.slopes[self.slopes.len() - kernel.forms.len()..];
        self.values.extend(
            kernel
                .forms
                .iter()
                .map(|form| form.offset + dot(form, point)),
        );
        for (guard, &extent) in kernel.structure.guards.iter().zip(&kernel.extents) {
            let form = guard.form;
            let outer = match guard.parent {
                Some(parent) => self.intervals[intervals + parent].clone(),
                None => 0..len,
            };
            self.intervals.push(within(
                outer,
                self.values[values + form],
                slopes[form],
                extent,
            ));
        }
    }
}

/// The part of a form that the coordinates make, taking those beyond `point` as 0.
fn dot(form: &Form, point: &[i64]) -> i64 {
    form.steps
        .iter()
        .zip(point)
        .map(|(step, coordinate)| step * coordinate)
        .sum()
}

/// The `i` among `points` for which `0 <= first + slope * i < extent`.
fn within(points: Range<usize>, first: i64, slope: i64, extent: i64) -> Range<usize> {
    let holds = |i: usize| (0..extent).contains(&(first + slope * i as i64));
    if points.is_empty() || holds(points.start) && holds(points.end - 1) {
        return points;
    }
    let (first, slope) = match slope {
        0 => return 0..0,
        1.. => (first, slope),
        _ => (extent - 1 - first, -slope),
    };
    let reaches = |bound: i64| {
        let index = (bound - 1 - first).div_euclid(slope) + 1;
        index.clamp(points.start as i64, points.end as i64) as usize
    };
    reaches(0)..reaches(extent)
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_interval_holds_exactly_the_points_in_bounds() {
        for first in -30..30 {
            for slope in -7..8 {
                for extent in [1, 2, 9] {
                    let holds = |i: &usize| (0..extent).contains(&(first + slope * *i as i64));
                    let interval = super::within(2..11, first, slope, extent);
                    assert!(interval.start <= interval.end);
                    assert!(
                        interval.eq((2..11).filter(holds)),
                        "{first} + {slope} i < {extent}"
                    );
                }
            }
        }
    }
}
