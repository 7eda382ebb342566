//! The factorisation of symmetric matrices that need not be definite.

use cuda_blas::internal::{self, Cause, Part};
use cuda_blas::{Batch, MatrixBuffer, Number, TriangleBatch};
use cuda_driver::{DeviceBuffer, DeviceSlice, Result, Stream};

use crate::Solver;
use crate::call::check_not_capturing;
use crate::cholesky::LOWER;
use crate::known_issues::MOST_FOR_SYTRS;

/// `P A Pᵀ = L D Lᵀ`, with Bunch and Kaufman's pivoting, for one symmetric matrix or each of a batch.
///
/// A complex matrix is taken as symmetric, not as Hermitian.
///
/// ```no_run
/// # use cuda_solver::{Layout, Matrix, Solver};
/// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
/// # let solver = Solver::new(stream.context())?;
/// let values = stream.upload(&[0.0, 1.0, 1.0, 0.0])?;
/// let ldl = solver.ldl(&stream, Matrix::new(&values, 2, 2, Layout::RowMajor)?.lower())?;
/// let x = ldl.solve(&solver, &stream, &stream.upload(&[3.0, 4.0])?)?;
/// assert_eq!(x.to_vec(&stream, Layout::RowMajor)?, [4.0, 3.0]);
/// # Ok::<(), cuda_driver::Error>(())
/// ```
#[derive(Debug)]
pub struct Ldl<T> {
    factors: MatrixBuffer<T>,
    /// They have been through [`sound`], since the library trusts them.
    pivots: DeviceBuffer<i64>,
}

impl<T: Number> Ldl<T> {
    /// `D`, whose blocks are 1 x 1 or 2 x 2, and the multipliers below it, as LAPACK's `sytrf` leaves
    /// them in a lower triangle.
    pub fn factors(&self) -> &MatrixBuffer<T> {
        &self.factors
    }

    /// The swaps of each matrix, as `sytrf` gives them: from 1, and negative in a 2 x 2 block.
    pub fn pivots(&self) -> DeviceSlice<'_, i64> {
        self.pivots.slice(..)
    }

    /// The `X` of `A X = B`, with `B` as for [`Lu::solve`](crate::Lu::solve).
    #[doc(alias = "sytrs")]
    pub fn solve<'a>(
        &self,
        solver: &Solver,
        stream: &Stream,
        b: impl Into<Batch<'a, T>>,
    ) -> Result<MatrixBuffer<T>> {
        check_not_capturing(stream, "Ldl::solve")?;
        solver.checked(stream, "Ldl::solve", |solver| {
            let size = (self.factors.rows(), self.factors.count());
            let x = internal::solutions(&solver.blas, stream, size, b.into())?;
            self.sytrs(solver, stream, x)
        })
    }

    /// The whole inverse of `A`.
    #[doc(alias = "sytri")]
    pub fn inverse(&self, solver: &Solver, stream: &Stream) -> Result<MatrixBuffer<T>> {
        check_not_capturing(stream, "Ldl::inverse")?;
        solver.checked(stream, "Ldl::inverse", |solver| {
            let (n, count) = (self.factors.rows(), self.factors.count());
            self.sytrs(
                solver,
                stream,
                internal::identity(&solver.blas, stream, (n, n), count)?,
            )
        })
    }

    fn sytrs(
        &self,
        solver: &Solver,
        stream: &Stream,
        mut x: MatrixBuffer<T>,
    ) -> Result<MatrixBuffer<T>> {
        if x.is_empty() {
            return Ok(x);
        }
        let b = internal::sides_of(self.factors.count(), &mut x)?;
        let (n, sides, number) = (b.rows() as i64, b.columns() as i64, T::raw_type());
        let mut call = solver.call::<T>(stream, self.factors.count());
        let (a, pivots) = (
            call.read(self.factors.as_slice())?,
            call.read(&self.pivots)?,
        );
        let b = call.write(b.into_slice())?;
        call.run(
            Cause::Singular,
            // SAFETY: it writes only the sizes.
            &|turn, needs| unsafe {
                generic! { cusolverDnXsytrs_bufferSize(
                    turn.handle, LOWER, n, sides.min(MOST_FOR_SYTRS), number, turn.of(a), n,
                    turn.of(pivots), number, turn.of(b), n, &mut needs.device_bytes, &mut needs.host_bytes
                ) }
            },
            &|turn, needs| {
                (0..sides).step_by(MOST_FOR_SYTRS as usize).try_for_each(|first| {
                    let panel = turn.of::<T>(b).wrapping_add((first * n) as usize);
                    // SAFETY: the sizes agree, the panel is inside `B`, and the pivots are sound.
                    unsafe {
                        generic! { cusolverDnXsytrs(
                            turn.handle, LOWER, n, MOST_FOR_SYTRS.min(sides - first), number, turn.of(a),
                            n, turn.of(pivots), number, panel.cast(), n, turn.device,
                            needs.device_bytes, turn.host, needs.host_bytes, turn.info
                        ) }
                    }
                })
            },
        )?;
        Ok(x)
    }
}

