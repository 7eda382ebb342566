//! `#[device]`, on a function, an `impl` block or a trait.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{
    FnArg, ImplItem, Item, ItemFn, ItemImpl, ItemTrait, PathSegment, Result, TraitItem, Type,
    parse_quote,
};

use crate::body::{self, Origin};
use crate::{companion, refuse};

/// The traits of `core` that have a `Device` counterpart, less the `Assign` of those that assign.
const OPERATORS: &[&str] = &[
    "Add",
    "Sub",
    "Mul",
    "Div",
    "Rem",
    "BitAnd",
    "BitOr",
    "BitXor",
    "Shl",
    "Shr",
    "Neg",
    "Not",
    "PartialEq",
];

pub(crate) fn expand(
    root: &TokenStream,
    options: TokenStream,
    tokens: TokenStream,
) -> Result<TokenStream> {
    if !options.is_empty() {
        refuse!(options, "`#[device]` has no options");
    }
    match syn::parse2(tokens.clone())? {
        Item::Fn(function) => {
            let (name, visibility) = (&function.sig.ident, &function.vis);
            let on_device = on_device(root, &function)?;
            Ok(quote! {
                #tokens
                #[doc(hidden)]
                #[allow(non_camel_case_types, dead_code, missing_debug_implementations)]
                #visibility enum #name {}
                impl #name { #on_device }
            })
        }
        Item::Impl(block) => implementation(root, block),
        Item::Trait(declaration) => declaration_of_trait(root, declaration),
        other => refuse!(
            other,
            "`#[device]` goes on a function, an `impl` block or a trait; a type takes `#[derive(DeviceType)]`"
        ),
    }
}

/// The companion of a free function.
pub(crate) fn on_device(root: &TokenStream, function: &ItemFn) -> Result<TokenStream> {
    if let Some(receiver) = function.sig.receiver() {
        refuse!(
            receiver,
            "put `#[device]` on the whole `impl` block, not on one method"
        );
    }
    let signature = companion::described(root, &function.sig, &format_ident!("on_device"))?;
    let block = companion::block(root, &function.sig, &function.block, Origin::User)?;
    let (attributes, visibility) = (companion::attributes(&[]), &function.vis);
    Ok(quote!(#attributes #visibility #signature #block))
}

/// A required method, without which an unmarked `impl` could override a default on the CPU alone.
fn mark() -> Ident {
    format_ident!("this_impl_needs_the_device_attribute")
}

fn implementation(root: &TokenStream, mut block: ItemImpl) -> Result<TokenStream> {
    let implemented = block
        .trait_
        .as_ref()
        .and_then(|(path, _)| path.segments.last());
    if let Some(segment) = implemented {
        let name = segment.ident.to_string();
        if OPERATORS.contains(&name.trim_end_matches("Assign")) {
            return operator(root, &block, segment);
        }
        if let Type::Reference(reference) = &*block.self_ty {
            refuse!(
                reference,
                "implement a device trait for the type itself, not for a reference"
            );
        }
    }
    let mut added: Vec<ImplItem> = Vec::new();
    for item in &block.items {
        match item {
            ImplItem::Fn(method) => {
                let name = companion::name_of(&method.sig.ident);
                let signature = companion::described(root, &method.sig, &name)?;
                let body = companion::block(root, &method.sig, &method.block, Origin::User)?;
                let (attributes, visibility) = (companion::attributes(&method.attrs), &method.vis);
                added.push(ImplItem::Verbatim(
                    quote!(#attributes #visibility #signature #body),
                ));
            }
            ImplItem::Macro(call) => refuse!(
                call,
                "`#[device]` cannot see into a macro; write the methods out"
            ),
            _ => {}
        }
    }
    if implemented.is_some() {
        let mark = mark();
        added.push(parse_quote!(fn #mark() {}));
    }
    block.items.extend(added);
    Ok(block.into_token_stream())
}

fn operator(
    root: &TokenStream,
    block: &ItemImpl,
    implemented: &PathSegment,
) -> Result<TokenStream> {
    let mut methods = block.items.iter().filter_map(|item| match item {
        ImplItem::Fn(method) => Some(method),
        _ => None,
    });
    let (Some(method), None) = (methods.next(), methods.next()) else {
        refuse!(
            implemented,
            "a device operator is implemented by exactly one method"
        );
    };
    let types = method.sig.inputs.iter().map(|input| match input {
        FnArg::Typed(typed) => typed.ty.to_token_stream(),
        FnArg::Receiver(receiver) => match body::borrows(receiver) {
            None => quote!(Self),
            Some(false) => quote!(&Self),
            Some(true) => quote!(&mut Self),
        },
    });
    let result = companion::result_type(&method.sig)?;
    let closures = body::closures(root, &method.sig, &method.block, Origin::User)?;
    let (counterpart, operand) = (
        format_ident!("Device{}", implemented.ident),
        &implemented.arguments,
    );
    let (generics, _, bounds) = block.generics.split_for_impl();
    let (ty, attributes) = (&block.self_ty, companion::attributes(&[]));
    // A namesake of the operator's trait could give the body other types than its callers see.
    let (name, function) = (&implemented.ident, &method.sig.ident);
    let module = if name == "PartialEq" {
        quote!(cmp)
    } else {
        quote!(ops)
    };
    let mut block = block.clone();
    let (path, _) = block.trait_.as_mut().expect("it implements a trait");
    let written = std::mem::replace(path, parse_quote!(::core::#module::#name #operand));
    Ok(quote! {
        #block
        impl #generics #root::ops::#counterpart #operand for #ty #bounds {
            #attributes
            fn callee() -> #root::Callee {
                use #root::methods::*;
                let _ = <Self as #written>::#function;
                #root::Body::<(#(#types,)*), #result>::new().callee(#closures)
            }
        }
    })
}

fn declaration_of_trait(root: &TokenStream, mut declaration: ItemTrait) -> Result<TokenStream> {
    let mark = mark();
    let mut added: Vec<TraitItem> =
        vec![parse_quote!(#[doc(hidden)] fn #mark() where Self: Sized;)];
    for item in &declaration.items {
        match item {
            TraitItem::Fn(method) => {
                // So the trait can still be a trait object on the CPU.
                let mut original = method.sig.clone();
                let bounds = original.generics.make_where_clause();
                bounds.predicates.push(parse_quote!(Self: Sized));
                let name = companion::name_of(&original.ident);
                let signature = companion::described(root, &original, &name)?;
                let body = match &method.default {
                    Some(block) => companion::block(root, &original, block, Origin::User)?,
                    None => quote!(;),
                };
                let attributes = companion::attributes(&method.attrs);
                added.push(TraitItem::Verbatim(quote!(#attributes #signature #body)));
            }
            TraitItem::Macro(call) => refuse!(
                call,
                "`#[device]` cannot see into a macro; write the methods out"
            ),
            _ => {}
        }
    }
    declaration.items.extend(added);
    Ok(declaration.into_token_stream())
}
