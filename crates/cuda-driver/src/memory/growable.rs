//! A buffer on virtual memory, which grows without moving.

use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use cuda_sys::driver::{
    self as sys, CUmemAllocationGranularity_flags, CUmemAllocationProp, CUmemAllocationType,
    CUmemGenericAllocationHandle,
};

use super::unpooled::{location, permission};
use super::{Region, byte_size, linear_memory};
use crate::error::refuse;
use crate::order::{Backing, Resource};
use crate::raw::{lock, output};
use crate::{Context, Device, DeviceAttribute, Error, ErrorKind, Result};

/// Device memory whose addresses are reserved up front and backed only as far as its length.
///
/// Growing copies nothing, needs no second buffer and leaves the address as it is, so enqueued work
/// and graphs stay valid. Dropping it waits for the work that uses it.
pub struct VirtualBuffer<T> {
    // Dropped first, so that the resource holds the last reference.
    range: Arc<Mutex<AddressRange>>,
    max_len: usize,
    region: Region<T>,
}

linear_memory!(VirtualBuffer);

impl Context {
    /// An empty buffer that can grow to `max_len` elements. Only addresses are taken, so that may
    /// be far more than the device's memory.
    #[doc(alias = "cuMemAddressReserve")]
    pub fn reserve<T: Pod>(&self, max_len: usize) -> Result<VirtualBuffer<T>> {
        let bytes = byte_size::<T>(max_len)?;
        self.check_supports(
            DeviceAttribute::VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
            "virtual memory",
        )?;
        let range = self
            .with_current(|| AddressRange::reserve(self.device(), bytes))
            .map_err(|error| error.during(format_args!("reserving {bytes} bytes of addresses")))?;
        let address = range.start;
        let range = Arc::new(Mutex::new(range));
        let resource = Resource::new(self, Backing::Owned(Box::new(range.clone())));
        Ok(VirtualBuffer {
            range,
            max_len,
            // SAFETY: the region is empty, and aligned to a page.
            region: unsafe { Region::new(resource, address, 0) },
        })
    }
}

impl<T> VirtualBuffer<T> {
    /// The length that it can grow to.
    pub fn max_len(&self) -> usize {
        self.max_len
    }

    /// The device memory that it holds, which is a whole number of pages (usually of 2 MiB).
    pub fn mapped_bytes(&self) -> usize {
        lock(&self.range).mapped()
    }

    /// Sets the length. The values of new elements are unspecified.
    ///
    /// Shrinking waits for the work that uses the buffer, and is refused while a graph or texture
    /// holds it. It gives back the pages of each growth that lies wholly beyond the new length.
    #[doc(alias = "cuMemCreate", alias = "cuMemMap", alias = "cuMemUnmap")]
    pub fn resize(&mut self, len: usize) -> Result<()> {
        if len > self.max_len {
            refuse!(
                "{len} elements are more than the {} that were reserved",
                self.max_len
            );
        }
        let bytes = len * size_of::<T>();
        if len >= self.len() {
            grow(self.context(), &self.range, bytes)?;
            self.region.len = len;
            return Ok(());
        }
        let resource = &self.region.resource;
        if !resource.is_unique() {
            refuse!("a graph, texture or future still holds the buffer, so it cannot shrink");
        }
        resource.begin_host_access(true)?;
        resource.end_host_access(true);
        self.region.len = len;
        self.context()
            .with_current(|| lock(&self.range).unmap_beyond(bytes))
    }
}

fn grow(context: &Context, range: &Mutex<AddressRange>, bytes: usize) -> Result<()> {
    let memory = context.0.limits.memory;
    let grown = if bytes > memory {
        Err(Error::new(
            ErrorKind::OutOfMemory,
            format!("the device has only {memory} bytes"),
        ))
    } else {
        context.allocating(|| lock(range).map_up_to(bytes))
    };
    grown.map_err(|error| error.during(format_args!("growing a buffer to {bytes} bytes")))
}

/// Reserved addresses, of which a prefix is mapped. Every call needs the context to be current.
pub(super) struct AddressRange {
    device: Device,
    pub(super) start: u64,
    pub(super) reserved: usize,
    page: usize,
    /// Where each mapping ends, in order. A mapping can only be undone whole.
    ends: Vec<usize>,
}

pub(super) fn properties(device: Device) -> CUmemAllocationProp {
    CUmemAllocationProp {
        type_: CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
        location: location(device),
        ..Default::default()
    }
}

impl AddressRange {
    pub(super) fn reserve(device: Device, bytes: usize) -> Result<Self> {
        let option = CUmemAllocationGranularity_flags::CU_MEM_ALLOC_GRANULARITY_RECOMMENDED;
        // SAFETY: the call reads the properties and writes one integer.
        let page = output(|page| unsafe {
            sys::cuMemGetAllocationGranularity(page, &properties(device), option)
        })?;
        let reserved = bytes.next_multiple_of(page);
        let start = match reserved {
            0 => 0,
            // SAFETY: the call writes one address.
            _ => output(|start| unsafe { sys::cuMemAddressReserve(start, reserved, 0, 0, 0) })?,
        };
        Ok(Self {
            device,
            start,
            reserved,
            page,
            ends: Vec::new(),
        })
    }

    fn mapped(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// `bytes` is at most what was reserved. A failure changes nothing.
    fn map_up_to(&mut self, bytes: usize) -> Result<()> {
        let (old, end) = (self.mapped(), bytes.next_multiple_of(self.page));
        if end <= old {
            return Ok(());
        }
        // SAFETY: the call reads the properties and writes one handle.
        let create = |memory: &mut _| unsafe {
            sys::cuMemCreate(memory, end - old, &properties(self.device), 0)
        };
        // SAFETY: the memory is new, and of this size.
        unsafe { self.append(output(create)?, end - old) }
    }

    /// Maps memory after what is mapped. A failure changes nothing.
    ///
    /// # Safety
    /// The handle is ours, and is given up. There are `size` more reserved addresses.
    pub(super) unsafe fn append(
        &mut self,
        memory: CUmemGenericAllocationHandle,
        size: usize,
    ) -> Result<()> {
        let (address, end) = (self.start + self.mapped() as u64, self.mapped() + size);
        // SAFETY: the addresses are reserved and unmapped. The mapping keeps the memory alive, so
        // its handle is released at once.
        unsafe {
            let mapped = sys::cuMemMap(address, size, 0, memory, 0);
            let _ = sys::cuMemRelease(memory);
            mapped?;
            sys::cuMemSetAccess(address, size, &permission(self.device, true), 1)
                .inspect_err(|_| drop(sys::cuMemUnmap(address, size)))?;
        }
        self.ends.push(end);
        Ok(())
    }

    /// No work may be using what lies beyond `bytes`.
    fn unmap_beyond(&mut self, bytes: usize) -> Result<()> {
        while let Some((&end, earlier)) = self.ends.split_last() {
            let offset = earlier.last().copied().unwrap_or(0);
            if offset < bytes {
                break;
            }
            // SAFETY: this is one whole mapping, which nothing uses.
            unsafe { sys::cuMemUnmap(self.start + offset as u64, end - offset) }?;
            self.ends.pop();
        }
        Ok(())
    }
}

impl Drop for AddressRange {
    fn drop(&mut self) {
        if self.unmap_beyond(0).is_ok() && self.reserved > 0 {
            // SAFETY: the addresses are ours, and none is mapped.
            let _ = unsafe { sys::cuMemAddressFree(self.start, self.reserved) };
        }
    }
}
