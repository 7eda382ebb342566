//! Allocations, pools, copies and the race detector.

use crate::{
    pointers::{self, Out},
    state::{Driver, INVALID_VALUE, OUT_OF_MEMORY, Object, Result},
    work::{Span, Tick, Work},
};

/// Device addresses start here, above every host address, and are never used twice.
const DEVICE_BASE: usize = 1 << 60;
pub(crate) const DEVICE: &str = "device memory";
const PINNED: &str = "pinned memory";

pub(crate) struct Block {
    len: usize,
    device: i32,
    /// Empty for memory that the caller registered.
    bytes: Vec<u8>,
    uses: Vec<Use>,
}

struct Use {
    span: Span,
    writes: bool,
    tick: Tick,
    function: &'static str,
}

impl Driver {
    pub(crate) fn capacity(&self) -> usize {
        self.setting("memory", 1 << 30)
    }

    pub(crate) fn bytes_in_use(&self, device: bool) -> usize {
        let blocks = self.blocks.iter();
        blocks
            .filter(|(address, _)| (**address >= DEVICE_BASE) == device)
            .map(|(_, block)| block.len)
            .sum()
    }

    /// The allocation that holds `address`.
    pub(crate) fn allocation(&self, address: usize) -> Option<Span> {
        let (&start, block) = self.blocks.range(..=address).next_back()?;
        (address < start + block.len).then_some(Span {
            address: start,
            len: block.len,
        })
    }

    fn add_block(&mut self, kind: &'static str, span: Span, bytes: Vec<u8>) -> Result<usize> {
        let context = self.context()?;
        let block = Block {
            len: span.len,
            device: self.contexts[&context].0,
            bytes,
            uses: Vec::new(),
        };
        self.blocks.insert(span.address, block);
        self.objects.insert(span.address, Object { kind, context });
        Ok(span.address)
    }

    pub(crate) fn allocate(&mut self, kind: &'static str, len: usize) -> Result<usize> {
        if len == 0 {
            return Err(self.misuse(INVALID_VALUE, "the size is zero"));
        }
        if len.saturating_add(self.bytes_in_use(kind == DEVICE)) > self.capacity() {
            return Err(OUT_OF_MEMORY);
        }
        let mut bytes = vec![0xa5; len + 256];
        let mut address = (bytes.as_mut_ptr() as usize).next_multiple_of(256);
        if kind == DEVICE {
            address = DEVICE_BASE + self.device_bytes_ever;
            self.device_bytes_ever += (len + 1).next_multiple_of(512);
        }
        self.add_block(kind, Span { address, len }, bytes)
    }

    fn allocate_on(&mut self, stream: usize, len: usize) -> Result<usize> {
        let stream = self.queue(stream)?;
        self.refuse_capture(stream)?;
        let address = self.allocate(DEVICE, len)?;
        let tick = self.tick(stream);
        self.touch(Span { address, len }, true, tick)?;
        Ok(address)
    }

    /// Frees in the order of `stream`, or at once.
    pub(crate) fn free(&mut self, kind: &str, address: usize, stream: Option<usize>) -> Result {
        self.check_current(kind, address)?;
        let len = self.blocks[&address].len;
        let span = Span { address, len };
        if let Some(stream) = stream {
            self.refuse_capture(stream)?;
            let tick = self.tick(stream);
            self.touch(span, true, tick)?;
        } else {
            let mut uses = self.blocks[&address].uses.iter();
            if let Some(last) = uses.find(|one| !self.finished.covers(one.tick)) {
                self.misuse(0, &format!("freed during {}", last.function));
            }
        }
        self.host_copies.retain(|copy| !copy.span.overlaps(span));
        self.blocks.remove(&address);
        self.destroy(kind, address)
    }

