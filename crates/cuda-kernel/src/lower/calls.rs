//! Calls and closures, all of which are inlined.

use std::rc::Rc;

use super::places::Sort;
use super::value::{Kind, Place, Value};
use super::{Flow, Frame, Lowering};
use crate::describe::note::Note;
use crate::describe::tree::{Closure, Expr, Pattern, Receiver};
use crate::describe::{Callee, Description, Family};

const DEEPEST_CALL: usize = 100;

impl Lowering {
    fn inline(
        &mut self,
        description: Rc<Description>,
        captured: Vec<(usize, Place)>,
        (parameters, body): (&'static [Pattern], &'static Expr),
        arguments: &[Value],
    ) -> Flow<Value> {
        let function = description.tree;
        if self.frames.len() == DEEPEST_CALL {
            return self.refuse(format_args!(
                "`{}` is recursive, or calls nest {DEEPEST_CALL} deep; write a loop instead",
                function.name
            ));
        } else if parameters.len() != arguments.len() {
            return self.unexpected("an argument for each parameter");
        }
        let inherited = self.frames.last().filter(|_| function.is_library);
        let checks_overflow =
            inherited.map_or(function.checks_overflow, |caller| caller.checks_overflow);
        let mut variables = vec![None; function.variables];
        captured
            .into_iter()
            .for_each(|(variable, place)| variables[variable] = Some(place));
        self.frames.push(Frame {
            description,
            variables,
            exits: vec![None; function.exits],
            checks_overflow,
        });
        let bound = parameters
            .iter()
            .zip(arguments)
            .try_for_each(|(pattern, value)| self.bind(pattern, &value.clone().into()));
        let result = bound.and_then(|()| self.value(body));
        self.frames.pop();
        result
    }

    fn call_described(&mut self, description: Description, arguments: &[Value]) -> Flow<Value> {
        let function = description.tree;
        self.inline(
            Rc::new(description),
            Vec::new(),
            (function.parameters, &function.body),
            arguments,
        )
    }

    pub(super) fn call_function(&mut self, callee: Callee, arguments: Vec<Value>) -> Flow<Value> {
        match callee {
            Callee::Function(describe) => self.call_described(describe(), &arguments),
            _ => self.unexpected("a device function"),
        }
    }

    pub(super) fn call_named(
        &mut self,
        callee: Callee,
        name: &str,
        arguments: Vec<Value>,
    ) -> Flow<Value> {
        match callee {
            Callee::BuiltIn(family, made) => self.built_in(family, name, &made(), arguments),
            _ => self.call_function(callee, arguments),
        }
    }

    pub(super) fn method(
        &mut self,
        note: usize,
        name: &str,
        receiver: &'static Expr,
        others: &'static [Expr],
    ) -> Flow<Value> {
        let callee = self.callee(note)?;
        let description = if let Callee::Function(describe) = callee {
            Some(describe())
        } else {
            None
        };
        let passing = match (&description, callee) {
            (Some(description), _) => description.tree.receiver,
            (_, Callee::BuiltIn(Family::Slice, _)) if name == "map" => Receiver::Value,
            (_, Callee::BuiltIn(Family::Slice | Family::Atomic | Family::Unchecked, _)) => {
                Receiver::Shared
            }
            _ => Receiver::Value,
        };
        let place = self.place(receiver, passing == Receiver::Mutable)?;
        let receiver = match (&description, passing) {
            (Some(description), _) => self.receiver(place, description)?,
            // An array and a reference to one give different items.
            (_, Receiver::Value) if name == "into_iter" => self.load(&place)?,
            (_, Receiver::Value) => self.innermost(place).and_then(|place| self.load(&place))?,
            _ => Value::Reference(self.innermost(place)?),
        };
        let arguments = [vec![receiver], self.arguments(others)?].concat();
        match description {
            Some(description) => self.call_described(description, &arguments),
            None => self.call_named(callee, name, arguments),
        }
    }

    /// The layer of a place that has the type of a method's `self`. `Self` may be a reference too.
    fn receiver(&mut self, place: Place, method: &Description) -> Flow<Value> {
        let depth = match method.tree.parameters.first() {
            Some(&Pattern::Typed(note, _)) => &method.notes[note],
            _ => return self.unexpected("a method"),
        };
        let (&Note::Depth(depth), mut layers) = (depth, self.layers(place)?) else {
            return self.unexpected("a method");
        };
        match layers.len().checked_sub(depth) {
            Some(after @ 1..) if method.tree.receiver == Receiver::Value => {
                self.load(&layers[after - 1])
            }
            Some(target) if depth > 0 => Ok(Value::Reference(layers.swap_remove(target))),
            _ => self.unexpected("a reference"),
        }
    }

    pub(super) fn closure(&mut self, closure: &'static Closure) -> Flow<Value> {
        let (mut fields, made_at) = (Vec::new(), self.tick());
        for capture in closure.captures {
            let place = self.frame().variables[capture.variable]
                .clone()
                .unwrap_or_else(|| Value::UNIT.into());
            // A closure borrows only what it uses of a variable, such as `*slice`, and leaves the
            // variable itself free to change.
            let may_change = capture.is_mutable && !capture.is_replaced;
            fields.push(match self.sort(&place) {
                Sort::Nothing if closure.moves => Value::UNIT,
                _ if closure.moves => self.load(&place)?,
                Sort::Reference if may_change => Value::Reference(self.load(&place)?.into()),
                _ => Value::Reference(place),
            });
        }
        let mut reached = Vec::new();
        for field in fields.iter().filter(|_| !closure.moves) {
            self.reach(&field.clone().into(), &mut reached);
        }
        for slot in reached {
            slot.home.captured_at.borrow_mut().push(made_at);
        }
        Ok(Value::Record(
            Kind::Closure(closure, self.description(), made_at),
            fields,
        ))
    }

    pub(super) fn call_closure(&mut self, closure: &Place, arguments: &[Value]) -> Flow<Value> {
        let place = match self.innermost(closure.clone())? {
            // It is `Fn`, or is called only this once.
            Place::Known(closure) => self.variable(Value::clone(&closure), true)?,
            place => place,
        };
        let Sort::Record(Kind::Closure(code, description, _), _) = self.sort(&place) else {
            return self.unexpected("a closure");
        };
        let (made, outer) = (self.closures_in(&place), self.running.len());
        if made.iter().any(|made_at| self.outdated.contains(made_at)) {
            return self.refuse("a variable that this closure uses has since been given other references; make the closure `move`, or make it later");
        }
        let mut captured = Vec::new();
        for (position, capture) in code.captures.iter().enumerate() {
            let field = self.field(&place, position)?;
            let target = if code.moves {
                None
            } else {
                self.pointee(&field)?
            };
            captured.push((capture.variable, target.unwrap_or(field)));
        }
        self.running.extend(made);
        let result = self.inline(
            description,
            captured,
            (code.parameters, &code.body),
            arguments,
        );
        self.running.truncate(outer);
        result
    }
}
