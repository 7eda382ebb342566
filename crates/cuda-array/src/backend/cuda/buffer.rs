//! The memory of arrays.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cuda_driver::{DeviceBuffer, DeviceSliceMut};
use smallvec::SmallVec;

use super::Cuda;
use crate::backend::Storage;
use crate::error::Result;

/// For a buffer up to this size, asking the pool takes as long as the kernel that fills it.
const SMALL_BYTES: usize = 16 << 10;
/// Up to this size it is still a fair part. A capture shares such memory by itself.
const MODEST_BYTES: usize = 64 << 20;
const MOST_SPARES: usize = 16;
const MOST_SPARE_BYTES: usize = 128 << 20;

/// The address of the stream that a buffer was made for.
type Home = usize;

/// Buffers that no array uses any more, the latest last. Each goes back only to its own
/// stream, since another would have to wait for that one.
#[derive(Default)]
pub(super) struct Spares(Mutex<Vec<(Home, DeviceBuffer<u8>)>>);

impl Spares {
    fn lock(&self) -> MutexGuard<'_, Vec<(Home, DeviceBuffer<u8>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self, stream: Home, bytes: usize) -> Option<DeviceBuffer<u8>> {
        let mut spares = self.lock();
        let found = spares
            .iter()
            .rposition(|(home, spare)| *home == stream && spare.len() == bytes)?;
        Some(spares.remove(found).1)
    }

    fn keep(&self, home: Home, memory: DeviceBuffer<u8>) {
        let mut spares = self.lock();
        spares.push((home, memory));
        let mut bytes = 0;
        let fits = spares
            .iter()
            .rev()
            .take(MOST_SPARES)
            .take_while(|(_, spare)| {
                bytes += spare.len();
                bytes <= MOST_SPARE_BYTES
            });
        let excess = spares.len() - fits.count();
        let oldest: SmallVec<[_; 2]> = spares.drain(..excess).collect();
        drop(spares);
        drop(oldest);
    }

    /// Gives all but the small ones back to the pool.
    fn free_large(&self) {
        let mut spares = self.lock();
        let large = spares.extract_if(.., |(_, spare)| spare.len() > SMALL_BYTES);
        let large: SmallVec<[_; 2]> = large.collect();
        drop(spares);
        drop(large);
    }
}

/// What a [`Storage`] of this back end holds. It starts at a multiple of 16 bytes.
pub(crate) struct Buffer {
    /// Present until the buffer is taken apart.
    memory: Option<DeviceBuffer<u8>>,
    /// Where the memory goes afterwards.
    spares: Option<(Arc<Spares>, Home)>,
    /// Its number among the fixed buffers of a loop's graph, if it is one.
    pub(super) fixed: Option<usize>,
}

impl Buffer {
    pub(super) fn new(memory: DeviceBuffer<u8>) -> Self {
        Self {
            memory: Some(memory),
            spares: None,
            fixed: None,
        }
    }

    pub(crate) fn memory(&self) -> &DeviceBuffer<u8> {
        self.memory.as_ref().expect("a whole buffer")
    }

    pub(super) fn memory_mut(&mut self) -> &mut DeviceBuffer<u8> {
        self.memory.as_mut().expect("a whole buffer")
    }

    pub(super) fn into_memory(mut self) -> DeviceBuffer<u8> {
        self.memory.take().expect("a whole buffer")
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // A graph that holds the memory would go on using it.
        if let (Some((spares, home)), Some(memory)) = (&self.spares, self.memory.take())
            && memory.is_unique()
        {
            spares.keep(*home, memory);
        }
    }
}

impl Cuda {
    /// A buffer with any contents.
    pub(super) fn buffer(&self, bytes: usize) -> Result<Buffer> {
        let most = if self.stream.is_capturing() {
            SMALL_BYTES
        } else {
            MODEST_BYTES
        };
        let spares = (1..=most)
            .contains(&bytes)
            .then(|| (self.shared.spares.clone(), self.stream.as_raw().addr()));
        let memory = match spares
            .as_ref()
            .and_then(|(spares, home)| spares.take(*home, bytes))
        {
            Some(memory) => memory,
            None => {
                // So spares never raise the peak of a program's memory.
                if bytes > SMALL_BYTES {
                    self.shared.spares.free_large();
                }
                self.stream.alloc(bytes)?
            }
        };
        Ok(Buffer {
            memory: Some(memory),
            spares,
            fixed: None,
        })
    }
}

/// The memory of an output.
pub(crate) fn bytes_mut(output: &mut Storage) -> DeviceSliceMut<'_, u8> {
    let buffer = output.get_mut::<Buffer>().expect("an unshared output");
    buffer.memory_mut().into()
}
