//! Many copies in one call to the driver.

use bytemuck::Pod;
use cuda_sys::driver::{
    self as sys, CUDA_MEMCPY3D_BATCH_OP, CUmemcpy3DOperand, CUmemcpy3DOperandType as Type,
    CUmemcpyAttributes, CUmemcpySrcAccessOrder,
};

use super::check_lengths;
use super::region::check_extents;
use crate::error::refuse;
use crate::graph::Footprint;
use crate::memory::{Area, Place};
use crate::{
    Access, DeviceRegion, DeviceRegionMut, DeviceSlice, DeviceSliceMut, Result, Stream,
    driver_version,
};

const IN_STREAM_ORDER: CUmemcpySrcAccessOrder =
    CUmemcpySrcAccessOrder::CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;

impl Stream {
    /// Enqueues a [`copy`](Self::copy) for each pair of a source and a destination, in any order. For many
    /// small copies that costs less than a call each. If a pair is refused, nothing is copied.
    ///
    /// In a capture, and with a driver before CUDA 12.8, they are enqueued one by one. Other work is
    /// ordered as if the batch used all of each buffer from its first slice to its last.
    ///
    /// ```no_run
    /// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
    /// let (table, mut rows) = (stream.zeros::<f32>(1000 * 64)?, stream.alloc::<f32>(3 * 64)?);
    /// let chosen = [7, 300, 42].map(|row| table.slice(64 * row..64 * (row + 1)));
    /// stream.copy_batch(chosen.into_iter().zip(rows.slice_mut(..).chunks(64)))?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "cuMemcpyBatchAsync")]
    pub fn copy_batch<'a, 'b, T: Pod>(
        &self,
        copies: impl IntoIterator<
            Item = (
                impl Into<DeviceSlice<'a, T>>,
                impl Into<DeviceSliceMut<'b, T>>,
            ),
        >,
    ) -> Result<()> {
        let mut pairs = Vec::new();
        for (index, (source, destination)) in copies.into_iter().enumerate() {
            let (source, destination) = (source.into(), destination.into());
            check_lengths(source.len(), destination.len())
                .map_err(|error| error.during(format_args!("copy {index} of the batch")))?;
            if source.bytes() > 0 {
                pairs.push([Access::read(source), Access::write(destination)]);
            }
        }
        self.copy_pairs(&pairs)
    }

    fn copy_pairs(&self, pairs: &[[Access<'_>; 2]]) -> Result<()> {
        let Some(footprint) = self.plan_batch(pairs)? else {
            return pairs
                .iter()
                .try_for_each(|&[from, to]| self.copy_bytes(from, to));
        };
        let starts = |side: usize| {
            pairs
                .iter()
                .map(|pair| pair[side].span.start)
                .collect::<Vec<_>>()
        };
        let (mut from, mut to) = (starts(0), starts(1));
        let mut sizes: Vec<_> = pairs.iter().map(|[from, _]| from.span.bytes()).collect();
        let mut attributes = CUmemcpyAttributes {
            srcAccessOrder: IN_STREAM_ORDER,
            ..Default::default()
        };
        let (to, from, sizes) = (to.as_mut_ptr(), from.as_mut_ptr(), sizes.as_mut_ptr());
        // SAFETY: the copies lie inside the footprint and do not depend on each other. The arrays have an
        // item for each, and one set of attributes serves from the first on.
        unsafe {
            self.with_raw(&footprint.accesses().collect::<Vec<_>>(), |raw| {
                Ok(sys::cuMemcpyBatchAsync(
                    to,
                    from,
                    sizes,
                    pairs.len(),
                    &mut attributes,
                    &mut 0,
                    1,
                    &mut 0,
                    raw,
                )?)
            })
        }
    }

    /// As [`copy_batch`](Self::copy_batch), with a [`copy_region`](Self::copy_region) for each pair.
    ///
    /// ```no_run
    /// # let stream = cuda_driver::Context::new(0)?.new_stream()?;
    /// let (picture, mut tiles) = (stream.alloc_pitched::<u8>((640, 480))?, stream.alloc::<u8>(20 * 32 * 32)?);
    /// let mut copies = Vec::new();
    /// for (x, tile) in (0..).step_by(32).zip(tiles.slice_mut(..).chunks(32 * 32)) {
    ///     copies.push((picture.region().window(x..x + 32, ..32)?, tile.into_region((32, 32), 32)?));
    /// }
    /// stream.copy_region_batch(copies)?;
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "cuMemcpy3DBatchAsync")]
    pub fn copy_region_batch<'a, 'b, T: Pod>(
        &self,
        copies: impl IntoIterator<
            Item = (
                impl Into<DeviceRegion<'a, T>>,
                impl Into<DeviceRegionMut<'b, T>>,
            ),
        >,
    ) -> Result<()> {
        let mut areas = Vec::new();
        for (index, (source, destination)) in copies.into_iter().enumerate() {
            let (source, destination) = (source.into().area, destination.into().0.area);
            check_extents(&source, &destination)
                .map_err(|error| error.during(format_args!("copy {index} of the batch")))?;
            if !source.is_empty() {
                areas.push([source, destination]);
            }
        }
        self.copy_areas(&areas)
    }

