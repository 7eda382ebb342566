//! Every routine on a GPU, by residuals and orthogonality that are computed in `f64` on the host.

#[macro_use]
mod cases;

mod factorizations;
mod failures;
mod handles;
mod large;
mod reference;
mod spectra;

fn main() {
    test_support::main_with_gpu_threads(8)
}
