//! The checks that need the enums of states and events, which only the compiler can see.
//!
//! They form one constant. It names each state and event once, and then panics on the first
//! mistake. The compiler does not evaluate a constant with a misspelt name in it, so a misspelt
//! state is not also reported as unreachable. The rest of the expansion takes its types from the
//! constant, so it has nothing to add either.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::Ident;

use super::ast::{Body, Table};
use super::graph::Graph;

/// Defines `__Data`, which is the table's data if all is well.
pub fn checked_data(Table { header, body, .. }: &Table) -> TokenStream {
    let data = &header.data;
    let (states, events) = (body.states(), body.events());
    let states = states.iter().map(|name| quote_spanned!(name.span()=> __State::#name));
    let events = events.iter().map(|name| quote_spanned!(name.span()=> __Kind::#name));
    let graph = header.stands_alone().then(|| graph_checks(body));
    quote_spanned! {header.name.span()=>
        const __CHECKED: bool = {
            type __State = <#data as ::sprag_fsm::Lifecycle>::State;
            type __Kind = ::sprag_fsm::KindOf<#data>;
            let _: &[__State] = &[#(#states),*];
            let _: &[__Kind] = &[#(#events),*];
            #graph
            true
        };
        type __Data = <#data as ::sprag_fsm::macro_support::Checked<__CHECKED>>::Data;
    }
}

fn graph_checks(body: &Body) -> TokenStream {
    let graph = Graph::new(body);
    let initial = body.initial.as_ref().filter(|_| !body.allows_unreachable);
    let reachable = initial.map(|initial| all_reachable(body, &graph, initial.span()));
    let decided = body.complete.and_then(|complete| all_decided(body, &graph, complete));
    quote!(#reachable #decided)
}

fn all_reachable(body: &Body, graph: &Graph<'_>, initial: Span) -> TokenStream {
    let after = "` is unreachable; add a row that leads to it, or `allow unreachable;`";
    if let Some(state) = graph.unreachable() {
        return fail(state.span(), &format!("state `{state}{after}"));
    }
    let variants = quote!(<__State as ::sprag_fsm::State>::VARIANTS);
    all_named(&variants, &body.states(), initial, ["state `", after])
}

fn all_decided(body: &Body, graph: &Graph<'_>, complete: Span) -> Option<TokenStream> {
    let after = "` is undecided in a `complete` table; add a row without a guard";
    if let Some((state, event)) = graph.undecided() {
        return Some(fail(state.span(), &format!("`{state} + {event}{after}")));
    }
    let state = body.states().into_iter().find(|state| !graph.resolve(state).decides_all)?;
    let variants = quote!(<__Kind as ::sprag_fsm::EventKind>::VARIANTS);
    Some(all_named(&variants, &body.events(), complete, [&format!("`{state} + "), after]))
}

fn fail(span: Span, message: &str) -> TokenStream {
    quote_spanned!(span=> ::core::panic!(#message);)
}

/// Fails at `span`, with a variant between `before` and `after`, if `named` lacks that variant.
fn all_named(
    variants: &TokenStream,
    named: &[&Ident],
    span: Span,
    [before, after]: [&str; 2],
) -> TokenStream {
    let count = named.len();
    let named = named.iter().map(ToString::to_string);
    quote_spanned! {span=>
        if #variants.len() > #count {
            let missing = __support::first_missing(#variants, &[#(#named),*]);
            let buffer = &mut [0; 1024];
            ::core::panic!("{}", __support::join([#before, missing, #after], buffer));
        }
    }
}
