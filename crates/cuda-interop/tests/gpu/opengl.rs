//! OpenGL's buffers, textures and renderbuffers. Each raw call has the signature in OpenGL's headers.

use std::ptr;

use cuda_driver::types::half::f16;
use cuda_driver::types::{ArrayElement, float4, uchar4, ushort2};
use cuda_driver::{Extent, Sampler, Stream, Texture, bytemuck};
use cuda_interop::graphics::{GraphicsBuffer, GraphicsImage, gl_device};
use test_support::{Outcome, skip};

use crate::egl::{OpenGl, Pointer, gl};
use crate::images::{HEIGHT, WIDTH, paint, painted, sample};
use crate::{FILLS, LEN, fill_slowly, streams};

const TEXTURE_2D: u32 = 0x0de1;
const TEXTURE_3D: u32 = 0x806f;
const TEXTURE_RECTANGLE: u32 = 0x84f5;
const TEXTURE_CUBE_MAP: u32 = 0x8513;
const TEXTURE_2D_ARRAY: u32 = 0x8c1a;
const RENDERBUFFER: u32 = 0x8d41;

/// A texture's internal format, and the format and type that copy its texels as they are.
type Format = [u32; 3];
const R32UI: Format = [0x8236, 0x8d94, 0x1405];
const DEPTH32F: Format = [0x8cac, 0x1902, 0x1406];
const RGBA8: Format = [0x8058, 0x1908, 0x1401];
const RG16: Format = [0x822c, 0x8227, 0x1403];
const R16F: Format = [0x822d, 0x1903, 0x140b];
const RGBA32F: Format = [0x8814, 0x1908, 0x1406];

macro_rules! opengl {
    () => {
        match OpenGl::new() {
            Ok(opengl) => opengl,
            Err(reason) => return skip(reason),
        }
    };
}

impl OpenGl {
    fn buffer(&self, bytes: usize) -> u32 {
        const DYNAMIC_DRAW: u32 = 0x88e8;
        let mut name = 0;
        // SAFETY: the calls write one name, and read no data.
        unsafe {
            gl!(glCreateBuffers(1 => i32, &mut name => *mut u32));
            gl!(glNamedBufferData(name => u32, bytes => usize, ptr::null_mut() => Pointer, DYNAMIC_DRAW => u32));
        }
        name
    }

    fn word(&self, buffer: u32, index: usize) -> i32 {
        let mut word = 0;
        // SAFETY: the call writes four bytes.
        unsafe {
            gl!(glGetNamedBufferSubData(buffer => u32, 4 * index => usize, 4 => usize, &mut word => *mut i32))
        };
        self.check();
        word
    }

    fn texture(&self, target: u32, [format, ..]: Format, levels: usize, extent: Extent) -> u32 {
        let (mut name, [levels, width, height, depth]) = (
            0,
            [levels, extent.width, extent.height, extent.depth].map(|it| it as i32),
        );
        // SAFETY: the calls write one name.
        unsafe {
            gl!(glCreateTextures(target => u32, 1 => i32, &mut name => *mut u32));
            if matches!(target, TEXTURE_3D | TEXTURE_2D_ARRAY) {
                gl!(glTextureStorage3D(name => u32, levels => i32, format => u32, width => i32, height => i32, depth => i32));
            } else {
                gl!(glTextureStorage2D(name => u32, levels => i32, format => u32, width => i32, height => i32));
            }
        }
        self.check();
        name
    }

    /// Rows are packed, so their size is a multiple of 4.
    fn write(
        &self,
        texture: u32,
        [_, format, kind]: Format,
        level: usize,
        extent: Extent,
        bytes: &[u8],
    ) {
        let [level, width, height, depth] =
            [level, extent.width, extent.height, extent.depth].map(|it| it as i32);
        // SAFETY: the tests pass the texels of that extent.
        unsafe {
            if depth > 1 {
                gl!(glTextureSubImage3D(texture => u32, level => i32, 0 => i32, 0 => i32, 0 => i32,
                    width => i32, height => i32, depth => i32, format => u32, kind => u32, bytes.as_ptr() => *const u8));
            } else {
                gl!(glTextureSubImage2D(texture => u32, level => i32, 0 => i32, 0 => i32,
                    width => i32, height => i32, format => u32, kind => u32, bytes.as_ptr() => *const u8));
            }
        }
        self.check();
    }

