//! Copies and fills.
//!
//! Borrowed host memory is copied through our own pinned memory, in a
//! [`slot`] if it is small and in [`lane`]s otherwise. So whatever fails, a slice is free on return.

mod batch;
mod fill;
mod lane;
mod region;
mod slot;
mod work;

use bytemuck::Pod;
use cuda_sys::driver as sys;
pub(crate) use fill::repeated_word;

use crate::error::refuse;
use crate::raw::Handle;
use crate::{Access, DeviceBuffer, DeviceSlice, DeviceSliceMut, Error, ErrorKind, Result, Stream};

/// A context's pinned memory for copies: at most 98 MiB, taken as it is first needed.
#[derive(Default)]
pub(crate) struct Staging {
    slots: slot::Slots,
    lanes: lane::Lanes,
}

impl Staging {
    /// Frees it all. The context must be current.
    pub(crate) fn release(self) {
        self.slots.release();
        self.lanes.release();
    }
}

/// A copy between pageable host memory and memory that the device can reach.
#[derive(Clone, Copy)]
struct Transfer {
    host: Handle<u8>,
    device: u64,
    bytes: usize,
    to_device: bool,
}

impl Transfer {
    /// The destination and the source, with `host` standing for the host's side.
    fn ends(&self, host: u64) -> (u64, u64) {
        if self.to_device {
            (self.device, host)
        } else {
            (host, self.device)
        }
    }
}

impl Stream {
    /// Allocates a buffer and copies `source` into it, as [`upload_into`](Self::upload_into) does.
    pub fn upload<T: Pod>(&self, source: &[T]) -> Result<DeviceBuffer<T>> {
        self.check_not_capturing(BORROWED_COPY)?;
        let mut buffer = self.alloc(source.len())?;
        self.upload_into(source, &mut buffer)?;
        Ok(buffer)
    }

