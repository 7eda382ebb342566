//! Fourier transforms as passes of generated kernels, each along one axis.
//!
//! A length that fits a group of threads is one pass. A longer one is split into two shorter ones,
//! and one with a large prime factor becomes a convolution. Both are written with views and
//! element-wise operations, which the planner fuses into the passes.

use std::f64::consts::TAU;

use cuda_kernel_ir::ScalarType::{self, I64};
use cuda_kernel_ir::fft::{LARGEST_PRIME, is_smooth};
use cuda_kernel_ir::{BinaryOp, CompareOp, UnaryOp};

use super::Expr;
use super::fft::{AXES_PER_CALL, complex_of};
use crate::error::{Result, require};
use crate::routines::fft::{Arranged, Fft, FftKind, Generator, Route};
use crate::shape::{checked_len, moved_last, with_extent};
use crate::slice::Run;

/// With fewer points than this in all, a kernel never saves the time that it takes to compile.
pub(super) const FEWEST_POINTS: usize = 1 << 16;
/// The longest transform by convolution. The square of an index must fit an `i64`.
const LONGEST_CHIRP: usize = 1 << 31;

/// Whether a line would be left to one thread, which reads it less well than cuFFT does.
fn is_awkward(len: usize, is_real: bool) -> bool {
    let core = if is_real && len > 16 && len.is_multiple_of(2) {
        len / 2
    } else {
        len
    };
    [2, 3, 4, 5, 7, 11, 13].contains(&core)
}

impl Expr {
    pub(super) fn fft_generator(&self) -> Option<&dyn Generator> {
        self.device.backend().fft_generator()
    }

    /// Whether [`Expr::passes`] should transform the last `count` axes of `shape`, rather than a
    /// library.
    pub(super) fn takes_passes(&self, kind: FftKind, shape: &[usize], count: usize) -> bool {
        let Some(generator) = self.fft_generator() else {
            return false;
        };
        let (complex, limits) = (complex_of(self.element), generator.limits());
        let lengths = || (shape.iter().rev().take(count).enumerate()).filter(|(_, len)| **len > 1);
        let fits = |(back, &len): (usize, &usize)| {
            let is_real = kind.is_real() && back == 0;
            !is_awkward(len, is_real) && limits.fits(len, is_real, complex)
        };
        let refusals = || lengths().filter(|(_, len)| !generator.lengths().admits(**len, false));
        let is_quicker = shape.iter().product::<usize>() >= FEWEST_POINTS
            && lengths().all(fits)
            && refusals().count() == 0;
        is_quicker || !generator.has_library()
    }

    /// The unscaled transform over `axes`, which are cropped or padded to these `lengths`.
    ///
    /// An inverse takes the axes in the opposite order, so that its first pass can fuse with the last
    /// of a forward one. No pass transforms a line that is all padding.
    pub(super) fn passes(&self, kind: FftKind, axes: &[usize], lengths: &[usize]) -> Result<Self> {
        let each = axes.iter().zip(lengths).map(|(&axis, &len)| match kind {
            FftKind::RealToComplex if Some(&axis) != axes.last() => (FftKind::Forward, axis, len),
            FftKind::ComplexToReal if Some(&axis) != axes.last() => (FftKind::Inverse, axis, len),
            _ => (kind, axis, len),
        });
        let mut passes: Vec<_> = each.collect();
        let is_forward = matches!(kind, FftKind::Forward | FftKind::RealToComplex);
        if is_forward {
            passes.reverse();
        }
        let mut array = self.slice_by(|axis, extent| {
            let &(kind, _, len) = passes.iter().find(|pass| pass.1 == axis)?;
            Some(Run::range(0, kind.points(len)[0].min(extent)))
        });
        if kind != FftKind::RealToComplex {
            array = array.cast(complex_of(self.element));
        }

        // A library would need the imaginary parts of a half spectrum cleared first.
        let is_one_call = match passes[..] {
            [_] => kind != FftKind::ComplexToReal,
            _ => {
                let is_plain = |(pass, axis): (&(_, usize, usize), usize)| {
                    pass.1 == axis && pass.2 == self.shape[axis] && pass.2 > 1
                };
                is_forward
                    && passes.len() <= AXES_PER_CALL
                    && passes.iter().zip((0..self.rank()).rev()).all(is_plain)
            }
        };
        let mut previous = None;
        for &(kind, axis, len) in &passes {
            let route = match previous {
                None if is_one_call => Route::Either(passes.len()),
                _ => Route::Generated,
            };
            // Between rows and columns, the planner lets one of the two passes transpose.
            if previous.is_some_and(|other| axis.min(other) + 2 < self.rank()) {
                array = array.arranged();
            }
            (array, previous) = (array.pass(kind, axis, len, route)?, Some(axis));
        }
        Ok(array)
    }

