//! Large real products on x86-64, in Goto's manner.
//!
//! | word | meaning |
//! |---|---|
//! | patch | the part of `C` that is summed in registers: `ROWS` rows of `VECTORS` vectors |
//! | strip | the columns of `B` and `C` that one call takes, which are [`PATCHES`] patches wide at most |
//! | slab | some rows of `B`'s strip, packed patch by patch so that they stay in the second cache |
//! | band | the `ROWS` rows of `A` that meet a slab, copied so that they stay in the first |
//!
//! For each slab, each band meets each of its patches. Meanwhile the next band is prefetched, so no
//! block of `A` is packed ahead and the threads share nothing.

use std::arch::x86_64::*;
use std::ptr;

use bytemuck::Pod;

use super::{Kernel, Matrix};
use crate::backend::cpu::memory::{LINE, prefetch};
use crate::routines::matmul::MatmulBatch;

/// The most rows of a slab.
const DEPTH: usize = 512;
/// The elements between a band's rows, which puts them in different sets of the cache.
const PITCH: usize = DEPTH + 16;
const PATCHES: usize = 8;

/// Whether the matrices are large enough to fill patches, and to repay the copies.
pub(super) fn suits(&MatmulBatch { m, k, n, .. }: &MatmulBatch) -> bool {
    m.min(n) >= 48 && k >= 16
}

impl<T> Matrix<*const T> {
    /// The part that starts at this element, which need not exist.
    #[inline(always)]
    fn part(self, row: usize, column: usize) -> Self {
        let offset = row as isize * self.1 + column as isize * self.2;
        Self(self.0.wrapping_offset(offset), self.1, self.2)
    }
}

/// The operations of a vector register. Each needs the processor to have it, and valid addresses.
trait Vector: Copy {
    type Element: Pod;
    const LANES: usize = size_of::<Self>() / size_of::<Self::Element>();

    unsafe fn zero() -> Self;
    unsafe fn splat(from: *const Self::Element) -> Self;
    unsafe fn load(from: *const Self::Element) -> Self;
    unsafe fn store(self, to: *mut Self::Element);
    unsafe fn add(self, other: Self) -> Self;
    unsafe fn mul_add(self, factor: Self, term: Self) -> Self;
}

macro_rules! vectors {
    ($($vector:ty, $element:ty: $zero:ident $splat:ident $load:ident $store:ident $add:ident $mul_add:ident;)*) => {$(
        #[expect(unsafe_op_in_unsafe_fn, reason = "each is one instruction, with the trait's conditions")]
        impl Vector for $vector {
            type Element = $element;

            #[inline(always)]
            unsafe fn zero() -> Self { $zero() }
            #[inline(always)]
            unsafe fn splat(from: *const $element) -> Self { $splat(*from) }
            #[inline(always)]
            unsafe fn load(from: *const $element) -> Self { $load(from) }
            #[inline(always)]
            unsafe fn store(self, to: *mut $element) { $store(to, self) }
            #[inline(always)]
            unsafe fn add(self, other: Self) -> Self { $add(self, other) }
            #[inline(always)]
            unsafe fn mul_add(self, factor: Self, term: Self) -> Self { $mul_add(self, factor, term) }
        }
    )*};
}
vectors! {
    __m512, f32: _mm512_setzero_ps _mm512_set1_ps _mm512_loadu_ps _mm512_storeu_ps _mm512_add_ps _mm512_fmadd_ps;
    __m512d, f64: _mm512_setzero_pd _mm512_set1_pd _mm512_loadu_pd _mm512_storeu_pd _mm512_add_pd _mm512_fmadd_pd;
    __m256, f32: _mm256_setzero_ps _mm256_set1_ps _mm256_loadu_ps _mm256_storeu_ps _mm256_add_ps _mm256_fmadd_ps;
    __m256d, f64: _mm256_setzero_pd _mm256_set1_pd _mm256_loadu_pd _mm256_storeu_pd _mm256_add_pd _mm256_fmadd_pd;
}

