//! `device_fn!`: a closure becomes a function of a tuple of its captures and one of its arguments.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Block, Expr, ExprClosure, Pat, Result, ReturnType, Signature, Stmt};

use crate::body::{self, Origin};
use crate::{companion, refuse};

pub(crate) fn expand(root: &TokenStream, tokens: TokenStream) -> Result<TokenStream> {
    let Expr::Closure(closure) = syn::parse2(tokens.clone())? else {
        refuse!(tokens, "`device_fn!` takes a closure, such as `|x| f(x)`");
    };
    let ExprClosure { inputs, body, .. } = &closure;
    if closure.asyncness.is_some() || !(1..=2).contains(&inputs.len()) {
        refuse!(
            &closure,
            "`device_fn!` takes an ordinary closure of one element, or of two"
        );
    }
    let (patterns, types): (Vec<_>, Vec<_>) = inputs
        .iter()
        .map(|input| match input {
            Pat::Type(syn::PatType { pat, ty, .. }) => (&**pat, quote!(#ty)),
            _ => (input, quote!(_)),
        })
        .unzip();
    let result = match &closure.output {
        ReturnType::Default => quote!(_),
        ReturnType::Type(_, result) => quote!(#result),
    };
    let start = syn::spanned::Spanned::span(&closure);
    let block = match &**body {
        Expr::Block(block) if block.label.is_none() => block.block.clone(),
        other => Block {
            brace_token: syn::token::Brace(start),
            stmts: vec![Stmt::Expr(other.clone(), None)],
        },
    };
    let signature = |captures: &TokenStream| -> Signature {
        syn::parse_quote_spanned!(start=> fn closure(#captures: _, (#(#patterns,)*): _))
    };
    // Pairs within pairs are a device type however many there are.
    let captures = body::free_variables(root, &signature(&quote!(())), &block)?
        .iter()
        .rfold(quote!(()), |rest, name| quote!((#name, #rest)));
    let closures = body::closures(root, &signature(&captures), &block, Origin::User)?;
    let quiet = companion::lints();
    // The first argument takes the types that the caller expects, before the body needs them.
    Ok(quote! {
        #root::DeviceFn::<(#(#types,)*), #result>::new(
            ::core::marker::PhantomData,
            #captures,
            |#captures, (#(#patterns,)*)| #body,
            |__types| {
                #quiet
                let __callee = {
                    use #root::methods::*;
                    __types.callee(#closures)
                };
                __callee
            },
        )
    })
}
