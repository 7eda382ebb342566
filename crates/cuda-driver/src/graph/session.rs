//! The beginning and the end of a capture.

use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::{fmt, iter, mem, ptr};

use cuda_sys::driver::{self as sys, CUgraph, CUstreamCaptureMode};

use super::capture::{Recording, ended};
use super::damage::Damage;
use super::{Capture, Footprint, Graph, Nodes, Template};
use crate::context::ThreadId;
use crate::error::refuse;
use crate::order::Ticket;
use crate::raw::{lock, output};
use crate::stream::attachment::Attached;
use crate::{Context, Result, Stream, process};

/// Other modes would make this thread, or all, fail when they allocate or wait.
const MODE: CUstreamCaptureMode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;

/// A capture in progress, from [`Stream::begin_capture`]. Dropping it discards what was recorded.
#[must_use = "work is recorded on its `stream`, and `end` gives the graph"]
pub struct Recorder {
    /// `None` once it has ended.
    session: Option<Arc<Session>>,
    /// The latest work of the stream that it began on, at that time.
    began_after: Ticket,
}

impl Stream {
    /// [`capture`](Self::capture), for code that cannot put its work in one closure.
    ///
    /// Only work on the recorder's [`stream`](Recorder::stream) is recorded. This stream goes on
    /// running what it is given.
    ///
    /// ```no_run
    /// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
    /// let mut x = stream.alloc::<f32>(1024)?;
    /// let recorder = stream.begin_capture()?;
    /// recorder.stream().fill(&mut x, 1.0)?;
    /// recorder.end()?.launch(&stream)?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "cuStreamBeginCapture")]
    pub fn begin_capture(&self) -> Result<Recorder> {
        self.check_not_capturing("another capture")?;
        Ok(Recorder {
            // SAFETY: there is no body.
            session: Some(unsafe { Session::begin(self, None) }?),
            began_after: self.timeline().latest(),
        })
    }
}

impl Recorder {
    /// The stream whose work is recorded. It and its clones refuse work once the capture has ended.
    pub fn stream(&self) -> &Stream {
        &self.session.as_ref().expect("it has not ended").stream
    }

    /// Ends the capture, and makes its graph ready to launch. It fails if nothing was recorded while the
    /// stream that it began on was given work, which was then most likely meant for the graph.
    #[doc(alias = "cuStreamEndCapture", alias = "end_capture")]
    pub fn end(self) -> Result<Graph> {
        let origin = self.stream().running().clone();
        let has_run_work = origin.timeline().latest() > self.began_after;
        let graph = self.finish()?.instantiate(origin.context())?;
        if has_run_work && graph.node_count()? == 0 {
            refuse!(
                "nothing was recorded, and the work that was given to the stream itself has been run; \
                 give it to the recorder's `stream()`"
            );
        }
        Ok(graph)
    }

    /// Ends the capture, and makes `graph` replay it instead, as [`Graph::recapture`] does. Returns
    /// whether the graph was updated in place.
    ///
    /// ```no_run
    /// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
    /// let mut x = stream.alloc::<f32>(1024)?;
    /// let mut graph = stream.capture(|stream| stream.fill(&mut x, 0.0))?;
    /// let recorder = stream.begin_capture()?;
    /// recorder.stream().fill(&mut x, 1.0)?;
    /// recorder.end_into(&mut graph)?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    pub fn end_into(self, graph: &mut Graph) -> Result<bool> {
        (self.stream().context()).check_owns(graph.context(), "the graph")?;
        graph.become_recorded(self.finish()?)
    }

    pub(super) fn finish(mut self) -> Result<Recorded> {
        process::check_may_call()?;
        let stream = self.stream().clone();
        let (template, recording) = self.session.take().expect("it has not ended").finish()?;
        Ok(Recorded {
            template: template.expect("only a body has no graph of its own"),
            footprint: recording.uses.footprint,
            // Only now can no other thread add work that needs one.
            attached: stream.attachments().all(),
            has_conditions: recording.conditions > 0,
        })
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        if let Some(session) = self.session.take() {
            process::clean_up(move || drop(session));
        }
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Recorder").field(self.stream()).finish()
    }
}

/// A graph that is not executable yet.
pub(super) struct Recorded {
    pub(super) template: Arc<Template>,
    pub(super) footprint: Footprint,
    pub(super) attached: Attached,
    pub(super) has_conditions: bool,
}

impl Recorded {
    pub(super) fn instantiate(self, context: &Context) -> Result<Graph> {
        let graph = Graph::instantiate(context, self.template, self.footprint, Nodes::default());
        match graph {
            Ok(graph) => Ok(Graph {
                attached: self.attached,
                has_conditions: self.has_conditions,
                ..graph
            }),
            Err(error) if self.has_conditions && error.code().is_some() => Err(error.noting(
                "; the body of a conditional node can hold only kernels, fills, copies of device or \
                 pinned memory, and graphs of these",
            )),
            Err(error) => Err(error),
        }
    }
}

/// A stream that the driver is capturing. The capture is ended when this is dropped.
pub(super) struct Session {
    pub(super) stream: Stream,
    capture: Arc<Capture>,
    thread: ThreadId,
    /// For a body, the session of the graph that owns it, which must not end first.
    outer: Option<Arc<Session>>,
    damage: Mutex<Damage>,
}

