//! Cholesky's factorisation.

use cuda_blas::internal::{self, Cause, Part};
use cuda_blas::{Batch, MatrixBuffer, Number, Side, TriangleBatch};
use cuda_driver::{Result, Stream};
use cuda_sys::cusolver::cublasFillMode_t;

use crate::Solver;

/// The triangle that cuSOLVER is told to read.
pub(crate) const LOWER: cublasFillMode_t = cublasFillMode_t::CUBLAS_FILL_MODE_LOWER;

/// `A = L Lᴴ`, for one positive definite matrix or each of a batch.
///
/// ```no_run
/// # use cuda_solver::{Layout, Matrix, Solver};
/// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
/// # let solver = Solver::new(stream.context())?;
/// let values = stream.upload(&[4.0, 2.0, 2.0, 2.0])?;
/// let a = Matrix::new(&values, 2, 2, Layout::RowMajor)?;
/// let cholesky = solver.cholesky(&stream, a.lower())?;
/// assert_eq!(cholesky.lower().to_vec(&stream, Layout::RowMajor)?, [2.0, 0.0, 1.0, 1.0]);
/// let x = cholesky.solve(&solver, &stream, &stream.upload(&[6.0, 4.0])?)?;
/// # Ok::<(), cuda_driver::Error>(())
/// ```
#[derive(Debug)]
pub struct Cholesky<T>(MatrixBuffer<T>);

impl<T: Number> Cholesky<T> {
    /// `L`, with zeros above the diagonal.
    pub fn lower(&self) -> &MatrixBuffer<T> {
        &self.0
    }

    /// [`lower`](Self::lower), to keep.
    pub fn into_lower(self) -> MatrixBuffer<T> {
        self.0
    }

    /// The `X` of `A X = B`, with `B` as for [`Lu::solve`](crate::Lu::solve).
    #[doc(alias = "potrs")]
    pub fn solve<'a>(
        &self,
        solver: &Solver,
        stream: &Stream,
        b: impl Into<Batch<'a, T>>,
    ) -> Result<MatrixBuffer<T>> {
        solver.checked(stream, "Cholesky::solve", |solver| {
            let size = (self.0.rows(), self.0.count());
            let x = internal::solutions(&solver.blas, stream, size, b.into())?;
            self.substitute(solver, stream, x)
        })
    }

    /// The whole inverse of `A`.
    #[doc(alias = "potri")]
    pub fn inverse(&self, solver: &Solver, stream: &Stream) -> Result<MatrixBuffer<T>> {
        let (n, count) = (self.0.rows(), self.0.count());
        let x = internal::identity(&solver.blas, stream, (n, n), count)?;
        self.substitute(solver, stream, x)
    }

    /// Unlike `potrsBatched`, two triangular solves take any number of columns.
    fn substitute(
        &self,
        solver: &Solver,
        stream: &Stream,
        mut x: MatrixBuffer<T>,
    ) -> Result<MatrixBuffer<T>> {
        let lower = self.0.batch().lower();
        for triangle in [lower, lower.h()] {
            let x = internal::sides_of(self.0.count(), &mut x)?;
            solver
                .blas
                .trsm_batched(stream, Side::Left, T::ONE, triangle, x)?;
        }
        Ok(x)
    }
}

/// # Cholesky
impl Solver {
    /// Factorises the Hermitian matrix of which `a` is either triangle. [`Cholesky`] has an example.
    ///
    /// # Errors
    /// If the matrix is not positive definite.
    #[doc(alias = "potrf", alias = "potrfBatched")]
    pub fn cholesky<'a, T: Number>(
        &self,
        stream: &Stream,
        a: impl Into<TriangleBatch<'a, T>>,
    ) -> Result<Cholesky<T>> {
        self.checked(stream, "cholesky", |solver| {
            let mut a =
                internal::take_triangle(&solver.blas, stream, a.into(), Part::HermitianLower)?;
            if a.is_empty() {
                return Ok(Cholesky(a));
            }
            match internal::suits_batch(a.count(), a.rows()) {
                true => solver.potrf_batched(stream, &mut a)?,
                false => solver.potrf(stream, &mut a)?,
            }
            // cuSOLVER may use the other triangle as workspace.
            internal::clear_above(&solver.blas, stream, &mut a)?;
            Ok(Cholesky(a))
        })
    }

    fn potrf<T: Number>(&self, stream: &Stream, a: &mut MatrixBuffer<T>) -> Result<()> {
        let (n, number) = (a.rows() as i64, T::raw_type());
        let mut call = self.call::<T>(stream, a.count());
        let a = call.write(a.as_slice_mut())?;
        call.run(
            Cause::Indefinite,
            // SAFETY: it writes only the sizes.
            &|turn, needs| unsafe {
                generic! { cusolverDnXpotrf_bufferSize(
                    turn.handle, turn.params, LOWER, n, number, turn.of(a), n, number,
                    &mut needs.device_bytes, &mut needs.host_bytes
                ) }
            },
            // SAFETY: each matrix is `n` x `n`.
            &|turn, needs| unsafe {
                generic! { cusolverDnXpotrf(
                    turn.handle, turn.params, LOWER, n, number, turn.of(a), n, number,
                    turn.device, needs.device_bytes, turn.host, needs.host_bytes, turn.info
                ) }
            },
        )
    }

    fn potrf_batched<T: Number>(&self, stream: &Stream, a: &mut MatrixBuffer<T>) -> Result<()> {
        let (n, table) = (
            a.rows() as i32,
            self.blas.addresses(stream, a.batch(), a.count())?,
        );
        let mut call = self.call::<T>(stream, a.count()).batched(true);
        call.write(a.as_slice_mut())?;
        let table = call.read(&table)?;
        // SAFETY: the table leads to the declared `n` x `n` matrices.
        call.run(Cause::Indefinite, &|_, _| Ok(()), &|turn, _| unsafe {
            routine! {
                T, [cusolverDnSpotrfBatched, cusolverDnDpotrfBatched,
                    cusolverDnCpotrfBatched, cusolverDnZpotrfBatched](
                    turn.handle, LOWER, n, turn.of(table), n, turn.info, turn.len
                )
            }
        })
    }
}
