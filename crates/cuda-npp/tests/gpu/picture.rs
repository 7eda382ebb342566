//! Images whose type is known only at run time, on the host and on the device. They keep the code that
//! each of the thousands of cases needs small.

use bytemuck::{Pod, pod_read_unaligned};
use cuda_driver::types::half::f16;
use cuda_driver::types::num_complex::Complex;
use cuda_driver::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Stream};
use cuda_npp::{Channels, Image, ImageView, ImageViewMut, Result};

/// Any sample.
pub(crate) type Z = Complex<f64>;

/// What the padding holds.
const FILLER: u8 = 0x5a;

/// A type of sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Type {
    /// `u`, `i` or `f`.
    pub(crate) kind: u8,
    /// Of each part.
    pub(crate) bytes: usize,
    pub(crate) parts: usize,
}

impl Type {
    /// From a name such as `u8` or `Cf32`.
    pub(crate) fn named(name: &str) -> Self {
        let real = name.trim_start_matches('C');
        let bytes = real[1..].parse::<usize>().expect("a number of bits") / 8;
        Self {
            kind: real.as_bytes()[0],
            bytes,
            parts: 1 + name.len() - real.len(),
        }
    }

    pub(crate) fn is_float(self) -> bool {
        self.kind == b'f'
    }

    pub(crate) fn range(self) -> [f64; 2] {
        let count = 2f64.powi(8 * self.bytes as i32);
        match self.kind {
            b'u' => [0.0, count - 1.0],
            b'i' => [-count / 2.0, count / 2.0 - 1.0],
            _ => [f64::MIN, f64::MAX],
        }
    }

    pub(crate) fn size(self) -> usize {
        self.bytes * self.parts
    }

    pub(crate) fn write(self, value: Z, to: &mut [u8]) {
        for part in 0..self.parts {
            let value = if part == 0 { value.re } else { value.im };
            let bits = match (self.kind, self.bytes) {
                (b'f', 2) => f16::from_f64(value).to_bits().into(),
                (b'f', 4) => (value as f32).to_bits().into(),
                (b'f', _) => value.to_bits(),
                _ => value as i64 as u64,
            };
            to[part * self.bytes..][..self.bytes]
                .copy_from_slice(&bits.to_le_bytes()[..self.bytes]);
        }
    }

    pub(crate) fn read(self, from: &[u8]) -> Z {
        let part = |index: usize| {
            let mut bits = [0; 8];
            bits[..self.bytes].copy_from_slice(&from[index * self.bytes..][..self.bytes]);
            let (bits, unused) = (u64::from_le_bytes(bits), 64 - 8 * self.bytes);
            match (self.kind, self.bytes) {
                (b'f', 2) => f16::from_bits(bits as u16).to_f64(),
                (b'f', 4) => f32::from_bits(bits as u32).into(),
                (b'f', _) => f64::from_bits(bits),
                (b'u', _) => bits as f64,
                _ => ((bits << unused) as i64 >> unused) as f64,
            }
        };
        Z::new(part(0), if self.parts == 2 { part(1) } else { 0.0 })
    }
}

/// Where an image's samples lie.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub(crate) sample: Type,
    pub(crate) width: usize,
    pub(crate) height: usize,
    pub(crate) channels: usize,
    /// The channels other than alpha.
    pub(crate) active: usize,
    is_planar: bool,
    stride: usize,
    /// The bytes before the first sample.
    start: usize,
    /// Whether its memory goes on after the last sample, to a multiple of four bytes.
    pub(crate) ends_on_a_word: bool,
}

impl Shape {
    pub(crate) fn new(
        sample: &str,
        channels: &str,
        [width, height]: [usize; 2],
        padded: bool,
    ) -> Self {
        let (sample, is_planar) = (Type::named(sample), channels.starts_with('P'));
        let count = usize::from(channels.as_bytes()[channels.len() - 1] - b'0');
        let row = if is_planar { width } else { width * count };
        let stride = if padded {
            (row + 1).next_multiple_of(512 / sample.size())
        } else {
            row
        };
        let active = if channels == "AC4" { 3 } else { count };
        Self {
            sample,
            width,
            height,
            channels: count,
            active,
            is_planar,
            stride,
            start: 0,
            ends_on_a_word: false,
        }
    }

    /// The same, one pixel into its memory.
    pub(crate) fn shifted(self) -> Self {
        let start = self.sample.size() * if self.is_planar { 1 } else { self.channels };
        Self { start, ..self }
    }

    fn offset(&self, x: usize, y: usize, c: usize) -> usize {
        self.start
            + self.sample.size()
                * match self.is_planar {
                    true => (c * self.height + y) * self.stride + x,
                    false => y * self.stride + x * self.channels + c,
                }
    }

    /// The bytes from the first sample to the last.
    fn span(&self) -> std::ops::Range<usize> {
        self.start
            ..self.offset(self.width - 1, self.height - 1, self.channels - 1) + self.sample.size()
    }

    /// The column, row and channel of the sample of this number.
    pub(crate) fn place(&self, index: usize) -> [usize; 3] {
        let pixel = index / self.channels;
        [
            pixel % self.width,
            pixel / self.width,
            index % self.channels,
        ]
    }

