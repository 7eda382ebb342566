//! Merges each generated transform with the kernels on either side of it.
//!
//! It works on finished steps. A kernel joins a transform if nothing else reads what passes between
//! them, and if it can be rewritten as a [`Piece`]. Where the kernel after one transform is the kernel
//! before another along the same lines, both transforms join. The merged step runs where its last
//! part did, by when all that it reads is there.

use std::sync::Arc;

use cuda_kernel_ir::ScalarType;
use cuda_kernel_ir::fft::{Piece, Transform, interleaved, narrowed};
use cuda_kernel_ir::fused::FusedKernel;
use smallvec::{SmallVec, smallvec};

use super::nodes::{Entry, NodeId};
use super::prepare::Purpose;
use super::step::{Origins, Source, Step, Work};
use crate::backend::Backend;
use crate::routines::fft::{Arranged, Fft, Fused, Route};
use crate::routines::{Call, Output, Routine, Signature};

/// The most transforms in one kernel.
const MOST_ROUNDS: usize = 2;

/// A transform that may be generated, and the signature of its input.
fn transform(step: &Step) -> Option<(Fft, &Signature)> {
    let Work::Routine(call) = &step.work else {
        return None;
    };
    let fft = call.routine.downcast::<Fft>()?;
    (fft.route != Route::Library).then(|| (*fft, &call.inputs[0].signature))
}

/// Who writes a node's buffer, and who reads it.
#[derive(Clone, Copy, Default)]
struct Link {
    writer: usize,
    /// The last reader, and which of its inputs this is.
    reader: (usize, usize),
    readers: usize,
}

struct Merger<'a> {
    /// A step that has joined another leaves its place empty.
    steps: Vec<Option<Step>>,
    links: Vec<Link>,
    nodes: &'a [Entry],
    purpose: Purpose,
    backend: &'a dyn Backend,
}

/// A merged step as it grows.
struct Chain {
    transform: Transform,
    /// The steps that it replaces, in order, each with the input that comes from the one before.
    parts: SmallVec<[(usize, Option<usize>); 5]>,
    /// The step that reads its result if that is [`narrowed`], that step's new kernel, and the type
    /// that it now reads.
    narrowed: Option<(usize, FusedKernel, ScalarType)>,
    /// The room that is left for arguments.
    spare_bytes: usize,
}

impl Chain {
    /// The lines and the points that its last transform gives.
    fn result_shape(&self) -> [usize; 2] {
        let Transform { kinds, len, .. } = &self.transform;
        [
            self.transform.lines(),
            kinds[kinds.len() - 1].points(*len)[1],
        ]
    }

    /// Adds a piece, unless its arguments have no room or a kernel of its own would read better.
    fn add(&mut self, piece: Piece) -> bool {
        let spare = self.spare_bytes.checked_sub(piece.parameter_bytes());
        let spare = spare.filter(|_| !piece.is_scattered());
        self.spare_bytes = spare.unwrap_or(self.spare_bytes);
        self.transform.pieces.extend(spare.map(|_| piece));
        spare.is_some()
    }
}

/// `steps`, with a [`Fused`] for each transform that is generated.
pub(super) fn fuse(mut steps: Vec<Step>, nodes: &[Entry], purpose: Purpose) -> Vec<Step> {
    for step in &mut steps {
        if let Work::Routine(call) = &step.work {
            step.is_alias |= call.routine.downcast::<Arranged>().is_some();
        }
    }
    if steps.iter().all(|step| transform(step).is_none()) {
        return steps;
    }
    let mut links = vec![Link::default(); nodes.len()];
    for (number, step) in steps.iter().enumerate() {
        for (input, source) in step.inputs.iter().enumerate() {
            if let &Source::Computed(node) = source {
                links[node].reader = (number, input);
                links[node].readers += 1;
            }
        }
        for node in step.outputs.iter().filter_map(|output| output.id) {
            links[node].writer = number;
        }
    }
    let mut merger = Merger {
        steps: steps.into_iter().map(Some).collect(),
        links,
        nodes,
        purpose,
        backend: nodes[0].expr.device.backend(),
    };
    for number in 0..merger.steps.len() {
        if merger.give_to_library(number).is_none()
            && let Some(chain) = merger.grow(number)
        {
            merger.replace(chain);
        }
    }
    for number in 0..merger.steps.len() {
        merger.interleave(number);
    }
    merger.steps.into_iter().flatten().collect()
}

