//! What a kernel costs, and how its reads move through memory.

use super::calls::{Named, find};
use crate::fused::{
    Form, FormId, FusedKernel, GuardId, Load, Operation, Ranges, Sampler, ValueId, is_whole,
};
use crate::{Profile, Sampling, ScalarType};

/// The widest access.
pub(super) const RUN_BYTES: usize = 16;
/// The most bytes that a thread holds between reading and computing.
const HELD_BYTES: usize = 256;
/// The most instructions, roughly, that unrolling may lead to.
const UNROLLED_COST: usize = 1600;
/// The instructions for one entry of a matrix on a device without `double`.
const SOFT_ENTRY_COST: usize = 150;
/// Below this many points for each compute unit, a kernel is over before its schedule matters.
const SMALL_POINTS: u64 = 512;
/// Indexes below this fit in 32 bits with their sign, and with a tile's overhang.
pub(crate) const NARROW: u64 = (1 << 31) - (1 << 20);

pub(super) struct Analysis<'a> {
    pub(super) kernel: &'a FusedKernel,
    /// The kernel as a later entry of the same pass finds it: without its [prologue](super::prologue).
    pub(super) continued: &'a FusedKernel,
    pub(super) callees: &'a [Named],
    pub(super) profile: &'a Profile,
    pub(super) ranges: Ranges,
    /// The nodes that the outputs need, in order.
    pub(super) used: Vec<ValueId>,
    /// Whether each node is the same at every point, as a load of one element is too.
    pub(super) uniform: Vec<bool>,
    /// The nodes that are needed at each point, rather than only for each result, and not uniform.
    pub(super) varying: Vec<ValueId>,
    /// Those of them that read memory.
    pub(super) reads: Vec<ValueId>,
    /// Whether indexes need 64 bits.
    pub(super) wide: bool,
    /// Whether it pays to specialise the code on alignment and the like.
    pub(super) large: bool,
    /// A rough count of the instructions for one point.
    pub(super) cost: usize,
    /// The bytes read for one point.
    pub(super) read_bytes: usize,
}

impl<'a> Analysis<'a> {
    pub(super) fn new(kernel: &'a FusedKernel, callees: &'a [Named], profile: &'a Profile) -> Self {
        Self::with_uniform(kernel, callees, profile, uniform_values(kernel))
    }

    /// The analysis for a function of one point, whose caller may supply any of the loads.
    pub(super) fn of_function(
        kernel: &'a FusedKernel,
        callees: &'a [Named],
        profile: &'a Profile,
    ) -> Self {
        let uniform = kernel.structure.instructions.iter().map(|one| one.uniform);
        Self::with_uniform(kernel, callees, profile, uniform.collect())
    }

    fn with_uniform(
        kernel: &'a FusedKernel,
        callees: &'a [Named],
        profile: &'a Profile,
        uniform: Vec<bool>,
    ) -> Self {
        let (needed, ranges) = (kernel.needed(), Ranges::of(kernel));
        let used: Vec<_> = (0..needed.len()).filter(|&id| needed[id]).collect();
        let mut varying = match kernel.layout() {
            None => used.clone(),
            Some(_) => {
                let reduced = kernel.reductions().into_iter();
                let reduced = reduced
                    .flat_map(|id| kernel.operation(id).operands())
                    .copied();
                let written = kernel.structure.outputs.iter().filter(|one| one.per_point);
                kernel.cone(reduced.chain(written.map(|one| one.value)), |_| false)
            }
        };
        varying.retain(|&id| !uniform[id]);

        let forms = kernel.forms.iter().map(|form| ranges.reach(form));
        let forms = forms.chain(kernel.samplers.iter().map(Sampler::reach));
        let limits = kernel
            .extents
            .iter()
            .chain(&kernel.divisors)
            .map(|&limit| limit as u64);
        let span = kernel
            .domain
            .iter()
            .map(|&extent| extent.max(1) as u64)
            .product();
        let reach = forms.chain(limits).fold(span, u64::max);

        let (mut reads, mut cost, mut read_bytes) = (Vec::new(), 0, 0);
        for &id in &varying {
            let node = &kernel.structure.instructions[id];
            let loads = match &node.operation {
                Operation::Load(_) => 1,
                Operation::Sample(sample) => {
                    let sampler = &kernel.samplers[sample.sampler];
                    if !profile.has_f64 && sample.sampling != Sampling::Linear {
                        cost += SOFT_ENTRY_COST * sampler.matrix.len();
                    }
                    let blended = sampler.rows().filter(|&row| !is_whole(row));
                    if sample.sampling == Sampling::Linear {
                        1 << blended.count()
                    } else {
                        1
                    }
                }
                Operation::Call(call) => {
                    cost += find(callees, call).code.cost;
                    continue;
                }
                _ => 0,
            };
            reads.extend((loads > 0).then_some(id));
            read_bytes += loads * node.element.size().max(4);
            cost += (node.operation.weight() + 4 * loads) * node.element.parts().1.pow(2).min(4);
        }
        Self {
            kernel,
            continued: kernel,
            callees,
            profile,
            ranges,
            used,
            uniform,
            varying,
            reads,
            wide: reach >= NARROW,
            large: kernel.points() >= SMALL_POINTS * profile.compute_units,
            cost,
            read_bytes,
        }
    }

