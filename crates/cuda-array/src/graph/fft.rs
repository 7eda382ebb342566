//! Fourier transforms, reduced to routines over trailing axes with views on either side.

use cuda_kernel_ir::{BinaryOp, ScalarType, UnaryOp};

use super::{Expr, Op};
use crate::axes::{Axes, resolve_axes};
use crate::error::{Result, require};
use crate::routines::fft::{Fft, FftKind, Route};
use crate::shape::{Dims, checked_len, moved_last, with_extent};
use crate::slice::Run;

/// The most axes that one library call transforms.
pub(super) const AXES_PER_CALL: usize = 3;

/// Which direction of a transform of `n` points is scaled. It is NumPy's `norm`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Norm {
    /// The inverse transform is divided by `n`.
    #[default]
    Backward,
    /// Both directions are divided by `√n`.
    Ortho,
    /// The forward transform is divided by `n`.
    Forward,
}

/// The lengths and the scaling of a transform.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FftOptions {
    pub(super) lengths: Option<Dims>,
    pub(super) norm: Norm,
}

impl FftOptions {
    /// The array's own lengths, and [`Norm::Backward`].
    pub fn new() -> Self {
        Self::default()
    }

    /// The length of the transform along each of its axes, in their order. The input is cropped
    /// or padded with zeros to suit. For a real transform these are lengths of the real side.
    #[must_use]
    pub fn lengths(mut self, lengths: impl AsRef<[usize]>) -> Self {
        self.lengths = Some(Dims::from_slice(lengths.as_ref()));
        self
    }

    /// Chooses the scaling.
    #[must_use]
    pub fn norm(mut self, norm: Norm) -> Self {
        self.norm = norm;
        self
    }

    /// The options under which a transform is scaled as one in the other direction is under these.
    pub(crate) fn reversed(&self) -> Self {
        self.clone().norm(match self.norm {
            Norm::Backward => Norm::Forward,
            Norm::Ortho => Norm::Ortho,
            Norm::Forward => Norm::Backward,
        })
    }
}

pub(super) fn complex_of(element: ScalarType) -> ScalarType {
    element.complex().unwrap_or(element)
}

/// The forward and the inverse transform along the last axis of signals of this type.
pub(crate) fn fft_kinds(element: ScalarType) -> [FftKind; 2] {
    match element.is_complex() {
        true => [FftKind::Forward, FftKind::Inverse],
        false => [FftKind::RealToComplex, FftKind::ComplexToReal],
    }
}

impl Expr {
    /// NumPy's `fftn`, `ifftn`, `rfftn` or `irfftn`.
    pub(crate) fn fft(&self, kind: FftKind, axes: &dyn Axes, options: &FftOptions) -> Result<Self> {
        let (name, inverse) = match kind {
            FftKind::Forward => ("fft", false),
            FftKind::Inverse => ("ifft", true),
            FftKind::RealToComplex => ("rfft", false),
            FftKind::ComplexToReal => ("irfft", true),
        };
        let axes = resolve_axes(name, axes, &self.shape)?;
        require!(
            !axes.is_empty() || matches!(kind, FftKind::Forward | FftKind::Inverse),
            "{name}: a real transform needs an axis, and none of shape {:?} was chosen",
            self.shape
        );
        let lengths = options.lengths.clone().unwrap_or_else(|| {
            let mut lengths: Dims = axes.iter().map(|&axis| self.shape[axis]).collect();
            if let (FftKind::ComplexToReal, Some(last)) = (kind, lengths.last_mut()) {
                *last = 2 * last.saturating_sub(1);
            }
            lengths
        });
        require!(
            lengths.len() == axes.len() && !lengths.contains(&0),
            "{name}: axes {axes:?} of shape {:?} each need a length of at least 1, \
             but the lengths are {lengths:?}",
            self.shape
        );

        let order = moved_last(self.rank(), &axes);
        let input = self.permute(&order);
        let mut shape = input.shape.clone();
        shape[self.rank() - axes.len()..].copy_from_slice(&lengths);
        checked_len(&shape)?;
        let points = lengths.iter().product();
        if self.takes_passes(kind, &shape, axes.len()) {
            let output = self.passes(kind, &axes, &lengths)?;
            return Ok(output.normalised(options.norm, inverse, points));
        }
        let output = match kind {
            FftKind::Forward | FftKind::Inverse => {
                let input = input.resize(&shape).cast(complex_of(self.element));
                input.complex_fft(kind, self.rank() - axes.len()..self.rank())
            }
            FftKind::RealToComplex => input.resize(&shape).real_fft(axes.len()),
            FftKind::ComplexToReal => {
                let (axis, len) = (self.rank() - 1, lengths[axes.len() - 1]);
                let half = input.resize(&with_extent(&shape, axis, len / 2 + 1));
                half.hermitian(axes.len(), len)
                    .real_inverse_fft(axes.len(), len)
            }
        };
        let output = output.normalised(options.norm, inverse, points);
        Ok(output.unpermute(&order))
    }

