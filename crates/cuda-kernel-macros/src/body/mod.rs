//! Turns a function's body into its tree, its twin and its checked copy.
//!
//! One translator runs twice, with witnesses and without, and each time gives [`Both`] the tree
//! and the code. In a tree, `E`, `P` and `S` are the expressions, patterns and statements of
//! `cuda_kernel`'s `tree` module.

mod calls;
mod control;
mod expressions;
mod inline;
mod macros;
mod operators;
mod patterns;
mod spans;

use proc_macro2::{Delimiter, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Block, FnArg, Item, Lifetime, Receiver, ReceiverKind, Result, Signature, Stmt, Type};

use self::spans::{located, own, start};
use crate::refuse;

/// Who wrote a function.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    User,
    /// It stands for a function of `core` or the like, so it panics at its caller's line.
    Library,
}

/// A piece of the tree, and the same piece of the twin or the checked copy.
struct Both {
    tree: TokenStream,
    code: TokenStream,
}

struct Variable {
    name: Ident,
    number: usize,
}

/// What a `break` or a `continue` can name.
struct Label {
    name: Option<Lifetime>,
    exit: usize,
    /// The end of the round, for a loop.
    round: Option<usize>,
}

/// A closure that is being translated.
struct Enclosure {
    /// Variables with lower numbers are captured.
    first_variable: usize,
    captured: Vec<usize>,
    /// Those that are assigned to or mutably borrowed as a whole.
    replaced: Vec<usize>,
}

struct Translator<'a> {
    root: &'a TokenStream,
    is_twin: bool,
    /// The variables in scope, innermost last.
    scope: Vec<Variable>,
    /// For each variable so far, whether it is declared `mut`.
    is_mutable: Vec<bool>,
    labels: Vec<Label>,
    exits: usize,
    /// The exit that `return` takes.
    result: usize,
    enclosures: Vec<Enclosure>,
    witnesses: usize,
    /// The calls that read the witnesses.
    notes: Vec<TokenStream>,
    /// While it only looks for them, the variables from outside that it has met.
    free: Option<Vec<Ident>>,
}

/// Whether a receiver is a reference, and if so whether a mutable one.
pub(crate) fn borrows(receiver: &Receiver) -> Option<bool> {
    match &receiver.kind {
        ReceiverKind::Reference(_, _, mutability) => Some(mutability.is_some()),
        ReceiverKind::Typed(_, ty) => match &**ty {
            Type::Reference(reference) => Some(reference.mutability.is_some()),
            _ => None,
        },
        _ => None,
    }
}

/// A block's items, and the rest of it. The notes name constants, which must be in scope outside the twin.
fn lift_items(block: &Block) -> (Vec<Stmt>, Block) {
    let is_lifted =
        |statement: &Stmt| matches!(statement, Stmt::Item(Item::Const(_) | Item::Use(_)));
    let (items, stmts) = block.stmts.iter().cloned().partition(is_lifted);
    let brace_token = block.brace_token;
    (items, Block { brace_token, stmts })
}

/// The variables that a body uses, but that neither it nor its signature binds.
pub(crate) fn free_variables(
    root: &TokenStream,
    signature: &Signature,
    block: &Block,
) -> Result<Vec<Ident>> {
    let mut translator = Translator::new(root, false);
    translator.free = Some(Vec::new());
    translator.function(signature, &lift_items(block).1)?;
    Ok(translator.free.unwrap_or_default())
}

