//! What only `unsafe` device code has.

use std::cell::UnsafeCell;

use cuda_kernel_macros::library;

use crate::DeviceType;

/// An element that any thread may read or write, with nothing to keep them apart.
///
/// A parameter `&[Racy<T>]` takes a mutable buffer of `T`. Its accesses are plain loads and stores
/// of any type, where those of an [`Atomic`](crate::Atomic) are safe but slower.
///
/// ```
/// use cuda_kernel::{Racy, prelude::*};
///
/// #[kernel]
/// fn mirror(t: Thread, x: &[float2], out: &[Racy<float2>]) {
///     // SAFETY: each thread has an index of its own.
///     unsafe { out[t.count() - 1 - t.index()].write(x[t.index()]) };
/// }
///
/// let (x, mut out) = ([float2::new(1.0, 2.0), float2::new(3.0, 4.0)], [float2::splat(0.0); 2]);
/// mirror::launch(&Cpu::new(), Domain::cover(2), (&x, &mut out))?;
/// assert_eq!(out, [x[1], x[0]]);
/// # Ok::<(), cuda_kernel::Error>(())
/// ```
#[derive(Debug)]
#[repr(transparent)]
pub struct Racy<T>(pub(crate) UnsafeCell<T>);

// SAFETY: every access through a shared reference is unsafe, and its caller rules out a race.
unsafe impl<T: DeviceType> Sync for Racy<T> {}

#[library(Unchecked)]
impl<T: DeviceType> Racy<T> {
    /// Reads it.
    ///
    /// # Safety
    /// No other thread of the launch writes it, except one of this block in another phase.
    #[inline]
    pub unsafe fn read(&self) -> T {
        // SAFETY: as the caller promises.
        unsafe { self.0.get().read() }
    }

    /// Writes it.
    ///
    /// # Safety
    /// No other thread of the launch reads or writes it, except one of this block in another phase.
    #[inline]
    pub unsafe fn write(&self, value: T) {
        // SAFETY: as the caller promises.
        unsafe { self.0.get().write(value) }
    }
}

/// CUDA C inside device code, for intrinsics and `asm`: `cuda!("text", (operands) -> Result { for the CPU })`.
///
/// The text is the body of a C function. Its parameters are the operands, which are variables that
/// hold numbers, under their own names. The result and the block are optional. Without the block
/// the CPU panics, and OpenCL refuses the kernel in any case.
///
/// ```
/// use cuda_kernel::{cuda, prelude::*};
///
/// #[kernel]
/// fn reversed_bits(_: Thread, out: &mut u32) {
///     let x = *out;
///     // SAFETY: it only computes.
///     *out = unsafe { cuda!("return __brev(x);", (x) -> u32 { x.reverse_bits() }) };
/// }
///
/// let mut out = [1];
/// reversed_bits::launch(&Cpu::new(), Domain::cover(1), (&mut out,))?;
/// assert_eq!(out, [1 << 31]);
/// # Ok::<(), cuda_kernel::Error>(())
/// ```
///
/// # Safety
/// The text has no undefined behaviour in whichever threads reach it, and touches none of the
/// kernel's buffers or shared memory. Outside a phase, only the block's first thread runs it.
#[macro_export]
macro_rules! cuda {
    ($text:literal, ($($operand:ident),* $(,)?) $(-> $result:ty)?) => {
        $crate::cuda!($text, ($($operand),*) $(-> $result)? {
            ::core::panic!("this `cuda!` has no block for the CPU")
        })
    };
    ($text:literal, ($($operand:ident),* $(,)?) $(-> $result:ty)? { $($on_cpu:tt)* }) => {{
        $crate::__private::inline_cuda(($($operand,)*));
        (|| $(-> $result)? { $($on_cpu)* })()
    }};
}
