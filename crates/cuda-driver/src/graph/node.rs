//! The nodes of a built graph: their handles, their order and their parameters.

use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering};

use cuda_sys::driver::{
    CUDA_KERNEL_NODE_PARAMS, CUDA_MEMCPY3D, CUDA_MEMSET_NODE_PARAMS, CUgraphNode_st, CUmemorytype,
};

use crate::error::refuse;
use crate::kernel::{Function, Grouping};
use crate::order::{Resource, Span};
use crate::raw::Handle;
use crate::transfer::repeated_word;
use crate::{Access, LaunchConfig, Result};

/// Any node of a [`GraphBuilder`](crate::GraphBuilder), for adding dependencies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    graph: u64,
    index: usize,
}

macro_rules! typed_nodes {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        pub struct $name<T>(pub(super) Node, pub(super) PhantomData<fn(T) -> T>);

        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $name<T> {}

        impl<T> From<$name<T>> for Node {
            fn from(node: $name<T>) -> Self {
                node.0
            }
        }

        impl<T> fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({})", stringify!($name), self.0.index)
            }
        }
    )*};
}

typed_nodes! {
    /// A launch with the signature `T`, for [`Graph::update_kernel`](crate::Graph::update_kernel).
    KernelNode;
    /// A copy of elements of type `T`, for [`Graph::update_copy`](crate::Graph::update_copy).
    CopyNode;
    /// A fill of elements of type `T`, for [`Graph::update_fill`](crate::Graph::update_fill).
    FillNode;
}

macro_rules! plain_nodes {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(pub(super) Node);

        impl From<$name> for Node {
            fn from(node: $name) -> Self {
                node.0
            }
        }
    )*};
}

plain_nodes! {
    /// A record of an event or a wait for one, for [`Graph::update_event`](crate::Graph::update_event).
    EventNode;
    /// A host function, for [`Graph::update_host`](crate::Graph::update_host).
    HostNode;
    /// Waits for values and writes of them, for [`Graph::update_value_ops`](crate::Graph::update_value_ops).
    ValueNode;
}

/// What the driver's node is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// An empty or child node, which may stand in for work, and has nothing to update.
    Fixed,
    /// A launch, a copy or a fill.
    Work,
    EventRecord,
    EventWait,
    Host,
    ValueOps,
}

#[derive(Clone)]
pub(super) struct NodeState {
    pub(super) raw: Handle<CUgraphNode_st>,
    /// The indexes of the nodes that it waits for, which are all lower than its own.
    pub(super) after: Vec<usize>,
    pub(super) kind: Kind,
    /// Only the executable graph knows this, and not the template.
    pub(super) is_disabled: bool,
    /// How a launch's blocks are grouped, which no update can change.
    pub(super) grouping: Grouping,
    touched: Vec<(Resource, Span, bool)>,
}

impl NodeState {
    pub(super) fn accesses(&self) -> impl Iterator<Item = Access<'_>> {
        self.touched.iter().map(|(resource, span, writes)| Access {
            resource,
            span: *span,
            writes: *writes,
        })
    }

    pub(super) fn set_accesses(&mut self, accesses: &[Access<'_>]) {
        self.touched = accesses
            .iter()
            .map(|access| (access.resource.clone(), access.span, access.writes))
            .collect();
    }
}

#[derive(Clone)]
pub(super) struct Nodes {
    graph: u64,
    pub(super) list: Vec<NodeState>,
}

impl Default for Nodes {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self {
            graph: NEXT.fetch_add(1, Ordering::Relaxed),
            list: Vec::new(),
        }
    }
}

impl Nodes {
    pub(super) fn push(
        &mut self,
        raw: Handle<CUgraphNode_st>,
        kind: Kind,
        after: Vec<usize>,
        accesses: &[Access<'_>],
    ) -> Node {
        let mut state = NodeState {
            raw,
            after,
            kind,
            is_disabled: false,
            grouping: Grouping::NONE,
            touched: Vec::new(),
        };
        state.set_accesses(accesses);
        self.list.push(state);
        Node {
            graph: self.graph,
            index: self.list.len() - 1,
        }
    }

    pub(super) fn index(&self, node: Node) -> Result<usize> {
        if node.graph != self.graph {
            refuse!("node {} belongs to another graph", node.index);
        }
        Ok(node.index)
    }

    pub(super) fn any_disabled(&self) -> bool {
        self.list.iter().any(|node| node.is_disabled)
    }

    /// For each node, whether it is certain not to run at the same time as node `index`.
    pub(super) fn ordered_with(&self, index: usize) -> Vec<bool> {
        let mut ordered = vec![false; self.list.len()];
        ordered[index] = true;
        for (later, node) in self.list.iter().enumerate().skip(index + 1) {
            ordered[later] = node.after.iter().any(|&before| ordered[before]);
        }
        for earlier in (0..=index).rev() {
            if ordered[earlier] {
                self.list[earlier]
                    .after
                    .iter()
                    .for_each(|&before| ordered[before] = true);
            }
        }
        ordered
    }
}

pub(super) fn kernel_params(
    function: &Function,
    config: &LaunchConfig,
    pointers: &mut [*mut c_void],
) -> Result<CUDA_KERNEL_NODE_PARAMS> {
    function.check_config(config)?;
    Ok(CUDA_KERNEL_NODE_PARAMS {
        func: function.raw.0,
        gridDimX: config.grid.x,
        gridDimY: config.grid.y,
        gridDimZ: config.grid.z,
        blockDimX: config.block.x,
        blockDimY: config.block.y,
        blockDimZ: config.block.z,
        sharedMemBytes: config.shared_bytes as u32,
        kernelParams: pointers.as_mut_ptr(),
        ..Default::default()
    })
}

pub(super) fn copy_params(source: Span, destination: Span) -> CUDA_MEMCPY3D {
    CUDA_MEMCPY3D {
        srcMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
        srcDevice: source.start,
        dstMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
        dstDevice: destination.start,
        WidthInBytes: source.bytes(),
        Height: 1,
        Depth: 1,
        ..Default::default()
    }
}

/// `None` if one memset cannot write this value.
pub(super) fn fill_params(destination: Span, value: &[u8]) -> Option<CUDA_MEMSET_NODE_PARAMS> {
    let word = repeated_word(destination.start, value)?;
    Some(CUDA_MEMSET_NODE_PARAMS {
        dst: destination.start,
        value: word
            .iter()
            .rev()
            .fold(0, |value, &byte| value << 8 | u32::from(byte)),
        elementSize: word.len() as u32,
        width: destination.bytes() / word.len(),
        height: 1,
        pitch: 0,
    })
}