macro_rules! kernels {
    ($($name:ident, $element:ty: $wide:ty, $narrow:ty;)*) => {$(
        /// The kernels that this processor can run, the quickest first.
        pub(super) fn $name() -> impl Iterator<Item = Kernel<$element>> {
            #[target_feature(enable = "avx512f")]
            unsafe fn wide(size: [usize; 3], a: Matrix<*const $element>, b: Matrix<*const $element>, c: Matrix<*mut $element>) {
                // SAFETY: this is a `Product`, whose caller vouches for the matrices.
                unsafe { strip::<$wide, 12, 2>(size, a, b, c) }
            }
            #[target_feature(enable = "avx2,fma")]
            unsafe fn narrow(size: [usize; 3], a: Matrix<*const $element>, b: Matrix<*const $element>, c: Matrix<*mut $element>) {
                // SAFETY: likewise.
                unsafe { strip::<$narrow, 6, 2>(size, a, b, c) }
            }
            let wide = Kernel { product: wide, most: [usize::MAX, PATCHES * 2 * <$wide>::LANES] };
            let narrow = Kernel { product: narrow, most: [usize::MAX, PATCHES * 2 * <$narrow>::LANES] };
            let has_narrow = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
            (is_x86_feature_detected!("avx512f").then_some(wide).into_iter()).chain(has_narrow.then_some(narrow))
        }
    )*};
}
kernels! {
    singles, f32: __m512, __m256;
    doubles, f64: __m512d, __m256d;
}

/// A [`Product`](super::Product), for a `c` whose rows have no gaps.
#[inline(always)]
unsafe fn strip<V: Vector, const ROWS: usize, const VECTORS: usize>(
    [m, k, n]: [usize; 3],
    a: Matrix<*const V::Element>,
    b: Matrix<*const V::Element>,
    c: Matrix<*mut V::Element>,
) {
    let (width, most_depth) = (VECTORS * V::LANES, k.div_ceil(k.div_ceil(DEPTH)));
    let patches = n.div_ceil(width);
    let mut slab = Vec::<[V; VECTORS]>::with_capacity(patches * most_depth);
    let mut band: Vec<V::Element> = bytemuck::zeroed_vec(ROWS * PITCH);
    let (slab, band, by_columns) = (slab.as_mut_ptr(), band.as_mut_ptr(), a.2 != 1);
    for first in (0..k).step_by(most_depth) {
        let depth = most_depth.min(k - first);
        // SAFETY: these rows are in `b`, and the slab has room for them.
        unsafe { pack(b.part(first, 0), [depth, n], slab) };
        for row in (0..m).step_by(ROWS) {
            let rows = ROWS.min(m - row);
            // SAFETY: this block is in `a`, and the band has room for it.
            unsafe { copy_band::<_, ROWS>(a.part(row, first), [rows, depth], by_columns, band) };
            for patch in 0..patches {
                let apart = if by_columns { a.2 } else { a.1 };
                let next = a.part(row + ROWS, first).0;
                let ahead = Matrix(next.wrapping_offset(2 * patch as isize * apart), apart, a.2);
                let c = Matrix(
                    c.0.wrapping_offset(row as isize * c.1 + (patch * width) as isize),
                    c.1,
                    1,
                );
                let size = [rows, width.min(n - patch * width)];
                // SAFETY: the band and this part of the slab are filled, and the patch is in `c`.
                unsafe {
                    let b = slab.add(patch * depth);
                    let sums = match by_columns {
                        true => multiply::<V, ROWS, VECTORS>(
                            depth,
                            Matrix(band.cast_const(), 1, ROWS as isize),
                            b,
                            ahead,
                            c,
                        ),
                        false => multiply::<V, ROWS, VECTORS>(
                            depth,
                            Matrix(band.cast_const(), PITCH as isize, 1),
                            b,
                            ahead,
                            c,
                        ),
                    };
                    write(sums, size, first > 0, c);
                }
            }
        }
    }
}

