//! Shorthands for shapes, repetition, matrices' triangles and grids. None copies anything.

use cuda_kernel_ir::ops::identity;
use cuda_kernel_ir::{CompareOp, ReduceOp};

use super::Array;
use crate::axes::{Position, resolve_axis, signed};
use crate::device::ArrayDevice;
use crate::element::{Element, Integer, Number, scalar, type_of};
use crate::error::{Error, Result, require};
use crate::graph::Expr;
use crate::shape::{Dims, broadcast, checked_len};

/// The shape that all of `shapes` broadcast to.
///
/// ```
/// assert_eq!(cuda_array::broadcast_shapes(&[&[4, 1], &[3], &[]])?, [4, 3]);
/// # Ok::<(), cuda_array::Error>(())
/// ```
#[doc(alias = "broadcast_arrays")]
pub fn broadcast_shapes(shapes: &[&[usize]]) -> Result<Vec<usize>> {
    let all = (shapes.iter()).try_fold(Dims::new(), |all, shape| broadcast(&all, shape));
    let refuse = || format!("broadcast_shapes: shapes {shapes:?} do not broadcast together");
    let all = all.ok_or_else(|| Error::invalid(refuse()))?;
    checked_len(&all).map(|_| all.into_vec())
}

impl<T: Element> Array<T> {
    /// An array of ones, or of `true`.
    pub fn ones(device: &ArrayDevice, shape: impl AsRef<[usize]>) -> Result<Self> {
        let one = identity(ReduceOp::Product, type_of::<T>());
        Expr::full(device, shape.as_ref(), one).map(Self::from_expr)
    }

    /// An array of this shape and device in which every element is `value`.
    pub fn full_like(&self, value: T) -> Self {
        Self::from_expr(self.expr.filled(scalar(value)))
    }

    /// An array of zeros with this shape and device.
    pub fn zeros_like(&self) -> Self {
        self.full_like(T::default())
    }

    /// An array of ones with this shape and device.
    pub fn ones_like(&self) -> Self {
        Self::from_expr(
            self.expr
                .filled(identity(ReduceOp::Product, type_of::<T>())),
        )
    }

    /// The identity matrix with `n` rows.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice};
    /// assert_eq!(Array::<f32>::eye(&ArrayDevice::cpu(), 2)?.to_vec()?, [1.0, 0.0, 0.0, 1.0]);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    #[doc(alias = "identity")]
    pub fn eye(device: &ArrayDevice, n: usize) -> Result<Self> {
        Self::eye_with(device, [n, n], 0)
    }

    /// A matrix with ones on the diagonal that lies `k` above the main one, and zeros elsewhere.
    pub fn eye_with(device: &ArrayDevice, shape: [usize; 2], k: isize) -> Result<Self> {
        let band = Expr::band(device, shape, CompareOp::Eq, k)?;
        Ok(Self::from_expr(band.cast(type_of::<T>())))
    }

