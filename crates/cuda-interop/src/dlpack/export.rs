//! Our memory, for other libraries to consume.

use std::sync::Arc;
use std::{fmt, mem, ptr, thread};

use cuda_driver::bytemuck::Pod;
use cuda_driver::{DeviceBuffer, Event, Stream, Tracked, refuse};
use cuda_sys::driver::cuCtxSynchronize;
use dlpark::ffi::{DLDataType, DLDevice, DLDeviceType};
use dlpark::metadata::Dynamic;
use dlpark::{Managed, ManagedTensorBase};

use super::device::{NO_ORDER, consumer_stream};
use super::import::count_as_written;
use super::tensor::Header;
use super::{Abi, DataType, Layout, Tensor, TensorDevice, data_type};
use crate::{Error, Result};

/// Memory that has been given up to consumers, who may write it. It is what a Python object with
/// `__dlpack__` holds. Clones share the memory.
///
/// The memory is freed when this and all its tensors are gone. On a GPU, whichever goes last first
/// waits for the whole context, since a consumer may call the deleter with work still queued on any
/// stream. The [module's example](super) shows one.
#[derive(Clone)]
pub struct Export(Arc<Shared>);

struct Shared {
    device: TensorDevice,
    data_type: DLDataType,
    layout: Layout,
    /// The address of the memory's first element.
    start: usize,
    /// On a GPU, the end of our work on the memory.
    ready: Option<Event>,
    _memory: Box<dyn Send + Sync>,
}

/// A buffer that other libraries' work may use.
struct Lent {
    /// Dropped first, with its context current, and in neither a callback nor a capture.
    _wait: Tracked<Wait>,
    /// No capture can begin during the wait, so the buffer must not be freed from there. If it was
    /// imported, that calls a deleter, which may need a lock that a thread holds as it begins one.
    _buffer: Arc<DeviceBuffer<u8>>,
}

/// Keeps a buffer until all the work in its context has finished.
struct Wait(Option<Arc<DeviceBuffer<u8>>>);

impl Drop for Wait {
    fn drop(&mut self) {
        let buffer = self.0.take();
        // SAFETY: the call takes no arguments.
        if unsafe { cuCtxSynchronize() }.is_err() {
            mem::forget(buffer);
        } else if let Some(last) = buffer.and_then(Arc::into_inner) {
            // The wait was put off, and has outlived its `Lent`.
            drop(thread::Builder::new().spawn(move || drop(last)));
        }
    }
}

impl Export {
    /// Gives up a vector, as a tensor on the CPU.
    ///
    /// ```
    /// # use cuda_interop::dlpack::{Export, Layout};
    /// let transposed = Export::from_vec(vec![1u8, 2, 3, 4, 5, 6], Layout::strided([3, 2], [1, 3], 0)?)?;
    /// # Ok::<(), cuda_interop::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the layout reaches past its end.
    pub fn from_vec<T: DataType>(mut elements: Vec<T>, layout: Layout) -> Result<Self> {
        layout.check_fits(elements.len())?;
        Ok(Self(Arc::new(Shared {
            device: TensorDevice::Cpu,
            data_type: T::RAW,
            layout,
            start: elements.as_mut_ptr().expose_provenance(),
            ready: None,
            _memory: Box::new(elements),
        })))
    }

    /// Gives up a buffer, without blocking. `stream` waits for the work that is queued on it, and
    /// consumers wait for `stream` as it is now.
    ///
    /// ```no_run
    /// # use cuda_interop::dlpack::{Export, Layout};
    /// let stream = cuda_driver::Context::new(0)?.new_stream()?;
    /// let export = Export::from_buffer(&stream, stream.zeros::<f32>(6)?, Layout::row_major([2, 3])?)?;
    /// # Ok::<(), cuda_interop::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the layout reaches past its end, a graph or a texture holds it, it was allocated in a
    /// capture that has not ended, the stream is capturing, or the two are not of one primary context.
    pub fn from_buffer<T: DataType + Pod>(
        stream: &Stream,
        buffer: DeviceBuffer<T>,
        layout: Layout,
    ) -> Result<Self> {
        Self::from_stored::<T, T>(stream, buffer, layout)
    }