/// Fills a slab, with zeros beyond `b`'s last column.
#[inline(always)]
unsafe fn pack<V: Vector, const VECTORS: usize>(
    b: Matrix<*const V::Element>,
    [depth, n]: [usize; 2],
    slab: *mut [V; VECTORS],
) {
    /// The rows that are packed together, which share a cache line of a column-major `b`.
    const TOGETHER: usize = 16;
    let width = VECTORS * V::LANES;
    for top in (0..depth).step_by(TOGETHER) {
        let rows = top..depth.min(top + TOGETHER);
        for (patch, left) in (0..n).step_by(width).enumerate() {
            let (columns, to) = (width.min(n - left), slab.wrapping_add(patch * depth));
            // SAFETY: the caller vouches for `b` and for the slab.
            unsafe {
                if b.2 == 1 && columns == width {
                    for row in rows.clone() {
                        prefetch(b.part(row + TOGETHER, left).0, size_of::<[V; VECTORS]>());
                        *to.add(row) = b.part(row, left).0.cast::<[V; VECTORS]>().read_unaligned();
                    }
                    continue;
                }
                to.add(top).write_bytes(0, rows.len());
                for column in 0..columns {
                    prefetch(
                        b.part(top + TOGETHER, left + column).0,
                        TOGETHER * size_of::<V::Element>(),
                    );
                    for row in rows.clone() {
                        *to.add(row).cast::<V::Element>().add(column) =
                            *b.part(row, left + column).0;
                    }
                }
            }
        }
    }
}

/// Fills a band in `a`'s own order. Any further rows keep what they held, and their sums are dropped.
#[inline(always)]
unsafe fn copy_band<T, const ROWS: usize>(
    a: Matrix<*const T>,
    [rows, depth]: [usize; 2],
    by_columns: bool,
    band: *mut T,
) {
    // SAFETY: the caller vouches for `a` and for the band. One of `a`'s steps is 1.
    unsafe {
        match (by_columns, rows == ROWS) {
            (false, _) => {
                for row in 0..rows {
                    ptr::copy_nonoverlapping(a.part(row, 0).0, band.add(row * PITCH), depth);
                }
            }
            // A copy of constant length needs no call.
            (true, true) => {
                for column in 0..depth {
                    ptr::copy_nonoverlapping(a.part(0, column).0, band.add(column * ROWS), ROWS);
                }
            }
            (true, false) => {
                for column in 0..depth {
                    ptr::copy_nonoverlapping(a.part(0, column).0, band.add(column * ROWS), rows);
                }
            }
        }
    }
}

/// The product of a band and one patch's part of a slab. It prefetches two lines of `ahead` for each
/// that it passes in the band, and the patch of `c`; a burst of either would stall it.
#[inline(always)]
unsafe fn multiply<V: Vector, const ROWS: usize, const VECTORS: usize>(
    depth: usize,
    a: Matrix<*const V::Element>,
    b: *const [V; VECTORS],
    ahead: Matrix<*const V::Element>,
    c: Matrix<*mut V::Element>,
) -> [[V; VECTORS]; ROWS] {
    let per_line = LINE / size_of::<V::Element>();
    // SAFETY: the caller vouches for the processor, and for `depth` columns of `a` and rows of `b`.
    unsafe {
        let mut sums = [[V::zero(); VECTORS]; ROWS];
        let mut at = 0;
        while at < depth {
            prefetch_far(ahead.part(0, at).0);
            prefetch_far(ahead.part(1, at).0);
            if at / per_line < ROWS {
                let row = c.0.wrapping_offset((at / per_line) as isize * c.1);
                prefetch(row, size_of::<[V; VECTORS]>() + 1);
            }
            let end = depth.min(at + per_line);
            while at < end {
                let factors = *b.add(at);
                prefetch(b.wrapping_add(at + 8), size_of::<[V; VECTORS]>());
                let mut row = 0;
                while row < ROWS {
                    let (element, mut vector) = (V::splat(a.part(row, at).0), 0);
                    while vector < VECTORS {
                        sums[row][vector] = element.mul_add(factors[vector], sums[row][vector]);
                        vector += 1;
                    }
                    row += 1;
                }
                at += 1;
            }
        }
        sums
    }
}

