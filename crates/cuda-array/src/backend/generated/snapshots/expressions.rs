//! Expressions that between them reach every schedule, kind of instruction and class of element.

use crate::{AnyArray, Array, ArrayDevice, Boundary, Complex, Element, Keep, Result, Sampling, s};

/// Takes a name, and arrays that are evaluated together.
type Record<'a> = &'a mut dyn FnMut(&str, &[&dyn AnyArray]) -> Result<()>;

pub(super) fn each(device: &ArrayDevice, record: Record<'_>) -> Result<()> {
    maps(device, record)?;
    views(device, record)?;
    samples(device, record)?;
    reductions(device, record)
}

fn stored<T: Element>(device: &ArrayDevice, shape: &[usize]) -> Result<Array<T>> {
    Array::zeros(device, shape)?.eval()
}

fn maps(device: &ArrayDevice, record: Record<'_>) -> Result<()> {
    for (name, len) in [("tiny", 100), ("large", 1 << 20), ("wide", 1 << 33)] {
        let (a, b) = (
            stored::<f32>(device, &[len])?,
            stored::<f32>(device, &[len])?,
        );
        record(name, &[&(&a * &b + 2.0f32)])?;
    }
    let shape = [1_000_003];
    let (a, b) = (
        stored::<f32>(device, &shape)?,
        stored::<f32>(device, &shape)?,
    );
    let chosen = a.less(&b)?.select(a.mul_add(3.0, &b)?, b.tanh())?;
    record("select", &[&chosen])?;
    record("two outputs", &[&a.sin(), &(&a + &b).cast::<i16>()])?;
    record("bool", &[&!stored::<bool>(device, &shape)?])?;
    record("u8", &[&(stored::<u8>(device, &shape)? + 1u8)])?;
    record("i16", &[&(stored::<i16>(device, &shape)? / 3i16)])?;
    record("u64", &[&(stored::<u64>(device, &shape)? % 3u64)])?;
    record("f64", &[&stored::<f64>(device, &shape)?.exp()])?;
    let z = stored::<Complex<f32>>(device, &shape)?;
    record("complex f32", &[&(&z * &z + &z)])?;
    record("complex f64", &[&-z.cast::<Complex<f64>>()])?;
    record("arange", &[&Array::arange(device, 0i32, 1 << 20, 3)?])?;
    record("uniform f32", &[&Array::<f32>::uniform(device, shape, 1)?])?;
    record("uniform u16", &[&Array::<u16>::uniform(device, [9], 1)?])?;
    let noise = Array::<f64>::normal(device, [700, 900], 1)?;
    record("normal f64", &[&(noise.transpose() * 2.0f64)])
}

fn views(device: &ArrayDevice, record: Record<'_>) -> Result<()> {
    let a = stored::<f32>(device, &[1024, 1024])?;
    let b = stored::<f32>(device, &[1024, 1024])?;
    let bytes = stored::<u8>(device, &[600, 800, 3])?;
    let row = stored::<f32>(device, &[1024])?;
    record("broadcast", &[&(&a + &row + row.insert_axis(1)?)])?;
    record("transpose", &[&(a.transpose() + &b)])?;
    record("planes", &[&bytes.permute([2, 0, 1])?])?;
    record("slice and flip", &[&a.slice(s![1.., 3..])?.flip(1)?])?;
    let stencil = a.translate([0, 1], 0.0)? + a.translate([-1, 0], 1.0)? - &a;
    record("stencil", &[&stencil])?;
    record(
        "median",
        &[&bytes.median_filter_over(3, Boundary::Reflect, [0, 1])?],
    )?;
    let wider = [(4, 4), (8, 0)];
    record("padded load", &[&a.pad(wider, 2.0)?])?;
    record("padded sum", &[&(&a + &b).pad(wider, 2.0)?])?;
    let twice = a.pad(wider, 2.0)?.pad(wider, 3.0)?;
    record("padded twice", &[&twice])?;
    let shifted = a.translate([1, 4], 1.0)?;
    record("padded square", &[&(&shifted * &shifted)])?;
    let ones = Array::full(device, [8, 1024], 1.0f32)?;
    record("concatenate", &[&Array::concatenate(1, [&a, &b.exp()])?])?;
    record("join a constant", &[&Array::concatenate(0, [&a, &ones])?])?;
    record("stack", &[&Array::stack(2, [&a, &b, &a])?])?;
    record("roll", &[&a.roll(1, 8)?.roll(0, -3)?])?;
    record("reshape", &[&a.transpose().reshape([512, 2048])?])?;
    record("frames", &[&row.frames(0, 256, 2)?])
}

fn samples(device: &ArrayDevice, record: Record<'_>) -> Result<()> {
    let a = stored::<f32>(device, &[600, 800])?;
    let rotation = [[0.8, 0.6, -9.5], [-0.6, 0.8, 7.25]];
    for sampling in [Sampling::Truncate, Sampling::Nearest, Sampling::Linear] {
        let rotated = a.affine(&rotation, [500, 700], sampling, 1.0)?;
        record(&format!("rotate {sampling:?}"), &[&rotated])?;
    }
    let shear = [[1.0, 2.0, -3.0], [0.0, 1.0, 5.0]];
    let sheared = a.affine(&shear, [500, 700], Sampling::Linear, 1.0)?;
    record("whole matrix", &[&sheared])?;
    let z = stored::<Complex<f64>>(device, &[30, 40, 3])?;
    let scaled = z.scale([450, 610, 3], Sampling::Linear)?;
    record("scale and roll", &[&scaled.roll(1, 5)?])
}

fn reductions(device: &ArrayDevice, record: Record<'_>) -> Result<()> {
    let a = stored::<f32>(device, &[4096, 4096])?;
    record("sum of all", &[&a.sum(..)?])?;
    record("sum of rows", &[&a.sum(1)?])?;
    record("sum of columns", &[&a.sum(0)?])?;
    record("crossing sum", &[&(a.transpose() * &a).sum(..)?])?;
    record("min and max", &[&a.min(1)?, &a.max(1)?])?;
    record("argmax of columns", &[&a.argmax(0)?])?;
    record("argmin of all", &[&a.argmin(..)?])?;
    record("centred", &[&(&a - a.mean(Keep(1))?)])?;
    record("small sum", &[&stored::<f64>(device, &[7, 9])?.sum(1)?])?;
    let bytes = stored::<u8>(device, &[600, 800, 3])?;
    record("short rows", &[&bytes.sum(2)?])?;
    record("outer axes", &[&bytes.max([0, 1])?])?;
    record("middle axis", &[&bytes.permute([2, 1, 0])?.sum(1)?])?;
    let z = stored::<Complex<f32>>(device, &[1 << 33])?;
    record("wide complex sum", &[&z.sum(..)?])?;
    record("softmax of rows", &[&a.softmax(1)?])?;
    record("softmax of columns", &[&a.softmax(0)?])?;
    record(
        "softmax of short columns",
        &[&a.slice(s![..20])?.softmax(0)?],
    )?;
    let change = a.translate([1, 0], 0.0)? - &a;
    record(
        "stencil and its norm",
        &[&change, &change.norm_sqr().sum(..)?.sqrt()],
    )?;
    let m = stored::<i32>(device, &[300, 300])?;
    record("fused product", &[&m.matmul(&m)?])
}
