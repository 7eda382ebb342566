//! The progress of one stream, and the events that let others wait for it.
//!
//! A timeline outlives its stream for as long as a history names it. Every function that calls the
//! driver needs the stream's context to be current.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use cuda_sys::driver::{self as sys, CUevent_st, CUstream, CUstream_st};

use super::SpareEvents;
use super::history::Queue;
use crate::raw::{Handle, is_ready, lock};
use crate::{Error, ErrorKind, Result};

/// The number of a piece of work on its stream, counted from 1 and drawn after it is enqueued.
pub(crate) type Ticket = u64;

/// How many events a stream keeps. The oldest is then recorded again, which only moves it later.
const MOST_MARKS: usize = 64;
/// How many other streams' progress a stream remembers having waited for.
const MOST_FOLLOWED: usize = 16;
/// For how many pieces of work a stream records events once that has proved useful.
const EAGER_WORK: u32 = 128;
/// After how many waits for a stream one asks whether the awaited work is over.
const WAITS_PER_POLL: u32 = 32;

/// An event that completes no sooner than all work up to `ticket`.
#[derive(Clone, Copy)]
struct Mark {
    event: Handle<CUevent_st>,
    ticket: Ticket,
}

pub(crate) struct Timeline {
    id: u64,
    stream: Handle<CUstream_st>,
    latest: AtomicU64,
    finished: AtomicU64,
    /// An event recorded late also covers the work enqueued meanwhile, which would cost a pipeline
    /// its overlap. So once that happens, this many pieces of work get an event at once.
    eager: AtomicU32,
    /// How often other streams have waited for a use on this one.
    waits: AtomicU32,
    closed: AtomicBool,
    /// `None` once the stream may no longer be used. It is held across calls on the stream, which
    /// block while its queue is full, so only those who enqueue on this stream may wait for it.
    open: Mutex<Option<Handle<CUstream_st>>>,
    /// Oldest first.
    marks: Mutex<VecDeque<Mark>>,
    /// The timelines that this stream has waited for, and how far.
    followed: Mutex<VecDeque<(u64, Ticket)>>,
    spare: Arc<SpareEvents>,
}

