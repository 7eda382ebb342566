//! Checks a call by its rule, and makes it.

use std::cell::Cell;
use std::ptr;

use bytemuck::{bytes_of, bytes_of_mut};
use cuda_driver::library::with_scratch;
use cuda_driver::{
    Access, Device, DeviceAttribute, DeviceSliceMut, Error, ErrorKind, Result, Stream, Tracked,
    refuse,
};
use cuda_sys::driver::{CUstream, CUstream_flags, cuStreamSynchronize};
use cuda_sys::npp::{NppStreamContext, NppiBorderType};

use super::plan::Word;
use super::{Call, Function, Kind, Memory, Operand, Role, Rule};

/// The most bytes of a plane, and the most samples of a signal. NPP computes offsets in 32 bits.
const LIMIT: usize = i32::MAX as usize;

/// The most rows of an image. Beyond them a launch may fail, which some functions do not report, and
/// scratch sizes that grow with each row wrap around.
const MOST_ROWS: usize = 65_535;

/// The arguments of a function.
struct Frame {
    words: Vec<Word>,
    /// What host pointers point to, at their parameters' indices. It never grows.
    arrays: Vec<Word>,
}

impl Memory {
    pub(super) fn size(&self) -> [usize; 2] {
        [self.layout.width, self.layout.height]
    }

    fn describe(&self) -> String {
        match (self.kind, self.size()) {
            (Kind::Image, [width, height]) => format!("{width} x {height} pixels"),
            (_, [len, _]) => format!("{len} samples"),
        }
    }
}

