//! Lets a pass end the reductions of the pass before it, which saves a launch.
//!
//! Where all points make one result and there are few groups, every group of the later pass combines
//! the earlier one's totals for itself, and they all get the same bits. The first also stores what the
//! earlier pass's second entry would have.

use super::accumulator::Accumulator;
use super::analysis::Analysis;
use super::combine::share_among_warps;
use super::writer::{Writer, index};
use crate::ReduceOp;
use crate::fused::{Form, Load, Operation, Output, Pass, ValueId};
use crate::launch::Buffer;
use crate::thread::{Build, Expr, Rounds, Type};

/// The most totals, which bounds the error of adding a thread's share of them plainly.
const MOST_TOTALS: u64 = 1024;
/// The most totals that all groups together read. Beyond that, a launch is cheaper.
const MOST_READS: u64 = 1 << 18;

pub(super) struct Prologue {
    /// The later pass, which now computes what it would have loaded from the earlier.
    pub(super) pass: Pass,
    /// The values that it has taken over. Each reduction among them is a load of its totals.
    values: Vec<ValueId>,
    reductions: Vec<(ValueId, ReduceOp)>,
    /// The values that it stores, with their places among the pass's outputs.
    stored: Vec<(ValueId, usize)>,
    totals: u64,
}

impl Prologue {
    /// `earlier` has left this many `totals` of each reduction, in scratch from `first` on. The two
    /// passes number their values alike.
    pub(super) fn of(earlier: &Pass, (first, totals): (usize, u64), later: &Pass) -> Option<Self> {
        let source = &earlier.kernel;
        if source.kept() > 0 || totals > MOST_TOTALS {
            return None;
        }
        let (mut pass, all) = (later.clone(), source.reductions());
        let outputs = source.structure.outputs.iter().zip(&earlier.outputs);
        let mut stored = Vec::new();
        for (output, &buffer) in outputs.filter(|(output, _)| !output.per_point) {
            stored.push((output.value, pass.outputs.len()));
            pass.outputs.push(buffer);
        }

        let values = source.cone(stored.iter().map(|one| one.0), |value| all.contains(&value));
        let mut reductions = Vec::new();
        for &value in &values {
            let (buffer, offset) = match *source.operation(value) {
                Operation::Reduce(op, _) if !Output::new(value, Some(op)).has_position() => {
                    reductions.push((value, op));
                    (Buffer::Scratch(first + reductions.len() - 1), 0)
                }
                Operation::Load(Load {
                    input,
                    address,
                    guard: None,
                    ..
                }) => {
                    let form = &source.forms[address];
                    form.significant_steps()
                        .is_empty()
                        .then_some((earlier.inputs[input], form.offset))?
                }
                ref operation if operation.uses_coordinates() => return None,
                ref operation => {
                    pass.kernel.structure.instructions[value].operation = operation.clone();
                    continue;
                }
            };
            let kernel = &mut pass.kernel;
            let input = pass
                .inputs
                .iter()
                .position(|&known| known == buffer)
                .unwrap_or_else(|| {
                    kernel.structure.inputs.push(source.element(value));
                    pass.inputs.push(buffer);
                    pass.inputs.len() - 1
                });
            let address = Form {
                offset,
                ..Form::default()
            };
            let address =
                kernel.push_form(address.widened(kernel.domain.len() + kernel.divisors.len()));
            let load = Load {
                input,
                address,
                guard: None,
                padding: None,
            };
            kernel.structure.instructions[value].operation = Operation::Load(load);
        }
        Some(Self {
            pass,
            values,
            reductions,
            stored,
            totals,
        })
    }

    /// The analysis of its pass, given that of the later pass as it was.
    pub(super) fn analysis<'a>(&'a self, later: &Analysis<'a>) -> Analysis<'a> {
        let mut own = later.of_part(&self.pass.kernel);
        own.used.extend(&self.values);
        own.used.sort_unstable();
        own.used.dedup();
        own.continued = later.kernel;
        own
    }

    /// Whether it pays in a launch of this many groups.
    pub(super) fn pays(&self, groups: u64) -> bool {
        groups * self.totals <= MOST_READS
    }

    /// Defines every uniform value, in a group of the profile's size.
    pub(super) fn write(&self, writer: &mut Writer<'_>) {
        let (analysis, kernel) = (writer.analysis, writer.kernel);
        let (threads, thread) = (analysis.profile.group_size, index("thread"));
        let new = |&(value, op): &(ValueId, ReduceOp)| {
            Accumulator::new(kernel, value, Output::new(value, Some(op)), 1)
        };
        let accumulators = Vec::from_iter(self.reductions.iter().filter_map(new));
        accumulators.iter().for_each(|one| one.start(writer));
        let totals = writer.arguments.index("totals", self.totals);
        writer.count(
            Rounds::up("n", thread.clone(), totals, threads),
            |writer, n| {
                for one in &accumulators {
                    let load = analysis.load(one.number).expect("a load of the totals");
                    let total = writer.input(load.input).at(&n).load();
                    one.merge(writer, [total, n.clone()]);
                }
            },
        );
        let team = Expr::whole(Type::Index, threads as u64);
        share_among_warps(
            writer,
            [&team, &thread],
            threads,
            &Vec::from_iter(&accumulators),
        );
        (writer.held).extend(accumulators.iter().map(|one| (one.number, one.total())));
        writer.define_uniform_values();
        writer.when(index("group").equals(0).and(thread.equals(0)), |writer| {
            for &(value, number) in &self.stored {
                let buffer = writer.output(kernel.element(value), Buffer::Output(number));
                writer.store(&buffer.at(0), writer.value(value));
            }
        });
    }
}
