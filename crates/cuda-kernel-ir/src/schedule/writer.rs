//! One entry as it is built: its statements, its arguments, and what it has defined so far.

use rustc_hash::{FxHashMap, FxHashSet};

use super::analysis::Analysis;
use super::arguments::{Arguments, Grid};
use crate::error::Result;
use crate::fused::{FormId, FusedKernel, GuardId, Operation, ValueId};
use crate::launch::{Access, Buffer, Launch};
use crate::thread::{
    Build, Expr, Function, Name, Place, Position, Rounds, Statement, Type, Unroll,
};
use crate::{ElementType, ScalarType};

pub(crate) fn input_name(input: usize) -> Name {
    ("in", input).into()
}

pub(crate) fn value_name(kernel: &FusedKernel, value: ValueId) -> Name {
    match *kernel.operation(value) {
        Operation::Parameter(number) => ("p", number).into(),
        _ => ("t", value).into(),
    }
}

/// A variable that is an index. Every entry starts by defining `group` and `thread`.
pub(super) fn index(name: impl Into<Name>) -> Expr {
    Expr::variable(name, Type::Index)
}

/// A variable that counts through some axes of the domain, the last of them fastest.
#[derive(Clone)]
pub(super) struct Counter {
    pub(super) name: &'static str,
    pub(super) axes: Vec<usize>,
}

/// Something that is defined in a scope when it is first needed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Known {
    Coordinate(usize),
    Form(FormId),
    Guard(GuardId),
}

/// What places the current point, and what has been worked out from that.
#[derive(Default)]
pub(super) struct Scope {
    pub(super) counters: Vec<Counter>,
    /// The axis along which the point is some lanes further than the counters say.
    pub(super) lanes: Option<(usize, Unrolled)>,
    pub(super) known: FxHashSet<Known>,
}

/// A loop that is fully unrolled. With one round there is no loop, and no counter.
#[derive(Clone, Copy)]
pub(super) struct Unrolled {
    name: &'static str,
    pub(super) count: usize,
}

impl Unrolled {
    pub(super) fn items(count: usize) -> Self {
        Self { name: "u", count }
    }

    pub(super) fn lanes(count: usize) -> Self {
        Self { name: "v", count }
    }

    /// The runs that a thread has side by side.
    pub(super) fn pieces(count: usize) -> Self {
        Self { name: "w", count }
    }

    pub(super) fn counter(self) -> Option<Expr> {
        (self.count > 1).then(|| Expr::variable(self.name, ScalarType::I32))
    }

    /// The shape of memory with a value for each round.
    pub(super) fn lengths(&self) -> &[usize] {
        match self.count {
            1 => &[],
            _ => std::slice::from_ref(&self.count),
        }
    }

    /// This round's value, in memory of that shape.
    pub(super) fn pick(self, all: &Place) -> Place {
        self.counter()
            .map_or_else(|| all.clone(), |round| all.at(round))
    }

    /// The index that is `start` in the first round, and `step` more in each later one.
    pub(super) fn advance(self, start: Expr, step: usize) -> Expr {
        match self.counter() {
            Some(round) => start + (round * step).to(Type::Index),
            None => start,
        }
    }
}

pub(super) struct Writer<'a> {
    pub(super) analysis: &'a Analysis<'a>,
    pub(super) kernel: &'a FusedKernel,
    pub(super) arguments: Arguments<'a>,
    pub(super) scope: Scope,
    /// Where each value that was read ahead can be found.
    pub(super) held: FxHashMap<ValueId, Place>,
    /// The first form that had these steps. Later ones share its arguments, and so its arithmetic.
    pub(super) step_owners: FxHashMap<&'a [i64], FormId>,
    /// The results of each reduction that the thread keeps side by side.
    pub(super) result_lanes: usize,
    input: fn(usize) -> Buffer,
    body: Vec<Statement>,
}

impl Build for Writer<'_> {
    fn statements(&mut self) -> &mut Vec<Statement> {
        &mut self.body
    }
}

impl<'a> Writer<'a> {
    /// `input` says what to pass for the kernel's inputs.
    pub(super) fn new(analysis: &'a Analysis<'a>, input: fn(usize) -> Buffer) -> Self {
        let mut writer = Self {
            analysis,
            kernel: analysis.kernel,
            arguments: Arguments::new(analysis),
            scope: Scope::default(),
            held: FxHashMap::default(),
            step_owners: FxHashMap::default(),
            result_lanes: 1,
            input,
            body: Vec::new(),
        };
        writer.define("group", Expr::position(Position::Group, 0));
        writer.define("thread", Expr::position(Position::Thread, 0));
        writer
    }

    pub(super) fn unroll(&mut self, unrolled: Unrolled, inside: impl FnOnce(&mut Self)) {
        if unrolled.count == 1 {
            return inside(self);
        }
        let start = Expr::whole(ScalarType::I32, 0);
        let rounds = Rounds::up(unrolled.name, start, unrolled.count, 1);
        self.count(rounds.unrolled(Unroll::Fully), |writer, _| inside(writer));
    }

    /// The variable for one of the kernel's values.
    pub(super) fn value(&self, node: ValueId) -> Expr {
        Expr::variable(value_name(self.kernel, node), self.kernel.element(node))
    }

    pub(super) fn padding(&self, padding: Option<ValueId>, element: ElementType) -> Expr {
        padding.map_or_else(|| Expr::zero(element), |node| self.value(node))
    }

    pub(super) fn input(&mut self, input: usize) -> Place {
        let (element, buffer) = (self.kernel.structure.inputs[input], (self.input)(input));
        self.arguments
            .buffer(input_name(input), element, buffer, Access::Read)
    }

    /// A buffer that is written: an output, or scratch.
    pub(super) fn output(&mut self, element: ElementType, buffer: Buffer) -> Place {
        let name = match buffer {
            Buffer::Output(number) => ("out", number),
            Buffer::Scratch(number) => ("partial", number),
            Buffer::Input(_) | Buffer::Record => unreachable!("{buffer:?} is not written"),
        };
        self.arguments
            .buffer(name.into(), element, buffer, Access::Write)
    }

    pub(super) fn finish(self, name: &'static str, grid: Grid) -> Result<(Function, Launch)> {
        let (mut entry, launch) = self.arguments.finish(name, grid)?;
        entry.body = self.body;
        Ok((entry, launch))
    }
}
