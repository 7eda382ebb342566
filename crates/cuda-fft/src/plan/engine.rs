//! A plan without its types: checks the buffers, orders them and calls cuFFT.

use std::{
    ffi::c_void,
    sync::{Mutex, MutexGuard, PoisonError},
};

use cuda_driver::{Access, Context, DeviceSlice, DeviceSliceMut, Stream, Tracked};
use cuda_sys::cufft::{self, cudaStream_t, cufftResult};

use super::handle::Handle;
use crate::{
    CudaFftError, ErrorKind, Result, Scaling, WorkArea,
    element::Format,
    kind::Direction,
    layout::{Geometry, Side},
    scaling::Scaler,
};

#[derive(Debug)]
pub(crate) struct Engine {
    pub(crate) context: Context,
    pub(crate) geometry: Geometry,
    pub(crate) in_place_len: Result<usize>,
    pub(crate) format: Format,
    pub(crate) scaling: Scaling,
    /// Absent for an empty batch.
    pub(crate) native: Option<Native>,
    pub(crate) state: Mutex<State>,
}

#[derive(Debug)]
pub(crate) struct Native {
    pub(crate) handle: Tracked<Handle>,
    pub(crate) work_bytes: usize,
    /// Absent if each transform takes its work area from the pool.
    pub(crate) work_area: Option<WorkArea>,
    pub(crate) scaler: Option<Scaler>,
}

/// What changes between transforms. Its lock also keeps two threads out of the handle.
#[derive(Debug)]
pub(crate) struct State {
    /// The addresses that the handle was last given.
    pub(crate) stream: Option<usize>,
    pub(crate) work_address: Option<u64>,
    #[cfg(feature = "callbacks")]
    pub(crate) callbacks: crate::callback::Callbacks,
}

