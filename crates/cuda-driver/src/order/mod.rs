//! The ordering of work between streams.
//!
//! Each stream has a [`Timeline`], which numbers the work enqueued on it. Each [`Resource`] has a
//! [`History`] of the numbers that used it, by byte range. New work is declared as a list of
//! [`Access`]es: [`enqueue`] locks their histories, makes the stream wait for conflicting uses on
//! other streams, runs the raw calls and adds the new uses, all before it unlocks.

mod access;
mod history;
mod resource;
mod timeline;
mod tracked;
mod uncontended;

use std::sync::{Arc, MutexGuard};

use smallvec::SmallVec;

pub use access::Access;
pub(crate) use access::Accesses;
pub(crate) use history::{History, Queue, Span};
pub(crate) use resource::{Backing, Resource, Users};
pub(crate) use timeline::{SpareEvents, Ticket, Timeline};
pub use tracked::Tracked;
pub(crate) use uncontended::enqueue_uncontended;

use crate::{Context, Result};

/// Work with up to this many accesses is ordered without allocating.
const USUAL_ACCESSES: usize = 12;

/// One access of a list that is sorted by resource. The first for each resource holds its lock.
pub(crate) struct Claim<'r, 'a> {
    access: &'r Access<'a>,
    users: Option<MutexGuard<'a, Users>>,
}

/// Runs `then` with every accessed resource locked. They are locked in address order, so that two
/// threads cannot deadlock.
pub(crate) fn with_claims<'r, 'a>(
    context: &Context,
    accesses: &'r [Access<'a>],
    then: impl FnOnce(&mut [Claim<'r, 'a>]) -> Result<()>,
) -> Result<()> {
    let mut claims = SmallVec::<[Claim<'r, 'a>; USUAL_ACCESSES]>::new();
    for access in accesses {
        context.check_owns(access.resource.context(), "an argument")?;
        claims.push(Claim {
            access,
            users: None,
        });
    }
    claims.sort_unstable_by_key(|claim| claim.access.resource.id());
    for same in claims.chunk_by_mut(|a, b| a.access.resource.id() == b.access.resource.id()) {
        same[0].users = Some(same[0].access.resource.users());
    }
    then(&mut claims)
}

/// Visits each access with its resource's users.
fn visit(
    claims: &mut [Claim<'_, '_>],
    mut action: impl FnMut(&Access<'_>, &mut Users) -> Result<()>,
) -> Result<()> {
    let mut current = None;
    for claim in claims {
        current = claim.users.as_deref_mut().or(current);
        if let Some(users) = &mut current {
            action(claim.access, users)?;
        }
    }
    Ok(())
}

/// Adds the new uses when dropped, since calls that fail or panic may have enqueued some work.
struct Recorder<'c, 'r, 'a> {
    claims: &'c mut [Claim<'r, 'a>],
    timeline: &'c Arc<Timeline>,
}

impl Drop for Recorder<'_, '_, '_> {
    #[inline]
    fn drop(&mut self) {
        let ticket = self.timeline.advance();
        let _ = visit(self.claims, |access, users| {
            users
                .history
                .record(self.timeline, ticket, access.span, access.writes);
            Ok(())
        });
    }
}

/// Runs `calls`, which enqueue work on `timeline`'s stream, in order. The context must be current.
pub(crate) fn enqueue(
    context: &Context,
    timeline: &Arc<Timeline>,
    accesses: &[Access<'_>],
    calls: &mut dyn FnMut() -> Result<()>,
) -> Result<()> {
    with_claims(context, accesses, |claims| {
        visit(claims, |access, users| {
            users.check_host_allows(access.writes)?;
            timeline.follow_conflicts(&users.history, access)
        })?;
        let _recorder = Recorder { claims, timeline };
        calls()
    })
}