    /// The same elements, which will be stored in this shape's order.
    pub(super) fn arranged(&self) -> Self {
        Self::apply(Arranged, &[self]).remove(0)
    }

    /// The unscaled transform of length `len` along one axis, which is padded to suit.
    pub(super) fn pass(
        &self,
        kind: FftKind,
        axis: usize,
        len: usize,
        route: Route,
    ) -> Result<Self> {
        let ([taken, given], complex) = (kind.points(len), complex_of(self.element));
        let order = moved_last(self.rank(), &[axis]);
        let lines = self
            .resize(&with_extent(&self.shape, axis, taken))
            .permute(&order);
        let generator = self.fft_generator().expect("only a generator takes passes");
        let is_direct = || {
            generator.limits().fits(len, kind.is_real(), complex)
                && (len <= 16 || generator.lengths().admits(len, true))
        };
        let lines = match kind {
            FftKind::ComplexToReal if len == 1 => lines.unary(UnaryOp::Real),
            _ if len == 1 => lines.cast(complex),
            _ if lines.len == 0 || is_direct() => {
                let (axes, last) = (1, len);
                let fft = Fft {
                    kind,
                    axes,
                    last,
                    route,
                };
                Self::apply(fft, &[&lines]).remove(0)
            }
            _ => {
                let flat = lines.relabel(&[lines.len / taken, taken]);
                let shape = with_extent(&lines.shape, self.rank() - 1, given);
                flat.composed(kind, len)?.relabel(&shape)
            }
        };
        Ok(lines.unpermute(&order))
    }

    /// The transform of each row of a matrix, from complex transforms of other lengths.
    fn composed(&self, kind: FftKind, len: usize) -> Result<Self> {
        let complex = complex_of(self.element);
        let limits = self.fft_generator().map(Generator::limits);
        let fits = limits.is_some_and(|limits| limits.fits(len, kind.is_real(), complex));
        let whole = |rows: &Self, kind| match is_smooth(len) && !fits {
            true => rows.split_in_two(kind),
            false => rows.by_chirps(kind),
        };
        Ok(match kind {
            FftKind::Forward | FftKind::Inverse => whole(self, kind)?,
            FftKind::RealToComplex => {
                let spectrum = whole(&self.cast(complex), FftKind::Forward)?;
                spectrum.slice_axis(1, Run::range(0, len / 2 + 1))
            }
            FftKind::ComplexToReal => {
                // The half stands for its mirror image too, but for the points that are their own.
                let inner = Self::constant(&self.device, &[(len - 1) / 2], true.into());
                let inner = inner.place(&self.shape[1..], &[1], false.into());
                let own = self.unary(UnaryOp::Real).cast(complex);
                let half = inner.select(&self.with(BinaryOp::Add, self), &own)?;
                let padded = half.resize(&[self.shape[0], len]);
                whole(&padded, FftKind::Inverse)?.unary(UnaryOp::Real)
            }
        })
    }

