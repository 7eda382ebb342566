//! Host functions that reach buffers, and that graphs can call again and again.

use std::ffi::c_void;
use std::sync::{Arc, Mutex};
use std::{ptr, slice};

use bytemuck::Pod;
use cuda_sys::driver::{self as sys, CUDA_HOST_NODE_PARAMS};

use crate::order::{Backing, Resource};
use crate::raw::lock;
use crate::{
    Access, Context, ManagedBuffer, PinnedBuffer, RegisteredBuffer, Result, Stream, process,
};

/// The buffers that a host function reaches, for [`Stream::run_on_host`].
///
/// `&buffer` gives the function a `&[T]` and `&mut buffer` a `&mut [T]`, of a [`PinnedBuffer`],
/// [`RegisteredBuffer`] or [`ManagedBuffer`]. A tuple of up to 8 of these gives it a tuple.
pub trait HostBuffers<'a>: sealed::Sealed {
    /// What the function receives.
    type Slices<'s>;

    /// Adds the access, the host address and the length of each buffer.
    #[doc(hidden)]
    fn declare(self, declared: &mut sealed::Declared<'a>);

    /// # Safety
    /// `places` yields what `declare` added, and those accesses are the caller's for `'s`.
    #[doc(hidden)]
    unsafe fn slices<'s>(places: &mut sealed::Places<'_>) -> Self::Slices<'s>;
}

mod sealed {
    pub trait Sealed {}

    #[derive(Debug, Default)]
    pub struct Declared<'a> {
        pub(super) accesses: Vec<crate::Access<'a>>,
        pub(super) places: Vec<(u64, usize)>,
    }

    #[derive(Debug)]
    pub struct Places<'p>(pub(super) std::slice::Iter<'p, (u64, usize)>);
}

impl sealed::Places<'_> {
    fn next<T>(&mut self) -> (*mut T, usize) {
        match *self.0.next().expect("a declared buffer") {
            (0, len) => (ptr::dangling_mut(), len),
            (address, len) => (ptr::with_exposed_provenance_mut(address as usize), len),
        }
    }
}

macro_rules! host_buffers {
    ($($name:ident $address:expr),*) => {$(
        impl<T> sealed::Sealed for &$name<T> {}

        impl<'a, T: Pod + Sync> HostBuffers<'a> for &'a $name<T> {
            type Slices<'s> = &'s [T];

            fn declare(self, declared: &mut sealed::Declared<'a>) {
                declared.places.push(($address(self), self.len()));
                declared.accesses.push(Access::read(self));
            }

            unsafe fn slices<'s>(places: &mut sealed::Places<'_>) -> &'s [T] {
                let (first, len) = places.next();
                // SAFETY: the elements are initialised host memory, which nothing writes meanwhile.
                unsafe { slice::from_raw_parts(first, len) }
            }
        }

        impl<T> sealed::Sealed for &mut $name<T> {}

        impl<'a, T: Pod + Send> HostBuffers<'a> for &'a mut $name<T> {
            type Slices<'s> = &'s mut [T];

            fn declare(self, declared: &mut sealed::Declared<'a>) {
                declared.places.push(($address(&*self), self.len()));
                declared.accesses.push(Access::write(self));
            }

            unsafe fn slices<'s>(places: &mut sealed::Places<'_>) -> &'s mut [T] {
                let (first, len) = places.next();
                // SAFETY: the elements are initialised host memory, which nothing else uses meanwhile.
                unsafe { slice::from_raw_parts_mut(first, len) }
            }
        }
    )*};
}

host_buffers! {
    PinnedBuffer PinnedBuffer::as_raw,
    ManagedBuffer ManagedBuffer::as_raw,
    RegisteredBuffer RegisteredBuffer::host_address
}

macro_rules! tuples {
    () => { tuples!(@one); };
    ($type:ident $value:ident $($rest:ident)*) => {
        tuples!(@one $type $value $($rest)*);
        tuples!($($rest)*);
    };
    (@one $($type:ident $value:ident)*) => {
        impl<$($type),*> sealed::Sealed for ($($type,)*) {}

        #[allow(unused_variables, clippy::unused_unit, reason = "the empty tuple")]
        impl<'a, $($type: HostBuffers<'a>),*> HostBuffers<'a> for ($($type,)*) {
            type Slices<'s> = ($($type::Slices<'s>,)*);

            fn declare(self, declared: &mut sealed::Declared<'a>) {
                let ($($value,)*) = self;
                $($value.declare(declared);)*
            }

            unsafe fn slices<'s>(places: &mut sealed::Places<'_>) -> Self::Slices<'s> {
                // SAFETY: as the caller promises, and they are taken in the order of `declare`.
                ($(unsafe { $type::slices(places) },)*)
            }
        }
    };
}

