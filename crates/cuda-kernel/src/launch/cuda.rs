//! Launches on a CUDA stream.

use std::any::Any;
use std::ffi::c_void;
use std::hash::BuildHasher;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use cuda_basic_types::ErrorKind;
use cuda_driver::{
    Access, Attachment, Context, DeviceSlice, DeviceSliceMut, LaunchConfig, PinnedBuffer, Stream,
};
use rustc_hash::FxBuildHasher;

use super::cpu::Native;
use super::domain::Domain;
use super::list::List;
use super::loaded::{Loaded, LoadedKernel};
use super::parameters::{Reads, Role, Writes};
use super::{Definition, Key, Launcher, report, sealed};
use crate::{Error, Result};

/// A chain of kernels that only grows, so that a launch finds one without a lock.
type Chain = OnceLock<Box<Link>>;

struct Link {
    key: Key,
    loaded: LoadedKernel,
    rest: Chain,
}

/// Adds a kernel to the end of a chain, unless another thread has just added one.
#[cold]
fn extend(end: &Chain, context: &Context, kernel: &Definition, domain: Domain) -> Result<()> {
    let (key, loaded, rest) = (
        kernel.key(domain),
        kernel.load(context, domain)?,
        Chain::new(),
    );
    _ = end.set(Box::new(Link { key, loaded, rest }));
    Ok(())
}

/// What a stream, or a graph, keeps for its kernels. A context cannot, since they keep it alive.
#[derive(Default)]
struct Kept {
    /// By the hash of their keys.
    kernels: [Chain; 32],
    /// A small one, and one with a log for the kernels that print.
    records: [OnceLock<PinnedBuffer<u64>>; 2],
}

impl Attachment for Kept {
    fn report(&self) -> cuda_driver::Result<()> {
        let deliver = |record: &PinnedBuffer<u64>| {
            let first = std::ptr::with_exposed_provenance::<AtomicU64>(record.as_raw() as usize);
            // SAFETY: pinned memory has one address on both sides, and the host only uses it atomically.
            report::deliver(unsafe { std::slice::from_raw_parts(first, record.len()) })
        };
        let [first, second] = self
            .records
            .each_ref()
            .map(|record| record.get().map_or(Ok(()), deliver));
        Ok(first.and(second)?)
    }
}

impl Kept {
    #[inline(always)]
    fn kernel(&self, context: &Context, kernel: &Definition, domain: Domain) -> Result<&Loaded> {
        let key = kernel.key(domain);
        let mut chain = &self.kernels[FxBuildHasher.hash_one(key) as usize % self.kernels.len()];
        loop {
            match chain.get() {
                Some(link) if link.key == key => return Ok(&link.loaded.0),
                Some(link) => chain = &link.rest,
                None => extend(chain, context, kernel, domain)?,
            }
        }
    }

    #[inline]
    fn record(&self, context: &Context, prints: bool) -> Result<&PinnedBuffer<u64>> {
        let record = &self.records[usize::from(prints)];
        #[cold]
        fn make<'r>(
            record: &'r OnceLock<PinnedBuffer<u64>>,
            context: &Context,
            prints: bool,
        ) -> Result<&'r PinnedBuffer<u64>> {
            let new = context.alloc_pinned(report::words(prints))?;
            Ok(record.get_or_init(|| new))
        }
        record
            .get()
            .map_or_else(|| make(record, context, prints), Ok)
    }
}

/// Two for each of a kernel's 16 parameters, and two more.
const MOST_ACCESSES: usize = 34;
/// A launch with more arguments allocates, as its words have done already.
const MOST_ON_STACK: usize = 64 + MOST_ACCESSES;

/// A list in room on the stack. A `SmallVec` asks at each push where its items lie, and a length that
/// lay beside them would be stored and loaded each time. Both show in the time of a launch.
struct Few<'r, T>(&'r mut [MaybeUninit<T>], usize);

impl<'r, T: Copy> Few<'r, T> {
    #[inline(always)]
    fn push(&mut self, item: T) {
        self.0[self.1].write(item);
        self.1 += 1;
    }

    #[inline(always)]
    fn into_slice(self) -> &'r mut [T] {
        // SAFETY: that many have been written.
        unsafe { std::slice::from_raw_parts_mut(self.0.as_mut_ptr().cast(), self.1) }
    }
}

/// A kernel that a stream has loaded, and its record if it can fail or print.
pub struct Ready<'s> {
    stream: &'s Stream,
    loaded: &'s Loaded,
    record: Option<&'s PinnedBuffer<u64>>,
}

