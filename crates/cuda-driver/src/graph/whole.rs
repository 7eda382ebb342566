//! Cloning, uploading and updating a graph as a whole.

use cuda_sys::driver::{self as sys, CUresult};

use super::session::Recorded;
use super::{Graph, Nodes, Template};
use crate::raw::{Handle, output};
use crate::stream::attachment;
use crate::{Error, Result, Stream};

impl Graph {
    /// A second graph that does the same work on the same memory, and can be updated apart from this
    /// one. The nodes of a builder serve for both. One that [has conditions](Self::has_conditions)
    /// cannot be cloned.
    ///
    /// ```no_run
    /// # let context = cuda_driver::Context::new(0)?;
    /// # let stream = context.new_stream()?;
    /// let (mut a, mut b) = (stream.alloc::<u32>(64)?, stream.alloc::<u32>(64)?);
    /// let mut builder = cuda_driver::GraphBuilder::new(&context)?;
    /// let fill = builder.add_fill(&mut a, 1)?;
    /// let for_a = builder.build()?;
    /// let mut for_b = for_a.try_clone()?;
    /// for_b.update_fill(fill, &mut b, 1)?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "cuGraphClone", alias = "cuGraphNodeFindInClone")]
    pub fn try_clone(&self) -> Result<Self> {
        self.check_can_be_copied()?;
        attachment::check_nesting(&self.attached)?;
        let (context, mut nodes) = (self.context(), self.nodes.clone());
        // SAFETY: the graph and its nodes are live, and each call writes one handle.
        let clone = |original| unsafe {
            let copy = output(|copy| sys::cuGraphClone(copy, original))?;
            let template = Template::new(copy);
            for node in &mut nodes.list {
                let twin = output(|twin| sys::cuGraphNodeFindInClone(twin, node.raw.0, copy))?;
                node.raw = Handle(twin);
            }
            Ok(template)
        };
        let template = context.with_current(|| self.current_template()?.with(clone))?;
        let mut graph = Self::instantiate(context, template, self.footprint.clone(), nodes)?;
        graph.attached.clone_from(&self.attached);
        for (index, node) in self.nodes.list.iter().enumerate() {
            if node.is_disabled {
                graph.switch(index, false)?;
            }
        }
        Ok(graph)
    }

    /// Enqueues sending the graph to the device, which its first replay would otherwise do. None of its
    /// work runs.
    ///
    /// ```no_run
    /// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
    /// # let mut x = stream.alloc::<u32>(64)?;
    /// let graph = stream.capture(|stream| stream.fill(&mut x, 1))?;
    /// graph.upload(&stream)?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "cuGraphUpload")]
    pub fn upload(&self, stream: &Stream) -> Result<()> {
        stream.check_not_capturing("uploading a graph")?;
        let upload = |raw| {
            // SAFETY: both handles are live.
            Ok(unsafe { sys::cuGraphUpload(self.as_raw(), raw) }?)
        };
        // SAFETY: an upload touches only the executable graph.
        unsafe { stream.with_raw(&[self.handles.write()], upload) }
    }

    /// Makes this the graph that [`stream.capture(record)`](Stream::capture) would give. If that fails,
    /// it stays as it was. The nodes of a builder no longer serve for it.
    ///
    /// If the new work has the same steps in the same order, with other buffers, values or grids, the
    /// driver updates the graph in place, which is faster than making one. The result says whether it
    /// did. It never does for a graph with conditions or disabled nodes.
    ///
    /// Replays that are already enqueued do the old work. This waits for them, unless the update is in
    /// place and nothing that it lets go of waits when dropped.
    ///
    /// ```no_run
    /// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
    /// let mut x = stream.alloc::<f32>(1024)?;
    /// let mut graph = stream.capture(|stream| stream.fill(&mut x, 0.0))?;
    /// for step in 1..100 {
    ///     graph.recapture(&stream, |stream| stream.fill(&mut x, step as f32))?;
    ///     graph.launch(&stream)?;
    /// }
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "cuGraphExecUpdate")]
    pub fn recapture<E: From<Error>>(
        &mut self,
        stream: &Stream,
        record: impl FnOnce(&Stream) -> Result<(), E>,
    ) -> Result<bool, E> {
        stream.context().check_owns(self.context(), "the graph")?;
        let recorder = stream.begin_capture()?;
        record(recorder.stream())?;
        Ok(recorder.end_into(self)?)
    }

    pub(super) fn become_recorded(&mut self, new: Recorded) -> Result<bool> {
        // Kernels hold the handles of conditions as plain numbers, which belong to one graph.
        let may_update = !(self.has_conditions || new.has_conditions || self.nodes.any_disabled());
        if !(may_update && self.update_in_place(&new.template)?) {
            *self = new.instantiate(self.context())?;
            return Ok(false);
        }
        self.handles.template.swap(&new.template);
        self.template_is_current = true;
        (self.footprint, self.attached) = (new.footprint, new.attached);
        self.nodes = Nodes::default();
        Ok(true)
    }

    /// Whether the driver could give the executable graph the parameters of `new`.
    fn update_in_place(&mut self, new: &Template) -> Result<bool> {
        // SAFETY: both graphs are live and ours alone, and the call writes one report.
        let update =
            |new| output(|report| unsafe { sys::cuGraphExecUpdate_v2(self.as_raw(), new, report) });
        match self.context().with_current(|| new.with(update)) {
            Err(error) if error.is(CUresult::CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE) => Ok(false),
            updated => updated.map(|_| true),
        }
    }
}
