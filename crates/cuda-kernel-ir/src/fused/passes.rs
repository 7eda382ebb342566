//! Runs a [staged](super::stages) kernel whose rows do not stay on the chip.
//!
//! There is a pass over the domain for each level. It makes that level's reductions and writes its
//! outputs. Steady values reach later passes through small buffers. Any other value is read back
//! if it is an output, stored if that is allowed and pays, and otherwise computed again.

use std::cmp::Reverse;

use super::{Form, FusedKernel, Load, Operation, Output, Stages, Steps, ValueId};
use crate::launch::Buffer;

/// One kernel among several that share their buffers.
#[derive(Clone, Debug)]
pub struct Pass {
    /// It has the parameters of the whole.
    pub kernel: FusedKernel,
    /// What each of its inputs is to the whole.
    pub inputs: Vec<Buffer>,
    /// What each of its outputs is to the whole.
    pub outputs: Vec<Buffer>,
}

/// The passes that do the work of a staged kernel.
#[derive(Clone, Debug, Default)]
pub struct Passes {
    /// In the order in which they run.
    pub passes: Vec<Pass>,
    /// The bytes of each [`Buffer::Scratch`].
    pub scratch: Vec<u64>,
}

/// What one pass of a back end can do.
#[derive(Clone, Copy, Debug)]
pub struct Abilities {
    /// Whether a pass that reduces may be staged, and so compute with its results.
    pub staged: bool,
    /// Whether such a pass may also write an element for each point.
    pub mixed: bool,
    /// The [`weight`](Operation::weight) of moving one byte to or from memory.
    pub byte_weight: usize,
}

/// A value, and the buffer that a pass writes it to.
type Stored = (ValueId, Buffer);

struct Splitter<'a> {
    kernel: &'a FusedKernel,
    stages: Stages,
    abilities: Abilities,
    /// The buffer in which an earlier pass has left each value.
    memory: Vec<Option<Buffer>>,
    done: Passes,
}

impl Passes {
    /// Splits a staged kernel.
    pub fn of(kernel: &FusedKernel, abilities: Abilities) -> Self {
        let mut splitter = Splitter {
            kernel,
            stages: Stages::of(kernel),
            abilities,
            memory: vec![None; kernel.structure.instructions.len()],
            done: Self::default(),
        };
        splitter.defer_outputs();
        (0..=splitter.stages.depth).for_each(|level| splitter.add_level(level));
        splitter.done
    }
}

