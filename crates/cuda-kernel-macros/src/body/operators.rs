//! Unary and binary operators, with those that assign.

use proc_macro2::Span;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprUnary, Result, UnOp};

use super::expressions::{Cast, bare};
use super::{Both, Translator, located, own, start};

/// The name of a `T::Operator`, and whether the operator also assigns.
fn operator(op: &BinOp) -> Option<(&'static str, bool)> {
    const NAMES: [(&str, &str); 16] = [
        ("==", "Eq"),
        ("!=", "Ne"),
        ("<", "Lt"),
        ("<=", "Le"),
        (">", "Gt"),
        (">=", "Ge"),
        ("+", "Add"),
        ("-", "Sub"),
        ("*", "Mul"),
        ("/", "Div"),
        ("%", "Rem"),
        ("&", "BitAnd"),
        ("|", "BitOr"),
        ("^", "BitXor"),
        ("<<", "Shl"),
        (">>", "Shr"),
    ];
    let sign = op.to_token_stream().to_string();
    let find = |sign: &str| NAMES.iter().find(|one| one.0 == sign).map(|one| one.1);
    let plain = find(&sign).map(|name| (name, false));
    plain.or_else(|| Some((find(sign.strip_suffix('=')?)?, true)))
}

impl Translator<'_> {
    pub(super) fn unary(&mut self, whole: &Expr, unary: &ExprUnary, cast: Cast) -> Result<Both> {
        let (span, op) = (unary.op.span(), &unary.op);
        let (reader, variant) = match (op, bare(&unary.expr)) {
            (UnOp::Neg(_), Expr::Lit(number)) => {
                return self.literal(whole, &number.lit, true, cast);
            }
            (UnOp::Neg(_), _) => ("neg", quote!(Negate)),
            (UnOp::Not(_), _) => ("not", quote!(Not)),
            _ => {
                let Both { tree, code } = self.expr(&unary.expr)?;
                let (note, code) = self.noted(span, "pointer", code);
                return Ok(Both {
                    tree: quote!(E::Deref(&#tree, #note)),
                    code: quote!(#op #code),
                });
            }
        };
        let Both { tree, code } = self.operand(&unary.expr, cast)?;
        let (note, code) = match cast {
            // What is cast is a number, and a witness would hide the cast from a literal in it.
            Some(_) if ends_in_literal(&unary.expr) => {
                (self.note(span, "primitive", quote!()), code)
            }
            _ => {
                // The tuple keeps the type that is expected of the result from being forced on the operand.
                let (note, code) = self.noted(span, reader, code);
                (
                    note,
                    if self.is_twin {
                        quote_spanned!(own(span)=> (#code,).0)
                    } else {
                        code
                    },
                )
            }
        };
        Ok(Both {
            tree: located(span, quote!(E::#variant(&#tree, #note))),
            code: quote!(#op #code),
        })
    }

    pub(super) fn binary(&mut self, span: Span, binary: &ExprBinary) -> Result<Both> {
        let (a, b, op) = (
            self.expr(&binary.left)?,
            self.expr(&binary.right)?,
            &binary.op,
        );
        let (first, second) = (a.tree, b.tree);
        let Some((name, assigns)) = operator(op) else {
            let (left, right, is_and) = (a.code, b.code, matches!(op, BinOp::And(_)));
            let tree = quote!(E::Logical(&#first, #is_and, &#second));
            return Ok(Both {
                tree,
                code: quote!(#left #op #right),
            });
        };
        let (of_left, left) = match (assigns && self.is_twin, a.code) {
            (true, place) => {
                let witness = self.new_witness(span);
                let code = quote_spanned!(own(span)=> *#witness.place(&#place));
                (witness, code)
            }
            (false, value) => self.tie(span, value),
        };
        let (of_right, right) = self.tie(start(&binary.right), b.code);
        let reader = match name {
            "Eq" | "Ne" => "eq".into(),
            "Lt" | "Le" | "Gt" | "Ge" => "order".into(),
            _ => name.to_lowercase() + if assigns { "_assign" } else { "" },
        };
        let note = self.note(op.span(), &reader, quote!(#of_left, #of_right));
        let name = syn::Ident::new(name, Span::call_site());
        let variant = if assigns {
            quote!(Update)
        } else {
            quote!(Binary)
        };
        let tree = located(
            span,
            quote!(E::#variant(&#first, T::Operator::#name, &#second, #note)),
        );
        Ok(Both {
            tree,
            code: quote!(#left #op #right),
        })
    }
}

fn ends_in_literal(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Lit(_) => true,
        Expr::Unary(unary) => !matches!(unary.op, UnOp::Deref(_)) && ends_in_literal(&unary.expr),
        Expr::Block(syn::ExprBlock { block, .. }) | Expr::Unsafe(syn::ExprUnsafe { block, .. }) => {
            matches!(block.stmts.last(), Some(syn::Stmt::Expr(last, None)) if ends_in_literal(last))
        }
        _ => false,
    }
}
