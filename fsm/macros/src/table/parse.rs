//! Parses a table's header and declarations.

use proc_macro2::{TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Attribute, Error, Ident, Result, Token, Type, parenthesized};

use super::ast::{Attachment, Body, Edit, Form, Group, Header, Sets, Table};
use super::attributes::parse_lines;
use super::parse_row::{names, row};

impl Parse for Table {
    fn parse(input: ParseStream) -> Result<Self> {
        let header = input.parse()?;
        let mut body = Body::default();
        let mut error = None;
        // Each line is parsed apart, so that the types after a bad one are still known.
        for line in parse_lines(input)? {
            error = error.or(line.check_attributes().err());
            let parser = |line: ParseStream| statement(line, &mut body);
            error = error.or(parser.parse2(line.tokens).err());
        }
        Ok(Self { header, body, error })
    }
}

/// Parses one declaration or row without the lines before it.
pub fn check_syntax(line: TokenStream) -> Result<()> {
    let mut body = Body::default();
    body.state_sets.is_incomplete = true;
    body.event_sets.is_incomplete = true;
    (|line: ParseStream| statement(line, &mut body)).parse2(line)
}

impl Parse for Header {
    fn parse(input: ParseStream) -> Result<Self> {
        let attributes = input.call(Attribute::parse_outer)?;
        let visibility = input.parse()?;
        let (name, data, form);
        if input.parse::<Option<Token![static]>>()?.is_some() {
            name = input.parse()?;
            input.parse::<Token![:]>()?;
            data = type_inside(input, "Table")?;
            form = match input.parse::<Option<Token![=]>>()? {
                Some(_) => Form::Derived(input.parse()?),
                None => Form::Static,
            };
        } else if input.parse::<Option<Token![fn]>>()?.is_some() {
            name = input.parse()?;
            let parameter;
            parenthesized!(parameter in input);
            data = type_inside(&parameter, "StateMachineFactory")?;
            form = Form::Function;
        } else {
            return Err(input.error("a table begins with `static NAME: Table<Data>;`"));
        }
        input.parse::<Token![;]>()?;
        Ok(Self { attributes, visibility, name, data, form })
    }
}

/// `Outer<Type>`
fn type_inside(input: ParseStream, outer: &str) -> Result<Type> {
    word(input, outer)?;
    input.parse::<Token![<]>()?;
    let inner = input.parse()?;
    input.parse::<Token![>]>()?;
    Ok(inner)
}

fn statement(input: ParseStream, body: &mut Body) -> Result<()> {
    if input.peek(Token![type]) {
        body.types.push(input.parse()?);
        return Ok(());
    }
    let is_row = input.peek2(Token![+]) || input.peek2(Token![|]) || input.peek2(Token![-]);
    if is_row || input.peek(Token![_]) {
        body.rows.push(row(input, body, Edit::Add)?);
    } else {
        declaration(input, body)?;
    }
    input.parse::<Token![;]>().map(drop)
}

