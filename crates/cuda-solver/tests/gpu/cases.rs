//! Random problems of known singular values, laid out in every way, and a runner that reports all that
//! fail.

use cuda_driver::{Context, DeviceBuffer, Stream};
use cuda_solver::{
    Batch, ErrorKind, Layout, Matrix, MatrixBuffer, Method, Options, Result, Sketch, Solver,
    TriangleBatch,
};
use test_support::{Outcome, Random};

use crate::reference::{Dense, Exact, Judge, Value};

pub(crate) fn setup() -> Result<(Solver, Stream)> {
    let context = Context::new(0)?;
    Ok((Solver::new(&context)?, context.new_stream()?))
}

/// Registers tests that each run a function, generic over the number type, through all its cases. The
/// twins in `briefly` take the few that a sanitizer has time for.
macro_rules! for_all_numbers {
    ($($test:ident: $body:ident;)*) => {
        $(
            fn $test() -> test_support::Outcome {
                briefly::$body(false)
            }
            test_support::register!(needs: [Gpu, Cusolver], heavy; $test);
        )*
        mod briefly {$(
            pub(super) fn $body(brief: bool) -> test_support::Outcome {
                use cuda_solver::Complex;
                use super::$body as body;
                crate::cases::run([body::<f32>, body::<f64>, body::<Complex<f32>>, body::<Complex<f64>>], brief)
            }
            fn $test() -> test_support::Outcome {
                $body(true)
            }
            test_support::register!(needs: [Gpu, Cusolver]; $test);
        )*}
    };
}

/// Rows, columns and matrices: empty, tiny, batched, and too large to be batched.
const SIZES: [(usize, usize, usize); 13] = [
    (0, 0, 1),
    (0, 3, 2),
    (3, 0, 1),
    (3, 3, 0),
    (1, 1, 1),
    (1, 4, 3),
    (2, 2, 3),
    (7, 4, 1),
    (5, 9, 1),
    (9, 5, 4),
    (34, 20, 2),
    (49, 50, 2),
    (65, 66, 1),
];

/// The sizes of a brief run, for each number type. It takes each in one layout and condition.
const FEW: [&[(usize, usize, usize)]; 4] = [
    &[(5, 9, 1), (2, 2, 3)],
    &[
        (0, 3, 2),
        (3, 0, 1),
        (1, 1, 1),
        (7, 4, 1),
        (9, 5, 4),
        (33, 35, 2),
    ],
    &[(1, 4, 3), (7, 4, 1)],
    &[(9, 5, 4), (64, 20, 1)],
];

pub(crate) struct Case {
    pub(crate) m: usize,
    pub(crate) n: usize,
    pub(crate) count: usize,
    /// The ratio of the largest singular value to the least.
    pub(crate) condition: f64,
    pub(crate) judge: Judge,
    pub(crate) random: Random,
    layout: Layout,
    complex: bool,
    stream: Stream,
}

pub(crate) fn run(bodies: [fn(&mut Case, &Solver, &Stream) -> Outcome; 4], brief: bool) -> Outcome {
    let (solver, stream) = setup()?;
    let (mut seed, mut failures) = (0, Vec::new());
    for (kind, body) in bodies.into_iter().enumerate() {
        let epsilon = [f32::EPSILON.into(), f64::EPSILON][kind % 2];
        for (index, &(m, n, count)) in if brief { FEW[kind] } else { &SIZES }.iter().enumerate() {
            let variants = match (brief, m) {
                (true, _) => index..index + 1,
                (false, ..30) => 0..4,
                (false, _) => 0..2,
            };
            for variant in variants {
                seed += 1;
                let layout =
                    [Layout::RowMajor, Layout::ColumnMajor][(variant + variant / 2 + kind / 2) % 2];
                let condition = [10.0, [1e5, 1e13][kind % 2]][variant % 2];
                let judge = Judge(epsilon * (20 + 2 * m.max(n)) as f64);
                let (random, complex) = (Random::new(seed), kind > 1);
                let mut case = Case {
                    m,
                    n,
                    count,
                    condition,
                    judge,
                    random,
                    layout,
                    complex,
                    stream: stream.clone(),
                };
                if let Err(error) = body(&mut case, &solver, &stream) {
                    let name = ["f32", "f64", "c32", "c64"][kind];
                    failures.push(format!(
                        "{name} {count} of {m} x {n} {layout:?}, condition {condition:e}: {error}"
                    ));
                    // After a device fault the other cases would say nothing new.
                    stream.synchronize().map_err(|_| failures.join("\n"))?;
                }
            }
        }
    }
    match failures.len() {
        0 => Ok(()),
        failed => Err(format!("{failed} of {seed} cases failed:\n{}", failures.join("\n")).into()),
    }
}

/// Matrices on the device, with NaN in all the gaps.
pub(crate) struct Input<T> {
    /// What the view stands for, after rounding.
    pub(crate) values: Vec<Dense>,
    buffer: DeviceBuffer<T>,
    size: (usize, usize),
    layout: Layout,
    leading: usize,
    stride: usize,
    conjugated: bool,
    upper: bool,
}