    /// Scales the result of a transform that sums this many `points`.
    pub(super) fn normalised(self, norm: Norm, inverse: bool, points: usize) -> Self {
        let points = points as f64;
        match (norm, inverse) {
            (Norm::Ortho, _) => self.with_real(BinaryOp::Mul, points.sqrt().recip()),
            (Norm::Backward, true) | (Norm::Forward, false) => {
                self.with_real(BinaryOp::Mul, points.recip())
            }
            _ => self,
        }
    }

    /// An unscaled complex transform over any axes, by the library.
    pub(super) fn complex_fft(&self, kind: FftKind, axes: std::ops::Range<usize>) -> Self {
        let axes: Dims = axes.filter(|&axis| self.shape[axis] > 1).collect();
        axes.rchunks(AXES_PER_CALL)
            .fold(self.clone(), |array, axes| {
                let order = moved_last(array.rank(), axes);
                let moved = array.permute(&order);
                let last = moved.shape[moved.rank() - 1];
                moved.transform(kind, axes.len(), last).unpermute(&order)
            })
    }

    /// An unscaled transform of real numbers over the last `count` axes.
    pub(super) fn real_fft(&self, count: usize) -> Self {
        let (first, last) = (self.rank() - count, self.rank() - 1);
        let (element, len) = (complex_of(self.element), self.shape[last]);
        let together = self.axes_of_real_call(count, len);
        let half = match together {
            0 => self.cast(element),
            _ => self.transform(FftKind::RealToComplex, together, len),
        };
        half.complex_fft(FftKind::Forward, first..self.rank() - together)
    }

    /// The unscaled inverse of [`Expr::real_fft`], with `len` elements along the last axis.
    pub(super) fn real_inverse_fft(&self, count: usize, len: usize) -> Self {
        let together = self.axes_of_real_call(count, len);
        let half = self.complex_fft(
            FftKind::Inverse,
            self.rank() - count..self.rank() - together,
        );
        if together == 0 {
            return half.unary(UnaryOp::Real);
        }
        half.transform(FftKind::ComplexToReal, together, len)
    }

    fn transform(&self, kind: FftKind, axes: usize, last: usize) -> Self {
        let route = Route::Library;
        let fft = Fft {
            kind,
            axes,
            last,
            route,
        };
        Self::apply(fft, &[self]).remove(0)
    }

    /// How many of the last `count` axes one real call can take. Each must be longer than 1.
    fn axes_of_real_call(&self, count: usize, len: usize) -> usize {
        let lengths = [&len].into_iter().chain(self.shape.iter().rev().skip(1));
        lengths
            .take(count.min(AXES_PER_CALL))
            .take_while(|&&n| n > 1)
            .count()
    }

    /// Drops what a real signal's half spectrum cannot hold, as NumPy's `irfftn` does implicitly.
    /// Libraries disagree about it.
    ///
    /// Along the last axis, element 0 and, for an even `len`, the last one are their own mirror
    /// images, so each of those planes must equal its own conjugate reflection.
    fn hermitian(&self, count: usize, len: usize) -> Self {
        let last = self.rank() - 1;
        if count == 1 {
            let inner = Self::constant(&self.device, &[(len - 1) / 2], true.into());
            let inner = inner
                .place(&[len / 2 + 1], &[1], false.into())
                .stretch(&self.shape);
            let real = self.unary(UnaryOp::Real).cast(self.element);
            let operands = [&inner, self, &real];
            return Self::new(
                &self.device,
                self.element,
                &self.shape,
                Op::Select,
                &operands,
            );
        }
        let others: Dims = (self.rank() - count..last).collect();
        let plane = |at: usize| {
            let plane = self.slice_axis(last, Run::range(at, 1));
            let mirror = (others.iter()).fold(plane.flip(&others), |x, &axis| x.roll(axis, 1));
            let sum = plane.with(BinaryOp::Add, &mirror.unary(UnaryOp::Conj));
            sum.with_real(BinaryOp::Mul, 0.5)
        };
        let mut parts = vec![
            plane(0),
            self.slice_axis(last, Run::range(1, (len - 1) / 2)),
        ];
        if len.is_multiple_of(2) {
            parts.push(plane(len / 2));
        }
        Self::join(&parts, last)
    }
}
