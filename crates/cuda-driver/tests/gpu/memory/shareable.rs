//! Pools and mappings shared with a second process through a descriptor.

use std::env;
use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use cuda_driver::ErrorKind::{InvalidArgument, Unsupported};
use cuda_driver::{Context, DeviceAttribute, ImportedPool, ShareableBuffer};
use test_support::{Outcome, in_child, register, rerun};

use super::ipc::handle;
use super::{counting, times};
use crate::fixture::{assert_fails, assert_same};

/// Two pages of `u32`, the second begun.
const LEN: usize = 600_000;

/// Lets a child inherit the descriptor, and gives the variable that names it.
fn bequeath(descriptor: &OwnedFd) -> (&'static str, String) {
    // SAFETY: the descriptor is open, and the calls take no pointers.
    unsafe {
        assert_eq!(
            libc::fcntl(descriptor.as_raw_fd(), libc::F_GETFD),
            libc::FD_CLOEXEC
        );
        assert_eq!(libc::fcntl(descriptor.as_raw_fd(), libc::F_SETFD, 0), 0);
    }
    ("DESCRIPTOR", descriptor.as_raw_fd().to_string())
}

fn inherited() -> BorrowedFd<'static> {
    // SAFETY: the parent left it open, and nothing here closes it.
    unsafe { BorrowedFd::borrow_raw(env::var("DESCRIPTOR").unwrap().parse().unwrap()) }
}

fn a_mapping_outlives_its_exporter_and_reaches_another_process() -> Outcome {
    let context = Context::new(0)?;
    let stream = context.new_stream()?;
    // SAFETY: each user of the memory has finished before the next begins.
    let import = |descriptor: BorrowedFd<'_>, len| unsafe {
        ShareableBuffer::<u32>::import(&context, descriptor, len)
    };
    if in_child() {
        assert_fails(
            import(inherited(), 2 * LEN),
            InvalidArgument,
            &["not exported with 1200000"],
        );
        let mut buffer = import(inherited(), LEN)?;
        assert_same(&stream.download(&buffer)?, &counting(LEN));
        return Ok(stream.upload_into(&times(2, &counting(LEN)), &mut buffer)?);
    }
    let mut buffer = context.alloc_shareable(LEN)?;
    stream.upload_into(&counting(LEN), &mut buffer)?;
    // SAFETY: as above.
    let descriptor = unsafe { buffer.export() }?;
    drop(buffer);
    rerun(&[bequeath(&descriptor)])?;
    let buffer = import(descriptor.as_fd(), LEN)?;
    drop(descriptor);
    assert_same(&stream.download(&buffer)?, &times(2, &counting(LEN)));
    let file = File::open("/dev/null")?;
    assert_fails(
        import(file.as_fd(), LEN),
        InvalidArgument,
        &["not of exported CUDA memory"],
    );
    Ok(())
}

fn a_pools_buffer_reaches_another_process() -> Outcome {
    let context = Context::new(0)?;
    let stream = context.new_stream()?;
    if in_child() {
        let pool = ImportedPool::import(&context, inherited())?;
        // SAFETY: the parent keeps the buffer until we exit, and has no work on it meanwhile.
        let import = |len| unsafe { pool.import_buffer::<u32>(handle("BUFFER"), len) };
        assert_fails(
            import(2 * LEN),
            InvalidArgument,
            &["4800000", "the allocation has 24"],
        );
        let mut buffer = import(LEN)?;
        drop(pool);
        assert_same(&stream.download(&buffer)?, &counting(LEN));
        return Ok(stream.upload_into(&times(2, &counting(LEN)), &mut buffer)?);
    }
    let pool = context.new_shareable_pool()?;
    let (_first, mut buffer) = (
        stream.alloc_from::<u8>(&pool, 1000)?,
        stream.alloc_from(&pool, LEN)?,
    );
    stream.upload_into(&counting(LEN), &mut buffer)?;
    // SAFETY: the upload has finished, and the child is done before the download. The others are refused.
    let (descriptor, handle) = unsafe {
        assert_fails(
            context.pool().export(),
            InvalidArgument,
            &["new_shareable_pool"],
        );
        assert_fails(
            stream.alloc::<u8>(1)?.export(),
            InvalidArgument,
            &["new_shareable_pool"],
        );
        (pool.export()?, buffer.export()?)
    };
    rerun(&[bequeath(&descriptor), ("BUFFER", format!("{handle:?}"))])?;
    assert_same(&stream.download(&buffer)?, &times(2, &counting(LEN)));
    let file = File::open("/dev/null")?;
    assert_fails(
        ImportedPool::import(&context, file.as_fd()),
        InvalidArgument,
        &["not of exported"],
    );
    Ok(())
}

fn a_dma_buf_covers_the_mapping() -> Outcome {
    let context = Context::new(0)?;
    let buffer = context.alloc_shareable::<u32>(LEN)?;
    // SAFETY: nothing uses the memory.
    let exported = unsafe { buffer.export_dma_buf() };
    if !context
        .device()
        .supports(DeviceAttribute::DMA_BUF_SUPPORTED)?
    {
        assert_fails(exported, Unsupported, &["DMA_BUF_SUPPORTED"]);
        return test_support::skip("this system has no dma-bufs");
    }
    let size = std::io::Seek::seek(&mut File::from(exported?), std::io::SeekFrom::End(0))?;
    assert!(size >= 4 * LEN as u64);
    Ok(())
}

register!(needs: [Gpu], isolated;
    a_mapping_outlives_its_exporter_and_reaches_another_process,
    a_pools_buffer_reaches_another_process,
);
register!(needs: [Gpu]; a_dma_buf_covers_the_mapping);
