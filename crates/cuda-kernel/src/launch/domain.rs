//! How many threads a launch has.

use cuda_basic_types::ErrorKind;

use super::Definition;
use crate::{Error, Result};

/// The most groups along each axis that every device allows.
pub(crate) const MOST_GROUPS: [usize; 3] = [i32::MAX as usize, 65535, 65535];
/// The most threads of a launch, which leaves room to add an index to a length.
pub(crate) const MOST_POINTS: usize = 1 << 48;

/// The groups of a thread kernel, over one row and over more.
const ROW: usize = 256;
const PATCH: [usize; 2] = [32, 8];

/// The size of the groups that a device runs a kernel in.
pub(crate) fn group_size(kernel: &Definition, is_flat: bool) -> [u32; 3] {
    let [x, y] = kernel
        .sides
        .unwrap_or(if is_flat { [ROW, 1] } else { PATCH });
    [x as u32, y as u32, 1]
}

/// The points at which a kernel runs.
///
/// A thread kernel has one thread at each point. A block kernel has as many blocks as cover them.
/// If there are none, a launch checks its arguments and does nothing.
///
/// ```
/// use cuda_kernel::Domain;
///
/// let (width, height) = (1920, 1080);
/// assert_eq!(Domain::cover_2d(width, height), Domain::cover_3d(width, height, 1));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Domain(Size);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Size {
    Points([usize; 3]),
    Blocks(usize),
    Device,
}

/// A domain, divided into a kernel's blocks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    pub(crate) extent: [usize; 3],
    pub(crate) sides: [usize; 2],
    pub(crate) blocks: [usize; 3],
    /// The number of blocks.
    pub(crate) count: usize,
}

impl Domain {
    /// A row of `len` points.
    pub const fn cover(len: usize) -> Self {
        Self::cover_3d(len, 1, 1)
    }

    /// The points of a picture: `x` runs over `width` and `y` over `height`.
    pub const fn cover_2d(width: usize, height: usize) -> Self {
        Self::cover_3d(width, height, 1)
    }

    /// The points of a volume. Each block lies in one layer.
    pub const fn cover_3d(width: usize, height: usize, depth: usize) -> Self {
        Self(Size::Points([width, height, depth]))
    }

    /// A row of `count` blocks.
    pub const fn blocks(count: usize) -> Self {
        Self(Size::Blocks(count))
    }

    /// As many blocks as the device runs at once, for a kernel that shares its work out with
    /// [`grid_stride`](crate::Thread::grid_stride). Its outputs can only be atomics.
    pub const fn fill_device() -> Self {
        Self(Size::Device)
    }

    #[inline]
    pub(crate) fn fills_device(self) -> bool {
        self.0 == Size::Device
    }

    /// Whether it is one row of a thread kernel's points.
    #[inline]
    pub(crate) fn is_flat(self, kernel: &Definition) -> bool {
        kernel.sides.is_none()
            && !matches!(self.0, Size::Points([_, height, depth]) if (height, depth) != (1, 1))
    }

    /// `resident` is the number of blocks that fill the device.
    #[inline(always)]
    pub(crate) fn grid(self, kernel: &Definition, resident: usize) -> Result<Grid> {
        let sides @ [across, down] = kernel.sides.unwrap_or([1, 1]);
        let row = |count: usize| ([count.saturating_mul(across), down, 1], [count, 1, 1]);
        let (extent, blocks) = match self.0 {
            Size::Points(extent) if kernel.sides.is_none() => (extent, extent),
            Size::Points(extent @ [x, y, z]) => (extent, [x.div_ceil(across), y.div_ceil(down), z]),
            Size::Blocks(count) => row(count),
            Size::Device => row(resident),
        };
        let count = blocks.into_iter().fold(1, usize::saturating_mul);
        if count.saturating_mul(across).saturating_mul(down) > MOST_POINTS {
            return Err(too_large(kernel, extent, None));
        }
        Ok(Grid {
            extent,
            sides,
            blocks,
            count,
        })
    }
}

impl Grid {
    /// The number of threads in a block.
    #[inline]
    pub(crate) fn threads(&self) -> usize {
        self.sides[0] * self.sides[1]
    }

    /// The device's groups that cover it.
    #[inline(always)]
    pub(crate) fn groups(&self, kernel: &Definition, is_flat: bool) -> Result<[u32; 3]> {
        let [x, y, z] = self.blocks;
        // Each arm divides by constants.
        let groups = match kernel.sides {
            Some(_) => [x, y, z],
            None if is_flat => [x.div_ceil(ROW), y, z],
            None => [x.div_ceil(PATCH[0]), y.div_ceil(PATCH[1]), z],
        };
        if (0..3).any(|axis| groups[axis] > MOST_GROUPS[axis]) {
            return Err(too_large(
                kernel,
                self.extent,
                Some(group_size(kernel, is_flat)),
            ));
        }
        Ok(groups.map(|count| count as u32))
    }
}

/// `size` is that of a device's groups, where there are too many of those.
#[cold]
fn too_large(kernel: &Definition, extent: [usize; 3], size: Option<[u32; 3]>) -> Error {
    let why = size.map_or("has more than 2^48 points".into(), |size| {
        let most = [0, 1, 2].map(|axis| MOST_GROUPS[axis] * size[axis] as usize);
        format!("is beyond a device's {most:?}")
    });
    let message = format!("the domain {extent:?} of kernel `{}` {why}", kernel.name);
    Error::new(ErrorKind::InvalidArgument, message)
}
