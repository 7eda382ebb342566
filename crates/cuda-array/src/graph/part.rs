//! Computes a region of a node from regions of its operands.
//!
//! Rows 5 and 6 of `x.sum(1)` are the same reduction of rows 5 and 6 of `x`. [`Part`] knows such a
//! rule for each operation, and the planner decides where to use it.

use cuda_kernel_ir::Scalar;
use cuda_kernel_ir::fused::{Fold, Form};
use num_integer::gcd;
use smallvec::{SmallVec, smallvec};

use super::region::{Region, Stride};
use super::view::Rows;
use super::{Expr, Extension, Op, View};
use crate::shape::{Dims, dense_steps};
use crate::slice::Run;

/// How to compute one region of a node.
pub(crate) struct Part {
    /// The number of an operand and the region of it that is read. An operand may come twice.
    pub(crate) reads: Reads,
    rule: Rule,
}

type Reads = SmallVec<[(usize, Region); 2]>;

enum Rule {
    /// The node's own operation, on what is read.
    Same,
    /// What is read, end to end along an axis.
    Joined(usize),
    /// A view of what is read, once that has been reshaped.
    Viewed(Dims, View),
    /// What is read, continued beyond its edges.
    Extended(Extension),
    /// The region lies wholly in a view's padding.
    Padding(Scalar),
}

impl Part {
    /// The smallest region around `wanted` that `op` can compute alone, for a node of `shape`.
    pub(crate) fn smallest(op: &Op, shape: &[usize], mut wanted: Region) -> Region {
        let divisible = match op {
            Op::Routine(applied, _) => applied.divisible,
            // Their elements depend on their coordinates, which a part would count anew.
            Op::Position | Op::Random(..) | Op::Sample(_) => 0,
            _ => return wanted,
        };
        for axis in (0..shape.len()).filter(|axis| divisible >> axis & 1 == 0) {
            wanted.0[axis] = Stride::whole(shape[axis]);
        }
        wanted
    }

    /// The rule for a region that [`Part::smallest`] gave, given the shapes of the operands.
    pub(crate) fn new(op: &Op, shape: &[usize], operands: &[&[usize]], region: &Region) -> Self {
        let joined = |axis: usize, pieces: [Option<(usize, Stride)>; 2]| Self {
            reads: (pieces.into_iter().flatten())
                .map(|(operand, stride)| (operand, region.with_stride(axis, stride)))
                .collect(),
            rule: Rule::Joined(axis),
        };
        match *op {
            Op::View(ref view) => Self::of_view(view, operands[0], region),
            Op::Reshape => Self::of_reshape(shape, operands[0], region),
            Op::Extend(ref extension) => Self::of_extension(extension, operands[0], region),
            Op::Rotate { axis, shift } if region.0[axis].len < shape[axis] => {
                let [before, wrapped] = region.0[axis].split(shape[axis] - shift);
                let shifted = |stride: Stride| Stride {
                    first: stride.first + shift,
                    ..stride
                };
                joined(
                    axis,
                    [before.map(shifted), wrapped].map(|piece| Some((0, piece?))),
                )
            }
            Op::Concatenate(axis) => {
                let [head, tail] = region.0[axis].split(operands[0][axis]);
                joined(
                    axis,
                    [head.map(|head| (0, head)), tail.map(|tail| (1, tail))],
                )
            }
            _ => {
                let read = |(operand, own): (usize, &&[usize])| {
                    let strides = (0..own.len()).map(|axis| {
                        let followed = result_axis(op, shape.len(), (operand, own.len()), axis);
                        followed.map_or(Stride::whole(own[axis]), |axis| region.0[axis])
                    });
                    (operand, Region(strides.collect()))
                };
                Self {
                    reads: operands.iter().enumerate().map(read).collect(),
                    rule: Rule::Same,
                }
            }
        }
    }

