//! Cosine and sine transforms, written with Fourier transforms, views and element-wise operations.

use std::f64::consts::SQRT_2;

use cuda_kernel_ir::{BinaryOp, UnaryOp};

use super::fft::complex_of;
use super::{Expr, FftOptions, Norm};
use crate::axes::{Axes, resolve_axes};
use crate::element::inexact_scalar;
use crate::error::{Result, require};
use crate::routines::fft::FftKind;
use crate::shape::{Dims, checked_len, moved_last, with_extent};
use crate::slice::Run;

/// One of the four kinds of cosine transform, or of sine transform. It is SciPy's `type`.
///
/// The inverse of type II is a scaled type III, and the reverse. The other two are their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(clippy::upper_case_acronyms, reason = "they are Roman numerals")]
pub enum DctType {
    /// Symmetric about a point at both ends. A cosine transform needs at least two points.
    I,
    /// Symmetric about the middle between two points at both ends. This is the usual one.
    #[default]
    II,
    /// The transpose of type II.
    III,
    /// Even at one end and odd at the other, about the middle between two points.
    IV,
}

/// Which transform is meant.
#[derive(Clone, Copy)]
pub(crate) struct Trigonometric {
    pub(crate) name: &'static str,
    pub(crate) sine: bool,
    pub(crate) inverse: bool,
}

impl Expr {
    /// SciPy's `dctn`, `idctn`, `dstn` or `idstn`.
    pub(crate) fn trigonometric(
        &self,
        Trigonometric {
            name,
            sine,
            inverse,
        }: Trigonometric,
        kind: DctType,
        axes: &dyn Axes,
        options: &FftOptions,
    ) -> Result<Self> {
        let axes = resolve_axes(name, axes, &self.shape)?;
        let own = || axes.iter().map(|&axis| self.shape[axis]).collect();
        let lengths: Dims = options.lengths.clone().unwrap_or_else(own);
        let least = 1 + usize::from(kind == DctType::I && !sine);
        require!(
            lengths.len() == axes.len() && lengths.iter().all(|&len| len >= least),
            "{name}: axes {axes:?} of shape {:?} each need a length of at least {least}, \
             but the lengths are {lengths:?}",
            self.shape
        );
        let kind = match (kind, inverse) {
            (DctType::II, true) => DctType::III,
            (DctType::III, true) => DctType::II,
            _ => kind,
        };
        let mut array = self.clone();
        for (&axis, &len) in axes.iter().zip(&lengths) {
            let shape = with_extent(&array.shape, axis, len);
            let (count, order) = (checked_len(&shape)? / len, moved_last(shape.len(), &[axis]));
            checked_len(&[count, 2, len + 1])?;
            let moved = array.resize(&shape).permute(&order);
            let rows = moved.relabel(&[count, len]);
            let is_ortho = options.norm == Norm::Ortho;
            let (rows, period) = match (sine, kind) {
                (false, DctType::I) => (rows.cosine(kind, is_ortho)?, 2 * len - 2),
                (false, _) => (rows.cosine(kind, is_ortho)?, 2 * len),
                (true, DctType::I) => (rows.sine(kind, is_ortho)?, 2 * len + 2),
                (true, _) => (rows.sine(kind, is_ortho)?, 2 * len),
            };
            let rows = rows.normalised(options.norm, inverse, period);
            array = rows.relabel(&moved.shape).unpermute(&order);
        }
        Ok(array)
    }

    /// The unscaled transform of each row, with `len` elements.
    fn of_rows(&self, kind: FftKind, len: usize) -> Result<Self> {
        let norm = if kind == FftKind::Inverse {
            Norm::Forward
        } else {
            Norm::Backward
        };
        self.fft(kind, &1, &FftOptions::new().lengths([len]).norm(norm))
    }

    /// Multiplies the first column by `ends[0]`, the last by `ends[1]` and the others by `inner`.
    fn with_weights(&self, ends: [f64; 2], inner: f64) -> Self {
        if ends == [1.0; 2] && inner == 1.0 {
            return self.clone();
        }
        let (len, number) = (self.shape[1], |value| inexact_scalar(self.element, value));
        let weights = Self::constant(&self.device, &[len.saturating_sub(2)], number(inner));
        let weights = weights.place(&[len - 1], &[0], number(ends[1]));
        self.times(&weights.place(&[len], &[1], number(ends[0])))
    }

