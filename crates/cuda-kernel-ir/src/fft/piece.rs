//! Rewrites a fused kernel so that its points are those of a transform's lines.
//!
//! A kernel before a transform stores each point at some position of the lines, and one after it
//! loads each from some position. Either position is a form of the kernel's coordinates. Where no
//! two points share one, the form is solved for the coordinates, as a number is for its digits.

use smallvec::smallvec;

use crate::ScalarType;
use crate::fused::{
    Form, FormId, FusedKernel, GuardId, Load, MAX_INDEX, Operation, Output, Quotient, Ranges,
};

/// The most instructions in a piece. Each is compiled once for each of a thread's points.
const MOST_INSTRUCTIONS: usize = 96;
/// Elements at most this far apart are neighbours in memory.
pub(super) const NEAR: u64 = 4;

/// A fused kernel whose domain is `[lines, points]`.
#[derive(Clone, Debug)]
pub struct Piece {
    /// The kernel. Its outputs are not dense over the domain.
    pub kernel: FusedKernel,
    /// The input that stands for a transform's result. No buffer is passed for it. The address of
    /// its loads says where the point's outputs are stored, and their guard whether they are.
    pub given: Option<usize>,
    /// The input whose addresses are [`interleaved`](super::interleaved).
    pub interleaved: Option<usize>,
}

impl Piece {
    /// A kernel that copies `len` elements.
    pub fn copy(element: ScalarType, len: usize) -> FusedKernel {
        let mut kernel = FusedKernel::default();
        kernel.domain.push(len);
        kernel.structure.inputs.push(element.into());
        let load = Load {
            input: 0,
            address: kernel.push_form(unit(0)),
            guard: None,
            padding: None,
        };
        let value = kernel.push(element.into(), Operation::Load(load));
        kernel.structure.outputs.push(Output::new(value, None));
        kernel
    }

    /// The piece that gives the elements of `kernel`'s one output, seen as `[lines, points]`.
    pub fn before(kernel: &FusedKernel, shape: [usize; 2]) -> Option<Self> {
        if !is_simple(kernel) || kernel.structure.outputs.len() != 1 {
            return None;
        }
        let (kernel, ..) = Rewrite::new(kernel, dense(kernel)).solve(shape)?;
        Some(Self {
            kernel,
            given: None,
            interleaved: None,
        })
    }

    /// The piece that does `kernel`'s work where it reads each element of `input`, which is seen as
    /// `[lines, points]`. There is none if an element is read twice, or padding in its place.
    pub fn after(kernel: &FusedKernel, input: usize, shape: [usize; 2]) -> Option<Self> {
        let load = Self::only_load(kernel, input).filter(|_| is_simple(kernel))?;
        let address = kernel.forms[load.address].clone();
        let (mut kernel, position, guard) = Rewrite::new(kernel, address).solve(shape)?;
        for instruction in &mut kernel.structure.instructions {
            if let Operation::Load(load) = &mut instruction.operation
                && load.input == input
            {
                (load.address, load.guard) = (position, guard);
            }
        }
        Some(Self {
            kernel,
            given: Some(input),
            interleaved: None,
        })
    }

    /// How a kernel reads an input, if it always loads just one element of it at each point.
    pub(super) fn only_load(kernel: &FusedKernel, input: usize) -> Option<Load> {
        let mut first = None;
        for instruction in &kernel.structure.instructions {
            match instruction.operation {
                Operation::Load(load) if load.input == input => {
                    let address = first.get_or_insert(load).address;
                    if load.guard.is_some() || kernel.forms[address] != kernel.forms[load.address] {
                        return None;
                    }
                }
                Operation::Sample(sample) if sample.input == input => return None,
                Operation::Gather(gather) if gather.input as usize == input => return None,
                _ => {}
            }
        }
        first
    }

    /// Where a point's outputs are stored, and whether they are, for a piece after a transform.
    pub(crate) fn store(&self) -> Option<Load> {
        self.loads().find(|load| Some(load.input) == self.given)
    }

