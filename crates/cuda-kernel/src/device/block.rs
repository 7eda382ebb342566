//! Blocks, their phases, and the values that live between phases.

use std::ops::{Deref, DerefMut, Index};

use cuda_kernel_ir::thread::WARP;
use cuda_kernel_macros::library;

use crate::{Atomic, AtomicNumber, DeviceType, Parts, Thread};

/// `X` × `Y` threads that share memory: the first parameter of a block kernel.
///
/// The kernel's body speaks for the whole block, and hands work to its threads in *phases*:
/// [`threads`](Self::threads) and [`each`](Self::each). A phase cannot read what it writes, or start
/// another, since the borrow checker forbids both. So there is no race to write, and the barriers
/// between phases are placed for you.
///
/// ```
/// use cuda_kernel::prelude::*;
///
/// #[kernel]
/// fn reverse(block: &mut Block<4>, values: &mut [i32]) {
///     let mut copy = block.shared([0; 4]);
///     block.each(copy.by_position(), |t, slot| *slot = values[t.rank()]);
///     block.each(values.by_position(), |t, value| *value = copy[3 - t.rank()]);
/// }
///
/// let mut values = [1, 2, 3, 4, 5, 6, 7, 8];
/// reverse::launch(&Cpu::new(), Domain::blocks(2), (&mut values,))?;
/// assert_eq!(values, [4, 3, 2, 1, 8, 7, 6, 5]);
/// # Ok::<(), cuda_kernel::Error>(())
/// ```
#[derive(Debug)]
pub struct Block<const X: usize, const Y: usize = 1> {
    /// The thread that is running, which between phases is the first.
    pub(crate) thread: Thread,
}

/// A value for each thread of a block, in its registers. In a phase, `values[t]` is the thread's own.
#[derive(Debug)]
pub struct PerThread<T>(pub(crate) Vec<T>);

impl<T> Index<Thread> for PerThread<T> {
    type Output = T;

    #[inline]
    fn index(&self, thread: Thread) -> &T {
        &self.0[thread.rank()]
    }
}

/// A value in a block's shared memory, which it dereferences to.
///
/// Each call of [`Block::shared`] in the source has one allocation, so a `Shared` cannot be
/// assigned to a variable that exists already.
///
/// For a size that is known only at run time, a block kernel takes one parameter `Shared<[T]>`,
/// `Shared<[Atomic<T>]>` or `Shared<[Racy<T>]>`. Its argument is the length, and it starts as zeros.
///
/// ```
/// use cuda_kernel::prelude::*;
///
/// #[kernel]
/// fn distinct(block: &mut Block<64>, x: &[u16], seen: Shared<[Atomic<u32>]>, count: &mut u32) {
///     block.threads(|t| t.block_stride(x.len()).for_each(|i| seen[x[i] as usize].store(1)));
///     let own = block.threads(|t| t.block_stride(seen.len()).map(|i| seen[i].load()).sum::<u32>());
///     *count = block.sum(&own);
/// }
///
/// let mut count = [0];
/// distinct::launch(&Cpu::new(), Domain::blocks(1), (&[7, 999, 7], 1000, &mut count))?;
/// assert_eq!(count, [2]);
/// # Ok::<(), cuda_kernel::Error>(())
/// ```
#[derive(Debug)]
#[doc(alias = "__shared__")]
pub struct Shared<T: ?Sized>(pub(crate) Box<T>);

impl<T: ?Sized> Deref for Shared<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: ?Sized> DerefMut for Shared<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

#[library(Block)]
impl<const X: usize, const Y: usize> Block<X, Y> {
    /// Its number among all blocks, counted with x fastest.
    #[doc(alias = "blockIdx")]
    pub fn index(&self) -> usize {
        self.thread.block_index
    }

    /// The number of all blocks.
    #[doc(alias = "gridDim")]
    pub fn count(&self) -> usize {
        self.thread.grid.count
    }

    /// Its column among the blocks.
    pub fn x(&self) -> usize {
        self.thread.block[0]
    }

    /// Its row among the blocks.
    pub fn y(&self) -> usize {
        self.thread.block[1]
    }