    fn read(&self, texture: u32, [_, format, kind]: Format, level: usize, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        // SAFETY: the call writes at most that many bytes.
        unsafe {
            gl!(glGetTextureImage(texture => u32, level as i32 => i32, format => u32, kind => u32,
                len as i32 => i32, bytes.as_mut_ptr() => *mut u8));
        }
        self.check();
        bytes
    }
}

/// Each side is slow and works on streams that the mapping's knows nothing of, so a missing wait shows.
fn buffers_go_back_and_forth() -> Outcome {
    let (opengl, [turns, writer, reader]) = (opengl!(), streams()?);
    let names = [0; 3].map(|_| opengl.buffer(4 * LEN));
    // SAFETY: OpenGL uses them only while they are not mapped.
    let register = |name| unsafe { GraphicsBuffer::<i32>::from_gl(turns.context(), name) };
    let (mut source, mut target) = (register(names[0])?, register(names[1])?);
    for frame in 1..=3 {
        let mut mapped = source.map(&turns)?;
        fill_slowly(&writer, &mut mapped)?;
        writer.fill(mapped.slice_mut(LEN - 1..), -frame)?;
        mapped.unmap()?;
        for from in [names[2]; 16].into_iter().chain([names[0]]) {
            // SAFETY: the call takes only numbers.
            unsafe {
                gl!(glCopyNamedBufferSubData(from => u32, names[1] => u32, 0 => usize, 0 => usize, 4 * LEN => usize))
            };
        }
        assert_eq!(
            reader.download(target.map(&turns)?.slice(LEN - 2..))?,
            [FILLS, -frame]
        );
        assert_eq!(opengl.word(names[1], LEN - 1), -frame);
    }
    Ok(())
}

fn a_graph_runs_only_while_its_buffer_is_mapped() -> Outcome {
    let (opengl, [stream]) = (opengl!(), streams()?);
    let name = opengl.buffer(4 * LEN);
    // SAFETY: OpenGL uses it only while it is not mapped.
    let mut buffer = unsafe { GraphicsBuffer::<i32>::from_gl(stream.context(), name) }?;
    let mut mapped = buffer.map(&stream)?;
    let graph = stream.capture(|stream| fill_slowly(stream, &mut mapped))?;
    stream.fill(&mut mapped, 0)?;
    drop(mapped);
    assert!(
        graph
            .launch(&stream)
            .unwrap_err()
            .to_string()
            .contains("the graphics API owns")
    );
    assert_eq!(opengl.word(name, LEN - 1), 0);

    let mapped = buffer.map(&stream)?;
    graph.launch(&stream)?;
    std::mem::forget(mapped);
    drop(buffer);
    assert!(graph.launch(&stream).is_err());
    assert_eq!(opengl.word(name, LEN - 1), FILLS);
    Ok(())
}

fn check_texels<T: ArrayElement>(
    (opengl, stream): (&OpenGl, &Stream),
    (target, format): (u32, Format),
    levels: usize,
    extent: impl Into<Extent>,
) -> Outcome {
    let extent = extent.into();
    let name = opengl.texture(target, format, levels, extent);
    // SAFETY: OpenGL uses it only while it is not mapped.
    let mut image = unsafe { GraphicsImage::<T>::from_gl(stream.context(), name, target) }?;
    assert_eq!(image.map(stream)?.extent(), extent);
    for level in 0..levels {
        let extent = image.map_levels(stream, levels)?.level(level)?.extent();
        let len = extent.width * extent.height * extent.depth * size_of::<T>();
        // As floats these are all normal numbers, which no copy alters.
        let [theirs, ours] =
            [59, 53].map(|period| Vec::from_iter((0..len).map(|at| (4 + at % period) as u8)));
        opengl.write(name, format, level, extent, &theirs);
        let mut mapped = image.map_levels(stream, levels)?;
        let read = stream.download_region(mapped.level(level)?)?;
        let mut texels = read.clone();
        bytemuck::cast_slice_mut(&mut texels).copy_from_slice(&ours);
        stream.upload_region(&texels, mapped.level_mut(level)?)?;
        mapped.unmap()?;
        let is_same = bytemuck::cast_slice::<_, u8>(&read) == theirs
            && opengl.read(name, format, level, len) == ours;
        assert!(
            is_same,
            "level {level} of target {target:#x} in format {format:x?}"
        );
    }
    Ok(())
}