    /// The analysis of a kernel that does some of this one's work, in the same unit.
    pub(super) fn of_part(&self, kernel: &'a FusedKernel) -> Self {
        Self {
            wide: self.wide,
            ..Self::new(kernel, self.callees, self.profile)
        }
    }

    pub(super) fn index_type(&self) -> ScalarType {
        if self.wide {
            ScalarType::U64
        } else {
            ScalarType::U32
        }
    }

    pub(super) fn load(&self, node: ValueId) -> Option<Load> {
        match self.kernel.structure.instructions[node].operation {
            Operation::Load(load) => Some(load),
            _ => None,
        }
    }

    /// The address of each read that is a plain load.
    pub(super) fn addresses(&self) -> impl Iterator<Item = (ValueId, &'a Form)> {
        let address = |&node: &ValueId| Some((node, &self.kernel.forms[self.load(node)?.address]));
        self.reads.iter().filter_map(address)
    }

    /// The size and the address of each store that a staged kernel makes at every point.
    pub(super) fn stores(&self) -> impl Iterator<Item = (usize, FormId)> {
        let outputs = self.kernel.structure.outputs.iter();
        let sizes =
            (outputs.filter(|one| one.per_point)).map(|one| self.kernel.element(one.value).size());
        sizes.filter_map(|size| Some((size, self.kernel.layout()?)))
    }

    /// Whether threads that follow an axis waste little of any load or store.
    pub(super) fn all_run_along(&self, axis: usize) -> bool {
        let stores = self.stores().map(|(_, layout)| &self.kernel.forms[layout]);
        let mut all = self.addresses().map(|(_, address)| address).chain(stores);
        self.addresses().count() == self.reads.len()
            && all.all(|address| {
                address.step(axis) == 0 || self.axes_by_step(address).first() == Some(&axis)
            })
    }

    /// The axes along which an address moves, from the shortest step to the longest.
    pub(super) fn axes_by_step(&self, address: &Form) -> Vec<usize> {
        let domain = &self.kernel.domain;
        let moving = (0..domain.len())
            .rev()
            .filter(|&axis| address.step(axis) != 0 && domain[axis] > 1);
        let mut axes: Vec<_> = moving.collect();
        axes.sort_by_key(|&axis| address.step(axis).unsigned_abs());
        axes
    }

    /// Whether one thread has the registers, and the compiler the time, for this many points.
    pub(super) fn affords(&self, points: usize) -> bool {
        points == 1 || points * self.read_bytes <= HELD_BYTES && points * self.cost <= UNROLLED_COST
    }

    /// The most items of `width` points, up to `wanted`, that a thread can afford.
    pub(super) fn item_count(&self, width: usize, wanted: usize) -> usize {
        let counts = (0..=wanted.clamp(1, 8).ilog2())
            .rev()
            .map(|power| 1 << power);
        counts
            .into_iter()
            .find(|count| self.affords(count * width))
            .unwrap_or(1)
    }

    /// The bytes of the loads that bring new data at each step along `axis`.
    pub(super) fn streamed_bytes(&self, axis: usize) -> usize {
        let moving = self
            .addresses()
            .filter(|(_, address)| address.step(axis) != 0);
        moving
            .map(|(node, _)| self.kernel.element(node).size())
            .sum()
    }

    /// The most neighbours along `axis` that each of `reads`, and a store of each of the sizes
    /// `stored`, can move at once. Unless the caller handles a `tail`, it divides the extent.
    pub(super) fn run_width(
        &self,
        axis: usize,
        reads: &[ValueId],
        stored: &[usize],
        tail: bool,
    ) -> usize {
        let most = [16, 8, 4, 2].into_iter().find(|&width| self.affords(width));
        self.widest_run(axis, reads, stored, tail, most.unwrap_or(1))
    }