    /// Its layer among the blocks.
    pub fn z(&self) -> usize {
        self.thread.block[2]
    }

    /// Puts a value in shared memory. A kernel has 48 KiB of that on CUDA.
    pub fn shared<T: DeviceType>(&mut self, value: T) -> Shared<T> {
        Shared(Box::new(value))
    }

    /// Puts numbers in shared memory, where every thread of a phase can update any of them.
    pub fn shared_atomics<T: AtomicNumber, const N: usize>(
        &mut self,
        values: [T; N],
    ) -> Shared<[Atomic<T>; N]> {
        Shared(Box::new(values.map(Atomic::new)))
    }

    /// A phase: runs `work` on every thread, and keeps each thread's result.
    pub fn threads<T>(&mut self, work: impl Fn(Thread) -> T + Sync) -> PerThread<T> {
        let results = (0..X * Y).map(|rank| work(self.enter(rank))).collect();
        self.enter(0);
        PerThread(results)
    }

    /// A phase that writes: runs `work` on every thread that has one of the [`Parts`].
    pub fn each<P: Parts>(&mut self, parts: P, work: impl Fn(Thread, P::Part) + Sync) {
        for (rank, part) in (0..X * Y).zip(parts.divide([X, Y])) {
            if let Some(part) = part {
                work(self.enter(rank), part);
            }
        }
        self.enter(0);
    }

    /// Gives each thread the value of lane `lane % 32` of its warp.
    ///
    /// Shuffles need a block of whole warps.
    #[doc(alias = "__shfl_sync")]
    pub fn shuffle<T: DeviceType>(&mut self, values: &PerThread<T>, lane: usize) -> PerThread<T> {
        Self::permute(values, |_| Some(lane % WARP))
    }

    /// Gives each thread the value of lane `t.lane() ^ (mask % 32)` of its warp.
    #[doc(alias = "__shfl_xor_sync")]
    pub fn shuffle_xor<T: DeviceType>(
        &mut self,
        values: &PerThread<T>,
        mask: usize,
    ) -> PerThread<T> {
        Self::permute(values, |lane| Some(lane ^ (mask % WARP)))
    }

    /// Gives each thread the value from `by % 32` lanes below it, or its own if there is none.
    #[doc(alias = "__shfl_up_sync")]
    pub fn shuffle_up<T: DeviceType>(&mut self, values: &PerThread<T>, by: usize) -> PerThread<T> {
        Self::permute(values, |lane| lane.checked_sub(by % WARP))
    }

    /// Gives each thread the value from `by % 32` lanes above it, or its own if there is none.
    #[doc(alias = "__shfl_down_sync")]
    pub fn shuffle_down<T: DeviceType>(
        &mut self,
        values: &PerThread<T>,
        by: usize,
    ) -> PerThread<T> {
        Self::permute(values, |lane| {
            Some(lane + by % WARP).filter(|&other| other < WARP)
        })
    }

    /// The value of one lane of each warp. Elements beyond the number of warps are not to be read.
    pub(super) fn gather<T: DeviceType>(
        &mut self,
        values: &PerThread<T>,
        lane: usize,
    ) -> Shared<[T; WARP]> {
        Shared(Box::new(std::array::from_fn(|warp| {
            values.0[(warp * WARP + lane) % (X * Y)]
        })))
    }
}

impl<const X: usize, const Y: usize> Block<X, Y> {
    #[inline]
    fn enter(&mut self, rank: usize) -> Thread {
        self.thread.local = [rank % X, rank / X];
        self.thread
    }

    fn permute<T: Copy>(
        values: &PerThread<T>,
        source: impl Fn(usize) -> Option<usize>,
    ) -> PerThread<T> {
        const {
            assert!(
                (X * Y).is_multiple_of(WARP),
                "shuffles, reductions and scans need a block of whole warps of 32 threads"
            )
        };
        let taken =
            |rank: usize| source(rank % WARP).map_or(rank, |lane| rank - rank % WARP + lane);
        PerThread((0..X * Y).map(|rank| values.0[taken(rank)]).collect())
    }
}
