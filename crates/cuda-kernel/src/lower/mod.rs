//! From a kernel's description to the thread form.
//!
//! The lowering interprets the tree. Whatever is known beforehand it works out, which inlines every
//! call and closure and takes every struct apart. For the rest it adds statements.
//!
//! | word | meaning |
//! |---|---|
//! | [`Number`] | a constant or a C variable that never changes, with the range that it lies in |
//! | [`Value`] | a tree with numbers and references at its leaves |
//! | [`Place`] | what a reference points to, or a variable names |
//! | slot | storage for a value, with a C variable or array for each leaf. It takes its shape from what is stored in it. |
//! | fact | `a < b` or `a <= b`, where a branch or a check has made it so |
//! | site | a spot in the source that can panic or print |
//! | phase | statements that differ between a block's threads. All others are *uniform*. |
//!
//! For `if i < x.len() { x[i] } else { 0.0 }`, the comparison is a number that carries a fact. The
//! first arm assumes it, so the index needs no check. Each arm stores its value in one new slot, and
//! the `if` is what that slot holds.
//!
//! Safety rests on five things. `facts` and `versions` remove checks, `comparisons` keeps NVIDIA's
//! optimiser from removing the others, `barriers` places barriers, and `aliases` keeps references to
//! what rustc has checked.

mod aliases;
mod arguments;
mod arithmetic;
mod barriers;
mod buffers;
mod built_in;
mod calls;
#[cfg(feature = "array")]
mod closure;
mod comparisons;
mod entry;
mod expressions;
mod facts;
mod flow;
mod geometry;
mod number;
mod operators;
mod patterns;
mod phases;
mod places;
mod sites;
mod slots;
mod value;
mod versions;

use std::collections::HashSet;
use std::rc::Rc;

use cuda_basic_types::ErrorKind;
use cuda_kernel_ir::thread::{self, Build, Function, Memory, Name, Shape, Space, Statement};

#[cfg(feature = "array")]
pub(crate) use self::closure::{CLOSURE, Closure, lower_closure};
pub(crate) use self::entry::{Lowered, lower};
use self::facts::Known;
use self::flow::{Exit, OpenLoop};
use self::geometry::Geometry;
use self::number::Number;
use self::sites::{DONE, Reporting};
use self::slots::Home;
use self::value::{Place, Value};
use self::versions::Versioning;
use crate::Error;
use crate::describe::Description;
use crate::launch::report::Position;

/// Inlining recurses, and a debug build's frames are large.
const STACK_BYTES: usize = 256 << 20;

/// Why an expression has no value.
enum Stop {
    /// It has left, by a `break`, a `return` or a panic.
    Diverged,
    Refused(Error),
}

type Flow<T> = Result<T, Stop>;

/// One inlined call of a function or a closure.
struct Frame {
    description: Rc<Description>,
    variables: Vec<Option<Place>>,
    exits: Vec<Option<Rc<Exit>>>,
    checks_overflow: bool,
}

struct Lowering {
    /// How errors speak of what is being lowered.
    subject: String,
    /// Whether it is for CUDA alone.
    is_cuda: bool,
    /// What the statements call.
    functions: Vec<Function>,
    /// The list that is being added to.
    statements: Vec<Statement>,
    /// The memory of all slots, which is declared first so that no scope hides it.
    declarations: Vec<Memory>,
    /// It numbers names, and tells which of two events came first.
    clock: usize,
    frames: Vec<Frame>,
    position: Position,
    known: Vec<Known>,
    loops: Vec<OpenLoop>,
    /// The variables that references have been taken out of, in order.
    followed: Vec<Rc<Home>>,
    /// When the closures were made that are being called, and those that may no longer be.
    running: Vec<usize>,
    outdated: HashSet<usize>,
    versioning: Option<Versioning>,
    /// Whether any loop has a fast version.
    has_versions: bool,
    geometry: Geometry,
    reporting: Reporting,
    /// Whether this is a block kernel's code outside its phases.
    is_uniform: bool,
    /// When the phase that is being lowered began, or else 0.
    phase_began_at: usize,
    /// The labels of the phases.
    phases: Vec<Name>,
}

