//! The macros of `std` that device code may call.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Ident, Lit, LitStr, Macro, Pat, Result, Token, parse_quote_spanned};

use super::expressions::bare;
use super::patterns::last_name;
use super::{Both, Translator, located, own};
use crate::refuse;

/// As many as a failure record holds.
const MOST_VALUES: usize = 8;

/// The names that a format string shows, as in `{name:.2}`.
fn shown_names(text: &str) -> Vec<String> {
    let mut names = Vec::new();
    for after in text.replace("{{", "").split('{').skip(1) {
        let name = after.split(['}', ':']).next().unwrap_or_default().trim();
        if name.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && !names.iter().any(|one| one == name)
        {
            names.push(name.to_owned());
        }
    }
    names
}

fn parse_matches(input: ParseStream<'_>) -> Result<(Expr, Pat, Option<Expr>)> {
    let value = input.parse()?;
    input.parse::<Token![,]>()?;
    let pattern = Pat::parse_multi_with_leading_vert(input)?;
    let guard = input
        .parse::<Option<Token![if]>>()?
        .map(|_| input.parse())
        .transpose()?;
    input.parse::<Option<Token![,]>>()?;
    Ok((value, pattern, guard))
}

impl Translator<'_> {
    pub(super) fn macro_call(&mut self, call: &Macro) -> Result<Both> {
        let (name, span) = (last_name(&call.path), own(call.path.span()));
        let parse = || {
            Ok::<_, syn::Error>(Vec::from_iter(
                call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?,
            ))
        };
        let (prefix, alone) = match &*name {
            "cfg" => return Ok(self.constant(span, call.to_token_stream())),
            "cuda" => return self.inline_cuda(span, call),
            "matches" => {
                let (value, pattern, guard) = call.parse_body_with(parse_matches)?;
                let guard = guard.map(|guard| quote!(if #guard));
                return self.expr(&parse_quote_spanned!(span=> (match #value { #pattern #guard => true, _ => false })));
            }
            "print" | "println" => {
                let end = if name == "println" { "\n" } else { "" };
                let Both { tree, code } = self.message(span, ["", "", end], &parse()?)?;
                return Ok(Both {
                    tree: located(span, quote!(E::Print(#tree))),
                    code: quote!({ #code }),
                });
            }
            "panic" => ("", "explicit panic"),
            "unreachable" => (
                "internal error: entered unreachable code: ",
                "internal error: entered unreachable code",
            ),
            "todo" => ("not yet implemented: ", "not yet implemented"),
            "unimplemented" => ("not implemented: ", "not implemented"),
            "assert" | "assert_eq" | "assert_ne" | "debug_assert" | "debug_assert_eq"
            | "debug_assert_ne" => {
                return self.assertion(call, &name, &parse()?);
            }
            _ => refuse!(
                &call.path,
                "device code cannot call `{name}!`. It has the assertions, `panic!`, `unreachable!`, `todo!`, `matches!`, `cfg!` and `println!`; make anything else a `#[device]` function"
            ),
        };
        let (Both { tree, code }, root) = (
            self.message(span, [prefix, alone, ""], &parse()?)?,
            self.root,
        );
        Ok(Both {
            tree: located(span, quote!(E::Panic(#tree))),
            code: quote!({ #code #root::diverge() }),
        })
    }

    fn assertion(&mut self, call: &Macro, name: &str, arguments: &[Expr]) -> Result<Both> {
        let span = own(call.path.span());
        let checked: Expr = match (name.trim_start_matches("debug_"), arguments) {
            ("assert", [condition]) => {
                let text = format!("assertion failed: {}", condition.to_token_stream());
                let text = text.replace('{', "{{").replace('}', "}}");
                parse_quote_spanned!(span=> if (#condition) {} else { panic!(#text) })
            }
            ("assert", [condition, message @ ..]) => {
                parse_quote_spanned!(span=> if (#condition) {} else { panic!(#(#message),*) })
            }
            (kind @ ("assert_eq" | "assert_ne"), [left, right, message @ ..]) => {
                let sign = if kind == "assert_eq" {
                    quote_spanned!(span=> ==)
                } else {
                    quote_spanned!(span=> !=)
                };
                let text =
                    format!("assertion `left {sign} right` failed\n  left: {{:?}}\n right: {{:?}}");
                let message = match message {
                    [] => quote_spanned!(span=> #text, __left, __right),
                    _ => quote!(#(#message),*),
                };
                parse_quote_spanned!(span=> {
                    let (__left, __right) = (#left, #right);
                    if __left #sign __right {} else { panic!(#message) }
                })
            }
            _ => refuse!(call, "this assertion lacks an operand"),
        };
        match name.starts_with("debug_") {
            true => self
                .expr(&parse_quote_spanned!(span=> if ::core::cfg!(debug_assertions) { #checked })),
            false => self.expr(&checked),
        }
    }

    /// A `&T::Message`, and statements that evaluate its values. The host formats it.
    fn message(
        &mut self,
        span: Span,
        [prefix, alone, end]: [&str; 3],
        arguments: &[Expr],
    ) -> Result<Both> {
        let (text, given) = match arguments
            .split_first()
            .map(|(text, given)| (bare(text), given))
        {
            None => (LitStr::new(&[alone, end].concat(), span), arguments),
            Some((
                Expr::Lit(syn::ExprLit {
                    lit: Lit::Str(text),
                    ..
                }),
                given,
            )) => (
                LitStr::new(&[prefix, &text.value(), end].concat(), text.span()),
                given,
            ),
            Some((other, _)) => refuse!(other, "device code needs a string literal here"),
        };
        let mut values: Vec<(Option<Ident>, Expr)> = Vec::new();
        for value in given {
            values.push(match value {
                Expr::Assign(named) => (
                    Some(syn::parse2(named.left.to_token_stream())?),
                    (*named.right).clone(),
                ),
                _ => (None, value.clone()),
            });
        }
        for name in shown_names(&text.value()) {
            let Ok(mut name) = syn::parse_str::<Ident>(&name) else {
                refuse!(&text, "pass `{name}` as an argument");
            };
            name.set_span(text.span());
            if !values
                .iter()
                .any(|(known, _)| known.as_ref() == Some(&name))
            {
                values.push((Some(name.clone()), syn::parse_quote!(#name)));
            }
        }
        if values.len() > MOST_VALUES {
            refuse!(
                &text,
                "a message in device code shows at most {MOST_VALUES} values"
            );
        }
        let (mut trees, mut shown, mut code) = (Vec::new(), Vec::new(), TokenStream::new());
        for (position, (name, value)) in values.iter().enumerate() {
            let (
                Both {
                    tree,
                    code: operand,
                },
                show,
            ) = (self.expr(value)?, self.library(value.span(), "show"));
            let name = name.iter();
            trees.push(tree);
            shown.push(quote!(#(#name =)* __values[#position]));
            code.extend(quote_spanned!(own(value.span())=> #show(&(#operand));));
        }
        let tree = quote!(&T::Message { format: |__values| ::std::format!(#text, #(#shown),*), values: &[#(#trees),*] });
        Ok(Both { tree, code })
    }
}
