//! Dense linear algebra: each matrix is copied to a column-major one in double precision, for faer.
//!
//! The matrices of a batch go to different threads, and a few large ones have all the threads each.

mod copies;

use std::sync::{Mutex, PoisonError};

use managed_cuda_dense::{self as dense, Job};
use num_complex::Complex;

use self::copies::{Source, Target, Wide, zeroed};
use super::parallel::for_ranges;
use super::workers::Workers;
use super::{contents, contents_mut};
use crate::backend::Storage;
use crate::error::Result;
use crate::routines::Call;
use crate::routines::dense::{Cause, DenseBatch, Failure, Task, Triangle};

/// The multiplications from which one matrix is worth several threads.
const LEAST_SHARED_WORK: usize = 1 << 22;
/// Up to this order, a plain loop is done sooner than faer has set up its blocks.
const MOST_UNBLOCKED: usize = 16;

/// A cause, and its pivot.
struct Flaw(Cause, usize);

impl From<dense::Failure> for Flaw {
    fn from(failure: dense::Failure) -> Self {
        match failure {
            dense::Failure::NoRoom(bytes) => Self(Cause::NoRoom(bytes), 0),
            dense::Failure::Indefinite(pivot) => Self(Cause::Indefinite, pivot),
            dense::Failure::NoConvergence => Self(Cause::NoConvergence, 0),
        }
    }
}

pub(super) fn run(
    call: &Call,
    batch: &DenseBatch,
    inputs: &[Storage],
    outputs: &mut [Option<Storage>],
) -> Result<()> {
    let single = batch.element.real().size() == 4;
    let sources = [Some(batch.a), batch.b].into_iter().flatten().zip(inputs);
    let sources: Vec<_> = sources
        .map(|(matrices, input)| Source::new(matrices, contents(input), single))
        .collect();
    let targets = outputs.iter_mut().zip(&call.outputs).map(|(slot, output)| {
        Target::new(
            slot.as_mut().map(contents_mut),
            &output.signature,
            batch.count,
            single,
        )
    });
    let targets: Vec<_> = targets.collect();

    let first = Mutex::new(None::<Failure>);
    let (rows, columns) = (batch.a.rows, batch.a.columns);
    let compute = |matrix, threads| {
        let job = Job {
            rows,
            columns,
            threads,
        };
        let one = One {
            job,
            matrix,
            sources: &sources,
            targets: &targets,
        };
        let outcome = match batch.element.is_complex() {
            true => one.compute::<Complex<f64>>(batch.task),
            false => one.compute::<f64>(batch.task),
        };
        if let Err(Flaw(cause, pivot)) = outcome {
            let failure = Failure {
                cause,
                matrix,
                pivot,
            };
            let mut first = first.lock().unwrap_or_else(PoisonError::into_inner);
            *first = Some(first.map_or(failure, |first| first.min(failure)));
        }
    };
    let sides = batch.b.map_or(0, |b| b.columns);
    let work = (rows * (columns + sides)).saturating_mul(rows.min(columns));
    let workers = (work >= LEAST_SHARED_WORK).then(Workers::current);
    match workers.filter(|workers| workers.count() > batch.count) {
        Some(workers) => {
            workers.run(|| (0..batch.count).for_each(|one| compute(one, workers.count())))
        }
        None => for_ranges(batch.count, work.saturating_add(512), &|range| {
            range.for_each(|one| compute(one, 1))
        }),
    }
    let first = first.into_inner().unwrap_or_else(PoisonError::into_inner);
    first.map_or(Ok(()), |failure| Err(failure.error(batch)))
}

/// The work on one matrix. There is one of these for each, and only it writes that matrix's results.
struct One<'a> {
    job: Job,
    matrix: usize,
    sources: &'a [Source<'a>],
    targets: &'a [Target<'a>],
}

