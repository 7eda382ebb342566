//! The kernel that gives a condition its value, which only device code can do.

use std::ffi::CStr;
use std::ptr;

use cuda_sys::driver::{self as sys, CUfunc_st, CUmod_st, CUstream};

use crate::raw::{Handle, lock, output};
use crate::{Context, Result};

/// It sets `constant` if `bytes` is 0, and otherwise the integer at `in_value`, at most 2³² - 1.
const PTX: &CStr = c".version 7.0
.target sm_50
.address_size 64
.extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);
.visible .entry set_condition(.param .u64 handle, .param .u64 constant, .param .u64 in_value, .param .u64 bytes)
{
    .reg .pred %is;
    .reg .b32 %narrow;
    .reg .b64 %handle, %value, %address, %bytes;
    ld.param.u64 %handle, [handle];
    ld.param.u64 %value, [constant];
    ld.param.u64 %address, [in_value];
    ld.param.u64 %bytes, [bytes];
    setp.eq.u64 %is, %bytes, 1;
    @%is ld.global.u8 %value, [%address];
    setp.eq.u64 %is, %bytes, 4;
    @%is ld.global.u32 %value, [%address];
    setp.eq.u64 %is, %bytes, 8;
    @%is ld.global.u64 %value, [%address];
    cvt.sat.u32.u64 %narrow, %value;
    {
        .param .b64 first;
        .param .b32 second;
        st.param.b64 [first], %handle;
        st.param.b32 [second], %narrow;
        call.uni cudaGraphSetConditional, (first, second);
    }
    ret;
}";

/// The kernel in one context, whose state keeps it. So it is no [`Module`](crate::Module), which
/// would keep the context.
#[derive(Clone, Copy)]
pub(crate) struct Setter {
    module: Handle<CUmod_st>,
    function: Handle<CUfunc_st>,
}

impl Setter {
    pub(super) fn of(context: &Context) -> Result<Self> {
        context.with_reclaim(|| {
            let mut kept = lock(&context.0.setter);
            match *kept {
                Some(setter) => Ok(setter),
                None => Ok(*kept.insert(Self::load()?)),
            }
        })
    }

    fn load() -> Result<Self> {
        let (text, name) = (PTX.as_ptr().cast(), c"set_condition".as_ptr());
        // SAFETY: both texts are terminated, each call writes one handle, and the module is ours.
        unsafe {
            let module = output(|raw| {
                sys::cuModuleLoadDataEx(raw, text, 0, ptr::null_mut(), ptr::null_mut())
            })?;
            let function = output(|raw| sys::cuModuleGetFunction(raw, module, name))
                .inspect_err(|_| drop(sys::cuModuleUnload(module)))?;
            Ok(Self {
                module: Handle(module),
                function: Handle(function),
            })
        }
    }

    /// # Safety
    /// `stream` records into the graph of `handle`, or a body inside it. `bytes` is 0, or 1, 4 or 8
    /// with that many aligned bytes at `address`.
    pub(super) unsafe fn launch(
        self,
        stream: CUstream,
        handle: u64,
        constant: u32,
        (address, bytes): (u64, usize),
    ) -> Result<()> {
        let mut values = [handle, constant.into(), address, bytes as u64];
        let mut pointers = values.each_mut().map(|value| ptr::from_mut(value).cast());
        let (function, arguments) = (self.function.0, pointers.as_mut_ptr());
        // SAFETY: as the caller promises; the kernel takes four 64-bit values.
        Ok(unsafe {
            sys::cuLaunchKernel(
                function,
                1,
                1,
                1,
                1,
                1,
                1,
                0,
                stream,
                arguments,
                ptr::null_mut(),
            )
        }?)
    }

    /// For the teardown of its context, which is current.
    pub(crate) fn unload(self) {
        // SAFETY: the module is ours, and every graph that used it kept the context until it was gone.
        let _ = unsafe { sys::cuModuleUnload(self.module.0) };
    }
}
