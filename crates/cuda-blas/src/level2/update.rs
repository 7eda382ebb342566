//! Adding outer products to a matrix.

use bytemuck::Pod;
use cuda_driver::{Result, Stream};

use super::product::check_symmetric_storage;
use crate::error::sizes_agree;
use crate::view::Storage;
use crate::{Blas, MatrixMut, Number, Scalar, TriangleMut, Vector};

/// # Level 2: rank-1 and rank-2 updates
///
/// Symmetric and Hermitian matrices may be full or packed, except that complex symmetric ones must
/// be full.
impl Blas {
    /// `A += alpha * x * yᵀ`.
    #[doc(alias = "geru")]
    pub fn ger<'a, T: Number>(
        &self,
        stream: &Stream,
        alpha: impl Into<Scalar<'a, T>>,
        x: impl Into<Vector<'a, T>>,
        y: impl Into<Vector<'a, T>>,
        a: MatrixMut<'_, T>,
    ) -> Result<()> {
        self.outer_product(stream, false, alpha.into(), x.into(), y.into(), a)
    }

    /// `A += alpha * x * yᴴ`.
    pub fn gerc<'a, T: Number>(
        &self,
        stream: &Stream,
        alpha: impl Into<Scalar<'a, T>>,
        x: impl Into<Vector<'a, T>>,
        y: impl Into<Vector<'a, T>>,
        a: MatrixMut<'_, T>,
    ) -> Result<()> {
        self.outer_product(stream, true, alpha.into(), x.into(), y.into(), a)
    }

    /// `A += alpha * x * xᵀ`, for a symmetric `A`.
    #[doc(alias = "spr")]
    pub fn syr<'a, T: Number>(
        &self,
        stream: &Stream,
        alpha: impl Into<Scalar<'a, T>>,
        x: impl Into<Vector<'a, T>>,
        a: TriangleMut<'_, T>,
    ) -> Result<()> {
        self.update(stream, "syr", alpha.into(), x.into(), None, a)
    }

    /// `A += alpha * x * xᴴ`, for a Hermitian `A`.
    #[doc(alias = "hpr")]
    pub fn her<'a, T: Number>(
        &self,
        stream: &Stream,
        alpha: impl Into<Scalar<'a, T::Real>>,
        x: impl Into<Vector<'a, T>>,
        a: TriangleMut<'_, T>,
    ) -> Result<()> {
        self.update(stream, "her", alpha.into(), x.into(), None, a)
    }

    /// `A += alpha * (x * yᵀ + y * xᵀ)`, for a symmetric `A`.
    #[doc(alias = "spr2")]
    pub fn syr2<'a, T: Number>(
        &self,
        stream: &Stream,
        alpha: impl Into<Scalar<'a, T>>,
        x: impl Into<Vector<'a, T>>,
        y: impl Into<Vector<'a, T>>,
        a: TriangleMut<'_, T>,
    ) -> Result<()> {
        self.update(stream, "syr2", alpha.into(), x.into(), Some(y.into()), a)
    }

    /// `A += alpha * x * yᴴ + conj(alpha) * y * xᴴ`, for a Hermitian `A`.
    #[doc(alias = "hpr2")]
    pub fn her2<'a, T: Number>(
        &self,
        stream: &Stream,
        alpha: impl Into<Scalar<'a, T>>,
        x: impl Into<Vector<'a, T>>,
        y: impl Into<Vector<'a, T>>,
        a: TriangleMut<'_, T>,
    ) -> Result<()> {
        self.update(stream, "her2", alpha.into(), x.into(), Some(y.into()), a)
    }

    fn outer_product<T: Number>(
        &self,
        stream: &Stream,
        conjugate: bool,
        alpha: Scalar<'_, T>,
        x: Vector<'_, T>,
        y: Vector<'_, T>,
        mut a: MatrixMut<'_, T>,
    ) -> Result<()> {
        sizes_agree(
            a.shape.size() == (x.len(), y.len()),
            if conjugate { "gerc" } else { "ger" },
            "an m x n matrix A, x of length m and y of length n",
            &[("A", &a.shape), ("x", &x.steps), ("y", &y.steps)],
        )?;
        let conjugate = conjugate && T::COMPLEX;
        if a.shape.is_row_major() {
            // Aᵀ += alpha * conj(y) * xᵀ
            let spare = &mut None;
            let y = match conjugate {
                true => self.conjugated_vector(stream, y, spare)?,
                false => y,
            };
            return self.outer_product(stream, false, alpha, y, x, a.t());
        }
        let ([m, n, lda], incx, incy) = (a.shape.blas(), x.steps.inc(), y.steps.inc());
        let mut call = self.call(stream).wide(true);
        let (alpha, a) = (call.scalar(&alpha)?, call.write(&mut a)?);
        let (x, y) = (call.read(&x)?, call.read(&y)?);
        // SAFETY: the sizes agree, and only complex numbers are conjugated.
        call.run_unless(m == 0 || n == 0, |handle| unsafe {
            routine!(
                T,
                if conjugate [cublasCgerc_v2_64, cublasZgerc_v2_64]
                else [cublasSger_v2_64, cublasDger_v2_64, cublasCgeru_v2_64, cublasZgeru_v2_64]
                (handle, m, n, alpha.cast(), x.cast(), incx, y.cast(), incy, a.cast(), lda)
            )
        })
    }

    /// Runs `routine`, which is of rank 2 if there is a `y`. `A` is the type of its `alpha`.
    fn update<A: Pod, T: Number>(
        &self,
        stream: &Stream,
        routine: &str,
        alpha: Scalar<'_, A>,
        x: Vector<'_, T>,
        y: Option<Vector<'_, T>>,
        mut a: TriangleMut<'_, T>,
    ) -> Result<()> {
        let (rank_two, y) = (y.is_some(), y.unwrap_or(x));
        let operands = [
            ("A", &a.shape as _),
            ("x", &x.steps as _),
            ("y", &y.steps as _),
        ];
        sizes_agree(
            a.shape.size() == (x.len(), x.len()) && x.len() == y.len(),
            routine,
            "an n x n matrix A and vectors of length n",
            &operands[..2 + usize::from(rank_two)],
        )?;
        let hermitian = T::COMPLEX && routine.starts_with("he");
        if !hermitian {
            check_symmetric_storage::<T>(routine, a.shape.storage)?;
        }
        // Transposing either Hermitian update conjugates its vectors and exchanges them.
        let [spare_x, spare_y] = &mut [None, None];
        let (x, y) = if hermitian && a.shape.is_row_major() {
            let x = self.conjugated_vector(stream, x, spare_x)?;
            match rank_two {
                true => (self.conjugated_vector(stream, y, spare_y)?, x),
                false => (x, x),
            }
        } else {
            (x, y)
        };
        let (fill, [n, _, lda], packed) = (a.fill(), a.blas(), a.shape.storage == Storage::Packed);
        let (incx, incy) = (x.steps.inc(), y.steps.inc());
        let mut call = self.call(stream);
        let (alpha, a) = (call.scalar(&alpha)?, call.write(&mut a)?);
        let (x, y) = (call.read(&x)?, call.read(&y)?);
        // SAFETY: the sizes agree, and a mutable triangle is full or packed. Only complex numbers
        // reach the Hermitian routines, and only real ones the packed symmetric routines.
        call.run_unless(n == 0, |handle| unsafe {
            match (rank_two, packed) {
                (false, false) => routine!(
                    T,
                    if hermitian [cublasCher_v2_64, cublasZher_v2_64]
                    else [cublasSsyr_v2_64, cublasDsyr_v2_64, cublasCsyr_v2_64, cublasZsyr_v2_64]
                    (handle, fill, n, alpha.cast(), x.cast(), incx, a.cast(), lda)
                ),
                (false, true) => routine!(
                    T,
                    if hermitian [cublasChpr_v2_64, cublasZhpr_v2_64]
                    else [cublasSspr_v2_64, cublasDspr_v2_64]
                    (handle, fill, n, alpha.cast(), x.cast(), incx, a.cast())
                ),
                (true, false) => routine!(
                    T,
                    if hermitian [cublasCher2_v2_64, cublasZher2_v2_64]
                    else [cublasSsyr2_v2_64, cublasDsyr2_v2_64, cublasCsyr2_v2_64, cublasZsyr2_v2_64]
                    (handle, fill, n, alpha.cast(), x.cast(), incx, y.cast(), incy, a.cast(), lda)
                ),
                (true, true) => routine!(
                    T,
                    if hermitian [cublasChpr2_v2_64, cublasZhpr2_v2_64]
                    else [cublasSspr2_v2_64, cublasDspr2_v2_64]
                    (handle, fill, n, alpha.cast(), x.cast(), incx, y.cast(), incy, a.cast())
                ),
            }
        })
    }
}
