//! A real matrix times a vector, which reads the matrix once as it lies and packs nothing.

use std::ops::{AddAssign, Mul};
use std::slice;

use bytemuck::Pod;

use super::{Kernel, Matrix, TILE};
use crate::backend::cpu::ops::vectorised;
use crate::routines::matmul::MatmulBatch;

/// The lines of the matrix that are read side by side.
const GROUP: usize = 8;
const LANES: usize = 8;
/// The terms that are added one after another before their sum joins the rest, which limits rounding.
const RUN: usize = 256;
/// The elements of the vector that are copied at a time. Memory is fastest when rows are read whole.
const PIECE: usize = 8 * RUN * LANES;

pub(super) fn kernel<T>(&MatmulBatch { m, k, n, .. }: &MatmulBatch) -> Option<Kernel<T>>
where
    T: Pod + AddAssign + Mul<Output = T>,
{
    (m.min(n) == 1 && k.max(m * n) >= 4 * LANES).then_some(Kernel {
        product: product::<T>,
        most: [TILE; 2],
    })
}

/// A [`Product`](super::Product) in which `c` is one row or one column, without gaps.
unsafe fn product<T: Pod + AddAssign + Mul<Output = T>>(
    [m, k, n]: [usize; 3],
    a: Matrix<*const T>,
    b: Matrix<*const T>,
    c: Matrix<*mut T>,
) {
    let (Matrix(matrix, down, across), vector, step) = match n {
        1 => (a, b.0, b.1),
        _ => (Matrix(b.0, b.2, b.1), a.0, a.2),
    };
    // SAFETY: the caller vouches for the matrices, one of whose steps is 1, so that each line has no gaps.
    unsafe {
        let y = slice::from_raw_parts_mut(c.0, m * n);
        let mut buffer = Vec::with_capacity(k.min(PIECE));
        y.fill(T::zeroed());
        for first in (0..k).step_by(PIECE) {
            buffer.clear();
            buffer
                .extend((first..k.min(first + PIECE)).map(|at| *vector.offset(at as isize * step)));
            let (x, len, start) = (&buffer[..], y.len(), matrix.offset(first as isize * across));
            let line = |index: usize, step: isize, len| {
                slice::from_raw_parts(start.offset(index as isize * step), len)
            };
            vectorised(
                #[inline(always)]
                || match across {
                    1 => add_rows(|row| line(row, down, x.len()), x, y),
                    _ => add_columns(|column| line(column, across, len), x, y),
                },
            );
        }
    }
}

/// Adds each row's product with `x` to its element of `y`.
#[inline(always)]
fn add_rows<'a, T: Pod + AddAssign + Mul<Output = T>>(
    row: impl Fn(usize) -> &'a [T],
    x: &[T],
    y: &mut [T],
) {
    let (last, (chunks, odd)) = (y.len() - 1, x.as_chunks::<LANES>());
    for (group, y) in y.chunks_mut(GROUP).enumerate() {
        // A short group reads its last row again.
        let rows: [_; GROUP] =
            std::array::from_fn(|at| row(last.min(group * GROUP + at)).as_chunks::<LANES>());
        for (run, x) in chunks.chunks(RUN).enumerate() {
            let mut sums = [[T::zeroed(); LANES]; GROUP];
            let rows = rows.map(|(row, _)| &row[run * RUN..][..x.len()]);
            for (at, x) in x.iter().enumerate() {
                for row in 0..GROUP {
                    add_products(&mut sums[row], &rows[row][at], x);
                }
            }
            // Seeing the totals across lanes, the compiler would vectorise the loop above across rows.
            for (y, sums) in y.iter_mut().zip(std::hint::black_box(sums)) {
                let mut total = T::zeroed();
                sums.into_iter().for_each(|sum| total += sum);
                *y += total;
            }
        }
        for (y, (_, rest)) in y.iter_mut().zip(rows) {
            rest.iter().zip(odd).for_each(|(&a, &x)| *y += a * x);
        }
    }
}

#[inline(always)]
fn add_products<T: Pod + AddAssign + Mul<Output = T>>(
    sums: &mut [T; LANES],
    a: &[T; LANES],
    x: &[T; LANES],
) {
    for lane in 0..LANES {
        sums[lane] += a[lane] * x[lane];
    }
}

/// Adds each column times its element of `x` to `y`, which is at most a tile long.
#[inline(always)]
fn add_columns<'a, T: Pod + AddAssign + Mul<Output = T>>(
    column: impl Fn(usize) -> &'a [T],
    x: &[T],
    y: &mut [T],
) {
    let mut sums = vec![T::zeroed(); y.len()];
    for (run, x) in x.chunks(RUN).enumerate() {
        let (groups, odd) = x.as_chunks::<GROUP>();
        for (group, x) in groups.iter().enumerate() {
            let columns: [_; GROUP] =
                std::array::from_fn(|at| &column(run * RUN + group * GROUP + at)[..sums.len()]);
            for (at, sum) in sums.iter_mut().enumerate() {
                for k in 0..GROUP {
                    *sum += columns[k][at] * x[k];
                }
            }
        }
        for (at, &x) in (run * RUN + groups.len() * GROUP..).zip(odd) {
            sums.iter_mut()
                .zip(column(at))
                .for_each(|(sum, &a)| *sum += a * x);
        }
        for (y, sum) in y.iter_mut().zip(&mut sums) {
            *y += std::mem::replace(sum, T::zeroed());
        }
    }
}
