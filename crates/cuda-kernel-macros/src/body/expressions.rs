//! Literals, places and constructors.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprPath, ExprRange, ExprStruct, Lit, RangeLimits, Result};

use super::{Both, Translator, is_capitalised, listed, located, optional, own};
use crate::derive::member_name;
use crate::refuse;

/// The note of the cast that an expression is the operand of. A bare literal there takes its type
/// from the cast, which it would not do through a witness.
pub(super) type Cast = Option<usize>;

/// A `T::Literal`.
pub(super) fn literal(literal: &Lit, is_negative: bool) -> Result<TokenStream> {
    let float = |digits: &str| -> Result<TokenStream> {
        let digits = if is_negative {
            format!("-{digits}")
        } else {
            digits.into()
        };
        match (digits.parse::<f32>(), digits.parse::<f64>()) {
            (Ok(single), Ok(double)) => {
                let (single, double) = (single.to_bits(), double.to_bits());
                Ok(quote!(T::Literal::Float(#single, #double)))
            }
            _ => refuse!(literal, "this is not a number"),
        }
    };
    let whole: i128 = match literal {
        Lit::Float(number) => return float(number.base10_digits()),
        Lit::Int(number) if number.suffix().starts_with('f') => {
            return float(number.base10_digits());
        }
        Lit::Int(number) => number.base10_parse()?,
        Lit::Byte(byte) => byte.value().into(),
        Lit::Bool(truth) => truth.value.into(),
        _ => refuse!(
            literal,
            "device code has no text; use numbers, or bytes such as `b'a'`"
        ),
    };
    let whole = if is_negative { -whole } else { whole };
    Ok(quote!(T::Literal::Whole(#whole)))
}

/// An expression without the parentheses around it.
pub(super) fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(group) => bare(&group.expr),
        Expr::Paren(group) => bare(&group.expr),
        _ => expr,
    }
}

/// Whether a path is `Some` or `None` of `Option`, as far as its spelling says.
pub(super) fn is_of_option(path: &syn::Path, variant: &str) -> bool {
    let mut names = path.segments.iter().rev().map(|segment| &segment.ident);
    names.next().is_some_and(|last| last == variant)
        && names.next().is_none_or(|owner| owner == "Option")
}

impl Translator<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> Result<Both> {
        self.operand(expr, None)
    }

    pub(super) fn exprs<'e>(&mut self, all: impl IntoIterator<Item = &'e Expr>) -> Result<Both> {
        listed(all.into_iter().map(|one| self.expr(one)))
    }

    pub(super) fn operand(&mut self, expr: &Expr, cast: Cast) -> Result<Both> {
        let span = super::start(expr);
        let (tree, code) = match expr {
            Expr::Group(syn::ExprGroup { expr: inner, .. })
            | Expr::Paren(syn::ExprParen { expr: inner, .. }) => {
                let Both { tree, code } = self.operand(inner, cast)?;
                (tree, quote_spanned!(span=> (#code)))
            }
            Expr::Lit(number) => return self.literal(expr, &number.lit, false, cast),
            Expr::Path(path) => return self.path(path),
            Expr::Const(_) => return Ok(self.constant(span, expr.to_token_stream())),
            Expr::Unary(unary) => return self.unary(expr, unary, cast),
            Expr::Binary(binary) => return self.binary(span, binary),
            Expr::Range(range) => return self.range(range),
            Expr::Struct(record) => return self.record(span, record),
            Expr::Call(call) => return self.call(call),
            Expr::MethodCall(call) => return self.method_call(call),
            Expr::Closure(closure) => return self.closure(closure),
            Expr::Macro(call) => return self.macro_call(&call.mac),
            Expr::Infer(_) => (quote!(E::Ignored), quote_spanned!(span=> _)),
            Expr::Tuple(tuple) => {
                let Both { tree, code } = self.exprs(&tuple.elems)?;
                (quote!(E::Tuple(&[#tree])), quote_spanned!(span=> (#code)))
            }
            Expr::Array(array) => {
                let Both { tree, code } = self.exprs(&array.elems)?;
                (quote!(E::Array(&[#tree])), quote_spanned!(span=> [#code]))
            }
            Expr::Repeat(array) => {
                let (Both { tree, code }, len) = (self.expr(&array.expr)?, &array.len);
                let (note, code) = self.noted(span, "length", quote_spanned!(span=> [#code; #len]));
                (quote!(E::Repeat(&#tree, #note)), code)
            }
            Expr::Cast(cast) => {
                let witness = self.new_witness(span);
                let (note, ty) = (self.note(cast.ty.span(), "number", &witness), &cast.ty);
                let Both { tree, code } = self.operand(
                    &cast.expr,
                    Some(note).filter(|_| !matches!(**ty, syn::Type::Infer(_))),
                )?;
                let code = match self.is_twin {
                    true => quote_spanned!(own(span)=> #witness.tie(#code as #ty)),
                    false => quote_spanned!(span=> #code as #ty),
                };
                (quote!(E::Cast(&#tree, #note)), code)
            }
            Expr::Field(field) => {
                let (Both { tree, code }, member) = (self.expr(&field.base)?, &field.member);
                let name = member_name(member);
                (
                    quote!(E::Field(&#tree, #name)),
                    quote_spanned!(span=> #code.#member),
                )
            }
            Expr::Index(index) => {
                let Both {
                    tree: whole,
                    mut code,
                } = self.expr(&index.expr)?;
                let Both {
                    tree: position,
                    code: subscript,
                } = self.expr(&index.index)?;
                if self.is_twin {
                    code = quote_spanned!(own(span)=> #code.index_on_device());
                }
                (
                    located(span, quote!(E::Index(&#whole, &#position))),
                    quote_spanned!(span=> #code[#subscript]),
                )
            }
            Expr::Reference(borrow) => {
                let (Both { tree, code }, mutability) =
                    (self.expr(&borrow.expr)?, borrow.mutability);
                let is_mutable = mutability.is_some();
                if is_mutable {
                    self.note_replaced(&borrow.expr);
                }
                (
                    quote!(E::Borrow(&#tree, #is_mutable)),
                    quote_spanned!(span=> &#mutability #code),
                )
            }
            Expr::Assign(assign) => {
                if let Expr::Array(_) | Expr::Struct(_) | Expr::Call(_) = bare(&assign.left) {
                    refuse!(
                        &assign.left,
                        "device code can only take tuples apart in an assignment; use `let`"
                    );
                }
                self.note_replaced(&assign.left);
                let Both {
                    tree: place,
                    code: left,
                } = self.expr(&assign.left)?;
                let Both {
                    tree: value,
                    code: right,
                } = self.expr(&assign.right)?;
                (
                    located(span, quote!(E::Assign(&#place, &#value))),
                    quote_spanned!(span=> #left = #right),
                )
            }
            _ => return self.control(expr, cast),
        };
        Ok(Both { tree, code })
    }

    fn note_replaced(&mut self, place: &Expr) {
        match bare(place) {
            Expr::Tuple(places) => places.elems.iter().for_each(|one| self.note_replaced(one)),
            Expr::Path(path) => {
                let name = path.path.get_ident().map(super::renamed);
                let numbers = name.map(|name| self.candidates(&name)).unwrap_or_default();
                for enclosure in &mut self.enclosures {
                    enclosure.replaced.extend(numbers.iter().map(|one| one.1));
                }
            }
            _ => {}
        }
    }

    pub(super) fn literal(
        &mut self,
        whole: &Expr,
        number: &Lit,
        is_negative: bool,
        cast: Cast,
    ) -> Result<Both> {
        let (value, code) = (literal(number, is_negative)?, whole.to_token_stream());
        let is_open = matches!(number, Lit::Int(_) | Lit::Float(_)) && number.suffix().is_empty();
        if let Some(note) = cast.filter(|_| is_open) {
            return Ok(Both {
                tree: quote!(E::CastLiteral(#value, #note)),
                code,
            });
        }
        let (note, code) = self.noted(whole.span(), "number", code);
        Ok(Both {
            tree: quote!(E::Literal(#value, #note)),
            code,
        })
    }

    pub(super) fn constant(&mut self, span: Span, value: TokenStream) -> Both {
        let (witness, code) = self.tie(span, value.clone());
        let note = self.note(
            span,
            "constant",
            quote_spanned!(own(span)=> #witness.tie(#value)),
        );
        Both {
            tree: quote!(E::Constant(#note)),
            code,
        }
    }

    fn path(&mut self, path: &ExprPath) -> Result<Both> {
        if let Some(variable) = path.path.get_ident().and_then(|name| self.variable(name)) {
            return Ok(variable);
        }
        if is_of_option(&path.path, "None") {
            let code = self.through(path.span(), "option", path.to_token_stream());
            return Ok(Both {
                tree: quote!(E::None),
                code,
            });
        }
        if let (Some(free), Some(name)) = (&mut self.free, path.path.get_ident())
            && !is_capitalised(name)
        {
            if name == "self" {
                refuse!(
                    name,
                    "a mapped closure cannot capture `self`; copy what it needs to a variable first"
                );
            } else if !free.contains(name) {
                free.push(name.clone());
            }
        } else if !path
            .path
            .segments
            .last()
            .is_some_and(|last| is_capitalised(&last.ident))
        {
            refuse!(
                path,
                "this is not a variable of the function. A constant needs a capital letter, and a function can only be called here: pass a closure such as `|x| f(x)`"
            );
        }
        Ok(self.constant(path.span(), path.to_token_stream()))
    }

    fn range(&mut self, range: &ExprRange) -> Result<Both> {
        let start = range
            .start
            .as_ref()
            .map(|start| self.expr(start))
            .transpose()?;
        let end = range.end.as_ref().map(|end| self.expr(end)).transpose()?;
        let [first, last] =
            [&start, &end].map(|side| optional(side.as_ref().map(|side| &side.tree)));
        let [start, end] = [start, end].map(|side| side.map(|side| side.code));
        let (limits, is_closed) = (
            &range.limits,
            matches!(range.limits, RangeLimits::Closed(_)),
        );
        Ok(Both {
            tree: quote!(E::Range(#first, #last, #is_closed)),
            code: quote!(#start #limits #end),
        })
    }

    fn record(&mut self, span: Span, record: &ExprStruct) -> Result<Both> {
        let Both { tree: fields, code } = listed(record.fields.iter().map(|field| {
            let (Both { tree, code }, member) = (self.expr(&field.expr)?, &field.member);
            let name = member_name(member);
            Ok(Both {
                tree: quote!((#name, #tree)),
                code: quote!(#member: #code),
            })
        }))?;
        let rest = record
            .rest
            .as_ref()
            .map(|rest| self.expr(rest))
            .transpose()?;
        let base = optional(rest.as_ref().map(|rest| &rest.tree));
        let (path, dots, rest) = (&record.path, &record.dot2_token, rest.map(|rest| rest.code));
        let (note, code) = self.noted(
            span,
            "record",
            quote_spanned!(span=> #path { #code #dots #rest }),
        );
        let name = super::patterns::last_name(path);
        Ok(Both {
            tree: located(span, quote!(E::Record(#note, #name, &[#fields], #base))),
            code,
        })
    }
}
