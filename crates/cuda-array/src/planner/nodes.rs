//! The planner's own list of a graph's nodes.
//!
//! It is a snapshot: another thread may evaluate a node meanwhile, and the plan stays right.

use cuda_kernel_ir::{Scalar, UnaryOp};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::step::Source;
use crate::error::Result;
use crate::graph::{Expr, Op};
use crate::host::require_room;

/// A position in the list. Operands come before their users.
pub(super) type NodeId = usize;
/// A step's position in the order of scheduling, which is the reverse of the order of running.
pub(super) type StepId = usize;
/// A position among the visits of one draft.
pub(super) type VisitId = u16;

/// Up to this many nodes, searching the list is quicker than hashing.
const SHORT_LIST: usize = 24;
/// A bound on the host memory that all passes together take for a node.
pub(super) const BYTES_PER_NODE: usize = 768;

pub(super) struct Entry {
    pub(super) expr: Expr,
    /// `None` for a node that already has a buffer.
    pub(super) op: Option<Op>,
    pub(super) operands: SmallVec<[NodeId; 3]>,
    /// How many times it is an operand in this list.
    pub(super) uses: usize,
    /// Whether computing an element again costs no more than loading it.
    pub(super) cheap: bool,
    /// Whether the caller asked for it.
    pub(super) root: bool,
    /// Whether it is to be stored and kept for the sake of later evaluations.
    pub(super) checkpoint: bool,
    /// The caller's node with the same elements, if this one was rebuilt from parts.
    pub(super) original: Option<Expr>,

    /// Whether a step writes it.
    pub(super) stored: bool,
    /// Whether nothing but one routine can ever read it, which may therefore overwrite it.
    pub(super) temporary: bool,
    /// The steps that can read it only from memory: routines, and kernels that sample or gather.
    pub(super) readers: SmallVec<[StepId; 2]>,
    /// The visits that drafts pay it, oldest first.
    pub(super) visits: SmallVec<[(StepId, VisitId); 1]>,
}

impl Entry {
    /// Whether it must have a buffer when the plan has run.
    pub(super) fn is_wanted(&self) -> bool {
        self.root || self.checkpoint
    }

    /// Whether it must be stored, whatever fusing it would cost.
    pub(super) fn must_be_stored(&self) -> bool {
        self.is_wanted() || !self.readers.is_empty()
    }

    /// Whether anything reads it, once all its users are scheduled.
    pub(super) fn is_needed(&self) -> bool {
        self.must_be_stored() || !self.visits.is_empty()
    }

    /// Whether the node has a buffer or is sure to get one.
    pub(super) fn in_memory(&self) -> bool {
        self.must_be_stored() || is_barrier(self.op.as_ref())
    }

    /// Whether something outside this list can ask for it later: an array, or another expression.
    ///
    /// A temporary of the caller's current statement counts too, so this errs toward `true`.
    pub(super) fn is_held(&self) -> bool {
        // One handle is this entry's.
        self.original.is_some() || self.expr.handles() > self.uses + 1
    }

    /// The number that reaches a kernel as a parameter, if the node is a constant or has a seed.
    pub(super) fn scalar(&self) -> Option<Scalar> {
        match self.op {
            Some(Op::Constant(value)) => Some(value),
            Some(Op::Random(_, seed)) if self.operands.is_empty() => Some(seed.into()),
            _ => None,
        }
    }

    /// Where a step finds the buffer of this node, which is number `id`.
    pub(super) fn source(&self, id: NodeId) -> Source {
        match (&self.op, self.expr.value()) {
            (None, Some(storage)) => Source::Stored(storage.clone()),
            _ => Source::Computed(id),
        }
    }

    pub(super) fn is_light(&self) -> bool {
        self.op.as_ref().is_some_and(is_light)
    }

    pub(super) fn is_pending_barrier(&self) -> bool {
        self.op.is_some() && is_barrier(self.op.as_ref())
    }
}

fn is_barrier(op: Option<&Op>) -> bool {
    matches!(op, None | Some(Op::Reduce(_) | Op::Routine(..)))
}

/// Whether the operation only moves or converts the elements of one operand.
fn is_light(op: &Op) -> bool {
    matches!(
        op,
        Op::View(_)
            | Op::Reshape
            | Op::Rotate { .. }
            | Op::Extend(_)
            | Op::Cast
            | Op::Unary(UnaryOp::Real | UnaryOp::Imag)
    )
}

