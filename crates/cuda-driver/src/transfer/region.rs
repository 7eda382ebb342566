//! Copies and fills of two and three dimensions.

use std::ops::Range;

use bytemuck::Pod;
use cuda_sys::driver::{self as sys, CUDA_MEMCPY3D, CUmemorytype};

use super::fill::repeated_word;
use super::{BORROWED_COPY, check_apart, check_lengths, room_for};
use crate::error::refuse;
use crate::memory::{Area, Place};
use crate::{DeviceBuffer, DeviceRegion, DeviceRegionMut, Extent, Result, Stream};

/// A region with gaps passes through a packed buffer of at most this size, or of one row.
const MOST_PACKED_BYTES: usize = 32 << 20;

impl Stream {
    /// Enqueues a copy between two regions of the same extent, each in a pitched buffer, a CUDA
    /// array or any linear memory.
    #[doc(alias = "cuMemcpy2DAsync", alias = "cuMemcpy3DAsync")]
    pub fn copy_region<'a, T: Pod>(
        &self,
        source: impl Into<DeviceRegion<'a, T>>,
        destination: impl Into<DeviceRegionMut<'a, T>>,
    ) -> Result<()> {
        self.copy_area(source.into().area, destination.into().0.area)
    }

    /// Copies packed rows from a host slice into a region of as many elements. It blocks as
    /// [`upload_into`](Self::upload_into) does.
    #[doc(alias = "cuMemcpy2D", alias = "cuMemcpyHtoA")]
    pub fn upload_region<'a, T: Pod>(
        &self,
        source: &[T],
        destination: impl Into<DeviceRegionMut<'a, T>>,
    ) -> Result<()> {
        let area = destination.into().0.area;
        check_lengths(source.len(), area.extent.count()?)?;
        // SAFETY: the lengths match, and a copy to the device only reads the host's memory.
        unsafe { self.transfer_area(source.as_ptr().cast_mut().cast(), area, true) }
    }

    /// Copies a region into a new `Vec` of packed rows, and blocks until that is done.
    pub fn download_region<'a, T: Pod>(
        &self,
        source: impl Into<DeviceRegion<'a, T>>,
    ) -> Result<Vec<T>> {
        let area = source.into().area;
        let len = area.extent.count()?;
        let mut vec = room_for::<T>(len)?;
        // SAFETY: the capacity suffices, and on success the copy has filled it with bytes, any of
        // which make a valid `T`.
        unsafe {
            self.transfer_area(vec.as_mut_ptr().cast(), area, false)?;
            vec.set_len(len);
        }
        Ok(vec)
    }

    /// Copies a region into a host slice of as many elements, and blocks until that is done.
    #[doc(alias = "cuMemcpyAtoH")]
    pub fn download_region_into<'a, T: Pod>(
        &self,
        source: impl Into<DeviceRegion<'a, T>>,
        destination: &mut [T],
    ) -> Result<()> {
        let area = source.into().area;
        check_lengths(area.extent.count()?, destination.len())?;
        // SAFETY: the lengths match, and any bytes make a valid `T`.
        unsafe { self.transfer_area(destination.as_mut_ptr().cast(), area, false) }
    }

    /// Enqueues setting every element of a region to `value`.
    #[doc(alias = "cuMemsetD2D32Async")]
    pub fn fill_region<'a, T: Pod>(
        &self,
        destination: impl Into<DeviceRegionMut<'a, T>>,
        value: T,
    ) -> Result<()> {
        self.fill_area(destination.into().0.area, bytemuck::bytes_of(&value))
    }

    /// [`copy_region`](Self::copy_region) between two contexts, one of which is this stream's, as
    /// [`copy_peer`](Self::copy_peer) does it.
    ///
    /// ```no_run
    /// # use cuda_driver::Context;
    /// let (a, b) = (Context::new(0)?.new_stream()?, Context::new(1)?.new_stream()?);
    /// let (left, mut right) = (a.alloc_pitched::<f32>((512, 512))?, b.alloc_pitched::<f32>((512, 512))?);
    /// b.copy_region_peer(left.region().window(510..511, ..)?, right.region_mut().window(..1, ..)?)?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "cuMemcpy3DPeerAsync")]
    pub fn copy_region_peer<'a, T: Pod>(
        &self,
        source: impl Into<DeviceRegion<'a, T>>,
        destination: impl Into<DeviceRegionMut<'a, T>>,
    ) -> Result<()> {
        let (source, destination) = (source.into().area, destination.into().0.area);
        let (from, to) = (source.resource.context(), destination.resource.context());
        if from == to {
            return self.copy_area(source, destination);
        }
        check_extents(&source, &destination)?;
        if source.is_empty() {
            return Ok(());
        }
        let plain = describe(&source, &destination);
        macro_rules! with_contexts {
            ($($field:ident)*) => {
                sys::CUDA_MEMCPY3D_PEER {
                    srcContext: from.as_raw(),
                    dstContext: to.as_raw(),
                    $($field: plain.$field,)*
                    ..Default::default()
                }
            };
        }
        let copy = with_contexts! {
            srcMemoryType srcDevice srcPitch srcHeight srcArray srcXInBytes srcY srcZ
            dstMemoryType dstDevice dstPitch dstHeight dstArray dstXInBytes dstY dstZ
            WidthInBytes Height Depth
        };
        // SAFETY: each area lies inside its access.
        unsafe {
            self.copy_across(source.access(false), destination.access(true), |raw| {
                Ok(sys::cuMemcpy3DPeerAsync(&copy, raw)?)
            })
        }
    }

    pub(super) fn copy_area(&self, source: Area<'_>, destination: Area<'_>) -> Result<()> {
        check_extents(&source, &destination)?;
        if source.is_empty() {
            return Ok(());
        }
        let accesses = [source.access(false), destination.access(true)];
        if source.is_dense() && destination.is_dense() {
            return self.copy_bytes(accesses[0], accesses[1]);
        }
        check_apart(&accesses)?;
        let copy = describe(&source, &destination);
        // SAFETY: each area lies inside its access.
        unsafe { self.with_raw(&accesses, |raw| Ok(sys::cuMemcpy3DAsync_v2(&copy, raw)?)) }
            .map_err(|error| error.during(format_args!("copying {} elements", source.extent)))
    }

    /// # Safety
    /// `host` is valid for the bytes of the area's elements: to read if `to_device`, else to write.
    unsafe fn transfer_area(
        &self,
        mut host: *mut u8,
        area: Area<'_>,
        to_device: bool,
    ) -> Result<()> {
        self.check_not_capturing(BORROWED_COPY)?;
        if area.is_empty() {
            return Ok(());
        }
        if area.is_dense() {
            // SAFETY: as the caller promises.
            return unsafe { self.transfer(host, area.access(to_device), to_device) };
        }
        let mut buffer = self.packing_buffer(area)?;
        for piece in pieces(area) {
            let packed = pack(&mut buffer, piece);
            if !to_device {
                self.copy_area(piece, packed)?;
            }
            let access = packed.access(to_device);
            // SAFETY: the pieces follow each other in the host's memory, and add up to the area.
            unsafe {
                self.transfer(host, access, to_device)?;
                host = host.add(access.span.bytes());
            }
            if to_device {
                self.copy_area(packed, piece)?;
            }
        }
        Ok(())
    }

    fn fill_area(&self, area: Area<'_>, value: &[u8]) -> Result<()> {
        if area.is_empty() {
            return Ok(());
        }
        if area.is_dense() {
            return self.fill_bytes(area.access(true), value);
        }
        let Extent { height, depth, .. } = area.extent;
        if let Place::Linear {
            address,
            pitch,
            rows,
        } = area.place
            && (depth == 1 || rows == height)
            && let Some(word) = repeated_word(address, value)
        {
            let (width, height) = (area.row_bytes() / word.len(), height * depth);
            // SAFETY: the rows are evenly spaced, inside the access, and whole aligned words.
            return unsafe {
                self.with_raw(&[area.access(true)], |raw| {
                    Ok(match *word {
                        [a, b, c, d] => sys::cuMemsetD2D32Async(
                            address,
                            pitch,
                            u32::from_ne_bytes([a, b, c, d]),
                            width,
                            height,
                            raw,
                        ),
                        [a, b] => sys::cuMemsetD2D16Async(
                            address,
                            pitch,
                            u16::from_ne_bytes([a, b]),
                            width,
                            height,
                            raw,
                        ),
                        _ => sys::cuMemsetD2D8Async(address, pitch, word[0], width, height, raw),
                    }?)
                })
            };
        }
        let mut buffer = self.packing_buffer(area)?;
        self.fill_bytes(buffer.slice(..).access(true), value)?;
        pieces(area).try_for_each(|piece| self.copy_area(pack(&mut buffer, piece), piece))
    }

    /// Room for any piece of `area`.
    fn packing_buffer(&self, area: Area<'_>) -> Result<DeviceBuffer<u8>> {
        let (rows, layers) = piece_size(area);
        self.alloc(area.row_bytes() * rows * layers)
    }
}

