//! Convolution and correlation through the FFT.

use std::fmt;
use std::marker::PhantomData;

use super::Array;
use crate::axes::{Axes, resolve_axes};
use crate::element::Fourier;
use crate::error::{Result, require};
use crate::graph::{Convolution, Expr, Mode};
use crate::planner;
use crate::shape::checked_len;

/// These match `scipy.signal.fftconvolve` and `correlate`: the signal is zero outside its bounds.
/// Lengths are padded to fast sizes, and a signal much longer than the filter is done in
/// overlapping tiles. To use one filter many times, make an [`FftFilter`].
impl<T: Fourier> Array<T> {
    /// Convolves with `filter` over as many trailing axes as it has. Other axes are a batch.
    #[doc(alias = "fftconvolve", alias = "oaconvolve")]
    pub fn fft_convolve(&self, filter: &Self, mode: Mode) -> Result<Self> {
        once(&self.expr, &filter.expr, false, None, mode).map(Self::from_expr)
    }

    /// Convolves with `filter` over these axes of `self`.
    ///
    /// The filter's axes line up with the last ones of `self`, and those that are not convolved
    /// broadcast, so one call can apply a bank of filters.
    pub fn fft_convolve_over(&self, filter: &Self, mode: Mode, axes: impl Axes) -> Result<Self> {
        once(&self.expr, &filter.expr, false, Some(&axes), mode).map(Self::from_expr)
    }

    /// [`fft_convolve`](Array::fft_convolve) with the filter reversed and conjugated.
    #[doc(alias = "correlate")]
    pub fn fft_correlate(&self, filter: &Self, mode: Mode) -> Result<Self> {
        once(&self.expr, &filter.expr, true, None, mode).map(Self::from_expr)
    }

    /// [`fft_convolve_over`](Array::fft_convolve_over) with the filter reversed and conjugated.
    pub fn fft_correlate_over(&self, filter: &Self, mode: Mode, axes: impl Axes) -> Result<Self> {
        once(&self.expr, &filter.expr, true, Some(&axes), mode).map(Self::from_expr)
    }
}

fn once(
    signal: &Expr,
    filter: &Expr,
    correlate: bool,
    axes: Option<&dyn Axes>,
    mode: Mode,
) -> Result<Expr> {
    prepare(filter, correlate, &signal.shape, axes, mode)?.apply(signal)
}

fn prepare(
    filter: &Expr,
    correlate: bool,
    signal: &[usize],
    axes: Option<&dyn Axes>,
    mode: Mode,
) -> Result<Convolution> {
    let name = if correlate {
        "fft_correlate"
    } else {
        "fft_convolve"
    };
    let axes = match axes {
        Some(axes) => resolve_axes(name, axes, signal)?,
        None => {
            require!(
                filter.rank() <= signal.len(),
                "{name}: a filter of shape {:?} has more axes than a signal of shape {signal:?}",
                filter.shape
            );
            (signal.len() - filter.rank()..signal.len()).collect()
        }
    };
    Convolution::new(name, filter, correlate, signal, &axes, mode)
}

/// A filter that keeps its spectrum, for many signals of one size.
///
/// ```no_run
/// # use cuda_array::{Array, FftFilter, Mode};
/// # fn run(pulse: Array<f32>, blocks: Vec<Array<f32>>) -> cuda_array::Result<()> {
/// let matched = FftFilter::correlation(&pulse, [256, 4096], Mode::Same, -1)?;
/// for block in &blocks {
///     println!("{}", matched.apply(block)?.abs().argmax(-1)?);
/// }
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct FftFilter<T> {
    convolution: Convolution,
    element: PhantomData<fn() -> T>,
}

impl<T: Fourier> FftFilter<T> {
    /// Computes the spectrum for [`Array::fft_convolve_over`] on signals of this shape.
    pub fn convolution(
        filter: &Array<T>,
        signal_shape: impl AsRef<[usize]>,
        mode: Mode,
        axes: impl Axes,
    ) -> Result<Self> {
        Self::new(filter, false, signal_shape.as_ref(), mode, &axes)
    }

    /// Computes the spectrum for [`Array::fft_correlate_over`] on signals of this shape.
    pub fn correlation(
        filter: &Array<T>,
        signal_shape: impl AsRef<[usize]>,
        mode: Mode,
        axes: impl Axes,
    ) -> Result<Self> {
        Self::new(filter, true, signal_shape.as_ref(), mode, &axes)
    }

    fn new(
        filter: &Array<T>,
        correlate: bool,
        signal: &[usize],
        mode: Mode,
        axes: &dyn Axes,
    ) -> Result<Self> {
        checked_len(signal)?;
        let convolution = prepare(&filter.expr, correlate, signal, Some(axes), mode)?;
        planner::evaluate(&[&convolution.spectrum])?;
        Ok(Self {
            convolution,
            element: PhantomData,
        })
    }

    /// Filters `signal`. Along the filtered axes it must have the extents that were given; the
    /// other axes may differ.
    pub fn apply(&self, signal: &Array<T>) -> Result<Array<T>> {
        self.convolution.apply(&signal.expr).map(Array::from_expr)
    }
}

impl<T> fmt::Debug for FftFilter<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spectrum = &self.convolution.spectrum;
        f.debug_struct("FftFilter")
            .field("spectrum", &spectrum.shape)
            .field("device", &spectrum.device)
            .finish()
    }
}
