//! The functions of one element that the table's rows call, where Rust's own will not do.
//!
//! Each has a twin of the same name in `helpers`, which is the C that kernels run. Change the two
//! together: the accuracy sweep of `array-conformance` holds both to the manual's bounds.

pub mod arithmetic;
pub mod complex;
pub(crate) mod constants;
pub mod half;
pub mod integer;
pub mod inverse;
pub mod power;
mod precision;
pub mod real;
mod wide;

pub use self::precision::Precision;
pub use self::wide::Wide;

/// The real part and the imaginary part.
pub type Parts<F> = [F; 2];
