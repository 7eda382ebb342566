//! The running result of one reduction in one thread.

use super::writer::{Unrolled, Writer};
use crate::fused::{FusedKernel, Operation, Output, ValueId};
use crate::ops::identity;
use crate::thread::{Build, Expr, Helper, Memory, Name, Place, Shuffle, Space, Type};
use crate::{BinaryOp, ReduceOp, ScalarType};

pub(super) struct Accumulator {
    /// That of its output, or in a staged kernel that of its instruction.
    pub(super) number: usize,
    output: Output,
    pub(super) op: ReduceOp,
    pub(super) scalar: ScalarType,
    /// The results that the thread keeps side by side.
    lanes: Unrolled,
}

/// The position of a result that has seen no value.
fn nowhere() -> Expr {
    Expr::whole(Type::Index, -1)
}

impl Accumulator {
    pub(super) fn all(kernel: &FusedKernel, width: usize) -> Vec<Self> {
        let outputs = kernel.structure.outputs.iter().enumerate();
        let outputs =
            outputs.filter_map(|(number, &output)| Self::new(kernel, number, output, width));
        let staged = kernel.reductions().into_iter();
        outputs
            .chain(staged.map(|id| Self::of_instruction(kernel, id, width)))
            .collect()
    }

    pub(super) fn new(
        kernel: &FusedKernel,
        number: usize,
        output: Output,
        width: usize,
    ) -> Option<Self> {
        Some(Self {
            number,
            output,
            op: output.reduction?,
            scalar: kernel.element(output.value).scalar,
            lanes: Unrolled::lanes(width),
        })
    }

    fn of_instruction(kernel: &FusedKernel, id: ValueId, width: usize) -> Self {
        let &Operation::Reduce(op, [value, position]) = kernel.operation(id) else {
            unreachable!("value {id} is a reduction");
        };
        let position = (position != value).then_some(position);
        let output = Output {
            position,
            ..Output::new(value, Some(op))
        };
        Self::new(kernel, id, output, width).expect("it has a reduction")
    }

    /// The value of an instruction that reduces, in a thread that has the whole result.
    pub(super) fn result(kernel: &FusedKernel, id: ValueId, width: usize) -> Expr {
        let one = Self::of_instruction(kernel, id, width);
        match one.has_position() {
            true => one.position().load().to(ScalarType::I64),
            false => one.total().load(),
        }
    }

    pub(super) fn has_position(&self) -> bool {
        self.output.has_position()
    }

    /// A float sum is added up in short batches, and keeps what adding each batch rounded away.
    fn is_compensated(&self) -> bool {
        self.op == ReduceOp::Sum && self.scalar.real().is_float()
    }

    /// The bytes of shared memory for each thread.
    pub(super) fn local_bytes(&self) -> usize {
        self.lanes.count * (self.scalar.size() + 8 * usize::from(self.has_position()))
    }

    fn private(&self, word: &'static str, ty: Type) -> Memory {
        Memory::fixed(
            (word, self.number),
            ty,
            Space::Private,
            self.lanes.lengths(),
        )
    }

    /// The current lane of `total`, `batch` or `carry`.
    fn own(&self, word: &'static str) -> Place {
        self.lanes
            .pick(&self.private(word, self.scalar.into()).place())
    }

    pub(super) fn total(&self) -> Place {
        self.own("total")
    }

    pub(super) fn position(&self) -> Place {
        self.lanes
            .pick(&self.private("position", Type::Index).place())
    }

    fn declare(&self, writer: &mut Writer<'_>, word: &'static str, start: Expr) {
        let all = writer.declare(self.private(word, start.ty()));
        writer.unroll(self.lanes, |writer| {
            writer.store(&self.lanes.pick(&all), start)
        });
    }

    fn declare_value(&self, writer: &mut Writer<'_>, word: &'static str) {
        self.declare(writer, word, Expr::constant(identity(self.op, self.scalar)));
    }

    pub(super) fn start(&self, writer: &mut Writer<'_>) {
        self.declare_value(writer, "total");
        if self.has_position() {
            self.declare(writer, "position", nowhere());
        } else if self.is_compensated() {
            self.declare_value(writer, "carry");
        }
    }

    pub(super) fn start_batch(&self, writer: &mut Writer<'_>) {
        if self.is_compensated() {
            self.declare_value(writer, "batch");
        }
    }

    /// Takes in the current point, which is number `position` of those reduced.
    pub(super) fn add_point(&self, writer: &mut Writer<'_>, position: &Expr, in_order: bool) {
        let total = self.own(if self.is_compensated() {
            "batch"
        } else {
            "total"
        });
        let value = writer.value(self.output.value);
        match self.output.position {
            Some(node) => {
                let position = writer.value(node).to(Type::Index);
                self.combine(writer, &total, &value, &position, false);
            }
            None => self.combine(writer, &total, &value, position, in_order),
        }
    }

