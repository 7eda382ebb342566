//! Real NCCL, with several ranks on one GPU. Starting ranks takes seconds, so each test checks much.

mod failures;
mod job;
mod operations;

fn main() {
    test_support::main()
}
