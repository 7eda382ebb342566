//! Memory that other code allocated.

use bytemuck::Pod;

use super::{Region, byte_size, linear_memory};
use crate::error::refuse;
use crate::order::{Backing, Resource};
use crate::{Context, DeviceBuffer, MemoryKind, PointerInfo, Result};

/// Device memory borrowed from other code, such as another CUDA library.
///
/// Our work on it is ordered as on any buffer. The owner's work is not known here, so order it by
/// using the owner's stream ([`Stream::borrow_raw`](crate::Stream::borrow_raw)) or with events.
/// Dropping it neither frees nor waits.
pub struct ForeignBuffer<T> {
    region: Region<T>,
}

linear_memory!(ForeignBuffer);

impl<T: Pod> ForeignBuffer<T> {
    /// Borrows `len` elements at a device address. The driver is asked whether they are aligned,
    /// on the context's device and inside one allocation.
    ///
    /// # Safety
    /// The memory must stay allocated, and free of conflicting use by other code or another
    /// `ForeignBuffer`, until all work enqueued on it has finished and every graph that uses it is dropped.
    pub unsafe fn borrow_raw(context: &Context, address: u64, len: usize) -> Result<Self> {
        let bytes = byte_size::<T>(len)?;
        if bytes > 0 {
            if !address.is_multiple_of(align_of::<T>() as u64) {
                refuse!(
                    "address {address:#x} lacks the {}-byte alignment of its elements",
                    align_of::<T>()
                );
            }
            check_extent(context, address, bytes)?;
        }
        let address = if bytes == 0 { 0 } else { address };
        // SAFETY: the extent has been checked, and the caller keeps it allocated.
        let region = unsafe { Region::new(Resource::new(context, Backing::None), address, len) };
        Ok(Self { region })
    }
}

impl<T: Pod> DeviceBuffer<T> {
    /// Takes over `len` elements that other code allocated, and that `owner` keeps allocated. They are
    /// checked as by [`ForeignBuffer::borrow_raw`].
    ///
    /// Unlike a pooled buffer, it blocks when dropped: `owner` is dropped once all work that uses
    /// the memory has finished and no graph holds it, and is leaked if that wait fails.
    ///
    /// ```no_run
    /// # use cuda_driver::{Context, DeviceBuffer};
    /// let context = Context::new(0)?;
    /// let stream = context.new_stream()?;
    /// let theirs = stream.upload(&[1, 2, 3])?;
    /// stream.synchronize()?;
    /// // SAFETY: `theirs` keeps the memory, and no work uses it any more.
    /// let ours = unsafe { DeviceBuffer::<i32>::adopt_raw(&context, theirs.as_raw(), 3, theirs) }?;
    /// assert_eq!(stream.download(&ours)?, [1, 2, 3]);
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    ///
    /// # Safety
    /// The memory must stay allocated, and free of conflicting use by other code or another buffer,
    /// until `owner` is dropped.
    pub unsafe fn adopt_raw(
        context: &Context,
        address: u64,
        len: usize,
        owner: impl Send + Sync + 'static,
    ) -> Result<Self> {
        // SAFETY: no work is enqueued on the borrowed buffer.
        let address = unsafe { ForeignBuffer::<T>::borrow_raw(context, address, len) }?.as_raw();
        let resource = Resource::new(context, Backing::Owned(Box::new(owner)));
        // SAFETY: the extent has been checked, and the resource holds the owner.
        let region = unsafe { Region::new(resource, address, len) };
        Ok(Self::outside_pools(region))
    }
}

fn check_extent(context: &Context, address: u64, bytes: usize) -> Result<()> {
    let Some(PointerInfo {
        kind,
        ordinal,
        range,
    }) = context.pointer_info(address)?
    else {
        refuse!("address {address:#x} is not in memory that CUDA allocated or registered");
    };
    let own = context.device().ordinal();
    if kind == MemoryKind::Device && ordinal != own {
        refuse!("address {address:#x} is on GPU {ordinal}, but the context is on GPU {own}");
    }
    let left = range.end.saturating_sub(address);
    if bytes as u64 > left {
        refuse!(
            "{bytes} bytes were borrowed at {address:#x}, but its allocation ends after {left}"
        );
    }
    Ok(())
}
