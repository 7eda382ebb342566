//! The points of one thread, and the two passes over them: reading, then computing.

use rustc_hash::FxHashSet;

use super::writer::{Counter, Scope, Unrolled, Writer};
use crate::fused::{Load, ValueId};
use crate::launch::Buffer;
use crate::thread::{Build, Expr, Memory, Name, Place, Space, Type};

/// A thread's items, each a run of points.
#[derive(Clone)]
pub(super) struct Items {
    pub(super) count: usize,
    pub(super) width: usize,
    /// The axis along which runs lie. It is the fastest of its counter.
    pub(super) axis: usize,
    /// The variables that differ between items, in the order in which they are defined.
    pub(super) variables: Vec<(&'static str, Expr)>,
    /// The condition that the item is within the domain.
    pub(super) live: Expr,
    pub(super) counters: Vec<Counter>,
}

impl Items {
    /// One run that is within the domain, and whose variables the caller defines.
    pub(super) fn of_one_run(width: usize, axis: usize, counters: Vec<Counter>) -> Self {
        Self {
            count: 1,
            width,
            axis,
            variables: Vec::new(),
            live: Expr::truth(true),
            counters,
        }
    }

    pub(super) fn lanes(&self) -> Unrolled {
        Unrolled::lanes(self.width)
    }

    /// The current lane of a run.
    pub(super) fn lane(&self, run: &Place) -> Place {
        let lane = self.lanes().counter();
        lane.map_or_else(|| run.clone(), |lane| run.lane(lane))
    }

    /// One point with the same counters, for what is left over after the last whole run.
    pub(super) fn leftover(&self, counter: (&'static str, Expr), live: Expr) -> Self {
        Self {
            count: 1,
            width: 1,
            axis: self.axis,
            variables: vec![counter],
            live,
            counters: self.counters.clone(),
        }
    }

    fn scope(&self, lanes: Option<Unrolled>) -> Scope {
        Scope {
            counters: self.counters.clone(),
            lanes: lanes.map(|lanes| (self.axis, lanes)),
            known: FxHashSet::default(),
        }
    }
}

impl Writer<'_> {
    /// Adds `inside` for each item, in a block that defines its variables.
    fn each_item(&mut self, items: &Items, inside: impl FnOnce(&mut Self)) {
        let placed = |writer: &mut Self| {
            for (name, value) in &items.variables {
                writer.define(*name, value.clone());
            }
            writer.scope = items.scope(None);
            inside(writer);
        };
        match items.count {
            1 => self.block(None, placed),
            count => self.unroll(Unrolled::items(count), placed),
        }
    }

    /// Adds `inside` for each item that is within the domain.
    pub(super) fn each_live_item(&mut self, items: &Items, inside: impl FnOnce(&mut Self)) {
        self.each_item(items, |writer| writer.when(items.live.clone(), inside));
    }

    /// Adds `inside` for each point of the current item.
    pub(super) fn each_lane(&mut self, items: &Items, inside: impl FnOnce(&mut Self)) {
        self.scope = items.scope(Some(items.lanes()));
        self.unroll(items.lanes(), inside);
    }

    /// Adds `compute` for each live point, and stores the outputs with these numbers at the layout
    /// of a staged kernel, where `condition` holds. Each item starts with `start`.
    pub(super) fn each_point(
        &mut self,
        items: &Items,
        start: impl FnOnce(&mut Self),
        (outputs, condition): (&[usize], Option<Expr>),
        compute: impl FnOnce(&mut Self),
    ) {
        self.each_live_item(items, |writer| {
            start(writer);
            let runs = writer.compute_runs(items, outputs, compute);
            let Some(layout) = writer.kernel.layout().filter(|_| !runs.is_empty()) else {
                return;
            };
            writer.scope = items.scope(None);
            let store = |writer: &mut Self| {
                let position = writer.form(layout);
                writer.store_runs(items, outputs, runs, &position);
            };
            match condition {
                Some(condition) => writer.when(condition, store),
                None => writer.block(None, store),
            }
        });
    }

