//! Decides which nodes are stored, and which kernel computes the others.
//!
//! It goes through the list backward, so when it comes to a node it knows every visit that the
//! node will get. The node is fused into all those drafts or into none.

use super::agenda::Agenda;
use super::budget::Fit;
use super::cut::{self, Cut};
use super::draft::{Draft, Extent, RECENT_VISITS};
use super::index::HOME;
use super::nodes::{Entry, NodeId, StepId, VisitId};
use super::routine::{RoutineStep, Siblings};
use super::spread::{SPREAD_REPEATS, is_spread};
use crate::device::DeviceKind;
use crate::error::{Result, require};
use crate::graph::{Op, Reduction};

/// A kernel may compute a node's elements this many times over, through padding or a small
/// broadcast, before storing the node is cheaper.
const CHEAP_REPEATS: usize = 4;
/// How many of the latest steps are searched for a draft that can take one more output.
const RECENT_STEPS: usize = 16;

/// The most places at which a kernel reads an array with a halo. Each takes two of its joins.
const HALO_VISITS: usize = 7;

/// Whether a concatenation only adds a thin slice to one end of what is in memory, or to each.
fn is_halo(nodes: &[Entry], node: NodeId) -> bool {
    let body = |node: NodeId| {
        let (Some(Op::Concatenate(_)), &[a, b]) = (&nodes[node].op, &nodes[node].operands[..])
        else {
            return None;
        };
        let is_thin =
            |end: NodeId| nodes[end].cheap && nodes[end].expr.len <= nodes[node].expr.len / 8;
        [(a, b), (b, a)]
            .into_iter()
            .find_map(|(end, body)| is_thin(end).then_some(body))
    };
    body(node).is_some_and(|rest| nodes[body(rest).unwrap_or(rest)].cheap)
}

struct Scheduler {
    agenda: Agenda,
    /// The first step that may take further outputs.
    first_shared: StepId,
    last_cut: Option<Cut>,
    siblings: Siblings,
}

/// Schedules the steps for `nodes`. With `lone_root`, the step that runs last has one output.
pub(super) fn schedule(nodes: Vec<Entry>, lone_root: bool) -> Result<Agenda> {
    let mut left = nodes.len();
    let mut scheduler = Scheduler {
        agenda: Agenda::new(nodes),
        first_shared: usize::from(lone_root),
        last_cut: None,
        siblings: Siblings::default(),
    };
    while let Some(node) = left.checked_sub(1) {
        left = match scheduler.decide(node)? {
            None => node,
            Some(full) => scheduler.cut(full, node) + 1,
        };
    }
    Ok(scheduler.agenda)
}

impl Scheduler {
    /// Fuses or stores one node, or else returns a draft that must be cut first.
    fn decide(&mut self, node: NodeId) -> Result<Option<StepId>> {
        let entry = &self.agenda.nodes[node];
        let must_be_stored = entry.must_be_stored();
        match entry.op {
            None => {}
            Some(Op::Routine(..)) => {
                let nodes = &mut self.agenda.nodes;
                if let Some(routine) = RoutineStep::at(nodes, node, &mut self.siblings) {
                    self.agenda.call(node, routine)?;
                }
            }
            _ if !entry.is_needed() => {}
            Some(Op::Reduce(reduction)) => self.reduce(node, reduction)?,
            Some(_) if must_be_stored || self.is_repeated(node) => self.store(node)?,
            Some(_) => match self.fuse_everywhere(node) {
                None => {}
                Some((step, Fit::Full)) => return Ok(Some(step)),
                Some(_) => self.store(node)?,
            },
        }
        Ok(None)
    }

    /// Closes the draft that has no room for `refused`, and returns the node to go on from.
    fn cut(&mut self, step: StepId, refused: NodeId) -> NodeId {
        let cut = cut::choose(&self.agenda, step, refused, self.last_cut);
        self.agenda.undo(cut.node);
        self.agenda.close(step);
        self.last_cut = Some(cut);
        cut.node
    }

    /// Whether fusing the node would do clearly more work than storing it.
    fn is_repeated(&self, node: NodeId) -> bool {
        let nodes = &self.agenda.nodes;
        let entry = &nodes[node];
        // Repeating a view or a cast costs next to nothing. If what lies beneath is costly, that is
        // stored when its turn comes, which is better unless it is the larger of the two.
        let operand_decides =
            entry.is_light() && nodes[entry.operands[0]].expr.len <= entry.expr.len;
        let is_free = match entry.op {
            // Only a thread that holds neighbours in its registers folds coordinates at no cost.
            Some(Op::Extend(_)) => self.suits_windows(entry),
            // The same goes for the checks of a halo.
            Some(Op::Concatenate(_)) => {
                entry.visits.len() <= HALO_VISITS
                    && is_halo(nodes, node)
                    && self.suits_windows(entry)
            }
            _ => entry.cheap || operand_decides,
        };
        if is_free {
            return false;
        }
        // The two passes of a variance each compute their input, so they are counted apart.
        [false, true].into_iter().any(|first_pass| {
            let drafts = (entry.visits.iter()).filter_map(|&(step, _)| self.agenda.draft(step));
            let drafts = drafts.filter(|draft| draft.extent.first_pass == first_pass);
            let (visits, points) = drafts.fold((0, 0usize), |(visits, points), draft| {
                (visits + 1, points.saturating_add(draft.points))
            });
            points > entry.expr.len * if visits == 1 { CHEAP_REPEATS } else { 1 }
                && (points > entry.expr.len * SPREAD_REPEATS || !is_spread(nodes, node))
        })
    }