    /// Sees each row as a matrix, and transforms first its columns and then its rows.
    fn split_in_two(&self, kind: FftKind) -> Result<Self> {
        let (lines, len) = (self.shape[0], self.shape[1]);
        let (mut sides, mut rest) = ([1, 1], len);
        for factor in (2..=LARGEST_PRIME).rev() {
            let is_prime = (2..factor).all(|smaller| !factor.is_multiple_of(smaller));
            while is_prime && rest.is_multiple_of(factor) {
                sides[usize::from(sides[1] <= sides[0])] *= factor;
                rest /= factor;
            }
        }
        let [down, across] = [0, 1].map(|axis| Self::coordinates(&self.device, &sides, axis));
        let twiddles = down?
            .with(BinaryOp::Mul, &across?)
            .roots(kind, len, self.element)?;
        let matrices = self.relabel(&[lines, sides[0], sides[1]]);
        let columns = matrices.pass(kind, 1, sides[0], Route::Generated)?;
        let rows = (columns.times(&twiddles)).pass(kind, 2, sides[1], Route::Generated)?;
        Ok(rows.permute(&[0, 2, 1]).relabel(&self.shape))
    }

    /// Bluestein's method: since `2 j k = j² + k² - (k - j)²`, a transform is a convolution.
    fn by_chirps(&self, kind: FftKind) -> Result<Self> {
        let len = self.shape[1];
        require!(
            len <= LONGEST_CHIRP,
            "on {}, a transform longer than {LONGEST_CHIRP} must have no prime factor above \
             {LARGEST_PRIME}, but its length is {len}",
            self.device
        );
        let padded = (2 * len - 2).next_power_of_two();
        checked_len(&[self.shape[0], padded])?;
        let chirp = |k: &Self| {
            let square = k
                .with(BinaryOp::Mul, k)
                .with_whole(BinaryOp::Rem, 2 * len as i64);
            square.roots(kind, 2 * len, self.element)
        };
        let around = Self::positions(&self.device, padded)?;
        let back = around
            .filled((padded as i64).into())
            .with(BinaryOp::Sub, &around);
        let filter = chirp(&around.with(BinaryOp::Min, &back))?.unary(UnaryOp::Conj);
        let filter = filter.with_real(BinaryOp::Mul, (padded as f64).recip());
        let filter = filter.pass(FftKind::Forward, 0, padded, Route::Generated)?;

        let chirp = chirp(&Self::positions(&self.device, len)?)?;
        let spectrum = (self.times(&chirp)).pass(FftKind::Forward, 1, padded, Route::Generated)?;
        let product = spectrum.times(&filter);
        let filtered = product.pass(FftKind::Inverse, 1, padded, Route::Generated)?;
        Ok(filtered.slice_axis(1, Run::range(0, len)).times(&chirp))
    }

    /// The product with a node of this type that broadcasts to this shape.
    pub(super) fn times(&self, other: &Self) -> Self {
        self.with(BinaryOp::Mul, &other.stretch(&self.shape))
    }

    /// `exp(∓2πi k/n)` in the direction of `kind`, for each `k` of this node, from 0 to `n`.
    pub(super) fn roots(&self, kind: FftKind, n: usize, complex: ScalarType) -> Result<Self> {
        debug_assert_eq!(self.element, I64);
        // A smaller angle is rounded by less.
        let half = self.filled((n as i64 / 2).into());
        let is_far = self.compare("fft", CompareOp::Gt, &half)?;
        let near = is_far.select(&self.with_whole(BinaryOp::Sub, n as i64), self)?;
        let turn = if kind == FftKind::Inverse { TAU } else { -TAU };
        let angle = (near.cast(complex.real())).with_real(BinaryOp::Mul, turn / n as f64);
        Ok((angle.unary(UnaryOp::Cos)).with(BinaryOp::Complex, &angle.unary(UnaryOp::Sin)))
    }
}
