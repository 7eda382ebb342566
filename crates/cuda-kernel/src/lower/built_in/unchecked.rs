//! Unchecked accesses, and what only CUDA C can say.

use cuda_kernel_ir::ElementType;
use cuda_kernel_ir::ScalarType::{self, F32};
use cuda_kernel_ir::thread::{self, Build, Function, Parameter, Passed, Role, Statement};

use crate::describe::types::Type;
use crate::lower::number::{Number, register};
use crate::lower::value::{Kind, Value};
use crate::lower::{Flow, Lowering};

impl Lowering {
    pub(super) fn unchecked_method(&mut self, name: &str, arguments: &[Value]) -> Flow<Value> {
        let [receiver, others @ ..] = arguments else {
            return self.unknown(name);
        };
        let place = self.innermost(receiver.clone())?;
        self.forbid_clamping();
        match (name, others) {
            ("get_unchecked" | "get_unchecked_mut", [Value::Number(index)]) => {
                self.element(&place, index).map(Value::Reference)
            }
            ("read", []) => self.load(&place),
            ("write", [value]) => self.assign(&place, value).map(|()| Value::UNIT),
            _ => self.unknown(name),
        }
    }

    /// Calls a function with this text as its body.
    fn verbatim(
        &mut self,
        text: String,
        operands: &[(&'static str, Number)],
        result: Option<thread::Type>,
    ) -> Option<thread::Expr> {
        let parameter = |(name, number): &(&'static str, Number)| {
            Parameter::Value((*name).into(), register(number.ty))
        };
        let role = Role::Called {
            result,
            inline: true,
        };
        let (name, parameters) = (self.new_name("verbatim"), operands.iter().map(parameter));
        let mut function = Function::new(name, role, parameters.collect());
        function.push(Statement::Verbatim(text));
        let values = operands
            .iter()
            .map(|(_, number)| Passed::Value(number.expr.clone()));
        let result = self.call(name.and("result"), &function, values.collect());
        self.functions.push(function);
        result
    }

    /// `cuda!`, which like any effect happens once for a block outside its phases.
    pub(in crate::lower) fn inline_cuda(
        &mut self,
        text: &str,
        operands: &[(&'static str, Number)],
        result: Option<ScalarType>,
    ) -> Flow<Value> {
        if !self.is_cuda {
            return self.refuse("`cuda!` runs only in a `#[kernel]` on CUDA");
        }
        self.once_for_all(&mut |this| {
            let value = this.verbatim(text.into(), operands, result.map(register));
            Ok(result
                .zip(value)
                .map_or(Value::UNIT, |(ty, value)| this.number(ty, value).into()))
        })
    }

    /// `texel` is the type that a fetch gives.
    pub(super) fn sample(&mut self, texel: &Type, mut arguments: Vec<Value>) -> Flow<Value> {
        let Value::Record(Kind::Texture, handle) = arguments.remove(0) else {
            return self.unexpected("a texture");
        };
        let numbers = self.numbers(handle.into_iter().chain(arguments))?;
        let operands = Vec::from_iter(["image", "x", "y", "z"].into_iter().zip(numbers));
        let (element, name) = match texel.size() / F32.size() {
            1 => (F32.into(), "float".into()),
            lanes => (
                ElementType::vector(F32, lanes).expect("2 or 4 lanes"),
                format!("float{lanes}"),
            ),
        };
        let names = Vec::from_iter(operands.iter().map(|operand| operand.0));
        let text = format!(
            "return tex{}D<{name}>({});",
            names.len() - 1,
            names.join(", ")
        );
        let fetched = self.verbatim(text, &operands, Some(thread::Type::Element(element)));
        let mut parts = fetched.expect("it has a result").parts().into_iter();
        self.assemble(texel, &mut |this, ty| {
            this.number(ty, parts.next().expect("a part for each channel"))
        })
    }
}
