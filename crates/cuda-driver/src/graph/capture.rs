//! Recording the work of streams into a graph.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use smallvec::SmallVec;

use super::session::Session;
use super::temporaries::{Allocation, Temporaries};
use super::{Footprint, Graph};
use crate::memory::PoolState;
use crate::order::{self, History, Part, Span, Timeline};
use crate::raw::lock;
use crate::stream::attachment::Attachments;
use crate::{Access, Error, ErrorKind, Result, Stream};

/// A buffer leaves a vacancy alone that is more than this many times its size: it would keep large
/// buffers out, and all of the block alive if it outlived the graph.
const MOST_OVERSIZE: usize = 16;

thread_local! {
    /// Whether this thread is inside captured raw calls, and so has their capture locked.
    static IS_RECORDING: Cell<bool> = const { Cell::new(false) };
}

/// What the streams of one capture share.
pub(crate) struct Capture {
    pub(super) origin: Stream,
    /// For the body of a conditional node, the capture that the node is in.
    pub(super) outer: Option<Arc<Capture>>,
    pub(super) session: OnceLock<Weak<Session>>,
    /// A body shares those of its outer capture.
    pub(crate) attachments: Arc<Attachments>,
    /// `None` once the capture has ended.
    pub(super) recording: Mutex<Option<Recording>>,
}

#[derive(Default)]
pub(super) struct Recording {
    pub(super) uses: Uses,
    pub(super) temporaries: Temporaries,
    pub(super) forks: Vec<Stream>,
    pub(super) conditions: usize,
    /// How many of the conditions have a whole node.
    pub(super) conditional_nodes: usize,
}

/// What the captured work has used.
#[derive(Default)]
pub(super) struct Uses {
    pub(super) footprint: Footprint,
    /// The order within the graph, by resource. The resources' own histories see only replays.
    pub(super) histories: HashMap<usize, History<Arc<Timeline>>>,
}

impl Capture {
    pub(crate) fn origin(&self) -> &Stream {
        &self.origin
    }

    /// Changes what is being recorded, unless the capture has ended.
    pub(super) fn edit<R>(&self, change: impl FnOnce(&mut Recording) -> R) -> Result<R> {
        lock(&self.recording).as_mut().map(change).ok_or_else(ended)
    }

    /// As [`order::enqueue`], when some of the streams are capturing.
    pub(crate) fn enqueue(
        parts: &[Part<'_, '_>],
        calls: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let mut captures: SmallVec<[_; 1]> = (parts.iter())
            .filter_map(|(stream, _)| stream.capture_state())
            .collect();
        // They are locked in address order, so that two threads cannot deadlock.
        captures.sort_unstable_by_key(|capture| Arc::as_ptr(capture));
        captures.dedup_by_key(|capture| Arc::as_ptr(capture));
        let mut locked: SmallVec<[_; 1]> = (captures.iter())
            .map(|capture| lock(&capture.recording))
            .collect();
        let mut advance = Advance {
            streams: SmallVec::new(),
            was_recording: IS_RECORDING.replace(true),
        };
        for (capture, recording) in captures.iter().zip(&mut locked) {
            let uses = &mut recording.as_mut().ok_or_else(ended)?.uses;
            let own = parts.iter().filter(|(stream, _)| {
                (stream.capture_state()).is_some_and(|own| Arc::ptr_eq(own, capture))
            });
            for (stream, accesses) in own.clone() {
                let follow = || uses.follow_conflicts(stream, accesses);
                stream.context().with_current(follow)?;
            }
            // Noted before the calls, which may fail or panic after adding nodes.
            for (index, (stream, accesses)) in own.enumerate() {
                uses.note(stream, accesses, index == 0);
                advance.streams.push(stream);
            }
        }
        order::enqueue(parts, calls)
    }

    /// Finds a place for a buffer of `stream`, unless it has to be an ordinary one.
    pub(crate) fn allocate(
        &self,
        stream: &Stream,
        pool: &Arc<PoolState>,
        bytes: usize,
    ) -> Result<Option<Allocation>> {
        if bytes == 0 || IS_RECORDING.get() {
            return Ok(None);
        }
        let reuse = |most| {
            self.with_temporaries(|temporaries, uses| {
                let vacancies = temporaries.vacancies(pool);
                match vacancies.take(bytes, most, stream.timeline()) {
                    Some(vacancy) => temporaries.move_in(stream, uses, vacancy, bytes).map(Ok),
                    None => Ok(Err(vacancies.next_block(bytes))),
                }
            })
        };
        // The pool may wait for the device, so the capture is not locked meanwhile.
        let extend = |size| {
            let (block, start) = pool.allocate(&self.origin, size)?;
            self.with_temporaries(|temporaries, uses| {
                let span = Span::sized(start, size);
                let vacancy = temporaries.add_block(&self.origin, pool, block, span);
                temporaries.move_in(stream, uses, vacancy, bytes)
            })
        };
        let size = match reuse(bytes.saturating_mul(MOST_OVERSIZE))? {
            Some(Err(size)) => size,
            reused => return Ok(reused.and_then(Result::ok)),
        };
        match extend(size) {
            // Any vacancy will do, or else a block of the exact size.
            Err(error) if error.kind() == ErrorKind::OutOfMemory => match reuse(usize::MAX)? {
                Some(Ok(tenant)) => Ok(Some(tenant)),
                _ if size > bytes => extend(bytes),
                _ => Err(error),
            },
            extended => extended,
        }
    }

