//! The shape of a launch.

use std::fmt;

use cuda_basic_types::dim3;

use super::Grouping;

/// How many blocks of how many threads a kernel runs with. [`Kernel::cover`](crate::Kernel::cover)
/// chooses them for one thread an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(alias = "GridDimensions", alias = "BlockDimensions")]
pub struct LaunchConfig {
    pub(crate) grid: dim3,
    pub(crate) block: dim3,
    pub(crate) shared_bytes: usize,
    pub(crate) grouping: Grouping,
    /// Covering no elements launches nothing, whereas a grid of zero written by hand is a mistake.
    pub(crate) is_empty: bool,
}

impl LaunchConfig {
    pub(crate) const NOTHING: Self = Self {
        grid: dim3::new(0, 1, 1),
        block: dim3::new(1, 1, 1),
        shared_bytes: 0,
        grouping: Grouping::NONE,
        is_empty: true,
    };

    /// `grid` blocks of `block` threads. Each is a number, or a tuple or array of two or three.
    #[inline]
    pub fn new(grid: impl Into<dim3>, block: impl Into<dim3>) -> Self {
        Self {
            grid: grid.into(),
            block: block.into(),
            is_empty: false,
            ..Self::NOTHING
        }
    }

    /// Gives each block this much dynamic shared memory. More than 48 KiB needs no other step; the
    /// limit is [`max_dynamic_shared_bytes`](crate::KernelAttributes::max_dynamic_shared_bytes).
    #[must_use]
    pub fn shared_bytes(self, shared_bytes: usize) -> Self {
        Self {
            shared_bytes,
            ..self
        }
    }

    /// Has all blocks run at the same time, so that the kernel may call `this_grid().sync()`.
    /// They must all fit: [`Kernel::fill_device`](crate::Kernel::fill_device) gives the largest grid.
    #[must_use]
    #[doc(alias = "cuLaunchCooperativeKernel")]
    pub fn cooperative(mut self) -> Self {
        self.grouping.cooperative = true;
        self
    }

    /// Groups the blocks into clusters of this size, whose blocks run at the same time and can use
    /// each other's shared memory. The grid must be a multiple of it. Needs compute capability 9.0.
    #[must_use]
    #[doc(alias = "cuLaunchKernelEx")]
    pub fn cluster(mut self, blocks: impl Into<dim3>) -> Self {
        self.grouping.cluster = Some(blocks.into());
        self
    }

    /// Lets the kernel start while the stream's previous kernel still runs, which hides the time that
    /// it takes to launch. CUDA calls this programmatic dependent launch. It may start once every block
    /// of that kernel has ended or called `cudaTriggerProgrammaticLaunchCompletion()`.
    ///
    /// To be free of data races, each of its threads must call `cudaGridDependencySynchronize()` before
    /// it touches a buffer or global, and some thread must do so before the kernel ends.
    ///
    /// It needs compute capability 9.0 and a driver for CUDA 12.3. A capture keeps the overlap; a
    /// [`GraphBuilder`](crate::GraphBuilder)'s node waits as any other does.
    ///
    /// ```
    /// let config = cuda_driver::LaunchConfig::new(132, 256).overlapping_previous();
    /// ```
    #[must_use]
    #[doc(alias = "programmaticStreamSerializationAllowed", alias = "PDL")]
    pub fn overlapping_previous(mut self) -> Self {
        self.grouping.overlaps = true;
        self
    }

    /// The number of blocks along each axis.
    pub fn grid(&self) -> dim3 {
        self.grid
    }

    /// The number of threads along each axis of a block.
    pub fn block(&self) -> dim3 {
        self.block
    }
}

impl fmt::Display for LaunchConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.grouping.cooperative {
            f.write_str("cooperative ")?;
        }
        write!(f, "grid {}, ", self.grid)?;
        if let Some(cluster) = self.grouping.cluster {
            write!(f, "cluster {cluster}, ")?;
        }
        write!(
            f,
            "block {} and {} shared bytes",
            self.block, self.shared_bytes
        )
    }
}