    /// `buffer` holds `T`s, in the form `S` of the same size.
    pub(super) fn from_stored<T: DataType, S: Pod>(
        stream: &Stream,
        mut buffer: DeviceBuffer<S>,
        layout: Layout,
    ) -> Result<Self> {
        layout.check_fits(buffer.len())?;
        let device = TensorDevice::of(stream)?;
        if is_shared(&buffer) {
            refuse!(
                "a graph holds {buffer:?}, or a capture or texture does, and could race with a \
                 consumer; drop that or export a copy"
            );
        }
        // A cast of imported memory can leave complex numbers so, and a GPU loads both parts at once.
        if !buffer.as_raw().is_multiple_of(size_of::<T>() as u64) {
            refuse!(
                "{buffer:?} lacks the {}-byte alignment of its elements",
                size_of::<T>()
            );
        }
        count_as_written(stream, &mut buffer)?;
        let bytes = Arc::new(buffer.into_cast().expect("any memory is whole bytes"));
        Ok(Self(Arc::new(Shared {
            device,
            data_type: T::RAW,
            layout,
            start: bytes.as_raw() as usize,
            ready: Some(stream.record_event()?),
            _memory: Box::new(Lent {
                _wait: Tracked::new(stream.context(), Wait(Some(bytes.clone()))),
                _buffer: bytes,
            }),
        })))
    }

    /// Where the memory is, for `__dlpack_device__`.
    pub fn device(&self) -> TensorDevice {
        self.0.device
    }

    /// A new tensor for a consumer, whose stream is made to wait for our work. It does not block.
    ///
    /// `stream` is the argument of Python's `__dlpack__`. On a GPU, `None` and 1 are the legacy default
    /// stream, 2 is the per-thread one, -1 asks for no ordering, and a larger number is a `CUstream`.
    /// On the CPU it is `None` or -1.
    ///
    /// ```no_run
    /// # use cuda_interop::{cuda_driver::Stream, dlpack::{Abi, Export, stream_number}};
    /// # fn give(export: &Export, theirs: &Stream) -> cuda_interop::Result<()> {
    /// // SAFETY: the stream is live.
    /// let raw = unsafe { export.tensor(Abi::Versioned, Some(stream_number(theirs))) }?.into_raw();
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Safety
    /// A `CUstream` must be live and not capturing. All tensors of one export share its memory, and
    /// their consumers must not race.
    ///
    /// # Errors
    /// If the number is none of those, or the stream is of another context.
    pub unsafe fn tensor(&self, abi: Abi, stream: Option<isize>) -> Result<Tensor> {
        match (&self.0.ready, stream) {
            (Some(ready), _) => {
                // SAFETY: the caller keeps the stream valid during this call.
                if let Some(theirs) = unsafe { consumer_stream(ready.context(), stream) }? {
                    theirs.wait_event(ready)?;
                }
            }
            (None, None | Some(NO_ORDER)) => {}
            (None, Some(number)) => {
                refuse!("a tensor on the CPU takes no stream, but got {number}")
            }
        }
        Tensor::new(match abi {
            Abi::Versioned => Header::Versioned(self.header()?),
            Abi::Legacy => Header::Legacy(self.header()?),
        })
    }

    fn header<M: ManagedTensorBase>(&self) -> Result<Managed<M>> {
        let Shared {
            device,
            data_type,
            layout,
            start,
            ..
        } = &*self.0;
        let (kind, device_id) = device.to_numbers();
        // Some consumers ignore `byte_offset`, so it stays 0.
        let first = start + layout.offset() * usize::from(data_type.bits / 8);
        let first = if layout.span() == 0 { 0 } else { first };
        let mut header = Dynamic::new(layout.shape(), layout.strides())
            .initialize_as::<M>(self.0.clone())
            .map_err(Error::invalid)?;
        header
            .set_data(ptr::with_exposed_provenance_mut(first))
            .set_dtype(*data_type)
            .set_device(DLDevice {
                device_type: DLDeviceType(kind),
                device_id,
            });
        // SAFETY: the layout fits in the memory, which the header's context keeps.
        Ok(unsafe { header.finish() })
    }
}

/// Whether a graph could reach it. One that is being captured may yet, if the buffer was allocated there.
pub(super) fn is_shared<T>(buffer: &DeviceBuffer<T>) -> bool {
    // In this order, since a capture that ends may hand the buffer to its graph.
    buffer.is_in_capture() || !buffer.is_unique()
}

impl fmt::Debug for Export {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, shape) = (data_type::name(self.0.data_type), self.0.layout.shape());
        write!(f, "Export({name} {shape:?} on {})", self.0.device)
    }
}