pub(crate) enum Input<'a> {
    Read(DeviceSlice<'a, u8>),
    Overwritten(DeviceSliceMut<'a, u8>),
    /// Read by way of a copy, which cuFFT overwrites.
    Copied(DeviceSlice<'a, u8>),
    /// The output buffer, whose elements have this size.
    InPlace(usize),
}

impl Engine {
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn transform(
        &self,
        stream: &Stream,
        direction: Direction,
        input: Input<'_>,
        mut output: DeviceSliceMut<'_, u8>,
    ) -> Result<()> {
        let Some(native) = &self.native else {
            return Ok(());
        };
        // A callback is refused here, before it can wait for a lock whose holder waits for it.
        stream.context().with_current(|| Ok(()))?;
        let target = (output.as_raw(), output.len());
        let mut copy;
        let (source, input) = match input {
            Input::InPlace(element) => {
                let bytes = self.in_place_len.clone()? * self.format.complex_bytes();
                self.check_buffer("buffer", target, element, bytes / element, "needs")?;
                (target.0, None)
            }
            Input::Read(input) => {
                self.check_pair((input.as_raw(), input.len()), target)?;
                (input.as_raw(), Some(Access::read(input)))
            }
            Input::Overwritten(input) => {
                self.check_pair((input.as_raw(), input.len()), target)?;
                (input.as_raw(), Some(Access::write(input)))
            }
            Input::Copied(input) => {
                let bytes = self.check_pair((input.as_raw(), input.len()), target)?;
                copy = stream.alloc::<u8>(bytes)?;
                stream.copy(input.slice(..bytes), &mut copy)?;
                (copy.as_raw(), Some(Access::write(&mut copy)))
            }
        };
        let addresses = [source, target.0];
        self.enqueue(
            native,
            stream,
            direction,
            addresses,
            input,
            Access::write(&mut output),
        )?;
        match &native.scaler {
            Some(scaler) => scaler.apply(stream, direction, output),
            None => Ok(()),
        }
    }

    fn enqueue(
        &self,
        native: &Native,
        stream: &Stream,
        direction: Direction,
        addresses: [u64; 2],
        input: Option<Access<'_>>,
        output: Access<'_>,
    ) -> Result<()> {
        let state = &mut *self.state();
        let (mut held, mut pooled);
        let work = match &native.work_area {
            _ if native.work_bytes == 0 => None,
            Some(area) => {
                held = area.lock();
                held.as_mut()
            }
            None => {
                pooled = stream.alloc::<u8>(native.work_bytes)?;
                Some(&mut pooled)
            }
        };
        let work_address = work.as_ref().map(|work| work.as_raw());

        let mut accesses = Vec::with_capacity(6);
        accesses.extend([native.handle.write(), output]);
        accesses.extend(input);
        accesses.extend(work.map(Access::write));
        #[cfg(feature = "callbacks")]
        state.callbacks.declare_data(&mut accesses)?;

        let plan = native.handle.as_raw();
        let mut execute = |raw: cudaStream_t| -> Result<(), cuda_sys::Error<cufftResult>> {
            if state.stream != Some(raw.addr()) {
                state.stream = None;
                // SAFETY: the handle and the stream are live.
                unsafe { cufft::cufftSetStream(plan, raw) }?;
                state.stream = Some(raw.addr());
            }
            if let Some(address) = work_address.filter(|_| state.work_address != work_address) {
                state.work_address = None;
                // SAFETY: the area holds at least the bytes that planning asked for.
                unsafe { cufft::cufftSetWorkArea(plan, address as *mut c_void) }?;
                state.work_address = work_address;
            }
            let [source, target] = addresses.map(|address| address as *mut c_void);
            let sign = match direction {
                Direction::Forward => cufft::CUFFT_FORWARD,
                Direction::Inverse => cufft::CUFFT_INVERSE,
            };
            // SAFETY: `transform` checked both buffers against the plan's layout.
            unsafe { cufft::cufftXtExec(plan, source, target, sign) }
        };
        // cuFFT may fail after it has enqueued some kernels, so the accesses are recorded anyway.
        // SAFETY: the accesses cover the plan and all the memory that it touches.
        unsafe { stream.with_raw(&accesses, |raw| Ok(execute(raw.cast()))) }?.map_err(|error| {
            match stream.is_done() {
                // cuFFT's code does not say that the cause is an earlier kernel's fault.
                Err(fault) if fault.kind() == ErrorKind::DeviceFault => fault.into(),
                _ => CudaFftError::from_call(error),
            }
        })
    }

    /// Checks the buffers of an out-of-place transform. Returns the bytes of input that it reads.
    fn check_pair(&self, input: (u64, usize), output: (u64, usize)) -> Result<usize> {
        let check = |name, buffer, side: &Side, verb| {
            let element = match side.real {
                true => self.format.real_bytes(),
                false => self.format.complex_bytes(),
            };
            self.check_buffer(name, buffer, element, side.len, verb)
                .map(|()| side.len * element)
        };
        let read = check("input", input, &self.geometry.input, "reads")?;
        let written = check("output", output, &self.geometry.output, "writes")?;
        // Foreign memory and a module's global can be borrowed twice.
        if input.0 < output.0 + written as u64 && output.0 < input.0 + read as u64 {
            return Err(CudaFftError::invalid(format!(
                "FFT input at {:#x} ({read} bytes) overlaps the output at {:#x} ({written} bytes); \
                 use an in-place transform",
                input.0, output.0
            )));
        }
        Ok(read)
    }

    fn check_buffer(
        &self,
        name: &str,
        (address, bytes): (u64, usize),
        element: usize,
        needed: usize,
        verb: &str,
    ) -> Result<()> {
        if bytes < needed * element {
            return Err(CudaFftError::invalid(format!(
                "FFT {name} holds {} elements, but the plan {verb} {needed} ({})",
                bytes / element,
                self.geometry.layout
            )));
        }
        let alignment = self.format.complex_bytes();
        if !address.is_multiple_of(alignment as u64) {
            return Err(CudaFftError::invalid(format!(
                "FFT {name} at {address:#x} is not aligned to {alignment} bytes; \
                 real data must start at an even element"
            )));
        }
        Ok(())
    }
}
