//! The short-time Fourier transform.

use std::fmt;
use std::sync::Arc;

use cuda_kernel_ir::{BinaryOp, ScalarType, UnaryOp};

use super::Array;
use crate::element::{Fourier, type_of};
use crate::error::{Result, require};
use crate::graph::{Expr, FftOptions};
use crate::routines::fft::FftKind;

/// A window's weight counts as zero below this share of its largest.
const NEGLIGIBLE: f64 = 1e-5;

/// The short-time Fourier transform of signals of `T` along their last axis, and its inverse.
///
/// Frame `f` is centred on sample `f * hop`, and the signal is zero outside its bounds. So `n`
/// samples give `n / hop + 1` frames, as in librosa and PyTorch, but frequency is the last axis. A
/// real signal keeps half of each spectrum. For longer transforms, pad the window with zeros.
///
/// ```
/// use cuda_array::{Array, ArrayDevice, ShortTimeFft};
///
/// let device = ArrayDevice::cpu();
/// let signal = Array::<f32>::normal(&device, [4000], 1)?;
/// let stft = ShortTimeFft::new(&Array::hann(&device, 256)?, 64)?;
/// let spectra = stft.forward(&signal)?;
/// assert_eq!(spectra.shape(), [63, 129]);
/// let again: Array<f32> = stft.inverse(&spectra, 4000)?;
/// assert!((again - signal).abs().max(..)?.item()? < 1e-5);
/// # Ok::<(), cuda_array::Error>(())
/// ```
#[doc(alias = "stft", alias = "istft", alias = "spectrogram")]
#[derive(Clone)]
pub struct ShortTimeFft<T: Fourier> {
    window: Array<T::Float>,
    /// Whether each weight of the window is more than negligible.
    counts: Arc<[bool]>,
    hop: usize,
}

impl<T: Fourier> ShortTimeFft<T> {
    /// A transform whose frames are as long as `window`, and start `hop` samples apart. It waits for
    /// the window.
    ///
    /// # Errors
    /// Unless the window has one axis and some weights, and `hop` is at least 1.
    pub fn new(window: &Array<T::Float>, hop: usize) -> Result<Self> {
        require!(
            matches!(window.shape(), &[len] if len > 0) && hop > 0,
            "ShortTimeFft: the window needs one axis that is not empty, and the hop must be at \
             least 1, but the window has shape {:?} and the hop is {hop}",
            window.shape()
        );
        let window = window.clone().eval()?;
        let single = window.expr.cast(ScalarType::F32);
        let sizes = Array::<f32>::from_expr(single.unary(UnaryOp::Abs)).into_vec()?;
        let least = NEGLIGIBLE * f64::from(sizes.iter().copied().fold(0.0, f32::max));
        let counts = sizes.iter().map(|&size| f64::from(size) > least).collect();
        Ok(Self {
            window,
            counts,
            hop,
        })
    }

    /// The spectra `[.., frames, frequencies]` of a signal `[.., samples]`, unscaled.
    ///
    /// # Errors
    /// If the signal has no axis, or is on another device than the window.
    pub fn forward(&self, signal: &Array<T>) -> Result<Array<T::Complex>> {
        const NAME: &str = "ShortTimeFft::forward";
        require!(signal.expr.rank() > 0, "{NAME}: the signal has no axis");
        let frames = signal.expr.centred_frames(self.counts.len(), self.hop)?;
        let frames = by_real(NAME, BinaryOp::Mul, &frames, &self.window.expr)?;
        (frames.fft(Self::kinds()[0], &-1, &FftOptions::new())).map(Array::from_expr)
    }

    /// The signal of `samples` samples whose spectra are nearest to these, by least squares.
    ///
    /// Samples beyond the last frame's centre may lie under only the edge of its window, which
    /// magnifies any change to the spectra. A signal whose length is a multiple of the hop has none.
    ///
    /// # Errors
    /// If the spectra have the wrong shape, or no frame gives some sample any weight.
    pub fn inverse(&self, spectra: &Array<T::Complex>, samples: usize) -> Result<Array<T>> {
        const NAME: &str = "ShortTimeFft::inverse";
        let (len, hop, kind) = (self.counts.len(), self.hop, Self::kinds()[1]);
        let expected = [(samples / hop).saturating_add(1), kind.points(len)[0]];
        require!(
            spectra.shape().ends_with(&expected),
            "{NAME}: {samples} samples with a window of {len} and a hop of {hop} have \
             {expected:?} frames and frequencies, but the spectra have shape {:?}",
            spectra.shape()
        );
        // Away from both ends, the weights repeat with each hop.
        let edge = samples.min(len.saturating_add(hop));
        let mut near_ends = (0..edge).chain(samples - edge..samples);
        let lost = near_ends.find(|&sample| !self.is_seen(sample, expected[0]));
        require!(
            lost.is_none(),
            "{NAME}: no frame gives sample {} any weight; use a hop below {hop}, or another window",
            lost.unwrap_or_default()
        );

        let frames = (spectra.expr).fft(kind, &-1, &FftOptions::new().lengths([len]))?;
        let sums = by_real(NAME, BinaryOp::Mul, &frames, &self.window.expr)?;
        let weights = self.window.expr.norm_sqr().broadcast(&[expected[0], len])?;
        let [sums, weights] = [sums, weights].map(|frames| frames.overlap_add(hop, samples));
        by_real(NAME, BinaryOp::Div, &sums?, &weights?).map(Array::from_expr)
    }

    /// Whether some one of `frames` frames gives a sample weight.
    fn is_seen(&self, sample: usize, frames: usize) -> bool {
        let at = sample + self.counts.len() / 2;
        let latest = (at / self.hop).min(frames - 1);
        let weights = (0..=latest)
            .rev()
            .map_while(|frame| self.counts.get(at - frame * self.hop));
        weights.copied().any(|counts| counts)
    }

    fn kinds() -> [FftKind; 2] {
        crate::graph::fft_kinds(type_of::<T>())
    }
}

/// Combines a real or complex node with a real one, part by part.
fn by_real(name: &str, op: BinaryOp, values: &Expr, real: &Expr) -> Result<Expr> {
    if !values.element.is_complex() {
        return values.binary(name, op, real);
    }
    let [re, im] = [UnaryOp::Real, UnaryOp::Imag].map(|it| values.unary(it).binary(name, op, real));
    Ok(re?.with(BinaryOp::Complex, &im?))
}

impl<T: Fourier> fmt::Debug for ShortTimeFft<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ShortTimeFft")
            .field("len", &self.counts.len())
            .field("hop", &self.hop)
            .finish()
    }
}
