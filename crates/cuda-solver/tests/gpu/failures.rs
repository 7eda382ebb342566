//! Bad input gets an error that names the cause, and harms nothing.

use cuda_solver::ErrorKind::{InvalidArgument, NoConvergence, NotFinite, Singular, Unsupported};
use cuda_solver::Layout::ColumnMajor;
use cuda_solver::{Matrix, Method, Options, Sketch, Status, Triangle, Vectors};
use test_support::{Outcome, Random, register};

use crate::cases::{Findings, dominant, routines, setup, squares};

/// Orders and counts that take the single, the batched and the repeated routines.
const BATCHES: [(usize, usize); 3] = [(5, 1), (5, 4), (48, 2)];

fn name(count: usize) -> String {
    match count {
        1 => "the matrix".into(),
        _ => format!("matrix {} of the batch", count - 1),
    }
}

fn a_nan_or_an_infinity_is_named_by_every_routine() -> Outcome {
    let ((solver, stream), mut findings) = (setup()?, Findings::default());
    for ((n, count), bad) in BATCHES.into_iter().zip([f64::NAN, f64::INFINITY, f64::NAN]) {
        let mut values = dominant(n, count);
        let good = stream.upload(&values)?;
        values[(count - 1) * n * n + 2] = bad;
        let values = stream.upload(&values)?;
        for (_, routine) in routines() {
            let words = format!(": {} holds a NaN", name(count));
            findings.fails(
                routine(&solver, &stream, squares(&values, n)?),
                NotFinite,
                &words,
            );
        }
        let x = solver.solve(&stream, squares(&good, n)?, squares(&values, n)?);
        findings.fails(x, NotFinite, "right-hand side");
    }
    findings.finish()
}

fn a_singular_matrix_is_named_with_its_pivot() -> Outcome {
    let ((solver, stream), mut findings) = (setup()?, Findings::default());
    for (n, count) in BATCHES {
        let mut values = dominant(n, count);
        for other in 0..n {
            values[(count - 1) * n * n + 3 * n + other] = 0.0;
            values[(count - 1) * n * n + other * n + 3] = 0.0;
        }
        let values = stream.upload(&values)?;
        let (a, name) = (squares(&values, n)?, name(count));
        let singular = format!("{name} is singular: pivot 3 is zero");
        findings.fails(solver.lu(&stream, a), Singular, &singular);
        findings.fails(solver.inverse(&stream, a), Singular, &singular);
        findings.fails(solver.ldl(&stream, a.upper()), Singular, &singular);
        findings.fails(
            solver.inverse_triangular(&stream, a.upper()),
            Singular,
            &singular,
        );
        let indefinite = format!("{name} is not positive definite: pivot 3");
        findings.fails(solver.cholesky(&stream, a.lower()), Singular, &indefinite);
        findings.fails(
            solver.generalized_eigen(&stream, a.lower(), a.lower()),
            Singular,
            &indefinite,
        );
        findings.fails(
            solver.least_squares(&stream, a, a),
            Singular,
            &format!("{name} lacks full rank: pivot 3"),
        );

        let status = Status::new(&stream)?;
        let lu = solver.deferring(&status).lu(&stream, a)?;
        findings.fails(status.check(&stream), Singular, &singular);
        status.check(&stream)?;
        let factors = lu.factors().to_vec(&stream, ColumnMajor)?;
        assert!(
            factors.iter().all(|it| it.is_finite()),
            "{count} of order {n}"
        );
    }
    findings.finish()
}

fn too_few_sweeps_are_a_failure_to_converge() -> Outcome {
    let ((solver, stream), mut findings) = (setup()?, Findings::default());
    let options = Options::new().method(Method::Jacobi).max_sweeps(1);
    for (n, count, first) in [(30, 3, "matrix 0"), (200, 1, "the matrix")] {
        let values = stream.upload(&Random::new(1).f64s(count * n * n))?;
        let a = squares(&values, n)?;
        findings.fails(
            solver.svd_with(&stream, a, options),
            NoConvergence,
            &format!("svd: the iteration did not converge for {first}"),
        );
        findings.fails(
            solver.hermitian_eigen_with(&stream, a.lower(), options),
            NoConvergence,
            &format!("eigen: the iteration did not converge for {first}"),
        );
    }
    findings.finish()
}

