//! `cuda!`: a function's body in CUDA C.

use proc_macro2::Span;
use quote::{quote, quote_spanned};
use syn::parse::ParseStream;
use syn::{Block, Ident, LitStr, Macro, Result, Token, Type, parse_quote};

use super::{Both, Translator, located};
use crate::refuse;

/// The text, the operands and the result's type. What the CPU runs is no device code.
fn parse(input: ParseStream<'_>) -> Result<(LitStr, Vec<Ident>, Option<Type>)> {
    let text = input.parse()?;
    input.parse::<Token![,]>()?;
    let inside;
    syn::parenthesized!(inside in input);
    let operands = inside.parse_terminated(|name| name.parse::<Ident>(), Token![,])?;
    let result = input.parse::<Option<Token![->]>>()?.map(|_| input.parse());
    if !input.is_empty() {
        input.parse::<Block>()?;
    }
    Ok((text, operands.into_iter().collect(), result.transpose()?))
}

impl Translator<'_> {
    pub(super) fn inline_cuda(&mut self, span: Span, call: &Macro) -> Result<Both> {
        let (text, operands, result) = call.parse_body_with(parse)?;
        let (mut trees, mut codes) = (Vec::new(), Vec::new());
        for operand in &operands {
            let name = operand.to_string();
            if !name
                .chars()
                .all(|letter| letter == '_' || letter.is_ascii_alphanumeric())
            {
                refuse!(
                    operand,
                    "C cannot spell this name; bind the value to another"
                );
            }
            let Both { tree, code } = self.expr(&parse_quote!(#operand))?;
            trees.push(quote!((#name, #tree)));
            codes.push(self.noted(operand.span(), "number", code).1);
        }
        let (root, demand) = (self.root, self.library(span, "inline_cuda"));
        let (note, value) = match result {
            Some(ty) => {
                let (note, value) = self.noted(span, "number", quote!(#root::never::<#ty>()));
                (quote!(::core::option::Option::Some(#note)), value)
            }
            None => (quote!(::core::option::Option::None), quote!()),
        };
        Ok(Both {
            tree: located(span, quote!(E::Inline(#text, &[#(#trees),*], #note))),
            code: quote_spanned!(span=> ({ #demand((#(#codes,)*)); #value })),
        })
    }
}
