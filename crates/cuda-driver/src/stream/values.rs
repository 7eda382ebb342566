//! Streams that wait for a value in memory, or write one, without a kernel.

use std::marker::PhantomData;

use bytemuck::Pod;
use cuda_sys::driver::{
    self as sys, CUstreamBatchMemOpParams, CUstreamBatchMemOpType as Type,
    CUstreamWaitValue_flags as Comparison,
};

use crate::error::refuse;
use crate::{
    Access, DeviceAttribute, DeviceSlice, DeviceSliceMut, MemoryKind, Result, Signal, Stream,
};

/// The driver's limit.
const MOST_OPERATIONS: usize = 255;

/// `u32` or `u64`: what a stream can wait for or write.
pub trait WordValue: Pod + Into<u64> + sealed::Sealed {}

mod sealed {
    pub trait Sealed {}

    impl Sealed for u32 {}
    impl Sealed for u64 {}
}

impl WordValue for u32 {}
impl WordValue for u64 {}

/// What a word must be for a wait to end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Until<T> {
    /// This value or a later one of a counter that wraps: one that is less than half the range ahead.
    AtLeast(T),
    /// Exactly this value.
    Equal(T),
    /// One with any of these bits set.
    AnySet(T),
    /// One with any of these bits clear. It needs [`DeviceAttribute::CAN_USE_STREAM_WAIT_VALUE_NOR`].
    AnyClear(T),
}

/// What a stream can wait on: `&signal`, or a slice of one element that is neither pooled nor managed.
///
/// A slice is ordered as ever, so later work of this process that writes it follows the wait and cannot
/// end it. That suits memory which another process or device writes. Otherwise use a [`Signal`].
#[derive(Clone, Copy, Debug)]
pub struct Word<'a, T>(Target<'a>, PhantomData<T>);

/// What a stream can write a value to: `&signal`, or a mutable slice of one element that is neither
/// pooled nor managed.
#[derive(Debug)]
pub struct WordMut<'a, T>(Target<'a>, PhantomData<T>);

#[derive(Clone, Copy, Debug)]
struct Target<'a> {
    access: Access<'a>,
    is_signal: bool,
}

impl<'a, T> From<&'a Signal<T>> for Word<'a, T> {
    fn from(signal: &'a Signal<T>) -> Self {
        Self(
            Target {
                access: signal.access(),
                is_signal: true,
            },
            PhantomData,
        )
    }
}

impl<'a, T> From<&'a Signal<T>> for WordMut<'a, T> {
    fn from(signal: &'a Signal<T>) -> Self {
        Self(Word::from(signal).0, PhantomData)
    }
}

impl<'a, T> From<DeviceSlice<'a, T>> for Word<'a, T> {
    fn from(slice: DeviceSlice<'a, T>) -> Self {
        Self(
            Target {
                access: slice.access(false),
                is_signal: false,
            },
            PhantomData,
        )
    }
}

impl<'a, T: 'a> From<DeviceSliceMut<'a, T>> for WordMut<'a, T> {
    fn from(slice: DeviceSliceMut<'a, T>) -> Self {
        Self(
            Target {
                access: Access::write(slice),
                is_signal: false,
            },
            PhantomData,
        )
    }
}

/// One wait or write, for [`Stream::run_value_ops`].
#[derive(Clone, Copy, Debug)]
#[doc(alias = "CUstreamBatchMemOpParams")]
pub struct ValueOp<'a> {
    target: Target<'a>,
    bytes: usize,
    value: u64,
    /// `None` for a write.
    comparison: Option<Comparison>,
}

impl<'a> ValueOp<'a> {
    /// What [`Stream::wait_value`] does.
    pub fn wait<T: WordValue>(word: impl Into<Word<'a, T>>, until: Until<T>) -> Self {
        let (comparison, value) = match until {
            Until::AtLeast(value) => (Comparison::CU_STREAM_WAIT_VALUE_GEQ, value.into()),
            Until::Equal(value) => (Comparison::CU_STREAM_WAIT_VALUE_EQ, value.into()),
            Until::AnySet(bits) => (Comparison::CU_STREAM_WAIT_VALUE_AND, bits.into()),
            // The driver waits for a bit that is set neither in the word nor in the value.
            Until::AnyClear(bits) => (Comparison::CU_STREAM_WAIT_VALUE_NOR, !bits.into()),
        };
        Self {
            target: word.into().0,
            bytes: size_of::<T>(),
            value,
            comparison: Some(comparison),
        }
    }

    /// What [`Stream::write_value`] does.
    pub fn write<T: WordValue>(word: impl Into<WordMut<'a, T>>, value: T) -> Self {
        Self {
            target: word.into().0,
            bytes: size_of::<T>(),
            value: value.into(),
            comparison: None,
        }
    }

    fn check(&self) -> Result<()> {
        let Access { resource, span, .. } = self.target.access;
        let context = resource.context();
        if span.bytes() != self.bytes {
            refuse!(
                "a stream waits on or writes one element, not {}",
                span.bytes() / self.bytes
            );
        }
        if self.bytes == 8 {
            let wide = DeviceAttribute::CAN_USE_64_BIT_STREAM_MEM_OPS;
            context.check_supports(wide, "waiting on or writing a `u64`")?;
        }
        let all = u64::MAX >> (64 - 8 * self.bytes);
        let can_end = match self.comparison {
            Some(Comparison::CU_STREAM_WAIT_VALUE_AND) => self.value != 0,
            Some(Comparison::CU_STREAM_WAIT_VALUE_NOR) => {
                let nor = DeviceAttribute::CAN_USE_STREAM_WAIT_VALUE_NOR;
                context.check_supports(nor, "waiting for a clear bit")?;
                self.value & all != all
            }
            _ => true,
        };
        if !can_end {
            refuse!("a wait for any of no bits would never end");
        }
        if resource.is_pooled() {
            refuse!(
                "a stream cannot wait on or write a value in pooled memory; use a `Signal`, or memory from \
                 `alloc_ipc`, `alloc_shareable` or `alloc_pinned`"
            );
        }
        if !self.target.is_signal
            && (context.pointer_info(span.start)?)
                .is_some_and(|info| info.kind == MemoryKind::Managed)
        {
            refuse!("a stream cannot wait on or write a value in managed memory");
        }
        Ok(())
    }