tuples!(A a B b C c D d E e F f G g H h);

type Call = Box<dyn FnMut() + Send>;

/// Ties a function to its buffers.
///
/// # Safety
/// The result may be called only as work that has the returned accesses.
unsafe fn bind<'a, B: HostBuffers<'a>, F>(buffers: B, mut function: F) -> (Vec<Access<'a>>, Call)
where
    F: for<'s> FnMut(B::Slices<'s>) + Send + 'static,
{
    /// # Safety
    /// As for [`HostBuffers::slices`].
    unsafe fn call<'a, B: HostBuffers<'a>, F>(function: &mut F, places: &[(u64, usize)])
    where
        F: for<'s> FnMut(B::Slices<'s>),
    {
        // SAFETY: as the caller promises, and the slices cannot outlive the call.
        function(unsafe { B::slices(&mut sealed::Places(places.iter())) });
    }
    let mut declared = sealed::Declared::default();
    buffers.declare(&mut declared);
    let sealed::Declared { accesses, places } = declared;
    // As a pointer it no longer names `B`, whose borrows the function outlives.
    let call: unsafe fn(&mut F, &[(u64, usize)]) = call::<B, F>;
    // SAFETY: the caller orders the call by the accesses, which also keep the buffers.
    (
        accesses,
        Box::new(move || unsafe { call(&mut function, &places) }),
    )
}

/// A function for a graph's host node.
pub(crate) struct HostFunction<'a> {
    /// It may be run only as work that has the [`accesses`](Self::accesses).
    pub(crate) params: CUDA_HOST_NODE_PARAMS,
    buffers: Vec<Access<'a>>,
    /// It owns the function.
    resource: Resource,
}

impl<'a> HostFunction<'a> {
    pub(crate) fn new<B: HostBuffers<'a>>(
        context: &Context,
        buffers: B,
        function: impl for<'s> FnMut(B::Slices<'s>) + Send + 'static,
    ) -> Self {
        /// # Safety
        /// `call` is a live `Mutex<Call>`.
        unsafe extern "C" fn run(call: *mut c_void) {
            // SAFETY: as the caller promises.
            let call = unsafe { &*call.cast::<Mutex<Call>>() };
            process::run_as_callback(|| lock(call)());
        }
        // SAFETY: the call is reached only through `params`.
        let (buffers, call) = unsafe { bind(buffers, function) };
        let call = Arc::new(Mutex::new(call));
        Self {
            params: CUDA_HOST_NODE_PARAMS {
                fn_: Some(run),
                userData: Arc::as_ptr(&call).cast_mut().cast(),
            },
            buffers,
            resource: Resource::new(context, Backing::Owned(Box::new(call))),
        }
    }

    pub(crate) fn accesses(&self) -> Vec<Access<'_>> {
        let own = Access::whole(&self.resource, false);
        self.buffers.iter().copied().chain([own]).collect()
    }
}

impl Stream {
    /// Has a driver thread call `function` with the contents of host buffers, in order with the work
    /// that uses them, as if it were a kernel. In a capture, each replay calls it.
    ///
    /// It runs under the rules of [`enqueue_callback`](Self::enqueue_callback). [`HostBuffers`] lists
    /// what `buffers` can be.
    ///
    /// ```no_run
    /// # let context = cuda_driver::Context::new(0)?;
    /// # let stream = context.new_stream()?;
    /// # let sums = stream.zeros::<f32>(64)?;
    /// let (mut staged, mut total) = (context.alloc_pinned::<f32>(64)?, context.alloc_pinned::<f64>(1)?);
    /// stream.copy(&sums, &mut staged)?;
    /// stream.run_on_host((&staged, &mut total), |(sums, total)| {
    ///     total[0] = sums.iter().copied().map(f64::from).sum();
    /// })?;
    /// println!("{}", total.read()?[0]); // waits for the function
    /// # Ok::<(), cuda_driver::Error>(())
    /// ```
    #[doc(alias = "cuLaunchHostFunc")]
    pub fn run_on_host<'a, B: HostBuffers<'a>>(
        &self,
        buffers: B,
        function: impl for<'s> FnMut(B::Slices<'s>) + Send + 'static,
    ) -> Result<()> {
        if !self.is_capturing() {
            // SAFETY: the job has these accesses.
            let (accesses, call) = unsafe { bind(buffers, function) };
            return self.enqueue_job(&accesses, call);
        }
        let function = HostFunction::new(self.context(), buffers, function);
        let CUDA_HOST_NODE_PARAMS {
            fn_,
            userData: data,
        } = function.params;
        // SAFETY: the accesses order the function, and the graph keeps it through them.
        unsafe {
            self.with_raw(&function.accesses(), |raw| {
                Ok(sys::cuLaunchHostFunc(raw, fn_, data)?)
            })
        }
    }
}
