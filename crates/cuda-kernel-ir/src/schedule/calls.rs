//! The functions that a kernel calls, and their calls.

use super::writer::{Writer, value_name};
use crate::Result;
use crate::ScalarType::{U32, U64};
use crate::fused::{Call, Code, FusedKernel, Operation, ValueId};
use crate::launch::{Access, Buffer};
use crate::thread::{Build, Expr, Function, Name, Passed};

/// The code of one of a kernel's callees, under a name that depends only on that kernel.
pub(super) struct Named {
    id: usize,
    pub(super) code: &'static Code,
    pub(super) function: Function,
}

/// Each callee once.
pub(super) fn named(kernel: &FusedKernel) -> Result<Vec<Named>> {
    let mut all = Vec::<Named>::new();
    for instruction in &kernel.structure.instructions {
        if let Operation::Call(call) = &instruction.operation
            && all.iter().all(|one| one.id != call.callee.id())
        {
            let (id, code) = (call.callee.id(), call.callee.code()?);
            let function = Function {
                name: ("closure", all.len()).into(),
                ..code.function.clone()
            };
            all.push(Named { id, code, function });
        }
    }
    Ok(all)
}

pub(super) fn find<'a>(all: &'a [Named], call: &Call) -> &'a Named {
    let found = all.iter().find(|one| one.id == call.callee.id());
    found.expect("every callee is named")
}

impl Writer<'_> {
    pub(super) fn called(&mut self, id: ValueId, call: &Call) -> Expr {
        let (name, element) = (value_name(self.kernel, id), self.kernel.element(id));
        let Named { code, function, .. } = find(self.analysis.callees, call);
        let mut values = Vec::from_iter(call.operands.iter().map(|&operand| self.value(operand)));
        for number in (call.first_capture..).take(call.callee.captures().len()) {
            values.push((self.arguments).parameter(("p", number).into(), U64.into(), number));
        }
        let mut arguments = Vec::from_iter(values.into_iter().map(Passed::Value));
        if let Some(ticket) = code.ticket {
            let ticket = self.arguments.value(function.name.and("ticket"), ticket);
            let (word, access) = (Name::from("record"), Access::ReadWrite);
            let record = (self.arguments).buffer(word, U32.into(), Buffer::Record, access);
            arguments.extend([Passed::Value(ticket), Passed::Buffer(record)]);
        }
        let run = |writer: &mut Self| {
            let result = writer.call(name.and("called"), function, arguments);
            result.expect("a callee has a result")
        };
        let Some(guard) = call.guard.map(|guard| self.guard(guard)) else {
            return run(self);
        };
        let result = self.mutable(name.and("guarded"), Expr::zero(element));
        self.when(guard, |writer| {
            let value = run(writer);
            writer.store(&result, value);
        });
        result.load()
    }
}