impl Merger<'_> {
    fn transform(&self, step: usize) -> Option<(Fft, &Signature)> {
        transform(self.steps[step].as_ref()?)
    }

    fn kernel(&self, step: usize) -> Option<&FusedKernel> {
        match &self.steps[step].as_ref()?.work {
            Work::Kernel(kernel) => Some(kernel),
            _ => None,
        }
    }

    /// The one output of a step, if one other step reads it and nothing else needs it.
    fn passing(&self, step: usize) -> Option<NodeId> {
        let [output] = &self.steps[step].as_ref()?.outputs[..] else {
            return None;
        };
        let node = output.id?;
        // A transform that the program comes back to is kept, rather than computed each time.
        let is_repeated = !output.keepers.is_empty() && self.nodes[node].expr.history.spent() > 0;
        // What does not depend on a loop's state is computed only once, before the loop.
        let is_fixed = self.purpose == Purpose::Trace && !self.nodes[node].expr.is_traced();
        let is_kept = self.nodes[node].is_wanted() || is_repeated || is_fixed;
        (self.links[node].readers == 1 && !is_kept).then_some(node)
    }

    /// The step that alone reads the output of `step`, and which of its inputs that is.
    fn next(&self, step: usize) -> Option<(usize, usize)> {
        Some(self.links[self.passing(step)?].reader)
    }

    /// The step whose one output is the first input of `step`, and is needed by nothing else.
    fn previous(&self, step: usize) -> Option<usize> {
        let Source::Computed(node) = self.steps[step].as_ref()?.inputs[0] else {
            return None;
        };
        Some(self.links[node].writer).filter(|&writer| self.passing(writer).is_some())
    }

    /// Puts one call of the library in the place of the passes that start at `first`, if they are of a
    /// transform over several axes that has no work beside it.
    fn give_to_library(&mut self, first: usize) -> Option<()> {
        let (fft, input) = self.transform(first)?;
        let Route::Either(axes @ 2..) = fft.route else {
            return None;
        };
        let works = |step: usize| self.steps[step].as_ref().is_some_and(|it| !it.is_alias);
        if (self.previous(first)).is_some_and(|step| works(step) && self.kernel(step).is_some()) {
            return None;
        }
        let (mut parts, mut passes) = (vec![first], 1);
        let mut last = first;
        while passes < axes {
            last = self.next(last)?.0;
            passes += usize::from(self.transform(last).is_some());
            parts.push(last);
        }
        // What follows must be just the view that puts the axes back, and nothing may be cropped.
        let (result, last) = (self.passing(last)?, self.next(last)?.0);
        let [output] = &self.steps[last].as_ref()?.outputs[..] else {
            return None;
        };
        let route = Route::Library;
        let whole = Fft { axes, route, ..fft };
        let (signature, entry) = (
            whole.outputs(std::slice::from_ref(input)).remove(0),
            &self.nodes[output.id?],
        );
        let is_bare = entry.operands[..] == [result] && entry.expr.shape == signature.shape;
        if !is_bare || !self.backend.fft_generator()?.has_library() {
            return None;
        }

        let mut step = self.steps[first].take()?;
        parts.into_iter().for_each(|part| self.steps[part] = None);
        if let Work::Routine(call) = &mut step.work {
            (call.routine, call.outputs[0].signature) = (Arc::new(whole), signature);
        }
        step.origins.routine = None;
        step.outputs = self.steps[last].take()?.outputs;
        self.steps[last] = Some(step);
        Some(())
    }

    /// All that can join the transform at `step`, unless that is none or the library should run it.
    fn grow(&self, first: usize) -> Option<Chain> {
        let (mut chain, mut step) = (self.start(first)?, first);
        while let Some(next) = self.extend(&mut chain, step) {
            step = next;
        }
        if chain.transform.pieces.len() == chain.transform.kinds.len() {
            self.close(&mut chain, step)?;
        }
        let works = |part: &&(usize, _)| self.steps[part.0].as_ref().is_some_and(|it| !it.is_alias);
        let is_bare = chain.parts.iter().filter(works).count() == 1 && chain.narrowed.is_none();
        let may_leave = is_bare && self.transform(first)?.0.route == Route::Either(1);
        (!(may_leave && self.backend.fft_generator()?.has_library())).then_some(chain)
    }

    /// The transform at `step`, with the kernel before it if that can join.
    fn start(&self, step: usize) -> Option<Chain> {
        let (fft, input) = self.transform(step)?;
        let [taken, _] = fft.kind.points(fft.last);
        let shape = [input.len() / taken, taken];
        let mut chain = Chain {
            transform: Transform {
                len: fft.last,
                complex: input.element.complex().unwrap_or(input.element),
                kinds: vec![fft.kind],
                pieces: Vec::new(),
                limits: self.backend.fft_generator()?.limits(),
            },
            parts: SmallVec::new(),
            narrowed: None,
            spare_bytes: self.backend.parameter_bytes(),
        };
        let writer = self.previous(step);
        let before = writer.and_then(|writer| Piece::before(self.kernel(writer)?, shape));
        if before.is_some_and(|piece| chain.add(piece)) {
            chain.parts.extend([(writer?, None), (step, Some(0))]);
        } else {
            let copy = Piece::copy(input.element, input.len());
            chain.transform.pieces.push(Piece::before(&copy, shape)?);
            chain.parts.push((step, None));
        }
        Some(chain)
    }

    /// Adds the kernel after the chain's last transform, which is at `step`, if it can join. If a
    /// further transform joins too, returns its step.
    fn extend(&self, chain: &mut Chain, step: usize) -> Option<usize> {
        let (fft, (reader, input)) = (self.transform(step)?.0, self.next(step)?);
        let (kernel, shape) = (self.kernel(reader)?, chain.result_shape());
        let piece = Piece::after(kernel, input, shape)?;
        let is_whole = kernel.output_len() == shape[0] * shape[1];
        let following = self.next(reader).map(|next| next.0);
        let following = following.and_then(|next| Some((next, self.transform(next)?.0)));
        let joins = following.filter(|(_, next)| {
            chain.transform.kinds.len() < MOST_ROUNDS
                && next.last == fft.last
                && next.kind.can_follow(fft.kind, fft.last)
                && is_whole
                && piece.keeps_order()
        });
        // Whichever transform takes a transposing kernel must hold several lines at once, which is
        // easier with short ones. But what is cropped is best never stored.
        let suits_next = |(_, next): (usize, Fft)| is_whole && core_len(next) <= core_len(fft);
        if (joins.is_none() && following.is_some_and(suits_next)) || !chain.add(piece) {
            return None;
        }
        chain.parts.push((reader, Some(input)));
        let (step, fft) = joins?;
        chain.parts.push((step, Some(0)));
        chain.transform.kinds.push(fft.kind);
        Some(step)
    }

    /// Stores the result of the chain's last transform, or as little of each element as is needed.
    fn close(&self, chain: &mut Chain, step: usize) -> Option<()> {
        let (output, shape) = (&self.steps[step].as_ref()?.outputs[0], chain.result_shape());
        let halves = self.next(step).and_then(|(reader, input)| {
            let [first, second] = narrowed(self.kernel(reader)?, input, output.len)?;
            let element = second.structure.inputs[input].scalar_type();
            Some((Piece::after(&first, 0, shape)?, (reader, second, element)))
        });
        if let Some((piece, rest)) = halves
            && chain.add(piece)
        {
            chain.narrowed = Some(rest);
            return Some(());
        }
        let copy = Piece::copy(output.element, output.len);
        chain.transform.pieces.push(Piece::after(&copy, 0, shape)?);
        Some(())
    }

    fn fused(&self, step: usize) -> Option<&Transform> {
        match &self.steps[step].as_ref()?.work {
            Work::Routine(call) => call.routine.downcast().map(|Fused(transform)| transform),
            _ => None,
        }
    }

    /// Changes the layout of what a merged step passes to another, if that is [`interleaved`] better.
    fn interleave(&mut self, writer: usize) -> Option<()> {
        let (first, node) = (self.fused(writer)?, self.passing(writer)?);
        let reads = |source: &Source| matches!(source, &Source::Computed(read) if read == node);
        let (reader, input) = (writer + 1..self.steps.len()).find_map(|step| {
            Some((
                step,
                self.steps[step].as_ref()?.inputs.iter().position(reads)?,
            ))
        })?;
        let (both, len) = interleaved(first, self.fused(reader)?, input)?;
        for (number, transform) in [writer, reader].into_iter().zip(both) {
            let step = self.steps[number].as_mut()?;
            let Work::Routine(call) = &mut step.work else {
                unreachable!("a merged step is a routine");
            };
            call.routine = Arc::new(Fused(transform));
            if number == writer {
                (call.outputs[0].signature.shape, step.outputs[0].len) = (smallvec![len], len);
                step.outputs[0].keepers.clear();
                step.origins.is_private = true;
                step.origins.lost.push(node);
            }
        }
        Some(())
    }

    fn replace(&mut self, chain: Chain) {
        let (mut inputs, mut outputs) = (SmallVec::new(), SmallVec::new());
        let (mut origins, mut parameters) = (Origins::default(), 0);
        let &(last, _) = chain.parts.last().expect("a transform");
        // Each piece has the parameters of the kernel that it was made from.
        let mut add_scalars = |step: &Step, origins: &mut Origins| {
            if let Work::Kernel(kernel) = &step.work {
                let scalars = step.origins.scalars.iter();
                (origins.scalars).extend(scalars.map(|&(at, node)| (parameters + at, node)));
                parameters += kernel.parameters.len();
            }
        };
        for (number, given) in chain.parts {
            let step = self.steps[number].take().expect("a step joins once");
            let is_lost = number != last || chain.narrowed.is_some();
            if is_lost && transform(&step).is_some() {
                origins.lost.extend(step.outputs[0].id);
            }
            add_scalars(&step, &mut origins);
            for (at, source) in step.inputs.into_iter().enumerate() {
                if Some(at) != given {
                    inputs.push(source);
                    origins.inputs.push(step.origins.inputs[at]);
                }
            }
            outputs = step.outputs;
        }
        if let Some((reader, kernel, element)) = chain.narrowed {
            // The buffer goes by the node's number, but no longer holds its elements.
            (outputs[0].element, origins.is_private) = (element, true);
            outputs[0].keepers.clear();
            let reader = self.steps[reader].as_mut().expect("a later step");
            add_scalars(reader, &mut origins);
            reader.work = Work::Kernel(kernel);
        }
        let wanted = outputs.iter().map(|output| Output {
            signature: Signature {
                element: output.element,
                shape: smallvec![output.len],
            },
            wanted: true,
        });
        let call = Call {
            routine: Arc::new(Fused(chain.transform)),
            inputs: SmallVec::new(),
            outputs: wanted.collect(),
        };
        self.steps[last] = Some(Step {
            work: Work::Routine(call),
            inputs,
            outputs,
            is_alias: false,
            origins,
        });
    }
}

/// Roughly the complex numbers that a group holds of one line.
fn core_len(fft: Fft) -> usize {
    fft.last >> u32::from(fft.kind.is_real())
}
