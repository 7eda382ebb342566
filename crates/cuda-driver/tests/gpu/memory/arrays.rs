//! CUDA arrays: copies, levels and surfaces.

use cuda_driver::ErrorKind::InvalidArgument;
use cuda_driver::types::{ArrayElement, half2, short4, uchar2};
use cuda_driver::{
    ArgumentList, ArrayLayout, CudaArray, Dynamic, Extent, LaunchConfig, Surface, bytemuck,
};
use test_support::{Outcome, register};

use super::regions::select;
use super::{counting, kernels};
use crate::fixture::{Gpu, assert_all, assert_fails, assert_same};

fn every_layout_round_trips_on_every_level() -> Outcome {
    fn check<T: ArrayElement>(gpu: &Gpu, layout: ArrayLayout) -> Outcome {
        let [writer, reader, _] = &gpu.streams;
        let mut array = gpu.context.alloc_array::<T>(layout)?;
        let mut levels = Vec::new();
        for level in 0..layout.levels() {
            let Extent {
                width,
                height,
                depth,
            } = array.level(level)?.extent();
            let mut values = vec![T::zeroed(); width * height * depth];
            let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut values);
            (level..)
                .zip(bytes)
                .for_each(|(i, byte)| *byte = (i % 251) as u8);
            writer
                .upload_region(&values, array.level_mut(level)?)
                .map_err(|error| format!("{layout}: {error}"))?;
            levels.push(values);
        }
        for (level, values) in levels.iter().enumerate() {
            let back = reader.download_region(array.level(level)?)?;
            let same =
                bytemuck::cast_slice::<T, u8>(&back) == bytemuck::cast_slice::<T, u8>(values);
            assert!(same, "level {level} of {array:?}");
        }
        Ok(())
    }
    let gpu = Gpu::new()?;
    let flat = [
        ArrayLayout::new_1d(37),
        ArrayLayout::new_2d(37, 5),
        ArrayLayout::cubemap(9),
    ];
    let layouts = flat.into_iter().chain(flat.map(|layout| layout.layered(3)));
    for layout in layouts.chain([ArrayLayout::new_3d(7, 5, 19)]) {
        check::<uchar2>(&gpu, layout)?;
        check::<short4>(&gpu, layout.mipmapped(layout.max_levels()))?;
    }
    check::<half2>(&gpu, ArrayLayout::new_2d(3, 3).with_surface())
}

fn boxes_move_between_arrays_and_pitched_buffers() -> Outcome {
    let gpu = Gpu::new()?;
    let [first, second, third] = &gpu.streams;
    let values = counting(10 * 8 * 6);
    let mut volume = gpu.context.alloc_array(ArrayLayout::new_3d(10, 8, 6))?;
    let mut stack = gpu
        .context
        .alloc_array(ArrayLayout::new_2d(5, 5).layered(4))?;
    let mut pitched = third.alloc_pitched((5, 5, 4))?;
    second.fill_region(&mut stack, 77u32)?;
    gpu.stall(first, 10)?;
    first.upload_region(&values, &mut volume)?;
    second.copy_region(
        volume.region().window(7.., 2..4)?.layers(4..)?,
        stack.region_mut().window(1..4, 3..)?.layers(1..3)?,
    )?;
    third.copy_region(&stack, &mut pitched)?;
    drop((volume, stack));

    let back = first.download_region(&pitched)?;
    let inside = |x, y, z| (1..4).contains(&x) && y >= 3 && (1..3).contains(&z);
    assert_same(
        &select(&back, 5, 5, inside),
        &select(&values, 10, 8, |x, y, z| {
            x >= 7 && (2..4).contains(&y) && z >= 4
        }),
    );
    assert_all(&select(&back, 5, 5, |x, y, z| !inside(x, y, z)), 77);
    Ok(())
}