impl Session {
    /// The one that a capture belongs to.
    pub(super) fn of(capture: &Capture) -> Result<Arc<Self>> {
        (capture.session.get().and_then(Weak::upgrade)).ok_or_else(ended)
    }

    /// Starts recording a new graph, or the body of a conditional node.
    ///
    /// # Safety
    /// A body is an empty graph that belongs to a node of that session's graph.
    pub(super) unsafe fn begin(
        origin: &Stream,
        body: Option<(&Arc<Self>, CUgraph)>,
    ) -> Result<Arc<Self>> {
        let mut recording = Recording::default();
        if let Some(green) = origin.green_context() {
            recording.uses.footprint.add(&green.access());
        }
        let outer = body.map(|(outer, _)| outer.clone());
        let capture = Arc::new(Capture {
            origin: origin.clone(),
            outer: outer.as_ref().map(|outer| outer.capture.clone()),
            session: OnceLock::new(),
            attachments: (outer.as_ref())
                .map_or_else(Arc::default, |it| it.capture.attachments.clone()),
            recording: Mutex::new(Some(recording)),
        });
        let stream = origin.for_capture(&capture)?;
        stream.inherit_attributes(body.map_or(origin, |(outer, _)| &outer.stream))?;
        let (context, raw) = (origin.context(), stream.as_raw());
        let thread = context.enter_capture();
        // SAFETY: the stream is new and no one else has it, and `outer` keeps a body alive.
        let begin = || unsafe {
            match body {
                None => sys::cuStreamBeginCapture_v2(raw, MODE),
                Some((_, graph)) => {
                    sys::cuStreamBeginCaptureToGraph(raw, graph, ptr::null(), ptr::null(), 0, MODE)
                }
            }
        };
        (context.with_current(|| Ok(begin()?))).inspect_err(|_| context.leave_capture(thread))?;
        let session = Arc::new(Self {
            stream,
            capture,
            thread,
            outer,
            damage: Mutex::default(),
        });
        (session.capture.session).get_or_init(|| Arc::downgrade(&session));
        Ok(session)
    }

    /// Ends the capture, and completes its graph, which is returned unless it is a body.
    pub(super) fn finish(self: Arc<Self>) -> Result<(Option<Arc<Template>>, Recording)> {
        let Some(session) = Arc::into_inner(self) else {
            refuse!("a capture cannot end while the body of one of its nodes is being recorded");
        };
        let (graph, template, mut recording) = session.end()?;
        if recording.conditional_nodes < recording.conditions {
            refuse!(
                "of this capture's {} conditions, only {} have a node; each needs a `run_if`, \
                 `run_if_else`, `run_while` or `run_switch` that succeeds",
                recording.conditions,
                recording.conditional_nodes
            );
        }
        let origin = &session.capture.origin;
        let temporaries = mem::take(&mut recording.temporaries);
        // SAFETY: no one else has the graph yet, and whoever gets it gets the footprint too.
        let settle = || unsafe { temporaries.settle(origin, &mut recording.uses, graph) };
        origin.context().with_current(settle)?;
        Ok((template, recording))
    }

    fn end(&self) -> Result<(CUgraph, Option<Arc<Template>>, Recording)> {
        let recording = lock(&self.capture.recording).take().ok_or_else(ended)?;
        let (context, damage) = (self.stream.context(), mem::take(&mut *lock(&self.damage)));
        let streams = || {
            iter::once(&self.stream)
                .chain(&recording.forks)
                .cloned()
                .collect()
        };
        let end = || self.end_in_driver(&recording.forks);
        let ended = match &self.outer {
            Some(outer) => {
                let (ended, damage) = damage.end_body(streams(), end);
                lock(&outer.damage).add(damage);
                ended.map(|graph| (graph, None))
            }
            // If it cannot end, the context goes on avoiding calls that wait for the whole device.
            None => {
                (damage.end_graph(streams(), end)?).map(|graph| (graph, Some(Template::new(graph))))
            }
        };
        context.leave_capture(self.thread);
        let (graph, template) = ended?;
        Ok((graph, template, recording))
    }

    /// Joins the forks, and ends the capture even if that fails.
    fn end_in_driver(&self, forks: &[Stream]) -> Result<CUgraph> {
        let timeline = self.stream.timeline();
        self.stream.context().with_current(|| {
            let join = |fork: &Stream| {
                timeline
                    .follow(fork.timeline(), fork.timeline().advance())
                    .map(drop)
            };
            let joined = forks.iter().try_for_each(join);
            // SAFETY: the stream is capturing, and the call writes one handle.
            let ended =
                output(|graph| unsafe { sys::cuStreamEndCapture(timeline.stream(), graph) });
            match (joined, ended) {
                (Err(error), Ok(graph)) if self.outer.is_none() => {
                    drop(Template::new(graph));
                    Err(error)
                }
                (joined, ended) => joined.and(ended),
            }
        })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if lock(&self.capture.recording).is_some() {
            let _ = self.end();
        }
    }
}
