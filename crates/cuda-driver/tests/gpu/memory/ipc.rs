//! Memory and events shared with a second process.

use std::env;

use cuda_driver::ErrorKind::InvalidArgument;
use cuda_driver::{Context, IpcBuffer, IpcEvent};
use test_support::{Outcome, in_child, register, rerun};

use super::{counting, times};
use crate::fixture::{Gpu, assert_fails, assert_same};

const LEN: usize = 1000;

pub(super) fn handle(variable: &str) -> [u8; 64] {
    let text = env::var(variable).unwrap();
    let bytes = text
        .trim_matches(['[', ']'])
        .split(", ")
        .map(|byte| byte.parse().unwrap());
    bytes.collect::<Vec<u8>>().try_into().unwrap()
}

fn importer() -> Outcome {
    let context = Context::new(0)?;
    let stream = context.new_stream()?;
    // SAFETY: the parent keeps both until we exit, and the event orders its one write before us.
    let (mut buffer, ready) = unsafe {
        // The allocation has 2 MiB, and under compute-sanitizer some padding.
        let too_long = IpcBuffer::<u32>::import(&context, handle("MEMORY"), 1 << 20);
        assert_fails(
            too_long,
            InvalidArgument,
            &["4194304", "the allocation has 209"],
        );
        (
            IpcBuffer::<u32>::import(&context, handle("MEMORY"), LEN)?,
            IpcEvent::import(&context, handle("EVENT"))?,
        )
    };
    stream.wait_event(ready.as_event())?;
    assert_same(&stream.download(&buffer)?, &counting(LEN));
    assert!(ready.as_event().is_done()?);
    Ok(stream.upload_into(&times(2, &counting(LEN)), &mut buffer)?)
}

fn another_process_reads_and_writes_exported_memory() -> Outcome {
    if in_child() {
        return importer();
    }
    let gpu = Gpu::new()?;
    let stream = &gpu.streams[0];
    let (mut buffer, ready) = (
        gpu.context.alloc_ipc::<u32>(LEN)?,
        gpu.context.new_ipc_event()?,
    );
    // SAFETY: both outlive the child, during which only the work before the event runs here.
    let (memory, event) = unsafe { (buffer.export()?, ready.export()?) };
    // SAFETY: the handle is an exported one.
    let own = unsafe { IpcBuffer::<u32>::import(&gpu.context, memory, LEN) };
    assert!(own.is_err_and(|error| error.to_string().contains("another process")));

    gpu.stall(stream, 50)?;
    stream.upload_into(&counting(LEN), &mut buffer)?;
    ready.record(stream)?;
    rerun(&[
        ("MEMORY", format!("{memory:?}")),
        ("EVENT", format!("{event:?}")),
    ])?;
    assert_same(&stream.download(&buffer)?, &times(2, &counting(LEN)));
    Ok(())
}

register!(needs: [Gpu, Nvrtc]; another_process_reads_and_writes_exported_memory);