/// Two closures of a tuple of the arguments: the checked copy, and what describes the function.
pub(crate) fn closures(
    root: &TokenStream,
    signature: &Signature,
    block: &Block,
    origin: Origin,
) -> Result<TokenStream> {
    refuse_cfg(quote!(#signature #block))?;
    let (items, block) = lift_items(block);

    let (parameters, checked) = Translator::new(root, false).function(signature, &block)?;
    let (checked_parameters, checked) = (parameters.code, checked.code);
    let mut translator = Translator::new(root, true);
    let (parameters, twin) = translator.function(signature, &block)?;
    let (patterns, parameters, tree, twin) =
        (parameters.tree, parameters.code, twin.tree, twin.code);

    let witnesses = (0..translator.witnesses).map(|number| witness(number, Span::call_site()));
    let (notes, variables, exits) = (
        &translator.notes,
        translator.is_mutable.len(),
        translator.exits,
    );
    let (name, file) = (
        signature.ident.unraw().to_string(),
        block.brace_token.span.open().unwrap().file(),
    );
    let is_library = origin == Origin::Library;
    let receiver = match signature.receiver().and_then(borrows) {
        None => quote!(Value),
        Some(false) => quote!(Shared),
        Some(true) => quote!(Mutable),
    };
    Ok(quote! {
        |(#checked_parameters)| { #(#items)* #checked },
        |__body| {
            #(#items)*
            #(let #witnesses = #root::Witness::new();)*
            __body.is(|(#parameters)| { #root::diverge(); #twin });
            let __notes = ::std::vec![#(#notes),*];
            let __tree = {
                use #root::tree::{Expr as E, Pattern as P, Statement as S, self as T};
                const TREE: &T::Function = &T::Function {
                    name: #name,
                    file: #file,
                    is_library: #is_library,
                    checks_overflow: ::core::cfg!(debug_assertions),
                    receiver: T::Receiver::#receiver,
                    variables: #variables,
                    exits: #exits,
                    parameters: &[#patterns],
                    body: #tree,
                };
                TREE
            };
            unsafe { #root::Description::new(__tree, __notes) }
        }
    })
}

/// An attribute macro sees code that `cfg` goes on to remove.
fn refuse_cfg(tokens: TokenStream) -> Result<()> {
    let mut in_attribute = false;
    for token in tokens {
        if let TokenTree::Group(group) = &token {
            let is_cfg = || group.stream().to_string().starts_with("cfg");
            if in_attribute && group.delimiter() == Delimiter::Bracket && is_cfg() {
                refuse!(
                    group,
                    "device code cannot hold `#[cfg]`; write `if cfg!(..)`, or put it on the function"
                );
            }
            refuse_cfg(group.stream())?;
        }
        in_attribute =
            matches!(&token, TokenTree::Punct(sign) if matches!(sign.as_char(), '#' | '!'));
    }
    Ok(())
}

fn witness(number: usize, span: Span) -> Ident {
    format_ident!("__witness{number}", span = own(span))
}

/// A closure cannot have a parameter called `self`.
fn renamed(name: &Ident) -> Ident {
    match name == "self" {
        true => Ident::new("__self", own(name.span())),
        false => name.clone(),
    }
}

/// Whether a name is that of a type, a constructor or a constant.
fn is_capitalised(name: &Ident) -> bool {
    name.unraw()
        .to_string()
        .trim_start_matches('_')
        .starts_with(char::is_uppercase)
}

fn optional(tree: Option<&TokenStream>) -> TokenStream {
    match tree {
        Some(tree) => quote!(::core::option::Option::Some(&#tree)),
        None => quote!(::core::option::Option::None),
    }
}

/// Joins pieces, each followed by a comma.
fn listed(pieces: impl IntoIterator<Item = Result<Both>>) -> Result<Both> {
    let (mut trees, mut codes) = (TokenStream::new(), TokenStream::new());
    for piece in pieces {
        let Both { tree, code } = piece?;
        trees.extend(quote!(#tree,));
        codes.extend(quote!(#code,));
    }
    Ok(Both {
        tree: trees,
        code: codes,
    })
}

impl<'a> Translator<'a> {
    fn new(root: &'a TokenStream, is_twin: bool) -> Self {
        Self {
            root,
            is_twin,
            scope: Vec::new(),
            is_mutable: Vec::new(),
            labels: Vec::new(),
            exits: 1,
            result: 0,
            enclosures: Vec::new(),
            witnesses: 0,
            notes: Vec::new(),
            free: None,
        }
    }

    fn function(&mut self, signature: &Signature, block: &Block) -> Result<(Both, Both)> {
        let mut noted = TokenStream::new();
        let parameters = listed(signature.inputs.iter().map(|input| match input {
            FnArg::Typed(typed) => self.declared(&typed.pat, &mut noted),
            FnArg::Receiver(receiver) => {
                let (name, mutability) =
                    (renamed(&receiver.self_token.into()), receiver.mutability);
                self.declared(&syn::parse_quote!(#mutability #name), &mut noted)
            }
        }))?;
        let Both { tree, code } = self.block(block, None)?;
        let tree = located(signature.ident.span(), quote!(E::Labelled(0, &#tree)));
        let code = quote!(#noted #code);
        Ok((parameters, Both { tree, code }))
    }

    /// An item of the library, for errors to point at `span`.
    fn library(&self, span: Span, item: &str) -> TokenStream {
        let respan = |mut token: TokenTree| {
            token.set_span(Span::call_site().located_at(span));
            token
        };
        let (root, item) = (
            self.root,
            item.split("::").map(|word| Ident::new(word, span)),
        );
        quote!(#root #(::#item)*).into_iter().map(respan).collect()
    }

    fn new_witness(&mut self, span: Span) -> Ident {
        self.witnesses += 1;
        witness(self.witnesses - 1, span)
    }

    /// Adds a note, which the library's function `reader` makes of `arguments`. Returns its number.
    fn note(&mut self, span: Span, reader: &str, arguments: impl ToTokens) -> usize {
        let reader = self.library(span, &format!("note::{reader}"));
        self.notes
            .push(quote_spanned!(own(span)=> #reader(#arguments)));
        self.notes.len() - 1
    }

    /// Ties the type of some code to a new witness.
    fn tie(&mut self, span: Span, code: TokenStream) -> (Ident, TokenStream) {
        let witness = self.new_witness(span);
        let code = if self.is_twin {
            quote_spanned!(own(span)=> #witness.tie(#code))
        } else {
            code
        };
        (witness, code)
    }

    /// Adds a note on the type of some code.
    fn noted(&mut self, span: Span, reader: &str, code: TokenStream) -> (usize, TokenStream) {
        let (witness, code) = self.tie(span, code);
        (self.note(span, reader, witness), code)
    }

    /// Passes code through a function of the library that accepts only some types.
    fn through(&self, span: Span, function: &str, code: TokenStream) -> TokenStream {
        let function = self.library(span, function);
        if self.is_twin {
            quote_spanned!(own(span)=> #function(#code))
        } else {
            code
        }
    }

    fn declare(&mut self, name: &Ident, is_mutable: bool) -> usize {
        let number = self.is_mutable.len();
        self.is_mutable.push(is_mutable);
        self.scope.push(Variable {
            name: name.clone(),
            number,
        });
        number
    }

    fn candidates(&self, name: &Ident) -> Vec<(Ident, usize)> {
        let alike = self
            .scope
            .iter()
            .filter(|one| one.name.unraw() == name.unraw());
        alike.map(|one| (one.name.clone(), one.number)).collect()
    }

    /// The variable of this name, if there is one.
    fn variable(&mut self, name: &Ident) -> Option<Both> {
        let name = renamed(name);
        let (names, numbers): (Vec<_>, Vec<_>) = self.candidates(&name).into_iter().unzip();
        for enclosure in &mut self.enclosures {
            for &number in &numbers {
                if number < enclosure.first_variable && !enclosure.captured.contains(&number) {
                    enclosure.captured.push(number);
                }
            }
        }
        // Equal names may be from different `macro_rules!`, which only rustc tells apart. This one
        // may then even be a function's, which is no number.
        (!numbers.is_empty()).then(|| Both {
            tree: quote!(E::Variable(const { #(let #names = #numbers;)* #name })),
            code: name.into_token_stream(),
        })
    }

    fn scoped<R>(&mut self, inside: impl FnOnce(&mut Self) -> R) -> R {
        let outer = self.scope.len();
        let result = inside(self);
        self.scope.truncate(outer);
        result
    }

    fn new_exit(&mut self) -> usize {
        self.exits += 1;
        self.exits - 1
    }
}
