//! Scratch memory and small results for a library that has no handle.

use bytemuck::Pod;

use crate::raw::lock;
use crate::{DeviceBuffer, DeviceSliceMut, Result, Stream};

/// The most that a stream keeps. Work that needs more is long enough to hide an allocation.
const MOST_KEPT: usize = 1 << 20;

/// Lends `calls` scratch memory of `bytes` from the pool, to declare and use in work on `stream`.
///
/// The stream keeps up to 1 MiB for the next time, since allocating and freeing would add several
/// microseconds to each short call. A library with a handle has a [`Workspace`](super::Workspace).
///
/// ```no_run
/// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
/// cuda_driver::library::with_scratch(&stream, 4096, |scratch| stream.fill(scratch, 0))?;
/// # Ok::<(), cuda_driver::Error>(())
/// ```
pub fn with_scratch<R>(
    stream: &Stream,
    bytes: usize,
    calls: impl FnOnce(DeviceSliceMut<'_, u8>) -> Result<R>,
) -> Result<R> {
    if bytes > MOST_KEPT || stream.is_capturing() {
        return calls(stream.alloc(bytes)?.slice_mut(..));
    }
    let kept = lock(stream.scratch()).take();
    let mut buffer = match kept.filter(|it| it.len() >= bytes) {
        Some(buffer) => buffer,
        None => stream.alloc(bytes)?,
    };
    let outcome = calls(buffer.slice_mut(..bytes));
    // Another thread's buffer is freed once the lock has been given up.
    let _other = lock(stream.scratch()).replace(buffer);
    outcome
}

/// The most buffers that a stream keeps ready for results, and the most bytes of each.
const MOST_READY: usize = 4;
const MOST_READY_BYTES: usize = 256;

/// For `cuda-npp`: a new buffer for a few results, which [`prepare_result`] may have allocated already.
/// It is not promised to stay.
#[doc(hidden)]
pub fn new_result<T: Pod>(stream: &Stream, len: usize) -> Result<DeviceBuffer<T>> {
    let bytes = len.saturating_mul(size_of::<T>());
    let mut ready = lock(stream.results());
    let found = ready.iter().position(|it| it.len() == bytes);
    let found = found.map(|at| ready.remove(at));
    drop(ready);
    match found.and_then(|it| it.into_cast().ok()) {
        Some(buffer) => Ok(buffer),
        None => stream.alloc(len),
    }
}

/// For `cuda-npp`: allocates the next result like `last` while the device works on that one, so that the
/// next launch need not wait for the pool. It is not promised to stay.
#[doc(hidden)]
pub fn prepare_result<T: Pod>(stream: &Stream, last: &DeviceBuffer<T>) {
    let bytes = last.len() * size_of::<T>();
    if bytes <= MOST_READY_BYTES
        && !stream.is_capturing()
        && let Ok(next) = stream.alloc(bytes)
    {
        let mut ready = lock(stream.results());
        ready.push(next);
        let oldest = (ready.len() > MOST_READY).then(|| ready.remove(0));
        drop(ready);
        drop(oldest);
    }
}
