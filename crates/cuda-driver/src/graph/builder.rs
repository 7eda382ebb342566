//! Building a graph node by node.

use std::collections::HashMap;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use cuda_sys::driver::{self as sys, CUgraph, CUgraphNode};

use super::node::{Kind, copy_params, fill_params, kernel_params};
use super::{CopyNode, FillNode, Footprint, Graph, KernelNode, Node, Nodes, Template};
use crate::error::refuse;
use crate::order::{History, Queue};
use crate::raw::{Handle, RawResult, output};
use crate::stream::attachment::{self, Attached};
use crate::transfer::{check_apart, check_lengths};
use crate::{
    Access, Arguments, Context, DeviceSlice, DeviceSliceMut, Kernel, LaunchConfig, Result,
    Signature,
};

/// Builds a [`Graph`] whose nodes can be updated later.
///
/// Each node waits for the earlier ones whose memory it conflicts with, so the graph gives the data
/// of program order, and all else runs in parallel.
pub struct GraphBuilder {
    template: Arc<Template>,
    nodes: Nodes,
    histories: HashMap<usize, History<NodeIndex>>,
    attached: Attached,
    // Dropped last, so that it outlives the template.
    pub(super) context: Context,
}

/// To a history, each node is a queue with one piece of work.
#[derive(Clone)]
struct NodeIndex(usize);

impl Queue for NodeIndex {
    fn id(&self) -> usize {
        self.0
    }
}

/// The leading arguments of every call that adds a node.
pub(super) struct Place<'a> {
    pub(super) node: &'a mut CUgraphNode,
    pub(super) graph: CUgraph,
    pub(super) after: *const CUgraphNode,
    pub(super) count: usize,
}

impl GraphBuilder {
    /// An empty graph.
    #[doc(alias = "cuGraphCreate")]
    pub fn new(context: &Context) -> Result<Self> {
        // SAFETY: the call writes one handle.
        let raw = context.with_current(|| output(|raw| unsafe { sys::cuGraphCreate(raw, 0) }))?;
        Ok(Self {
            context: context.clone(),
            template: Template::new(raw),
            nodes: Nodes::default(),
            histories: HashMap::new(),
            attached: Vec::new(),
        })
    }

