//! Closures that are mapped over arrays.

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock};

use cuda_array::foreign::{self, element, element_type};
use cuda_array::{Array, Element};
use cuda_basic_types::bytemuck::{bytes_of, cast_slice, cast_slice_mut, pod_read_unaligned};
use cuda_kernel_ir::ScalarType;
use cuda_kernel_ir::error::unsupported;
use cuda_kernel_ir::fused::{self, Code};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::DeviceType;
use crate::describe::types::{Type, Words};
use crate::describe::{Body, Callee, conjure};
use crate::launch::{lock, report};
use crate::lower::{CLOSURE, Closure, lower_closure};

/// Gives arrays [`map`](Self::map) and [`zip_map`](Self::zip_map).
///
/// Their results are lazy, and fuse as those of any other operation do. So the closure runs only
/// for the elements that are needed, and perhaps more than once for each.
///
/// A panic in it is an error of the kind `KernelPanic`. On the CPU that comes from the evaluation.
/// On a device it comes from the next read or `synchronize`, and whatever was computed from the
/// closure's results then holds unspecified values.
pub trait MapElements<T>: sealed::Sealed {
    /// The closure's result for each element.
    ///
    /// ```
    /// use cuda_array::{Array, ArrayDevice};
    /// use cuda_kernel::prelude::*;
    ///
    /// let starts = Array::<u32>::from_slice(&ArrayDevice::best()?, [3], &[1, 6, 27])?;
    /// let limit = 100;
    /// let steps = starts.map(device_fn!(|mut n| {
    ///     let mut steps = 0u32;
    ///     while n > 1 && steps < limit {
    ///         n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
    ///         steps += 1;
    ///     }
    ///     steps
    /// }));
    /// assert_eq!(steps.to_vec()?, [0, 8, 100]);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    #[doc(alias = "mapv", alias = "vectorize", alias = "ElementwiseKernel")]
    fn map<R: Element>(&self, closure: DeviceFn<(T,), R>) -> Array<R>;

    /// The closure's result for each pair of elements of two arrays.
    ///
    /// ```
    /// use cuda_array::{Array, ArrayDevice};
    /// use cuda_kernel::prelude::*;
    ///
    /// let device = ArrayDevice::best()?;
    /// let values = Array::<f32>::from_slice(&device, [2, 1], &[2.0, 3.0])?;
    /// let powers = Array::<i32>::from_slice(&device, [2], &[0, 2])?;
    /// let table = values.zip_map(&powers, device_fn!(|x, n| x.powi(n)))?;
    /// assert_eq!(table.to_vec()?, [1.0, 4.0, 1.0, 9.0]);
    /// # Ok::<(), cuda_array::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the shapes do not broadcast together, or the devices differ.
    fn zip_map<U, R: Element>(
        &self,
        other: &Array<U>,
        closure: DeviceFn<(T, U), R>,
    ) -> cuda_array::Result<Array<R>>;
}

impl<T> sealed::Sealed for Array<T> {}

impl<T> MapElements<T> for Array<T> {
    fn map<R: Element>(&self, closure: DeviceFn<(T,), R>) -> Array<R> {
        // SAFETY: the code was lowered for these types, and checks its indices.
        let mapped = unsafe { foreign::map::<T, T, R>(self, None, closure.callee) };
        mapped.expect("one array fits itself")
    }

    fn zip_map<U, R: Element>(
        &self,
        other: &Array<U>,
        closure: DeviceFn<(T, U), R>,
    ) -> cuda_array::Result<Array<R>> {
        // SAFETY: as above.
        unsafe { foreign::map(self, Some(other), closure.callee) }
    }
}

/// A closure for [`MapElements`], with the tuple `A` of parameters and the result `R`.
///
/// [`device_fn!`](crate::device_fn) makes one. It holds a copy of each variable that it captures,
/// and is cheap to clone.
///
/// ```
/// use cuda_kernel::{DeviceFn, prelude::*};
///
/// fn leaky(slope: f32) -> DeviceFn<(f32,), f32> {
///     device_fn!(|x| if x < 0.0 { slope * x } else { x })
/// }
/// ```
pub struct DeviceFn<A, R> {
    callee: Arc<dyn fused::Callee>,
    types: PhantomData<fn(A) -> R>,
}

impl<A, R> Clone for DeviceFn<A, R> {
    fn clone(&self) -> Self {
        let (callee, types) = (self.callee.clone(), PhantomData);
        Self { callee, types }
    }
}

