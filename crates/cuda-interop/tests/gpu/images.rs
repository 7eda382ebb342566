//! Kernels for images of `unsigned`.

use cuda_driver::{Kernel, LaunchConfig, Out, Result, Stream, Surface, Texture};

/// `paint` writes `1000 * y + x` at each thread's place, and `sample` reads that place.
const PTX: &str = "
    .version 7.0
    .target sm_50
    .address_size 64
    .visible .entry paint(.param .u64 surface) {
        .reg .u32 %x, %y, %byte, %value;
        .reg .u64 %surface;
        ld.param.u64 %surface, [surface];
        mov.u32 %x, %tid.x;
        mov.u32 %y, %ctaid.x;
        mul.lo.u32 %byte, %x, 4;
        mad.lo.u32 %value, %y, 1000, %x;
        sust.b.2d.b32.trap [%surface, {%byte, %y}], {%value};
        ret;
    }
    .visible .entry sample(.param .u64 texture, .param .u64 out) {
        .reg .u32 %x, %y, %width, %index, %r, %g, %b, %a;
        .reg .u64 %texture, %out;
        ld.param.u64 %texture, [texture];
        ld.param.u64 %out, [out];
        mov.u32 %x, %tid.x;
        mov.u32 %y, %ctaid.x;
        mov.u32 %width, %ntid.x;
        tex.2d.v4.u32.s32 {%r, %g, %b, %a}, [%texture, {%x, %y}];
        mad.lo.u32 %index, %y, %width, %x;
        mad.wide.u32 %out, %index, 4, %out;
        st.u32 [%out], %r;
        ret;
    }";

pub(crate) const WIDTH: usize = 100;
pub(crate) const HEIGHT: usize = 37;

fn each_texel() -> LaunchConfig {
    LaunchConfig::new(HEIGHT as u32, WIDTH as u32)
}

pub(crate) fn painted() -> Vec<u32> {
    Vec::from_iter((0..WIDTH * HEIGHT).map(|at| (at / WIDTH * 1000 + at % WIDTH) as u32))
}

pub(crate) fn paint(stream: &Stream, surface: &mut Surface<u32>) -> Result<()> {
    let kernel: Kernel<(Surface<u32>,)> = stream.context().load_ptx(PTX)?.kernel("paint")?;
    // SAFETY: the tests' images have a texel for each thread.
    unsafe { kernel.launch(stream, each_texel(), (surface,)) }
}

pub(crate) fn sample(stream: &Stream, texture: &Texture<u32>) -> Result<Vec<u32>> {
    let kernel: Kernel<(Texture<u32>, Out<u32>)> =
        stream.context().load_ptx(PTX)?.kernel("sample")?;
    let mut out = stream.zeros(WIDTH * HEIGHT)?;
    // SAFETY: there is an element for each thread.
    unsafe { kernel.launch(stream, each_texel(), (texture, &mut out)) }?;
    stream.download(&out)
}
