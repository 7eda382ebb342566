//! Calls and closures.

use std::mem;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{
    Expr, ExprCall, ExprClosure, ExprLit, ExprMethodCall, ExprPath, Ident, Lit, PathSegment,
    Result, parse_quote_spanned,
};

use super::expressions::{bare, is_of_option};
use super::patterns::last_name;
use super::{Both, Enclosure, Translator, is_capitalised, listed, located, own, renamed, start};
use crate::{companion, refuse};

const PRIMITIVES: &[&str] = &[
    "bool", "i8", "i16", "i32", "i64", "isize", "u8", "u16", "u32", "u64", "usize", "f16", "bf16",
    "f32", "f64",
];
/// The names of vector types, less the number of lanes.
const VECTORS: &[&str] = &[
    "char",
    "uchar",
    "short",
    "ushort",
    "int",
    "uint",
    "longlong",
    "ulonglong",
    "float",
    "double",
];

/// The free functions of `std` and `core` that device code has.
const STANDARD: &[[&str; 2]] = &[
    ["mem", "swap"],
    ["mem", "replace"],
    ["cmp", "min"],
    ["cmp", "max"],
    ["array", "from_fn"],
];
/// The methods that end in a closure of one parameter, and those that end in one of two.
const TAKE_CLOSURES: [&str; 2] = [
    "all and_then any filter filter_map find for_each is_none_or is_some_and map map_or max_by_key min_by_key position",
    "fold max_by min_by reduce reduce_warps scan sort_by",
];

fn is_standard(function: &ExprPath) -> bool {
    let names = Vec::from_iter(function.path.segments.iter().map(|one| &one.ident));
    matches!(names[..], [library, module, name]
        if (library == "std" || library == "core") && STANDARD.iter().any(|one| module == one[0] && name == one[1]))
}

fn is_type(name: &Ident) -> bool {
    let text = name.to_string();
    let stem = text.strip_suffix(['1', '2', '3', '4']);
    is_capitalised(name)
        || PRIMITIVES.contains(&&*text)
        || stem.is_some_and(|stem| VECTORS.contains(&stem))
}

/// `Type::f` becomes `Type::f_on_device`, and `module::f` becomes `module::f::on_device`.
fn companion_path(function: &ExprPath) -> ExprPath {
    let mut path = function.clone();
    let segments = &mut path.path.segments;
    let owner = segments.iter().rev().nth(1);
    let is_associated =
        function.qself.is_some() || owner.is_some_and(|owner| is_type(&owner.ident));
    let last = segments.last_mut().expect("a path has a segment");
    if is_associated {
        last.ident = companion::name_of(&last.ident);
    } else {
        let (ident, arguments) = (
            Ident::new("on_device", last.ident.span()),
            mem::take(&mut last.arguments),
        );
        segments.push(PathSegment { ident, arguments });
    }
    path
}

