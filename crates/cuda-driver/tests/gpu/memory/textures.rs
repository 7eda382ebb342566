//! Sampling through texture objects.

use cuda_driver::ErrorKind::InvalidArgument;
use cuda_driver::types::half::f16;
use cuda_driver::types::{ArrayElement, float4, short2, uchar4};
use cuda_driver::{
    AddressMode, ArgumentList, ArrayLayout, Dynamic, Extent, Filter, In, LaunchConfig, Module, Out,
    Result, Sampler, Texture,
};
use test_support::{Outcome, register};

use super::kernels;
use crate::fixture::{Gpu, assert_fails};

type Fetch<T> = (Texture<T>, In<float4>, Out<float4>);

/// 0, 1, 2 and so on, so that a fetch gives the index of its element.
fn indexes(
    Extent {
        width,
        height,
        depth,
    }: Extent,
) -> Vec<f32> {
    (0..width * height * depth).map(|i| i as f32).collect()
}

struct Bench {
    gpu: Gpu,
    module: Module,
}

impl Bench {
    fn new() -> Result<Self, Box<dyn std::error::Error>> {
        let gpu = Gpu::new()?;
        Ok(Self {
            module: kernels(&gpu.context)?,
            gpu,
        })
    }

    /// A texture of an array that nothing else holds.
    fn texture<T: ArrayElement>(
        &self,
        layout: ArrayLayout,
        values: &[T],
        sampler: Sampler,
    ) -> Result<Texture<T>> {
        let mut array = self.gpu.context.alloc_array(layout)?;
        self.gpu.streams[1].upload_region(values, &mut array)?;
        Texture::new(&array, sampler)
    }

    /// The kernel's four channels at each `[x, y, z, layer or level]`.
    fn fetch<T>(
        &self,
        kernel: &str,
        texture: &Texture<T>,
        points: &[[f32; 4]],
    ) -> Result<Vec<float4>> {
        let stream = &self.gpu.streams[0];
        let points = stream.upload(points)?;
        let mut out = stream.alloc(points.len())?;
        let (kernel, config) = (
            self.module.kernel::<Fetch<T>>(kernel)?,
            LaunchConfig::new(1, points.len() as u32),
        );
        // SAFETY: there is one thread for each point.
        unsafe {
            kernel.launch(
                stream,
                config,
                (texture, points.slice(..).cast()?, &mut out),
            )
        }?;
        stream.download(&out)
    }

    #[track_caller]
    fn check<T>(
        &self,
        kernel: &str,
        texture: &Texture<T>,
        point: [f32; 4],
        expected: &[f32],
    ) -> Result<()> {
        let found: [f32; 4] = self.fetch(kernel, texture, &[point])?[0].into();
        let close = found
            .iter()
            .zip(expected)
            .all(|(found, expected)| (found - expected).abs() < 4e-3);
        assert!(
            close,
            "{kernel} at {point:?} gave {found:?}, not {expected:?}"
        );
        Ok(())
    }
}

fn every_layout_is_fetched_from() -> Outcome {
    let bench = Bench::new()?;
    let (line, plane, cube) = (
        ArrayLayout::new_1d(5),
        ArrayLayout::new_2d(5, 3),
        ArrayLayout::cubemap(1),
    );
    for (kernel, layout, point, expected) in [
        ("line", line, [3.5, 0.0, 0.0, 0.0], 3.0),
        ("line_layered", line.layered(3), [3.5, 0.0, 0.0, 2.0], 13.0),
        ("plane", plane, [3.5, 2.5, 0.0, 0.0], 13.0),
        (
            "plane_layered",
            plane.layered(3),
            [3.5, 2.5, 0.0, 1.0],
            28.0,
        ),
        (
            "volume",
            ArrayLayout::new_3d(5, 3, 4),
            [1.5, 1.5, 3.5, 0.0],
            51.0,
        ),
        ("cube", cube, [0.1, -1.0, 0.2, 0.0], 3.0),
        ("cube_layered", cube.layered(2), [0.1, 0.2, 1.0, 1.0], 10.0),
    ] {
        let values = indexes(bench.gpu.context.alloc_array::<f32>(layout)?.extent());
        bench.check(
            kernel,
            &bench.texture(layout, &values, Sampler::new())?,
            point,
            &[expected],
        )?;
    }
    let gathered = bench.texture(plane.with_gather(), &indexes((5, 3).into()), Sampler::new())?;
    bench.check(
        "plane_gather",
        &gathered,
        [2.0, 1.0, 0.0, 0.0],
        &[6.0, 7.0, 2.0, 1.0],
    )?;
    Ok(())
}

