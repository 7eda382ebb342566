//! Sharded arrays over real NCCL, and across kinds of device, against the single array on the CPU.

#[path = "../support/compare.rs"]
mod compare;
#[path = "../../../cuda-nccl/tests/gpu/job.rs"]
mod job;

use std::net::TcpListener;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, io};

use cuda_sharded::cuda_array::{Array, ArrayDevice, Boundary};
use cuda_sharded::cuda_nccl::Rendezvous;
use cuda_sharded::{ErrorKind, Ranks, Result, Sharded};
use test_support::{Outcome, in_child, register, skip};

use crate::compare::{close, same};

fn main() {
    test_support::main()
}

/// On two to four ranks the first axis is uneven, and on more than two the last leaves a shard empty.
const SHAPE: [usize; 3] = [7, 6, 2];

fn every_kind_of_exchange(ranks: &Ranks) -> Result<()> {
    let whole = Array::<f64>::uniform(&ArrayDevice::cpu(), SHAPE, 1)?;
    let a = Sharded::<f64>::uniform(ranks, SHAPE, 0, 1)?.eval()?;
    same(&a.reshard(2)?, &whole);
    let stencil = |a: &Array<f64>| Ok(a.roll(0, 1)? - a.roll(0, -1)?);
    same(&a.with_halo(1, Boundary::Wrap, stencil)?, &stencil(&whole)?);
    same(&a.roll(0, 3)?, &whole.roll(0, 3)?);
    let mirror = Boundary::Mirror;
    same(
        &a.maximum_filter(2, mirror)?,
        &whole.maximum_filter(2, mirror)?,
    );
    close(&a.sum()?, &whole.sum(..)?, "sum");
    let spectrum = a.rfft([0, 1])?;
    same(&spectrum, &whole.rfft([0, 1])?);
    same(&spectrum.irfft([0, 1], SHAPE[1])?, &whole);

    let gathered = a.gather(0)?;
    (gathered.iter()).for_each(|found| close(found, &whole, "gather"));
    same(
        &Sharded::scatter(ranks, SHAPE, 0, gathered.as_ref(), 0)?,
        &whole,
    );

    let (matrix, expected) = (a.sum_over([1])?, whole.sum(1)?);
    let (turned, expected_turned) = (matrix.permute([1, 0])?, expected.transpose());
    same(
        &matrix.matmul(&turned)?,
        &expected.matmul(&expected_turned)?,
    );
    same(
        &turned.matmul(&matrix)?,
        &expected_turned.matmul(&expected)?,
    );

    // The ranks agree on a name by taking the least.
    let id = Sharded::full(ranks, [ranks.size()], 0, std::process::id())?
        .min()?
        .item()?;
    let path = env::temp_dir().join(format!("cuda-sharded-{id}.npy"));
    a.save_npy(&path)?;
    same(&Sharded::load_npy(ranks, &path, 1)?, &whole);
    if ranks.rank() == 0 {
        fs::remove_file(path).unwrap();
    }
    Ok(())
}

/// The most memory that a stencil and a transform take from this rank's pool, in shards.
fn peak_in_shards(ranks: &Ranks) -> Result<f64> {
    const CUBE: [usize; 3] = [96, 96, 64];
    let pool = ranks.device().stream().unwrap().context().pool();
    // An array of a new size frees the spare buffers, which would hide allocations.
    let _new = Array::<u8>::zeros(ranks.device(), [100_000 + ranks.size()])?.eval()?;
    ranks.synchronize()?;
    pool.reset_peak();
    let before = pool.usage()?.used;
    let a = Sharded::<f64>::uniform(ranks, CUBE, 0, 1)?.eval()?;
    let a = (a.with_halo(1, Boundary::Wrap, |a| Ok(a.roll(0, 1)? + a))?).eval()?;
    let shard = 8 * a.len() / ranks.size();
    a.rfft([0, 1, 2])?
        .irfft([0, 1, 2], CUBE[2])?
        .sum()?
        .compute()?;
    Ok((pool.usage()?.peak - before) as f64 / shard as f64)
}

