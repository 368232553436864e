//! The closures that unpack an event and call the user's guards and hooks.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Ident;

use super::ast::{Call, Guard, Row};

/// The closures' parameters. They cannot collide with a name that a row binds, and an error about
/// one of them points `at` the user's token.
fn parameters(at: Span) -> [Ident; 5] {
    let span = Span::mixed_site().located_at(at);
    ["data", "cx", "event", "cell", "slot"].map(|name| Ident::new(name, span))
}

/// The guard and the hook of `row` as one closure.
pub fn code(row: &Row) -> TokenStream {
    let [data, cx, event, cell, slot] = parameters(Span::call_site());
    let guard = row.guard.as_ref().map(|guard| refuse_unless(row, guard));
    let rest = match &row.hook {
        Some(hook) => run(row, hook),
        None if row.outcome.defers() => {
            quote!(#cell.halt(__support::Halt::Deferred(#event), #slot))
        }
        None => go_to_only_target(row),
    };
    quote!(|#data, #cx, #event, #cell, #slot| { #guard #rest })
}

pub fn entry_or_exit(hook: &Call) -> TokenStream {
    let [data, cx, ..] = parameters(Span::call_site());
    let call = call(hook, &[]);
    quote!(|#data, #cx| #call)
}

fn refuse_unless(row: &Row, guard: &Guard) -> TokenStream {
    let [data, cx, event, cell, slot] = parameters(Span::call_site());
    let (unpack, call, is_negated) =
        (unpack(row), call(&guard.call, row.bindings()), guard.is_negated);
    quote! {
        let __holds: bool = {
            let (#data, #cx, #event) = (&*#data, &*#cx, &#event);
            #unpack
            #call
        };
        if __holds == #is_negated {
            return #cell.refuse(#data, #cx, #event, #slot);
        }
    }
}

/// Calls the hook, and turns what it returns into a target or a failure.
fn run(row: &Row, hook: &Call) -> TokenStream {
    let span = hook.name().span();
    let [.., cell, slot] = parameters(span);
    let (unpack, call) = (unpack(row), call(hook, row.bindings()));
    let returns =
        |ty| quote_spanned!(span=> __support::Returns::<#ty, __Error>::into_result(#call));
    let (result, arms) = match &row.outcome.choice {
        Some(choice) => {
            let targets = &row.outcome.targets;
            let stay = row.outcome.stays.then(|| quote!(Ok(#choice::Stay) => #cell.stay(),));
            let moves = quote!(#(Ok(#choice::#targets) => #cell.go(__State::#targets),)*);
            (returns(quote!(#choice)), quote!(#stay #moves))
        }
        None if row.outcome.has_several_targets() => (
            quote_spanned!(span=> __support::Chooses::<__State, __Error>::chosen(#call)),
            quote!(Ok(chosen) => #cell.choose(chosen),),
        ),
        None => {
            let go = go_to_only_target(row);
            (returns(quote!(())), quote!(Ok(()) => #go,))
        }
    };
    quote! {
        #unpack
        match #result {
            #arms
            Err(error) => #cell.halt(__support::Halt::Failed(error), #slot),
        }
    }
}

/// The target is a constant here, so the next step need not wait to read it from the table.
fn go_to_only_target(row: &Row) -> TokenStream {
    let [.., cell, _] = parameters(Span::call_site());
    match row.outcome.targets.first() {
        Some(target) => quote!(#cell.go(__State::#target)),
        None => quote!(#cell.stay()),
    }
}

fn unpack(row: &Row) -> Option<TokenStream> {
    let [_, _, event, ..] = parameters(Span::call_site());
    let patterns = row.patterns.iter().map(|pattern| {
        let (variant, fields) = (&pattern.event, &pattern.fields);
        quote_spanned!(variant.span()=> __Event::#variant #fields)
    });
    (!row.bindings().is_empty())
        .then(|| quote!(let (#(#patterns)|*) = #event else { __support::wrong_event() };))
}

fn call(Call { is_on_context, path, arguments }: &Call, bindings: &[Ident]) -> TokenStream {
    let span = path.segments[0].ident.span();
    let [data, cx, ..] = parameters(span);
    let arguments: Vec<_> = match arguments {
        Some(arguments) => arguments.iter().map(ToTokens::to_token_stream).collect(),
        None => bindings.iter().map(ToTokens::to_token_stream).collect(),
    };
    if *is_on_context {
        quote_spanned!(span=> #cx.#path(#(#arguments),*))
    } else {
        quote_spanned!(span=> #path(#data, #cx, #(#arguments),*))
    }
}