    pub(super) fn loads(&self) -> impl Iterator<Item = Load> {
        let instructions = self.kernel.structure.instructions.iter();
        instructions.filter_map(|instruction| match instruction.operation {
            Operation::Load(load) => Some(load),
            _ => None,
        })
    }

    /// Whether it has one output, each element of which lies where its point does.
    pub fn keeps_order(&self) -> bool {
        let domain = &self.kernel.domain;
        self.kernel.structure.outputs.len() == 1
            && self.store().is_some_and(|store| {
                let form = &self.kernel.forms[store.address];
                (store.guard, form.offset, form.step(1)) == (None, 0, 1)
                    && (domain[0] == 1 || form.step(0) == domain[1] as i64)
                    && form.significant_steps().len() == 2
            })
    }

    /// Whether some access has its neighbours neither at the next point nor in the next line, but
    /// along another axis, as tiles would find.
    pub fn is_scattered(&self) -> bool {
        self.loads().any(|load| {
            let form = &self.kernel.forms[load.address];
            [0, 1].map(|axis| form.step(axis).unsigned_abs() > NEAR) == [true; 2]
        })
    }

    /// A bound on the bytes of its arguments, each with room for its alignment.
    pub fn parameter_bytes(&self) -> usize {
        let kernel = &self.kernel;
        let steps = kernel.forms.iter().flat_map(|form| &form.steps);
        let numbers = steps.filter(|&&step| step != 0 && step != 1).count()
            + kernel.forms.len()
            + kernel.extents.len()
            + 2 * kernel.divisors.len()
            + (kernel.samplers.iter()).fold(0, |sum, one| sum + 4 * one.matrix.len() + 1);
        let buffers = kernel.structure.inputs.len() + kernel.structure.outputs.len();
        8 * (numbers + buffers) + 16 * (kernel.parameters.len() + 3)
    }
}

/// Whether each point is computed by itself, and at a modest cost.
fn is_simple(kernel: &FusedKernel) -> bool {
    use Operation::*;
    let instructions = &kernel.structure.instructions;
    kernel.structure.reduced_axes == 0
        && (kernel.structure.quotients.iter()).all(|quotient| quotient.fold.is_none())
        && instructions.len() <= MOST_INSTRUCTIONS
        && instructions.iter().all(|instruction| {
            matches!(
                instruction.operation,
                Zero | Parameter(_)
                    | Index(_)
                    | Holds(_)
                    | Load(_)
                    | Sample(_)
                    | Gather(_)
                    | Call(_)
                    | Random(..)
                    | Unary(..)
                    | Binary(..)
                    | Compare(..)
                    | MulAdd(_)
                    | Cast(_)
                    | Select(_)
            )
        })
}

/// The row-major position in a kernel's domain.
fn dense(kernel: &FusedKernel) -> Form {
    let (mut form, mut step) = (Form::default().widened(kernel.domain.len()), 1);
    for (slot, &extent) in form.steps.iter_mut().zip(&kernel.domain).rev() {
        *slot = step;
        step *= extent as i64;
    }
    form
}

fn unit(column: usize) -> Form {
    let mut steps = smallvec![0; column];
    steps.push(1);
    Form { offset: 0, steps }
}

/// `offset + Σ factor * form`, unless a number overflows.
fn sum(offset: i64, terms: &[(i64, &Form)]) -> Option<Form> {
    let width = terms.iter().map(|(_, form)| form.steps.len()).max();
    let steps = smallvec![0; width.unwrap_or(0)];
    let mut total = Form { offset, steps };
    for &(factor, form) in terms {
        total.offset = total.offset.checked_add(factor.checked_mul(form.offset)?)?;
        for (slot, &step) in total.steps.iter_mut().zip(&form.steps) {
            *slot = slot.checked_add(factor.checked_mul(step)?)?;
        }
    }
    Some(total)
}

