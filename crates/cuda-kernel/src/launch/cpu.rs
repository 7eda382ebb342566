//! Runs a kernel's own function on the host.

use std::any::Any;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rayon::prelude::*;
use smallvec::SmallVec;

use super::domain::{Domain, Grid};
use super::list::List;
use super::parameters::{Parameters, Reads, Writes};
use super::{Definition, Launcher, report, sealed};
use crate::{Block, Error, Result, Thread};

/// How many jobs each of rayon's threads gets, so that uneven blocks even out.
const JOBS_PER_THREAD: usize = 16;

/// Launches kernels on the host, with slices. It calls the very function that you wrote, so
/// breakpoints, coverage and backtraces work in it.
///
/// A panic is printed as any other is, and then returned as an error.
///
/// ```
/// use cuda_kernel::{ErrorKind, prelude::*};
///
/// #[kernel]
/// fn shift(t: Thread, x: &[u8], y: &mut u8) {
///     *y = x[t.index() + 1];
/// }
///
/// let error = shift::launch(&Cpu::serial(), Domain::cover(2), (&[1, 2], &mut [0, 0])).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::KernelPanic);
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Cpu {
    is_serial: bool,
}

impl Cpu {
    /// Shares the blocks among the threads of rayon's current pool.
    pub const fn new() -> Self {
        Self { is_serial: false }
    }

    /// Runs the blocks in order on the calling thread, so even atomics come out the same each time.
    pub const fn serial() -> Self {
        Self { is_serial: true }
    }

    /// Runs a kernel whose buffers lie at the addresses that `first` gives.
    pub(super) fn run_at<'a, L: Launcher>(
        self,
        (kernel, domain): (&Definition, Domain),
        list: &mut List<'a, L>,
        first: impl Fn(&mut L::Memory<'a>) -> *mut u8,
        native: Native<'_>,
    ) -> Result<()> {
        let workers = if self.is_serial {
            1
        } else {
            rayon::current_num_threads()
        };
        let grid = domain.grid(kernel, workers)?;
        list.divide(kernel, domain, &grid)?;
        let spans = list.buffers.iter_mut().map(|buffer| Span {
            first: first(&mut buffer.memory),
            len: list.words[buffer.word] as usize,
        });
        let spans: &[Span] = &spans.collect::<SmallVec<[_; 16]>>();
        let size = grid.count.div_ceil(workers * JOBS_PER_THREAD).max(1);
        let run = |job: usize| {
            native(Job {
                name: kernel.name,
                grid,
                blocks: job * size..grid.count.min((job + 1) * size),
                spans,
            })
        };
        match (self.is_serial, 0..grid.count.div_ceil(size)) {
            (true, mut jobs) => jobs.try_for_each(run),
            (false, jobs) => jobs.into_par_iter().try_for_each(run),
        }
    }
}

/// A buffer on the host, with the length that a block sees.
#[derive(Clone, Copy)]
pub struct Span {
    pub(super) first: *mut u8,
    pub(super) len: usize,
}

impl Span {
    pub(super) const NONE: Self = Self {
        first: std::ptr::null_mut(),
        len: 0,
    };
}

// SAFETY: the elements are `Send` and `Sync`, and threads get only disjoint or shared views of them.
unsafe impl Sync for Span {}

/// Some blocks of a launch whose buffers have been checked. No other job has any of them.
pub struct Job<'j> {
    name: &'static str,
    grid: Grid,
    blocks: Range<usize>,
    spans: &'j [Span],
}

pub(super) type Native<'n> = &'n (dyn Fn(Job<'_>) -> Result<()> + Sync);

/// A kernel's first parameter.
#[diagnostic::on_unimplemented(
    message = "a kernel's first parameter is a `Thread` or a `&mut Block<X, Y>`"
)]
pub trait First: 'static {
    const SIDES: Option<[usize; 2]>;
    type Native<'n>;

    fn new(thread: Thread) -> Self;
    fn thread(&mut self) -> &mut Thread;
    fn lend(&mut self) -> Self::Native<'_>;
}

impl First for Thread {
    const SIDES: Option<[usize; 2]> = None;
    type Native<'n> = Self;

    #[inline]
    fn new(thread: Thread) -> Self {
        thread
    }
    #[inline]
    fn thread(&mut self) -> &mut Thread {
        self
    }
    #[inline]
    fn lend(&mut self) -> Self {
        *self
    }
}

impl<const X: usize, const Y: usize> First for Block<X, Y> {
    const SIDES: Option<[usize; 2]> = {
        assert!(X > 0 && Y > 0, "a block has at least one thread");
        Some([X, Y])
    };
    type Native<'n> = &'n mut Self;

    fn new(thread: Thread) -> Self {
        Self { thread }
    }
    fn thread(&mut self) -> &mut Thread {
        &mut self.thread
    }
    fn lend(&mut self) -> &mut Self {
        self
    }
}

pub(super) fn run_blocks<F: First, P: Parameters>(
    job: Job<'_>,
    kept: &P::Kept,
    body: &impl for<'n> Fn(F::Native<'n>, P::Native<'n>),
) -> Result<()> {
    let (grid, [across, down, _], start) = (job.grid, job.grid.blocks, job.blocks.start);
    let mut block = [start % across, start / across % down, start / across / down];
    let mut first = F::new(Thread {
        grid,
        block,
        block_index: start,
        local: [0, 0],
    });
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        for block_index in job.blocks {
            let thread = Thread {
                grid,
                block,
                block_index,
                local: [0, 0],
            };
            *first.thread() = thread;
            // SAFETY: the job's buffers fit its grid, and this block is in no other job. The body
            // takes any lifetime, so it cannot keep the references.
            body(first.lend(), unsafe { P::native(kept, job.spans, &thread) });
            block = match block {
                [x, y, z] if x + 1 < across => [x + 1, y, z],
                [_, y, z] if y + 1 < down => [0, y + 1, z],
                [_, _, z] => [0, 0, z + 1],
            };
        }
    }));
    outcome.map_err(|payload| panicked(job.name, *first.thread(), &*payload))
}

#[cold]
fn panicked(name: &str, thread: Thread, payload: &(dyn Any + Send)) -> Error {
    let at = [thread.x(), thread.y(), thread.z()].map(|at| at as u64);
    report::panic(name, None, at, report::text_of(payload))
}

impl sealed::Sealed for Cpu {}

impl Launcher for Cpu {
    type Memory<'a> = *mut u8;
    type Ready<'s> = ();

    fn ready(&self, _: &Definition, _: Domain) -> Result<()> {
        Ok(())
    }

    fn run(
        &self,
        (): (),
        (kernel, domain): (&Definition, Domain),
        list: &mut List<'_, Self>,
        native: Native<'_>,
    ) -> Result<()> {
        self.run_at((kernel, domain), list, |first| *first, native)
    }
}

macro_rules! host_memory {
    ($($elements:ty $(, $len:ident)?;)*) => {$(
        impl<'a, T, $(const $len: usize)?> Reads<'a, Cpu, T> for &'a $elements {
            fn read(self) -> Result<(*mut u8, usize)> {
                Ok((self.as_ptr().cast_mut().cast(), self.len()))
            }
        }

        impl<'a, T, $(const $len: usize)?> Writes<'a, Cpu, T> for &'a mut $elements {
            fn write(self) -> Result<(*mut u8, usize)> {
                Ok((self.as_mut_ptr().cast(), self.len()))
            }
        }
    )*};
}
host_memory!([T]; Vec<T>; [T; N], N;);
