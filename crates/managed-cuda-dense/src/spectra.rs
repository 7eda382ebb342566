//! Singular values and eigenvalues.

use faer::diag::DiagMut;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::svd::{self, ComputeSvdVectors};
use faer::traits::ComplexField;
use faer::{ColRef, Spec, c64};

use crate::{Failure, Job, Result, filled, matrix, matrix_mut, scratch};

pub(crate) fn svd<T: ComplexField>(
    job: Job,
    a: &[T],
    values: &mut [T],
    vectors: Option<[&mut [T]; 2]>,
) -> Result {
    let (m, n, par) = (job.rows, job.columns, job.par());
    let (u, v) = vectors
        .map(|[u, v]| (matrix_mut(u, m), matrix_mut(v, n)))
        .unzip();
    let [left, right] = [&u, &v].map(|side| match side {
        None => ComputeSvdVectors::No,
        Some(side) if side.ncols() == values.len() => ComputeSvdVectors::Thin,
        Some(_) => ComputeSvdVectors::Full,
    });
    let mut memory = scratch(svd::svd_scratch::<T>(
        m,
        n,
        left,
        right,
        par,
        Spec::default(),
    ))?;
    let (values, stack) = (DiagMut::from_slice_mut(values), MemStack::new(&mut memory));
    svd::svd(matrix(a, m), values, u, v, par, stack, Spec::default())
        .map_err(|_| Failure::NoConvergence)
}

pub(crate) fn wanted(vectors: bool) -> ComputeEigenvectors {
    match vectors {
        true => ComputeEigenvectors::Yes,
        false => ComputeEigenvectors::No,
    }
}

pub(crate) fn hermitian_eigen<T: ComplexField>(
    job: Job,
    a: &[T],
    values: &mut [T],
    vectors: Option<&mut [T]>,
) -> Result {
    let (n, par, wanted) = (job.rows, job.par(), wanted(vectors.is_some()));
    let mut memory = scratch(evd::self_adjoint_evd_scratch::<T>(
        n,
        wanted,
        par,
        Spec::default(),
    ))?;
    let (values, stack) = (DiagMut::from_slice_mut(values), MemStack::new(&mut memory));
    let vectors = vectors.map(|vectors| matrix_mut(vectors, n));
    evd::self_adjoint_evd(matrix(a, n), values, vectors, par, stack, Spec::default())
        .map_err(|_| Failure::NoConvergence)
}

fn eigen_scratch<T: ComplexField>(job: Job, vectors: bool) -> Result<MemBuffer> {
    let (left, right) = (wanted(false), wanted(vectors));
    scratch(evd::evd_scratch::<T>(
        job.rows,
        left,
        right,
        job.par(),
        Spec::default(),
    ))
}

pub(crate) fn complex_eigen(
    job: Job,
    a: &[c64],
    values: &mut [c64],
    mut vectors: Option<&mut [c64]>,
) -> Result {
    let (n, mut memory) = (job.rows, eigen_scratch::<c64>(job, vectors.is_some())?);
    values.fill(f64::NAN.into());
    evd::evd_cplx(
        matrix(a, n),
        DiagMut::from_slice_mut(values),
        None,
        vectors.as_deref_mut().map(|vectors| matrix_mut(vectors, n)),
        job.par(),
        MemStack::new(&mut memory),
        Spec::default(),
    )
    .map_err(|_| Failure::NoConvergence)?;
    finish(values, vectors.unwrap_or_default())
}

pub(crate) fn real_eigen(
    job: Job,
    a: &[f64],
    values: &mut [c64],
    vectors: Option<&mut [c64]>,
) -> Result {
    let (n, mut memory) = (job.rows, eigen_scratch::<f64>(job, vectors.is_some())?);
    let vectors = vectors.unwrap_or_default();
    let (mut re, mut im) = (filled(f64::NAN, n)?, filled(0.0, n)?);
    let mut packed = filled(0.0, vectors.len())?;
    evd::evd_real(
        matrix(a, n),
        DiagMut::from_slice_mut(&mut re),
        DiagMut::from_slice_mut(&mut im),
        None,
        (!vectors.is_empty()).then(|| matrix_mut(&mut packed, n)),
        job.par(),
        MemStack::new(&mut memory),
        Spec::default(),
    )
    .map_err(|_| Failure::NoConvergence)?;

    // For a conjugate pair, two columns hold the parts of the first one's vector.
    let mut column = 0;
    while column < n {
        let (is_pair, next) = (im[column] != 0.0 && column + 1 < n, column + 1);
        values[column] = c64::new(re[column], im[column]);
        if is_pair {
            values[next] = values[column].conj();
        }
        for at in column * n..vectors.len().min(next * n) {
            vectors[at] = packed[at].into();
            if is_pair {
                vectors[at].im = packed[at + n];
                vectors[at + n] = vectors[at].conj();
            }
        }
        column = next + usize::from(is_pair);
    }
    finish(values, vectors)
}

/// Gives the vectors length 1. faer reports no failure of its iteration, but leaves the values that
/// it has not found as they were, which is NaN.
fn finish(values: &[c64], vectors: &mut [c64]) -> Result {
    for vector in vectors.chunks_exact_mut(values.len()) {
        let length = ColRef::from_slice(vector).norm_l2();
        vector.iter_mut().for_each(|x| *x /= length);
    }
    let found = values.iter().chain(&*vectors).all(|x| x.is_finite());
    found.then_some(()).ok_or(Failure::NoConvergence)
}
