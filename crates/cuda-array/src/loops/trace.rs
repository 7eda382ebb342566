//! A step and a condition as graphs, and the scripts that are made from them.

use cuda_kernel_ir::{BinaryOp, CompareOp, UnaryOp};
use rustc_hash::FxHashSet;

use crate::error::{Result, require};
use crate::graph::{Expr, Op, Traced};
use crate::planner::{self, Script};
use crate::{ArrayDevice, ErrorKind};

/// What is the same at every step is stored once, if it has no more elements than this or the state.
const MODEST_LEN: usize = 1 << 24;
/// Up to this many simple operations cost less than loading their result.
const FEW_OPERATIONS: usize = 8;
/// The most steps that are fused, and roughly the most nodes that they may have together.
const MOST_FUSED: usize = 32;
const FUSED_NODES: usize = 192;

pub(super) struct Trace {
    /// A placeholder for each array of the state that has elements, and last for the step's number.
    pub(super) now: Vec<Expr>,
    /// What each of those is after a step.
    pub(super) next: Vec<Expr>,
    /// Whether the loop is over at `now`. It has rank 0.
    pub(super) stop: Option<Expr>,
    /// Whether anything needs the step's number.
    counts: bool,
}

/// An `i64` of rank 0.
pub(super) fn whole(device: &ArrayDevice, number: usize) -> Expr {
    let number = i64::try_from(number).unwrap_or(i64::MAX);
    Expr::constant(device, &[], number.into())
}

impl Trace {
    /// `next` lacks the step's number.
    pub(super) fn new(now: Vec<Expr>, mut next: Vec<Expr>) -> Result<Self> {
        let number = &now[next.len()];
        let traced = examine(&now, &next)?;
        let is_number =
            |leaf: &Expr| (leaf.value().zip(number.value())).is_some_and(|(a, b)| a.is(b));
        let counts = traced.leaves.iter().any(is_number);
        next.push(number.with(BinaryOp::Add, &whole(&number.device, 1)));
        Ok(Self {
            now,
            next,
            stop: None,
            counts,
        })
    }

    pub(super) fn device(&self) -> &ArrayDevice {
        &self.now[0].device
    }

    /// Ends the loop also where `condition` holds.
    pub(super) fn stop_at(&mut self, condition: &Expr) -> Result<()> {
        self.now[0].require_same_device("Loop::until", condition)?;
        require!(
            condition.len == 1,
            "Loop::until: the condition has shape {:?}, not one element; reduce it with `all` or `any`",
            condition.shape
        );
        let condition = condition.relabel(&[]);
        examine(&self.now, std::slice::from_ref(&condition))?;
        self.counts = true;
        self.stop = Some(match &self.stop {
            Some(earlier) => earlier.with(BinaryOp::Or, &condition),
            None => condition,
        });
        Ok(())
    }

    /// The condition for these values of [`now`](Self::now).
    pub(super) fn stop_for(&self, values: &[Expr]) -> Option<Expr> {
        let traced = Traced::of(std::slice::from_ref(self.stop.as_ref()?));
        traced.substitute(&self.now, values).pop()
    }

    /// The placeholders that a script of one step takes, and what it makes of them.
    ///
    /// They are the state's arrays, then the step's number if that is needed. With a condition two more
    /// follow: the number at which to stop in any case, and whether to take another step.
    pub(super) fn carried(&self) -> [Vec<Expr>; 2] {
        let len = self.now.len() - usize::from(!self.counts);
        let (mut now, mut next) = (self.now[..len].to_vec(), self.next[..len].to_vec());
        if let Some(stop) = self.stop_for(&self.next) {
            let end = now[len - 1].placeholder();
            let is_early = next[len - 1].compare("Loop", CompareOp::Lt, &end);
            let goes_on = (stop.unary(UnaryOp::Not))
                .with(BinaryOp::And, &is_early.expect("both have rank 0"));
            now.extend([end.clone(), goes_on.placeholder()]);
            next.extend([end, goes_on]);
        }
        [now, next]
    }

