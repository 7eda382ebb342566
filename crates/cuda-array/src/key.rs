//! The keys of caches, which are compared in full.

use std::fmt;
use std::hash::Hasher;

/// The bytes that hashing feeds to a hasher, which differ for unequal values.
pub(crate) struct Key {
    /// What came before `latest`. A small kernel has nothing here, and so allocates nothing.
    earlier: Vec<u8>,
    latest: [u8; 256],
    len: usize,
}

impl Default for Key {
    fn default() -> Self {
        Self {
            earlier: Vec::new(),
            latest: [0; 256],
            len: 0,
        }
    }
}

impl Key {
    pub(crate) fn bytes(&mut self) -> &[u8] {
        if self.earlier.is_empty() {
            return &self.latest[..self.len];
        }
        self.spill(&[]);
        &self.earlier
    }

    #[cold]
    fn spill(&mut self, more: &[u8]) {
        if self.earlier.is_empty() {
            self.earlier.reserve(4 * self.latest.len());
        }
        self.earlier.extend_from_slice(&self.latest[..self.len]);
        self.earlier.extend_from_slice(more);
        self.len = 0;
    }
}

impl Hasher for Key {
    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        let end = self.len + bytes.len();
        match self.latest.get_mut(self.len..end) {
            Some(room) => {
                room.copy_from_slice(bytes);
                self.len = end;
            }
            None => self.spill(bytes),
        }
    }

    /// Lengths and discriminants are mostly tiny, and a short key is quick to look up.
    #[inline(always)]
    fn write_usize(&mut self, number: usize) {
        self.write_u8(number.min(255) as u8);
        if number >= 255 {
            self.write(&number.to_ne_bytes());
        }
    }

    #[inline(always)]
    fn write_isize(&mut self, number: isize) {
        self.write_usize(number as usize);
    }

    #[inline(always)]
    fn write_u8(&mut self, number: u8) {
        match self.latest.get_mut(self.len) {
            Some(room) => (*room, self.len) = (number, self.len + 1),
            None => self.spill(&[number]),
        }
    }

    #[inline]
    fn write_u16(&mut self, number: u16) {
        self.write_usize(number.into());
    }

    fn finish(&self) -> u64 {
        (self.earlier.iter().chain(&self.latest[..self.len]))
            .fold(0, |hash, &byte| hash.rotate_left(5) ^ u64::from(byte))
    }
}

impl fmt::Write for Key {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.write(text.as_bytes());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_keeps_every_byte_in_order() {
        let bytes = Vec::from_iter((0..1000).map(|index| (index % 251) as u8));
        for piece in [1, 7, 256, 300] {
            let mut key = Key::default();
            for some in bytes.chunks(piece) {
                key.write_u8(some[0]);
                key.write(&some[1..]);
            }
            assert_eq!(key.bytes(), bytes);
        }
    }
}