    /// Records a use, and reports earlier ones that it races with. Returns device memory's bytes.
    pub(crate) fn touch(
        &mut self,
        span: Span,
        writes: bool,
        tick: Tick,
    ) -> Result<Option<&mut [u8]>> {
        let Span { address, len } = span;
        let whole = self.allocation(address);
        let Some(whole) = whole.filter(|whole| address + len <= whole.address + whole.len) else {
            let what = format!("{len} bytes at {address:#x} are not inside one live allocation");
            return Err(self.misuse(INVALID_VALUE, &what));
        };
        let function = self.function();
        let clock = &self.streams[&tick.0].clock;
        let block = self.blocks.get_mut(&whole.address).unwrap();
        block.uses.retain(|old| !self.finished.covers(old.tick));
        block.uses.retain(|old| {
            if !clock.covers(old.tick) && (writes || old.writes) && span.overlaps(old.span) {
                let race = format!("{function}: races with {} on another stream", old.function);
                self.misuses.push(race);
            }
            let inside =
                address <= old.span.address && old.span.address + old.span.len <= address + len;
            !(inside && clock.covers(old.tick) && writes >= old.writes)
        });
        block.uses.push(Use {
            span,
            writes,
            tick,
            function,
        });
        Ok((address >= DEVICE_BASE).then(|| &mut block.bytes[address - whole.address..][..len]))
    }

    /// As in CUDA, a copy from pageable memory has read it on return, and one to it has finished.
    fn copy(&mut self, to: usize, from: usize, len: usize, handle: usize) -> Result {
        let stream = self.stream(handle)?;
        let pageable = |address| address < DEVICE_BASE && self.allocation(address).is_none();
        let (from_pageable, to_pageable) = (pageable(from), pageable(to));
        let (source, target) = (Span { address: from, len }, Span { address: to, len });
        if len == 0 {
            return Err(self.misuse(INVALID_VALUE, "the size is zero"));
        }
        if !from_pageable && !to_pageable {
            return self.enqueue(handle, Work::Copy(source, target));
        }
        self.refuse_capture(stream)?;
        if from_pageable {
            return self.enqueue(handle, Work::Fill(pointers::read(from, len), target));
        }
        let tick = self.tick(stream);
        pointers::write(to, &self.load(source, tick)?);
        self.synchronize(handle)
    }

    /// Fills `rows` rows of `count` elements, which start `pitch` bytes apart.
    fn fill(&mut self, to: usize, value: &[u8], shape: [usize; 3], stream: usize) -> Result {
        let [count, rows, pitch] = shape;
        if !(to | pitch).is_multiple_of(value.len()) {
            return Err(self.misuse(INVALID_VALUE, "the address is misaligned"));
        }
        (0..rows).try_for_each(|row| {
            let span = Span {
                address: to + row * pitch,
                len: count * value.len(),
            };
            self.enqueue(stream, Work::Fill(value.into(), span))
        })
    }

    /// The bytes of a `CUpointer_attribute`, or none for an unknown address.
    fn pointer_attribute(&self, which: usize, address: usize) -> Result<Vec<u8>> {
        let Some(whole) = self.allocation(address) else {
            return Ok(Vec::new());
        };
        let (value, size) = match which {
            2 => (1 + usize::from(address >= DEVICE_BASE), 4),
            8 => (0, 4),
            9 => (self.blocks[&whole.address].device as usize, 4),
            11 => (whole.address, 8),
            12 => (whole.len, 8),
            _ => return Err(INVALID_VALUE),
        };
        Ok(value.to_le_bytes()[..size].into())
    }
}

