//! Shapes and strides.

use cuda_driver::refuse;

use crate::Result;

/// Where a tensor's elements lie in a buffer. All its numbers count elements.
///
/// The element at `[i, j]` is at `offset + i * strides[0] + j * strides[1]`.
///
/// ```
/// use cuda_interop::dlpack::Layout;
///
/// let upside_down = Layout::strided([2, 3], [-3, 1], 3)?;
/// assert_eq!((upside_down.span(), upside_down.is_row_major()), (6, false));
/// assert_eq!(Layout::row_major([2, 3])?.strides(), [3, 1]);
/// # Ok::<(), cuda_interop::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    shape: Vec<usize>,
    strides: Vec<isize>,
    offset: usize,
    span: usize,
}

impl Layout {
    /// Elements with no gaps, the last axis changing fastest.
    ///
    /// # Errors
    /// If their number overflows.
    pub fn row_major(shape: impl AsRef<[usize]>) -> Result<Self> {
        Self::strided(&shape, dense_strides(shape.as_ref())?, 0)
    }

    /// Any strides, which may be negative or zero. `offset` is the place of the element at `[0, 0, ..]`.
    ///
    /// # Errors
    /// If there is not one stride for each axis, or a place is negative or overflows.
    pub fn strided(
        shape: impl AsRef<[usize]>,
        strides: impl AsRef<[isize]>,
        offset: usize,
    ) -> Result<Self> {
        let (shape, strides) = (shape.as_ref(), strides.as_ref());
        let (before, after) = reach(shape, strides)?;
        if before > offset {
            refuse!(
                "shape {shape:?} with strides {strides:?} reaches {before} elements back from offset {offset}"
            );
        }
        let (offset, span) = match offset.checked_add(after) {
            _ if shape.contains(&0) => (0, 0),
            Some(last) if last < isize::MAX as usize => (offset, last + 1),
            _ => refuse!("shape {shape:?} with strides {strides:?} and offset {offset} overflows"),
        };
        Ok(Self {
            shape: shape.to_vec(),
            strides: strides.to_vec(),
            offset,
            span,
        })
    }

    /// The layout whose lowest element is the buffer's first.
    pub(super) fn tight(shape: &[usize], strides: &[isize]) -> Result<Self> {
        Self::strided(shape, strides, reach(shape, strides)?.0)
    }

    /// The extent of each axis, outermost first.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The step along each axis.
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    /// The place of the element whose coordinates are all 0.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The length of the shortest buffer that holds it.
    pub fn span(&self) -> usize {
        self.span
    }

    /// Whether that buffer is exactly its elements, in row-major order.
    pub fn is_row_major(&self) -> bool {
        let is_dense = |dense: Vec<isize>| {
            (self.shape.iter().zip(&self.strides).zip(dense))
                .all(|((&extent, &stride), dense)| extent == 1 || stride == dense)
        };
        self.span == 0 || self.offset == 0 && dense_strides(&self.shape).is_ok_and(is_dense)
    }

    pub(super) fn check_fits(&self, len: usize) -> Result<()> {
        let Self {
            shape,
            strides,
            offset,
            span,
        } = self;
        if *span > len {
            refuse!(
                "shape {shape:?} with strides {strides:?} and offset {offset} needs {span} elements, but there are {len}"
            );
        }
        Ok(())
    }
}

fn dense_strides(shape: &[usize]) -> Result<Vec<isize>> {
    let (mut strides, mut step) = (vec![0; shape.len()], 1isize);
    for (stride, &extent) in strides.iter_mut().zip(shape).rev() {
        *stride = step;
        match isize::try_from(extent.max(1))
            .ok()
            .and_then(|it| step.checked_mul(it))
        {
            Some(next) => step = next,
            None => refuse!("the number of elements of shape {shape:?} overflows"),
        }
    }
    Ok(strides)
}

/// How far the elements reach before and after the first. One that overflows is `usize::MAX`.
fn reach(shape: &[usize], strides: &[isize]) -> Result<(usize, usize)> {
    if shape.len() != strides.len() {
        refuse!("shape {shape:?} needs a stride for each axis, not {strides:?}");
    }
    dense_strides(shape)?;
    let (mut before, mut after) = (0usize, 0usize);
    if !shape.contains(&0) {
        for (extent, &stride) in shape.iter().zip(strides) {
            let side = if stride < 0 { &mut before } else { &mut after };
            *side = side.saturating_add((extent - 1).saturating_mul(stride.unsigned_abs()));
        }
    }
    Ok((before, after))
}
