//! Launches on a CUDA stream and in graphs.
#![forbid(unsafe_code)]

use std::pin::pin;
use std::task::{self, Poll, Waker};

use bytemuck::{Pod, Zeroable};
use cuda_driver::{Context, Result};
use cuda_kernel::ErrorKind;
use cuda_kernel::prelude::*;
use test_support::{Outcome, Random};

use crate::launches::saxpy;

#[derive(Clone, Copy, Debug, PartialEq, DeviceType, Pod, Zeroable)]
#[repr(C)]
struct Particle {
    position: float4,
    charge: f64,
    flags: [u8; 6],
    age: u16,
}

#[kernel]
fn advance(
    t: Thread,
    step: float4,
    speeds: &[float4],
    others: &[Particle],
    own: &mut Particle,
    sum: &mut float4,
) {
    *own = Particle {
        age: own.age.wrapping_add(1),
        ..others[t.count() - 1 - t.index()]
    };
    own.position += step * speeds[t.index()];
    own.flags[t.index() % 6] ^= own.charge as u8;
    *sum = speeds[t.index()] + own.position;
}

fn structs_and_vectors_lie_as_on_the_host() -> Outcome {
    let (stream, mut random, len) = (Context::new(0)?.new_stream()?, Random::new(1), 1000);
    let vector =
        |random: &mut Random| float4::new(random.f32(), random.f32(), random.f32(), random.f32());
    let (step, speeds) = (vector(&mut random), random.vec(len, vector));
    let others = random.vec(len, |random| Particle {
        position: vector(random),
        charge: 200.0 * random.f64(),
        flags: [1, 2, 3, 4, 5, random.u32() as u8],
        age: random.u32() as u16,
    });
    let (mut own, mut sums) = (others.clone(), speeds.clone());
    let (mut own_there, mut sums_there) = (stream.upload(&own)?, stream.upload(&sums)?);
    let there = (
        step,
        &stream.upload(&speeds)?,
        &stream.upload(&others)?,
        &mut own_there,
        &mut sums_there,
    );
    advance::launch(&stream, Domain::cover(len), there)?;
    advance::launch(
        &Cpu::new(),
        Domain::cover(len),
        (step, &speeds, &others, &mut own, &mut sums),
    )?;
    assert_eq!(
        (stream.download(&own_there)?, stream.download(&sums_there)?),
        (own, sums)
    );
    Ok(())
}

fn launches_on_two_streams_are_ordered_by_their_buffers() -> Outcome {
    let (context, len) = (Context::new(0)?, 1 << 20);
    let streams = [context.new_stream()?, context.new_stream()?];
    let (x, mut y) = (
        streams[0].upload(&vec![1.0f32; len])?,
        streams[1].zeros::<f32>(len + 1)?,
    );
    for stream in streams.iter().cycle().take(20) {
        saxpy::launch::<f32>(stream, Domain::cover(len), (2.0, &x, y.slice_mut(1..)))?;
    }
    assert_eq!(
        streams[0].download(&y)?,
        [vec![0.0], vec![40.0; len]].concat()
    );
    Ok(())
}

#[kernel]
fn churn(t: Thread, rounds: u32, x: &[u32], out: &mut u32) {
    *out = (0..rounds).fold(x[t.index()], |v, _| v.wrapping_mul(v) ^ 5);
}

fn a_kernel_outlives_the_stream_that_loaded_it() -> Outcome {
    const ROUNDS: u32 = 3_000_000;
    let context = Context::new(0)?;
    let (kept, dropped) = (context.new_stream()?, context.new_stream()?);
    let (x, mut out) = (kept.upload(&[3u32])?, kept.zeros::<u32>(2)?);
    churn::launch(&dropped, Domain::cover(1), (ROUNDS, &x, out.slice_mut(..1)))?;
    // The second thread fails, and so writes the stream's record too.
    churn::launch(
        &dropped,
        Domain::cover(2),
        (ROUNDS, &x, &mut kept.zeros::<u32>(2)?),
    )?;
    drop(dropped);
    let expected = (0..ROUNDS).fold(3u32, |v, _| v.wrapping_mul(v) ^ 5);
    assert_eq!(kept.download(&out)?, [expected, 0]);
    Ok(context.synchronize()?)
}

fn a_panic_is_reported_once_by_its_own_stream() -> Outcome {
    let context = Context::new(0)?;
    let (stream, other) = (context.new_stream()?, context.new_stream()?);
    let (x, mut y) = (stream.zeros::<f32>(10)?, stream.zeros::<f32>(1 << 22)?);
    let mut fail = || saxpy::launch::<f32>(&stream, Domain::cover(1 << 22), (1.0, &x, &mut y));
    let kind = |outcome: Result<()>| outcome.err().map(|error| error.kind());
    fail()?;
    context.synchronize()?;
    assert_eq!(
        [
            other.synchronize(),
            stream.synchronize(),
            stream.synchronize()
        ]
        .map(kind),
        [None, Some(ErrorKind::KernelPanic), None]
    );
    fail()?;
    assert_eq!(
        kind(stream.download(&x).map(drop)),
        Some(ErrorKind::KernelPanic)
    );
    fail()?;
    let mut completion = pin!(stream.completion()?);
    context.synchronize()?;
    let polled = completion
        .as_mut()
        .poll(&mut task::Context::from_waker(Waker::noop()));
    assert_eq!(polled.map(kind), Poll::Ready(Some(ErrorKind::KernelPanic)));
    Ok(stream.synchronize()?)
}

