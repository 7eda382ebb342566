//! Symmetric and Hermitian eigenproblems, standard and generalised.

use cuda_blas::internal::{self, Cause, Part};
use cuda_blas::{Element, MatrixBuffer, Number, Side, TriangleBatch};
use cuda_driver::{DeviceBuffer, DeviceSlice, Result, Stream, refuse};
use cuda_sys::cusolver;
use cuda_sys::driver::CU_STREAM_PER_THREAD;

use crate::call::check_not_capturing;
use crate::cholesky::LOWER;
use crate::options::{JacobiSettings, Route};
use crate::{Options, Solver, Vectors};

/// The real eigenvalues of one Hermitian problem or each of a batch, and their vectors.
///
/// ```no_run
/// # use cuda_solver::{Layout, Matrix, Solver};
/// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
/// # let solver = Solver::new(stream.context())?;
/// let values = stream.upload(&[5.0, 0.0, 0.0, -1.0])?;
/// let a = Matrix::new(&values, 2, 2, Layout::RowMajor)?;
/// let eigen = solver.hermitian_eigen(&stream, a.lower())?;
/// assert_eq!(stream.download(eigen.values())?, [-1.0, 5.0]);
/// let lowest = eigen.vectors().matrix(0)?.column(0)?;
/// # Ok::<(), cuda_driver::Error>(())
/// ```
#[derive(Debug)]
pub struct HermitianEigen<T: Number> {
    values: DeviceBuffer<T::Real>,
    vectors: MatrixBuffer<T>,
}

impl<T: Number> HermitianEigen<T> {
    /// The eigenvalues, in ascending order, for one matrix after another.
    pub fn values(&self) -> DeviceSlice<'_, T::Real> {
        self.values.slice(..)
    }

    /// The eigenvectors, as orthonormal columns. In a generalised problem, `Xᴴ B X` is the identity.
    pub fn vectors(&self) -> &MatrixBuffer<T> {
        &self.vectors
    }

    /// The values and the vectors, to keep.
    pub fn into_parts(self) -> (DeviceBuffer<T::Real>, MatrixBuffer<T>) {
        (self.values, self.vectors)
    }
}

