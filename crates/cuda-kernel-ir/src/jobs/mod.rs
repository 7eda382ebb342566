//! Work that is no fused kernel, because a thread's result depends on other threads' elements or
//! goes where the data says: scans, sorts, scatters and the like.
//!
//! A [`Job`] says what is to be done to dense buffers, none of which is empty. Its schedule is
//! written straight in the [thread form](crate::thread), as one or more *passes*, each of which is a
//! launch. They use barriers and atomics. Only on CUDA do they shuffle, or does a group wait for
//! another, so they run on any device.
//!
//! | word | meaning |
//! |---|---|
//! | [`Lines`] | an array seen as `[outer, len, inner]`; a *line* runs along the middle axis |
//! | row | a line whose elements are neighbours, as when `inner` is 1 |
//! | tile | the neighbouring elements that a group holds in shared memory at one time |
//! | item | one of a thread's elements of a tile |
//! | striped, blocked | a thread's items lie a group apart, which suits memory; or side by side, which suits counting |
//! | key | an unsigned integer whose order is that of an element in a sort |

mod compact;
mod group;
mod keys;
mod passes;
mod paste;
mod scan;
mod scatter;
mod search;
mod sort;

use smallvec::SmallVec;

pub use self::compact::Compact;
pub use self::paste::{Paste, PasteAxis, Pasted};
pub use self::scan::{Scan, ScanOp};
pub use self::scatter::{Scatter, Source};
pub use self::search::Search;
pub use self::sort::Sort;
use crate::{Profile, Result, Scalar, Scheduled};

/// The extents of an array before one axis, along it and after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lines {
    /// The product of the extents before the axis.
    pub outer: usize,
    /// The axis's extent.
    pub len: usize,
    /// The product of the extents after it.
    pub inner: usize,
}

impl Lines {
    /// The lines along one axis of a shape.
    pub fn along(shape: &[usize], axis: usize) -> Self {
        Self {
            outer: shape[..axis].iter().product(),
            len: shape[axis],
            inner: shape[axis + 1..].iter().product(),
        }
    }

    /// The number of elements.
    pub fn total(self) -> usize {
        self.outer * self.len * self.inner
    }
}

/// What is to be done. Each variant says what its inputs and outputs are.
#[derive(Clone, Debug, Hash)]
#[expect(missing_docs, reason = "each is its type")]
pub enum Job {
    Compact(Compact),
    Paste(Paste),
    Scan(Scan),
    Scatter(Scatter),
    Search(Search),
    Sort(Sort),
}

impl Job {
    /// The entries that do the job, and how to run them.
    ///
    /// # Errors
    /// If it needs more groups, or larger ones, than the device has.
    pub fn schedule(&self, profile: &Profile) -> Result<Scheduled> {
        match self {
            Self::Compact(job) => job.schedule(profile),
            Self::Paste(job) => job.schedule(profile),
            Self::Scan(job) => job.schedule(profile),
            Self::Scatter(job) => job.schedule(profile),
            Self::Search(job) => job.schedule(profile),
            Self::Sort(job) => job.schedule(profile),
        }
    }

    /// The numbers that are passed as parameters. They are not hashed, and need no new schedule.
    pub fn parameters(&self) -> SmallVec<[Scalar; 2]> {
        match self {
            Self::Paste(job) => job.parameters(),
            Self::Compact(_) | Self::Scan(_) | Self::Scatter(_) => SmallVec::new(),
            Self::Search(_) | Self::Sort(_) => SmallVec::new(),
        }
    }
}
