//! `#[kernel]`: a device function that can also be launched.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{
    FnArg, GenericArgument, GenericParam, ItemFn, PathArguments, Result, ReturnType, Type,
    parse_quote,
};

use crate::{companion, device, refuse};

const MOST_PARAMETERS: usize = 16;

pub(crate) fn expand(
    root: &TokenStream,
    options: TokenStream,
    tokens: TokenStream,
) -> Result<TokenStream> {
    let fast_math = !options.is_empty();
    if fast_math && options.to_string() != "fast_math" {
        refuse!(options, "the only option of `#[kernel]` is `fast_math`");
    }
    let function: ItemFn = syn::parse2(tokens.clone())?;
    let on_device = device::on_device(root, &function)?;
    let (name, visibility, signature) = (&function.sig.ident, &function.vis, &function.sig);
    if let ReturnType::Type(_, result) = &signature.output {
        refuse!(
            result,
            "a kernel returns nothing; write the result to a `&mut` parameter"
        );
    }
    let typed = signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(typed),
        FnArg::Receiver(_) => None,
    });
    let typed: Vec<_> = typed.collect();
    let Some((first, others)) = typed.split_first() else {
        refuse!(
            name,
            "a kernel's first parameter is a `Thread` or a `&mut Block<X, Y>`"
        );
    };
    if let Some(excess) = others.get(MOST_PARAMETERS) {
        refuse!(
            excess,
            "a kernel takes at most {MOST_PARAMETERS} arguments; put values in a struct"
        );
    }
    let mut shared = others
        .iter()
        .filter(|typed| arguments_of(&typed.ty, "Shared").is_some());
    if let Some(excess) = shared.nth(usize::from(matches!(bare(&first.ty), Type::Reference(_)))) {
        refuse!(
            excess,
            "only a block kernel takes a `Shared`, and only one; divide it with `split_at_mut`"
        );
    }
    let first = match bare(&first.ty) {
        Type::Reference(block) => &*block.elem,
        thread => thread,
    };
    let kinds = others.iter().map(|typed| kind(root, &typed.ty));
    let kinds = kinds.collect::<Result<Vec<_>>>()?;
    let labels = others.iter().map(|typed| {
        let text = typed.pat.to_token_stream().to_string();
        text.trim_start_matches("mut ").to_owned()
    });

    let mut generics = signature.generics.clone();
    let mut passed = Vec::new();
    for parameter in &mut generics.params {
        match parameter {
            GenericParam::Lifetime(lifetime) => {
                refuse!(lifetime, "a kernel names no lifetimes; leave them out")
            }
            GenericParam::Const(constant) => passed.push(constant.ident.clone()),
            GenericParam::Type(ty) => {
                ty.bounds.push(parse_quote!('static));
                passed.push(ty.ident.clone());
            }
        }
    }
    let parameters = &generics.params;
    let bounds: Vec<_> = generics
        .where_clause
        .iter()
        .flat_map(|clause| &clause.predicates)
        .collect();
    let values: Vec<_> = (0..kinds.len())
        .map(|number| format_ident!("__value{number}"))
        .collect();
    let nevers = typed.iter().map(|_| quote!(#root::never()));
    let (hidden, text) = (companion::attributes(&[]), name.to_string());
    let safety = companion::unsafety(signature);
    let duty = safety
        .as_ref()
        .map(|_| quote!(#[doc = "\n# Safety\nAs for the kernel, in each of its threads."]));
    let about = format!("Launches the kernel [`{name}()`].");

    Ok(quote! {
        #tokens

        // The parameters stand here so that `launch` has only the kernel's own.
        #[doc = #about]
        #[allow(non_camel_case_types, dead_code, missing_debug_implementations)]
        #visibility enum #name<Launcher = (), Arguments = ()> {
            #[doc(hidden)]
            __Never(::core::convert::Infallible, ::core::marker::PhantomData<(Launcher, Arguments)>),
        }

        #[allow(dead_code, clippy::multiple_bound_locations)]
        impl #name {
            #on_device

            #hidden
            fn __definition<#parameters>() -> #root::Definition where #(#bounds,)* {
                #root::Definition::new::<#first, (#(#kinds,)*), _>(#text, &[#(#labels),*], #fast_math, || {
                    let witness = #root::Witness::new();
                    if false {
                        witness.call(#safety { Self::on_device::<#(#passed),*>(#(#nevers),*) });
                    }
                    witness.callee()
                })
            }

            /// The source text that a launch over one axis compiles.
            #visibility fn source<#parameters>(dialect: #root::Dialect) -> #root::Result<::std::string::String>
            where #(#bounds,)*
            {
                Self::__definition::<#(#passed),*>().source(dialect)
            }

            #root::with_cuda! {
                /// Compiles and loads what a launch over `domain` runs on CUDA. Of a thread kernel's
                /// domain, all that counts is whether it has more than one row.
                #visibility fn load<#parameters>(context: &#root::Context, domain: #root::Domain) -> #root::Result<#root::LoadedKernel>
                where #(#bounds,)*
                {
                    Self::__definition::<#(#passed),*>().load(context, domain)
                }
            }
        }

        #[allow(dead_code, clippy::multiple_bound_locations)]
        impl<__Launcher: #root::Launcher, __Arguments> #name<__Launcher, __Arguments> {
            /// Runs the kernel over `domain`. `arguments` is a tuple, with one for each parameter
            /// after the first.
            #duty
            #visibility #safety fn launch<'__a, #parameters>(
                on: &__Launcher,
                domain: #root::Domain,
                arguments: __Arguments,
            ) -> #root::Result<()>
            where
                #(#bounds,)*
                __Arguments: #root::Arguments<'__a, __Launcher, (#(#kinds,)*)>,
            {
                let __kernel = <#name>::__definition::<#(#passed),*>();
                let __body = #root::as_body::<#first, (#(#kinds,)*), _>(
                    |__first, (#(#values,)*)| #safety { #name::<#(#passed),*>(__first, #(#values),*) },
                );
                // SAFETY: the definition is this kernel's, and has the same parameters.
                unsafe {
                    #root::launch::<_, #first, (#(#kinds,)*)>(on, &__kernel, domain, arguments, __body)
                }
            }
        }
    })
}

fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(group) => bare(&group.elem),
        _ => ty,
    }
}

/// The generic arguments other than lifetimes, if the type has this name.
fn arguments_of(ty: &Type, name: &str) -> Option<TokenStream> {
    let Type::Path(path) = bare(ty) else {
        return None;
    };
    let last = path
        .path
        .segments
        .last()
        .filter(|last| last.ident == name)?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else {
        return None;
    };
    let arguments = arguments
        .args
        .iter()
        .filter(|one| !matches!(one, GenericArgument::Lifetime(_)));
    Some(quote!(#(#arguments),*))
}

/// The marker for a parameter. Calling the function checks that its spelling did not mislead.
fn kind(root: &TokenStream, ty: &Type) -> Result<TokenStream> {
    if let Some(word) = companion::find_impl(ty.to_token_stream()) {
        refuse!(
            word,
            "a kernel's parameter cannot be `impl Trait`; give it a type parameter"
        );
    }
    let Type::Reference(reference) = bare(ty) else {
        let view = arguments_of(ty, "View").map(|inner| quote!(#root::Viewed<#inner>));
        let tile = arguments_of(ty, "Tile").map(|inner| quote!(#root::Tiled<#inner>));
        let texture = arguments_of(ty, "Sampled").map(|inner| quote!(#root::Textured<#inner>));
        let shared = arguments_of(ty, "Shared").map(|inner| quote!(#root::Scratch<#inner>));
        let special = view.or(tile).or(texture).or(shared);
        return Ok(special.unwrap_or_else(|| quote!(#root::Value<#ty>)));
    };
    Ok(
        match (bare(&reference.elem), reference.mutability.is_some()) {
            (Type::Slice(slice), false) => {
                let element = &slice.elem;
                match ["Atomic", "Racy"].map(|name| arguments_of(element, name)) {
                    [Some(number), _] => quote!(#root::Atomics<#number>),
                    [_, Some(inner)] => quote!(#root::Raced<#inner>),
                    _ => quote!(#root::Input<#element>),
                }
            }
            (Type::Slice(slice), true) => {
                let element = &slice.elem;
                quote!(#root::Share<#element>)
            }
            (element, true) => quote!(#root::Element<#element>),
            (_, false) => refuse!(
                ty,
                "a kernel takes this by value, or as a slice `&[T]` of a buffer"
            ),
        },
    )
}
