//! The one path by which every operation reaches NPP.
//!
//! A method gathers its operands and values in a [`Call`], in the order in which NPP's function takes
//! those of each kind. The function's [`Plan`], which `cargo xtask npp` derives from its declaration
//! and its family's row, says which goes to which parameter, and by which [`Rule`] their sizes are
//! checked. So `a.add(stream, &b, &mut sum, 0)` gathers two inputs, an output and a scale, and the plan
//! of `nppiAdd_8u_C1RSfs_Ctx` passes each image's address and step, their one size, and the scale.

mod margin;
mod plan;
mod run;

use bytemuck::Pod;
use cuda_driver::{Access, DeviceSlice, DeviceSliceMut, Error};

pub(crate) use plan::{Function, Operand, Plan, Role, Rule, Signature};
#[cfg(feature = "segmentation")]
pub(crate) use run::refuse_capture;

use crate::image::Layout;
use crate::{Channels, ImageView, ImageViewMut, Sample, Supports};

/// The widest and highest window.
pub(crate) const MOST_WINDOW: usize = 1023;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Image,
    Signal,
    /// Weights, levels, constants or results, whose length the method has checked.
    Table,
}

#[derive(Clone, Copy, Debug)]
struct Memory {
    kind: Kind,
    address: u64,
    layout: Layout,
}

/// The arguments of one operation. The first that is refused is reported when it is run.
pub(crate) struct Call<'a> {
    method: &'static str,
    /// A function and its scratch query, if it has one; then perhaps the same again with a scale.
    functions: &'static [Function],
    /// The source's active channels, and the size of its samples.
    pub(crate) channels: usize,
    pub(crate) sample_bytes: usize,
    /// The memory of the first image that is read.
    source: Option<DeviceSlice<'a, u8>>,
    inputs: Vec<Memory>,
    outputs: Vec<Memory>,
    accesses: Vec<Access<'a>>,
    values: Vec<Vec<u8>>,
    scale: i32,
    window: [usize; 2],
    stated: Option<[usize; 2]>,
    waits: bool,
    refusal: Option<Error>,
}

impl<'a> Call<'a> {
    pub(crate) fn new<O, T: Sample, C: Channels, U: Sample, D: Channels, X: Sample>(
        method: &'static str,
    ) -> Self
    where
        O: Supports<T, C, U, D, X>,
    {
        Self::of(method, O::functions(), O::AT, C::ACTIVE, size_of::<T>())
    }

    fn of(
        method: &'static str,
        all: &'static [Function],
        at: std::ops::Range<usize>,
        channels: usize,
        sample_bytes: usize,
    ) -> Self {
        Self {
            method,
            functions: &all[at],
            channels,
            sample_bytes,
            source: None,
            inputs: Vec::new(),
            outputs: Vec::new(),
            accesses: Vec::new(),
            values: Vec::new(),
            scale: 0,
            window: [3, 3],
            stated: None,
            waits: false,
            refusal: None,
        }
    }

    /// Refuses the call, for this reason, unless `holds`.
    pub(crate) fn require(&mut self, holds: bool, reason: std::fmt::Arguments<'_>) {
        if !holds && self.refusal.is_none() {
            self.refusal = Some(Error::invalid(format_args!("{}: {reason}", self.method)));
        }
    }

    fn input(&mut self, kind: Kind, address: u64, layout: Layout, access: Access<'a>) {
        self.inputs.push(Memory {
            kind,
            address,
            layout,
        });
        self.accesses.push(access);
    }

    fn output(&mut self, kind: Kind, address: u64, layout: Layout, access: Access<'a>) {
        self.outputs.push(Memory {
            kind,
            address,
            layout,
        });
        // Kernels on narrow samples load the rest of a word of the destination, and may store it back.
        self.accesses.push(access.in_whole_words());
    }

    pub(crate) fn image<T: Pod, C>(&mut self, image: impl Into<ImageView<'a, T, C>>) {
        let image = image.into();
        let (layout, memory) = (image.layout, image.into_memory());
        self.source = self.source.or_else(|| memory.cast().ok());
        self.input(Kind::Image, memory.as_raw(), layout, Access::read(memory));
    }

    pub(crate) fn image_mut<T: Pod, C>(&mut self, image: impl Into<ImageViewMut<'a, T, C>>) {
        let image = image.into();
        let (layout, memory) = (image.layout, image.into_memory());
        self.output(Kind::Image, memory.as_raw(), layout, Access::write(memory));
    }