/// For each node, roughly the largest share of its elements that one user needs, from 0 to 1.
///
/// It goes by the sizes of views alone, so it is quick.
pub(super) fn needed_shares(nodes: &[Entry]) -> SmallVec<[f32; 32]> {
    let mut shares: SmallVec<[f32; 32]> = (nodes.iter())
        .map(|entry| f32::from(entry.is_wanted()))
        .collect();
    for (id, entry) in nodes.iter().enumerate().rev() {
        for &operand in &entry.operands {
            let taken = match entry.op {
                Some(Op::View(_)) => entry.expr.len as f32 / nodes[operand].expr.len as f32,
                _ => 1.0,
            };
            shares[operand] = shares[operand].max(shares[id] * taken.min(1.0));
        }
    }
    shares
}

enum Task {
    Enter(Expr),
    /// Lists a node once its operands, known by their addresses, are listed.
    Leave(Expr, Op, SmallVec<[usize; 3]>),
}

#[derive(Default)]
struct List {
    entries: Vec<Entry>,
    by_address: Option<FxHashMap<usize, NodeId>>,
}

/// Lists the roots and all that they wait for, depth first.
pub(super) fn collect(roots: &[&Expr]) -> Result<Vec<Entry>> {
    let mut list = List::default();
    list.entries.reserve(SHORT_LIST + 8);
    let mut tasks = SmallVec::<[Task; 32]>::new();
    let mut entered = 0usize;
    for &root in roots {
        tasks.push(Task::Enter(root.clone()));
        while let Some(task) = tasks.pop() {
            let expr = match task {
                Task::Enter(expr) if list.find(expr.address()).is_some() => continue,
                Task::Enter(expr) => expr,
                Task::Leave(expr, op, addresses) => {
                    list.push(expr, Some(op), &addresses);
                    continue;
                }
            };
            entered += 1;
            if entered.is_power_of_two() {
                require_room("planning", entered.saturating_mul(BYTES_PER_NODE))?;
            }
            let Some(mut recipe) = expr.recipe() else {
                list.push(expr, None, &[]);
                continue;
            };
            let addresses = recipe.operands.iter().map(Expr::address).collect();
            tasks.push(Task::Leave(expr, recipe.op, addresses));
            // The deepest operand is listed first, so that the others are not live while it is.
            recipe.operands.reverse();
            recipe.operands.sort_by_key(|operand| operand.order_depth());
            tasks.extend(recipe.operands.into_iter().map(Task::Enter));
        }
        let id = list.find(root.address()).expect("just listed");
        list.entries[id].root = true;
    }
    require_room("planning", entered.saturating_mul(BYTES_PER_NODE))?;
    Ok(list.entries)
}

impl List {
    fn find(&self, address: usize) -> Option<NodeId> {
        match &self.by_address {
            Some(by_address) => by_address.get(&address).copied(),
            None => (self.entries.iter()).rposition(|entry| entry.expr.address() == address),
        }
    }

    fn push(&mut self, expr: Expr, op: Option<Op>, addresses: &[usize]) {
        let mut operands = SmallVec::<[NodeId; 3]>::new();
        for &address in addresses {
            let operand = self.find(address).expect("operands come first");
            self.entries[operand].uses += 1;
            operands.push(operand);
        }
        let cheap = match &op {
            Some(Op::Constant(_) | Op::Position) => true,
            Some(op) if is_light(op) => self.entries[operands[0]].cheap,
            op => is_barrier(op.as_ref()),
        };
        if self.entries.len() == SHORT_LIST {
            let addresses = self.entries.iter().map(|entry| entry.expr.address());
            self.by_address = Some(addresses.zip(0..).collect());
        }
        if let Some(by_address) = &mut self.by_address {
            by_address.insert(expr.address(), self.entries.len());
        }
        self.entries.push(Entry {
            expr,
            op,
            operands,
            uses: 0,
            cheap,
            root: false,
            checkpoint: false,
            original: None,
            stored: false,
            temporary: false,
            readers: SmallVec::new(),
            visits: SmallVec::new(),
        });
    }
}
