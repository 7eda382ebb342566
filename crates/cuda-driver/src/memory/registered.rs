//! A `Vec` that is pinned where it is.

use std::mem;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use cuda_sys::driver as sys;

use super::{HostMut, HostRef, Region, linear_memory};
use crate::error::refuse;
use crate::order::{Backing, Resource};
use crate::raw::{lock, output};
use crate::{Context, DeviceAttribute, Result};

/// The contents of a `Vec`, pinned in place and mapped for the device. It is used as a
/// [`PinnedBuffer`](crate::PinnedBuffer) is, and saves the copy into one.
#[doc(alias = "CudaRegisteredHostMemory")]
pub struct RegisteredBuffer<T> {
    // Dropped first, so that the resource holds the last reference.
    registration: Arc<Registration<T>>,
    /// On some systems the device sees the elements at another address.
    host_address: u64,
    region: Region<T>,
}

linear_memory!(RegisteredBuffer);

/// Elements that are registered, unless they take no bytes.
struct Registration<T>(Mutex<Vec<T>>);

impl<T> Registration<T> {
    /// The context must be current, and all work on the elements finished.
    fn end(&self) -> Result<Vec<T>> {
        let mut vec = lock(&self.0);
        if vec.len() * size_of::<T>() > 0 {
            // SAFETY: this address was registered.
            unsafe { sys::cuMemHostUnregister(vec.as_mut_ptr().cast()) }?;
        }
        Ok(mem::take(&mut vec))
    }
}

impl<T> Drop for Registration<T> {
    fn drop(&mut self) {
        if self.end().is_err() {
            // The driver still maps these pages, so the allocator must not reuse them.
            mem::take(&mut *lock(&self.0)).leak();
        }
    }
}

impl Context {
    /// Takes the elements of `vec`, which is left empty, and pins them without a copy. On failure
    /// `vec` is unchanged. Pinning is slow, so it pays only if the memory is used many times.
    #[doc(alias = "cuMemHostRegister", alias = "cuMemHostGetDevicePointer")]
    pub fn register<T: Pod + Send>(&self, vec: &mut Vec<T>) -> Result<RegisteredBuffer<T>> {
        let (host, len) = (vec.as_mut_ptr().cast::<u8>(), vec.len());
        let bytes = len * size_of::<T>();
        // SAFETY: the registration below owns the elements, and unregisters them before it frees them.
        let address = unsafe { self.register_bytes(host, bytes) }
            .map_err(|error| error.during(format_args!("registering {bytes} bytes")))?;
        let registration = Arc::new(Registration(Mutex::new(mem::take(vec))));
        let resource = Resource::new(self, Backing::Owned(Box::new(registration.clone())));
        Ok(RegisteredBuffer {
            registration,
            host_address: host.expose_provenance() as u64,
            // SAFETY: the resource owns the elements, and a mapping keeps their alignment.
            region: unsafe { Region::new(resource, address, len) },
        })
    }

    /// Returns the device's address of the bytes.
    ///
    /// # Safety
    /// On success, the bytes must stay allocated until they are unregistered.
    unsafe fn register_bytes(&self, host: *mut u8, bytes: usize) -> Result<u64> {
        if bytes == 0 {
            return Ok(0);
        }
        self.check_supports(
            DeviceAttribute::HOST_REGISTER_SUPPORTED,
            "registering host memory",
        )?;
        let flags = sys::CU_MEMHOSTREGISTER_DEVICEMAP | sys::CU_MEMHOSTREGISTER_PORTABLE;
        // SAFETY: as the caller promises; a failure leaves nothing registered.
        self.with_current(|| unsafe {
            sys::cuMemHostRegister_v2(host.cast(), bytes, flags)?;
            output(|address| sys::cuMemHostGetDevicePointer_v2(address, host.cast(), 0))
                .inspect_err(|_| drop(sys::cuMemHostUnregister(host.cast())))
        })
    }
}

impl<T: Pod> RegisteredBuffer<T> {
    /// The contents, as [`PinnedBuffer::read`](crate::PinnedBuffer::read) gives them.
    pub fn read(&self) -> Result<HostRef<'_, T>> {
        // SAFETY: the elements were a `Vec`'s, at this address.
        unsafe { HostRef::at(&self.region, self.host_address) }
    }

    /// The contents for writing, as [`PinnedBuffer::write`](crate::PinnedBuffer::write) gives them.
    pub fn write(&mut self) -> Result<HostMut<'_, T>> {
        // SAFETY: the elements were a `Vec`'s, at this address.
        unsafe { HostMut::at(&mut self.region, self.host_address) }
    }

    /// Waits for the work that uses the elements, unpins them and hands the `Vec` back. This buffer
    /// is left empty, or on failure unchanged. It is refused while a graph, texture or future holds it.
    #[doc(alias = "cuMemHostUnregister")]
    pub fn unregister(&mut self) -> Result<Vec<T>> {
        if !self.region.resource.is_unique() {
            refuse!("a graph, texture or future still holds the registered memory; drop it first");
        }
        drop(self.write()?);
        let vec = self.context().with_current(|| self.registration.end())?;
        (self.region.address, self.region.len, self.host_address) = (0, 0, 0);
        Ok(vec)
    }
}

impl<T> RegisteredBuffer<T> {
    pub(crate) fn host_address(&self) -> u64 {
        self.host_address
    }
}
