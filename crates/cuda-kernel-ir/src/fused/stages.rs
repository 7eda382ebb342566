//! Kernels that go on computing with the results of their reductions.
//!
//! | word | meaning |
//! |---|---|
//! | staged | a kernel with a [`Staging`]. Its reductions are instructions, not outputs |
//! | row | the points that have the same kept coordinates, whichever way they lie in memory |
//! | steady | a value that is the same throughout each row |
//! | level | how many reductions, one after another, a value waits for |
//!
//! In `e = exp(x - max(x)); e / sum(e)`, `x` has level 0, the maximum and `e` level 1, and the sum
//! and the result level 2. The maximum and the sum are steady.

use super::{FormId, FusedKernel, GuardId, Operation, ValueId};

/// What a staged kernel has beyond any other.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Staging {
    /// Where each point lies in a buffer that has an element for each. Nothing else uses this form.
    /// It is all zeros if the kernel has no such output and no `storable` value.
    pub layout: FormId,
    /// The values that may be given such a buffer between two passes, in order. Any other is
    /// computed again, since the domain may be far larger than memory.
    pub storable: Vec<ValueId>,
}

/// When each value of a staged kernel can be computed, and how often.
#[derive(Clone, Debug)]
pub struct Stages {
    /// Each value's level.
    pub levels: Vec<usize>,
    /// Whether each value is steady.
    pub steady: Vec<bool>,
    /// The reductions that some output needs.
    pub reductions: Vec<ValueId>,
    /// Their greatest level.
    pub depth: usize,
}

impl Stages {
    /// The stages of a kernel.
    pub fn of(kernel: &FusedKernel) -> Self {
        let structure = &kernel.structure;
        let rank = kernel.domain.len();
        let mut moves: Vec<bool> = (0..rank).map(|axis| axis >= kernel.kept()).collect();
        let is_steady = |form: FormId, moves: &[bool]| {
            let mut terms = kernel.forms[form].steps.iter().zip(moves);
            terms.all(|(&step, &moves)| step == 0 || !moves)
        };
        for quotient in &structure.quotients {
            moves.push(!is_steady(quotient.dividend, &moves));
        }

        let (mut levels, mut steady) = (Vec::<usize>::new(), Vec::<bool>::new());
        for (value, instruction) in structure.instructions.iter().enumerate() {
            let operands = instruction.operation.operands();
            let reduces = matches!(instruction.operation, Operation::Reduce(..));
            let deepest = operands.iter().map(|&operand| levels[operand]).max();
            levels.push(deepest.unwrap_or(0) + usize::from(reduces));
            let follows = operands.iter().all(|&operand| steady[operand]);
            let stays = || kernel.forms_of(value).all(|form| is_steady(form, &moves));
            steady.push(reduces || follows && stays());
        }
        let reductions = kernel.reductions();
        let depth = reductions.iter().map(|&value| levels[value]).max();
        Self {
            depth: depth.unwrap_or(0),
            levels,
            steady,
            reductions,
        }
    }

    /// The reductions that have this level.
    pub fn reductions_at(&self, level: usize) -> impl Iterator<Item = ValueId> {
        let all = self.reductions.iter().copied();
        all.filter(move |&value| self.levels[value] == level)
    }
}

impl FusedKernel {
    /// The form of [`Staging::layout`], if the kernel is staged.
    pub fn layout(&self) -> Option<FormId> {
        Some(self.structure.staging.as_ref()?.layout)
    }

    /// The instructions that reduce, and that some output needs.
    pub fn reductions(&self) -> Vec<ValueId> {
        if self.structure.staging.is_none() {
            return Vec::new();
        }
        let needed = self.needed();
        let reduces = |value: ValueId| matches!(self.operation(value), Operation::Reduce(..));
        let all = 0..needed.len();
        all.filter(|&value| needed[value] && reduces(value))
            .collect()
    }

    /// `roots` and all that they are computed from, in order. The operands of a value that is
    /// `given` are not followed.
    pub fn cone(
        &self,
        roots: impl IntoIterator<Item = ValueId>,
        given: impl Fn(ValueId) -> bool,
    ) -> Vec<ValueId> {
        let mut inside = vec![false; self.structure.instructions.len()];
        roots.into_iter().for_each(|root| inside[root] = true);
        for value in (0..inside.len()).rev() {
            if inside[value] && !given(value) {
                let operands = self.operation(value).operands();
                operands.iter().for_each(|&operand| inside[operand] = true);
            }
        }
        (0..inside.len()).filter(|&value| inside[value]).collect()
    }

    /// The forms that an instruction reads, with those of its guard.
    pub fn forms_of(&self, value: ValueId) -> impl Iterator<Item = FormId> {
        let (own, sampled, guard): (_, &[FormId], Option<GuardId>) = match self.operation(value) {
            &Operation::Index(form) => (Some(form), &[], None),
            &Operation::Holds(guard) => (None, &[], Some(guard)),
            Operation::Load(load) => (Some(load.address), &[], load.guard),
            Operation::Sample(sample) => (None, &self.samplers[sample.sampler].coordinates, None),
            Operation::Gather(gather) => {
                let guard = gather.guard.map(|guard| guard as usize);
                (Some(gather.start as usize), &[], guard)
            }
            Operation::Call(call) => (None, &[], call.guard),
            operation => {
                debug_assert!(
                    matches!(operation, Operation::Reduce(..)) || !operation.uses_coordinates()
                );
                (None, &[], None)
            }
        };
        let guards = &self.structure.guards;
        let chain = std::iter::successors(guard, |&guard| guards[guard].parent);
        (own.into_iter().chain(sampled.iter().copied()))
            .chain(chain.map(|guard| guards[guard].form))
    }
}