    /// A script of several steps and their number, if they fuse into no more kernels than `single` has.
    pub(super) fn fused(&self, single: &Script) -> Result<Option<(Script, usize)>> {
        let [now, next] = self.carried();
        let traced = Traced::of(&next);
        let fuses = |op: &Op| {
            !matches!(
                op,
                Op::Reduce(_) | Op::Routine(..) | Op::Gather(_) | Op::Sample(_)
            )
        };
        if self.stop.is_some() || !traced.nodes.iter().all(|(_, recipe)| fuses(&recipe.op)) {
            return Ok(None);
        }
        // Arithmetic on the step's number or a seed has a kernel of its own.
        let longest = now.iter().map(|part| part.len).max().unwrap_or(1);
        let nodes = (traced.nodes.iter()).filter(|(node, _)| node.len > 1 || longest == 1);
        let mut count = MOST_FUSED.min(FUSED_NODES / nodes.count().max(1));
        while count > 1 {
            let last = (1..count).fold(next.clone(), |state, _| traced.substitute(&now, &state));
            let script = Script::new(&now, &last)?;
            if script.launches() <= single.launches() {
                return Ok(Some((script, count)));
            }
            count = count * 2 / 3;
        }
        Ok(None)
    }
}

/// Checks that `roots` come from no other placeholders, and evaluates the costly operands that they have
/// besides.
fn examine(placeholders: &[Expr], roots: &[Expr]) -> Result<Traced> {
    let traced = Traced::of(roots);
    let mut buffers = traced.leaves.iter().filter_map(|leaf| leaf.value());
    require!(
        buffers.all(|leaf| Traced::position(placeholders, leaf).is_some()),
        "{NESTED}"
    );
    let limit = (placeholders.iter()).fold(MODEST_LEN, |most, part| most.max(part.len));
    let operands = traced.nodes.iter().flat_map(|(_, recipe)| &recipe.operands);
    let mut seen = FxHashSet::default();
    let constants =
        operands.filter(|operand| !operand.is_traced() && seen.insert(operand.address()));
    let costly: Vec<Expr> = (constants.map(beneath_views))
        .filter(|node| node.len <= limit && !is_simple(node))
        .collect();
    match planner::evaluate(&costly.iter().collect::<Vec<_>>()) {
        Err(error) if error.kind() != ErrorKind::OutOfMemory => Err(error),
        _ => Ok(traced),
    }
}

pub(super) const NESTED: &str = "Loop: an array comes from the step of another loop; inside a step, write \
                                 an inner loop with `for`, which is traced with it";

/// The smallest node of which `node` is only a view.
fn beneath_views(node: &Expr) -> Expr {
    let mut node = node.clone();
    while let Some(mut recipe) = node.recipe()
        && matches!(recipe.op, Op::View(_) | Op::Reshape | Op::Rotate { .. })
        && recipe.operands[0].len <= node.len
    {
        node = recipe.operands.remove(0);
    }
    node
}

/// Whether a node is a buffer, or a few quick operations on buffers.
fn is_simple(node: &Expr) -> bool {
    use {BinaryOp as B, UnaryOp as U};

    let (mut waiting, mut operations) = (vec![node.clone()], 0);
    while let Some(node) = waiting.pop() {
        let Some(recipe) = node.recipe() else {
            continue;
        };
        let is_quick = matches!(
            recipe.op,
            Op::Constant(_)
                | Op::Position
                | Op::View(_)
                | Op::Reshape
                | Op::Cast
                | Op::Select
                | Op::Compare(_)
                | Op::Unary(U::Neg | U::Not | U::Real | U::Imag)
                | Op::Binary(B::Add | B::Sub | B::Mul | B::And | B::Or | B::Complex)
        );
        operations += usize::from(!recipe.operands.is_empty());
        if !is_quick || operations > FEW_OPERATIONS {
            return false;
        }
        waiting.extend(recipe.operands);
    }
    true
}
