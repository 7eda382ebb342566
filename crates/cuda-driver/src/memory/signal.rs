//! A word that the host and streams use at the same time.

use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use bytemuck::{bytes_of, pod_read_unaligned};

use super::PinnedBlock;
use crate::kernel::{Lower, Lowering, sealed};
use crate::order::{Backing, Resource, Span};
use crate::raw::Handle;
use crate::{Access, Context, Param, ParamType, Result, ValueType, WordValue};

/// A `u32` or `u64` in pinned host memory that streams can wait on and write, while the host reads and
/// writes it too. Unlike a buffer it orders no work, so each use of it is atomic.
///
/// As a kernel's parameter it is a pointer to the word, and takes `&signal`; the kernel must use it
/// atomically, at system scope. Clones are the same word. The last drop waits for the work that uses it,
/// so end every wait first.
///
/// ```no_run
/// use cuda_driver::Until;
/// # let context = cuda_driver::Context::new(0)?;
/// # let stream = context.new_stream()?;
/// let mut x = stream.alloc::<f32>(1024)?;
/// let (go, done) = (context.new_signal(0u32)?, context.new_signal(0u32)?);
/// stream.wait_value(&go, Until::AtLeast(1))?;
/// let enqueued = stream.fill(&mut x, 1.0).and_then(|()| stream.write_value(&done, 1));
///
/// go.store(1); // the fill starts, with no call to the driver
/// enqueued?; // only now, since an early return would wait for `go`
/// while done.load() == 0 {
///     std::hint::spin_loop();
/// }
/// # Ok::<(), cuda_driver::Error>(())
/// ```
#[derive(Clone)]
pub struct Signal<T> {
    resource: Resource,
    word: Handle<u8>,
    value: PhantomData<T>,
}

impl Context {
    /// A signal with this value. It is an allocation of pinned memory, which is slow, so keep and reuse it.
    pub fn new_signal<T: WordValue>(&self, value: T) -> Result<Signal<T>> {
        let block = self.with_current(|| PinnedBlock::new(size_of::<T>()))?;
        // SAFETY: the block is new, and has room for a `T` at an aligned address.
        unsafe { block.as_ptr().cast::<T>().write(value) };
        Ok(Signal {
            word: Handle(block.as_ptr()),
            resource: Resource::new(self, Backing::Owned(Box::new(block))),
            value: PhantomData,
        })
    }
}

impl<T: WordValue> Signal<T> {
    /// Its value now. It does not block.
    pub fn load(&self) -> T {
        // SAFETY: the resource keeps an aligned word of this size, which is only used atomically.
        unsafe {
            match size_of::<T>() {
                4 => pod_read_unaligned(bytes_of(
                    &AtomicU32::from_ptr(self.word.0.cast()).load(Ordering::Acquire),
                )),
                _ => pod_read_unaligned(bytes_of(
                    &AtomicU64::from_ptr(self.word.0.cast()).load(Ordering::Acquire),
                )),
            }
        }
    }

    /// Sets it at once. This works inside a callback too.
    pub fn store(&self, value: T) {
        let value: u64 = value.into();
        // SAFETY: as in `load`.
        unsafe {
            match size_of::<T>() {
                4 => AtomicU32::from_ptr(self.word.0.cast()).store(value as u32, Ordering::Release),
                _ => AtomicU64::from_ptr(self.word.0.cast()).store(value, Ordering::Release),
            }
        }
    }
}

impl<T> Signal<T> {
    /// The device address of the word. Raw work that uses it must declare its [`access`](Self::access).
    pub fn as_raw(&self) -> u64 {
        self.word.0.expose_provenance() as u64
    }

    /// Any use of it, to declare for raw work. It keeps the signal alive, and conflicts with nothing.
    pub fn access(&self) -> Access<'_> {
        Access {
            resource: &self.resource,
            span: Span::sized(self.as_raw(), size_of::<T>()),
            writes: false,
        }
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        self.resource.context()
    }
}

impl<T: WordValue + fmt::Debug> fmt::Debug for Signal<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Signal({:?} at {:#x})", self.load(), self.as_raw())
    }
}

impl<T: WordValue> sealed::Param for Signal<T> {}

impl<T: WordValue> Param for Signal<T> {
    fn param_type() -> ParamType {
        ParamType::Pointer {
            element: ValueType::of::<T>(),
            writes: true,
        }
    }
}

impl<'a, T: WordValue> Lower<'a, Signal<T>> for &'a Signal<T> {
    type Raw = u64;

    fn lower(self, lowering: &mut Lowering<'_, 'a>) -> u64 {
        lowering.accesses.push(self.access());
        self.as_raw()
    }
}