    /// Adds a launch.
    ///
    /// # Safety
    /// As for [`Kernel::launch`], for every replay.
    #[doc(alias = "cuGraphAddKernelNode")]
    pub unsafe fn add_kernel<'a, S: Signature>(
        &mut self,
        kernel: &Kernel<S>,
        config: LaunchConfig,
        arguments: impl Arguments<'a, S>,
    ) -> Result<KernelNode<S>> {
        // SAFETY: as the caller promises.
        unsafe { self.add_kernel_with(kernel, config, arguments, &[]) }
    }

    /// Adds a launch that also reaches memory through addresses inside its arguments.
    ///
    /// # Safety
    /// As for [`Kernel::launch_with`], for every replay.
    pub unsafe fn add_kernel_with<'a, S: Signature>(
        &mut self,
        kernel: &Kernel<S>,
        config: LaunchConfig,
        arguments: impl Arguments<'a, S>,
        indirect: &[Access<'a>],
    ) -> Result<KernelNode<S>> {
        let node = kernel.lower(arguments, indirect, |pointers, accesses| {
            if config.is_empty {
                return self.add_empty();
            }
            let params = kernel_params(&kernel.function, &config, pointers)?;
            let grouping = config.grouping.of_node();
            // SAFETY: the driver copies the arguments, and the node keeps what they point to.
            let add = |at: Place<'_>| unsafe {
                sys::cuGraphAddKernelNode_v2(
                    &raw mut *at.node,
                    at.graph,
                    at.after,
                    at.count,
                    &params,
                )?;
                for attribute in grouping.attributes() {
                    sys::cuGraphKernelNodeSetAttribute(*at.node, attribute.id, &attribute.value)
                        .inspect_err(|_| drop(sys::cuGraphDestroyNode(*at.node)))?;
                }
                Ok(())
            };
            let node = self.add(Kind::Work, accesses, add)?;
            let index = self.nodes.index(node)?;
            self.nodes.list[index].grouping = grouping;
            Ok(node)
        })?;
        Ok(KernelNode(node, PhantomData))
    }

    /// Adds a [`copy`](crate::Stream::copy).
    #[doc(alias = "cuGraphAddMemcpyNode")]
    pub fn add_copy<'a, T: Pod>(
        &mut self,
        source: impl Into<DeviceSlice<'a, T>>,
        destination: impl Into<DeviceSliceMut<'a, T>>,
    ) -> Result<CopyNode<T>> {
        let (source, destination) = (source.into(), destination.into());
        check_lengths(source.len(), destination.len())?;
        let accesses = [Access::read(source), Access::write(destination)];
        check_apart(&accesses)?;
        let (params, context) = (
            copy_params(accesses[0].span, accesses[1].span),
            self.context.as_raw(),
        );
        let node = if source.bytes() == 0 {
            self.add_empty()
        } else {
            // SAFETY: the copy touches exactly the two accesses.
            self.add(Kind::Work, &accesses, |at| unsafe {
                sys::cuGraphAddMemcpyNode(at.node, at.graph, at.after, at.count, &params, context)
            })
        };
        Ok(CopyNode(node?, PhantomData))
    }

    /// Adds a [`fill`](crate::Stream::fill).
    #[doc(alias = "cuGraphAddMemsetNode")]
    pub fn add_fill<'a, T: Pod>(
        &mut self,
        destination: impl Into<DeviceSliceMut<'a, T>>,
        value: T,
    ) -> Result<FillNode<T>> {
        let mut destination = destination.into();
        let (access, context) = (Access::write(&mut destination), self.context.as_raw());
        let node = if access.span.bytes() == 0 {
            self.add_empty()
        } else if let Some(params) = fill_params(access.span, bytemuck::bytes_of(&value)) {
            // SAFETY: the fill touches exactly the access.
            self.add(Kind::Work, &[access], |at| unsafe {
                sys::cuGraphAddMemsetNode(at.node, at.graph, at.after, at.count, &params, context)
            })
        } else {
            let steps = self
                .context
                .new_stream()?
                .capture(|stream| stream.fill(destination, value))?;
            self.add_child(&steps)
        };
        Ok(FillNode(node?, PhantomData))
    }

    /// Adds a copy of another graph, as it is now, as one node.
    #[doc(alias = "cuGraphAddChildGraphNode")]
    pub fn add_child(&mut self, child: &Graph) -> Result<Node> {
        attachment::check_nesting(&child.attached)?;
        self.context
            .check_owns(child.context(), "the child graph")?;
        child.check_can_be_child()?;
        self.attached.extend_from_slice(&child.attached);
        let accesses: Vec<_> = child.footprint.accesses().collect();
        child.current_template()?.with(|child| {
            // SAFETY: the driver copies the child, whose footprint holds all that it touches.
            self.add(Kind::Fixed, &accesses, |at| unsafe {
                sys::cuGraphAddChildGraphNode(at.node, at.graph, at.after, at.count, child)
            })
        })
    }

    /// Makes `later` wait for `earlier`, which must have been added before it.
    #[doc(alias = "cuGraphAddDependencies")]
    pub fn add_dependency(
        &mut self,
        earlier: impl Into<Node>,
        later: impl Into<Node>,
    ) -> Result<()> {
        let (from, to) = (
            self.nodes.index(earlier.into())?,
            self.nodes.index(later.into())?,
        );
        if from >= to {
            refuse!("node {to} cannot wait for node {from}, which was not added before it");
        }
        let nodes = &mut self.nodes.list;
        if !nodes[to].after.contains(&from) {
            let link = |graph| {
                // SAFETY: both nodes are of this graph.
                Ok(unsafe {
                    sys::cuGraphAddDependencies(graph, &nodes[from].raw.0, &nodes[to].raw.0, 1)
                }?)
            };
            self.context.with_current(|| self.template.with(link))?;
            nodes[to].after.push(from);
        }
        Ok(())
    }

    /// Makes the graph ready to launch.
    #[doc(alias = "cuGraphInstantiate")]
    pub fn build(self) -> Result<Graph> {
        let (footprint, attached) = (Footprint::of(&self.nodes), self.attached);
        let graph = Graph::instantiate(&self.context, self.template, footprint, self.nodes)?;
        Ok(Graph { attached, ..graph })
    }

    fn add_empty(&mut self) -> Result<Node> {
        // SAFETY: the node does nothing.
        self.add(Kind::Fixed, &[], |at| unsafe {
            sys::cuGraphAddEmptyNode(at.node, at.graph, at.after, at.count)
        })
    }

    pub(super) fn add(
        &mut self,
        kind: Kind,
        accesses: &[Access<'_>],
        call: impl Fn(Place<'_>) -> RawResult,
    ) -> Result<Node> {
        let mut after = Vec::new();
        for access in accesses {
            self.context
                .check_owns(access.resource.context(), "an argument")?;
            if let Some(history) = self.histories.get(&access.resource.id()) {
                after.extend(
                    history
                        .conflicts(access.span, access.writes)
                        .map(|old| old.queue.0),
                );
            }
        }
        after.sort_unstable();
        after.dedup();
        let handles: Vec<_> = after
            .iter()
            .map(|&index| self.nodes.list[index].raw.0)
            .collect();
        let first = if handles.is_empty() {
            std::ptr::null()
        } else {
            handles.as_ptr()
        };
        let add = |graph| {
            output(|node| {
                call(Place {
                    node,
                    graph,
                    after: first,
                    count: handles.len(),
                })
            })
        };
        let raw = self.context.with_current(|| self.template.with(add))?;

        let index = NodeIndex(self.nodes.list.len());
        for access in accesses {
            let history = self.histories.entry(access.resource.id()).or_default();
            history.record(&index, 1, access.span, access.writes);
        }
        Ok(self.nodes.push(Handle(raw), kind, after, accesses))
    }
}

impl fmt::Debug for GraphBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "GraphBuilder({} nodes in {:?})",
            self.nodes.list.len(),
            self.context
        )
    }
}