    /// Whether the node's readers may be stencils on a GPU.
    fn suits_windows(&self, entry: &Entry) -> bool {
        let mut drafts = (entry.visits.iter()).filter_map(|&(step, _)| self.agenda.draft(step));
        entry.expr.device.kind() != DeviceKind::Cpu
            && drafts.all(|draft| draft.points <= entry.expr.len)
    }

    /// Fuses the node into every draft that visits it, or returns one that refuses, and why.
    fn fuse_everywhere(&mut self, node: NodeId) -> Option<(StepId, Fit)> {
        for number in (0..self.agenda.nodes[node].visits.len()).rev() {
            let (step, visit) = self.agenda.nodes[node].visits[number];
            let fit = self.agenda.fuse(node, step, visit);
            if fit != Fit::Fits {
                self.agenda.undo(node);
                return Some((step, fit));
            }
        }
        None
    }

    /// Makes an element-wise node or a view an output of some kernel.
    fn store(&mut self, node: NodeId) -> Result<()> {
        let nodes = &self.agenda.nodes;
        // The output is dense, so a reshape may as well count in its operand's shape.
        let shaped = match nodes[node].op {
            Some(Op::Reshape) => nodes[node].operands[0],
            _ => node,
        };
        let extent = Extent::new(&nodes[shaped].expr.shape, None);
        if let Some(step) = self.companion(node, &extent) {
            let visits = &self.agenda.nodes[node].visits;
            let is_used_there = visits.iter().any(|&(user, _)| user == step);
            if self.agenda.write(node, step) {
                if is_used_there {
                    self.lend(node, step);
                }
                return Ok(());
            }
        }
        let step = self.agenda.start_draft(node, extent)?;
        require!(
            self.agenda.write(node, step),
            "a view of shape {:?} reaches too far outside its source to be indexed",
            self.agenda.nodes[node].expr.shape
        );
        Ok(())
    }

    /// Counts `node` against the other drafts that load it, given that `writer` uses it too.
    ///
    /// A draft that borrows many values is following the writer's own chain from outside, and
    /// makes it store each link. So it closes, and the rest of its work moves into the writer.
    fn lend(&mut self, node: NodeId, writer: StepId) {
        for number in 0..self.agenda.nodes[node].visits.len() {
            let (step, visit) = self.agenda.nodes[node].visits[number];
            if step != writer && self.is_at_home(step, visit) {
                self.agenda.borrow(node, step, visit);
            }
        }
    }

    fn reduce(&mut self, node: NodeId, reduction: Reduction) -> Result<()> {
        let nodes = &self.agenda.nodes;
        let extent = Extent::new(&nodes[nodes[node].operands[0]].expr.shape, Some(reduction));
        let step = match self.companion(node, &extent) {
            Some(step) => step,
            None => self.agenda.start_draft(node, extent)?,
        };
        self.agenda.reduce(node, step, reduction.op);
        Ok(())
    }

    /// A draft over `extent` that can write `node` too, in time for all that read it.
    fn companion(&self, node: NodeId, extent: &Extent) -> Option<StepId> {
        let entry = &self.agenda.nodes[node];
        // With more, the draft could miss its own visit, and load what it has yet to write.
        if entry.visits.len() > RECENT_VISITS {
            return None;
        }
        let first_user = entry.visits.iter().map(|&(step, _)| step).max();
        let first_reader = entry.readers.iter().copied().max();
        let in_time = |step: StepId| {
            let suits = |&(user, visit): &(StepId, VisitId)| {
                user < step || (user == step && extent.reduced == 0 && self.is_at_home(step, visit))
            };
            first_reader < Some(step) && entry.visits.iter().all(suits)
        };
        let recent = (0..self.agenda.steps.len()).rev().take(RECENT_STEPS);
        first_user.into_iter().chain(recent).find(|&step| {
            self.agenda.draft(step).is_some_and(|draft| {
                step >= self.first_shared
                    && draft.extent == *extent
                    && draft.has_room()
                    && (Some(step) == first_user || self.belong_together(entry, draft))
                    && in_time(step)
            })
        })
    }

    /// Whether a draft that does not use `entry` should write it all the same.
    fn belong_together(&self, entry: &Entry, draft: &Draft) -> bool {
        // A routine's input is written just before the routine runs, and often needs no copy at
        // all. A concatenation would use up the joins that the draft's own work needs.
        let passes_between_kernels = |entry: &Entry| {
            !entry.must_be_stored() && !matches!(entry.op, Some(Op::Concatenate(_)))
        };
        entry.is_wanted()
            || draft.extent.reduced != 0
            || (passes_between_kernels(entry)
                && passes_between_kernels(&self.agenda.nodes[draft.outputs[0].0]))
    }

    fn is_at_home(&self, step: StepId, visit: VisitId) -> bool {
        (self.agenda.draft(step))
            .is_some_and(|draft| draft.visits[usize::from(visit)].place == HOME)
    }
}
