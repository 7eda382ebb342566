//! External images, with Vulkan as the other API.

use ash::vk;
use cuda_driver::{ArrayLayout, Extent, Sampler, Texture};
use test_support::Outcome;

use crate::external::THEIRS;
use crate::images::{HEIGHT, WIDTH, paint, painted, sample};
use crate::streams;
use crate::vulkan::vulkan;

fn picture(levels: u32, layers: u32) -> vk::ImageCreateInfo<'static> {
    (vk::ImageCreateInfo::default().image_type(vk::ImageType::TYPE_2D))
        .extent(vk::Extent3D {
            width: WIDTH as u32,
            height: HEIGHT as u32,
            depth: 1,
        })
        .mip_levels(levels)
        .array_layers(layers)
        .usage(vk::ImageUsageFlags::SAMPLED)
}

/// All of one level, packed in a buffer.
fn whole_level(
    info: &vk::ImageCreateInfo<'_>,
    level: usize,
    extent: Extent,
) -> [vk::BufferImageCopy; 1] {
    let layers = (vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR))
        .mip_level(level as u32)
        .layer_count(info.array_layers);
    let [width, height, depth] =
        [extent.width, extent.height, extent.depth].map(|side| side as u32);
    let extent = vk::Extent3D {
        width,
        height,
        depth: depth / info.array_layers,
    };
    [vk::BufferImageCopy::default()
        .image_subresource(layers)
        .image_extent(extent)]
}

fn each_shape_of_image_holds_the_same_texels_for_both() -> Outcome {
    let (vulkan, [stream]) = (vulkan!(), streams()?);
    let (plane, general) = (ArrayLayout::new_2d(WIDTH, HEIGHT), vk::ImageLayout::GENERAL);
    let sized = |width, height, depth| vk::Extent3D {
        width,
        height,
        depth,
    };
    for (layout, info) in [
        (plane, picture(1, 1)),
        (plane.mipmapped(4), picture(4, 1)),
        (plane.layered(3), picture(1, 3)),
        (plane.layered(3).mipmapped(7), picture(7, 3)),
        (plane.layered(1).mipmapped(2), picture(2, 1)),
        (
            plane.with_color_attachment(),
            picture(1, 1).usage(vk::ImageUsageFlags::COLOR_ATTACHMENT),
        ),
        (
            ArrayLayout::new_2d(1920, 1080),
            picture(1, 1).extent(sized(1920, 1080, 1)),
        ),
        (
            ArrayLayout::new_2d(1920, 1080).with_color_attachment(),
            picture(1, 1)
                .extent(sized(1920, 1080, 1))
                .usage(vk::ImageUsageFlags::COLOR_ATTACHMENT),
        ),
        (
            ArrayLayout::new_3d(20, 9, 5),
            picture(1, 1)
                .image_type(vk::ImageType::TYPE_3D)
                .extent(sized(20, 9, 5)),
        ),
        (
            ArrayLayout::cubemap(24),
            picture(1, 6)
                .flags(vk::ImageCreateFlags::CUBE_COMPATIBLE)
                .extent(sized(24, 24, 1)),
        ),
    ] {
        for is_dedicated in [false, true] {
            let shared = vulkan.image(info, is_dedicated);
            let memory = vulkan.import(stream.context(), &shared)?;
            // SAFETY: that image is bound there.
            let mut image = unsafe { memory.map_image::<u32>(shared.offset..shared.size, layout) }?;
            for level in 0..layout.levels() {
                let extent = image.level(level)?.extent();
                let copy = whole_level(&info, level, extent);
                let ours = Vec::from_iter(0..(extent.width * extent.height * extent.depth) as u32);
                let (mut theirs, mut seen) = (
                    Vec::from_iter(ours.iter().map(|it| !it)),
                    vec![0; ours.len()],
                );
                // SAFETY: each side has finished before the other starts, and the buffers hold a level.
                let read = unsafe {
                    vulkan.through_host(&mut theirs, None, |commands, host| {
                        vulkan
                            .device
                            .cmd_copy_buffer_to_image(commands, host, shared.raw, general, &copy);
                    });
                    image.acquire(&stream)?;
                    let read = stream.download_region(image.level(level)?)?;
                    stream.upload_region(&ours, image.level_mut(level)?)?;
                    image.release(&stream)?;
                    vulkan.through_host(&mut seen, None, |commands, host| {
                        vulkan
                            .device
                            .cmd_copy_image_to_buffer(commands, shared.raw, general, host, &copy);
                    });
                    read
                };
                assert!(
                    read == theirs && seen == ours,
                    "level {level} of {layout:?}, dedicated: {is_dedicated}"
                );
            }
        }
    }
    Ok(())
}

fn a_surface_and_a_texture_serve_each_of_our_turns() -> Outcome {
    let (vulkan, [stream]) = (vulkan!(), streams()?);
    let info =
        picture(1, 1).usage(vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::COLOR_ATTACHMENT);
    let layout = ArrayLayout::new_2d(WIDTH, HEIGHT)
        .with_surface()
        .with_color_attachment();
    let shared = vulkan.image(info, true);
    let (raw, turns) = vulkan.semaphore(stream.context(), vk::SemaphoreType::TIMELINE)?;
    // SAFETY: the memory is that image's.
    let mut image = unsafe {
        vulkan
            .import(stream.context(), &shared)?
            .map_image::<u32>(0..shared.size, layout)
    }?;
    let (mut surface, texture) = (image.surface(0)?, Texture::new(&image, Sampler::new())?);
    let (copy, general) = (
        whole_level(&info, 0, image.extent()),
        vk::ImageLayout::GENERAL,
    );
    let all = [vk::ImageSubresourceRange::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .level_count(1)
        .layer_count(1)];

    for frame in 0..2 {
        for refused in [
            paint(&stream, &mut surface),
            sample(&stream, &texture).map(drop),
        ] {
            assert!(refused.unwrap_err().to_string().contains(THEIRS));
        }
        let (colour, mut seen) = (
            vk::ClearColorValue {
                uint32: [40 + frame as u32; 4],
            },
            vec![0; WIDTH * HEIGHT],
        );
        // SAFETY: each side waits for the other's signal, and the buffer holds the image.
        unsafe {
            vulkan.submit(None, Some((raw, 2 * frame + 1)), |commands| {
                vulkan
                    .device
                    .cmd_clear_color_image(commands, shared.raw, general, &colour, &all);
            });
            turns.wait(&stream, 2 * frame + 1, &[&image])?;
            assert_eq!(
                sample(&stream, &texture)?,
                [40 + frame as u32; WIDTH * HEIGHT]
            );
            paint(&stream, &mut surface)?;
            turns.signal(&stream, 2 * frame + 2, &[&image])?;
            vulkan.through_host(&mut seen, Some((raw, 2 * frame + 2)), |commands, host| {
                vulkan
                    .device
                    .cmd_copy_image_to_buffer(commands, shared.raw, general, host, &copy);
            });
        }
        assert_eq!(seen, painted());
    }
    Ok(())
}

test_support::register!(needs: [Gpu];
    each_shape_of_image_holds_the_same_texels_for_both,
    a_surface_and_a_texture_serve_each_of_our_turns,
);
