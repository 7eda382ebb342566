//! Sparse matrices that multiply arrays.

mod rows;

use std::fmt;

use self::rows::Rows;
pub use self::rows::SparseIndex;
use super::Field;
use crate::error::require;
use crate::graph::Expr;
use crate::routines::sparse::{SparseProduct, blocks};
use crate::shape::checked_len;
use crate::{Array, ArrayDevice, Result, host};

/// A sparse matrix on an [`ArrayDevice`], in compressed rows.
///
/// Its structure is checked on the host when it is made, and never changes. It has at most
/// 4,000,000,000 rows, columns and stored values. Cloning is cheap.
///
/// ```
/// use cuda_array::linalg::SparseArray;
/// use cuda_array::{Array, ArrayDevice};
///
/// let device = ArrayDevice::cpu();
/// // Triplets come in any order, and repeated ones are summed.
/// let a = SparseArray::from_triplets(&device, [2, 3], &[1, 0, 1], &[2, 0, 2], &[1.0f32, 2.0, 3.0])?;
/// let x = Array::from_nested(&device, &[1.0, 10.0, 100.0])?;
/// assert_eq!(a.matmul(&x)?.to_vec()?, [2.0, 400.0]);
/// assert_eq!(a.transpose()?.to_dense()?.to_vec()?, [2.0, 0.0, 0.0, 0.0, 0.0, 4.0]);
/// # Ok::<(), cuda_array::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "csr_array", alias = "csr_matrix")]
pub struct SparseArray<T> {
    shape: [usize; 2],
    /// These three are as [`SparseProduct`] takes them, whose kernels trust them.
    offsets: Array<u32>,
    columns: Array<u32>,
    blocks: Array<u32>,
    values: Array<T>,
}

impl<T: Field> SparseArray<T> {
    fn upload(device: &ArrayDevice, shape: [usize; 2], rows: &Rows<T>) -> Result<Self> {
        let indices = |indices: &[u32]| Array::from_slice(device, [indices.len()], indices);
        Ok(Self {
            shape,
            offsets: indices(&rows.offsets)?,
            columns: indices(&rows.columns)?,
            blocks: indices(&blocks(&rows.offsets))?,
            values: Array::from_slice(device, [rows.values.len()], &rows.values)?,
        })
    }

    fn download(&self) -> Result<Rows<T>> {
        Ok(Rows {
            offsets: self.offsets.to_vec()?,
            columns: self.columns.to_vec()?,
            values: self.values.to_vec()?,
        })
    }

    /// The matrix with these entries, which count from 0 and come in any order. Repeated ones are summed.
    ///
    /// # Errors
    /// If the lengths differ, or an index is outside the shape. The error names its position.
    #[doc(alias = "coo")]
    pub fn from_triplets<I: SparseIndex>(
        device: &ArrayDevice,
        shape: [usize; 2],
        rows: &[I],
        columns: &[I],
        values: &[T],
    ) -> Result<Self> {
        Self::upload(
            device,
            shape,
            &Rows::from_triplets(shape, rows, columns, values)?,
        )
    }

