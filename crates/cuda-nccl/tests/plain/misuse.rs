//! Safe code that would make the ranks' kernels differ, or trust one that was cut short.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use cuda_nccl::Reduction::Sum;
use cuda_nccl::cuda_driver::GraphBuilder;
use cuda_nccl::{ErrorKind, Result};
use test_support::{Outcome, TestDriver, register};

use crate::on_two;

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, cause: &str) {
    let error = outcome.err().expect(cause).to_string();
    assert!(error.contains(cause), "{error}");
}

fn replays_in_another_order_are_refused() -> Outcome {
    let calls = "all_reduce(4,7,0) all_reduce(5,7,0) abort";
    on_two([calls; 2], |world, stream| {
        let sum = |len| {
            let mut elements = stream.zeros::<f32>(len)?;
            stream.capture(|stream| world.all_reduce_in_place(stream, &mut elements, Sum))
        };
        let graphs = [sum(4)?, sum(5)?];
        graphs.iter().try_for_each(|graph| graph.launch(stream))?;
        let nested = stream.capture(|stream| graphs[0].launch(stream));
        assert_fails(nested, "cannot be part of another");
        let child = GraphBuilder::new(stream.context())?.add_child(&graphs[0]);
        assert_fails(child, "cannot be part of another");

        let cause = "a replay of all_reduce (Sum) of 5 f32";
        assert_fails(graphs[world.rank()].launch(stream), cause);
        assert_fails(graphs[0].launch(stream), cause);
        Ok(())
    })
}

fn replays_of_two_captures_that_are_alike_are_refused() -> Outcome {
    let calls = "all_reduce(4,7,0) all_reduce(4,7,0) abort";
    on_two([calls; 2], |world, stream| {
        let sum = || {
            let mut elements = stream.zeros::<f32>(4)?;
            stream.capture(|stream| world.all_reduce_in_place(stream, &mut elements, Sum))
        };
        let graphs = [sum()?, sum()?];
        assert_fails(graphs[world.rank()].launch(stream), "captured group 2");
        Ok(())
    })
}

fn a_captured_call_does_not_meet_one_that_runs() -> Outcome {
    on_two(["abort"; 2], |world, stream| {
        let mut elements = stream.zeros::<f32>(4)?;
        let mut sum = |stream: &_| world.all_reduce_in_place(stream, &mut elements, Sum);
        let outcome = match world.rank() {
            0 => sum(stream),
            _ => stream.capture(sum).map(drop),
        };
        assert_fails(outcome, "4 f32 in a capture");
        Ok(())
    })
}

fn types_of_one_name_and_two_sizes_disagree() -> Outcome {
    on_two(["abort"; 2], |world, stream| {
        macro_rules! broadcast {
            ($bytes:literal) => {{
                #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
                #[repr(C)]
                struct Record([u8; $bytes]);
                world.broadcast(stream, &mut stream.zeros::<Record>(2)?, 0)
            }};
        }
        let outcome = match world.rank() {
            0 => broadcast!(4),
            _ => broadcast!(4096),
        };
        assert_fails(outcome, "Record (8192 bytes)");
        Ok(())
    })
}

fn work_that_waits_for_a_lost_rank_is_cut_short_and_its_download_fails() -> Outcome {
    on_two(
        ["send(4,1) abort", "receive(4,0) abort"],
        |world, stream| {
            let (driver, mut value) = (TestDriver::get(), stream.zeros::<f32>(1)?);
            if world.rank() == 1 {
                world.receive(stream, &mut value, 0)?;
                // Rank 0 has enqueued its send once this has been compared.
                world.broadcast(stream, &mut stream.alloc::<u8>(0)?, 0)?;
                world.abort();
                return Ok(());
            }
            world.set_timeout(Duration::MAX);
            driver.stall_callbacks(true);
            stream.enqueue_callback(|| ())?;
            world.send(stream, &value, 1)?;
            let _ = world.broadcast(stream, &mut stream.alloc::<u8>(0)?, 0);
            let cause = "rank 1 has failed: the communicator was aborted";
            assert_fails(world.synchronize(stream), cause);
            crate::await_call("0 abort");
            driver.stall_callbacks(false);
            assert_fails(stream.download(&value), cause);
            stream.download(&value).map(drop)
        },
    )
}

