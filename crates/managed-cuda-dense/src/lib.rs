//! The factorisations behind managed-cuda's arrays on the CPU.
//!
//! This crate is internal and promises nothing: any release may change any item.
//!
//! faer is generic, and slow to compile for each type. So it is instantiated here and nowhere else,
//! for `f64` and `Complex<f64>`. Single precision is computed in double, as it is in NumPy.
//!
//! A matrix is a column-major slice without gaps. None is empty, and all elements are finite.
#![forbid(unsafe_code)]

mod factorize;
mod spectra;
mod symmetric;

use faer::dyn_stack::{MemBuffer, StackReq};
use faer::{MatMut, MatRef, Par, c64};

/// Why a routine gave up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// There is no room for this many bytes of scratch memory.
    NoRoom(usize),
    /// This pivot of Cholesky's factorisation is not positive.
    Indefinite(usize),
    /// An iteration ran out of steps.
    NoConvergence,
}

/// What a routine returns.
pub type Result<T = ()> = std::result::Result<T, Failure>;

/// The part of a square matrix that a substitution reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Triangle {
    /// The diagonal and what is below it.
    Lower,
    /// What is below the diagonal, which counts as ones.
    UnitLower,
    /// The diagonal and what is above it.
    Upper,
}

/// The size of a routine's matrix `a`, and how many of rayon's threads work on it.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// With 1, rayon is not used.
    pub threads: usize,
}

impl Job {
    /// Runs `work` on one of the pool's threads. From outside, each of its many short parallel steps would
    /// put this thread to sleep.
    fn run<R: Send>(self, work: impl FnOnce() -> R + Send) -> R {
        match self.threads {
            0 | 1 => work(),
            _ => rayon::scope(|_| work()),
        }
    }

    fn par(self) -> Par {
        match self.threads {
            0 | 1 => Par::Seq,
            threads => Par::rayon(threads),
        }
    }
}

/// The routines for one type.
pub trait Dense: Sized {
    /// Replaces `a` by the `L` and `U` of its rows in the order `permutation`, and returns whether
    /// that is odd. A zero pivot leaves NaNs after it.
    fn lu(job: Job, a: &mut [Self], permutation: &mut [usize]) -> Result<bool>;

    /// Replaces `b` by the `x` of `a x = b`.
    fn substitute(job: Job, a: &[Self], triangle: Triangle, b: &mut [Self]);

    /// Replaces the lower triangle of `a` by its `L`.
    fn cholesky(job: Job, a: &mut [Self]) -> Result;

    /// Replaces the upper triangle of `a` by its `R`, and fills `q` with as many columns as it holds.
    fn qr(job: Job, a: &mut [Self], q: &mut [Self]) -> Result;

    /// The singular values, largest first, and perhaps the thin or full `U` and `V`.
    fn svd(job: Job, a: &[Self], values: &mut [Self], vectors: Option<[&mut [Self]; 2]>) -> Result;

    /// The eigenvalues of the Hermitian matrix with `a`'s lower triangle, least first. It spoils `a`.
    fn hermitian_eigen(
        job: Job,
        a: &mut [Self],
        values: &mut [Self],
        vectors: Option<&mut [Self]>,
    ) -> Result;

    /// The eigenvalues, and perhaps right eigenvectors of length 1.
    fn eigen(job: Job, a: &[Self], values: &mut [c64], vectors: Option<&mut [c64]>) -> Result;
}

macro_rules! instantiate {
    ($($number:ty: $hermitian:path, $eigen:ident);*) => {$(
        impl Dense for $number {
            fn lu(job: Job, a: &mut [Self], permutation: &mut [usize]) -> Result<bool> {
                job.run(|| factorize::lu(job, a, permutation))
            }
            fn substitute(job: Job, a: &[Self], triangle: Triangle, b: &mut [Self]) {
                job.run(|| factorize::substitute(job, a, triangle, b))
            }
            fn cholesky(job: Job, a: &mut [Self]) -> Result {
                job.run(|| factorize::cholesky(job, a))
            }
            fn qr(job: Job, a: &mut [Self], q: &mut [Self]) -> Result {
                job.run(|| factorize::qr(job, a, q))
            }
            fn svd(job: Job, a: &[Self], values: &mut [Self], vectors: Option<[&mut [Self]; 2]>) -> Result {
                job.run(|| spectra::svd(job, a, values, vectors))
            }
            fn hermitian_eigen(job: Job, a: &mut [Self], values: &mut [Self], vectors: Option<&mut [Self]>) -> Result {
                job.run(|| $hermitian(job, a, values, vectors))
            }
            fn eigen(job: Job, a: &[Self], values: &mut [c64], vectors: Option<&mut [c64]>) -> Result {
                job.run(|| spectra::$eigen(job, a, values, vectors))
            }
        }
    )*};
}
instantiate!(f64: symmetric::eigen, real_eigen; c64: spectra::hermitian_eigen, complex_eigen);

fn matrix<T>(elements: &[T], rows: usize) -> MatRef<'_, T> {
    MatRef::from_column_major_slice(elements, rows, elements.len() / rows)
}

fn matrix_mut<T>(elements: &mut [T], rows: usize) -> MatMut<'_, T> {
    let columns = elements.len() / rows;
    MatMut::from_column_major_slice_mut(elements, rows, columns)
}

fn scratch(needs: StackReq) -> Result<MemBuffer> {
    MemBuffer::try_new(needs).map_err(|_| Failure::NoRoom(needs.size_bytes()))
}

fn filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let mut elements = Vec::new();
    (elements.try_reserve_exact(len)).map_err(|_| Failure::NoRoom(len * size_of::<T>()))?;
    elements.resize(len, value);
    Ok(elements)
}
