//! Stands for NVML, with two GPUs of which the first is forbidden, and a MIG instance.

use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

const GPU: &CStr = c"GPU-00000000-0000-0000-0000-000000000001";
const MIG: &CStr = c"MIG-00000000-0000-0000-0000-000000000002";

static STARTS: AtomicU32 = AtomicU32::new(0);
static PROCESSES: AtomicU32 = AtomicU32::new(20);

#[repr(C)]
struct Process(u32, u64, u32, u32);

macro_rules! functions {
    ($(fn $name:ident($($parameter:tt: $type:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> u32 $body
    )*};
}

fn give<T>(place: &mut T, value: T) -> u32 {
    *place = value;
    0
}

functions! {
    // The driver is not loaded at first.
    fn nvmlInit_v2() { if STARTS.fetch_add(1, SeqCst) == 0 { 9 } else { 0 } }
    fn nvmlDeviceGetCount_v2(count: &mut u32) { give(count, 2) }
    fn nvmlDeviceGetHandleByIndex_v2(index: u32, gpu: &mut usize) {
        if index == 0 { 4 } else { give(gpu, 1) }
    }
    fn nvmlDeviceGetHandleByUUID(uuid: *const c_char, gpu: &mut usize) {
        let found = [GPU, MIG].iter().position(|it| *it == unsafe { CStr::from_ptr(uuid) });
        found.map_or(6, |index| give(gpu, index + 1))
    }
    fn nvmlDeviceGetUUID(gpu: usize, uuid: &mut [u8; 41], _: u32) {
        give(uuid, [GPU, MIG][gpu - 1].to_bytes_with_nul().try_into().unwrap())
    }
    fn nvmlDeviceGetMemoryInfo_v2(_: usize, memory: &mut [u64; 5]) {
        if memory[0] as u32 != 2 << 24 | 40 { 25 } else { give(memory, [0, 100, 5, 70, 25]) }
    }
    fn nvmlDeviceGetUtilizationRates(gpu: usize, rates: &mut [u32; 2]) {
        if gpu == 2 { 3 } else { give(rates, [90, 40]) }
    }
    fn nvmlDeviceGetPowerUsage(_: usize, power: &mut u32) { give(power, 71_500) }
    fn nvmlDeviceGetClockInfo(_: usize, clock: u32, rate: &mut u32) { give(rate, 1000 + clock) }
    // The list grows between the first two calls, by more than the caller allows for.
    fn nvmlDeviceGetComputeRunningProcesses_v2(_: usize, count: &mut u32, list: *mut Process) {
        let running = PROCESSES.swap(50, SeqCst);
        if std::mem::replace(count, running) < running {
            return 7;
        }
        for id in 0..running {
            let memory = if id == 0 { u64::MAX } else { id.into() };
            unsafe { list.add(id as usize).write(Process(id, memory, !0, !0)) };
        }
        0
    }
}
