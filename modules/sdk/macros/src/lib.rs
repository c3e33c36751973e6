//! Turns typed functions into a module's entries. Use these through `pinch_sdk`.

mod entry;
mod group;
mod parameter;

use entry::Kind;
use proc_macro::TokenStream;

/// Declares an execution function. Its doc comment becomes `sys.doc`.
///
/// Options: `example = "cmd.run uptime"`, `name = "..."` where Rust cannot spell Salt's name, and
/// `outputter = "highstate"`.
///
/// A first parameter of `&Inspect` or `&Modify` is the way to the agent. The others have any
/// `FromValue` type and may have doc comments; an `Option` may be omitted, and what is written to
/// a `&mut` is seen by a calling template. `#[arg(...)]` takes:
///
/// | Word | Meaning |
/// |---|---|
/// | `default = 5` | The value when omitted, as a literal |
/// | `name = "type"` | Salt's name for it |
/// | `keyword` | Given by name alone |
/// | `rest` | The remaining positional arguments, as a `Vec` |
/// | `keywords` | The remaining keywords, as a `Map`. Without it, unknown ones are refused |
/// | `group` | A struct that derives `ArgumentGroup` |
///
/// It returns anything that converts to a `Value`, or a `Result` of that.
#[proc_macro_attribute]
pub fn function(options: TokenStream, item: TokenStream) -> TokenStream {
    finish(entry::expand(Kind::Function, options.into(), item.into()))
}

/// Declares a state, which takes `&Inspect` and returns `Result<Plan>`. Parameters are as for
/// [`macro@function`], but an unknown keyword gives a warning in the result, and an error gives
/// a failed result.
#[proc_macro_attribute]
pub fn state(options: TokenStream, item: TokenStream) -> TokenStream {
    finish(entry::expand(Kind::State, options.into(), item.into()))
}

/// Declares a grain collector, which returns a `Map`.
///
/// `provides = "os os_family lsb_*"` lists its grains, so that it runs only when one is wanted.
/// `slow` marks one that may wait on the network: start-up goes on without it, and its answer then
/// overrides the others'.
#[proc_macro_attribute]
pub fn collector(options: TokenStream, item: TokenStream) -> TokenStream {
    finish(entry::expand(Kind::Collector, options.into(), item.into()))
}

/// Makes a struct's fields into parameters, with the same `#[arg(...)]` words as a function's.
#[proc_macro_derive(ArgumentGroup, attributes(arg))]
pub fn argument_group(item: TokenStream) -> TokenStream {
    finish(group::expand(item.into()))
}

fn finish(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// One manifest record, as a piece of `pinch_sdk::export::Text`.
fn record(fields: &[&str]) -> proc_macro2::TokenStream {
    let text = fields.join("\x1f") + "\x1e";
    quote::quote!(::pinch_sdk::export::Text::Piece(#text))
}

fn doc_comment(attributes: &[syn::Attribute]) -> String {
    let lines = attributes.iter().filter(|attribute| attribute.path().is_ident("doc"));
    let lines =
        lines.filter_map(|attribute| match &attribute.meta.require_name_value().ok()?.value {
            syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(line), .. }) => Some(line.value()),
            _ => None,
        });
    let lines = lines.map(|line| line.strip_prefix(' ').unwrap_or(&line).to_owned());
    lines.collect::<Vec<_>>().join("\n")
}
