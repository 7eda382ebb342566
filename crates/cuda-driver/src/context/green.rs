//! Shares of a GPU's multiprocessors.

use std::sync::{Arc, Mutex};
use std::{fmt, ptr};

use cuda_sys::driver::{
    self as sys, CUdevResource, CUdevResourceType, CUgreenCtx, CUgreenCtx_st,
    CUgreenCtxCreate_flags, CUstream, CUstream_flags,
};

use super::{Context, Origin};
use crate::device::require_driver;
use crate::error::refuse;
use crate::order::{Backing, Resource};
use crate::raw::{Handle, lock, output};
use crate::{Access, Error, ErrorKind, Result, Stream};

/// Some of a GPU's multiprocessors, so that work on the others cannot crowd out work on these.
///
/// It only makes streams. They belong to the primary context, and use its memory and kernels, but
/// their kernels run on these multiprocessors. So do those of their forks, and of graphs captured
/// from them. Streams and graphs keep it alive, and the last drop waits for their work.
#[derive(Clone)]
#[doc(alias = "CUgreenCtx")]
pub struct GreenContext {
    raw: Handle<CUgreenCtx_st>,
    /// The driver does not lock a green context against other threads.
    in_use: Arc<Mutex<()>>,
    resource: Resource,
    multiprocessors: u32,
}

struct Created(Handle<CUgreenCtx_st>);

impl Drop for Created {
    fn drop(&mut self) {
        // SAFETY: the context is ours, its streams are destroyed, and their work has finished.
        let _ = unsafe { sys::cuGreenCtxDestroy(self.0.0) };
    }
}

impl Context {
    /// Splits the GPU into `count` equal parts of at least `multiprocessors` each, and returns them
    /// with what is left, if anything is. No two of them share a multiprocessor.
    ///
    /// The driver rounds a part up: to a multiple of 8 from compute capability 9.0 and of 2 before,
    /// and on 8.x it may give no fewer than 4. [`GreenContext::multiprocessors`] has the outcome.
    /// This needs the primary context, and a driver for CUDA 12.5.
    #[doc(alias = "cuDevSmResourceSplitByCount", alias = "cuGreenCtxCreate")]
    pub fn split(
        &self,
        count: u32,
        multiprocessors: u32,
    ) -> Result<(Vec<GreenContext>, Option<GreenContext>)> {
        if self.0.origin != Origin::Primary {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "only the primary context, from Context::new, can be split",
            ));
        }
        self.with_current(|| {
            let (device, kind) = (self.device().as_raw(), CUdevResourceType::CU_DEV_RESOURCE_TYPE_SM);
            // SAFETY: the call writes one description.
            let whole = output(|whole| unsafe { sys::cuDeviceGetDevResource(device, whole, kind) })?;
            let total = count_of(&whole);
            if !(1..=u64::from(total)).contains(&(u64::from(count) * u64::from(multiprocessors))) {
                refuse!("the GPU's {total} multiprocessors cannot be split into {count} parts of {multiprocessors}");
            }
            let (mut parts, mut made) = (vec![CUdevResource::default(); count as usize], count);
            // SAFETY: there is room for `made` parts and the rest.
            let mut rest = output(|rest| unsafe {
                sys::cuDevSmResourceSplitByCount(parts.as_mut_ptr(), &mut made, &whole, rest, 0, multiprocessors)
            })?;
            if made < count {
                refuse!("the GPU's {total} multiprocessors give only {made} parts of at least {multiprocessors}, not {count}");
            }
            let parts = parts.iter_mut().map(|part| GreenContext::new(self, part)).collect::<Result<_>>()?;
            let rest = (count_of(&rest) > 0).then(|| GreenContext::new(self, &mut rest)).transpose()?;
            Ok((parts, rest))
        })
    }
}

fn count_of(share: &CUdevResource) -> u32 {
    // SAFETY: the union is made of integers, and started out as zeros.
    unsafe { share.__bindgen_anon_1.sm.smCount }
}

impl GreenContext {
    fn new(context: &Context, share: &mut CUdevResource) -> Result<Self> {
        let flags = CUgreenCtxCreate_flags::CU_GREEN_CTX_DEFAULT_STREAM.0;
        // SAFETY: the driver wrote `share`, and each call writes one handle.
        let raw = Handle(unsafe {
            let description =
                output(|out| sys::cuDevResourceGenerateDesc(out, ptr::from_mut(share), 1))?;
            output(|raw| sys::cuGreenCtxCreate(raw, description, context.device().as_raw(), flags))?
        });
        Ok(Self {
            raw,
            in_use: Arc::default(),
            resource: Resource::new(context, Backing::Owned(Box::new(Created(raw)))),
            multiprocessors: count_of(share),
        })
    }

    /// A new stream whose kernels run on these multiprocessors.
    #[doc(alias = "cuGreenCtxStreamCreate")]
    pub fn new_stream(&self) -> Result<Stream> {
        self.new_stream_with_priority(0)
    }

    /// The same, with a priority from [`Context::stream_priorities`].
    pub fn new_stream_with_priority(&self, priority: i32) -> Result<Stream> {
        Stream::create(self.context(), Some(self), priority)
    }

    /// How many multiprocessors it has.
    pub fn multiprocessors(&self) -> u32 {
        self.multiprocessors
    }

    /// The primary context that it is part of.
    pub fn context(&self) -> &Context {
        self.resource.context()
    }

    /// The driver's handle.
    pub fn as_raw(&self) -> CUgreenCtx {
        self.raw.0
    }

    /// As [`Context::id`]. It needs a driver for CUDA 13.0.
    #[doc(alias = "cuGreenCtxGetId")]
    pub fn id(&self) -> Result<u64> {
        require_driver((13, 0), "the id of a green context")?;
        self.context().with_current(|| {
            let _turn = lock(&self.in_use);
            // SAFETY: the context is live, and the call writes one integer.
            output(|id| unsafe { sys::cuGreenCtxGetId(self.as_raw(), id) })
        })
    }

    pub(crate) fn create_stream(&self, priority: i32) -> Result<CUstream> {
        let (green, flags) = (self.raw, CUstream_flags::CU_STREAM_NON_BLOCKING.0);
        let _in_use = lock(&self.in_use);
        // SAFETY: the green context is live and locked, and the call writes one handle.
        let create =
            || output(|raw| unsafe { sys::cuGreenCtxStreamCreate(raw, green.0, flags, priority) });
        self.context().with_current(create)
    }

    /// Work that declares this is finished before the context is destroyed.
    pub(crate) fn access(&self) -> Access<'_> {
        Access::whole(&self.resource, false)
    }
}

impl fmt::Debug for GreenContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "GreenContext({} multiprocessors of {:?})",
            self.multiprocessors,
            self.context()
        )
    }
}
