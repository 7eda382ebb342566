//! Factorisations of one large matrix and of many small ones, and conjugate gradients, on any device.

use benchmarks::{Bench, Result, Row, TargetRatio, ensure_close};
use cuda_array::linalg::{Iteration, SparseArray};
use cuda_array::{AnyArray, Array, ArrayDevice, Keep, eval_all};

type Matrices = Array<f32>;

/// A factorisation, as the factors that give the matrix back. A flag says that one is transposed, and a
/// factor with one axis fewer is a diagonal.
type Factors = Vec<(Matrices, bool)>;

fn general(device: &ArrayDevice, shape: &[usize]) -> Result<Matrices> {
    Ok(Array::normal(device, shape, 1)?.eval()?)
}

fn positive_definite(device: &ArrayDevice, shape: &[usize]) -> Result<Matrices> {
    let (a, n) = (general(device, shape)?, shape[shape.len() - 1]);
    let index = Array::<f32>::arange(a.device(), 0.0, n as f32, 1.0)?;
    let shift = index.insert_axis(1)?.equal(&index)?.cast::<f32>() * n as f32;
    Ok((a.matmul(&a.adjoint()?)? + shift).eval()?)
}

/// The product of the last of some `n` x `n` matrices and a vector.
fn times(matrices: &Matrices, transposed: bool, vector: &[f64]) -> Result<Vec<f64>> {
    let (all, n) = (matrices.to_vec()?, vector.len());
    let last = &all[all.len() - n * n..];
    let mut product = vec![0.0; n];
    for (at, &element) in last.iter().enumerate() {
        let (i, j) = if transposed {
            (at % n, at / n)
        } else {
            (at / n, at % n)
        };
        product[i] += f64::from(element) * vector[j];
    }
    Ok(product)
}

/// The last `n` elements.
fn tail(array: &Matrices, n: usize) -> Result<Vec<f64>> {
    Ok(array.to_vec()?[array.len() - n..]
        .iter()
        .map(|&x| x.into())
        .collect())
}

pub(crate) fn solve(row: Row<'_>, device: &ArrayDevice, shape: &[usize]) -> Result {
    let (a, n) = (general(device, shape)?, shape[shape.len() - 1]);
    let b = a.sum(Keep(-1))?.eval()?;
    let check = |(): &mut (), x: Matrices| {
        ensure_close(&times(&a, false, &tail(&x, n)?)?, &tail(&b, n)?, 1e-3)
    };
    let work = |(): &mut ()| {
        let x = a.solve(&b)?.eval()?;
        device.synchronize()?;
        Ok(x)
    };
    row.contender("ours", (), work, check).measure()
}

fn factorize(
    row: Row<'_>,
    a: &Matrices,
    factors: fn(&Matrices) -> cuda_array::Result<Factors>,
) -> Result {
    let work = |(): &mut ()| {
        let factors = factors(a)?;
        eval_all(
            &factors
                .iter()
                .map(|it| &it.0 as &dyn AnyArray)
                .collect::<Vec<_>>(),
        )?;
        a.device().synchronize()?;
        Ok(factors)
    };
    let check = |(): &mut (), factors: Factors| {
        let n = a.shape()[a.rank() - 1];
        let probe: Vec<f64> = (0..n).map(|i| (i as f64).sin()).collect();
        let mut image = probe.clone();
        for (factor, transposed) in factors.iter().rev() {
            image = match factor.rank() < a.rank() {
                true => tail(factor, n)?
                    .iter()
                    .zip(image)
                    .map(|(d, x)| d * x)
                    .collect(),
                false => times(factor, *transposed, &image)?,
            };
        }
        ensure_close(&image, &times(a, false, &probe)?, 1e-3)
    };
    row.contender("ours", (), work, check).measure()
}

fn cholesky(row: Row<'_>, device: &ArrayDevice, shape: &[usize]) -> Result {
    factorize(row, &positive_definite(device, shape)?, |a| {
        a.cholesky().map(|l| vec![(l.clone(), false), (l, true)])
    })
}

fn qr(row: Row<'_>, device: &ArrayDevice, shape: &[usize]) -> Result {
    factorize(row, &general(device, shape)?, |a| {
        a.qr()
            .map(|qr| vec![(qr.q().clone(), false), (qr.r().clone(), false)])
    })
}

fn eigh(row: Row<'_>, device: &ArrayDevice, shape: &[usize]) -> Result {
    factorize(row, &positive_definite(device, shape)?, |a| {
        let eigen = a.eigh()?;
        let vectors = |transposed| (eigen.vectors().clone(), transposed);
        Ok(vec![
            vectors(false),
            (eigen.values().clone(), false),
            vectors(true),
        ])
    })
}

type Job = fn(Row<'_>, &ArrayDevice, &[usize]) -> Result;

pub(crate) const DENSE: [(&str, Job); 4] = [
    ("solve", solve),
    ("cholesky", cholesky),
    ("qr", qr),
    ("eigh", eigh),
];
/// The variants of `small_solve`.
pub(crate) const SMALL: [(&str, Job); 2] = [("cholesky", cholesky), ("qr", qr)];
pub(crate) const SMALL_SHAPE: [usize; 3] = [10_000, 16, 16];

/// Runs the jobs that are wanted, each of which has to reach this `speed` against a peer.
pub(crate) fn cases(
    bench: &Bench,
    device: &ArrayDevice,
    jobs: &[(&str, Job)],
    shape: &[usize],
    (speed, peer): (f64, &'static str),
) -> Result {
    let mut wanted = jobs.iter().filter(|(name, _)| bench.wants(name));
    wanted.try_for_each(|(name, job)| {
        let row = bench
            .case(name)
            .target(TargetRatio::speed_at_least(speed, peer));
        job(row, device, shape)
    })
}

/// 200 steps on the Poisson matrix of a square grid.
pub(crate) fn sparse_cg(row: Row<'_>, device: &ArrayDevice, side: usize) -> Result {
    let len = side * side;
    let entries = |at: usize| {
        let (y, x) = (at / side, at % side);
        let places = [
            (y.wrapping_sub(1), x),
            (y, x.wrapping_sub(1)),
            (y, x),
            (y, x + 1),
            (y + 1, x),
        ];
        let inside = places.into_iter().filter(|&(y, x)| y < side && x < side);
        inside.map(move |(y, x)| (y * side + x, if y * side + x == at { 4.0f32 } else { -1.0 }))
    };
    let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for at in 0..len {
        for (column, value) in entries(at) {
            columns.push(column as u32);
            values.push(value);
        }
        offsets.push(values.len() as u32);
    }
    let b = general(device, &[len])?;
    let a = SparseArray::from_csr(device, [len; 2], &offsets, &columns, &values)?;

    let work = |(): &mut ()| {
        Ok(Iteration::new()
            .tolerance(0.0)
            .max_steps(200)
            .accept_last()
            .conjugate_gradients(&a, &b)?)
    };
    let row = row.contender("ours", (), work, |(), solution| {
        benchmarks::ensure_equal(&[solution.steps()], &[200])?;
        let x = tail(solution.x(), len)?;
        let product = (0..len).map(|at| {
            entries(at)
                .map(|(column, value)| f64::from(value) * x[column])
                .sum()
        });
        ensure_close(&product.collect::<Vec<f64>>(), &tail(&b, len)?, 0.3)
    });
    row.measure()
}
