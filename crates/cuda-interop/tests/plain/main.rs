//! DLPack on the CPU, and the ordering and lifetimes of all that is shared against the test driver.

#[cfg(unix)]
mod external;
mod graphics;
mod host;
mod ordering;
#[path = "../producer/mod.rs"]
mod producer;
mod refusals;

fn main() {
    test_support::main()
}
