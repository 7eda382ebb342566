//! Expressions and places.
//!
//! C gives a printed expression the type that it has in the thread form, or `int` for a narrower
//! one. A cast is left out only where C makes the same conversion by itself.

use super::dialect::{PART_NAMES, fill, sized};
use super::printer::{Printer, put};
use crate::ops::Table;
use crate::thread::{Expr, Helper, Memory, Node, Operator, Step, Type};
use crate::types::kind;
use crate::{Distribution, ScalarType};

/// How tightly an expression's outermost operator binds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Binding {
    Choice,
    Or,
    And,
    Bitwise,
    Comparison,
    Shift,
    Sum,
    Product,
    Prefix,
    Postfix,
}

/// An operator's sign, its binding, and the least that each operand needs. Some need more than C
/// asks, where compilers would warn.
pub(super) fn syntax(operator: Operator) -> (&'static str, Binding, [Binding; 2]) {
    use Binding::*;
    match operator {
        Operator::Add => ("+", Sum, [Sum, Product]),
        Operator::Sub => ("-", Sum, [Sum, Product]),
        Operator::Mul => ("*", Product, [Product, Prefix]),
        Operator::Div => ("/", Product, [Product, Prefix]),
        Operator::Rem => ("%", Product, [Product, Prefix]),
        Operator::Shl => ("<<", Shift, [Prefix; 2]),
        Operator::Shr => (">>", Shift, [Prefix; 2]),
        Operator::BitAnd => ("&", Bitwise, [Prefix; 2]),
        Operator::BitOr => ("|", Bitwise, [Prefix; 2]),
        Operator::BitXor => ("^", Bitwise, [Prefix; 2]),
        Operator::Eq => ("==", Comparison, [Sum; 2]),
        Operator::Ne => ("!=", Comparison, [Sum; 2]),
        Operator::Lt => ("<", Comparison, [Sum; 2]),
        Operator::Le => ("<=", Comparison, [Sum; 2]),
        Operator::Gt => (">", Comparison, [Sum; 2]),
        Operator::Ge => (">=", Comparison, [Sum; 2]),
        Operator::And => ("&&", And, [And, Comparison]),
        Operator::Or => ("||", Or, [Comparison; 2]),
    }
}

/// Whether an `int` can stand for this value beside an operand of its type, to which C converts it.
fn goes_as_int(value: &Expr) -> bool {
    let ty = value.ty();
    match *value.node() {
        Node::Integer(number) if ty != Type::Truth && number.abs() <= i32::MAX.into() => {
            number >= 0 || ty.scalar().is_some_and(ScalarType::is_signed_integer)
        }
        Node::Convert(ref from) => {
            from.ty() == ScalarType::I32.into() && ty.is_word() && starts_with_variable(from)
        }
        _ => false,
    }
}

/// Such a value is no constant, for which a silent change of sign would draw a warning.
fn starts_with_variable(value: &Expr) -> bool {
    match value.node() {
        Node::Variable(_) => true,
        Node::Operator(_, [first, _]) => starts_with_variable(first),
        _ => false,
    }
}

/// A helper's name in `ops/helpers`, and the type that it is instantiated for.
fn helper_name(helper: Helper, index: ScalarType) -> (&'static str, ScalarType) {
    match helper {
        Helper::Divide => ("divide", index),
        Helper::Hidden => ("hidden", ScalarType::U64),
        Helper::Blend(scalar) => ("blend", scalar),
        Helper::Lost(scalar) => ("lost", scalar),
        Helper::Random(Distribution::Uniform, scalar) => ("uniform", scalar),
        Helper::Random(Distribution::Normal, scalar) => ("normal", scalar),
        Helper::PickBytes => ("pick_bytes", ScalarType::U32),
        Helper::LesserHalves => ("lesser_halves", ScalarType::U32),
        Helper::GreaterHalves => ("greater_halves", ScalarType::U32),
        Helper::SoftMul => ("soft_mul", ScalarType::U64),
        Helper::SoftAdd => ("soft_add", ScalarType::U64),
        Helper::SoftTrunc => ("soft_trunc", ScalarType::U64),
        Helper::SoftFloor => ("soft_floor", ScalarType::U64),
        Helper::SoftFraction => ("soft_fraction", ScalarType::U64),
    }
}

