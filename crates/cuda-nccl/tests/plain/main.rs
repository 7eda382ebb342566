//! The calls that two ranks make, against the test driver and a stand-in for NCCL. That proves nothing about a GPU.

use std::time::{Duration, Instant};
use std::{env, fs, thread};

use cuda_nccl::Reduction::{Max, Sum};
use cuda_nccl::cuda_driver::{Context, Stream};
use cuda_nccl::{Communicator, ErrorKind, Result};
use test_support::{Outcome, TestDriver, in_child, register, rerun, shared_library};

mod misuse;

fn main() {
    test_support::main()
}

/// Runs `work` on two ranks, each of which must then have made its `calls` of NCCL.
fn on_two(calls: [&str; 2], work: fn(Communicator, &Stream) -> Result<()>) -> Outcome {
    if !in_child() {
        let (library, log) = (
            shared_library(include_str!("stand_in.rs"), &[])?,
            tempfile::NamedTempFile::new()?,
        );
        rerun(&[
            ("MANAGED_CUDA_LIB_NCCL", &*library),
            ("CALLS", log.path()),
            ("NCCL_SOCKET_IFNAME", "lo".as_ref()),
        ])?;
        let log = fs::read_to_string(log.path())?;
        let made = |rank| {
            log.lines()
                .filter_map(|line| line.strip_prefix(rank))
                .collect::<Vec<_>>()
                .join(" ")
        };
        assert_eq!(["0 ", "1 "].map(made), calls);
        return Ok(());
    }
    let driver = TestDriver::get();
    driver.set_devices(2);
    driver.set_memory(8 << 30);
    let run = move |world: Communicator| {
        let stream = world.context().new_stream()?;
        work(world, &stream)
    };
    let ranks = Communicator::for_devices(&[Context::new(0)?, Context::new(1)?])?;
    let threads: Vec<_> = ranks
        .into_iter()
        .map(|world| thread::spawn(move || run(world)))
        .collect();
    threads
        .into_iter()
        .try_for_each(|thread| thread.join().unwrap())?;
    assert_eq!(driver.misuses(), [""; 0]);
    Ok(())
}

/// Waits until the log has this line.
fn await_call(line: &str) {
    let (log, start) = (env::var("CALLS").unwrap(), Instant::now());
    while !fs::read_to_string(&log).unwrap().contains(line) {
        assert!(start.elapsed() < Duration::from_secs(60), "no `{line}`");
        thread::sleep(Duration::from_millis(1));
    }
}

fn a_group_puts_plain_transfers_last_and_a_drop_flushes_them() -> Outcome {
    let calls = [
        "send(8,1) send(2,1) finalize destroy",
        "send(8,1) receive(8,0) receive(8,1) receive(2,0) finalize destroy",
    ];
    on_two(calls, |world, stream| {
        let (ours, mut all) = (stream.zeros::<f32>(2)?, stream.zeros::<f32>(4)?);
        let mut note = stream.zeros::<u16>(1)?;
        let group = match world.rank() {
            0 => world.group().send(&note, 1)?.gather(&ours, &mut all, 1)?,
            _ => world
                .group()
                .gather(&ours, &mut all, 1)?
                .receive(&mut note, 0)?,
        };
        group.enqueue(stream)?;
        world.broadcast(stream, &mut stream.alloc::<u8>(0)?, 0)?;
        world.synchronize(stream)
    })
}

fn a_refusal_leaves_the_communicator_usable_and_a_graph_keeps_it() -> Outcome {
    on_two(
        ["all_reduce(4,7,2) finalize destroy"; 2],
        |world, stream| {
            let (mut four, mut three) = (stream.zeros::<f32>(4)?, stream.zeros::<f32>(3)?);
            for (outcome, cause) in [
                (
                    world.all_gather(stream, &four, &mut three),
                    "holds 3 elements, but needs 2 x 4",
                ),
                (
                    world.reduce_scatter(stream, &four, &mut three, Sum),
                    "holds 4 elements, but needs 2 x 3",
                ),
                (
                    world.all_to_all(stream, &three, &mut four),
                    "holds 3 elements, but needs 2 x 2",
                ),
                (world.broadcast(stream, &mut three, 2), "no rank 2 of 2"),
                (world.send(stream, &four, world.rank()), "sends itself"),
            ] {
                let error = outcome.unwrap_err();
                assert!(error.to_string().contains(cause), "{error}");
            }
            let graph =
                stream.capture(|stream| world.all_reduce_in_place(stream, &mut four, Max))?;
            let farewell = format!("{} finalize", world.rank());
            drop(world);
            assert!(
                !fs::read_to_string(env::var("CALLS").unwrap())
                    .unwrap()
                    .contains(&farewell)
            );
            graph.launch(stream)
        },
    )
}

fn a_disagreement_never_reaches_nccl() -> Outcome {
    on_two(["abort"; 2], |world, stream| {
        let mut elements = stream.zeros::<f32>(4 + world.rank())?;
        let error = world
            .all_reduce_in_place(stream, &mut elements, Sum)
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        assert_eq!(
            world
                .broadcast(stream, &mut elements, 0)
                .unwrap_err()
                .to_string(),
            error.to_string()
        );
        Ok(())
    })
}

fn a_call_that_stalls_ends_at_the_deadline() -> Outcome {
    on_two(["all_reduce(13,7,0) abort"; 2], |world, stream| {
        world.set_timeout(Duration::from_millis(50));
        // SAFETY: both ranks make the same call.
        unsafe { world.set_checked(false) };
        let error = world
            .all_reduce_in_place(stream, &mut stream.zeros::<f32>(13)?, Sum)
            .unwrap_err();
        let cause = "NCCL did not reach the other ranks within 50ms";
        assert!(error.to_string().ends_with(cause), "{error}");
        Ok(())
    })
}

fn the_watchdog_aborts_after_a_remote_error() -> Outcome {
    on_two(["abort", "all_reduce(14,7,0) abort"], |world, stream| {
        if world.rank() == 0 {
            // Its last words would be seen before NCCL's error.
            await_call("1 abort");
            world.abort();
            return Ok(());
        }
        // SAFETY: the peer makes no call.
        unsafe { world.set_checked(false) };
        // The watchdog may have seen the error by the time that this returns.
        let _ = world.all_reduce_in_place(stream, &mut stream.zeros::<f32>(14)?, Sum);
        let start = Instant::now();
        while world.check().is_ok() && start.elapsed() < Duration::from_secs(60) {
            thread::sleep(Duration::from_millis(1));
        }
        assert_eq!(world.check().unwrap_err().library_code(), Some(6));
        Ok(())
    })
}

fn a_split_is_a_communicator_of_its_own() -> Outcome {
    on_two(["finalize destroy finalize destroy"; 2], |world, _| {
        let reversed = world.split(0, -(world.rank() as i64))?;
        assert_eq!((reversed.rank(), reversed.size()), (1 - world.rank(), 2));
        // Both of the first pair have ended before either of the second does.
        drop(reversed);
        let stream = world.context().new_stream()?;
        world.broadcast(&stream, &mut stream.alloc::<u8>(0)?, 0)
    })
}

register!(
    needs: [TestDriver];
    a_group_puts_plain_transfers_last_and_a_drop_flushes_them,
    a_refusal_leaves_the_communicator_usable_and_a_graph_keeps_it,
    a_disagreement_never_reaches_nccl,
    a_call_that_stalls_ends_at_the_deadline,
    the_watchdog_aborts_after_a_remote_error,
    a_split_is_a_communicator_of_its_own,
);
