//! Ranks that disagree or die.

use std::process::{self, Command};
use std::time::{Duration, Instant};

use cuda_nccl::Reduction::Sum;
use test_support::{Outcome, register};

use crate::job::on_ranks;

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
        world.all_reduce_in_place(stream, &mut value, Sum)?;
        world.synchronize(stream)?;
        if world.rank() == 1 {
            let kill = format!("sleep 0.3; kill -9 {}; sleep 1", process::id());
            Command::new("sh").args(["-c", &kill]).status()?;
            return Err("the rank was not killed".into());
        }
        world.set_timeout(Duration::from_secs(1));
        // SAFETY: the peer makes no further call, so none differs.
        unsafe { world.set_checked(false) };
        let start = Instant::now();
        let enqueued = world.all_reduce_in_place(stream, &mut value, Sum);
        // This wait knows nothing of the communicator, so only the watchdog can end it.
        stream.synchronize()?;
        assert!(enqueued.and(world.check()).is_err());
        drop(world);
        assert!(start.elapsed() < Duration::from_secs(15));
        assert_eq!(stream.download(&stream.upload(&[5u8])?)?, [5]);
        Ok(())
    })
}

register!(needs: [Gpu, Nccl]; ranks_with_different_types_both_fail);
register!(needs: [Gpu, Nccl]; a_rank_that_dies_ends_the_kernel_that_waits_for_it);