impl Printer {
    /// A value that C goes on to convert to its type, as it does in an assignment.
    pub(super) fn assigned(&mut self, value: &Expr) {
        if let Some(text) = self.spelled(value) {
            return self.text.push_str(&text);
        }
        match value.node() {
            Node::Position(position, axis) => self.position(*position as usize, *axis),
            Node::Convert(from) if from.ty() == Type::Truth => self.value(from, Binding::Choice),
            _ => self.beside(value, Binding::Choice),
        }
    }

    /// A value that stands beside one of the same type.
    pub(super) fn beside(&mut self, value: &Expr, least: Binding) {
        match value.node() {
            Node::Integer(number) if goes_as_int(value) => put!(self, "{}", *number as i32),
            Node::Convert(from) if goes_as_int(value) => self.value(from, least),
            _ => self.value(value, least),
        }
    }

    /// A value, in parentheses if it binds less tightly than `least`.
    pub(super) fn value(&mut self, value: &Expr, least: Binding) {
        let start = self.text.len();
        if self.bare(value) < least {
            self.text.insert(start, '(');
            self.text.push(')');
        }
    }

    /// The arguments of a function that may be overloaded.
    pub(super) fn arguments<'a>(&mut self, values: impl IntoIterator<Item = &'a Expr>) {
        self.list(values, |printer, value| {
            printer.value(value, Binding::Choice)
        });
    }

    pub(super) fn list<T>(&mut self, all: impl IntoIterator<Item = T>, one: impl Fn(&mut Self, T)) {
        for (position, item) in all.into_iter().enumerate() {
            self.text += if position == 0 { "" } else { ", " };
            one(self, item);
        }
    }

    fn bare(&mut self, value: &Expr) -> Binding {
        let ty = value.ty();
        match value.node() {
            Node::Variable(name) => self.name(name),
            Node::Zero(element) => {
                self.type_name(ty);
                self.text += &self.words.zero(*element);
                return Binding::Prefix;
            }
            Node::Integer(number) => return self.integer(*number, ty),
            Node::Float(number) => return self.float(*number, ty),
            Node::Position(position, axis) => {
                self.cast_to(ty);
                self.position(*position as usize, *axis);
                return Binding::Prefix;
            }
            Node::Load(place) => return self.place(place.memory(), place.steps()),
            Node::Not(condition) => {
                self.text += "!";
                self.value(condition, Binding::Prefix);
                return Binding::Prefix;
            }
            Node::Operator(operator, [a, b]) => {
                let (sign, binding, least) = syntax(*operator);
                self.pair([a, b], sign, least, binding == Binding::Shift);
                return binding;
            }
            Node::Select([condition, then, otherwise]) => {
                self.value(condition, Binding::Or);
                self.text += " ? ";
                self.pair(
                    [then, otherwise],
                    ":",
                    [Binding::Or, Binding::Choice],
                    false,
                );
                return Binding::Choice;
            }
            Node::Convert(from) => {
                self.cast_to(ty);
                self.value(from, Binding::Prefix);
                return Binding::Prefix;
            }
            Node::Bits(from) => {
                let function = match ty.is_float() {
                    true => self.words.float_from_bits,
                    false => self.words.float_to_bits,
                };
                self.type_name(ty);
                put!(self, "{}(", sized(function, value.scalar()));
                self.arguments([from]);
                self.text += ")";
                return Binding::Prefix;
            }
            Node::Cast(_) | Node::Unary(..) | Node::Binary(..) | Node::Compare(..) => {
                let text = self.spelled(value).expect("these have spellings");
                // The spelling of an integer may have another type until it is assigned.
                if !ty.is_integer() && !ty.is_condition() {
                    self.text += &text;
                    return Binding::Choice;
                }
                self.cast_to(ty);
                put!(self, "({text})");
                return Binding::Prefix;
            }
            Node::MulAdd(operands) => {
                self.text += "fma(";
                self.arguments(operands);
                self.text += ")";
            }
            Node::Helper(helper, operands) => {
                let (name, scalar) = helper_name(*helper, self.scalar(Type::Index));
                let name = self.prelude.helper(name, scalar);
                put!(self, "{name}(");
                self.list(operands, Self::assigned);
                self.text += ")";
            }
            Node::Part(whole, number) => {
                self.value(whole, Binding::Postfix);
                put!(self, ".{}", PART_NAMES[*number]);
            }
            Node::Compose(element, parts) => {
                self.type_name(ty);
                let parts = self.texts(parts, Binding::Choice);
                self.text += &self.words.construct(*element, &parts);
                return Binding::Prefix;
            }
        }
        Binding::Postfix
    }

    /// Two values with a sign between them. One that keeps its type converts the other, unless it
    /// is only the count of a shift.
    fn pair(&mut self, [a, b]: [&Expr; 2], sign: &str, least: [Binding; 2], is_shift: bool) {
        match is_shift || goes_as_int(b) {
            true => self.value(a, least[0]),
            false => self.beside(a, least[0]),
        }
        self.text += " ";
        self.text += sign;
        self.text += " ";
        self.beside(b, least[1]);
    }

    fn texts(&mut self, values: &[Expr], least: Binding) -> Vec<String> {
        let text = |value| self.captured(|printer| printer.value(value, least));
        values.iter().map(text).collect()
    }

    /// The text of a cast or of a row of the table, if the value is one.
    fn spelled(&mut self, value: &Expr) -> Option<String> {
        Some(match value.node() {
            Node::Unary(op, operand) => self.row(*op, std::slice::from_ref(operand)),
            Node::Binary(op, operands) => self.row(*op, operands),
            Node::Compare(op, operands) => self.row(*op, operands),
            Node::Cast(from) => {
                let operand = self.captured(|printer| printer.value(from, Binding::Postfix));
                self.prelude.cast(from.scalar(), value.scalar(), &operand)
            }
            _ => return None,
        })
    }

    fn row(&mut self, op: impl Table, operands: &[Expr]) -> String {
        let (scalar, operands) = (operands[0].scalar(), self.texts(operands, Binding::Postfix));
        let spelling = op
            .spelling(kind(scalar))
            .expect("the constructor checked the type");
        self.prelude.expand(spelling, scalar, &operands)
    }

    fn cast_to(&mut self, ty: Type) {
        let name = self.type_name(ty);
        put!(self, "({name})");
    }

    fn position(&mut self, position: usize, axis: usize) {
        self.text += &fill(self.words.positions[position], self.words.axes[axis]);
    }

    fn integer(&mut self, number: i128, ty: Type) -> Binding {
        if ty == Type::Truth {
            put!(self, "{}", number != 0);
            return Binding::Postfix;
        }
        let is_small = number.abs() <= i32::MAX.into();
        if !is_small || ty != ScalarType::I32.into() {
            self.cast_to(ty);
        }
        match (is_small, number < 0) {
            (true, _) => put!(self, "{number}"),
            (false, false) => put!(self, "{number:#x}"),
            // The least of a type has no literal of its own.
            (false, true) => put!(self, "(-{} - 1)", -number - 1),
        }
        Binding::Prefix
    }

    fn float(&mut self, number: f64, ty: Type) -> Binding {
        let (name, words) = (self.type_name(ty), self.words);
        let sign = if number < 0.0 { "-" } else { "" };
        match self.scalar(ty).size() {
            _ if number.is_nan() => put!(self, "({name}){}", words.nan),
            _ if number.is_infinite() => put!(self, "{sign}({name}){}", words.infinity),
            4 => put!(self, "{:?}f", number as f32),
            _ => put!(self, "{number:?}"),
        }
        Binding::Prefix
    }

    /// The piece of some memory that these steps lead to.
    pub(super) fn place(&mut self, memory: &Memory, steps: &[Step]) -> Binding {
        let Some((last, before)) = steps.split_last() else {
            self.name(&memory.name);
            return Binding::Postfix;
        };
        let start = self.text.len();
        if self.place(memory, before) < Binding::Postfix {
            self.text.insert(start, '(');
            self.text.push(')');
        }
        match last {
            Step::At(index) | Step::Lane(index) => {
                self.text += if matches!(last, Step::At(_)) {
                    "["
                } else {
                    ".at["
                };
                match index.node() {
                    Node::Integer(_) => self.beside(index, Binding::Choice),
                    _ => self.value(index, Binding::Choice),
                }
                self.text += "]";
            }
            Step::Part(number) => put!(self, ".{}", PART_NAMES[*number]),
            Step::Run(index, run) => {
                let pointer = self.pointer(memory, *run);
                self.text.insert_str(start, &format!("*({pointer})("));
                self.text += " + ";
                self.value(index, Binding::Product);
                self.text += ")";
                return Binding::Prefix;
            }
        }
        Binding::Postfix
    }
}
