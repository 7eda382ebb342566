//! DLPack, Vulkan and OpenGL on a GPU. The last two are skipped where their loaders are absent.

mod dlpack;
#[cfg(unix)]
mod egl;
#[cfg(unix)]
mod external;
#[cfg(unix)]
mod external_images;
#[cfg(unix)]
mod images;
#[cfg(unix)]
mod opengl;
#[path = "../producer/mod.rs"]
#[expect(dead_code, reason = "the plain tests use the rest")]
mod producer;
#[cfg(unix)]
mod vulkan;

use cuda_driver::{Context, DeviceSliceMut, Result, Stream};

/// Long enough that a fill is still running when the next call is made.
const LEN: usize = 1 << 24;
const FILLS: i32 = 64;

fn main() {
    test_support::main()
}

fn streams<const N: usize>() -> Result<[Stream; N]> {
    let context = Context::new(0)?;
    let all = (0..N).map(|_| context.new_stream());
    Ok(all.collect::<Result<Vec<_>>>()?.try_into().unwrap())
}

/// Queues a run of fills, of which the last writes `FILLS`.
fn fill_slowly<'a>(stream: &Stream, buffer: impl Into<DeviceSliceMut<'a, i32>>) -> Result<()> {
    let mut buffer = buffer.into();
    (1..=FILLS).try_for_each(|value| stream.fill(&mut buffer, value))
}
