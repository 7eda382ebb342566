//! `#[derive(KernelValue)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{Data, DeriveInput, Meta, Result, Token, parse_quote};

use crate::refuse;

const INTEGERS: [&str; 8] = ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"];

pub(crate) fn expand(mut item: DeriveInput) -> Result<TokenStream> {
    let mut reprs = Vec::new();
    for attribute in item.attrs.iter().filter(|one| one.path().is_ident("repr")) {
        reprs.extend(attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)?);
    }
    let has = |name: &str| reprs.iter().any(|repr| repr.path().is_ident(name));
    let name = &item.ident;
    let fields: Vec<_> = match &item.data {
        Data::Enum(choice) => {
            if let Some(variant) = choice.variants.iter().find(|one| !one.fields.is_empty()) {
                refuse!(variant, "a C enum has no fields");
            }
            if !has("C") && !INTEGERS.into_iter().any(has) {
                refuse!(
                    name,
                    "give this enum the size that it has in C, such as `#[repr(i32)]`"
                );
            }
            Vec::new()
        }
        _ if !has("C") && !has("transparent") => {
            refuse!(
                name,
                "add `#[repr(C)]`: without it, Rust may reorder the fields"
            )
        }
        Data::Struct(record) if record.fields.is_empty() => {
            refuse!(
                name,
                "a struct without fields has no bytes in Rust, but one in C++"
            )
        }
        Data::Struct(record) => record.fields.iter().collect(),
        Data::Union(union) => union.fields.named.iter().collect(),
    };
    // The trait has no path, since users reach it by several and may rename the crate.
    let bounds = &mut item.generics.make_where_clause().predicates;
    for syn::Field { ty, .. } in fields {
        bounds.push(parse_quote!(#ty: KernelValue));
    }
    bounds.push(parse_quote!(Self: ::core::marker::Copy + 'static));
    let (parameters, arguments, bounds) = item.generics.split_for_impl();
    Ok(quote! {
        #[automatically_derived]
        unsafe impl #parameters KernelValue for #name #arguments #bounds {
            const IS_KERNEL_VALUE: () = ();
        }
    })
}
