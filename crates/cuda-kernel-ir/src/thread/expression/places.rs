//! The ways from some memory to one value in it.

use std::sync::Arc;

use super::{Expr, Node, Operand, Place, Step};
use crate::thread::types::{Memory, Shape, Type};

impl Memory {
    /// The whole of it.
    pub fn place(self) -> Place {
        Place {
            ty: self.ty,
            memory: Arc::new(self),
            steps: Vec::new(),
        }
    }
}

impl Place {
    /// The memory that it lies in.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// The way to it from the whole memory.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The number of further subscripts that lead to one value.
    pub fn rank(&self) -> usize {
        self.memory.rank().saturating_sub(self.steps.len())
    }

    /// The type of the one value that it holds.
    pub fn ty(&self) -> Type {
        assert_eq!(self.rank(), 0, "{:?} lacks a subscript", self.memory.name);
        self.ty
    }

    /// What it holds.
    pub fn load(&self) -> Expr {
        Expr::new(self.ty(), Node::Load(self.clone()))
    }

    /// One element of a buffer or an array, or one row if it has further subscripts.
    pub fn at(&self, index: impl Operand) -> Self {
        assert!(self.rank() > 0, "too many subscripts of {:?}", self.memory);
        self.then(Step::At(subscript(index)), self.ty)
    }

    /// The `width` elements of a buffer from `index` on, whose address is aligned as a run is.
    pub fn run(&self, index: impl Operand, width: usize) -> Self {
        match (self.ty, &self.memory.shape, self.rank()) {
            _ if width == 1 => self.at(index),
            (Type::Element(element), Shape::Buffer { .. }, 1) => {
                let ty = Type::run(element, width);
                self.then(Step::Run(subscript(index), ty), ty)
            }
            _ => panic!("a run of {self:?}, which is not a buffer of elements"),
        }
    }

    /// The value of another type that starts at an element of a row, and is aligned for that type.
    pub fn reinterpreted(&self, index: impl Operand, ty: impl Into<Type>) -> Self {
        assert_eq!(self.rank(), 1, "{:?} is not a row", self.memory.name);
        let ty = ty.into();
        self.then(Step::Run(subscript(index), ty), ty)
    }

    /// One lane of a run.
    pub fn lane(&self, index: impl Operand) -> Self {
        let Type::Run(element, _) = self.ty() else {
            panic!("a lane of {:?}", self.ty);
        };
        self.then(Step::Lane(subscript(index)), element.into())
    }

    /// One part of a vector or of a complex number.
    pub fn part(&self, number: usize) -> Self {
        self.then(Step::Part(number), self.ty().part(number))
    }

    fn then(&self, step: Step, ty: Type) -> Self {
        let mut steps = Vec::with_capacity(self.steps.len() + 1);
        steps.extend_from_slice(&self.steps);
        steps.push(step);
        Self {
            memory: self.memory.clone(),
            steps,
            ty,
        }
    }
}

fn subscript(index: impl Operand) -> Expr {
    let index = index.beside(Type::Index);
    assert!(index.ty.is_integer(), "a subscript of type {:?}", index.ty);
    index
}
