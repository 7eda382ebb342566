//! Expressions and places, which hold each other: a load reads a place, whose subscripts are
//! expressions.

mod arithmetic;
mod constants;
mod places;

use std::hash::{Hash, Hasher};
use std::mem;
use std::sync::Arc;

pub use self::arithmetic::Operand;
use super::name::Name;
use super::operator::{Helper, Operator};
use super::types::{Memory, Type};
use crate::{BinaryOp, CompareOp, ElementType, ScalarType, UnaryOp};

/// A typed expression. Cloning it is cheap.
#[derive(Clone, Debug, Hash)]
pub struct Expr {
    ty: Type,
    node: Arc<Node>,
}

/// What an expression computes.
#[derive(Debug)]
pub enum Node {
    /// A variable, a loop's counter or a parameter.
    Variable(Name),
    /// An element whose parts are all zero.
    Zero(ElementType),
    /// An integer or a truth value. A negative index wraps.
    Integer(i128),
    /// A float that the type holds exactly. A NaN's sign and payload are not kept.
    Float(f64),
    /// Where the thread is, along axis 0, 1 or 2.
    Position(Position, usize),
    /// What a place holds.
    Load(Place),
    /// The opposite of a condition.
    Not(Expr),
    /// The machine's own arithmetic.
    Operator(Operator, [Expr; 2]),
    /// The second where the first holds, else the third. Only the chosen one is evaluated.
    Select([Expr; 3]),
    /// The machine's own conversion. Integers wrap; a float must fit the integer that it becomes.
    Convert(Expr),
    /// A float's bits as an unsigned integer of its size, or the reverse.
    Bits(Expr),
    /// A cast that is defined for every value, as [`ScalarType`] describes.
    Cast(Expr),
    /// A row of the table.
    Unary(UnaryOp, Expr),
    /// A row of the table.
    Binary(BinaryOp, [Expr; 2]),
    /// A row of the table.
    Compare(CompareOp, [Expr; 2]),
    /// `a * b + c` with one rounding.
    MulAdd([Expr; 3]),
    /// A call of a helper function.
    Helper(Helper, Vec<Expr>),
    /// One part of a vector or of a complex number.
    Part(Expr, usize),
    /// A vector or a complex number from its parts.
    Compose(ElementType, Vec<Expr>),
}

/// Floats count by their bits.
impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        mem::discriminant(self).hash(state);
        match self {
            Self::Variable(name) => name.hash(state),
            Self::Zero(element) => element.hash(state),
            Self::Integer(value) => value.hash(state),
            Self::Float(value) => value.to_bits().hash(state),
            Self::Position(position, axis) => (position, axis).hash(state),
            Self::Load(place) => place.hash(state),
            Self::Not(a) | Self::Convert(a) | Self::Bits(a) | Self::Cast(a) => a.hash(state),
            Self::Operator(op, [a, b]) => (op, a, b).hash(state),
            Self::Select([a, b, c]) | Self::MulAdd([a, b, c]) => (a, b, c).hash(state),
            Self::Unary(op, a) => (op, a).hash(state),
            Self::Binary(op, [a, b]) => (op, a, b).hash(state),
            Self::Compare(op, [a, b]) => (op, a, b).hash(state),
            Self::Helper(helper, operands) => (helper, operands).hash(state),
            Self::Part(whole, number) => (whole, number).hash(state),
            Self::Compose(element, parts) => (element, parts).hash(state),
        }
    }
}

/// One of the numbers that place a thread in its launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Position {
    /// The thread's number in its group.
    Thread,
    /// The group's number.
    Group,
    /// How many groups there are.
    Groups,
}

/// Some memory, or a piece of it.
#[derive(Clone, Debug, Hash)]
pub struct Place {
    memory: Arc<Memory>,
    steps: Vec<Step>,
    ty: Type,
}

/// One step from a place to a piece of it.
#[derive(Clone, Debug, Hash)]
pub enum Step {
    /// A subscript of an array or of a buffer.
    At(Expr),
    /// The run, or other value, of this type that starts at a subscript of a row.
    Run(Expr, Type),
    /// One lane of a run.
    Lane(Expr),
    /// One part of a vector or of a complex number.
    Part(usize),
}

impl Expr {
    fn new(ty: impl Into<Type>, node: Node) -> Self {
        let (ty, node) = (ty.into(), Arc::new(node));
        Self { ty, node }
    }

    /// The type of its value.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// What it computes.
    pub fn node(&self) -> &Node {
        &self.node
    }

    /// The value of a variable that has this type where the expression is used.
    pub fn variable(name: impl Into<Name>, ty: impl Into<Type>) -> Self {
        Self::new(ty, Node::Variable(name.into()))
    }

    /// A position along axis 0, 1 or 2, as an index.
    pub fn position(position: Position, axis: usize) -> Self {
        assert!(axis < 3, "a launch has no axis {axis}");
        Self::new(Type::Index, Node::Position(position, axis))
    }

