//! The language and the device that a kernel is built for.

/// A language that kernels are written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// CUDA C++, for NVRTC or nvcc.
    Cuda,
    /// OpenCL C 1.2.
    OpenCl,
}

/// A dialect and a device's limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Target {
    pub(crate) dialect: Dialect,
    /// A power of two.
    pub(crate) group_size: usize,
    pub(crate) local_bytes: usize,
    pub(crate) parameter_bytes: usize,
    pub(crate) compute_units: u64,
    pub(crate) has_f64: bool,
    pub(crate) aligned: bool,
}

/// Larger groups gain nothing, and leave each thread fewer registers.
const GROUP_SIZE: usize = 256;

impl Target {
    /// Any CUDA device.
    pub const fn cuda() -> Self {
        Self {
            dialect: Dialect::Cuda,
            group_size: GROUP_SIZE,
            local_bytes: 48 << 10,
            parameter_bytes: 4096,
            compute_units: 128,
            has_f64: true,
            aligned: true,
        }
    }

    /// An OpenCL device with work-groups of 256, 32 KiB of local memory, 1024 bytes of arguments
    /// and `double`. Set what the device reports.
    pub const fn opencl() -> Self {
        Self {
            dialect: Dialect::OpenCl,
            local_bytes: 32 << 10,
            parameter_bytes: 1024,
            ..Self::cuda()
        }
    }

    /// The language.
    pub const fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// The most threads in a block or work-group. Any number will do; 0 counts as 1.
    pub fn max_group_size(mut self, threads: usize) -> Self {
        self.group_size = 1 << threads.clamp(1, GROUP_SIZE).ilog2();
        self
    }

    /// The bytes of shared or local memory that a group may use. With none, kernels are slower.
    pub fn local_bytes(mut self, bytes: usize) -> Self {
        self.local_bytes = bytes;
        self
    }

    /// The most bytes of arguments that a launch may take.
    pub fn parameter_bytes(mut self, bytes: usize) -> Self {
        self.parameter_bytes = bytes;
        self
    }

    /// The number of multiprocessors, which decides how finely work is divided.
    pub fn compute_units(mut self, count: u32) -> Self {
        self.compute_units = count.max(1).into();
        self
    }

    /// Whether the device has `double`. Without it `f64` terms are refused, and views compute the
    /// same coordinates with integers.
    pub fn has_f64(mut self, available: bool) -> Self {
        self.has_f64 = available;
        self
    }

    /// Whether every buffer starts at a multiple of 16 bytes, as whole allocations do. That is the
    /// default. If not, each must still be aligned as its C type is.
    pub fn aligned_buffers(mut self, aligned: bool) -> Self {
        self.aligned = aligned;
        self
    }
}
