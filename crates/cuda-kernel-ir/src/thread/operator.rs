//! What an expression can apply, besides the rows of [`ops`](crate::ops).

use super::types::Type;
use crate::{Distribution, ScalarType};

/// The machine's own arithmetic, for indexes and the like.
///
/// Unlike a [`BinaryOp`](crate::BinaryOp), it is undefined where a signed result overflows, an
/// integer is divided by 0, or a shift is by the width or more. Both operands have one type, save
/// that a shift is by any integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    /// `a + b`
    Add,
    /// `a - b`
    Sub,
    /// `a * b`
    Mul,
    /// `a / b`
    Div,
    /// `a % b`, of integers.
    Rem,
    /// `a << b`
    Shl,
    /// `a >> b`
    Shr,
    /// `a & b`
    BitAnd,
    /// `a | b`
    BitOr,
    /// `a ^ b`
    BitXor,
    /// `a == b`
    Eq,
    /// `a != b`
    Ne,
    /// `a < b`
    Lt,
    /// `a <= b`
    Le,
    /// `a > b`
    Gt,
    /// `a >= b`
    Ge,
    /// `a && b`, which evaluates `b` only where `a` holds.
    And,
    /// `a || b`, which evaluates `b` only where `a` fails.
    Or,
}

impl Operator {
    /// The result's type, or `None` if the operator does not take these operands.
    pub fn result_type(self, a: Type, b: Type) -> Option<Type> {
        use Operator::*;
        let whole = || a.is_word() && a.is_integer();
        match self {
            Add | Sub | Mul | Div => (a == b && a.is_word()).then_some(a),
            Rem | BitAnd | BitOr | BitXor => (a == b && whole()).then_some(a),
            Shl | Shr => (whole() && b.is_integer()).then_some(a),
            Eq | Ne | Lt | Le | Gt | Ge => (a == b && a.is_real()).then_some(Type::Truth),
            And | Or => (a.is_condition() && b.is_condition()).then_some(Type::Truth),
        }
    }
}

/// A function from `ops/helpers` that is no row of the table.
///
/// The *soft* ones compute with the bits of an `f64` in a `u64`, for devices without `double`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Helper {
    /// `(index, magic, shift)`: a quotient, by a multiplication.
    Divide,
    /// A `u64` as it is, of which NVIDIA's optimiser then knows nothing.
    Hidden,
    /// `(a, b, of_a, of_b)`: the blend of [`Sampling::Linear`](crate::Sampling::Linear), with
    /// weights that add up to exactly 1.
    Blend(ScalarType),
    /// `(before, added, after)`: what an addition rounded away.
    Lost(ScalarType),
    /// `(seed, counter)`: an element of a random stream.
    Random(Distribution, ScalarType),
    /// `(low, high, picks)`: four of the eight bytes of two `u32`s. It is for CUDA alone.
    PickBytes,
    /// The lesser of each half of two `u32`s. It is for CUDA alone.
    LesserHalves,
    /// The greater likewise.
    GreaterHalves,
    /// The product of a soft number and an `i64`.
    SoftMul,
    /// The sum of two soft numbers.
    SoftAdd,
    /// A soft number, rounded toward zero.
    SoftTrunc,
    /// A soft number, rounded down.
    SoftFloor,
    /// How far a soft number is above its floor, in units of 2⁻⁶⁴.
    SoftFraction,
}

impl Helper {
    /// The types of the operands, and that of the result.
    pub fn signature(self) -> (Vec<Type>, Type) {
        let [u32, u64, i64] = [ScalarType::U32, ScalarType::U64, ScalarType::I64].map(Type::from);
        match self {
            Self::Divide => (vec![Type::Index, Type::Index, u32], Type::Index),
            Self::Hidden => (vec![u64], u64),
            Self::Blend(scalar) => (vec![scalar.into(); 4], scalar.into()),
            Self::Lost(scalar) => (vec![scalar.into(); 3], scalar.into()),
            Self::Random(_, scalar) => (vec![u64, u64], scalar.into()),
            Self::PickBytes => (vec![u32; 3], u32),
            Self::LesserHalves | Self::GreaterHalves => (vec![u32; 2], u32),
            Self::SoftMul => (vec![u64, i64], u64),
            Self::SoftAdd => (vec![u64, u64], u64),
            Self::SoftTrunc | Self::SoftFloor => (vec![u64], i64),
            Self::SoftFraction => (vec![u64], u64),
        }
    }
}
