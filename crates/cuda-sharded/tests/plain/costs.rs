//! The bytes that ranks send and hold, and the kernels that one rank runs.

use std::alloc::{GlobalAlloc, Layout, System};
use std::env;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cuda_sharded::cuda_array::{Array, ArrayDevice, Boundary};
use cuda_sharded::{Ranks, Result, Sharded};
use test_support::{Outcome, in_child, rerun};

use crate::on;

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);
static LARGEST: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(
            LIVE.fetch_add(layout.size(), Relaxed) + layout.size(),
            Relaxed,
        );
        LARGEST.fetch_max(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Each number of ranks gets a process, in which nothing else allocates.
#[test]
fn memory_for_each_rank_falls_as_one_over_the_ranks() -> Outcome {
    const SHAPE: [usize; 2] = [512, 256];
    if !in_child() {
        for size in ["2", "4", "8"] {
            print!("{}", rerun(&[("RANKS", size), ("RAYON_NUM_THREADS", "1")])?);
        }
        return Ok(());
    }
    let size: usize = env::var("RANKS")?.parse()?;
    let (folder, shard) = (tempfile::tempdir()?, 8 * SHAPE[0] * SHAPE[1] / size);
    let path = folder.path().join("a.npy");
    type Operation<'a> = &'a (dyn Fn(&Sharded<f64>) -> Result<Sharded<f64>> + Sync);
    let cases: [(&str, Operation<'_>); 5] = [
        ("stencil", &|a| {
            a.with_halo(1, Boundary::Wrap, |a| Ok(a.roll(0, 1)? + a))
        }),
        ("reshard", &|a| a.reshard(1)),
        ("transform", &|a| a.rfft([0, 1])?.irfft([0, 1], SHAPE[1])),
        ("product", &|a| {
            a.slice_axis(1, 0..4)?.permute([1, 0])?.matmul(a)
        }),
        ("file", &|a| {
            a.save_npy(&path)
                .and_then(|()| Sharded::load_npy(a.ranks(), &path, 1))
        }),
    ];
    for (name, operation) in cases {
        let before = LIVE.load(Relaxed);
        PEAK.store(before, Relaxed);
        LARGEST.store(0, Relaxed);
        on(size, &|ranks| {
            let a = Sharded::<f64>::uniform(ranks, SHAPE, 0, 1)?.eval()?;
            operation(&a)?.eval()?.sum().map(drop)
        })?;
        let largest = LARGEST.load(Relaxed) as f64 / shard as f64;
        let peak = (PEAK.load(Relaxed) - before) as f64 / (size * shard) as f64;
        println!("{name} on {size} ranks, in shards: largest block {largest:.2}, peak {peak:.2}");
        assert!(largest < 1.1 && peak < 7.0, "{name}: {largest}, {peak}");
    }
    Ok(())
}

#[test]
fn no_more_is_sent_than_must_change_rank() {
    const N: u64 = 12;
    type Operation = fn(&Sharded<f64>) -> Result<()>;
    for size in 2..=4 {
        // A rank keeps one part in `size` of its shard when the axis changes.
        let moved = |elements| elements * (size - 1) / size;
        let cases: [(&str, Operation, u64); 16] = [
            ("element-wise", |a| (a * a).eval().map(drop), 0),
            ("reshard", |a| a.reshard(2).map(drop), moved(N * N * N)),
            ("gather", |a| a.gather(0).map(drop), moved(N * N * N)),
            (
                "all_gather",
                |a| a.all_gather().map(drop),
                (size - 1) * N * N * N,
            ),
            (
                "scatter",
                |a| {
                    let whole = Array::<f64>::zeros(a.ranks().device(), a.shape())?;
                    let whole = (a.ranks().rank() == 0).then_some(&whole);
                    Sharded::scatter(a.ranks(), a.shape(), 0, whole, 0).map(drop)
                },
                moved(N * N * N),
            ),
            ("roll", |a| a.roll(0, -1).map(drop), size * N * N),
            (
                "halo",
                |a| a.maximum_filter(3, Boundary::Nearest).map(drop),
                2 * (size - 1) * N * N,
            ),
            (
                "even halo",
                |a| a.maximum_filter(2, Boundary::Reflect).map(drop),
                (size - 1) * N * N,
            ),
            (
                "translate",
                |a| a.translate([1, 0, 0], 0.0).map(drop),
                (size - 1) * N * N,
            ),
            (
                "tall product",
                |a| {
                    let tall = Sharded::<f64>::uniform(a.ranks(), [600, 2], 0, 1)?;
                    tall.permute([1, 0])?.matmul(&tall).map(drop)
                },
                (size - 1) * 2 * 2,
            ),
            (
                "product with a vector",
                |a| {
                    let wide = a.sum_over([2])?.permute([1, 0])?;
                    wide.matmul_whole(&Array::zeros(a.ranks().device(), [12])?)
                        .map(drop)
                },
                (size - 1) * N,
            ),
            (
                "product with a wide matrix",
                |a| {
                    let left = Sharded::<f64>::uniform(a.ranks(), [12, 48], 0, 1)?;
                    left.matmul(&Sharded::uniform(a.ranks(), [48, 96], 1, 1)?)
                        .map(drop)
                },
                (size - 1) * N * 48 + moved(N * 96),
            ),
            (
                "sum_over",
                |a| a.sum_over([0]).map(drop),
                (size - 1) * N * N,
            ),
            ("fft", |a| a.fft([0, 1, 2]).map(drop), moved(2 * N * N * N)),
            (
                "real round trip",
                |a| a.rfft([0, 1, 2])?.irfft([0, 1, 2], 12).map(drop),
                2 * moved(2 * N * N * (N / 2 + 1)),
            ),
            (
                "matmul",
                |a| a.sum_over([2]).and_then(|m| m.matmul(&m)).map(drop),
                (size - 1) * N * N,
            ),
        ];
        for (name, operation, least) in cases {
            let sent = on(size as usize, &|ranks| {
                operation(&Sharded::uniform(ranks, [N as usize; 3], 0, 1)?)?;
                Ok(ranks.bytes_sent())
            });
            assert_eq!(
                sent.unwrap().iter().sum::<u64>(),
                8 * least,
                "{name} on {size} ranks"
            );
        }
    }
}

#[test]
fn one_rank_plans_the_kernels_of_a_plain_array() -> Result<()> {
    let ranks = Ranks::single(&ArrayDevice::cpu());
    let whole = Array::<f64>::uniform(ranks.device(), [8, 8, 8], 1)?.eval()?;
    let a = Sharded::from_fn(&ranks, [8, 8, 8], 0, |_| Ok(whole.clone()))?;
    let sharded = (a.roll(0, 1)? * 2.0 + &a).uniform_filter(3, Boundary::Wrap)?;
    let two = Array::scalar(ranks.device(), 2.0);
    let plain = (whole.roll(0, 1)? * two + &whole).uniform_filter(3, Boundary::Wrap)?;
    let sharded = sharded.rfft([0, 1, 2])?.irfft([0, 1, 2], 8)?;
    let plain = plain.rfft(..)?.irfft(..)?;
    assert_eq!(
        sharded.local().explain()?.to_string(),
        plain.explain()?.to_string()
    );
    Ok(())
}