impl<A, R> fmt::Debug for DeviceFn<A, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceFn").finish_non_exhaustive()
    }
}

impl<A: sealed::Operands, R: Element + DeviceType> DeviceFn<A, R> {
    #[doc(hidden)]
    pub fn new<C, N, D>(_: PhantomData<(A, R)>, captures: C, native: N, _: D) -> Self
    where
        C: DeviceType,
        N: Fn(C, A) -> R + Send + Sync + 'static,
        D: Fn(Body<(C, A), R>) -> Callee + 'static,
    {
        let closure = Closure {
            callee: || conjure::<D>()(Body::new()),
            captures: C::describe,
            operands: A::describe,
            result: element_type::<R>(),
        };
        let mut words = Words::new();
        captures.flatten(&mut words);
        let run = move |operands: [&[u8]; 3], out: &mut [u8]| {
            let results = A::read(operands).map(|operands| native(captures, operands));
            for (slot, result) in cast_slice_mut::<_, R::Stored>(out).iter_mut().zip(results) {
                *slot = pod_read_unaligned(bytes_of(&result));
            }
        };
        let callee = Arc::new(Captured {
            shared: Shared::of(TypeId::of::<(C, A, R, D)>(), closure),
            words: words.into_vec(),
            run: AssertUnwindSafe(Box::new(run)),
        });
        let types = PhantomData;
        Self { callee, types }
    }
}

mod sealed {
    use super::*;

    pub trait Sealed {}

    #[diagnostic::on_unimplemented(
        message = "`{Self}` are not the types of arrays' elements",
        note = "a mapped closure takes numbers, `bool` or `Complex`, by value"
    )]
    pub trait Operands: Sized + 'static {
        fn describe() -> Vec<(Type, ScalarType)>;
        fn read(operands: [&[u8]; 3]) -> impl Iterator<Item = Self>;
    }

    #[inline]
    fn elements<T: Element>(bytes: &[u8]) -> impl Iterator<Item = T> {
        cast_slice(bytes).iter().map(element::<T>)
    }

    impl<T: Element + DeviceType> Operands for (T,) {
        fn describe() -> Vec<(Type, ScalarType)> {
            vec![(T::describe(), element_type::<T>())]
        }

        #[inline]
        fn read([first, ..]: [&[u8]; 3]) -> impl Iterator<Item = Self> {
            elements(first).map(|element| (element,))
        }
    }

    impl<T: Element + DeviceType, U: Element + DeviceType> Operands for (T, U) {
        fn describe() -> Vec<(Type, ScalarType)> {
            let [first, second] = [<(T,) as Operands>::describe, <(U,) as Operands>::describe];
            first().into_iter().chain(second()).collect()
        }

        #[inline]
        fn read([first, second, _]: [&[u8]; 3]) -> impl Iterator<Item = Self> {
            elements(first).zip(elements(second))
        }
    }
}

/// What all the closures of one type have in common.
struct Shared {
    closure: Closure,
    code: OnceLock<cuda_kernel_ir::Result<Code>>,
}

impl Shared {
    fn of(id: TypeId, closure: Closure) -> &'static Self {
        static ALL: Mutex<FxHashMap<TypeId, &'static Shared>> =
            Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
        let code = OnceLock::new();
        (lock(&ALL).entry(id)).or_insert_with(|| Box::leak(Box::new(Self { closure, code })))
    }
}

type Run = Box<dyn Fn([&[u8]; 3], &mut [u8]) + Send + Sync>;

struct Captured {
    shared: &'static Shared,
    words: Vec<u64>,
    /// Its captures are `Copy` and never change, so a panic leaves them whole.
    run: AssertUnwindSafe<Run>,
}

impl fused::Callee for Captured {
    fn id(&self) -> usize {
        std::ptr::from_ref(self.shared).addr()
    }

    fn captures(&self) -> &[u64] {
        &self.words
    }

    fn code(&self) -> cuda_kernel_ir::Result<&'static Code> {
        let Shared { closure, code } = self.shared;
        let lower = || lower_closure(*closure).map_err(|error| unsupported(error.to_string()));
        code.get_or_init(lower).as_ref().map_err(Clone::clone)
    }

    fn run(&self, operands: [&[u8]; 3], out: &mut [u8]) -> Result<(), String> {
        catch_unwind(AssertUnwindSafe(|| (self.run.0)(operands, out)))
            .map_err(|payload| format!("{CLOSURE} panicked: {}", report::text_of(&*payload)))
    }
}
