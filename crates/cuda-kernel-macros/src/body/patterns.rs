//! Patterns.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, Pat, PatIdent, PatParen, PatType, Path, RangeLimits, Result, UnOp};

use super::expressions::{bare, literal};
use super::{Both, Translator, is_capitalised, listed, optional, own};
use crate::derive::member_name;
use crate::refuse;

pub(super) fn last_name(path: &Path) -> String {
    let last = path.segments.last().expect("a path has a segment");
    last.ident.unraw().to_string()
}

impl Translator<'_> {
    /// Translates a pattern, and brings its variables into scope.
    pub(super) fn pattern(&mut self, pattern: &Pat) -> Result<Both> {
        let (span, same) = (pattern.span(), pattern.to_token_stream());
        let (tree, code) = match pattern {
            Pat::Wild(_) => (quote!(P::Any), same),
            Pat::Rest(_) => (quote!(P::Rest), same),
            Pat::Ident(name) if is_capitalised(&name.ident) => {
                (self.named(&name.ident.clone().into(), &name.ident), same)
            }
            Pat::Ident(binding) => return self.binding(binding),
            Pat::Path(path) => (self.named(&path.path, path), same),
            Pat::Lit(number) => {
                let value = literal(&number.lit, false)?;
                (quote!(P::Literal(#value)), same)
            }
            Pat::Range(range) => {
                let low = range
                    .start
                    .as_deref()
                    .map(|end| self.range_end(end))
                    .transpose()?;
                let high = range
                    .end
                    .as_deref()
                    .map(|end| self.range_end(end))
                    .transpose()?;
                let (low, high) = (optional(low.as_ref()), optional(high.as_ref()));
                let is_closed = matches!(range.limits, RangeLimits::Closed(_));
                (quote!(P::Range(#low, #high, #is_closed)), same)
            }
            Pat::Paren(inner) => {
                let Both { tree, code } = self.pattern(&inner.pat)?;
                (tree, quote_spanned!(span=> (#code)))
            }
            Pat::Type(typed) => {
                let (Both { tree, code }, ty) = (self.pattern(&typed.pat)?, &typed.ty);
                (tree, quote!(#code: #ty))
            }
            Pat::Reference(reference) => {
                let (Both { tree, code }, mutability) =
                    (self.pattern(&reference.pat)?, reference.mutability);
                (
                    quote!(P::Deref(&#tree)),
                    quote_spanned!(span=> &#mutability (#code)),
                )
            }
            Pat::Tuple(tuple) => {
                let Both { tree, code } = self.patterns(&tuple.elems)?;
                (
                    quote!(P::Positions("", &[#tree])),
                    quote_spanned!(span=> (#code)),
                )
            }
            Pat::TupleStruct(tuple) => {
                let (Both { tree, code }, path) = (self.patterns(&tuple.elems)?, &tuple.path);
                let name = last_name(path);
                (
                    quote!(P::Positions(#name, &[#tree])),
                    quote_spanned!(span=> #path(#code)),
                )
            }
            Pat::Slice(slice) => {
                let Both { tree, code } = self.patterns(&slice.elems)?;
                (
                    quote!(P::Elements(&[#tree])),
                    quote_spanned!(span=> [#code]),
                )
            }
            Pat::Struct(record) => {
                let Both { tree, code } = listed(record.fields.iter().map(|field| {
                    let (Both { tree, code }, member) = (self.pattern(&field.pat)?, &field.member);
                    let name = member_name(member);
                    Ok(Both {
                        tree: quote!((#name, #tree)),
                        code: quote!(#member: #code),
                    })
                }))?;
                let (path, rest, name) = (&record.path, &record.rest, last_name(&record.path));
                (
                    quote!(P::Fields(#name, &[#tree])),
                    quote_spanned!(span=> #path { #code #rest }),
                )
            }
            Pat::Or(choice) => {
                let before = self.scope.len();
                let tree = self.patterns(&choice.cases)?.tree;
                if let Some(variable) = self.scope.get(before) {
                    refuse!(
                        &variable.name,
                        "device code cannot bind a variable under `|`; write an arm for each case"
                    );
                }
                (quote!(P::Either(&[#tree])), same)
            }
            _ => refuse!(pattern, "device code has no such pattern"),
        };
        Ok(Both { tree, code })
    }

    /// As [`pattern`](Self::pattern), where a declared type may coerce the value. Adds a statement
    /// that notes the type of a lone variable to `after`.
    pub(super) fn declared(&mut self, pattern: &Pat, after: &mut TokenStream) -> Result<Both> {
        let (Both { tree, code }, mut bare) = (self.pattern(pattern)?, pattern);
        while let Pat::Type(PatType { pat, .. }) | Pat::Paren(PatParen { pat, .. }) = bare {
            bare = pat;
        }
        let tree = match bare {
            Pat::Ident(PatIdent { ident, by_ref, .. })
                if self.is_twin && !is_capitalised(ident) =>
            {
                let (span, borrow) = (ident.span(), by_ref.is_none().then(|| quote!(&)));
                let witness = self.new_witness(span);
                after.extend(quote_spanned!(own(span)=> #witness.place(#borrow #ident);));
                let note = self.note(span, "pointer", witness);
                quote!(P::Typed(#note, &#tree))
            }
            _ => tree,
        };
        Ok(Both { tree, code })
    }

    fn patterns<'p>(&mut self, all: impl IntoIterator<Item = &'p Pat>) -> Result<Both> {
        listed(all.into_iter().map(|one| self.pattern(one)))
    }

    fn binding(&mut self, binding: &PatIdent) -> Result<Both> {
        let PatIdent {
            by_ref,
            mutability,
            ident,
            subpat,
            ..
        } = binding;
        let Both { tree, code } = match subpat {
            Some((_, inner)) if matches!(**inner, Pat::Rest(_)) => {
                refuse!(
                    binding,
                    "device code cannot bind the rest of a slice; index it with a range"
                )
            }
            Some((_, inner)) => self.pattern(inner)?,
            // Before `@`, rustc refuses a name that would mean a constant.
            None => Both {
                tree: quote!(P::Any),
                code: quote_spanned!(ident.span()=> _),
            },
        };
        let (borrows, is_mutable) = (by_ref.is_some(), by_ref.is_none() && mutability.is_some());
        let variable = self.declare(ident, is_mutable);
        let tree = quote!(P::Bind { variable: #variable, borrows: #borrows, is_mutable: #is_mutable, inner: &#tree });
        Ok(Both {
            tree,
            code: quote_spanned!(ident.span()=> #by_ref #mutability #ident @ #code),
        })
    }

    /// A unit variant is matched by its name, and anything in capitals by its value.
    fn named(&mut self, path: &Path, whole: &impl ToTokens) -> TokenStream {
        let name = last_name(path);
        if name.contains(char::is_lowercase) {
            return quote!(P::Positions(#name, &[]));
        }
        let note = self.note(path.span(), "constant", whole);
        quote!(P::Constant(#note))
    }

    fn range_end(&mut self, end: &Expr) -> Result<TokenStream> {
        let value = match bare(end) {
            Expr::Lit(number) => literal(&number.lit, false)?,
            Expr::Unary(syn::ExprUnary {
                op: UnOp::Neg(_),
                expr,
                ..
            }) => match bare(expr) {
                Expr::Lit(number) => literal(&number.lit, true)?,
                _ => refuse!(end, "expected a number"),
            },
            constant => {
                let note = self.note(constant.span(), "constant", constant);
                return Ok(quote!(P::Constant(#note)));
            }
        };
        Ok(quote!(P::Literal(#value)))
    }
}
