//! Scratch memory for a library that has no handle.

use crate::raw::lock;
use crate::{DeviceSliceMut, Result, Stream};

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