impl Call<'_> {
    pub(crate) fn run(self, stream: &Stream) -> Result<()> {
        self.ask(stream).map(drop)
    }

    /// Runs it, and gives the integer that the function writes on the host, or 0.
    pub(crate) fn ask(mut self, stream: &Stream) -> Result<usize> {
        if let Some(refusal) = self.refusal.take() {
            return Err(refusal);
        }
        if self.waits {
            refuse_capture(stream, self.method)?;
        }
        let functions = self.choose()?;
        let function = &functions[0];
        if !self.check(function.plan.rule)? {
            return Ok(0);
        }
        let mut context = stream_context(stream.context().device())?;
        context.hStream = stream.as_raw();
        if !function.plan.has(Role::Scratch) {
            return self.enqueue(stream, function, context, None);
        }
        let bytes = self.scratch_bytes(stream, &functions[1], context)?;
        with_scratch(stream, bytes, |scratch| {
            self.enqueue(stream, function, context, Some(scratch))
        })
    }

    fn enqueue(
        mut self,
        stream: &Stream,
        function: &Function,
        mut context: NppStreamContext,
        mut scratch: Option<DeviceSliceMut<'_, u8>>,
    ) -> Result<usize> {
        let copy = self.copy_for_margin(stream, function.plan.rule)?;
        let scratch_address = scratch.as_ref().map_or(0, |it| it.as_raw());
        let mut frame = self.frame(function, scratch_address, self.largest())?;
        let answer = function
            .plan
            .roles
            .iter()
            .position(|it| *it == Role::Answer);

        // A graph may read host arrays when it is replayed, so it keeps them.
        let has_arrays = |it: &Role| matches!(it, Role::Host(..) | Role::Planes(_));
        let kept = (stream.is_capturing() && function.plan.roles.iter().any(has_arrays))
            .then(|| Tracked::new(stream.context(), std::mem::take(&mut frame.arrays)));
        let mut accesses = self.accesses;
        accesses.extend(scratch.as_mut().map(Access::write));
        accesses.extend(copy.as_ref().map(Access::read));
        accesses.extend(kept.as_ref().map(Tracked::read));
        let enqueue = |raw: CUstream| {
            context.hStream = raw;
            frame.set_context(function, context);
            // SAFETY: the frame follows the function's plan. Its operands are of the function's types,
            // and their sizes keep the family's rule.
            let outcome = unsafe { function.call(&frame.words) };
            if answer.is_some() {
                // SAFETY: the stream is live.
                unsafe { cuStreamSynchronize(raw) }?;
            }
            outcome
        };
        // SAFETY: the function touches only its operands and the scratch memory, which are declared.
        unsafe { stream.with_raw(&accesses, enqueue) }
            .map_err(|error| error.during(self.method))?;
        Ok(answer.map_or(0, |index| frame.arrays[index][0] as usize))
    }

    /// The function to call, with whatever follows it in the table.
    fn choose(&self) -> Result<&'static [Function]> {
        let takes_scale = |it: &Function| self.scale == 0 || it.plan.has(Role::Scale);
        match self.functions.iter().position(takes_scale) {
            Some(index) => Ok(&self.functions[index..]),
            None => refuse!(
                "{}: the scale must be 0 for these types, and is {}",
                self.method,
                self.scale
            ),
        }
    }

    fn pixels(&self) -> impl Iterator<Item = &Memory> {
        (self.outputs.iter().chain(&self.inputs)).filter(|it| it.kind != Kind::Table)
    }

    fn main(&self) -> Memory {
        *self
            .pixels()
            .next()
            .expect("every operation has an image or a signal")
    }

    fn largest(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.pixels().map(|it| it.size()[axis]).max().unwrap_or(0))
    }

    /// Holds the sizes to the rule, and tells whether there is anything to do.
    fn check(&mut self, rule: Rule) -> Result<bool> {
        let (method, main) = (self.method, self.main());
        for memory in self.outputs.iter().chain(&self.inputs) {
            let layout = memory.layout;
            let (extent, unit) = match memory.kind {
                Kind::Image => (layout.stride * layout.sample_bytes * layout.height, "bytes"),
                _ => (layout.width, "samples"),
            };
            if extent > LIMIT {
                refuse!("{method}: an operand spans {extent} {unit}, and the limit is {LIMIT}");
            }
            if layout.height > MOST_ROWS {
                refuse!(
                    "{method}: an image has {} rows, and the limit is {MOST_ROWS}; work on regions",
                    layout.height
                );
            }
            if !memory.address.is_multiple_of(layout.sample_bytes as u64) {
                refuse!(
                    "{method}: {:#x} is not a multiple of the sample's size",
                    memory.address
                );
            }
        }
        let wanted = match rule {
            Rule::Same => {
                if let Some(other) = self.pixels().find(|it| it.size() != main.size()) {
                    refuse!(
                        "{method}: the operands must be of one size, but have {} and {}",
                        other.describe(),
                        main.describe()
                    );
                }
                main.size()
            }
            Rule::Window => {
                let (source, [across, down]) = (&mut self.inputs[0], self.window);
                let layout = source.layout;
                let centre = down / 2 * layout.stride + across / 2 * layout.packed;
                source.address += (centre * layout.sample_bytes) as u64;
                [
                    layout.width.saturating_sub(across - 1),
                    layout.height.saturating_sub(down - 1),
                ]
            }
            Rule::Stated => self.stated.expect("the method states the size"),
            Rule::Free => main.size(),
        };
        if wanted != main.size() {
            let [width, height] = wanted;
            refuse!(
                "{method}: the destination has {}, and must have {width} x {height}",
                main.describe()
            );
        }
        let is_statistic = self.outputs.iter().all(|it| it.kind == Kind::Table);
        if main.layout.is_empty() && !is_statistic {
            return Ok(false);
        }
        if self.pixels().any(|it| it.layout.is_empty()) {
            refuse!("{method}: the source is empty");
        }
        Ok(true)
    }

    fn scratch_bytes(
        &self,
        stream: &Stream,
        query: &Function,
        context: NppStreamContext,
    ) -> Result<usize> {
        // Asking takes as long as a launch, and programs mostly repeat one call on one size.
        type Question = (*const Function, i32, [[usize; 2]; 2]);
        thread_local!(static LAST: Cell<Option<(Question, usize)>> = const { Cell::new(None) });
        let by_size_alone = (query.plan.roles.iter()).all(|role| {
            use {Operand::*, Role::*};
            matches!(role, Size(Main | Largest) | Length | Answer | Context)
        });
        let sizes = [self.largest(), self.main().size()];
        let question = (ptr::from_ref(query), context.nCudaDeviceId, sizes);
        if let Some((_, bytes)) = LAST
            .get()
            .filter(|last| by_size_alone && last.0 == question)
        {
            return Ok(bytes);
        }
        let ask = |size| {
            let mut frame = self.frame(query, 0, size)?;
            frame.set_context(query, context);
            // SAFETY: a query takes sizes and host memory, all of which is in the frame.
            let call = || unsafe { query.call(&frame.words) };
            stream.context().with_current(call)?;
            let answer = query.plan.roles.iter().position(|it| *it == Role::Answer);
            Ok::<_, Error>(frame.arrays[answer.expect("a query answers")][0] as usize)
        };
        let size @ [width, height] = self.largest();
        // An answer of 32 bits wraps silently, so it is estimated from two small sizes first.
        if query.sizes == "2" && width * height > 64 * 64 {
            let per_pixel = ask([64, 64])?
                .saturating_sub(ask([32, 32])?)
                .div_ceil(3 * 32 * 32);
            if per_pixel.saturating_mul(width * height) > LIMIT / 8 * 7 {
                refuse!(
                    "{}: {width} x {height} pixels need more scratch memory than NPP can count; \
                     work on smaller regions",
                    self.method
                );
            }
        }
        let bytes = ask(size)?.max(1);
        LAST.set(Some((question, bytes)));
        Ok(bytes)
    }

    fn frame(&self, function: &Function, scratch: u64, largest: [usize; 2]) -> Result<Frame> {
        let roles = function.plan.roles;
        let blank = vec![Word::default(); roles.len()];
        let mut frame = Frame {
            words: blank.clone(),
            arrays: blank,
        };
        let mut sizes = function.sizes.bytes().map(|digit| 1 << (digit - b'0'));
        for (index, &role) in roles.iter().enumerate() {
            let misfit = || {
                let reason = format!(
                    "{} does not fit {role:?} of {}",
                    self.method,
                    function.name()
                );
                Error::new(ErrorKind::Library, reason)
            };
            let memory = |operand| match operand {
                Operand::In(at) => self.inputs.get(usize::from(at)).copied().ok_or_else(misfit),
                Operand::Out(at) => self
                    .outputs
                    .get(usize::from(at))
                    .copied()
                    .ok_or_else(misfit),
                Operand::Main | Operand::Largest => Ok(self.main()),
            };
            let mut typed = |operand| match memory(operand)? {
                memory if sizes.next() == Some(memory.layout.sample_bytes) => Ok(memory),
                _ => Err(misfit()),
            };
            let value = |at: u8, bytes: u8| {
                let value = self.values.get(usize::from(at));
                value
                    .filter(|it| it.len() == usize::from(bytes))
                    .ok_or_else(misfit)
            };
            let (word, array) = (&mut frame.words[index], &mut frame.arrays[index]);
            match role {
                Role::Address(operand) => put(word, bytes_of(&typed(operand)?.address)),
                Role::Planes(operand) => {
                    let Memory {
                        address, layout, ..
                    } = typed(operand)?;
                    let apart = layout.plane_stride * layout.sample_bytes;
                    let planes =
                        [0, 1, 2, 3].map(|it| address + (it % layout.planes * apart) as u64);
                    put(array, bytes_of(&planes));
                }
                Role::Step(operand) => {
                    let layout = memory(operand)?.layout;
                    put(
                        word,
                        bytes_of(&((layout.stride * layout.sample_bytes) as i32)),
                    );
                }
                Role::Size(Operand::Largest) => put(word, bytes_of(&largest.map(|it| it as i32))),
                Role::Size(operand) => {
                    put(word, bytes_of(&memory(operand)?.size().map(|it| it as i32)))
                }
                Role::Rect(operand) => {
                    let [width, height] = memory(operand)?.size();
                    put(word, bytes_of(&[0, 0, width as i32, height as i32]));
                }
                // Before NPP 12.2.5 this is an `int`, which is the lower half.
                Role::Length => put(word, bytes_of(&self.main().layout.width)),
                Role::Value(at, bytes) => put(word, value(at, bytes)?),
                Role::Host(at, bytes) => put(array, value(at, bytes)?),
                Role::Scale => put(word, bytes_of(&self.scale)),
                Role::Scratch => put(word, bytes_of(&scratch)),
                Role::Replicate => put(word, bytes_of(&NppiBorderType::NPP_BORDER_REPLICATE.0)),
                Role::Answer | Role::Zero | Role::Context => {}
            }
        }
        let arrays = frame.arrays.as_mut_ptr();
        for (index, role) in roles.iter().enumerate() {
            if matches!(role, Role::Planes(_) | Role::Host(..) | Role::Answer) {
                let address = arrays.wrapping_add(index).expose_provenance();
                put(&mut frame.words[index], bytes_of(&address));
            }
        }
        Ok(frame)
    }
}

