//! Graphs. A replay gives each branch a clock of its own, so a missing edge is reported as a race.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    pointers::{self, Out, Text},
    state::{Driver, INVALID_VALUE, Result},
    work::{Clock, Span, Work},
};

pub(crate) type Graph = BTreeMap<usize, Node>;

#[derive(Clone)]
pub(crate) struct Node {
    work: Option<Work>,
    /// Those of a conditional node. A replay runs each once, node by node.
    bodies: Vec<usize>,
    after: BTreeSet<usize>,
    before: BTreeSet<usize>,
}

pub(crate) fn handles(array: usize, count: usize) -> Vec<usize> {
    (0..count).map(|i| pointers::word(array, i)).collect()
}

/// Answers a call that gives a count, and fills an array if there is one.
fn list(items: Vec<usize>, array: usize, count: usize) {
    let room = if array == 0 {
        0
    } else {
        pointers::word(count, 0)
    };
    for (index, item) in items.iter().take(room).enumerate() {
        pointers::write(array + 8 * index, &item.to_le_bytes());
    }
    pointers::write(count, &items.len().to_le_bytes());
}

/// Reads a one-dimensional `CUDA_MEMSET_NODE_PARAMS`.
fn fill(params: usize) -> Work {
    let size = pointers::integer(&pointers::read(params + 20, 4));
    let span = Span {
        address: pointers::word(params, 0),
        len: size * pointers::word(params, 3),
    };
    Work::Fill(pointers::read(params + 16, size), span)
}

/// Reads a one-dimensional `CUDA_MEMCPY3D` between unified addresses.
fn copy(params: usize) -> Work {
    let span = |word| Span {
        address: pointers::word(params, word),
        len: pointers::word(params, 22),
    };
    Work::Copy(span(6), span(17))
}

impl Driver {
    pub(crate) fn add_node(
        &mut self,
        graph: usize,
        after: Vec<usize>,
        work: Option<Work>,
    ) -> Result<usize> {
        if !self.graphs.contains_key(&graph) {
            return Err(self.misuse(INVALID_VALUE, "no such graph"));
        }
        let handle = self.new_handle();
        let node = Node {
            work,
            bodies: Vec::new(),
            after: BTreeSet::new(),
            before: BTreeSet::new(),
        };
        self.graphs.entry(graph).or_default().insert(handle, node);
        self.node_graphs.insert(handle, graph);
        for earlier in after {
            self.link(earlier, handle)?;
        }
        Ok(handle)
    }

    fn node(&mut self, handle: usize) -> Result<&mut Node> {
        let graph = self.node_graphs.get(&handle).copied();
        let Some(graph) = graph.filter(|graph| self.graphs.contains_key(graph)) else {
            return Err(self.misuse(INVALID_VALUE, "no such node"));
        };
        Ok(self
            .graphs
            .get_mut(&graph)
            .unwrap()
            .get_mut(&handle)
            .unwrap())
    }

    fn link(&mut self, earlier: usize, later: usize) -> Result {
        self.node(earlier)?.before.insert(later);
        if !self.node(later)?.after.insert(earlier) {
            return Err(self.misuse(INVALID_VALUE, "the edge exists"));
        }
        Ok(())
    }

    fn run_node(&mut self, branch: usize, node: &Node) -> Result {
        for body in &node.bodies {
            for inner in self.graphs[body].clone().values() {
                self.run_node(branch, inner)?;
            }
        }
        (node.work.clone()).map_or(Ok(()), |work| self.perform(branch, work))
    }

    fn replay(&mut self, executable: usize, stream: usize) -> Result {
        let (graph, start) = (self.graphs[&executable].clone(), &self.streams[&stream]);
        let (context, start) = (start.context, start.clock.clone());
        let roots = graph.iter().filter(|(_, node)| node.after.is_empty());
        let mut ready: Vec<_> = roots.map(|(&handle, _)| handle).collect();
        let mut done = BTreeMap::<usize, Clock>::new();
        // Each branch is a stream, listed by the node that it ran last.
        let (mut branches, mut end) = (BTreeMap::new(), start.clone());
        while let Some(handle) = ready.pop() {
            let node = &graph[&handle];
            let branch = node.after.iter().find_map(|last| branches.remove(last));
            let branch = branch.unwrap_or((executable << 24) + branches.len());
            branches.insert(handle, branch);
            let state = self.streams.entry(branch).or_default();
            state.context = context;
            state.clock.join(&start);
            node.after.iter().for_each(|n| state.clock.join(&done[n]));
            self.run_node(branch, node)?;
            end.join(&self.streams[&branch].clock);
            done.insert(handle, self.streams[&branch].clock.clone());
            let is_ready = |next: &&usize| graph[next].after.iter().all(|n| done.contains_key(n));
            ready.extend(node.before.iter().filter(is_ready));
        }
        if done.len() < graph.len() {
            return Err(self.misuse(INVALID_VALUE, "the graph has a cycle"));
        }
        self.streams.entry(stream).or_default().clock.join(&end);
        Ok(())
    }
}

