//! The steps that are scheduled so far, with a journal by which the latest decisions can be undone.

use cuda_kernel_ir::ReduceOp;

use super::budget::Fit;
use super::draft::{Draft, Extent, Mark};
use super::nodes::{Entry, NodeId, StepId, VisitId};
use super::routine::RoutineStep;
use crate::error::Result;
use crate::host::require_room;

/// A bound on the host memory that a step takes, apart from what its nodes do.
const BYTES_PER_STEP: usize = 4096;

#[allow(clippy::large_enum_variant, reason = "most steps are kernels")]
pub(super) enum Scheduled {
    Draft(Draft),
    Routine(RoutineStep),
}

/// One decision about a node.
pub(super) struct Change {
    pub(super) node: NodeId,
    pub(super) step: StepId,
    /// The visit concerned and the draft as it was before, or `None` if the step was added.
    pub(super) growth: Option<(VisitId, Mark)>,
}

pub(super) struct Agenda {
    pub(super) nodes: Vec<Entry>,
    /// A step is scheduled after all that read its results, so they run in reverse.
    pub(super) steps: Vec<Scheduled>,
    /// The changes since the last cut, oldest first.
    journal: Vec<Change>,
    pub(super) parameter_bytes: usize,
}

impl Agenda {
    pub(super) fn new(nodes: Vec<Entry>) -> Self {
        let backend = nodes.first().map(|entry| entry.expr.device.backend());
        Self {
            parameter_bytes: backend.map_or(0, |backend| backend.parameter_bytes()),
            steps: Vec::with_capacity(1),
            journal: Vec::with_capacity(nodes.len().min(512) + 1),
            nodes,
        }
    }

    pub(super) fn draft(&self, step: StepId) -> Option<&Draft> {
        match &self.steps[step] {
            Scheduled::Draft(draft) => Some(draft),
            Scheduled::Routine(_) => None,
        }
    }

    pub(super) fn journal(&self) -> &[Change] {
        &self.journal
    }

    /// Adds an empty draft, for the sake of `node`.
    pub(super) fn start_draft(&mut self, node: NodeId, extent: Extent) -> Result<StepId> {
        let draft = Draft::new(self.steps.len(), extent, self.parameter_bytes);
        self.add(node, Scheduled::Draft(draft))
    }

    /// Adds a routine, for the sake of `node`.
    pub(super) fn call(&mut self, node: NodeId, routine: RoutineStep) -> Result<()> {
        for input in &routine.inputs {
            self.nodes[input.node].readers.push(self.steps.len());
        }
        for &output in &routine.outputs {
            self.nodes[output].stored = true;
        }
        self.add(node, Scheduled::Routine(routine)).map(drop)
    }

    fn add(&mut self, node: NodeId, scheduled: Scheduled) -> Result<StepId> {
        let step = self.steps.len();
        if step == self.steps.capacity() {
            require_room("planning", step.saturating_mul(2 * BYTES_PER_STEP))?;
        }
        self.steps.push(scheduled);
        self.journal.push(Change {
            node,
            step,
            growth: None,
        });
        Ok(step)
    }

    /// Makes a draft compute one of its visits of `node`, if there is room.
    pub(super) fn fuse(&mut self, node: NodeId, step: StepId, visit: VisitId) -> Fit {
        let draft = draft_mut(&mut self.steps, step);
        let growth = Some((visit, draft.mark()));
        let fit = draft.fuse(&mut self.nodes, visit, false);
        if fit == Fit::Fits {
            self.journal.push(Change { node, step, growth });
        }
        fit
    }

    /// Makes a draft compute and write `node`, if there is room. An empty draft always has room,
    /// and fails only if the node's indexes would overflow.
    pub(super) fn write(&mut self, node: NodeId, step: StepId) -> bool {
        let draft = draft_mut(&mut self.steps, step);
        let (mark, is_first) = (draft.mark(), draft.outputs.is_empty());
        let visit = draft.request_home(&mut self.nodes, node);
        if draft.fuse(&mut self.nodes, visit, is_first) != Fit::Fits {
            draft.rewind(&mut self.nodes, visit, mark);
            return false;
        }
        draft.add_output(&mut self.nodes, node, visit, None);
        let growth = Some((visit, mark));
        self.journal.push(Change { node, step, growth });
        true
    }

    /// Makes a draft write `node`, which is the reduction `op` of its operand.
    pub(super) fn reduce(&mut self, node: NodeId, step: StepId, op: ReduceOp) {
        let draft = draft_mut(&mut self.steps, step);
        let (mark, operand) = (draft.mark(), self.nodes[node].operands[0]);
        let visit = draft.request_home(&mut self.nodes, operand);
        draft.add_output(&mut self.nodes, node, visit, Some(op));
        let growth = Some((visit, mark));
        self.journal.push(Change { node, step, growth });
    }

    /// Notes that a draft's visit of `node` loads what another kernel has in a register.
    pub(super) fn borrow(&mut self, node: NodeId, step: StepId, visit: VisitId) {
        let draft = draft_mut(&mut self.steps, step);
        let growth = Some((visit, draft.mark()));
        draft.usage.borrowed += 1;
        self.journal.push(Change { node, step, growth });
    }

    /// Undoes what was decided about `last` and the nodes before it in the list.
    pub(super) fn undo(&mut self, last: NodeId) {
        while let Some(change) = self.journal.pop_if(|change| change.node <= last) {
            self.nodes[change.node].stored = false;
            if let Some((visit, mark)) = change.growth {
                draft_mut(&mut self.steps, change.step).rewind(&mut self.nodes, visit, mark);
            } else if let Some(Scheduled::Routine(routine)) = self.steps.pop() {
                for input in routine.inputs {
                    self.nodes[input.node].readers.pop();
                }
                for output in routine.outputs {
                    self.nodes[output].stored = false;
                }
            }
        }
    }

    /// Closes a draft, and makes all decisions so far final.
    pub(super) fn close(&mut self, step: StepId) {
        draft_mut(&mut self.steps, step).usage.cut = true;
        self.journal.clear();
    }
}

fn draft_mut(steps: &mut [Scheduled], step: StepId) -> &mut Draft {
    match &mut steps[step] {
        Scheduled::Draft(draft) => draft,
        Scheduled::Routine(_) => unreachable!("only drafts have visits"),
    }
}
