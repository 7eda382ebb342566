//! Chooses how a convolution cuts each axis into tiles.

use super::Mode;

/// How one axis is cut.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Tiling {
    pub(super) signal: usize,
    pub(super) output: usize,
    /// The length of a transform.
    pub(super) len: usize,
    pub(super) tiles: usize,
    /// Where the first tile starts in the signal.
    pub(super) origin: i64,
    /// Each tile gives `hop` results, starting at `skip`.
    pub(super) hop: usize,
    pub(super) skip: usize,
}

/// What there is to choose from, along one axis.
pub(super) struct Tilings {
    /// The one tile of the least length that will do.
    whole: Tiling,
    taps: usize,
    may_cut: bool,
}

impl Tilings {
    /// For `signal` elements and `taps` filter elements.
    pub(super) fn new(signal: usize, taps: usize, mode: Mode, may_cut: bool) -> Self {
        let full = signal + taps - 1;
        let output = match mode {
            Mode::Full => full,
            Mode::Same => signal,
            Mode::Valid => signal.abs_diff(taps) + 1,
        };
        let start = (full - output) / 2;
        let whole = Tiling {
            signal,
            output,
            // What wraps around may land on the results that are not kept.
            len: (full - start).max(taps).max(signal),
            tiles: 1,
            origin: 0,
            hop: output,
            skip: start,
        };
        Self {
            whole,
            taps,
            may_cut,
        }
    }

    /// The tiling with transforms of this length, if there is one worth trying.
    fn with_len(&self, len: usize) -> Option<Tiling> {
        let Self { whole, taps, .. } = *self;
        if len >= whole.len {
            return Some(Tiling { len, ..whole });
        }
        (self.may_cut && len >= 2 * taps).then(|| {
            let (hop, skip) = (len - (taps - 1), taps - 1);
            Tiling {
                len,
                tiles: whole.output.div_ceil(hop),
                origin: whole.skip as i64 - skip as i64,
                hop,
                skip,
                ..whole
            }
        })
    }

    /// The tiling of least time, given the relative time for each point of a transform. The filter
    /// is one more tile, transformed one way only.
    fn cheapest(
        &self,
        lengths: impl Iterator<Item = usize>,
        time: impl Fn(usize) -> f64,
    ) -> Tiling {
        let cost = |one: &Tiling| (one.tiles as f64 + 0.4) * one.len as f64 * time(one.len);
        let tilings = lengths.filter_map(|len| self.with_len(len));
        let priced = tilings.map(|tiling| (cost(&tiling), tiling));
        let best = priced.min_by(|a, b| a.0.total_cmp(&b.0));
        best.expect("some length holds the whole").1
    }

    /// Moving the data costs more than the arithmetic, and cuFFT is up to twice as fast at powers of
    /// two.
    pub(super) fn for_library(&self) -> Tiling {
        let (least, fast) = (self.whole.len, fast_length(self.whole.len));
        let cuts = (7..=20).flat_map(|power| [2 << power, 3 << power]);
        let lengths = [fast].into_iter().chain(cuts.filter(|&len| len < least));
        self.cheapest(lengths.chain([least.next_power_of_two()]), |len| {
            let awkward = match len >> len.trailing_zeros() {
                1 => 1.0,
                3 => 1.3,
                _ => 1.45,
            };
            (12.0 + (len as f64).log2()) * awkward
        })
    }

    /// A generated kernel runs at the speed of memory up to the length `easy`, and then more slowly
    /// as fewer lines share a multiprocessor. One that `fits` no group takes several passes. There
    /// are few lengths to choose from, since each is compiled.
    pub(super) fn for_passes(&self, easy: usize, fits: impl Fn(usize) -> bool) -> Tiling {
        let roomy = self.whole.len.next_power_of_two();
        let lengths = (4..=18).flat_map(|power| [8, 9, 10, 12].map(|odd| odd << power));
        let lengths = (lengths.take_while(|&len| len < roomy))
            .filter(|&len| self.with_len(len).is_some() && (len.is_power_of_two() || fits(len)));
        self.cheapest(lengths.chain([roomy]), |len| {
            let awkward = if len.is_power_of_two() { 1.0 } else { 1.08 };
            let crowded = 0.12 * (len as f64 / easy as f64).log2().max(0.0);
            awkward * if fits(len) { 1.0 + crowded } else { 4.0 }
        })
    }
}

/// The least even length of at least `len` with no prime factor above 7; 1 stays 1.
fn fast_length(len: usize) -> usize {
    let powers = |base: usize, from: usize| {
        std::iter::successors(Some(from), move |&n| (n < len).then(|| n * base))
    };
    let odd = powers(7, 1)
        .flat_map(|n| powers(5, n))
        .flat_map(|n| powers(3, n));
    let lengths = odd.map(|odd| odd * len.div_ceil(odd).next_power_of_two().max(len.min(2)));
    lengths.min().unwrap_or(len)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fast_lengths_are_the_least_even_smooth_numbers() {
        let smooth = |mut n: usize| {
            for prime in [2, 3, 5, 7] {
                while n.is_multiple_of(prime) {
                    n /= prime;
                }
            }
            n == 1
        };
        assert_eq!(fast_length(1), 1);
        for len in 2..3000 {
            let least = (len..).find(|&n: &usize| n.is_multiple_of(2) && smooth(n));
            assert_eq!(Some(fast_length(len)), least, "{len}");
        }
    }

    #[test]
    fn only_a_small_filter_on_a_long_axis_is_tiled() {
        let tiles = |signal, taps, mode, may_cut| {
            let tilings = Tilings::new(signal, taps, mode, may_cut);
            let fits = |len| len <= 8192;
            (tilings.for_library().tiles).min(tilings.for_passes(1024, fits).tiles)
        };
        assert!(tiles(4096, 65, Mode::Same, true) > 1);
        assert_eq!(tiles(4096, 65, Mode::Same, false), 1);
        assert_eq!(tiles(4096, 4096, Mode::Same, true), 1);
        assert_eq!(tiles(200, 9, Mode::Full, true), 1);
    }
}