fn filters_and_address_modes_apply() -> Outcome {
    use AddressMode::*;
    let bench = Bench::new()?;
    let (plain, unit) = (Sampler::new(), Sampler::new().normalized_coordinates());
    for (sampler, [x, y], expected) in [
        (plain.filter(Filter::Linear), [1.75, 1.0], 3.25),
        (plain, [9.0, -3.0], 3.0),
        (
            plain.address(Border).border_color([-2.0; 4]),
            [9.0, 0.5],
            -2.0,
        ),
        (unit.address(Wrap), [1.1, 0.75], 4.0),
        (unit.address(Mirror), [1.1, 0.75], 7.0),
        (unit.address_by_axis([Wrap, Clamp, Clamp]), [1.3, 1.25], 5.0),
    ] {
        let texture = bench.texture(ArrayLayout::new_2d(4, 2), &indexes((4, 2).into()), sampler)?;
        bench.check("plane", &texture, [x, y, 0.0, 0.0], &[expected])?;
    }
    let faces = [0.0, 0.0, 8.0, 0.0, 0.0, 0.0]
        .map(|face| [face; 4])
        .concat();
    for (sampler, expected) in [(plain, 0.0), (plain.seamless(), 4.0)] {
        let texture = bench.texture::<f32>(
            ArrayLayout::cubemap(2),
            &faces,
            sampler.filter(Filter::Linear),
        )?;
        bench.check("cube", &texture, [1.0, 0.9999, 0.0, 0.0], &[expected])?;
    }
    Ok(())
}

fn values_are_converted_as_asked() -> Outcome {
    let bench = Bench::new()?;
    let (one, at, plain) = (ArrayLayout::new_2d(1, 1), [0.5; 4], Sampler::new());
    let (pair, pixel) = ([short2::new(-32767, 300)], [uchar4::new(0, 51, 188, 255)]);
    bench.check(
        "plane_short2",
        &bench.texture(one, &pair, plain)?,
        at,
        &[-32767.0, 300.0],
    )?;
    bench.check(
        "plane",
        &bench.texture(one, &pair, plain.normalized_values())?,
        at,
        &[-1.0],
    )?;
    bench.check(
        "plane_float4",
        &bench.texture(one, &pixel, plain.normalized_values())?,
        at,
        &[0.0, 0.2, 0.737, 1.0],
    )?;
    bench.check(
        "plane_float4",
        &bench.texture(one, &pixel, plain.srgb())?,
        at,
        &[0.0, 0.033, 0.503, 1.0],
    )?;
    bench.check(
        "plane",
        &bench.texture(one, &[f16::from_f32(-1.5)], plain)?,
        at,
        &[-1.5],
    )?;
    Ok(())
}

fn mipmap_levels_are_chosen_and_blended() -> Outcome {
    let bench = Bench::new()?;
    let mut array = bench
        .gpu
        .context
        .alloc_array::<f32>(ArrayLayout::new_2d(8, 8).mipmapped(4))?;
    for level in 0..4 {
        bench.gpu.streams[1].fill_region(array.level_mut(level)?, level as f32)?;
    }
    let unit = Sampler::new().normalized_coordinates();
    for (sampler, level, expected) in [
        (unit, 3.0, 3.0),
        (unit.mipmap_filter(Filter::Linear), 1.5, 1.5),
        (unit.mipmap_clamp(1.0, 2.0).max_anisotropy(4), 3.0, 2.0),
        (unit.mipmap_bias(1.0), 1.0, 2.0),
    ] {
        bench.check(
            "plane_level",
            &Texture::new(&array, sampler)?,
            [0.5, 0.5, 0.0, level],
            &[expected],
        )?;
    }
    assert_fails(
        Texture::new(&array, Sampler::new()),
        InvalidArgument,
        &["normalized_coordinates"],
    );
    Ok(())
}

