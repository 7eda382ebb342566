//! Arrays on a GPU.

mod interop;
#[cfg(feature = "linalg")]
#[path = "../linalg/mod.rs"]
mod linalg;
#[cfg(feature = "linalg")]
mod linear_algebra;
#[cfg(feature = "opencl")]
mod opencl;
mod overlap;
mod planner;
#[expect(
    dead_code,
    reason = "its arrays are too small for a GPU to compute parts of"
)]
#[path = "../programs/mod.rs"]
mod programs;
mod stencils;
mod tracing;

fn main() {
    test_support::main()
}