/// A kernel on its way to the new domain. Each coordinate, old or new, is a *column* of its forms.
struct Rewrite {
    kernel: FusedKernel,
    width: usize,
    /// The position in the lines, which is to be solved.
    address: FormId,
    /// The position in the outputs.
    position: FormId,
    /// The columns that are yet to be solved for, with their extents.
    digits: Vec<(usize, i64)>,
    /// The column, the dividend and the divisor of each quotient that the kernel had and still has.
    old: Vec<(usize, FormId, i64)>,
    /// The same for those that solving adds, on which the old ones may depend.
    new: Vec<(usize, FormId, i64)>,
    /// What holds at the points of the lines that the kernel has.
    guard: Option<GuardId>,
}

impl Rewrite {
    fn new(original: &FusedKernel, address: Form) -> Self {
        let (mut kernel, rank) = (original.clone(), original.domain.len());
        let quotients = (rank..).zip(original.structure.quotients.iter().zip(&original.divisors));
        let extents = original.domain.iter().map(|&extent| extent as i64);
        Self {
            width: rank + original.divisors.len(),
            address: kernel.push_form(address),
            position: kernel.push_form(dense(original)),
            digits: extents.enumerate().collect(),
            old: (quotients.map(|(column, (one, &by))| (column, one.dividend, by))).collect(),
            new: Vec::new(),
            guard: None,
            kernel,
        }
    }

    fn column(&mut self) -> usize {
        self.width += 1;
        self.width - 1
    }

    fn digit(&mut self, extent: i64) -> Form {
        let column = self.column();
        self.digits.push((column, extent));
        unit(column)
    }

    fn step(&self, column: usize) -> i64 {
        self.kernel.forms[self.address].step(column)
    }

    /// Puts `value` in the place of a column, in every form.
    fn substitute(&mut self, column: usize, value: &Form) -> Option<()> {
        self.digits.retain(|digit| digit.0 != column);
        for form in &mut self.kernel.forms {
            let step = form.step(column);
            if step != 0 {
                form.steps[column] = 0;
                *form = sum(0, &[(1, form), (step, value)])?;
            }
        }
        Some(())
    }

    fn require_below(&mut self, form: &Form, extent: i64) {
        let form = self.kernel.push_form(form.clone());
        self.guard = Some(self.kernel.push_guard(self.guard, form, extent));
    }

    /// Replaces a digit with the quotient and the remainder of `digit + offset`. Returns the former.
    fn split(&mut self, (column, extent): (usize, i64), offset: i64, by: i64) -> Option<Form> {
        let count = (extent - 1 + offset) / by + 1;
        let (high, low) = (self.digit(count), self.digit(by));
        let value = sum(-offset, &[(by, &high), (1, &low)])?;
        if count * by != extent {
            self.require_below(&value, extent);
        }
        self.substitute(column, &value).map(|()| high)
    }

    /// Takes the quotients out of the address.
    fn remove_quotients(&mut self) -> Option<()> {
        for (column, dividend, by) in std::mem::take(&mut self.old) {
            if self.step(column) == 0 {
                self.old.push((column, dividend, by));
                continue;
            }
            let form = self.kernel.forms[dividend].clone();
            let is_dividend =
                |digit: &&(usize, i64)| form.significant_steps() == &unit(digit.0).steps[..];
            let digit = *self.digits.iter().find(is_dividend)?;
            let quotient = if digit.1 == by && (1..by).contains(&form.offset) {
                // In a rotation the remainder alone tells the digit.
                let (low, wraps) = (self.digit(by), self.column());
                let dividend = (self.kernel).push_form(sum(by - form.offset, &[(1, &low)])?);
                self.old.push((wraps, dividend, by));
                let high = sum(1, &[(-1, &unit(wraps))])?;
                self.substitute(digit.0, &sum(-form.offset, &[(by, &high), (1, &low)])?)?;
                high
            } else {
                self.split(digit, Some(form.offset).filter(|&at| at >= 0)?, by)?
            };
            self.substitute(column, &quotient)?;
        }
        (self.old.iter().all(|old| self.step(old.0) == 0)).then_some(())
    }