impl Timeline {
    pub(crate) fn new(stream: Option<CUstream>, spare: &Arc<SpareEvents>) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            stream: Handle(stream.unwrap_or_default()),
            latest: AtomicU64::new(0),
            finished: AtomicU64::new(0),
            eager: AtomicU32::new(0),
            waits: AtomicU32::new(0),
            closed: AtomicBool::new(false),
            open: Mutex::new(stream.map(Handle)),
            marks: Mutex::default(),
            followed: Mutex::default(),
            spare: spare.clone(),
        })
    }

    /// The stream, for callers that keep it open.
    #[inline]
    pub(crate) fn stream(&self) -> CUstream {
        self.stream.0
    }

    /// The per-thread default stream's handle means another stream on every other thread, so no
    /// one else can record on it later.
    #[inline]
    fn is_per_thread(&self) -> bool {
        self.stream.0 == sys::CU_STREAM_PER_THREAD
    }

    #[inline]
    pub(crate) fn latest(&self) -> Ticket {
        self.latest.load(Ordering::Acquire)
    }

    #[inline]
    pub(crate) fn is_known_finished(&self, ticket: Ticket) -> bool {
        self.finished.load(Ordering::Acquire) >= ticket
    }

    #[inline]
    pub(crate) fn note_finished(&self, ticket: Ticket) {
        self.finished.fetch_max(ticket, Ordering::AcqRel);
    }

    /// Numbers the work that was just enqueued. It may record an event.
    #[inline]
    pub(crate) fn advance(&self) -> Ticket {
        let ticket = self.latest.fetch_add(1, Ordering::AcqRel) + 1;
        let eager = self.eager.load(Ordering::Relaxed);
        if eager > 0 || self.is_per_thread() {
            self.record_eagerly(eager);
        }
        ticket
    }

    #[inline(never)]
    fn record_eagerly(&self, eager: u32) {
        self.eager.store(eager.saturating_sub(1), Ordering::Relaxed);
        // On failure, whoever needs the event meets the error.
        let _ = self.record(&lock(&self.open));
    }

    fn record(&self, open: &MutexGuard<'_, Option<Handle<CUstream_st>>>) -> Result<Mark> {
        let stream = open.ok_or_else(lost)?;
        let oldest = {
            let mut marks = lock(&self.marks);
            let is_full = marks.len() == MOST_MARKS;
            is_full.then(|| marks.pop_front()).flatten()
        };
        let mark = Mark {
            event: oldest.map_or_else(|| self.spare.take(), |oldest| Ok(oldest.event))?,
            ticket: self.latest(),
        };
        // SAFETY: the stream stays open while its lock is held, and the event is ours.
        let recorded = unsafe { sys::cuEventRecord(mark.event.0, stream.0) };
        match (&recorded, oldest) {
            (Ok(()), _) => lock(&self.marks).push_back(mark),
            (Err(_), Some(oldest)) => lock(&self.marks).push_front(oldest),
            (Err(_), None) => self.spare.put_back([mark.event]),
        }
        recorded?;
        Ok(mark)
    }

    /// The earliest event that covers `ticket`. It stays valid while this timeline lives.
    fn find_mark(&self, ticket: Ticket) -> Option<Mark> {
        let marks = lock(&self.marks);
        let index = marks.partition_point(|mark| mark.ticket < ticket);
        marks.get(index).copied()
    }

    /// As [`find_mark`](Self::find_mark), but it records an event if there is none.
    fn cover(&self, ticket: Ticket) -> Result<Mark> {
        if let Some(mark) = self.find_mark(ticket) {
            return Ok(mark);
        }
        let open = lock(&self.open);
        match self.find_mark(ticket) {
            Some(mark) => Ok(mark),
            None if self.is_per_thread() => Err(lost()),
            None => self.record(&open),
        }
    }

    /// Leaves an event for the work so far, unless there is one or that work is over.
    pub(crate) fn cover_latest(&self) -> Result<()> {
        match self.latest() {
            ticket if self.is_known_finished(ticket) => Ok(()),
            ticket => self.cover(ticket).map(drop),
        }
    }

    /// Notes that someone waits for `ticket` while this stream has moved on.
    fn hand_over(&self, ticket: Ticket) {
        if ticket < self.latest() {
            self.eager.store(EAGER_WORK, Ordering::Relaxed);
        }
    }

    /// Makes this stream, which the caller keeps open, wait for `ticket` of another.
    /// Returns whether that took a driver call.
    pub(crate) fn follow(&self, other: &Timeline, ticket: Ticket) -> Result<bool> {
        if self.id == other.id || other.is_known_finished(ticket) {
            return Ok(false);
        }
        let covers = |&(id, known): &(u64, Ticket)| id == other.id && known >= ticket;
        if lock(&self.followed).iter().any(covers) {
            return Ok(false);
        }
        let mark = other.cover(ticket)?;
        // SAFETY: the stream is open, and `other` keeps the event.
        unsafe { sys::cuStreamWaitEvent(self.stream(), mark.event.0, 0) }?;
        let mut followed = lock(&self.followed);
        followed.retain(|&(id, _)| id != other.id);
        followed.truncate(MOST_FOLLOWED - 1);
        followed.push_front((other.id, mark.ticket));
        Ok(true)
    }

    /// As [`follow`](Self::follow), for a use that conflicts with new work, as more are likely to.
    pub(crate) fn follow_use(&self, other: &Timeline, ticket: Ticket) -> Result<()> {
        if self.follow(other, ticket)? {
            other.hand_over(ticket);
        }
        Ok(())
    }

    /// As [`follow_use`](Self::follow_use), outside a capture, where events can be asked.
    ///
    /// A wait costs the driver more, the more streams there are. So some of a crowd ask whether the
    /// work is over, which spares the rest their waits.
    pub(crate) fn follow_running(&self, other: &Timeline, ticket: Ticket) -> Result<()> {
        self.follow_use(other, ticket)?;
        let waits = other.waits.fetch_add(1, Ordering::Relaxed);
        if waits % WAITS_PER_POLL == WAITS_PER_POLL - 1 {
            // Whoever synchronises meets any error.
            _ = other.poll(ticket);
        }
        Ok(())
    }

    /// Blocks this thread until `ticket` has finished.
    pub(crate) fn wait(&self, ticket: Ticket) -> Result<()> {
        if !self.is_known_finished(ticket) {
            let mark = self.cover(ticket)?;
            // SAFETY: this timeline keeps the event.
            unsafe { sys::cuEventSynchronize(mark.event.0) }?;
            self.note_finished(mark.ticket);
        }
        Ok(())
    }

    /// As [`wait`](Self::wait), for a host that will come back for later work, as with a ring.
    pub(crate) fn wait_for_handover(&self, ticket: Ticket) -> Result<()> {
        if !self.is_known_finished(ticket) {
            self.hand_over(ticket);
        }
        self.wait(ticket)
    }

    /// Asks the driver whether `ticket` has finished.
    pub(crate) fn poll(&self, ticket: Ticket) -> Result<bool> {
        if !self.is_known_finished(ticket) {
            let mark = self.cover(ticket)?;
            // SAFETY: this timeline keeps the event.
            if !is_ready(unsafe { sys::cuEventQuery(mark.event.0) })? {
                return Ok(false);
            }
            self.note_finished(mark.ticket);
        }
        Ok(true)
    }

    /// As [`poll`](Self::poll), for a thread that must not wait behind this stream's queue: it
    /// enqueues nothing, and so may say no until the stream is idle or is given more work.
    pub(crate) fn peek(&self, ticket: Ticket) -> Result<bool> {
        if self.is_known_finished(ticket) || self.find_mark(ticket).is_some() {
            return self.poll(ticket);
        }
        self.eager.fetch_max(1, Ordering::Relaxed);
        let latest = self.latest();
        if let Ok(open) = self.open.try_lock()
            && let Some(stream) = open.filter(|_| !self.is_per_thread())
            // SAFETY: the stream stays open while its lock is held.
            && is_ready(unsafe { sys::cuStreamQuery(stream.0) })?
        {
            self.note_finished(latest);
        }
        Ok(self.is_known_finished(ticket))
    }

    /// Blocks until the stream, which the caller keeps open, is idle.
    pub(crate) fn synchronize(&self) -> Result<()> {
        let ticket = self.latest();
        // SAFETY: the stream is open.
        unsafe { sys::cuStreamSynchronize(self.stream()) }?;
        self.note_finished(ticket);
        Ok(())
    }

    /// Makes a call on the stream unless it has been closed.
    pub(crate) fn while_open<R>(&self, call: impl FnOnce(CUstream) -> R) -> Option<R> {
        let open = lock(&self.open);
        open.filter(|_| !self.is_per_thread())
            .map(|stream| call(stream.0))
    }

    /// Leaves an event for the stream's last work. The stream is not used afterwards.
    pub(crate) fn close(&self) -> Result<()> {
        let ticket = self.latest();
        let mut covered = Ok(());
        if !self.is_known_finished(ticket) && self.cover(ticket).is_err() {
            covered = self.synchronize();
        }
        self.abandon();
        covered
    }

    pub(super) fn is_closed(&self) -> bool {
        self.closed.load(Ordering::Acquire)
    }

    /// Stops using the stream, and returns it if it was open.
    pub(crate) fn abandon(&self) -> Option<CUstream> {
        self.closed.store(true, Ordering::Release);
        lock(&self.open).take().map(|stream| stream.0)
    }
}

#[cold]
fn lost() -> Error {
    let message = "earlier work cannot be waited for, because no event could be recorded after it; \
                   synchronise the context";
    Error::new(ErrorKind::Library, message)
}

impl Queue for Arc<Timeline> {
    #[inline]
    fn id(&self) -> usize {
        Arc::as_ptr(self).addr()
    }

    #[inline]
    fn is_known_past(&self, ticket: Ticket) -> bool {
        self.is_known_finished(ticket)
    }

    /// Only closed streams are asked: nothing else would ever learn that they have finished.
    fn is_past(&self, ticket: Ticket) -> bool {
        self.is_known_finished(ticket)
            || self.is_closed()
                && self.find_mark(ticket).is_some()
                && self.poll(ticket).unwrap_or(false)
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        let marks = lock(&self.marks);
        if !marks.is_empty() {
            self.spare.put_back(marks.iter().map(|mark| mark.event));
        }
    }
}
