//! Reductions by rows and by columns, whole and in chunks.

use cuda_kernel_builder::{KernelBuilder, Matrix, ReduceOp, ScalarType};

use super::{Case, Expected, Result, bytes, mapped, points, position, whole_numbers};

/// The sum, the least and the first greatest of an array over its axes `order[kept..]`.
fn reduced(shape: &[usize], order: &[usize], kept: usize) -> Result<Case> {
    let data = whole_numbers(shape.iter().product());
    let domain: Vec<_> = order.iter().map(|&axis| shape[axis]).collect();
    let builder = KernelBuilder::reducing(&domain[..kept], &domain[kept..])?;
    let matrix = Matrix::permutation(order)?;
    let value = builder
        .input(ScalarType::F32)
        .view(shape)?
        .transform(&matrix)?
        .extract();
    for reduction in [ReduceOp::Sum, ReduceOp::Min, ReduceOp::ArgMax] {
        builder.reduce(reduction, value);
    }

    let read = |point: Vec<i64>| {
        let source: Vec<_> = mapped(&matrix, &point)
            .iter()
            .map(|&at| at as i64)
            .collect();
        position(shape, &source).map(|at| data[at])
    };
    let values: Vec<f32> = points(&domain).filter_map(read).collect();
    let lines = || values.chunks(domain[kept..].iter().product());
    let first_greatest =
        |line: &[f32]| (0..line.len()).min_by(|&a, &b| line[b].total_cmp(&line[a]));
    let outputs = vec![
        Expected::of(lines().map(|line| line.iter().sum::<f32>())),
        Expected::of(lines().map(|line| line.iter().copied().fold(f32::INFINITY, f32::min))),
        Expected::of(lines().filter_map(first_greatest).map(|at| at as i64)),
    ];
    Ok(Case::new(
        format!("{shape:?} over {:?}", &order[kept..]),
        builder,
        vec![bytes(&data)],
        outputs,
    ))
}

pub(crate) fn cases() -> Result<Vec<Case>> {
    Ok(vec![
        reduced(&[5, 7], &[0, 1], 1)?,
        reduced(&[70_003], &[0], 0)?,
        reduced(&[301, 3], &[0, 1], 1)?,
        reduced(&[3, 2501], &[0, 1], 1)?.on(|target| target.max_group_size(12)),
        reduced(&[530, 132], &[1, 0], 1)?,
        reduced(&[9001, 3], &[1, 0], 1)?,
        reduced(&[6, 50, 12], &[2, 0, 1], 2)?,
        reduced(&[6, 50, 12], &[1, 0, 2], 1)?.on(|target| target.local_bytes(0)),
        crossed(&[], &[53, 37])?,
        crossed(&[53], &[370])?,
        special_values()?,
        long_sum()?,
        no_values()?,
    ])
}

/// The sum and the first greatest of `a.T + b`, whose reads run along different axes.
fn crossed(kept: &[usize], reduced: &[usize]) -> Result<Case> {
    let shape = [kept, reduced].concat();
    let (height, width) = (shape[0], shape[1]);
    let data = whole_numbers(height * width);
    let builder = KernelBuilder::reducing(kept, reduced)?;
    let input = builder.input(ScalarType::F32);
    let turned = input.strided_view(&shape, &[1, height as i64], 0)?;
    let value = (turned.extract() + input.view(&shape)?.extract()) % 5f32;
    builder.reduce(ReduceOp::Sum, value);
    builder.reduce(ReduceOp::ArgMax, value);

    let value = |at: usize| (data[at % width * height + at / width] + data[at]) % 5.0;
    let values: Vec<f32> = (0..data.len()).map(value).collect();
    let lines = || values.chunks(reduced.iter().product());
    let first_greatest = |line: &[f32]| line.iter().position(|&value| value == 4.0);
    let outputs = vec![
        Expected::of(lines().map(|line| line.iter().sum::<f32>())),
        Expected::of(lines().filter_map(first_greatest).map(|at| at as i64)),
    ];
    Ok(Case::new(
        format!("a.T + b over {reduced:?}"),
        builder,
        vec![bytes(&data)],
        outputs,
    ))
}

fn special_values() -> Result<Case> {
    let (nan, infinity) = (f32::NAN, f32::INFINITY);
    let rows = [
        [1.0, nan, -infinity, nan],
        [infinity; 4],
        [2.0, infinity, 1.0, 1.0],
    ];
    let builder = KernelBuilder::reducing(&[3], &[4])?;
    let value = builder.input(ScalarType::F32).view(&[3, 4])?.extract();
    builder.reduce(ReduceOp::ArgMin, value);
    builder.reduce(ReduceOp::ArgMax, value);
    builder.reduce(
        ReduceOp::Sum,
        value
            .compare(cuda_kernel_builder::CompareOp::Eq, value)
            .select(value, builder.parameter(0f32)),
    );
    let sums = Expected::of([-infinity, infinity, infinity]);
    let outputs = vec![Expected::of([1i64, 0, 2]), Expected::of([1i64, 0, 1]), sums];
    Ok(Case::new(
        "NaN and infinity".into(),
        builder,
        vec![bytes(&rows)],
        outputs,
    ))
}

/// Adding a tenth two million times in one `f32` is off by percents.
fn long_sum() -> Result<Case> {
    let builder = KernelBuilder::reducing(&[], &[1 << 21])?;
    builder.reduce(ReduceOp::Sum, builder.parameter(0.1f32) / (1 << 17) as f32);
    let case = Case::new(
        "a long sum".into(),
        builder,
        Vec::new(),
        vec![Expected::Near(vec![1.6])],
    );
    Ok(case.on(|target| target.max_group_size(1)))
}

fn no_values() -> Result<Case> {
    let builder = KernelBuilder::reducing(&[2], &[0])?;
    for reduction in [
        ReduceOp::Sum,
        ReduceOp::Product,
        ReduceOp::Min,
        ReduceOp::Max,
    ] {
        builder.reduce(reduction, builder.parameter(5i16));
    }
    let outputs = [0, 1, i16::MAX, i16::MIN].map(|value| Expected::of([value; 2]));
    Ok(Case::new(
        "no values".into(),
        builder,
        Vec::new(),
        outputs.into(),
    ))
}
