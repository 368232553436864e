//! Matching the handlers of a stored router with those of the current one.

use super::SnapshotError;
use crate::{Schema, TableSchema};

/// Returns, for each of the `current` routes, the index of its `stored` one, or `None` if it is
/// new. Routes match by name, and otherwise by index, which is taken as a rename.
pub(super) fn match_routes(
    stored: &[Schema],
    current: &[Schema],
) -> Result<Vec<Option<usize>>, SnapshotError> {
    let list_names = |routes: &[Schema]| Vec::from_iter(routes.iter().map(format_name));
    match_names(list_names(stored), &list_names(current)).map_err(|name| {
        SnapshotError::Mismatch(format!(
            "it has the route `{name}`, which the router lacks: keep that route, and do not rename \
             and move it in one release"
        ))
    })
}

/// As [`match_routes`], for any names. The error is a `stored` name that has no match.
pub(crate) fn match_names(
    stored: Vec<String>,
    current: &[String],
) -> Result<Vec<Option<usize>>, String> {
    let mut unmatched = Vec::from_iter(stored.into_iter().map(Some));
    let mut matches = vec![None; current.len()];
    let rules: [fn(bool, bool) -> bool; 3] = [
        |is_same_name, is_same_index| is_same_name && is_same_index,
        |is_same_name, _| is_same_name,
        |_, is_same_index| is_same_index,
    ];
    for is_match in rules {
        for (index, name) in current.iter().enumerate() {
            matches[index] = matches[index].or_else(|| {
                unmatched.iter_mut().enumerate().position(|(stored_index, stored_name)| {
                    stored_name.take_if(|it| is_match(it == name, stored_index == index)).is_some()
                })
            });
        }
    }
    unmatched.into_iter().flatten().next().map_or(Ok(matches), Err)
}

/// Whether data stored under `stored` has the structure and versions that `current` reads.
pub(super) fn has_same_layout(stored: &Schema, current: &Schema) -> bool {
    match (stored, current) {
        (Schema::Router(stored), Schema::Router(current)) => {
            stored.len() == current.len()
                && stored.iter().zip(current).all(|(stored, current)| {
                    format_name(stored) == format_name(current) && has_same_layout(stored, current)
                })
        }
        (Schema::Machine(stored), Schema::Machine(current))
        | (Schema::Keyed(stored), Schema::Keyed(current)) => stored.version == current.version,
        (_, Schema::Custom(_)) => true,
        _ => false,
    }
}

/// Returns the schema to assume for data that has none: the routes and names of `current`, with
/// every table at version 0.
pub(super) fn infer_schema(current: &Schema) -> Schema {
    let infer_table = |table: &TableSchema| TableSchema {
        name: table.name.clone(),
        version: 0,
        states: Default::default(),
    };
    match current {
        Schema::Custom(_) => current.clone(),
        Schema::Machine(table) => Schema::Machine(infer_table(table)),
        Schema::Keyed(table) => Schema::Keyed(infer_table(table)),
        Schema::Router(routes) => Schema::Router(routes.iter().map(infer_schema).collect()),
    }
}

fn format_name(schema: &Schema) -> String {
    match schema {
        Schema::Custom(type_name) => type_name.clone(),
        Schema::Machine(table) | Schema::Keyed(table) => table.name.clone(),
        Schema::Router(routes) => {
            let mut names = Vec::from_iter(routes.iter().map(format_name));
            names.sort_unstable();
            names.join(", ")
        }
    }
}
