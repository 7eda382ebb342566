//! Large copies, which several threads stage through pinned chunks.
//!
//! One thread cannot copy host memory as fast as the bus takes it. A lane is what one thread needs:
//! a stream, and two chunks so that it fills or drains one while the other is on the bus. For a long
//! upload both serve as one chunk, and the lane gets a second of that size.

use std::sync::mpsc::channel;
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::{mem, thread};

use cuda_sys::driver::{self as sys, CUevent_flags, CUevent_st, CUstream_flags, CUstream_st};

use super::Transfer;
use super::work::{CHUNK_BYTES, Work};
use crate::memory::PinnedBlock;
use crate::raw::{Handle, lock, output};
use crate::{Context, Result, process};

const MOST_LANES: usize = 12;
/// These fill the bus in a long upload, and more would only pin more memory.
const LONG_UPLOAD_LANES: usize = 8;
/// Below this, waking another thread costs more than it saves.
const BYTES_FOR_A_LANE: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Lanes {
    stock: Mutex<Stock>,
    returned: Condvar,
}

/// Lanes are freed only by `release`, which has the context current.
#[derive(Default)]
struct Stock {
    idle: Vec<mem::ManuallyDrop<Lane>>,
    /// Those that are idle, in use or being made.
    count: usize,
}

fn lane_limit() -> usize {
    static LIMIT: OnceLock<usize> = OnceLock::new();
    *LIMIT.get_or_init(|| {
        thread::available_parallelism()
            .map_or(1, usize::from)
            .min(MOST_LANES)
    })
}

impl Lanes {
    /// Does the whole transfer before it returns. The context must be current.
    ///
    /// # Safety
    /// Both sides of the transfer are valid, and nothing else uses them meanwhile.
    pub(super) unsafe fn carry(&self, context: &Context, transfer: Transfer) -> Result<()> {
        let lanes = match transfer.is_long_upload() {
            true => LONG_UPLOAD_LANES,
            false => transfer.bytes / BYTES_FOR_A_LANE,
        };
        let lanes = lanes.clamp(1, lane_limit());
        let work = Arc::new(Work::new(transfer, lanes));

        let (report, reports) = channel();
        for _ in 1..lanes {
            let (context, work, report) = (context.clone(), work.clone(), report.clone());
            // If no thread or lane is to be had, the others do its share.
            let _ = process::run_elsewhere(Box::new(move || {
                let help = || match context.0.staging.lanes.take(false) {
                    // SAFETY: `carry` does not return before `report` is dropped.
                    Ok(Some(lane)) => unsafe { context.0.staging.lanes.drive(lane, &work) },
                    _ => Ok(()),
                };
                let outcome = context.with_current(help);
                drop(context);
                let _ = report.send(outcome);
            }));
        }
        drop(report);
        let own = self.take(true).and_then(|lane| {
            // SAFETY: as the caller promises.
            lane.map_or(Ok(()), |lane| unsafe { self.drive(lane, &work) })
        });
        // Every helper is heard out, even after an error, because they hold the host's pointer.
        let outcomes: Vec<_> = reports.into_iter().chain([own]).collect();
        outcomes.into_iter().collect()
    }

    /// An idle or new lane. If all are in use, it waits for one if `wait`.
    fn take(&self, wait: bool) -> Result<Option<Lane>> {
        let mut stock = lock(&self.stock);
        loop {
            if let Some(lane) = stock.idle.pop() {
                return Ok(Some(mem::ManuallyDrop::into_inner(lane)));
            } else if stock.count < lane_limit() {
                stock.count += 1;
                drop(stock);
                return Lane::new().map(Some).inspect_err(|_| self.put_back(None));
            } else if !wait {
                return Ok(None);
            }
            stock = self
                .returned
                .wait(stock)
                .unwrap_or_else(PoisonError::into_inner);
        }
    }

    fn put_back(&self, lane: Option<Lane>) {
        let mut stock = lock(&self.stock);
        match lane {
            Some(lane) => stock.idle.push(mem::ManuallyDrop::new(lane)),
            None => stock.count -= 1,
        }
        self.returned.notify_one();
    }

    /// # Safety
    /// Both sides of the work's transfer are valid.
    unsafe fn drive(&self, mut lane: Lane, work: &Work) -> Result<()> {
        // SAFETY: as the caller promises.
        let copied = unsafe {
            if work.transfer.to_device {
                lane.upload(work)
            } else {
                lane.download(work)
            }
        };
        // SAFETY: the stream is live.
        let drain = || unsafe { sys::cuStreamSynchronize(lane.stream.0) };
        let drained = drain();
        if drained.is_ok() || drain().is_ok() {
            self.put_back(Some(lane));
        } else {
            // A copy may still be using its chunks.
            mem::forget(lane);
            self.put_back(None);
        }
        copied.and(drained.map_err(Into::into))
    }

