//! A builder's nodes that keep step with work outside the graph, through events or values in memory.

use cuda_sys::driver::{self as sys, CUDA_BATCH_MEM_OP_NODE_PARAMS};

use super::node::Kind;
use super::{EventNode, Graph, GraphBuilder, ValueNode};
use crate::error::refuse;
use crate::{Access, Context, Event, Result, ValueOp};

impl GraphBuilder {
    /// Adds a node that [records](Event::record) an event. It uses no memory, so say what it follows with
    /// [`add_dependency`](Self::add_dependency).
    ///
    /// ```no_run
    /// # let context = cuda_driver::Context::new(0)?;
    /// # let mut x = context.new_stream()?.alloc::<f32>(64)?;
    /// let filled = context.new_event()?;
    /// let mut builder = cuda_driver::GraphBuilder::new(&context)?;
    /// let (fill, record) = (builder.add_fill(&mut x, 1.0)?, builder.add_event_record(&filled)?);
    /// builder.add_dependency(fill, record)?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "cuGraphAddEventRecordNode")]
    pub fn add_event_record(&mut self, event: &Event) -> Result<EventNode> {
        // SAFETY: the access keeps the event.
        let node = self.add(Kind::EventRecord, &[event.in_graph(true)?], |at| unsafe {
            sys::cuGraphAddEventRecordNode(at.node, at.graph, at.after, at.count, event.as_raw())
        });
        node.map(EventNode)
    }

    /// Adds a node that waits for what an event stands for at each replay. It follows this graph's
    /// earlier records of the event. Say what follows it with [`add_dependency`](Self::add_dependency).
    #[doc(alias = "cuGraphAddEventWaitNode")]
    pub fn add_event_wait(&mut self, event: &Event) -> Result<EventNode> {
        // SAFETY: the access keeps the event.
        let node = self.add(Kind::EventWait, &[event.in_graph(false)?], |at| unsafe {
            sys::cuGraphAddEventWaitNode(at.node, at.graph, at.after, at.count, event.as_raw())
        });
        node.map(EventNode)
    }

    /// Adds [`Stream::run_value_ops`](crate::Stream::run_value_ops), with at least one operation. A
    /// [`Signal`](crate::Signal) orders nothing, so use [`add_dependency`](Self::add_dependency).
    ///
    /// ```no_run
    /// # use cuda_driver::{GraphBuilder, Until, ValueOp};
    /// # let context = cuda_driver::Context::new(0)?;
    /// # let mut x = context.new_stream()?.alloc::<f32>(64)?;
    /// let go = context.new_signal(0u32)?;
    /// let mut builder = GraphBuilder::new(&context)?;
    /// let gate = builder.add_value_ops(&[ValueOp::wait(&go, Until::Equal(1)), ValueOp::write(&go, 0)])?;
    /// let fill = builder.add_fill(&mut x, 1.0)?;
    /// builder.add_dependency(gate, fill)?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "cuGraphAddBatchMemOpNode")]
    pub fn add_value_ops(&mut self, operations: &[ValueOp<'_>]) -> Result<ValueNode> {
        with_params(&self.context.clone(), operations, |accesses, params| {
            // SAFETY: the driver copies the operations, which touch exactly the accesses.
            self.add(Kind::ValueOps, accesses, |at| unsafe {
                sys::cuGraphAddBatchMemOpNode(at.node, at.graph, at.after, at.count, params)
            })
        })
        .map(ValueNode)
    }
}

impl Graph {
    /// Has a node record, or wait for, another event in later replays.
    #[doc(
        alias = "cuGraphExecEventRecordNodeSetEvent",
        alias = "cuGraphExecEventWaitNodeSetEvent"
    )]
    pub fn update_event(&mut self, node: EventNode, event: &Event) -> Result<()> {
        let records = self.nodes.list[self.nodes.index(node.0)?].kind == Kind::EventRecord;
        let raw = event.as_raw();
        self.update(
            node.0,
            &[event.in_graph(records)?],
            // SAFETY: the node is of this kind, and keeps the event.
            &|graph, node| unsafe {
                match records {
                    true => sys::cuGraphExecEventRecordNodeSetEvent(graph, node, raw),
                    false => sys::cuGraphExecEventWaitNodeSetEvent(graph, node, raw),
                }
            },
            // SAFETY: as above.
            &|node| unsafe {
                match records {
                    true => sys::cuGraphEventRecordNodeSetEvent(node, raw),
                    false => sys::cuGraphEventWaitNodeSetEvent(node, raw),
                }
            },
        )
    }

    /// Gives a node's operations other words, values or comparisons in later replays. Their number,
    /// their widths and which of them wait must stay the same.
    #[doc(alias = "cuGraphExecBatchMemOpNodeSetParams")]
    pub fn update_value_ops(&mut self, node: ValueNode, operations: &[ValueOp<'_>]) -> Result<()> {
        let updated = with_params(&self.context().clone(), operations, |accesses, params| {
            self.update(
                node.0,
                accesses,
                // SAFETY: the driver copies the operations, which touch exactly the accesses.
                &|graph, node| unsafe {
                    sys::cuGraphExecBatchMemOpNodeSetParams(graph, node, params)
                },
                // SAFETY: as above.
                &|node| unsafe { sys::cuGraphBatchMemOpNodeSetParams(node, params) },
            )
        });
        updated.map_err(|error| match error.is(sys::CUresult::CUDA_ERROR_INVALID_VALUE) {
            true => error.noting("; an update cannot change the number, the widths or the kinds of the operations"),
            false => error,
        })
    }
}

fn with_params<R>(
    context: &Context,
    operations: &[ValueOp<'_>],
    then: impl FnOnce(&[Access<'_>], &CUDA_BATCH_MEM_OP_NODE_PARAMS) -> Result<R>,
) -> Result<R> {
    if operations.is_empty() {
        refuse!("a node needs at least one operation on a value");
    }
    let (accesses, mut raw) = ValueOp::lower_all(operations)?;
    let params = CUDA_BATCH_MEM_OP_NODE_PARAMS {
        ctx: context.as_raw(),
        count: raw.len() as u32,
        paramArray: raw.as_mut_ptr(),
        flags: 0,
    };
    then(&accesses, &params)
}
