//! Remembers plans, since a loop asks for the same one at each step.
//!
//! A plan depends on the list of nodes: their operations, types, shapes and views, and which of them the
//! program holds. It does not depend on buffers, constants or seeds, so a saved plan names the nodes that
//! those come from, and takes them from the new list. A plan is saved when its list comes a second time.

use std::fmt::Write;
use std::hash::{BuildHasher, Hash};
use std::mem::discriminant;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use cuda_kernel_ir::fused::{Form, FusedKernel, Instruction};
use managed_cuda_lru::{Lru, Size};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::nodes::{Entry, NodeId};
use super::prepare::Purpose;
use super::step::{Origins, Step, Work};
use crate::graph::Op;
use crate::key::Key;
use crate::routines::fft::{Fft, Fused, Generator};

/// A longer list is rarely a loop's step, and is not remembered.
const MOST_NODES: usize = 4096;
const LIMIT: Size = Size {
    entries: 1024,
    bytes: 16 << 20,
};

static PLANS: LazyLock<Lru<Box<[u8]>, Arc<Saved>>> = LazyLock::new(|| Lru::new(LIMIT));
/// The hashes of lists that have come lately, each at the place that its upper bits give.
static SEEN: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; 1024];

struct SavedStep {
    work: Work,
    origins: Origins,
    outputs: SmallVec<[NodeId; 2]>,
    is_alias: bool,
}

pub(super) struct Saved {
    steps: Vec<SavedStep>,
    /// Each node that is stored, and whether it is a temporary.
    stored: Vec<(NodeId, bool)>,
}

pub(super) enum Lookup {
    Found(Arc<Saved>),
    /// The plan is worth saving under this key.
    Wanted(Box<[u8]>),
    Unwanted,
}

pub(super) fn look_up(nodes: &[Entry], purpose: Purpose) -> Lookup {
    let mut key = Key::default();
    if describe(nodes, purpose, &mut key).is_none() {
        return Lookup::Unwanted;
    }
    let key = key.bytes();
    if let Some(saved) = PLANS.get(key) {
        return Lookup::Found(saved);
    }
    let hash = FxBuildHasher.hash_one(key);
    match SEEN[(hash >> (u64::BITS - SEEN.len().ilog2())) as usize].swap(hash, Relaxed) == hash {
        true => Lookup::Wanted(key.into()),
        false => Lookup::Unwanted,
    }
}

/// Adds all that the plan depends on, unless that is more than the list.
fn describe(nodes: &[Entry], purpose: Purpose, key: &mut Key) -> Option<()> {
    let device = &nodes
        .first()
        .filter(|_| nodes.len() <= MOST_NODES)?
        .expr
        .device;
    (purpose, device.kind(), device.backend().parameter_bytes()).hash(key);
    for entry in nodes {
        (entry.expr.element, &entry.expr.shape[..]).hash(key);
        let Some(op) = &entry.op else {
            u8::from(entry.root).hash(key);
            continue;
        };
        let (is_traced, is_repeated) = (entry.expr.is_traced(), entry.expr.history.spent() > 0);
        let flags = [
            true,
            is_traced,
            is_repeated,
            entry.is_held(),
            entry.checkpoint,
            entry.root,
        ];
        (flags
            .into_iter()
            .fold(0, |bits, flag| bits << 1 | u8::from(flag)))
        .hash(key);
        (discriminant(op), entry.operands.len()).hash(key);
        entry.operands.iter().for_each(|operand| operand.hash(key));
        match op {
            Op::Constant(_) | Op::Position | Op::MulAdd | Op::Cast | Op::Select | Op::Reshape => {}
            Op::Random(distribution, _) => distribution.hash(key),
            Op::Unary(op) => op.hash(key),
            Op::Binary(op) => op.hash(key),
            Op::Compare(op) => op.hash(key),
            Op::Call(callee) => (callee.id(), callee.captures()).hash(key),
            Op::View(view) => {
                (view.padding, view.rows.len()).hash(key);
                (view.rows.iter()).for_each(|row| (row.offset, &row.steps).hash(key));
            }
            Op::Rotate { axis, shift } => (axis, shift).hash(key),
            Op::Extend(extension) => (&extension.origin, extension.fold).hash(key),
            Op::Concatenate(axis) => axis.hash(key),
            Op::Sample(sample) => {
                (sample.sampling, sample.padding, sample.matrix.len()).hash(key);
                (sample.matrix.iter()).for_each(|entry| entry.to_bits().hash(key));
            }
            Op::Gather(gather) => (gather.axis, gather.follows).hash(key),
            Op::Reduce(it) => (it.op, it.axes, it.first_pass).hash(key),
            // Which of several outputs are written depends on nodes outside the list.
            Op::Routine(applied, _) if applied.has_siblings() => return None,
            Op::Routine(applied, _) => match applied.routine.downcast::<Fft>() {
                Some(fft) => (
                    0u8,
                    fft,
                    device.backend().fft_generator().map(Generator::limits),
                )
                    .hash(key),
                None => write!(key, "{:?}\0", applied.routine).ok()?,
            },
        }
    }
    Some(())
}

