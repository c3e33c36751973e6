//! `#[function]`, `#[state]` and `#[collector]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::{FnArg, ItemFn, LitStr, Pat, Type};

use crate::parameter::{Parameter, is_named};
use crate::{doc_comment, record};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Function,
    State,
    Collector,
}

#[derive(Default)]
struct Options {
    name: String,
    example: String,
    outputter: String,
    provides: String,
    slow: bool,
}

#[derive(Default)]
struct Signature {
    takes_sys: bool,
    modifies: bool,
    parameters: Vec<Parameter>,
}

pub fn expand(kind: Kind, options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let mut function: ItemFn = syn::parse2(item)?;
    let options = parse_options(options, &function)?;
    let signature = take_signature(&mut function)?;
    let (ident, visibility) = (&function.sig.ident, &function.vis);
    if signature.modifies && kind != Kind::Function {
        return Err(syn::Error::new_spanned(ident, "states and collectors take `&Inspect`"));
    }
    if options.provides.is_empty() == (kind == Kind::Collector) {
        return Err(syn::Error::new_spanned(ident, "collectors, and only they, have `provides`"));
    }

    let example = match kind {
        Kind::Function if !options.example.is_empty() => format!("salt '*' {}", options.example),
        _ => options.example.clone(),
    };
    let doc = doc_comment(&function.attrs);
    let mut records = vec![record(&["entry", &options.name, &options.outputter, &example, &doc])];
    records.extend(signature.parameters.iter().map(Parameter::manifest));
    if kind == Kind::Collector {
        let fields: Vec<_> =
            ["provides"].into_iter().chain(options.provides.split_whitespace()).collect();
        records.push(record(&fields));
        records.extend(options.slow.then(|| record(&["slow"])));
    }

    let table = match kind {
        Kind::Function => quote!(functions),
        Kind::Collector => quote!(grains),
        Kind::State => quote!(states),
    };
    let body = body(kind, ident, &options.name, &signature);
    Ok(quote! {
        // Salt's signatures are not ours to shorten.
        #[allow(clippy::too_many_arguments)]
        #function

        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        #visibility enum #ident {}

        impl ::pinch_sdk::export::dispatch::Entry<::pinch_sdk::export::dispatch::table::#table> for #ident {
            const MANIFEST: ::pinch_sdk::export::Text =
                ::pinch_sdk::export::Text::Pieces(&[#(#records),*]);

            fn invoke(
                frame: &mut ::pinch_sdk::export::dispatch::Frame,
            ) -> ::pinch_sdk::Result<::pinch_sdk::Value> {
                #body
            }
        }
    })
}

fn parse_options(tokens: TokenStream, function: &ItemFn) -> syn::Result<Options> {
    let mut options =
        Options { name: function.sig.ident.unraw().to_string(), ..Options::default() };
    let parser = syn::meta::parser(|word| {
        let text = match word.path.require_ident()?.to_string().as_str() {
            "name" => &mut options.name,
            "example" => &mut options.example,
            "outputter" => &mut options.outputter,
            "provides" => &mut options.provides,
            "slow" => {
                options.slow = true;
                return Ok(());
            }
            _ => return Err(word.error("expected name, example, outputter, provides or slow")),
        };
        *text = word.value()?.parse::<LitStr>()?.value();
        Ok(())
    });
    parser.parse2(tokens)?;
    Ok(options)
}

/// Reads the parameters, and strips the attributes that Rust does not allow on them.
fn take_signature(function: &mut ItemFn) -> syn::Result<Signature> {
    let mut signature = Signature::default();
    for (index, input) in function.sig.inputs.iter_mut().enumerate() {
        let FnArg::Typed(input) = input else {
            return Err(syn::Error::new_spanned(input, "an entry is a free function"));
        };
        let attributes = std::mem::take(&mut input.attrs);
        match (&*input.pat, &*input.ty) {
            (_, Type::Reference(sys)) if index == 0 && sys.mutability.is_none() => {
                signature.takes_sys = true;
                signature.modifies = is_named(&sys.elem, "Modify");
            }
            (Pat::Ident(pattern), ty) => {
                signature.parameters.push(Parameter::parse(&pattern.ident, ty, &attributes)?);
            }
            (pattern, _) => {
                return Err(syn::Error::new_spanned(pattern, "a parameter needs a name"));
            }
        }
    }
    Ok(signature)
}

fn body(kind: Kind, ident: &syn::Ident, name: &str, signature: &Signature) -> TokenStream {
    let (mut convert, mut pass, mut report) = (vec![], vec![], vec![]);
    pass.extend(signature.takes_sys.then(|| quote!(&frame.sys)));
    for parameter in &signature.parameters {
        let (variable, conversion) = (&parameter.variable, parameter.conversion());
        if parameter.in_place {
            let slot = format_ident!("slot_{variable}");
            convert.push(quote!(let #slot = binder.next_slot();));
            convert.push(quote!(let Some(mut #variable) = #conversion else { break 'convert };));
            pass.push(quote!(&mut #variable));
            report.push(quote!(frame.changed_args.insert(#slot, #variable);));
        } else {
            convert.push(quote!(let Some(#variable) = #conversion else { break 'convert };));
            pass.push(quote!(#variable));
        }
    }
    let gather = signature.parameters.iter().map(Parameter::gathering);
    let guard = signature.modifies.then(|| quote!(frame.require_modify()?;));
    let call = quote!(#ident(#(#pass),*));
    let (method, call) = match kind {
        Kind::State => (quote!(state), call),
        _ => {
            (quote!(function), quote!(::pinch_sdk::export::dispatch::Returned::into_result(#call)))
        }
    };
    quote! {
        #guard
        #[allow(unused_variables, unused_labels, unreachable_code)]
        frame.#method(#name, |binder| { #(#gather)* }, |frame, binder| {
            // One way out, so that all failures share the code that drops the earlier arguments.
            'convert: {
                #(#convert)*
                let returned = #call;
                #(#report)*
                return returned;
            }
            Err(binder.failure())
        })
    }
}
