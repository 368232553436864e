//! The attributes on a table's lines.
//!
//! A macro cannot evaluate `cfg`. So a table with a predicate expands to two invocations of
//! `table!`, one for each value, and the compiler expands only one of them. The checks then see
//! exactly the lines of the current build.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Attribute, Error, Meta, Result, Token};

use super::parse::check_syntax;

/// The header, a declaration or a row.
pub struct Line {
    attributes: Vec<Attribute>,
    /// The tokens after the attributes, up to and including the next `;`.
    pub tokens: TokenStream,
}

impl Parse for Line {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut attributes = Vec::new();
        // Malformed attributes stay in `tokens`, where they are reported as a syntax error.
        if input.fork().call(Attribute::parse_outer).is_ok() {
            attributes = input.call(Attribute::parse_outer)?;
        }
        let mut tokens = TokenStream::new();
        while !input.is_empty() {
            let is_last = input.peek(Token![;]);
            tokens.extend([input.parse::<TokenTree>()?]);
            if is_last {
                break;
            }
        }
        Ok(Self { attributes, tokens })
    }
}

impl Line {
    /// Rejects the attributes of a declaration or row that cannot take effect.
    pub fn check_attributes(&self) -> Result<()> {
        for attribute in &self.attributes {
            let is_doc_comment =
                attribute.path().is_ident("doc") && matches!(attribute.meta, Meta::NameValue(_));
            if !is_doc_comment && !attribute.path().is_ident("cfg") {
                let message = "only `cfg` and doc comments are supported on this line; \
                    put lint attributes on the table's first line";
                return Err(Error::new_spanned(attribute, message));
            }
            if self.tokens.is_empty() {
                return Err(Error::new_spanned(attribute, "expected a line after this attribute"));
            }
            if !is_doc_comment {
                parse_predicate(attribute)?;
                // Otherwise a disabled line that lacks its `;` would disable the next line too.
                check_syntax(self.tokens.clone())?;
            }
        }
        Ok(())
    }

    fn find_predicate(&self) -> Option<TokenStream> {
        self.attributes.iter().find_map(|attribute| parse_predicate(attribute).ok())
    }

    /// The line as it reads if `predicate` has `value`, or `None` if that disables it.
    fn apply_predicate(&self, predicate: &str, value: bool) -> Option<TokenStream> {
        let is_match = |attribute: &&Attribute| {
            parse_predicate(attribute).is_ok_and(|other| other.to_string() == predicate)
        };
        let (matching, remaining): (Vec<_>, Vec<_>) = self.attributes.iter().partition(is_match);
        let tokens = &self.tokens;
        (value || matching.is_empty()).then(|| quote!(#(#remaining)* #tokens))
    }
}

impl ToTokens for Line {
    fn to_tokens(&self, output: &mut TokenStream) {
        let Self { attributes, tokens } = self;
        output.extend(quote!(#(#attributes)* #tokens));
    }
}

/// The two invocations for the first `cfg` predicate in `table`. `None` if it has no predicate, or
/// has an error that the parser is to report.
pub fn expand_first_predicate(table: TokenStream) -> Option<TokenStream> {
    let lines = parse_lines.parse2(table).ok()?;
    let (header, body) = lines.split_first()?;
    // The header's predicate also covers the `Lifecycle` implementation and the enums of targets.
    if let Some(predicate) = header.find_predicate() {
        let header = header.apply_predicate(&predicate.to_string(), true);
        return Some(quote!(
            #[cfg(#predicate)]
            ::sprag_fsm::table! { #header #(#body)* }
        ));
    }
    let mut valid_lines = body.iter().filter(|line| line.check_attributes().is_ok());
    let predicate = valid_lines.find_map(Line::find_predicate)?;
    let text = predicate.to_string();
    let [enabled, disabled] = [true, false].map(|value| {
        let body = body.iter().map(|line| match line.check_attributes() {
            Ok(()) => line.apply_predicate(&text, value),
            Err(_) => Some(line.to_token_stream()),
        });
        quote!(::sprag_fsm::table! { #header #(#body)* })
    });
    Some(quote!(#[cfg(#predicate)] #enabled #[cfg(not(#predicate))] #disabled))
}

/// Splits the rest of `input` at each `;`.
pub fn parse_lines(input: ParseStream) -> Result<Vec<Line>> {
    let mut lines = Vec::new();
    while !input.is_empty() {
        lines.push(input.parse()?);
    }
    Ok(lines)
}

/// The `PREDICATE` of `#[cfg(PREDICATE)]`.
fn parse_predicate(attribute: &Attribute) -> Result<TokenStream> {
    let parse_argument = |input: ParseStream| {
        let predicate = match input.peek(syn::LitBool) {
            true => input.parse::<TokenTree>()?.into(),
            false => input.parse::<Meta>()?.into_token_stream(),
        };
        input.parse::<Option<Token![,]>>()?;
        Ok(predicate)
    };
    let predicate = attribute.parse_args_with(parse_argument).ok();
    predicate
        .filter(|_| attribute.path().is_ident("cfg"))
        .ok_or_else(|| Error::new_spanned(attribute, "expected `#[cfg(PREDICATE)]`"))
}