fn each_kind_of_texture_holds_the_same_texels_for_both() -> Outcome {
    let (opengl, [stream]) = (opengl!(), streams()?);
    let both = (&opengl, &stream);
    check_texels::<uchar4>(both, (TEXTURE_2D, RGBA8), 1, (1920, 1080))?;
    check_texels::<ushort2>(both, (TEXTURE_2D, RG16), 1, (WIDTH, HEIGHT))?;
    check_texels::<f16>(both, (TEXTURE_2D, R16F), 1, (WIDTH, HEIGHT))?;
    check_texels::<float4>(both, (TEXTURE_2D, RGBA32F), 4, (WIDTH, HEIGHT))?;
    check_texels::<u32>(both, (TEXTURE_RECTANGLE, R32UI), 1, (WIDTH, HEIGHT))?;
    check_texels::<u32>(both, (TEXTURE_3D, R32UI), 2, (20, 9, 6))?;
    check_texels::<u32>(both, (TEXTURE_2D_ARRAY, R32UI), 2, (20, 9, 3))
}

fn a_cubemap_is_mapped_only_by_face() -> Outcome {
    let (opengl, [stream]) = (opengl!(), streams()?);
    let name = opengl.texture(TEXTURE_CUBE_MAP, R32UI, 2, (24, 24, 6).into());
    // SAFETY: OpenGL uses it only while it is not mapped.
    let mut image =
        unsafe { GraphicsImage::<u32>::from_gl(stream.context(), name, TEXTURE_CUBE_MAP) }?;
    for (level, texels) in [(0, 24 * 24), (1, 12 * 12)] {
        let mut expected = Vec::new();
        for face in 0..6 {
            let value = (10 * level + face + 1) as u32;
            stream.fill_region(&mut image.map_layer(&stream, face, level)?, value)?;
            expected.extend(value.to_ne_bytes().repeat(texels));
        }
        assert_eq!(opengl.read(name, R32UI, level, expected.len()), expected);
    }
    let refusal = image.map(&stream).unwrap_err().to_string();
    assert!(refusal.contains("one face at a time"), "{refusal}");
    let face = stream.download_region(&image.map_layer(&stream, 5, 0)?)?;
    assert_eq!(face, [6; 24 * 24]);
    Ok(())
}

fn kernels_reach_a_texture_or_a_renderbuffer_only_while_it_is_mapped() -> Outcome {
    let (opengl, [stream, other]) = (opengl!(), streams()?);
    let (extent, [width, height]) = (Extent::from((WIDTH, HEIGHT)), [WIDTH as i32, HEIGHT as i32]);
    let ([plain, copy], mut renderbuffer) = (
        [0; 2].map(|_| opengl.texture(TEXTURE_2D, R32UI, 1, extent)),
        0,
    );
    // SAFETY: the calls write one name.
    unsafe {
        gl!(glCreateRenderbuffers(1 => i32, &mut renderbuffer => *mut u32));
        gl!(glNamedRenderbufferStorage(renderbuffer => u32, R32UI[0] => u32, width => i32, height => i32));
    }
    // SAFETY: the call takes only numbers.
    let copy_image = |(from, from_kind): (u32, u32), (to, to_kind): (u32, u32)| unsafe {
        gl!(glCopyImageSubData(from => u32, from_kind => u32, 0 => i32, 0 => i32, 0 => i32, 0 => i32,
            to => u32, to_kind => u32, 0 => i32, 0 => i32, 0 => i32, 0 => i32, width => i32, height => i32, 1 => i32));
    };
    for (name, target) in [(plain, TEXTURE_2D), (renderbuffer, RENDERBUFFER)] {
        // SAFETY: OpenGL uses it only while it is not mapped.
        let mut image = unsafe { GraphicsImage::<u32>::from_gl(stream.context(), name, target) }?;
        opengl.write(copy, R32UI, 0, extent, &[5; 4 * WIDTH * HEIGHT]);
        copy_image((copy, TEXTURE_2D), (name, target));

        let mut mapped = image.map(&stream)?;
        let (mut surface, texture) = (mapped.surface(0)?, Texture::new(&mapped, Sampler::new())?);
        assert_eq!(sample(&other, &texture)?, [0x0505_0505; WIDTH * HEIGHT]);
        paint(&other, &mut surface)?;
        mapped.unmap()?;
        copy_image((name, target), (copy, TEXTURE_2D));
        assert_eq!(
            opengl.read(copy, R32UI, 0, 4 * WIDTH * HEIGHT),
            bytemuck::cast_slice::<_, u8>(&painted())
        );

        let _again = image.map(&stream)?;
        assert!(
            paint(&other, &mut surface)
                .unwrap_err()
                .to_string()
                .contains("has ended")
        );
    }
    Ok(())
}