impl Frame {
    fn set_context(&mut self, function: &Function, context: NppStreamContext) {
        const { assert!(size_of::<NppStreamContext>() <= size_of::<Word>()) };
        if let Some(index) = function
            .plan
            .roles
            .iter()
            .position(|it| *it == Role::Context)
        {
            // SAFETY: a word is large and aligned enough, and the context has no padding.
            unsafe { ptr::write(self.words[index].as_mut_ptr().cast(), context) };
        }
    }
}

pub(crate) fn refuse_capture(stream: &Stream, method: &str) -> Result<()> {
    if stream.is_capturing() {
        let reason = format!("{method} may wait for the device, so a graph cannot capture it");
        return Err(Error::new(ErrorKind::Unsupported, reason));
    }
    Ok(())
}

fn put(word: &mut Word, bytes: &[u8]) {
    bytes_of_mut(word)[..bytes.len()].copy_from_slice(bytes);
}

/// What NPP wants to know of a device. `nReserved0` stays zero, since NPP 13.2 reads it as a handle.
fn stream_context(device: Device) -> Result<NppStreamContext> {
    thread_local!(static LAST: Cell<Option<NppStreamContext>> = const { Cell::new(None) });
    let ordinal = device.ordinal() as i32;
    if let Some(known) = LAST.get().filter(|it| it.nCudaDeviceId == ordinal) {
        return Ok(known);
    }
    const ATTRIBUTES: [DeviceAttribute; 6] = [
        DeviceAttribute::MULTIPROCESSOR_COUNT,
        DeviceAttribute::MAX_THREADS_PER_MULTIPROCESSOR,
        DeviceAttribute::MAX_THREADS_PER_BLOCK,
        DeviceAttribute::MAX_SHARED_MEMORY_PER_BLOCK,
        DeviceAttribute::COMPUTE_CAPABILITY_MAJOR,
        DeviceAttribute::COMPUTE_CAPABILITY_MINOR,
    ];
    let [multiprocessors, resident, block, shared, major, minor] =
        ATTRIBUTES.map(|attribute| device.attribute(attribute));
    let context = NppStreamContext {
        nCudaDeviceId: ordinal,
        nMultiProcessorCount: multiprocessors?,
        nMaxThreadsPerMultiProcessor: resident?,
        nMaxThreadsPerBlock: block?,
        nSharedMemPerBlock: shared? as usize,
        nCudaDevAttrComputeCapabilityMajor: major?,
        nCudaDevAttrComputeCapabilityMinor: minor?,
        // A capturing stream cannot be asked, and this promises NPP no order with the default stream.
        nStreamFlags: CUstream_flags::CU_STREAM_NON_BLOCKING.0,
        ..Default::default()
    };
    LAST.set(Some(context));
    Ok(context)
}
