//! Allocation, and copies between pageable host memory and the device.

use benchmarks::{Bench, Result, TargetRatio, ensure_equal};
use cuda_driver::Context;
use cuda_sys::driver::{cuMemAllocFromPoolAsync, cuMemFreeAsync, cuMemcpyHtoDAsync_v2};
use test_support::Random;

use crate::{cudarc_forms, raw::Raw};

const BYTES: usize = 256 << 20;
const LEN: usize = BYTES / 4;

pub(crate) fn alloc(bench: &Bench) -> Result {
    const BYTES: usize = 64 << 20;
    /// Enough that reading the clock does not count.
    const ROUNDS: u32 = 10;
    /// Repeats `round`, which returns how many bytes it was given.
    fn rounds(mut round: impl FnMut() -> Result<usize>) -> Result<usize> {
        (0..ROUNDS).try_fold(0, |_, _| round())
    }
    let check = |(): &mut (), bytes| ensure_equal(&[bytes], &[BYTES]);

    let stream = Context::new(0)?.new_stream()?;
    let ours = || {
        let bytes = stream.alloc::<u8>(BYTES)?.len();
        stream.synchronize()?;
        Ok(bytes)
    };
    let mut raw = Raw::new()?;
    let pool = raw.new_pool()?;
    let bare = || {
        let mut address = 0;
        // SAFETY: the pool and the stream are live, and nothing uses the memory.
        unsafe {
            cuMemAllocFromPoolAsync(&mut address, BYTES, pool, raw.stream)?;
            cuMemFreeAsync(address, raw.stream)?;
        }
        raw.synchronize().map(|()| BYTES)
    };
    let mut row = bench
        .row()
        .operations(ROUNDS)
        .target(TargetRatio::speed_at_least(50.0, "cudarc"))
        .contender("ours", (), |()| rounds(ours), check)
        .contender("raw", (), |()| rounds(bare), check);
    for (key, stream) in cudarc_forms::streams()? {
        let round = move || {
            // SAFETY: the memory is never read.
            let bytes = unsafe { stream.alloc::<u8>(BYTES) }?.len();
            stream.synchronize()?;
            Ok(bytes)
        };
        row = row.contender(key, (), move |()| rounds(&round), check);
    }
    row.measure()
}

/// Each contender copies into a buffer that it already has, so no allocation is timed.
pub(crate) fn upload(bench: &Bench) -> Result {
    let host = &Random::new(1).u32s(LEN);
    let stream = Context::new(0)?.new_stream()?;
    let mut raw = Raw::new()?;
    let (device, pinned) = (raw.alloc(BYTES)?, raw.pinned(host)?);
    let (pinned_device, raw) = (raw.alloc(BYTES)?, &raw);

    let mut row = bench
        .row()
        .bytes(BYTES)
        .target(TargetRatio::speed_at_least(3.5, "cudarc"))
        .target(TargetRatio::speed_at_least(0.85, "raw_pinned"))
        .contender(
            "ours",
            stream.alloc::<u32>(LEN)?,
            |buffer| {
                stream.upload_into(host, buffer)?;
                Ok(stream.synchronize()?)
            },
            |buffer, ()| ensure_equal(&stream.download(&*buffer)?, host),
        );
    for (key, from, to) in [
        ("raw", host.as_ptr(), device),
        ("raw_pinned", pinned, pinned_device),
    ] {
        row = row.contender(
            key,
            (),
            move |()| {
                // SAFETY: both sides hold `BYTES`, and we wait for the copy.
                unsafe { cuMemcpyHtoDAsync_v2(to, from.cast(), BYTES, raw.stream) }?;
                raw.synchronize()
            },
            move |(), ()| ensure_equal(&raw.download(to, LEN)?, host),
        );
    }
    for (key, stream) in cudarc_forms::streams()? {
        row = row.contender(
            key,
            (stream.alloc_zeros::<u32>(LEN)?, stream),
            |(buffer, stream)| {
                stream.memcpy_htod(host, buffer)?;
                Ok(stream.synchronize()?)
            },
            |(buffer, stream), ()| ensure_equal(&stream.clone_dtoh(buffer)?, host),
        );
    }
    row.measure()
}

