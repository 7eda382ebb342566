//! Copies of matrices in another layout, whole or in part.

use cuda_driver::library::Operands;
use cuda_driver::{ArgumentList, LaunchConfig, Result, Stream, refuse};

use super::internal::{Cause, check_sides, check_size, order};
use super::kernels::table;
use crate::error::sizes_agree;
use crate::view::{Geometry, Stack};
use crate::{Batch, BatchMut, Blas, Matrix, MatrixBuffer, Number, TriangleBatch};

// The bits of a rule, which says what the kernel puts in an element. With none, that is zero.
const LOAD: u32 = 1;
/// Loads from across the diagonal.
const MIRROR: u32 = 2;
const CONJUGATE: u32 = 4;
const RE_ONLY: u32 = 8;
const ONE: u32 = 16;
/// Notes a zero as a failure.
const NONZERO: u32 = 32;
/// Leaves the element alone.
const KEEP: u32 = 64;

/// The side of the tiles in which the kernel copies a matrix that has two or more each way.
const TILE: usize = 32;
const TILE_THREADS: u32 = 128;

/// What to make of the source's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// A copy.
    Whole,
    /// The lower triangle with ones on the diagonal, and zeros.
    UnitLower,
    /// The upper triangle, and zeros.
    Upper,
    /// The lower triangle, whose diagonal must hold no zero. That fails with the given cause.
    InvertibleLower(Cause),
    /// The lower triangle, and its mirror image.
    Symmetric,
    /// The lower triangle with a real diagonal, and the conjugate of its mirror image.
    Hermitian,
    /// The lower triangle with a real diagonal, and zeros.
    HermitianLower,
}

impl Part {
    /// The rules below, on and above the diagonal.
    fn rules(self) -> [u32; 3] {
        match self {
            Self::Whole => [LOAD; 3],
            Self::UnitLower => [LOAD, ONE, 0],
            Self::Upper => [0, LOAD, LOAD],
            Self::InvertibleLower(_) => [LOAD, LOAD | NONZERO, 0],
            Self::Symmetric => [LOAD, LOAD, LOAD | MIRROR],
            Self::Hermitian => [LOAD, LOAD | RE_ONLY, LOAD | MIRROR | CONJUGATE],
            Self::HermitianLower => [LOAD, LOAD | RE_ONLY, 0],
        }
    }
}

enum Source<'a, T> {
    Identity,
    /// Zeros above the diagonal, and the target's own elements elsewhere.
    ZerosAbove,
    Batch(Batch<'a, T>, Part),
    /// Matrices of one form.
    Separate(&'a [Matrix<'a, T>]),
}

/// The bytes to the next row, column and matrix.
fn steps<T>(stack: &Stack) -> [usize; 3] {
    let (shape, next) = (stack.shape, stack.stride);
    let steps = match shape.is_row_major() {
        true => [shape.leading, 1, next],
        false => [1, shape.leading, next],
    };
    // Only a step that is never taken can overflow.
    steps.map(|step| step.wrapping_mul(size_of::<T>()))
}

