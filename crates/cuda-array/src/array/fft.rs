//! Fourier transforms, their frequencies and windows.

use num_complex::Complex;

use super::Array;
use crate::axes::{Axes, resolve_axes};
use crate::device::ArrayDevice;
use crate::element::{Element, Float, Fourier, type_of};
use crate::error::Result;
use crate::graph::{DctType, Expr, FftOptions, Trigonometric};
use crate::routines::fft::FftKind;

macro_rules! transforms {
    ($($(#[$doc:meta])+ $method:ident, $with:ident -> $result:ty = $kind:ident;)*) => {$(
        $(#[$doc])+
        pub fn $method(&self, axes: impl Axes) -> Result<Array<$result>> {
            self.$with(axes, &FftOptions::new())
        }

        #[doc = concat!("[`", stringify!($method), "`](Array::", stringify!($method), ") with other lengths or scaling.")]
        pub fn $with(&self, axes: impl Axes, options: &FftOptions) -> Result<Array<$result>> {
            self.expr.fft(FftKind::$kind, &axes, options).map(Array::from_expr)
        }
    )*};
}

/// Transforms follow NumPy. They take any axes, and are batched over the others.
impl<T: Fourier> Array<T> {
    transforms! {
        /// The discrete Fourier transform, unscaled.
        #[doc(alias = "fft2", alias = "fftn")]
        fft, fft_with -> T::Complex = Forward;
        /// The inverse of [`fft`](Array::fft).
        #[doc(alias = "ifft2", alias = "ifftn")]
        ifft, ifft_with -> T::Complex = Inverse;
    }
}

impl<F: Float + Fourier> Array<Complex<F>> {
    transforms! {
        /// The inverse of [`rfft`](Array::rfft). The last of `axes` goes from `m` elements to
        /// `2 * (m - 1)`; for an odd length, give [`FftOptions::lengths`].
        #[doc(alias = "irfft2", alias = "irfftn")]
        irfft, irfft_with -> F = ComplexToReal;
    }

    /// The real spectrum of a signal with Hermitian symmetry, of which this is the first half. Its
    /// lengths are those of [`irfft`](Array::irfft).
    pub fn hfft(&self, axes: impl Axes) -> Result<Array<F>> {
        self.hfft_with(axes, &FftOptions::new())
    }

    /// [`hfft`](Array::hfft) with other lengths or scaling.
    pub fn hfft_with(&self, axes: impl Axes, options: &FftOptions) -> Result<Array<F>> {
        self.conj().irfft_with(axes, &options.reversed())
    }
}

impl<T: Float + Fourier> Array<T> {
    transforms! {
        /// The transform of real numbers. Along the last of `axes` it keeps the `n / 2 + 1`
        /// frequencies that are not negative.
        #[doc(alias = "rfft2", alias = "rfftn")]
        rfft, rfft_with -> Complex<T> = RealToComplex;
    }

    /// The inverse of [`hfft`](Array::hfft).
    pub fn ihfft(&self, axes: impl Axes) -> Result<Array<Complex<T>>> {
        self.ihfft_with(axes, &FftOptions::new())
    }

    /// [`ihfft`](Array::ihfft) with other lengths or scaling.
    pub fn ihfft_with(&self, axes: impl Axes, options: &FftOptions) -> Result<Array<Complex<T>>> {
        Ok(self.rfft_with(axes, &options.reversed())?.conj())
    }
}

macro_rules! trigonometric_transforms {
    ($($(#[$doc:meta])+ $method:ident, $with:ident = $sine:literal, $inverse:literal;)*) => {$(
        $(#[$doc])+
        pub fn $method(&self, axes: impl Axes) -> Result<Self> {
            self.$with(axes, DctType::II, &FftOptions::new())
        }

        #[doc = concat!("[`", stringify!($method), "`](Array::", stringify!($method), ") of any type, with other lengths or scaling.")]
        pub fn $with(&self, axes: impl Axes, kind: DctType, options: &FftOptions) -> Result<Self> {
            let which = Trigonometric { name: stringify!($method), sine: $sine, inverse: $inverse };
            self.expr.trigonometric(which, kind, &axes, options).map(Self::from_expr)
        }
    )*};
}

/// Cosine and sine transforms follow `scipy.fft`. With [`Norm::Ortho`](crate::Norm::Ortho), each is
/// an orthogonal matrix.
impl<T: Float + Fourier> Array<T> {
    trigonometric_transforms! {
        /// The cosine transform of type II: `y[k] = 2 Σ x[j] cos(π k (2j + 1) / 2n)`.
        ///
        /// ```
        /// use cuda_array::{Array, ArrayDevice, DctType, FftOptions, Norm};
        ///
        /// let block = Array::full(&ArrayDevice::cpu(), [8, 8], 3.0f64)?;
        /// let ortho = FftOptions::new().norm(Norm::Ortho);
        /// let coefficients = block.dct_with([0, 1], DctType::II, &ortho)?.to_vec()?;
        /// assert!((coefficients[0] - 24.0).abs() < 1e-12 && coefficients[1].abs() < 1e-12);
        /// # Ok::<(), cuda_array::Error>(())
        /// ```
        #[doc(alias = "dctn")]
        dct, dct_with = false, false;
        /// The inverse of [`dct`](Array::dct).
        #[doc(alias = "idctn")]
        idct, idct_with = false, true;
        /// The sine transform of type II: `y[k] = 2 Σ x[j] sin(π (k + 1) (2j + 1) / 2n)`.
        ///
        /// ```
        /// use cuda_array::{Array, ArrayDevice};
        ///
        /// let x = Array::from_slice(&ArrayDevice::cpu(), [3], &[1.0f64, 2.0, 4.0])?;
        /// assert!((x.dst(0)?.to_vec()?[2] - 6.0).abs() < 1e-12);
        /// assert!((x.dst(0)?.idst(0)? - &x).abs().max(..)?.item()? < 1e-12);
        /// # Ok::<(), cuda_array::Error>(())
        /// ```
        #[doc(alias = "dstn")]
        dst, dst_with = true, false;
        /// The inverse of [`dst`](Array::dst).
        #[doc(alias = "idstn")]
        idst, idst_with = true, true;
    }
}

impl<T: Float> Array<T> {
    /// The frequency of each element of the [`fft`](Array::fft) of `len` samples `spacing` apart.
    pub fn fftfreq(device: &ArrayDevice, len: usize, spacing: f64) -> Result<Self> {
        Expr::frequencies(device, type_of::<T>(), len, spacing, false).map(Self::from_expr)
    }

    /// The frequency of each element of the [`rfft`](Array::rfft) of `len` samples `spacing` apart.
    pub fn rfftfreq(device: &ArrayDevice, len: usize, spacing: f64) -> Result<Self> {
        Expr::frequencies(device, type_of::<T>(), len, spacing, true).map(Self::from_expr)
    }

    /// The symmetric Hann window. The periodic one is the first `len` elements of `len + 1`.
    #[doc(alias = "hanning")]
    pub fn hann(device: &ArrayDevice, len: usize) -> Result<Self> {
        Expr::cosine_window(device, type_of::<T>(), len, &[0.0, 1.0]).map(Self::from_expr)
    }

    /// The symmetric Hamming window.
    pub fn hamming(device: &ArrayDevice, len: usize) -> Result<Self> {
        Expr::cosine_window(device, type_of::<T>(), len, &[0.08, 0.92]).map(Self::from_expr)
    }

    /// The symmetric Blackman window.
    pub fn blackman(device: &ArrayDevice, len: usize) -> Result<Self> {
        Expr::cosine_window(device, type_of::<T>(), len, &[0.0, 0.36, 0.64]).map(Self::from_expr)
    }
}

impl<T: Element> Array<T> {
    /// Moves frequency zero to the middle of these axes.
    pub fn fftshift(&self, axes: impl Axes) -> Result<Self> {
        roll_by_half("fftshift", &self.expr, &axes, 1).map(Self::from_expr)
    }

    /// The inverse of [`fftshift`](Array::fftshift).
    pub fn ifftshift(&self, axes: impl Axes) -> Result<Self> {
        roll_by_half("ifftshift", &self.expr, &axes, -1).map(Self::from_expr)
    }
}

fn roll_by_half(name: &str, expr: &Expr, axes: &dyn Axes, sign: i64) -> Result<Expr> {
    let axes = resolve_axes(name, axes, &expr.shape)?;
    let roll = |expr: Expr, &axis: &usize| expr.roll(axis, sign * (expr.shape[axis] / 2) as i64);
    Ok(axes.iter().fold(expr.clone(), roll))
}