/// Four processes, which also split into three and one, and into two pairs.
fn one_to_four_ranks_over_nccl_match_the_single_array() -> Outcome {
    job::on_ranks(4, |world, _| {
        let (device, rank) = (ArrayDevice::cuda(0)?, world.rank() as u32);
        for communicator in [world.split(rank / 3, 0)?, world.split(rank / 2, 0)?, world] {
            let ranks = Ranks::from_communicator(communicator, &device)?;
            every_kind_of_exchange(&ranks)?;
            let peak = peak_in_shards(&ranks)?;
            println!("{ranks:?} is right, and held {peak:.2} shards");
            assert!(peak < 7.0);
        }
        Ok(())
    })
}

fn ranks_that_torchrun_starts_match_the_single_array() -> Outcome {
    if in_child() {
        let ranks = Ranks::connect(&Rendezvous::from_env()?, &ArrayDevice::cuda(0)?)?;
        assert_eq!(ranks.size(), 2);
        return Ok(every_kind_of_exchange(&ranks)?);
    }
    let (rank, port) = (job::on_loopback(), free_pair_of_ports()?);
    let mut torchrun = Command::new("torchrun");
    for (name, value) in rank.get_envs() {
        match value {
            Some(value) => torchrun.env(name, value),
            None => torchrun.env_remove(name),
        };
    }
    let launched = torchrun
        .args([
            "--no-python",
            "--nproc-per-node=2",
            "--master-addr=127.0.0.1",
        ])
        .arg(format!("--master-port={port}"))
        .args(["sh", "-c", r#"NCCL_HOSTID=rank$RANK exec "$0""#])
        .arg(rank.get_program())
        .output();
    match launched {
        Err(error) if error.kind() == io::ErrorKind::NotFound => skip("torchrun is not on PATH"),
        Ok(output) if output.status.success() => Ok(()),
        launched => Err(String::from_utf8_lossy(&launched?.stderr).into()),
    }
}

/// One for `torchrun`, and the next for the ranks.
fn free_pair_of_ports() -> io::Result<u16> {
    loop {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        if port < u16::MAX && TcpListener::bind(("127.0.0.1", port + 1)).is_ok() {
            return Ok(port);
        }
    }
}

fn a_rank_that_is_killed_in_mid_run_fails_the_others() -> Outcome {
    job::on_ranks(3, |world, _| {
        world.set_timeout(Duration::MAX);
        let ranks = Ranks::from_communicator(world, &ArrayDevice::cuda(0)?)?;
        let mut field = Sharded::<f32>::uniform(&ranks, [48, 64], 0, 1)?;
        let (mut sweeps, mut last) = (0, Instant::now());
        let error = loop {
            // Its exchanges are still on the GPU.
            if ranks.rank() == 2 && sweeps == 10 {
                job::die();
            }
            match field.roll(0, 1).and_then(|moved| (moved + &field).eval()) {
                Ok(next) => (field, sweeps, last) = (next, sweeps + 1, Instant::now()),
                Err(error) => break error,
            }
        };
        println!("after {sweeps} sweeps and {:?}: {error}", last.elapsed());
        assert_eq!(error.kind(), ErrorKind::Io);
        assert!(error.to_string().contains("rank 2 has died"), "{error}");
        assert!(field.sum().is_err());

        let device = ranks.device().clone();
        drop((field, ranks));
        // This reports an exchange that was cut short, if there was one.
        let _ = device.synchronize();
        assert_eq!(Array::full(&device, [3], 2u8)?.sum(..)?.item()?, 6);
        Ok(())
    })
}

fn threads_on_the_gpu_and_the_cpu_match_the_single_array() -> Outcome {
    let devices = [
        ArrayDevice::cpu(),
        ArrayDevice::cuda(0)?,
        ArrayDevice::cpu(),
    ];
    Ranks::run(&devices, every_kind_of_exchange)?;
    Ok(())
}

register!(needs: [Gpu, Nvrtc, Cufft, Nccl]; one_to_four_ranks_over_nccl_match_the_single_array);
register!(needs: [Gpu, Nvrtc, Cufft, Nccl], heavy; ranks_that_torchrun_starts_match_the_single_array);
register!(needs: [Gpu, Nvrtc, Nccl]; a_rank_that_is_killed_in_mid_run_fails_the_others);
register!(needs: [Gpu, Nvrtc, Cufft]; threads_on_the_gpu_and_the_cpu_match_the_single_array);
