//! The macros of `sprag-fsm`. Use them through that crate, which documents them.

#![allow(missing_docs, reason = "sprag-fsm documents them, where the examples can run")]

mod derive;
mod names;
mod table;

use proc_macro::TokenStream;
use syn::{Error, parse_macro_input};

#[proc_macro_derive(State, attributes(state))]
pub fn derive_state(input: TokenStream) -> TokenStream {
    derive::state(&parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

#[proc_macro_derive(Event, attributes(event))]
pub fn derive_event(input: TokenStream) -> TokenStream {
    derive::event(&parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

#[proc_macro]
pub fn table(input: TokenStream) -> TokenStream {
    if let Some(invocations) = table::expand_first_predicate(input.clone().into()) {
        return invocations.into();
    }
    table::expand(&parse_macro_input!(input)).into()
}
