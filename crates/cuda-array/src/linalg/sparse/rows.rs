//! Compressed rows on the host, where a structure is checked and sorted before any device sees it.

use std::fmt::Display;

use crate::error::require;
use crate::host::zeroed;
use crate::linalg::Field;
use crate::{Error, ErrorKind, Integer, Result};

/// The most rows, columns and stored values, which leaves indexes of 32 bits some room.
const MOST: usize = 4_000_000_000;

/// What the indices of a [`SparseArray`](super::SparseArray) may be given as: `usize`, or any [`Integer`].
///
/// ```
/// # use cuda_array::{ArrayDevice, linalg::SparseArray};
/// let places: Vec<usize> = (0..3).collect();
/// let identity = SparseArray::from_triplets(&ArrayDevice::cpu(), [3, 3], &places, &places, &[1.0f32; 3])?;
/// assert_eq!(identity.diagonal()?.to_vec()?, [1.0; 3]);
/// # Ok::<(), cuda_array::Error>(())
/// ```
#[expect(private_bounds, reason = "it is sealed")]
pub trait SparseIndex: Sealed {}

trait Sealed: Copy + Display {
    fn widened(self) -> i128;
}

impl<I: Integer> SparseIndex for I {}
impl<I: Integer> Sealed for I {
    fn widened(self) -> i128 {
        self.whole().unwrap_or(-1)
    }
}

impl SparseIndex for usize {}
impl Sealed for usize {
    fn widened(self) -> i128 {
        self as i128
    }
}

/// `offsets` starts at 0, never falls, and ends at the length of the others. Each column is inside
/// the matrix.
pub(super) struct Rows<T> {
    pub(super) offsets: Vec<u32>,
    pub(super) columns: Vec<u32>,
    pub(super) values: Vec<T>,
}

fn check_size(name: &str, shape: [usize; 2], stored: usize) -> Result<()> {
    if shape[0].max(shape[1]).max(stored) > MOST {
        let message = format!(
            "{name}: a sparse matrix has at most {MOST} rows, columns and stored values, \
             not shape {shape:?} with {stored} values"
        );
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    Ok(())
}

/// The indices, if each is below `extent`. `what` is "row" or "column".
fn checked<I: SparseIndex>(
    name: &str,
    what: &str,
    indices: &[I],
    extent: usize,
) -> Result<Vec<u32>> {
    let mut narrow = zeroed(indices.len())?;
    for (position, (slot, index)) in narrow.iter_mut().zip(indices).enumerate() {
        let whole = index.widened();
        require!(
            (0..extent as i128).contains(&whole),
            "{name}: the {what} index at position {position} is {index}, \
             but the matrix has {extent} {what}s, counted from 0"
        );
        *slot = whole as u32;
    }
    Ok(narrow)
}

impl<T: Field> Rows<T> {
    /// Keeps the entries in their order.
    pub(super) fn from_csr<I: SparseIndex>(
        shape: [usize; 2],
        offsets: &[I],
        columns: &[I],
        values: &[T],
    ) -> Result<Self> {
        let (name, stored) = ("from_csr", values.len());
        check_size(name, shape, stored)?;
        require!(
            offsets.len() == shape[0] + 1 && columns.len() == stored,
            "{name}: shape {shape:?} with {stored} values needs {} offsets and {stored} columns, not {} and {}",
            shape[0] + 1,
            offsets.len(),
            columns.len()
        );
        let (mut narrow, mut previous) = (zeroed(offsets.len())?, 0);
        for (row, (slot, offset)) in narrow.iter_mut().zip(offsets).enumerate() {
            let least = if row == shape[0] {
                stored as i128
            } else {
                previous
            };
            let most = if row == 0 { 0 } else { stored as i128 };
            previous = offset.widened();
            require!(
                (least..=most).contains(&previous),
                "{name}: offset {row} is {offset}, but the offsets must rise from 0 to the {stored} values"
            );
            *slot = previous as u32;
        }
        Ok(Self {
            offsets: narrow,
            columns: checked(name, "column", columns, shape[1])?,
            values: crate::host::collect(name, values.iter().copied())?,
        })
    }

    /// Sorts by row and then column, and sums repeated entries in the order given.
    pub(super) fn from_triplets<I: SparseIndex>(
        shape: [usize; 2],
        rows: &[I],
        columns: &[I],
        values: &[T],
    ) -> Result<Self> {
        let (name, len) = ("from_triplets", values.len());
        check_size(name, shape, len)?;
        require!(
            rows.len() == len && columns.len() == len,
            "{name}: there are {} rows and {} columns for {len} values",
            rows.len(),
            columns.len()
        );
        let rows = checked(name, "row", rows, shape[0])?;
        let columns = checked(name, "column", columns, shape[1])?;

        // A counting sort by row, after which `offsets[row]` is where that row ends.
        let (mut offsets, mut order) = (zeroed::<u32>(shape[0] + 1)?, zeroed::<u32>(len)?);
        rows.iter().for_each(|&row| offsets[row as usize + 1] += 1);
        (0..shape[0]).for_each(|row| offsets[row + 1] += offsets[row]);
        for (entry, &row) in rows.iter().enumerate() {
            order[offsets[row as usize] as usize] = entry as u32;
            offsets[row as usize] += 1;
        }

        let (mut kept, mut sums, mut start) = (rows, Vec::new(), 0);
        kept.clear();
        crate::host::reserve(name, &mut sums, len)?;
        for offset in &mut offsets {
            let end = std::mem::replace(offset, kept.len() as u32) as usize;
            let row = &mut order[start..end];
            row.sort_unstable_by_key(|&entry| (columns[entry as usize], entry));
            for same in row.chunk_by(|&a, &b| columns[a as usize] == columns[b as usize]) {
                kept.push(columns[same[0] as usize]);
                sums.extend(
                    same.iter()
                        .map(|&entry| values[entry as usize])
                        .reduce(|a, b| a + b),
                );
            }
            start = end;
        }
        Ok(Self {
            offsets,
            columns: kept,
            values: sums,
        })
    }

    /// The row of each stored value.
    pub(super) fn row_indices(&self) -> Result<Vec<u32>> {
        let mut rows = zeroed(self.values.len())?;
        for (row, ends) in self.offsets.windows(2).enumerate() {
            rows[ends[0] as usize..ends[1] as usize].fill(row as u32);
        }
        Ok(rows)
    }
}
