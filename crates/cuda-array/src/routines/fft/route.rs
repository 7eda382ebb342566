//! Which transforms go to a library, and which are generated.

use std::sync::{Mutex, PoisonError};

use cuda_kernel_ir::Profile;
use cuda_kernel_ir::fft::Limits;
use rustc_hash::FxHashMap;

/// This many lengths, besides powers of two, get kernels when they are first met.
const FIRST_LENGTHS: usize = 4;
/// The same where the others must take Bluestein's method, which is several times slower.
const FIRST_LENGTHS_ALONE: usize = 32;
/// Any other length gets them once it has been met this often.
const USES_TO_COMPILE: u8 = 16;

/// What runs an [`Fft`](super::Fft). It is chosen when the transform is recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Route {
    /// cuFFT, or the CPU's library.
    Library,
    /// The first of this many passes, along the last axes from the last one back. They are generated if
    /// other work fuses with them, and are else one call of the library.
    Either(usize),
    /// A generated kernel. It has one axis.
    Generated,
}

/// A back end that generates transforms, and so runs a [`Fused`](super::Fused).
pub(crate) trait Generator {
    fn profile(&self) -> &Profile;

    fn limits(&self) -> Limits;

    fn lengths(&self) -> &Lengths;

    /// Whether it also has a library for them. Asking may load that.
    fn has_library(&self) -> bool;
}

/// How often each length has been met. A length is structure, and a program that uses very many
/// must not wait for the compiler at each.
///
/// Only lengths that fit a group are counted, of which there are at most two thousand.
#[derive(Debug, Default)]
pub(crate) struct Lengths(Mutex<FxHashMap<usize, u8>>);

impl Lengths {
    /// Admits from now on a length that the library chose itself, from a small set.
    pub(crate) fn grant(&self, len: usize) {
        if !len.is_power_of_two() {
            let mut uses = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            uses.insert(len, USES_TO_COMPILE);
        }
    }

    /// Counts a use of a length, and returns whether it is worth kernels of its own.
    ///
    /// It is `alone` if no library could take it.
    pub(crate) fn admits(&self, len: usize, alone: bool) -> bool {
        if len.is_power_of_two() {
            return true;
        }
        let mut uses = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let first = if alone {
            FIRST_LENGTHS_ALONE
        } else {
            FIRST_LENGTHS
        };
        let is_early = uses.len() < first;
        let count = uses.entry(len).or_default();
        *count = count.saturating_add(if is_early { USES_TO_COMPILE } else { 1 });
        *count >= USES_TO_COMPILE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_many_lengths_only_the_first_and_the_frequent_are_compiled() {
        let lengths = Lengths::default();
        let admitted: Vec<_> = (1000..2000)
            .filter(|&len| lengths.admits(len, false))
            .collect();
        assert_eq!(admitted, [1000, 1001, 1002, 1003, 1024]);
        assert!(lengths.admits(1000, false));
        let refusals = (0..300).filter(|_| !lengths.admits(1500, false)).count();
        assert_eq!(refusals, usize::from(USES_TO_COMPILE) - 2);
    }
}
