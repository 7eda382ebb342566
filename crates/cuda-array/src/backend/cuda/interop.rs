//! Arrays among the caller's own streams, buffers and kernels.

use std::any::Any;
use std::iter;

use bytemuck::Pod;
use cuda_driver::{DeviceBuffer, DeviceSliceMut, Stream};
use cuda_kernel_ir::Profile;
use smallvec::SmallVec;

use super::buffer::Buffer;
use super::{Cuda, FromBufferError};
use crate::backend::Storage;
use crate::element::type_of;
use crate::error::{Error, Result, require};
use crate::graph::Expr;
use crate::planner::{self, Inputs, Work};
use crate::routines::Outcome;
use crate::shape::require_len;
use crate::{Array, ArrayDevice, DeviceKind, Element};

/// The alignment that the widest accesses and the libraries need.
pub(super) const ALIGNMENT: u64 = 16;

impl ArrayDevice {
    /// The CUDA device whose arrays are computed on `stream`.
    ///
    /// Devices of one stream are equal. Those of one context share their kernels and FFT plans.
    ///
    /// # Errors
    /// If NVRTC is missing, or the stream is capturing. [`Array::eval_into`] can be captured.
    pub fn from_stream(stream: &Stream) -> Result<Self> {
        require!(
            !stream.is_capturing(),
            "from_stream: a capturing stream computes nothing yet; capture `eval_into` instead"
        );
        Ok(Self::new(DeviceKind::Cuda, Cuda::on(stream)?))
    }

    /// The stream on which a CUDA device works.
    pub fn stream(&self) -> Option<&Stream> {
        Some(&self.as_cuda("stream").ok()?.stream)
    }

    pub(super) fn as_cuda(&self, operation: &str) -> Result<&Cuda> {
        let backend: &dyn Any = self.backend();
        let refusal = || Error::invalid(format!("{operation} needs a CUDA device, not {self}"));
        backend.downcast_ref().ok_or_else(refusal)
    }
}

fn check_buffer<T: Pod>(
    device: &ArrayDevice,
    shape: &[usize],
    buffer: &DeviceBuffer<T>,
) -> Result<()> {
    let cuda = device.as_cuda("from_buffer")?;
    require_len("from_buffer", shape, buffer.len())?;
    require!(
        buffer.context() == cuda.stream.context(),
        "from_buffer: the buffer is of {:?}, which is not the context of {device}",
        buffer.context()
    );
    require!(
        buffer.is_unique(),
        "from_buffer: a graph holds the buffer; drop the graph or pass a copy"
    );
    require!(
        buffer.as_raw().is_multiple_of(ALIGNMENT),
        "from_buffer: the address {:#x} is not a multiple of {ALIGNMENT}",
        buffer.as_raw()
    );
    Ok(())
}

/// A buffer of `device` that only reads `memory`.
pub(crate) fn lent(device: &ArrayDevice, memory: DeviceBuffer<u8>) -> Result<Storage> {
    check_buffer(device, &[memory.len()], &memory)?;
    Ok(Storage::lent(Buffer::new(memory)))
}

impl<T: Element> Array<T> {
    /// Takes over a buffer of elements in row-major order, without a copy. Work that is still
    /// queued on it, on any stream, comes first.
    ///
    /// Name the element, as in `Array::<f32>::from_buffer`: bytes can be `u8` or `bool`.
    ///
    /// # Errors
    /// If the shape has another number of elements, the buffer is of another context than the
    /// device's, or a graph holds the buffer and so could change it. The error hands the buffer back.
    pub fn from_buffer(
        device: &ArrayDevice,
        shape: impl AsRef<[usize]>,
        buffer: DeviceBuffer<T::Stored>,
    ) -> Result<Self, FromBufferError<T::Stored>> {
        let shape = shape.as_ref();
        if let Err(error) = check_buffer(device, shape, &buffer) {
            return Err(FromBufferError { error, buffer });
        }
        let bytes = buffer.into_cast().expect("any memory is whole bytes");
        let storage = Storage::new(Buffer::new(bytes));
        Ok(Self::from_expr(Expr::stored(
            device,
            type_of::<T>(),
            shape,
            storage,
        )))
    }

