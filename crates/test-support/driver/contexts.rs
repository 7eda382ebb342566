//! Initialisation, devices and contexts.

use std::{ffi::c_char, process};

use crate::{
    pointers::{self, Out},
    state::{Driver, INVALID_CONTEXT, Result, stack},
    work::Clock,
};

const NO_DEVICE: u32 = 100;
const INVALID_DEVICE: u32 = 101;
/// Primary contexts keep their handle for ever, as the real ones do.
const PRIMARY: usize = 0x10;

/// A device's value for a `CUdevice_attribute`.
fn attribute(attribute: u32) -> usize {
    match attribute {
        1..=3 => 1024,                // threads in a block; its x and y
        4 => 64,                      // its z
        5 => i32::MAX as usize,       // a grid's x
        6 | 7 => 65_535,              // its y and z
        8 => 48 << 10,                // shared memory in a block
        10 => 32,                     // the warp size
        11 => i32::MAX as usize,      // the largest pitch
        12 => 64 << 10,               // registers in a block
        14 => 512,                    // texture alignment
        16 => 4,                      // multiprocessors
        39 => 2048,                   // threads in one
        75 => 9,                      // compute capability, major
        97 => 227 << 10,              // shared memory after opting in
        19 | 41 | 83 | 89 | 115 => 1, // mapped, unified, managed, concurrently managed, pools
        _ => 0,
    }
}

impl Driver {
    fn device(&self, device: i32) -> Result<usize> {
        let device = usize::try_from(device).ok();
        device
            .filter(|&device| device < self.setting("devices", 2))
            .ok_or(INVALID_DEVICE)
    }

    fn release(&mut self, context: usize) -> Result {
        let Some((_, retains)) = self.contexts.get_mut(&context) else {
            return Err(self.misuse(INVALID_CONTEXT, "released more often than retained"));
        };
        *retains -= 1;
        if *retains == 0 {
            self.contexts.remove(&context);
            self.finish_context(context);
            self.fault = self.fault.filter(|_| !self.contexts.is_empty());
        }
        Ok(())
    }

    pub(crate) fn finish_context(&mut self, context: usize) {
        let mut clock = Clock::default();
        for stream in self.streams.values() {
            if stream.context == context {
                clock.join(&stream.clock);
            }
        }
        self.wait(clock);
    }

    fn make_current(&mut self, context: usize) -> Result {
        if !self.contexts.contains_key(&context) && context >= PRIMARY * 16 {
            return Err(self.misuse(INVALID_CONTEXT, "the context was destroyed"));
        }
        stack().borrow_mut().push(context);
        Ok(())
    }
}

api! {
    fn cuInit(d, _: u32) {
        d.device(0).map_err(|_| NO_DEVICE)?;
        d.process = Some(process::id());
    }
    fn cuDriverGetVersion(d, version: Out<i32>) {
        version.set(d.setting("version", 13_000) as i32);
    }
    fn cuGetErrorName(_, _: u32, name: Out<*const c_char>) {
        name.set(c"CUDA_ERROR_OF_THE_TEST_DRIVER".as_ptr());
    }
    fn cuGetErrorString(_, _: u32, text: Out<*const c_char>) {
        text.set(c"an error of the test driver".as_ptr());
    }

    fn cuDeviceGetCount(d, count: Out<i32>) {
        count.set(d.setting("devices", 2) as i32);
    }
    fn cuDeviceGet(d, device: Out<i32>, ordinal: i32) {
        device.set(d.device(ordinal)? as i32);
    }
    fn cuDeviceGetName(d, name: usize, _: i32, device: i32) {
        d.device(device)?;
        pointers::write(name, b"Test driver\0");
    }
    fn cuDeviceGetAttribute(d, value: Out<i32>, which: u32, device: i32) {
        d.device(device)?;
        value.set(d.setting(&format!("attribute{which}"), attribute(which)) as i32);
    }
    fn cuDeviceGetP2PAttribute(d, value: Out<i32>, which: i32, from: i32, to: i32) {
        d.device(from).and(d.device(to))?;
        value.set(if which == 1 { 10 * from + to } else { (which == 2 + from).into() });
    }
    fn cuDeviceGetP2PAtomicCapabilities(d, mask: Out<u32>, operation: usize, _: u32, from: i32, to: i32) {
        d.device(from).and(d.device(to))?;
        mask.set(pointers::integer(&pointers::read(operation, 4)) as u32);
    }
    fn cuDeviceTotalMem_v2(d, bytes: Out<usize>, _: i32) {
        bytes.set(d.capacity());
    }

    fn cuDevicePrimaryCtxRetain(d, context: Out<usize>, device: i32) {
        let handle = PRIMARY + d.device(device)?;
        d.contexts.entry(handle).or_insert((device, 0)).1 += 1;
        context.set(handle);
    }
    fn cuDevicePrimaryCtxRelease_v2(d, device: i32) {
        d.release(PRIMARY + d.device(device)?)?;
    }
    fn cuDevicePrimaryCtxGetState(d, device: i32, flags: Out<u32>, active: Out<i32>) {
        flags.set(0);
        active.set(d.contexts.contains_key(&(PRIMARY + d.device(device)?)).into());
    }
    fn cuCtxCreate_v2(d, context: Out<usize>, _: u32, device: i32) {
        d.device(device)?;
        let handle = d.new_handle();
        d.contexts.insert(handle, (device, 1));
        d.make_current(handle)?;
        context.set(handle);
    }
    fn cuCtxDestroy_v2(d, context: usize) {
        d.release(context)?;
        stack().borrow_mut().pop_if(|top| *top == context);
    }
    fn cuCtxGetCurrent(_, context: Out<usize>) {
        context.set(stack().borrow().last().copied().unwrap_or(0));
    }
    fn cuCtxSetCurrent(d, context: usize) {
        stack().borrow_mut().pop();
        if context != 0 {
            d.make_current(context)?;
        }
    }
    fn cuCtxPushCurrent_v2(d, context: usize) {
        d.make_current(context)?;
    }
    fn cuCtxPopCurrent_v2(d, context: Out<usize>) {
        let top = stack().borrow_mut().pop();
        context.set(top.ok_or_else(|| d.misuse(INVALID_CONTEXT, "the stack is empty"))?);
    }
    fn cuCtxGetDevice(d, device: Out<i32>) {
        let context = d.context()?;
        device.set(d.contexts[&context].0);
    }
    fn cuCtxGetStreamPriorityRange(d, least: Out<i32>, greatest: Out<i32>) {
        d.context()?;
        least.set(0);
        greatest.set(-5);
    }
    fn cuCtxSynchronize(d) {
        let context = d.context()?;
        d.finish_context(context);
    }
}
