//! Device code as bytes, made fit for a driver that takes no length.

use std::ffi::c_void;

use cuda_sys::driver::CUjitInputType as Kind;

use crate::Result;
use crate::error::refuse;

pub(super) const ELF_MAGIC: &[u8] = b"\x7fELF";
const FATBIN_MAGIC: &[u8] = &0xba55_ed50_u32.to_le_bytes();

/// A whole cubin or fatbin, or PTX text; aligned, and followed by a NUL.
pub(crate) struct Image {
    words: Vec<u128>,
    /// The length of the code. That of text counts its NUL.
    pub(super) len: usize,
    pub(super) kind: Kind,
}

impl Image {
    pub(crate) fn new(bytes: &[u8]) -> Result<Self> {
        let (kind, input, needed) = if bytes.starts_with(ELF_MAGIC) {
            ("cubin", Kind::CU_JIT_INPUT_CUBIN, cubin_extent(bytes))
        } else if bytes.starts_with(FATBIN_MAGIC) {
            ("fatbin", Kind::CU_JIT_INPUT_FATBINARY, fatbin_extent(bytes))
        } else {
            return Self::from_ptx(bytes);
        };
        let len = bytes.len() as u64;
        match needed {
            Some(needed) if needed <= len => Ok(Self::copy_of(bytes, input)),
            Some(needed) => refuse!(
                "the {kind} is truncated: it has {len} bytes, and its headers describe {needed}"
            ),
            None => refuse!(
                "the {kind} is truncated or damaged: its headers do not fit in its {len} bytes"
            ),
        }
    }

    /// As [`new`](Self::new), and also a host object or a static library.
    pub(super) fn for_linking(bytes: &[u8]) -> Result<Self> {
        const MACHINE_CUDA: u64 = 190;
        const WINDOWS_OBJECT_MAGIC: &[u8] = &[0x64, 0x86];
        if bytes.starts_with(b"!<arch>\n") {
            return Ok(Self::copy_of(bytes, Kind::CU_JIT_INPUT_LIBRARY));
        }
        if bytes.starts_with(WINDOWS_OBJECT_MAGIC) {
            return Ok(Self::copy_of(bytes, Kind::CU_JIT_INPUT_OBJECT));
        }
        let mut image = Self::new(bytes)?;
        if image.kind == Kind::CU_JIT_INPUT_CUBIN && field(bytes, 18, 2) != Some(MACHINE_CUDA) {
            image.kind = Kind::CU_JIT_INPUT_OBJECT;
        }
        Ok(image)
    }

    /// Accepts PTX as editors save it: with a BOM, in UTF-16, with any comments or a final NUL.
    pub(crate) fn from_ptx(bytes: &[u8]) -> Result<Self> {
        // PTX is ASCII outside its comments and file names, and the driver refuses anything else.
        let ascii = |unit: u16| if unit < 128 { unit as u8 } else { b'?' };
        let wide = |text: &[u8], unit: fn([u8; 2]) -> u16| {
            text.as_chunks()
                .0
                .iter()
                .map(|&pair| ascii(unit(pair)))
                .collect()
        };
        let mut text: Vec<u8> = match bytes {
            [0xff, 0xfe, text @ ..] => wide(text, u16::from_le_bytes),
            [0xfe, 0xff, text @ ..] => wide(text, u16::from_be_bytes),
            [0xef, 0xbb, 0xbf, text @ ..] | text => {
                text.iter().map(|&byte| ascii(byte.into())).collect()
            }
        };
        while text.pop_if(|byte| *byte == 0).is_some() {}
        // This also keeps the driver from taking the text for a binary, which it would trust.
        match text.trim_ascii_start().first() {
            Some(b'.' | b'/' | b'#') => {}
            Some(_) => refuse!(
                "this is not PTX, which begins with `.version` or a comment; CUDA C++ must be compiled first"
            ),
            None => refuse!("the device code is empty"),
        }
        if let Some(offset) = text.iter().position(|&byte| byte == 0) {
            let line = text[..offset].split(|&byte| byte == b'\n').count();
            refuse!("the PTX holds a NUL on line {line}");
        }
        Ok(Self::copy_of(&text, Kind::CU_JIT_INPUT_PTX))
    }

