//! Every routine on a GPU, against plain `f64` arithmetic on the host.

#[macro_use]
mod cases;

mod batched;
mod copies;
mod gemm;
mod handles;
mod large;
mod level1;
mod level2;
mod level3;
mod operands;
mod reference;
mod refusals;

fn main() {
    test_support::main()
}
