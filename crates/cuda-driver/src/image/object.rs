//! What texture and surface objects share: a handle, the memory behind it, and being an argument.

use std::ops::Range;

use cuda_sys::driver::{CUDA_RESOURCE_DESC, CUarray, CUresourcetype};

use crate::error::refuse;
use crate::order::{Backing, Resource, Span};
use crate::raw::{RawResult, output};
use crate::{Access, Context, Result};

#[derive(Clone)]
pub(super) struct Object {
    pub(super) raw: u64,
    // Dropped before the memory.
    pub(super) handle: Resource,
    memory: Resource,
    span: Span,
    writes: bool,
    /// The axes of a texture that is known to have no layers or faces, and to give floats.
    pub(super) float_axes: Option<usize>,
}

/// It must be dropped with its context current.
struct Owned {
    raw: u64,
    destroy: unsafe fn(u64) -> RawResult,
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the object is ours, and its resource has waited for the work that used it.
        let _ = unsafe { (self.destroy)(self.raw) };
    }
}

impl Object {
    /// An object whose every use makes the access `memory`, which it keeps alive.
    ///
    /// # Safety
    /// `destroy` must be the call that releases what `create` makes.
    pub(super) unsafe fn new(
        memory: Access<'_>,
        create: impl FnOnce(&mut u64) -> RawResult,
        destroy: unsafe fn(u64) -> RawResult,
    ) -> Result<Self> {
        let context = memory.resource.context();
        let raw = context.with_current(|| output(create))?;
        Ok(Self {
            raw,
            handle: Resource::new(context, Backing::Owned(Box::new(Owned { raw, destroy }))),
            memory: memory.resource.clone(),
            span: memory.span,
            writes: memory.writes,
            float_axes: None,
        })
    }

    /// Other code's object, whose memory is not known here.
    pub(super) fn borrowed(context: &Context, raw: u64, writes: bool) -> Result<Self> {
        if raw == 0 {
            refuse!("the texture or surface object to borrow is null");
        }
        Ok(Self {
            raw,
            handle: Resource::new(context, Backing::None),
            memory: Resource::new(context, Backing::None),
            span: Span::ALL,
            writes,
            float_axes: None,
        })
    }

    /// Its memory, unless that is a CUDA array or is not known.
    pub(super) fn addresses(&self) -> Range<u64> {
        match self.span {
            Span::ALL => 0..0,
            Span { start, end } => start..end,
        }
    }

    pub(super) fn accesses(&self) -> [Access<'_>; 2] {
        let memory = Access {
            resource: &self.memory,
            span: self.span,
            writes: self.writes,
        };
        [Access::whole(&self.handle, false), memory]
    }
}

pub(super) fn describe_array(array: CUarray) -> CUDA_RESOURCE_DESC {
    let mut source = CUDA_RESOURCE_DESC {
        resType: CUresourcetype::CU_RESOURCE_TYPE_ARRAY,
        ..Default::default()
    };
    source.res.array.hArray = array;
    source
}

/// Gives a type with an `object` field its common methods, and makes it a kernel parameter that is
/// passed by `&`, or by `&mut` if the kernel `writes` through it.
macro_rules! kernel_object {
    ($name:ident, $c_type:literal, $method:ident, writes: $writes:literal $($mut:ident)?) => {
        impl<T> $name<T> {
            #[doc = concat!("Borrows a `", $c_type, "` that other code made. It is never destroyed from here.")]
            ///
            /// # Safety
            /// `raw` must be an object of `context`. It and its memory must stay valid, and free of
            /// conflicting use, until all work and every graph that uses it is done.
            pub unsafe fn borrow_raw(context: &$crate::Context, raw: u64) -> $crate::Result<Self> {
                Ok(Self {
                    object: Object::borrowed(context, raw, $writes)?,
                    element: std::marker::PhantomData,
                })
            }

            #[doc = concat!("The `", $c_type, "`. A kernel that finds it in a struct or buffer must declare")]
            /// its [`accesses`](Self::accesses).
            pub fn as_raw(&self) -> u64 {
                self.object.raw
            }

            /// The context that it belongs to.
            pub fn context(&self) -> &$crate::Context {
                self.object.handle.context()
            }

            /// What using it touches, for [`Kernel::launch_with`](crate::Kernel::launch_with) and
            /// [`Stream::with_raw`](crate::Stream::with_raw).
            pub fn accesses(&$($mut)? self) -> [$crate::Access<'_>; 2] {
                self.object.accesses()
            }
        }

        impl<T> $crate::kernel::sealed::Param for $name<T> {}

        impl<T> $crate::Param for $name<T> {
            fn param_type() -> $crate::ParamType {
                <u64 as $crate::Param>::param_type()
            }
        }

        impl<'a, T> $crate::kernel::Lower<'a, $name<T>> for &'a $($mut)? $name<T> {
            type Raw = u64;

            fn lower(self, lowering: &mut $crate::kernel::Lowering<'_, 'a>) -> u64 {
                let raw = self.as_raw();
                lowering.accesses.extend(self.accesses());
                raw
            }
        }

        impl<'a> $crate::ArgumentList<'a> {
            #[doc = concat!("Adds a `", $c_type, "`.")]
            pub fn $method<T>(&mut self, $method: &'a $($mut)? $name<T>) -> &mut Self {
                self.value($method.as_raw()).declare($method.accesses())
            }
        }

        impl<T> std::fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let element = std::any::type_name::<T>();
                write!(f, "{}<{element}>({})", stringify!($name), self.as_raw())
            }
        }
    };
}
pub(super) use kernel_object;
