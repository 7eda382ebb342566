//! Sizes at which cuSOLVER changes its algorithm, and batches that take several calls.
//!
//! Products are formed by cuBLAS here, in `f64`, since the host would take minutes.

use cuda_driver::Stream;
use cuda_solver::Layout::{ColumnMajor, RowMajor};
use cuda_solver::{Batch, Matrix, MatrixBuffer, Result, Sketch, Solver};
use test_support::{Outcome, Random, register};

use crate::cases::{Findings, dominant, setup, squares};

type View<'a> = Batch<'a, f64>;

struct Device(Solver, Stream);

impl Device {
    fn times(&self, a: View<'_>, b: View<'_>) -> Result<MatrixBuffer<f64>> {
        let mut c = MatrixBuffer::alloc(&self.1, a.rows(), b.columns(), b.count())?;
        self.0
            .blas()
            .gemm_batched(&self.1, 1.0, a, b, 0.0, c.batch_mut())?;
        Ok(c)
    }

    /// Checks that `A X = B`.
    fn solves(&self, a: View<'_>, x: View<'_>, b: View<'_>) -> Outcome {
        let (blas, stream) = (self.0.blas(), &self.1);
        let mut rest = MatrixBuffer::alloc(stream, b.rows(), b.columns(), b.count())?;
        blas.copy_batched(stream, b, rest.batch_mut())?;
        let size = blas.nrm2(stream, rest.as_slice())?;
        blas.gemm_batched(stream, 1.0, a, x, -1.0, rest.batch_mut())?;
        match blas.nrm2(stream, rest.as_slice())? / size {
            error if error < 1e-11 => Ok(()),
            error => Err(format!("the relative residual is {error:e}").into()),
        }
    }

    /// Checks that `A V = U S`, and that `U Uᵀ` leaves that alone.
    fn scales(&self, a: View<'_>, v: View<'_>, u: &MatrixBuffer<f64>, values: &[f64]) -> Outcome {
        let k = u.columns();
        let mut s = vec![0.0; values.len() * k];
        for (index, &value) in values.iter().enumerate() {
            s[index * k + index % k] = value;
        }
        let (s, a_v) = (self.1.upload(&s)?, self.times(a, v)?);
        self.solves(u.batch(), squares(&s, k)?, a_v.batch())?;
        self.solves(u.batch().t(), a_v.batch(), squares(&s, k)?)
    }
}

fn large_matrices_and_long_batches_have_small_residuals() -> Outcome {
    let ((solver, stream), mut findings) = (setup()?, Findings::default());
    let (device, solver, stream) = (Device(solver.clone(), stream.clone()), &solver, &stream);
    for (n, count) in [(700, 1), (130, 9), (3, 70_000)] {
        let values = stream.upload(&dominant(n, count))?;
        let sides = stream.upload(&Random::new(3).f64s(count * n * 2))?;
        let (a, b) = (
            squares(&values, n)?,
            Matrix::new(&sides, n, 2, RowMajor)?.batch(count, n * 2)?,
        );
        let mut check = |what: &str, check: &dyn Fn() -> Outcome| {
            findings.check(&format!("{what}, {count} of order {n}"), check)
        };
        let solves = |x: Result<MatrixBuffer<f64>>| device.solves(a, x?.batch(), b);
        check("LU", &|| solves(solver.solve(stream, a, b)));
        check("Cholesky", &|| {
            solves(solver.cholesky(stream, a.upper())?.solve(solver, stream, b))
        });
        check("QR", &|| solves(solver.least_squares(stream, a, b)));
        check("SVD", &|| {
            let svd = solver.svd(stream, a)?;
            device.scales(a, svd.v().batch(), svd.u(), &stream.download(svd.values())?)?;
            solves(svd.least_squares(solver, stream, b, 0.0))
        });
        check("eigenvectors", &|| {
            let eigen = solver.hermitian_eigen(stream, a.lower())?;
            device.scales(
                a,
                eigen.vectors().batch(),
                eigen.vectors(),
                &stream.download(eigen.values())?,
            )
        });
        if count < 10 {
            check("LDL", &|| {
                solves(solver.ldl(stream, a.lower())?.solve(solver, stream, b))
            });
        }
    }
    findings.finish()
}

fn very_tall_and_very_wide_operands_are_solved() -> Outcome {
    let ((solver, stream), mut findings) = (setup()?, Findings::default());
    let (device, solver, stream) = (Device(solver.clone(), stream.clone()), &solver, &stream);
    let noise = stream.upload(&Random::new(4).f64s(4_400_000))?;
    let small = stream.upload(&dominant(2, 2))?;
    let x = Matrix::new(&small, 2, 2, ColumnMajor)?;
    for rows in [1 << 21, 2_200_000] {
        findings.check(&format!("{rows} rows"), || {
            let a = Matrix::new(&noise, rows, 2, RowMajor)?;
            let b = device.times(a.into(), x.into())?;
            device.solves(
                a.into(),
                solver.least_squares(stream, a, &b)?.batch(),
                b.batch(),
            )?;
            device.solves(
                a.t().into(),
                solver.least_squares(stream, a.t(), x)?.batch(),
                x.into(),
            )
        });
    }
    for count in [1, 2] {
        let (a, b) = (
            x.batch(count, 4)?,
            Matrix::new(&noise, 2, 1_100_000, ColumnMajor)?.batch(count, 2_200_000)?,
        );
        let mut check = |what: &str, x: Result<MatrixBuffer<f64>>| {
            findings.check(&format!("{what} of {count} with many columns"), || {
                device.solves(a, x?.batch(), b)
            });
        };
        check("LU", solver.solve(stream, a, b));
        check(
            "Cholesky",
            solver.cholesky(stream, a.lower())?.solve(solver, stream, b),
        );
        check(
            "LDL",
            solver.ldl(stream, a.lower())?.solve(solver, stream, b),
        );
        check("QR", solver.least_squares(stream, a, b));
    }
    findings.check("a sketch", || {
        let left = Matrix::new(&noise, 3000, 8, RowMajor)?;
        let right = Matrix::new(noise.slice(50_000..), 8, 500, RowMajor)?;
        let a = device.times(left.into(), right.into())?;
        let svd = solver.svd_randomized(stream, &a, Sketch::of_rank(8))?;
        device.scales(
            a.batch(),
            svd.v().batch(),
            svd.u(),
            &stream.download(svd.values())?,
        )?;
        device.solves(
            svd.u().batch(),
            device.times(svd.u().batch().t(), a.batch())?.batch(),
            a.batch(),
        )
    });
    findings.finish()
}

register!(needs: [Gpu, Cusolver], heavy;
    large_matrices_and_long_batches_have_small_residuals,
    very_tall_and_very_wide_operands_are_solved,
);