    pub(crate) fn signal<T: Pod>(&mut self, signal: impl Into<DeviceSlice<'a, T>>) {
        let signal = signal.into();
        let layout = Layout::linear::<T>(signal.len(), 1);
        self.input(Kind::Signal, signal.as_raw(), layout, Access::read(signal));
    }

    pub(crate) fn signal_mut<T: Pod>(&mut self, signal: impl Into<DeviceSliceMut<'a, T>>) {
        let signal = signal.into();
        let layout = Layout::linear::<T>(signal.len(), 1);
        self.output(Kind::Signal, signal.as_raw(), layout, Access::write(signal));
    }

    /// A table of `parts` equal parts, one for each channel. One part serves all channels.
    pub(crate) fn table<T: Pod>(&mut self, table: DeviceSlice<'a, T>, parts: usize) {
        let layout = Layout::linear::<T>(table.len() / parts, parts);
        self.input(Kind::Table, table.as_raw(), layout, Access::read(table));
    }

    pub(crate) fn table_mut<T: Pod>(&mut self, table: DeviceSliceMut<'a, T>, parts: usize) {
        let layout = Layout::linear::<T>(table.len() / parts, parts);
        self.output(Kind::Table, table.as_raw(), layout, Access::write(table));
    }

    /// A value that some of the operation's functions lack must come last.
    pub(crate) fn value(&mut self, value: impl Pod) {
        self.bytes(bytemuck::bytes_of(&value));
    }

    pub(crate) fn bytes(&mut self, value: &[u8]) {
        self.values.push(value.to_vec());
    }

    /// One of this crate's enums, as NPP numbers it.
    pub(crate) fn choice(&mut self, choice: impl crate::options::Choice) {
        self.value(choice.number());
    }

    pub(crate) fn count(&mut self, count: usize) {
        let narrow = i32::try_from(count);
        self.require(narrow.is_ok(), format_args!("{count} is over {}", i32::MAX));
        self.value(narrow.unwrap_or(0));
    }

    /// Numbers that must be finite.
    pub(crate) fn finite(&mut self, value: impl Pod) {
        let value = [value];
        let numbers: &[f64] = bytemuck::cast_slice(&value);
        let holds = numbers.iter().all(|it| it.is_finite());
        self.require(holds, format_args!("{numbers:?} must be finite"));
        self.value(value);
    }

    pub(crate) fn scale(&mut self, scale: i32) {
        let holds = (-31..=31).contains(&scale);
        self.require(
            holds,
            format_args!("the scale is {scale}, and must be from -31 to 31"),
        );
        self.scale = scale;
    }

    /// Says how far around each pixel the function reads, if that is not 3 x 3.
    pub(crate) fn reads_around(&mut self, width: usize, height: usize) {
        self.require(
            [width, height].iter().all(|it| it % 2 == 1 && *it <= MOST_WINDOW),
            format_args!(
                "the window is {width} x {height}, and its sides must be odd and at most {MOST_WINDOW}"
            ),
        );
        self.window = [width, height];
    }

    /// A window, with its anchor in the centre.
    pub(crate) fn window(&mut self, (width, height): (usize, usize)) {
        self.reads_around(width, height);
        self.value([width as i32, height as i32]);
        self.value([width as i32 / 2, height as i32 / 2]);
    }

    pub(crate) fn input_size(&self, index: usize) -> [usize; 2] {
        self.inputs[index].size()
    }

    pub(crate) fn output_size(&self) -> [usize; 2] {
        self.outputs[0].size()
    }

    /// States the size that the destination must have.
    pub(crate) fn writes(&mut self, width: usize, height: usize) {
        self.stated = Some([width, height]);
    }

    /// Says that the function waits for the device, or calls the runtime in a way that spoils a capture.
    pub(crate) fn waits(&mut self) {
        self.waits = true;
    }

    /// Narrows the last image that was given to one of its channels.
    pub(crate) fn only_channel(&mut self, is_output: bool, channel: usize) {
        let list = if is_output {
            &mut self.outputs
        } else {
            &mut self.inputs
        };
        let memory = list.last_mut().expect("an image has been given");
        let count = memory.layout.packed;
        if channel < count {
            memory.address += (channel * memory.layout.sample_bytes) as u64;
        }
        self.require(
            channel < count,
            format_args!("there is no channel {channel} among {count}"),
        );
    }
}
