//! Scratch memory that suits every element type.

use std::cell::Cell;
use std::mem;

use crate::backend::cpu::memory::LINE;

/// The most that a thread keeps of a register.
const MOST_SPARE: usize = 64 << 10;

thread_local! {
    /// The memory of an earlier register. Clearing new memory takes as long as a kernel of one row.
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Bytes that start a cache line, and whose length can change without their being cleared.
///
/// It aligns itself within a plain vector, which allocators serve faster than an aligned request.
#[derive(Default)]
pub(super) struct Register {
    memory: Vec<u8>,
    start: usize,
    len: usize,
}

impl Register {
    pub(super) fn bytes(&self) -> &[u8] {
        &self.memory[self.start..][..self.len]
    }

    /// Sets the length and returns the contents, which are unspecified if they grow.
    pub(super) fn resized(&mut self, len: usize) -> &mut [u8] {
        if len + LINE > self.memory.len() {
            if self.memory.is_empty() {
                self.memory = SPARE.try_with(Cell::take).unwrap_or_default();
            }
            self.memory.resize(self.memory.len().max(len + LINE), 0);
            self.start = self.memory.as_ptr().addr().wrapping_neg() % LINE;
        }
        self.len = len;
        &mut self.memory[self.start..][..len]
    }

    pub(super) fn set(&mut self, bytes: &[u8]) {
        self.resized(bytes.len()).copy_from_slice(bytes);
    }
}

impl Drop for Register {
    fn drop(&mut self) {
        if (1..=MOST_SPARE).contains(&self.memory.len()) {
            _ = SPARE.try_with(|spare| spare.set(mem::take(&mut self.memory)));
        }
    }
}

impl Clone for Register {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        if self.len > 0 {
            copy.set(self.bytes());
        }
        copy
    }
}