    /// `then` where this holds, and else `otherwise`.
    pub fn select(&self, then: Self, otherwise: impl Operand) -> Self {
        let (ty, otherwise) = (then.ty, otherwise.beside(then.ty));
        assert!(self.ty.is_condition(), "a choice by {:?}", self.ty);
        assert_eq!(ty, otherwise.ty, "the two sides of a choice");
        Self::new(ty, Node::Select([self.clone(), then, otherwise]))
    }

    /// See [`Node::Convert`]. A number becomes a condition by a comparison instead.
    pub fn to(&self, ty: impl Into<Type>) -> Self {
        let (from, ty) = (self.ty, ty.into());
        if from == ty {
            return self.clone();
        }
        let allowed = from.is_real() && ty.is_real() && (from.is_condition() || !ty.is_condition());
        assert!(allowed, "a conversion from {from:?} to {ty:?}");
        Self::new(ty, Node::Convert(self.clone()))
    }

    /// See [`Node::Bits`].
    pub fn bits(&self) -> Self {
        use ScalarType::{F32, F64, U32, U64};
        let pairs = [(F32, U32), (U32, F32), (F64, U64), (U64, F64)];
        let pair = pairs.iter().find(|pair| pair.0 == self.scalar());
        let (_, to) = pair.unwrap_or_else(|| panic!("the bits of {:?}", self.ty));
        Self::new(*to, Node::Bits(self.clone()))
    }

    /// See [`Node::Cast`].
    pub fn cast(&self, to: ScalarType) -> Self {
        match self.scalar() == to {
            true => self.clone(),
            false => Self::new(to, Node::Cast(self.clone())),
        }
    }

    /// The type of the number, where the expression is known to be one.
    pub(crate) fn scalar(&self) -> ScalarType {
        let scalar = self.ty.scalar();
        scalar.unwrap_or_else(|| panic!("{:?} is not a scalar", self.ty))
    }

    /// An operation of the table on this value.
    pub fn unary(&self, op: UnaryOp) -> Self {
        let ty = op.result_type(self.scalar());
        let ty = ty.unwrap_or_else(|| panic!("{op:?} of {:?}", self.ty));
        Self::new(ty, Node::Unary(op, self.clone()))
    }

    /// An operation of the table on two values.
    pub fn binary(&self, op: BinaryOp, other: &Self) -> Self {
        let ty = op.result_type(self.scalar());
        let ty = ty.filter(|_| self.ty == other.ty);
        let ty = ty.unwrap_or_else(|| panic!("{op:?} of {:?} and {:?}", self.ty, other.ty));
        Self::new(ty, Node::Binary(op, [self.clone(), other.clone()]))
    }

    /// A comparison of the table, which gives a `Bool` element.
    pub fn compare(&self, op: CompareOp, other: &Self) -> Self {
        let allowed = op.result_type(self.scalar()).is_some() && self.ty == other.ty;
        assert!(allowed, "{op:?} of {:?} and {:?}", self.ty, other.ty);
        let operands = [self.clone(), other.clone()];
        Self::new(ScalarType::Bool, Node::Compare(op, operands))
    }

    /// `self * factor + addend` with one rounding.
    pub fn mul_add(&self, factor: &Self, addend: &Self) -> Self {
        let operands = [self, factor, addend].map(Self::clone);
        let types = operands.each_ref().map(Self::ty);
        let allowed = self.ty.is_float() && types == [self.ty; 3];
        assert!(allowed, "a fused product and sum of {types:?}");
        Self::new(self.ty, Node::MulAdd(operands))
    }

    /// A call of a helper function.
    pub fn helper(helper: Helper, operands: impl Into<Vec<Self>>) -> Self {
        let (operands, (expected, result)) = (operands.into(), helper.signature());
        let allowed = operands.iter().map(Self::ty).eq(expected);
        assert!(allowed, "{helper:?} of {operands:?}");
        Self::new(result, Node::Helper(helper, operands))
    }

    /// One part of a vector or of a complex number.
    pub fn part(&self, number: usize) -> Self {
        Self::new(self.ty.part(number), Node::Part(self.clone(), number))
    }

    /// The real numbers of an element. A real number is its own only part.
    pub fn parts(&self) -> Vec<Self> {
        match self.ty {
            Type::Element(element) if element.parts().1 > 1 => {
                (0..element.parts().1).map(|n| self.part(n)).collect()
            }
            _ => vec![self.clone()],
        }
    }

    /// The element that has these [`parts`](Self::parts).
    pub fn compose(element: ElementType, parts: impl IntoIterator<Item = Self>) -> Self {
        let mut parts: Vec<_> = parts.into_iter().collect();
        let (real, count) = element.parts();
        let allowed = parts.len() == count && parts.iter().all(|part| part.ty == real.into());
        assert!(allowed, "{element} from {parts:?}");
        match count {
            1 => parts.swap_remove(0),
            _ => Self::new(element, Node::Compose(element, parts)),
        }
    }
}
