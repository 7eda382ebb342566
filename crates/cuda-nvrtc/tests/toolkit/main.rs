//! Tests against the real NVRTC. They hold for CUDA 12 and 13, so one binary serves both.

mod cache;
mod compiling;
mod includes;
mod nvcc;
#[cfg(feature = "driver")]
mod signatures;
mod sources;

use std::{fs, path::PathBuf};

use cuda_nvrtc::{Arch, Options, Output};

fn main() {
    test_support::main()
}

/// Ignores the test, for this reason, on a release before `first`.
fn need_release(first: (u32, u32), reason: &str) -> test_support::Outcome {
    if cuda_nvrtc::version()? < first {
        return test_support::skip(reason);
    }
    Ok(())
}

/// Uncached PTX, in which a test can look for a constant.
fn ptx_options() -> Options {
    Options::new()
        .arch(Arch::sm(80))
        .output(Output::Ptx)
        .cache(None)
}

/// `includes`, then a kernel that stores `VALUE`.
fn storing_value(includes: &str) -> String {
    format!("{includes}\nextern \"C\" __global__ void store(int* out) {{ *out = VALUE; }}\n")
}

#[track_caller]
fn assert_holds(text: &str, expected: &str) {
    assert!(text.contains(expected), "{expected:?} is not in:\n{text}");
}

/// A temporary folder.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }
}
