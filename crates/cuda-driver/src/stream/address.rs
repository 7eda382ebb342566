//! A buffer's address, lent to raw calls that do not fit in a closure.

use std::marker::PhantomData;

use crate::{Access, DeviceSlice, DeviceSliceMut, Result, Stream};

/// The device address of some memory, for raw work that is enqueued on one stream while this lives.
/// Make it with [`Stream::address`] or [`Stream::address_mut`].
///
/// It is [`Stream::with_raw`] in two halves. Making it has the stream wait for conflicting work.
/// Dropping it makes later work, and the memory's release, wait for all that the stream has by then.
///
/// The raw work is `unsafe` under the conditions of `with_raw`, and three more: it is enqueued before
/// the guard is dropped, the guard is not forgotten, and no graph, texture or other work that
/// conflicts with it is enqueued meanwhile. The guard does not make the context current.
#[derive(Debug)]
#[must_use = "raw work on the address must be enqueued while the guard lives"]
#[doc(alias = "device_ptr", alias = "SyncOnDrop")]
pub struct AddressGuard<'a> {
    stream: &'a Stream,
    access: Access<'a>,
    /// It must not reach a callback, where its drop could record nothing.
    this_thread: PhantomData<*const ()>,
}

impl Stream {
    /// The address of memory that raw work on this stream is about to read.
    ///
    /// ```no_run
    /// use cuda_sys::driver::cuMemcpyAsync;
    /// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
    /// let (x, mut y) = (stream.zeros::<u8>(64)?, stream.alloc::<u8>(64)?);
    /// let (from, to) = (stream.address(&x)?, stream.address_mut(&mut y)?);
    /// // SAFETY: the copy is on the guards' stream, and stays inside their memory.
    /// let copy = || Ok(unsafe { cuMemcpyAsync(to.get(), from.get(), 64, stream.as_raw()) }?);
    /// stream.context().with_current(copy)?;
    /// drop((from, to));
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "device_ptr")]
    pub fn address<'a, T: 'a>(
        &'a self,
        memory: impl Into<DeviceSlice<'a, T>>,
    ) -> Result<AddressGuard<'a>> {
        AddressGuard::new(self, Access::read(memory))
    }

    /// The address of memory that raw work on this stream is about to write, and may read.
    #[doc(alias = "device_ptr_mut")]
    pub fn address_mut<'a, T: 'a>(
        &'a self,
        memory: impl Into<DeviceSliceMut<'a, T>>,
    ) -> Result<AddressGuard<'a>> {
        AddressGuard::new(self, Access::write(memory))
    }

    /// Orders the stream as for work with this access, and counts its work so far as such.
    fn pass(&self, access: Access<'_>) -> Result<()> {
        // SAFETY: nothing is enqueued.
        unsafe { self.with_raw(&[access], |_| Ok(())) }
    }
}

impl<'a> AddressGuard<'a> {
    fn new(stream: &'a Stream, access: Access<'a>) -> Result<Self> {
        stream.pass(access)?;
        Ok(Self {
            stream,
            access,
            this_thread: PhantomData,
        })
    }

    /// The device address of the first element.
    pub fn get(&self) -> u64 {
        self.access.span.start
    }
}

impl Drop for AddressGuard<'_> {
    fn drop(&mut self) {
        if self.stream.pass(self.access).is_err() {
            // Work that cannot be recorded has to be over. Whoever next calls meets any error.
            let wait = || self.stream.running().timeline().synchronize();
            let _ = self.stream.context().with_current(wait);
        }
    }
}
