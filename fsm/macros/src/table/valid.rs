//! The mistakes that can be seen in a table's own text.

use std::collections::HashSet;

use syn::{Error, Ident, Result};

use super::ast::{Attachment, Body, Edit, Row, Table};

pub fn check(table: &Table) -> Result<()> {
    let Table { header, body, error } = table;
    if let Some(error) = error {
        return Err(error.clone());
    }
    if header.stands_alone() {
        if body.initial.is_none() {
            return Err(Error::new(header.name.span(), "this table needs `initial State;`"));
        }
        check_stands_alone(body)?;
    }
    check_duplicates(body)?;
    check_timeouts(body)?;
    check_choices(body)
}

/// A table without a base has all that it refers to.
fn check_stands_alone(body: &Body) -> Result<()> {
    if let Some(group) = body.groups.iter().find(|group| group.members.is_empty()) {
        return Err(Error::new(group.name.span(), "this group needs members: `= A | B`"));
    }
    if let Some(row) = body.rows.iter().find(|row| row.edit != Edit::Add) {
        let message = "only a table that has a base can `replace` or `remove` rows";
        return Err(Error::new(row.events_span, message));
    }
    let mut verbs = body.rows.iter().filter_map(|row| row.outcome.verb.as_ref());
    match verbs.find(|verb| *verb == "defer") {
        Some(verb) if body.deferral.is_none() => {
            let message = "name the field that keeps deferred events: `defer into FIELD limit N;`";
            Err(Error::new(verb.span(), message))
        }
        _ => Ok(()),
    }
}

fn check_duplicates(body: &Body) -> Result<()> {
    let mut decided = HashSet::new();
    for row in &body.rows {
        for source in row.sources.alternatives() {
            for event in row.events.alternatives() {
                if row.edit != Edit::Add {
                    decided.remove(&(source, event));
                }
                if decided.contains(&(source, event)) {
                    return Err(duplicate(row, source, event));
                }
                if row.guard.is_none() && row.edit != Edit::Remove {
                    decided.insert((source, event));
                }
            }
        }
    }
    Ok(())
}

fn duplicate(row: &Row, source: Option<&Ident>, event: Option<&Ident>) -> Error {
    let [source, event] = [source, event].map(|name| name.map_or("_".into(), Ident::to_string));
    let advice = "remove one, or give the first a guard";
    Error::new(row.events_span, format!("`{source} + {event}` already has a row; {advice}"))
}

fn check_timeouts(body: &Body) -> Result<()> {
    let mut timed = HashSet::new();
    let timeouts =
        body.attachments.iter().filter(|(_, it)| matches!(it, Attachment::Timeout { .. }));
    for scope in timeouts.flat_map(|(scopes, _)| scopes) {
        if !timed.insert(scope) {
            return Err(Error::new(scope.span(), format!("`{scope}` already has a timeout")));
        }
        if body.finals.contains(scope) {
            return Err(Error::new(scope.span(), "a final state can have no timeout"));
        }
    }
    Ok(())
}

/// Rows that name the same enum of targets agree on what it holds.
fn check_choices(body: &Body) -> Result<()> {
    let outcomes = || body.rows.iter().map(|row| &row.outcome);
    for outcome in outcomes() {
        let Some(choice) = &outcome.choice else { continue };
        let first = outcomes().find(|other| other.choice == outcome.choice).unwrap_or(outcome);
        if (first.stays, &first.targets) != (outcome.stays, &outcome.targets) {
            let message = format!("an earlier row gives `{choice}` other targets");
            return Err(Error::new(choice.span(), message));
        }
    }
    Ok(())
}