    /// Multiplies column `k` by the root of unity with the exponent `(step * k + offset) / n`.
    fn turned(&self, kind: FftKind, [step, offset]: [i64; 2], n: usize) -> Result<Self> {
        let (complex, k) = (
            complex_of(self.element),
            Self::positions(&self.device, self.shape[1])?,
        );
        let exponents = k
            .with_whole(BinaryOp::Mul, step)
            .with_whole(BinaryOp::Add, offset);
        Ok(self
            .cast(complex)
            .times(&exponents.roots(kind, n, complex)?))
    }

    /// The unscaled cosine transform of each row. Types II and III are Makhoul's.
    fn cosine(&self, kind: DctType, is_ortho: bool) -> Result<Self> {
        use FftKind::{Forward, Inverse, RealToComplex};

        let [count, len] = [self.shape[0], self.shape[1]];
        let end = if is_ortho { SQRT_2 } else { 1.0 };
        Ok(match kind {
            DctType::I => {
                let rows = self.with_weights([end; 2], 1.0);
                let mirror = rows.slice_axis(1, Run::range(1, len - 2)).flip(&[1]);
                let spectrum =
                    Self::join(&[rows, mirror], 1).of_rows(RealToComplex, 2 * len - 2)?;
                spectrum
                    .unary(UnaryOp::Real)
                    .with_weights([end.recip(); 2], 1.0)
            }
            DctType::II => {
                let every_other = |first: usize| {
                    let run = Run::range(first, (len + 1 - first) / 2);
                    self.slice_axis(1, Run { step: 2, ..run })
                };
                let folded = Self::join(&[every_other(0), every_other(1).flip(&[1])], 1);
                let spectrum = folded
                    .of_rows(Forward, len)?
                    .turned(Forward, [1, 0], 4 * len)?;
                spectrum
                    .unary(UnaryOp::Real)
                    .with_weights([2.0 / end, 2.0], 2.0)
            }
            DctType::III => {
                let turned = self
                    .with_weights([end, 2.0], 2.0)
                    .turned(Inverse, [1, 0], 4 * len)?;
                let folded = turned.of_rows(Inverse, len)?.unary(UnaryOp::Real);
                let half = len.div_ceil(2);
                let halves = [folded.clone(), folded.flip(&[1])].map(|rows| {
                    (rows.slice_axis(1, Run::range(0, half))).relabel(&[count, half, 1])
                });
                let pairs = Self::join(&halves, 2).relabel(&[count, 2 * half]);
                pairs.slice_axis(1, Run::range(0, len))
            }
            DctType::IV => {
                let spectrum = self
                    .turned(Forward, [1, 0], 4 * len)?
                    .of_rows(Forward, 2 * len)?;
                let half = spectrum.slice_axis(1, Run::range(0, len));
                let turned = half.turned(Forward, [2, 1], 8 * len)?;
                turned.unary(UnaryOp::Real).with_real(BinaryOp::Mul, 2.0)
            }
        })
    }

    /// The unscaled sine transform of each row.
    fn sine(&self, kind: DctType, is_ortho: bool) -> Result<Self> {
        let [count, len] = [self.shape[0], self.shape[1]];
        let k = Self::positions(&self.device, len)?;
        let signs = k.with_whole(BinaryOp::Rem, 2).with_whole(BinaryOp::Mul, -2);
        let signs = signs.with_whole(BinaryOp::Add, 1).cast(self.element);
        Ok(match kind {
            DctType::I => {
                let zero = inexact_scalar(self.element, 0.0);
                let rows = self.place(&[count, len + 1], &[0, 1], zero);
                let spectrum = rows.of_rows(FftKind::RealToComplex, 2 * len + 2)?;
                let inner = spectrum.slice_axis(1, Run::range(1, len));
                inner.unary(UnaryOp::Imag).with_real(BinaryOp::Mul, -2.0)
            }
            DctType::II => self.times(&signs).cosine(kind, is_ortho)?.flip(&[1]),
            DctType::III | DctType::IV => self.flip(&[1]).cosine(kind, is_ortho)?.times(&signs),
        })
    }
}
