//! Buffers and images in external memory, and who owns them.

use cuda_driver::{CudaArray, Custody, DeviceBuffer, Stream, refuse};

use crate::Result;
use crate::views::views;

pub(super) const RELEASED: &str = "the other API owns this external memory; take it with \
                                   `ExternalSemaphore::wait` or `acquire` first";

/// A buffer or an image in [`ExternalMemory`](super::ExternalMemory), which we or the other API own.
///
/// Pass `&` or `&mut` of it wherever a buffer or an array goes. While the other API owns it, that
/// work is refused. Textures, surfaces and graphs of it can be made at any time and kept; it is
/// their launches that are refused. Dropping it waits for our work on it.
///
/// An [`ExternalSemaphore`](super::ExternalSemaphore) changes its owner on the GPU. A program that
/// waits on the host instead calls [`acquire`](Self::acquire) and [`release`](Self::release):
///
/// ```no_run
/// # use cuda_interop::{cuda_driver::Stream, external::ExternalBuffer};
/// # fn clear(stream: &Stream, buffer: &mut ExternalBuffer<f32>) -> cuda_interop::Result<()> {
/// // SAFETY: we have waited for Vulkan's fence, and submit nothing more until we return.
/// unsafe { buffer.acquire(stream) }?;
/// stream.fill(&mut *buffer, 0.0)?;
/// buffer.release(stream)?;
/// assert!(!buffer.is_acquired());
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
pub struct External<M> {
    memory: M,
    custody: Custody,
}

/// What [`map_buffer`](super::ExternalMemory::map_buffer) gives.
pub type ExternalBuffer<T> = External<DeviceBuffer<T>>;
/// What [`map_image`](super::ExternalMemory::map_image) gives.
pub type ExternalImage<T> = External<CudaArray<T>>;

views!(External);

impl<M> External<M> {
    pub(super) fn new(custody: Custody, memory: M) -> Self {
        Self { memory, custody }
    }

    /// Takes it from the other API. Our work on it, on any stream, follows what `stream` holds now.
    ///
    /// # Safety
    /// The other API's work on it has finished, or `stream` waits for that. It starts no more until
    /// we have given it back.
    ///
    /// # Errors
    /// If we own it already, or the stream is capturing or of another context.
    pub unsafe fn acquire(&self, stream: &Stream) -> Result<()> {
        check_can_take(&self.custody, stream)?;
        self.custody.take_back(stream)
    }

    /// Gives it to the other API, and blocks until `stream` and all our work on it have finished.
    ///
    /// # Errors
    /// If we do not own it, or the stream is capturing or of another context.
    pub fn release(&self, stream: &Stream) -> Result<()> {
        self.custody.lend(stream, RELEASED)?;
        stream.synchronize()
    }

    /// Whether we own it, so that work on it is allowed.
    pub fn is_acquired(&self) -> bool {
        !self.custody.is_lent()
    }

    fn memory(&self) -> &M {
        &self.memory
    }

    fn memory_mut(&mut self) -> &mut M {
        &mut self.memory
    }
}

pub(super) fn check_can_take(custody: &Custody, stream: &Stream) -> Result<()> {
    custody.check_stream(stream)?;
    if !custody.is_lent() {
        refuse!(
            "we own this external memory already; give it back with `ExternalSemaphore::signal` or \
             `release` before taking it again"
        );
    }
    Ok(())
}

/// An [`ExternalBuffer`] or an [`ExternalImage`], in the list of what a semaphore hands over.
#[expect(private_bounds, reason = "it is sealed")]
pub trait Mapping: Sealed {}

pub(super) trait Sealed {
    fn custody(&self) -> &Custody;
}

impl<M> Mapping for External<M> {}

impl<M> Sealed for External<M> {
    fn custody(&self) -> &Custody {
        &self.custody
    }
}