impl<T: Value> Input<T> {
    pub(crate) fn view(&self) -> Result<Batch<'_, T>> {
        let (data, (rows, columns)) = (self.buffer.slice(1..), self.size);
        let first = Matrix::strided(data, rows, columns, self.layout, self.leading)?;
        let batch = first.batch(self.values.len(), self.stride)?;
        Ok(if self.conjugated { batch.conj() } else { batch })
    }

    pub(crate) fn triangle(&self) -> Result<TriangleBatch<'_, T>> {
        Ok(if self.upper {
            self.view()?.upper()
        } else {
            self.view()?.lower()
        })
    }
}

impl Case {
    pub(crate) fn flip(&mut self) -> bool {
        self.random.index(0..2) == 1
    }

    pub(crate) fn noise(&mut self, rows: usize, columns: usize) -> Dense {
        let im = f64::from(u8::from(self.complex));
        Dense::new(rows, columns, &mut |_, _| {
            Exact::new(self.random.f64(), im * self.random.f64())
        })
    }

    /// A random reflection.
    pub(crate) fn unitary(&mut self, n: usize) -> Dense {
        let v = self.noise(n, 1);
        let scale = 2.0 / v.norm().powi(2);
        Dense::identity(n).map(&|i, j, one| one - v.at(i, 0) * v.at(j, 0).conj() * scale)
    }

    /// The `index`th of `len` singular values, which fall from 1.
    pub(crate) fn value(&self, index: usize, len: usize) -> f64 {
        self.condition
            .powf(-(index as f64) / (len.max(2) - 1) as f64)
    }

    /// `U S V`, where the values are negated if `sign` says so.
    pub(crate) fn between(&self, u: &Dense, sign: fn(usize) -> f64, v: &Dense) -> Dense {
        let (m, n) = (u.rows, v.rows);
        &(u * &Dense::diagonal(m, n, &|i| (sign(i) * self.value(i, m.min(n))).into())) * v
    }

    /// Matrices with the case's singular values.
    pub(crate) fn general<T: Value>(&mut self, m: usize, n: usize) -> Result<Input<T>> {
        self.input((m, n), self.count, false, &|case| {
            let (u, v) = (case.unitary(m), case.unitary(n));
            case.between(&u, |_| 1.0, &v)
        })
    }

    /// A triangle of Hermitian matrices, whose eigenvalues are the case's values with these signs.
    pub(crate) fn hermitian<T: Value>(
        &mut self,
        count: usize,
        sign: fn(usize) -> f64,
    ) -> Result<Input<T>> {
        self.input((self.m, self.m), count, true, &|case| {
            let u = case.unitary(case.m);
            let a = case.between(&u, sign, &u.h());
            a.map(&|i, j, value| (value + a.at(j, i).conj()) / 2.0)
        })
    }

    /// Right-hand sides. A single matrix may get several.
    pub(crate) fn sides<T: Value>(&mut self, rows: usize) -> Result<Input<T>> {
        let columns = [1, 3, 3, 0][self.random.index(0..4)];
        let count = if self.count == 1 && self.flip() {
            2
        } else {
            self.count
        };
        self.input((rows, columns), count, false, &|case| {
            case.noise(rows, columns)
        })
    }

    /// Uploads what `make` gives, or if `half` only a triangle of it.
    pub(crate) fn input<T: Value>(
        &mut self,
        size: (usize, usize),
        count: usize,
        half: bool,
        make: &dyn Fn(&mut Self) -> Dense,
    ) -> Result<Input<T>> {
        let round = |_, _, value| T::round(value).exact();
        let values: Vec<_> = (0..count).map(|_| make(self).map(&round)).collect();
        let (layout, conjugated, upper, gap) = (
            self.layout,
            self.flip(),
            self.flip(),
            3 * usize::from(self.flip()),
        );
        let (lines, line) = if layout == Layout::RowMajor {
            size
        } else {
            (size.1, size.0)
        };
        let (leading, stride) = (line + gap, lines * (line + gap) + gap);
        let mut host = vec![T::round(f64::NAN.into()); 1 + count.max(1) * stride];
        for (index, matrix) in values.iter().enumerate() {
            for (i, j) in (0..size.0).flat_map(|i| (0..size.1).map(move |j| (i, j))) {
                let place = if layout == Layout::RowMajor {
                    i * leading + j
                } else {
                    j * leading + i
                };
                if !half || i == j || (i < j) == upper {
                    let value = matrix.at(i, j);
                    host[1 + index * stride + place] =
                        T::round(if conjugated { value.conj() } else { value });
                }
            }
        }
        let buffer = self.stream.upload(&host)?;
        Ok(Input {
            values,
            buffer,
            size,
            layout,
            leading,
            stride,
            conjugated,
            upper,
        })
    }

    pub(crate) fn fetch<T: Value>(&self, matrices: &MatrixBuffer<T>) -> Result<Vec<Dense>> {
        let (all, m, n) = (
            matrices.to_vec(&self.stream, Layout::RowMajor)?,
            matrices.rows(),
            matrices.columns(),
        );
        let one = |index: usize| Dense::new(m, n, &mut |i, j| all[(index * m + i) * n + j].exact());
        Ok((0..matrices.count()).map(one).collect())
    }

