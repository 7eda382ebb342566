//! The library that a profiler asks to have loaded.

use std::ffi::c_void;
use std::path::Path;
use std::ptr::NonNull;

use crate::{exit, fork, system};

/// Loads the file that `variable` names, and finds `symbol` in it. `Ok(None)` if the variable is
/// not set, or if the process is privileged and so must not trust it.
pub fn load_tool(variable: &str, symbol: &str) -> Result<Option<NonNull<c_void>>, String> {
    let file = std::env::var_os(variable).filter(|file| !file.is_empty());
    let Some(file) = file.filter(|_| !system::is_privileged()) else {
        return Ok(None);
    };
    let load = || {
        let library = system::open(Path::new(&file))?;
        exit::note_new_handlers(false);
        library
            .address(symbol)
            .ok_or_else(|| format!("it has no {symbol}"))
    };
    (fork::guard_loading(load).transpose()).map_err(|cause| {
        format!(
            "cannot use {}, which {variable} names: {cause}",
            file.display()
        )
    })
}