/// A deferring solver goes on after a failure, and arithmetic can overflow inside the library.
fn extreme_values_harm_nothing(name: &str, batches: &[(usize, usize)]) -> Outcome {
    let (solver, stream) = setup()?;
    let (_, routine) = routines().into_iter().find(|it| it.0 == name).ok_or(name)?;
    let status = Status::new(&stream)?;
    for &(n, count) in batches {
        for (scale, corner) in [(0.0, 0.0), (f32::MAX, f32::MAX), (1e-42, 0.0), (1e-42, 1.0)] {
            // What a routine finds in its workspace is then no small index.
            stream.fill(&mut stream.alloc::<u8>(8 << 20)?, 0x7e)?;
            let mut values = Random::new(2).vec(count * n * n, |random| random.f32() * scale);
            values[0] = corner;
            let values = stream.upload(&values)?;
            let outcome = routine(&solver.deferring(&status), &stream, squares(&values, n)?);
            if let Err(error) = outcome.and_then(|()| status.check(&stream))
                && ![Singular, NotFinite, NoConvergence].contains(&error.kind())
            {
                return Err(format!(
                    "{count} of order {n}, times {scale:e} from {corner:e}: {error}"
                )
                .into());
            }
        }
    }
    Ok(())
}

/// A test for each routine, since a fault ends its test.
macro_rules! extreme_values {
    ($($test:ident: $routine:literal,)*) => {
        $(
            fn $test() -> Outcome {
                extreme_values_harm_nothing($routine, &[(5, 1), (5, 4), (34, 1)])
            }
            register!(needs: [Gpu, Cusolver]; $test);
        )*
        mod large {$(
            fn $test() -> test_support::Outcome {
                super::extreme_values_harm_nothing($routine, &[(48, 2), (48, 5), (300, 1)])
            }
            test_support::register!(needs: [Gpu, Cusolver], heavy; $test);
        )*}
    };
}
extreme_values! {
    lu_survives_extreme_values: "solve",
    cholesky_survives_extreme_values: "cholesky",
    a_triangular_solve_survives_extreme_values: "triangular",
    qr_survives_extreme_values: "least_squares",
    ldl_survives_extreme_values: "ldl",
    svd_survives_extreme_values: "svd",
    jacobi_svd_survives_extreme_values: "jacobi svd",
    randomized_svd_survives_extreme_values: "randomized",
    hermitian_eigen_survives_extreme_values: "hermitian",
    jacobi_eigen_survives_extreme_values: "jacobi hermitian",
    generalized_eigen_survives_extreme_values: "generalized",
    eigen_survives_extreme_values: "eigen",
}

fn ldl_gives_only_d_its_scale_back() -> Outcome {
    let (solver, stream) = setup()?;
    let scale = 2f64.powi(300);
    // A block of 1 x 1 with a multiplier below it, and then one of 2 x 2.
    let a = [4.0, 2.0, 0.0, 2.0, 1.0, 3.0, 0.0, 3.0, 0.0];
    let values = stream.upload(&[a, a.map(|x| x * scale)].concat())?;
    let ldl = solver.ldl(&stream, squares(&values, 3)?.lower())?;
    let wanted = |s: f64| [4.0 * s, 0.5, 0.0, 0.0, 0.0, 3.0 * s, 0.0, 0.0, 0.0];
    assert_eq!(
        ldl.factors().to_vec(&stream, ColumnMajor)?,
        [wanted(1.0), wanted(scale)].concat()
    );
    Ok(())
}

