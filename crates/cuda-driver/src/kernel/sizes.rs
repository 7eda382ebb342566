//! Asking the driver for the sizes of a kernel's parameters.

use std::ffi::c_void;
use std::mem::transmute;

use cuda_sys::driver::{self as sys, CUfunction, CUresult};
use cuda_sys::{Component, Symbol};

use crate::Result;

/// `None` if the driver is too old to say. `count` is the number of parameters, if that is known.
///
/// Where nothing gives that number, the list ends with a call that fails, which compute-sanitizer reports.
///
/// # Safety
/// `function` is live, and its context is current.
pub(super) unsafe fn of_params(
    function: CUfunction,
    count: Option<usize>,
) -> Result<Option<Vec<usize>>> {
    // SAFETY: as the caller promises.
    let count = count.or_else(|| unsafe { count_from_driver(function) });
    let mut sizes = Vec::new();
    while Some(sizes.len()) != count {
        let (mut offset, mut size) = (0, 0);
        // SAFETY: the function is live, and the call writes two integers.
        match unsafe { sys::cuFuncGetParamInfo(function, sizes.len(), &mut offset, &mut size) } {
            Ok(()) => sizes.push(size),
            Err(cuda_sys::Error::Missing(_)) => return Ok(None),
            Err(error) if error.code() == Some(CUresult::CUDA_ERROR_INVALID_VALUE) => break,
            Err(error) => return Err(error.into()),
        }
    }
    Ok(Some(sizes))
}

/// The call came with CUDA 13.2, after the release that the bindings are made from.
///
/// # Safety
/// `function` is live.
unsafe fn count_from_driver(function: CUfunction) -> Option<usize> {
    const NAME: &str = "cuFuncGetParamCount";
    static SYMBOL: Symbol = Symbol::new(Component::Driver, None, NAME, &[NAME]);
    type Count = unsafe extern "C" fn(CUfunction, &mut usize) -> CUresult;

    let mut count = 0;
    // SAFETY: this is the call's signature, the function is live, and it writes one integer.
    let call = |address| unsafe { transmute::<*mut c_void, Count>(address)(function, &mut count) };
    let status = SYMBOL.with_address::<_, CUresult>(call).ok()?;
    (status == CUresult::CUDA_SUCCESS).then_some(count)
}
