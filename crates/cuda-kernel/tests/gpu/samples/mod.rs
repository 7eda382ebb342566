//! The kinds of programs that people write first: pictures, algebra, simulations and abstractions.
#![forbid(unsafe_code)]

mod abstraction;
mod algebra;
mod basics;
mod pictures;
mod simulation;
