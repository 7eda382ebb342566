//! Runs the passes that make a plan.

use smallvec::{SmallVec, smallvec};

use super::agenda::{Agenda, Scheduled};
use super::bundle::{Bundle, bundle};
use super::narrow::Narrowing;
use super::nodes::{self, Entry, NodeId};
use super::reuse::{self, Lookup};
use super::routine::Fate;
use super::step::{Destination, Origins, Plan, Step, Work};
use super::{checkpoint, emit, order, schedule, simplify, transforms};
use crate::error::Result;
use crate::graph::Expr;

/// What a plan is for.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) enum Purpose {
    /// Every stored node keeps its buffer.
    Evaluate,
    /// The same after memory ran out: nothing is stored for the sake of later evaluations.
    Retry,
    /// The steps of `Evaluate`, with no effect on later plans.
    Explain,
    /// The last step writes the one root to the caller's buffer. Only checkpoints are kept.
    Write,
    /// The same for steps that are only recorded, to run later or never. Nothing is kept.
    Capture,
    /// For a loop's [script](super::Script). Nothing is kept, and the keepers only tell which output is which root.
    Trace,
}

impl Purpose {
    fn keeps(self, entry: &Entry) -> bool {
        match self {
            Self::Evaluate | Self::Retry => !entry.temporary,
            Self::Write => entry.checkpoint,
            Self::Trace => entry.root,
            Self::Explain | Self::Capture => false,
        }
    }

    /// What becomes of the buffer that a step writes for a node.
    pub(super) fn destination(self, nodes: &[Entry], id: NodeId) -> Destination {
        let entry = &nodes[id];
        let mut keepers = SmallVec::new();
        if self.keeps(entry) {
            keepers.push(entry.expr.clone());
            keepers.extend(entry.original.clone());
        }
        Destination {
            id: Some(id),
            element: entry.expr.element,
            len: entry.expr.len,
            keepers,
        }
    }

    fn looks_ahead(self) -> bool {
        matches!(self, Self::Evaluate | Self::Explain | Self::Write)
    }

    pub(super) fn updates_history(self) -> bool {
        matches!(self, Self::Evaluate | Self::Write)
    }
}

/// The steps that compute `roots`, which have elements and are on one device.
pub(super) fn plan(roots: &[&Expr], purpose: Purpose) -> Result<Plan> {
    let mut nodes = order::with_few_live(nodes::collect(roots)?);
    let mut looks_ahead = purpose.looks_ahead() && checkpoint::choose(&mut nodes);
    let key = match reuse::look_up(&nodes, purpose) {
        Lookup::Found(saved) => {
            let steps = saved.steps(&mut nodes, purpose);
            if purpose.updates_history() {
                checkpoint::record(&nodes, |_, entry| entry.stored && purpose.keeps(entry));
            }
            let mut plan = complete(steps, &nodes, purpose, looks_ahead);
            plan.is_known = true;
            return Ok(plan);
        }
        Lookup::Wanted(key) => Some(key),
        Lookup::Unwanted => None,
    };
    let lone_root = matches!(purpose, Purpose::Write | Purpose::Capture);
    let mut agenda = schedule::schedule(nodes, lone_root)?;

    // Only a node that keeps its buffer can spare a later evaluation any work.
    let may_keep = purpose.looks_ahead() && !lone_root;
    let narrowing = Narrowing::choose(&agenda.nodes, may_keep)?;
    looks_ahead |= narrowing.declined;
    let keeps = |entry: &Entry| purpose.keeps(entry);
    let mut bundles = bundle(&mut agenda, lone_root, keeps);
    if purpose.updates_history() {
        narrowing.record(&agenda.nodes);
        checkpoint::record(&agenda.nodes, |id, entry| {
            entry.stored && purpose.keeps(entry) && !narrowing.is_partial(id)
        });
    }
    // Whether to compute parts depends on what earlier evaluations have spent.
    let key = key.filter(|_| !narrowing.is_needed() && !narrowing.declined);
    if narrowing.is_needed() {
        let nodes = narrowing.rebuild(agenda.nodes)?;
        agenda = schedule::schedule(order::with_few_live(nodes), lone_root)?;
        bundles = bundle(&mut agenda, lone_root, keeps);
    }

    let steps = bundles
        .iter()
        .map(|bundle| finish(&agenda, bundle, purpose));
    let steps = transforms::fuse(steps.collect(), &agenda.nodes, purpose);
    if let Some(key) = key {
        reuse::save(key, &agenda.nodes, &steps);
    }
    Ok(complete(steps, &agenda.nodes, purpose, looks_ahead))
}

fn complete(steps: Vec<Step>, nodes: &[Entry], purpose: Purpose, mut looks_ahead: bool) -> Plan {
    if purpose.updates_history() {
        for &lost in steps.iter().flat_map(|step| &step.origins.lost) {
            let keepers = purpose.destination(nodes, lost).keepers;
            keepers.iter().for_each(|keeper| keeper.history.spend(1));
        }
    }
    looks_ahead |= (steps.iter().flat_map(|step| &step.outputs)).any(|output| output.id.is_none());
    Plan {
        steps,
        nodes: nodes.len(),
        looks_ahead,
        is_known: false,
    }
}

fn finish(agenda: &Agenda, bundle: &Bundle, purpose: Purpose) -> Step {
    let nodes = &agenda.nodes[..];
    let destination = |id: NodeId| purpose.destination(nodes, id);
    let (work, origins, outputs, is_alias) = match &agenda.steps[bundle.steps[0]] {
        Scheduled::Draft(draft) => {
            let (kernel, origins) = match (&bundle.frame, bundle.steps.len()) {
                (Some(frame), 2..) => {
                    emit::staged(nodes, &Vec::from_iter(bundle.drafts(agenda)), frame)
                }
                _ => emit::kernel(nodes, draft),
            };
            let outputs = bundle.drafts(agenda).flat_map(|draft| &draft.outputs);
            let outputs = outputs.filter(|output| nodes[output.0].stored);
            let is_alias = simplify::is_plain_copy(&kernel)
                && nodes[origins.inputs[0]].expr.len == draft.points;
            let outputs = outputs.map(|output| destination(output.0)).collect();
            (Work::Kernel(kernel), origins, outputs, is_alias)
        }
        Scheduled::Routine(routine) => {
            let look_ahead = matches!(purpose, Purpose::Evaluate | Purpose::Explain);
            let (call, fates) = routine.call(nodes, look_ahead);
            let outputs = fates.into_iter().map(|fate| match fate {
                Fate::Listed(id) => destination(id),
                Fate::Held(expr) => Destination {
                    id: None,
                    element: expr.element,
                    len: expr.len,
                    keepers: smallvec![expr],
                },
            });
            let origins = Origins {
                inputs: routine.inputs.iter().map(|input| input.node).collect(),
                routine: routine.outputs.first().copied(),
                ..Origins::default()
            };
            (Work::Routine(call), origins, outputs.collect(), false)
        }
    };
    Step {
        work,
        inputs: origins
            .inputs
            .iter()
            .map(|&id| nodes[id].source(id))
            .collect(),
        outputs,
        is_alias,
        origins,
    }
}
