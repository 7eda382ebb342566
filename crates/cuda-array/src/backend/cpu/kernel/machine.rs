//! Runs a kernel on one block at a time.
//!
//! A value lies in its register, or in an input or output where the block is contiguous there.
//! Every address is checked against its buffer, so a faulty plan panics rather than overruns.

use std::ops::Range;
use std::slice;

use cuda_kernel_ir::fused::{FormId, FusedKernel, GuardId, Load, Operation, Output, ValueId};

use smallvec::{SmallVec, smallvec};

use super::blocking::{Block, MOST_BYTES};
use super::call::run_call;
use super::gather::gather;
use super::register::Register;
use super::sample::Source;
use super::schedule::{Schedule, Step};
use super::segments::{Segment, Segments};
use super::strided::{self, Axis};
use crate::backend::cpu::parallel::Shared;
use crate::error::Error;
use crate::shape::{Steps, dense_steps};

/// An output buffer.
pub(super) struct OutputBuffer<'a> {
    bytes: Shared<'a, u8>,
    size: usize,
    /// One for each kept axis.
    steps: Steps,
}

impl<'a> OutputBuffer<'a> {
    pub(super) fn new(bytes: &'a mut [u8], output: &Output, kernel: &FusedKernel) -> Self {
        Self {
            bytes: Shared::new(bytes),
            size: kernel.output_element(output).size(),
            steps: dense_steps(kernel.split_domain().0),
        }
    }

    /// Where a block's results start, and whether they lie there as in a register.
    fn place(&self, block: &Block) -> (*mut u8, bool) {
        let span = block.span(0, &self.steps);
        let bytes = span.first as usize * self.size..(span.greatest as usize + 1) * self.size;
        (self.bytes.address(bytes), span.dense)
    }

    /// Writes a block's results, unless they are already in place.
    ///
    /// # Safety
    /// Nothing else may use this block's part of the output meanwhile.
    pub(super) unsafe fn store(&self, block: &Block, results: &[u8]) {
        assert_eq!(results.len(), block.width * self.size);
        let (to, _) = self.place(block);
        if results.as_ptr() != to {
            let (extents, from) = (&block.extents[..self.steps.len()], results.as_ptr());
            // SAFETY: both sides were checked above. Results lie elsewhere or exactly in place.
            unsafe {
                strided::copy_box(self.size, extents, (from, &block.steps), (to, &self.steps))
            };
        }
    }
}

/// What a load without padding gives for a block that its guard excludes.
static ZEROS: Zeros = Zeros([0; MOST_BYTES]);

#[repr(align(64))]
struct Zeros([u8; MOST_BYTES]);

/// Where a value of the current block lies.
#[derive(Clone, Copy)]
struct Value {
    start: *const u8,
    /// Whether that is within an input or [`ZEROS`], and so is never overwritten.
    in_input: bool,
}

/// One thread's registers.
pub(super) struct Machine<'a> {
    schedule: &'a Schedule<'a>,
    /// Reached only through `base`.
    _registers: Register,
    base: *mut u8,
    values: SmallVec<[Value; 8]>,
    /// The number of points in the current block, which each value has.
    len: usize,
    segments: Segments<'a>,
    /// Whether each guard holds throughout the block or nowhere in it, if that is easily seen.
    verdicts: Vec<Option<bool>>,
    counters: Register,
}

impl<'a> Machine<'a> {
    pub(super) fn new(schedule: &'a Schedule<'a>) -> Self {
        let (kernel, blocking) = (schedule.kernel, &schedule.blocking);
        let mut registers = Register::default();
        let bytes = registers.resized(schedule.register_bytes);
        for (step, instruction) in schedule.steps.iter().zip(&kernel.structure.instructions) {
            if let (true, &Operation::Parameter(number)) = (step.resident, &instruction.operation) {
                let register = &mut bytes[step.register..][..blocking.capacity * step.size];
                fill(register, kernel.parameters[number].as_bytes());
            }
        }
        let base = bytes.as_mut_ptr();
        Self {
            schedule,
            _registers: registers,
            base,
            values: smallvec![Value { start: base, in_input: false }; schedule.steps.len()],
            len: 0,
            segments: Segments::new(kernel, blocking.lane_axis),
            verdicts: Vec::new(),
            counters: Register::default(),
        }
    }