impl Ready<'_> {
    /// Launches it on buffers that have the addresses and accesses that `reach` gives.
    #[inline(always)]
    pub(super) fn run_at<'l, 'a, L: Launcher>(
        self,
        (kernel, domain): (&Definition, Domain),
        list: &'l mut List<'a, L>,
        reach: impl Fn(&'l mut L::Memory<'a>) -> (u64, Access<'l>),
    ) -> Result<()> {
        let Self {
            stream,
            loaded,
            record,
        } = self;
        let lowered = loaded.lowered;
        let Some(groups) = list.fit((kernel, domain), lowered, loaded.resident)? else {
            return Ok(());
        };
        let mut config = LaunchConfig::new(groups, lowered.group_size);
        if let Some(bytes) = list.shared_bytes {
            config = config.shared_bytes(bytes);
        }

        let mut others = Few(&mut [MaybeUninit::uninit(); MOST_ACCESSES], 0);
        let mut accesses = Few(&mut [MaybeUninit::uninit(); MOST_ACCESSES], 0);
        for buffer in list.buffers.iter_mut() {
            let (address, access) = reach(&mut buffer.memory);
            if buffer.role != Role::Texture {
                others.push(address);
            }
            accesses.push(access);
        }
        if let Some(record) = record {
            // Kernels claim their words of it atomically, so they need no order among themselves.
            others.push(loaded.ticket.into());
            others.push(record.as_raw());
        }
        // A stream keeps its kernels and records until its work is over. A graph keeps what is declared.
        if stream.is_capturing() {
            accesses.push(loaded.kernel.access());
            if let Some(record) = record {
                accesses.push(Access::read(record));
            }
        }
        // The driver only reads the arguments, and takes the low bytes of each word.
        let pointer = |word: &u64| std::ptr::from_ref(word).cast_mut().cast::<c_void>();
        let (words, others) = (&list.words[..], others.into_slice());
        let values = lowered.passed.iter().map(|&(at, _)| pointer(&words[at]));
        let mut few = Few(&mut [MaybeUninit::uninit(); MOST_ON_STACK], 0);
        let mut many = None;
        let pointers = if lowered.passed.len() + others.len() <= MOST_ON_STACK {
            values.for_each(|value| few.push(value));
            others.iter().for_each(|other| few.push(pointer(other)));
            few.into_slice()
        } else {
            many.insert(Vec::from_iter(values.chain(others.iter().map(pointer))))
        };
        let accesses = accesses.into_slice();
        // SAFETY: these are the words that it was lowered for. It checks every index against their
        // lengths, and writes only its own share of the outputs, which are borrowed mutably. Its
        // barriers keep its phases apart.
        Ok(unsafe { (loaded.kernel).launch_pointers(stream, &config, pointers, accesses) }?)
    }
}

#[inline]
fn addresses<T>(first: u64, len: usize) -> Range<u64> {
    first..first + (len * size_of::<T>()) as u64
}

#[cold]
fn overlap(kernel: &Definition, positions: [usize; 2]) -> Error {
    let ([a, b], name) = (positions.map(|at| kernel.labels[at]), kernel.name);
    let message = format!("`{a}` and `{b}` of kernel `{name}` overlap, and one is an output");
    Error::new(ErrorKind::InvalidArgument, message)
}

impl sealed::Sealed for Stream {}

impl Launcher for Stream {
    /// The addresses, and their use.
    type Memory<'a> = (Range<u64>, Access<'a>);
    type Ready<'s> = Ready<'s>;

    #[inline(always)]
    fn ready(&self, kernel: &Definition, domain: Domain) -> Result<Ready<'_>> {
        let attachment: &dyn Any = self.attachment(|| Arc::new(Kept::default()));
        let kept: &Kept = attachment
            .downcast_ref()
            .expect("only this crate attaches to streams");
        let loaded = kept.kernel(self.context(), kernel, domain)?;
        let record = match loaded.lowered.sites.is_empty() {
            true => None,
            false => Some(kept.record(self.context(), loaded.lowered.prints)?),
        };
        Ok(Ready {
            stream: self,
            loaded,
            record,
        })
    }

    #[inline(always)]
    fn run(
        &self,
        ready: Ready<'_>,
        (kernel, domain): (&Definition, Domain),
        list: &mut List<'_, Self>,
        _: Native<'_>,
    ) -> Result<()> {
        // Borrowing keeps buffers apart, except that a module's global can be found twice, and that a
        // texture does not borrow its memory.
        let mut rest = &list.buffers[..];
        while let [a, later @ ..] = rest {
            for b in later {
                let (x, y) = (&a.memory.0, &b.memory.0);
                if x.start.max(y.start) < x.end.min(y.end) && (a.role.writes() || b.role.writes()) {
                    return Err(overlap(kernel, [a.position, b.position]));
                }
            }
            rest = later;
        }
        ready.run_at((kernel, domain), list, |memory| (memory.0.start, memory.1))
    }
}

impl<'a, T: 'a, A: Into<DeviceSlice<'a, T>>> Reads<'a, Stream, T> for A {
    #[inline(always)]
    fn read(self) -> Result<((Range<u64>, Access<'a>), usize)> {
        let slice = self.into();
        Ok((
            (
                addresses::<T>(slice.as_raw(), slice.len()),
                Access::read(slice),
            ),
            slice.len(),
        ))
    }
}

impl<'a, T: 'a, A: Into<DeviceSliceMut<'a, T>>> Writes<'a, Stream, T> for A {
    #[inline(always)]
    fn write(self) -> Result<((Range<u64>, Access<'a>), usize)> {
        let slice = self.into();
        let (address, len) = (slice.as_raw(), slice.len());
        Ok(((addresses::<T>(address, len), Access::write(slice)), len))
    }
}
