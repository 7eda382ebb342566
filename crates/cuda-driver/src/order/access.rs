//! The declaration of what a piece of work touches.

use std::fmt;

use smallvec::SmallVec;

use super::users::Claim;
use super::{Resource, USUAL_ACCESSES};
use crate::{DeviceSlice, DeviceSliceMut};

/// A range of device addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) start: u64,
    pub(crate) end: u64,
}

impl Span {
    pub(crate) const ALL: Self = Self {
        start: 0,
        end: u64::MAX,
    };

    pub(crate) fn sized(start: u64, bytes: usize) -> Self {
        Self {
            start,
            end: start + bytes as u64,
        }
    }

    #[inline]
    pub(crate) fn overlaps(self, other: Self) -> bool {
        self.start.max(other.start) < self.end.min(other.end)
    }

    #[inline]
    pub(crate) fn bytes(self) -> usize {
        (self.end - self.start) as usize
    }

    pub(crate) fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    pub(crate) fn hull(self, other: Self) -> Self {
        Self {
            start: self.start.min(other.start),
            end: self.end.max(other.end),
        }
    }
}

/// One thing that enqueued work reads or writes, for [`Stream::with_raw`](crate::Stream::with_raw)
/// and [`Kernel::launch_with`](crate::Kernel::launch_with).
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub(crate) resource: &'a Resource,
    pub(crate) span: Span,
    pub(crate) writes: bool,
}

/// The accesses of one launch, which stay on the stack for all but the longest signatures.
pub(crate) type Accesses<'a> = SmallVec<[Access<'a>; USUAL_ACCESSES]>;

impl<'a> Access<'a> {
    /// The work reads this memory.
    #[inline]
    pub fn read<T: 'a>(memory: impl Into<DeviceSlice<'a, T>>) -> Self {
        memory.into().access(false)
    }

    /// The work writes this memory, and may read it too.
    #[inline]
    pub fn write<T: 'a>(memory: impl Into<DeviceSliceMut<'a, T>>) -> Self {
        memory.into().into_shared().access(true)
    }

    /// The same, out to addresses that are multiples of 4, for work that loads and stores whole words.
    /// It is then ordered with work on the other bytes of its first and last word.
    ///
    /// ```no_run
    /// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
    /// let mut bytes = stream.zeros::<u8>(8)?;
    /// let all_eight = cuda_driver::Access::write(bytes.slice_mut(3..5)).in_whole_words();
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[must_use]
    pub fn in_whole_words(mut self) -> Self {
        let Span { start, end } = &mut self.span;
        if start < end {
            (*start, *end) = (*start & !3, end.saturating_add(3) & !3);
        }
        self
    }

    #[inline]
    pub(crate) fn whole(resource: &'a Resource, writes: bool) -> Self {
        Self {
            resource,
            span: Span::ALL,
            writes,
        }
    }

    #[inline]
    pub(super) fn claim(&self) -> Claim {
        Claim {
            span: self.span,
            writes: self.writes,
        }
    }
}

impl fmt::Debug for Access<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.writes { "write" } else { "read" };
        write!(
            f,
            "Access({verb} {:#x}..{:#x})",
            self.span.start, self.span.end
        )
    }
}