    fn copy_of(bytes: &[u8], kind: Kind) -> Self {
        let mut words = vec![0u128; bytes.len() / size_of::<u128>() + 1];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        let len = bytes.len() + usize::from(kind == Kind::CU_JIT_INPUT_PTX);
        Self { words, len, kind }
    }

    /// Whether it is a cubin that has not been linked.
    pub(super) fn is_relocatable(&self) -> bool {
        self.kind == Kind::CU_JIT_INPUT_CUBIN && field(self.bytes(), 16, 2) == Some(1)
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len]
    }

    pub(crate) fn as_ptr(&self) -> *const c_void {
        self.words.as_ptr().cast()
    }
}

/// The little-endian integer of `width` bytes at `offset`.
pub(super) fn field(bytes: &[u8], offset: u64, width: usize) -> Option<u64> {
    let field = bytes.get(usize::try_from(offset).ok()?..)?.get(..width)?;
    Some(
        field
            .iter()
            .rev()
            .fold(0, |value, &byte| value << 8 | u64::from(byte)),
    )
}

fn fatbin_extent(bytes: &[u8]) -> Option<u64> {
    field(bytes, 6, 2)?.checked_add(field(bytes, 8, 8)?)
}

/// Where the last table or section of a 64-bit ELF file ends.
fn cubin_extent(bytes: &[u8]) -> Option<u64> {
    const NO_BITS: u64 = 8;
    /// NVIDIA's own section types start here, and some of them have a size but no bytes.
    const VENDOR_TYPES: u64 = 0x7000_0000;

    let read = |offset, width| field(bytes, offset, width);
    let segments_end = read(32, 8)?.checked_add(read(54, 2)? * read(56, 2)?)?;
    let (sections, entry, count) = (read(40, 8)?, read(58, 2)?, read(60, 2)?);
    let mut end = segments_end
        .max(sections.checked_add(entry * count)?)
        .max(64);
    if end <= bytes.len() as u64 {
        for header in (0..count).map(|index| sections + index * entry) {
            let kind = read(header + 4, 4)?;
            if kind != NO_BITS && kind < VENDOR_TYPES {
                end = end.max(read(header + 24, 8)?.checked_add(read(header + 32, 8)?)?);
            }
        }
    }
    Some(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(image: &Image) -> &str {
        let bytes = std::ffi::CStr::from_bytes_until_nul(bytemuck::cast_slice(&image.words));
        bytes.unwrap().to_str().unwrap()
    }

    fn refusal(bytes: &[u8]) -> String {
        Image::new(bytes).err().expect("refused").to_string()
    }

    #[test]
    fn ptx_is_accepted_as_editors_save_it() {
        let ptx = ".version 8.0\r\n//";
        let utf16: Vec<u8> = "\u{feff}.version 8.0\r\n//"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        for saved in [ptx.as_bytes(), b"\xef\xbb\xbf.version 8.0\r\n//\0", &utf16] {
            assert_eq!(text(&Image::new(saved).unwrap()), ptx);
        }
        assert_eq!(text(&Image::new(b"// caf\xe9").unwrap()), "// caf?");
    }

    #[test]
    fn other_text_is_refused() {
        assert!(refusal(b"").contains("empty"));
        assert!(refusal(b"__global__ void f() {}").contains("not PTX"));
        assert!(refusal(b".version 8.0\n\0.target").contains("line 2"));
        assert!(Image::from_ptx(b"\x7fELF").is_err());
    }

    #[test]
    fn every_truncation_of_a_binary_is_refused() {
        let mut cubin = [ELF_MAGIC, &[0; 156]].concat();
        (cubin[40], cubin[58], cubin[60]) = (64, 64, 1);
        (cubin[64 + 4], cubin[64 + 24], cubin[64 + 32]) = (1, 128, 32);
        let fatbin = [FATBIN_MAGIC, &[1, 0, 16, 0], &24u64.to_le_bytes(), &[0; 24]].concat();
        for whole in [cubin, fatbin] {
            assert!(Image::new(&whole).is_ok());
            for len in 4..whole.len() {
                assert!(refusal(&whole[..len]).contains("truncated"), "{len}");
            }
        }
    }
}
