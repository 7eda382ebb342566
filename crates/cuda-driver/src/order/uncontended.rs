//! The usual case of [`enqueue`](super::enqueue), in as few instructions as a launch can bear.

use std::mem::ManuallyDrop;
use std::sync::{Arc, MutexGuard};

use super::{Access, Timeline, USUAL_ACCESSES, Users};
use crate::Context;

/// Runs `call`, which enqueues work on `timeline`'s stream and does not panic, if that needs no wait.
///
/// Locks that are only tried may be taken in any order. It gives up, before the call, on a lock that
/// is held (so on a resource named twice), on another stream's unfinished use and on any refusal.
#[inline(always)]
pub(crate) fn enqueue_uncontended<R>(
    context: &Context,
    timeline: &Arc<Timeline>,
    accesses: &[Access<'_>],
    call: impl FnOnce() -> R,
) -> Option<R> {
    // Both ways out empty the slots in use, so the others need not be visited.
    let mut slots = ManuallyDrop::new([const { None::<MutexGuard<'_, Users>> }; USUAL_ACCESSES]);
    let slots = slots.get_mut(..accesses.len())?;
    let all_free = slots.iter_mut().zip(accesses).all(|(slot, access)| {
        access.resource.try_users().is_some_and(|users| {
            let users = slot.insert(users);
            access.resource.context() == context
                && users.host_allows(access.writes)
                && timeline.is_only_user(&users.history)
        })
    });
    if !all_free {
        slots.fill_with(|| None);
        return None;
    }
    let outcome = call();
    let ticket = timeline.advance();
    for (slot, access) in slots.iter_mut().zip(accesses) {
        if let Some(mut users) = slot.take() {
            users
                .history
                .record(timeline, ticket, access.span, access.writes);
        }
    }
    Some(outcome)
}
