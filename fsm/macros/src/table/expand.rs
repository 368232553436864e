//! Writes the `static` or the function, the `Lifecycle`, and the calls on the factory.

use std::collections::HashSet;

use heck::ToSnakeCase;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Expr, Ident};

use super::ast::{Attachment, Body, Edit, Form, Group, Header, Row, Selection, Table};
use super::{closures, proof, valid};

pub fn expand(table: &Table) -> TokenStream {
    let Header { attributes, visibility, name, data, form } = &table.header;
    // The item exists even after a mistake, so that its users add no errors of their own.
    let definition = match valid::check(table) {
        Ok(()) => definition(table),
        Err(error) => error.into_compile_error(),
    };
    let factory = quote!(::sprag_fsm::StateMachineFactory<#data>);
    let allow = quote!(#[allow(unused, irrefutable_let_patterns, clippy::all)]);
    let item = match form {
        Form::Function => quote! {
            #allow
            #visibility fn #name(__factory: #factory) -> #factory { #definition }
        },
        Form::Static | Form::Derived(_) => quote! {
            #visibility static #name: ::sprag_fsm::Table<#data> = {
                #allow
                fn __define() -> #factory { #definition }
                ::sprag_fsm::Table::lazy(__define)
            };
        },
    };
    let (lifecycle, choices) = (lifecycle(table), choices(table));
    quote!(#lifecycle #choices #(#attributes)* #item)
}

fn lifecycle(Table { header, body, .. }: &Table) -> Option<TokenStream> {
    let (data, types) = (&header.data, &body.types);
    let lacks = |name| types.iter().all(|given| given.ident != name);
    let context = lacks("Context").then_some(quote! { type Context<'a> = (); });
    let error = lacks("Error").then_some(quote! { type Error = ::core::convert::Infallible; });
    (!types.is_empty())
        .then(|| quote!(impl ::sprag_fsm::Lifecycle for #data { #(#types)* #context #error }))
}

/// The enums that rows name with `as`.
fn choices(Table { header, body, .. }: &Table) -> TokenStream {
    let visibility = &header.visibility;
    let mut defined = HashSet::new();
    let enums = body.rows.iter().filter_map(|Row { outcome, .. }| {
        let name = outcome.choice.as_ref().filter(|name| defined.insert(*name))?;
        let stay = outcome.stays.then(|| {
            quote!(
                #[doc = "Remain, with no exit or entry."]
                Stay,
            )
        });
        let targets = &outcome.targets;
        let docs = targets.iter().map(|target| format!("Go to `{target}`."));
        Some(quote! {
            /// The targets among which a row's hook chooses.
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            #visibility enum #name { #stay #(#[doc = #docs] #targets,)* }
        })
    });
    enums.collect()
}

fn definition(table: &Table) -> TokenStream {
    let body = &table.body;
    let (checked_data, start) = (proof::checked_data(table), start(table));
    let groups = body.groups.iter().filter(|group| !group.members.is_empty());
    let groups = groups.map(|Group { name, members }| {
        let (name, members) = (name.to_string(), members.iter().map(|member| scope(body, member)));
        quote!(group(#name, [#(#members),*]))
    });
    let attachments = body.attachments.iter().flat_map(|(scopes, attachment)| {
        scopes.iter().map(|name| attach(&scope(body, name), attachment))
    });
    let calls = settings(body).chain(groups).chain(attachments);
    // Rows are data and not calls, which keeps a large table quick to compile.
    let lines = body.rows.iter().map(|row| line(body, row));
    quote! {
        use ::core::option::Option::{None, Some};
        use ::core::result::Result::{Err, Ok};
        use ::sprag_fsm::macro_support as __support;
        #checked_data
        type __State = <__Data as ::sprag_fsm::Lifecycle>::State;
        type __Event = <__Data as ::sprag_fsm::Lifecycle>::Event;
        type __Error = <__Data as ::sprag_fsm::Lifecycle>::Error;
        type __Kind = ::sprag_fsm::KindOf<__Data>;
        const __LINES: &[__support::Line<__Data>] = &[#(#lines),*];
        let __factory: ::sprag_fsm::StateMachineFactory<__Data> = #start;
        #(let __factory = __factory.#calls;)*
        use __support::{WithDebug as _, WithoutDebug as _};
        __support::apply(__factory, __LINES).detect_debug()
    }
}

fn start(Table { header, body, .. }: &Table) -> TokenStream {
    let name = header.name.to_string().to_snake_case();
    let initial = body.initial.iter().map(state);
    match &header.form {
        Form::Static => quote!(::sprag_fsm::StateMachineFactory::new(#name, #(#initial)*)),
        Form::Derived(base) => quote!((#base).to_factory() #(.initial(#initial))*),
        Form::Function => quote!(__factory #(.initial(#initial))*),
    }
}

fn settings(body: &Body) -> impl Iterator<Item = TokenStream> {
    let finals = body.finals.iter().map(state);
    let deferral = body.deferral.as_ref();
    let settings = [
        Some(quote!(final_states([#(#finals),*]))),
        body.name.as_ref().map(|name| quote!(name(#name))),
        body.version.as_ref().map(|version| quote!(version(#version))),
        body.complete.map(|_| quote!(complete())),
        body.allows_unreachable.then(|| quote!(allow_unreachable())),
        deferral.map(|(field, limit)| quote!(defer_into(|data| &mut data.#field, #limit))),
    ];
    settings.into_iter().flatten()
}

fn attach(scope: &TokenStream, attachment: &Attachment) -> TokenStream {
    match attachment {
        Attachment::Entry(hook) => {
            let hook = closures::entry_or_exit(hook);
            quote!(on_entry(#scope, #hook))
        }
        Attachment::Exit(hook) => {
            let hook = closures::entry_or_exit(hook);
            quote!(on_exit(#scope, #hook))
        }
        Attachment::Timeout { is_periodic, duration, event, payload } => {
            let method = if *is_periodic { "periodic_timeout" } else { "timeout" };
            let method = Ident::new(method, event.span());
            let parameters = (!matches!(**duration, Expr::Closure(_))).then(|| quote!(|_, _|));
            quote_spanned! {event.span()=>
                #method(#scope, #parameters #duration, || __Event::#event #payload)
            }
        }
    }
}

fn line(body: &Body, row: &Row) -> TokenStream {
    let edit = match row.edit {
        Edit::Add => quote!(Add),
        Edit::Replace => quote!(Replace),
        Edit::Remove => quote!(Remove),
    };
    let sources = row.sources.alternatives().into_iter().map(|source| match source {
        Some(name) => state_or_group(body, name),
        None => quote!(Any),
    });
    let events = row.events.names().iter().map(|name| quote!(__Kind::#name));
    let events = match row.events {
        Selection::Any => quote!(None),
        Selection::Named(_) => quote!(Some(&[#(#events),*])),
    };
    let action = match row.outcome.verb {
        Some(_) if row.outcome.defers() => quote!(Defer),
        Some(_) => quote!(Ignore),
        None => quote!(Transition),
    };
    let (stays, targets) = (row.outcome.stays, row.outcome.targets.iter().map(state));
    let guard = optional(row.guard.as_ref().map(ToString::to_string));
    let hook = optional(row.hook.as_ref().map(ToString::to_string));
    let code = closures::code(row);
    quote! {
        __support::Line::<__Data> {
            edit: __support::Edit::#edit,
            sources: &[#(::sprag_fsm::Source::#sources),*],
            events: #events,
            action: ::sprag_fsm::Action::#action,
            targets: &[#(#targets),*],
            stays: #stays,
            guard: #guard,
            hook: #hook,
            code: #code,
        }
    }
}

fn optional(name: Option<String>) -> TokenStream {
    name.map_or(quote!(None), |name| quote!(Some(#name)))
}

fn scope(body: &Body, name: &Ident) -> TokenStream {
    let variant = state_or_group(body, name);
    quote!(::sprag_fsm::Scope::<__State>::#variant)
}

/// A variant that `Scope` and `Source` have in common.
fn state_or_group(body: &Body, name: &Ident) -> TokenStream {
    let (text, state) = (name.to_string(), state(name));
    if body.group(name).is_some() { quote!(Group(#text)) } else { quote!(State(#state)) }
}

fn state(name: &Ident) -> TokenStream {
    quote!(__State::#name)
}
