//! A fused kernel: one flat list of instructions, run at every point of a box of coordinates.
//!
//! There is no tree of views here. What is left of them is integer arithmetic on the coordinates:
//!
//! - a [`Form`] is an affine function of the coordinates: an address, an index, a guard's operand;
//! - a [`Quotient`] divides a form and becomes one more coordinate (`roll`, and a `reshape` that
//!   merges axes of a view; a remainder is `dividend - divisor * quotient`, which is again a form),
//!   or else [`Fold`]s a form back into an axis (`pad_with`);
//! - a [`Guard`] is a conjunction of bounds `0 <= form < extent` (padding, `concatenate`).
//!
//! A kernel is split in two. Its [`Structure`] says what is computed. The other fields of
//! [`FusedKernel`] are numbers, which reach compiled code only as arguments. Generated source
//! depends on the structure and on a few classes of the numbers, such as which steps are 0 or 1,
//! alignment and index width.

mod call;
mod domain;
mod index;
mod instruction;
mod listing;
mod passes;
mod stages;

use smallvec::{SmallVec, smallvec};

pub(crate) use self::call::messages;
pub use self::call::{Call, Callee, Code, Messages};
pub use self::index::{Fold, Form, Guard, Quotient, Ranges, Row, Sampler, is_whole};
pub use self::instruction::{Gather, Instruction, Load, Operation, Output, Sample};
pub use self::passes::{Abilities, Pass, Passes};
pub use self::stages::{Stages, Staging};
use crate::{ElementType, Scalar, ScalarType};

/// The most axes of a domain or of a sampled array.
pub const MAX_RANK: usize = 8;
/// The bound on every index and count, which leaves 64-bit arithmetic room.
pub const MAX_INDEX: u64 = 1 << 62;

/// The position of an instruction in [`Structure::instructions`], standing for its result.
pub type ValueId = usize;
/// A position in [`FusedKernel::forms`].
pub type FormId = usize;
/// A position in [`Structure::guards`].
pub type GuardId = usize;

/// The extents of an array or of a domain.
pub type Dims = SmallVec<[usize; 4]>;
/// One signed step for each axis.
pub type Steps = SmallVec<[i64; 4]>;

/// A structure, and the numbers for one run of it.
#[derive(Clone, Debug, Default)]
pub struct FusedKernel {
    /// What is computed.
    pub structure: Structure,
    /// The box of coordinates, outermost axis first. It has at least one axis.
    pub domain: Dims,
    /// The affine functions that instructions, guards and quotients refer to.
    pub forms: SmallVec<[Form; 2]>,
    /// The divisor, at least 1, of each of [`Structure::quotients`], or the extent that it folds into.
    pub divisors: Vec<i64>,
    /// The extent, at least 0, of each of [`Structure::guards`].
    pub extents: Vec<i64>,
    /// The constants and seeds that instructions refer to.
    pub parameters: SmallVec<[Scalar; 2]>,
    /// The numbers of each [`Sample`].
    pub samplers: Vec<Sampler>,
}

/// What a kernel computes. It holds no extent, offset, constant or matrix entry.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Structure {
    /// The element type of each input buffer. One buffer may come twice, but never as an output.
    pub inputs: SmallVec<[ElementType; 8]>,
    /// Further coordinates, which follow those of the domain in every [`Form`].
    pub quotients: Vec<Quotient>,
    /// The bounds that loads and padding depend on. A parent comes before its children.
    pub guards: Vec<Guard>,
    /// Operands come before their users. Some may be of no use to any output.
    pub instructions: Vec<Instruction>,
    /// One for each output buffer; at least one.
    pub outputs: SmallVec<[Output; 1]>,
    /// How many trailing axes of the domain are reduced.
    ///
    /// With 0, no output has a reduction and each is dense and row-major over the domain.
    /// Otherwise each is reduced, and is dense and row-major over the leading axes (one
    /// element if there are none). Reduced axes are last whatever the inputs' layout, so look at
    /// the loads' steps to tell a sum of rows from a sum of columns.
    pub reduced_axes: u8,
    /// Present if the reductions are [instructions](Operation::Reduce). Then no output has one, and
    /// each has an element either for each result or [for each point](Output::per_point).
    pub staging: Option<Box<Staging>>,
    /// Whether its CUDA launches take [`IS_BACKWARD`](crate::launch::IS_BACKWARD).
    pub turns: bool,
}

