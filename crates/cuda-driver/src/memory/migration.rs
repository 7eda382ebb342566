//! Work that tells the driver where managed memory is needed, and whether its contents are.

use std::ops::{Range, RangeBounds};

use cuda_sys::driver::{self as sys, CUmemAttach_flags, CUmemLocation, CUmemLocationType};

use crate::device::require_driver;
use crate::graph::Footprint;
use crate::order::Span;
use crate::{Access, Location, ManagedBuffer, Result, Stream, driver_version};

/// The largest page of the hosts that CUDA runs on.
const HOST_PAGE: u64 = 64 << 10;

/// Which streams a managed buffer is meant for, from [`Stream::attach_managed`] on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "CUmemAttach_flags")]
pub enum Visibility {
    /// All of them, as at first.
    #[default]
    AllStreams,
    /// None: it is for the host.
    Host,
    /// The stream that attaches it, for as long as that lives.
    ThisStream,
}

impl Stream {
    /// Enqueues moving a range of elements to `location`, which is much faster than faulting them in.
    #[doc(alias = "cuMemPrefetchAsync")]
    pub fn prefetch<T>(
        &self,
        buffer: &ManagedBuffer<T>,
        range: impl RangeBounds<usize>,
        location: Location,
    ) -> Result<()> {
        self.check_not_capturing("a prefetch")?;
        let slice = buffer.try_slice(range)?;
        if slice.bytes() == 0 {
            return Ok(());
        }
        // SAFETY: the call moves the declared range, and changes no contents.
        unsafe {
            self.with_raw(&[slice.access(false)], |raw| {
                Ok(sys::cuMemPrefetchAsync(
                    slice.as_raw(),
                    slice.bytes(),
                    location.as_raw(),
                    raw,
                )?)
            })
        }
    }

    /// [`prefetch`](Self::prefetch) for many ranges, which a driver for CUDA 13.0 takes in one call.
    ///
    /// ```no_run
    /// # use cuda_driver::Location;
    /// # let context = cuda_driver::Context::new(0)?;
    /// # let stream = context.new_stream()?;
    /// let (x, y) = (context.alloc_managed::<f32>(1 << 20)?, context.alloc_managed::<f32>(1 << 20)?);
    /// let gpu = Location::Device(context.device());
    /// stream.prefetch_batch([(&x, 0..x.len(), gpu), (&y, 0..1024, Location::Host)])?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "cuMemPrefetchBatchAsync")]
    pub fn prefetch_batch<'a, T: 'a>(
        &self,
        ranges: impl IntoIterator<Item = (&'a ManagedBuffer<T>, Range<usize>, Location)>,
    ) -> Result<()> {
        self.check_not_capturing("a prefetch")?;
        let (mut footprint, mut addresses, mut sizes, mut places) =
            (Footprint::default(), vec![], vec![], vec![]);
        for (buffer, range, location) in ranges {
            let slice = buffer.try_slice(range)?;
            if slice.bytes() > 0 {
                footprint.add(&slice.access(false));
                addresses.push(slice.as_raw());
                sizes.push(slice.bytes());
                places.push(location);
            }
        }
        let (count, accesses) = (sizes.len(), footprint.accesses().collect::<Vec<_>>());
        let is_batched = count > 0 && self.takes_batches() && driver_version()? >= (13, 0);
        // SAFETY: the calls move the declared ranges and change no contents. Each array has `count` items.
        unsafe {
            self.with_raw(&accesses, |raw| {
                if !is_batched {
                    let one = |i: usize| {
                        sys::cuMemPrefetchAsync(addresses[i], sizes[i], places[i].as_raw(), raw)
                    };
                    return Ok((0..count).try_for_each(one)?);
                }
                let mut places: Vec<_> = places.iter().map(|&place| in_full(place)).collect();
                let mut firsts: Vec<_> = (0..count).collect();
                let (addresses, sizes) = (addresses.as_mut_ptr(), sizes.as_mut_ptr());
                let (places, firsts) = (places.as_mut_ptr(), firsts.as_mut_ptr());
                Ok(sys::cuMemPrefetchBatchAsync(
                    addresses, sizes, count, places, firsts, count, 0, raw,
                )?)
            })
        }
    }

    /// Enqueues placing a range of elements at `location` without moving their contents, whose values
    /// become unspecified. It is the fast way to make room for an output.
    ///
    /// Only the whole, aligned pieces of 64 KiB in the range are affected. It needs a driver for CUDA 13.0.
    ///
    /// ```no_run
    /// # let context = cuda_driver::Context::new(0)?;
    /// # let stream = context.new_stream()?;
    /// let mut output = context.alloc_managed::<f32>(1 << 24)?;
    /// stream.discard_and_prefetch(&mut output, .., cuda_driver::Location::Device(context.device()))?;
    /// stream.fill(&mut output, 1.0)?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "cuMemDiscardAndPrefetchBatchAsync")]
    pub fn discard_and_prefetch<T>(
        &self,
        buffer: &mut ManagedBuffer<T>,
        range: impl RangeBounds<usize>,
        location: Location,
    ) -> Result<()> {
        // SAFETY: the prefetch gives the elements values again.
        unsafe { self.discard_pages(Access::write(buffer.try_slice_mut(range)?), Some(location)) }
    }

    /// Enqueues giving up the contents of a range of elements, so that the driver need not move them
    /// when it runs short of memory. The limits are those of [`discard_and_prefetch`](Self::discard_and_prefetch).
    ///
    /// # Safety
    /// The elements have no values until they are written or prefetched, and may read differently each
    /// time. Until then no guard, host function or kernel may read them.
    #[doc(alias = "cuMemDiscardBatchAsync")]
    pub unsafe fn discard<T>(
        &self,
        buffer: &mut ManagedBuffer<T>,
        range: impl RangeBounds<usize>,
    ) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { self.discard_pages(Access::write(buffer.try_slice_mut(range)?), None) }
    }