impl Splitter<'_> {
    /// Moves to the last pass each output that nothing needs, if that loads no more in all. A pass that only
    /// maps streams better than one that reduces.
    fn defer_outputs(&mut self) {
        let (kernel, depth) = (self.kernel, self.stages.depth);
        for (value, _) in self.outputs(true, |own| own < depth) {
            let (level, stages) = (self.stages.levels[value], &self.stages);
            if stages.steady[value] {
                continue;
            }
            let moving = |roots: Vec<ValueId>| {
                let mut cone = kernel.cone(roots, |one| stages.steady[one]);
                cone.retain(|&one| !stages.steady[one]);
                cone
            };
            let others = |chosen: &dyn Fn(usize) -> bool| {
                let mut roots = self.roots(chosen);
                roots
                    .iter()
                    .position(|&root| root == value)
                    .map(|at| roots.remove(at));
                moving(roots)
            };
            let (beside, all) = (others(&|own| own == level), others(&|_| true));
            // The last pass loads the earlier outputs, rather than what they were made from.
            let written = self.outputs(true, |own| own < depth);
            let last = kernel.cone(self.roots(|own| own == depth), |one| {
                stages.steady[one] || written.iter().any(|stored| stored.0 == one)
            });
            let is_free = |&one: &ValueId| match kernel.operation(one) {
                Operation::Load(_) => last.contains(&one) || !beside.contains(&one),
                _ => !all.contains(&one),
            };
            if !last.is_empty() && !all.contains(&value) && moving(vec![value]).iter().all(is_free)
            {
                self.stages.levels[value] = depth;
            }
        }
    }

    fn add_level(&mut self, level: usize) {
        let mut points = self.outputs(true, |own| own == level);
        self.add_costly(level, &mut points);
        if !points.is_empty() && (level == self.stages.depth || !self.abilities.mixed) {
            self.add_map(&points);
            points.clear();
        }
        if level == self.stages.depth {
            return;
        }

        // An output that waits for no reduction goes with those that wait for one.
        let mut rows = self.outputs(false, |own| own.max(1) == level + 1);
        let is_ready =
            |value: ValueId| self.stages.steady[value] && self.stages.levels[value] <= level + 1;
        let later = self.outputs(false, |own| own > level + 1).into_iter();
        let later = later
            .map(|stored| stored.0)
            .chain(self.roots(|own| own > level));
        let mut wanted = self.kernel.cone(later, is_ready);
        wanted.retain(|&value| is_ready(value) && self.stages.levels[value] > 0);
        // A value that an earlier level has left is wanted here only if it was wanted there.
        wanted.retain(|&value| self.memory[value].is_none());
        for value in wanted {
            if rows.iter().all(|stored| stored.0 != value) {
                rows.push((value, self.scratch(value, self.kernel.output_len() as u64)));
            }
        }
        match self.abilities.staged {
            true => self.add_staged(&rows, &points),
            false => self.add_plain(level, rows),
        }
    }

    /// The outputs of one kind whose levels are `chosen`.
    fn outputs(&self, per_point: bool, chosen: impl Fn(usize) -> bool) -> Vec<Stored> {
        let outputs = self.kernel.structure.outputs.iter().enumerate();
        outputs
            .filter(|(_, one)| one.per_point == per_point && chosen(self.stages.levels[one.value]))
            .map(|(number, one)| (one.value, Buffer::Output(number)))
            .collect()
    }

    /// What the passes of the `chosen` levels reduce or write at each point.
    fn roots(&self, chosen: impl Fn(usize) -> bool) -> Vec<ValueId> {
        let reductions = self.stages.reductions.iter();
        let reduced = reductions
            .filter(|&&value| chosen(self.stages.levels[value] - 1))
            .map(|&value| self.kernel.operation(value).operands()[0]);
        let written = self.outputs(true, &chosen).into_iter();
        reduced.chain(written.map(|stored| stored.0)).collect()
    }

    fn scratch(&mut self, value: ValueId, len: u64) -> Buffer {
        let scratch = &mut self.done.scratch;
        scratch.push(len * self.kernel.element(value).size() as u64);
        Buffer::Scratch(scratch.len() - 1)
    }

    /// Adds the values that this level and a later one both need, and that are cheaper to store.
    fn add_costly(&mut self, level: usize, points: &mut Vec<Stored>) {
        let kernel = self.kernel;
        let is_given =
            |this: &Self, value: ValueId| this.memory[value].is_some() || this.stages.steady[value];
        let now = kernel.cone(self.roots(|own| own == level), |value| {
            is_given(self, value)
        });
        let storable = kernel.structure.staging.iter();
        for &value in storable.flat_map(|staging| &staging.storable).rev() {
            let is_written = |value: ValueId| points.iter().any(|stored| stored.0 == value);
            if is_given(self, value) || is_written(value) || !now.contains(&value) {
                continue;
            }
            let stops = |value| is_given(self, value) || is_written(value);
            let later = kernel.cone(self.roots(|own| own > level), stops);
            let both_ways = 2 * kernel.element(value).size() * self.abilities.byte_weight;
            if later.contains(&value)
                && self.weight_of(&kernel.cone([value], stops), stops) > both_ways
            {
                points.push((value, self.scratch(value, kernel.points())));
            }
        }
    }

    /// The weight of computing these values at a point. Loads of one input share what they fetch.
    fn weight_of(&self, values: &[ValueId], is_loaded: impl Fn(ValueId) -> bool) -> usize {
        let mut inputs = Vec::new();
        let weight = |&value: &ValueId| {
            let fetch = self.kernel.element(value).size() * self.abilities.byte_weight;
            match self.kernel.operation(value) {
                _ if self.stages.steady[value] => 0,
                _ if is_loaded(value) => fetch,
                Operation::Load(load) if !inputs.contains(&load.input) => {
                    inputs.push(load.input);
                    fetch
                }
                operation => operation.weight(),
            }
        };
        values.iter().map(weight).sum()
    }

    /// A pass with no outputs yet, which loads what earlier passes have left.
    fn start(&self) -> Pass {
        let mut kernel = self.kernel.clone();
        let mut inputs = Vec::from_iter((0..kernel.structure.inputs.len()).map(Buffer::Input));
        let layout = kernel.layout().expect("a staged kernel");
        let of_point = kernel.push_form(kernel.forms[layout].clone());
        let of_row = kernel.push_form(kernel.row_address());
        for (value, buffer) in self.memory.iter().enumerate() {
            let Some(buffer) = *buffer else { continue };
            let instruction = &mut kernel.structure.instructions[value];
            instruction.operation = Operation::Load(Load {
                input: inputs.len(),
                address: if self.stages.steady[value] {
                    of_row
                } else {
                    of_point
                },
                guard: None,
                padding: None,
            });
            kernel.structure.inputs.push(instruction.element);
            inputs.push(buffer);
        }
        kernel.structure.outputs.clear();
        let outputs = Vec::new();
        Pass {
            kernel,
            inputs,
            outputs,
        }
    }

    /// Adds a pass, and notes what later ones can read back.
    fn finish(&mut self, mut pass: Pass, rows: &[Stored], points: &[Stored]) {
        let stages = &self.stages;
        let rows = rows.iter().filter(|stored| stages.levels[stored.0] > 0);
        for &(value, buffer) in rows.chain(points.iter().filter(|stored| !stages.steady[stored.0]))
        {
            self.memory[value] = Some(buffer);
        }
        pass.kernel.clear_unused_forms();
        pass.kernel.shrink_domain();
        self.done.passes.push(pass);
    }

    /// A pass that writes `points` and reduces nothing. Its axes are in the order of the layout.
    fn add_map(&mut self, points: &[Stored]) {
        let mut pass = self.start();
        let kernel = &mut pass.kernel;
        let layout = kernel
            .structure
            .staging
            .take()
            .expect("a staged kernel")
            .layout;
        let mut order = Vec::from_iter(0..kernel.domain.len());
        order.sort_by_key(|&axis| Reverse(kernel.forms[layout].step(axis)));
        kernel.structure.reduced_axes = 0;
        kernel.domain = order.iter().map(|&axis| kernel.domain[axis]).collect();
        for form in &mut kernel.forms {
            let steps: Steps = order.iter().map(|&axis| form.steps[axis]).collect();
            form.steps[..steps.len()].copy_from_slice(&steps);
        }
        pass.write(points, false);
        self.finish(pass, &[], points);
    }

    fn add_staged(&mut self, rows: &[Stored], points: &[Stored]) {
        let mut pass = self.start();
        pass.write(rows, false);
        pass.write(points, true);
        self.finish(pass, rows, points);
    }

    /// A pass that only reduces, and then if need be one that computes with its results.
    fn add_plain(&mut self, level: usize, mut rows: Vec<Stored>) {
        let (mut pass, mut reduced) = (self.start(), Vec::new());
        pass.kernel.structure.staging = None;
        for value in Vec::from_iter(self.stages.reductions_at(level + 1)) {
            let &Operation::Reduce(op, [operand, _]) = self.kernel.operation(value) else {
                unreachable!("it is among the reductions");
            };
            let buffer = match rows.iter().position(|stored| stored.0 == value) {
                Some(known) => rows.remove(known).1,
                None => self.scratch(value, self.kernel.output_len() as u64),
            };
            (pass.kernel.structure.outputs).push(Output::new(operand, Some(op)));
            pass.outputs.push(buffer);
            reduced.push((value, buffer));
        }
        self.finish(pass, &reduced, &[]);
        if !rows.is_empty() {
            let mut pass = self.start();
            pass.kernel.structure.staging = None;
            pass.kernel.drop_reduced_axes();
            pass.write(&rows, false);
            self.finish(pass, &rows, &[]);
        }
    }
}

impl Pass {
    fn write(&mut self, stored: &[Stored], per_point: bool) {
        for &(value, buffer) in stored {
            let output = Output {
                per_point,
                ..Output::new(value, None)
            };
            self.kernel.structure.outputs.push(output);
            self.outputs.push(buffer);
        }
    }
}

impl FusedKernel {
    /// Where each point's row lies in a buffer that has an element for each row.
    pub fn row_address(&self) -> Form {
        let mut form = Form::default().widened(self.domain.len() + self.divisors.len());
        let mut step = 1;
        for axis in (0..self.kept()).rev() {
            form.steps[axis] = step;
            step *= self.domain[axis] as i64;
        }
        form
    }
}
