//! Launches on a CUDA stream.

use std::any::Any;
use std::ffi::c_void;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use cuda_basic_types::ErrorKind;
use cuda_driver::{
    Access, Attachment, Context, DeviceSlice, DeviceSliceMut, LaunchConfig, PinnedBuffer, Stream,
};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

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
    #[inline]
    fn kernel(&self, context: &Context, kernel: &Definition, domain: Domain) -> Result<&Loaded> {
        let key = kernel.key(domain);
        let mut chain = &self.kernels[FxBuildHasher.hash_one(key) as usize % self.kernels.len()];
        loop {
            match chain.get() {
                Some(link) if link.key == key => return Ok(&link.loaded.0),
                Some(link) => chain = &link.rest,
                None => {
                    let (loaded, rest) = (kernel.load(context, domain)?, Chain::new());
                    _ = chain.set(Box::new(Link { key, loaded, rest }));
                }
            }
        }
    }

    #[inline]
    fn record(&self, context: &Context, prints: bool) -> Result<&PinnedBuffer<u64>> {
        let record = &self.records[usize::from(prints)];
        if record.get().is_none() {
            _ = record.set(context.alloc_pinned(report::words(prints))?);
        }
        Ok(record.get().expect("it was just set"))
    }
}

/// Launches a kernel whose buffers have the addresses and accesses that `reach` gives.
#[inline]
pub(super) fn run_at<'l, 'a, L: Launcher>(
    stream: &Stream,
    (kernel, domain): (&Definition, Domain),
    list: &'l mut List<'a, L>,
    reach: impl Fn(&'l mut L::Memory<'a>) -> (u64, Access<'l>),
) -> Result<()> {
    let attachment: &dyn Any = stream.attachment(|| Arc::new(Kept::default()));
    let kept: &Kept = attachment
        .downcast_ref()
        .expect("only this crate attaches to streams");
    let loaded = kept.kernel(stream.context(), kernel, domain)?;
    let lowered = loaded.lowered;
    let Some(groups) = list.fit((kernel, domain), lowered, loaded.resident)? else {
        return Ok(());
    };
    let config =
        LaunchConfig::new(groups, lowered.group_size).shared_bytes(list.shared_bytes.unwrap_or(0));

    // The other arguments become words too, and the driver takes the low bytes of each.
    let (words, mut accesses) = (&mut list.words, SmallVec::<[Access<'_>; 20]>::new());
    let others = words.len();
    accesses.push(loaded.kernel.access());
    for buffer in &mut list.buffers {
        let (address, access) = reach(&mut buffer.memory);
        if buffer.role != Role::Texture {
            words.push(address);
        }
        accesses.push(access);
    }
    if !lowered.sites.is_empty() {
        // Kernels claim their words of it atomically, so they need no order among themselves.
        let record = kept.record(stream.context(), lowered.prints)?;
        words.push(loaded.ticket.into());
        words.push(record.as_raw());
        accesses.push(Access::read(record));
    }
    let (first, mut pointers) = (words.as_mut_ptr(), SmallVec::<[*mut c_void; 64]>::new());
    let positions = lowered.passed.iter().map(|&(position, _)| position);
    for position in positions.chain(others..words.len()) {
        pointers.push(first.wrapping_add(position).cast());
    }
    // SAFETY: these are the words that it was lowered for. It checks every index against their
    // lengths, and writes only its own share of the outputs, which are borrowed mutably. Its
    // barriers keep its phases apart.
    Ok(unsafe { (loaded.kernel).launch_pointers(stream, &config, &mut pointers, &accesses) }?)
}

#[inline]
fn addresses<T>(first: u64, len: usize) -> Range<u64> {
    first..first + (len * size_of::<T>()) as u64
}

impl sealed::Sealed for Stream {}

impl Launcher for Stream {
    /// The addresses, and their use.
    type Memory<'a> = (Range<u64>, Access<'a>);

    fn run(
        &self,
        kernel: &Definition,
        domain: Domain,
        list: &mut List<'_, Self>,
        _: Native<'_>,
    ) -> Result<()> {
        // Borrowing keeps buffers apart, except that a module's global can be found twice, and that a
        // texture does not borrow its memory.
        for (position, a) in list.buffers.iter().enumerate() {
            for b in list.buffers[..position]
                .iter()
                .filter(|b| a.role.writes() || b.role.writes())
            {
                let (x, y) = (&a.memory.0, &b.memory.0);
                if x.start.max(y.start) < x.end.min(y.end) {
                    let (a, b) = (kernel.labels[a.position], kernel.labels[b.position]);
                    let message = format!(
                        "`{b}` and `{a}` of kernel `{}` overlap, and one is an output",
                        kernel.name
                    );
                    return Err(Error::new(ErrorKind::InvalidArgument, message));
                }
            }
        }
        run_at(self, (kernel, domain), list, |memory| {
            (memory.0.start, memory.1)
        })
    }
}

impl<'a, T: 'a, A: Into<DeviceSlice<'a, T>>> Reads<'a, Stream, T> for A {
    #[inline]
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
    #[inline]
    fn write(self) -> Result<((Range<u64>, Access<'a>), usize)> {
        let slice = self.into();
        let (address, len) = (slice.as_raw(), slice.len());
        Ok(((addresses::<T>(address, len), Access::write(slice)), len))
    }
}
