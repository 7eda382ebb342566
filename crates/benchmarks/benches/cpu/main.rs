//! The array rows on the CPU back end. `peers/cpu_arrays.py` does the same work in NumPy and SciPy.
//!
//! ```text
//! cargo bench -p benchmarks --bench cpu
//! ```

mod fused;
mod growth;
mod indexing;
mod job;
mod library;
mod linalg;
mod rows;
mod views;

use std::{fs, process::ExitCode};

use benchmarks::{Result, RowFunction, Suite};
use cuda_array::ArrayDevice;

const ROWS: &[(&str, RowFunction)] = &[
    ("elementwise", fused::elementwise),
    ("dot", fused::dot),
    ("reduce", fused::reduce),
    ("tiny", fused::tiny),
    ("transpose_add", views::transpose_add),
    ("view", views::others),
    ("stencil", views::stencil),
    ("softmax", rows::softmax),
    ("layer_norm", rows::layer_norm),
    ("stencil_u8", rows::stencil_u8),
    ("gaussian", rows::gaussian),
    ("median", rows::median),
    ("rotate", views::rotate),
    ("fft", library::fft),
    ("fftconvolve", library::fftconvolve),
    ("fftconvolve_host", library::fftconvolve_host),
    ("matmul", library::matmul),
    ("row_update", indexing::row_update),
    ("cumulative_sum", indexing::cumulative_sum),
    ("sort", indexing::sort),
    ("take", indexing::take),
    ("compress", indexing::compress),
    ("bincount", indexing::bincount),
    ("dense", linalg::dense),
    ("small_solve", linalg::small_solve),
    ("small_matmul", linalg::small_matmul),
    ("sparse_cg", linalg::sparse_cg),
    ("growth", growth::growth),
];

fn main() -> ExitCode {
    Suite {
        name: "cpu",
        machine,
        rows: ROWS,
    }
    .main()
}

fn machine() -> Result<String> {
    let info = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = info
        .lines()
        .find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let model = model.map_or(std::env::consts::ARCH, |(_, model)| model);
    Ok(format!("{}, {model}", ArrayDevice::cpu()))
}