/// Asks for a line to be brought into the second cache. The address need not be valid.
#[inline(always)]
fn prefetch_far<T>(address: *const T) {
    // SAFETY: every x86-64 processor has the instruction, and it never faults.
    unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) };
}

/// Sets a patch of this size to the sums, or adds them to it.
#[inline(always)]
unsafe fn write<V: Vector, const ROWS: usize, const VECTORS: usize>(
    sums: [[V; VECTORS]; ROWS],
    [rows, columns]: [usize; 2],
    add: bool,
    c: Matrix<*mut V::Element>,
) {
    // SAFETY: the caller vouches for the processor and for the patch, and no more of it is touched.
    unsafe {
        let is_whole = rows == ROWS && columns == VECTORS * V::LANES;
        let mut spare = std::mem::MaybeUninit::<[[V; VECTORS]; ROWS]>::uninit();
        let width = VECTORS * V::LANES;
        let (to, pitch) = match is_whole {
            true => (c.0, c.1),
            false => (
                spare
                    .write([[V::zero(); VECTORS]; ROWS])
                    .as_mut_ptr()
                    .cast(),
                width as isize,
            ),
        };
        if add && !is_whole {
            for row in 0..rows as isize {
                ptr::copy_nonoverlapping(c.0.offset(row * c.1), to.offset(row * pitch), columns);
            }
        }
        for (row, sums) in (0..).zip(sums) {
            for (vector, sum) in sums.into_iter().enumerate() {
                let to = to.offset(row * pitch).add(vector * V::LANES);
                if add { sum.add(V::load(to)) } else { sum }.store(to);
            }
        }
        if !is_whole {
            for row in 0..rows as isize {
                ptr::copy_nonoverlapping(to.offset(row * pitch), c.0.offset(row * c.1), columns);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Small whole numbers make every sum exact.
    fn check<T: Pod + From<i16> + PartialEq>(kernels: impl Iterator<Item = Kernel<T>>) {
        let element = |at: usize| (at * at % 23 % 7) as i16 - 3;
        for Kernel { product, .. } in kernels {
            for ([m, k, n], by_columns) in [([13, DEPTH + 3, 35], false), ([25, 19, 67], true)] {
                let data: Vec<T> = (0..k * m.max(n)).map(|at| element(at).into()).collect();
                let [a, b] = if by_columns {
                    [[1, m], [1, k]]
                } else {
                    [[k, 1], [n, 1]]
                };
                let view = |[down, across]: [usize; 2]| {
                    Matrix(data.as_ptr(), down as isize, across as isize)
                };
                let mut c = vec![T::from(9); m * (n + 1)];
                // SAFETY: the data is as long as either factor, and `c` has a column to spare.
                unsafe {
                    product(
                        [m, k, n],
                        view(a),
                        view(b),
                        Matrix(c.as_mut_ptr(), n as isize + 1, 1),
                    )
                };
                for (at, &found) in c.iter().enumerate() {
                    let (i, j) = (at / (n + 1), at % (n + 1));
                    let terms =
                        (0..k).map(|l| element(i * a[0] + l * a[1]) * element(l * b[0] + j * b[1]));
                    assert!(
                        found == T::from(if j < n { terms.sum() } else { 9 }),
                        "[{i}, {j}] of {m} x {n}"
                    );
                }
            }
        }
    }

    #[test]
    fn each_kernel_of_this_processor_fills_ragged_patches_from_both_layouts() {
        check(singles());
        check(doubles());
    }
}
