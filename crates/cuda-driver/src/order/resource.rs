//! Anything that device work uses, and its release once that work is over.

use std::mem::{self, ManuallyDrop};
use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

use super::users::{Roster, Users};
use super::{Access, Span, Ticket, Timeline};
use crate::memory::PooledBlock;
use crate::{Context, Result, process};

/// What dropping a resource releases.
pub(crate) enum Backing {
    /// Nothing: it is empty or belongs to other code.
    None,
    /// Memory that is freed in stream order, without blocking.
    Pooled(PooledBlock),
    /// A stretch of another resource, which no work names and which is released after its parts.
    Part(Resource),
    /// A value that is dropped with the context current once the device has finished with it, and
    /// leaked if that wait fails. It should not hold a `Context`, which would then leak too.
    Owned(Box<dyn Send + Sync>),
}

/// A shared handle to a tracked thing. Graphs clone it to keep what they use alive.
#[derive(Clone)]
pub(crate) struct Resource(Arc<Shared>);

struct Shared {
    context: Context,
    roster: Roster,
    backing: Backing,
    exclusive: bool,
    event: bool,
}

impl Resource {
    pub(crate) fn new(context: &Context, backing: Backing) -> Self {
        Self::with(context, backing, false, false)
    }

    /// A resource whose every slice counts as a write, such as a module: kernels, which only count
    /// as reading it, may change its globals.
    pub(crate) fn exclusive(context: &Context, backing: Backing) -> Self {
        Self::with(context, backing, true, false)
    }

    /// A resource that no two calls use at once, even to read it, such as a library's handle.
    pub(crate) fn serial(context: &Context, backing: Backing) -> Self {
        Self::with(context, backing, false, true)
    }

    /// A resource whose writes order the nodes of a graph, but not whole replays. A graph that waits
    /// for an event should not wait for all of the graph that records it.
    pub(crate) fn event(context: &Context, backing: Backing) -> Self {
        Self(Arc::new(Shared {
            context: context.clone(),
            roster: Roster::new(false),
            backing,
            exclusive: false,
            event: true,
        }))
    }

    /// Whether it is memory of one of the driver's pools.
    pub(crate) fn is_pooled(&self) -> bool {
        match &self.0.backing {
            Backing::Pooled(block) => block.frees_in_stream_order(),
            Backing::Part(whole) => whole.is_pooled(),
            Backing::None | Backing::Owned(_) => false,
        }
    }

    /// Confines later work to one stream, to none (`Some(None)`), or not at all. Returns what held before.
    pub(crate) fn attach(
        &self,
        to: Option<Option<Arc<Timeline>>>,
    ) -> Option<Option<Arc<Timeline>>> {
        std::mem::replace(&mut self.roster().lock().attached, to)
    }

    pub(crate) fn is_event(&self) -> bool {
        self.0.event
    }

    /// A stretch of this memory, which was allocated at `ticket`, with a history of its own.
    pub(crate) fn part(&self, span: Span, timeline: &Arc<Timeline>, ticket: Ticket) -> Self {
        let part = Self::new(self.context(), Backing::Part(self.clone()));
        (part.roster().lock().history).record(timeline, ticket, span, true);
        part
    }

    /// A resource that all the work on `timeline` so far may have used.
    pub(crate) fn used_so_far(
        context: &Context,
        backing: Backing,
        timeline: &Arc<Timeline>,
    ) -> Self {
        let resource = Self::new(context, backing);
        (resource.roster().lock().history).record(timeline, timeline.latest(), Span::ALL, true);
        resource
    }

    fn with(context: &Context, backing: Backing, exclusive: bool, serial: bool) -> Self {
        Self(Arc::new(Shared {
            context: context.clone(),
            roster: Roster::new(serial),
            backing,
            exclusive,
            event: false,
        }))
    }

    #[inline]
    pub(crate) fn context(&self) -> &Context {
        &self.0.context
    }

    #[inline]
    pub(crate) fn is_exclusive(&self) -> bool {
        self.0.exclusive
    }

    /// Unique among live resources.
    #[inline]
    pub(crate) fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(crate) fn is_unique(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }

