//! What source written for nvcc counts on and NVRTC lacks: `cuda.h`, and the C headers that nvcc
//! includes unasked.

use std::path::Path;

use super::{File, Unit, standard, string_literal};
use crate::{Result, text};

const DRIVER_HEADER: &str = "cuda.h";

/// `source`, with the driver's functions declared for the device if it is `cuda.h`.
///
/// Kernels want that header's types, such as `CUtensorMap`, but NVRTC refuses even to see a host
/// function declared. Its option `-default-device` would also turn the user's host code into device code.
pub(super) fn without_host_functions(path: &Path, source: Vec<u8>) -> Vec<u8> {
    if !path.ends_with(DRIVER_HEADER) {
        return source;
    }
    String::from_utf8_lossy(&source)
        .replace("CUresult CUDAAPI", "__device__ CUresult")
        .into_bytes()
}

impl Unit {
    /// Puts a `cuda.h` that NVRTC accepts in front of the toolkit's. It is a megabyte, and the
    /// cache key has that file's stamp, so this is left until after a miss.
    pub(crate) fn serve_driver_header(&mut self) -> Result<()> {
        let is_served = self.headers.iter().any(|file| file.name == DRIVER_HEADER);
        let mut files = self.toolkit_files.iter();
        if !is_served && let Some(path) = files.find(|path| path.ends_with(DRIVER_HEADER)) {
            let shown_as = string_literal(&path.display().to_string().replace('"', "'"));
            let line = format!("#line 1 \"{shown_as}\"\n").into_bytes();
            self.headers.push(File {
                name: DRIVER_HEADER.to_owned(),
                text: [line, without_host_functions(path, text::read(path)?)].concat(),
            });
        }
        Ok(())
    }

    /// Puts before the source each C header that has a name which `log` says is undefined, and
    /// tells whether there was a new one.
    ///
    /// They are not there from the start, since source written for NVRTC often defines such names itself.
    pub(crate) fn include_implicitly(&mut self, log: &str) -> bool {
        let quoted_after = |prefix| {
            let rests = log.split(prefix).skip(1);
            rests.filter_map(|rest| Some(rest.split_once('"')?.0))
        };
        let mut wanted = String::new();
        for header in &standard::HEADERS {
            let in_std =
                quoted_after("namespace \"std\" has no member \"").any(|name| header.exports(name));
            let is_wanted =
                in_std || quoted_after("identifier \"").any(|name| header.defines(name));
            if is_wanted && self.implicit.insert((header.name(), in_std)) {
                wanted += &format!("#line 1 \"{}\"\n", header.name());
                wanted += &header.body(self.has_libcuxx);
                wanted += &if in_std {
                    header.usings()
                } else {
                    String::new()
                };
            }
        }
        self.main.text.splice(..0, wanted.bytes());
        !wanted.is_empty()
    }
}