    /// Evaluates the array and gives up its buffer, in row-major order, without blocking.
    ///
    /// The elements are copied only if a clone of the array, or another array, still needs them.
    ///
    /// # Errors
    /// If the array is not on a CUDA device, or evaluating fails.
    pub fn into_buffer(self) -> Result<DeviceBuffer<T::Stored>> {
        let stream = self.device().as_cuda("into_buffer")?.stream.clone();
        let bytes = match planner::into_storage(self.expr)?.try_unwrap::<Buffer>() {
            Ok(buffer) => buffer.into_memory(),
            Err(shared) => {
                let shared = shared.get::<Buffer>().memory();
                let mut copy = stream.alloc(shared.len())?;
                stream.copy(shared, &mut copy)?;
                copy
            }
        };
        Ok(bytes.into_cast().expect("a buffer of these elements"))
    }

    /// Queues on `stream` the work that writes the elements to `destination` in row-major order.
    ///
    /// It does not block, and it can be captured in a graph. The array itself stays lazy.
    ///
    /// # Errors
    /// If the lengths differ, or the array, the stream and the destination are not of one context.
    pub fn eval_into<'a>(
        &self,
        stream: &Stream,
        destination: impl Into<DeviceSliceMut<'a, T::Stored>>,
    ) -> Result<()> {
        let destination = destination.into();
        require_len("eval_into", self.shape(), destination.len())?;
        evaluate_into(&self.expr, stream, destination.cast()?)
    }
}

fn evaluate_into(expr: &Expr, stream: &Stream, destination: DeviceSliceMut<'_, u8>) -> Result<()> {
    let own = expr.device.as_cuda("eval_into")?;
    for (what, context) in [
        ("stream", stream.context()),
        ("destination", destination.context()),
    ] {
        require!(
            context == own.stream.context(),
            "eval_into: the {what} is of {context:?}, which is not the context of {}",
            expr.device
        );
    }
    let cuda = own.on_stream(stream);
    planner::evaluate_into(expr, &cuda, stream.is_capturing(), |work, inputs| {
        let needed = if matches!(work, Work::Kernel(_)) {
            expr.element.size() as u64
        } else {
            ALIGNMENT
        };
        if destination.as_raw().is_multiple_of(needed) {
            return cuda.run_into(work, inputs, destination);
        }
        let mut aligned = cuda.buffer(destination.len())?;
        cuda.run_into(work, inputs, aligned.memory_mut().into())?;
        Ok(stream.copy(aligned.memory(), destination)?)
    })
}

impl Cuda {
    fn run_into(
        &self,
        work: &Work,
        mut inputs: Inputs,
        mut output: DeviceSliceMut<'_, u8>,
    ) -> Result<()> {
        match work {
            Work::Kernel(kernel) => {
                let profile = Profile {
                    aligned: output.as_raw().is_multiple_of(ALIGNMENT),
                    ..self.shared.profile
                };
                let inputs: SmallVec<[&Storage; 8]> = inputs.iter().collect();
                self.launch(kernel, &profile, &inputs, &mut iter::once(output))
            }
            Work::Routine(call) => {
                let mut only = Some(output.slice_mut(..));
                let outputs = (call.outputs.iter()).map(|one| only.take_if(|_| one.wanted));
                let outcome = self.call(call, &mut inputs, &mut outputs.collect::<Vec<_>>())?;
                if outcome == Outcome::NotHere {
                    let result = call.run(self, &mut inputs)?.remove(0);
                    self.stream.copy(result.get::<Buffer>().memory(), output)?;
                }
                Ok(())
            }
        }
    }
}