/// # Symmetric and Hermitian eigenproblems
impl Solver {
    /// Solves `A x = λ x` for the Hermitian, or real symmetric, matrix of which `a` is either
    /// triangle. [`HermitianEigen`] has an example.
    #[doc(alias = "syevd", alias = "heevd", alias = "eigh")]
    pub fn hermitian_eigen<'a, T: Number>(
        &self,
        stream: &Stream,
        a: impl Into<TriangleBatch<'a, T>>,
    ) -> Result<HermitianEigen<T>> {
        self.hermitian_eigen_with(stream, a, Options::new())
    }

    /// The eigenvalues alone, in ascending order, for one matrix after another.
    #[doc(alias = "eigvalsh")]
    pub fn hermitian_eigenvalues<'a, T: Number>(
        &self,
        stream: &Stream,
        a: impl Into<TriangleBatch<'a, T>>,
    ) -> Result<DeviceBuffer<T::Real>> {
        let options = Options::new().vectors(Vectors::None);
        Ok(self.hermitian_eigen_with(stream, a, options)?.values)
    }

    /// [`hermitian_eigen`](Self::hermitian_eigen), without vectors or by another method.
    #[doc(alias = "syevj", alias = "heevj", alias = "syevjBatched")]
    pub fn hermitian_eigen_with<'a, T: Number>(
        &self,
        stream: &Stream,
        a: impl Into<TriangleBatch<'a, T>>,
        options: Options,
    ) -> Result<HermitianEigen<T>> {
        check_not_capturing(stream, "hermitian_eigen")?;
        self.checked(stream, "hermitian_eigen", |solver| {
            let a = internal::take_triangle(&solver.blas, stream, a.into(), Part::Hermitian)?;
            solver.diagonalize(stream, a, &options)
        })
    }

    /// Solves `A x = λ B x` for a Hermitian `A` and a positive definite `B`, each given by a triangle.
    /// A single `B` serves every `A` of a batch.
    ///
    /// ```no_run
    /// # use cuda_solver::{Layout, Matrix, Solver};
    /// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
    /// # let solver = Solver::new(stream.context())?;
    /// let (k, m) = (stream.upload(&[2.0, -1.0, -1.0, 2.0])?, stream.upload(&[1.0, 0.0, 0.0, 3.0])?);
    /// let view = |values| Matrix::new(values, 2, 2, Layout::RowMajor);
    /// let modes = solver.generalized_eigen(&stream, view(&k)?.lower(), view(&m)?.lower())?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "sygvd", alias = "hegvd")]
    pub fn generalized_eigen<'a, T: Number>(
        &self,
        stream: &Stream,
        a: impl Into<TriangleBatch<'a, T>>,
        b: impl Into<TriangleBatch<'a, T>>,
    ) -> Result<HermitianEigen<T>> {
        self.generalized_eigen_with(stream, a, b, Options::new())
    }

    /// [`generalized_eigen`](Self::generalized_eigen), without vectors or by another method.
    #[doc(alias = "sygvj", alias = "hegvj")]
    pub fn generalized_eigen_with<'a, T: Number>(
        &self,
        stream: &Stream,
        a: impl Into<TriangleBatch<'a, T>>,
        b: impl Into<TriangleBatch<'a, T>>,
        options: Options,
    ) -> Result<HermitianEigen<T>> {
        check_not_capturing(stream, "generalized_eigen")?;
        let (a, b) = (a.into(), b.into());
        self.checked(stream, "generalized_eigen", |solver| {
            let (blas, left, right) = (&solver.blas, a.into_batch()?, b.into_batch()?);
            let (n, count) = (internal::order(&left)?, left.count());
            if (right.rows(), right.columns()) != (n, n) || ![1, count].contains(&right.count()) {
                refuse!(
                    "B must be as large as A, and given once or as often: A is {count} times {n} x {n}, \
                     but B is {} times {} x {}",
                    right.count(), right.rows(), right.columns()
                );
            }
            // With B = L Lᴴ, the matrix L⁻¹ A L⁻ᴴ has the same values, and the vectors Lᴴ x. These
            // steps are `sygvd`'s, which has neither a batched nor a 64-bit form.
            let cholesky = solver.cholesky(stream, b)?;
            let lower = cholesky.lower().batch().lower();
            let mut a = internal::take_triangle(blas, stream, a, Part::Hermitian)?;
            blas.trsm_batched(stream, Side::Left, T::ONE, lower, a.batch_mut())?;
            blas.trsm_batched(stream, Side::Right, T::ONE, lower.h(), a.batch_mut())?;
            // This copy keeps an overflow, or a failed factorisation, from the eigensolver.
            a = internal::take_again(blas, stream, a.batch(), Part::Hermitian)?;
            let mut eigen = solver.diagonalize(stream, a, &options)?;
            blas.trsm_batched(stream, Side::Left, T::ONE, lower.h(), eigen.vectors.batch_mut())?;
            Ok(eigen)
        })
    }

    pub(crate) fn check_syevd(&self, stream: &Stream, order: usize) -> Result<()> {
        self.release()
            .check_syevd(order, stream.as_raw() == CU_STREAM_PER_THREAD)
    }

    fn diagonalize<T: Number>(
        &self,
        stream: &Stream,
        mut a: MatrixBuffer<T>,
        options: &Options,
    ) -> Result<HermitianEigen<T>> {
        let (n, route) = (a.rows(), options.route((a.rows(), a.rows()), a.count())?);
        let exponents = self.normalize(stream, &mut a)?;
        let mut eigen = HermitianEigen {
            values: internal::diagonals(stream, &a)?,
            vectors: a,
        };
        match route {
            _ if eigen.vectors.is_empty() => {}
            Route::Reduction => self.syevd(stream, &mut eigen, options)?,
            _ => self.syevj(stream, &mut eigen, options, route == Route::BatchedJacobi)?,
        }
        self.denormalize(stream, eigen.values.slice_mut(..), &exponents)?;
        if options.vectors == Vectors::None {
            eigen.vectors = MatrixBuffer::alloc(stream, n, 0, eigen.vectors.count())?;
        }
        Ok(eigen)
    }

    fn syevd<T: Number>(
        &self,
        stream: &Stream,
        eigen: &mut HermitianEigen<T>,
        options: &Options,
    ) -> Result<()> {
        self.check_syevd(stream, eigen.vectors.rows())?;
        let (n, mode) = (eigen.vectors.rows() as i64, options.mode());
        let (number, real) = (T::raw_type(), T::Real::raw_type());
        let mut call = self.call::<T>(stream, eigen.vectors.count());
        let (a, values) = (
            call.write(eigen.vectors.as_slice_mut())?,
            call.write(&mut eigen.values)?,
        );
        call.run(
            Cause::NoConvergence,
            // SAFETY: it writes only the sizes.
            &|turn, needs| unsafe {
                generic! { cusolverDnXsyevd_bufferSize(
                    turn.handle, turn.params, mode, LOWER, n, number, turn.of(a), n, real,
                    turn.of(values), number, &mut needs.device_bytes, &mut needs.host_bytes
                ) }
            },
            // SAFETY: each matrix is `n` x `n`, with room for `n` values.
            &|turn, needs| unsafe {
                generic! { cusolverDnXsyevd(
                    turn.handle, turn.params, mode, LOWER, n, number, turn.of(a), n, real,
                    turn.of(values), number, turn.device, needs.device_bytes, turn.host,
                    needs.host_bytes, turn.info
                ) }
            },
        )
    }

    fn syevj<T: Number>(
        &self,
        stream: &Stream,
        eigen: &mut HermitianEigen<T>,
        options: &Options,
        batched: bool,
    ) -> Result<()> {
        // SAFETY: these are the functions of one record.
        let settings = unsafe {
            JacobiSettings::new(
                options,
                cusolver::cusolverDnCreateSyevjInfo,
                cusolver::cusolverDnDestroySyevjInfo,
                cusolver::cusolverDnXsyevjSetTolerance,
                cusolver::cusolverDnXsyevjSetMaxSweeps,
            )
        }?;
        let (n, mode) = (eigen.vectors.rows() as i32, options.mode());
        let mut call = self
            .call::<T>(stream, eigen.vectors.count())
            .batched(batched);
        let (a, values) = (
            call.write(eigen.vectors.as_slice_mut())?,
            call.write(&mut eigen.values)?,
        );
        call.run(
            Cause::NoConvergence,
            // SAFETY: they write only the size.
            &|turn, needs| unsafe {
                match batched {
                    true => routine! {
                        T, [cusolverDnSsyevjBatched_bufferSize, cusolverDnDsyevjBatched_bufferSize,
                            cusolverDnCheevjBatched_bufferSize, cusolverDnZheevjBatched_bufferSize](
                            turn.handle, mode, LOWER, n, turn.of(a), n, turn.of(values),
                            &mut needs.elements, settings.raw, turn.len
                        )
                    },
                    false => routine! {
                        T, [cusolverDnSsyevj_bufferSize, cusolverDnDsyevj_bufferSize,
                            cusolverDnCheevj_bufferSize, cusolverDnZheevj_bufferSize](
                            turn.handle, mode, LOWER, n, turn.of(a), n, turn.of(values),
                            &mut needs.elements, settings.raw
                        )
                    },
                }
            },
            // SAFETY: each matrix is `n` x `n`, with room for `n` values.
            &|turn, needs| unsafe {
                match batched {
                    true => routine! {
                        T, [cusolverDnSsyevjBatched, cusolverDnDsyevjBatched,
                            cusolverDnCheevjBatched, cusolverDnZheevjBatched](
                            turn.handle, mode, LOWER, n, turn.of(a), n, turn.of(values),
                            turn.device.cast(), needs.elements, turn.info, settings.raw, turn.len
                        )
                    },
                    false => routine! {
                        T, [cusolverDnSsyevj, cusolverDnDsyevj, cusolverDnCheevj, cusolverDnZheevj](
                            turn.handle, mode, LOWER, n, turn.of(a), n, turn.of(values),
                            turn.device.cast(), needs.elements, turn.info, settings.raw
                        )
                    },
                }
            },
        )
    }
}