    /// Checks `A X = B` for each `B`.
    pub(crate) fn solves<T: Value>(
        &self,
        what: &str,
        a: &[Dense],
        x: &MatrixBuffer<T>,
        b: &[Dense],
    ) -> Outcome {
        assert_eq!(x.count(), b.len());
        let x = self.fetch(x)?;
        (0..b.len()).try_for_each(|i| self.judge.product(what, &a[i % a.len()], &x[i], &b[i]))
    }

    pub(crate) fn inverts<T: Value>(&self, a: &[Dense], x: &MatrixBuffer<T>) -> Outcome {
        self.solves("the inverse", a, x, &vec![Dense::identity(self.m); a.len()])
    }

    /// Checks that each residual is orthogonal to the columns of `A`.
    pub(crate) fn fits<T: Value>(&self, a: &[Dense], x: &MatrixBuffer<T>, b: &[Dense]) -> Outcome {
        assert_eq!(x.count(), b.len());
        for (i, x) in self.fetch(x)?.iter().enumerate() {
            let a = &a[i % a.len()];
            let scale = a.norm() * (a.norm() * x.norm() + b[i].norm());
            self.judge.near(
                "the normal equation",
                &(&a.h() * &(a * x)),
                &(&a.h() * &b[i]),
                scale,
            )?;
        }
        Ok(())
    }
}

/// A column-major batch of square matrices.
pub(crate) fn squares<T: Value>(values: &DeviceBuffer<T>, n: usize) -> Result<Batch<'_, T>> {
    Matrix::new(values, n, n, Layout::ColumnMajor)?.batch(values.len() / (n * n), n * n)
}

/// Every routine, for a square matrix, which also serves as its own right-hand side.
pub(crate) type Routine<T> = fn(&Solver, &Stream, Batch<'_, T>) -> Result<()>;

pub(crate) fn routines<T: Value>() -> [(&'static str, Routine<T>); 12] {
    fn jacobi() -> Options {
        Options::new().method(Method::Jacobi)
    }
    [
        ("solve", |solver, stream, a| {
            solver.solve(stream, a, a).map(drop)
        }),
        ("cholesky", |solver, stream, a| {
            solver
                .cholesky(stream, a.lower())?
                .solve(solver, stream, a)
                .map(drop)
        }),
        ("triangular", |solver, stream, a| {
            solver.solve_triangular(stream, a.lower(), a).map(drop)
        }),
        ("least_squares", |solver, stream, a| {
            solver.least_squares(stream, a, a).map(drop)
        }),
        ("ldl", |solver, stream, a| {
            solver
                .ldl(stream, a.lower())?
                .solve(solver, stream, a)
                .map(drop)
        }),
        ("svd", |solver, stream, a| solver.svd(stream, a).map(drop)),
        ("jacobi svd", |solver, stream, a| {
            solver.svd_with(stream, a, jacobi()).map(drop)
        }),
        ("randomized", |solver, stream, a| {
            solver
                .svd_randomized(stream, a, Sketch::of_rank(2).oversampling(1))
                .map(drop)
        }),
        ("hermitian", |solver, stream, a| {
            solver.hermitian_eigen(stream, a.lower()).map(drop)
        }),
        ("jacobi hermitian", |solver, stream, a| {
            solver
                .hermitian_eigen_with(stream, a.lower(), jacobi())
                .map(drop)
        }),
        ("generalized", |solver, stream, a| {
            solver
                .generalized_eigen(stream, a.lower(), a.lower())
                .map(drop)
        }),
        ("eigen", |solver, stream, a| {
            solver.eigen(stream, a).map(drop)
        }),
    ]
}

/// `count` symmetric matrices whose diagonals outweigh the rest.
pub(crate) fn dominant(n: usize, count: usize) -> Vec<f64> {
    let at = |k: usize| match (k / (n * n), k / n % n, k % n) {
        (matrix, i, j) if i == j => (n + matrix % 5) as f64,
        (matrix, i, j) => ((i * j + i + j + matrix) % 7) as f64 / 7.0 - 0.4,
    };
    (0..count * n * n).map(at).collect()
}

/// Collects the checks that fail, so that one run shows them all.
#[derive(Default)]
pub(crate) struct Findings(Vec<String>);

impl Findings {
    pub(crate) fn check(&mut self, what: &str, check: impl FnOnce() -> Outcome) {
        self.0
            .extend(check().err().map(|error| format!("{what}: {error}")));
    }

    pub(crate) fn fails<R>(&mut self, result: Result<R>, kind: ErrorKind, words: &str) {
        match result {
            Err(error) if error.kind() == kind && error.to_string().contains(words) => {}
            other => self.0.push(format!(
                "{:?} is not {kind:?} with `{words}`",
                other.map(drop)
            )),
        }
    }

    pub(crate) fn finish(self) -> Outcome {
        if self.0.is_empty() {
            Ok(())
        } else {
            Err(self.0.join("\n").into())
        }
    }
}