    fn of_view(view: &View, source: &[usize], region: &Region) -> Self {
        let mut rows: Rows = view.rows.iter().map(|row| restrict(row, region)).collect();
        let mut read = Region(SmallVec::new());
        for (row, &extent) in rows.iter_mut().zip(source) {
            let Some(stride) = values_within(row, region, extent) else {
                let padding = view.padding.expect("only a padded view leaves its source");
                return Self {
                    reads: Reads::new(),
                    rule: Rule::Padding(padding),
                };
            };
            count_from(row, stride);
            read.0.push(stride);
        }
        let padding = view.padding;
        Self {
            rule: Rule::Viewed(read.shape(), View { rows, padding }),
            reads: smallvec![(0, read)],
        }
    }

    /// What is read has the source's own edge wherever the region goes beyond that, and is longer than
    /// the region goes. A region with gaps is read as if it had none.
    fn of_extension(extension: &Extension, source: &[usize], region: &Region) -> Self {
        let (mut read, mut origin) = (Region::whole(source), extension.origin.clone());
        for (axis, stride) in region.0.iter().enumerate() {
            let [first, last] = [stride.first, stride.last()].map(|at| at as i64 - origin[axis]);
            let end = source[axis] as i64 - 1;
            if extension.fold != Fold::Wrap || (first >= 0 && last <= end) {
                let (least, most) = (first.min(2 * end - last).max(0), last.max(-first).min(end));
                read.0[axis] = Stride::between(least as usize, most as usize, 1);
            }
            origin[axis] = read.0[axis].first as i64 - first;
        }
        Self {
            reads: smallvec![(0, read)],
            rule: Rule::Extended(Extension {
                origin,
                fold: extension.fold,
            }),
        }
    }

    /// Splits the row-major position into the source's coordinates, outermost first. Where the
    /// inner coordinates would carry into an outer one, the two axes are taken as one, and all of
    /// the inner is read.
    fn of_reshape(shape: &[usize], source: &[usize], region: &Region) -> Self {
        let steps = dense_steps(shape);
        let mut position = restrict(&Form { offset: 0, steps }, region);
        let source_steps = dense_steps(source);
        let (mut read, mut merged_shape, mut rows) =
            (Region::whole(source), Dims::new(), Rows::new());
        let mut outer = 0;
        for (axis, &unit) in source_steps.iter().enumerate() {
            let (mut row, rest) = divide(&position, unit);
            if bounds(&rest, region).1 >= unit {
                continue;
            }
            position = rest;
            let merged = (source_steps[outer] / unit) as usize;
            let mut values = values_within(&row, region, source[outer] * merged)
                .expect("a position inside the source");
            read.0[outer] = values;
            if merged > 1 {
                let (first, last) = (values.first / merged, values.last() / merged);
                read.0[outer] = Stride::between(first, last, 1);
                values = Stride::between(first * merged, (last + 1) * merged - 1, 1);
            }
            count_from(&mut row, values);
            rows.push(row);
            merged_shape.push(values.len);
            outer = axis + 1;
        }
        Self {
            reads: smallvec![(0, read)],
            rule: Rule::Viewed(
                merged_shape,
                View {
                    rows,
                    padding: None,
                },
            ),
        }
    }

