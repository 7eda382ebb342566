//! Enqueueing work on one or several streams, in order.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Access, Ticket, Timeline, USUAL_ACCESSES};
use crate::{Result, Stream};

/// A stream, and what its share of some work accesses.
pub(crate) type Part<'p, 'a> = (&'p Stream, &'p [Access<'a>]);

/// One access, and the index of its part.
type Entry<'p, 'a> = (&'p Access<'a>, usize);

/// Runs `calls`, which enqueue work on the parts' streams, in order. The first stream's context
/// must be current, and each access must be of its stream's context.
///
/// Work that is captured does not run yet, and its capture orders it. Here it only claims the
/// handles that one thread may use at a time.
pub(crate) fn enqueue(parts: &[Part<'_, '_>], calls: &mut dyn FnMut() -> Result<()>) -> Result<()> {
    let mut entries = SmallVec::<[Entry<'_, '_>; USUAL_ACCESSES]>::new();
    for (index, (stream, accesses)) in parts.iter().enumerate() {
        for access in *accesses {
            if !stream.is_capturing() || access.resource.roster().serial {
                entries.push((access, index));
            }
        }
    }
    // Resources are claimed in address order, so that two threads cannot deadlock.
    entries.sort_unstable_by_key(|(access, part)| (access.resource.id(), *part));

    let mut claims = Claims {
        parts,
        entries: &[],
        called: false,
    };
    let mut waits = SmallVec::<[(usize, Arc<Timeline>, Ticket); 4]>::new();
    for same in by_resource(&entries) {
        let wanted = same.iter().map(|(access, _)| access.claim());
        let users = same[0].0.resource.roster().claim(wanted);
        claims.entries = &entries[..claims.entries.len() + same.len()];
        for &(access, part) in same {
            let stream = parts[part].0;
            if !stream.is_capturing() {
                users.check_host_allows(access.writes)?;
                users.check_attached(stream.timeline())?;
                let awaited =
                    (users.history).awaited(stream.timeline(), access.span, access.writes);
                awaited.for_each(|old| waits.push((part, old.queue.clone(), old.ticket)));
            }
        }
    }
    for (part, other, ticket) in waits {
        let stream = parts[part].0;
        let follow = || stream.timeline().follow_running(&other, ticket);
        match part {
            0 => follow(),
            _ => stream.context().with_current(follow),
        }?;
    }
    claims.called = true;
    calls()
}

fn by_resource<'e, 'p, 'a>(
    entries: &'e [Entry<'p, 'a>],
) -> impl Iterator<Item = &'e [Entry<'p, 'a>]> {
    entries.chunk_by(|(a, _), (b, _)| a.resource.id() == b.resource.id())
}

/// The claims taken so far. The new uses are added when it is dropped, since calls that fail or
/// panic may have enqueued some work.
struct Claims<'c, 'p, 'a> {
    parts: &'c [Part<'p, 'a>],
    entries: &'c [Entry<'p, 'a>],
    called: bool,
}

impl Drop for Claims<'_, '_, '_> {
    #[inline]
    fn drop(&mut self) {
        let ran = |stream: &Stream| self.called && !stream.is_capturing();
        for (index, (stream, _)) in self.parts.iter().enumerate() {
            if ran(stream) {
                // Advancing may record an event.
                let _bound = (index > 0).then(|| stream.context().bind());
                stream.timeline().advance();
            }
        }
        for same in by_resource(self.entries) {
            let (first, first_part) = same[0];
            let roster = first.resource.roster();
            let mut users = roster.lock();
            for &(access, part) in same.iter().filter(|(_, part)| ran(self.parts[*part].0)) {
                let timeline = self.parts[part].0.timeline();
                // Read under the lock, so that threads which share a stream record rising tickets.
                let (ticket, history) = (timeline.latest(), &mut users.history);
                if part == first_part {
                    history.record(timeline, ticket, access.span, access.writes);
                } else {
                    history.record_beside(timeline, ticket, access.span, access.writes);
                }
            }
            roster.release(users, same.iter().map(|(access, _)| access.claim()));
        }
    }
}