    fn copy_areas(&self, areas: &[[Area<'_>; 2]]) -> Result<()> {
        let pairs: Vec<_> = (areas.iter())
            .map(|[from, to]| [from.access(false), to.access(true)])
            .collect();
        let Some(footprint) = self.plan_batch(&pairs)? else {
            return areas
                .iter()
                .try_for_each(|&[from, to]| self.copy_area(from, to));
        };
        let mut copies: Vec<_> = areas.iter().map(describe).collect();
        // SAFETY: the copies lie inside the footprint and do not depend on each other.
        unsafe {
            self.with_raw(&footprint.accesses().collect::<Vec<_>>(), |raw| {
                Ok(sys::cuMemcpy3DBatchAsync(
                    copies.len(),
                    copies.as_mut_ptr(),
                    &mut 0,
                    0,
                    raw,
                )?)
            })
        }
    }

    /// Checks the copies, and gives what they use if they are to go in one call.
    fn plan_batch(&self, pairs: &[[Access<'_>; 2]]) -> Result<Option<Footprint>> {
        let mut footprint = Footprint::default();
        for access in pairs.as_flattened() {
            self.context()
                .check_owns(access.resource.context(), "an argument")?;
            footprint.add(access);
        }
        check_independent(pairs)?;
        let is_batched = pairs.len() > 1 && self.takes_batches() && driver_version()? >= (12, 8);
        Ok(is_batched.then_some(footprint))
    }

    /// The driver takes none in a capture, or on the legacy default stream.
    pub(crate) fn takes_batches(&self) -> bool {
        !self.is_capturing() && !self.as_raw().is_null() && self.as_raw() != sys::CU_STREAM_LEGACY
    }
}

/// Borrowing keeps most destinations apart, but two handles of a module's global are the same memory.
fn check_independent(pairs: &[[Access<'_>; 2]]) -> Result<()> {
    let sides = pairs
        .iter()
        .flat_map(|&[from, to]| [(from, false), (to, true)]);
    let mut sides: Vec<_> = sides
        .map(|(side, writes)| (side.resource.id(), side.span, writes))
        .collect();
    sides.sort_unstable_by_key(|&(resource, span, _)| (resource, span.start));
    for same in sides.chunk_by(|a, b| a.0 == b.0) {
        let (mut used_to, mut written_to) = (0, 0);
        for &(_, span, writes) in same {
            if span.start < if writes { used_to } else { written_to } {
                refuse!("a destination in the batch overlaps a source or another destination");
            }
            used_to = used_to.max(span.end);
            if writes {
                written_to = span.end;
            }
        }
    }
    Ok(())
}

fn describe([source, destination]: &[Area<'_>; 2]) -> CUDA_MEMCPY3D_BATCH_OP {
    // The driver counts in elements if there is an array, and otherwise in bytes.
    let has_array = [source, destination]
        .iter()
        .any(|area| matches!(area.place, Place::Array { .. }));
    let unit = if has_array { source.element_size } else { 1 };
    let side = |area: &Area<'_>| {
        let mut side = CUmemcpy3DOperand::default();
        match area.place {
            Place::Linear {
                address,
                pitch,
                rows,
            } => {
                side.type_ = Type::CU_MEMCPY_OPERAND_TYPE_POINTER;
                side.op.ptr.ptr = address;
                side.op.ptr.rowLength = pitch / unit;
                side.op.ptr.layerHeight = rows;
            }
            Place::Array {
                array,
                origin: [x, y, z],
                ..
            } => {
                side.type_ = Type::CU_MEMCPY_OPERAND_TYPE_ARRAY;
                side.op.array.array = array.0;
                side.op.array.offset = sys::CUoffset3D { x, y, z };
            }
        }
        side
    };
    CUDA_MEMCPY3D_BATCH_OP {
        src: side(source),
        dst: side(destination),
        extent: sys::CUextent3D {
            width: source.row_bytes() / unit,
            height: source.extent.height,
            depth: source.extent.depth,
        },
        srcAccessOrder: IN_STREAM_ORDER,
        flags: 0,
    }
}
