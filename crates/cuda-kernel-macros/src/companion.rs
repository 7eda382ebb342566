//! The hidden function that stands for a marked one in twins.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{Attribute, Block, FnArg, Result, ReturnType, Safety, Signature};

use crate::body::{self, Origin};
use crate::refuse;

/// The name of a method's companion.
pub(crate) fn name_of(method: &Ident) -> Ident {
    format_ident!("{}_on_device", method, span = method.span())
}

/// What keeps a companion out of the documentation and of lints, and under its original's `cfg`.
pub(crate) fn attributes(original: &[Attribute]) -> TokenStream {
    let conditions = original.iter().filter(|one| one.path().is_ident("cfg"));
    let lints = lints();
    quote!(#(#conditions)* #[doc(hidden)] #lints)
}

/// What keeps lints from code that is only a copy.
pub(crate) fn lints() -> TokenStream {
    quote! {
        #[allow(warnings, unused, overflowing_literals, unconditional_panic, arithmetic_overflow)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
    }
}

/// The first `impl` keyword among some tokens.
pub(crate) fn find_impl(tokens: TokenStream) -> Option<Ident> {
    tokens.into_iter().find_map(|token| match token {
        TokenTree::Ident(word) if word == "impl" => Some(word),
        TokenTree::Group(group) => find_impl(group.stream()),
        _ => None,
    })
}

pub(crate) fn result_type(signature: &Signature) -> Result<TokenStream> {
    let result = match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, result) => result.to_token_stream(),
    };
    if let Some(word) = find_impl(result.clone()) {
        refuse!(
            word,
            "a device function cannot return `impl Trait`; name the type"
        );
    }
    if result.to_string() == "!" {
        refuse!(
            result,
            "a device function cannot return `!`; call `panic!` in its place"
        );
    }
    Ok(result)
}

/// The `unsafe` of a function that has one.
pub(crate) fn unsafety(signature: &Signature) -> Option<TokenStream> {
    matches!(signature.safety, Safety::Unsafe(_)).then(|| quote!(unsafe))
}

/// The companion's signature. `marker` is the type that leads to its description.
pub(crate) fn signature(
    root: &TokenStream,
    original: &Signature,
    name: &Ident,
    marker: &TokenStream,
) -> Result<TokenStream> {
    if let Some(word) = &original.asyncness {
        refuse!(word, "device code cannot be `async`");
    }
    // The checked copy needs `unsafe` for it, even where a safe method hides the original.
    let safety = unsafety(original);
    let parameters = original
        .inputs
        .iter()
        .enumerate()
        .map(|(number, input)| match input {
            FnArg::Receiver(receiver) => {
                let mut receiver = receiver.clone();
                receiver.mutability = None;
                receiver.into_token_stream()
            }
            FnArg::Typed(typed) => {
                let (name, ty) = (format_ident!("__argument{number}"), &typed.ty);
                quote!(#name: #ty)
            }
        });
    let (generics, bounds) = (&original.generics, &original.generics.where_clause);
    let result = result_type(original)?;
    Ok(
        quote!(#safety fn #name #generics(#(#parameters),*) -> #root::Call<#result, #marker> #bounds),
    )
}

/// The signature of a companion that has a tree.
pub(crate) fn described(
    root: &TokenStream,
    original: &Signature,
    name: &Ident,
) -> Result<TokenStream> {
    signature(root, original, name, &quote!(impl #root::Twin))
}

/// The body that goes with [`described`].
pub(crate) fn block(
    root: &TokenStream,
    original: &Signature,
    block: &Block,
    origin: Origin,
) -> Result<TokenStream> {
    let arguments = original
        .inputs
        .iter()
        .enumerate()
        .map(|(number, input)| match input {
            FnArg::Receiver(receiver) => receiver.self_token.to_token_stream(),
            FnArg::Typed(_) => format_ident!("__argument{number}").into_token_stream(),
        });
    let (result, closures) = (
        result_type(original)?,
        body::closures(root, original, block, origin)?,
    );
    Ok(quote!({
        use #root::methods::*;
        #root::Call::<#result, _>::new((#(#arguments,)*), #closures)
    }))
}
