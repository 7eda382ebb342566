//! Solves Poisson's equation, ∇²u = f, on a periodic cube that is split across ranks: by FFT, and by
//! Jacobi sweeps. Both are checked against what they must give exactly.
//!
//! As threads: `cargo run --release --features sharded --example sharded_poisson -- --ranks 4`
//!
//! As processes, one for each GPU: `NCCL_SOCKET_IFNAME=lo mpirun -n 4 target/release/examples/sharded_poisson`

use std::error::Error;
use std::f64::consts::TAU;
use std::time::Instant;

use clap::Parser;
use managed_cuda::array::{Boundary, Complex};
use managed_cuda::nccl::Rendezvous;
use managed_cuda::prelude::*;
use managed_cuda::sharded::{Ranks, Result, Sharded};
use support::say;

/// How many times the solution repeats along each axis.
const WAVES: [f64; 3] = [1.0, 2.0, 3.0];
const TOLERANCE: f64 = 1e-9;

#[derive(Parser)]
#[command(about = "Solves a 3-D Poisson problem on arrays that are split across ranks")]
struct Options {
    /// Devices, which the ranks take in turn, such as cpu or cuda:0,cuda:1 [default: auto; under a
    /// launcher, the GPU of the local rank]
    #[arg(long, value_delimiter = ',')]
    device: Vec<ArrayDevice>,
    /// The number of ranks in this process; a launcher sets its own
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    ranks: u8,
    /// The points along each edge
    #[arg(long, default_value_t = 64, value_parser = clap::value_parser!(u16).range(8..))]
    side: u16,
    /// The number of Jacobi sweeps
    #[arg(long, default_value_t = 200)]
    sweeps: u32,
}

/// The sum over the three axes of `term`, which is a row. It is lazy, so no rank stores the cube.
fn cube(term: impl Fn(usize) -> Array<f64>) -> Result<Array<f64>> {
    let rows = Array::meshgrid([&term(0), &term(1), &term(2)])?;
    Ok(&rows[0] + &rows[1] + &rows[2])
}

/// The seven-point Laplacian multiplies each frequency by a number, so this divides by it.
fn by_fft(source: &Sharded<f64>) -> Result<Sharded<f64>> {
    let side = source.shape()[0];
    let angles = Array::<f64>::fftfreq(source.ranks().device(), side, 1.0 / TAU)?;
    let factors = cube(|_| angles.cos() * 2.0 - 2.0)?.slice_axis(2, ..side / 2 + 1)?;
    // The equation leaves the mean open; this sets it to zero.
    let inverse = factors.equal(0.0)?.select(0.0, factors.recip())?;
    let spectrum: Sharded<Complex<f64>> = source.rfft([0, 1, 2])?;
    spectrum
        .zip_shards(&inverse, |a, b| a.try_mul(b))?
        .irfft([0, 1, 2], side)
}

/// Each sweep sends one plane to each neighbour.
fn by_jacobi(source: &Sharded<f64>, sweeps: u32) -> Result<Sharded<f64>> {
    let mut field = Sharded::<f64>::zeros(source.ranks(), source.shape(), 0)?;
    for _ in 0..sweeps {
        let neighbours = field.with_halo(1, Boundary::Wrap, |u| {
            (0..3).try_fold(u.zeros_like(), |sum, axis| {
                Ok(sum + u.roll(axis, 1)? + u.roll(axis, -1)?)
            })
        })?;
        field = ((neighbours - source) / 6.0).eval()?;
    }
    Ok(field)
}

/// Returns the larger error of the two methods.
fn solve(ranks: &Ranks, options: &Options) -> Result<f64> {
    let side = usize::from(options.side);
    let step = TAU / side as f64;
    let points = Array::arange(ranks.device(), 0.0, side as f64, 1.0)? * step;
    let exact = Sharded::from_whole(ranks, &cube(|axis| &points * WAVES[axis])?.sin(), 0)?;
    // A plane wave is an eigenvector of the Laplacian, and so of a sweep.
    let damping = WAVES.iter().map(|waves| (waves * step).cos()).sum::<f64>() / 3.0;
    let source = (&exact * (6.0 * damping - 6.0)).eval()?;
    if ranks.rank() == 0 {
        say!(
            "{side}³ points on {}; ranks: {}",
            ranks.device(),
            ranks.size()
        );
    }

    let check = |name: &str,
                 share: f64,
                 method: &dyn Fn() -> Result<Sharded<f64>>|
     -> Result<f64> {
        let (clock, before) = (Instant::now(), ranks.bytes_sent());
        let solution = method()?.eval()?;
        ranks.synchronize()?;
        let (time, sent) = (clock.elapsed(), ranks.bytes_sent() - before);
        let error = (solution - &exact * share)
            .map_shards(|a| Ok(a.abs()))?
            .max()?
            .item()?;
        if ranks.rank() == 0 {
            say!(
                "{name}: error {error:.1e}, in {time:.1?} with compiling; rank 0 sent {sent} bytes"
            );
        }
        Ok(if error.is_nan() { f64::INFINITY } else { error })
    };
    let fft = check("FFT", 1.0, &|| by_fft(&source))?;
    let share = 1.0 - damping.powf(options.sweeps.into());
    let name = format!(
        "{} sweeps, which reach {:.1}% of the solution",
        options.sweeps,
        100.0 * share
    );
    Ok(fft.max(check(&name, share, &|| by_jacobi(&source, options.sweeps))?))
}

fn main() -> std::result::Result<(), Box<dyn Error>> {
    let (options, launcher) = (Options::parse(), Rendezvous::from_env()?);
    let device = |rank: usize| match options.device.len() {
        0 if launcher.size() > 1 => ArrayDevice::cuda(rank),
        0 => ArrayDevice::best(),
        count => Ok(options.device[rank % count].clone()),
    };
    let error = match (launcher.size(), options.ranks.into()) {
        (1, threads) => {
            let devices = (0..threads).map(device).collect::<Result<Vec<_>, _>>()?;
            Ranks::run(&devices, |ranks| solve(ranks, &options))?[0]
        }
        (_, 1) => solve(
            &Ranks::connect(&launcher, &device(launcher.local_rank())?)?,
            &options,
        )?,
        _ => return Err("a launcher sets the number of ranks, so leave out --ranks".into()),
    };
    if error > TOLERANCE {
        return Err(format!("the error is {error:e}, above {TOLERANCE:e}").into());
    }
    Ok(())
}
