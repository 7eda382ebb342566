//! DLPack on the CPU, and its ordering and lifetimes against the test driver.

mod host;
mod ordering;
#[path = "../producer/mod.rs"]
mod producer;
mod refusals;

fn main() {
    test_support::main()
}
