//! The rows that need an NVIDIA GPU.

mod arrays;
mod axpy;
mod compile;
mod cudarc_forms;
mod fft;
mod gemm;
mod growth;
mod iq_stream;
mod jpeg;
mod launches;
mod lt_matmul;
mod memory;
mod npp;
mod pipeline;
mod programs;
mod raw;
mod resnet18;
mod rust_kernels;
mod sharded;

use std::process::ExitCode;

use benchmarks::{Result, RowFunction, Suite};
use cuda_driver::Device;

const ROWS: &[(&str, RowFunction)] = &[
    ("compile_cached", compile::compile_cached),
    ("launch", launches::launch),
    ("graph", launches::graph),
    ("rust_launch", rust_kernels::rust_launch),
    ("rust_kernel", rust_kernels::rust_kernel),
    ("order_growth", growth::order_growth),
    ("alloc", memory::alloc),
    ("upload", memory::upload),
    ("download", memory::download),
    ("download_new", memory::download_new),
    ("small_copy", memory::small_copy),
    ("npp", npp::npp),
    ("jpeg_batch", jpeg::jpeg_batch),
    ("pipeline", pipeline::pipeline),
    ("fft", fft::fft),
    ("iq_stream", iq_stream::iq_stream),
    ("gemm", gemm::gemm),
    ("lt_matmul", lt_matmul::lt_matmul),
    ("resnet18", resnet18::resnet18),
    ("elementwise", arrays::elementwise),
    ("transpose_add", arrays::transpose_add),
    ("permute", arrays::permute),
    ("dot", arrays::dot),
    ("reduce", arrays::reduce),
    ("stencil", arrays::stencil),
    ("softmax", arrays::softmax),
    ("layer_norm", arrays::layer_norm),
    ("stencil_u8", arrays::stencil_u8),
    ("gaussian", arrays::gaussian),
    ("median", arrays::median),
    ("rotate", arrays::rotate),
    ("tiny", arrays::tiny),
    ("row_filter", arrays::row_filter),
    ("power_spectrum", arrays::power_spectrum),
    ("circular", arrays::circular),
    ("fft_lengths", arrays::fft_lengths),
    ("fftconvolve", arrays::fftconvolve),
    ("fftconvolve_host", arrays::fftconvolve_host),
    ("cg_small", arrays::cg_small),
    ("cg_large", arrays::cg_large),
    ("ode_tiny", arrays::ode_tiny),
    ("row_update", arrays::row_update),
    ("cumulative_sum", arrays::cumulative_sum),
    ("sort", arrays::sort),
    ("take", arrays::take),
    ("compress", arrays::compress),
    ("bincount", arrays::bincount),
    ("dense", arrays::dense),
    ("small_solve", arrays::small_solve),
    ("small_matmul", arrays::small_matmul),
    ("sparse_cg", arrays::sparse_cg),
    ("sharded", sharded::sharded),
    ("programs", programs::programs),
    ("first_run", programs::first_run),
    ("array_growth", arrays::array_growth),
    ("opencl", arrays::opencl),
];

fn main() -> ExitCode {
    Suite {
        name: "gpu",
        machine: device_name,
        rows: ROWS,
    }
    .main()
}

fn device_name() -> Result<String> {
    Ok(Device::new(0)?.name()?)
}
