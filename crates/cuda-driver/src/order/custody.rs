//! Memory that goes back and forth between us and another API.

use std::fmt;

use super::{Access, Resource, Span};
use crate::{Result, Stream};

/// For `cuda-interop`: the means to lend a buffer or array to another API. While it is lent, all
/// work on it is refused, whichever view, texture or graph reaches it. It is not promised to stay.
pub struct Custody(Resource);

impl Custody {
    /// For all of the buffer or array that `memory` is part of, which it keeps alive.
    pub fn of(memory: Access<'_>) -> Self {
        Self(memory.resource.clone())
    }

    /// The same, for memory that no work has used and that the other API has now.
    pub fn of_lent(memory: Access<'_>, refusal: &'static str) -> Self {
        memory.resource.roster().lock().set_lent(Some(refusal));
        Self::of(memory)
    }

    /// Whether the other API has it.
    pub fn is_lent(&self) -> bool {
        self.0.roster().lock().is_lent()
    }

    /// Makes `stream` wait for all work on it so far. Later work fails with the message `refusal`,
    /// as does this call if it is lent already.
    pub fn lend(&self, stream: &Stream, refusal: &'static str) -> Result<()> {
        self.pass(stream, Some(refusal))
    }

    /// Allows work again, which follows all that `stream` holds now.
    pub fn take_back(&self, stream: &Stream) -> Result<()> {
        self.pass(stream, None)
    }

    /// Refuses a stream on which it cannot change hands.
    pub fn check_stream(&self, stream: &Stream) -> Result<()> {
        stream.check_not_capturing("a hand-over of memory to or from another API")?;
        (stream.context()).check_owns(self.0.context(), "the shared memory")
    }

    /// Comes before `stream` is made to wait for another API, so that whoever needs its earlier
    /// work is not held up by that wait too.
    pub fn before_waiting(stream: &Stream) -> Result<()> {
        stream.check_not_capturing("waiting for another API")?;
        (stream.context()).with_current(|| stream.timeline().cover_latest())
    }

    fn pass(&self, stream: &Stream, lent: Option<&'static str>) -> Result<()> {
        self.check_stream(stream)?;
        stream.context().with_current(|| {
            let (roster, timeline) = (self.0.roster(), stream.timeline());
            // The claim keeps other threads' work from slipping in between the waits and the change.
            let claim = [Access::whole(&self.0, true).claim()];
            let users = roster.claim(claim.into_iter());
            let allowed = lent.map_or(Ok(()), |_| users.check_host_allows(true));
            let awaited: Vec<_> = (users.history.awaited(timeline, Span::ALL, true))
                .map(|old| (old.queue.clone(), old.ticket))
                .collect();
            drop(users);
            let outcome = allowed.and_then(|()| {
                (awaited.iter()).try_for_each(|(other, at)| timeline.follow_running(other, *at))
            });
            if outcome.is_ok() {
                self.0.record_use(timeline, Span::ALL, true);
                roster.lock().set_lent(lent);
            }
            roster.release(roster.lock(), claim);
            outcome
        })
    }
}

impl fmt::Debug for Custody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_lent() { "lent" } else { "ours" })
    }
}
