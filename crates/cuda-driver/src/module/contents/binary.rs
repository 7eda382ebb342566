//! The symbols of a cubin, which is a 64-bit ELF file, and of the uncompressed parts of a fatbin.

use std::collections::HashMap;
use std::ffi::CStr;

use super::Contents;
use crate::module::image::{ELF_MAGIC, field};

impl Contents {
    pub(super) fn read_cubin(&mut self, file: &[u8]) -> Option<()> {
        const SYMBOL_TABLE: u64 = 2;
        const SYMBOL_BYTES: usize = 24;
        const OBJECT: u8 = 1;
        const FUNCTION: u8 = 2;
        /// What a variable is in a relocatable file.
        const CUDA_OBJECT: u8 = 13;
        const GLOBAL: u8 = 1;
        const ENTRY: u8 = 0x10;

        let (start, size, count) = (
            field(file, 40, 8)?,
            field(file, 58, 2)?,
            field(file, 60, 2)?,
        );
        let headers = (0..count).map(|index| part(file, start.checked_add(index * size)?, size));
        let headers: Vec<&[u8]> = headers.collect::<Option<_>>()?;
        let body = |header: &[u8]| part(file, field(header, 24, 8)?, field(header, 32, 8)?);
        let section = |index: u64| body(headers.get(index as usize)?);

        let section_names = section(field(file, 62, 2)?)?;
        let mut attributes = HashMap::new();
        for header in &headers {
            if let Some(function) = name(section_names, header)?.strip_prefix(".nv.info.") {
                attributes.insert(function, body(header)?);
            }
        }
        let is_symbols = |header: &&&[u8]| field(header, 4, 4) == Some(SYMBOL_TABLE);
        let table = headers.iter().find(is_symbols)?;
        let names = section(field(table, 40, 4)?)?;
        for symbol in body(table)?.chunks_exact(SYMBOL_BYTES) {
            let (name, binding, kind) = (name(names, symbol)?, symbol[4] >> 4, symbol[4] & 15);
            let is_defined = field(symbol, 6, 2)? != 0;
            match kind {
                _ if !is_defined && binding == GLOBAL => self.add_undefined(name),
                OBJECT | CUDA_OBJECT if is_defined => self.add_global(name),
                FUNCTION if is_defined && symbol[5] & ENTRY != 0 => {
                    self.add_kernel(name, attributes.get(name).copied().and_then(count_params));
                }
                _ => {}
            }
        }
        Some(())
    }

    pub(super) fn read_fatbin(&mut self, file: &[u8]) -> Option<()> {
        const PTX: u64 = 1;
        const CUBIN: u64 = 2;
        let mut rest = part(file, field(file, 6, 2)?, field(file, 8, 8)?)?;
        while !rest.is_empty() {
            let (header_bytes, bytes) = (field(rest, 4, 4)?, field(rest, 8, 8)?);
            let (header, code) = (
                part(rest, 0, header_bytes)?,
                part(rest, header_bytes, bytes)?,
            );
            let is_compressed = field(header, 16, 4)? != 0;
            match field(header, 0, 2)? {
                CUBIN if !is_compressed && code.starts_with(ELF_MAGIC) => self.read_cubin(code)?,
                PTX if !is_compressed => self.read_ptx(code)?,
                _ => {}
            }
            rest = &rest[header.len() + code.len()..];
        }
        Some(())
    }
}

fn part(bytes: &[u8], start: u64, len: u64) -> Option<&[u8]> {
    bytes
        .get(start.try_into().ok()?..)?
        .get(..len.try_into().ok()?)
}

/// The name of a section or a symbol, whose first field is a place in `names`.
fn name<'a>(names: &'a [u8], record: &[u8]) -> Option<&'a str> {
    let name = CStr::from_bytes_until_nul(names.get(field(record, 0, 4)? as usize..)?);
    name.ok()?.to_str().ok()
}

/// Each attribute of a kernel is a format, a kind and a 16-bit value, which in one format is the
/// length of what follows.
fn count_params(mut attributes: &[u8]) -> Option<usize> {
    const HAS_LENGTH: u8 = 4;
    const PARAM: u8 = 0x17;
    /// Takes the place of `PARAM` when the parameters have more than 4 KiB.
    const LARGE_PARAM: u8 = 0x45;
    const SIZE_OF_PARAMS: u8 = 0x19;

    let (mut count, mut has_params) = (0, false);
    while let Some((&[format, kind, low, high], rest)) = attributes.split_first_chunk() {
        attributes = match format {
            HAS_LENGTH => rest.get(u16::from_le_bytes([low, high]).into()..)?,
            1..HAS_LENGTH => rest,
            _ => return None,
        };
        count += usize::from(kind == PARAM || kind == LARGE_PARAM);
        has_params |= kind == SIZE_OF_PARAMS;
    }
    // A later toolkit may describe parameters in a way that is not known here.
    (has_params == (count > 0)).then_some(count)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn parameters_in_an_unknown_form_are_not_counted() {
        let (param, size) = ([4, 0x17, 4, 0, 4, 0x17, 0, 0], [3, 0x19, 8, 0]);
        assert_eq!(count_params(&[&param[..], &param, &size].concat()), Some(2));
        assert_eq!(count_params(&[3, 0x1b, 0xff, 0]), Some(0));
        assert_eq!(count_params(&[&[4, 0x99, 0, 0], &size[..]].concat()), None);
        assert_eq!(count_params(&[9, 0x17, 0, 0]), None);
        assert_eq!(count_params(&param[..6]), None);
    }

    fn fatbin(parts: &[(u8, u8, &str)]) -> Vec<u8> {
        let mut file = vec![0; 16];
        for &(kind, compressed, code) in parts {
            let mut header = [0; 64];
            (header[0], header[4], header[8], header[16]) =
                (kind, 64, code.len() as u8, compressed);
            file.extend(header.into_iter().chain(code.bytes()));
        }
        let len = file.len() as u64 - 16;
        file[6] = 16;
        file[8..16].copy_from_slice(&len.to_le_bytes());
        file
    }

    #[test]
    fn a_fatbin_gives_the_counts_on_which_its_readable_parts_agree() {
        let mut contents = Contents::default();
        let file = fatbin(&[
            (1, 0, ".entry same(.param .u8 a) {} .entry differs() {}"),
            (1, 9, ".entry same() {}"),
            (
                1,
                0,
                ".entry same(.param .u8 a) {} .entry differs(.param .u8 a) {}",
            ),
        ]);
        contents.read_fatbin(&file).unwrap();
        assert_eq!(contents.param_count("same"), Some(1));
        assert_eq!(contents.kernels["differs"], None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn noise_shows_no_kernel(bytes in prop::collection::vec(prop_oneof![8 => Just(0), 1 => any::<u8>()], 0..400)) {
            let mut contents = Contents::default();
            let _ = (contents.read_cubin(&bytes), contents.read_fatbin(&bytes));
            prop_assert!(contents.kernels.is_empty());
        }
    }
}
