//! A kernel made ready to run: a loop and a register for each instruction.

use std::sync::OnceLock;

use cuda_kernel_ir::CompareOp;
use cuda_kernel_ir::fused::{FusedKernel, Instruction, Operation, ValueId};
use smallvec::SmallVec;

use super::blocking::Blocking;
use crate::backend::cpu::memory::LINE;
use crate::backend::cpu::ops::{self, Op};
use crate::backend::cpu::unsupported;
use crate::error::{Error, Result};

/// How many constants keep a register of their own. More would crowd the cache, so the rest are
/// filled in again for each block.
const RESIDENT_CONSTANTS: usize = 4;
/// A guess at the simple operations in a closure, which may well have a loop.
const CALL_COST: usize = 32;

/// What all threads that run a kernel share.
pub(super) struct Schedule<'a> {
    pub(super) kernel: &'a FusedKernel,
    pub(super) inputs: &'a [&'a [u8]],
    pub(super) blocking: Blocking<'a>,
    /// One for each instruction.
    pub(super) steps: SmallVec<[Step; 8]>,
    /// How many of them are used, with more for a call.
    running: usize,
    /// The size of all registers together.
    pub(super) register_bytes: usize,
    /// A stray index or a panic that some thread has met.
    pub(super) failure: OnceLock<Error>,
}

/// The values that a step reads, and how many there are.
#[derive(Clone, Copy)]
pub(super) struct Operands([ValueId; 3], usize);

impl Operands {
    /// The values that must be in registers for `operation`. A choice by a guard works on whole runs
    /// and needs no mask, and a random stream is counted as it is drawn.
    fn read_by(kernel: &FusedKernel, operation: &Operation) -> Self {
        match *operation {
            Operation::Select([condition, a, b])
                if matches!(kernel.operation(condition), Operation::Holds(_)) =>
            {
                Self::of(&[a, b])
            }
            Operation::Compare(CompareOp::Gt | CompareOp::Ge, [a, b]) => Self::of(&[b, a]),
            Operation::Random(_, [seed, _])
                if !matches!(kernel.operation(seed), Operation::Parameter(_)) =>
            {
                Self::of(&[seed])
            }
            Operation::Random(..) | Operation::Vector(_) => Self::of(&[]),
            _ => Self::of(operation.operands()),
        }
    }

    fn of(values: &[ValueId]) -> Self {
        let all = std::array::from_fn(|at| values.get(at).copied().unwrap_or(0));
        Self(all, values.len())
    }

    pub(super) fn values(&self) -> &[ValueId] {
        &self.0[..self.1]
    }
}

pub(super) struct Step {
    /// Whether anything reads the result. If not, the step is skipped and has no register.
    pub(super) used: bool,
    /// The size of the result's elements.
    pub(super) size: usize,
    /// Where the result's register starts. No value that is still needed lies in it.
    pub(super) register: usize,
    /// Whether it is a constant that is filled in once.
    pub(super) resident: bool,
    /// The loop, for arithmetic and for random values.
    pub(super) op: Option<Op>,
    pub(super) operands: Operands,
    /// An output that this value is.
    pub(super) output: Option<usize>,
    /// The last step that needs the result.
    last_use: usize,
}

