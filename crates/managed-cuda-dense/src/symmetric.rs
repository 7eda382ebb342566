//! The eigenproblem of a large real symmetric matrix.
//!
//! Most of its time goes to making the matrix tridiagonal. faer rewrites the rest of the matrix for each
//! column. Here, as in LAPACK, a column only reads it, and a panel of columns then updates it by one product.

use faer::diag::{DiagMut, DiagRef};
use faer::dyn_stack::MemStack;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::matmul::{dot, matmul};
use faer::linalg::qr::no_pivoting::factor::recommended_block_size;
use faer::linalg::{evd, householder};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::traits::pulp::{Arch, Simd, WithSimd};
use faer::{Accum, ColMut, ColRef, Conj, Par, Spec};
use rayon::prelude::*;

use crate::{Failure, Job, Result, filled, matrix, matrix_mut, scratch, spectra};

/// Below this order the matrix fits a near cache, and faer's way is as quick.
const LEAST_ORDER: usize = 160;
/// The columns of a panel.
const PANEL: usize = 32;
/// The fewest elements that are worth a thread, in a product with a vector.
const LEAST_SHARE: usize = 1 << 16;

pub(crate) fn eigen(
    job: Job,
    a: &mut [f64],
    values: &mut [f64],
    vectors: Option<&mut [f64]>,
) -> Result {
    let (n, par) = (job.rows, job.par());
    if n < LEAST_ORDER {
        return spectra::hermitian_eigen(job, a, values, vectors);
    }
    let scales = tridiagonalize(job, a)?;
    let band = |below: usize| {
        a[below..]
            .iter()
            .step_by(n + 1)
            .copied()
            .collect::<Vec<_>>()
    };
    let wanted = spectra::wanted(vectors.is_some());
    let mut memory = scratch(evd::self_adjoint_evd_scratch::<f64>(
        n,
        wanted,
        par,
        Spec::default(),
    ))?;
    let (stack, mut vectors) = (
        MemStack::new(&mut memory),
        vectors.map(|it| matrix_mut(it, n)),
    );
    evd::tridiagonal_self_adjoint_evd(
        DiagRef::from_slice(&band(0)),
        DiagRef::from_slice(&band(1)),
        DiagMut::from_slice_mut(values),
        vectors.rb_mut(),
        par,
        stack,
        Spec::default(),
    )
    .map_err(|_| Failure::NoConvergence)?;
    let Some(vectors) = vectors else {
        return Ok(());
    };

    let (block, reflections) = (
        recommended_block_size::<f64>(n, n),
        matrix(a, n).get(1.., ..n - 1),
    );
    let mut factors = filled(0.0, block * (n - 1))?;
    for (index, factor) in factors.chunks_mut(block * block).enumerate() {
        let (first, len) = (index * block, factor.len() / block);
        (0..len).for_each(|k| factor[k * block + k] = scales[first + k]);
        let (factor, own) = (
            matrix_mut(factor, block),
            reflections.get(first.., first..first + len),
        );
        householder::upgrade_householder_factor(factor.get_mut(..len, ..), own, len, 1, par);
    }
    householder::apply_block_householder_sequence_on_the_left_in_place_with_conj(
        reflections,
        matrix(&factors, block),
        Conj::No,
        vectors.get_mut(1.., ..),
        par,
        stack,
    );
    Ok(())
}

/// Makes the lower triangle tridiagonal by reflections `I - v vᵀ / scale`, and returns their scales. Each
/// `v` starts with a 1, and the rest of it is left below the band.
fn tridiagonalize(job: Job, a: &mut [f64]) -> Result<Vec<f64>> {
    let (n, mut scales) = (job.rows, filled(0.0, job.rows - 1)?);
    // A reflection takes `v wᵀ + w vᵀ` from the matrix. With the columns v, w, ... on the left and
    // w, v, ... on the right, `left rightᵀ` is what the panel has yet to take.
    let (mut left, mut right) = (filled(0.0, 2 * PANEL * n)?, filled(0.0, 2 * PANEL * n)?);
    let (mut left, mut right) = (matrix_mut(&mut left, n), matrix_mut(&mut right, n));
    let (mut v, mut sums) = (filled(0.0, n)?, filled(0.0, job.threads.max(1) * n)?);
    for first in (0..n - 1).step_by(PANEL) {
        let end = (n - 1).min(first + PANEL);
        for column in first..end {
            let (done, next) = (2 * (column - first), column + 1);
            let (own, rest) = a[column * n + column..].split_at_mut(n - column);
            let (owed, across) = (
                left.rb().get(column.., ..done),
                right.rb().get(column, ..done),
            );
            matmul(
                ColMut::from_slice_mut(own),
                Accum::Add,
                owed,
                across.transpose(),
                -1.0,
                Par::Seq,
            );
            let (head, tail) = own[1..].split_first_mut().expect("a row below");
            let scale =
                householder::make_householder_in_place(head, ColMut::from_slice_mut(tail)).tau;
            let v = &mut v[next..];
            (scales[column], v[0]) = (scale, 1.0);
            v[1..].copy_from_slice(tail);

            let mut w = ColMut::from_slice_mut(symmetric_product(job, &rest[next..], v, &mut sums));
            let (v, mut weights) = (ColRef::from_slice(v), [0.0; 2 * PANEL]);
            let mut weights = ColMut::from_slice_mut(&mut weights[..done]);
            matmul(
                weights.rb_mut(),
                Accum::Replace,
                right.rb().get(next.., ..done).transpose(),
                v,
                1.0,
                Par::Seq,
            );
            matmul(
                w.rb_mut(),
                Accum::Add,
                left.rb().get(next.., ..done),
                weights.rb(),
                -1.0,
                Par::Seq,
            );
            let inverse = scale.recip();
            let along = dot::inner_prod(v.transpose(), Conj::No, w.rb(), Conj::No) * inverse / 2.0;
            (w.rb_mut().iter_mut().zip(v.iter()))
                .for_each(|(w, v)| *w = (*w - along * v) * inverse);
            for (offset, vector) in [v, w.rb()].into_iter().enumerate() {
                left.rb_mut()
                    .get_mut(next.., done + offset)
                    .copy_from(vector);
                right
                    .rb_mut()
                    .get_mut(next.., done + 1 - offset)
                    .copy_from(vector);
            }
        }
        let done = 2 * (end - first);
        triangular::matmul(
            matrix_mut(a, n).get_mut(end.., end..),
            BlockStructure::TriangularLower,
            Accum::Add,
            left.rb().get(end.., ..done),
            BlockStructure::Rectangular,
            right.rb().get(end.., ..done).transpose(),
            BlockStructure::Rectangular,
            -1.0,
            job.par(),
        );
    }
    Ok(scales)
}

