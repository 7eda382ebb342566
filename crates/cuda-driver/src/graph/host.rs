//! A builder's host functions.

use cuda_sys::driver as sys;

use super::node::Kind;
use super::{Graph, GraphBuilder, HostNode, Node};
use crate::stream::HostFunction;
use crate::{HostBuffers, Result};

impl GraphBuilder {
    /// Adds a host function, under the rules of [`Stream::enqueue_callback`](crate::Stream::enqueue_callback).
    /// It uses no memory, so order it with [`add_dependency`](Self::add_dependency).
    #[doc(alias = "cuGraphAddHostNode")]
    pub fn add_host(&mut self, mut function: impl FnMut() + Send + 'static) -> Result<Node> {
        self.add_host_with((), move |()| function()).map(Node::from)
    }

    /// Adds a host function that reaches buffers, as [`Stream::run_on_host`](crate::Stream::run_on_host) does.
    ///
    /// ```no_run
    /// # let context = cuda_driver::Context::new(0)?;
    /// # let sums = context.new_stream()?.zeros::<f32>(64)?;
    /// let mut staged = context.alloc_pinned::<f32>(64)?;
    /// let mut builder = cuda_driver::GraphBuilder::new(&context)?;
    /// builder.add_copy(&sums, &mut staged)?;
    /// builder.add_host_with(&staged, |sums| println!("{}", sums.iter().sum::<f32>()))?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    pub fn add_host_with<'a, B: HostBuffers<'a>>(
        &mut self,
        buffers: B,
        function: impl for<'s> FnMut(B::Slices<'s>) + Send + 'static,
    ) -> Result<HostNode> {
        let function = HostFunction::new(&self.context, buffers, function);
        // SAFETY: the accesses order the function, and keep it until every replay of every copy of the
        // node is over.
        let node = self.add(Kind::Host, &function.accesses(), |at| unsafe {
            sys::cuGraphAddHostNode(at.node, at.graph, at.after, at.count, &function.params)
        });
        node.map(HostNode)
    }
}

impl Graph {
    /// Gives a host node another function and other buffers, as [`update_kernel`](Self::update_kernel)
    /// does for a launch. It waits for the replays that call the old function, which it drops.
    ///
    /// ```no_run
    /// # let context = cuda_driver::Context::new(0)?;
    /// let mut input = context.alloc_pinned::<f32>(64)?;
    /// let mut builder = cuda_driver::GraphBuilder::new(&context)?;
    /// let source = builder.add_host_with(&mut input, |input| input.fill(0.0))?;
    /// let mut graph = builder.build()?;
    /// graph.update_host(source, &mut input, |input| input.fill(1.0))?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "cuGraphExecHostNodeSetParams")]
    pub fn update_host<'a, B: HostBuffers<'a>>(
        &mut self,
        node: HostNode,
        buffers: B,
        function: impl for<'s> FnMut(B::Slices<'s>) + Send + 'static,
    ) -> Result<()> {
        let function = HostFunction::new(self.context(), buffers, function);
        self.update(
            node.0,
            &function.accesses(),
            // SAFETY: the accesses order the function, and the node keeps it through them.
            &|graph, node| unsafe {
                sys::cuGraphExecHostNodeSetParams(graph, node, &function.params)
            },
            // SAFETY: as above.
            &|node| unsafe { sys::cuGraphHostNodeSetParams(node, &function.params) },
        )
    }
}