impl<'a> Schedule<'a> {
    pub(super) fn new(kernel: &'a FusedKernel, inputs: &'a [&'a [u8]]) -> Result<Self> {
        let instructions = &kernel.structure.instructions;
        let mut list = SmallVec::<[Step; 8]>::new();
        list.extend(instructions.iter().map(|instruction| Step {
            used: false,
            size: instruction.element.size(),
            register: 0,
            resident: false,
            op: None,
            operands: Operands::read_by(kernel, &instruction.operation),
            output: None,
            last_use: 0,
        }));
        // Indexing a small vector asks each time where its elements are.
        let steps = &mut list[..];
        for (index, output) in kernel.structure.outputs.iter().enumerate() {
            let step = &mut steps[output.value];
            (step.used, step.output) = (true, Some(index));
        }
        for index in (0..steps.len()).rev() {
            let Step { used, operands, .. } = steps[index];
            for &operand in operands.values().iter().filter(|_| used) {
                let operand = &mut steps[operand];
                (operand.used, operand.last_use) = (true, operand.last_use.max(index));
            }
        }

        let (mut running, mut constants, mut calls) = (SmallVec::<[_; 16]>::new(), 0, 0);
        for (step, instruction) in steps
            .iter_mut()
            .zip(instructions)
            .filter(|(step, _)| step.used)
        {
            let constant = matches!(instruction.operation, Operation::Parameter(_));
            constants += usize::from(constant);
            step.resident = constant && constants <= RESIDENT_CONSTANTS;
            step.op = find_loop(kernel, instruction)?;
            running.push(instruction);
            calls += usize::from(matches!(instruction.operation, Operation::Call(_)));
        }
        let mut schedule = Self {
            kernel,
            inputs,
            blocking: Blocking::new(kernel, &running),
            steps: list,
            running: running.len() + CALL_COST * calls,
            register_bytes: 0,
            failure: OnceLock::new(),
        };
        schedule.assign_registers();
        Ok(schedule)
    }

    /// About how many simple operations one block takes.
    pub(super) fn block_cost(&self) -> usize {
        self.blocking.capacity * (self.running + 1 + 16 * self.kernel.samplers.len())
    }

    fn assign_registers(&mut self) {
        // The element size and start of each free register, most recently used last.
        let mut free: SmallVec<[(usize, usize); 8]> = SmallVec::new();
        let steps = &mut self.steps[..];
        for index in 0..steps.len() {
            let step = &mut steps[index];
            if !step.used {
                continue;
            }
            let reusable = free
                .iter()
                .rposition(|&(size, _)| size == step.size && !step.resident);
            step.register = reusable.map_or(self.register_bytes, |place| free.remove(place).1);
            if reusable.is_none() {
                // The extra line keeps registers from competing for the same cache sets.
                self.register_bytes +=
                    (self.blocking.capacity * step.size).next_multiple_of(LINE) + LINE;
            }
            let operands = step.operands;
            for &operand in operands.values() {
                let operand = &mut steps[operand];
                if operand.last_use == index && !operand.resident && operand.output.is_none() {
                    // An operand may come twice, but is freed once.
                    operand.last_use = usize::MAX;
                    free.push((operand.size, operand.register));
                }
            }
        }
    }
}

/// An instruction's loop, unless the machine runs it by itself.
fn find_loop(kernel: &FusedKernel, instruction: &Instruction) -> Result<Option<Op>> {
    let type_of = |value: ValueId| kernel.element(value).scalar_type();
    let element = instruction.element.scalar_type();
    let op = match instruction.operation {
        // No array has vectors for elements.
        _ if instruction.element.lanes() > 1 => None,
        Operation::Lane(..) | Operation::Vector(_) => None,
        // A staged kernel is split before it comes here.
        Operation::Reduce(..) => None,
        Operation::Zero
        | Operation::Parameter(_)
        | Operation::Index(_)
        | Operation::Holds(_)
        | Operation::Load(_)
        | Operation::Gather(_)
        | Operation::Call(_)
        | Operation::Sample(_) => return Ok(None),
        Operation::Select([condition, ..]) => match kernel.operation(condition) {
            Operation::Holds(_) => return Ok(None),
            _ => ops::select(element),
        },
        Operation::Random(distribution, [seed, counter]) => {
            match (kernel.operation(seed), kernel.operation(counter)) {
                (&Operation::Parameter(seed), Operation::Index(_)) => {
                    let seed = bytemuck::try_pod_read_unaligned(kernel.parameters[seed].as_bytes());
                    seed.ok()
                        .and_then(|seed| ops::random(distribution, element, Some(seed)))
                }
                (_, Operation::Index(_)) => ops::random(distribution, element, None),
                _ => None,
            }
        }
        Operation::Unary(op, a) => ops::unary(op, type_of(a)),
        Operation::Binary(op, [a, _]) => ops::binary(op, type_of(a)),
        // Their operands are exchanged.
        Operation::Compare(CompareOp::Gt, [a, _]) => ops::compare(CompareOp::Lt, type_of(a)),
        Operation::Compare(CompareOp::Ge, [a, _]) => ops::compare(CompareOp::Le, type_of(a)),
        Operation::Compare(op, [a, _]) => ops::compare(op, type_of(a)),
        Operation::MulAdd(_) => ops::mul_add(element),
        Operation::Cast(a) => ops::cast(type_of(a), element),
    };
    op.map(Some)
        .ok_or_else(|| unsupported(&instruction.operation, element))
}
