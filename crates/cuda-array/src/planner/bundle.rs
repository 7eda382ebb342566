//! Joins reductions, and the drafts that feed them or read their results, into one kernel.
//!
//! Drafts can be bundled if they share a [`Frame`], and each reads what another writes only at its
//! own point or its own row. The kernel is [staged](cuda_kernel_ir::fused::Stages), and the back end
//! keeps its rows on the chip or takes the fewest passes. A node that only its own bundle reads is
//! no longer stored.
//!
//! With `e = (&x - x.max(Keep(1))).exp()`, the scheduler makes four drafts of `&e / e.sum(Keep(1))`:
//! the maximum, `e`, the sum and the quotient. Each joins the bundle of those before it.

use smallvec::{SmallVec, smallvec};

use super::agenda::{Agenda, Scheduled};
use super::budget::{OUTPUTS, REDUCTIONS, Usage};
use super::draft::{Draft, Role};
use super::frame::{Frame, Grain};
use super::nodes::{Entry, NodeId, StepId};

/// How many of the bundles before a draft are searched for one that it can join.
const RECENT_BUNDLES: usize = 8;
/// The most drafts in a bundle. It bounds the passes, and the temporaries that are alive together.
const DRAFTS: usize = 12;
/// The most visits of a draft that computes with results. Few of a kernel's threads may do that.
const ROW_VISITS: usize = 64;

/// Steps that run as one.
#[derive(Clone)]
pub(super) struct Bundle {
    /// In the order in which they would run. If there are several, all are drafts.
    pub(super) steps: SmallVec<[StepId; 2]>,
    /// Present if some draft reduces.
    pub(super) frame: Option<Frame>,
}

/// The agenda's steps, in the order in which they run.
pub(super) type Bundles = SmallVec<[Bundle; 2]>;

/// Bundles the steps. With `lone_root`, the last writes only the root. `keeps` says whether a node
/// would keep a buffer that it got.
pub(super) fn bundle(
    agenda: &mut Agenda,
    lone_root: bool,
    keeps: impl Fn(&Entry) -> bool,
) -> Bundles {
    let mut bundles = Bundles::new();
    for step in (0..agenda.steps.len()).rev() {
        let frame = agenda
            .draft(step)
            .and_then(|draft| Frame::of(&draft.extent));
        bundles.push(Bundle {
            steps: smallvec![step],
            frame,
        });
        let mut later = bundles.len() - 1;
        let first = later.saturating_sub(RECENT_BUNDLES);
        while let Some(joined) = (first..later).rev().find_map(|earlier| {
            let pair = [&bundles[earlier], &bundles[later]];
            let frame = common_frame(agenda, pair, lone_root)?;
            join(agenda, &mut bundles, [earlier, later], frame)
        }) {
            later = joined;
        }
    }

    for bundle in bundles.iter().filter(|bundle| bundle.steps.len() > 1) {
        let frame = bundle.frame.as_ref().expect("only a frame joins drafts");
        for node in Vec::from_iter(bundle.outputs(agenda)) {
            let entry = &mut agenda.nodes[node];
            // Results are small, and costly to make again. Where all points make one result, they
            // do not stay on the chip, and what the program holds of them is often a loop's state.
            let is_worth_keeping = entry.expr.len < frame.points() || frame.kept() == 0;
            entry.stored = entry.is_wanted()
                || users(entry).any(|step| !bundle.steps.contains(&step))
                || (is_worth_keeping && keeps(entry) && entry.is_held());
        }
    }
    bundles
}

fn users(entry: &Entry) -> impl Iterator<Item = StepId> {
    let visitors = entry.visits.iter().map(|&(step, _)| step);
    visitors.chain(entry.readers.iter().copied())
}

impl Bundle {
    pub(super) fn drafts<'a>(&self, agenda: &'a Agenda) -> impl Iterator<Item = &'a Draft> + Clone {
        self.steps.iter().filter_map(|&step| agenda.draft(step))
    }

    fn outputs(&self, agenda: &Agenda) -> impl Iterator<Item = NodeId> {
        let of_drafts = self.drafts(agenda).flat_map(|draft| &draft.outputs);
        let of_routine = match &agenda.steps[self.steps[0]] {
            Scheduled::Routine(routine) => &routine.outputs[..],
            Scheduled::Draft(_) => &[],
        };
        of_drafts
            .map(|output| output.0)
            .chain(of_routine.iter().copied())
    }

    fn reads(&self, entry: &Entry) -> bool {
        users(entry).any(|step| self.steps.contains(&step))
    }

    fn waits_for(&self, agenda: &Agenda, other: &Self) -> bool {
        other
            .outputs(agenda)
            .any(|node| self.reads(&agenda.nodes[node]))
    }

    /// The nodes of at least `len` elements that it loads.
    fn loads(&self, agenda: &Agenda, len: usize) -> impl Iterator<Item = NodeId> {
        let visits = self.drafts(agenda).flat_map(|draft| &draft.visits);
        let loads = visits.filter(|visit| matches!(visit.role, Role::Load));
        loads
            .map(|visit| visit.node)
            .filter(move |&node| agenda.nodes[node].expr.len >= len)
    }
}