/// Fills `to` from a source of its size and count, which is square if it is mirrored. With a cause,
/// an element that is not finite is noted as that, and becomes zero.
fn rearrange<T: Number>(
    blas: &Blas,
    stream: &Stream,
    source: Source<'_, T>,
    mut to: BatchMut<'_, T>,
    not_finite: Option<Cause>,
) -> Result<()> {
    let stack = to.stack;
    if stack.span().is_empty() {
        return Ok(());
    }
    let kernel = &blas.kernels::<T>()?.rearrange;
    let mut slots = not_finite.and(blas.status.as_ref()).map(|it| it.slots());
    let (addresses, mut operands) = (&mut None, Operands::new("a copy"));
    let (mut from, mut indirect, mut zero) = (0, 0, Cause::Argument);
    let (form, rules) = match source {
        Source::Identity => (stack, [0, ONE, 0]),
        Source::ZerosAbove => (stack, [KEEP, KEEP, 0]),
        Source::Batch(batch, part) => {
            from = operands.read(batch.into_slice())? as u64;
            if let Part::InvertibleLower(cause) = part {
                zero = cause;
            }
            (batch.stack, part.rules())
        }
        Source::Separate(matrices) => {
            let starts = matrices
                .iter()
                .map(|it| Ok(operands.read(it.into_slice())? as u64));
            let starts = starts.collect::<Result<Vec<_>>>()?;
            indirect = operands.read(&*addresses.insert(table(stream, &starts)?))? as u64;
            (Batch::from(matrices[0]).stack, Part::Whole.rules())
        }
    };
    let target = operands.write(to.view_mut().into_slice())? as u64;
    let status = match &mut slots {
        Some(slots) => operands.write(&mut **slots)? as u64,
        None => 0,
    };

    let (rows, columns) = stack.shape.size();
    let total = rows * columns * stack.count;
    let mut arguments = ArgumentList::new();
    for (start, stack) in [(target, &stack), (from, &form)] {
        let [down, right, next] = steps::<T>(stack);
        arguments.value(start).value(down).value(right).value(next);
    }
    arguments
        .value(indirect)
        .value(rows)
        .value(columns)
        .value(total);
    for rule in rules {
        arguments.value(rule ^ (CONJUGATE * u32::from(form.shape.conjugated)));
    }
    arguments.value(u32::from(T::COMPLEX)).value(status);
    arguments.value(not_finite.map_or(0, |cause| cause as usize));
    arguments
        .value(zero as usize)
        .value(usize::from(stack.count > 1));
    let (down, across) = (rows.div_ceil(TILE), columns.div_ceil(TILE));
    let (tiles, config) = match i32::try_from(down * across * stack.count) {
        Ok(blocks) if rows.min(columns) >= 2 * TILE => (
            [down, across],
            LaunchConfig::new(blocks as u32, TILE_THREADS),
        ),
        _ => ([0, 0], kernel.cover(total)?),
    };
    arguments.value(tiles[0] as u32).value(tiles[1] as u32);
    // SAFETY: each thread writes its own elements of `to`, and reads only within a source of the same
    // size. All that the addresses lead to is among the operands.
    unsafe { kernel.launch_with(stream, config, &arguments, &operands.finish()?) }
}

fn copied<T: Number>(
    blas: &Blas,
    stream: &Stream,
    from: Batch<'_, T>,
    part: Part,
    not_finite: Option<Cause>,
) -> Result<MatrixBuffer<T>> {
    if matches!(part, Part::Symmetric | Part::Hermitian) {
        order(&from)?;
    }
    let mut to = MatrixBuffer::alloc(stream, from.rows(), from.columns(), from.count())?;
    let source = Source::Batch(from, part);
    rearrange(blas, stream, source, to.batch_mut(), not_finite)?;
    Ok(to)
}

/// A copy of a result of ours.
pub fn copy_of<T: Number>(
    blas: &Blas,
    stream: &Stream,
    from: Batch<'_, T>,
    part: Part,
) -> Result<MatrixBuffer<T>> {
    copied(blas, stream, from, part, None)
}

/// A copy of an input that a library can work on: within its limits, and finite.
pub fn take<T: Number>(
    blas: &Blas,
    stream: &Stream,
    a: Batch<'_, T>,
    part: Part,
) -> Result<MatrixBuffer<T>> {
    check_size(a.rows(), a.columns(), a.count())?;
    copied(blas, stream, a, part, Some(Cause::NotFinite))
}

/// [`take`] for a result of ours. It may have overflowed, or come from a step that has failed, whose
/// own cause is then reported.
pub fn take_again<T: Number>(
    blas: &Blas,
    stream: &Stream,
    a: Batch<'_, T>,
    part: Part,
) -> Result<MatrixBuffer<T>> {
    copied(blas, stream, a, part, Some(Cause::Overflow))
}

/// [`take`] for the symmetric or Hermitian matrices of which `a` are triangles, as `part` says.
pub fn take_triangle<T: Number>(
    blas: &Blas,
    stream: &Stream,
    a: TriangleBatch<'_, T>,
    part: Part,
) -> Result<MatrixBuffer<T>> {
    if a.has_unit_diagonal() {
        refuse!("a symmetric or Hermitian matrix cannot have an assumed unit diagonal");
    }
    let whole = a.into_batch()?;
    let lower = match (a.is_upper(), part) {
        (false, _) => whole,
        (true, Part::Symmetric) => whole.t(),
        (true, _) => whole.h(),
    };
    order(&whole)?;
    take(blas, stream, lower, part)
}

