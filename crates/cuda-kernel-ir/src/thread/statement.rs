//! Statements, which [`Build`](super::Build) checks and adds.

use super::expression::{Expr, Operand, Place};
use super::name::Name;
use super::operator::Operator;
use super::types::{Memory, Type};

/// The number of threads that a [`Shuffle`] spans.
pub const WARP: usize = 32;

/// One step of a thread. A name that it defines lasts to the end of the list that it is in.
#[derive(Clone, Debug, Hash)]
pub enum Statement {
    /// Defines a variable.
    Let(Name, Expr),
    /// Sets aside memory, which holds anything at first. Shared memory is declared only in the
    /// outermost list of an entry.
    Declare(Memory),
    /// Puts a value in a place. In the private space, this is an assignment.
    Store(Place, Expr),
    /// A scope, and the label by which it can be left.
    Block(Option<Name>, Vec<Statement>),
    /// Runs the first list where the condition holds, and else the second.
    If(Expr, Vec<Statement>, Vec<Statement>),
    /// A loop with a counter.
    For(Box<Rounds>, Vec<Statement>),
    /// Repeats until it is left.
    Loop(Vec<Statement>),
    /// Does nothing, but keeps a compiler from assuming that the loop around it ends, as C++ lets it.
    Progress,
    /// Leaves the innermost loop.
    Break,
    /// Leaves the enclosing block that has this label.
    Leave(Name),
    /// Leaves the function, with its result if it has one.
    Return(Option<Expr>),
    /// Waits for every thread of the group, after which each sees the others' stores to shared
    /// memory. Either all of them reach it or none does.
    Barrier {
        /// Whether they also see each other's stores to global memory.
        global: bool,
    },
    /// A [`Barrier`](Self::Barrier) that also tells every thread whether a condition holds in any.
    Vote {
        /// The variable for the answer.
        any: Name,
        /// This thread's condition.
        condition: Expr,
        /// As for a barrier.
        global: bool,
    },
    /// Changes a global or shared place in one step, which orders no other access.
    Atomic {
        /// The variable for what the place held before.
        old: Name,
        /// How the new value is made.
        op: Atomic,
        /// It holds an integer of 32 or 64 bits, or for `Add` a float.
        place: Place,
        /// The operand.
        value: Expr,
    },
    /// Takes a value from another thread of the warp. It stands only in an entry whose groups are
    /// whole warps, and like a barrier is reached by the whole group.
    Shuffle {
        /// The variable for what is taken.
        taken: Name,
        /// How the other thread is found.
        from: Shuffle,
        /// What this thread offers: a real number of 32 or 64 bits.
        value: Expr,
        /// An integer from 0 to 31.
        by: Expr,
    },
    /// Text in the dialect that the unit is printed in, as the whole body of a called function. It
    /// touches none of its callers' memory.
    Verbatim(String),
    /// Calls an earlier function of the unit.
    Call {
        /// The variable for its result, if it has one.
        result: Option<(Name, Type)>,
        /// The function.
        function: Name,
        /// One for each parameter.
        arguments: Vec<Passed>,
    },
}

/// The head of a loop with a counter.
#[derive(Clone, Debug, Hash)]
pub struct Rounds {
    /// The counter, a variable that has a new value in each round.
    pub counter: Name,
    /// Its first value.
    pub start: Expr,
    /// What holds before each round.
    pub condition: Expr,
    /// What is done to the counter after each round.
    pub step: (Operator, Expr),
    /// How the compiler should unroll it.
    pub unroll: Unroll,
}

impl Rounds {
    /// Counts from `start` by `step`, while below `end`.
    pub fn up(
        counter: impl Into<Name>,
        start: Expr,
        end: impl Operand,
        step: impl Operand,
    ) -> Self {
        let (counter, ty) = (counter.into(), start.ty());
        Self {
            counter,
            start,
            condition: Expr::variable(counter, ty).lt(end),
            step: (Operator::Add, step.beside(ty)),
            unroll: Unroll::Freely,
        }
    }

    /// The same with a wish for unrolling.
    pub fn unrolled(self, unroll: Unroll) -> Self {
        Self { unroll, ..self }
    }
}

/// How a loop should be unrolled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unroll {
    /// As the compiler sees fit.
    Freely,
    /// Into one copy for each round.
    Fully,
    /// Into this many copies, so that 1 forbids it.
    By(usize),
}

/// What an atomic statement leaves in its place.
#[derive(Clone, Debug, Hash)]
pub enum Atomic {
    /// The sum. Integers wrap. CUDA takes a subnormal `f32` in global memory as zero.
    Add,
    /// The lesser.
    Min,
    /// The greater.
    Max,
    /// The bitwise and.
    And,
    /// The bitwise or.
    Or,
    /// The bitwise exclusive or.
    Xor,
    /// The operand.
    Exchange,
    /// The operand if the place held this, and else what it held.
    ExchangeIf(Expr),
}

/// Which thread of its warp a thread takes from. Where there is none, it takes from itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shuffle {
    /// Number `by`.
    At,
    /// Its own number, exclusive or `by`.
    Xor,
    /// The one `by` places before it.
    Before,
    /// The one `by` places after it.
    After,
}

/// One argument of a call.
#[derive(Clone, Debug, Hash)]
pub enum Passed {
    /// A value.
    Value(Expr),
    /// A place that lacks its last subscript, for a buffer in the same space.
    Buffer(Place),
}