/// One matrix's pivots in 64 bits. After a zero pivot or an overflow they may be anything, and are then
/// replaced by ones that swap nothing.
fn sound(pivots: &[i32]) -> impl Iterator<Item = i64> {
    let inside = |pivot: i32| (1..=pivots.len()).contains(&(pivot.unsigned_abs() as usize));
    let mut runs = pivots.chunk_by(|a, b| a == b);
    let is_sound = runs.all(|run| inside(run[0]) && (run[0] > 0 || run.len() % 2 == 0));
    (pivots.iter().zip(1..)).map(move |(&pivot, row)| if is_sound { pivot.into() } else { row })
}

/// Where `D` lies in a batch of factors of order `n`: on the diagonals, and below them in each 2 x 2 block.
fn places_of_d(pivots: &[i64], n: usize) -> impl Iterator<Item = usize> {
    let mut opens_block = false;
    pivots.iter().enumerate().flat_map(move |(column, &pivot)| {
        opens_block = pivot < 0 && !opens_block;
        let diagonal = column * n + column % n;
        diagonal..=diagonal + usize::from(opens_block)
    })
}

/// # LDLᵀ
impl Solver {
    /// Factorises the symmetric matrix of which `a` is either triangle. [`Ldl`] has an example.
    ///
    /// # Errors
    /// If a pivot is exactly zero.
    #[doc(alias = "sytrf")]
    pub fn ldl<'a, T: Number>(
        &self,
        stream: &Stream,
        a: impl Into<TriangleBatch<'a, T>>,
    ) -> Result<Ldl<T>> {
        check_not_capturing(stream, "ldl")?;
        self.checked(stream, "ldl", |solver| {
            let mut factors =
                internal::take_triangle(&solver.blas, stream, a.into(), Part::Symmetric)?;
            if factors.is_empty() {
                let pivots = stream.alloc(0)?;
                return Ok(Ldl { factors, pivots });
            }
            // This keeps overflows, and so NaNs, out of the search for a pivot.
            let exponents = solver.normalize(stream, &mut factors)?;
            let mut pivots = stream.zeros(factors.rows() * factors.count())?;
            solver.sytrf(stream, &mut factors, &mut pivots)?;
            internal::clear_above(&solver.blas, stream, &mut factors)?;
            let pivots = stream.download(&pivots)?;
            let pivots: Vec<_> = pivots.chunks(factors.rows()).flat_map(sound).collect();
            let d = places_of_d(&pivots, factors.rows());
            solver.denormalize_at(stream, &mut factors, d, &exponents)?;
            let factors = internal::take_again(&solver.blas, stream, factors.batch(), Part::Whole)?;
            let pivots = stream.upload(&pivots)?;
            // `sytrs` swaps rows from the host, and can read the pivots before the stream has written them.
            stream.synchronize()?;
            Ok(Ldl { factors, pivots })
        })
    }

    fn sytrf<T: Number>(
        &self,
        stream: &Stream,
        a: &mut MatrixBuffer<T>,
        pivots: &mut DeviceBuffer<i32>,
    ) -> Result<()> {
        let (n, mut call) = (a.rows() as i32, self.call::<T>(stream, a.count()));
        let (a, pivots) = (call.write(a.as_slice_mut())?, call.write(pivots)?);
        call.run(
            Cause::Singular,
            // SAFETY: it writes only the size.
            &|turn, needs| unsafe {
                routine! {
                    T, [cusolverDnSsytrf_bufferSize, cusolverDnDsytrf_bufferSize,
                        cusolverDnCsytrf_bufferSize, cusolverDnZsytrf_bufferSize](
                        turn.handle, n, turn.of(a), n, &mut needs.elements
                    )
                }
            },
            // SAFETY: each matrix is `n` x `n`, with room for `n` pivots.
            &|turn, needs| unsafe {
                routine! {
                    T, [cusolverDnSsytrf, cusolverDnDsytrf, cusolverDnCsytrf, cusolverDnZsytrf](
                        turn.handle, LOWER, n, turn.of(a), n, turn.of(pivots), turn.device.cast(),
                        needs.elements, turn.info
                    )
                }
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pivots_that_lead_outside_the_matrix_swap_nothing() {
        let after = |pivots: [i32; 4]| sound(&pivots).collect::<Vec<_>>();
        assert_eq!(after([3, -4, -4, 4]), [3, -4, -4, 4]);
        assert_eq!(after([-4; 4]), [-4; 4]);
        for bad in [[2, 2, 0, 0], [5, 2, 3, 4], [2, 2, 3, -4], [i32::MIN; 4]] {
            assert_eq!(after(bad), [1, 2, 3, 4]);
        }
    }
}