impl One<'_> {
    fn compute<W: Wide>(&self, task: Task) -> Result<(), Flaw> {
        let (job, m, n) = (self.job, self.job.rows, self.job.columns);
        let (k, mut a) = (m.min(n), self.read::<W>(0, task)?);
        match task {
            Task::Solve => {
                let b = self.read::<W>(1, task)?;
                let (permutation, _) = self.lu(&mut a)?;
                let mut x = zeroed::<W>(b.len())?;
                for (x, b) in x.chunks_exact_mut(n).zip(b.chunks_exact(n)) {
                    (x.iter_mut().zip(&permutation)).for_each(|(x, &row)| *x = b[row]);
                }
                substitute(job, &a, Triangle::UnitLower, &mut x);
                self.substitute(&a, Triangle::Upper, x)?;
            }
            Task::Substitute(triangle) => {
                self.substitute(&a, triangle, self.read(1, Task::Solve)?)?
            }
            Task::Cholesky => {
                W::cholesky(job, &mut a)?;
                self.write(0, n, |i, j| if i >= j { a[j * n + i] } else { W::ZERO });
            }
            Task::Lu => {
                let (permutation, odd) = self.lu(&mut a)?;
                self.write_whole(0, m, &a);
                // SAFETY: only this value writes this matrix's results.
                unsafe { self.targets[1].write_indices(self.matrix, &permutation) };
                self.write(2, 1, |_, _| if odd { -1.0 } else { 1.0 });
            }
            Task::Qr { full } => {
                let inner = if full { m } else { k };
                let (mut q, unit) = (zeroed::<W>(m * inner)?, normalize(&mut a));
                W::qr(job, &mut a, &mut q)?;
                self.write_whole(0, m, &q);
                self.write(
                    1,
                    n,
                    |i, j| {
                        if i <= j { a[j * m + i] * unit } else { W::ZERO }
                    },
                );
            }
            Task::SingularValues | Task::Svd { .. } => {
                let widths = match task {
                    Task::Svd { full: true } => [m, n],
                    Task::Svd { full: false } => [k, k],
                    _ => [0, 0],
                };
                let (mut u, mut v) = (zeroed::<W>(m * widths[0])?, zeroed(n * widths[1])?);
                let (mut values, unit) = (zeroed::<W>(k)?, normalize(&mut a));
                W::svd(
                    job,
                    &a,
                    &mut values,
                    (widths[0] > 0).then_some([&mut u, &mut v]),
                )?;
                self.write(0, 1, |i, _| values[i].real() * unit);
                self.write_whole(1, m, &u);
                self.write_whole(2, n, &v);
            }
            Task::HermitianEigen { vectors } => {
                let mut u = zeroed::<W>(n * n * usize::from(vectors))?;
                let (mut values, unit) = (zeroed::<W>(n)?, normalize(&mut a));
                W::hermitian_eigen(job, &mut a, &mut values, vectors.then_some(&mut u))?;
                self.write(0, 1, |i, _| values[i].real() * unit);
                self.write_whole(1, n, &u);
            }
            Task::Eigen { vectors } => {
                let mut u = zeroed(n * n * usize::from(vectors))?;
                let (mut values, unit) = (zeroed(n)?, normalize(&mut a));
                W::eigen(job, &a, &mut values, vectors.then_some(&mut u))?;
                self.write(0, 1, |i, _| values[i] * unit);
                self.write_whole(1, n, &u);
            }
        }
        Ok(())
    }

    /// What `task` reads of an input, which must be finite, and zeros elsewhere.
    fn read<W: Wide>(&self, input: usize, task: Task) -> Result<Vec<W>, Flaw> {
        let mut elements = self.sources[input].read::<W>(self.matrix, task)?;
        if matches!(task, Task::Cholesky | Task::HermitianEigen { .. }) {
            let diagonal = elements.iter_mut().step_by(self.job.rows + 1);
            diagonal.for_each(|element| *element = element.real().into());
        }
        match (is_finite(&elements), input) {
            (true, _) => Ok(elements),
            (false, 0) => Err(Flaw(Cause::NotFinite, 0)),
            (false, _) => Err(Flaw(Cause::SidesNotFinite, 0)),
        }
    }

    fn write<W: Wide>(
        &self,
        output: usize,
        columns: usize,
        element: impl Fn(usize, usize) -> W + Sync,
    ) {
        // SAFETY: only this value writes this matrix's results.
        unsafe { self.targets[output].write(self.matrix, columns, element) }
    }

    /// Writes a column-major matrix, unless it is empty because the task has no such output.
    fn write_whole<W: Wide>(&self, output: usize, rows: usize, elements: &[W]) {
        if !elements.is_empty() {
            self.write(output, elements.len() / rows, |i, j| elements[j * rows + i]);
        }
    }

    /// Factorises in place, and returns the permutation and whether it is odd.
    fn lu<W: Wide>(&self, a: &mut Vec<W>) -> Result<(Vec<usize>, bool), Flaw> {
        let mut permutation = zeroed(self.job.rows)?;
        if self.job.rows.max(self.job.columns) > MOST_UNBLOCKED {
            let odd = W::lu(self.job, a, &mut permutation)?;
            if is_finite(a) {
                return Ok((permutation, odd));
            }
            // faer has divided by a pivot that is zero or nearly so.
            *a = self.read(0, Task::Lu)?;
        }
        let odd = eliminate(a, &mut permutation);
        Ok((permutation, odd))
    }

    fn substitute<W: Wide>(&self, a: &[W], triangle: Triangle, mut x: Vec<W>) -> Result<(), Flaw> {
        let mut diagonal = a.iter().step_by(self.job.rows + 1);
        if triangle != Triangle::UnitLower
            && let Some(pivot) = diagonal.position(|&pivot| pivot == W::ZERO)
        {
            return Err(Flaw(Cause::Singular, pivot));
        }
        substitute(self.job, a, triangle, &mut x);
        self.write_whole(0, self.job.rows, &x);
        Ok(())
    }
}

