//! Between an array's matrices and the column-major ones in double precision that faer works on.

use std::ops::{Mul, Sub};

use bytemuck::allocation::try_zeroed_vec;
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use managed_cuda_dense::{Dense, Failure};
use num_complex::Complex;

use crate::backend::cpu::memory::prefer_huge_pages;
use crate::backend::cpu::parallel::{Shared, for_ranges};
use crate::routines::Signature;
use crate::routines::dense::{Matrices, Task};

/// `f64` or `Complex<f64>`.
pub(super) trait Wide:
    Dense
    + Pod
    + Send
    + Sync
    + PartialEq
    + From<f64>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Mul<f64, Output = Self>
{
    const ZERO: Self;
    type Single: Pod + Send + Sync;

    fn widen(single: Self::Single) -> Self;
    fn narrow(self) -> Self::Single;
    fn real(self) -> f64;
    /// The sum of the parts' magnitudes.
    fn magnitude(self) -> f64;
    /// A quotient that forms no square of a very large or small divisor.
    fn over(self, divisor: Self) -> Self;
}

impl Wide for f64 {
    const ZERO: Self = 0.0;
    type Single = f32;

    fn widen(single: f32) -> Self {
        single.into()
    }
    fn narrow(self) -> f32 {
        self as f32
    }
    fn real(self) -> f64 {
        self
    }
    fn magnitude(self) -> f64 {
        self.abs()
    }
    fn over(self, divisor: Self) -> Self {
        self / divisor
    }
}

impl Wide for Complex<f64> {
    const ZERO: Self = Self::new(0.0, 0.0);
    type Single = Complex<f32>;

    fn widen(single: Complex<f32>) -> Self {
        Self::new(single.re.into(), single.im.into())
    }
    fn narrow(self) -> Complex<f32> {
        Complex::new(self.re as f32, self.im as f32)
    }
    fn real(self) -> f64 {
        self.re
    }
    fn magnitude(self) -> f64 {
        self.re.abs() + self.im.abs()
    }
    fn over(self, divisor: Self) -> Self {
        let unit = divisor.re.abs().max(divisor.im.abs());
        (self / unit) / (divisor / unit)
    }
}

pub(super) fn zeroed<T: Pod>(len: usize) -> Result<Vec<T>, Failure> {
    let no_room = |()| Failure::NoRoom(len.saturating_mul(size_of::<T>()));
    let mut zeros = try_zeroed_vec(len).map_err(no_room)?;
    prefer_huge_pages(cast_slice_mut(&mut zeros));
    Ok(zeros)
}

/// Fills lines of `len` elements from the number of the line and the place in it. A few are filled
/// together, so that a source of the other layout is read a cache line at a time.
fn fill<T: Send>(lines: &mut [T], len: usize, element: impl Fn(usize, usize) -> T + Sync) {
    const BAND: usize = 8;
    let (count, lines) = (lines.len() / len, Shared::new(lines));
    for_ranges(count.div_ceil(BAND), 4 * BAND * len, &|bands| {
        for first in bands.map(|band| band * BAND) {
            let end = count.min(first + BAND);
            // SAFETY: each call has its own bands.
            let band = unsafe { lines.part(first * len..end * len) };
            for at in 0..len {
                for line in first..end {
                    band[(line - first) * len + at] = element(line, at);
                }
            }
        }
    });
}

/// An input.
pub(super) struct Source<'a> {
    matrices: Matrices,
    bytes: &'a [u8],
    single: bool,
}

impl<'a> Source<'a> {
    pub(super) fn new(matrices: Matrices, bytes: &'a [u8], single: bool) -> Self {
        Self {
            matrices,
            bytes,
            single,
        }
    }

    /// What `task` reads of one matrix, and zeros elsewhere.
    pub(super) fn read<W: Wide>(&self, matrix: usize, task: Task) -> Result<Vec<W>, Failure> {
        let Matrices {
            rows,
            columns,
            layout,
        } = self.matrices;
        let (start, [down, across]) = (
            layout.offset + matrix * layout.batch_step,
            self.matrices.steps(),
        );
        let (singles, doubles): (&[W::Single], &[W]) = match self.single {
            true => (cast_slice(self.bytes), &[]),
            false => (&[], cast_slice(self.bytes)),
        };
        let mut copy = zeroed(rows * columns)?;
        fill(&mut copy, rows, |column, row| {
            let at = start + row * down + column * across;
            match (task.reads(row, column), self.single) {
                (false, _) => W::ZERO,
                (true, true) => W::widen(singles[at]),
                (true, false) => doubles[at],
            }
        });
        Ok(copy)
    }
}

/// An output, which has an equal share for each matrix.
pub(super) struct Target<'a> {
    /// There are none if it is not wanted.
    bytes: Option<Shared<'a, u8>>,
    share: usize,
    single: bool,
}

impl<'a> Target<'a> {
    pub(super) fn new(
        bytes: Option<&'a mut [u8]>,
        signature: &Signature,
        count: usize,
        single: bool,
    ) -> Self {
        Self {
            bytes: bytes.map(Shared::new),
            share: signature.len() / count * signature.element.size(),
            single,
        }
    }

    /// # Safety
    /// Nothing else may use this matrix's share meanwhile.
    unsafe fn share(&self, matrix: usize) -> Option<&'a mut [u8]> {
        // SAFETY: as the caller promises.
        Some(unsafe { (self.bytes.as_ref()?).part(matrix * self.share..(matrix + 1) * self.share) })
    }

    /// Writes the `element` of each row and column, in row-major order.
    ///
    /// # Safety
    /// That of [`Self::share`].
    pub(super) unsafe fn write<W: Wide>(
        &self,
        matrix: usize,
        columns: usize,
        element: impl Fn(usize, usize) -> W + Sync,
    ) {
        // SAFETY: as the caller promises.
        match (unsafe { self.share(matrix) }, self.single) {
            (None, _) => {}
            (Some(bytes), true) => fill(cast_slice_mut(bytes), columns, |i, j| {
                element(i, j).narrow()
            }),
            (Some(bytes), false) => fill(cast_slice_mut(bytes), columns, element),
        }
    }

    /// # Safety
    /// That of [`Self::share`].
    pub(super) unsafe fn write_indices(&self, matrix: usize, indices: &[usize]) {
        // SAFETY: as the caller promises.
        if let Some(bytes) = unsafe { self.share(matrix) } {
            let slots: &mut [i64] = cast_slice_mut(bytes);
            (slots.iter_mut().zip(indices)).for_each(|(slot, &index)| *slot = index as i64);
        }
    }
}
