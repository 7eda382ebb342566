//! What all the kernels share: a team's place, its copies in and out, and its arithmetic.

use cuda_kernel_ir::thread::{
    Atomic, Build, Expr, Function, Memory, Name, Operand, Parameter, Place, Position, Rounds,
    Space, Statement, Type, Unroll,
};
use cuda_kernel_ir::{BinaryOp, ScalarType, UnaryOp};

use super::{FIRST_PIVOT_SLOT, Plan};
use crate::routines::dense::{Task, Triangle};

pub(super) const ENTRY: &str = "small_matrices";

/// A kernel that is being written.
pub(super) struct Tile {
    pub(super) plan: Plan,
    entry: Function,
    inputs: Vec<Place>,
    /// Those that are wanted.
    outputs: Vec<Option<Place>>,
    status: Place,
    cells: Place,
}

impl Build for Tile {
    fn statements(&mut self) -> &mut Vec<Statement> {
        &mut self.entry.body
    }
}

pub(super) fn index(value: usize) -> Expr {
    Expr::whole(Type::Index, value as u64)
}

fn variable(name: impl Into<Name>) -> Expr {
    Expr::variable(name, Type::Index)
}

/// The thread's number in its team.
pub(super) fn lane() -> Expr {
    variable("lane")
}

impl Tile {
    /// A kernel that has copied its inputs into the tile.
    pub(super) fn new(plan: Plan, inputs: usize, wanted: &[bool]) -> Self {
        let buffer =
            |name: Name, element, writable| Memory::buffer(name, element, Space::Global, writable);
        let inputs: Vec<_> = (0..inputs)
            .map(|number| buffer(("in", number).into(), plan.element, false))
            .collect();
        let outputs = wanted.iter().enumerate().map(|(number, wanted)| {
            let element = match (plan.task, number) {
                (Task::Lu, 1) => ScalarType::I64,
                (Task::Lu, 2) => plan.element.real(),
                _ => plan.element,
            };
            wanted.then(|| buffer(("out", number).into(), element, true))
        });
        let outputs: Vec<_> = outputs.collect();
        let status = buffer("status".into(), ScalarType::U32, true);

        let buffers = inputs
            .iter()
            .chain(outputs.iter().flatten())
            .chain([&status]);
        let layouts = (0..inputs.len()).flat_map(|number| {
            ["offset", "next", "down", "across"].map(|word| (word, number).into())
        });
        let numbers = [Name::from("count")].into_iter().chain(layouts);
        let parameters = (buffers.cloned().map(Parameter::Buffer))
            .chain(numbers.map(|name| Parameter::Value(name, Type::Index)));
        let mut entry = Function::entry(ENTRY, plan.group_size(), parameters.collect());

        // An odd length of a row spreads a column over all the banks.
        let cells = plan.rows * (plan.width | 1);
        let memory = Memory::fixed("cells", plan.element, Space::Shared, &[plan.teams * cells]);
        let (all, thread) = (entry.declare(memory), Expr::position(Position::Thread, 0));
        entry.define("lane", &thread % plan.lanes);
        let team = entry.define("team", thread / plan.lanes);
        entry.define("corner", &team * cells);
        // The teams beyond the batch repeat its last matrix, and store nothing.
        let own = entry.define(
            "own",
            Expr::position(Position::Group, 0) * plan.teams + team,
        );
        let count = variable("count");
        entry.define("matrix", own.lt(&count).select(own.clone(), count - 1));

        let mut tile = Self {
            plan,
            entry,
            inputs: inputs.into_iter().map(Memory::place).collect(),
            outputs: outputs
                .into_iter()
                .map(|one| one.map(Memory::place))
                .collect(),
            status: status.place(),
            cells: all,
        };
        tile.load(0, 0, plan.columns, plan.task.triangle());
        if tile.inputs.len() > 1 {
            tile.load(1, plan.columns, plan.width - plan.columns, None);
        }
        tile.barrier();
        tile
    }

    pub(super) fn finish(self) -> Function {
        self.entry
    }

    /// One element of the tile.
    pub(super) fn cell(&self, row: &Expr, column: impl Operand) -> Place {
        self.cells
            .at(variable("corner") + row * (self.plan.width | 1) + column)
    }

    /// A loop that each lane runs by itself.
    pub(super) fn each(
        &mut self,
        counter: &'static str,
        start: Expr,
        end: impl Operand,
        inside: impl FnOnce(&mut Self, Expr),
    ) {
        self.count(Rounds::up(counter, start, end, 1), inside);
    }

    /// A loop over the pivots, with a barrier after each.
    pub(super) fn for_pivots(&mut self, inside: impl FnOnce(&mut Self, Expr)) {
        let pivots = self.plan.rows.min(self.plan.columns);
        let unroll = match self.plan.is_unrolled {
            true => Unroll::Fully,
            false => Unroll::By(1),
        };
        let rounds = Rounds::up("k", index(0), pivots, 1).unrolled(unroll);
        self.count(rounds, |tile, k| {
            inside(tile, k);
            tile.barrier();
        });
    }