    /// Runs `work` once dropped buffers have made room, unless the capture has ended.
    fn with_temporaries<R>(
        &self,
        work: impl FnOnce(&mut Temporaries, &mut Uses) -> Result<R>,
    ) -> Result<Option<R>> {
        self.origin.context().with_current(|| {
            let mut recording = lock(&self.recording);
            let Some(Recording {
                uses, temporaries, ..
            }) = &mut *recording
            else {
                return Ok(None);
            };
            let unused_blocks = temporaries.collect(&self.origin, uses);
            let outcome = work(temporaries, uses);
            drop((recording, unused_blocks));
            outcome.map(Some)
        })
    }
}

impl Uses {
    fn follow_conflicts(&self, stream: &Stream, accesses: &[Access<'_>]) -> Result<()> {
        let timeline = stream.timeline();
        for access in accesses {
            if let Some(history) = self.histories.get(&access.resource.id()) {
                for old in history.awaited(timeline, access.span, access.writes) {
                    timeline.follow_use(&old.queue, old.ticket)?;
                }
            }
        }
        Ok(())
    }

    /// Adds the uses of the stream's next ticket, which no one else can draw meanwhile.
    fn note(&mut self, stream: &Stream, accesses: &[Access<'_>], is_first_part: bool) {
        let timeline = stream.timeline();
        let ticket = timeline.latest() + 1;
        for access in accesses.iter().filter(|access| access.span.bytes() > 0) {
            self.footprint.add(access);
            let history = self.histories.entry(access.resource.id()).or_default();
            if is_first_part {
                history.record(timeline, ticket, access.span, access.writes);
            } else {
                history.record_beside(timeline, ticket, access.span, access.writes);
            }
        }
    }
}

#[cold]
pub(super) fn ended() -> Error {
    let message = "this stream belongs to a graph capture that has ended";
    Error::new(ErrorKind::InvalidArgument, message)
}

/// Draws the tickets that were noted, however the calls end.
struct Advance<'a> {
    streams: SmallVec<[&'a Stream; 1]>,
    was_recording: bool,
}

impl Drop for Advance<'_> {
    fn drop(&mut self) {
        IS_RECORDING.set(self.was_recording);
        for stream in &self.streams {
            // Advancing may record an event.
            let _bound = stream.context().bind();
            stream.timeline().advance();
        }
    }
}

impl Stream {
    /// Records work into a graph instead of running it.
    ///
    /// `record` gets a private stream, and can [`fork`](Self::fork) more. Work on them is ordered by
    /// the memory that it uses, as ever. What cannot be replayed, such as a download into a slice
    /// or a synchronise, is refused. The capture also ends if `record` fails or panics, and this
    /// stream stays usable throughout.
    ///
    /// Allocations happen at once, on this stream. A buffer that is allocated and dropped in
    /// `record`, and that nothing outside the capture uses, is a temporary: later buffers take over
    /// its memory, so it keeps nothing from one replay to the next. Every other buffer does.
    ///
    /// ```no_run
    /// # fn main() -> cuda_driver::Result<()> {
    /// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
    /// let (mut a, mut b) = (stream.alloc::<f32>(1024)?, stream.alloc::<f32>(1024)?);
    /// let graph = stream.capture(|stream| {
    ///     stream.fill(&mut a, 1.0)?;
    ///     stream.copy(&a, &mut b)
    /// })?;
    /// graph.launch(&stream)?;
    /// # Ok(())
    /// # }
    /// ```
    pub fn capture<E: From<Error>>(
        &self,
        record: impl FnOnce(&Stream) -> Result<(), E>,
    ) -> Result<Graph, E> {
        let recorder = self.begin_capture()?;
        record(recorder.stream())?;
        Ok(recorder.finish()?.instantiate(self.context())?)
    }

    /// A new stream whose work starts after all that this one has been given so far.
    ///
    /// In a capture it records into the same graph, as a parallel branch that is joined at the end.
    pub fn fork(&self) -> Result<Stream> {
        let follow = |fork: &Stream| {
            // The ticket also stands for work that raw calls or other code enqueued.
            let own = self.timeline();
            self.context()
                .with_current(|| fork.timeline().follow(own, own.advance()))
        };
        let Some(capture) = self.capture_state() else {
            let fork = Stream::create(self.context(), self.green_context(), self.priority()?)?;
            fork.inherit_attributes(self)?;
            return follow(&fork).map(|_| fork);
        };
        let fork = capture.origin.for_capture(capture)?;
        fork.inherit_attributes(self)?;
        let mut recording = lock(&capture.recording);
        let recording = recording.as_mut().ok_or_else(ended)?;
        follow(&fork)?;
        recording.forks.push(fork.clone());
        Ok(fork)
    }
}
