//! The nodes of a loop's step, which stand for a different array at each step.
//!
//! A *placeholder* is a node with a buffer that is no buffer, so the planner loads it like any other.
//! It and all that is made from it are *traced*. A traced node is never evaluated: it is planned once,
//! and the [script](crate::planner::Script) is given real buffers.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Expr, Recipe};
use crate::backend::Storage;
use crate::error::{Result, require};

/// What a placeholder has for a buffer.
struct Placeholder;

impl Storage {
    pub(super) fn is_placeholder(&self) -> bool {
        self.is_a::<Placeholder>()
    }
}

impl Expr {
    /// A placeholder with this node's type, shape and device.
    pub(crate) fn placeholder(&self) -> Self {
        let storage = Storage::new(Placeholder);
        Self::stored(&self.device, self.element, &self.shape, storage)
    }

    /// Fails if the node is traced, for a caller that needs its elements.
    pub(crate) fn require_untraced(&self) -> Result<()> {
        require!(
            !self.is_traced(),
            "an array of shape {:?} that comes from a loop's state or step number has no elements to \
             read or lend: the step is traced once, before it runs. Keep the value as an array, as in \
             `select` or `Loop::until`, or put it in the state and read it after the run",
            self.shape
        );
        Ok(())
    }
}

/// The traced nodes that some roots are made from.
pub(crate) struct Traced {
    /// Operands come before their users.
    pub(crate) nodes: Vec<(Expr, Recipe)>,
    /// The placeholders. Each may come in several shapes.
    pub(crate) leaves: Vec<Expr>,
    roots: Vec<Expr>,
}

impl Traced {
    pub(crate) fn of(roots: &[Expr]) -> Self {
        let (mut nodes, mut leaves, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        let mut tasks: Vec<_> = roots.iter().map(|root| (root.clone(), None)).collect();
        while let Some((node, entered)) = tasks.pop() {
            if let Some(recipe) = entered {
                nodes.push((node, recipe));
            } else if node.is_traced() && seen.insert(node.address()) {
                let Some(recipe) = node.recipe() else {
                    leaves.push(node);
                    continue;
                };
                let operands = recipe.operands.clone();
                tasks.push((node, Some(recipe)));
                tasks.extend(operands.into_iter().map(|operand| (operand, None)));
            }
        }
        // The planner may list nodes in the order in which they were made.
        if nodes.iter().all(|(node, recipe): &(Expr, Recipe)| {
            let mut operands = recipe.operands.iter().filter(|operand| operand.is_traced());
            operands.all(|operand| operand.birth < node.birth)
        }) {
            nodes.sort_by_key(|(node, _)| node.birth);
        }
        let roots = roots.to_vec();
        Self {
            nodes,
            leaves,
            roots,
        }
    }

    /// The position in `placeholders` of the one that `leaf` is, in some shape.
    pub(crate) fn position(placeholders: &[Expr], leaf: &Storage) -> Option<usize> {
        (placeholders.iter()).position(|known| known.value().is_some_and(|own| own.is(leaf)))
    }

    /// The roots, made anew with each of `values` in place of that one of `placeholders`.
    pub(crate) fn substitute(&self, placeholders: &[Expr], values: &[Expr]) -> Vec<Expr> {
        let mut made = FxHashMap::default();
        for leaf in &self.leaves {
            let found = leaf
                .value()
                .and_then(|own| Self::position(placeholders, own));
            if let Some(position) = found {
                made.insert(leaf.address(), values[position].relabel(&leaf.shape));
            }
        }
        for (node, Recipe { op, operands }) in &self.nodes {
            let operands: SmallVec<[&Expr; 3]> = (operands.iter())
                .map(|operand| made.get(&operand.address()).unwrap_or(operand))
                .collect();
            let new = Expr::new(
                &node.device,
                node.element,
                &node.shape,
                op.clone(),
                &operands,
            );
            drop(operands);
            made.insert(node.address(), new);
        }
        let new = |root: &Expr| made.get(&root.address()).unwrap_or(root).clone();
        self.roots.iter().map(new).collect()
    }
}
