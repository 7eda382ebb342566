//! Ranks that disagree, fall silent, die or exit.

use std::time::{Duration, Instant};
use std::{process, thread};

use cuda_nccl::Reduction::Sum;
use cuda_nccl::cuda_driver::Stream;
use cuda_nccl::{Communicator, Result};
use test_support::{Outcome, register};

use crate::job::{die, on_ranks};

/// Connects the ranks, which NCCL does at their first operation, and turns the checks off.
///
/// # Safety
/// No two ranks go on to make calls that differ.
unsafe fn unchecked(world: &Communicator, stream: &Stream) -> Result<()> {
    world.all_reduce_in_place(stream, &mut stream.upload(&[1u32])?, Sum)?;
    world.synchronize(stream)?;
    // SAFETY: the caller's promise.
    unsafe { world.set_checked(false) };
    Ok(())
}

fn ranks_with_different_types_both_fail() -> Outcome {
    on_ranks(2, |world, stream| {
        let outcome = match world.rank() {
            0 => world.all_reduce_in_place(stream, &mut stream.zeros::<f32>(4)?, Sum),
            _ => world.all_reduce_in_place(stream, &mut stream.zeros::<i32>(4)?, Sum),
        };
        let error = outcome.unwrap_err().to_string();
        assert!(
            error.contains("4 f32") && error.contains("4 i32"),
            "{error}"
        );
        assert_eq!(world.check().unwrap_err().to_string(), error);
        Ok(())
    })
}

fn a_rank_that_dies_ends_the_kernel_that_waits_for_it() -> Outcome {
    on_ranks(2, |world, stream| {
        let mut value = stream.upload(&[1u32])?;
        // SAFETY: only one rank makes a further call.
        unsafe { unchecked(&world, stream) }?;
        if world.rank() == 1 {
            thread::sleep(Duration::from_millis(500));
            die();
        }
        world.set_timeout(Duration::MAX);
        let enqueued = world.all_reduce_in_place(stream, &mut value, Sum);
        let error = enqueued.and_then(|()| stream.download(&value)).unwrap_err();
        println!("{error}");
        assert!(error.to_string().contains("rank 1 has died"), "{error}");
        drop(world);
        assert_eq!(stream.download(&stream.upload(&[5u8])?)?, [5]);
        Ok(())
    })
}

/// The graph waits for a rank that lives, with a second communicator and a full queue behind it.
fn a_silent_rank_holds_up_no_call_and_no_drop() -> Outcome {
    on_ranks(2, |world, stream| {
        let (first, second) = (world.split(0, 0)?, world.split(0, 0)?);
        let mut value = stream.upload(&[1u32])?;
        // SAFETY: both ranks capture the same, and only one goes on.
        unsafe { unchecked(&first, stream).and_then(|()| unchecked(&second, stream)) }?;
        let graph = stream.capture(|stream| first.all_reduce_in_place(stream, &mut value, Sum))?;
        if world.rank() == 0 {
            first.set_timeout(Duration::from_secs(1));
            second.set_timeout(Duration::from_secs(1));
            let start = Instant::now();
            graph.launch(stream)?;
            while second.all_reduce_in_place(stream, &mut value, Sum).is_ok() {}
            assert!(stream.synchronize().is_err());
            assert!(graph.launch(stream).is_err());
            drop((graph, first, second));
            println!("over after {:?}", start.elapsed());
        }
        world.all_reduce_in_place(stream, &mut stream.zeros::<u8>(1)?, Sum)?;
        Ok(world.synchronize(stream)?)
    })
}

fn a_process_exits_while_its_kernel_waits() -> Outcome {
    on_ranks(2, |world, stream| {
        let mut value = stream.upload(&[1u32])?;
        // SAFETY: only one rank makes a further call.
        unsafe { unchecked(&world, stream) }?;
        match world.rank() {
            0 => world.all_reduce_in_place(stream, &mut value, Sum)?,
            _ => thread::sleep(Duration::from_millis(500)),
        }
        process::exit(0)
    })
}

register!(
    needs: [Gpu, Nccl];
    ranks_with_different_types_both_fail,
    a_rank_that_dies_ends_the_kernel_that_waits_for_it,
    a_silent_rank_holds_up_no_call_and_no_drop,
    a_process_exits_while_its_kernel_waits,
);
