//! Kernels for images of `unsigned`.

use cuda_driver::{In, Kernel, LaunchConfig, Out, Result, Stream, Surface, Texture};

/// `paint` writes `1000 * y + x` at each thread's place, and `sample` reads that place.
/// `faces` reads a cubemap in each thread's direction.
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
    }
    .visible .entry faces(.param .u64 texture, .param .u64 directions, .param .u64 out) {
        .reg .u32 %face, %r, %g, %b, %a;
        .reg .f32 %x, %y, %z, %w;
        .reg .u64 %texture, %directions, %out;
        ld.param.u64 %texture, [texture];
        ld.param.u64 %directions, [directions];
        ld.param.u64 %out, [out];
        mov.u32 %face, %tid.x;
        mad.wide.u32 %directions, %face, 16, %directions;
        ld.v4.f32 {%x, %y, %z, %w}, [%directions];
        tex.cube.v4.u32.f32 {%r, %g, %b, %a}, [%texture, {%x, %y, %z, %w}];
        mad.wide.u32 %out, %face, 4, %out;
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

/// The middle of each face of a cubemap.
pub(crate) fn sample_faces(stream: &Stream, texture: &Texture<u32>) -> Result<Vec<u32>> {
    let kernel: Kernel<(Texture<u32>, In<f32>, Out<u32>)> =
        stream.context().load_ptx(PTX)?.kernel("faces")?;
    let mut directions = [0.0; 24];
    (0..6).for_each(|face| directions[4 * face + face / 2] = [1.0, -1.0][face % 2]);
    let (directions, mut out) = (stream.upload(&directions)?, stream.zeros(6)?);
    // SAFETY: each thread has four floats and an element.
    unsafe {
        kernel.launch(
            stream,
            LaunchConfig::new(1, 6),
            (texture, &directions, &mut out),
        )
    }?;
    stream.download(&out)
}
