//! Each operation against sums and lists made on the host.

use std::slice;

use cuda_nccl::cuda_driver::Stream;
use cuda_nccl::cuda_driver::types::half::{bf16, f16};
use cuda_nccl::{Communicator, ErrorKind, Reduction};
use test_support::{Outcome, register};

use crate::job::on_ranks;

/// Rank `rank`'s input: two elements for each rank.
fn input(rank: usize, size: usize) -> Vec<i32> {
    (0..2 * size).map(|i| (10 * rank + i + 1) as i32).collect()
}

fn combined(size: usize, combine: fn(i32, i32) -> i32) -> Vec<i32> {
    let column = |i| {
        (0..size)
            .map(|rank| input(rank, size)[i])
            .reduce(combine)
            .unwrap()
    };
    (0..2 * size).map(column).collect()
}

fn reductions(world: &Communicator, stream: &Stream) -> Outcome {
    let (rank, size) = (world.rank(), world.size());
    let ours = stream.upload(&input(rank, size))?;
    let sums = combined(size, |a, b| a + b);
    let mut output = stream.zeros(2 * size)?;
    for (reduction, expected) in [
        (Reduction::Sum, sums.clone()),
        (Reduction::Product, combined(size, |a, b| a * b)),
        (Reduction::Min, combined(size, i32::min)),
        (Reduction::Max, combined(size, i32::max)),
    ] {
        world.all_reduce(stream, &ours, &mut output, reduction)?;
        assert_eq!(stream.download(&output)?, expected, "{reduction:?}");
    }
    let mut mean = stream.upload(&[rank as f64])?;
    world.all_reduce_in_place(stream, &mut mean, Reduction::Average)?;
    assert!((stream.download(&mean)?[0] - (size - 1) as f64 / 2.0).abs() < 1e-12);

    let mut part = stream.zeros(2)?;
    world.reduce_scatter(stream, &ours, &mut part, Reduction::Sum)?;
    assert_eq!(stream.download(&part)?, sums[2 * rank..][..2]);

    let len = if rank == size - 1 { 2 * size } else { 0 };
    let mut at_root = stream.zeros(len)?;
    world.reduce(stream, &ours, &mut at_root, Reduction::Sum, size - 1)?;
    assert_eq!(stream.download(&at_root)?, sums[..len]);
    Ok(world.synchronize(stream)?)
}

/// The greatest tells signed from unsigned, and the sum a float from an integer of its size.
fn every_type(world: &Communicator, stream: &Stream) -> Outcome {
    macro_rules! check {
        ($($convert:expr),*) => {$(
            let inputs = [100.0f32, -3.0, 2.0];
            for (reduction, expected) in [(Reduction::Sum, 99.0), (Reduction::Max, 100.0)] {
                let mut value = stream.upload(&[$convert(inputs[world.rank()])])?;
                world.all_reduce_in_place(stream, &mut value, reduction)?;
                let wrapped = $convert(-3.0);
                let is_unsigned = reduction == Reduction::Max && wrapped > $convert(0.0);
                let expected = if is_unsigned { wrapped } else { $convert(expected) };
                assert_eq!(stream.download(&value)?, [expected], "{reduction:?}");
            }
        )*};
    }
    check!(|x: f32| x as i8, |x: f32| x as i32, |x: f32| x as i64);
    check!(
        |x: f32| x as i8 as u8,
        |x: f32| x as i32 as u32,
        |x: f32| x as i64 as u64
    );
    check!(f16::from_f32, bf16::from_f32, f32::from, f64::from);
    Ok(())
}