    /// An output's value, or an operand of the running step, over the current block.
    pub(super) fn value(&self, value: ValueId) -> &[u8] {
        let step = &self.schedule.steps[value];
        assert!(step.used);
        let bytes = self.len * step.size;
        // SAFETY: every used step leaves `len` elements at its `start`, and they are overwritten only
        // through `&mut self`.
        unsafe { slice::from_raw_parts(self.values[value].start, bytes) }
    }

    /// The same as [`Machine::value`], if it lies within an input.
    pub(super) fn in_input(&self, value: ValueId) -> Option<&'a [u8]> {
        let Value { start, in_input } = self.values[value];
        // SAFETY: the inputs are borrowed, unchanged, for `'a`.
        in_input.then(|| unsafe { slice::from_raw_parts(start, self.value(value).len()) })
    }

    /// Computes every value of a block.
    pub(super) fn run(&mut self, block: &Block) {
        // SAFETY: there is no output to write.
        unsafe { self.run_into(block, &[]) }
    }

    /// Computes a block, and writes it to `buffers` if there are any.
    ///
    /// # Safety
    /// Nothing else may use this block's part of the outputs until the machine runs another block
    /// or is dropped.
    pub(super) unsafe fn run_into(&mut self, block: &Block, buffers: &[OutputBuffer<'a>]) {
        let schedule = self.schedule;
        assert!(block.len <= schedule.blocking.capacity);
        self.len = block.len;
        self.segments.clear();
        self.judge_guards(block);
        for (index, step) in schedule.steps.iter().enumerate() {
            let mut start = self.base.wrapping_add(step.register);
            if step.resident || !step.used {
                self.values[index].start = start;
                continue;
            }
            if let Some(buffer) = step.output.and_then(|output| buffers.get(output))
                && let (place, true) = buffer.place(block)
                && buffer.size == step.size
            {
                start = place;
            }
            // SAFETY: a register holds a whole block and shares no memory with the step's
            // operands. A place in an output was checked, and belongs to this step and block.
            let out = unsafe { slice::from_raw_parts_mut(start, block.len * step.size) };
            self.values[index] = match self.execute(index, step, block, out) {
                Some(start) => Value {
                    start,
                    in_input: true,
                },
                None => Value {
                    start,
                    in_input: false,
                },
            };
        }
        for (buffer, output) in buffers.iter().zip(&schedule.kernel.structure.outputs) {
            // SAFETY: the caller vouches for the block.
            unsafe { buffer.store(block, self.value(output.value)) };
        }
    }

    /// Fills `out`, or returns the address of what it would hold within an input.
    fn execute(
        &mut self,
        index: usize,
        step: &Step,
        block: &Block,
        out: &mut [u8],
    ) -> Option<*const u8> {
        let Schedule { kernel, inputs, .. } = *self.schedule;
        let mut operands: [&[u8]; 3] = [&[]; 3];
        match *kernel.operation(index) {
            Operation::Load(load) => return self.load(load, block, out),
            Operation::Select([condition, inside, outside]) if step.op.is_none() => {
                let &Operation::Holds(guard) = kernel.operation(condition) else {
                    unreachable!("any other choice has a loop")
                };
                return self.choose(guard, inside, outside, block, out);
            }
            Operation::Sample(sample) => {
                let padding = self.padding(sample.padding, step.size);
                let source = Source {
                    sampler: &kernel.samplers[sample.sampler],
                    element: kernel.element(index).scalar_type(),
                    bytes: inputs[sample.input],
                    padding: &padding[..step.size],
                };
                source.sample(sample.sampling, self.segments.of(block), out);
            }
            Operation::Gather(read) => {
                self.segments.of(block);
                let input = (inputs[read.input as usize], step.size);
                let operands = read.operands.map(|operand| self.value(operand));
                if let Some(stray) = gather(read, &self.segments, input, operands, out) {
                    _ = self.schedule.failure.set(Error::stray(stray));
                }
            }
            Operation::Call(ref call) => {
                let is_whole = self.verdict(call.guard) == Some(true);
                if !is_whole {
                    self.segments.of(block);
                }
                for (slot, &operand) in operands.iter_mut().zip(&call.operands) {
                    *slot = self.value(operand);
                }
                let part = (!is_whole).then_some((&self.segments, block.len));
                run_call(call, part, operands, out, &self.schedule.failure);
            }
            Operation::Zero => out.fill(0),
            Operation::Parameter(number) => fill(out, kernel.parameters[number].as_bytes()),
            Operation::Index(form) => count(self.segments.of(block), form, out),
            Operation::Holds(guard) => mask(self.segments.of(block), guard, out),
            Operation::Random(_, [_, counter]) => {
                let &Operation::Index(form) = kernel.operation(counter) else {
                    unreachable!("no other counter has a loop")
                };
                let counters = self.counters.resized(block.len * size_of::<i64>());
                count(self.segments.of(block), form, counters);
                operands[0] = self.counters.bytes();
                if let [seed] = *step.operands.values() {
                    operands[1] = self.value(seed);
                }
            }
            _ => {
                for (slot, &operand) in operands.iter_mut().zip(step.operands.values()) {
                    *slot = self.value(operand);
                }
            }
        }
        if let Some(op) = &step.op {
            op(out, &operands);
        }
        None
    }

    fn judge_guards(&mut self, block: &Block) {
        let kernel = self.schedule.kernel;
        self.verdicts.clear();
        for (guard, &extent) in kernel.structure.guards.iter().zip(&kernel.extents) {
            let parent = self.verdict(guard.parent);
            let verdict = match block.affine_span(&kernel.forms[guard.form]) {
                Some(span) if span.greatest < 0 || span.least >= extent => Some(false),
                Some(span) if span.least >= 0 && span.greatest < extent => parent,
                _ => parent.filter(|holds| !holds),
            };
            self.verdicts.push(verdict);
        }
    }

    fn verdict(&self, guard: Option<GuardId>) -> Option<bool> {
        guard.map_or(Some(true), |guard| self.verdicts[guard])
    }

    /// A uniform value's one element, or zero, in the first `size` bytes.
    fn padding(&self, padding: Option<ValueId>, size: usize) -> [u8; 16] {
        let mut bytes = [0; 16];
        if let Some(padding) = padding {
            bytes[..size].copy_from_slice(&self.value(padding)[..size]);
        }
        bytes
    }

    fn load(&mut self, load: Load, block: &Block, out: &mut [u8]) -> Option<*const u8> {
        let (input, size) = (self.schedule.inputs[load.input], out.len() / block.len);
        let form = &self.schedule.kernel.forms[load.address];
        match (self.verdict(load.guard), block.affine_span(form)) {
            (Some(false), _) => match load.padding {
                Some(padding) => out.copy_from_slice(self.value(padding)),
                None => return Some(ZEROS.0[..out.len()].as_ptr()),
            },
            (Some(true), Some(span)) => {
                let from = locate(input, size, span.first, [span.least, span.greatest]);
                if span.dense {
                    return Some(from);
                }
                let (extents, to) = (&block.extents[..block.rank], out.as_mut_ptr());
                // SAFETY: `locate` checked the input, and `out` holds the block.
                unsafe {
                    strided::copy_box(size, extents, (from, &form.steps), (to, &block.steps))
                };
            }
            _ => {
                let padding = self.padding(load.padding, size);
                let segments = self.segments.of(block);
                for segment in segments.iter() {
                    let (line, points) = (segment.line(load.address), segment.inside(load.guard));
                    for outside in [0..points.start, points.end..segment.len] {
                        copy_points(
                            &padding,
                            (0, 0),
                            out,
                            segments.stride,
                            &segment,
                            outside,
                            size,
                        );
                    }
                    copy_points(input, line, out, segments.stride, &segment, points, size);
                }
            }
        }
        None
    }

    /// `inside` where the guard holds, else `outside`.
    fn choose(
        &mut self,
        guard: GuardId,
        inside: ValueId,
        outside: ValueId,
        block: &Block,
        out: &mut [u8],
    ) -> Option<*const u8> {
        if let Some(holds) = self.verdict(Some(guard)) {
            let chosen = if holds { inside } else { outside };
            if let Some(bytes) = self.in_input(chosen) {
                return Some(bytes.as_ptr());
            }
            out.copy_from_slice(self.value(chosen));
            return None;
        }
        let (size, stride) = (out.len() / block.len, self.segments.of(block).stride);
        out.copy_from_slice(self.value(inside));
        for segment in self.segments.iter() {
            let (line, kept) = (
                (segment.at as i64, stride as i64),
                segment.inside(Some(guard)),
            );
            for points in [0..kept.start, kept.end..segment.len] {
                copy_points(
                    self.value(outside),
                    line,
                    out,
                    stride,
                    &segment,
                    points,
                    size,
                );
            }
        }
        None
    }
}