/// `A x`, for the symmetric matrix whose lower triangle starts `a`, with the job's rows between its
/// columns. Each thread sums an equal share of the triangle into its own part of `sums`.
fn symmetric_product<'a>(job: Job, a: &[f64], x: &[f64], sums: &'a mut [f64]) -> &'a mut [f64] {
    let (len, pitch) = (x.len(), job.rows);
    let shares = job.threads.min(len * len / 2 / LEAST_SHARE).max(1);
    let start =
        |share: usize| len - (len as f64 * (1.0 - share as f64 / shares as f64).sqrt()) as usize;
    let sum = |(share, y): (usize, &mut [f64])| {
        let (first, end) = (start(share), start(share + 1));
        y.fill(0.0);
        let (a, x, y) = (&a[first * (pitch + 1)..], &x[first..], &mut y[first..]);
        Arch::new().dispatch(Columns {
            a,
            pitch,
            count: end - first,
            backward: len % 2 == 1,
            x,
            y,
        });
    };
    match shares {
        1 => sum((0, &mut sums[..len])),
        _ => sums[..shares * len]
            .par_chunks_mut(len)
            .enumerate()
            .for_each(sum),
    }
    let (total, others) = sums[..shares * len].split_at_mut(len);
    for other in others.chunks_exact(len) {
        (total.iter_mut().zip(other)).for_each(|(total, other)| *total += other);
    }
    total
}

/// Adds to `y` what the first `count` columns of a lower triangle, and their mirror images, make of `x`.
struct Columns<'a> {
    a: &'a [f64],
    pitch: usize,
    count: usize,
    /// Every other product starts where the last one ended, with columns that are still in the cache.
    backward: bool,
    x: &'a [f64],
    y: &'a mut [f64],
}

impl WithSimd for Columns<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        /// The columns that share one pass over `x` and `y`.
        const GROUP: usize = 4;
        let Self {
            a,
            pitch,
            count,
            backward,
            x,
            y,
        } = self;
        let groups = count.div_ceil(GROUP);
        for turn in 0..groups {
            let first = GROUP * if backward { groups - 1 - turn } else { turn };
            let end = count.min(first + GROUP);
            // Whole groups have vectors below their top rows, which take any odd elements too.
            let top = match end - first {
                GROUP => end + (x.len() - end) % S::F64_LANES,
                _ => x.len(),
            };
            for j in first..end {
                y[j] += a[j * pitch + j] * x[j];
                for i in j + 1..top {
                    y[i] += a[j * pitch + i] * x[j];
                    y[j] += a[j * pitch + i] * x[i];
                }
            }
            if top == x.len() {
                continue;
            }
            let (xs, ys) = (
                S::as_simd_f64s(&x[top..]).0,
                S::as_mut_simd_f64s(&mut y[top..]).0,
            );
            let mut columns = [xs; GROUP];
            let (mut factors, mut dots) =
                ([simd.splat_f64s(0.0); GROUP], [simd.splat_f64s(0.0); GROUP]);
            for k in 0..GROUP {
                columns[k] = &S::as_simd_f64s(&a[(first + k) * pitch + top..]).0[..xs.len()];
                factors[k] = simd.splat_f64s(x[first + k]);
            }
            for (at, (y, &x)) in ys.iter_mut().zip(xs).enumerate() {
                let mut sum = *y;
                for k in 0..GROUP {
                    sum = simd.mul_add_e_f64s(columns[k][at], factors[k], sum);
                    dots[k] = simd.mul_add_e_f64s(columns[k][at], x, dots[k]);
                }
                *y = sum;
            }
            for k in 0..GROUP {
                y[first + k] += simd.reduce_sum_f64s(dots[k]);
            }
        }
    }
}
