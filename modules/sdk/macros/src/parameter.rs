//! One parameter of a function, or one field of a group.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Expr, ExprLit, Ident, Lit, LitStr, Type};

use crate::{doc_comment, record};

pub struct Parameter {
    /// The local variable that holds its argument.
    pub variable: Ident,
    pub name: String,
    pub in_place: bool,
    /// `group`, or the method of `Binder` that takes it.
    kind: String,
    ty: Type,
    default: Option<Expr>,
    doc: String,
}

impl Parameter {
    pub fn parse(ident: &Ident, ty: &Type, attributes: &[Attribute]) -> syn::Result<Self> {
        let (ty, in_place) = match ty {
            Type::Reference(reference) if reference.mutability.is_some() => {
                (&*reference.elem, true)
            }
            owned => (owned, false),
        };
        let mut parameter = Self {
            variable: format_ident!(
                "arg_{}",
                ident.unraw().to_string().replace("__", "_").trim_matches('_')
            ),
            name: ident.unraw().to_string().trim_start_matches('_').to_owned(),
            in_place,
            kind: "plain".into(),
            ty: ty.clone(),
            default: None,
            doc: doc_comment(attributes),
        };
        if is_named(ty, "Unsupported") {
            parameter.doc = format!("Not supported. {}", parameter.doc).trim_end().into();
        }
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("arg")) {
            attribute.parse_nested_meta(|word| {
                match word.path.require_ident()?.to_string().as_str() {
                    "default" => parameter.default = Some(word.value()?.parse()?),
                    "name" => parameter.name = word.value()?.parse::<LitStr>()?.value(),
                    kind @ ("keyword" | "rest" | "keywords" | "group") => {
                        parameter.kind = kind.into()
                    }
                    _ => {
                        return Err(
                            word.error("expected default, name, keyword, rest, keywords or group")
                        );
                    }
                }
                Ok(())
            })?;
        }
        Ok(parameter)
    }

    /// Statements that have a `binder` in scope take its argument.
    pub fn gathering(&self) -> TokenStream {
        let Self { name, ty, .. } = self;
        let method = format_ident!("{}", self.kind);
        match (self.kind.as_str(), &self.default) {
            ("group", _) => quote!(<#ty as ::pinch_sdk::ArgumentGroup>::gather(binder);),
            ("rest" | "keywords", _) => quote!(binder.#method(#name);),
            (_, Some(default)) => quote!(binder.#method(#name, true); binder.or(#default);),
            (_, None) => quote!(binder.#method(#name, <#ty as ::pinch_sdk::FromValue>::OPTIONAL);),
        }
    }

    /// An expression for that argument, as an `Option` of its type.
    pub fn conversion(&self) -> TokenStream {
        let ty = &self.ty;
        match self.kind.as_str() {
            "group" => quote!(<#ty as ::pinch_sdk::ArgumentGroup>::convert(binder)),
            _ => quote!(binder.convert::<#ty>()),
        }
    }

    pub fn manifest(&self) -> TokenStream {
        let ty = &self.ty;
        let with_default =
            |default: &str| record(&["parameter", &self.kind, &self.name, default, &self.doc]);
        match &self.default {
            _ if self.kind == "group" => quote!(<#ty as ::pinch_sdk::ArgumentGroup>::MANIFEST),
            Some(default) => with_default(&python_literal(default)),
            // The type is asked rather than its name read, which an alias would hide.
            None => {
                let (optional, required) = (with_default("None"), with_default(""));
                quote!(if <#ty as ::pinch_sdk::FromValue>::OPTIONAL { #optional } else { #required })
            }
        }
    }
}

fn python_literal(default: &Expr) -> String {
    match default {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => {
            format!("'{}'", text.value().escape_debug())
        }
        Expr::Lit(ExprLit { lit: Lit::Bool(flag), .. }) => {
            if flag.value { "True" } else { "False" }.into()
        }
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => number.base10_digits().into(),
        Expr::Tuple(_) => "None".into(),
        other => other.to_token_stream().to_string().replace(' ', ""),
    }
}

pub fn is_named(ty: &Type, name: &str) -> bool {
    matches!(ty, Type::Path(ty) if ty.path.segments.last().is_some_and(|last| last.ident == name))
}
