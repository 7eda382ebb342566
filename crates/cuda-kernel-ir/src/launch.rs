//! Generated source, and how to launch it.

use crate::{Dialect, Scalar};

/// Source text, and the launches that compute a kernel's outputs when they are run in order.
#[derive(Clone, Debug)]
pub struct Generated {
    /// The language of the source.
    pub dialect: Dialect,
    /// One translation unit, which includes no header.
    pub source: String,
    /// There are none if the outputs are empty.
    pub launches: Vec<Launch>,
    /// The size in bytes of each temporary buffer. Their contents at the start do not matter.
    pub scratch: Vec<u64>,
}

/// The options under which operations round as documented, and an unused index causes no warning.
pub fn compiler_options(dialect: Dialect) -> &'static [&'static str] {
    match dialect {
        Dialect::Cuda => &["--fmad=false", "--diag-suppress=177"],
        Dialect::OpenCl => &["-cl-std=CL1.2"],
    }
}

/// One call of a function in the source.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The function's name, which is not mangled.
    pub entry: &'static str,
    /// The number of blocks or work-groups along x, y and z. None is 0.
    pub groups: [u32; 3],
    /// The number of threads in a group along x, y and z. None is 0.
    pub group_size: [u32; 3],
    /// The bytes of shared memory that are sized at launch. Unless this is 0, a function in
    /// OpenCL C takes them as a `__local` pointer after its other arguments.
    pub shared_bytes: u32,
    /// The function's arguments, in order. No buffer comes twice.
    pub arguments: Vec<Argument>,
}

impl Launch {
    /// The number of threads in a group.
    pub fn threads(&self) -> usize {
        self.group_size.iter().map(|&side| side as usize).product()
    }
}

/// The number of a [parameter](Argument::Parameter) that is not the kernel's own. It is a `u32` that the launcher
/// chooses: unless it is 0, the groups take their points from the last to the first.
pub const IS_BACKWARD: usize = usize::MAX;

/// What to pass for one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// A buffer, and what the launch does with it. An input is only ever read.
    Buffer(Buffer, Access),
    /// One of the kernel's parameters, which may change without a new schedule.
    Parameter(usize),
    /// This value, which describes the shapes and views.
    Value(Scalar),
}

/// One of the buffers that a kernel's launches share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Buffer {
    /// One of the kernel's inputs.
    Input(usize),
    /// One of the kernel's outputs.
    Output(usize),
    /// One of [`Generated::scratch`].
    Scratch(usize),
    /// The device's [record](crate::report) of a stray index or a panic.
    Record,
}

/// What a launch does with a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// It only reads it.
    Read,
    /// It only writes it.
    Write,
    /// It reads and writes it.
    ReadWrite,
}
