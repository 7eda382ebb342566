//! Memory that moves between the host and the devices as it is used.

use std::ops::RangeBounds;
use std::ptr;

use bytemuck::Pod;
use cuda_sys::driver::{
    self as sys, CUdevice, CUmem_advise, CUmem_range_attribute, CUmemAttach_flags,
};

use super::unpooled::PlainBlock;
use super::{HostMut, HostRef, Region, byte_size, linear_memory};
use crate::order::{Backing, Resource};
use crate::raw::output;
use crate::{Context, Device, DeviceAttribute, Error, ErrorKind, Result};

/// Unified memory, whose pages migrate to whichever processor uses them. It may be larger than the
/// device's memory.
///
/// The device uses it as any buffer. The host reaches it through [`read`](Self::read) and
/// [`write`](Self::write), which wait for that work. Dropping it waits too.
#[doc(alias = "CudaManagedMemory")]
pub struct ManagedBuffer<T> {
    region: Region<T>,
}

linear_memory!(ManagedBuffer);

/// A processor that managed memory can be near.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Location {
    /// The CPU.
    Host,
    /// A GPU.
    Device(Device),
}

impl Location {
    pub(super) fn as_raw(self) -> CUdevice {
        match self {
            Self::Host => sys::CU_DEVICE_CPU,
            Self::Device(device) => device.as_raw(),
        }
    }

    fn from_raw(raw: CUdevice) -> Result<Option<Self>> {
        Ok(match raw {
            sys::CU_DEVICE_INVALID => None,
            sys::CU_DEVICE_CPU => Some(Self::Host),
            _ => Some(Self::Device(Device::from_raw(raw)?)),
        })
    }
}

/// How managed memory will be used. Advice changes speed, never results, and applies to whole pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Advice {
    /// Whether each reader should get a copy of its own, which makes writing slow.
    ReadMostly(bool),
    /// Where the pages should stay, if anywhere.
    PreferredLocation(Option<Location>),
    /// Whether this processor should keep a mapping of the pages, wherever they are.
    AccessedBy(Location, bool),
}

/// What is true of every page in a range of managed memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Default)]
#[non_exhaustive]
pub struct Placement {
    /// Whether they have [`Advice::ReadMostly`].
    pub read_mostly: bool,
    /// Their [`Advice::PreferredLocation`].
    pub preferred: Option<Location>,
    /// Where the latest prefetch sent them, whether or not it has finished.
    pub prefetched: Option<Location>,
}

impl Context {
    /// Allocates `len` zeroed elements of managed memory, which start on the host and must fit there.
    ///
    /// The device must support concurrent managed access, which Windows, WSL and most Jetsons lack:
    /// there, any running kernel would make the host's access a crash.
    #[doc(alias = "cuMemAllocManaged")]
    pub fn alloc_managed<T: Pod>(&self, len: usize) -> Result<ManagedBuffer<T>> {
        let (backing, address) = self.managed_bytes(byte_size::<T>(len)?)?;
        // SAFETY: the block is new, of this size and aligned.
        let region = unsafe { Region::new(Resource::new(self, backing), address, len) };
        Ok(ManagedBuffer { region })
    }