    /// Whether there are exactly `count` handles. If so, what was done through others is visible.
    pub(crate) fn has_handles(&self, count: usize) -> bool {
        let handles = Arc::strong_count(&self.0);
        fence(Ordering::Acquire);
        handles == count
    }

    /// Whether no work has used it after `ticket`. A history always keeps its latest use.
    pub(crate) fn is_unused_since(&self, timeline: &Arc<Timeline>, ticket: Ticket) -> bool {
        let users = self.roster().lock();
        let mut uses = users.history.uses();
        uses.all(|old| Arc::ptr_eq(&old.queue, timeline) && old.ticket <= ticket)
    }

    /// Drops this handle, on another thread if that would wait for the device.
    pub(crate) fn drop_without_blocking(self) {
        let blocks = |last: &Shared| match &last.backing {
            Backing::None => false,
            Backing::Pooled(block) => !block.frees_in_stream_order(),
            Backing::Part(_) | Backing::Owned(_) => true,
        };
        if let Some(last) = Arc::into_inner(self.0).filter(blocks) {
            process::defer(Box::new(move || drop(last)));
        }
    }

    #[inline]
    pub(super) fn roster(&self) -> &Roster {
        &self.0.roster
    }

    /// Counts the work just enqueued on `timeline` as a use, which must conflict with no other.
    pub(crate) fn record_use(&self, timeline: &Arc<Timeline>, span: Span, writes: bool) -> Ticket {
        timeline.advance();
        let mut users = self.roster().lock();
        let ticket = timeline.latest();
        users.history.record(timeline, ticket, span, writes);
        ticket
    }

    /// The uses that have to finish before any of it is read or written.
    fn pending(users: &Users, writes: bool) -> Vec<(Arc<Timeline>, Ticket)> {
        let conflicts = users.history.conflicts(Span::ALL, writes);
        let pending = conflicts.filter(|old| !old.queue.is_known_finished(old.ticket));
        pending.map(|old| (old.queue.clone(), old.ticket)).collect()
    }

    /// Whether all its uses are seen to have finished. It does not block; the context must be current.
    pub(crate) fn is_idle(&self) -> bool {
        let pending = Self::pending(&self.roster().lock(), true);
        (pending.iter()).all(|(timeline, ticket)| timeline.peek(*ticket).unwrap_or(false))
    }

    /// Keeps conflicting device work out until [`end_host_access`](Self::end_host_access), and
    /// waits for that which is already enqueued.
    pub(crate) fn begin_host_access(&self, writes: bool) -> Result<()> {
        // A callback must not wait for a claim: its holder may be waiting for that very callback.
        process::check_may_call()?;
        let claim = [Access::whole(self, writes).claim()];
        let mut users = self.roster().claim(claim.into_iter());
        let pending = users.check_host_allows(writes).map(|()| {
            *users.host_count(writes) += 1;
            Self::pending(&users, writes)
        });
        self.roster().release(users, claim);
        let pending = pending?;
        if pending.is_empty() {
            return Ok(());
        }
        let wait = || {
            pending
                .iter()
                .try_for_each(|(timeline, ticket)| timeline.wait_for_handover(*ticket))
        };
        self.context()
            .with_current(wait)
            .inspect_err(|_| self.end_host_access(writes))
    }

    pub(crate) fn end_host_access(&self, writes: bool) {
        *self.roster().lock().host_count(writes) -= 1;
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let history = self.roster.take_history();
        match mem::replace(&mut self.backing, Backing::None) {
            Backing::None => {}
            Backing::Pooled(block) => self
                .context
                .dispose(move |context| block.free(context, &history)),
            Backing::Part(whole) => {
                process::clean_up(move || whole.roster().lock().history.append(&history));
            }
            Backing::Owned(value) => self.context.dispose(move |_| {
                let value = ManuallyDrop::new(value);
                history
                    .uses()
                    .try_for_each(|old| old.queue.wait(old.ticket))?;
                drop(ManuallyDrop::into_inner(value));
                Ok(())
            }),
        }
    }
}