    /// Shares the elements of a matrix among the lanes. `inside` gets a row and a column.
    pub(super) fn share(
        &mut self,
        [rows, columns]: [usize; 2],
        inside: impl FnOnce(&mut Self, Expr, Expr),
    ) {
        let (len, lanes) = (rows * columns, self.plan.lanes);
        let rounds = Rounds::up("first", index(0), len, lanes).unrolled(Unroll::Fully);
        self.count(rounds, |tile, first| {
            let at = tile.define("at", first + lane());
            let is_inside = at.lt(len);
            let element = |tile: &mut Self| {
                let row = tile.define("row", &at / columns);
                let column = tile.define("column", &at % columns);
                inside(tile, row, column);
            };
            match len.is_multiple_of(lanes) {
                true => element(tile),
                false => tile.when(is_inside, element),
            }
        });
    }

    /// Copies an input into the tile's columns from `first` on, with zeros outside its triangle.
    fn load(&mut self, input: usize, first: usize, columns: usize, triangle: Option<Triangle>) {
        let [offset, next, down, across] =
            ["offset", "next", "down", "across"].map(|word| variable((word, input)));
        let (source, zero) = (self.inputs[input].clone(), Expr::zero(self.plan.element));
        self.block(None, |tile| {
            let start = tile.define("start", offset + variable("matrix") * next);
            let flaws = tile.mutable("flaws", index(0));
            tile.share([tile.plan.rows, columns], |tile, row, column| {
                let value = source.at(start + &row * down + &column * across).load();
                let value = match triangle {
                    None => value,
                    Some(Triangle::Lower) => row.ge(&column).select(value, zero),
                    Some(Triangle::UnitLower) => row.gt(&column).select(value, zero),
                    Some(Triangle::Upper) => row.le(&column).select(value, zero),
                };
                let value = tile.define("value", value);
                tile.store(
                    &flaws,
                    value.unary(UnaryOp::IsFinite).select(flaws.load(), 1),
                );
                tile.store(&tile.cell(&row, column + first), value);
            });
            tile.when(flaws.load().differs(0), |tile| tile.note(index(input)));
        });
    }

    fn note(&mut self, slot: Expr) {
        let (slot, matrix) = (self.status.at(slot), variable("matrix").to(ScalarType::U32));
        self.atomic("earlier", Atomic::Min, &slot, matrix);
    }

    /// Notes that the matrix has failed at a pivot, where `failed` holds.
    pub(super) fn note_pivot(&mut self, failed: Expr, pivot: &Expr) {
        self.when(failed, |tile| tile.note(pivot + FIRST_PIVOT_SLOT));
    }

    /// Gives `inside` the team's share of an output, as a function of a position in it.
    pub(super) fn with_output(
        &mut self,
        output: usize,
        len: usize,
        inside: impl FnOnce(&mut Self, &dyn Fn(Expr) -> Place),
    ) {
        if let Some(output) = self.outputs[output].clone() {
            let place = |at: Expr| output.at(variable("own") * len + at);
            self.when(variable("own").lt(variable("count")), |tile| {
                inside(tile, &place)
            });
        }
    }

    /// Writes a row-major output, with the `value` of each row and column.
    pub(super) fn write(
        &mut self,
        output: usize,
        size: [usize; 2],
        value: impl FnOnce(&Self, &Expr, &Expr) -> Expr,
    ) {
        self.with_output(output, size[0] * size[1], |tile, place| {
            tile.share(size, |tile, row, column| {
                tile.store(&place(variable("at")), value(tile, &row, &column));
            });
        });
    }
}

/// The real part.
pub(super) fn real(value: &Expr) -> Expr {
    value.parts().swap_remove(0)
}

pub(super) fn conjugate(value: Expr) -> Expr {
    match value.ty().is_float() {
        true => value,
        false => value.unary(UnaryOp::Conj),
    }
}

/// The sum of the parts' magnitudes, by which LAPACK too picks a pivot.
pub(super) fn magnitude(value: &Expr) -> Expr {
    let parts = value
        .parts()
        .into_iter()
        .map(|part| part.unary(UnaryOp::Abs));
    parts.reduce(|sum, part| sum + part).expect("a part")
}

/// `value op number` for a real number, part by part.
pub(super) fn with_real(value: &Expr, op: BinaryOp, number: &Expr) -> Expr {
    let element = value.ty().scalar().expect("a number");
    let parts = value
        .parts()
        .into_iter()
        .map(|part| part.binary(op, number));
    Expr::compose(element.into(), parts)
}

/// `from - a * b`.
pub(super) fn less_product(from: Expr, a: &Expr, b: &Expr) -> Expr {
    match from.ty().is_float() {
        true => a.unary(UnaryOp::Neg).mul_add(b, &from),
        false => from.binary(BinaryOp::Sub, &a.binary(BinaryOp::Mul, b)),
    }
}