    pub(super) fn end_batch(&self, writer: &mut Writer<'_>) {
        if !self.is_compensated() {
            return;
        }
        let [total, batch, carry] = ["total", "batch", "carry"].map(|word| self.own(word));
        let sum = total.load().binary(BinaryOp::Add, &batch.load());
        let lost = Expr::helper(
            Helper::Lost(self.scalar),
            [total.load(), batch.load(), sum.clone()],
        );
        writer.unroll(self.lanes, |writer| {
            writer.store(&batch, batch.load().binary(BinaryOp::Add, &carry.load()));
            writer.store(&carry, lost);
            writer.store(&total, sum);
        });
    }

    /// `in_order` says that `position` is beyond every one that this total has seen.
    fn combine(
        &self,
        writer: &mut Writer<'_>,
        total: &Place,
        value: &Expr,
        position: &Expr,
        in_order: bool,
    ) {
        let op = match self.op {
            ReduceOp::Sum => BinaryOp::Add,
            ReduceOp::Product => BinaryOp::Mul,
            ReduceOp::Min | ReduceOp::ArgMin => BinaryOp::Min,
            ReduceOp::Max | ReduceOp::ArgMax => BinaryOp::Max,
        };
        let so_far = total.load();
        if !self.has_position() {
            return writer.store(total, so_far.binary(op, value));
        }
        // A NaN beats every number, and nothing beats a NaN.
        let beats = |a: &Expr, b: &Expr| match (self.scalar.is_float(), op == BinaryOp::Min) {
            (true, true) => (!b.le(a)).and(b.equals(b)),
            (true, false) => (!b.ge(a)).and(b.equals(b)),
            (false, true) => a.lt(b),
            (false, false) => a.gt(b),
        };
        let best = self.position();
        let wins_a_tie = match in_order {
            true => best.load().equals(nowhere()),
            false => (!beats(&so_far, value)).and(position.lt(best.load())),
        };
        writer.when(beats(value, &so_far).or(wins_a_tie), |writer| {
            writer.store(total, value);
            writer.store(&best, position);
        });
    }

    /// The shared memory for the totals of a group, and that for their positions.
    fn shared(&self, threads: usize) -> [Memory; 2] {
        let lengths = [self.lanes.count * threads];
        [("totals", self.scalar.into()), ("positions", Type::Index)]
            .map(|(word, ty)| Memory::fixed((word, self.number), ty, Space::Shared, &lengths))
    }

    pub(super) fn declare_shared(&self, writer: &mut Writer<'_>, threads: usize) {
        let [totals, positions] = self.shared(threads);
        writer.declare(totals);
        if self.has_position() {
            writer.declare(positions);
        }
    }

    fn slots(&self, thread: Expr, threads: usize) -> [Place; 2] {
        let slot = self.lanes.advance(thread, threads);
        self.shared(threads).map(|all| all.place().at(&slot))
    }

    /// Puts the result where another thread can take it.
    pub(super) fn give(&self, writer: &mut Writer<'_>, to: &Expr, threads: usize) {
        let [total, position] = self.slots(to.clone(), threads);
        writer.store(&total, self.total().load());
        if self.has_position() {
            writer.store(&position, self.position().load());
        }
    }

    /// Combines the result with one that was given.
    pub(super) fn take(&self, writer: &mut Writer<'_>, from: &Expr, threads: usize) {
        self.merge(
            writer,
            self.slots(from.clone(), threads).map(|slot| slot.load()),
        );
    }

    /// Replaces the result with one that was given.
    pub(super) fn adopt(&self, writer: &mut Writer<'_>, from: &Expr, threads: usize) {
        self.replace(
            writer,
            self.slots(from.clone(), threads).map(|slot| slot.load()),
        );
    }

    pub(super) fn merge(&self, writer: &mut Writer<'_>, [value, position]: [Expr; 2]) {
        self.combine(writer, &self.total(), &value, &position, false);
    }

    pub(super) fn replace(&self, writer: &mut Writer<'_>, [value, position]: [Expr; 2]) {
        writer.store(&self.total(), value);
        if self.has_position() {
            writer.store(&self.position(), position);
        }
    }

    /// The total and the position of another thread of the warp.
    pub(super) fn shuffled(&self, writer: &mut Writer<'_>, from: Shuffle, by: &Expr) -> [Expr; 2] {
        let name = Name::from(("other", self.number));
        let part = |(number, part): (usize, Expr)| {
            let ty = part.ty();
            let word = if ty.is_word() {
                part
            } else {
                part.to(ScalarType::I32)
            };
            let taken = writer.shuffle(name.and(("", number)), word, from, by);
            if ty.is_condition() {
                taken.differs(0)
            } else {
                taken
            }
            .to(ty)
        };
        let parts = self.total().load().parts().into_iter().enumerate();
        let total = Expr::compose(self.scalar.into(), parts.map(part));
        let position = match self.has_position() {
            true => writer.shuffle(name.and("at"), self.position().load(), from, by),
            false => nowhere(),
        };
        [total, position]
    }
}
