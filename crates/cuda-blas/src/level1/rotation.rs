//! Plane rotations.

use bytemuck::Pod;
use cuda_driver::{DeviceSliceMut, Result, Stream};

use super::paired;
use crate::scalar::Aligned;
use crate::{Blas, Number, Real, Scalar, VectorMut};

/// The rotation that [`Blas::rotg`] finds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Givens<T: Number> {
    /// The cosine.
    pub c: T::Real,
    /// The sine.
    pub s: T,
    /// What the rotation turns `a` into.
    pub r: T,
}

/// The scaled rotation that [`Blas::rotmg`] finds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ModifiedGivens<T: Real> {
    /// The matrix, for [`Blas::rotm`].
    pub parameters: [T; 5],
    /// The new scale of the first coordinate.
    pub d1: T,
    /// The new scale of the second coordinate.
    pub d2: T,
    /// What the matrix turns `x1` into.
    pub x1: T,
}

/// # Level 1: rotations
impl Blas {
    /// Rotates each pair: `(x, y) = (c * x + s * y, c * y - conj(s) * x)`.
    pub fn rot<'a, T: Number>(
        &self,
        stream: &Stream,
        x: impl Into<VectorMut<'a, T>>,
        y: impl Into<VectorMut<'a, T>>,
        c: impl Into<Scalar<'a, T::Real>>,
        s: impl Into<Scalar<'a, T>>,
    ) -> Result<()> {
        self.rotate(stream, x.into(), y.into(), c.into(), s.into())
    }

    /// [`rot`](Self::rot), for a real sine.
    #[doc(alias = "csrot", alias = "zdrot")]
    pub fn rot_real<'a, T: Number>(
        &self,
        stream: &Stream,
        x: impl Into<VectorMut<'a, T>>,
        y: impl Into<VectorMut<'a, T>>,
        c: impl Into<Scalar<'a, T::Real>>,
        s: impl Into<Scalar<'a, T::Real>>,
    ) -> Result<()> {
        self.rotate(stream, x.into(), y.into(), c.into(), s.into())
    }

    /// `S` is `T` or its real type.
    fn rotate<T: Number, S: Pod>(
        &self,
        stream: &Stream,
        mut x: VectorMut<'_, T>,
        mut y: VectorMut<'_, T>,
        c: Scalar<'_, T::Real>,
        s: Scalar<'_, S>,
    ) -> Result<()> {
        let [n, incx, incy] = paired("rot", &x, &y)?;
        let mut call = self.call(stream);
        let [c, s] = call.scalars(&c, &s)?;
        let (x, y) = (call.write(&mut x)?, call.write(&mut y)?);
        let same_type = size_of::<S>() == size_of::<T>();
        // SAFETY: both views hold `n` elements at their strides, and the routine suits `s`'s size.
        call.run_unless(n == 0, |handle| unsafe {
            routine!(
                T,
                if same_type [cublasSrot_v2_64, cublasDrot_v2_64, cublasCrot_v2_64, cublasZrot_v2_64]
                else [cublasCsrot_v2_64, cublasZdrot_v2_64]
                (handle, n, x.cast(), incx, y.cast(), incy, c.cast(), s.cast())
            )
        })
    }

    /// Finds the rotation that takes `(a, b)` to `(r, 0)`. It is computed on the host.
    pub fn rotg<T: Number>(&self, stream: &Stream, a: T, b: T) -> Result<Givens<T>> {
        let [mut a, mut b, mut s] = [a, b, T::ZERO].map(Aligned);
        let mut c = Aligned(<T::Real>::ZERO);
        // SAFETY: with scalars on the host, the routine is done with these locals when it returns.
        self.call(stream).run(|handle| unsafe {
            routine!(
                T,
                [
                    cublasSrotg_v2,
                    cublasDrotg_v2,
                    cublasCrotg_v2,
                    cublasZrotg_v2
                ](handle, a.pointer(), b.pointer(), c.pointer(), s.pointer())
            )
        })?;
        Ok(Givens {
            c: c.0,
            s: s.0,
            r: a.0,
        })
    }

    /// [`rotg`](Self::rotg) on device slices of one element. `a` becomes `r`, and a real `b` becomes
    /// BLAS's `z`, from which `c` and `s` can be recovered.
    pub fn rotg_into<'a, T: Number>(
        &self,
        stream: &Stream,
        a: impl Into<DeviceSliceMut<'a, T>>,
        b: impl Into<DeviceSliceMut<'a, T>>,
        c: impl Into<DeviceSliceMut<'a, T::Real>>,
        s: impl Into<DeviceSliceMut<'a, T>>,
    ) -> Result<()> {
        let mut call = self.call(stream);
        let (a, b) = (call.result(a.into())?, call.result(b.into())?);
        let (c, s) = (call.result(c.into())?, call.result(s.into())?);
        // SAFETY: each slice holds one element.
        call.run(|handle| unsafe {
            routine!(
                T,
                [
                    cublasSrotg_v2,
                    cublasDrotg_v2,
                    cublasCrotg_v2,
                    cublasZrotg_v2
                ](handle, a.cast(), b.cast(), c.cast(), s.cast())
            )
        })
    }

    /// Multiplies each pair `(x, y)` by a 2 × 2 matrix, given as `[flag, h11, h21, h12, h22]`.
    ///
    /// A flag of -1 uses all four entries, 0 takes the diagonal as ones, 1 takes `h12` as 1 and
    /// `h21` as -1, and -2 is the identity.
    pub fn rotm<'a, T: Real>(
        &self,
        stream: &Stream,
        x: impl Into<VectorMut<'a, T>>,
        y: impl Into<VectorMut<'a, T>>,
        parameters: impl Into<Scalar<'a, [T; 5]>>,
    ) -> Result<()> {
        let (mut x, mut y, parameters) = (x.into(), y.into(), parameters.into());
        let [n, incx, incy] = paired("rotm", &x, &y)?;
        let mut call = self.call(stream);
        let parameters = call.scalar(&parameters)?;
        let (x, y) = (call.write(&mut x)?, call.write(&mut y)?);
        // SAFETY: both views hold `n` elements at their strides, and there are five parameters.
        call.run_unless(n == 0, |handle| unsafe {
            routine!(
                T,
                [cublasSrotm_v2_64, cublasDrotm_v2_64](
                    handle,
                    n,
                    x.cast(),
                    incx,
                    y.cast(),
                    incy,
                    parameters.cast()
                )
            )
        })
    }

    /// Finds the matrix that zeroes the second coordinate of `(sqrt(d1) * x1, sqrt(d2) * y1)`. It is
    /// computed on the host.
    pub fn rotmg<T: Real>(
        &self,
        stream: &Stream,
        d1: T,
        d2: T,
        x1: T,
        y1: T,
    ) -> Result<ModifiedGivens<T>> {
        let [mut d1, mut d2, mut x1, mut y1] = [d1, d2, x1, y1].map(Aligned);
        let mut parameters = Aligned([T::ZERO; 5]);
        // SAFETY: with scalars on the host, the routine is done with these locals when it returns.
        self.call(stream).run(|handle| unsafe {
            routine!(
                T,
                [cublasSrotmg_v2, cublasDrotmg_v2](
                    handle,
                    d1.pointer(),
                    d2.pointer(),
                    x1.pointer(),
                    y1.pointer(),
                    parameters.pointer()
                )
            )
        })?;
        Ok(ModifiedGivens {
            parameters: parameters.0,
            d1: d1.0,
            d2: d2.0,
            x1: x1.0,
        })
    }

    /// [`rotmg`](Self::rotmg) on device slices of one element, which updates `d1`, `d2` and `x1`.
    pub fn rotmg_into<'a, T: Real>(
        &self,
        stream: &Stream,
        d1: impl Into<DeviceSliceMut<'a, T>>,
        d2: impl Into<DeviceSliceMut<'a, T>>,
        x1: impl Into<DeviceSliceMut<'a, T>>,
        y1: impl Into<Scalar<'a, T>>,
        parameters: impl Into<DeviceSliceMut<'a, [T; 5]>>,
    ) -> Result<()> {
        let y1 = y1.into();
        let mut call = self.call(stream);
        let (d1, d2) = (call.result(d1.into())?, call.result(d2.into())?);
        let (x1, parameters) = (call.result(x1.into())?, call.result(parameters.into())?);
        let y1 = call.scalar(&y1)?;
        // SAFETY: each slice holds one element, and that of `parameters` is five numbers.
        call.run(|handle| unsafe {
            routine!(
                T,
                [cublasSrotmg_v2, cublasDrotmg_v2](
                    handle,
                    d1.cast(),
                    d2.cast(),
                    x1.cast(),
                    y1.cast(),
                    parameters.cast()
                )
            )
        })
    }
}