impl Translator<'_> {
    /// Notes the callee of a call to a companion, and gives the call its original's type.
    fn called(&mut self, span: Span, call: TokenStream) -> (usize, TokenStream) {
        let witness = self.new_witness(span);
        let code = match (self.is_twin, self.library(span, "result")) {
            (true, _) => quote_spanned!(own(span)=> #witness.call(#call)),
            (false, result) => quote_spanned!(own(span)=> #result(#call)),
        };
        (self.note(span, "callee", witness), code)
    }

    /// The closure that stands for a function's name, as in `fold(0.0, f32::max)`.
    fn passed_function(&self, call: &ExprMethodCall) -> Option<Expr> {
        let Expr::Path(function) = bare(call.args.last()?) else {
            return None;
        };
        let name = &function.path.segments.last()?.ident;
        let is_variable =
            function.path.get_ident().is_some() && !self.candidates(&renamed(name)).is_empty();
        if is_variable || is_capitalised(name) {
            return None;
        }
        let has_method = |methods: &&str| methods.split(' ').any(|method| call.method == method);
        let (count, span) = (1 + TAKE_CLOSURES.iter().position(has_method)?, name.span());
        let values =
            Vec::from_iter((0..count).map(|k| format_ident!("__value{k}", span = own(span))));
        Some(parse_quote_spanned!(span=> |#(#values),*| #function(#(#values),*)))
    }

    pub(super) fn method_call(&mut self, call: &ExprMethodCall) -> Result<Both> {
        // Text is not a value on a device, so the message goes straight into a panic.
        if call.method == "expect"
            && let [
                Expr::Lit(ExprLit {
                    lit: Lit::Str(text),
                    ..
                }),
            ] = Vec::from_iter(&call.args)[..]
        {
            let (option, text) = (
                &call.receiver,
                text.value().replace('{', "{{").replace('}', "}}"),
            );
            return self.expr(&parse_quote_spanned!(call.method.span()=> #option.unwrap_or_else(|| panic!(#text))));
        }
        let Both {
            tree: receiver,
            code: object,
        } = self.expr(&call.receiver)?;
        let Both {
            tree: arguments,
            code,
        } = match self.passed_function(call) {
            Some(closure) => {
                self.exprs(call.args.iter().take(call.args.len() - 1).chain([&closure]))?
            }
            None => self.exprs(&call.args)?,
        };
        let (span, generics) = (call.method.span(), &call.turbofish);
        let (name, companion) = (call.method.to_string(), companion::name_of(&call.method));
        let (note, code) = self.called(
            span,
            quote_spanned!(span=> #object.#companion #generics(#code)),
        );
        Ok(Both {
            tree: located(
                span,
                quote!(E::Method(#note, #name, &#receiver, &[#arguments])),
            ),
            code,
        })
    }

    pub(super) fn call(&mut self, call: &ExprCall) -> Result<Both> {
        let span = start(&call.func);
        let mut callee = &*call.func;
        while let Expr::Group(group) = callee {
            callee = &group.expr;
        }
        let is_variable = |path: &ExprPath| {
            path.path
                .get_ident()
                .is_some_and(|name| !self.candidates(name).is_empty())
        };
        let function = match callee {
            Expr::Path(path) if !is_variable(path) => path,
            _ => {
                let Both {
                    tree: closure,
                    code: callee,
                } = self.expr(&call.func)?;
                let Both { tree, code } = self.exprs(&call.args)?;
                let tree = located(span, quote!(E::CallClosure(&#closure, &[#tree])));
                return Ok(Both {
                    tree,
                    code: quote_spanned!(span=> #callee(#code)),
                });
            }
        };
        let name = last_name(&function.path);
        if function
            .path
            .segments
            .last()
            .is_some_and(|last| is_capitalised(&last.ident))
        {
            return self.construct(span, function, call);
        }
        let companion = match function.path.segments.last() {
            Some(PathSegment { ident, arguments }) if is_standard(function) => {
                let (owner, name) = (self.library(span, "Std"), companion::name_of(ident));
                quote!(#owner::#name #arguments)
            }
            _ => companion_path(function).into_token_stream(),
        };
        let Both { tree, code } = self.exprs(&call.args)?;
        let (note, code) = self.called(span, quote_spanned!(span=> #companion(#code)));
        Ok(Both {
            tree: located(span, quote!(E::Call(#note, #name, &[#tree]))),
            code,
        })
    }

    fn construct(&mut self, span: Span, constructor: &ExprPath, call: &ExprCall) -> Result<Both> {
        // Braces, which only a real constructor takes, keep out a function with a capital letter.
        let Both { tree: fields, code } =
            listed(call.args.iter().enumerate().map(|(position, argument)| {
                let (Both { tree, code }, name) = (self.expr(argument)?, position.to_string());
                let position = syn::Index {
                    index: position as u32,
                    span,
                };
                Ok(Both {
                    tree: quote!((#name, #tree)),
                    code: quote!(#position: #code),
                })
            }))?;
        let code = quote_spanned!(span=> (#constructor { #code }));
        if is_of_option(&constructor.path, "Some") {
            return Ok(Both {
                tree: quote!(E::Some(&[#fields])),
                code: self.through(span, "option", code),
            });
        }
        let ((note, code), name) = (
            self.noted(span, "record", code),
            last_name(&constructor.path),
        );
        let tree = quote!(E::Record(#note, #name, &[#fields], ::core::option::Option::None));
        Ok(Both {
            tree: located(span, tree),
            code,
        })
    }

    pub(super) fn closure(&mut self, closure: &ExprClosure) -> Result<Both> {
        if closure.asyncness.is_some() || closure.constness.is_some() {
            refuse!(closure, "device code has only ordinary closures");
        }
        let first_variable = self.is_mutable.len();
        self.enclosures.push(Enclosure {
            first_variable,
            captured: Vec::new(),
            replaced: Vec::new(),
        });
        let exit = self.new_exit();
        let outer = (
            mem::take(&mut self.labels),
            mem::replace(&mut self.result, exit),
        );
        let (parameters, body) = self.scoped(|this| {
            let parameters = listed(closure.inputs.iter().map(|input| this.pattern(input)))?;
            Ok::<_, syn::Error>((parameters, this.expr(&closure.body)?))
        })?;
        (self.labels, self.result) = outer;
        let Enclosure {
            captured, replaced, ..
        } = self.enclosures.pop().expect("it was pushed");

        let captures = captured.iter().map(|&variable| {
            let (is_mutable, is_replaced) = (self.is_mutable[variable], replaced.contains(&variable));
            quote!(T::Capture { variable: #variable, is_mutable: #is_mutable, is_replaced: #is_replaced })
        });
        let (patterns, inputs, tree, code) =
            (parameters.tree, parameters.code, body.tree, body.code);
        let (capture, output, moves) =
            (closure.capture, &closure.output, closure.capture.is_some());
        let tree = quote!(E::Closure(&T::Closure {
            moves: #moves,
            captures: &[#(#captures),*],
            parameters: &[#patterns],
            body: E::Labelled(#exit, &#tree),
        }));
        let (root, lifetimes) = (self.root, closure.lifetimes.to_token_stream());
        let divergence = self.is_twin.then(|| quote!(#root::diverge();));
        let code = quote_spanned!(start(&closure.body)=> #lifetimes #capture |#inputs| #output { #divergence #code });
        Ok(Both { tree, code })
    }
}