impl FusedKernel {
    /// The number of leading axes, which the outputs have. The others are reduced.
    #[inline]
    pub fn kept(&self) -> usize {
        self.domain.len() - usize::from(self.structure.reduced_axes)
    }

    /// The domain's kept axes and its reduced ones.
    #[inline]
    pub fn split_domain(&self) -> (&[usize], &[usize]) {
        self.domain.split_at(self.kept())
    }

    /// The number of elements in an output.
    #[inline]
    pub fn len_of(&self, output: &Output) -> usize {
        match output.per_point {
            true => self.domain.iter().product(),
            false => self.output_len(),
        }
    }

    /// The number of elements in each output that is not [`per_point`](Output::per_point).
    #[inline]
    pub fn output_len(&self) -> usize {
        self.split_domain().0.iter().product()
    }

    /// The extent of one axis of the domain.
    pub fn extent(&self, axis: usize) -> u64 {
        self.domain[axis] as u64
    }

    /// The number of points in the domain.
    pub fn points(&self) -> u64 {
        self.domain.iter().map(|&extent| extent as u64).product()
    }

    /// The number of points that these axes span.
    pub fn count(&self, axes: &[usize]) -> u64 {
        axes.iter().map(|&axis| self.extent(axis)).product()
    }

    /// The type of a value.
    #[inline]
    pub fn element(&self, value: ValueId) -> ElementType {
        self.structure.instructions[value].element
    }

    /// What makes a value.
    #[inline]
    pub fn operation(&self, value: ValueId) -> &Operation {
        &self.structure.instructions[value].operation
    }

    /// Whether a value is the same at every point.
    #[inline]
    pub fn is_uniform(&self, value: ValueId) -> bool {
        self.structure.instructions[value].uniform
    }

    /// The type of the elements of an output's buffer.
    #[inline]
    pub fn output_element(&self, output: &Output) -> ElementType {
        match output.has_position() {
            true => ScalarType::I64.into(),
            false => self.element(output.value),
        }
    }

    /// Whether each value is needed by some output.
    pub fn needed(&self) -> SmallVec<[bool; 32]> {
        let Structure {
            instructions,
            outputs,
            ..
        } = &self.structure;
        let mut needed = smallvec![false; instructions.len()];
        for output in outputs {
            needed[output.value] = true;
            needed[output.position.unwrap_or(output.value)] = true;
        }
        for (value, instruction) in instructions.iter().enumerate().rev() {
            if needed[value] {
                let operands = instruction.operation.operands();
                operands.iter().for_each(|&operand| needed[operand] = true);
            }
        }
        needed
    }

    /// Adds an instruction whose result has the type `element`.
    ///
    /// A choice between a guarded load and a uniform value, by that guard, becomes a padded load.
    #[inline(always)]
    pub fn push(&mut self, element: ElementType, mut operation: Operation) -> ValueId {
        if let Operation::Select(operands) = operation
            && let Some(load) = self.padded_load(operands)
        {
            operation = Operation::Load(load);
        }
        let uniform = !operation.uses_coordinates()
            && (operation.operands().iter()).all(|&operand| self.is_uniform(operand));
        self.structure.instructions.push(Instruction {
            element,
            operation,
            uniform,
        });
        self.structure.instructions.len() - 1
    }

    fn padded_load(&self, [condition, inside, outside]: [ValueId; 3]) -> Option<Load> {
        let (&Operation::Holds(guard), &Operation::Load(load)) =
            (self.operation(condition), self.operation(inside))
        else {
            return None;
        };
        let padding = Some(outside);
        (load.guard == Some(guard) && self.is_uniform(outside)).then_some(Load { padding, ..load })
    }

    /// Adds a parameter and the instruction that reads it.
    ///
    /// Equal values are not merged, since the structure must not depend on them.
    #[inline]
    pub fn push_parameter(&mut self, value: Scalar) -> ValueId {
        self.parameters.push(value);
        let operation = Operation::Parameter(self.parameters.len() - 1);
        self.push(value.scalar_type().into(), operation)
    }

    /// Adds a form.
    #[inline]
    pub fn push_form(&mut self, form: Form) -> FormId {
        self.forms.push(form);
        self.forms.len() - 1
    }

    /// Adds the guard that holds where `parent` does and `0 <= form < extent`.
    pub fn push_guard(&mut self, parent: Option<GuardId>, form: FormId, extent: i64) -> GuardId {
        self.structure.guards.push(Guard { parent, form });
        self.extents.push(extent);
        self.extents.len() - 1
    }
}