fn movements(world: &Communicator, stream: &Stream) -> Outcome {
    let (rank, size, root) = (world.rank(), world.size(), world.size() - 1);
    let ours = stream.upload(&input(rank, size))?;
    let all: Vec<_> = (0..size).flat_map(|peer| input(peer, size)).collect();
    let mut joined = stream.zeros(all.len())?;
    world.all_gather(stream, &ours, &mut joined)?;
    assert_eq!(stream.download(&joined)?, all);

    let len = if rank == root { all.len() } else { 0 };
    let mut at_root = stream.zeros(len)?;
    world.gather(stream, &ours, &mut at_root, root)?;
    assert_eq!(stream.download(&at_root)?, all[..len]);
    let mut output = stream.zeros(2 * size)?;
    world.scatter(stream, &at_root, &mut output, root)?;
    assert_eq!(stream.download(&output)?, input(rank, size));
    world.broadcast(stream, &mut output, root)?;
    assert_eq!(stream.download(&output)?, input(root, size));

    world.all_to_all(stream, &ours, &mut output)?;
    let parts = (0..size).flat_map(|peer| input(peer, size)[2 * rank..][..2].to_vec());
    assert_eq!(stream.download(&output)?, parts.collect::<Vec<_>>());

    let (next, previous) = ((rank + 1) % size, (rank + size - 1) % size);
    (world
        .group()
        .send(&ours, next)?
        .receive(&mut output, previous)?)
    .enqueue(stream)?;
    // Another stream must wait for the receive by itself.
    assert_eq!(
        stream.context().new_stream()?.download(&output)?,
        input(previous, size)
    );
    world.broadcast(stream, &mut stream.alloc::<u8>(0)?, 0)?;
    Ok(world.synchronize(stream)?)
}

fn three_ranks_run_every_operation_and_split() -> Outcome {
    on_ranks(3, |world, stream| {
        reductions(&world, stream)?;
        every_type(&world, stream)?;
        movements(&world, stream)?;
        let part = world.split(world.rank() as u32 % 2, -(world.rank() as i64))?;
        assert_eq!(
            (part.rank(), part.size()),
            [(1, 2), (0, 1), (0, 2)][world.rank()]
        );
        reductions(&part, stream)
    })
}

fn one_device_runs_every_operation_and_survives_refusals() -> Outcome {
    on_ranks(1, |_, stream| {
        let context = stream.context();
        assert!(Communicator::for_devices(&[context.clone(), context.clone()]).is_err());
        let world = Communicator::for_devices(slice::from_ref(context))?.remove(0);
        let (four, mut three) = (stream.zeros::<f32>(4)?, stream.zeros::<f32>(3)?);
        for (outcome, cause) in [
            (
                world.all_gather(stream, &four, &mut three),
                "holds 3 elements, but needs 1 x 4",
            ),
            (world.broadcast(stream, &mut three, 1), "no rank 1 of 1"),
            (world.send(stream, &four, 0), "sends itself"),
        ] {
            let error = outcome.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidArgument);
            assert!(error.to_string().contains(cause), "{error}");
        }
        reductions(&world, stream)?;
        movements(&world, stream)
    })
}

fn a_graph_replays_a_collective_if_the_ranks_agree() -> Outcome {
    on_ranks(2, |world, stream| {
        let mut value = stream.upload(&[world.rank() as u32 + 1])?;
        world.all_reduce_in_place(stream, &mut value, Reduction::Sum)?;
        world.synchronize(stream)?;
        let graph = stream
            .capture(|stream| world.all_reduce_in_place(stream, &mut value, Reduction::Sum))?;
        for _ in 0..3 {
            graph.launch(stream)?;
        }
        world.synchronize(stream)?;
        assert_eq!(stream.download(&value)?, [3 * 8]);

        let mut wide = stream.zeros::<u32>(1 << 16)?;
        let other = stream.capture(|stream| world.broadcast(stream, &mut wide, 0))?;
        let error = [&graph, &other][world.rank()].launch(stream).unwrap_err();
        assert!(
            error.to_string().contains("a replay of broadcast"),
            "{error}"
        );
        Ok(())
    })
}

register!(needs: [Gpu, Nccl]; three_ranks_run_every_operation_and_split);
register!(needs: [Gpu, Nccl]; one_device_runs_every_operation_and_survives_refusals);
register!(needs: [Gpu, Nccl]; a_graph_replays_a_collective_if_the_ranks_agree);
