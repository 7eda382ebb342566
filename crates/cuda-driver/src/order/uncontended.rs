//! The usual case of [`enqueue`](super::enqueue), in as few instructions as a launch can bear.

use std::sync::Arc;

use super::{Access, Timeline};
use crate::Context;

/// Runs `call`, which enqueues work on `timeline`'s stream and does not panic, if that needs no wait.
///
/// Claims that are only tried may be taken in any order. It gives up, before the call, on a claim
/// that conflicts with another, on a conflicting use that is unfinished, and on any refusal.
#[inline(always)]
pub(crate) fn enqueue_uncontended<R>(
    context: &Context,
    timeline: &Arc<Timeline>,
    accesses: &[Access<'_>],
    call: impl FnOnce() -> R,
) -> Option<R> {
    if accesses.len() > u64::BITS as usize {
        return None;
    }
    // A bit for each access that holds a claim, and not a repeat.
    let mut claimed = 0u64;
    for (index, access) in accesses.iter().enumerate() {
        if !(access.resource.roster()).begin_repeat(timeline, access.claim()) {
            if !try_claim(context, timeline, access) {
                give_up(timeline, &accesses[..index], claimed);
                return None;
            }
            claimed |= 1 << index;
        }
    }
    let outcome = call();
    let ticket = timeline.advance();
    for access in accesses {
        let roster = access.resource.roster();
        match claimed & 1 {
            0 => roster.end_repeat(timeline, access.claim(), Some(ticket)),
            _ => roster.record_and_release(timeline, access.claim()),
        }
        claimed >>= 1;
    }
    Some(outcome)
}

#[inline(never)]
fn try_claim(context: &Context, timeline: &Arc<Timeline>, access: &Access<'_>) -> bool {
    access.resource.context() == context
        && access.resource.roster().try_claim(access.claim(), |users| {
            users.host_allows(access.writes)
                && users.attached.is_none()
                && (users.history).is_clear_for(timeline, access.span, access.writes)
        })
}

#[inline(never)]
fn give_up(timeline: &Arc<Timeline>, taken: &[Access<'_>], claimed: u64) {
    for (index, access) in taken.iter().enumerate() {
        let roster = access.resource.roster();
        match claimed >> index & 1 {
            0 => roster.end_repeat(timeline, access.claim(), None),
            _ => roster.release(roster.lock(), [access.claim()]),
        }
    }
}
