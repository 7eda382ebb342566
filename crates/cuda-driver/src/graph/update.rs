//! Changing a node of a built graph. Replays that are already enqueued keep the old values.

use bytemuck::Pod;
use cuda_sys::driver::{self as sys, CUgraphExec, CUgraphNode};

use super::node::{Kind, copy_params, fill_params, kernel_params};
use super::{CopyNode, FillNode, Footprint, Graph, KernelNode, Node};
use crate::error::refuse;
use crate::raw::RawResult;
use crate::transfer::{check_apart, check_lengths};
use crate::{
    Access, Arguments, DeviceSlice, DeviceSliceMut, ErrorKind, Kernel, LaunchConfig, Result,
    Signature,
};

/// An update keeps the graph's edges. So it is refused if the node would then conflict with one that
/// can run at the same time; [`GraphBuilder::add_dependency`](crate::GraphBuilder::add_dependency)
/// orders them beforehand. Nodes that do nothing cannot be updated, nor be made so.
impl Graph {
    /// Gives a launch another kernel of the same signature, another grid or other arguments.
    ///
    /// # Safety
    /// As for [`Kernel::launch`], for every later replay.
    #[doc(alias = "cuGraphExecKernelNodeSetParams")]
    pub unsafe fn update_kernel<'a, S: Signature>(
        &mut self,
        node: KernelNode<S>,
        kernel: &Kernel<S>,
        config: LaunchConfig,
        arguments: impl Arguments<'a, S>,
    ) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { self.update_kernel_with(node, kernel, config, arguments, &[]) }
    }

    /// As [`update_kernel`](Self::update_kernel), with memory that is reached through addresses.
    ///
    /// # Safety
    /// As for [`Kernel::launch_with`], for every later replay.
    pub unsafe fn update_kernel_with<'a, S: Signature>(
        &mut self,
        node: KernelNode<S>,
        kernel: &Kernel<S>,
        config: LaunchConfig,
        arguments: impl Arguments<'a, S>,
        indirect: &[Access<'a>],
    ) -> Result<()> {
        if self.nodes.list[self.nodes.index(node.0)?].grouping != config.grouping.of_node() {
            refuse!(
                "an update cannot change whether a launch is cooperative, nor its cluster size"
            );
        }
        kernel.lower(arguments, indirect, |pointers, accesses| {
            let params = kernel_params(&kernel.function, &config, pointers)?;
            self.update(
                node.0,
                accesses,
                // SAFETY: the driver copies the arguments, and the node keeps what they point to.
                &|graph, node| unsafe {
                    sys::cuGraphExecKernelNodeSetParams_v2(graph, node, &params)
                },
                // SAFETY: as above.
                &|node| unsafe { sys::cuGraphKernelNodeSetParams_v2(node, &params) },
            )
        })
    }

    /// Gives a copy other memory. The driver wants each side to stay the same kind of memory.
    #[doc(alias = "cuGraphExecMemcpyNodeSetParams")]
    pub fn update_copy<'a, T: Pod>(
        &mut self,
        node: CopyNode<T>,
        source: impl Into<DeviceSlice<'a, T>>,
        destination: impl Into<DeviceSliceMut<'a, T>>,
    ) -> Result<()> {
        let (source, destination) = (source.into(), destination.into());
        check_lengths(source.len(), destination.len())?;
        if source.bytes() == 0 {
            refuse!("a copy node cannot be updated to copy nothing");
        }
        let accesses = [Access::read(source), Access::write(destination)];
        check_apart(&accesses)?;
        let (params, context) = (
            copy_params(accesses[0].span, accesses[1].span),
            self.context().as_raw(),
        );
        self.update(
            node.0,
            &accesses,
            // SAFETY: the copy touches exactly the two accesses.
            &|graph, node| unsafe {
                sys::cuGraphExecMemcpyNodeSetParams(graph, node, &params, context)
            },
            // SAFETY: as above.
            &|node| unsafe { sys::cuGraphMemcpyNodeSetParams(node, &params) },
        )
    }

    /// Gives a fill other memory or another value. The old and new value must each repeat a pattern
    /// of at most four bytes, as all values of up to that size and all zeros do.
    ///
    /// The memory must be of the same kind as before. The driver may refuse another length, or an
    /// address at which the pattern is set in narrower words; the node then stays as it was.
    #[doc(alias = "cuGraphExecMemsetNodeSetParams")]
    pub fn update_fill<'a, T: Pod>(
        &mut self,
        node: FillNode<T>,
        destination: impl Into<DeviceSliceMut<'a, T>>,
        value: T,
    ) -> Result<()> {
        let (access, context) = (Access::write(destination), self.context().as_raw());
        let params = fill_params(access.span, bytemuck::bytes_of(&value));
        let Some(params) = params.filter(|params| params.width > 0) else {
            refuse!(
                "a fill node can be updated only to a pattern of at most 4 bytes over some memory"
            );
        };
        let updated = self.update(
            node.0,
            &[access],
            // SAFETY: the fill touches exactly the access.
            &|graph, node| unsafe {
                sys::cuGraphExecMemsetNodeSetParams(graph, node, &params, context)
            },
            // SAFETY: as above.
            &|node| unsafe { sys::cuGraphMemsetNodeSetParams(node, &params) },
        );
        updated.map_err(|error| match error.function() {
            Some("cuGraphExecMemsetNodeSetParams") if error.kind() != ErrorKind::DeviceFault => {
                error.noting(format_args!(
                    "the driver need not let a fill change its length (here to {} bytes), its \
                     alignment or its kind of memory; build the graph again",
                    access.span.bytes()
                ))
            }
            _ => error,
        })
    }

    /// Makes later replays skip a launch, a copy or a fill, or run it again. It keeps its place in
    /// the order, its memory and any update.
    ///
    /// ```no_run
    /// # let context = cuda_driver::Context::new(0)?;
    /// let mut x = context.new_stream()?.alloc::<f32>(1024)?;
    /// let mut builder = cuda_driver::GraphBuilder::new(&context)?;
    /// let clear = builder.add_fill(&mut x, 0.0)?;
    /// let mut graph = builder.build()?;
    /// graph.set_enabled(clear, false)?;
    /// assert!(!graph.is_enabled(clear)?);
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "cuGraphNodeSetEnabled")]
    pub fn set_enabled(&mut self, node: impl Into<Node>, enabled: bool) -> Result<()> {
        self.switch(self.nodes.index(node.into())?, enabled)
    }

    /// Whether replays run this node; see [`set_enabled`](Self::set_enabled).
    #[doc(alias = "cuGraphNodeGetEnabled")]
    pub fn is_enabled(&self, node: impl Into<Node>) -> Result<bool> {
        Ok(!self.nodes.list[self.nodes.index(node.into())?].is_disabled)
    }

    pub(super) fn switch(&mut self, index: usize, enabled: bool) -> Result<()> {
        let state = &self.nodes.list[index];
        if state.kind != Kind::Work {
            refuse!(
                "node {index} cannot be enabled or disabled: only a launch, a copy or a fill with a \
                 pattern of at most 4 bytes can, and only if it does something"
            );
        }
        // SAFETY: the executable graph was made from this node's graph.
        let set =
            |_| unsafe { sys::cuGraphNodeSetEnabled(self.as_raw(), state.raw.0, enabled.into()) };
        (self.context()).with_current(|| Ok(self.handles.template.with(set)?))?;
        self.nodes.list[index].is_disabled = !enabled;
        Ok(())
    }

    pub(super) fn update(
        &mut self,
        node: Node,
        accesses: &[Access<'_>],
        in_executable: &dyn Fn(CUgraphExec, CUgraphNode) -> RawResult,
        in_template: &dyn Fn(CUgraphNode) -> RawResult,
    ) -> Result<()> {
        let index = self.nodes.index(node)?;
        let state = &self.nodes.list[index];
        if state.kind == Kind::Fixed {
            refuse!(
                "node {index} cannot be updated: it does nothing, or fills with a pattern of more than 4 bytes"
            );
        }
        let key = |access: Access<'_>| (access.resource.id(), access.span, access.writes);
        let same_memory = state
            .accesses()
            .map(key)
            .eq(accesses.iter().copied().map(key));
        if !same_memory {
            self.check_no_race(index, accesses)?;
        }
        let raw = state.raw.0;
        let update = |_| {
            in_executable(self.as_raw(), raw)?;
            Ok(in_template(raw).is_ok())
        };
        self.template_is_current &= self
            .context()
            .with_current(|| self.handles.template.with(update))?;
        if !same_memory {
            self.nodes.list[index].set_accesses(accesses);
            self.footprint = Footprint::of(&self.nodes);
        }
        Ok(())
    }

    fn check_no_race(&self, index: usize, accesses: &[Access<'_>]) -> Result<()> {
        for access in accesses {
            self.context()
                .check_owns(access.resource.context(), "an argument")?;
        }
        let ordered = self.nodes.ordered_with(index);
        let races = |old: Access<'_>| {
            accesses.iter().any(|new| {
                new.resource.id() == old.resource.id()
                    && (new.writes || old.writes)
                    && new.span.overlaps(old.span)
            })
        };
        for (other, node) in self.nodes.list.iter().enumerate() {
            if !ordered[other] && node.accesses().any(races) {
                refuse!(
                    "node {index} would race with node {other}, which uses the same memory and is not ordered with it"
                );
            }
        }
        Ok(())
    }
}