    /// Copies a host slice to device memory of the same length.
    ///
    /// Up to 64 KiB it usually returns at once. A larger copy blocks until it and the stream's
    /// earlier work are done; to overlap copies with other work, use a [`PinnedBuffer`](crate::PinnedBuffer).
    #[doc(alias = "cuMemcpyHtoD", alias = "CopyToDevice")]
    pub fn upload_into<'a, T: Pod>(
        &self,
        source: &[T],
        destination: impl Into<DeviceSliceMut<'a, T>>,
    ) -> Result<()> {
        let destination = destination.into().into_shared();
        check_lengths(source.len(), destination.len())?;
        // SAFETY: the lengths match, and a copy to the device only reads the host's memory.
        unsafe {
            self.transfer(
                source.as_ptr().cast_mut().cast(),
                destination.access(true),
                true,
            )
        }
    }

    /// Copies device memory into a new `Vec`, and blocks until that is done.
    pub fn download<'a, T: Pod>(&self, source: impl Into<DeviceSlice<'a, T>>) -> Result<Vec<T>> {
        let source = source.into();
        let mut vec = room_for::<T>(source.len())?;
        // SAFETY: the capacity is as long as the source, and on success the copy has filled it with
        // bytes, any of which make a valid `T`.
        unsafe {
            self.transfer(vec.as_mut_ptr().cast(), source.access(false), false)?;
            vec.set_len(source.len());
        }
        Ok(vec)
    }

    /// Copies device memory into a host slice of the same length, and blocks until that is done.
    #[doc(alias = "cuMemcpyDtoH", alias = "CopyToHost")]
    pub fn download_into<'a, T: Pod>(
        &self,
        source: impl Into<DeviceSlice<'a, T>>,
        destination: &mut [T],
    ) -> Result<()> {
        let source = source.into();
        check_lengths(source.len(), destination.len())?;
        // SAFETY: the lengths match, and any bytes make a valid `T`.
        unsafe { self.transfer(destination.as_mut_ptr().cast(), source.access(false), false) }
    }

    /// Enqueues a copy between two views of the same length, in device, pinned or managed memory.
    #[doc(alias = "cuMemcpyAsync", alias = "cuMemcpyDtoD")]
    pub fn copy<'a, T: Pod>(
        &self,
        source: impl Into<DeviceSlice<'a, T>>,
        destination: impl Into<DeviceSliceMut<'a, T>>,
    ) -> Result<()> {
        let (source, destination) = (source.into(), destination.into().into_shared());
        check_lengths(source.len(), destination.len())?;
        self.copy_bytes(source.access(false), destination.access(true))
    }

    fn copy_bytes(&self, source: Access<'_>, destination: Access<'_>) -> Result<()> {
        let (from, to, bytes) = (
            source.span.start,
            destination.span.start,
            source.span.bytes(),
        );
        if bytes == 0 {
            return Ok(());
        }
        check_apart(&[source, destination])?;
        // SAFETY: the copy touches exactly the two accesses, which are equally long.
        unsafe {
            self.with_raw(&[source, destination], |raw| {
                Ok(sys::cuMemcpyAsync(to, from, bytes, raw)?)
            })
        }
    }

    /// # Safety
    /// `host` is valid for as many bytes as `device` spans: to read if `to_device`, else to write.
    unsafe fn transfer(&self, host: *mut u8, device: Access<'_>, to_device: bool) -> Result<()> {
        self.check_not_capturing(BORROWED_COPY)?;
        let transfer = Transfer {
            host: Handle(host),
            device: device.span.start,
            bytes: device.span.bytes(),
            to_device,
        };
        if transfer.bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller vouches for the host side. The plain copy starts once this stream is
        // idle, is finished with the host's memory on return, and is waited for.
        unsafe {
            match self.stage(device, transfer) {
                // No memory could be pinned, so the driver's slower way has to do.
                Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                    self.with_raw(&[device], |_| {
                        let (to, from) = transfer.ends(transfer.host.0.expose_provenance() as u64);
                        self.timeline().synchronize()?;
                        sys::cuMemcpy(to, from, transfer.bytes)?;
                        Ok(sys::cuStreamSynchronize(sys::CU_STREAM_LEGACY)?)
                    })
                }
                outcome => outcome,
            }
        }?;
        match to_device {
            true => Ok(()),
            false => self.attachments().check_outputs(),
        }
    }

    /// # Safety
    /// The transfer's host side is valid, and its device side is `device`.
    unsafe fn stage(&self, device: Access<'_>, transfer: Transfer) -> Result<()> {
        let staging = &self.context().0.staging;
        // SAFETY: the caller vouches for the host side. A slot's copy is enqueued on this stream,
        // and the lanes' copies start after it is idle and have finished on return.
        unsafe {
            if let Some(slot) = staging.slots.take(self, transfer.bytes)? {
                return slot.carry(self, device, transfer);
            }
            // The long wait comes first, so that other threads can use the memory meanwhile.
            self.with_raw(&[device], |_| Ok(()))?;
            self.synchronize()?;
            self.with_raw(&[device], |_| {
                self.timeline().synchronize()?;
                staging.lanes.carry(self.context(), transfer)
            })
        }
    }
}

const BORROWED_COPY: &str = "a copy from or to a borrowed slice (unlike one of a PinnedBuffer)";

#[inline]
pub(crate) fn check_lengths(source: usize, destination: usize) -> Result<()> {
    if source != destination {
        refuse!("the copy's source has {source} elements, but its destination has {destination}");
    }
    Ok(())
}

/// Borrowing keeps the two sides of a copy apart, except that a module's global can be found twice.
#[inline]
pub(crate) fn check_apart([source, destination]: &[Access<'_>; 2]) -> Result<()> {
    if source.resource.id() == destination.resource.id() && source.span.overlaps(destination.span) {
        refuse!("the copy's source and destination overlap; copy through another buffer");
    }
    Ok(())
}

/// An empty `Vec` for a download of `len` elements.
fn room_for<T>(len: usize) -> Result<Vec<T>> {
    let (mut vec, bytes) = (Vec::<T>::new(), len * size_of::<T>());
    vec.try_reserve_exact(len).map_err(|_| {
        let message = format!("the host has no room for {bytes} bytes");
        Error::new(ErrorKind::OutOfMemory, message)
    })?;
    prefer_huge_pages(vec.as_mut_ptr().cast(), bytes);
    Ok(vec)
}

/// Filling new memory is bound by page faults, of which huge pages need far fewer.
#[cfg(target_os = "linux")]
fn prefer_huge_pages(start: *mut u8, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    if bytes >= 2 * HUGE_PAGE {
        let skipped = start.addr().next_multiple_of(HUGE_PAGE) - start.addr();
        let whole = (bytes - skipped) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range is inside the allocation, and this advice changes no contents.
        unsafe { libc::madvise(start.add(skipped).cast(), whole, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages(_start: *mut u8, _bytes: usize) {}
