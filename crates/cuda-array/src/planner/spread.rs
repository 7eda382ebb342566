//! Arithmetic that spreads small arrays over a large shape, such as the differences of all pairs.
//!
//! Its loads hit the cache, so computing an element several times is quicker than storing it once.

use cuda_kernel_ir::BinaryOp::{Add, Max, Min, Mul, Sub};
use cuda_kernel_ir::UnaryOp::{Abs, Neg};

use super::nodes::{Entry, NodeId};
use crate::graph::Op;

/// How many times over the elements of such a node may be computed.
pub(super) const SPREAD_REPEATS: usize = 8;
/// The least ratio of a broadcast's size to its source's.
const LEAST_SPREAD: usize = 16;
/// The longest chain of operations.
const MOST_DEPTH: usize = 3;

/// Whether a node is a few quick operations on broadcasts and constants.
pub(super) fn is_spread(nodes: &[Entry], node: NodeId) -> bool {
    within(nodes, node, MOST_DEPTH)
}

fn within(nodes: &[Entry], node: NodeId, depth: usize) -> bool {
    let Entry {
        expr, op, operands, ..
    } = &nodes[node];
    match op {
        Some(Op::Constant(_)) => true,
        Some(Op::View(_)) => nodes[operands[0]].expr.len <= expr.len / LEAST_SPREAD,
        Some(Op::Binary(Add | Sub | Mul | Min | Max) | Op::Unary(Abs | Neg) | Op::Compare(_)) => {
            let is_quick = depth > 0 && !nodes[operands[0]].expr.element.is_complex();
            is_quick && (operands.iter()).all(|&operand| within(nodes, operand, depth - 1))
        }
        _ => false,
    }
}
