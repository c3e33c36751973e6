//! `#[derive(ArgumentGroup)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ItemStruct;

use crate::parameter::Parameter;

pub fn expand(item: TokenStream) -> syn::Result<TokenStream> {
    let ItemStruct { ident, fields, .. } = syn::parse2(item)?;
    let mut parameters = Vec::new();
    for field in &fields {
        let unnamed = || syn::Error::new_spanned(field, "a parameter needs a name");
        let name = field.ident.as_ref().ok_or_else(unnamed)?;
        parameters.push(Parameter::parse(name, &field.ty, &field.attrs)?);
    }
    let names = fields.iter().map(|field| &field.ident);
    let variables: Vec<_> = parameters.iter().map(|parameter| &parameter.variable).collect();
    let gatherings = parameters.iter().map(Parameter::gathering);
    let conversions = parameters.iter().map(Parameter::conversion);
    let records = parameters.iter().map(Parameter::manifest);
    Ok(quote! {
        impl ::pinch_sdk::ArgumentGroup for #ident {
            const MANIFEST: ::pinch_sdk::export::Text =
                ::pinch_sdk::export::Text::Pieces(&[#(#records),*]);

            fn gather(binder: &mut ::pinch_sdk::Binder) {
                #(#gatherings)*
            }

            #[allow(unused_labels, unreachable_code)]
            fn convert(binder: &mut ::pinch_sdk::Binder) -> ::core::option::Option<Self> {
                // With `?` in the literal, each field's failure would get its own run of drops.
                'convert: {
                    #(let Some(#variables) = #conversions else { break 'convert };)*
                    return Some(Self { #(#names: #variables),* });
                }
                None
            }
        }
    })
}