    /// Adds `compute` for each point of the current item, and gathers each output's run in registers.
    pub(super) fn compute_runs(
        &mut self,
        items: &Items,
        outputs: &[usize],
        compute: impl FnOnce(&mut Self),
    ) -> Vec<Expr> {
        let kernel = self.kernel;
        let value = |number: usize| kernel.structure.outputs[number].value;
        if items.width == 1 {
            self.each_lane(items, compute);
            return outputs
                .iter()
                .map(|&number| self.value(value(number)))
                .collect();
        }
        let declare = |&number: &usize| {
            let ty = Type::run(kernel.element(value(number)), items.width);
            self.declare(Memory::fixed(
                Name::from(("out", number)).and("run"),
                ty,
                Space::Private,
                &[],
            ))
        };
        let runs = Vec::from_iter(outputs.iter().map(declare));
        self.each_lane(items, |writer| {
            compute(writer);
            for (run, &number) in runs.iter().zip(outputs) {
                writer.store(&items.lane(run), writer.value(value(number)));
            }
        });
        runs.iter().map(Place::load).collect()
    }

    pub(super) fn store_runs(
        &mut self,
        items: &Items,
        outputs: &[usize],
        runs: Vec<Expr>,
        position: &Expr,
    ) {
        for (&number, run) in outputs.iter().zip(runs) {
            let element = self
                .kernel
                .element(self.kernel.structure.outputs[number].value);
            let buffer = self.output(element, Buffer::Output(number));
            self.store(&buffer.run(position, items.width), run);
        }
    }

    /// Holds these reads for every item. A lone point reads as it goes instead.
    pub(super) fn read_ahead(&mut self, items: &Items, reads: &[ValueId]) {
        if items.count * items.width > 1 && !reads.is_empty() {
            self.hold(items, reads);
        }
    }

    /// Reads these values for every item into registers.
    pub(super) fn hold(&mut self, items: &Items, reads: &[ValueId]) {
        let all = self.declare_held(items, reads);
        let places = all.iter().map(|all| Unrolled::items(items.count).pick(all));
        self.fill_held(items, reads, places.collect());
    }

    /// The load that a value is, if an item reads a run of it.
    fn run_load(&self, items: &Items, node: ValueId) -> Option<Load> {
        let moves = |address: usize| self.kernel.forms[address].step(items.axis) != 0;
        (self.analysis.load(node)).filter(|load| items.width > 1 && moves(load.address))
    }

    /// For each of these values, registers for every item.
    pub(super) fn declare_held(&mut self, items: &Items, reads: &[ValueId]) -> Vec<Place> {
        let declare = |&node: &ValueId| {
            let width = self.run_load(items, node).map_or(1, |_| items.width);
            let (ty, rounds) = (
                Type::run(self.kernel.element(node), width),
                Unrolled::items(items.count),
            );
            self.declare(Memory::fixed(
                ("read", node),
                ty,
                Space::Private,
                rounds.lengths(),
            ))
        };
        reads.iter().map(declare).collect()
    }

    /// Says that the current item finds a value in this place.
    pub(super) fn note_held(&mut self, items: &Items, node: ValueId, place: Place) {
        let own = self.run_load(items, node).map(|_| items.lane(&place));
        self.held.insert(node, own.unwrap_or(place));
    }

    /// Reads each value into its place, for every item.
    pub(super) fn fill_held(&mut self, items: &Items, reads: &[ValueId], places: Vec<Place>) {
        let (analysis, kernel) = (self.analysis, self.kernel);
        self.each_item(items, |writer| {
            let loads = reads.iter().any(|&node| analysis.load(node).is_some());
            let live = loads.then(|| writer.define("live", items.live.clone()));
            for (&node, place) in reads.iter().zip(places) {
                writer.note_held(items, node, place.clone());
                let Some(load) = writer.run_load(items, node) else {
                    let value = writer.read(node, live.as_ref());
                    writer.store(&place, value);
                    continue;
                };
                let lane = items.lane(&place);
                let padding = writer.padding(load.padding, kernel.element(node));
                writer.unroll(items.lanes(), |writer| writer.store(&lane, padding));
                let input = writer.input(load.input);
                let run = input.run(writer.form(load.address), items.width);
                let condition = writer.load_condition(load, live.as_ref());
                let condition = condition.expect("a load is made only where it is live");
                writer.when(condition, |writer| writer.store(&place, run.load()));
            }
        });
    }
}
