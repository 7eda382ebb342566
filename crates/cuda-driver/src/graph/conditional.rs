//! Nodes whose bodies run, or run again, as a [`Condition`] says.
//!
//! The driver makes a node's bodies along with the node. So the node is added first, with no edges.
//! Each body is then a capture of its own, and the node takes its place in the stream once it is
//! known what they use.

use std::sync::Arc;
use std::{ptr, slice};

use cuda_sys::driver::{self as sys, CUgraph, CUgraphConditionalNodeType as Type, CUgraphNode};

use super::session::Session;
use super::{Condition, Footprint, markers};
use crate::device::require_driver;
use crate::error::refuse;
use crate::raw::output;
use crate::{Error, Result, Stream};

/// The driver makes a graph for each case before any is recorded.
const MOST_CASES: usize = 1 << 16;

impl Stream {
    /// Whether it records work that the device may run any number of times in a replay.
    #[doc(hidden)]
    pub fn is_in_conditional_body(&self) -> bool {
        (self.capture_state()).is_some_and(|capture| capture.outer.is_some())
    }

    /// In a capture, records work that a replay runs only if `condition` is not zero. The host takes
    /// no part in the choice.
    ///
    /// `record` gets a stream of its own, as in [`capture`](Self::capture). It can take kernels,
    /// fills, copies of device or pinned memory, graphs of these, and further conditional nodes. The
    /// node is ordered by all that they use. Work that this stream is given meanwhile comes before
    /// the node. If `record` fails, so does the whole capture.
    ///
    /// ```no_run
    /// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
    /// let (is_stale, mut sums) = (stream.upload(&[1u8])?, stream.alloc::<f32>(1024)?);
    /// let graph = stream.capture(|stream| {
    ///     stream.run_if(stream.condition_from(&is_stale)?, |body| body.fill(&mut sums, 0.0))
    /// })?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "cuGraphAddNode", alias = "cuStreamBeginCaptureToGraph")]
    pub fn run_if<E: From<Error>>(
        &self,
        condition: Condition,
        record: impl FnOnce(&Stream) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut node = Open::new(self, &condition, Type::CU_GRAPH_COND_TYPE_IF, 1)?;
        node.record(0, record)?;
        Ok(node.close(&condition)?)
    }

    /// [`run_if`](Self::run_if) with two bodies: `record` is called with `true` for the one that runs
    /// if `condition` is not zero, and then with `false`. It needs a driver for CUDA 12.8.
    ///
    /// ```no_run
    /// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
    /// let (flag, mut x) = (stream.upload(&[1u8])?, stream.alloc::<f32>(1024)?);
    /// let graph = stream.capture(|stream| {
    ///     stream.run_if_else(stream.condition_from(&flag)?, |body, is_set| {
    ///         body.fill(&mut x, if is_set { 1.0 } else { -1.0 })
    ///     })
    /// })?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    pub fn run_if_else<E: From<Error>>(
        &self,
        condition: Condition,
        mut record: impl FnMut(&Stream, bool) -> Result<(), E>,
    ) -> Result<(), E> {
        require_driver((12, 8), "an if node with an else")?;
        let mut node = Open::new(self, &condition, Type::CU_GRAPH_COND_TYPE_IF, 2)?;
        node.record(0, |body| record(body, true))?;
        node.record(1, |body| record(body, false))?;
        Ok(node.close(&condition)?)
    }

    /// As [`run_if`](Self::run_if), but the body runs again for as long as `condition` is not zero.
    /// `record` gets the condition back, and must set it.
    ///
    /// Nothing can stop a replay whose loop never ends, so let the condition count the rounds too.
    ///
    /// ```no_run
    /// # use cuda_driver::{DeviceBuffer, Result, Stream};
    /// # fn improve(_: &Stream, _: &mut DeviceBuffer<f32>, _: &mut DeviceBuffer<u32>) -> Result<()> { Ok(()) }
    /// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
    /// let (mut x, mut rounds_left) = (stream.zeros::<f32>(1024)?, stream.upload(&[100u32])?);
    /// let graph = stream.capture(|stream| {
    ///     stream.run_while(stream.condition_from(&rounds_left)?, |body, more| {
    ///         improve(body, &mut x, &mut rounds_left)?;
    ///         body.set_condition(more, &rounds_left)
    ///     })
    /// })?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    pub fn run_while<E: From<Error>>(
        &self,
        mut condition: Condition,
        record: impl FnOnce(&Stream, &mut Condition) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut node = Open::new(self, &condition, Type::CU_GRAPH_COND_TYPE_WHILE, 1)?;
        // `record` could swap the condition for another.
        let tested = condition.resource.clone();
        node.record(0, |body| record(body, &mut condition))?;
        if condition.resource.id() != tested.id() || !node.footprint.writes(&tested) {
            let message = "the body of this loop does not set its condition, so it would never end";
            return Err(Error::invalid(message).into());
        }
        Ok(node.close(&condition)?)
    }

    /// As [`run_if`](Self::run_if), with `cases` bodies, from 1 to 65,536. `record` is called with the
    /// number of each. A replay runs the one whose number `condition` has, if there is one. It needs a
    /// driver for CUDA 12.8.
    ///
    /// ```no_run
    /// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
    /// let (level, mut x) = (stream.upload(&[2u32])?, stream.alloc::<f32>(1024)?);
    /// let graph = stream.capture(|stream| {
    ///     stream.run_switch(stream.condition_from(&level)?, 3, |body, level| {
    ///         body.fill(&mut x, [0.1, 0.5, 0.9][level])
    ///     })
    /// })?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    pub fn run_switch<E: From<Error>>(
        &self,
        condition: Condition,
        cases: usize,
        mut record: impl FnMut(&Stream, usize) -> Result<(), E>,
    ) -> Result<(), E> {
        require_driver((12, 8), "a switch node")?;
        let mut node = Open::new(self, &condition, Type::CU_GRAPH_COND_TYPE_SWITCH, cases)?;
        (0..cases).try_for_each(|case| node.record(case, |body| record(body, case)))?;
        Ok(node.close(&condition)?)
    }
}