fn surfaces_read_and_write_their_level() -> Outcome {
    let gpu = Gpu::new()?;
    let [launches, copies, _] = &gpu.streams;
    let module = kernels(&gpu.context)?;
    let mut array = gpu
        .context
        .alloc_array::<f32>(ArrayLayout::new_2d(8, 4).mipmapped(2).with_surface())?;
    let (mut large, mut small) = (
        Surface::new(&mut array)?,
        Surface::from_level(&mut array, 1)?,
    );
    copies.fill_region(&mut array, 0.5)?;
    copies.upload_region(&[0., 1., 2., 3., 4., 5., 6., 7.], array.level_mut(1)?)?;
    let typed = module.kernel::<(Surface<f32>, f32)>("add_to_surface")?;
    let dynamic = module.kernel::<Dynamic>("add_to_surface")?;
    gpu.stall(launches, 10)?;
    // SAFETY: there is one thread for each element of each level.
    unsafe {
        typed.launch(launches, LaunchConfig::new(1, (8, 4)), (&mut large, 2.0))?;
        let mut list = ArgumentList::new();
        list.surface(&mut small).value(10.0f32);
        dynamic.launch(launches, LaunchConfig::new(1, (4, 2)), &list)?;
    }
    assert_eq!(
        copies.download_region(array.level(1)?)?,
        [10., 11., 12., 13., 14., 15., 16., 17.]
    );
    assert_eq!(copies.download_region(&array)?, [2.5; 32]);
    Ok(())
}

fn surfaces_of_volumes_and_layers_are_passed_raw_or_borrowed() -> Outcome {
    let gpu = Gpu::new()?;
    let [launches, copies, _] = &gpu.streams;
    let (module, config) = (kernels(&gpu.context)?, LaunchConfig::new(1, (4, 3, 2)));
    let plus = |amount| Vec::from_iter((0..24u8).map(|i| f32::from(i) + amount));
    for (name, layout) in [
        ("add_to_volume", ArrayLayout::new_3d(4, 3, 2)),
        ("add_to_layers", ArrayLayout::new_2d(4, 3).layered(2)),
    ] {
        let mut array = gpu.context.alloc_array::<f32>(layout.with_surface())?;
        let mut surface = Surface::new(&mut array)?;
        copies.upload_region(&plus(0.0), &mut array)?;
        let (by_value, raw) = (module.kernel::<(u64, f32)>(name)?, surface.as_raw());
        gpu.stall(launches, 10)?;
        // SAFETY: there is one thread for each element of the declared surface.
        unsafe { by_value.launch_with(launches, config, (raw, 100.0), &surface.accesses()) }?;
        assert_eq!(copies.download_region(&array)?, plus(100.0), "{name}");

        let typed = module.kernel::<(Surface<f32>, f32)>(name)?;
        // SAFETY: as above. The owner outlives the work, which is waited for before any other.
        unsafe {
            let mut borrowed = Surface::borrow_raw(&gpu.context, raw)?;
            typed.launch(launches, config, (&mut borrowed, 100.0))?;
        }
        launches.synchronize()?;
        assert_eq!(copies.download_region(&array)?, plus(200.0), "{name}");
    }
    Ok(())
}

fn a_borrowed_array_is_checked_and_left_alive() -> Outcome {
    let gpu = Gpu::new()?;
    let (stream, layout) = (&gpu.streams[0], ArrayLayout::new_2d(4, 3).layered(2));
    let owner = gpu.context.alloc_array::<u32>(layout)?;
    // SAFETY: the owner outlives the borrow, and all work is on one stream.
    let (wrong, mut borrowed) = unsafe {
        (
            CudaArray::<f32>::borrow_raw(&gpu.context, owner.as_raw()),
            CudaArray::<u32>::borrow_raw(&gpu.context, owner.as_raw())?,
        )
    };
    assert_fails(wrong, InvalidArgument, &["UNSIGNED_INT32", "float"]);
    assert_eq!(borrowed.layout(), layout);
    stream.upload_region(&counting(24), &mut borrowed)?;
    drop(borrowed);
    assert_same(&stream.download_region(&owner)?, &counting(24));
    Ok(())
}

fn impossible_arrays_name_the_limit() -> Outcome {
    let context = Gpu::new()?.context;
    let too_deep = context.alloc_array::<u8>(ArrayLayout::new_2d(4, 4).layered(100_000));
    assert_fails(
        too_deep,
        InvalidArgument,
        &["100000 layers", "MAXIMUM_TEXTURE2D_LAYERED_LAYERS = "],
    );
    let mut plain = context.alloc_array::<u8>(ArrayLayout::new_2d(4, 4))?;
    assert_fails(Surface::new(&mut plain), InvalidArgument, &["with_surface"]);
    assert_fails(plain.level(1), InvalidArgument, &["level 1"]);
    Ok(())
}

register!(needs: [Gpu, Nvrtc];
    every_layout_round_trips_on_every_level,
    boxes_move_between_arrays_and_pitched_buffers,
    surfaces_read_and_write_their_level,
    surfaces_of_volumes_and_layers_are_passed_raw_or_borrowed,
    a_borrowed_array_is_checked_and_left_alive,
    impossible_arrays_name_the_limit,
);
