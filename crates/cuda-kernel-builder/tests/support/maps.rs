//! Kernels that store a value for each point, in each of their schedules.

use cuda_kernel_builder::{ElementType, KernelBuilder, Matrix, ScalarType};

use super::{Case, Expected, Result, bytes, mapped, points, position, whole_numbers};

/// A weighted sum of views of one array, padded with 7.
fn views(name: &str, domain: &[usize], shape: &[usize], matrices: &[Matrix]) -> Result<Case> {
    let data = whole_numbers(shape.iter().product());
    let builder = KernelBuilder::new(domain)?;
    let source = builder
        .input(ScalarType::F32)
        .view(shape)?
        .with_padding(builder.parameter(7f32))?;
    let mut sum = builder.parameter(0f32);
    for matrix in matrices {
        sum = sum * 3f32 + source.transform(matrix)?.extract();
    }
    builder.output(sum);
    let read = |matrix, point: &[i64]| {
        let source: Vec<_> = mapped(matrix, point).iter().map(|&at| at as i64).collect();
        position(shape, &source).map_or(7.0, |at| data[at])
    };
    let sums = points(domain).map(|point| {
        matrices
            .iter()
            .fold(0.0, |sum, matrix| sum * 3.0 + read(matrix, &point))
    });
    let outputs = vec![Expected::of::<f32>(sums)];
    Ok(Case::new(
        format!("{name} {domain:?}"),
        builder,
        vec![bytes(&data)],
        outputs,
    ))
}

fn shifts(shape: &[usize], offsets: &[&[f64]]) -> Result<Case> {
    let matrices: Vec<_> = offsets
        .iter()
        .map(|by| Matrix::translation(by))
        .collect::<std::result::Result<_, _>>()?;
    views(&format!("shifts {offsets:?}"), shape, shape, &matrices)
}

/// A permuted array, together with as much of the array itself as the domain covers.
fn permuted(shape: &[usize], order: &[usize]) -> Result<Case> {
    let domain: Vec<_> = order.iter().map(|&axis| shape[axis]).collect();
    let matrices = [
        Matrix::permutation(order)?,
        Matrix::translation(&vec![0.0; order.len()])?,
    ];
    views(&format!("permuted {order:?}"), &domain, shape, &matrices)
}

pub(crate) fn flat() -> Result<Vec<Case>> {
    let row = Matrix::new(2, 2, &[0.0, 0.0, 1.0, 0.0, 1.0, 0.0])?;
    let column = Matrix::new(2, 2, &[1.0, 0.0, 0.0, 0.0, 0.0, 2.0])?;
    let flip = Matrix::new(1, 1, &[-1.0, 2999.0])?;
    Ok(vec![
        views("rank 0", &[], &[], &[Matrix::translation(&[])?])?,
        shifts(&[1024], &[&[0.0]])?,
        shifts(&[5003], &[&[0.0]])?,
        shifts(&[1027], &[&[0.0]])?.on(|target| target.max_group_size(3)),
        shifts(&[4096], &[&[8.0], &[-4.0]])?,
        views("flip", &[3001], &[3000], &[flip])?,
        views("broadcast", &[37, 44], &[37, 44], &[row, column])?,
        rolled(2048, 12)?,
        rolled(2047, 5)?,
        far_apart()?,
        vectors(3)?,
        vectors(4)?,
    ])
}

pub(crate) fn tiled() -> Result<Vec<Case>> {
    let cross: &[&[f64]] = &[
        &[0.0, 0.0],
        &[1.0, 0.0],
        &[-1.0, 0.0],
        &[0.0, 1.0],
        &[0.0, -1.0],
    ];
    Ok(vec![
        shifts(&[19, 530], cross)?,
        shifts(&[21, 36], &cross[..3])?.on(|target| target.max_group_size(24)),
        shifts(
            &[3, 18, 15, 3],
            &[&[1.0, 1.0, 0.0, 0.0], &[0.0, 0.0, -1.0, 0.0]],
        )?,
        permuted(&[132, 68], &[1, 0])?,
        permuted(&[67, 131], &[1, 0])?,
        permuted(&[40, 36], &[1, 0])?.on(|target| target.max_group_size(48).local_bytes(2000)),
        permuted(&[5, 7, 33], &[2, 1, 0])?,
        permuted(&[3, 20, 24], &[0, 2, 1])?,
        permuted(&[20, 31, 3], &[2, 0, 1])?,
        permuted(&[20, 31, 3], &[1, 0, 2])?,
    ])
}

/// Bytes, read through a remainder, into two outputs of different sizes.
fn rolled(len: usize, by: usize) -> Result<Case> {
    let data = test_support::Random::new(1).bytes(len);
    let builder = KernelBuilder::new(&[len])?;
    let moved = builder.index(by as i64, [(builder.coordinates()[0], 1)]);
    let index = builder.index(0, [(moved, 1), (moved.quotient(len as u64), -(len as i64))]);
    let value = builder
        .input(ScalarType::U8)
        .view(&[len])?
        .extract_at(&[index]);
    builder.output(value);
    builder.output(value.cast(ScalarType::I32) + index.term().cast(ScalarType::I32));
    let source = || (0..len).map(|at| (at + by) % len);
    let sums = source().map(|at| i32::from(data[at]) + at as i32);
    let outputs = vec![
        Expected::of(source().map(|at| data[at])),
        Expected::of(sums),
    ];
    Ok(Case::new(
        format!("roll {len} by {by}"),
        builder,
        vec![data],
        outputs,
    ))
}

/// Indexes that need 64 bits.
fn far_apart() -> Result<Case> {
    const STEPS: [i64; 2] = [(1 << 55) + 12_345, (1 << 33) + 1];
    const DIVISOR: i64 = 7_000_000_019;
    let builder = KernelBuilder::new(&[30, 31])?;
    let index = builder.index(3, builder.coordinates().into_iter().zip(STEPS));
    builder.output(index.quotient(DIVISOR as u64).term() - builder.index(0, [(index, -1)]).term());
    let indexes = points(&[30, 31]).map(|point| 3 + point[0] * STEPS[0] + point[1] * STEPS[1]);
    let outputs = vec![Expected::of(indexes.map(|index| index / DIVISOR + index))];
    Ok(Case::new(
        "64-bit indexes".into(),
        builder,
        Vec::new(),
        outputs,
    ))
}

/// A shifted array of vectors, scaled lane by lane and widened.
fn vectors(lanes: usize) -> Result<Case> {
    let (len, data) = (700, whole_numbers(700 * lanes));
    let builder = KernelBuilder::new(&[len])?;
    let padding = builder.vector(
        &(0..lanes)
            .map(|lane| builder.parameter(lane as f32))
            .collect::<Vec<_>>(),
    );
    let view = builder
        .input(ElementType::vector(ScalarType::F32, lanes)?)
        .view(&[len])?;
    let value = view
        .with_padding(padding)?
        .transform(&Matrix::translation(&[2.0])?)?
        .extract();
    builder.output(value * 2f32 + padding);
    builder.output(value.cast(ScalarType::I64));
    let read = |at: usize| {
        data.get(at + 2 * lanes)
            .copied()
            .unwrap_or((at % lanes) as f32)
    };
    let scaled = (0..data.len()).map(|at| read(at) * 2.0 + (at % lanes) as f32);
    let outputs = vec![
        Expected::of(scaled),
        Expected::of((0..data.len()).map(|at| read(at) as i64)),
    ];
    Ok(Case::new(
        format!("vectors of {lanes}"),
        builder,
        vec![bytes(&data)],
        outputs,
    ))
}
