//! The driver's core on a real GPU.

#[path = "../support/assertions.rs"]
mod assertions;
mod assumptions;
mod attributes;
mod batches;
mod blocking;
mod callbacks;
mod conditions;
mod context_kinds;
mod contexts;
mod copies;
mod features;
mod fixture;
mod futures;
mod graph_building;
mod graph_editing;
mod graphs;
mod host_functions;
mod images;
mod kernels;
mod launches;
mod linking;
mod memory;
mod pool;
mod signals;
mod soak;
mod streams;
mod teardown;
mod temporaries;
mod tensor_maps;

fn main() {
    test_support::main()
}
