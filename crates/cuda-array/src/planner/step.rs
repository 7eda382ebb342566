//! A finished plan.

use cuda_kernel_ir::ScalarType;
use cuda_kernel_ir::fused::FusedKernel;
use smallvec::SmallVec;

use super::nodes::NodeId;
use crate::backend::Storage;
use crate::graph::Expr;
use crate::routines::Call;

/// What one step asks of a back end.
#[allow(clippy::large_enum_variant, reason = "most steps are kernels")]
#[derive(Clone, Debug)]
pub(crate) enum Work {
    Kernel(FusedKernel),
    Routine(Call),
}

/// The buffers that a step reads.
pub(crate) type Inputs = SmallVec<[Storage; 4]>;

pub(super) struct Step {
    pub(super) work: Work,
    pub(super) inputs: SmallVec<[Source; 4]>,
    /// A kernel's outputs, or those that a routine's call wants.
    pub(super) outputs: SmallVec<[Destination; 1]>,
    /// Whether the work only copies its whole input, so that sharing the buffer does as well.
    pub(super) is_alias: bool,
    pub(super) origins: Origins,
}

/// The nodes that a step takes its buffers, numbers and routine from.
#[derive(Default, Clone)]
pub(super) struct Origins {
    pub(super) inputs: SmallVec<[NodeId; 8]>,
    /// Each parameter that is a node's constant or seed, and that node.
    pub(super) scalars: SmallVec<[(usize, NodeId); 4]>,
    /// `None` for a kernel, and for a routine that the planner has made.
    pub(super) routine: Option<NodeId>,
    /// Whether its output is in a form that only its one reader knows, and so is not the node's elements.
    pub(super) is_private: bool,
    /// The transforms that it computes and does not store.
    pub(super) lost: SmallVec<[NodeId; 2]>,
}

pub(super) enum Source {
    Stored(Storage),
    /// An output of an earlier step.
    Computed(NodeId),
}

pub(super) struct Destination {
    /// `None` for an output of a routine that only a later evaluation can read.
    pub(super) id: Option<NodeId>,
    pub(super) element: ScalarType,
    pub(super) len: usize,
    /// The nodes that keep the buffer.
    pub(super) keepers: SmallVec<[Expr; 2]>,
}

/// Steps in the order in which they run.
pub(super) struct Plan {
    pub(super) steps: Vec<Step>,
    /// A bound on the steps' [`NodeId`]s.
    pub(super) nodes: usize,
    /// Whether it stores more than the roots need, to spare later evaluations work.
    pub(super) looks_ahead: bool,
    /// Whether the same steps have run before, so that their kernels have been compiled.
    pub(super) is_known: bool,
}