pub(super) fn check_extents(source: &Area<'_>, destination: &Area<'_>) -> Result<()> {
    if source.extent != destination.extent {
        refuse!(
            "the copy's source is {}, but its destination is {}",
            source.extent,
            destination.extent
        );
    }
    Ok(())
}

/// The rows and layers of the largest piece: whole layers, or else whole rows of one layer.
fn piece_size(area: Area<'_>) -> (usize, usize) {
    let Extent { height, depth, .. } = area.extent;
    let rows = (MOST_PACKED_BYTES / area.row_bytes()).max(1);
    (rows.min(height), (rows / height).clamp(1, depth))
}

/// The parts of a non-empty area, in the order of its elements.
fn pieces(area: Area<'_>) -> impl Iterator<Item = Area<'_>> {
    fn steps(len: usize, step: usize) -> impl Iterator<Item = Range<usize>> {
        (0..len)
            .step_by(step)
            .map(move |start| start..len.min(start + step))
    }
    let Extent {
        width,
        height,
        depth,
    } = area.extent;
    let (rows, layers) = piece_size(area);
    steps(depth, layers)
        .flat_map(move |z| steps(height, rows).map(move |y| area.part([0..width, y, z.clone()])))
}

/// The start of `buffer`, as a dense area of the shape of `piece`.
fn pack<'a>(buffer: &'a mut DeviceBuffer<u8>, piece: Area<'a>) -> Area<'a> {
    let Extent { height, depth, .. } = piece.extent;
    let memory = buffer
        .slice(..piece.row_bytes() * height * depth)
        .access(true);
    Area {
        resource: memory.resource,
        place: Place::Linear {
            address: memory.span.start,
            pitch: piece.row_bytes(),
            rows: height,
        },
        ..piece
    }
}

fn describe(source: &Area<'_>, destination: &Area<'_>) -> CUDA_MEMCPY3D {
    let mut copy = CUDA_MEMCPY3D {
        WidthInBytes: source.row_bytes(),
        Height: source.extent.height,
        Depth: source.extent.depth,
        ..Default::default()
    };
    let side = |area: &Area<'_>| match area.place {
        Place::Linear {
            address,
            pitch,
            rows,
        } => (
            CUmemorytype::CU_MEMORYTYPE_UNIFIED,
            address,
            pitch,
            rows,
            std::ptr::null_mut(),
            [0; 3],
        ),
        Place::Array {
            array,
            origin: [x, y, z],
            ..
        } => (
            CUmemorytype::CU_MEMORYTYPE_ARRAY,
            0,
            0,
            0,
            array.0,
            [x * area.element_size, y, z],
        ),
    };
    let c = &mut copy;
    (
        c.srcMemoryType,
        c.srcDevice,
        c.srcPitch,
        c.srcHeight,
        c.srcArray,
        [c.srcXInBytes, c.srcY, c.srcZ],
    ) = side(source);
    (
        c.dstMemoryType,
        c.dstDevice,
        c.dstPitch,
        c.dstHeight,
        c.dstArray,
        [c.dstXInBytes, c.dstY, c.dstZ],
    ) = side(destination);
    copy
}