fn a_wrong_name_type_size_or_thread_is_named() -> Outcome {
    let (opengl, [stream]) = (opengl!(), streams()?);
    let (context, extent) = (stream.context(), Extent::from((8, 8)));
    let (odd, [depth, rgba]) = (
        opengl.buffer(10),
        [DEPTH32F, RGBA8].map(|it| opengl.texture(TEXTURE_2D, it, 1, extent)),
    );
    // SAFETY: OpenGL does not use them.
    let errors = unsafe {
        let mut bytes = GraphicsBuffer::<u8>::from_gl(context, opengl.buffer(10))?;
        let mut texels = GraphicsImage::<uchar4>::from_gl(
            context,
            opengl.texture(TEXTURE_2D, RGBA8, 1, extent),
            TEXTURE_2D,
        )?;
        let mut errors = vec![
            (
                GraphicsBuffer::<u8>::from_gl(context, 999).unwrap_err(),
                "buffer 999",
            ),
            (
                GraphicsBuffer::<f32>::from_gl(context, odd)?
                    .map(&stream)
                    .unwrap_err(),
                "10 bytes",
            ),
            (
                GraphicsImage::<uchar4>::from_gl(context, depth, TEXTURE_2D).unwrap_err(),
                "1, 2 or 4 channels",
            ),
            (
                GraphicsImage::<uchar4>::from_gl(context, rgba, 0x1234).unwrap_err(),
                "target 0x1234",
            ),
            (
                GraphicsImage::<f32>::from_gl(context, rgba, TEXTURE_2D)?
                    .map(&stream)
                    .unwrap_err(),
                "not float",
            ),
            (texels.map_levels(&stream, 2).unwrap_err(), "level 1"),
            (texels.map_layer(&stream, 1, 0).unwrap_err(), "layer 1"),
        ];
        opengl.set_current(false);
        errors.extend([
            (gl_device().unwrap_err(), "current OpenGL context"),
            (
                GraphicsBuffer::<u8>::from_gl(context, odd).unwrap_err(),
                "current OpenGL context",
            ),
            (bytes.map(&stream).unwrap_err(), "must be current"),
        ]);
        opengl.set_current(true);
        assert_eq!(
            (bytes.map(&stream)?.len(), texels.map(&stream)?.extent()),
            (10, extent)
        );
        errors
    };
    for (error, expected) in errors {
        assert!(error.to_string().contains(expected), "{error}");
    }
    Ok(())
}

test_support::register!(needs: [Gpu];
    buffers_go_back_and_forth,
    a_graph_runs_only_while_its_buffer_is_mapped,
    each_kind_of_texture_holds_the_same_texels_for_both,
    a_cubemap_is_mapped_only_by_face,
    kernels_reach_a_texture_or_a_renderbuffer_only_while_it_is_mapped,
    a_wrong_name_type_size_or_thread_is_named,
);