/// The frame in which two bundles can be one kernel, if they can and that saves anything.
fn common_frame(agenda: &Agenda, [earlier, later]: [&Bundle; 2], lone_root: bool) -> Option<Frame> {
    let frame = match (&earlier.frame, &later.frame) {
        (Some(one), Some(other)) => (one == other).then_some(one)?,
        (one, other) => one.as_ref().or(other.as_ref())?,
    };
    for bundle in [earlier, later]
        .into_iter()
        .filter(|bundle| bundle.frame.is_none())
    {
        let draft = agenda.draft(bundle.steps[0])?;
        let suits = match frame.grain(draft)? {
            Grain::Point => true,
            Grain::Row => {
                let follows = bundle.steps == later.steps && later.waits_for(agenda, earlier);
                follows && draft.visits.len() <= ROW_VISITS
            }
        };
        if !suits || may_be_alias(agenda, draft) {
            return None;
        }
    }

    let shares_a_load = || {
        let mut loads = earlier.loads(agenda, frame.points() / 2);
        loads.any(|node| {
            later
                .loads(agenda, frame.points() / 2)
                .any(|other| other == node)
        })
    };
    let is_kept = |node: NodeId| agenda.nodes[node].is_wanted();
    let spoils_root = lone_root && later.steps.contains(&0) && earlier.outputs(agenda).any(is_kept);
    let joins = !spoils_root
        && fit_one_kernel(agenda, [earlier, later])
        && (later.waits_for(agenda, earlier) || shares_a_load())
        && reads_in_place(agenda, [earlier, later], frame);
    joins.then(|| frame.clone())
}

/// Whether a draft only moves one whole buffer, which may well take no kernel at all.
fn may_be_alias(agenda: &Agenda, draft: &Draft) -> bool {
    draft.visits.iter().all(|visit| {
        matches!(visit.role, Role::Forward | Role::Load)
            && agenda.nodes[visit.node].expr.len == draft.points
    })
}

fn fit_one_kernel(agenda: &Agenda, pair: [&Bundle; 2]) -> bool {
    let drafts = || pair.into_iter().flat_map(|bundle| bundle.drafts(agenda));
    let outputs = |reduced: bool| -> usize {
        let chosen = drafts().filter(|draft| (draft.extent.reduced != 0) == reduced);
        chosen.map(|draft| draft.outputs.len()).sum()
    };
    drafts().count() <= DRAFTS
        && outputs(true) <= REDUCTIONS
        && outputs(true) + outputs(false) <= OUTPUTS
        && Usage::fit_together(drafts(), agenda.parameter_bytes)
}

/// Whether `later` reads what `earlier` writes only at each point's own place or row.
fn reads_in_place(agenda: &Agenda, [earlier, later]: [&Bundle; 2], frame: &Frame) -> bool {
    earlier.drafts(agenda).all(|writer| {
        let own = frame.address(frame.output_grain(writer));
        writer.outputs.iter().all(|&(node, ..)| {
            let entry = &agenda.nodes[node];
            let mut visits = entry
                .visits
                .iter()
                .filter(|(step, _)| later.steps.contains(step));
            !entry.readers.iter().any(|step| later.steps.contains(step))
                && visits.all(|&(step, visit)| {
                    let draft = agenda.draft(step).expect("only drafts have visits");
                    let place = draft.indexer.place(draft.visits[usize::from(visit)].place);
                    place.guard.is_none()
                        && frame.columns(draft).apply(&place.address).as_ref() == Some(&own)
                })
        })
    })
}

/// Makes one of two bundles, unless the later waits for the earlier through a third. Those between
/// them that wait for the earlier move behind it. Returns where it now lies.
fn join(
    agenda: &Agenda,
    bundles: &mut Bundles,
    [earlier, later]: [usize; 2],
    frame: Frame,
) -> Option<usize> {
    let mut waiting: SmallVec<[usize; RECENT_BUNDLES]> = smallvec![earlier];
    for between in earlier + 1..later {
        if (waiting.iter()).any(|&one| bundles[between].waits_for(agenda, &bundles[one])) {
            waiting.push(between);
        }
    }
    if (waiting[1..].iter()).any(|&one| bundles[later].waits_for(agenda, &bundles[one])) {
        return None;
    }
    let Bundle { steps, .. } = bundles.remove(later);
    bundles[earlier].steps.extend(steps);
    bundles[earlier].frame = Some(frame);
    // Each in turn goes to the end of the stretch, which keeps their order.
    for (moved, &one) in waiting.iter().enumerate() {
        bundles[one - moved..later].rotate_left(1);
    }
    Some(later - waiting.len())
}