fn declaration(input: ParseStream, body: &mut Body) -> Result<()> {
    let keyword = input.call(Ident::parse_any)?;
    match keyword.to_string().as_str() {
        "name" => set_once(&mut body.name, input.parse()?, &keyword)?,
        "version" => set_once(&mut body.version, input.parse()?, &keyword)?,
        "initial" => set_once(&mut body.initial, input.parse()?, &keyword)?,
        "final" => {
            let scopes = names(input, &body.state_sets)?;
            let states: Vec<_> = scopes.iter().flat_map(|s| body.states_in(s)).cloned().collect();
            body.finals.extend(states);
        }
        "complete" => body.complete = Some(keyword.span()),
        "allow" => {
            word(input, "unreachable")?;
            body.allows_unreachable = true;
        }
        "defer" => {
            word(input, "into")?;
            let field = input.parse()?;
            word(input, "limit")?;
            set_once(&mut body.deferral, (field, input.parse()?), &keyword)?;
        }
        "group" => {
            let group = group(input, body)?;
            body.groups.push(group);
        }
        "states" => body.state_sets.declared.push(set(input, &body.state_sets)?),
        "events" => body.event_sets.declared.push(set(input, &body.event_sets)?),
        "enter" | "exit" | "timeout" => {
            let scopes = names(input, &body.state_sets)?;
            body.attachments.push((scopes, attachment(input, &keyword)?));
        }
        "replace" => body.rows.push(row(input, body, Edit::Replace)?),
        "remove" => body.rows.push(row(input, body, Edit::Remove)?),
        _ => {
            let message = "expected a row such as `State + Event => Target : hook;`, or one of \
                `type`, `name`, `version`, `initial`, `final`, `complete`, `allow`, `defer`, \
                `group`, `states`, `events`, `enter`, `exit`, `timeout`, `replace` and `remove`";
            return Err(Error::new(keyword.span(), message));
        }
    }
    Ok(())
}

/// `Name = A | B`
fn set(input: ParseStream, sets: &Sets) -> Result<(Ident, Vec<Ident>)> {
    let name: Ident = input.parse()?;
    if sets.declared.iter().any(|(other, _)| *other == name) {
        return Err(Error::new(name.span(), format!("`{name}` is declared twice")));
    }
    input.parse::<Token![=]>()?;
    Ok((name, names(input, sets)?))
}

/// `Name = A | Inner`, or `Name` alone for a group of the base table.
fn group(input: ParseStream, body: &Body) -> Result<Group> {
    let (name, members) = match input.peek2(Token![;]) {
        true => (input.parse()?, Vec::new()),
        false => set(input, &body.state_sets)?,
    };
    let refuse = |token: &Ident, message| Err(Error::new(token.span(), message));
    if body.group(&name).is_some() {
        return refuse(&name, format!("`{name}` is declared twice"));
    }
    if let Some(outer) = body.parent(&name) {
        return refuse(&name, format!("declare `{name}` before `{outer}`, which contains it"));
    }
    for member in &members {
        if *member == name {
            return refuse(member, "a group cannot share its name with a member".to_owned());
        }
        if let Some(other) = body.parent(member) {
            let advice = "groups nest, and only `states` sets may overlap";
            return refuse(member, format!("`{member}` is already in `{other}`; {advice}"));
        }
    }
    Ok(Group { name, members })
}

/// `: hook`, `after DURATION => Event` or `every PERIOD => Event`
fn attachment(input: ParseStream, keyword: &Ident) -> Result<Attachment> {
    if keyword == "timeout" {
        let span = input.span();
        let is_periodic = match input.call(Ident::parse_any) {
            Ok(word) if word == "after" => false,
            Ok(word) if word == "every" => true,
            _ => return Err(Error::new(span, "expected `after` or `every`")),
        };
        let duration = input.parse()?;
        input.parse::<Token![=>]>()?;
        let event = input.parse()?;
        let payload = match input.peek(Token![;]) {
            true => TokenStream::new(),
            false => input.parse::<TokenTree>()?.into(),
        };
        return Ok(Attachment::Timeout { is_periodic, duration, event, payload });
    }
    input.parse::<Token![:]>()?;
    let hook = input.parse()?;
    Ok(if keyword == "enter" { Attachment::Entry(hook) } else { Attachment::Exit(hook) })
}

fn word(input: ParseStream, expected: &str) -> Result<()> {
    let span = input.span();
    match input.call(Ident::parse_any) {
        Ok(word) if word == expected => Ok(()),
        _ => Err(Error::new(span, format!("expected `{expected}`"))),
    }
}

fn set_once<T>(slot: &mut Option<T>, value: T, keyword: &Ident) -> Result<()> {
    match slot.replace(value) {
        None => Ok(()),
        Some(_) => Err(Error::new(keyword.span(), format!("`{keyword}` is declared twice"))),
    }
}
