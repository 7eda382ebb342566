//! One call of a cuBLAS routine: its operands are declared, and then it runs.

use std::ffi::c_void;
use std::ops::Range;

use bytemuck::Pod;
use cuda_driver::{Access, DeviceBuffer, DeviceSlice, DeviceSliceMut, Result, Stream};
use cuda_sys::cublas::cublasHandle_t;

use crate::error::{self, RawResult, invalid};
use crate::scalar::Place;
use crate::view::{Geometry, Span};
use crate::{Blas, Scalar};

/// An operand's address, to be `cast` to the type that the routine wants.
#[derive(Clone, Copy)]
pub(crate) struct Pointer(*mut c_void);

impl Pointer {
    pub(crate) fn cast<T>(self) -> *mut T {
        self.0.cast()
    }
}

/// The only source of [`Pointer`]s, so whatever a routine touches is aligned, alive and ordered.
pub(crate) struct Call<'a> {
    blas: &'a Blas,
    stream: &'a Stream,
    accesses: Vec<Access<'a>>,
    /// The addresses of each operand, and whether it is written.
    operands: Vec<(Range<u64>, bool)>,
    device_scalars: bool,
    wide: bool,
    /// The device copy of a host scalar whose partner is on the device.
    staged: Option<DeviceBuffer<u32>>,
}

impl Blas {
    pub(crate) fn call<'a>(&'a self, stream: &'a Stream) -> Call<'a> {
        let mut accesses = Vec::with_capacity(8);
        accesses.push(self.access());
        Call {
            blas: self,
            stream,
            accesses,
            operands: Vec::with_capacity(6),
            device_scalars: false,
            wide: false,
            staged: None,
        }
    }
}

impl<'a> Call<'a> {
    /// Says whether the routine is one of those known to take a 64-bit leading dimension.
    pub(crate) fn wide(self, wide: bool) -> Self {
        Self { wide, ..self }
    }

    fn span(&self, geometry: &dyn Geometry) -> Result<Range<usize>> {
        if !self.wide {
            geometry.check_narrow()?;
        }
        Ok(geometry.span())
    }

    pub(crate) fn read<T: Pod>(
        &mut self,
        view: &impl Span<Memory = DeviceSlice<'a, T>>,
    ) -> Result<Pointer> {
        let (data, geometry) = view.parts();
        self.read_slice(data.slice(self.span(geometry)?))
    }

    pub(crate) fn write<'b: 'a, T: Pod>(
        &mut self,
        view: &'a mut impl Span<Memory = DeviceSliceMut<'b, T>>,
    ) -> Result<Pointer> {
        let span = self.span(view.parts().1)?;
        self.write_slice(view.memory_mut().slice_mut(span))
    }

    /// Declares where the routine leaves one number, which makes all its scalars device ones.
    pub(crate) fn result<T: Pod>(&mut self, slot: DeviceSliceMut<'a, T>) -> Result<Pointer> {
        one_element("result", slot.len())?;
        self.device_scalars = true;
        self.write_slice(slot)
    }

    /// Declares the routine's only scalar.
    pub(crate) fn scalar<T: Pod>(&mut self, scalar: &'a Scalar<'_, T>) -> Result<Pointer> {
        match &scalar.0 {
            Place::Device(slice) => {
                one_element("scalar", slice.len())?;
                self.device_scalars = true;
                self.read_slice(*slice)
            }
            Place::Host(value) if self.device_scalars => self.stage(bytemuck::bytes_of(&value.0)),
            Place::Host(value) => Ok(Pointer((&raw const value.0).cast_mut().cast())),
        }
    }

    /// Declares both scalars of a routine. cuBLAS takes both from the host or both from the device.
    pub(crate) fn scalars<A: Pod, B: Pod>(
        &mut self,
        first: &'a Scalar<'_, A>,
        second: &'a Scalar<'_, B>,
    ) -> Result<[Pointer; 2]> {
        self.device_scalars = matches!(second.0, Place::Device(_));
        Ok([self.scalar(first)?, self.scalar(second)?])
    }

    /// Enqueues the routine.
    pub(crate) fn run(self, mut routine: impl FnMut(cublasHandle_t) -> RawResult) -> Result<()> {
        self.run_erased(&mut routine)
    }

    /// Enqueues the routine, unless its output is `empty`.
    pub(crate) fn run_unless(
        self,
        empty: bool,
        routine: impl FnMut(cublasHandle_t) -> RawResult,
    ) -> Result<()> {
        if empty { Ok(()) } else { self.run(routine) }
    }

    fn run_erased(self, routine: &mut dyn FnMut(cublasHandle_t) -> RawResult) -> Result<()> {
        let mut accesses = self.accesses;
        accesses.extend(self.staged.as_ref().map(Access::read));
        // SAFETY: the handle is declared, as is all that a `Pointer` from this call points to.
        unsafe {
            self.stream.with_raw(&accesses, |stream| {
                self.blas
                    .bind(stream.cast(), self.device_scalars)
                    .and_then(|()| routine(self.blas.as_raw()))
                    .map_err(error::library)
            })
        }
    }

    fn read_slice<T: Pod>(&mut self, data: DeviceSlice<'a, T>) -> Result<Pointer> {
        self.declare::<T>(data.as_raw(), data.len(), false, Access::read(data))
    }

    fn write_slice<T: Pod>(&mut self, data: DeviceSliceMut<'a, T>) -> Result<Pointer> {
        self.declare::<T>(data.as_raw(), data.len(), true, Access::write(data))
    }

    fn declare<T>(
        &mut self,
        address: u64,
        len: usize,
        writes: bool,
        access: Access<'a>,
    ) -> Result<Pointer> {
        // CUDA aligns a complex number to its whole size; Rust, and so a cast slice, to half of it.
        let alignment = 1 << size_of::<T>().trailing_zeros();
        if !address.is_multiple_of(alignment) {
            return Err(invalid(format_args!(
                "cuBLAS needs these elements aligned to {alignment} bytes, but they start at {address:#x}"
            )));
        }
        // Foreign memory and a module's global can be borrowed twice.
        let new = address..address + (len * size_of::<T>()) as u64;
        let races = |(old, written): &&(Range<u64>, bool)| {
            (writes || *written) && old.start.max(new.start) < old.end.min(new.end)
        };
        if let Some((old, _)) = self.operands.iter().find(races) {
            return Err(invalid(format_args!(
                "the operands at {old:#x?} and {new:#x?} overlap, and cuBLAS would write one of them"
            )));
        }
        self.operands.push((new, writes));
        self.accesses.push(access);
        Ok(Pointer(address as _))
    }

    fn stage(&mut self, bytes: &[u8]) -> Result<Pointer> {
        let words = bytemuck::cast_slice::<u8, u32>(bytes);
        let mut copy = self.stream.alloc(words.len())?;
        // Unlike an upload, a fill can be captured.
        for (index, &word) in words.iter().enumerate() {
            self.stream.fill(copy.slice_mut(index..=index), word)?;
        }
        Ok(Pointer(self.staged.insert(copy).as_raw() as _))
    }
}

pub(crate) fn one_element(role: &str, len: usize) -> Result<()> {
    match len {
        1 => Ok(()),
        _ => Err(invalid(format_args!(
            "a {role} on the device is a slice of 1 element, but this one holds {len}"
        ))),
    }
}