pub(crate) fn download(bench: &Bench) -> Result {
    let host = Random::new(1).u32s(LEN);
    let check = |back: &mut Vec<u32>, ()| ensure_equal(back, &host);
    let stream = Context::new(0)?.new_stream()?;
    let mut raw = Raw::new()?;
    let (buffer, device) = (stream.upload(&host)?, raw.upload(&host)?);

    let ours = |back: &mut Vec<u32>| Ok(stream.download_into(&buffer, back)?);
    let mut row = bench
        .row()
        .bytes(BYTES)
        .target(TargetRatio::speed_at_least(2.2, "cudarc"))
        .contender("ours", vec![1; LEN], ours, check)
        .contender(
            "raw",
            vec![1; LEN],
            |back| raw.download_into(device, back),
            check,
        );
    for (key, stream) in cudarc_forms::streams()? {
        let buffer = stream.clone_htod(&host)?;
        let work = move |back: &mut Vec<u32>| {
            stream.memcpy_dtoh(&buffer, back)?;
            Ok(stream.synchronize()?)
        };
        row = row.contender(key, vec![1; LEN], work, check);
    }
    row.measure()
}

pub(crate) fn download_new(bench: &Bench) -> Result {
    let host = Random::new(1).u32s(LEN);
    let check = |(): &mut (), back: Vec<u32>| ensure_equal(&back, &host);
    let stream = Context::new(0)?.new_stream()?;
    let mut raw = Raw::new()?;
    let (buffer, device) = (stream.upload(&host)?, raw.upload(&host)?);

    let mut row = bench
        .row()
        .bytes(BYTES)
        .target(TargetRatio::speed_at_least(8.0, "cudarc"))
        .contender("ours", (), |()| Ok(stream.download(&buffer)?), check)
        .contender("raw", (), |()| raw.download(device, LEN), check);
    for (key, stream) in cudarc_forms::streams()? {
        let buffer = stream.clone_htod(&host)?;
        let work = move |(): &mut ()| {
            let back = stream.clone_dtoh(&buffer)?;
            stream.synchronize()?;
            Ok(back)
        };
        row = row.contender(key, (), work, check);
    }
    row.measure()
}

pub(crate) fn small_copy(bench: &Bench) -> Result {
    const LEN: usize = 1024;
    let host = &Random::new(1).u32s(LEN);
    let check = |back: &mut Vec<u32>, ()| ensure_equal(back, host);
    let stream = Context::new(0)?.new_stream()?;
    let mut raw = Raw::new()?;
    let (mut buffer, device) = (stream.alloc::<u32>(LEN)?, raw.alloc(4 * LEN)?);

    let ours = |back: &mut Vec<u32>| {
        stream.upload_into(host, &mut buffer)?;
        Ok(stream.download_into(&buffer, back)?)
    };
    let bare = |back: &mut Vec<u32>| {
        // SAFETY: both sides hold `LEN` words, and the download waits for the copy.
        unsafe { cuMemcpyHtoDAsync_v2(device, host.as_ptr().cast(), 4 * LEN, raw.stream) }?;
        raw.download_into(device, back)
    };
    let mut row = bench
        .row()
        .target(TargetRatio::time_at_most(1.1, "raw"))
        .contender("ours", vec![1; LEN], ours, check)
        .contender("raw", vec![1; LEN], bare, check);
    for (key, stream) in cudarc_forms::streams()? {
        let mut buffer = stream.alloc_zeros::<u32>(LEN)?;
        let work = move |back: &mut Vec<u32>| {
            stream.memcpy_htod(host, &mut buffer)?;
            stream.memcpy_dtoh(&buffer, back)?;
            Ok(stream.synchronize()?)
        };
        row = row.contender(key, vec![1; LEN], work, check);
    }
    row.measure()
}