fn calls_in_a_callback_are_refused_and_break_nothing() -> Outcome {
    on_two(["finalize destroy"; 2], |world, stream| {
        let (world, (sender, receiver)) = (Arc::new(world), mpsc::channel());
        let (inner, inner_stream) = (world.clone(), stream.clone());
        stream.enqueue_callback(move || {
            let errors = [
                inner.synchronize(&inner_stream).err(),
                inner.split(0, 0).err(),
            ];
            drop(inner);
            sender
                .send(errors.map(|error| Some(error?.kind())))
                .unwrap();
        })?;
        stream.synchronize()?;
        assert_eq!(receiver.recv().unwrap(), [Some(ErrorKind::Unsupported); 2]);
        world.broadcast(stream, &mut stream.alloc::<u8>(0)?, 0)
    })
}

fn a_rank_that_panics_leaves_in_order() -> Outcome {
    on_two(["abort", "finalize destroy"], |world, stream| {
        if world.rank() == 1 {
            let work = move || assert_eq!(world.rank(), 0, "on purpose");
            assert!(thread::spawn(work).join().is_err());
            return Ok(());
        }
        let outcome = world.all_reduce_in_place(stream, &mut stream.zeros::<f32>(4)?, Sum);
        assert_fails(outcome, "rank 1 has dropped its communicator");
        Ok(())
    })
}

#[cfg(unix)]
fn an_exit_ends_a_communicator_as_a_drop_does() -> Outcome {
    on_two(["finalize destroy"; 2], |world, stream| {
        world.broadcast(stream, &mut stream.alloc::<u8>(0)?, 0)?;
        match world.rank() {
            0 => std::process::exit(0),
            _ => loop {
                thread::park()
            },
        }
    })
}

#[cfg(unix)]
fn the_child_of_a_fork_cannot_break_its_parent() -> Outcome {
    on_two(["finalize destroy"; 2], |world, stream| {
        // SAFETY: the child is refused before it takes any lock, and ends without unwinding.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                let is_refused = world.synchronize(stream).is_err() && world.split(0, 0).is_err();
                world.abort();
                drop(world);
                libc::_exit(i32::from(!is_refused));
            }
            let mut status = -1;
            libc::waitpid(child, &mut status, 0);
            assert_eq!(status, 0);
        }
        world.broadcast(stream, &mut stream.alloc::<u8>(0)?, 0)
    })
}

fn a_full_pool_makes_room_before_nccl_first_takes_a_route() -> Outcome {
    let calls = "all_reduce(4,7,0) all_reduce(4,7,0) finalize destroy";
    on_two([calls; 2], |world, stream| {
        let (driver, mut elements) = (TestDriver::get(), stream.zeros::<f32>(4)?);
        let mut trims_in_a_sum = || -> Result<_> {
            // Only one rank reads the driver's list, while the other waits here.
            world.broadcast(stream, &mut stream.alloc::<u8>(0)?, 0)?;
            world.all_reduce_in_place(stream, &mut elements, Sum)?;
            world.broadcast(stream, &mut stream.alloc::<u8>(0)?, 0)?;
            let calls = (world.rank() == 0).then(|| driver.calls());
            Ok(calls.map(|calls| calls.iter().filter(|it| it.contains("TrimTo")).count()))
        };
        driver.set_memory(1 << 30);
        if let [Some(first), Some(second)] = [trims_in_a_sum()?, trims_in_a_sum()?] {
            // Each rank also trims as it starts.
            assert_eq!([first, second], [4, 0]);
        }
        Ok(())
    })
}

#[cfg(unix)]
register!(
    needs: [TestDriver];
    an_exit_ends_a_communicator_as_a_drop_does,
    the_child_of_a_fork_cannot_break_its_parent,
);
register!(
    needs: [TestDriver];
    replays_in_another_order_are_refused,
    replays_of_two_captures_that_are_alike_are_refused,
    a_captured_call_does_not_meet_one_that_runs,
    types_of_one_name_and_two_sizes_disagree,
    work_that_waits_for_a_lost_rank_is_cut_short_and_its_download_fails,
    calls_in_a_callback_are_refused_and_break_nothing,
    a_rank_that_panics_leaves_in_order,
    a_full_pool_makes_room_before_nccl_first_takes_a_route,
);