fn linear_and_pitched_memory_are_sampled_in_place() -> Outcome {
    let bench = Bench::new()?;
    let (stream, values) = (&bench.gpu.streams[1], indexes((9, 4).into()));
    let mut pitched = stream.alloc_pitched((9, 4))?;
    let smooth = Sampler::new().filter(Filter::Linear);
    let lower_rows = Texture::from_pitched(pitched.region().window(.., 1..)?, smooth)?;
    bench.gpu.stall(stream, 10)?;
    stream.upload_region(&values, &mut pitched)?;
    bench.check("plane", &lower_rows, [3.0, 1.5, 0.0, 0.0], &[20.5])?;

    let buffer = stream.upload(&values)?;
    let linear = Texture::from_linear(&buffer, Sampler::new())?;
    assert_fails(
        Texture::from_linear(buffer.slice(1..), Sampler::new()),
        InvalidArgument,
        &["address", "multiple"],
    );
    assert_fails(
        Texture::from_linear(&buffer, smooth),
        InvalidArgument,
        &["index"],
    );
    assert_fails(
        Texture::from_pitched(buffer.slice(..).into_region((9, 4), 9)?, smooth),
        InvalidArgument,
        &["pitch"],
    );
    drop(buffer);
    let _reuse = stream.zeros::<f32>(36)?;
    Ok(bench.check("by_index", &linear, [35.0; 4], &[35.0])?)
}

fn a_graph_keeps_its_texture_and_sees_new_contents() -> Outcome {
    let bench = Bench::new()?;
    let [stream, writer, _] = &bench.gpu.streams;
    let mut array = bench
        .gpu
        .context
        .alloc_array::<f32>(ArrayLayout::new_2d(2, 2))?;
    let texture = Texture::new(&array, Sampler::new())?;
    let (points, mut out) = (stream.zeros(1)?, stream.alloc(1)?);
    let kernel = bench.module.kernel::<Fetch<f32>>("plane")?;
    // SAFETY: there is one point.
    let graph = stream.capture(|stream| unsafe {
        kernel.launch(
            stream,
            LaunchConfig::new(1, 1),
            (&texture, &points, &mut out),
        )
    })?;
    drop(texture);
    writer.fill_region(&mut array, 1.0)?;
    bench.gpu.stall(stream, 10)?;
    graph.launch(stream)?;
    writer.fill_region(&mut array, 2.0)?;
    drop(array);
    assert_eq!(stream.download(&out)?[0].x, 1.0);
    graph.launch(stream)?;
    assert_eq!(stream.download(&out)?[0].x, 2.0);
    Ok(())
}

fn a_texture_is_passed_in_a_list_raw_or_borrowed() -> Outcome {
    let bench = Bench::new()?;
    let (stream, one) = (&bench.gpu.streams[0], LaunchConfig::new(1, 1));
    let texture = bench.texture(ArrayLayout::new_1d(2), &[5.0f32, 7.0], Sampler::new())?;
    let point = stream.upload(&[float4::new(1.5, 0.0, 0.0, 0.0)])?;
    let (mut listed, mut raw) = (stream.zeros::<float4>(1)?, stream.zeros(1)?);
    let dynamic = bench.module.kernel::<Dynamic>("line")?;
    let by_value = bench
        .module
        .kernel::<(u64, In<float4>, Out<float4>)>("line")?;
    let mut list = ArgumentList::new();
    list.texture(&texture).read(&point).write(&mut listed);
    // SAFETY: one thread fetches one point from the declared texture, which outlives its borrower.
    let borrowed = unsafe {
        dynamic.launch(stream, one, &list)?;
        let arguments = (texture.as_raw(), &point, &mut raw);
        by_value.launch_with(stream, one, arguments, &texture.accesses())?;
        Texture::<f32>::borrow_raw(stream.context(), texture.as_raw())?
    };
    drop(list);
    assert_eq!(stream.download(&listed)?[0].x, 7.0);
    assert_eq!(stream.download(&raw)?[0].x, 7.0);
    bench.check("line", &borrowed, [0.5; 4], &[5.0])?;
    drop(borrowed);
    Ok(bench.check("line", &texture, [0.5; 4], &[5.0])?)
}

register!(needs: [Gpu, Nvrtc];
    a_texture_is_passed_in_a_list_raw_or_borrowed,
    every_layout_is_fetched_from,
    filters_and_address_modes_apply,
    values_are_converted_as_asked,
    mipmap_levels_are_chosen_and_blended,
    linear_and_pitched_memory_are_sampled_in_place,
    a_graph_keeps_its_texture_and_sees_new_contents,
);