fn a_graph_replays_kernels_and_its_stream_reports_their_panics() -> Outcome {
    let context = Context::new(0)?;
    let (stream, other) = (context.new_stream()?, context.new_stream()?);
    let (x, mut y) = (stream.upload(&[1.0f64, 2.0])?, stream.zeros::<f64>(2)?);
    let good = stream
        .capture(|stream| saxpy::launch::<f64>(stream, Domain::cover(2), (3.0, &x, &mut y)))?;
    let bad = stream.capture(|stream| {
        saxpy::launch::<f64>(stream, Domain::cover(2), (3.0, x.slice(..1), &mut y))
    })?;
    good.launch(&other)?;
    good.launch(&stream)?;
    assert_eq!(stream.download(&y)?, [6.0, 12.0]);
    let outer = stream.capture(|stream| bad.launch(stream))?;
    drop(bad);
    outer.launch(&other)?;
    drop(outer);
    stream.synchronize()?;
    let error = other.synchronize().unwrap_err();
    assert!(
        error
            .to_string()
            .ends_with("in thread (1, 0): index 1 is outside length 1"),
        "{error}"
    );
    Ok(other.synchronize()?)
}

#[kernel]
fn look_up(t: Thread, table: [u16; 200], out: &mut u16) {
    *out = table[199 - t.index()];
}

fn a_kernel_takes_hundreds_of_numbers() -> Outcome {
    let stream = Context::new(0)?.new_stream()?;
    let mut out = stream.zeros::<u16>(200)?;
    look_up::launch(
        &stream,
        Domain::cover(200),
        (std::array::from_fn(|k| k as u16), &mut out),
    )?;
    assert!(stream.download(&out)?.into_iter().eq((0..200).rev()));
    Ok(())
}

#[kernel(fast_math)]
fn loose(_: Thread, a: f32, x: &mut f32) {
    *x = a * *x - 1.0;
}

#[kernel]
fn exact(_: Thread, a: f32, x: &mut f32) {
    *x = a * *x - 1.0;
}

fn only_fast_math_fuses_a_product_and_a_sum() -> Outcome {
    let (stream, domain, step) = (
        Context::new(0)?.new_stream()?,
        Domain::cover(1),
        f32::EPSILON,
    );
    let mut x = stream.upload(&[1.0 - step; 2])?;
    loose::launch(&stream, domain, (1.0 + step, x.slice_mut(..1)))?;
    exact::launch(&stream, domain, (1.0 + step, x.slice_mut(1..)))?;
    assert_eq!(stream.download(&x)?, [-step * step, 0.0]);
    Ok(())
}

fn a_loaded_kernel_serves_graphs_and_says_what_it_uses() -> Outcome {
    let (context, domain) = (Context::new(0)?, Domain::cover(2));
    let (loaded, stream) = (saxpy::load::<f32>(&context, domain)?, context.new_stream()?);
    assert_eq!(
        loaded.source(),
        saxpy::source::<f32>(cuda_kernel::Dialect::Cuda)?
    );
    let (used, resident) = (loaded.attributes()?, loaded.resident_threads());
    assert!(
        used.registers > 0 && used.local_bytes == 0 && resident >= 256,
        "{used:?}, {resident}"
    );

    let (x, mut y) = (stream.upload(&[1.0f32, 2.0])?, stream.zeros::<f32>(2)?);
    let step = stream.capture(|stream| saxpy::launch::<f32>(stream, domain, (3.0, &x, &mut y)))?;
    let mut builder = cuda_driver::GraphBuilder::new(&context)?;
    builder.add_child(&step)?;
    builder.add_child(&step)?;
    drop((loaded, step));
    builder.build()?.launch(&stream)?;
    assert_eq!(stream.download(&y)?, [6.0, 12.0]);
    Ok(())
}

test_support::register!(
    needs: [Gpu, Nvrtc];
    a_kernel_takes_hundreds_of_numbers,
    only_fast_math_fuses_a_product_and_a_sum,
    a_loaded_kernel_serves_graphs_and_says_what_it_uses,
    structs_and_vectors_lie_as_on_the_host,
    launches_on_two_streams_are_ordered_by_their_buffers,
    a_kernel_outlives_the_stream_that_loaded_it,
    a_panic_is_reported_once_by_its_own_stream,
    a_graph_replays_kernels_and_its_stream_reports_their_panics,
);
nvrtc_compiles!(advance::source, saxpy::source::<f32>);
