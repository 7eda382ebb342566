//! Stream capture, which adds each piece of work to a graph as a node.

use crate::{
    graphs::handles,
    pointers::Out,
    state::{Driver, INVALID_VALUE, Result},
    work::Work,
};

const ILLEGAL_STATE: u32 = 401;
const UNSUPPORTED: u32 = 900;
const INVALIDATED: u32 = 901;
const ISOLATION: u32 = 905;
pub(crate) const CAPTURED_EVENT: u32 = 907;

pub(crate) struct Capture {
    graph: usize,
    /// Whether a conditional node owns the graph.
    is_body: bool,
    invalid: bool,
}

/// The place of a stream or an event in a capture.
#[derive(Clone)]
pub(crate) struct Place {
    /// The stream that began the capture.
    origin: usize,
    /// The nodes that the next one waits for.
    after: Vec<usize>,
}

impl Driver {
    fn place(&mut self, stream: usize) -> &mut Option<Place> {
        &mut self.streams.entry(stream).or_default().capture
    }

    /// Fails, and spoils the capture, if `stream` is in one.
    pub(crate) fn refuse_capture(&mut self, stream: usize) -> Result {
        let Some(Place { origin, .. }) = *self.place(stream) else {
            return Ok(());
        };
        self.captures.get_mut(&origin).unwrap().invalid = true;
        Err(self.misuse(UNSUPPORTED, "the stream is capturing"))
    }

    /// Lets `stream` wait for an event that was recorded in a capture, or outside any.
    pub(crate) fn join_capture(&mut self, stream: usize, event: Option<Place>) -> Result {
        let is_active = |event: &Place| self.captures.contains_key(&event.origin);
        let is_active = event.as_ref().is_some_and(is_active);
        match (self.place(stream), event) {
            (None, None) => {}
            (Some(own), Some(event)) if own.origin == event.origin => {
                own.after.extend(event.after);
                own.after.sort_unstable();
                own.after.dedup();
            }
            (own @ None, event) if is_active => *own = event,
            _ => return Err(self.misuse(ISOLATION, "the wait crosses the boundary of a capture")),
        }
        Ok(())
    }

    /// Adds the work to the capture that `stream` is in.
    pub(crate) fn capture(&mut self, stream: usize, work: Work) -> Result {
        let Place { origin, after } = self.place(stream).clone().unwrap();
        let after = vec![self.add_node(self.captures[&origin].graph, after, Some(work))?];
        *self.place(stream) = Some(Place { origin, after });
        Ok(())
    }

    fn begin_capture(&mut self, stream: usize, body: Option<usize>) -> Result {
        let origin = self.stream(stream)?;
        self.refuse_capture(origin)?;
        *self.place(origin) = Some(Place {
            origin,
            after: Vec::new(),
        });
        let graph = body.unwrap_or_else(|| self.new_handle());
        self.graphs.entry(graph).or_default();
        let capture = Capture {
            graph,
            is_body: body.is_some(),
            invalid: false,
        };
        self.captures.insert(origin, capture);
        Ok(())
    }

    fn capture_status(&self, place: Option<&Place>) -> u32 {
        place.map_or(0, |at| 1 + u32::from(self.captures[&at.origin].invalid))
    }
}

api! {
    fn cuStreamBeginCapture_v2(d, stream: usize, _: u32) {
        d.begin_capture(stream, None)?;
    }
    fn cuStreamBeginCaptureToGraph(d, stream: usize, graph: usize, _: usize, _: usize, _: usize, _: u32) {
        d.begin_capture(stream, Some(graph))?;
    }
    fn cuStreamEndCapture(d, stream: usize, graph: Out<usize>) {
        let origin = d.stream(stream)?;
        let capture = d.captures.remove(&origin);
        let capture = capture.ok_or_else(|| d.misuse(ILLEGAL_STATE, "no capture began here"))?;
        for stream in d.streams.values_mut() {
            stream.capture.take_if(|place| place.origin == origin);
        }
        graph.set(0);
        if capture.invalid {
            return Err(INVALIDATED);
        }
        if !capture.is_body {
            d.objects.insert(capture.graph, crate::state::Object { kind: "graph", context: 0 });
        }
        graph.set(capture.graph);
    }
    fn cuStreamIsCapturing(d, stream: usize, status: Out<u32>) {
        let stream = d.stream(stream)?;
        status.set(d.capture_status(d.streams[&stream].capture.as_ref()));
    }
    fn cuStreamGetCaptureInfo_v2(d, stream: usize, status: Out<u32>, id: Out<usize>, graph: Out<usize>, after: Out<*const usize>, count: Out<usize>) {
        let stream = d.stream(stream)?;
        let place = d.streams[&stream].capture.as_ref();
        status.set(d.capture_status(place));
        if let Some(place) = place {
            id.set(place.origin);
            graph.set(d.captures[&place.origin].graph);
            after.set(place.after.as_ptr());
            count.set(place.after.len());
        }
    }
    fn cuStreamUpdateCaptureDependencies(d, stream: usize, nodes: usize, count: usize, replace: u32) {
        let stream = d.stream(stream)?;
        let place = d.place(stream).as_mut().ok_or(INVALID_VALUE)?;
        place.after.retain(|_| replace == 0);
        place.after.extend(handles(nodes, count));
    }
    fn cuThreadExchangeStreamCaptureMode(_, _: usize) {}
}
