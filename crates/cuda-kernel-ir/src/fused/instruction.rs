//! What a fused kernel does at one point.

use std::hash::{Hash, Hasher};

use super::{Call, FormId, GuardId, ValueId};
use crate::{BinaryOp, CompareOp, Distribution, ElementType, ReduceOp, Sampling, UnaryOp};

/// An operation and the type of its result. [`push`](super::FusedKernel::push) makes one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instruction {
    /// The type of the result.
    pub element: ElementType,
    /// What is done.
    pub operation: Operation,
    /// Whether the result is the same at every point.
    pub uniform: bool,
}

/// `uniform` follows from the rest, and a shorter key is quicker to look up.
impl Hash for Instruction {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.element, &self.operation).hash(state);
    }
}

/// One operation. Only a call can trap, so all others may run at every point, whatever a guard says.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// Zero, or false.
    Zero,
    /// One of [`parameters`](super::FusedKernel::parameters).
    Parameter(usize),
    /// The value of a form, as `i64`.
    Index(FormId),
    /// Whether a guard holds.
    Holds(GuardId),
    /// An element of an input.
    Load(Load),
    /// An input read at real coordinates.
    Sample(Sample),
    /// An element of an input, at an index that the kernel computes.
    Gather(Gather),
    /// The result of a closure.
    Call(Box<Call>),
    /// An element of a random stream. The operands are the seed and the counter, both integers.
    Random(Distribution, [ValueId; 2]),
    /// An operation on one value.
    Unary(UnaryOp, ValueId),
    /// An operation on two values of one type.
    Binary(BinaryOp, [ValueId; 2]),
    /// A comparison of two values of one type.
    Compare(CompareOp, [ValueId; 2]),
    /// `a * b + c` with one rounding, for `f32` and `f64`.
    MulAdd([ValueId; 3]),
    /// The value converted to the instruction's type, which differs from its own.
    Cast(ValueId),
    /// The second value where the first is true, else the third.
    Select([ValueId; 3]),
    /// One lane of a vector.
    Lane(ValueId, usize),
    /// A vector from its lanes.
    Vector(Vec<ValueId>),
    /// In a [staged](super::Staging) kernel, the first value combined over the reduced axes. The
    /// second is the same, unless it is a [position](Output::position) that goes with the first.
    Reduce(ReduceOp, [ValueId; 2]),
}

/// Element number `address` of an input. A `bool` is a byte, true unless 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Load {
    /// A position in [`inputs`](super::Structure::inputs).
    pub input: usize,
    /// It is in bounds wherever the guard holds.
    pub address: FormId,
    /// Where this does not hold, no memory is touched.
    pub guard: Option<GuardId>,
    /// The uniform value, zero by default, where the guard does not hold.
    pub padding: Option<ValueId>,
}

/// A read at real coordinates. It checks its own bounds, so it is safe at every point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sample {
    /// A position in [`inputs`](super::Structure::inputs).
    pub input: usize,
    /// A position in [`samplers`](super::FusedKernel::samplers).
    pub sampler: usize,
    /// `Linear` occurs only for real and complex floating-point types.
    pub sampling: Sampling,
    /// The uniform value, zero by default, outside the source.
    pub padding: Option<ValueId>,
}

/// Element number `start + step * index` of an input, where a negative index counts back from `len`.
///
/// An index that is outside `len` is [reported](crate::report), and gives zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Gather {
    /// A position in [`inputs`](super::Structure::inputs).
    pub input: u32,
    /// A [`FormId`]. Wherever the guard holds, each index from 0 to below `len` is in bounds.
    pub start: u32,
    /// A [`GuardId`]. Where it does not hold, nothing is read or reported.
    pub guard: Option<u32>,
    /// The index, and the uniform `len` and `step`. All are `i64`.
    pub operands: [ValueId; 3],
}

// Building and planning a small expression moves instructions about, so none may be larger.
const _: () = assert!(size_of::<Gather>() < size_of::<Load>());