    /// Leaves digits of positive steps, with none that crosses from line to line if that can be.
    fn straighten(&mut self, points: i64) -> Option<()> {
        for (column, extent) in self.digits.clone() {
            if extent == 1 {
                self.substitute(column, &Form::default())?;
            } else if self.step(column) < 0 {
                let flipped = self.digit(extent);
                self.substitute(column, &sum(extent - 1, &[(-1, &flipped)])?)?;
            }
        }
        for (column, extent) in self.digits.clone() {
            let step = Some(self.step(column)).filter(|&step| step > 0)?;
            if step < points && step * (extent - 1) >= points && points % step == 0 {
                self.split((column, extent), 0, points / step)?;
            }
        }
        Some(())
    }

    /// Solves `target = offset + Σ step * digit`, where `0 <= target < len`, for these digits. Each
    /// is a step, a column and an extent.
    fn divide_up(
        &mut self,
        mut digits: Vec<(i64, usize, i64)>,
        (target, len): (&Form, i64),
        offset: i64,
    ) -> Option<()> {
        digits.sort_unstable();
        let span = digits.iter().try_fold(0, |span, &(step, _, extent)| {
            (step > span).then(|| span + step * (extent - 1))
        })?;
        let (mut rest, mut most) = (sum(-offset, &[(1, target)])?, len - 1 - offset);
        if offset > 0 || most > span {
            self.require_below(&rest, span + 1);
            most = span;
        }
        for (step, column, extent) in digits.into_iter().rev() {
            let mut value = rest.clone();
            if step > 1 {
                let (column, dividend) = (self.column(), self.kernel.push_form(rest.clone()));
                self.new.push((column, dividend, step));
                value = unit(column);
            }
            if most / step >= extent {
                self.require_below(&value, extent);
            }
            self.substitute(column, &value)?;
            (rest, most) = (sum(0, &[(1, &rest), (-step, &value)])?, most.min(step - 1));
        }
        if most > 0 {
            self.require_below(&rest, 1);
        }
        Some(())
    }

    /// The kernel over `[lines, points]`, its outputs' position and the guard of its points.
    fn solve(mut self, shape: [usize; 2]) -> Option<(FusedKernel, FormId, Option<GuardId>)> {
        let [lines, points] = shape.map(|extent| extent as i64);
        self.remove_quotients()?;
        self.straighten(points)?;

        let (line, point) = (self.column(), self.column());
        let offset = self.kernel.forms[self.address].offset;
        let digits = (self.digits.iter()).map(|&(column, n)| (self.step(column), column, n));
        let (mut across, along): (Vec<_>, Vec<_>) = digits.partition(|one| one.0 % points == 0);
        let span: i64 = along.iter().map(|(step, _, n)| step * (n - 1)).sum();
        if offset >= 0 && offset % points + span < points {
            // A thread has one line, so it divides that only once.
            across.iter_mut().for_each(|digit| digit.0 /= points);
            self.divide_up(across, (&unit(line), lines), offset / points)?;
            self.divide_up(along, (&unit(point), points), offset % points)?;
        } else {
            let flat = sum(0, &[(points, &unit(line)), (1, &unit(point))])?;
            self.divide_up([across, along].concat(), (&flat, lines * points), offset)?;
        }

        let mut kernel = self.kernel;
        let quotients = [self.new, self.old].concat();
        let columns = [line, point].into_iter();
        let columns: Vec<_> = columns.chain(quotients.iter().map(|one| one.0)).collect();
        for form in &mut kernel.forms {
            form.steps = columns.iter().map(|&column| form.step(column)).collect();
        }
        kernel.domain = shape[..].into();
        let dividends = quotients.iter().map(|one| Quotient::of(one.1));
        kernel.structure.quotients = dividends.collect();
        kernel.divisors = quotients.iter().map(|one| one.2).collect();
        let ranges = Ranges::of(&kernel);
        (kernel
            .forms
            .iter()
            .all(|form| ranges.reach(form) <= MAX_INDEX))
        .then_some((kernel, self.position, self.guard))
    }
}