api! {
    fn cuGraphCreate(d, graph: Out<usize>, _: u32) {
        let handle = d.create("graph", 0);
        d.graphs.insert(handle, Graph::new());
        graph.set(handle);
    }
    fn cuGraphAddEmptyNode(d, node: Out<usize>, graph: usize, after: usize, count: usize) {
        node.set(d.add_node(graph, handles(after, count), None)?);
    }
    fn cuGraphAddMemsetNode(d, node: Out<usize>, graph: usize, after: usize, count: usize, params: usize, _: usize) {
        node.set(d.add_node(graph, handles(after, count), Some(fill(params)))?);
    }
    fn cuGraphAddMemcpyNode(d, node: Out<usize>, graph: usize, after: usize, count: usize, params: usize, _: usize) {
        node.set(d.add_node(graph, handles(after, count), Some(copy(params)))?);
    }
    fn cuGraphConditionalHandleCreate(d, handle: Out<usize>, _: usize, _: usize, _: u32, _: u32) {
        handle.set(d.new_handle());
    }
    fn cuGraphAddNode(d, node: Out<usize>, graph: usize, after: usize, count: usize, conditional: usize) {
        let handle = d.add_node(graph, handles(after, count), None)?;
        let size = pointers::integer(&pointers::read(conditional + 28, 4));
        let bodies: Vec<_> = (0..size).map(|_| d.new_handle()).collect();
        d.graphs.extend(bodies.iter().map(|&body| (body, Graph::new())));
        pointers::write(conditional + 32, &bodies.as_ptr().expose_provenance().to_le_bytes());
        d.node(handle)?.bodies = bodies;
        node.set(handle);
    }
    fn cuGraphAddDependencies(d, _: usize, from: usize, to: usize, count: usize) {
        for (earlier, later) in handles(from, count).into_iter().zip(handles(to, count)) {
            d.link(earlier, later)?;
        }
    }
    fn cuGraphDestroyNode(d, handle: usize) {
        let Node { after, before, .. } = d.node(handle)?.clone();
        for other in after.into_iter().chain(before) {
            let other = d.node(other)?;
            other.after.remove(&handle);
            other.before.remove(&handle);
        }
        let graph = d.node_graphs.remove(&handle).unwrap();
        d.graphs.entry(graph).or_default().remove(&handle);
    }
    fn cuGraphMemsetNodeSetParams(d, node: usize, params: usize) {
        d.node(node)?.work = Some(fill(params));
    }
    fn cuGraphExecMemsetNodeSetParams(d, executable: usize, node: usize, params: usize, _: usize) {
        d.check_current("executable graph", executable)?;
        let node = d.graphs.entry(executable).or_default().get_mut(&node);
        node.ok_or(INVALID_VALUE)?.work = Some(fill(params));
    }

    fn cuGraphGetNodes(d, graph: usize, nodes: usize, count: usize) {
        d.check("graph", graph)?;
        list(d.graphs[&graph].keys().copied().collect(), nodes, count);
    }
    fn cuGraphGetRootNodes(d, graph: usize, nodes: usize, count: usize) {
        d.check("graph", graph)?;
        let roots = d.graphs[&graph].iter().filter(|(_, node)| node.after.is_empty());
        list(roots.map(|(&handle, _)| handle).collect(), nodes, count);
    }
    fn cuGraphNodeGetDependencies(d, node: usize, nodes: usize, count: usize) {
        list(d.node(node)?.after.iter().copied().collect(), nodes, count);
    }
    fn cuGraphNodeGetDependencies_v2(d, node: usize, nodes: usize, _: usize, count: usize) {
        list(d.node(node)?.after.iter().copied().collect(), nodes, count);
    }
    fn cuGraphNodeGetDependentNodes(d, node: usize, nodes: usize, count: usize) {
        list(d.node(node)?.before.iter().copied().collect(), nodes, count);
    }

    fn cuGraphDebugDotPrint(d, graph: usize, path: Text, _: u32) {
        d.check("graph", graph)?;
        let text = format!("digraph {{ {:?} }}\n", d.graphs[&graph].keys());
        std::fs::write(path.get(), text).map_err(|_| INVALID_VALUE)?;
    }

    fn cuGraphInstantiateWithFlags(d, executable: Out<usize>, graph: usize, _: u64) {
        d.check("graph", graph)?;
        let context = d.context()?;
        let handle = d.create("executable graph", context);
        d.graphs.insert(handle, d.graphs[&graph].clone());
        d.last_edges = d.graphs[&graph].values().map(|node| node.after.len()).sum();
        executable.set(handle);
    }
    fn cuGraphUpload(d, executable: usize, stream: usize) {
        d.check_current("executable graph", executable)?;
        d.stream(stream)?;
    }
    fn cuGraphLaunch(d, executable: usize, stream: usize) {
        d.check_current("executable graph", executable)?;
        let stream = d.queue(stream)?;
        d.refuse_capture(stream)?;
        d.replay(executable, stream)?;
    }
    fn cuGraphDestroy(d, graph: usize) {
        d.destroy("graph", graph)?;
        d.graphs.remove(&graph);
    }
    fn cuGraphExecDestroy(d, executable: usize) {
        d.destroy("executable graph", executable)?;
        d.graphs.remove(&executable);
    }
}