fn spectra_scale_with_the_matrix() -> Outcome {
    let ((solver, stream), mut findings) = (setup()?, Findings::default());
    for (n, count) in BATCHES {
        let values: Vec<_> = dominant(n, count).into_iter().map(|it| it as f32).collect();
        for method in [Method::Reduction, Method::Jacobi] {
            // The sum of the values of a positive definite matrix is its trace.
            let trace: f32 = (0..n * count).map(|i| values[i * n + i % n]).sum();
            for scale in [1e-30, 1e-12, 1e12, 1e30] {
                let values =
                    stream.upload(&values.iter().map(|it| it * scale).collect::<Vec<_>>())?;
                let (a, options) = (squares(&values, n)?, Options::new().method(method));
                let squares: f32 = stream
                    .download(&values)?
                    .iter()
                    .map(|it| (it / scale).powi(2))
                    .sum();
                let agrees = |spectrum: Vec<f32>| -> Outcome {
                    let moment = |power| {
                        spectrum
                            .iter()
                            .map(|it| (it / scale).powi(power))
                            .sum::<f32>()
                    };
                    let ratios = [moment(1) / trace, moment(2) / squares];
                    match ratios.iter().all(|ratio| (ratio - 1.0).abs() < 1e-4) {
                        true => Ok(()),
                        false => Err(format!("its moments are {ratios:?} times too large").into()),
                    }
                };
                let what = format!("{method:?}, {count} of order {n}, times {scale:e}");
                findings.check(&format!("svd by {what}"), || {
                    agrees(stream.download(solver.svd_with(&stream, a, options)?.values())?)
                });
                findings.check(&format!("eigen by {what}"), || {
                    agrees(
                        stream.download(
                            solver
                                .hermitian_eigen_with(&stream, a.lower(), options)?
                                .values(),
                        )?,
                    )
                });
            }
        }
    }
    findings.finish()
}

fn operands_that_do_not_fit_are_refused() -> Outcome {
    let ((solver, stream), mut findings) = (setup()?, Findings::default());
    let values = stream.upload(&dominant(3, 4))?;
    let matrix = |rows, columns| Matrix::new(&values, rows, columns, ColumnMajor);
    let (a, tall, four) = (matrix(3, 3)?, matrix(3, 2)?, squares(&values, 3)?);
    let bare = solver.svd_with(&stream, a, Options::new().vectors(Vectors::None))?;
    let (lu, wide) = (solver.lu(&stream, tall)?, solver.qr(&stream, tall.t())?);
    for (result, words) in [
        (
            solver.solve(&stream, tall, tall).map(drop),
            "square, but it is a 3 x 2",
        ),
        (
            solver.solve(&stream, a, tall.t()).map(drop),
            "the 3 rows of A",
        ),
        (
            solver.solve(&stream, four, a.batch(2, 9)?).map(drop),
            "4 matrices A",
        ),
        (lu.solve(&solver, &stream, tall).map(drop), "square"),
        (lu.inverse(&solver, &stream).map(drop), "square"),
        (solver.cholesky(&stream, tall.upper()).map(drop), "a 3 x 2"),
        (
            solver.ldl(&stream, a.lower().unit_diagonal()).map(drop),
            "unit diagonal",
        ),
        (
            solver
                .cholesky(&stream, Triangle::packed_lower(&values, 3, ColumnMajor)?)
                .map(drop),
            "packed",
        ),
        (solver.eigen(&stream, tall).map(drop), "square"),
        (
            solver
                .generalized_eigen(&stream, a.lower(), four.lower())
                .map(drop),
            "B is 4 times",
        ),
        (
            wide.least_squares(&solver, &stream, tall.t()).map(drop),
            "no more columns",
        ),
        (
            solver
                .svd_randomized(&stream, tall, Sketch::of_rank(3))
                .map(drop),
            "no 3 singular",
        ),
        (
            bare.pseudo_inverse(&solver, &stream, 0.0).map(drop),
            "without its vectors",
        ),
        (
            solver
                .svd(&stream, a)?
                .pseudo_inverse(&solver, &stream, f64::NAN)
                .map(drop),
            "cutoff",
        ),
    ] {
        findings.fails(result, InvalidArgument, words);
    }
    findings.fails(
        solver.lu(&stream, a.batch(1 << 31, 0)?),
        Unsupported,
        "at most 2147483647 matrices",
    );
    findings.finish()
}

register!(needs: [Gpu, Cusolver];
    a_nan_or_an_infinity_is_named_by_every_routine,
    a_singular_matrix_is_named_with_its_pivot,
    too_few_sweeps_are_a_failure_to_converge,
    ldl_gives_only_d_its_scale_back,
    spectra_scale_with_the_matrix,
    operands_that_do_not_fit_are_refused,
);
