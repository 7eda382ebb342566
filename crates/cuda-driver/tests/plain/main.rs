//! The driver's core against the test driver, which fails any test that lets two streams race,
//! uses a dead handle or calls in the wrong context.

#[path = "../support/assertions.rs"]
mod assertions;
mod batches;
mod blocking;
mod callbacks;
mod conditions;
mod contexts;
mod debugging;
mod failures;
mod fixture;
mod kept;
mod library;
mod lifetimes;
mod memory;
mod nvtx;
mod ordering;
mod overhead;
mod refusals;
mod several_streams;
mod start;
mod temporaries;

fn main() {
    test_support::main()
}
