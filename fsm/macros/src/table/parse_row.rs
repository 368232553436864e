//! Parses `Sources + Events if guard => Targets : hook`.

use proc_macro2::{Delimiter, Group};
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Error, Expr, Ident, Path, Result, Token, parenthesized, token};

use super::ast::{Body, Call, Edit, Guard, Outcome, Pattern, Row, Selection, Sets};

pub fn row(input: ParseStream, body: &Body, edit: Edit) -> Result<Row> {
    let sources = selection(input, |input| names(input, &body.state_sets))?;
    input.parse::<Token![+]>()?;
    let events_span = input.span();
    let mut patterns = Vec::new();
    let events = selection(input, |input| {
        union(input, &body.event_sets, |event| {
            if input.peek(token::Paren) || input.peek(token::Brace) {
                patterns.push(pattern(event, input.parse()?)?);
            }
            Ok(())
        })
    })?;
    check_bindings(events.names(), &patterns)?;

    let outcome = Outcome::default();
    let mut row =
        Row { edit, sources, events, events_span, patterns, guard: None, outcome, hook: None };
    if edit == Edit::Remove {
        return Ok(row);
    }
    if input.parse::<Option<Token![if]>>()?.is_some() {
        let is_negated = input.parse::<Option<Token![!]>>()?.is_some();
        row.guard = Some(Guard { is_negated, call: input.parse()? });
    }
    input.parse::<Token![=>]>()?;
    let first_target = input.span();
    row.outcome = self::outcome(input, body)?;
    row.hook = input.parse::<Option<Token![:]>>()?.map(|_| input.parse()).transpose()?;
    match (&row.outcome.verb, &row.hook) {
        (Some(verb), Some(hook)) => {
            let message = format!("`{verb}` runs no hook; to run one and remain, write `stay`");
            Err(Error::new_spanned(&hook.path, message))
        }
        (None, None) if row.outcome.has_several_targets() => {
            Err(Error::new(first_target, "a row with several targets needs a hook to choose"))
        }
        _ => Ok(row),
    }
}

fn selection(
    input: ParseStream,
    named: impl FnOnce(ParseStream) -> Result<Vec<Ident>>,
) -> Result<Selection> {
    match input.parse::<Option<Token![_]>>()? {
        Some(_) => Ok(Selection::Any),
        None => named(input).map(Selection::Named),
    }
}

/// `A | Set - B`, read from left to right.
pub fn names(input: ParseStream, sets: &Sets) -> Result<Vec<Ident>> {
    union(input, sets, |_| Ok(()))
}

fn union(
    input: ParseStream,
    sets: &Sets,
    mut after_name: impl FnMut(&Ident) -> Result<()>,
) -> Result<Vec<Ident>> {
    let mut chosen: Vec<Ident> = Vec::new();
    let mut subtracts = false;
    loop {
        let name: Ident = input.parse()?;
        after_name(&name)?;
        let set = sets.declared.iter().find(|(set, _)| *set == name);
        let members = set.map_or(std::slice::from_ref(&name), |(_, members)| members);
        if subtracts && !sets.is_incomplete && !members.iter().any(|member| chosen.contains(member))
        {
            let message = format!("`{name}` is not among the names or sets to its left");
            return Err(Error::new(name.span(), message));
        }
        chosen.retain(|earlier| !members.contains(earlier));
        if !subtracts {
            chosen.extend_from_slice(members);
        }
        subtracts = input.parse::<Option<Token![-]>>()?.is_some();
        if !subtracts && input.parse::<Option<Token![|]>>()?.is_none() {
            return Ok(chosen);
        }
    }
}

fn pattern(event: &Ident, fields: Group) -> Result<Pattern> {
    let field = |input: ParseStream| {
        if input.parse::<Option<Token![..]>>()?.is_some() {
            return Ok(None);
        }
        if fields.delimiter() == Delimiter::Brace && input.peek2(Token![:]) {
            input.parse::<Ident>()?;
            input.parse::<Token![:]>()?;
        }
        match input.parse::<Option<Token![_]>>()? {
            Some(_) => Ok(None),
            None if input.peek(Ident) => input.parse::<Ident>().map(Some),
            None => Err(input.error("expected a name, `_` or `..`; a guard can test the value")),
        }
    };
    let list = |input: ParseStream| {
        let mut bindings = Vec::new();
        while !input.is_empty() {
            bindings.extend(field(input)?);
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(bindings)
    };
    let bindings = list.parse2(fields.stream())?;
    Ok(Pattern { event: event.clone(), fields, bindings })
}

/// One hook serves all of a row's events, so they must bind the same names.
fn check_bindings(events: &[Ident], patterns: &[Pattern]) -> Result<()> {
    let Some(first) = patterns.iter().find(|pattern| !pattern.bindings.is_empty()) else {
        return Ok(());
    };
    let agrees = |event: &&Ident| {
        patterns.iter().any(|other| other.event == **event && other.bindings == first.bindings)
    };
    match events.iter().find(|event| !agrees(event)) {
        None => Ok(()),
        Some(odd) => {
            let message = format!("`{odd}` must bind the same names as `{}`", first.event);
            Err(Error::new(odd.span(), message))
        }
    }
}

fn outcome(input: ParseStream, body: &Body) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    let names = names(input, &body.state_sets)?;
    for name in &names {
        if name == "stay" {
            outcome.stays = true;
        } else if name != "ignore" && name != "defer" {
            outcome.targets.push(name.clone());
        } else if names.len() == 1 {
            outcome.verb = Some(name.clone());
        } else {
            return Err(Error::new(name.span(), format!("`{name}` stands alone")));
        }
        if body.group(name).is_some() {
            let message = format!("`{name}` is a group; a target is one of its states");
            return Err(Error::new(name.span(), message));
        }
    }
    outcome.choice = input.parse::<Option<Token![as]>>()?.map(|_| input.parse()).transpose()?;
    Ok(outcome)
}

impl Parse for Call {
    fn parse(input: ParseStream) -> Result<Self> {
        let is_on_context = input.peek2(Token![.]);
        if is_on_context {
            let receiver: Ident = input.parse()?;
            if receiver != "cx" {
                let message = "expected `cx`; for a method of the data, write `Type::method`";
                return Err(Error::new(receiver.span(), message));
            }
            input.parse::<Token![.]>()?;
        }
        let path = Path::parse(input)?;
        if !input.peek(token::Paren) {
            return Ok(Self { is_on_context, path, arguments: None });
        }
        let inside;
        parenthesized!(inside in input);
        let arguments = Punctuated::<Expr, Token![,]>::parse_terminated(&inside)?;
        Ok(Self { is_on_context, path, arguments: Some(arguments.into_iter().collect()) })
    }
}
