//! External memory, external semaphores and OpenGL's buffers.
//!
//! Any file descriptor imports, and is closed. A wait follows every signal that came before it,
//! whatever their values. An OpenGL buffer's name is its size in bytes, and one whose name is a
//! multiple of 1000 moves each time that it is mapped. Mapping and unmapping count as writing it.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard},
};

use crate::{
    memory::DEVICE,
    pointers::{self, Out},
    state::{Driver, INVALID_VALUE, Result},
    work::{Clock, Span},
};

const MEMORY: &str = "external memory";
const SEMAPHORE: &str = "external semaphore";
const RESOURCE: &str = "graphics resource";
const ALREADY_MAPPED: u32 = 208;
const NOT_MAPPED: u32 = 211;

/// What is known of a semaphore or an OpenGL buffer.
#[derive(Default)]
struct Shared {
    /// The work before its signals, or before its unmapping.
    clock: Clock,
    /// A buffer's places, of which the last is the present one.
    places: Vec<usize>,
    len: usize,
    is_mapped: bool,
}

fn shared() -> MutexGuard<'static, BTreeMap<usize, Shared>> {
    static SHARED: Mutex<BTreeMap<usize, Shared>> = Mutex::new(BTreeMap::new());
    SHARED.lock().unwrap()
}

impl Driver {
    /// Both descriptions have the handle after the type.
    fn import(&mut self, kind: &'static str, description: usize) -> Result<usize> {
        let context = self.context()?;
        #[cfg(unix)]
        {
            use std::os::fd::{FromRawFd, OwnedFd};
            // SAFETY: a successful import takes over the descriptor.
            drop(unsafe { OwnedFd::from_raw_fd(pointers::word(description, 1) as i32) });
        }
        Ok(self.create(kind, context))
    }

    /// The one handle in `list`, and the stream.
    fn one_on(&mut self, kind: &str, list: usize, count: u32, stream: usize) -> Result<[usize; 2]> {
        let (handle, stream) = (pointers::word(list, 0), self.queue(stream)?);
        self.refuse_capture(stream)?;
        self.check_current(kind, handle)?;
        (count == 1)
            .then_some([handle, stream])
            .ok_or(INVALID_VALUE)
    }

    /// Passes on the stream's clock if it `gives`, and otherwise takes the object's.
    fn exchange(&mut self, object: &mut Shared, stream: usize, gives: bool) -> Result {
        if !gives {
            self.streams
                .get_mut(&stream)
                .unwrap()
                .clock
                .join(&object.clock);
        }
        let (tick, len) = (self.tick(stream), object.len);
        if let Some(&address) = object.places.last() {
            self.touch(Span { address, len }, true, tick)?;
        }
        if gives {
            object.clock.join(&self.streams[&stream].clock);
        }
        Ok(())
    }

    fn set_mapped(&mut self, list: usize, count: u32, stream: usize, is_mapped: bool) -> Result {
        let [handle, stream] = self.one_on(RESOURCE, list, count, stream)?;
        let mut all = shared();
        let buffer = all.get_mut(&handle).unwrap();
        if buffer.is_mapped == is_mapped {
            let code = if is_mapped {
                ALREADY_MAPPED
            } else {
                NOT_MAPPED
            };
            return Err(self.misuse(code, "the resource is in that state already"));
        }
        if is_mapped && (buffer.places.is_empty() || buffer.len.is_multiple_of(1000)) {
            buffer.places.push(self.allocate(DEVICE, buffer.len)?);
        }
        buffer.is_mapped = is_mapped;
        self.exchange(buffer, stream, !is_mapped)
    }
}

api! {
    fn cuImportExternalMemory(d, memory: Out<usize>, description: usize) {
        memory.set(d.import(MEMORY, description)?);
    }
    fn cuExternalMemoryGetMappedBuffer(d, address: Out<usize>, memory: usize, description: usize) {
        d.check_current(MEMORY, memory)?;
        address.set(d.allocate(DEVICE, pointers::word(description, 1))?);
    }
    fn cuDestroyExternalMemory(d, memory: usize) {
        d.destroy(MEMORY, memory)?;
    }

    fn cuImportExternalSemaphore(d, semaphore: Out<usize>, description: usize) {
        semaphore.set(d.import(SEMAPHORE, description)?);
    }
    fn cuSignalExternalSemaphoresAsync(d, list: usize, _: usize, count: u32, stream: usize) {
        let [handle, stream] = d.one_on(SEMAPHORE, list, count, stream)?;
        d.exchange(shared().entry(handle).or_default(), stream, true)?;
    }
    fn cuWaitExternalSemaphoresAsync(d, list: usize, _: usize, count: u32, stream: usize) {
        let [handle, stream] = d.one_on(SEMAPHORE, list, count, stream)?;
        d.exchange(shared().entry(handle).or_default(), stream, false)?;
    }
    fn cuDestroyExternalSemaphore(d, semaphore: usize) {
        if shared().remove(&semaphore).is_some_and(|it| !d.finished.includes(&it.clock)) {
            d.misuse(0, "a signal has not run yet");
        }
        d.destroy(SEMAPHORE, semaphore)?;
    }

    fn cuGraphicsGLRegisterBuffer(d, resource: Out<usize>, name: u32, _: u32) {
        let context = d.context()?;
        let (handle, len) = (d.create(RESOURCE, context), name as usize);
        shared().insert(handle, Shared { len, ..Shared::default() });
        resource.set(handle);
    }
    fn cuGraphicsMapResources(d, count: u32, list: usize, stream: usize) {
        d.set_mapped(list, count, stream, true)?;
    }
    fn cuGraphicsUnmapResources(d, count: u32, list: usize, stream: usize) {
        d.set_mapped(list, count, stream, false)?;
    }
    fn cuGraphicsResourceGetMappedPointer_v2(d, address: Out<usize>, len: Out<usize>, resource: usize) {
        d.check_current(RESOURCE, resource)?;
        let buffer = &shared()[&resource];
        address.set(*buffer.places.last().filter(|_| buffer.is_mapped).ok_or(NOT_MAPPED)?);
        len.set(buffer.len);
    }
    fn cuGraphicsUnregisterResource(d, resource: usize) {
        d.destroy(RESOURCE, resource)?;
        for address in shared().remove(&resource).unwrap().places {
            d.free(DEVICE, address, None)?;
        }
    }
}
