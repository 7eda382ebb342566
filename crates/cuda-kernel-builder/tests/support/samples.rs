//! Views at real coordinates, against `f64` arithmetic on the host.

use cuda_kernel_builder::{KernelBuilder, Matrix, Sampling, ScalarType};
use test_support::Random;

use super::{Case, Expected, Result, bytes, mapped, points, position};

const PADDING: f32 = 0.25;

fn blend(read: &dyn Fn(&[i64]) -> f32, chosen: &[i64], rest: &[f64]) -> f64 {
    let Some((&at, rest)) = rest.split_first() else {
        return read(chosen).into();
    };
    let side = |at: f64| blend(read, &[chosen, &[at as i64]].concat(), rest);
    let weight = at - at.floor();
    side(at.floor()) * (1.0 - weight) + side(at.floor() + 1.0) * weight
}

/// One view in each sampling.
fn sampled(name: &str, domain: &[usize], shape: &[usize], entries: &[f64]) -> Result<Case> {
    let data = Random::new(3).f32s(shape.iter().product());
    let matrix = Matrix::new(shape.len(), domain.len(), entries)?;
    let builder = KernelBuilder::new(domain)?;
    let source = builder
        .input(ScalarType::F32)
        .view(shape)?
        .with_padding(builder.parameter(PADDING))?;
    for sampling in [Sampling::Truncate, Sampling::Nearest, Sampling::Linear] {
        builder.output(
            source
                .transform(&matrix)?
                .with_sampling(sampling)?
                .extract(),
        );
    }

    let read = |point: &[i64]| position(shape, point).map_or(PADDING, |at| data[at]);
    let places = || points(domain).map(|point| mapped(&matrix, &point));
    let rounded = |round: fn(f64) -> f64| {
        Expected::of(
            places()
                .map(|place| read(&place.iter().map(|&at| round(at) as i64).collect::<Vec<_>>())),
        )
    };
    let linear = Expected::Near(
        places()
            .map(|place| blend(&read, &[], &place) as f32)
            .collect(),
    );
    let outputs = vec![
        rounded(f64::trunc),
        rounded(|at| (at + 0.5).floor()),
        linear,
    ];
    Ok(Case::new(name.into(), builder, vec![bytes(&data)], outputs))
}

pub(crate) fn cases() -> Result<Vec<Case>> {
    let (sin, cos) = 0.5f64.sin_cos();
    let rotation = [cos, sin, -9.3, -sin, cos, 7.5];
    let channels = [cos, sin, 0.0, -2.5, -sin, cos, 0.0, 3.0, 0.0, 0.0, 1.0, 0.0];
    let mut cases = vec![sampled("channels", &[17, 19, 3], &[15, 16, 3], &channels)?];
    for has_f64 in [true, false] {
        let all = [
            sampled("rotation", &[70, 45], &[50, 41], &rotation)?,
            sampled("thirds", &[3000], &[990], &[1.0 / 3.0, -2.0])?,
            sampled("tenths backwards", &[3000], &[290], &[-0.1, 295.0])?,
            sampled("a small scale", &[30_001], &[3], &[1e-4, -0.5])?,
            sampled("cancelling", &[30, 30], &[9], &[3e10 + 0.3, -3e10, 0.1])?,
            sampled("far outside", &[600], &[9], &[1e30, -0.5])?,
        ];
        cases.extend(all.map(|case| {
            match has_f64 {
                true => case,
                false => Case {
                    name: format!("{} without fp64", case.name),
                    ..case
                }
                .on(|target| target.has_f64(false)),
            }
        }));
    }
    Ok(cases)
}