/// Saves `steps`, which were planned for exactly these `nodes`.
pub(super) fn save(key: Box<[u8]>, nodes: &[Entry], steps: &[Step]) {
    // The instructions' share stands for guards, parameters and long forms too.
    let kernel_bytes = |kernel: &FusedKernel| {
        kernel.structure.instructions.len() * 4 * size_of::<Instruction>()
            + kernel.forms.len() * size_of::<Form>()
    };
    let mut bytes = key.len();
    let steps = steps.iter().map(|step| {
        bytes += size_of::<SavedStep>() + size_of_val(&step.origins.scalars[..]);
        match &step.work {
            Work::Kernel(kernel) => bytes += kernel_bytes(kernel),
            Work::Routine(call) => {
                let pieces = call.routine.downcast::<Fused>().map(|it| &it.0.pieces);
                for piece in pieces.into_iter().flatten() {
                    bytes += size_of_val(piece) + kernel_bytes(&piece.kernel);
                }
            }
        }
        SavedStep {
            work: step.work.clone(),
            origins: step.origins.clone(),
            outputs: step.outputs.iter().filter_map(|output| output.id).collect(),
            is_alias: step.is_alias,
        }
    });
    let stored = (0..).zip(nodes).filter(|(_, entry)| entry.stored);
    let saved = Saved {
        steps: steps.collect(),
        stored: stored.map(|(id, entry)| (id, entry.temporary)).collect(),
    };
    PLANS.get_or_insert(key, Arc::new(saved), bytes);
}

impl Saved {
    /// The steps for another list with the same key, whose nodes it marks as scheduling would.
    pub(super) fn steps(&self, nodes: &mut [Entry], purpose: Purpose) -> Vec<Step> {
        for &(id, temporary) in &self.stored {
            (nodes[id].stored, nodes[id].temporary) = (true, temporary);
        }
        let steps = self.steps.iter().map(|saved| {
            let (origins, work) = (&saved.origins, saved.work_for(nodes));
            let outputs = saved.outputs.iter();
            let mut outputs: SmallVec<[_; 1]> =
                outputs.map(|&id| purpose.destination(nodes, id)).collect();
            if let (true, Work::Routine(call)) = (origins.is_private, &work) {
                let signature = &call.outputs[0].signature;
                (outputs[0].element, outputs[0].len) = (signature.element, signature.len());
                outputs[0].keepers.clear();
            }
            Step {
                work,
                inputs: (origins.inputs.iter().map(|&id| nodes[id].source(id))).collect(),
                outputs,
                is_alias: saved.is_alias,
                origins: Origins {
                    lost: origins.lost.clone(),
                    ..Origins::default()
                },
            }
        });
        steps.collect()
    }
}

impl SavedStep {
    /// Its work, with the numbers and the routine of another list.
    fn work_for(&self, nodes: &[Entry]) -> Work {
        let scalars = (self.origins.scalars.iter())
            .map(|&(at, id)| (at, nodes[id].scalar().expect("the same operation")));
        let mut work = self.work.clone();
        match (&mut work, self.origins.routine.map(|id| &nodes[id].op)) {
            (Work::Kernel(kernel), _) => scalars.for_each(|(at, new)| kernel.parameters[at] = new),
            (Work::Routine(call), Some(Some(Op::Routine(applied, _)))) => {
                call.routine = applied.routine.clone();
            }
            (Work::Routine(_), Some(_)) => unreachable!("a routine writes its own node"),
            (Work::Routine(call), None) => {
                let fused = call.routine.downcast::<Fused>();
                if let Some(changed) = fused.and_then(|fused| fused.with_parameters(scalars)) {
                    call.routine = Arc::new(changed);
                }
            }
        }
        work
    }
}

#[cfg(all(test, feature = "cpu"))]
mod tests {
    use super::*;
    use crate::planner::nodes::collect;
    use crate::{Array, ArrayDevice, Result};

    #[test]
    fn a_plan_is_found_again_whatever_its_constants_but_not_its_views() -> Result<()> {
        let step = |number: u8, shift: isize| -> Result<_> {
            let noise = Array::<f32>::uniform(&ArrayDevice::cpu(), [77, 3], number.into())?;
            (noise.translate([shift, 0], 0.0)? * f32::from(number)).sum(0)
        };
        let is_found = |array: Array<f32>| -> Result<_> {
            let found = look_up(&collect(&[&array.expr])?, Purpose::Evaluate);
            Ok(matches!(found, Lookup::Found(_)))
        };
        // Another test's list may take this one's place among those that were seen.
        (0..8).try_for_each(|number| step(number, 1)?.compute())?;
        assert!(is_found(step(9, 1)?)? && !is_found(step(9, 2)?)?);
        Ok(())
    }
}