/// What goes to one output buffer. A `bool` is written as 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Output {
    /// The value at each point.
    pub value: ValueId,
    /// How values are combined over the reduced axes.
    pub reduction: Option<ReduceOp>,
    /// The position that goes with the value, when that is the winner of an earlier round. By
    /// default positions count through the reduced axes in row-major order.
    pub position: Option<ValueId>,
    /// Whether it has an element for each point of a [staged](super::Staging) kernel.
    pub per_point: bool,
}

impl Output {
    /// An output whose positions, if it has any, are the default ones.
    #[inline]
    pub fn new(value: ValueId, reduction: Option<ReduceOp>) -> Self {
        Self {
            value,
            reduction,
            position: None,
            per_point: false,
        }
    }

    /// Whether the buffer gets the position of a value, rather than a value.
    #[inline]
    pub fn has_position(&self) -> bool {
        matches!(self.reduction, Some(ReduceOp::ArgMin | ReduceOp::ArgMax))
    }
}

impl Operation {
    /// The values that it reads.
    #[inline]
    pub fn operands(&self) -> &[ValueId] {
        match self {
            Self::Zero | Self::Parameter(_) | Self::Index(_) | Self::Holds(_) => &[],
            Self::Load(load) => load.padding.as_slice(),
            Self::Sample(sample) => sample.padding.as_slice(),
            Self::Gather(gather) => &gather.operands,
            Self::Call(call) => &call.operands,
            Self::Unary(_, operand) | Self::Cast(operand) | Self::Lane(operand, _) => {
                std::slice::from_ref(operand)
            }
            Self::Random(_, operands) | Self::Binary(_, operands) | Self::Compare(_, operands) => {
                operands
            }
            Self::Reduce(_, operands) => operands,
            Self::MulAdd(operands) | Self::Select(operands) => operands,
            Self::Vector(lanes) => lanes,
        }
    }

    /// The same as [`operands`](Self::operands), to be changed.
    pub(crate) fn operands_mut(&mut self) -> &mut [ValueId] {
        match self {
            Self::Zero | Self::Parameter(_) | Self::Index(_) | Self::Holds(_) => &mut [],
            Self::Load(Load { padding, .. }) | Self::Sample(Sample { padding, .. }) => {
                padding.as_mut_slice()
            }
            Self::Call(call) => &mut call.operands,
            Self::Unary(_, operand) | Self::Cast(operand) | Self::Lane(operand, _) => {
                std::slice::from_mut(operand)
            }
            Self::Random(_, pair)
            | Self::Binary(_, pair)
            | Self::Compare(_, pair)
            | Self::Reduce(_, pair) => pair,
            Self::Gather(Gather { operands, .. })
            | Self::MulAdd(operands)
            | Self::Select(operands) => operands,
            Self::Vector(lanes) => lanes,
        }
    }

    /// A rough count of the machine's instructions for it. A closure's is a guess.
    pub fn weight(&self) -> usize {
        use {BinaryOp as B, UnaryOp as U};
        match self {
            Self::Zero | Self::Parameter(_) | Self::Lane(..) | Self::Vector(_) => 0,
            Self::Random(..) | Self::Call(_) => 100,
            Self::Gather(_) => 30,
            Self::Sample(_) | Self::Binary(B::Div | B::Rem | B::Hypot, _) => 20,
            Self::Binary(B::Pow | B::Atan2, _) => 60,
            Self::Unary(U::Neg | U::Abs | U::Sign | U::Not | U::Real | U::Imag | U::Conj, _) => 1,
            Self::Unary(..) => 30,
            _ => 1,
        }
    }

    /// Whether it depends on the point in some other way than through its operands.
    #[inline]
    pub(crate) fn uses_coordinates(&self) -> bool {
        match self {
            Self::Index(_) | Self::Holds(_) | Self::Load(_) | Self::Sample(_) => true,
            Self::Gather(_) | Self::Call(_) | Self::Reduce(..) => true,
            Self::Zero
            | Self::Parameter(_)
            | Self::Random(..)
            | Self::Unary(..)
            | Self::Binary(..)
            | Self::Compare(..)
            | Self::MulAdd(_)
            | Self::Cast(_)
            | Self::Select(_)
            | Self::Lane(..)
            | Self::Vector(_) => false,
        }
    }
}
