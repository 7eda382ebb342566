//! The untyped expression graph behind every array.
//!
//! An [`Expr`] is a shared node that holds either a recipe, an operation on other nodes, or the
//! buffer that the recipe gave. Evaluating a node drops its recipe, so the past is freed.
//!
//! The constructors keep these rules, on which the planner relies: operands of an element-wise
//! node have its shape, no operand is empty, and all nodes of a graph are on one device.

mod arrange;
mod boundary;
mod contraction;
mod convolve;
mod cosine;
mod einsum;
mod elementwise;
mod fft;
mod filter;
mod gather;
mod generate;
mod history;
mod join;
#[cfg(feature = "linalg")]
mod linalg;
mod matmul;
mod network;
mod order;
mod part;
mod passes;
mod reduce;
mod region;
mod routine;
mod short_time;
mod tiling;
mod trace;
mod update;
mod view;

use std::cell::Cell;
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use cuda_kernel_ir::fused::{Callee, Fold, Form};
use cuda_kernel_ir::{
    BinaryOp, CompareOp, Distribution, ReduceOp, Sampling, Scalar, ScalarType, UnaryOp,
};
use smallvec::SmallVec;

pub use self::boundary::Boundary;
pub(crate) use self::convolve::Convolution;
pub use self::convolve::Mode;
pub use self::cosine::DctType;
pub(crate) use self::cosine::Trigonometric;
pub(crate) use self::fft::fft_kinds;
pub use self::fft::{FftOptions, Norm};
pub(crate) use self::filter::Window;
pub use self::filter::{gaussian_radius, window_margins};
pub(crate) use self::gather::Gather;
pub(crate) use self::generate::Seed;
use self::history::History;
pub(crate) use self::part::Part;
pub(crate) use self::region::Region;
pub(crate) use self::routine::Applied;
pub(crate) use self::trace::Traced;
use crate::backend::Storage;
use crate::device::ArrayDevice;
use crate::error::{Result, require};
use crate::shape::{Dims, Steps};

thread_local! {
    /// How many nodes this thread has made.
    static MADE: Cell<u64> = const { Cell::new(0) };
}

/// Up to this depth, nodes are freed by recursion, which is quicker than a loop.
const SHALLOW: u32 = 8;

/// A handle to a node.
#[derive(Clone)]
pub(crate) struct Expr(Arc<Node>);

pub(crate) struct Node {
    pub(crate) element: ScalarType,
    pub(crate) shape: Dims,
    pub(crate) len: usize,
    pub(crate) device: ArrayDevice,
    /// The longest path to a buffer or generator when the node was made.
    depth: u32,
    /// Whether it depends on a [placeholder](Traced).
    is_traced: bool,
    /// How many nodes its thread had made before it.
    pub(crate) birth: u64,
    pub(crate) history: History,
    /// The dense row-major elements. It is set before `recipe` is cleared.
    value: OnceLock<Storage>,
    recipe: Mutex<Option<Recipe>>,
}

#[derive(Clone)]
pub(crate) struct Recipe {
    pub(crate) op: Op,
    pub(crate) operands: SmallVec<[Expr; 3]>,
}

#[derive(Clone, Debug)]
pub(crate) enum Op {
    Constant(Scalar),
    /// Each element's row-major position, as `i64`.
    Position,
    /// The stream with this seed, or with the one that an operand has.
    Random(Distribution, u64),
    Unary(UnaryOp),
    Binary(BinaryOp),
    Compare(CompareOp),
    MulAdd,
    Cast,
    Select,
    /// A user's closure, of one element of each operand.
    Call(Arc<dyn Callee>),
    View(Arc<View>),
    /// The same elements in the same row-major order.
    Reshape,
    /// Reads the operand `shift` places further along `axis`, wrapping around.
    Rotate {
        axis: usize,
        shift: usize,
    },
    Extend(Arc<Extension>),
    /// The second operand after the first, along an axis.
    Concatenate(usize),
    Sample(Arc<Sample>),
    Gather(Gather),
    Reduce(Reduction),
    /// The output with this number of a routine, whose inputs are the operands.
    Routine(Arc<Applied>, usize),
}

/// An integer affine view.
#[derive(Debug)]
pub(crate) struct View {
    /// Each source coordinate, as a function of the view's.
    pub(crate) rows: SmallVec<[Form; 2]>,
    /// What is read outside the source; `None` if the view stays inside.
    pub(crate) padding: Option<Scalar>,
}

/// A view that continues its source beyond the edges, each by less than the length of that axis.
#[derive(Debug)]
pub(crate) struct Extension {
    /// Where the source starts along each of the view's axes. It may be before the view does.
    pub(crate) origin: Steps,
    pub(crate) fold: Fold,
}

/// A real affine view.
#[derive(Debug)]
pub(crate) struct Sample {
    pub(crate) matrix: Arc<[f64]>,
    pub(crate) sampling: Sampling,
    pub(crate) padding: Scalar,
}