/// The address of element `first`, once the elements at both `ends` are known to be in `bytes`.
fn locate(bytes: &[u8], size: usize, first: i64, ends: [i64; 2]) -> *const u8 {
    let len = (bytes.len() >> size.trailing_zeros()) as u64;
    assert!(
        (ends[0] as u64) < len && (ends[1] as u64) < len,
        "a kernel reaches elements {ends:?} of a buffer of {len}"
    );
    bytes.as_ptr().wrapping_add(first as usize * size)
}

/// Copies element `first + slope * i` of `input` to each point `i` among `points` of a segment.
fn copy_points(
    input: &[u8],
    (first, slope): (i64, i64),
    out: &mut [u8],
    stride: usize,
    segment: &Segment<'_>,
    points: Range<usize>,
    size: usize,
) {
    if points.is_empty() {
        return;
    }
    let ends = [points.start, points.end - 1];
    let sources = ends.map(|point| first + slope * point as i64);
    let from = locate(input, size, sources[0], sources);
    let [start, last] = ends.map(|point| (segment.at + point * stride) * size);
    let to = out[start..last + size].as_mut_ptr();
    let axis = Axis {
        len: points.len(),
        from: slope as isize,
        to: stride as isize,
    };
    // SAFETY: both ends of both runs were checked above.
    unsafe { strided::copy(size, &[], axis, from, to) };
}

fn fill(out: &mut [u8], element: &[u8]) {
    let axis = Axis {
        len: out.len() / element.len(),
        from: 0,
        to: 1,
    };
    // SAFETY: one element is read, and as many are written as fit.
    unsafe { strided::copy(element.len(), &[], axis, element.as_ptr(), out.as_mut_ptr()) };
}

/// Writes a form's value at each point.
fn count(segments: &Segments<'_>, form: FormId, out: &mut [u8]) {
    let out: &mut [i64] = bytemuck::cast_slice_mut(out);
    for segment in segments.iter() {
        let (first, slope) = segment.line(form);
        for point in 0..segment.len {
            out[segment.at + point * segments.stride] = first + slope * point as i64;
        }
    }
}

/// Writes whether a guard holds at each point.
fn mask(segments: &Segments<'_>, guard: GuardId, out: &mut [u8]) {
    out.fill(0);
    for segment in segments.iter() {
        for point in segment.inside(Some(guard)) {
            out[segment.at + point * segments.stride] = 1;
        }
    }
}
