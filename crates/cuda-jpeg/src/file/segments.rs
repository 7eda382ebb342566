//! The segments of a JPEG file. The examples include this file too, so it uses only `std`.

use std::io::BufRead;

pub(crate) const START: u8 = 0xD8;
pub(crate) const END: u8 = 0xD9;

/// A marker and what belongs to it.
pub(crate) struct Segment<'a> {
    /// What lies between the segment before and this one: a scan's data, or stray bytes.
    pub(crate) before: &'a [u8],
    pub(crate) marker: u8,
    /// The marker, the length and the contents.
    pub(crate) bytes: &'a [u8],
}

impl<'a> Segment<'a> {
    pub(crate) fn contents(&self) -> &'a [u8] {
        self.bytes.get(4..).unwrap_or_default()
    }
}

/// The whole segments of `file`. A thumbnail lies inside one, so its markers are passed over.
pub(crate) fn segments(mut file: &[u8]) -> impl Iterator<Item = Segment<'_>> {
    std::iter::from_fn(move || {
        let mut rest = file;
        let (marker, len) = loop {
            rest = after_plain_data(rest);
            rest.skip_until(0xFF).ok()?;
            match *rest {
                [] => return None,
                [marker @ (START | END), ..] => break (marker, 2),
                [marker @ (0xC0..=0xCF | 0xDA..=0xFE), high, low, ..] => {
                    break (marker, 2 + usize::from(u16::from_be_bytes([high, low])));
                }
                // A byte of data, padding or a restart marker.
                _ => {}
            }
        };
        let (before, rest) = file.split_at(file.len() - rest.len() - 1);
        let bytes;
        (bytes, file) = rest.split_at_checked(len)?;
        Some(Segment {
            before,
            marker,
            bytes,
        })
    })
}

/// Passes over blocks in which no segment begins. One byte in 256 of a scan is 0xFF, so stopping at
/// each would take longer than the hardware takes to decode it. This loop is compiled to vectors.
fn after_plain_data(mut bytes: &[u8]) -> &[u8] {
    const BLOCK: usize = 64;
    while let Some(block) = bytes.first_chunk::<{ BLOCK + 1 }>() {
        let begins = |at: usize| {
            let next = block[at + 1];
            (block[at] == 0xFF) & (next >= 0xC0) & (next & 0xF8 != 0xD0)
        };
        if (0..BLOCK).fold(0, |any, at| any | u8::from(begins(at))) != 0 {
            break;
        }
        bytes = &bytes[BLOCK..];
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_is_found_wherever_it_lies_in_a_block() {
        for len in 0..200 {
            let data = [0xFF, 0, 7, 0xFF, 0xD3, 0xD9, 0xFF].into_iter().cycle();
            let file = Vec::from_iter(data.take(len).chain([0xFF, END]).chain([0; 70]));
            let found = segments(&file).map(|it| (it.before.len(), it.marker));
            assert_eq!(Vec::from_iter(found), [(len, END)]);
        }
    }
}
