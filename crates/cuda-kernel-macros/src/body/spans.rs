//! Where in the source an error or a panic points.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::Expr;
use syn::spanned::Spanned;

/// A span at the start of an expression. `Spanned` prints all of it to find one.
pub(super) fn start(expr: &Expr) -> Span {
    match expr {
        Expr::Assign(syn::ExprAssign { left: first, .. })
        | Expr::Binary(syn::ExprBinary { left: first, .. })
        | Expr::Call(syn::ExprCall { func: first, .. })
        | Expr::Cast(syn::ExprCast { expr: first, .. })
        | Expr::Field(syn::ExprField { base: first, .. })
        | Expr::Index(syn::ExprIndex { expr: first, .. })
        | Expr::MethodCall(syn::ExprMethodCall {
            receiver: first, ..
        })
        | Expr::Try(syn::ExprTry { expr: first, .. }) => start(first),
        Expr::Array(array) => array.bracket_token.span.join(),
        Expr::Block(block) => block.block.brace_token.span.join(),
        Expr::Closure(closure) => start(&closure.body),
        Expr::ForLoop(repeat) => repeat.for_token.span,
        Expr::If(branch) => branch.if_token.span,
        Expr::Loop(repeat) => repeat.loop_token.span,
        Expr::Match(choice) => choice.match_token.span,
        Expr::Paren(inner) => inner.paren_token.span.join(),
        Expr::Tuple(tuple) => tuple.paren_token.span.join(),
        Expr::Unary(unary) => unary.op.span(),
        Expr::While(repeat) => repeat.while_token.span,
        _ => expr.span(),
    }
}

/// A span that shows errors at `span`, while names and lints treat it as the macro's own.
pub(super) fn own(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

/// Gives a tree the position at which it may panic or be refused.
pub(super) fn located(span: Span, tree: TokenStream) -> TokenStream {
    let (line, column) = (span.unwrap().line() as u32, span.unwrap().column() as u32);
    quote!(E::At(#line, #column, &#tree))
}