/// A reduction of at least two elements for each result. The node's shape may or may not keep the
/// reduced axes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reduction {
    pub(crate) op: ReduceOp,
    /// A bit for each reduced axis of the operand.
    pub(crate) axes: u8,
    /// The first of two passes over an operand, which both compute rather than store it.
    pub(crate) first_pass: bool,
}

impl Expr {
    /// A node for a recipe, whose shape has been checked. An empty one needs no operands.
    fn new(
        device: &ArrayDevice,
        element: ScalarType,
        shape: &[usize],
        mut op: Op,
        mut operands: &[&Expr],
    ) -> Self {
        if shape.contains(&0) {
            (op, operands) = (Op::Constant(Scalar::zero(element)), &[]);
        }
        let (mut depth, mut owned) = (0, SmallVec::new());
        for &operand in operands {
            depth = operand.pending_depth().max(depth);
            owned.push(operand.clone());
        }
        let recipe = Recipe {
            op,
            operands: owned,
        };
        Self::from_parts(
            device,
            element,
            shape,
            depth.saturating_add(1),
            OnceLock::new(),
            Some(recipe),
        )
    }

    /// A node for the elements of a buffer of `device`.
    pub(crate) fn stored(
        device: &ArrayDevice,
        element: ScalarType,
        shape: &[usize],
        storage: Storage,
    ) -> Self {
        Self::from_parts(device, element, shape, 0, storage.into(), None)
    }

    #[inline(always)]
    fn from_parts(
        device: &ArrayDevice,
        element: ScalarType,
        shape: &[usize],
        depth: u32,
        value: OnceLock<Storage>,
        recipe: Option<Recipe>,
    ) -> Self {
        let is_traced = match &recipe {
            Some(recipe) => recipe.operands.iter().any(|operand| operand.is_traced),
            None => value.get().is_some_and(Storage::is_placeholder),
        };
        Self(Arc::new(Node {
            is_traced,
            element,
            shape: Dims::from_slice(shape),
            len: shape.iter().product(),
            device: device.clone(),
            depth,
            birth: MADE.replace(MADE.get() + 1),
            history: History::default(),
            value,
            recipe: Mutex::new(recipe),
        }))
    }

    /// A node of this one's type with this one as its only operand.
    fn derive(&self, shape: &[usize], op: Op) -> Self {
        Self::new(&self.device, self.element, shape, op, &[self])
    }

    /// What tells this node from every other that is alive.
    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// The number of handles to the node.
    pub(crate) fn handles(&self) -> usize {
        Arc::strong_count(&self.0)
    }

    pub(crate) fn require_same_device(&self, operation: &str, other: &Expr) -> Result<()> {
        require!(
            self.device == other.device,
            "{operation}: one array (shape {:?}) is on {} and another (shape {:?}) on {}; \
             move one with `to_device`",
            self.shape,
            self.device,
            other.shape,
            other.device
        );
        Ok(())
    }
}

impl Deref for Expr {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl Node {
    pub(crate) fn rank(&self) -> usize {
        self.shape.len()
    }

    /// Whether it is of a loop's step, and so has no elements of its own.
    pub(crate) fn is_traced(&self) -> bool {
        self.is_traced
    }

    /// The depth by which operands are put in order. A buffer counts as a constant does, however it
    /// was made, so that the first step of a loop has the same kernel as the others.
    pub(crate) fn order_depth(&self) -> u32 {
        self.pending_depth().max(1)
    }

    fn pending_depth(&self) -> u32 {
        if self.value().is_some() {
            0
        } else {
            self.depth
        }
    }

    /// The buffer, if the node has been evaluated.
    pub(crate) fn value(&self) -> Option<&Storage> {
        self.value.get()
    }

    /// The recipe, or `None` once there is a [`Node::value`].
    pub(crate) fn recipe(&self) -> Option<Recipe> {
        match self.value() {
            Some(_) => None,
            None => self.lock().clone(),
        }
    }

    /// Replaces the recipe with its result. If another thread was first, its result stays.
    pub(crate) fn publish(&self, storage: Storage) {
        self.value.get_or_init(|| storage);
        let recipe = self.lock().take();
        drop(recipe);
    }

    /// The recipe, in place. Evaluation on other threads waits meanwhile.
    pub(crate) fn lock(&self) -> MutexGuard<'_, Option<Recipe>> {
        self.recipe.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_operands(&mut self) -> SmallVec<[Expr; 3]> {
        let recipe = self.recipe.get_mut();
        let recipe = recipe.unwrap_or_else(PoisonError::into_inner).take();
        recipe.map(|recipe| recipe.operands).unwrap_or_default()
    }
}

/// Frees the operands of a deep node in a loop, because a chain may be deeper than the stack.
impl Drop for Node {
    #[inline]
    fn drop(&mut self) {
        if self.depth <= SHALLOW {
            return;
        }
        let mut orphans = self.take_operands();
        while let Some(Expr(node)) = orphans.pop() {
            if let Some(mut node) = Arc::into_inner(node) {
                orphans.extend(node.take_operands());
            }
        }
    }
}
