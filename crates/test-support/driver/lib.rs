//! A stand-in for `libcuda`, for tests only. It runs no kernels, so it proves nothing about a GPU.
//!
//! It checks its caller instead. Handles and the current context are validated, and every stream
//! has a vector clock, so two uses of memory that nothing orders are reported however they happen
//! to be timed. Work counts as unfinished until the host has waited for it.
//!
//! `test_support::TestDriver` compiles this with rustc alone, and is the way to control it.

#![allow(non_snake_case)]

/// Defines exported functions. The first parameter names the locked [`state::Driver`].
macro_rules! api {
    ($(fn $name:ident($driver:pat $(, $parameter:tt: $type:ty)*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($parameter: $type),*) -> u32 {
            crate::state::call(stringify!($name), &mut |$driver| {
                $body;
                Ok(())
            })
        }
    )*};
}

mod captures;
mod contexts;
mod control;
mod graphs;
mod interop;
mod memory;
mod modules;
mod pointers;
mod state;
mod streams;
mod work;