    pub(super) fn release(self) {
        lock(&self.stock)
            .idle
            .drain(..)
            .map(mem::ManuallyDrop::into_inner)
            .for_each(drop);
    }
}

struct Lane {
    stream: Handle<CUstream_st>,
    /// For each chunk, the end of its last copy.
    copied: [Handle<CUevent_st>; 2],
    chunks: PinnedBlock,
    long_chunk: Option<PinnedBlock>,
}

impl Lane {
    fn new() -> Result<Self> {
        let mut lane = Self {
            chunks: PinnedBlock::new(2 * CHUNK_BYTES)?,
            long_chunk: None,
            stream: Handle(std::ptr::null_mut()),
            copied: [Handle(std::ptr::null_mut()); 2],
        };
        // SAFETY: each call writes one handle.
        unsafe {
            lane.stream.0 =
                output(|raw| sys::cuStreamCreate(raw, CUstream_flags::CU_STREAM_NON_BLOCKING.0))?;
            for event in &mut lane.copied {
                event.0 = output(|raw| {
                    sys::cuEventCreate(raw, CUevent_flags::CU_EVENT_DISABLE_TIMING.0)
                })?;
            }
        }
        Ok(lane)
    }

    fn chunk(&self, index: usize) -> *mut u8 {
        self.chunks.as_ptr().wrapping_add(index * CHUNK_BYTES)
    }

    /// # Safety
    /// Both addresses are valid for `bytes` until the lane's stream is idle.
    unsafe fn enqueue(&self, chunk: usize, to: u64, from: u64, bytes: usize) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe {
            sys::cuMemcpyAsync(to, from, bytes, self.stream.0)?;
            Ok(sys::cuEventRecord(self.copied[chunk].0, self.stream.0)?)
        }
    }

    /// # Safety
    /// Both sides of the work's transfer are valid.
    unsafe fn upload(&mut self, work: &Work) -> Result<()> {
        let Transfer { host, device, .. } = work.transfer;
        let mut chunks = [0, 1].map(|index| self.chunk(index));
        if work.transfer.is_long_upload() {
            let long = self.long_chunk.take();
            let long = long.map_or_else(|| PinnedBlock::new(2 * CHUNK_BYTES), Ok)?;
            chunks[1] = self.long_chunk.insert(long).as_ptr();
        }
        let mut turn = 0;
        while let Some((offset, bytes)) = work.claim() {
            let (index, chunk) = (turn % 2, chunks[turn % 2]);
            // SAFETY: the piece is inside the transfer and fits the chunk, whose last copy has ended.
            unsafe {
                if turn >= 2 {
                    sys::cuEventSynchronize(self.copied[index].0)?;
                }
                host.0.add(offset).copy_to_nonoverlapping(chunk, bytes);
                self.enqueue(index, device + offset as u64, chunk.addr() as u64, bytes)?;
            }
            turn += 1;
        }
        Ok(())
    }

    /// # Safety
    /// Both sides of the work's transfer are valid.
    unsafe fn download(&self, work: &Work) -> Result<()> {
        let Transfer { host, device, .. } = work.transfer;
        let (mut index, mut arriving) = (0, None);
        loop {
            let next = work.claim();
            // SAFETY: each piece is inside the transfer and fits a chunk. One chunk has been drained
            // before it is refilled, and the other is drained after its copy has ended.
            unsafe {
                if let Some((offset, bytes)) = next {
                    self.enqueue(
                        index,
                        self.chunk(index).addr() as u64,
                        device + offset as u64,
                        bytes,
                    )?;
                }
                index = 1 - index;
                if let Some((offset, bytes)) = arriving {
                    sys::cuEventSynchronize(self.copied[index].0)?;
                    self.chunk(index)
                        .copy_to_nonoverlapping(host.0.add(offset), bytes);
                }
            }
            arriving = next;
            if next.is_none() {
                return Ok(());
            }
        }
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        // SAFETY: the handles that are not null are ours and idle.
        unsafe {
            for event in self.copied.iter().filter(|event| !event.0.is_null()) {
                let _ = sys::cuEventDestroy_v2(event.0);
            }
            if !self.stream.0.is_null() {
                let _ = sys::cuStreamDestroy_v2(self.stream.0);
            }
        }
    }
}
