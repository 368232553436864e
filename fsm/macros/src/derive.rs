//! `#[derive(State)]` and `#[derive(Event)]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Error, Fields, Ident, Result, Variant};

use crate::names;

pub fn state(input: &DeriveInput) -> Result<TokenStream> {
    let variants = variants(input)?;
    if let Some(variant) = variants.iter().find(|variant| !matches!(variant.fields, Fields::Unit)) {
        let message = "a state has no fields; keep them in the machine's data";
        return Err(Error::new_spanned(&variant.fields, message));
    }
    let names = names::printed("state", &input.attrs, &variants)?;
    Ok(enumerate(&quote!(::sprag_fsm::State), &input.ident, &variants, &names))
}

pub fn event(input: &DeriveInput) -> Result<TokenStream> {
    let DeriveInput { vis, ident: event, generics, .. } = input;
    let variants = variants(input)?;
    let names = names::printed("event", &input.attrs, &variants)?;
    let kind = format_ident!("{event}Kind");
    let enumerated = enumerate(&quote!(::sprag_fsm::EventKind), &kind, &variants, &names);

    let idents: Vec<_> = variants.iter().map(|variant| &variant.ident).collect();
    let summary = format!("The variants of [`{event}`], without their payloads.");
    let docs = idents.iter().map(|variant| format!("The kind of [`{event}::{variant}`]."));
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    Ok(quote! {
        #[doc = #summary]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #vis enum #kind {
            #(#[doc = #docs] #idents,)*
        }

        #enumerated

        impl #impl_generics ::sprag_fsm::Event for #event #type_generics #where_clause {
            type Kind = #kind;

            #[inline]
            fn kind(&self) -> #kind {
                match *self {
                    #(Self::#idents { .. } => #kind::#idents,)*
                }
            }
        }
    })
}

fn variants(input: &DeriveInput) -> Result<Vec<&Variant>> {
    match &input.data {
        Data::Enum(data) => Ok(data.variants.iter().collect()),
        _ => Err(Error::new(input.ident.span(), "states and events are enums")),
    }
}

/// Implements `Display` and `listing`, which is `State` or `EventKind`: they have the same items.
fn enumerate(
    listing: &TokenStream,
    ty: &Ident,
    variants: &[&Variant],
    names: &[String],
) -> TokenStream {
    let idents: Vec<_> = variants.iter().map(|variant| &variant.ident).collect();
    let indices = 0..idents.len();
    quote! {
        impl #listing for #ty {
            const ALL: &'static [Self] = &[#(Self::#idents),*];
            const VARIANTS: &'static [&'static str] = &[#(::core::stringify!(#idents)),*];

            #[inline]
            fn index(self) -> usize {
                match self {
                    #(Self::#idents => #indices,)*
                }
            }

            fn name(self) -> &'static str {
                match self {
                    #(Self::#idents => #names,)*
                }
            }
        }

        impl ::core::fmt::Display for #ty {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.pad(#listing::name(*self))
            }
        }
    }
}
