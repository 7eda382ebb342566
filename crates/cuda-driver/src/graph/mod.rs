//! Graphs: work that is recorded once and replayed with one call.

mod builder;
mod capture;
mod condition;
mod conditional;
mod damage;
mod drawing;
mod footprint;
mod host;
mod markers;
mod node;
mod session;
mod setter;
mod synchronizing;
mod template;
mod temporaries;
mod update;
mod vacancies;
mod whole;

use std::fmt;
use std::sync::Arc;

pub use builder::GraphBuilder;
pub(crate) use capture::Capture;
pub use condition::{Condition, ConditionValue};
use cuda_sys::driver::{self as sys, CUgraphExec, CUgraphExec_st, CUstream};
pub(crate) use footprint::Footprint;
use node::Nodes;
pub use node::{CopyNode, EventNode, FillNode, HostNode, KernelNode, Node, ValueNode};
pub use session::Recorder;
pub(crate) use setter::Setter;
use template::Template;
pub(crate) use temporaries::Tenancy;

use crate::error::refuse;
use crate::order::Accesses;
use crate::raw::{Handle, output};
use crate::stream::attachment::{self, Attached};
use crate::{Context, Error, ErrorKind, Result, Stream, Tracked};

/// Work that was recorded once and can be replayed with one call.
///
/// Make one with [`Stream::capture`] or a [`GraphBuilder`]. It keeps every buffer, module and plan
/// that it uses alive, and each replay is ordered against other work on them. Dropping it blocks
/// until its replays have finished.
pub struct Graph {
    handles: Tracked<Handles>,
    footprint: Footprint,
    /// What a builder knew of each node. A captured graph has none.
    nodes: Nodes,
    /// Whether every update reached the template as well as the executable graph.
    template_is_current: bool,
    /// Where its kernels written in Rust leave their panics.
    attached: Attached,
    has_conditions: bool,
}

struct Handles {
    executable: Handle<CUgraphExec_st>,
    template: Arc<Template>,
}

impl Drop for Handles {
    fn drop(&mut self) {
        // SAFETY: the executable graph is ours, and its replays have finished.
        let _ = unsafe { sys::cuGraphExecDestroy(self.executable.0) };
    }
}

impl Graph {
    fn instantiate(
        context: &Context,
        template: Arc<Template>,
        footprint: Footprint,
        nodes: Nodes,
    ) -> Result<Self> {
        let executable = context.with_reclaim(|| {
            template.with(|graph| {
                // SAFETY: the graph is live, and the call writes one handle.
                output(|exec| unsafe { sys::cuGraphInstantiateWithFlags(exec, graph, 0) })
            })
        })?;
        let handles = Tracked::new(
            context,
            Handles {
                executable: Handle(executable),
                template,
            },
        );
        Ok(Self {
            handles,
            footprint,
            nodes,
            template_is_current: true,
            attached: Vec::new(),
            has_conditions: false,
        })
    }

    /// Enqueues a replay. It fails if the host holds a guard of memory that the replay would race on.
    ///
    /// On a capturing stream, a copy of this graph becomes a node of the new one, unless it
    /// [has conditions](Self::has_conditions).
    #[doc(alias = "cuGraphLaunch")]
    pub fn launch(&self, stream: &Stream) -> Result<()> {
        if stream.is_capturing() {
            attachment::check_nesting(&self.attached)?;
        }
        stream.attachments().add_replayed(&self.attached);
        let mut accesses: Accesses<'_> = self.footprint.accesses().collect();
        if stream.is_capturing() {
            stream.context().check_owns(self.context(), "the graph")?;
            self.check_can_be_child()?;
            // SAFETY: the footprint holds all that the graph's work declared.
            return unsafe { stream.with_raw(&accesses, |raw| self.embed(raw)) };
        }
        // An event orders the nodes of one graph, but not replays.
        for access in &mut accesses {
            access.writes &= !access.resource.is_event();
        }
        accesses.push(self.handles.write());
        // SAFETY: the footprint holds all that the graph's work declared.
        attachment::replay(&self.attached, stream, &mut || unsafe {
            stream.with_raw(&accesses, |raw| Ok(sys::cuGraphLaunch(self.as_raw(), raw)?))
        })
    }

    /// # Safety
    /// `stream` is capturing, and no one else uses it or its graph meanwhile.
    unsafe fn embed(&self, stream: CUstream) -> Result<()> {
        // SAFETY: as the caller promises, and the driver copies the child.
        self.current_template()?.with(|child| unsafe {
            markers::append(stream, |node, parent, after, count| {
                sys::cuGraphAddChildGraphNode(node, parent, after, count, child)
            })
            .map(drop)
        })
    }

    /// Whether it has conditional nodes. CUDA cannot copy such a graph, so it cannot become part of another.
    pub fn has_conditions(&self) -> bool {
        self.has_conditions
    }

    fn check_can_be_child(&self) -> Result<()> {
        if self.nodes.any_disabled() {
            refuse!(
                "a graph with disabled nodes cannot become part of another, which would run them"
            );
        }
        self.check_can_be_copied()
    }

    fn check_can_be_copied(&self) -> Result<()> {
        if self.has_conditions {
            let message = "CUDA cannot copy a graph with conditional nodes, nor make it part of \
                           another; record its work again instead";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        Ok(())
    }

    fn current_template(&self) -> Result<&Template> {
        if !self.template_is_current {
            refuse!("this graph cannot be copied or drawn: one of its updates failed halfway");
        }
        Ok(&self.handles.template)
    }

    /// How many nodes it has. A child graph counts as one.
    #[doc(alias = "cuGraphGetNodes")]
    pub fn node_count(&self) -> Result<usize> {
        let count = |graph| {
            // SAFETY: with no array, the call writes only the count.
            output(|count| unsafe { sys::cuGraphGetNodes(graph, std::ptr::null_mut(), count) })
        };
        self.context()
            .with_current(|| self.handles.template.with(count))
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        self.handles.context()
    }

    /// The driver's handle of the executable graph.
    pub fn as_raw(&self) -> CUgraphExec {
        self.handles.executable.0
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph({:p} in {:?})", self.as_raw(), self.context())
    }
}