/// A node whose bodies are being recorded. Unless it is closed, its capture fails.
struct Open<'a> {
    stream: &'a Stream,
    /// It keeps the node and its bodies alive.
    session: Arc<Session>,
    /// Null once it has its place.
    raw: CUgraphNode,
    bodies: Vec<CUgraph>,
    footprint: Footprint,
}

impl<'a> Open<'a> {
    fn new(stream: &'a Stream, condition: &Condition, kind: Type, bodies: usize) -> Result<Self> {
        if !(1..=MOST_CASES).contains(&bodies) {
            refuse!("a switch has from 1 to {MOST_CASES} cases, not {bodies}");
        }
        if !(stream.capture_state()).is_some_and(|own| Arc::ptr_eq(own, &condition.capture)) {
            refuse!("a condition's node must be in the capture or body that made the condition");
        }
        let session = Session::of(&condition.capture)?;
        let mut params = sys::CUgraphNodeParams {
            type_: sys::CUgraphNodeType::CU_GRAPH_NODE_TYPE_CONDITIONAL,
            ..Default::default()
        };
        params.__bindgen_anon_1.conditional = sys::CUDA_CONDITIONAL_NODE_PARAMS {
            handle: condition.as_raw(),
            type_: kind,
            size: bodies as u32,
            phGraph_out: ptr::null_mut(),
            ctx: stream.context().as_raw(),
        };
        // SAFETY: the capture is locked meanwhile, the handle is its graph's and has no node yet, and
        // the driver gives as many bodies as were asked for.
        let (raw, bodies) = unsafe {
            stream.with_raw(&[], |raw| {
                let (graph, ..) = markers::position(raw)?;
                let node =
                    output(|node| sys::cuGraphAddNode(node, graph, ptr::null(), 0, &mut params))?;
                let first = params.__bindgen_anon_1.conditional.phGraph_out;
                Ok((node, slice::from_raw_parts(first, bodies).to_vec()))
            })
        }?;
        Ok(Self {
            stream,
            session,
            raw,
            bodies,
            footprint: Footprint::default(),
        })
    }

    /// Records each body, once.
    fn record<E: From<Error>>(
        &mut self,
        index: usize,
        record: impl FnOnce(&Stream) -> Result<(), E>,
    ) -> Result<(), E> {
        let body = (&self.session, self.bodies[index]);
        // SAFETY: the body is this node's, and nothing has been recorded in it.
        let session = unsafe { Session::begin(self.stream.running(), Some(body)) }?;
        record(&session.stream)?;
        let (_, recording) = session.finish()?;
        (recording.uses.footprint.accesses()).for_each(|access| self.footprint.add(&access));
        Ok(())
    }

    fn close(mut self, condition: &Condition) -> Result<()> {
        self.footprint.add(&condition.access());
        let accesses: Vec<_> = self.footprint.accesses().collect();
        // SAFETY: the capture is locked meanwhile, the node is its graph's and has no edges yet, and
        // the footprint holds all that the bodies declared.
        unsafe {
            self.stream.with_raw(&accesses, |raw| {
                markers::append(raw, |node, graph, after, count| {
                    *node = self.raw;
                    (0..count).try_for_each(|index| {
                        sys::cuGraphAddDependencies(graph, after.add(index), &self.raw, 1)
                    })
                })
            })
        }?;
        self.raw = ptr::null_mut();
        (condition.capture).edit(|recording| recording.conditional_nodes += 1)
    }
}

impl Drop for Open<'_> {
    /// A node that nothing follows could keep the driver from ending its capture in good order.
    fn drop(&mut self) {
        if !self.raw.is_null() {
            let flags =
                sys::CUstreamUpdateCaptureDependencies_flags::CU_STREAM_ADD_CAPTURE_DEPENDENCIES;
            // SAFETY: the capture is locked meanwhile, and the node is its graph's, which will never run.
            let _ = unsafe {
                (self.stream).with_raw(&[], |raw| {
                    Ok(sys::cuStreamUpdateCaptureDependencies(
                        raw,
                        &mut self.raw,
                        1,
                        flags.0,
                    )?)
                })
            };
        }
    }
}
