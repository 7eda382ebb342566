//! A fused kernel as text for people.

use std::fmt;

use super::{FusedKernel, Load, Operation, Sample, ValueId};

/// A line for each instruction that is needed. Like source text, it holds none of the numbers.
impl fmt::Display for FusedKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let structure = &self.structure;
        for (number, quotient) in structure.quotients.iter().enumerate() {
            let dividend = quotient.dividend;
            match quotient.fold {
                None => writeln!(f, "quotient{number} = index{dividend} / divisor{number}")?,
                Some(fold) => writeln!(f, "fold{number} = {}(index{dividend})", name(&fold))?,
            }
        }
        for (number, guard) in structure.guards.iter().enumerate() {
            write!(f, "guard{number} = ")?;
            if let Some(parent) = guard.parent {
                write!(f, "guard{parent} and ")?;
            }
            writeln!(f, "0 <= index{} < extent{number}", guard.form)?;
        }
        let needed = self.needed();
        for value in (0..needed.len()).filter(|&value| needed[value]) {
            let (element, operation) = (self.element(value), self.operation(value));
            writeln!(f, "v{value}: {element} = {}", describe(operation))?;
        }
        for (number, output) in structure.outputs.iter().enumerate() {
            match output.reduction {
                Some(op) => writeln!(f, "output{number} = {}", call(&op, &[output.value]))?,
                None => writeln!(f, "output{number} = v{}", output.value)?,
            }
        }
        Ok(())
    }
}

fn name(op: &dyn fmt::Debug) -> String {
    format!("{op:?}").to_lowercase()
}

fn call(op: &dyn fmt::Debug, operands: &[ValueId]) -> String {
    let operands: Vec<_> = operands.iter().map(|value| format!("v{value}")).collect();
    format!("{}({})", name(op), operands.join(", "))
}

fn describe(operation: &Operation) -> String {
    let operands = operation.operands();
    let padding = || operands.first().map_or("0".into(), |n| format!("v{n}"));
    match operation {
        Operation::Zero => "0".into(),
        Operation::Parameter(number) => format!("scalar{number}"),
        Operation::Index(form) => format!("index{form}"),
        Operation::Holds(guard) => format!("guard{guard}"),
        Operation::Load(Load {
            input,
            address,
            guard,
            ..
        }) => match guard {
            Some(guard) => format!(
                "input{input}[index{address}] if guard{guard} else {}",
                padding()
            ),
            None => format!("input{input}[index{address}]"),
        },
        Operation::Sample(Sample {
            input,
            sampler,
            sampling,
            ..
        }) => format!(
            "{}(input{input}, matrix{sampler}, {})",
            name(sampling),
            padding()
        ),
        Operation::Gather(gather) => {
            let ([index, len, step], start) = (gather.operands, gather.start);
            let guard = gather.guard.map(|guard| format!(" if guard{guard} else 0"));
            let (input, guard) = (gather.input, guard.unwrap_or_default());
            format!("input{input}[index{start} + v{step} * (v{index} of v{len})]{guard}")
        }
        Operation::Call(own) => {
            let guard = own.guard.map(|guard| format!(" if guard{guard} else 0"));
            call(&format_args!("closure"), operands) + &guard.unwrap_or_default()
        }
        Operation::Random(distribution, _) => call(distribution, operands),
        Operation::Unary(op, _) => call(op, operands),
        Operation::Binary(op, _) => call(op, operands),
        Operation::Compare(op, _) => call(op, operands),
        Operation::MulAdd(_) => call(&format_args!("mul_add"), operands),
        Operation::Cast(_) => call(&format_args!("cast"), operands),
        Operation::Select([condition, a, b]) => format!("v{a} if v{condition} else v{b}"),
        Operation::Lane(vector, lane) => format!("v{vector}[{lane}]"),
        Operation::Reduce(op, _) => call(op, &operands[..1]),
        Operation::Vector(_) => call(&format_args!("vector"), operands),
    }
}
