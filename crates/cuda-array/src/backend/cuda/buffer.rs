//! The memory of arrays.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cuda_driver::{DeviceBuffer, DeviceSliceMut};

use super::Cuda;
use crate::backend::Storage;
use crate::error::Result;

/// For a buffer up to this size, asking the pool takes as long as the kernel that fills it.
const SMALL_BYTES: usize = 16 << 10;
const MOST_SPARES: usize = 16;

/// The address of the stream that a buffer was made for.
type Home = usize;

/// Small buffers that no array uses any more, the latest last. Each goes back only to its own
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
        let oldest = (spares.len() == MOST_SPARES).then(|| spares.remove(0));
        spares.push((home, memory));
        drop(spares);
        drop(oldest);
    }
}

/// What a [`Storage`] of this back end holds. It starts at a multiple of 16 bytes.
pub(crate) struct Buffer {
    /// Present until the buffer is taken apart.
    memory: Option<DeviceBuffer<u8>>,
    /// Where small memory goes afterwards.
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
        let spares = (1..=SMALL_BYTES)
            .contains(&bytes)
            .then(|| (self.shared.spares.clone(), self.stream.as_raw().addr()));
        let memory = match spares
            .as_ref()
            .and_then(|(spares, home)| spares.take(*home, bytes))
        {
            Some(memory) => memory,
            None => self.stream.alloc(bytes)?,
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
