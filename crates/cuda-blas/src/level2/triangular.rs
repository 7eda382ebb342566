//! Multiplying and dividing a vector by a triangular matrix.

use cuda_driver::{Result, Stream};

use crate::error::sizes_agree;
use crate::view::Storage;
use crate::{Blas, Number, Triangle, VectorMut};

/// # Level 2: triangular matrices
impl Blas {
    /// `x = A * x`, for a triangular `A` that is full, banded or packed.
    #[doc(alias = "tbmv", alias = "tpmv")]
    pub fn trmv<'a, T: Number>(
        &self,
        stream: &Stream,
        a: Triangle<'_, T>,
        x: impl Into<VectorMut<'a, T>>,
    ) -> Result<()> {
        self.apply_triangle(stream, false, a, x.into())
    }

    /// `x = inverse(A) * x`, for a triangular `A` that is full, banded or packed. A singular `A`
    /// gives infinities or NaN, not an error.
    #[doc(alias = "tbsv", alias = "tpsv")]
    pub fn trsv<'a, T: Number>(
        &self,
        stream: &Stream,
        a: Triangle<'_, T>,
        x: impl Into<VectorMut<'a, T>>,
    ) -> Result<()> {
        self.apply_triangle(stream, true, a, x.into())
    }

    fn apply_triangle<T: Number>(
        &self,
        stream: &Stream,
        solve: bool,
        a: Triangle<'_, T>,
        x: VectorMut<'_, T>,
    ) -> Result<()> {
        sizes_agree(
            a.shape.size() == (x.len(), x.len()),
            if solve { "trsv" } else { "trmv" },
            "an n x n matrix A and x of length n",
            &[("A", &a.shape), ("x", &x.steps)],
        )?;
        if T::COMPLEX && a.shape.lacks_operation() {
            // conj(A) * x = conj(A * conj(x))
            self.while_conjugated(stream, x, |x| self.apply_stored(stream, solve, a, x))
        } else {
            self.apply_stored(stream, solve, a, x)
        }
    }

    fn apply_stored<T: Number>(
        &self,
        stream: &Stream,
        solve: bool,
        a: Triangle<'_, T>,
        mut x: VectorMut<'_, T>,
    ) -> Result<()> {
        let (fill, op, diag, storage) = (a.fill(), a.shape.operation(), a.diag(), a.shape.storage);
        let ([n, k, lda], inc) = (a.blas(), x.steps.inc());
        let mut call = self.call(stream);
        let (a, x) = (call.read(&a)?, call.write(&mut x)?);
        // SAFETY: the sizes agree, and each routine suits the matrix's storage.
        call.run_unless(n == 0, |handle| unsafe {
            match storage {
                Storage::Full => routine!(
                    T,
                    if solve [cublasStrsv_v2_64, cublasDtrsv_v2_64, cublasCtrsv_v2_64, cublasZtrsv_v2_64]
                    else [cublasStrmv_v2_64, cublasDtrmv_v2_64, cublasCtrmv_v2_64, cublasZtrmv_v2_64]
                    (handle, fill, op, diag, n, a.cast(), lda, x.cast(), inc)
                ),
                Storage::Band { .. } => routine!(
                    T,
                    if solve [cublasStbsv_v2_64, cublasDtbsv_v2_64, cublasCtbsv_v2_64, cublasZtbsv_v2_64]
                    else [cublasStbmv_v2_64, cublasDtbmv_v2_64, cublasCtbmv_v2_64, cublasZtbmv_v2_64]
                    (handle, fill, op, diag, n, k, a.cast(), lda, x.cast(), inc)
                ),
                Storage::Packed => routine!(
                    T,
                    if solve [cublasStpsv_v2_64, cublasDtpsv_v2_64, cublasCtpsv_v2_64, cublasZtpsv_v2_64]
                    else [cublasStpmv_v2_64, cublasDtpmv_v2_64, cublasCtpmv_v2_64, cublasZtpmv_v2_64]
                    (handle, fill, op, diag, n, a.cast(), x.cast(), inc)
                ),
            }
        })
    }
}
