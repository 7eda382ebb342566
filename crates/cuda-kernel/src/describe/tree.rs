//! A function's body as constant data. A `usize` is the number of a note unless it says otherwise.

pub use crate::launch::report::Shown;

type Child = &'static Expr;
type Children = &'static [Expr];
type Fields<T> = &'static [(&'static str, T)];

pub struct Function {
    pub name: &'static str,
    pub file: &'static str,
    /// It then takes its position and `checks_overflow` from its caller.
    pub is_library: bool,
    pub checks_overflow: bool,
    pub receiver: Receiver,
    /// How many variables and how many exits it has, with those of its closures.
    pub variables: usize,
    pub exits: usize,
    pub parameters: &'static [Pattern],
    pub body: Expr,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Receiver {
    Value,
    Shared,
    Mutable,
}

#[derive(Clone, Copy)]
pub enum Literal {
    Whole(i128),
    /// The bits of the nearest `f32` and of the nearest `f64`.
    Float(u32, u64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

pub enum Expr {
    /// The line and the column of an expression.
    At(u32, u32, Child),
    Literal(Literal, usize),
    /// A literal without a suffix, and the type that it is about to be cast to.
    CastLiteral(Literal, usize),
    Constant(usize),
    /// The variable with this number.
    Variable(usize),
    /// `_` on the left of an assignment.
    Ignored,
    Tuple(Children),
    Array(Children),
    Repeat(Child, usize),
    /// The type, the last word of the path, the fields, and what follows `..`.
    Record(usize, &'static str, Fields<Expr>, Option<Child>),
    None,
    Some(Fields<Expr>),
    /// The start, the end, and whether that is included.
    Range(Option<Child>, Option<Child>, bool),
    Field(Child, &'static str),
    Index(Child, Child),
    Deref(Child, usize),
    /// `true` for `&mut`.
    Borrow(Child, bool),
    Cast(Child, usize),
    Negate(Child, usize),
    Not(Child, usize),
    Binary(Child, Operator, Child, usize),
    /// `true` for `&&`.
    Logical(Child, bool, Child),
    Assign(Child, Child),
    Update(Child, Operator, Child, usize),
    Call(usize, &'static str, Children),
    Method(usize, &'static str, Child, Children),
    CallClosure(Child, Children),
    Closure(&'static Closure),
    Block(&'static [Statement], Child),
    If(Child, Child, Child),
    IfLet(&'static Pattern, Child, Child, Child),
    Match(Child, &'static [Arm]),
    Loop(Child),
    For(&'static Pattern, Child, Child),
    /// An expression that the exit with this number leaves.
    Labelled(usize, Child),
    /// Takes the exit with this number.
    Leave(usize, Child),
    /// `?`, and the number of the exit that `None` takes.
    Try(Child, usize),
    /// `cuda!`: its text, its operands, and the type of its result if it has one.
    Inline(&'static str, Fields<Expr>, Option<usize>),
    Panic(&'static Message),
    Print(&'static Message),
}

pub enum Statement {
    /// With the block after `else`, if there is one.
    Let(Pattern, Expr, Option<Child>),
    Declare(Pattern),
    Do(Expr),
}

pub enum Pattern {
    Any,
    Rest,
    Bind {
        variable: usize,
        borrows: bool,
        is_mutable: bool,
        inner: &'static Pattern,
    },
    /// A variable with a declared type, and the depth of that.
    Typed(usize, &'static Pattern),
    Literal(Literal),
    Constant(usize),
    /// As [`Expr::Range`].
    Range(Option<&'static Pattern>, Option<&'static Pattern>, bool),
    Deref(&'static Pattern),
    /// A tuple, or the last word of a path and what is in its parentheses.
    Positions(&'static str, &'static [Pattern]),
    Fields(&'static str, Fields<Pattern>),
    Elements(&'static [Pattern]),
    /// None of them binds a variable.
    Either(&'static [Pattern]),
}

pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Child>,
    pub body: Expr,
}

pub struct Closure {
    pub moves: bool,
    pub captures: &'static [Capture],
    pub parameters: &'static [Pattern],
    pub body: Expr,
}

pub struct Capture {
    pub variable: usize,
    pub is_mutable: bool,
    /// Whether the closure assigns to the whole variable, or borrows it with `&mut`.
    pub is_replaced: bool,
}

/// The device sends the values, and the host formats them.
pub struct Message {
    pub format: fn(&[Shown]) -> String,
    pub values: Children,
}
