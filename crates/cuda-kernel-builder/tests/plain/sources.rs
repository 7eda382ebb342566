use std::collections::HashSet;

use cuda_kernel_builder::{
    Kernel, KernelBuilder, Matrix, ReduceOp, Result, Sampling, ScalarType, Target,
};

fn rotated(shape: [usize; 2], angle: f64, gain: f32, target: &Target) -> Result<Kernel> {
    let builder = KernelBuilder::new(&shape)?;
    let (sin, cos) = angle.sin_cos();
    let view = builder
        .input(ScalarType::F32)
        .view(&shape)?
        .with_sampling(Sampling::Linear)?;
    let matrix = Matrix::new(2, 2, &[cos, sin, angle, -sin, cos, -angle])?;
    builder.output(view.transform(&matrix)?.extract() * gain);
    builder.build(target)
}

#[test]
fn new_shapes_matrices_and_scalars_give_the_same_source() -> Result<()> {
    for least in [2, 1000] {
        let one = |n: usize| {
            rotated(
                [least + n, least + 2 * n],
                0.01 * n as f64,
                n as f32,
                &Target::cuda(),
            )
        };
        let sources = (1..100).map(|n| Ok(one(n)?.source().to_owned()));
        assert_eq!(sources.collect::<Result<HashSet<_>>>()?.len(), 1);
    }
    Ok(())
}

#[test]
fn groups_keep_to_the_devices_limit() -> Result<()> {
    for limit in [0, 1, 3, 48, 100, 1024] {
        let kernel = rotated(
            [900, 900],
            0.3,
            1.0,
            &Target::opencl().max_group_size(limit),
        )?;
        assert!(kernel.launches()[0].group_size() as usize <= limit.max(1));
    }
    Ok(())
}

#[test]
fn a_device_without_fp64_sees_no_double() -> Result<()> {
    let kernel = rotated(
        [1 << 20, 1 << 20],
        0.3,
        1.0,
        &Target::opencl().has_f64(false),
    )?;
    assert!(!kernel.source().contains("double") && !kernel.source().contains("fp64"));
    Ok(())
}

#[test]
fn a_shared_term_is_computed_once() -> Result<()> {
    let builder = KernelBuilder::new(&[10])?;
    let start = builder.input(ScalarType::F32).view(&[10])?.extract();
    builder.output((0..60).fold(start, |term, _| term * term));
    assert!(builder.build(&Target::cuda())?.source().lines().count() < 100);
    Ok(())
}

#[test]
fn a_very_deep_expression_needs_no_deep_stack() -> Result<()> {
    let builder = KernelBuilder::new(&[10])?;
    let start = builder.coordinates()[0].term();
    builder.output((0..100_000).fold(start, |term, _| term ^ start));
    assert!(builder.build(&Target::cuda())?.source().lines().count() > 100_000);
    Ok(())
}

#[test]
fn only_a_long_reduction_takes_two_launches_and_an_empty_one_none() -> Result<()> {
    for (kept, values, launches) in [
        (0, 1 << 30, 0),
        (1, 100, 1),
        (1 << 20, 100, 1),
        (1, 1 << 40, 2),
    ] {
        let builder = KernelBuilder::reducing(&[kept], &[values])?;
        builder.reduce(ReduceOp::Sum, builder.coordinates()[1].term());
        let kernel = builder.build(&Target::cuda())?;
        assert_eq!(kernel.launches().len(), launches, "{kept} × {values}");
        assert!(kernel.scratch().iter().sum::<u64>() < 1 << 20);
    }
    Ok(())
}