    /// The matrix whose row `i` has the entries from `offsets[i]` up to `offsets[i + 1]`, as in SciPy.
    /// They keep their order, and may be unsorted or repeated.
    ///
    /// ```
    /// # use cuda_array::{ArrayDevice, linalg::SparseArray};
    /// let a = SparseArray::from_csr(&ArrayDevice::cpu(), [2, 2], &[0, 2, 3], &[0, 1, 1], &[4.0, 1.0, 5.0])?;
    /// assert_eq!(a.diagonal()?.to_vec()?, [4.0, 5.0]);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    pub fn from_csr<I: SparseIndex>(
        device: &ArrayDevice,
        shape: [usize; 2],
        offsets: &[I],
        columns: &[I],
        values: &[T],
    ) -> Result<Self> {
        Self::upload(
            device,
            shape,
            &Rows::from_csr(shape, offsets, columns, values)?,
        )
    }

    /// The elements of a matrix that are not zero. They go through the host.
    pub fn from_dense(dense: &Array<T>) -> Result<Self> {
        let name = "from_dense";
        require!(
            dense.rank() == 2,
            "{name}: shape {:?} is not that of one matrix",
            dense.shape()
        );
        let (shape, elements) = ([dense.shape()[0], dense.shape()[1]], dense.to_vec()?);
        let places = || (0..elements.len()).filter(|&at| elements[at] != T::default());
        let rows = host::collect(name, places().map(|at| (at / shape[1]) as u64))?;
        let columns = host::collect(name, places().map(|at| (at % shape[1]) as u64))?;
        let values = host::collect(name, places().map(|at| elements[at]))?;
        Self::from_triplets(dense.device(), shape, &rows, &columns, &values)
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// The device that holds the matrix.
    pub fn device(&self) -> &ArrayDevice {
        self.values.device()
    }

    /// Where each row starts among the stored values, and then their number.
    #[doc(alias = "indptr")]
    pub fn offsets(&self) -> &Array<u32> {
        &self.offsets
    }

    /// The column of each stored value.
    pub fn columns(&self) -> &Array<u32> {
        &self.columns
    }

    /// The stored values, row after row.
    #[doc(alias = "nnz", alias = "data")]
    pub fn values(&self) -> &Array<T> {
        &self.values
    }

    /// A matrix that shares this one's structure, with other values, which are evaluated.
    ///
    /// ```
    /// # use cuda_array::{ArrayDevice, linalg::SparseArray};
    /// let a = SparseArray::from_triplets(&ArrayDevice::cpu(), [1, 2], &[0], &[1], &[3.0f64])?;
    /// let single = a.with_values(&(a.values() * 2.0).cast::<f32>())?;
    /// assert_eq!(single.to_dense()?.to_vec()?, [0.0, 6.0]);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    pub fn with_values<U: Field>(&self, values: &Array<U>) -> Result<SparseArray<U>> {
        self.values
            .expr
            .require_same_device("with_values", &values.expr)?;
        require!(
            values.shape() == self.values.shape(),
            "with_values: the matrix stores {} values, but the array has shape {:?}",
            self.values.len(),
            values.shape()
        );
        Ok(SparseArray {
            shape: self.shape,
            offsets: self.offsets.clone(),
            columns: self.columns.clone(),
            blocks: self.blocks.clone(),
            values: values.eval()?,
        })
    }

    /// The product with a vector or a dense matrix. It is lazy, does not wait, and gives the same bits
    /// on every run on one device.
    #[doc(alias = "spmv", alias = "spmm")]
    pub fn matmul(&self, x: &Array<T>) -> Result<Array<T>> {
        self.values.expr.require_same_device("matmul", &x.expr)?;
        require!(
            matches!(x.rank(), 1 | 2) && x.shape()[0] == self.shape[1],
            "matmul: a sparse matrix of shape {:?} takes a vector or a matrix with {} rows, not shape {:?}",
            self.shape,
            self.shape[1],
            x.shape()
        );
        checked_len(&[&self.shape[..1], &x.shape()[1..]].concat())?;
        let [offsets, columns, blocks] =
            [&self.offsets, &self.columns, &self.blocks].map(|part| &part.expr);
        let inputs = [offsets, columns, blocks, &self.values.expr, &x.expr];
        Ok(Array::from_expr(
            Expr::apply(SparseProduct, &inputs).remove(0),
        ))
    }

    /// The transpose, without conjugation. It is sorted on the host, so keep it.
    pub fn transpose(&self) -> Result<Self> {
        let ([m, n], rows) = (self.shape, self.download()?);
        Self::from_triplets(
            self.device(),
            [n, m],
            &rows.columns,
            &rows.row_indices()?,
            &rows.values,
        )
    }

    /// The main diagonal, with zeros where nothing is stored. It is found on the host.
    pub fn diagonal(&self) -> Result<Array<T>> {
        let len = self.shape[0].min(self.shape[1]);
        self.scatter(&[len], |row, column| (row == column).then_some(row))
    }

    /// The matrix with all its zeros. It is filled on the host.
    pub fn to_dense(&self) -> Result<Array<T>> {
        self.scatter(&self.shape, |row, column| {
            Some(row * self.shape[1] + column)
        })
    }

    /// The sums of the entries that have each `place` in an array.
    fn scatter(
        &self,
        shape: &[usize],
        place: impl Fn(usize, usize) -> Option<usize>,
    ) -> Result<Array<T>> {
        let mut elements = host::collect(
            "a sparse matrix",
            std::iter::repeat_n(T::default(), checked_len(shape)?),
        )?;
        let rows = self.download()?;
        for ((row, column), value) in rows
            .row_indices()?
            .into_iter()
            .zip(rows.columns)
            .zip(rows.values)
        {
            if let Some(at) = place(row as usize, column as usize) {
                elements[at] = elements[at] + value;
            }
        }
        Array::from_slice(self.device(), shape, &elements)
    }

    /// The same matrix on `device`.
    pub fn to_device(&self, device: &ArrayDevice) -> Result<Self> {
        Ok(Self {
            shape: self.shape,
            offsets: self.offsets.to_device(device)?,
            columns: self.columns.to_device(device)?,
            blocks: self.blocks.to_device(device)?,
            values: self.values.to_device(device)?,
        })
    }
}

impl<T> fmt::Debug for SparseArray<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SparseArray")
            .field("shape", &self.shape)
            .field("stored", &self.values.len())
            .field("device", self.values.device())
            .finish()
    }
}