    fn managed_bytes(&self, bytes: usize) -> Result<(Backing, u64)> {
        if bytes == 0 {
            return Ok((Backing::None, 0));
        }
        self.check_supports(DeviceAttribute::CONCURRENT_MANAGED_ACCESS, "managed memory")?;
        // The driver would grant more, and the process would be killed for touching it.
        if let Some(host) = host_memory().filter(|&host| bytes > host) {
            let message =
                format!("{bytes} bytes of managed memory are more than the host's {host}");
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        let flags = CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL.0;
        // SAFETY: the call writes one address.
        let allocate =
            || output(|address| unsafe { sys::cuMemAllocManaged(address, bytes, flags) });
        let address = self.allocating(allocate).map_err(|error| {
            error.during(format_args!("allocating {bytes} bytes of managed memory"))
        })?;
        // SAFETY: the block has this many bytes, and the host may use it at any time.
        unsafe { ptr::with_exposed_provenance_mut::<u8>(address as usize).write_bytes(0, bytes) };
        Ok((Backing::Owned(Box::new(PlainBlock(address))), address))
    }
}

#[cfg(target_os = "linux")]
fn host_memory() -> Option<usize> {
    // SAFETY: the call takes no pointers.
    let ask = |name| usize::try_from(unsafe { libc::sysconf(name) }).ok();
    ask(libc::_SC_PHYS_PAGES)?.checked_mul(ask(libc::_SC_PAGESIZE)?)
}

#[cfg(not(target_os = "linux"))]
fn host_memory() -> Option<usize> {
    None
}

impl<T: Pod> ManagedBuffer<T> {
    /// The contents, as [`PinnedBuffer::read`](crate::PinnedBuffer::read) gives them.
    pub fn read(&self) -> Result<HostRef<'_, T>> {
        // SAFETY: the region is initialised, and the host may use it while kernels run.
        unsafe { HostRef::new(&self.region) }
    }

    /// The contents for writing, as [`PinnedBuffer::write`](crate::PinnedBuffer::write) gives them.
    pub fn write(&mut self) -> Result<HostMut<'_, T>> {
        // SAFETY: the region is initialised, and the host may use it while kernels run.
        unsafe { HostMut::new(&mut self.region) }
    }

    /// Tells the driver how a range of elements will be used.
    #[doc(alias = "cuMemAdvise")]
    pub fn advise(&self, range: impl RangeBounds<usize>, advice: Advice) -> Result<()> {
        use CUmem_advise as Raw;
        let slice = self.try_slice(range)?;
        if slice.bytes() == 0 {
            return Ok(());
        }
        let (advice, location) = match advice {
            Advice::ReadMostly(true) => (Raw::CU_MEM_ADVISE_SET_READ_MOSTLY, None),
            Advice::ReadMostly(false) => (Raw::CU_MEM_ADVISE_UNSET_READ_MOSTLY, None),
            Advice::PreferredLocation(None) => (Raw::CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION, None),
            Advice::PreferredLocation(at) => (Raw::CU_MEM_ADVISE_SET_PREFERRED_LOCATION, at),
            Advice::AccessedBy(by, true) => (Raw::CU_MEM_ADVISE_SET_ACCESSED_BY, Some(by)),
            Advice::AccessedBy(by, false) => (Raw::CU_MEM_ADVISE_UNSET_ACCESSED_BY, Some(by)),
        };
        let location = location
            .unwrap_or(Location::Device(self.context().device()))
            .as_raw();
        self.context().with_current(|| {
            // SAFETY: the range is managed memory, and advice changes no contents.
            Ok(unsafe { sys::cuMemAdvise(slice.as_raw(), slice.bytes(), advice, location) }?)
        })
    }

    /// The advice and prefetches that apply to all of a range of elements.
    #[doc(alias = "cuMemRangeGetAttribute")]
    pub fn placement(&self, range: impl RangeBounds<usize>) -> Result<Placement> {
        use CUmem_range_attribute as Raw;
        let slice = self.try_slice(range)?;
        if slice.bytes() == 0 {
            return Ok(Placement::default());
        }
        let ask = |attribute| {
            let (address, bytes) = (slice.as_raw(), slice.bytes());
            // SAFETY: the range is managed memory, and these attributes are 32 bits wide.
            output(|value: &mut i32| unsafe {
                sys::cuMemRangeGetAttribute(
                    ptr::from_mut(value).cast(),
                    4,
                    attribute,
                    address,
                    bytes,
                )
            })
        };
        self.context().with_current(|| {
            Ok(Placement {
                read_mostly: ask(Raw::CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY)? != 0,
                preferred: Location::from_raw(ask(
                    Raw::CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION,
                )?)?,
                prefetched: Location::from_raw(ask(
                    Raw::CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION,
                )?)?,
            })
        })
    }
}
