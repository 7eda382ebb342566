//! Listing a module's kernels, and finding a kernel or a variable by the name that it has in the source.

use std::ffi::{CStr, c_char, c_uint};
use std::ptr;

use cuda_sys::driver::{self as sys, CUresult};

use super::Contents;
use super::mangling::{SourceName, demangle, variable_symbol};
use crate::error::refuse;
use crate::raw::{RawResult, output};
use crate::{Error, ErrorKind, Module, Result};

/// How many symbols an error lists.
const MOST_LISTED: usize = 20;

impl Module {
    /// The symbols of its kernels, sorted. Needs a driver for CUDA 12.4.
    #[doc(alias = "cuModuleEnumerateFunctions")]
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        // SAFETY: the module is live, and these are the driver's calls for its functions.
        self.context().with_current(|| unsafe {
            list(
                self.as_raw(),
                sys::cuModuleGetFunctionCount,
                sys::cuModuleEnumerateFunctions,
                sys::cuFuncGetName,
            )
        })
    }

    /// The symbol of the kernel `name`, if the image shows it.
    pub(crate) fn known_kernel(&self, name: &str) -> Result<Option<&str>> {
        match self.contents.kernels.get_key_value(name) {
            Some((symbol, _)) => Ok(Some(symbol)),
            None => only_one_named(self.contents.kernels.keys(), name),
        }
    }

    /// The symbol of the kernel `name`, from the driver's list. `not_found` is the error from looking
    /// `name` itself up.
    pub(crate) fn listed_kernel(&self, name: &str, not_found: Error) -> Result<String> {
        let not_found = not_found.during(format_args!("the module has no kernel `{name}`"));
        let symbols = match self.kernel_names() {
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                if self.contents.kernels.is_empty() {
                    return Err(not_found.noting(
                        "; C++ mangles the names of kernels that are not extern \"C\", and finding them by plain name in this module needs CUDA 12.4",
                    ));
                }
                self.contents.kernels.keys().cloned().collect()
            }
            symbols => symbols?,
        };
        match only_one_named(&symbols, name)? {
            Some(symbol) => Ok(symbol.to_owned()),
            None => Err(not_found.noting(format_args!("; it has {}", summary(&symbols)))),
        }
    }

    /// The symbol of the variable `name`.
    pub(crate) fn global_symbol(&self, name: &str) -> Result<String> {
        let (globals, plain) = (&self.contents.globals, variable_symbol(name));
        if globals.contains(&plain) {
            return Ok(plain);
        }
        Ok(only_one_named(globals, name)?.map_or(plain, str::to_owned))
    }

    /// Says what variables there are.
    pub(crate) fn explain_absent_global(&self, error: Error) -> Error {
        // Names with two underscores are the compiler's and the toolkit's.
        let globals = self.contents.globals.iter();
        let own = globals.filter(|symbol| !demangle(symbol).contains("__"));
        match own.collect::<Vec<_>>() {
            none if none.is_empty() => {
                error.noting("; give its namespaces, or its symbol if it is `static`")
            }
            globals => error.noting(format_args!("; the module has {}", summary(globals))),
        }
    }
}

impl Contents {
    /// Says what is missing from code that has not been linked, if that may be why loading it failed.
    pub(crate) fn name_undefined(&self, error: Error) -> Error {
        let may_be_cause =
            error.is(CUresult::CUDA_ERROR_NOT_FOUND) || error.kind() == ErrorKind::Compilation;
        if self.undefined.is_empty() || !may_be_cause {
            return error;
        }
        let launches = self
            .undefined
            .iter()
            .any(|name| name.starts_with("__cudaCDP"));
        let other = if launches {
            "the device runtime, cudadevrt"
        } else {
            "what does"
        };
        error.of_kind(ErrorKind::Compilation).noting(format_args!(
            "\nThe code uses {}, which it does not define. Use ModuleLinker to link it with {other}",
            summary(&self.undefined)
        ))
    }
}

/// The symbol whose name in the source is `name`, if there is one. Several are an error.
fn only_one_named<'a>(
    symbols: impl IntoIterator<Item = &'a String>,
    name: &str,
) -> Result<Option<&'a str>> {
    let is_named =
        |symbol: &&String| SourceName::of(symbol).is_some_and(|own| own.answers_to(name));
    let matching: Vec<&String> = symbols.into_iter().filter(is_named).collect();
    if matching.len() > 1 {
        refuse!(
            "`{name}` could be {}; give its namespace, its template arguments or its symbol",
            summary(matching)
        );
    }
    Ok(matching.first().map(|symbol| symbol.as_str()))
}

/// The sorted names of the kernels in a module or a library.
///
/// # Safety
/// `owner` is live, and the calls are the driver's for counting, listing and naming its kernels.
pub(super) unsafe fn list<O: Copy, K>(
    owner: O,
    count: unsafe fn(*mut c_uint, O) -> RawResult,
    enumerate: unsafe fn(*mut *mut K, c_uint, O) -> RawResult,
    name_of: unsafe fn(*mut *const c_char, *mut K) -> RawResult,
) -> Result<Vec<String>> {
    // SAFETY: the call writes one integer.
    let count = output(|value| unsafe { count(value, owner) })?;
    let mut kernels = vec![ptr::null_mut(); count as usize];
    if count > 0 {
        // SAFETY: there is room for `count` handles.
        unsafe { enumerate(kernels.as_mut_ptr(), count, owner) }?;
    }
    let mut names = Vec::new();
    for kernel in kernels {
        // SAFETY: the call writes a pointer to a C string that lives as long as the owner.
        let name = unsafe { CStr::from_ptr(output(|name| name_of(name, kernel))?) };
        names.push(name.to_string_lossy().into_owned());
    }
    names.sort_unstable();
    Ok(names)
}

/// Each symbol's name in the source, and the symbol itself if that differs.
fn summary<'a>(symbols: impl IntoIterator<Item = &'a String>) -> String {
    let show = |symbol: &String| match SourceName::of(symbol) {
        Some(name) => format!("{name} ({symbol})"),
        None => symbol.clone(),
    };
    let mut symbols = symbols.into_iter();
    let first: Vec<String> = symbols.by_ref().take(MOST_LISTED).map(show).collect();
    match symbols.count() {
        _ if first.is_empty() => "none".into(),
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}