    /// A new node for `region` of `node`, from an array for each of [`Part::reads`].
    pub(crate) fn build(self, node: &Expr, op: &Op, region: &Region, read: &[Expr]) -> Expr {
        let (op, read) = match (self.rule, read) {
            (Rule::Same, _) => (op.clone(), read),
            (Rule::Joined(_), [_]) => (Op::Reshape, read),
            (Rule::Joined(axis), _) => (Op::Concatenate(axis), read),
            (Rule::Viewed(shape, view), _) if shape == read[0].shape => {
                (Op::View(view.into()), read)
            }
            (Rule::Viewed(shape, view), _) => {
                let reshaped = read[0].derive(&shape, Op::Reshape);
                return reshaped.derive(&region.shape(), Op::View(view.into()));
            }
            (Rule::Extended(extension), _) => {
                let spans: Dims = region
                    .0
                    .iter()
                    .map(|stride| stride.last() - stride.first + 1)
                    .collect();
                let dense = read[0].derive(&spans, Op::Extend(extension.into()));
                return dense.slice_by(|axis, _| {
                    let Stride { step, len, .. } = region.0[axis];
                    Some(Run {
                        first: 0,
                        step: step as i64,
                        len: Some(len),
                    })
                });
            }
            (Rule::Padding(padding), _) => (Op::Constant(padding), read),
        };
        let operands: SmallVec<[&Expr; 3]> = read.iter().collect();
        Expr::new(&node.device, node.element, &region.shape(), op, &operands)
    }
}

impl Expr {
    /// The region `wanted` of some node, of which this one holds the region `held`.
    pub(crate) fn take_region(&self, held: &Region, wanted: &Region) -> Self {
        self.slice_by(|axis, _| Some(held.locate(wanted, axis)))
    }
}

/// The axis of a result of rank `rank` that moves with `axis` of an operand, or `None` if every
/// element of the result reads all of that axis.
fn result_axis(
    op: &Op,
    rank: usize,
    (operand, own_rank): (usize, usize),
    axis: usize,
) -> Option<usize> {
    match *op {
        Op::Reduce(reduction) if reduction.axes >> axis & 1 == 1 => None,
        Op::Reduce(reduction) if rank < own_rank => {
            Some(axis - (reduction.axes & ((1 << axis) - 1)).count_ones() as usize)
        }
        Op::Routine(ref applied, _) => {
            (applied.routine.passes_slices(operand, own_rank, axis)).then_some(axis)
        }
        Op::Sample(_) => None,
        Op::Gather(gather) if operand == 0 => gather.follows[axis].map(usize::from),
        _ => Some(axis),
    }
}

/// A form over a node's coordinates, as a form over those of an array that holds just `region`.
fn restrict(form: &Form, region: &Region) -> Form {
    let mut form = form.clone();
    for (step, stride) in form.steps.iter_mut().zip(&region.0) {
        form.offset += *step * stride.first as i64;
        *step *= stride.gap() as i64;
    }
    form
}

/// The least and the greatest value of a restricted form.
fn bounds(form: &Form, region: &Region) -> (i64, i64) {
    let reaches =
        (form.steps.iter().zip(&region.0)).map(|(step, stride)| step * (stride.len as i64 - 1));
    reaches.fold((form.offset, form.offset), |(least, most), reach| {
        (least + reach.min(0), most + reach.max(0))
    })
}

/// A stride that holds the values of a restricted form that are in `0..extent`, if there are any.
fn values_within(form: &Form, region: &Region, extent: usize) -> Option<Stride> {
    let step = form
        .steps
        .iter()
        .fold(0, |all, &step| gcd(all, step))
        .max(1);
    let (least, most) = bounds(form, region);
    let first = if least < 0 {
        least.rem_euclid(step)
    } else {
        least
    };
    let last = most.min(extent as i64 - 1);
    (first <= last).then(|| Stride::between(first as usize, last as usize, step as usize))
}

/// Makes a form that gives members of `values` give their positions among those.
fn count_from(form: &mut Form, values: Stride) {
    let step = values.step as i64;
    form.offset = (form.offset - values.first as i64) / step;
    form.steps.iter_mut().for_each(|each| *each /= step);
}

/// The forms `whole` and `rest` for which `form` is `whole * unit + rest`.
fn divide(form: &Form, unit: i64) -> (Form, Form) {
    let each = |part: fn(i64, i64) -> i64| Form {
        offset: part(form.offset, unit),
        steps: form.steps.iter().map(|&step| part(step, unit)).collect(),
    };
    (each(|a, b| a / b), each(|a, b| a % b))
}