    /// Checks them, and gives their accesses and the driver's form.
    pub(crate) fn lower_all(
        all: &[Self],
    ) -> Result<(Vec<Access<'a>>, Vec<CUstreamBatchMemOpParams>)> {
        if all.len() > MOST_OPERATIONS {
            refuse!(
                "a batch has at most {MOST_OPERATIONS} operations on values, not {}",
                all.len()
            );
        }
        let lower = |one: &Self| one.check().map(|()| (one.target.access, one.to_raw()));
        all.iter().map(lower).collect()
    }

    fn to_raw(self) -> CUstreamBatchMemOpParams {
        // A write has the layout of a wait, and a narrow value is the low half of a wide one.
        let mut params = sys::CUstreamBatchMemOpParams_union_CUstreamMemOpWaitValueParams_st {
            operation: match (self.comparison, self.bytes) {
                (Some(_), 4) => Type::CU_STREAM_MEM_OP_WAIT_VALUE_32,
                (Some(_), _) => Type::CU_STREAM_MEM_OP_WAIT_VALUE_64,
                (None, 4) => Type::CU_STREAM_MEM_OP_WRITE_VALUE_32,
                (None, _) => Type::CU_STREAM_MEM_OP_WRITE_VALUE_64,
            },
            address: self.target.access.span.start,
            flags: self.comparison.map_or(0, |comparison| comparison.0),
            ..Default::default()
        };
        params.__bindgen_anon_1.value64 = self.value & (u64::MAX >> (64 - 8 * self.bytes));
        CUstreamBatchMemOpParams { waitValue: params }
    }
}

impl Stream {
    /// Holds back later work until a word in memory has a value. [`Signal`] has an example.
    ///
    /// The driver does not see this order. Calls that wait for the whole device hang until the wait ends,
    /// and so may work that is enqueued later on other streams. So let it be ended by the host, by
    /// another process, or by work that was enqueued before it.
    #[doc(alias = "cuStreamWaitValue32", alias = "cuStreamWaitValue64")]
    pub fn wait_value<'a, T: WordValue>(
        &self,
        word: impl Into<Word<'a, T>>,
        until: Until<T>,
    ) -> Result<()> {
        self.run_value_op(ValueOp::wait(word, until))
    }

    /// Writes a word once the stream's earlier work has finished and its writes can be seen.
    #[doc(alias = "cuStreamWriteValue32", alias = "cuStreamWriteValue64")]
    pub fn write_value<'a, T: WordValue>(
        &self,
        word: impl Into<WordMut<'a, T>>,
        value: T,
    ) -> Result<()> {
        self.run_value_op(ValueOp::write(word, value))
    }

    /// Events are recorded only on demand, and one behind a wait would hold up whoever needs earlier work.
    fn mark_before_waits(&self, operations: &[ValueOp<'_>]) -> Result<()> {
        if self.is_capturing() || operations.iter().all(|one| one.comparison.is_none()) {
            return Ok(());
        }
        (self.context()).with_current(|| self.timeline().cover_latest())
    }

    fn run_value_op(&self, operation: ValueOp<'_>) -> Result<()> {
        operation.check()?;
        self.mark_before_waits(&[operation])?;
        let ValueOp {
            target,
            bytes,
            value,
            comparison,
        } = operation;
        let address = target.access.span.start;
        // SAFETY: the access is one word of this width, and a write's is a write or a signal's.
        unsafe {
            self.with_raw(&[target.access], |raw| {
                Ok(match (comparison, bytes) {
                    (Some(how), 4) => {
                        sys::cuStreamWaitValue32_v2(raw, address, value as u32, how.0)
                    }
                    (Some(how), _) => sys::cuStreamWaitValue64_v2(raw, address, value, how.0),
                    (None, 4) => sys::cuStreamWriteValue32_v2(raw, address, value as u32, 0),
                    (None, _) => sys::cuStreamWriteValue64_v2(raw, address, value, 0),
                }?)
            })
        }
    }

    /// Enqueues up to 255 waits and writes, in order, for less than they cost one by one.
    ///
    /// ```no_run
    /// use cuda_driver::{Until, ValueOp};
    /// # let context = cuda_driver::Context::new(0)?;
    /// # let stream = context.new_stream()?;
    /// let (asked, taken) = (context.new_signal(0u32)?, context.new_signal(0u32)?);
    /// stream.run_value_ops(&[ValueOp::wait(&asked, Until::AtLeast(1)), ValueOp::write(&taken, 1)])?;
    /// asked.store(1);
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "cuStreamBatchMemOp")]
    pub fn run_value_ops(&self, operations: &[ValueOp<'_>]) -> Result<()> {
        if operations.is_empty() {
            return Ok(());
        }
        let (accesses, mut params) = ValueOp::lower_all(operations)?;
        self.mark_before_waits(operations)?;
        let (count, params) = (params.len() as u32, params.as_mut_ptr());
        // SAFETY: the driver copies the operations, which touch exactly the accesses.
        unsafe {
            self.with_raw(&accesses, |raw| {
                Ok(sys::cuStreamBatchMemOp_v2(raw, count, params, 0)?)
            })
        }
    }
}