    /// # Safety
    /// `access` writes managed memory. Without a location, as for [`discard`](Self::discard).
    unsafe fn discard_pages(&self, access: Access<'_>, location: Option<Location>) -> Result<()> {
        self.check_not_capturing("discarding memory")?;
        require_driver((13, 0), "discarding managed memory")?;
        // A page that is only partly in the range holds other elements, or another buffer's.
        let Span { start, end } = access.span;
        let (mut start, end) = (start.next_multiple_of(HOST_PAGE), end - end % HOST_PAGE);
        if start >= end {
            return Ok(());
        }
        let mut bytes = (end - start) as usize;
        // SAFETY: the pages lie inside the access, and each array has one item.
        unsafe {
            self.with_raw(&[access], |raw| {
                Ok(match location.map(in_full) {
                    None => sys::cuMemDiscardBatchAsync(&mut start, &mut bytes, 1, 0, raw),
                    Some(mut to) => sys::cuMemDiscardAndPrefetchBatchAsync(
                        &mut start, &mut bytes, 1, &mut to, &mut 0, 1, 0, raw,
                    ),
                }?)
            })
        }
    }

    /// Enqueues telling the driver which streams will use a managed buffer, after the work that uses it now.
    ///
    /// CUDA leaves work on any other stream undefined, so that is refused until the buffer is attached again.
    /// The host can always reach it.
    ///
    /// ```no_run
    /// # let context = cuda_driver::Context::new(0)?;
    /// # let stream = context.new_stream()?;
    /// let mut task = context.alloc_managed::<f32>(1024)?;
    /// stream.attach_managed(&mut task, cuda_driver::Visibility::ThisStream)?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "cuStreamAttachMemAsync")]
    pub fn attach_managed<T>(
        &self,
        buffer: &mut ManagedBuffer<T>,
        visibility: Visibility,
    ) -> Result<()> {
        self.check_not_capturing("attaching managed memory")?;
        let flags = match visibility {
            Visibility::AllStreams => CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL,
            Visibility::Host => CUmemAttach_flags::CU_MEM_ATTACH_HOST,
            Visibility::ThisStream => CUmemAttach_flags::CU_MEM_ATTACH_SINGLE,
        };
        let access = Access::write(buffer);
        if access.span.bytes() == 0 {
            return Ok(());
        }
        let before = access.resource.attach(None);
        // SAFETY: this is the start of a managed allocation, and a length of 0 stands for all of it.
        let outcome = unsafe {
            self.with_raw(&[access], |raw| {
                Ok(sys::cuStreamAttachMemAsync(
                    raw,
                    access.span.start,
                    0,
                    flags.0,
                )?)
            })
        };
        access.resource.attach(match visibility {
            _ if outcome.is_err() => before,
            Visibility::AllStreams => None,
            Visibility::Host => Some(None),
            Visibility::ThisStream => Some(Some(self.timeline().clone())),
        });
        outcome
    }
}

/// The form of a location that newer calls take.
fn in_full(location: Location) -> CUmemLocation {
    match location {
        Location::Device(device) => super::unpooled::location(device),
        Location::Host => CUmemLocation {
            type_: CUmemLocationType::CU_MEM_LOCATION_TYPE_HOST,
            id: 0,
        },
    }
}
