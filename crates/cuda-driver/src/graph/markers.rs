//! Empty nodes that mark a place in a capture, and the edits that later fill or remove them.

use std::ptr;

use cuda_sys::driver::{self as sys, CUgraph, CUgraphNode, CUstream};

use super::node::copy_params;
use crate::error::refuse;
use crate::order::Span;
use crate::raw::{RawResult, output};
use crate::{Context, Result, driver_version};

/// The graph that a stream records into, and the nodes that its next work will wait for. Their list
/// is valid until the stream's next call.
///
/// # Safety
/// `stream` is capturing, and no one else uses it or its graph meanwhile.
pub(super) unsafe fn position(stream: CUstream) -> Result<(CUgraph, *const CUgraphNode, usize)> {
    let (mut status, mut id, mut graph, mut after, mut count) = Default::default();
    // SAFETY: the call writes to locals.
    unsafe {
        sys::cuStreamGetCaptureInfo_v2(
            stream,
            &mut status,
            &mut id,
            &mut graph,
            &mut after,
            &mut count,
        )
    }?;
    if status != sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_ACTIVE {
        refuse!("an earlier call spoiled the graph capture");
    }
    Ok((graph, after, count))
}

/// Makes the node that `add` makes, given the graph and the nodes to wait for, a stream's next work.
///
/// # Safety
/// `stream` is capturing, and no one else uses it or its graph meanwhile.
pub(super) unsafe fn append(
    stream: CUstream,
    add: impl FnOnce(&mut CUgraphNode, CUgraph, *const CUgraphNode, usize) -> RawResult,
) -> Result<CUgraphNode> {
    // SAFETY: as the caller promises.
    let (graph, after, count) = unsafe { position(stream) }?;
    let mut node = output(|node| add(node, graph, after, count))?;
    let replace = sys::CUstreamUpdateCaptureDependencies_flags::CU_STREAM_SET_CAPTURE_DEPENDENCIES;
    // SAFETY: the node is of the stream's graph.
    unsafe { sys::cuStreamUpdateCaptureDependencies(stream, &mut node, 1, replace.0) }?;
    Ok(node)
}

/// A graph whose capture has ended.
pub(super) struct Editor<'a> {
    context: &'a Context,
    graph: CUgraph,
}

impl<'a> Editor<'a> {
    /// # Safety
    /// The graph is live and no one else uses it. Every node passed to a method is one of its own,
    /// and every span is memory that outlives it and that its replays declare.
    pub(super) unsafe fn new(context: &'a Context, graph: CUgraph) -> Self {
        Self { context, graph }
    }

    /// Adds copies, each from its first span to its second, that run before everything else.
    pub(super) fn prepend_copies(&self, copies: &[(Span, Span)]) -> Result<()> {
        // SAFETY: the graph is live, and `list` gives room for the count.
        let roots = list(|to, count| unsafe { sys::cuGraphGetRootNodes(self.graph, to, count) })?;
        let mut last = None;
        for &(from, to) in copies {
            last = Some(self.add_copy(from, to, last.as_slice())?);
        }
        (roots.iter()).try_for_each(|&root| self.link(last.as_slice(), root))
    }

    /// Takes a marker out and keeps the order that it gave. A copy may take its place.
    pub(super) fn replace(&self, marker: CUgraphNode, copy: Option<(Span, Span)>) -> Result<()> {
        let mut earlier = dependencies(marker)?;
        if let Some((from, to)) = copy {
            earlier = vec![self.add_copy(from, to, &earlier)?];
        }
        // SAFETY: the node is live, and `list` gives room for the count.
        let ask = |to, count| unsafe { sys::cuGraphNodeGetDependentNodes(marker, to, count) };
        for later in list(ask)? {
            let known = dependencies(later)?;
            let mut new = earlier.clone();
            new.retain(|node| !known.contains(node));
            self.link(&new, later)?;
        }
        // The driver refuses if a library has put an allocation into the graph. The marker then
        // stays, and does nothing.
        // SAFETY: the node is live, and is not named again.
        let _ = unsafe { sys::cuGraphDestroyNode(marker) };
        Ok(())
    }

    fn add_copy(&self, from: Span, to: Span, after: &[CUgraphNode]) -> Result<CUgraphNode> {
        let (params, context) = (copy_params(from, to), self.context.as_raw());
        let first = after.first().map_or(ptr::null(), |_| after.as_ptr());
        // SAFETY: the nodes are this graph's, and the memory outlives it.
        output(|node| unsafe {
            sys::cuGraphAddMemcpyNode(node, self.graph, first, after.len(), &params, context)
        })
    }

    fn link(&self, earlier: &[CUgraphNode], later: CUgraphNode) -> Result<()> {
        for earlier in earlier {
            // SAFETY: both nodes are this graph's.
            unsafe { sys::cuGraphAddDependencies(self.graph, earlier, &later, 1) }?;
        }
        Ok(())
    }
}

fn dependencies(node: CUgraphNode) -> Result<Vec<CUgraphNode>> {
    if driver_version()? < (12, 3) {
        // SAFETY: an editor's nodes are live, and `list` gives room for the count.
        return list(|to, count| unsafe { sys::cuGraphNodeGetDependencies(node, to, count) });
    }
    // A launch that overlaps the one before has an edge that the older call refuses to list.
    // SAFETY: as above, and there is room for as many edges as nodes.
    list(|to, count| unsafe {
        let mut edges = vec![sys::CUgraphEdgeData::default(); *count];
        let edges = if to.is_null() {
            ptr::null_mut()
        } else {
            edges.as_mut_ptr()
        };
        sys::cuGraphNodeGetDependencies_v2(node, to, edges, count)
    })
}

/// Asks for the number of some nodes, and then for the nodes.
fn list(ask: impl Fn(*mut CUgraphNode, *mut usize) -> RawResult) -> Result<Vec<CUgraphNode>> {
    let mut count = output(|count: &mut usize| ask(ptr::null_mut(), count))?;
    let mut nodes = vec![ptr::null_mut(); count];
    if count > 0 {
        ask(nodes.as_mut_ptr(), &mut count)?;
    }
    Ok(nodes)
}
