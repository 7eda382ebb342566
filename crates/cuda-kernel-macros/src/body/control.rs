//! Blocks, branches and loops. Every way to leave early becomes `E::Leave` of an `E::Labelled`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Arm, BinOp, Block, Expr, Lifetime, Local, Pat, Result, Stmt};

use super::expressions::Cast;
use super::{Both, Label, Translator, listed, located, optional, start};
use crate::refuse;

/// The operands of a chain of `&&` that has a `let`, or else the one condition.
fn links(condition: &Expr) -> Vec<&Expr> {
    if let Expr::Binary(both) = condition
        && let BinOp::And(_) = both.op
    {
        let mut all = links(&both.left);
        all.push(&both.right);
        if all.iter().any(|link| matches!(link, Expr::Let(_))) {
            return all;
        }
    }
    vec![condition]
}

fn unit() -> TokenStream {
    quote!(E::Tuple(&[]))
}

impl Translator<'_> {
    pub(super) fn block(&mut self, block: &Block, cast: Cast) -> Result<Both> {
        self.scoped(|this| {
            let (mut statements, mut codes, mut last) = (Vec::new(), Vec::new(), unit());
            for (position, statement) in block.stmts.iter().enumerate() {
                let is_last = position + 1 == block.stmts.len();
                let (Both { tree, code }, end) = match statement {
                    Stmt::Local(local) => {
                        let Both { tree, code } = this.local(local)?;
                        statements.push(tree);
                        codes.push(code);
                        continue;
                    }
                    Stmt::Expr(expr, end) => (this.operand(expr, cast.filter(|_| is_last && end.is_none()))?, end),
                    Stmt::Macro(call) => (this.macro_call(&call.mac)?, &call.semi_token),
                    Stmt::Item(item) => refuse!(
                        item,
                        "move this out of the function: device code holds no items but `const` and `use`, in its outermost block"
                    ),
                };
                codes.push(quote!(#code #end));
                match is_last && end.is_none() {
                    true => last = tree,
                    false => statements.push(quote!(S::Do(#tree))),
                }
            }
            let code = quote_spanned!(block.brace_token.span.join()=> { #(#codes)* });
            Ok(Both { tree: quote!(E::Block(&[#(#statements),*], &#last)), code })
        })
    }

    fn local(&mut self, local: &Local) -> Result<Both> {
        let Some(init) = &local.init else {
            let Both { tree, code } = self.pattern(&local.pat)?;
            return Ok(Both {
                tree: quote!(S::Declare(#tree)),
                code: quote!(let #code;),
            });
        };
        let Both {
            tree: value,
            code: right,
        } = self.expr(&init.expr)?;
        let otherwise = init
            .diverge
            .as_ref()
            .map(|(_, block)| self.expr(block))
            .transpose()?;
        let mut noted = TokenStream::new();
        let Both {
            tree: pattern,
            code: left,
        } = match &local.pat {
            Pat::Type(_) => self.declared(&local.pat, &mut noted)?,
            _ => self.pattern(&local.pat)?,
        };
        let failing = optional(otherwise.as_ref().map(|block| &block.tree));
        let otherwise = otherwise.map(|Both { code, .. }| quote!(else #code));
        Ok(Both {
            tree: quote!(S::Let(#pattern, #value, #failing)),
            code: quote!(let #left = #right #otherwise; #noted),
        })
    }

    pub(super) fn control(&mut self, expr: &Expr, cast: Cast) -> Result<Both> {
        let span = start(expr);
        let (tree, code) = match expr {
            Expr::Block(block) => {
                let Some(label) = &block.label else { return self.block(&block.block, cast) };
                let exit = self.enter(Some(label), None)?;
                let Both { tree, code } = self.block(&block.block, cast)?;
                self.labels.pop();
                (quote!(E::Labelled(#exit, &#tree)), quote!(#label #code))
            }
            Expr::If(branch) => {
                let (conditions, test, then) = self.scoped(|this| {
                    let (conditions, test) = this.conditions(&branch.cond)?;
                    Ok::<_, syn::Error>((conditions, test, this.block(&branch.then_branch, None)?))
                })?;
                let otherwise = branch.else_branch.as_ref().map(|(_, block)| self.expr(block)).transpose()?;
                let (other, otherwise) = match otherwise {
                    Some(Both { tree, code }) => (tree, quote!(else #code)),
                    None => (unit(), quote!()),
                };
                let (tree, then) = (self.branch(&conditions, then.tree, &other), then.code);
                (located(span, tree), quote_spanned!(span=> if #test #then #otherwise))
            }
            Expr::Match(choice) => {
                let Both { tree: value, code: matched } = self.expr(&choice.expr)?;
                let arms = choice.arms.iter().map(|arm| self.scoped(|this| this.arm(arm)));
                let Both { tree, code } = listed(arms)?;
                (located(span, quote!(E::Match(&#value, &[#tree]))), quote_spanned!(span=> match #matched { #code }))
            }
            Expr::Loop(repeat) => {
                let (label, round) = (&repeat.label, self.new_exit());
                let exit = self.enter(label.as_ref(), Some(round))?;
                let Both { tree, code } = self.block(&repeat.body, None)?;
                self.labels.pop();
                let tree = quote!(E::Labelled(#exit, &E::Loop(&E::Labelled(#round, &#tree))));
                (tree, quote_spanned!(span=> #label loop #code))
            }
            Expr::While(repeat) => self.scoped(|this| {
                let (label, round) = (&repeat.label, this.new_exit());
                let exit = this.enter(label.as_ref(), Some(round))?;
                let (conditions, test) = this.conditions(&repeat.cond)?;
                let Both { tree, code } = this.block(&repeat.body, None)?;
                this.labels.pop();
                let tree = this.branch(&conditions, tree, &quote!(E::Leave(#exit, &E::Tuple(&[]))));
                let tree = quote!(E::Labelled(#exit, &E::Loop(&E::Labelled(#round, &#tree))));
                Ok::<_, syn::Error>((tree, quote_spanned!(span=> #label while #test #code)))
            })?,
            Expr::ForLoop(repeat) => self.scoped(|this| {
                let Both { tree: items, code: source } = this.expr(&repeat.expr)?;
                let source = this.through(start(&repeat.expr), "iterable", source);
                let Both { tree: pattern, code: item } = this.pattern(&repeat.pat)?;
                let (label, round) = (&repeat.label, this.new_exit());
                let exit = this.enter(label.as_ref(), Some(round))?;
                let Both { tree, code } = this.block(&repeat.body, None)?;
                this.labels.pop();
                let tree = quote!(E::Labelled(#exit, &E::For(&#pattern, &#items, &E::Labelled(#round, &#tree))));
                Ok::<_, syn::Error>((located(span, tree), quote_spanned!(span=> #label for #item in #source #code)))
            })?,
            Expr::Break(leave) => {
                let (label, exit) = (&leave.label, self.find(expr, leave.label.as_ref())?.exit);
                let (tree, code) = self.carried(leave.expr.as_deref())?;
                (quote!(E::Leave(#exit, &#tree)), quote_spanned!(span=> break #label #code))
            }
            Expr::Continue(next) => {
                let Some(round) = self.find(expr, next.label.as_ref())?.round else {
                    refuse!(expr, "only a loop can be continued");
                };
                (quote!(E::Leave(#round, &E::Tuple(&[]))), quote!(#expr))
            }
            Expr::Return(leave) => {
                let ((tree, code), exit) = (self.carried(leave.expr.as_deref())?, self.result);
                (quote!(E::Leave(#exit, &#tree)), quote_spanned!(span=> return #code))
            }
            Expr::Try(attempt) => {
                let (Both { tree, code }, exit) = (self.expr(&attempt.expr)?, self.result);
                let code = self.through(span, "option", code);
                (quote!(E::Try(&#tree, #exit)), quote_spanned!(span=> #code?))
            }
            Expr::Unsafe(block) => {
                let (word, Both { tree, code }) = (block.unsafe_token, self.block(&block.block, cast)?);
                (tree, quote!(#word #code))
            }
            Expr::RawAddr(_) => refuse!(expr, "device code has no raw pointers; use a reference"),
            Expr::Async(_) | Expr::Await(_) => refuse!(expr, "device code cannot be `async`"),
            _ => refuse!(expr, "device code has no such expression"),
        };
        Ok(Both { tree, code })
    }

    fn carried(&mut self, value: Option<&Expr>) -> Result<(TokenStream, TokenStream)> {
        let value = value.map(|value| self.expr(value)).transpose()?;
        Ok(value.map_or_else(|| (unit(), quote!()), |value| (value.tree, value.code)))
    }

    fn enter(&mut self, label: Option<&syn::Label>, round: Option<usize>) -> Result<usize> {
        let name = label.map(|label| label.name.clone());
        if name.is_some() && self.labels.iter().any(|outer| outer.name == name) {
            refuse!(name, "give this label a name of its own");
        }
        let exit = self.new_exit();
        self.labels.push(Label { name, exit, round });
        Ok(exit)
    }

    fn find(&self, at: &Expr, name: Option<&Lifetime>) -> Result<&Label> {
        let is_meant = |label: &&Label| {
            if name.is_some() {
                label.name.as_ref() == name
            } else {
                label.round.is_some()
            }
        };
        let found = self.labels.iter().rev().find(is_meant);
        found.ok_or_else(|| syn::Error::new_spanned(at, "there is no such loop"))
    }

    /// Each link of a condition as the start of an `E::If` or an `E::IfLet`, and the whole as code.
    fn conditions(
        &mut self,
        condition: &Expr,
    ) -> Result<(Vec<(TokenStream, TokenStream)>, TokenStream)> {
        let (mut trees, mut codes) = (Vec::new(), Vec::new());
        for link in links(condition) {
            if let Expr::Let(binding) = link {
                let Both {
                    tree: value,
                    code: right,
                } = self.expr(&binding.expr)?;
                let Both {
                    tree: pattern,
                    code: left,
                } = self.pattern(&binding.pat)?;
                let word = binding.let_token;
                trees.push((quote!(IfLet), quote!(&#pattern, &#value)));
                codes.push(quote!(#word #left = #right));
            } else {
                let Both { tree, code } = self.expr(link)?;
                trees.push((quote!(If), quote!(&#tree)));
                codes.push(code);
            }
        }
        Ok((trees, quote!(#(#codes)&&*)))
    }

    fn branch(
        &mut self,
        conditions: &[(TokenStream, TokenStream)],
        then: TokenStream,
        otherwise: &TokenStream,
    ) -> TokenStream {
        if let [(kind, test)] = conditions {
            return quote!(E::#kind(#test, &#then, &#otherwise));
        }
        let exit = self.new_exit();
        let nest = |inner, (kind, test): &(_, _)| quote!(E::#kind(#test, &#inner, &E::Tuple(&[])));
        let chain = conditions
            .iter()
            .rev()
            .fold(quote!(E::Leave(#exit, &#then)), nest);
        quote!(E::Labelled(#exit, &E::Block(&[S::Do(#chain)], &#otherwise)))
    }

    fn arm(&mut self, arm: &Arm) -> Result<Both> {
        let (pattern, guard) = match &arm.pat {
            Pat::Guard(guarded) => (&*guarded.pat, Some(&guarded.guard)),
            pattern => (pattern, None),
        };
        let Both {
            tree: pattern,
            code: left,
        } = self.pattern(pattern)?;
        let guard = guard.map(|guard| self.expr(guard)).transpose()?;
        let Both {
            tree: body,
            code: right,
        } = self.expr(&arm.body)?;
        let condition = optional(guard.as_ref().map(|guard| &guard.tree));
        let guard = guard.map(|Both { code, .. }| quote!(if #code));
        let tree = quote!(T::Arm { pattern: #pattern, guard: #condition, body: #body });
        Ok(Both {
            tree,
            code: quote!(#left #guard => #right),
        })
    }
}
