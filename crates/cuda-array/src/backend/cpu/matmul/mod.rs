//! Matrix products: tiles of the result, in parallel. Large real ones have [`blocked`] kernels on
//! x86-64, those with a [`vector`] have theirs, and the rest go to `matrixmultiply`.

#[cfg(target_arch = "x86_64")]
mod blocked;
mod vector;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use cuda_kernel_ir::types::Tag::*;
use cuda_kernel_ir::types::tag;
use matrixmultiply::CGemmOption::Standard;

use super::parallel::{Shared, for_ranges};
use super::unsupported;
use super::workers::Workers;
use crate::error::Result;
use crate::routines::matmul::{MatmulBatch, MatrixLayout};

/// The longest side of `matrixmultiply`'s tiles. Each tile packs its own copy of the factors, so
/// small ones waste time.
const TILE: usize = 1024;
/// The side down to which tiles shrink so that every thread has one.
const LEAST_TILE: usize = 64;
/// Tiles longer than [`TILE`] shrink until every thread has this many, so that all finish together.
const SPARE_TILES: usize = 4;

/// A matrix's first element, and its steps between rows and between columns.
#[derive(Clone, Copy)]
struct Matrix<P>(P, isize, isize);

/// Sets `c[m, n]` to `a[m, k] × b[k, n]`, given `[m, k, n]`. All three must be in bounds, and `c`
/// used by nothing else.
type Product<T> = unsafe fn([usize; 3], Matrix<*const T>, Matrix<*const T>, Matrix<*mut T>);

struct Kernel<T> {
    product: Product<T>,
    /// The most rows and columns of a tile.
    most: [usize; 2],
}

pub(super) fn run(
    matmul: &MatmulBatch,
    left: &[u8],
    right: &[u8],
    output: &mut [u8],
) -> Result<()> {
    macro_rules! using {
        ($routine:ident($($option:expr),*), $one:expr, $zero:expr) => {
            Kernel {
                // SAFETY: this is a `Product`, whose caller vouches for the matrices.
                product: |[m, k, n], a, b, c| unsafe {
                    matrixmultiply::$routine(
                        $($option,)* m, k, n, $one, a.0, a.1, a.2, b.0, b.1, b.2, $zero, c.0, c.1, c.2,
                    )
                },
                most: [TILE; 2],
            }
        };
    }
    macro_rules! real {
        ($blocked:ident, $routine:ident) => {{
            #[cfg(target_arch = "x86_64")]
            let own = blocked::$blocked()
                .next()
                .filter(|_| blocked::suits(matmul));
            #[cfg(not(target_arch = "x86_64"))]
            let own = None;
            (own.or_else(|| vector::kernel(matmul))).unwrap_or(using!($routine(), 1.0, 0.0))
        }};
    }
    let factors = [left, right];
    match tag(matmul.element) {
        F32 => tiled(matmul, factors, output, real!(singles, sgemm)),
        F64 => tiled(matmul, factors, output, real!(doubles, dgemm)),
        ComplexF32 => tiled(
            matmul,
            factors,
            output,
            using!(cgemm(Standard, Standard), [1.0, 0.0], [0.0; 2]),
        ),
        ComplexF64 => tiled(
            matmul,
            factors,
            output,
            using!(zgemm(Standard, Standard), [1.0, 0.0], [0.0; 2]),
        ),
        Bool | I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64 | F16 | BF16 => {
            return Err(unsupported(matmul, matmul.element));
        }
    }
    Ok(())
}

fn tiled<T: Pod + Send + Sync>(
    matmul: &MatmulBatch,
    [left, right]: [&[u8]; 2],
    output: &mut [u8],
    Kernel { product, most }: Kernel<T>,
) {
    let &MatmulBatch { batch, m, n, k, .. } = matmul;
    let (left, right) = (cast_slice::<_, T>(left), cast_slice::<_, T>(right));
    let output = Shared::new(cast_slice_mut::<_, T>(output));
    let tiles = |[height, width]: [usize; 2]| batch * m.div_ceil(height) * n.div_ceil(width);
    let mut size = [m.min(most[0]), n.min(most[1])];
    loop {
        let longer = usize::from(size[1] > size[0]);
        let for_each_thread = if size[longer] > TILE { SPARE_TILES } else { 1 };
        if size[longer] <= LEAST_TILE || tiles(size) >= for_each_thread * Workers::current().count()
        {
            break;
        }
        size[longer] = size[longer].div_ceil(2).next_multiple_of(16);
    }
    let [height, width] = size;
    let (down, across) = (m.div_ceil(height), n.div_ceil(width));
    let cost = (height * width).saturating_mul(k) / 4 + 256;
    for_ranges(tiles(size), cost, &|range| {
        for tile in range {
            let (item, row, column) = (
                tile / across / down,
                tile / across % down * height,
                tile % across * width,
            );
            let (rows, columns) = (height.min(m - row), width.min(n - column));
            let a = factor(left, &matmul.left, item, [row, 0], [rows, k]);
            let b = factor(right, &matmul.right, item, [0, column], [k, columns]);
            let first = (item * m + row) * n + column;
            let c = output.address(first..first + (rows - 1) * n + columns);
            // SAFETY: `factor` and `address` have checked the bounds, and tiles do not overlap.
            unsafe { product([rows, k, columns], a, b, Matrix(c, n as isize, 1)) };
        }
    });
}

/// The part of matrix number `item` that starts at `[row, column]`, checked to lie within `data`.
fn factor<T>(
    data: &[T],
    layout: &MatrixLayout,
    item: usize,
    [row, column]: [usize; 2],
    [rows, columns]: [usize; 2],
) -> Matrix<*const T> {
    let (down, across) = match layout.column_major {
        true => (1, layout.leading),
        false => (layout.leading, 1),
    };
    let first = layout.offset + item * layout.batch_step + row * down + column * across;
    let part = &data[first..=first + (rows - 1) * down + (columns - 1) * across];
    Matrix(part.as_ptr(), down as isize, across as isize)
}
