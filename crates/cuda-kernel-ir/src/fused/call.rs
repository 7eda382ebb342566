//! An instruction whose code is a closure that the user wrote in Rust.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::panic::RefUnwindSafe;
use std::sync::{Arc, Mutex, PoisonError};

use super::{GuardId, ValueId};
use crate::Result;
use crate::thread::Function;

/// A function of one element of each operand, with the values that it has captured.
pub trait Callee: RefUnwindSafe + Send + Sync {
    /// A number that is the same only for callees with the same code.
    fn id(&self) -> usize;

    /// The bits of each captured number.
    fn captures(&self) -> &[u64];

    /// What a device runs.
    ///
    /// # Errors
    /// If it cannot run on one.
    fn code(&self) -> Result<&'static Code>;

    /// Computes each element of `out` on the host, or returns the message of a panic. The slices
    /// are aligned for their elements, and those beyond its operands are empty.
    fn run(&self, operands: [&[u8]; 3], out: &mut [u8]) -> Result<(), String>;
}

impl fmt::Debug for dyn Callee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Callee({:#x})", self.id())
    }
}

/// A call at each point where a guard holds. It can panic or loop for ever, so it runs nowhere else.
#[derive(Clone, Debug)]
pub struct Call {
    /// What is called.
    pub callee: Arc<dyn Callee>,
    /// At most three.
    pub operands: Vec<ValueId>,
    /// Where its captures start in [`parameters`](super::FusedKernel::parameters), each as a `u64`.
    pub first_capture: usize,
    /// Where this does not hold, the result is zero.
    pub guard: Option<GuardId>,
}

impl Call {
    fn key(&self) -> (usize, &[ValueId], usize, Option<GuardId>) {
        (
            self.callee.id(),
            &self.operands,
            self.first_capture,
            self.guard,
        )
    }
}

impl PartialEq for Call {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Call {}

impl Hash for Call {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

/// The message of a panic, from the number of its site and the bits of the values that it shows.
pub type Messages = Box<dyn Fn(u32, &[u64]) -> String + Send + Sync>;

/// A callee as statements.
pub struct Code {
    /// It takes the operands, then the captures, and then if it can panic its ticket and the
    /// [record](crate::report).
    pub(crate) function: Function,
    /// What tells it from others in the record, if it can panic.
    pub(crate) ticket: Option<u32>,
    /// A rough count of its instructions.
    pub(crate) cost: usize,
}

/// The messages of each ticket.
static MESSAGES: Mutex<Vec<&'static Messages>> = Mutex::new(Vec::new());

impl Code {
    /// `messages` is there if it can panic, and is kept until the process ends.
    pub fn new(function: Function, messages: Option<Messages>) -> Self {
        let ticket = messages.map(|messages| {
            let mut all = MESSAGES.lock().unwrap_or_else(PoisonError::into_inner);
            all.push(Box::leak(Box::new(messages)));
            all.len() as u32 - 1
        });
        let mut cost = 1;
        for statement in &function.body {
            statement.visit(&mut |_| cost += 4);
        }
        Self {
            function,
            ticket,
            cost,
        }
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.function.fmt(f)
    }
}

pub(crate) fn messages(ticket: u32) -> Option<&'static Messages> {
    let all = MESSAGES.lock().unwrap_or_else(PoisonError::into_inner);
    all.get(ticket as usize).copied()
}
