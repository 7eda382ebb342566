//! Element-wise nodes. The typed layer has already checked that the operation suits the type.
//!
//! Kernels only store and cast `f16` and `bf16`, so an operation on one is recorded as the same on
//! `f32`, between casts.

use std::sync::Arc;

use cuda_kernel_ir::fused::Callee;
use cuda_kernel_ir::types::is_half;
use cuda_kernel_ir::{BinaryOp, CompareOp, ScalarType, UnaryOp};
use smallvec::SmallVec;

use super::{Expr, Op};
use crate::element::{computed, inexact_scalar};
use crate::error::{Error, Result};
use crate::shape::{broadcast, checked_len};

const TYPED: &str = "the element's traits allow only defined operations";

impl Expr {
    /// A half as `f32`, and anything else as it is.
    pub(crate) fn widened(&self) -> Self {
        self.cast(computed(self.element))
    }

    /// A result that was computed in `f32` for this half. Truth values and positions stay as they are.
    pub(crate) fn narrow(&self, result: Self) -> Self {
        match is_half(self.element) && result.element == ScalarType::F32 {
            true => result.cast(self.element),
            false => result,
        }
    }

    /// What `operation` makes of this node, with a half widened for it and rounded only at the end.
    pub(crate) fn unrounded(&self, operation: impl FnOnce(&Self) -> Result<Self>) -> Result<Self> {
        Ok(self.narrow(operation(&self.widened())?))
    }

    pub(crate) fn unary(&self, op: UnaryOp) -> Self {
        if is_half(self.element) {
            return self.narrow(self.widened().unary(op));
        }
        let element = op.result_type(self.element).expect(TYPED);
        Self::new(&self.device, element, &self.shape, Op::Unary(op), &[self])
    }

    pub(crate) fn cast(&self, element: ScalarType) -> Self {
        if element == self.element {
            return self.clone();
        }
        // A half comes only from a real float, and goes only to `f32`.
        let between = match is_half(element) && !is_half(self.element) {
            true if self.element.real() == ScalarType::F64 => ScalarType::F64,
            true => ScalarType::F32,
            false => computed(self.element),
        };
        if between != self.element && between != element {
            return self.cast(between).cast(element);
        }
        Self::new(&self.device, element, &self.shape, Op::Cast, &[self])
    }

    pub(crate) fn binary(&self, name: &str, op: BinaryOp, other: &Self) -> Result<Self> {
        if is_half(self.element) {
            return self.unrounded(|own| own.binary(name, op, &other.widened()));
        }
        let element = op.result_type(self.element).expect(TYPED);
        Self::zip(name, element, Op::Binary(op), &[self, other])
    }

    pub(crate) fn compare(&self, name: &str, op: CompareOp, other: &Self) -> Result<Self> {
        if is_half(self.element) {
            return self.widened().compare(name, op, &other.widened());
        }
        Self::zip(name, ScalarType::Bool, Op::Compare(op), &[self, other])
    }

    pub(crate) fn mul_add(&self, factor: &Self, term: &Self) -> Result<Self> {
        if is_half(self.element) {
            return self.unrounded(|own| own.mul_add(&factor.widened(), &term.widened()));
        }
        Self::zip("mul_add", self.element, Op::MulAdd, &[self, factor, term])
    }

    pub(crate) fn select(&self, yes: &Self, no: &Self) -> Result<Self> {
        Self::zip("select", yes.element, Op::Select, &[self, yes, no])
    }

    pub(crate) fn call(
        callee: Arc<dyn Callee>,
        element: ScalarType,
        operands: &[&Self],
    ) -> Result<Self> {
        Self::zip("zip_map", element, Op::Call(callee), operands)
    }

    /// [`Expr::binary`] for an operand known to have this shape and device.
    pub(crate) fn with(&self, op: BinaryOp, other: &Self) -> Self {
        debug_assert!(self.shape == other.shape && self.element == other.element);
        if is_half(self.element) {
            return self.narrow(self.widened().with(op, &other.widened()));
        }
        let element = op.result_type(self.element).expect(TYPED);
        Self::new(
            &self.device,
            element,
            &self.shape,
            Op::Binary(op),
            &[self, other],
        )
    }

    /// Combines a floating-point node with a real number; a complex one part by part.
    pub(crate) fn with_real(&self, op: BinaryOp, value: f64) -> Self {
        if is_half(self.element) {
            return self.narrow(self.widened().with_real(op, value));
        }
        let value = self.filled(inexact_scalar(self.element.real(), value));
        if !self.element.is_complex() {
            return self.with(op, &value);
        }
        let part = |part| self.unary(part).with(op, &value);
        part(UnaryOp::Real).with(BinaryOp::Complex, &part(UnaryOp::Imag))
    }

    /// The squared magnitude of a floating-point node.
    pub(crate) fn norm_sqr(&self) -> Self {
        let square = |part: &Self| part.with(BinaryOp::Mul, part);
        if !self.element.is_complex() {
            return square(self);
        }
        let imaginary = square(&self.unary(UnaryOp::Imag));
        square(&self.unary(UnaryOp::Real)).with(BinaryOp::Add, &imaginary)
    }

    /// Applies `op` to operands broadcast to one shape.
    fn zip(name: &str, element: ScalarType, op: Op, operands: &[&Self]) -> Result<Self> {
        let (first, others) = (operands[0], &operands[1..]);
        for other in others {
            first.require_same_device(name, other)?;
        }
        if others.iter().all(|other| other.shape == first.shape) {
            return Ok(Self::new(
                &first.device,
                element,
                &first.shape,
                op,
                operands,
            ));
        }
        let mut others = others.iter();
        let shape = others.try_fold(first.shape.clone(), |all, next| {
            broadcast(&all, &next.shape)
        });
        let shape = shape.ok_or_else(|| {
            let shapes: Vec<_> = operands.iter().map(|x| format!("{:?}", x.shape)).collect();
            let shapes = shapes.join(" and ");
            Error::invalid(format!("{name}: shapes {shapes} do not broadcast together"))
        })?;
        checked_len(&shape)?;
        let stretched: SmallVec<[Self; 3]> = operands.iter().map(|x| x.stretch(&shape)).collect();
        let operands: SmallVec<[&Self; 3]> = stretched.iter().collect();
        Ok(Self::new(&first.device, element, &shape, op, &operands))
    }
}
