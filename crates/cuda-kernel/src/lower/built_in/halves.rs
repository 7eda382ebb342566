//! `f16` and `bf16`. Each is a record of its bits.

use cuda_basic_types::half::{bf16, f16};
use cuda_kernel_ir::ScalarType::{self, BF16, F16, F32, U16};
use cuda_kernel_ir::thread::{Build, Expr};

use crate::describe::types::{Record, Type};
use crate::lower::number::Number;
use crate::lower::value::{Kind, Value};
use crate::lower::{Flow, Lowering};

impl Kind {
    /// The type, if it is one of these.
    pub(in crate::lower) fn half(&self) -> Option<ScalarType> {
        let both = [(f16::NAMES, F16), (bf16::NAMES, BF16)];
        both.into_iter()
            .find(|half| *self == Self::Struct(half.0))
            .map(|half| half.1)
    }
}

impl Lowering {
    /// The same bits under another type, which C spells alike.
    pub(in crate::lower) fn retyped(&mut self, bits: Expr, ty: ScalarType) -> Expr {
        let name = self.new_name("bits");
        self.define(name, bits);
        Expr::variable(name, ty)
    }

    /// A half as an `f32`, and any other value as it is.
    pub(in crate::lower) fn widened(&mut self, value: Value) -> Value {
        if let Value::Record(kind, fields) = &value
            && let (Some(ty), [Value::Number(bits)]) = (kind.half(), &fields[..])
        {
            let half = self.retyped(bits.expr.clone(), ty);
            return self.number(F32, half.cast(F32)).into();
        }
        value
    }

    /// An `f32` rounded to a half of this kind, and any other value as it is.
    pub(in crate::lower) fn narrowed(&mut self, value: Value, kind: &Kind) -> Value {
        match (&value, kind.half()) {
            (Value::Number(Number { expr, ty: F32, .. }), Some(ty)) => {
                let bits = self.retyped(expr.cast(ty), U16);
                Value::Record(kind.clone(), vec![self.number(U16, bits).into()])
            }
            _ => value,
        }
    }

    pub(super) fn half_method(
        &mut self,
        name: &str,
        made: &Type,
        arguments: Vec<Value>,
    ) -> Flow<Value> {
        Ok(match (name, made, &arguments[..]) {
            (
                "from_bits",
                Type::Record {
                    names: Some(names), ..
                },
                [_],
            ) => Value::Record(Kind::Struct(names), arguments),
            (
                "from_f32",
                Type::Record {
                    names: Some(names), ..
                },
                [value],
            ) => self.narrowed(value.clone(), &Kind::Struct(names)),
            ("to_f32", _, [half]) => self.widened(half.clone()),
            ("to_bits", _, [Value::Record(_, bits)]) => bits[0].clone(),
            _ => return self.unknown(name),
        })
    }
}