/// [`take`] for the right-hand sides of `count` matrices with this many `rows`.
pub fn solutions<T: Number>(
    blas: &Blas,
    stream: &Stream,
    (rows, count): (usize, usize),
    b: Batch<'_, T>,
) -> Result<MatrixBuffer<T>> {
    check_sides(rows, count, &b)?;
    check_size(b.rows(), b.columns(), b.count())?;
    copied(blas, stream, b, Part::Whole, Some(Cause::SidesNotFinite))
}

/// `count` matrices with ones on the diagonal, and zeros elsewhere.
pub fn identity<T: Number>(
    blas: &Blas,
    stream: &Stream,
    (rows, columns): (usize, usize),
    count: usize,
) -> Result<MatrixBuffer<T>> {
    check_size(rows, columns, count)?;
    let mut ones = MatrixBuffer::alloc(stream, rows, columns, count)?;
    rearrange(blas, stream, Source::Identity, ones.batch_mut(), None)?;
    Ok(ones)
}

/// Puts zeros above the diagonals.
pub fn clear_above<T: Number>(blas: &Blas, stream: &Stream, a: &mut MatrixBuffer<T>) -> Result<()> {
    rearrange(blas, stream, Source::ZerosAbove, a.batch_mut(), None)
}

/// # Batches: copies
impl Blas {
    /// Copies matrices, from any layout to any other.
    ///
    /// ```no_run
    /// # use cuda_blas::{Blas, Layout, MatrixBuffer, MatrixMut};
    /// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
    /// # let blas = Blas::new(stream.context())?;
    /// # let results = MatrixBuffer::<f32>::alloc(&stream, 2, 3, 10)?;
    /// let mut rows = stream.alloc(60)?;
    /// let to = MatrixMut::new(&mut rows, 2, 3, Layout::RowMajor)?.batch(10, 6)?;
    /// blas.copy_batched(&stream, &results, to)?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    pub fn copy_batched<'a, T: Number>(
        &self,
        stream: &Stream,
        from: impl Into<Batch<'a, T>>,
        to: impl Into<BatchMut<'a, T>>,
    ) -> Result<()> {
        let (from, to) = (from.into(), to.into());
        sizes_agree(
            from.stack.shape.size() == to.stack.shape.size() && from.count() == to.count(),
            "copy_batched",
            "batches of one size",
            &[("the source", &from.stack), ("the target", &to.stack)],
        )?;
        // Neighbouring threads go down a column.
        let (from, to) = match to.stack.shape.is_row_major() {
            true => (from.t(), to.t()),
            false => (from, to),
        };
        rearrange(self, stream, Source::Batch(from, Part::Whole), to, None)
    }

    /// Copies matrices of one size, which lie in separate buffers, into a batch.
    ///
    /// ```no_run
    /// # use cuda_blas::{Blas, Layout, Matrix};
    /// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
    /// # let blas = Blas::new(stream.context())?;
    /// let (p, q) = (stream.upload(&[2.0, 0.0, 0.0, 2.0])?, stream.upload(&[1.0, 2.0, 3.0, 4.0])?);
    /// let view = |values| Matrix::new(values, 2, 2, Layout::RowMajor);
    /// let both = blas.gather(&stream, &[view(&p)?, view(&q)?])?;
    /// let inverses = blas.inverse_batched(&stream, &both)?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    pub fn gather<T: Number>(
        &self,
        stream: &Stream,
        matrices: &[Matrix<'_, T>],
    ) -> Result<MatrixBuffer<T>> {
        let Some(first) = matrices.first().map(|matrix| matrix.shape) else {
            return MatrixBuffer::alloc(stream, 0, 0, 0);
        };
        if let Some(odd) = (matrices.iter()).position(|it| it.shape.size() != first.size()) {
            refuse!(
                "gather needs matrices of one size, but number 0 is {first:?} and number {odd} is {:?}",
                matrices[odd].shape
            );
        }
        let mut all = MatrixBuffer::alloc(stream, first.rows, first.columns, matrices.len())?;
        if matrices.iter().all(|matrix| matrix.shape.is_like(&first)) {
            let source = Source::Separate(matrices);
            rearrange(self, stream, source, all.batch_mut(), None)?;
        } else {
            for (index, &matrix) in matrices.iter().enumerate() {
                self.copy_batched(stream, matrix, all.batch_mut().matrix(index)?)?;
            }
        }
        Ok(all)
    }
}
