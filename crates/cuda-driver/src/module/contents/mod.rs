//! What device code holds, read from its image.
//!
//! The driver cannot list a module's globals, and before CUDA 13.2 it tells the number of a kernel's
//! parameters only by failing, which compute-sanitizer reports as an error in the program.

mod binary;
mod ptx;

use std::collections::{BTreeMap, BTreeSet};

use cuda_sys::driver::CUjitInputType as Kind;

use super::Image;

/// The functions that the driver supplies when it loads a module.
const BUILT_IN: [&str; 5] = [
    "vprintf",
    "malloc",
    "free",
    "__assertfail",
    "cudaGraphSetConditional",
];

/// The symbols that could be read. A borrowed module shows none, and nor does compressed code.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Contents {
    /// The number of each one's parameters, where that is certain.
    pub(super) kernels: BTreeMap<String, Option<usize>>,
    pub(super) globals: BTreeSet<String>,
    /// What it uses and does not define.
    pub(super) undefined: BTreeSet<String>,
}

impl Contents {
    pub(super) fn of(image: &Image) -> Self {
        let mut contents = Self::default();
        let read = match image.kind {
            Kind::CU_JIT_INPUT_CUBIN => contents.read_cubin(image.bytes()),
            Kind::CU_JIT_INPUT_FATBINARY => contents.read_fatbin(image.bytes()),
            _ => contents.read_ptx(image.bytes()),
        };
        read.map(|()| contents).unwrap_or_default()
    }

    /// How many parameters the kernel with this symbol has.
    pub(crate) fn param_count(&self, symbol: &str) -> Option<usize> {
        *self.kernels.get(symbol)?
    }

    /// A fatbin holds a kernel once for each architecture.
    fn add_kernel(&mut self, symbol: &str, params: Option<usize>) {
        let known = self.kernels.entry(symbol.to_owned()).or_insert(params);
        if *known != params {
            *known = None;
        }
    }

    fn add_global(&mut self, symbol: &str) {
        // The compiler's own, such as string literals.
        if !symbol.starts_with(['.', '$']) {
            self.globals.insert(symbol.to_owned());
        }
    }

    fn add_undefined(&mut self, symbol: &str) {
        if !BUILT_IN.contains(&symbol) {
            self.undefined.insert(symbol.to_owned());
        }
    }
}
