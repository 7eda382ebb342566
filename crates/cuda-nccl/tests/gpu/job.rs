//! Runs the current test as several ranks on device 0, a process each, on loopback.
//!
//! NCCL refuses two ranks on one GPU unless it takes them for different hosts.

use std::net::TcpListener;
use std::process::{self, Command};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use cuda_nccl::cuda_driver::{Context, Stream};
use cuda_nccl::{Communicator, Rendezvous};
use test_support::{Outcome, in_child, rerun_command};

const LIMIT: Duration = Duration::from_secs(100);

/// Runs `work` on `size` ranks, and fails unless each ends in time, and well. The last may [`die`].
pub(crate) fn on_ranks(size: usize, work: fn(Communicator, &Stream) -> Outcome) -> Outcome {
    if in_child() {
        let stream = Context::new(0)?.new_stream()?;
        let rendezvous = Rendezvous::from_env()?.timeout(LIMIT / 2);
        return work(rendezvous.connect(stream.context())?, &stream);
    }
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
    let start = Instant::now();
    let mut ranks: Vec<_> = (0..size)
        .map(|rank| command(rank, size, &address).spawn())
        .collect();
    let mut failures = Vec::new();
    for (rank, child) in ranks.iter_mut().enumerate() {
        let Ok(child) = child else {
            failures.push(format!("rank {rank} did not start: {child:?}"));
            continue;
        };
        while child.try_wait()?.is_none() && start.elapsed() < LIMIT {
            thread::sleep(Duration::from_millis(10));
        }
        let is_in_time = child.try_wait()?.is_some();
        child.kill()?;
        let status = child.wait()?;
        if !(is_in_time
            && (status.success()
                || (rank > 0 && rank == size - 1 && status.to_string().contains("SIGKILL"))))
        {
            failures.push(format!(
                "rank {rank} ended with {status} after {:?}",
                start.elapsed()
            ));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
    Ok(())
}

/// Ends this rank as a scheduler would, with no chance to clean up.
pub(crate) fn die() -> ! {
    let kill = format!("kill -9 {}; sleep 1", process::id());
    let status = Command::new("sh").args(["-c", &kill]).status();
    panic!("the rank was not killed: {status:?}")
}

fn command(rank: usize, size: usize, address: &str) -> Command {
    let mut command = on_loopback();
    command.stdout(io::stderr()).envs([
        ("RANK", &*rank.to_string()),
        ("WORLD_SIZE", &size.to_string()),
        ("MANAGED_CUDA_RENDEZVOUS", address),
        ("NCCL_HOSTID", &format!("rank{rank}")),
    ]);
    command
}

/// The current test again, with NCCL kept to sockets on loopback.
pub(crate) fn on_loopback() -> Command {
    let mut command = rerun_command();
    command.envs([
        (
            "NCCL_DEBUG",
            env::var("NCCL_DEBUG").as_deref().unwrap_or("WARN"),
        ),
        ("NCCL_SOCKET_IFNAME", "=lo"),
        ("NCCL_NET", "Socket"),
        ("NCCL_NET_PLUGIN", "none"),
        ("NCCL_IB_DISABLE", "1"),
        ("NCCL_RAS_ENABLE", "0"),
    ]);
    command
}
