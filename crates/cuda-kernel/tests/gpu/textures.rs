//! Textures, on the hardware and as the CPU imitates it.
#![forbid(unsafe_code)]

use cuda_driver::{AddressMode, ArrayLayout, Context, Filter, Sampler, Stream, Texture};
use cuda_kernel::prelude::*;
use cuda_kernel::{ErrorKind, Sampled};
use test_support::{Outcome, Random};

#[kernel]
fn probe(
    t: Thread,
    at: &[float4],
    line: Sampled<f32, 1>,
    plane: Sampled<float2, 2>,
    volume: Sampled<float4, 3>,
    out: &mut [f32],
) {
    let float4 { x, y, z, .. } = at[t.index()];
    let (a, b, c) = (line.sample(x), plane.sample(x, y), volume.sample(x, y, z));
    out.copy_from_slice(&[a, b.x, b.y, c.x, c.y, c.z, c.w]);
}

#[kernel]
fn centres(t: Thread, picture: Sampled<f32, 2>, out: &mut f32) {
    *out = picture.sample(t.x() as f32 + 0.5, t.y() as f32 + 0.5);
}

fn texture<T: ArrayElement + bytemuck::Pod>(
    stream: &Stream,
    layout: ArrayLayout,
    elements: &[T],
    sampler: Sampler,
) -> cuda_driver::Result<Texture<T>> {
    let mut array = stream.context().alloc_array(layout)?;
    stream.upload_region(elements, &mut array)?;
    Texture::new(&array, sampler)
}

fn the_cpu_samples_as_the_hardware_does() -> Outcome {
    use AddressMode::*;
    let (stream, mut random, len) = (Context::new(0)?.new_stream()?, Random::new(1), 500);
    let volume = random.vec(64, |random| {
        float4::from([(); 4].map(|()| random.f32().abs()))
    });
    let plane = Vec::from_iter(volume[..32].iter().map(|v| float2::new(v.x, v.y)));
    let line = Vec::from_iter(volume[..8].iter().map(|v| v.z));
    for filter in [Filter::Point, Filter::Linear] {
        for (mode, is_normalised) in [
            (Clamp, false),
            (Border, false),
            (Border, true),
            (Wrap, true),
            (Mirror, true),
        ] {
            let plain = Sampler::new()
                .filter(filter)
                .address(mode)
                .border_color([0.1, 0.2, 0.3, 0.4]);
            let (sampler, span) = match is_normalised {
                true => (plain.normalized_coordinates(), 1.0),
                false => (plain, 8.0),
            };
            // Odd multiples of a small power of two are exact, and never on an element's edge.
            let mut coordinate = || (2.0 * random.index(0..192) as f32 - 127.0) / 128.0 * span;
            let at = Vec::from_iter((0..len).map(|_| float4::from([(); 4].map(|()| coordinate()))));
            let (mut expected, mut found) = (vec![0.0; 7 * len], stream.zeros::<f32>(7 * len)?);
            let here = (
                &at,
                (&line, [8], sampler),
                (&plane, [4, 8], sampler),
                (&volume, [2, 4, 8], sampler),
                &mut expected,
            );
            probe::launch(&Cpu::new(), Domain::cover(len), here)?;
            let there = (
                &stream.upload(&at)?,
                &texture(&stream, ArrayLayout::new_1d(8), &line, sampler)?,
                &texture(&stream, ArrayLayout::new_2d(8, 4), &plane, sampler)?,
                &texture(&stream, ArrayLayout::new_3d(8, 4, 2), &volume, sampler)?,
                &mut found,
            );
            probe::launch(&stream, Domain::cover(len), there)?;
            for (k, (a, b)) in stream
                .download(&found)?
                .into_iter()
                .zip(expected)
                .enumerate()
            {
                let (point, value) = (at[k / 7], k % 7);
                assert!(
                    (a - b).abs() < 0.01,
                    "value {value} at {point} is {a}, not {b}: {sampler:?}"
                );
            }
        }
    }
    Ok(())
}

fn a_texture_must_fit_its_parameter_and_lie_apart_from_outputs() -> Outcome {
    let (stream, domain) = (Context::new(0)?.new_stream()?, Domain::cover_2d(2, 1));
    let (plain, plane, mut out) = (
        Sampler::new(),
        ArrayLayout::new_2d(2, 1),
        stream.zeros::<f32>(2)?,
    );
    let bytes = texture(&stream, plane, &[51u8, 255], plain.normalized_values())?;
    centres::launch(&stream, domain, (&bytes, &mut out))?;
    assert_eq!(stream.download(&out)?, [0.2, 1.0]);

    let mut memory = stream.zeros::<f32>(128)?;
    let own = Texture::from_pitched(memory.slice(..).into_region((128, 1), 128)?, plain)?;
    let integers = texture(&stream, plane, &[1u8, 2], plain)?;
    let line = texture(&stream, ArrayLayout::new_1d(2), &[0f32; 2], plain)?;
    let pairs = texture(&stream, plane, &[float2::splat(0.0); 2], plain)?;
    for (outcome, why) in [
        (
            centres::launch(&stream, domain, (&integers, &mut out)),
            "gives integers",
        ),
        (
            centres::launch(&stream, domain, (&line, &mut out)),
            "has 1 and 1",
        ),
        (
            centres::launch(&stream, domain, (&pairs, &mut out)),
            "has 2 and 2",
        ),
        (
            centres::launch(&stream, domain, (&own, memory.slice_mut(..2))),
            "overlap",
        ),
    ] {
        let error = outcome.expect_err(why);
        assert!(
            error.kind() == ErrorKind::InvalidArgument && error.to_string().contains(why),
            "{error}"
        );
    }
    Ok(centres::launch(&stream, domain, (&own, &mut out))?)
}

test_support::register!(
    needs: [Gpu, Nvrtc];
    the_cpu_samples_as_the_hardware_does,
    a_texture_must_fit_its_parameter_and_lie_apart_from_outputs,
);
nvrtc_compiles!(probe::source);
