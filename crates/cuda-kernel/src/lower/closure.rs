//! A closure that is mapped over arrays, as a function that fused kernels call.

use cuda_kernel_ir::ScalarType::{self, Bool, U16, U32, U64};
use cuda_kernel_ir::fused::{Code, Messages};
use cuda_kernel_ir::report::write_panic;
use cuda_kernel_ir::thread::{Build, Expr, Function, Memory, Parameter, Role, Space, Statement};
use cuda_kernel_ir::types::is_half;

use super::number::Number;
use super::sites::{self, DONE, TICKET};
use super::value::Value;
use super::{Flow, Lowering, comparisons, with_room};
use crate::Result;
use crate::describe::Callee;
use crate::describe::types::Type;
use crate::launch::report;

/// How errors speak of it.
pub(crate) const CLOSURE: &str = "a mapped closure";
/// As much as a thread kernel has on every device.
const MOST_PRIVATE_BYTES: usize = 8 << 10;
/// With larger arrays it is not inlined, so that all calls use the same room.
const MOST_INLINED_BYTES: usize = 64;

/// A closure, with its generic parameters filled in.
#[derive(Clone, Copy)]
pub(crate) struct Closure {
    /// It takes the captures and a tuple of the operands.
    pub(crate) callee: fn() -> Callee,
    pub(crate) captures: fn() -> Type,
    pub(crate) operands: fn() -> Vec<(Type, ScalarType)>,
    pub(crate) result: ScalarType,
}

pub(crate) fn lower_closure(closure: Closure) -> Result<Code> {
    with_room(|| Lowering::new(CLOSURE.into(), None).mapped(closure))
}

impl Lowering {
    fn mapped(mut self, closure: Closure) -> Flow<Code> {
        let mut parameters = Vec::new();
        let result = self.mutable("result", Expr::zero(closure.result));
        let body = self.apart(|this| {
            let operands = (closure.operands)().into_iter();
            let operands = operands.map(|(ty, scalar)| this.operand(&ty, scalar, &mut parameters));
            let operands = Value::tuple(operands.collect::<Flow<Vec<_>>>()?);
            let captures = this.assemble(&(closure.captures)(), &mut |this, scalar| {
                this.capture(scalar, &mut parameters)
            })?;
            let value = this.call_function((closure.callee)(), vec![captures, operands])?;
            let value = this.packed(value, closure.result)?;
            this.store(&result, value);
            Ok(())
        })?;
        self.push(Statement::Block(Some(DONE.into()), body.statements));
        if let Some(details) = self.declare_failure() {
            let record = Memory::buffer("record", U32, Space::Global, true);
            parameters.extend([
                Parameter::Value(TICKET.into(), U32.into()),
                record.clone().into(),
            ]);
            let (ticket, site) = (Expr::variable(TICKET, U32), sites::failed_site().place());
            let shown = Vec::from_iter((0..details).map(|k| sites::detail(k).place().load()));
            write_panic(&mut self, &record.place(), ticket, site.load(), &shown);
        }
        self.push(Statement::Return(Some(result.load())));

        let (mut body, [_, private]) = self.declare_all();
        if self.reporting.prints {
            return self.refuse_whole("prints, which it can only do on the CPU");
        } else if private > MOST_PRIVATE_BYTES {
            return self.refuse_whole(format_args!(
                "needs {private} bytes of arrays, and the limit is {MOST_PRIVATE_BYTES}"
            ));
        }
        let role = Role::Called {
            result: Some(closure.result.into()),
            inline: private <= MOST_INLINED_BYTES,
        };
        comparisons::hide(&mut self.statements, false);
        body.append(&mut self.statements);
        let function = Function {
            body,
            ..Function::new("closure", role, parameters)
        };
        let sites = self.reporting.sites;
        let messages = self.reporting.details.map(|_| -> Messages {
            Box::new(move |site, shown| {
                let site = &sites[site as usize - 1];
                let text = report::message(site, &mut shown.iter().copied());
                format!("{CLOSURE} panicked at {}: {text}", site.position)
            })
        });
        Ok(Code::new(function, messages))
    }

    fn operand(
        &mut self,
        ty: &Type,
        scalar: ScalarType,
        parameters: &mut Vec<Parameter>,
    ) -> Flow<Value> {
        let name = self.new_name("operand");
        parameters.push(Parameter::Value(name, scalar.into()));
        // C spells a half as it does its bits.
        let whole = Expr::variable(name, if is_half(scalar) { U16 } else { scalar });
        let mut parts = whole.parts().into_iter();
        self.assemble(ty, &mut |this, ty| {
            this.number(ty, parts.next().expect("a part for each number"))
        })
    }

    fn capture(&mut self, ty: ScalarType, parameters: &mut Vec<Parameter>) -> Number {
        let name = self.new_name("capture");
        parameters.push(Parameter::Value(name, U64.into()));
        let word = Expr::variable(name, U64);
        let value = match ty {
            Bool => word.differs(0),
            ScalarType::F32 => word.to(U32).bits(),
            ScalarType::F64 => word.bits(),
            _ => word,
        };
        self.number(ty, value)
    }

    /// A value as one element of an array.
    fn packed(&mut self, value: Value, scalar: ScalarType) -> Flow<Expr> {
        let numbers = match value {
            Value::Record(_, fields) => self.numbers(fields)?,
            one => vec![self.as_number(one)?],
        };
        let types = Vec::from_iter(numbers.iter().map(|number| number.ty));
        Ok(match &numbers[..] {
            [one] if one.ty == scalar => one.expr.to(scalar),
            [bits] if is_half(scalar) && bits.ty == U16 => self.retyped(bits.expr.clone(), scalar),
            _ if scalar.is_complex() && types == [scalar.real(); 2] => {
                Expr::compose(scalar.into(), numbers.into_iter().map(|part| part.expr))
            }
            _ => return self.unexpected("an element"),
        })
    }
}