    /// The same as [`run_width`](Self::run_width), for a thread that can afford `most` points.
    pub(super) fn widest_run(
        &self,
        axis: usize,
        reads: &[ValueId],
        stored: &[usize],
        tail: bool,
        most: usize,
    ) -> usize {
        let fits = |&width: &usize| {
            let runs = Runs::new(self.kernel, axis, width);
            let movable = |size: usize| size.is_power_of_two() && size * width <= RUN_BYTES;
            let readable = |&node: &ValueId| {
                self.load(node).is_some_and(|load| {
                    let size = self.kernel.element(node).size();
                    runs.agree_on_guard(load.guard)
                        && (runs.agree_on(load.address)
                            || movable(size) && runs.count_up(load.address))
                })
            };
            (tail || self.kernel.extent(axis).is_multiple_of(width as u64))
                && width <= most
                && (self.stores()).all(|(size, layout)| movable(size) && runs.count_up(layout))
                && stored.iter().all(|&size| movable(size))
                && reads.iter().all(readable)
        };
        let allowed = self.large && self.profile.aligned;
        [16, 8, 4, 2]
            .into_iter()
            .find(|width| allowed && fits(width))
            .unwrap_or(1)
    }
}

fn uniform_values(kernel: &FusedKernel) -> Vec<bool> {
    let mut uniform = Vec::<bool>::with_capacity(kernel.structure.instructions.len());
    // Where there is no point, there may be no element to load.
    let has_points = kernel.points() > 0;
    for instruction in &kernel.structure.instructions {
        let stays = match &instruction.operation {
            Operation::Load(load) => {
                has_points
                    && load.guard.is_none()
                    && kernel.forms[load.address].significant_steps().is_empty()
            }
            operation => !operation.uses_coordinates(),
        };
        let operands = instruction.operation.operands();
        uniform.push(stays && operands.iter().all(|&operand| uniform[operand]));
    }
    uniform
}

/// How indexes behave within runs of `width` points along an axis that start at multiples of it.
struct Runs<'a> {
    kernel: &'a FusedKernel,
    axis: usize,
    width: i64,
    /// Whether each quotient is the same throughout a run.
    steady: Vec<bool>,
}

impl<'a> Runs<'a> {
    fn new(kernel: &'a FusedKernel, axis: usize, width: usize) -> Self {
        let mut runs = Self {
            kernel,
            axis,
            width: width as i64,
            steady: Vec::new(),
        };
        for (quotient, &divisor) in kernel.structure.quotients.iter().zip(&kernel.divisors) {
            runs.steady.push(match quotient.fold {
                Some(_) => runs.agree_on(quotient.dividend),
                None => runs.stay_on_one_side(quotient.dividend, divisor as u64),
            });
        }
        runs
    }

    fn has_steady_quotients(&self, form: &Form) -> bool {
        let steps = form.steps.iter().skip(self.kernel.domain.len());
        steps
            .zip(&self.steady)
            .all(|(&step, &steady)| step == 0 || steady)
    }

    /// Whether a form is the same throughout each run.
    fn agree_on(&self, form: FormId) -> bool {
        let form = &self.kernel.forms[form];
        form.step(self.axis) == 0 && self.has_steady_quotients(form)
    }

    /// Whether a form counts up by one from a multiple of the width in each run.
    fn count_up(&self, form: FormId) -> bool {
        let form = &self.kernel.forms[form];
        let mut others = form
            .steps
            .iter()
            .enumerate()
            .filter(|&(axis, _)| axis != self.axis);
        form.step(self.axis) == 1
            && form.offset % self.width == 0
            && others.all(|(_, step)| step % self.width == 0)
            && self.has_steady_quotients(form)
    }

    /// Whether no run has values of the form on both sides of a multiple of `boundary`.
    fn stay_on_one_side(&self, form: FormId, boundary: u64) -> bool {
        self.agree_on(form) || self.count_up(form) && boundary.is_multiple_of(self.width as u64)
    }

    fn agree_on_guard(&self, guard: Option<GuardId>) -> bool {
        let bounds = &self.kernel.structure.guards;
        std::iter::successors(guard, |&id| bounds[id].parent)
            .all(|id| self.stay_on_one_side(bounds[id].form, self.kernel.extents[id] as u64))
    }
}