    pub(crate) fn len(&self) -> usize {
        self.width * self.height * self.channels
    }
}

/// An image on the host.
#[derive(Clone)]
pub(crate) struct Picture {
    pub(crate) shape: Shape,
    pub(crate) bytes: Vec<u8>,
}

impl Picture {
    pub(crate) fn new(shape: Shape, mut value: impl FnMut([usize; 3]) -> Z) -> Self {
        let unit = if shape.ends_on_a_word { 4 } else { 1 };
        let mut bytes = vec![FILLER; shape.span().end.next_multiple_of(unit)];
        for index in 0..shape.len() {
            let place @ [x, y, c] = shape.place(index);
            shape
                .sample
                .write(value(place), &mut bytes[shape.offset(x, y, c)..]);
        }
        Self { shape, bytes }
    }

    pub(crate) fn at(&self, x: usize, y: usize, c: usize) -> Z {
        self.shape
            .sample
            .read(&self.bytes[self.shape.offset(x, y, c.min(self.shape.channels - 1))..])
    }

    /// The sample, or the nearest one if the place is outside.
    pub(crate) fn near(&self, x: i64, y: i64, c: usize) -> f64 {
        let inside = |at: i64, len: usize| at.clamp(0, len as i64 - 1) as usize;
        self.at(inside(x, self.shape.width), inside(y, self.shape.height), c)
            .re
    }

    pub(crate) fn padding_is_intact(&self) -> bool {
        let Shape {
            width,
            channels,
            is_planar,
            stride,
            sample,
            ..
        } = self.shape;
        let row = sample.size() * if is_planar { width } else { width * channels };
        let filler = vec![FILLER; stride * sample.size()];
        let span = self.shape.span();
        let mut around = self.bytes[..span.start]
            .iter()
            .chain(&self.bytes[span.end..]);
        let rows = &self.bytes[span];
        around.all(|it| *it == FILLER)
            && (rows.chunks(filler.len())).all(|it| it[row..] == filler[row..it.len()])
    }

    pub(crate) fn upload(&self, stream: &Stream) -> Result<Resident> {
        Ok(Resident {
            shape: self.shape,
            memory: stream.upload(&self.bytes)?,
        })
    }
}

/// An image on the device, in an allocation of exactly its size.
pub(crate) struct Resident {
    shape: Shape,
    memory: DeviceBuffer<u8>,
}

impl Resident {
    pub(crate) fn slice<T: Pod>(&self) -> DeviceSlice<'_, T> {
        self.memory
            .slice(self.shape.span())
            .cast()
            .expect("whole samples")
    }

    pub(crate) fn slice_mut<T: Pod>(&mut self) -> DeviceSliceMut<'_, T> {
        self.memory
            .slice_mut(self.shape.span())
            .cast()
            .expect("whole samples")
    }

    pub(crate) fn image<T: Pod, C: Channels>(&self) -> ImageView<'_, T, C> {
        let Shape {
            width,
            height,
            stride,
            ..
        } = self.shape;
        Image::from_memory(self.slice(), width, height, stride).expect("it fits")
    }

    pub(crate) fn image_mut<T: Pod, C: Channels>(&mut self) -> ImageViewMut<'_, T, C> {
        let Shape {
            width,
            height,
            stride,
            ..
        } = self.shape;
        Image::from_memory(self.slice_mut(), width, height, stride).expect("it fits")
    }

    pub(crate) fn download(&self, stream: &Stream) -> Result<Picture> {
        Ok(Picture {
            shape: self.shape,
            bytes: stream.download(&self.memory)?,
        })
    }
}

/// What a call gives: nothing, or its results with their types.
pub(crate) trait Results {
    fn read(self, stream: &Stream) -> Result<Vec<(Type, Z)>>;
}

impl Results for () {
    fn read(self, _: &Stream) -> Result<Vec<(Type, Z)>> {
        Ok(Vec::new())
    }
}

impl<R: Pod> Results for DeviceBuffer<R> {
    fn read(self, stream: &Stream) -> Result<Vec<(Type, Z)>> {
        let name = std::any::type_name::<R>();
        let mut sample = Type::named(name.split(['<', '>', '[', ';']).nth(1).unwrap_or(name));
        sample.parts += usize::from(name.contains("Complex"));
        let bytes = stream.download(self.slice(..).cast::<u8>()?)?;
        Ok(bytes
            .chunks(sample.size())
            .map(|it| (sample, sample.read(it)))
            .collect())
    }
}

macro_rules! tuples {
    ($(($($type:ident $index:tt)*))*) => {$(
        impl<$($type: Results),*> Results for ($($type,)*) {
            fn read(self, stream: &Stream) -> Result<Vec<(Type, Z)>> {
                Ok([$(self.$index.read(stream)?),*].concat())
            }
        }
    )*};
}

tuples!((A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3));

/// The start of `bytes` as a value.
pub(crate) fn prefix<P: Pod>(bytes: &[u8]) -> P {
    pod_read_unaligned(&bytes[..size_of::<P>()])
}

pub(crate) fn values<P: Pod>(bytes: &[u8]) -> Vec<P> {
    bytes.chunks(size_of::<P>()).map(prefix).collect()
}
