//! Statements. Each starts a line of its own.

use super::expressions::{Binding, syntax};
use super::printer::{Printer, put};
use crate::thread::{Expr, Memory, Passed, Rounds, Shape, Space, Statement, Unroll};

impl Printer {
    pub(super) fn statements(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|one| self.statement(one));
    }

    fn braces(&mut self, statements: &[Statement]) {
        self.text += "{";
        self.depth += 1;
        self.statements(statements);
        self.depth -= 1;
        self.line("}");
    }

    fn line(&mut self, start: &str) {
        self.new_line();
        self.text += start;
    }

    fn end_with(&mut self, value: &Expr) {
        self.assigned(value);
        self.text += ";";
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Let(name, value) => {
                self.start_definition(*name, value.ty());
                self.end_with(value);
            }
            Statement::Declare(memory) => self.declaration(memory),
            Statement::Store(place, value) => {
                self.new_line();
                self.place(place.memory(), place.steps());
                self.text += " = ";
                self.end_with(value);
            }
            Statement::Block(label, body) => {
                self.new_line();
                self.braces(body);
                if let Some(label) = label {
                    put!(self, " {label}:;");
                }
            }
            Statement::If(condition, then, otherwise) => {
                self.line("if (");
                self.value(condition, Binding::Choice);
                self.text += ") ";
                self.braces(then);
                if !otherwise.is_empty() {
                    self.text += " else ";
                    self.braces(otherwise);
                }
            }
            Statement::For(rounds, body) => {
                self.rounds(rounds);
                self.braces(body);
            }
            Statement::Loop(body) => {
                self.line("for (;;) ");
                self.braces(body);
            }
            Statement::Progress => self
                .words
                .progress
                .into_iter()
                .for_each(|text| self.line(text)),
            Statement::Verbatim(text) => self.line(text),
            Statement::Break => self.line("break;"),
            Statement::Leave(label) => self.line(&format!("goto {label};")),
            Statement::Return(None) => self.line("return;"),
            Statement::Return(Some(result)) => {
                self.line("return ");
                self.end_with(result);
            }
            Statement::Barrier { global } => self.line(self.words.barriers[usize::from(*global)]),
            Statement::Vote {
                any,
                condition,
                global,
            } => {
                let instead = self.vote(*any, condition, *global);
                self.statements(&instead);
            }
            Statement::Atomic {
                old,
                op,
                place,
                value,
            } => self.atomic(*old, op, place, value),
            Statement::Shuffle {
                taken,
                from,
                value,
                by,
            } => {
                let instead = self.shuffle(*taken, *from, value, by);
                self.statements(&instead);
            }
            Statement::Call {
                result,
                function,
                arguments,
            } => {
                match *result {
                    Some((name, ty)) => self.start_definition(name, ty),
                    None => self.new_line(),
                }
                put!(self, "{function}(");
                self.list(arguments, |printer, argument| match argument {
                    Passed::Value(value) => printer.assigned(value),
                    Passed::Buffer(place) => _ = printer.place(place.memory(), place.steps()),
                });
                self.text += ");";
            }
        }
    }

    pub(super) fn declaration(&mut self, memory: &Memory) {
        let (ty, name) = (self.type_name(memory.ty), memory.name);
        self.new_line();
        if memory.space == Space::Shared {
            let outermost = self.group_size.is_some() && self.depth == 1;
            assert!(
                outermost,
                "{name} is shared, but not in an entry's outermost list"
            );
            put!(self, "{} ", self.words.shared);
        }
        self.typed(&ty, &name);
        if let Shape::Fixed(lengths) = &memory.shape {
            lengths.iter().for_each(|length| put!(self, "[{length}]"));
        }
        self.text += ";";
    }

    fn rounds(&mut self, rounds: &Rounds) {
        match rounds.unroll {
            Unroll::Freely => {}
            Unroll::Fully => self.line("#pragma unroll"),
            Unroll::By(copies) => self.line(&format!("#pragma unroll {copies}")),
        }
        let (counter, ty) = (rounds.counter, self.type_name(rounds.start.ty()));
        self.line("for (");
        self.typed(&ty, &counter);
        self.text += " = ";
        self.end_with(&rounds.start);
        self.text += " ";
        self.value(&rounds.condition, Binding::Choice);
        let (operator, step) = &rounds.step;
        self.text += "; ";
        self.name(&counter);
        self.text.extend([" ", syntax(*operator).0, "= "]);
        self.beside(step, Binding::Choice);
        self.text += ") ";
    }
}
