//! LU, Cholesky and QR.

use faer::dyn_stack::MemStack;
use faer::linalg::cholesky::llt::factor as llt;
use faer::linalg::lu::partial_pivoting::factor as lu;
use faer::linalg::qr::no_pivoting::factor as qr;
use faer::linalg::{householder, triangular_solve};
use faer::traits::ComplexField;
use faer::traits::math_utils::{one, zero};
use faer::{Conj, Spec};

use crate::{Failure, Job, Result, Triangle, filled, matrix, matrix_mut, scratch};

pub(crate) fn lu<T: ComplexField>(
    job: Job,
    a: &mut [T],
    permutation: &mut [usize],
) -> Result<bool> {
    let (m, n, par) = (job.rows, job.columns, job.par());
    let needs = lu::lu_in_place_scratch::<usize, T>(m, n, par, Spec::default());
    let (mut memory, mut inverse) = (scratch(needs)?, filled(0, m)?);
    let (a, stack) = (matrix_mut(a, m), MemStack::new(&mut memory));
    let (swaps, _) = lu::lu_in_place(a, permutation, &mut inverse, par, stack, Spec::default());
    Ok(swaps.transposition_count % 2 == 1)
}

pub(crate) fn substitute<T: ComplexField>(job: Job, a: &[T], triangle: Triangle, b: &mut [T]) {
    let solve = match triangle {
        Triangle::Lower => triangular_solve::solve_lower_triangular_in_place_with_conj,
        Triangle::UnitLower => triangular_solve::solve_unit_lower_triangular_in_place_with_conj,
        Triangle::Upper => triangular_solve::solve_upper_triangular_in_place_with_conj,
    };
    let (a, b) = (matrix(a, job.rows), matrix_mut(b, job.rows));
    solve(a, Conj::No, b, job.par());
}

pub(crate) fn cholesky<T: ComplexField>(job: Job, a: &mut [T]) -> Result {
    let (n, par) = (job.rows, job.par());
    let mut memory = scratch(llt::cholesky_in_place_scratch::<T>(n, par, Spec::default()))?;
    let (a, stack) = (matrix_mut(a, n), MemStack::new(&mut memory));
    match llt::cholesky_in_place(a, Default::default(), par, stack, Spec::default()) {
        Ok(_) => Ok(()),
        Err(llt::LltError::NonPositivePivot { index }) => Err(Failure::Indefinite(index)),
    }
}

pub(crate) fn qr<T: ComplexField>(job: Job, a: &mut [T], q: &mut [T]) -> Result {
    let (m, n, par) = (job.rows, job.columns, job.par());
    let (steps, block) = (m.min(n), qr::recommended_block_size::<T>(m, n));
    let to_factorize = qr::qr_in_place_scratch::<T>(m, n, block, par, Spec::default());
    let to_apply = householder::apply_block_householder_sequence_on_the_left_in_place_scratch::<T>(
        m,
        block,
        q.len() / m,
    );
    let mut memory = scratch(to_factorize.or(to_apply))?;
    let (stack, mut scales) = (MemStack::new(&mut memory), filled(zero(), block * steps)?);
    let factors = matrix_mut(&mut scales, block);
    qr::qr_in_place(matrix_mut(a, m), factors, par, stack, Spec::default());

    q.fill(zero());
    q.iter_mut().step_by(m + 1).for_each(|x| *x = one());
    // From the last block back, the columns before a block are still the identity's, and it leaves them so.
    for first in (0..steps).step_by(block).rev() {
        let end = steps.min(first + block);
        householder::apply_block_householder_sequence_on_the_left_in_place_with_conj(
            matrix(a, m).get(first.., first..end),
            matrix(&scales, block).get(.., first..end),
            Conj::No,
            matrix_mut(q, m).get_mut(first.., first..),
            par,
            stack,
        );
    }
    Ok(())
}
