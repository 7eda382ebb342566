//! The kinds of memory beyond pooled and pinned buffers, and CUDA arrays.

mod arrays;
mod globals;
mod host;
mod ipc;
mod migration;
mod peers;
mod regions;
#[cfg(unix)]
mod shareable;
mod textures;
mod unpooled;

use std::sync::OnceLock;

use cuda_driver::{Context, Module};
use cuda_nvrtc::{Arch, Compiled, Options, Program};
use test_support::{Outcome, register};

use crate::fixture::arch_of;

fn compile(arch: u32) -> Result<Compiled, cuda_nvrtc::Error> {
    Program::new(include_str!("kernels.cu")).compile(&Options::new().arch(Arch::sm(arch)))
}

/// A fresh copy of `kernels.cu`.
fn kernels(context: &Context) -> cuda_driver::Result<Module> {
    static CUBIN: OnceLock<Compiled> = OnceLock::new();
    let arch = arch_of(context)?;
    // SAFETY: NVRTC wrote it.
    unsafe { context.load_binary(CUBIN.get_or_init(|| compile(arch).unwrap()).bytes()) }
}

fn the_kernels_compile() -> Outcome {
    assert!(compile(90)?.bytes().starts_with(b"\x7fELF"));
    Ok(())
}
register!(needs: [Nvrtc]; the_kernels_compile);

/// 1, 2, 3 and so on.
fn counting(len: usize) -> Vec<u32> {
    (1..=len as u32).collect()
}

fn times(factor: u32, values: &[u32]) -> Vec<u32> {
    values.iter().map(|value| factor * value).collect()
}