    /// Zeroes what lies above diagonal `k` of each matrix in the last two axes. Diagonal 0 is the main
    /// one, and 1 lies above it.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice};
    /// let a = Array::from_nested(&ArrayDevice::cpu(), &[[1, 2], [3, 4]])?;
    /// assert_eq!(a.tril(0)?.to_vec()?, [1, 0, 3, 4]);
    /// assert_eq!(a.triu(1)?.to_vec()?, [0, 2, 0, 0]);
    /// assert_eq!(a.diagonal(-1)?.to_vec()?, [3]);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    pub fn tril(&self, k: isize) -> Result<Self> {
        (self.expr.triangle("tril", CompareOp::Le, k)).map(Self::from_expr)
    }

    /// Zeroes what lies below diagonal `k` of each matrix in the last two axes.
    pub fn triu(&self, k: isize) -> Result<Self> {
        (self.expr.triangle("triu", CompareOp::Ge, k)).map(Self::from_expr)
    }

    /// Diagonal `k` of each matrix in the last two axes, which become one.
    pub fn diagonal(&self, k: isize) -> Result<Self> {
        self.expr.diagonal(k).map(Self::from_expr)
    }

    /// All the elements as one axis, in row-major order.
    #[doc(alias = "ravel")]
    pub fn flatten(&self) -> Self {
        Self::from_expr(self.expr.flatten())
    }

    /// [`reshape`](Array::reshape) in which one extent may be -1, for whatever is left.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice};
    /// let picture = Array::<u8>::zeros(&ArrayDevice::cpu(), [4, 5, 3])?;
    /// assert_eq!(picture.reshape_inferring([-1, 3])?.shape(), [20, 3]);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    pub fn reshape_inferring(&self, shape: impl AsRef<[isize]>) -> Result<Self> {
        (self.expr.reshape_inferring(shape.as_ref())).map(Self::from_expr)
    }

    /// Exchanges two axes.
    #[doc(alias = "swapaxes")]
    pub fn swap_axes(&self, a: impl Position, b: impl Position) -> Result<Self> {
        let [a, b] =
            [signed(a), signed(b)].map(|axis| resolve_axis("swap_axes", axis, self.shape()));
        let mut order: Dims = (0..self.rank()).collect();
        order.swap(a?, b?);
        Ok(Self::from_expr(self.expr.permute(&order)))
    }

    /// Makes axis `from` axis `to` of the result. The others keep their order.
    #[doc(alias = "moveaxis")]
    pub fn move_axis(&self, from: impl Position, to: impl Position) -> Result<Self> {
        let [from, to] =
            [signed(from), signed(to)].map(|axis| resolve_axis("move_axis", axis, self.shape()));
        let mut order: Dims = (0..self.rank()).collect();
        let moved = order.remove(from?);
        order.insert(to?, moved);
        Ok(Self::from_expr(self.expr.permute(&order)))
    }

    /// Exchanges the last two axes.
    #[doc(alias = "mT")]
    pub fn matrix_transpose(&self) -> Result<Self> {
        self.expr.matrices("matrix_transpose")?;
        self.swap_axes(-2, -1)
    }

    /// Lays copies of the array side by side: `times[i]` of them along each of the last axes. If there
    /// are more of those than it has, it gains leading ones.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice};
    /// let a = Array::from_slice(&ArrayDevice::cpu(), [2], &[1, 2])?;
    /// assert_eq!(a.tile([2])?.to_vec()?, [1, 2, 1, 2]);
    /// assert_eq!(a.repeat(0, 2)?.to_vec()?, [1, 1, 2, 2]);
    /// assert_eq!(a.repeat_by(0, &a)?.to_vec()?, [1, 2, 2]);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    pub fn tile(&self, times: impl AsRef<[usize]>) -> Result<Self> {
        self.expr.tile(times.as_ref()).map(Self::from_expr)
    }

    /// Repeats each element `times` times along `axis`.
    #[doc(alias = "repeat_interleave")]
    pub fn repeat(&self, axis: impl Position, times: usize) -> Result<Self> {
        let axis = resolve_axis("repeat", signed(axis), self.shape())?;
        self.expr.repeated(axis, times, true).map(Self::from_expr)
    }

    /// Repeats each position along `axis` as often as its element of `counts` says. Since the result's
    /// shape depends on those, this evaluates them and waits.
    pub fn repeat_by<I: Integer>(&self, axis: impl Position, counts: &Array<I>) -> Result<Self> {
        let axis = resolve_axis("repeat_by", signed(axis), self.shape())?;
        self.expr.repeat_by(axis, &counts.expr).map(Self::from_expr)
    }

    /// Each of some rows along an axis of its own, and repeated along the others' axes. It is NumPy's
    /// `meshgrid` with `indexing="ij"`.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice};
    /// let line = |len| Array::arange(&ArrayDevice::cpu(), 0, len, 1);
    /// let [y, x] = Array::meshgrid([&line(2)?, &line(3)?])?;
    /// assert_eq!((y * 10 + x).to_vec()?, [0, 1, 2, 10, 11, 12]);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    pub fn meshgrid<const N: usize>(rows: [&Self; N]) -> Result<[Self; N]> {
        for row in rows {
            rows[0].expr.require_same_device("meshgrid", &row.expr)?;
            require!(
                row.rank() == 1,
                "meshgrid: shape {:?} is not one axis",
                row.shape()
            );
        }
        let shape = rows.map(Self::len);
        checked_len(&shape)?;
        Ok(std::array::from_fn(|axis| {
            Self::from_expr(rows[axis].expr.along(&shape, axis))
        }))
    }
}

impl<T: Number> Array<T> {
    /// Each element less the one before it along `axis`, which becomes one shorter.
    ///
    /// ```
    /// # use cuda_array::{Array, ArrayDevice};
    /// let squares = Array::from_slice(&ArrayDevice::cpu(), [4], &[1, 4, 9, 16])?;
    /// assert_eq!(squares.diff(0)?.to_vec()?, [3, 5, 7]);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    pub fn diff(&self, axis: impl Position) -> Result<Self> {
        let axis = resolve_axis("diff", signed(axis), self.shape())?;
        Ok(Self::from_expr(self.expr.difference(axis)))
    }
}