fn is_finite<W: Wide>(elements: &[W]) -> bool {
    let parts: &[f64] = bytemuck::cast_slice(elements);
    parts.iter().fold(true, |all, part| all & part.is_finite())
}

/// Divides by a power of two near the largest element, and returns that. faer's iterations form
/// squares, which must neither overflow nor vanish.
fn normalize<W: Wide>(elements: &mut [W]) -> f64 {
    let parts: &mut [f64] = bytemuck::cast_slice_mut(elements);
    let largest = (parts.iter()).fold(f64::MIN_POSITIVE, |largest, part| largest.max(part.abs()));
    let unit = f64::from_bits(largest.to_bits() & f64::INFINITY.to_bits());
    parts.iter_mut().for_each(|part| *part /= unit);
    unit
}

/// LU with partial pivoting that, unlike faer's, passes over a column without a pivot.
fn eliminate<W: Wide>(a: &mut [W], permutation: &mut [usize]) -> bool {
    let (m, mut odd) = (permutation.len(), false);
    (permutation.iter_mut().enumerate()).for_each(|(row, slot)| *slot = row);
    for k in 0..m.min(a.len() / m) {
        let size = |row: usize| a[k * m + row].magnitude();
        let chosen = (k + 1..m).fold(
            k,
            |best, row| if size(row) > size(best) { row } else { best },
        );
        if size(chosen) == 0.0 {
            continue;
        }
        if chosen != k {
            a.chunks_exact_mut(m)
                .for_each(|column| column.swap(k, chosen));
            permutation.swap(k, chosen);
            odd = !odd;
        }
        let (done, rest) = a.split_at_mut((k + 1) * m);
        let (pivot, factors) = done[k * m + k..].split_first_mut().expect("a pivot");
        factors
            .iter_mut()
            .for_each(|factor| *factor = factor.over(*pivot));
        for column in rest.chunks_exact_mut(m) {
            let above = column[k];
            (column[k + 1..].iter_mut().zip(&*factors))
                .for_each(|(x, &factor)| *x = *x - factor * above);
        }
    }
    odd
}

/// Replaces each column of `x` by its solution.
fn substitute<W: Wide>(job: Job, a: &[W], triangle: Triangle, x: &mut [W]) {
    let n = job.rows;
    if n > MOST_UNBLOCKED {
        return W::substitute(job, a, triangle, x);
    }
    for x in x.chunks_exact_mut(n) {
        for step in 0..n {
            let (k, open) = match triangle {
                Triangle::Upper => (n - 1 - step, 0..n - 1 - step),
                Triangle::Lower | Triangle::UnitLower => (step, step + 1..n),
            };
            if triangle != Triangle::UnitLower {
                x[k] = x[k].over(a[k * n + k]);
            }
            let (known, column) = (x[k], &a[k * n..][open.clone()]);
            (x[open].iter_mut().zip(column)).for_each(|(x, &factor)| *x = *x - factor * known);
        }
    }
}
