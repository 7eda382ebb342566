//! The log of the driver's PTX compiler.

use std::ffi::{CStr, c_void};
use std::ptr;

use cuda_sys::driver::CUjit_option;

use super::mangling::SourceName;
use crate::Error;

const LOG_BYTES: usize = 64 << 10;

pub(crate) struct JitLog(Vec<u8>);

impl JitLog {
    pub(crate) fn new() -> Self {
        Self(vec![0; LOG_BYTES + 1])
    }

    /// The options that have the driver write its errors here.
    pub(crate) fn options(&mut self) -> ([CUjit_option; 2], [*mut c_void; 2]) {
        (
            [
                CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
                CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
            ],
            self.values(),
        )
    }

    /// The options that have the driver write its warnings and remarks here.
    pub(crate) fn info_options(&mut self) -> ([CUjit_option; 2], [*mut c_void; 2]) {
        (
            [
                CUjit_option::CU_JIT_INFO_LOG_BUFFER,
                CUjit_option::CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES,
            ],
            self.values(),
        )
    }

    fn values(&mut self) -> [*mut c_void; 2] {
        [
            self.0.as_mut_ptr().cast(),
            ptr::without_provenance_mut(LOG_BYTES),
        ]
    }

    pub(crate) fn text(&self) -> String {
        let log = CStr::from_bytes_until_nul(&self.0).unwrap_or_default();
        log.to_string_lossy().trim_end().to_owned()
    }

    /// Adds the log to an error, if anything was written.
    pub(crate) fn attach(&self, error: Error) -> Error {
        match self.text().as_str() {
            "" => error,
            log => error.noting(format_args!("\n{}", with_source_names(log))),
        }
    }
}

/// Puts its name in the source after each symbol that `log` quotes.
fn with_source_names(log: &str) -> String {
    let explain = |piece: &str| match piece.strip_suffix('\'').and_then(SourceName::of) {
        Some(name) => format!("{piece} ({name})"),
        None => piece.to_owned(),
    };
    log.split_inclusive('\'').map(explain).collect()
}

#[test]
fn a_quoted_symbol_gets_its_name() {
    assert_eq!(
        with_source_names("Undefined reference to '_ZN2ns1fEi' in 'k'"),
        "Undefined reference to '_ZN2ns1fEi' (ns::f) in 'k'"
    );
}