api! {
    fn cuMemGetInfo_v2(d, free: Out<usize>, total: Out<usize>) {
        d.context()?;
        free.set(d.capacity().saturating_sub(d.bytes_in_use(true)));
        total.set(d.capacity());
    }
    fn cuMemAlloc_v2(d, address: Out<usize>, len: usize) {
        address.set(d.allocate(DEVICE, len)?);
    }
    fn cuMemFree_v2(d, address: usize) {
        d.free(DEVICE, address, None)?;
    }
    fn cuMemAllocFromPoolAsync(d, address: Out<usize>, len: usize, pool: usize, stream: usize) {
        d.check("pool", pool)?;
        address.set(d.allocate_on(stream, len)?);
    }
    fn cuMemFreeAsync(d, address: usize, stream: usize) {
        let stream = d.queue(stream)?;
        d.free(DEVICE, address, Some(stream))?;
    }
    fn cuMemHostAlloc(d, address: Out<usize>, len: usize, _: u32) {
        address.set(d.allocate(PINNED, len)?);
    }
    fn cuMemAllocHost_v2(d, address: Out<usize>, len: usize) {
        address.set(d.allocate(PINNED, len)?);
    }
    fn cuMemFreeHost(d, address: usize) {
        d.free(PINNED, address, None)?;
    }
    fn cuMemHostRegister_v2(d, address: usize, len: usize, _: u32) {
        d.add_block(PINNED, Span { address, len }, Vec::new())?;
    }
    fn cuMemHostUnregister(d, address: usize) {
        d.free(PINNED, address, None)?;
    }
    fn cuMemHostGetDevicePointer_v2(d, device: Out<usize>, host: usize, _: u32) {
        d.allocation(host).ok_or(INVALID_VALUE)?;
        device.set(host);
    }
    fn cuMemGetAddressRange_v2(d, base: Out<usize>, len: Out<usize>, address: usize) {
        let whole = d.allocation(address).ok_or(crate::modules::NOT_FOUND)?;
        base.set(whole.address);
        len.set(whole.len);
    }
    fn cuPointerGetAttributes(d, count: u32, attributes: usize, values: usize, address: usize) {
        for index in 0..count as usize {
            let which = pointers::integer(&pointers::read(attributes + 4 * index, 4));
            pointers::write(pointers::word(values, index), &d.pointer_attribute(which, address)?);
        }
    }

    fn cuMemPoolCreate(d, pool: Out<usize>, _: usize) {
        pool.set(d.create("pool", 0));
    }
    fn cuMemPoolDestroy(d, pool: usize) {
        d.destroy("pool", pool)?;
    }
    fn cuMemPoolSetAttribute(d, pool: usize, _: u32, _: usize) {
        d.check("pool", pool)?;
    }
    fn cuMemPoolGetAttribute(d, pool: usize, _: u32, bytes: Out<usize>) {
        d.check("pool", pool)?;
        bytes.set(d.bytes_in_use(true));
    }
    fn cuMemPoolTrimTo(d, pool: usize, _: usize) {
        d.check("pool", pool)?;
    }

    fn cuMemcpy(d, to: usize, from: usize, len: usize) {
        d.copy(to, from, len, 0)?;
    }
    fn cuMemcpyAsync(d, to: usize, from: usize, len: usize, stream: usize) {
        d.copy(to, from, len, stream)?;
    }
    fn cuMemcpyHtoDAsync_v2(d, to: usize, from: usize, len: usize, stream: usize) {
        d.copy(to, from, len, stream)?;
    }
    fn cuMemcpyDtoHAsync_v2(d, to: usize, from: usize, len: usize, stream: usize) {
        d.copy(to, from, len, stream)?;
    }
    fn cuMemcpyDtoDAsync_v2(d, to: usize, from: usize, len: usize, stream: usize) {
        d.copy(to, from, len, stream)?;
    }
    fn cuMemcpyBatchAsync(d, to: usize, from: usize, lens: usize, count: usize, _: usize, _: usize, _: usize, _: usize, stream: usize) {
        let queue = d.stream(stream)?;
        d.refuse_capture(queue)?;
        for i in 0..count {
            d.copy(pointers::word(to, i), pointers::word(from, i), pointers::word(lens, i), stream)?;
        }
    }
    fn cuMemcpyPeerAsync(d, to: usize, _: usize, from: usize, _: usize, len: usize, stream: usize) {
        d.copy(to, from, len, stream)?;
    }
    fn cuMemsetD8Async(d, to: usize, value: u8, count: usize, stream: usize) {
        d.fill(to, &[value], [count, 1, 0], stream)?;
    }
    fn cuMemsetD16Async(d, to: usize, value: u16, count: usize, stream: usize) {
        d.fill(to, &value.to_le_bytes(), [count, 1, 0], stream)?;
    }
    fn cuMemsetD32Async(d, to: usize, value: u32, count: usize, stream: usize) {
        d.fill(to, &value.to_le_bytes(), [count, 1, 0], stream)?;
    }
    fn cuMemsetD2D8Async(d, to: usize, pitch: usize, value: u8, count: usize, rows: usize, stream: usize) {
        d.fill(to, &[value], [count, rows, pitch], stream)?;
    }
    fn cuMemsetD2D16Async(d, to: usize, pitch: usize, value: u16, count: usize, rows: usize, stream: usize) {
        d.fill(to, &value.to_le_bytes(), [count, rows, pitch], stream)?;
    }
    fn cuMemsetD2D32Async(d, to: usize, pitch: usize, value: u32, count: usize, rows: usize, stream: usize) {
        d.fill(to, &value.to_le_bytes(), [count, rows, pitch], stream)?;
    }
}