impl Build for Lowering {
    fn statements(&mut self) -> &mut Vec<Statement> {
        &mut self.statements
    }
}

/// Runs a lowering on a thread with a large stack.
fn with_room<T: Send>(lower: impl FnOnce() -> Flow<T> + Send) -> crate::Result<T> {
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(STACK_BYTES);
        let worker = worker.spawn_scoped(scope, lower);
        let worker = worker.map_err(|error| Error::new(ErrorKind::OutOfMemory, error))?;
        match worker.join() {
            Ok(Ok(lowered)) => Ok(lowered),
            Ok(Err(Stop::Refused(error))) => Err(error),
            Ok(Err(Stop::Diverged)) => unreachable!("the body is lowered apart"),
            Err(panic) => std::panic::resume_unwind(panic),
        }
    })
}

/// The size of an array. A lone variable lies in a register.
fn bytes(memory: &Memory) -> usize {
    let size = match memory.ty {
        thread::Type::Element(element) => element.size(),
        _ => 1,
    };
    match &memory.shape {
        Shape::Fixed(lengths) => lengths.first().map_or(0, |len| len.saturating_mul(size)),
        Shape::Buffer { .. } => 0,
    }
}

impl Lowering {
    /// `sides` are those of a block kernel's blocks.
    fn new(subject: String, sides: Option<[usize; 2]>) -> Self {
        Self {
            subject,
            is_cuda: false,
            functions: Vec::new(),
            statements: Vec::new(),
            declarations: Vec::new(),
            clock: 0,
            frames: Vec::new(),
            position: Position::default(),
            known: Vec::new(),
            loops: Vec::new(),
            followed: Vec::new(),
            running: Vec::new(),
            outdated: HashSet::new(),
            versioning: None,
            has_versions: false,
            geometry: Geometry::new(sides.unwrap_or([1, 1])),
            reporting: Reporting {
                sites: Vec::new(),
                exit: DONE.into(),
                details: None,
                prints: false,
            },
            is_uniform: sides.is_some(),
            phase_began_at: 0,
            phases: Vec::new(),
        }
    }

    /// Declares the memory that is still used after loops were lowered again. Also returns the
    /// shared and the private bytes.
    fn declare_all(&self) -> (Vec<Statement>, [usize; 2]) {
        let mut used = HashSet::new();
        for statement in &self.statements {
            statement.accesses(&mut |place, _| _ = used.insert(place.memory().name));
        }
        let (mut declared, mut totals) = (Vec::new(), [0usize; 2]);
        for memory in &self.declarations {
            if used.contains(&memory.name) {
                let total = &mut totals[usize::from(memory.space != Space::Shared)];
                *total = total.saturating_add(bytes(memory));
                let place = declared.declare(memory.clone());
                if memory.rank() == 0 {
                    declared.store(&place, 0);
                }
            }
        }
        (declared, totals)
    }

    fn tick(&mut self) -> usize {
        self.clock += 1;
        self.clock
    }

    fn new_name(&mut self, letters: &'static str) -> Name {
        (letters, self.tick()).into()
    }

    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a function is being lowered")
    }

    fn refuse<T>(&self, why: impl std::fmt::Display) -> Flow<T> {
        let at = self.position;
        self.refuse_whole(format_args!("cannot run on a device, at {at}: {why}"))
    }

    /// For what has no one spot in the source.
    fn refuse_whole<T>(&self, why: impl std::fmt::Display) -> Flow<T> {
        let message = format!("{} {why}", self.subject);
        Err(Stop::Refused(Error::new(ErrorKind::Unsupported, message)))
    }

    /// For a value of another kind than rustc's types promised.
    fn unexpected<T>(&self, wanted: &str) -> Flow<T> {
        self.refuse(format_args!(
            "expected {wanted}; trait objects, function pointers and `Deref` are not supported"
        ))
    }

    fn as_number(&self, value: Value) -> Flow<Number> {
        match value {
            Value::Number(number) => Ok(number),
            _ => self.unexpected("a number"),
        }
    }

    fn numbers(&self, values: impl IntoIterator<Item = Value>) -> Flow<Vec<Number>> {
        values
            .into_iter()
            .map(|value| self.as_number(value))
            .collect()
    }
}
