//! The iterative solvers, by the residuals of their solutions.

use cuda_array::ErrorKind::{NoConvergence, NotFinite, Singular};
use cuda_array::linalg::{Field, Iteration, Solution, SparseArray};
use cuda_array::{Array, ArrayDevice, Result};
use test_support::{Outcome, relative_l2_error};

use super::Report;
use super::host::{Stack, Wide, array, elements, epsilon};
use super::sparse::{Triplet, assemble, product};

const SIDE: usize = 6;
const LEN: usize = SIDE * SIDE;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Method {
    ConjugateGradients,
    Bicgstab,
    Gmres,
}

pub(crate) const METHODS: [Method; 3] =
    [Method::ConjugateGradients, Method::Bicgstab, Method::Gmres];

impl Method {
    fn solve<T: Field>(
        self,
        settings: Iteration<'_, T>,
        a: &SparseArray<T>,
        b: &Array<T>,
    ) -> Result<Solution<T>> {
        match self {
            Self::ConjugateGradients => settings.conjugate_gradients(a, b),
            Self::Bicgstab => settings.bicgstab(a, b),
            Self::Gmres => settings.restart(7).gmres(a, b),
        }
    }
}

/// Diffusion on a grid with an uneven diagonal. It is Hermitian unless there is `wind`.
fn grid<T: Field>(wind: f64) -> Vec<Triplet> {
    let link = Wide::new(
        -0.9,
        if size_of::<T>() > size_of::<T::Float>() {
            0.3
        } else {
            0.0
        },
    );
    let mut triplets: Vec<Triplet> = (0..LEN)
        .map(|at| (at, at, ((4 + at % 3 * 9) as f64).into()))
        .collect();
    for (at, apart) in (0..LEN)
        .flat_map(|at| [(at, 1), (at, SIDE)])
        .filter(|(at, apart)| at + apart < LEN)
    {
        triplets.extend([
            (at, at + apart, link + wind),
            (at + apart, at, link.conj() - wind),
        ]);
    }
    triplets
}

fn parts(stack: &Stack) -> Vec<f64> {
    stack.elements.iter().flat_map(|z| [z.re, z.im]).collect()
}

pub(crate) fn solutions_reach_the_tolerance<T: Field>(
    device: &ArrayDevice,
    methods: &[Method],
) -> Outcome {
    let (mut report, tolerance) = (Report::default(), 200.0 * epsilon::<T>());
    for &method in methods {
        let triplets = grid::<T>(if method == Method::ConjugateGradients {
            0.0
        } else {
            0.6
        });
        // In single precision, its squares vanish.
        let sides = Stack::random::<T>([1, LEN, 1], 1).map(|_, _, x| x * 2f64.powi(-80));
        report.case(format_args!("{method:?}"), |report| {
            let (a, b) = (
                assemble::<T>(device, [LEN; 2], &triplets)?,
                array(device, &[LEN], &sides.elements)?,
            );
            let mut solve = |settings: Iteration<'_, T>| -> Result<_> {
                let solution = method.solve(settings.tolerance(tolerance), &a, &b)?;
                let x = Stack {
                    shape: sides.shape,
                    elements: elements(solution.x())?,
                };
                let residual =
                    relative_l2_error(&parts(&product(LEN, &triplets, &x)), &parts(&sides));
                report.at_most("the residual", residual, 1.05 * tolerance);
                report.at_most(
                    "its report",
                    (residual - solution.residual()).abs(),
                    0.05 * tolerance,
                );
                Ok(solution)
            };
            let mut seen = Vec::new();
            let closely = solve(
                Iteration::new()
                    .check_every(1)
                    .progress(|steps, _| seen.push(steps)),
            )?;
            let rarely = solve(Iteration::new().check_every(50))?;
            let again = solve(Iteration::new().initial(closely.x()))?;
            let diagonal = a.diagonal()?;
            let helped =
                solve(Iteration::new().preconditioner(|r: &Array<T>| r.try_div(&diagonal)))?;

            let reading =
                |r: &Array<T>| Array::from_slice(device, [LEN], &r.to_vec()?)?.try_div(&diagonal);
            let untraced = solve(Iteration::new().preconditioner(reading))?;

            report.holds(
                "an operator that reads takes other steps",
                untraced.steps().abs_diff(helped.steps()) <= 1,
            );
            report.holds(
                format_args!("progress at {seen:?}"),
                seen.iter().copied().eq(0..=closely.steps()),
            );
            let same = rarely.steps() == closely.steps()
                && rarely.x().to_vec()? == closely.x().to_vec()?;
            report.holds("checks change the result", same);
            report.holds(
                "a solution as the first guess takes steps",
                again.steps() == 0,
            );
            report.holds(
                "the preconditioner does not help",
                helped.steps() < closely.steps(),
            );
            Ok(())
        });
    }
    report.finish()
}

pub(crate) fn failures_say_which(device: &ArrayDevice) -> Outcome {
    let mut report = Report::default();
    for method in METHODS {
        report.case(format_args!("{method:?}"), |report| {
            let a = assemble::<f32>(device, [LEN; 2], &grid::<f32>(0.0))?;
            let b = array(
                device,
                &[LEN],
                &Stack::random::<f32>([1, LEN, 1], 1).elements,
            )?;
            let solve =
                |settings, a: &SparseArray<f32>, b: &Array<f32>| method.solve(settings, a, b);
            let scaled = |factor: f32| a.with_values(&(a.values() * factor));
            let new = Iteration::new;
            report.refused(
                solve(new().max_steps(2), &a, &b),
                NoConvergence,
                "after 2 steps",
            );
            report.refused(
                solve(new().tolerance(1e-12), &a, &b),
                NoConvergence,
                "stopped falling",
            );
            report.refused(
                solve(new(), &a, &(&b * f32::NAN)),
                NotFinite,
                "right-hand side",
            );
            report.refused(
                solve(new(), &scaled(f32::NAN)?, &b),
                NotFinite,
                "a NaN or an infinity",
            );
            if method == Method::ConjugateGradients {
                report.refused(
                    solve(new(), &scaled(-1.0)?, &b),
                    Singular,
                    "matrix is not positive",
                );
                let negated = new().preconditioner(|r: &Array<f32>| Ok(r * -1.0));
                report.refused(
                    solve(negated, &a, &b),
                    Singular,
                    "preconditioner is not positive",
                );
            } else {
                report.refused(solve(new(), &scaled(0.0)?, &b), NoConvergence, "singular");
            }
            let last = solve(new().max_steps(2).accept_last(), &a, &b)?;
            report.holds(
                format_args!("{last:?}"),
                last.steps() == 2 && last.residual() < 0.9,
            );
            let nothing = solve(new().initial(&b), &a, &(&b * 0.0))?;
            report.holds("zero's solution", nothing.x().to_vec()? == [0.0; LEN]);
            Ok(())
        });
    }
    report.finish()
}
