//! Programs that are mostly linear algebra.

use cuda_array::linalg::Triangle;
use cuda_array::{Array, Result, bf16, s};

use super::Floats;

pub(super) fn perceptron(operands: &[Floats; 5]) -> Result<Floats> {
    let centred = |it: &Floats| ((it - 0.5) * 0.25).cast::<bf16>();
    let [x, first, bias, second, last_bias] = operands.each_ref().map(centred);
    let hidden = (x.matmul(&first)? + bias).maximum(bf16::ZERO)?;
    let scores = hidden.matmul(&second)? + last_bias;
    scores.cast::<f32>().softmax(-1)
}

/// `pictures` are `[batch, in, y, x]` and `weights` `[out, in, 3, 3]`.
pub(super) fn convolution([pictures, weights]: &[Floats; 2]) -> Result<Floats> {
    let side = pictures.shape()[2] - 2;
    let mut sum = Array::scalar(pictures.device(), 0.0);
    for i in 0..3 {
        for j in 0..3 {
            let patch = pictures.slice(s![.., .., i..i + side, j..j + side])?;
            let tap = weights.slice(s![.., .., i..i + 1, j..j + 1])?;
            sum += (patch.insert_axis(1)? * (tap - 0.5)).sum(2)?;
        }
    }
    sum.maximum(0.0)
}

/// The sizes of each sample's eight largest components.
pub(super) fn principal_components([noise]: &[Floats; 1]) -> Result<Floats> {
    let (samples, features) = (noise.shape()[0], noise.shape()[1]);
    let scales = Array::linspace(noise.device(), -30.0f32, 0.0, features)?.exp();
    let data = noise * scales;
    let centred = &data - data.mean(0)?;
    let covariance = centred.transpose().matmul(&centred)? / (samples - 1) as f32;
    let axes = covariance.eigh()?.vectors().slice(s![.., -8..])?;
    Ok(centred.matmul(&axes)?.abs())
}

/// The mean and the variance at new points.
pub(super) fn gaussian_process([known, asked]: &[Floats; 2]) -> Result<Floats> {
    let kernel = |a: &Floats, b: &Floats| -> Result<Floats> {
        Ok(((a.insert_axis(1)? - b).square().sum(-1)? * -4.0).exp())
    };
    let values = (known.sum(1)? * 3.0).sin().insert_axis(1)?;
    let noise = Array::<f32>::eye(known.device(), known.shape()[0])? * 0.1;
    let lower = (kernel(known, known)? + noise).cholesky()?;
    let across = lower.solve_triangular(Triangle::Lower, &kernel(known, asked)?)?;
    let whitened = lower.solve_triangular(Triangle::Lower, &values)?;
    let mean = across.transpose().matmul(&whitened)?.flatten();
    Array::stack(0, &[mean, 1.0 - across.square().sum(0)?])
}
