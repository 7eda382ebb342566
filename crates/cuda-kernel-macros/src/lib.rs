//! The macros of `cuda-kernel` and `cuda-driver`, which document them. This crate is internal and promises nothing.
//!
//! A marked function stays as it is, and gains a hidden companion with the same parameters:
//! `f::on_device` for a function `f`, and `m_on_device` for a method `m`. A companion is never
//! called. Its return type leads to three things that `body` makes of the function's body:
//!
//! | word | meaning |
//! |---|---|
//! | tree | the body as constant data, without types |
//! | twin | a copy that calls companions, and ties each literal, operand and call to a *witness*, whose type rustc infers. Reading the witnesses gives the tree's *notes*. |
//! | checked copy | the twin without witnesses. The twin is unreachable code, so only this one is borrow-checked. |
//!
//! A macro cannot ask by what name its user knows the library, so each exists twice: once for
//! `cuda_kernel` and once for `managed_cuda::kernel`.

mod body;
mod closure;
mod companion;
mod derive;
mod device;
mod kernel;
mod library;
mod value;

use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;
use quote::quote;

/// Returns an error at the tokens of the first argument.
macro_rules! refuse {
    ($at:expr, $($message:tt)+) => {
        return Err(syn::Error::new_spanned($at, format!($($message)+)))
    };
}
use refuse;

fn direct() -> Tokens {
    quote!(::cuda_kernel::__private)
}

fn facade() -> Tokens {
    quote!(::managed_cuda::kernel::__private)
}

/// The item as it was written, followed by what `expand` adds or by its error.
fn adding(
    options: TokenStream,
    item: TokenStream,
    root: &Tokens,
    expand: fn(&Tokens, Tokens, Tokens) -> syn::Result<Tokens>,
) -> TokenStream {
    let item = Tokens::from(item);
    let expanded = expand(root, options.into(), item.clone());
    let failed = |error: syn::Error| [item, error.into_compile_error()].into_iter().collect();
    expanded.unwrap_or_else(failed).into()
}

fn derived(root: &Tokens, item: TokenStream) -> TokenStream {
    let expanded = syn::parse(item).and_then(|item| derive::expand(root, &item));
    expanded
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

fn mapped(root: &Tokens, closure: TokenStream) -> TokenStream {
    let expanded = closure::expand(root, closure.into());
    expanded
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Makes a function a kernel, which gains `NAME::launch`, `NAME::load` and `NAME::source`.
///
/// With `#[kernel(fast_math)]`, CUDA's compiler may trade the accuracy of floats for speed.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    adding(options, item, &direct(), kernel::expand)
}

/// Lets kernels call a function, or the methods of an `impl` block or a trait.
#[proc_macro_attribute]
pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    adding(options, item, &direct(), device::expand)
}

/// Makes a closure of device code, for an array's `map` or `zip_map`.
#[proc_macro]
pub fn device_fn(closure: TokenStream) -> TokenStream {
    mapped(&direct(), closure)
}

/// Lets kernels use a struct or an enum that is `Copy`.
#[proc_macro_derive(DeviceType)]
pub fn device_type(item: TokenStream) -> TokenStream {
    derived(&direct(), item)
}

/// Makes a function a kernel, which gains `NAME::launch`, `NAME::load` and `NAME::source`.
///
/// With `#[kernel(fast_math)]`, CUDA's compiler may trade the accuracy of floats for speed.
#[proc_macro_attribute]
pub fn facade_kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    adding(options, item, &facade(), kernel::expand)
}

/// Lets kernels call a function, or the methods of an `impl` block or a trait.
#[proc_macro_attribute]
pub fn facade_device(options: TokenStream, item: TokenStream) -> TokenStream {
    adding(options, item, &facade(), device::expand)
}

/// Lets kernels use a struct or an enum that is `Copy`.
#[proc_macro_derive(FacadeDeviceType)]
pub fn facade_device_type(item: TokenStream) -> TokenStream {
    derived(&facade(), item)
}

/// Makes a closure of device code, for an array's `map` or `zip_map`.
#[proc_macro]
pub fn facade_device_fn(closure: TokenStream) -> TokenStream {
    mapped(&facade(), closure)
}

/// Declares methods that `cuda-kernel` itself supplies on the device.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn library(options: TokenStream, item: TokenStream) -> TokenStream {
    let expanded = library::expand(&direct(), options.into(), item.into());
    expanded
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Lets a kernel in CUDA C take a `#[repr(C)]` struct by value, or an enum with an integer `repr`.
///
/// The trait `KernelValue` must be in scope, as importing this macro makes it.
#[proc_macro_derive(KernelValue)]
pub fn kernel_value(item: TokenStream) -> TokenStream {
    let expanded = syn::parse(item).and_then(value::expand);
    expanded
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
